"""Ops that make or follow indices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tilec.arch import A2A3, MASK_PATTERNS, Arch, Pipe
from tilec.dialects.module import arch_of
from tilec.dialects.pto.packed import hif8
from tilec.dialects.pto.tiles.base import (
    HasTmp,
    Limit,
    Shape,
    Shapes,
    Tile,
    TileOp,
    destination,
    ins_outs,
    lanes_of,
    parse_group,
    scratch,
    source,
    spell_group,
)
from tilec.dialects.pto.tiles.elements import (
    BYTES,
    FP8,
    INTEGERS,
    MOVABLE,
    MOVABLE_WORDS,
    WORDS,
    Elements,
)
from tilec.dialects.pto.tiles.types import Loc, TileType, Valid
from tilec.dialects.pto.tiles.views import require_whole_rows, storage_of
from tilec.ir import (
    READ,
    UPDATE,
    Attribute,
    CompileError,
    EnumAttribute,
    Malformed,
    Op,
    Operand,
    OptionalOperand,
    Parser,
    Printer,
    Value,
)
from tilec.ir.attributes import Attr, quote, spell_attribute
from tilec.ir.types import (
    IntegerLike,
    ScalarType,
    bf16,
    f32,
    i16,
    i32,
    signless,
    ui16,
    ui32,
)


class TCi(HasTmp, name="pto.tci"):
    """dst[0, j] = start + j, or start - j if `descending`. It is a scalar loop, unless it has `tmp`
    on a2a3. On a5 `tmp` is not used."""

    start = Operand(IntegerLike)
    tmp = scratch()
    dst = destination()
    descending = Attribute(bool, False)
    syntax = ins_outs("start", "tmp?")
    elements = Elements(WORDS.a2a3, WORDS.a2a3)
    tmp_required = False
    cost = "vci"

    def runs_on(self) -> Pipe:
        return Pipe.V if self.tmp and arch_of(self) is A2A3 else Pipe.S

    def verify_types(self, arch: Arch) -> None:
        self.require_alike(arch, self.dst)
        if self.tmp and arch is A2A3 and signless(self.dst.type.element) not in (i16, i32):
            raise self.error(f"takes i16 or i32 with a tmp on a2a3, not {self.dst.type.element}")

    @property
    def _tmp_bytes(self) -> int:
        return 768 if self.dst.type.element.size == 4 else 1792

    def written_tmp(self, rows: int, cols: int) -> Shape | None:
        return self._row_of(self._tmp_bytes) if self.tmp else None

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        return TileType.of(1, self._tmp_bytes // f32.size, f32) if arch is A2A3 else None

    def ptoas_type(self, scalar: Value[Any]) -> ScalarType:
        return self.dst.type.element


class Patterned(TileOp):
    """It has `indices`, or else a `maskPattern` that picks columns (the axis "row") or rows ("col").
    The pattern's rightmost digit is number 0."""

    src: Operand[TileType]
    dst: Operand[TileType]
    indices: OptionalOperand[TileType]
    pattern = EnumAttribute("#pto.mask_pattern<{}>", MASK_PATTERNS, "", key="maskPattern")
    axis = Attribute(str, "row", choices=["row", "col"])

    @staticmethod
    def parse_parts(parser: Parser) -> tuple[list[Value[Any]], list[Value[Any]], dict[str, Attr]]:
        """Reads the operands of `ins` and of `outs`, and the attributes."""
        parser.expect("ins")
        parser.expect("(")
        ins = parser.operands()
        attrs = parser.dictionary() if parser.accept(",") else {}
        if not 1 <= len(ins) <= 3:
            raise parser.error("expected a source, and at most indices and tmp")
        parser.expect(":")
        parser.types_of(ins)
        if parser.accept(","):
            attrs["axis"] = parser.string()
        parser.expect(")")
        return ins, parse_group(parser, "outs"), parser.optional_dictionary(attrs)

    def print_parts(self, printer: Printer, others: Sequence[Value[Any]]) -> str:
        if self.pattern:
            pattern = spell_attribute(self.attrs["maskPattern"])
            ins = spell_group(printer, "ins", [self.src], f", {{maskPattern = {pattern}}}")
            ins = f"{ins[:-1]}, {quote(self.axis)})"
        else:
            ins = spell_group(printer, "ins", [self.src, *others])
        attrs = printer.dictionary(self, ("maskPattern", "axis"))
        return ins + spell_group(printer, "outs", [self.dst]) + attrs


_BY_COMPARISON = (
    "cannot gather by a comparison: pto-isa takes the threshold in a tile, which this form lacks"
)


class TGather(Patterned, HasTmp, name="pto.tgather"):
    """With `ins(%src, %indices[, %tmp] : ...)`: dst[i, j] is the element that is stored
    indices[i, j] elements from the start of `src`.

    With `ins(%src, {maskPattern = #pto.mask_pattern<P0101>} : T, "row")`: each row of `dst` is the
    columns of that row of `src` which the pattern keeps. Its rightmost digit is column 0. With
    `"col"` it keeps rows.
    """

    src = source()
    dst = destination()
    indices = OptionalOperand(TileType, READ)
    tmp = scratch()
    #: With a pattern it takes all of `MOVABLE_WORDS`, and so does `ptoas`.
    elements = MOVABLE_WORDS.unprinted(*BYTES, *FP8)
    ptoas_lacks = Elements((bf16,), (bf16,))
    cost = "vmuls vgather"

    @classmethod
    def segment_sizes(cls, given: tuple[int, ...]) -> tuple[int, ...]:
        """PTOAS has two more groups, for a gather by comparison."""
        if len(given) != 6:
            return given
        if given[2] or given[5]:
            raise Malformed(_BY_COMPARISON)
        return (*given[:2], *given[3:5])

    def allowed(self) -> Elements:
        return self.elements if self.indices else MOVABLE_WORDS.with_a5(hif8)

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        return source is not self.src or self.indices is None

    def verify(self) -> None:
        if bool(self.indices) == bool(self.pattern) or (self.pattern and self.tmp):
            raise self.error("takes indices, with or without tmp, or else a 'maskPattern'")
        super().verify()

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.src, self.dst)
        if self.indices:
            self.require_elements(arch, self.src, self.dst)
            self.require_row_major(self.indices)
            # a5 reads indices as wide as the data, or 16 bits for bytes, whatever the tile holds.
            size = self.src.type.element.size
            short = (i16, ui16) * (size <= 2 and arch is not A2A3)
            self.require_element(self.indices, (*short, *(i32, ui32) * (size > 1)), arch)
            self.require_same_valid(self.indices, self.dst)
        else:
            self.require_elements(arch, self.src)
            if self.src.type.element.size != self.dst.type.element.size:
                raise self.error(f"needs elements of one size in {self.src} and {self.dst}")

    @property
    def tmp_element(self) -> ScalarType:
        return (self.indices or self.dst).type.element

    def written_tmp(self, rows: int, cols: int) -> Shape | None:
        return (rows, cols) if self.indices and self.dst.type.element.size == 2 else None

    def tmp_shape(self, arch: Arch, known: Valid) -> Shape | None:
        """It steps through `tmp` by the rows of `dst`."""
        extent = super().tmp_shape(arch, known)
        return extent and (extent[0], storage_of(self.dst).cols)

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        return self.indices.type if self.indices and arch is A2A3 else None

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        (src, *others), outs, attrs = cls.parse_parts(parser)
        if len(outs) > 1:
            raise CompileError(parser.loc, f"'{cls.name}' op {_BY_COMPARISON}")
        bounds = (0, 1, 2, 2 + bool(others), 2 + len(others))
        return cls.create([src, *outs, *others], (), attrs, (), parser.loc, bounds)

    def print(self, printer: Printer) -> str:
        return self.print_parts(printer, self.operands[2:])


class TScatter(Patterned, name="pto.tscatter"):
    """Clears all of `dst`, then puts src[i, j] in the element that is stored indices[i, j] elements
    from its start. It works on the valid shape of `indices`.

    With a pattern, written as for `pto.tgather`, it puts `src` in the columns or rows of that.
    """

    elements = MOVABLE.unprinted(*FP8)
    src = source()
    indices = OptionalOperand(TileType, READ)
    dst = destination()
    in_place = False
    cost = "vector_dup"

    def verify(self) -> None:
        if bool(self.indices) == bool(self.pattern):
            raise self.error("takes indices, or else a 'maskPattern'")
        super().verify()
        require_whole_rows(self, self.dst)
        if self.pattern:
            along, step = int(self.axis == "row"), MASK_PATTERNS[self.pattern][1]
            self.require_same_valid(self.src, self.dst, (1 - along,))
            given, wanted = self.src.type.valid[along], self.dst.type.valid[along]
            if given and wanted and given * step != wanted:
                raise self.error(f"spreads {given} elements over {given * step}, not {wanted}")

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(*self.operands)
        self.require_elements(arch, self.src, self.dst)
        if self.indices:
            is_wide = self.src.type.element.size > 2
            self.require_element(self.indices, (i32, ui32) if is_wide else (i16, ui16), arch)
            self.require_same_valid(self.src, self.indices)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        ins, outs, attrs = cls.parse_parts(parser)
        return cls.create([*ins, *outs], (), attrs, (), parser.loc)

    def print(self, printer: Printer) -> str:
        return self.print_parts(printer, self.operands[1:-1])


class TGatherB(TileOp, name="pto.tgatherb"):
    """Block b of row i of `dst` is the 32 bytes that lie offsets[i, b] bytes from the start of `src`."""

    src, offsets, dst = source(), source(), destination()
    syntax = ins_outs("src", "offsets")
    elements = MOVABLE.unprinted(*FP8)
    in_place = False
    cost = "vgather"

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.offsets, self.dst)
        self.require_loc(self.src, Loc.VEC)
        self.require_elements(arch, self.src, self.dst)
        self.require_element(self.offsets, (ui32, i32), arch)

    def limits(self, arch: Arch, shapes: Shapes) -> Iterator[Limit]:
        """a2a3 writes a whole repeat for the end of a row, and takes its offsets from another row."""
        rows, cols = shapes(self.dst)
        fits = rows == 1 and self.dst.type.cols % lanes_of(self.dst) == 0
        if arch is A2A3 and cols and not fits:
            yield Limit("valid columns past a whole repeat", cols % lanes_of(self.dst), 0)


class TConcatIdx(TileOp, name="pto.tconcatidx"):
    """Row i of `dst` is the first columns of `lhs`, then those of `rhs`, as far as its valid columns
    reach. The numbers of columns are lhs_counts[i, 0] and rhs_counts[i, 0], each divided by the size
    in bytes of the counts' element type."""

    lhs, rhs, lhs_counts, rhs_counts = source(), source(), source(), source()
    dst = Operand(TileType, UPDATE)
    syntax = ins_outs("lhs", "rhs", "lhs_counts", "rhs_counts")
    library_call = "TCONCAT"
    elements = MOVABLE.unprinted(*FP8)
    in_place = False
    cost = "vcopy"

    def verify_for_ptoas(self, arch: Arch) -> None:
        super().verify_for_ptoas(arch)
        if any(getattr(tile.type.element, "sign", "") for tile in self.operands):
            raise self.error("takes no signed or unsigned integers in ptoas, only signless ones")

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(*self.operands)
        self.require_elements(arch, self.lhs, self.rhs, self.dst)
        self.require_element(self.lhs_counts, INTEGERS.on(arch), arch)
        self.require_element(self.rhs_counts, [signless(self.lhs_counts.type.element)], arch)
        for tile in self.operands[:-1]:
            self.require_same_valid(tile, self.dst, (0,))
