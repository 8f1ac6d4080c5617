"""The element types that a lowering may give each call: those that pto-isa and PTOAS both take.

The exception is 64-bit integers on a5, which PTOAS refuses almost everywhere. No other type can
stand in for them, so they are kept for the sake of the C++.
"""

from __future__ import annotations

from functools import cache

from tilec.arch import Arch
from tilec.dialects.pto import tiles as pto
from tilec.ir.types import ScalarType, bf16, f8E4M3FN, f8E5M2, i8, i16, i32, i64, ui8, ui64

_FUSED = (
    pto.TRowExpandAdd, pto.TRowExpandSub, pto.TRowExpandMul,
    pto.TColExpandAdd, pto.TColExpandSub, pto.TColExpandMul,
)  # fmt: skip
#: The calls and the element types that PTOAS's verifier refuses, whether or not pto-isa has them.
_REFUSED_BY_PTOAS = [
    ((pto.TAbs,), (i8, i16, i32)),
    ((pto.TSub, pto.TMul, pto.TMax, pto.TPow, pto.TCmpS, pto.TGather, *_FUSED), (bf16,)),
    ((pto.TMul,), (i8, ui8)),
    ((pto.TRowSum, pto.TRowMax, pto.TRowMin), (bf16, i8, ui8)),
    ((pto.TSel, pto.TRowExpand, pto.TColExpand), (f8E4M3FN, f8E5M2)),
    ((pto.TExpandS,), (i64, ui64)),
]


@cache
def elements_of(kind: type[pto.TileOp], arch: Arch) -> tuple[ScalarType, ...]:
    refused = {each for kinds, types in _REFUSED_BY_PTOAS if kind in kinds for each in types}
    return tuple(each for each in getattr(kind.elements, arch.name) if each not in refused)
