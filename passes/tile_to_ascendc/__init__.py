"""Lowers `tile` ops to calls of the AscendC library.

It expects the workspace views that `inject-tmp-buffer` makes for ascendc. Afterwards the only `tile`
ops left are those that name buffers and blocks. The library's calls see flat memory, so each gets
one call over all the rows where that writes nothing but padding besides, and else one call a row.

    tile.load %x[%i, 0], %a              asc.copy_in %a, %x[%o] rows(%c8, %c400) gaps(%c0, %c0)
    tile.exp ins(%a) outs(%a)      ->    asc.exp %a, %a {count = 828}
    tile.exp ins(%a) outs(%slice)        asc.exp %slice, %a {count = 100, rows = 8}
"""

from __future__ import annotations

from tilec.dialects import arith, asc, tile
from tilec.dialects.func import Func
from tilec.dialects.module import Level, arch_of, levels_in
from tilec.ir import Module, module_pass
from tilec.passes._kernels import for_each_kernel
from tilec.passes._tile_lowering import bypass_cache, lower_extents, mark_discards
from tilec.passes._tile_lowering.channels import lower_meetings
from tilec.passes._tile_lowering.cube import is_on_cube
from tilec.passes.cse import cse
from tilec.passes.tile_to_ascendc import (  # noqa: F401
    broadcasts,
    casts,
    elementwise,
    masks,
    permuting,
    reductions,
    transfers,
)
from tilec.passes.tile_to_ascendc.calls import Calls
from tilec.passes.tile_to_ascendc.cube import AscCube
from tilec.passes.tile_to_ascendc.rings import lower_channels


@module_pass("tile-to-ascendc")
def tile_to_ascendc(module: Module) -> None:
    """Replaces loads, stores and compute ops by `asc` ops, and dynamic extents by arguments."""
    for_each_kernel(module, _lower_kernel)


def _lower_kernel(function: Func) -> None:
    if not levels_in(function) & {Level.TILE, Level.ASC}:
        return
    transfers.take_pointers_as_memrefs(function)
    bypass_cache(function)
    lower_meetings(function)
    mark_discards(function)
    lower_extents(function)
    calls = Calls(function, arch_of(function))
    cube = AscCube(calls)
    for op in function.walk():
        if is_on_cube(op):
            cube.lower(op)
        elif isinstance(op, tile.Compute):
            calls.lower(op)
        elif isinstance(op, tile.Transfer) or (isinstance(op, asc.Comparison) and op.overrun()):
            calls.replace(op)
    for op in (*function.find(tile.ElementAccess), *broadcasts.without_stack(function)):
        calls.replace(op)
    lower_channels(function, calls)
    for unused in (*function.find(tile.Matrix), *function.find(arith.Constant)):
        if not unused.results[0].users:
            unused.erase()
    cse(function)
