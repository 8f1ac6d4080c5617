"""The calls that move elements: copies, gathers and sorts."""

from __future__ import annotations

from typing import Any

from tilec.arch import A5, BLOCK_BYTES, MASK_PATTERNS, REPEAT_BYTES, Arch, Pipe, align_up
from tilec.dialects.arith import constant_int, constant_value
from tilec.dialects.asc.call import BYTES, LONGS, MAX_REPEAT, WORDS, Call, Counted, require_one_row
from tilec.dialects.asc.vector import REPEAT_BLOCKS
from tilec.dialects.interfaces import Box, Offset, PipeOp
from tilec.dialects.module import Level, arch_of
from tilec.dialects.tile import SORT_GROUP, BufType, geometry
from tilec.dialects.tile.buffers import require_usable
from tilec.ir import (
    READ,
    UPDATE,
    WRITE,
    Attribute,
    Effect,
    FlagAttribute,
    IntegersAttribute,
    Operand,
    OptionalOperand,
    Result,
    Value,
)
from tilec.ir.diagnostics import one_of
from tilec.ir.types import (
    IntegerLike,
    IntegerType,
    MemRefType,
    ScalarType,
    bf16,
    f16,
    f32,
    i8,
    i16,
    i32,
    index,
    signless,
)

#: The most rows of one copy.
MAX_COPY_ROWS = 4095
#: The most records in one list of a merge.
MAX_LIST = 4095
#: A record of a sort is a value and, in its high four bytes, an index.
RECORD_BYTES = 8
ATOMIC_DTYPES: tuple[ScalarType, ...] = (f16, f32, bf16, i8, i16, i32)


def gap_limit(arch: Arch) -> int:
    """The bytes between two runs of a copy in global memory must be fewer than this."""
    return 1 << (39 if arch is A5 else 32)


class DataCopyPad(PipeOp):
    """Moves `rows` runs of `row_bytes` bytes. In global memory they start at element `offset`, with
    `gm_gap` bytes between them. In UB each takes whole blocks, with `ub_gap` blocks between."""

    buffer: Operand[BufType]
    memref: Operand[MemRefType]
    offset: Operand[Any]
    rows: Operand[Any]
    row_bytes: Operand[Any]
    gm_gap: Operand[Any]
    ub_gap: Operand[Any]
    level = Level.ASC

    def box(self) -> Box:
        pitch = Offset(0, [(self.row_bytes, 1), (self.gm_gap, 1)])
        strides = Offset(self.memref.type.element.size), pitch, Offset(1)
        return Box([self.offset, 0, 0], [1, self.rows, self.row_bytes], strides)

    def verify(self) -> None:
        require_usable(self, self.buffer, "buffer")
        if self.memref.type.element is not self.buffer.type.element:
            types = f"{self.memref.type} and {self.buffer.type}"
            raise self.error(f"converts nothing, but is given {types}")
        numbers = {name: constant_int(getattr(self, name)) for name in self.limits()}
        if problem := self.problem({k: v for k, v in numbers.items() if v is not None}):
            raise self.error(problem)

    def limits(self) -> dict[str, range]:
        """What each argument may be. The runs are rows of the buffer, or the first parts of them."""
        type, size = self.buffer.type, self.buffer.type.element.size
        return {
            "rows": range(1, min(type.rows, MAX_COPY_ROWS) + 1),
            "row_bytes": range(size, type.row_bytes + 1, size),
            "gm_gap": range(0, gap_limit(arch_of(self)), size),
            "ub_gap": range(1 << 16),
        }

    def problem(self, numbers: dict[str, int]) -> str | None:
        """What is wrong with these arguments, if anything."""
        limits = self.limits()
        for name, number in numbers.items():
            if number not in (allowed := limits[name]):
                steps = f" in steps of {allowed.step}" * (allowed.step > 1)
                return (
                    f"needs {name} from {allowed.start} to {allowed.stop - 1}{steps}, not {number}"
                )
        if numbers.keys() == limits.keys():
            row, pitch = self.layout(numbers)
            end, room = (numbers["rows"] - 1) * pitch + row, geometry(self.buffer).reach
            if (align_up(end) if isinstance(self, CopyIn) else end) > room:
                return f"goes past the {room} bytes of {self.buffer}"
        return None

    def layout(self, numbers: dict[str, int]) -> tuple[int, int]:
        """In UB: the bytes of a run with the padding that is asked for, and from run to run."""
        row = numbers["row_bytes"] + numbers.get("pad_count", 0) * self.buffer.type.element.size
        return row, align_up(row) + numbers["ub_gap"] * BLOCK_BYTES


class CopyIn(DataCopyPad, name="asc.copy_in"):
    """`DataCopyPad` from global memory to UB. After each run come `pad_count` copies of `pad`, at
    most 32 bytes. An FP8 or f64 pad is given as the integer with its bits. What is then left of
    the run's last block is overwritten."""

    buffer = Operand(BufType, WRITE)
    memref = Operand(MemRefType, READ)
    offset = Operand(index)
    rows = Operand(index)
    row_bytes = Operand(index)
    gm_gap = Operand(index)
    ub_gap = Operand(index)
    pad_count = OptionalOperand(index)
    pad = OptionalOperand(ScalarType)
    syntax = (
        "$buffer, $memref[$offset] rows($rows, $row_bytes) gaps($gm_gap, $ub_gap)"
        "{ pad($pad_count, $pad : type($pad))} attr-dict : type($buffer), type($memref)"
    )
    pipe = Pipe.MTE2

    def limits(self) -> dict[str, range]:
        most = BLOCK_BYTES // self.buffer.type.element.size
        return super().limits() | ({"pad_count": range(most + 1)} if self.pad_count else {})

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        # Without `pad`, what a short copy does not reach is meant to be undefined.
        return [(self.buffer, UPDATE if self.pad else WRITE), (self.memref, READ)]

    def verify(self) -> None:
        super().verify()
        if (self.pad is None) != (self.pad_count is None):
            raise self.error("needs both a pad and a count of it, or neither")
        element = self.buffer.type.element
        bits = element if element in WORDS else IntegerType(element.width)
        if self.pad is not None and self.pad.type not in (element, bits):
            raise self.error(f"needs a pad of type {element}, not {self.pad.type}")
        if self.pad is not None and self.pad.type.size == 8 and constant_value(self.pad) != 0:
            raise self.error(f"pads {self.pad.type} only with the constant 0")


class CopyOut(DataCopyPad, name="asc.copy_out"):
    """`DataCopyPad` from UB to global memory, which gets exactly the bytes of the runs. With
    `atomic`, they are added to what is there."""

    memref = Operand(MemRefType, WRITE)
    offset = Operand(index)
    buffer = Operand(BufType, READ)
    rows = Operand(index)
    row_bytes = Operand(index)
    ub_gap = Operand(index)
    gm_gap = Operand(index)
    atomic = FlagAttribute()
    syntax = (
        "$memref[$offset], $buffer rows($rows, $row_bytes) gaps($ub_gap, $gm_gap)"
        " attr-dict : type($memref), type($buffer)"
    )
    pipe = Pipe.MTE3

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        return [(self.memref, UPDATE if self.atomic else WRITE), (self.buffer, READ)]

    def verify(self) -> None:
        super().verify()
        if self.atomic and signless(self.buffer.type.element) not in ATOMIC_DTYPES:
            known = one_of(map(str, ATOMIC_DTYPES))
            raise self.error(f"can add {known} atomically, not {self.buffer.type.element}")


class ValueAccess(PipeOp):
    """The scalar unit's access to the element that is stored `offset` elements from the start."""

    tensor: Operand[Any]
    offset: Operand[Any]
    level = Level.ASC
    pipe = Pipe.S

    def box(self) -> Box:
        size = self.tensor.type.element.size
        return Box([self.offset, 0], [1, size], (Offset(size), Offset(1)))

    def verify(self) -> None:
        element, scalar = self.tensor.type.element, (self.results or self.operands)[-1]
        if isinstance(self.tensor.type, BufType):
            require_usable(self, self.tensor, "buffer")
        if scalar.type is not element:
            raise self.error(
                f"has a scalar of type {scalar.type}, but {self.tensor} holds {element}"
            )


class GetValue(ValueAccess, name="asc.get_value"):
    """result = tensor[offset]. A memref is read through the core's own cache."""

    tensor = Operand((MemRefType, BufType), READ)
    offset = Operand(index)
    result = Result(ScalarType)
    syntax = "$tensor[$offset] attr-dict : type($tensor) -> type($result)"
    removable = True


class SetValue(ValueAccess, name="asc.set_value"):
    """tensor[offset] = value, in UB."""

    tensor = Operand(BufType, UPDATE)
    offset = Operand(index)
    value = Operand(ScalarType)
    syntax = "$tensor[$offset], $value attr-dict : type($tensor), type($value)"


class DataCopy(Call, name="asc.data_copy"):
    """Copies `runs` runs of `blocks` blocks within UB. The gaps between runs count blocks."""

    src = Operand(BufType, READ)
    runs = Attribute(int, 1)
    blocks = Attribute(int)
    src_gap = Attribute(int, 0)
    dst_gap = Attribute(int, 0)
    dtypes = ()
    reinterprets = True

    def has_gaps(self) -> bool:
        return self.runs > 1

    def extents(self) -> dict[str, int]:
        gaps = {"dst": self.dst_gap, "src": self.src_gap}
        return {k: (self.runs * (self.blocks + gap) - gap) * BLOCK_BYTES for k, gap in gaps.items()}

    def keeps_dst(self) -> bool:
        copied = self.rows * self.runs * self.blocks * BLOCK_BYTES
        return copied < self.dst.type.nbytes or super().keeps_dst()

    def verify_arguments(self) -> None:
        self.require_range("runs", self.runs, 1, MAX_COPY_ROWS)
        self.require_range("blocks", self.blocks, 1, (1 << 16) - 1)
        self.require_range("src_gap", self.src_gap, 0, (1 << 16) - 1)
        self.require_range("dst_gap", self.dst_gap, 0, (1 << 16) - 1)


class Gather(Counted, name="asc.gather"):
    """dst[i] = the element of src at byte base + offsets[i]. With `rows`, src stays, and the base
    moves on by `base_step`."""

    src = Operand(BufType, READ)
    offsets = Operand(BufType, READ)
    base = Operand(IntegerLike)
    base_step = Attribute(int, 0)
    dtypes = WORDS
    a5_dtypes = (*BYTES, *LONGS)
    auxiliary = ("offsets", "base")

    @staticmethod
    def most(element: ScalarType) -> int:
        """The most elements of one call. The library keeps the number of repeats in a byte."""
        return MAX_REPEAT * REPEAT_BYTES // element.size

    @staticmethod
    def offset_limit(element: ScalarType, arch: Arch) -> int:
        """An offset must be less than this. On a5 the library turns it into an element index, and
        for elements of 1 or 2 bytes keeps only 16 bits of that."""
        if arch is not A5:
            return 1 << 32
        return element.size << 16 if element.size <= 2 else 1 << 31

    def extents(self) -> dict[str, int]:
        return super().extents() | {"src": self.src.type.row_bytes, "offsets": 4 * self.count}

    def verify_arguments(self) -> None:
        self.require_range("count", self.count, 1, self.most(self.element))
        require_one_row(self, self.src)
        limit = self.offset_limit(self.element, arch_of(self))
        if (left := self.src.type.row_bytes - (constant_int(self.base) or 0)) > limit:
            raise self.error(
                f"reaches only {limit} bytes of a source of {self.element}, not {left}"
            )


class GatherMask(Counted, name="asc.gather_mask"):
    """dst = the elements that `pattern` keeps, packed, of `repeat` runs of `count` elements of src,
    which start `stride` blocks apart. The rest of the result's last block is overwritten."""

    src = Operand(BufType, READ)
    pattern = Attribute(str, choices=MASK_PATTERNS)
    repeat = Attribute(int, 1)
    stride = Attribute(int, REPEAT_BLOCKS)
    dtypes = WORDS

    @property
    def kept(self) -> range:
        """The positions that it keeps of each run."""
        first, step = MASK_PATTERNS[self.pattern]
        return range(first, self.count, step)

    def has_gaps(self) -> bool:
        return self.repeat > 1

    def extents(self) -> dict[str, int]:
        size = self.element.size
        return {
            "dst": align_up(self.repeat * len(self.kept) * size),
            "src": (self.repeat - 1) * self.stride * BLOCK_BYTES + self.count * size,
        }

    def verify_arguments(self) -> None:
        super().verify_arguments()
        self.require_range("repeat", self.repeat, 1, (1 << 16) - 1)
        self.require_range("stride", self.stride, 0, (1 << 16) - 1)


class Sort32(Call, name="asc.sort32"):
    """Sorts each of `repeat` groups of 32 values, with the 32 bits of their `indices`, into a
    descending list of records. Equal values keep their order."""

    src = Operand(BufType, READ)
    indices = Operand(BufType, READ)
    repeat = Attribute(int)
    dtypes = (f32,)
    auxiliary = ("indices",)

    def extents(self) -> dict[str, int]:
        count = self.repeat * SORT_GROUP
        return {"dst": count * RECORD_BYTES, "src": count * f32.size, "indices": count * 4}

    def verify_arguments(self) -> None:
        self.require_range("repeat", self.repeat, 1, MAX_REPEAT)


class MrgSort(Call, name="asc.mrg_sort"):
    """Merges two to four descending lists, of `lengths` records. Of equal values, those of an
    earlier list come first. Four lists of one length may `repeat`: all the operands then move on by
    the records that were merged."""

    first = Operand(BufType, READ)
    second = Operand(BufType, READ)
    third = OptionalOperand(BufType, READ)
    fourth = OptionalOperand(BufType, READ)
    lengths = IntegersAttribute()
    repeat = Attribute(int, 1)
    dtypes = (f32,)

    @property
    def lists(self) -> dict[str, int]:
        """The length of each list, by the operand's name."""
        return dict(zip(list(self.data)[1:], self.lengths, strict=True))

    def extents(self) -> dict[str, int]:
        total = sum(self.lengths)
        last = {"dst": total, **self.lists}
        return {k: ((self.repeat - 1) * total + n) * RECORD_BYTES for k, n in last.items()}

    def verify_arguments(self) -> None:
        if len(self.lengths) != len(self.operands) - 1:
            raise self.error(f"has {len(self.operands) - 1} lists, but {len(self.lengths)} lengths")
        for length in self.lengths:
            self.require_range("lengths", length, 1, MAX_LIST)
        may_repeat = self.lengths == self.lengths[:1] * 4
        self.require_range("repeat", self.repeat, 1, MAX_REPEAT if may_repeat else 1)
