"""The cube unit's products, of a factor in L0A and one in L0B into L0C."""

from __future__ import annotations

from typing import Any, ClassVar

from tilec.arch import Pipe, Space
from tilec.dialects.pto.packed import FP4, hif8
from tilec.dialects.pto.vpto.types import kind_of
from tilec.dialects.pto.vpto.units.calls import (
    BY_COLUMNS_BIT,
    HIF8_BIT,
    NO_SATURATION_BIT,
    TF32_AWAY_BIT,
    TF32_BIT,
    Address,
    Field,
    Intrinsic,
    Number,
    UnitWork,
    field,
    formula,
)
from tilec.dialects.pto.vpto.units.clauses import ClauseReader, closing, listed
from tilec.dialects.pto.vpto.units.copies import read_from, written_to
from tilec.ir import EnumAttribute, FlagAttribute, Op, Operand, Parser, Printer, Value
from tilec.ir.types import bf16, f8E4M3FN, f8E5M2, f16, f32, i64, si8, si32

_FP8 = (f8E4M3FN, f8E5M2)
#: Both factors come from one group, which fixes the type of the sums.
_FACTORS = {(f16,): f32, (bf16,): f32, (f32,): f32, (hif8,): f32, _FP8: f32, (si8,): si32}
_MX_FACTORS = {_FP8: f32, FP4: f32}
#: The fields of a product, each with its lowest bit in the word of `pto.mad_raw`, and its width.
_FIELDS = {
    "m": (0, 12),
    "k": (12, 12),
    "n": (24, 12),
    "unit_flag": (55, 2),
    "disable_gemv": (61, 1),
    "from_bias": (62, 1),
    "from_zero": (63, 1),
}
#: The value of a unit flag that only waits. The next one also passes the accumulator on.
UNIT_FLAG_CHECK = 2


class Product(UnitWork):
    lhs = read_from(Space.L0A)
    rhs = read_from(Space.L0B)
    dst = written_to(Space.L0C)
    pipe = Pipe.M

    @property
    def is_mx(self) -> bool:
        return "_mx" in self.name

    @property
    def table(self) -> Value[Any] | None:
        """Its bias, if it has one."""
        bias: Value[Any] | None = self.optional("bias")
        return bias

    def numbers(self) -> dict[str, Number]:
        raise NotImplementedError

    def modes(self) -> dict[int, bool]:
        return {}

    def verify_form(self) -> None:
        lhs, rhs, dst = (kind_of(each.type.element) for each in (self.lhs, self.rhs, self.dst))
        groups = _MX_FACTORS if self.is_mx else _FACTORS
        if not any(lhs in group and rhs in group and dst is sums for group, sums in groups.items()):
            known = "; ".join(
                f"{' or '.join(map(str, g))} into {sums}" for g, sums in groups.items()
            )
            raise self.error(
                f"has the lhs, rhs and dst element types {lhs}, {rhs} and {dst}, but the chip "
                f"multiplies only when both factors are: {known}"
            )
        if self.table and self.table.type.element is not self.dst.type.element:
            raise self.error(f"needs a bias of the element type of dst, {self.dst.type.element}")

    def intrinsics(self) -> list[Intrinsic]:
        dst, lhs, rhs = (
            Address(name, each, each.type.element)
            for name, each in (("dst", self.dst), ("lhs", self.lhs), ("rhs", self.rhs))
        )
        numbers = self.numbers()
        fields = (field(name, numbers[name], width) for name, (_, width) in _FIELDS.items())
        arguments = dst._replace(partner=self.table), lhs, rhs, *fields
        return [Intrinsic("mad_mx" if self.is_mx else "mad", arguments, self.modes())]


class _Biased(Product):
    bias = read_from(Space.BIAS)


class _Sized(UnitWork):
    m = Operand(i64)
    n = Operand(i64)
    k = Operand(i64)


class Mad(_Sized):
    unit_flag_mode = EnumAttribute(
        "#pto<mad_unit_flag_mode {}>", ("check_only", "check_and_set"), ""
    )
    disable_gemv = FlagAttribute()
    sat_mode = EnumAttribute("#pto<mad_sat_mode {}>", ("sat", "nosat"), "")
    tf32_mode = EnumAttribute("#pto<tf32_mode {}>", ("round_even", "round_away"), "")
    n_dir = FlagAttribute()
    accumulates: ClassVar[bool] = False

    def limits(self) -> list[Field]:
        return [field(name, getattr(self, name), 12, least=1) for name in "mnk"]

    def numbers(self) -> dict[str, Number]:
        mode, has_bias = self.unit_flag_mode, "bias" in self.fields
        return {name: getattr(self, name) for name in ("m", "k", "n", "disable_gemv")} | {
            "unit_flag": UNIT_FLAG_CHECK + (mode == "check_and_set") if mode else 0,
            "from_bias": has_bias,
            "from_zero": not (has_bias or self.accumulates),
        }

    def modes(self) -> dict[int, bool]:
        return {
            HIF8_BIT: self.operands[0].type.element is hif8,
            TF32_BIT: bool(self.tf32_mode),
            TF32_AWAY_BIT: self.tf32_mode == "round_away",
            BY_COLUMNS_BIT: self.n_dir,
        } | ({NO_SATURATION_BIT: self.sat_mode == "nosat"} if self.sat_mode else {})

    def verify_form(self) -> None:
        super().verify_form()
        element = kind_of(self.operands[0].type.element)
        if self.tf32_mode and element is not f32:
            raise self.error("takes tf32_mode only for f32 element types")
        if self.sat_mode and element is si8:
            raise self.error("takes sat or nosat only for floating element types")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        reader = ClauseReader(cls, parser)
        reader.operands(*(each.name for each in cls.operand_fields))
        if parser.accept("unit_flag"):
            reader.enclosed_word("unit_flag_mode")
        if parser.accept("disable_gemv"):
            reader.set("disable_gemv", True)
        if parser.peek() in ("sat", "nosat"):
            reader.word("sat_mode")
        if parser.accept("tf32_mode"):
            reader.enclosed_word("tf32_mode")
        if parser.accept("n_dir"):
            reader.set("n_dir", True)
        return reader.finish()

    def print(self, printer: Printer) -> str:
        clauses = (
            printer.values(self.operands),
            self.unit_flag_mode and f"unit_flag({self.unit_flag_mode})",
            "disable_gemv" * self.disable_gemv,
            self.sat_mode,
            self.tf32_mode and f"tf32_mode({self.tf32_mode})",
            "n_dir" * self.n_dir,
        )
        ending = closing(self, printer, self.operands, self.attribute_fields)
        return f" {' '.join(filter(None, clauses))}{ending}"


class MadPlain(Mad, Product, name="pto.mad"):
    """`dst = lhs @ rhs`, for `m, n, k`. With m = 1, L0A holds the row densely, unless `disable_gemv`.

    `unit_flag(check_only)` waits until a copy with `check_and_clear` has freed the accumulator, and
    `check_and_set` also hands it to the next such copy. `sat` takes infinities for the largest
    numbers and NaN for 0. `tf32_mode` first rounds f32 factors to 10 bits after the point.
    """


class MadAcc(Mad, Product, name="pto.mad_acc"):
    """`dst += lhs @ rhs`, with the clauses of `pto.mad`."""

    accumulates = True


class MadBias(Mad, _Biased, name="pto.mad_bias"):
    """`dst = lhs @ rhs + bias`, with the clauses of `pto.mad`. The bias is one row."""


class MadMx(Mad, Product, name="pto.mad_mx"):
    """`pto.mad` on FP8 or FP4, where each 32 elements along K have the scale that was loaded for
    their factor's address."""


class MadMxAcc(Mad, Product, name="pto.mad_mx_acc"):
    """`pto.mad_acc` with the scales of `pto.mad_mx`."""

    accumulates = True


class MadMxBias(Mad, _Biased, name="pto.mad_mx_bias"):
    """`pto.mad_bias` with the scales of `pto.mad_mx`."""


class _Raw(UnitWork):
    word = Operand(i64)

    def numbers(self) -> dict[str, Number]:
        return {name: formula(self.word).bits(*place) for name, place in _FIELDS.items()}


class MadRaw(_Raw, Product, name="pto.mad_raw"):
    """`pto.mad` as the chip has it. The word holds m, k and n in 12 bits each, the unit flag from bit
    55, `disable_gemv` in bit 61, and whether the sums start from the bias (62) or from 0 (63)."""

    syntax = listed("lhs rhs dst word")


class MadBiasRaw(_Raw, _Biased, name="pto.mad_bias_raw"):
    """`pto.mad_raw` with the address of a bias."""

    syntax = listed("lhs rhs dst bias word")


class MadMxRaw(_Raw, Product, name="pto.mad_mx_raw"):
    """`pto.mad_raw` with the scales of `pto.mad_mx`."""

    syntax = MadRaw.syntax


class MadMxBiasRaw(_Raw, _Biased, name="pto.mad_mx_bias_raw"):
    """`pto.mad_bias_raw` with the scales of `pto.mad_mx`."""

    syntax = MadBiasRaw.syntax
