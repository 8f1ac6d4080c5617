"""Ops that make, follow or sort indices."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tilec.arch import A2A3, MASK_PATTERNS, Arch, Pipe, align_up
from tilec.dialects.arith import Constant, constant_int
from tilec.dialects.module import arch_of
from tilec.dialects.pto.tiles.base import (
    MAX_REPEATS,
    HasTmp,
    Limit,
    Shape,
    Shapes,
    Tile,
    TileOp,
    destination,
    ins_outs,
    parse_group,
    parse_types,
    scratch,
    source,
    spell_group,
)
from tilec.dialects.pto.tiles.elements import (
    BF16_ON_A5,
    BYTES,
    FLOATS,
    FP8,
    MOVABLE,
    MOVABLE_WORDS,
    WORDS,
    Elements,
)
from tilec.dialects.pto.tiles.types import TileType, Valid
from tilec.dialects.pto.tiles.views import require_whole_rows, storage_of
from tilec.ir import (
    READ,
    Attribute,
    Builder,
    EnumAttribute,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Parser,
    Printer,
    Value,
    Verbatim,
)
from tilec.ir.attributes import quote, spell_attribute
from tilec.ir.types import (
    IntegerLike,
    ScalarType,
    VectorType,
    f32,
    i16,
    i32,
    signless,
    ui16,
    ui32,
)

#: A sorted record: the value in its low bytes, and the 32 bits of its index in the high four.
RECORD_BYTES = 8
SORT_GROUP = 32
_LONGEST_LIST = 4095
MERGE_COUNTS = VectorType((4,), i16)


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


class TGather(HasTmp, name="pto.tgather"):
    """With `ins(%src, %indices[, %tmp] : ...)`: dst[i, j] is the element that is stored
    indices[i, j] elements from the start of `src`.

    With `ins(%src, {maskPattern = #pto.mask_pattern<P0101>} : T, "row")`: each row of `dst` is the
    columns of that row of `src` which the pattern keeps. Its rightmost digit is column 0.
    """

    src = source()
    dst = destination()
    indices = OptionalOperand(TileType, READ)
    tmp = scratch()
    pattern = EnumAttribute("#pto.mask_pattern<{}>", MASK_PATTERNS, "", key="maskPattern")
    axis = Attribute(str, "row", choices=["row"])
    #: With a pattern it takes all of `MOVABLE_WORDS`, and so does `ptoas`.
    elements = MOVABLE_WORDS.unprinted(*BYTES, *FP8)
    ptoas_lacks = BF16_ON_A5
    cost = "vmuls vgather"

    def allowed(self) -> Elements:
        return self.elements if self.indices else MOVABLE_WORDS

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
        operands = [ins[0], *parse_group(parser, "outs"), *ins[1:]]
        bounds = (0, 1, 2, min(len(ins) + 1, 3), len(ins) + 1)
        return cls.create(operands, (), parser.optional_dictionary(attrs), (), parser.loc, bounds)

    def print(self, printer: Printer) -> str:
        if self.pattern:
            pattern = spell_attribute(self.attrs["maskPattern"])
            ins = spell_group(printer, "ins", [self.src], f", {{maskPattern = {pattern}}}")
            ins = f"{ins[:-1]}, {quote(self.axis)})"
        else:
            ins = spell_group(printer, "ins", [self.src, *self.operands[2:]])
        attrs = printer.dictionary(self, ("maskPattern", "axis"))
        return ins + spell_group(printer, "outs", [self.dst]) + attrs


class TScatter(TileOp, name="pto.tscatter"):
    """Clears all of `dst`, then puts src[i, j] in the element that is stored indices[i, j] elements
    from its start. It works on the valid shape of `indices`."""

    elements = MOVABLE.unprinted(*FP8)
    src = source()
    indices = source()
    dst = destination()
    syntax = ins_outs("src", "indices")
    in_place = False
    cost = "vector_dup"

    def verify(self) -> None:
        super().verify()
        require_whole_rows(self, self.dst)

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.src, self.indices, self.dst)
        self.require_elements(arch, self.src, self.dst)
        is_wide = self.src.type.element.size > 2
        self.require_element(self.indices, (i32, ui32) if is_wide else (i16, ui16), arch)
        self.require_same_valid(self.src, self.indices)


class TSort32(HasTmp, name="pto.tsort32"):
    """Sorts each group of 32 valid columns of `src`, largest first, into 8-byte records of a value
    and its entry of `indices`. Equal values keep their order. A last group that is not whole needs
    `tmp`."""

    src = source()
    indices = source()
    tmp = scratch()
    dst = destination()
    syntax = ins_outs("src", "indices", "tmp?")
    elements = FLOATS
    in_place = False
    tmp_required = False
    tmp_used_on_a5 = True
    shaped_like = "src"
    cost = "vbitsort"

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.src, self.indices, self.dst)
        self.require_elements(arch, self.src, self.dst)
        self.require_element(self.indices, (ui32, i32), arch)

    def written_tmp(self, rows: int, cols: int) -> Shape | None:
        return (1, align_up(cols, SORT_GROUP)) if cols % SORT_GROUP else None

    def tmp_shape(self, arch: Arch, known: Valid) -> Shape | None:
        """Columns that are not known may end inside a group."""
        if known[1] is None:
            return 1, align_up(self.src.type.cols, SORT_GROUP)
        return super().tmp_shape(arch, known)

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        """It goes by the type alone, though a constant may fix the valid columns."""
        shape = self.tmp_shape(arch, self.src.type.valid)
        return TileType.of(*shape, self.tmp_element) if shape else None


class TMrgSort(HasTmp, name="pto.tmrgsort"):
    """Merges sorted lists of the records that `pto.tsort32` makes. Each tile is one row.

    With `ins(%src, %block_len : T, i32) outs(%dst : T)`, the source is lists of `block_len`
    elements, a multiple of 64, and each four of them are merged into one.

    With `ins(%a, %b[, %c[, %d]], %tmp {exhausted = false} : ...) outs(%dst, %counts : T,
    vector<4xi16>)`, each source is one list. `no_tmp` stands for a missing `, %tmp`.
    """

    srcs = Operands(TileType, READ)
    block_len = OptionalOperand(IntegerLike)
    dst = destination()
    tmp = scratch()
    counts = OptionalOperand(MERGE_COUNTS)
    exhausted = Attribute(bool, False, choices=[False])
    elements = FLOATS
    in_place = False
    tmp_required = False
    tmp_used_on_a5 = True
    cost = "vmrgsort4"

    def verify(self) -> None:
        if self.block_len:
            if len(self.srcs) != 1 or self.tmp or self.counts:
                raise self.error("takes one source, and no tmp or counts, with a block length")
            length = constant_int(self.block_len)
            if length is not None and (length <= 0 or length % 64):
                raise self.error(f"needs a block length that is a multiple of 64, not {length}")
        elif not (2 <= len(self.srcs) <= 4 and self.counts):
            raise self.error("takes a source and a block length, or 2 to 4 sources and counts")
        super().verify()

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(*self.srcs, self.dst)
        self.require_elements(arch, *self.srcs, self.dst)
        for tile in (*self.srcs, self.dst):
            if tile.type.rows != 1:
                raise self.error(f"needs {tile} to have one row, not {tile.type.rows}")

    def written_tmp(self, rows: int, cols: int) -> Shape | None:
        return None if self.block_len else (1, sum(each.type.cols for each in self.srcs))

    def limits(self, arch: Arch, shapes: Shapes) -> Iterator[Limit]:
        width = RECORD_BYTES // self.dst.type.element.size
        if self.block_len is None:
            for cols in (shapes(each)[1] for each in self.srcs):
                yield Limit("records in a list", cols and cols // width, _LONGEST_LIST)
        elif length := constant_int(self.block_len):
            cols = shapes(self.srcs[0])[1]
            yield Limit("records in a list", length // width, _LONGEST_LIST)
            yield Limit("groups of four lists", cols and cols // (4 * length), MAX_REPEATS)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        parser.expect("ins")
        parser.expect("(")
        ins, no_tmp = parser.operands(), parser.accept("no_tmp")
        attrs = parser.optional_dictionary()
        if len(ins) < 2:
            raise parser.expected("two or more operands")
        parse_types(parser, ins)
        outs = parse_group(parser, "outs")
        dst, counts = outs[:1], outs[1:]
        if not counts:
            op = cls(ins[:-1], ins[-1], dst)
        else:
            op = cls(ins if no_tmp else ins[:-1], None, dst, None if no_tmp else ins[-1], counts)
        op.attrs, op.loc = parser.optional_dictionary(attrs), parser.loc
        return op

    def print(self, printer: Printer) -> str:
        outs = spell_group(printer, "outs", [self.dst, *filter(None, [self.counts])])
        last = self.block_len or self.tmp
        extra = "" if self.block_len else f"{'' if last else ' no_tmp'} {{exhausted = false}}"
        ins = spell_group(printer, "ins", [*self.srcs, *filter(None, [last])], extra)
        return ins + outs + printer.dictionary(self, ["exhausted"])


def merge_counts(builder: Builder) -> Value[Any]:
    """The `counts` operand that a merge of several lists takes."""
    zeros = Constant.create((), [MERGE_COUNTS], {"value": Verbatim("dense<0>", MERGE_COUNTS)})
    return builder.value(zeros, "counts")
