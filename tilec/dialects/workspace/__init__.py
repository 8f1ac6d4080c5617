"""How an op's scratch memory is described, and what pto-isa's calls need of it.

What a `tile` op needs follows from its lowering: see `tilec.passes._tile_lowering.lowering`.
"""

from tilec.dialects.workspace.overlap import Overlap, may_overlap, overlap
from tilec.dialects.workspace.table import (
    Need,
    Piece,
    Rule,
    Unsupported,
    need_of,
    unsupported,
)

__all__ = [
    "Need", "Overlap", "Piece", "Rule", "Unsupported", "may_overlap", "need_of", "overlap",
    "unsupported",
]  # fmt: skip
