"""Rewrites the forms of tile ops that no target has an instruction for, to other tile ops.

Afterwards every buffer has a static shape (`extents`), the columns of every window follow each other
in global memory (`strides`), and no float function is left to the scalar unit (`functions`).
"""

from __future__ import annotations

from tilec.dialects import tile
from tilec.dialects.func import Func
from tilec.dialects.module import Level, levels_in
from tilec.ir import Module, Op, module_pass
from tilec.passes._kernels import for_each_kernel
from tilec.passes.expand_tiles.extents import close_extents
from tilec.passes.expand_tiles.functions import compute_on_tiles, lacks_scalar_form
from tilec.passes.expand_tiles.strides import join_columns


@module_pass("expand-tiles")
def expand_tiles(module: Module) -> None:
    """Replaces slices with run-time extents, transfers with a column stride, and scalar `math`."""
    if Level.TILE in levels_in(module) and any(map(_is_expanded, module.walk())):
        for_each_kernel(module, _expand)


def _is_expanded(op: Op) -> bool:
    if isinstance(op, tile.Transfer):
        return op.memref.type.layout is not None
    return bool(op.sizes) if isinstance(op, tile.Slice) else lacks_scalar_form(op)


def _expand(function: Func) -> None:
    close_extents(function)
    join_columns(function)
    if Level.TILE in levels_in(function):
        compute_on_tiles(function)
