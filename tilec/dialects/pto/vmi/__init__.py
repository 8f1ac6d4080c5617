"""The `pto.vmi` ops: vectors of any length, with no registers, layouts or alignment to mind."""

from tilec.dialects.pto.vmi import arithmetic, casts, fused, lanes, masks, memory, reductions
from tilec.dialects.pto.vmi.base import VmiOp
from tilec.dialects.pto.vmi.types import (
    CONTIGUOUS,
    EVEN_ODD,
    Layout,
    LogicalType,
    MaskType,
    VectorType,
)

__all__ = [
    "CONTIGUOUS", "EVEN_ODD", "Layout", "LogicalType", "MaskType", "VectorType", "VmiOp",
    "arithmetic", "casts", "fused", "lanes", "masks", "memory", "reductions",
]  # fmt: skip
