"""Makes a kernel that takes or returns tensors work on buffers.

    func.func @f(%x: tensor<?xf32>)           func.func @f(%x: memref<?xf32>) -> memref<?xf32> {
        -> tensor<?xf32> {                      %result = mem.alloc(%n0)
      %e = math.exp %x                  ->      %e = math.exp (mem.load %x)
      return %e                                 mem.store %e, %result
    }                                           return %result

A scalar result gets a buffer of rank 0. A Triton function returns the buffers as torch tensors, and
on Ascend they become arguments.
"""

from __future__ import annotations

from tilec.analysis.dataflow import has_tensors, is_tensor
from tilec.analysis.shapes import Shapes
from tilec.dialects import array
from tilec.dialects.func import Func, kernels
from tilec.ir import Builder, Module, module_pass
from tilec.ir.types import MemRefType, ScalarType, TensorType
from tilec.passes._extents import Extents


@module_pass("results-to-buffers")
def results_to_buffers(module: Module) -> None:
    """Gives each kernel a buffer in place of each tensor that it takes and each value that it returns."""
    for kernel in kernels(module):
        if any(map(is_tensor, kernel.args)) or (
            kernel.function_type.outputs and has_tensors(kernel)
        ):
            _load_arguments(kernel)
            _store_results(kernel)
            kernel.update_type()


def _load_arguments(kernel: Func) -> None:
    builder = Builder.at_start(kernel.body)
    for argument in filter(is_tensor, kernel.args):
        type = argument.type
        load = builder.insert(array.Load(argument, result=type, loc=argument.loc))
        load.result.hint = argument.name and f"{argument.name}_value"
        argument.replace_uses_with(load.result)
        argument.type, load.buffer = MemRefType(type.shape, type.element), argument


def _store_results(kernel: Func) -> None:
    end = kernel.body.last
    assert end is not None
    builder, values = Builder.before(end), list(end.operands)
    for number, value in enumerate(values):
        if isinstance(value.type, ScalarType):
            like = builder.value(array.Empty([], result=TensorType((), value.type)))
            values[number] = builder.value(array.Broadcast(value, like))
    extents = Extents(kernel, Shapes(kernel))
    for number, value in enumerate(values):
        if is_tensor(value):
            values[number] = extents.allocate(value, f"result{number}")
            builder.insert(array.Store(value, values[number]))
    end.set_operands(values)
