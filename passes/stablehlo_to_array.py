"""Imports StableHLO and CHLO, as JAX prints them, to the array level.

    %m = stablehlo.reduce(%x init: %lowest)           %m = array.max %x {axis = 1}
           applies stablehlo.maximum ...
    %k = stablehlo.broadcast_in_dim %m  (to 7x1)  ->
    %b = stablehlo.broadcast_in_dim %k  (to 7x40)     %b = array.broadcast %m, %x {axes = [1]}

Calls are inlined, and the small tensors that hold shapes become extents. Each kernel still takes
and returns tensors. `compile`, `run`, `check` and `explain` run this pass themselves.
"""

from __future__ import annotations

from tilec.dialects import is_foreign
from tilec.dialects.func import Call, functions, kernels, reachable_ops
from tilec.frontends.stablehlo import indexed, ops  # noqa: F401 (`indexed` adds its rules)
from tilec.frontends.stablehlo.control import import_function
from tilec.frontends.stablehlo.sharding import Mesh
from tilec.ir import Module, module_pass


@module_pass("stablehlo-to-array")
def stablehlo_to_array(module: Module) -> None:
    """Replaces each StableHLO and CHLO op by array ops."""
    if not is_foreign(module.walk()):
        return
    for mesh in module.find(Mesh):
        mesh.erase()
    # JAX leaves a function public if only an attribute names it.
    named = {each for op in module.find(ops.CustomCall) for each in op.called_computations}
    named |= {op.decomposition for op in module.find(ops.Composite)}
    kept = [each for each in kernels(module) if each.sym_name not in named]
    for kernel in kept:
        if is_foreign(reachable_ops(kernel)):
            import_function(kernel)
    needed = {
        op.function for kernel in kept for op in reachable_ops(kernel) if isinstance(op, Call)
    }
    for function in functions(module):
        if function not in needed and function not in kept:
            function.erase()
