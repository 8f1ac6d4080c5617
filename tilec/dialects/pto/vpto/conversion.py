"""Conversions between element types, and the table of those that the chip has."""

from __future__ import annotations

from typing import NamedTuple

from tilec.dialects.pto.vpto.base import Instruction, Token, gives
from tilec.dialects.pto.vpto.types import MaskType, VRegType, f4E1M2x2, f4E2M1x2, hif8, kind_of
from tilec.ir import Operand, Result
from tilec.ir.diagnostics import one_of
from tilec.ir.types import (
    ScalarType,
    bf16,
    f8E4M3FN,
    f8E5M2,
    f16,
    f32,
    si8,
    si16,
    si32,
    si64,
    ui8,
    ui16,
    ui32,
)

#: Nearest-even, nearest with ties away, floor, ceiling, toward zero, to odd, and hybrid.
ROUNDINGS = "RAFCZOH"
_DIRECTED = "RAFCZ"
#: The names of the parts, by the ratio of the two widths.
PARTS = {1: (), 2: ("EVEN", "ODD"), 4: ("P0", "P1", "P2", "P3")}


class Conversion(NamedTuple):
    """The attributes that one `pto.vcvt` takes. Each that it takes, it needs."""

    #: The letters that `rnd` may be.
    roundings: str
    saturates: bool
    parts: tuple[str, ...]


_FP8, _FP4 = (f8E4M3FN, f8E5M2), (f4E2M1x2, f4E1M2x2)
_ROWS: list[tuple[tuple[ScalarType, ...], tuple[ScalarType, ...], str, bool]] = [
    ((f32,), (f16,), _DIRECTED + "O", True),
    ((f32,), (bf16, si16, si32, si64), _DIRECTED, True),
    ((f32,), _FP8, "RAZ", True),
    ((f32, f16), (hif8,), "AH", True),
    ((f16,), (si8, ui8, si16), _DIRECTED, True),
    ((f16,), (si32,), _DIRECTED, False),
    ((bf16,), (f16, si32), _DIRECTED, True),
    ((bf16,), _FP4, _DIRECTED, False),
    ((si16,), (f16,), _DIRECTED, False),
    ((si32, si64), (f32,), _DIRECTED, False),
    ((si32,), (si64,), "", False),
    ((si64,), (si32,), "", True),
    ((f16, bf16, si16, hif8, *_FP8), (f32,), "", False),
    (_FP4, (bf16,), "", False),
    ((ui8,), (f16, ui16, ui32), "", False),
    ((si8,), (f16, si16, si32), "", False),
    ((ui16,), (ui32,), "", False),
    ((si16,), (ui32, si32), "", False),
    ((ui16, si16), (ui8,), "", True),
    ((ui32, si32), (ui8, ui16, si16), "", True),
]


def _ratio(one: ScalarType, other: ScalarType) -> int:
    narrow, wide = sorted(4 if each in _FP4 else each.width for each in (one, other))
    return wide // narrow


CONVERSIONS = {
    (source, result): Conversion(roundings, saturates, PARTS[_ratio(source, result)])
    for sources, results, roundings, saturates in _ROWS
    for source in sources
    for result in results
}


def find_conversion(source: ScalarType, result: ScalarType) -> Conversion | None:
    return CONVERSIONS.get((kind_of(source), kind_of(result)))


class Vcvt(Instruction, name="pto.vcvt"):
    """Converts the active lanes, where the mask is one for the source.

    With R times the width and part number p, `result[i] = source[R*i + p]`. With an Rth of the
    width, `result[R*i + p] = source[i]` and the other lanes are 0, so that parts merge by `pto.vor`.
    Two bf16 lanes make one byte of FP4, so there R is 4 and i counts pairs.

    `rnd` is `R` (nearest, ties to even), `A` (nearest, ties away), `F` (down), `C` (up), `Z` (toward
    zero), `O` (to odd) or `H` (hybrid). `SAT` clamps to the finite range and turns NaN into 0.
    `NOSAT` lets floats overflow and integers wrap.
    """

    source = Operand(VRegType)
    mask = Operand(MaskType)
    rnd = Token(ROUNDINGS, "", prefix="ROUND_")
    sat = Token(("SAT", "NOSAT"), "", aliases={"RS_ENABLE": "SAT", "RS_DISABLE": "NOSAT"})
    part = Token((*PARTS[2], *PARTS[4]), "", prefix="PART_")
    result = Result(VRegType)
    syntax = gives("source mask")
    pure = True
    takes_64_bits = True

    @property
    def part_number(self) -> int:
        return next((each.index(self.part) for each in PARTS.values() if self.part in each), 0)

    @property
    def slots(self) -> int:
        return 1 if {self.source.type.element, self.result.type.element} <= {f16, bf16, f32} else 2

    def verify(self) -> None:
        source, result = self.source.type.element, self.result.type.element
        conversion = find_conversion(source, result)
        if conversion is None:
            known = [str(to) for start, to in CONVERSIONS if start is kind_of(source)]
            hint = f", only to {one_of(known)}" if known else ""
            raise self.error(f"from {source} to {result} does not exist on the chip{hint}")
        self.require_mask_for(self.mask, self.source.type)
        for key, given, choices in (
            ("rnd", self.rnd, tuple(conversion.roundings)),
            ("sat", self.sat, ("SAT", "NOSAT") if conversion.saturates else ()),
            ("part", self.part, conversion.parts),
        ):
            if given and not choices:
                raise self.error(f"from {source} to {result} takes no '{key}'")
            if choices and given not in choices:
                raise self.error(f"from {source} to {result} needs '{key}' to be {one_of(choices)}")


class Vtrc(Instruction, name="pto.vtrc"):
    """Rounds each float to a whole number of the same type."""

    source = Operand(VRegType)
    mask = Operand(MaskType)
    round_mode = Token(_DIRECTED, prefix="ROUND_")
    result = Result(VRegType, like="source")
    syntax = gives("source mask", tokens="round_mode")
    elements = (f16, bf16, f32)
    pure = True

    def verify(self) -> None:
        self.require_supported(self.source)
        self.require_mask_for(self.mask, self.source.type)
