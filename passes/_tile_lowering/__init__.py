"""What `tile-to-pto` and `tile-to-ascendc` share: index arithmetic, and the clipping of transfers."""

from tilec.passes._tile_lowering.discards import mark_discards
from tilec.passes._tile_lowering.indices import Indices
from tilec.passes._tile_lowering.windows import Window, clip, lower_extents

__all__ = ["Indices", "Window", "clip", "lower_extents", "mark_discards"]
