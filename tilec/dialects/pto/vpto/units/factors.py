"""The way of a product's factors: from GM into L1 as fractals, and from there into L0A and L0B.

A fractal is 16 rows of 32 bytes. A matrix of them, in the layout NZ, holds the first 32 bytes of all
its rows, then the next 32, and so on. Both factors lie so with K along the rows, which makes L0B
hold the transpose of the right factor.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from tilec.arch import BLOCK_BYTES, Pipe, Space
from tilec.dialects.pto.packed import FP4
from tilec.dialects.pto.tiles import MX_ADDRESS_RATIO, MX_GROUP
from tilec.dialects.pto.vpto.units.calls import (
    Field,
    Intrinsic,
    Number,
    Read,
    UnitWork,
    field,
    formula,
    packed,
    setting,
)
from tilec.dialects.pto.vpto.units.clauses import ClauseReader, closing, listed
from tilec.dialects.pto.vpto.units.copies import Transfer, read_from, unit_of, written_to
from tilec.ir import Attribute, EnumAttribute, Op, Operand, OptionalOperand, Parser, Printer, Value
from tilec.ir.types import i1, i64, spell_types, ui8

FRACTAL_ROWS = 16
#: The MX scales of one row that a block holds.
MX_PAIR = 2
#: The most columns of a copy with `smallc0_en`.
SMALL_COLUMNS = 4


class ToFractals(Transfer):
    source = read_from(Space.GM)
    destination = written_to(Space.L1)
    pipe = Pipe.MTE2
    n_value: Operand[Any]
    d_value: Operand[Any]
    src_inner_stride: Operand[Any]
    src_outer_stride: Any
    cache: Operand[Any]
    smallc0_en: Operand[Any]

    def copy(self, mode: str, sid: Number) -> Intrinsic:
        arguments = (
            *self.sides(unit_of(self.source)),
            field("sid", sid, 4),
            field("src_inner_stride", self.src_inner_stride, 40),
            field("l2_cache_ctrl", self.cache, 4),
            field("n_value", self.n_value, 16),
            field("d_value", self.d_value, 21),
            field("src_outer_stride", self.src_outer_stride, 40),
            field("smallc0_en", self.smallc0_en, 1),
        )
        return Intrinsic(f"copy_gm_to_cbuf_multi_{mode}", arguments)

    def fault(self, read: Callable[[Read], int | None]) -> str | None:
        if read(Read(self.smallc0_en)) and (read(Read(self.d_value)) or 0) > SMALL_COLUMNS:
            return f"needs a d_value of at most {SMALL_COLUMNS} with smallc0_en"
        return super().fault(read)


_GROUP = ("group_count", "dst_loop2_stride", "dst_loop3_stride", "dst_loop4_stride")
_FRACTAL_CLAUSES = {
    "shape": ("n_value", "d_value"),
    "src_layout": ("src_inner_stride", "src_outer_stride"),
    "dst_group": _GROUP,
    "ctrl": ("cache", "smallc0_en"),
}


class MteGmL1Frac(ToFractals, name="pto.mte_gm_l1_frac"):
    """Copies matrices of `shape(n, d)` from GM into fractals, and pads each row's last block with 0.
    GM holds a matrix by rows (`nd2nz`) or by columns (`dn2nz`).

    `src_layout` has the bytes from one row or column to the next, and from one matrix to the next.
    `dst_group` has the number of matrices, and then strides in 32-byte blocks: between rows, between
    the blocks of a row, and between matrices. `ctrl` has a cache hint, and whether rows are padded
    to 4 elements only.
    """

    n_value = Operand(i64)
    d_value = Operand(i64)
    src_inner_stride = Operand(i64)
    group_count = Operand(i64)
    dst_loop2_stride = Operand(i64)
    dst_loop3_stride = Operand(i64)
    dst_loop4_stride = Operand(i64)
    cache = Operand(i64)
    smallc0_en = Operand(i1)
    src_outer_stride = OptionalOperand(i64)
    mode = EnumAttribute("#pto<cube_load_frac_mode {}>", ("nd2nz", "dn2nz"))

    def limits(self) -> list[Field]:
        return [field(x, getattr(self, x), 16, least=x == "group_count") for x in _GROUP]

    def intrinsics(self) -> list[Intrinsic]:
        group = packed(*((getattr(self, name), 16 * n) for n, name in enumerate(_GROUP)))
        return [setting("set_mte2_nz_para", group), self.copy(self.mode, 0)]

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        reader = ClauseReader(cls, parser)
        reader.operands("source", "destination")
        parser.expect(",")
        reader.word("mode")
        for word, names in _FRACTAL_CLAUSES.items():
            parser.expect(",")
            parser.expect(word)
            reader.group(*names, least=word == "src_layout")
        return reader.finish(("nd2nz", "dn2nz", *_FRACTAL_CLAUSES))

    def print(self, printer: Printer) -> str:
        sides = self.source, self.destination
        text, types = (
            [printer.values(sides), self.mode],
            [spell_types(x.type for x in sides), self.mode],
        )
        for word, names in _FRACTAL_CLAUSES.items():
            values = [value for name in names if (value := getattr(self, name))]
            own = spell_types(each.type for each in values)
            text.append(f"{word}({printer.values(values)})")
            types.append(f"{word}({own})" if word == "src_layout" else f"{word} {own}")
        return f" {', '.join(text)}{printer.dictionary(self, ['mode'])} : {', '.join(types)}"


class _RawFractals(ToFractals):
    sid = Operand(i64)
    src_inner_stride = Operand(i64)
    cache = Operand(i64)
    n_value = Operand(i64)
    d_value = Operand(i64)
    src_outer_stride = Operand(i64)
    smallc0_en = Operand(i1)
    syntax = listed(
        "source destination sid src_inner_stride cache n_value d_value src_outer_stride smallc0_en"
    )

    def intrinsics(self) -> list[Intrinsic]:
        return [self.copy(self.name.rpartition("_")[2], self.sid)]


class CopyGmToCbufMultiNd2Nz(_RawFractals, name="pto.copy_gm_to_cbuf_multi_nd2nz"):
    """`pto.mte_gm_l1_frac` with `nd2nz`, whose `dst_group` is `pto.set_mte2_nz_para`."""


class CopyGmToCbufMultiDn2Nz(_RawFractals, name="pto.copy_gm_to_cbuf_multi_dn2nz"):
    """`pto.mte_gm_l1_frac` with `dn2nz`, whose `dst_group` is `pto.set_mte2_nz_para`."""


# From L1 into L0.


class FactorLoad(Transfer):
    """It moves a rectangle of fractals, or of the blocks that hold MX scales."""

    pipe = Pipe.MTE1
    #: The six operands that say which: two starts, two counts, and a stride for each side.
    controls: ClassVar[Sequence[str]] = (
        *("m_start", "k_start", "m_step", "k_step", "src_stride", "dst_stride"),
    )

    @property
    def side(self) -> str:
        return "ca" if self.destination.type.space is Space.L0A else "cb"

    @property
    def is_fp4(self) -> bool:
        return self.source.type.element in FP4

    def rectangle(self) -> Sequence[Number]:
        return [getattr(self, name) for name in self.controls]

    def _fields(self, least: int) -> list[Field]:
        rules = zip(self.controls, self.rectangle(), (16, 16, 8, 8, 16, 16), strict=True)
        return [field(*rule, least=least * (n > 1)) for n, rule in enumerate(rules)]


class _Numbers(FactorLoad):
    transpose: Any

    def verify_form(self) -> None:
        source, destination = self.source.type.element, self.destination.type.element
        if source is not destination and (source in FP4 or destination in FP4):
            raise self.error(
                f"needs its source and destination to have the same packed FP4 element type, or "
                f"none, but they have {source} and {destination}"
            )

    def intrinsics(self) -> list[Intrinsic]:
        arguments = *self.sides(self.source.type.element), *self._fields(least=1)
        name = f"load_cbuf_to_{self.side}{'_s4' * self.is_fp4}"
        return [Intrinsic(name, [*arguments, field("transpose", self.transpose, 1)])]


class _Scales(FactorLoad):
    controls = ("x_start", "y_start", "x_step", "y_step", "src_stride", "dst_stride")

    def intrinsics(self) -> list[Intrinsic]:
        factor, source = self.sides(ui8)
        factor = factor._replace(element=None, alignment=MX_ADDRESS_RATIO, unit=MX_ADDRESS_RATIO)
        return [Intrinsic(f"load_cbuf_to_{self.side}_mx", [factor, source, *self._fields(least=0)])]


class _Left(UnitWork):
    source = read_from(Space.L1)
    destination = written_to(Space.L0A)


class _Right(UnitWork):
    source = read_from(Space.L1)
    destination = written_to(Space.L0B)


class _RawNumbers(_Numbers):
    m_start = Operand(i64)
    k_start = Operand(i64)
    m_step = Operand(i64)
    k_step = Operand(i64)
    src_stride = Operand(i64)
    dst_stride = Operand(i64)


class _RawBytes(_RawNumbers):
    transpose = Attribute(bool, False)
    syntax = listed(f"source destination {' '.join(FactorLoad.controls)}")

    def verify_form(self) -> None:
        for name in ("source", "destination"):
            if getattr(self, name).type.element in FP4:
                raise self.error(f"has a packed FP4 {name}, which needs the load '{self.name}_s4'")


class _RawNibbles(_RawNumbers):
    transpose = Operand(i64)
    syntax = listed(f"source destination {' '.join(FactorLoad.controls)} transpose")

    def verify_form(self) -> None:
        if not self.is_fp4:
            raise self.error(
                f"needs a packed FP4 source element type, not {self.source.type.element}"
            )
        super().verify_form()


class _RawScales(_Scales):
    x_start = Operand(i64)
    y_start = Operand(i64)
    x_step = Operand(i64)
    y_step = Operand(i64)
    src_stride = Operand(i64)
    dst_stride = Operand(i64)
    syntax = listed(f"source destination {' '.join(_Scales.controls)}")


class LoadCbufToCa(_RawBytes, _Left, name="pto.load_cbuf_to_ca"):
    """Moves `m_step` by `k_step` fractals from L1 to L0A, from the fractal (`m_start`, `k_start`) on.
    Each stride is the number of fractals in a column. `transpose` transposes what it moves."""


class LoadCbufToCb(_RawBytes, _Right, name="pto.load_cbuf_to_cb"):
    """`pto.load_cbuf_to_ca` for L0B."""


class LoadCbufToCaS4(_RawNibbles, _Left, name="pto.load_cbuf_to_ca_s4"):
    """`pto.load_cbuf_to_ca` for FP4."""


class LoadCbufToCbS4(_RawNibbles, _Right, name="pto.load_cbuf_to_cb_s4"):
    """`pto.load_cbuf_to_cb` for FP4."""


class LoadCbufToCaMx(_RawScales, _Left, name="pto.load_cbuf_to_ca_mx"):
    """Loads the MX scales of the factor at `destination`: `x_step` rows of `y_step` blocks, from block
    (`x_start`, `y_start`) on. A block has two scales for each of 16 rows of the factor."""


class LoadCbufToCbMx(_RawScales, _Right, name="pto.load_cbuf_to_cb_mx"):
    """`pto.load_cbuf_to_ca_mx` for L0B."""


class _Shaped(FactorLoad):
    """It has either the four operands of a shape, or its six controls."""

    #: The sizes as they are written, and the one that is not K.
    sizes: ClassVar[tuple[str, str]]

    @property
    def _shape(self) -> list[str]:
        return [*self.sizes, "start_row", "start_col"]

    @property
    def _rows(self) -> Value[Any] | None:
        rows: Value[Any] | None = getattr(self, next(each for each in self.sizes if each != "k"))
        return rows

    def _given(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if getattr(self, name)]

    def limits(self) -> list[Field]:
        return [field(x, getattr(self, x), 16, x in self.sizes) for x in self._given(self._shape)]

    def verify_form(self) -> None:
        is_shaped = self._given(self._shape)
        if is_shaped and self._given(self.controls):
            raise self.error("cannot mix the operands of a shape with full control operands")
        form, names = ("shape", self._shape) if is_shaped else ("full control", self.controls)
        if missing := [name for name in names if not getattr(self, name)]:
            raise self.error(f"needs {missing[0]} in its {form} form")
        super().verify_form()

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        reader, shape = ClauseReader(cls, parser), (*cls.sizes, "start_row", "start_col")
        values = parser.operands()
        forms: dict[int, Sequence[str]] = {2: (), 6: shape, 8: cls.controls}
        if len(values) not in forms:
            raise parser.error(
                "takes either four positional operands for a shape, or six full controls"
            )
        reader.assign(["source", "destination", *forms[len(values)]], values)
        while parser.accept(","):
            reader.group(parser.choice([*shape, *cls.controls]))
        return reader.finish()

    def print(self, printer: Printer) -> str:
        return f" {printer.values(self.operands)}{closing(self, printer, self.operands, ())}"


class _LeftShape(_Left):
    m = OptionalOperand(i64)
    k = OptionalOperand(i64)
    sizes = ("m", "k")


class _RightShape(_Right):
    k = OptionalOperand(i64)
    n = OptionalOperand(i64)
    sizes = ("k", "n")


class _ShapedNumbers(_Shaped, _Numbers):
    k: Any
    start_row = OptionalOperand(i64)
    start_col = OptionalOperand(i64)
    m_start = OptionalOperand(i64)
    k_start = OptionalOperand(i64)
    m_step = OptionalOperand(i64)
    k_step = OptionalOperand(i64)
    src_stride = OptionalOperand(i64)
    dst_stride = OptionalOperand(i64)
    transpose = Attribute(bool, False)

    def rectangle(self) -> Sequence[Number]:
        if not self.k:
            return super().rectangle()
        rows, depth, packing = formula(self._rows), formula(self.k), 2 if self.is_fp4 else 1
        per_block = BLOCK_BYTES // self.source.type.element.size * packing
        starts = self.start_row, formula(self.start_col) // packing
        if not self.transpose:
            height = rows.in_units(FRACTAL_ROWS)
            return *starts, height, depth.in_units(per_block), height, height
        square = max(per_block, FRACTAL_ROWS)  # What is transposed as a whole.
        height = depth.in_units(square) * (square // FRACTAL_ROWS)
        squares = rows.in_units(square)
        return (
            *starts,
            height,
            squares * (square // per_block),
            height,
            squares * (square // FRACTAL_ROWS),
        )


class _ShapedScales(_Shaped, _Scales):
    k: Any
    start_row = OptionalOperand(i64)
    start_col = OptionalOperand(i64)
    x_start = OptionalOperand(i64)
    y_start = OptionalOperand(i64)
    x_step = OptionalOperand(i64)
    y_step = OptionalOperand(i64)
    src_stride = OptionalOperand(i64)
    dst_stride = OptionalOperand(i64)

    def rectangle(self) -> Sequence[Number]:
        if not self.k:
            return super().rectangle()
        height, width = (
            formula(self._rows).in_units(FRACTAL_ROWS),
            formula(self.k).in_units(MX_GROUP * MX_PAIR),
        )
        return self.start_row, self.start_col, height, width, width, width


class MteL1L0a(_ShapedNumbers, _LeftShape, name="pto.mte_l1_l0a"):
    """Loads a left factor. After the pointers come `m, k, start_row, start_col`, where L1 holds just
    that matrix and the starts count fractals, or else the six controls of `pto.load_cbuf_to_ca`.
    With `transpose`, L1 holds K by M."""


class MteL1L0b(_ShapedNumbers, _RightShape, name="pto.mte_l1_l0b"):
    """`pto.mte_l1_l0a` for a right factor, with `k, n`. L1 holds N by K, or with `transpose` K by N."""


class MteL1L0aMx(_ShapedScales, _LeftShape, name="pto.mte_l1_l0a_mx"):
    """Loads the MX scales of a left factor. After the pointers come `m, k, start_row, start_col`, or
    else the six controls of `pto.load_cbuf_to_ca_mx`."""


class MteL1L0bMx(_ShapedScales, _RightShape, name="pto.mte_l1_l0b_mx"):
    """`pto.mte_l1_l0a_mx` for a right factor, with `k, n`."""
