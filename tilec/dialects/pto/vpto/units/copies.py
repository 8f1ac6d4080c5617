"""Copies that keep the order of their bytes, fills of L1, and scalars that bypass the cache."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from tilec.arch import BLOCK_BYTES, Pipe, Space
from tilec.dialects.interfaces import Box, PipeOp
from tilec.dialects.module import Level
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.vpto.frame import Bursts, Repeat
from tilec.dialects.pto.vpto.types import GM_POINTER, bits_of, kind_of, pointer_into
from tilec.dialects.pto.vpto.units.calls import (
    Address,
    Field,
    Intrinsic,
    Read,
    UnitWork,
    field,
    formula,
    packed,
    zeros,
)
from tilec.dialects.pto.vpto.units.clauses import listed
from tilec.ir import READ, UPDATE, WRITE, Attribute, Operand, Operands, Result, Value
from tilec.ir.types import (
    ScalarType,
    bf16,
    f16,
    f32,
    i1,
    i8,
    i16,
    i32,
    i64,
    index,
    si32,
    ui8,
    ui16,
    ui32,
)


def read_from(space: Space) -> Operand[PtrType]:
    return Operand(pointer_into(space), READ)


def written_to(space: Space) -> Operand[PtrType]:
    return Operand(pointer_into(space), UPDATE)


def unit_of(pointer: Value[PtrType]) -> ScalarType:
    """The integer in which an intrinsic moves and pads such elements."""
    return ui32 if pointer.type.element.size > 4 else bits_of(pointer.type.element)


class Transfer(UnitWork):
    source: Operand[PtrType]
    destination: Operand[PtrType]

    def sides(self, element: ScalarType) -> list[Address]:
        """Every intrinsic takes the destination first."""
        return [
            Address(name, each, element, 1 if each.type.space is Space.GM else BLOCK_BYTES)
            for name, each in (("destination", self.destination), ("source", self.source))
        ]


class RowCopy(Transfer):
    """`rows` runs of `length`, with a stride or a gap for each side."""

    rows: Operand[Any]
    length: Operand[Any]
    source_stride: Operand[Any]
    destination_stride: Operand[Any]

    @property
    def loops(self) -> list[Repeat]:
        return []


class _Session(UnitWork):
    sid = Operand(i64)


class _RowsFirst(UnitWork):
    rows = Operand(i64)
    length = Operand(i64)


class _LengthFirst(UnitWork):
    length = Operand(i64)
    rows = Operand(i64)


class _Strides(UnitWork):
    source_stride = Operand(i64)
    destination_stride = Operand(i64)


class _Loops(Bursts, RowCopy):
    loop_counts = Operands(i64)
    loop_source_strides = Operands(i64)
    loop_destination_strides = Operands(i64)
    _leading = ("source", "destination", "length")

    @property
    def loops(self) -> list[Repeat]:
        return self.repeats[1:]

    def verify(self) -> None:
        Bursts.verify(self)
        RowCopy.verify(self)


_RAW = listed("source destination sid rows length source_stride destination_stride")
_RAW_WITHOUT_SID = listed("source destination rows length source_stride destination_stride")
_GROUPED = listed("source destination length", bursts="rows source_stride destination_stride")


# Between GM and the chip: lengths and strides count bytes.


def _bytes(op: RowCopy) -> list[Field]:
    return [field("n_burst", op.rows, 16), field("len_burst", op.length, 21)]


def _strides(op: RowCopy) -> list[Field]:
    source, destination = (
        40 if x.type.space is Space.GM else 21 for x in (op.source, op.destination)
    )
    return [
        field("src_stride", op.source_stride, source),
        field("dst_stride", op.destination_stride, destination),
    ]


class CopyGmToUbuf(RowCopy, name="pto.copy_gm_to_ubuf"):
    """`pto.mte_gm_ub` as the chip has it. Its loops and what it pads with are settings."""

    source = read_from(Space.GM)
    destination = written_to(Space.UB)
    sid = Operand(i64)
    rows = Operand(i64)
    length = Operand(i64)
    left = Operand(i64)
    right = Operand(i64)
    pads = Operand(i1)
    cache = Operand(i64)
    source_stride = Operand(i64)
    destination_stride = Operand(i64)
    syntax = listed(
        "source destination sid rows length left right pads cache source_stride destination_stride"
    )
    pipe = Pipe.MTE2

    def intrinsics(self) -> list[Intrinsic]:
        first = *self.sides(unit_of(self.source)), field("sid", self.sid, 4), *_bytes(self)
        padding = (
            field("left", self.left, 6),
            field("right", self.right, 6),
            field("pads", self.pads, 1),
        )
        rest = field("l2_cache_ctl", self.cache, 4), *_strides(self)
        return [Intrinsic("copy_gm_to_ubuf_align_v2", [*first, *padding, *rest])]


class CopyUbufToGm(RowCopy, name="pto.copy_ubuf_to_gm"):
    """`pto.mte_ub_gm` as the chip has it, with the stride in GM first. Its loops are settings."""

    source = read_from(Space.UB)
    destination = written_to(Space.GM)
    sid = Operand(i64)
    rows = Operand(i64)
    length = Operand(i64)
    cache = Operand(i64)
    destination_stride = Operand(i64)
    source_stride = Operand(i64)
    syntax = listed("source destination sid rows length cache destination_stride source_stride")
    pipe = Pipe.MTE3

    def intrinsics(self) -> list[Intrinsic]:
        first = *self.sides(ui8), field("sid", self.sid, 4), *_bytes(self)
        rest = field("l2_cache_ctl", self.cache, 4), *_strides(self)[::-1]
        return [Intrinsic("copy_ubuf_to_gm_align_v2", [*first, *rest])]


class _ToL1(RowCopy):
    source = read_from(Space.GM)
    destination = written_to(Space.L1)
    pipe = Pipe.MTE2

    def intrinsics(self) -> list[Intrinsic]:
        arguments = *self.sides(ui8), *zeros(1), *_bytes(self), *zeros(4), *_strides(self)
        return [Intrinsic("copy_gm_to_cbuf_align_v2", arguments, loops=self.loops)]


class MteGmL1(_Loops, _Strides, _LengthFirst, _ToL1, name="pto.mte_gm_l1"):
    """Copies rows of `length` bytes from GM to L1. `nburst` and `loop` are those of
    `pto.mte_gm_ub`."""

    pipe = Pipe.MTE2


class CopyGmToCbuf(_Strides, _RowsFirst, _ToL1, name="pto.copy_gm_to_cbuf"):
    """`pto.mte_gm_l1` as the chip has it. Its loops are settings."""

    syntax = _RAW_WITHOUT_SID


# On the chip: lengths count blocks, and so do the gaps from the end of a row to the next.


def _blocks(op: RowCopy) -> list[Field]:
    gaps = field("src_gap", op.source_stride, 16), field("dst_gap", op.destination_stride, 16)
    return [field("n_burst", op.rows, 12), field("len_burst", op.length, 16), *gaps]


class BlockCopy(RowCopy):
    intrinsic: ClassVar[str]

    def intrinsics(self) -> list[Intrinsic]:
        arguments = *self.sides(ui8), *zeros(1), *_blocks(self)
        return [Intrinsic(self.intrinsic, arguments, loops=self.loops)]


class _WithinUb(BlockCopy):
    source = read_from(Space.UB)
    destination = written_to(Space.UB)
    intrinsic = "copy_ubuf_to_ubuf"


class _UbToL1(BlockCopy):
    source = read_from(Space.UB)
    destination = written_to(Space.L1)
    intrinsic = "copy_ubuf_to_cbuf"
    pipe = Pipe.MTE3


class _L1ToUb(BlockCopy):
    source = read_from(Space.L1)
    destination = written_to(Space.UB)
    intrinsic = "copy_cbuf_to_ubuf"
    pipe = Pipe.MTE1


class MteUbUb(_Strides, _RowsFirst, _WithinUb, name="pto.mte_ub_ub"):
    """Copies rows of `length` 32-byte blocks within UB, on the vector pipe. `nburst(rows, source gap,
    destination gap)` has the blocks from the end of each row to the next row."""

    syntax = _GROUPED


class MteUbL1(_Strides, _RowsFirst, _UbToL1, name="pto.mte_ub_l1"):
    """`pto.mte_ub_ub` from UB to the cube core's L1."""

    syntax = _GROUPED


class MteL1Ub(_Loops, _Strides, _LengthFirst, _L1ToUb, name="pto.mte_l1_ub"):
    """`pto.mte_ub_ub` from L1 to the UB of lane 0. Each `loop(count, source stride, destination
    stride)` repeats what precedes it, and has strides in bytes."""

    pipe = Pipe.MTE1


class CopyUbufToUbuf(_Strides, _RowsFirst, _Session, _WithinUb, name="pto.copy_ubuf_to_ubuf"):
    """`pto.mte_ub_ub` as the chip has it."""

    syntax = _RAW


class CopyUbufToCbuf(_Strides, _RowsFirst, _Session, _UbToL1, name="pto.copy_ubuf_to_cbuf"):
    """`pto.mte_ub_l1` as the chip has it."""

    syntax = _RAW


class CopyCbufToUbuf(_Strides, _RowsFirst, _Session, _L1ToUb, name="pto.copy_cbuf_to_ubuf"):
    """`pto.mte_l1_ub` as the chip has it."""

    syntax = _RAW


class _ToBias(RowCopy):
    source = read_from(Space.L1)
    destination = written_to(Space.BIAS)
    pipe = Pipe.MTE1

    @property
    def converts(self) -> Any:
        return self.source.type.element is f16

    def verify_form(self) -> None:
        pair = tuple(kind_of(each.type.element) for each in (self.source, self.destination))
        if pair not in ((f32, f32), (si32, si32), (f16, f32), (bf16, f32)):
            raise self.error(
                f"loads f32, f16 or bf16 as an f32 bias, or i32 as i32, not {pair[0]} as {pair[1]}"
            )

    def intrinsics(self) -> list[Intrinsic]:
        table, source = self.sides(self.source.type.element)
        sides = table._replace(element=None, alignment=2 * BLOCK_BYTES), source
        return [
            Intrinsic(
                "copy_cbuf_to_bt", [*sides, field("converts", self.converts, 1), *_blocks(self)]
            )
        ]


class MteL1Bt(_Strides, _LengthFirst, _ToBias, name="pto.mte_l1_bt"):
    """Loads the bias of `pto.mad_bias`. `length` and the gaps count 32-byte blocks, and 16-bit floats
    become f32."""

    syntax = _GROUPED


class _Converting(UnitWork):
    conv_control = Operand(i1)


class CopyCbufToBt(_Strides, _RowsFirst, _Converting, _ToBias, name="pto.copy_cbuf_to_bt"):
    """`pto.mte_l1_bt` as the chip has it. Without `conv_control`, f16 keeps its bits."""

    syntax = listed("source destination conv_control rows length source_stride destination_stride")

    @property
    def converts(self) -> Any:
        return self.conv_control


class _ToScales(RowCopy):
    source = read_from(Space.L1)
    destination = written_to(Space.SCALING)
    pipe = Pipe.FIX

    def intrinsics(self) -> list[Intrinsic]:
        return [Intrinsic("copy_cbuf_to_fbuf", [*self.sides(ui8), *_blocks(self)])]


class MteL1Fb(_Strides, _LengthFirst, _ToScales, name="pto.mte_l1_fb"):
    """Loads the scales or the slopes of a copy out of L0C. `length` and the destination's gap count
    64 bytes, and the source's gap 32. Slopes lie from address 65536 on.

    A barrier on its pipe follows it, as in AscendC's `Fixpipe`.
    """

    syntax = _GROUPED
    drains = True


class CopyCbufToFbuf(_Strides, _RowsFirst, _ToScales, name="pto.copy_cbuf_to_fbuf"):
    """`pto.mte_l1_fb` as the chip has it."""

    syntax = _RAW_WITHOUT_SID


# Fills.


class _Filled(UnitWork):
    dst = written_to(Space.L1)


class _Moved(UnitWork):
    byte_offset = Operand(i64)


class Fill(UnitWork):
    dst: Operand[PtrType]
    raw_value = Operand(i32)
    repeat_times = Operand(i64)
    block_num_32b = Operand(i64)
    dst_gap_32b = Operand(i64)
    fill_word_bits = Attribute(int, choices=(16, 32))
    pipe = Pipe.MTE2

    @property
    def start(self) -> Value[Any] | None:
        return None

    def limits(self) -> list[Field]:
        counts = ("repeat_times", "block_num_32b", "dst_gap_32b")
        return [
            field("byte_offset", self.start, 32),
            *(field(x, getattr(self, x), 15) for x in counts),
        ]

    def fault(self, read: Callable[[Read], int | None]) -> str | None:
        offset = formula(self.start).evaluate(read) or 0
        if offset > 0 and offset % BLOCK_BYTES:
            return f"has byte_offset = {offset}, which must be a multiple of 32 bytes"
        return super().fault(read)

    def intrinsics(self) -> list[Intrinsic]:
        unit = ui16 if self.fill_word_bits == 16 else ui32
        shape = packed((self.repeat_times, 0), (self.block_num_32b, 16), (self.dst_gap_32b, 32))
        destination = Address("destination", self.dst, unit, offset=formula(self.start))
        value = field("value", formula(self.raw_value).bits(0, unit.width))
        return [Intrinsic("create_cbuf_matrix", [destination, field("shape", shape), value])]


class RawFillL1(Fill, _Moved, _Filled, name="pto.raw_fill_l1"):
    """Fills `repeat_times` runs of `block_num_32b` blocks of L1, with `dst_gap_32b` blocks between
    them, from `byte_offset` on. The low `fill_word_bits` of the value are repeated."""

    syntax = listed("dst byte_offset raw_value repeat_times block_num_32b dst_gap_32b")

    @property
    def start(self) -> Value[Any]:
        return self.byte_offset


class CreateCbufMatrix(Fill, _Filled, name="pto.create_cbuf_matrix"):
    """`pto.raw_fill_l1` with no offset."""

    syntax = listed("dst raw_value repeat_times block_num_32b dst_gap_32b")


# Scalars.


class Uncached(PipeOp):
    """An access of the scalar unit to one integer of GM, which goes past its cache."""

    pointer: Operand[Any]
    offset: Operand[Any]
    level = Level.VPTO
    pipe = Pipe.S

    def box(self) -> Box:
        return Box([self.offset], [1])

    def verify(self) -> None:
        scalar = self.results[0] if self.results else self.operands[0]
        if scalar.type is not self.pointer.type.element:
            raise self.error(f"needs a value of the element type of {self.pointer.type}")


class LdDev(Uncached, name="pto.ld_dev"):
    """`pointer[offset]`, read from GM itself and not from the scalar unit's cache."""

    pointer = Operand(GM_POINTER, READ)
    offset = Operand(index)
    result = Result((i8, i16, i32, i64))
    syntax = "$pointer[$offset] attr-dict : type($pointer) -> type($result)"


class StDev(Uncached, name="pto.st_dev"):
    """`pointer[offset] = value`, written to GM itself and not to the scalar unit's cache."""

    value = Operand((i8, i16, i32, i64))
    pointer = Operand(GM_POINTER, WRITE)
    offset = Operand(index)
    syntax = "$value, $pointer[$offset] attr-dict : type($pointer), type($value)"
