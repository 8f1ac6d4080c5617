"""Ops that sort values together with their indices."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tilec.arch import Arch, align_up
from tilec.dialects.arith import Constant, constant_int
from tilec.dialects.pto.tiles.base import (
    MAX_REPEATS,
    HasTmp,
    Limit,
    Shape,
    Shapes,
    destination,
    ins_outs,
    parse_group,
    parse_types,
    scratch,
    source,
    spell_group,
)
from tilec.dialects.pto.tiles.elements import (
    FLOATS,
)
from tilec.dialects.pto.tiles.types import TileType, Valid
from tilec.ir import (
    READ,
    Attribute,
    Builder,
    Op,
    Operands,
    OptionalOperand,
    Parser,
    Printer,
    Value,
    Verbatim,
)
from tilec.ir.types import (
    IntegerLike,
    VectorType,
    i16,
    i32,
    ui32,
)

#: A sorted record: the value in its low bytes, and the 32 bits of its index in the high four.
RECORD_BYTES = 8
SORT_GROUP = 32
_LONGEST_LIST = 4095
MERGE_COUNTS = VectorType((4,), i16)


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
    vector<4xi16>)`, each source is one list. `no_tmp` stands for a missing `, %tmp`. If
    `exhausted`, it stops when a list runs out, and the rest of `dst` is undefined.
    """

    srcs = Operands(TileType, READ)
    block_len = OptionalOperand(IntegerLike)
    dst = destination()
    tmp = scratch()
    counts = OptionalOperand(MERGE_COUNTS)
    exhausted = Attribute(bool, False)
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

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        extent = self.written_tmp(1, 1)
        return extent and TileType.of(1, max(extent[1], self.dst.type.cols), self.tmp_element)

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
        stops = f" {{exhausted = {str(self.exhausted).lower()}}}"
        extra = "" if self.block_len else ("" if last else " no_tmp") + stops
        ins = spell_group(printer, "ins", [*self.srcs, *filter(None, [last])], extra)
        return ins + outs + printer.dictionary(self, ["exhausted"])


def merge_counts(builder: Builder) -> Value[Any]:
    """The `counts` operand that a merge of several lists takes."""
    zeros = Constant.create((), [MERGE_COUNTS], {"value": Verbatim("dense<0>", MERGE_COUNTS)})
    return builder.value(zeros, "counts")
