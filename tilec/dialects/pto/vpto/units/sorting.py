"""Sorting in UB. A record has 8 bytes: a score in the low four, and an index in the high four."""

from __future__ import annotations

from tilec.arch import Space
from tilec.dialects.pto.tiles import RECORD_BYTES
from tilec.dialects.pto.vpto.units.calls import Address, Intrinsic, UnitWork, field
from tilec.dialects.pto.vpto.units.clauses import listed
from tilec.dialects.pto.vpto.units.copies import read_from, written_to
from tilec.ir import Operand, require_same_type
from tilec.ir.types import f16, f32, i64, index, ui32


class Sorting(UnitWork):
    destination = written_to(Space.UB)
    source = read_from(Space.UB)

    def verify_form(self) -> None:
        if self.source.type.element not in (f16, f32):
            raise self.error(
                f"sorts scores of the element type f16 or f32, not {self.source.type.element}"
            )

    def addresses(self, *names: str) -> list[Address]:
        score = self.source.type.element
        return [Address("destination", self.destination, score)] + [
            Address(name, getattr(self, name), score, RECORD_BYTES) for name in names
        ]


class Vbitsort(Sorting, name="pto.vbitsort"):
    """Makes records of each 32 scores and 32 indices, the highest score first. Equal scores keep their
    order."""

    indices = read_from(Space.UB)
    repeat_times = Operand(index)
    syntax = listed("destination source indices repeat_times")

    def intrinsics(self) -> list[Intrinsic]:
        sources = (
            Address("source", self.source, self.source.type.element),
            Address("indices", self.indices, ui32),
        )
        return [
            Intrinsic(
                "vbitsort",
                [*self.addresses(), *sources, field("repeat_times", self.repeat_times, 8)],
            )
        ]


class Vmrgsort4(Sorting, name="pto.vmrgsort4"):
    """Merges up to four sorted lists of records, whose lengths `counts` holds in 16 bits each.

    `config` has the number of repeats in its low byte, from bit 8 a bit for each list that takes
    part, and in bit 12 whether it stops once a list is used up.
    """

    second = read_from(Space.UB)
    third = read_from(Space.UB)
    fourth = read_from(Space.UB)
    counts = Operand(i64)
    config = Operand(i64)
    syntax = listed("destination source second third fourth counts config")

    def verify_form(self) -> None:
        require_same_type(self, *self.operands[:5])
        super().verify_form()

    def intrinsics(self) -> list[Intrinsic]:
        words = field("counts", self.counts), field("config", self.config)
        return [
            Intrinsic("vmrgsort4", [*self.addresses("source", "second", "third", "fourth"), *words])
        ]
