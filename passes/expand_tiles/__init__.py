"""Rewrites the forms of tile ops that no target has an instruction for, to other tile ops.

Afterwards every buffer has a static shape (`extents`), and the columns of every window follow each
other in global memory (`strides`).
"""

from __future__ import annotations

from tilec.dialects import tile
from tilec.dialects.func import Func
from tilec.ir import Module, module_pass
from tilec.passes._kernels import for_each_kernel
from tilec.passes.expand_tiles.extents import close_extents
from tilec.passes.expand_tiles.strides import join_columns


@module_pass("expand-tiles")
def expand_tiles(module: Module) -> None:
    """Replaces the ops on slices with run-time extents, and the transfers with a column stride."""
    has_layouts = any(op.memref.type.layout for op in module.find(tile.Transfer))
    if has_layouts or any(piece.sizes for piece in module.find(tile.Slice)):
        for_each_kernel(module, _expand)


def _expand(function: Func) -> None:
    close_extents(function)
    join_columns(function)
