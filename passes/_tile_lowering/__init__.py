"""What `tile-to-pto` and `tile-to-ascendc` share: workspace, index arithmetic and clipping."""

from tilec.passes._tile_lowering.accesses import bypass_cache, locate
from tilec.passes._tile_lowering.discards import mark_discards
from tilec.passes._tile_lowering.indices import Indices
from tilec.passes._tile_lowering.lowering import Lowering, need_of
from tilec.passes._tile_lowering.names import name_by_use
from tilec.passes._tile_lowering.windows import TransferWindow, clip, lower_extents, reachable_rows

__all__ = [
    "Indices",
    "Lowering",
    "TransferWindow",
    "bypass_cache",
    "clip",
    "locate",
    "lower_extents",
    "mark_discards",
    "name_by_use",
    "need_of",
    "reachable_rows",
]
