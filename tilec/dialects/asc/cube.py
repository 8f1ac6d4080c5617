"""The calls of the cube core. They see addresses, and boxes of 16 rows by 32 bytes.

In L1 a matrix is one column of boxes after the other. L0B holds the transpose of its factor in that
order. So does L0A hold its own factor on a5, and on a2a3 one row of boxes after the other.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from tilec.arch import A2A3, A5, BLOCK_BYTES, Arch, Pipe, Space
from tilec.dialects.arith import constant_int
from tilec.dialects.interfaces import SUM_OF, Box, Offset, PipeOp
from tilec.dialects.module import Level, arch_of
from tilec.dialects.tile import BufType
from tilec.dialects.tile.buffers import require_usable
from tilec.dialects.tile.transfers import can_store
from tilec.ir import (
    READ,
    UPDATE,
    WRITE,
    Attribute,
    Effect,
    FlagAttribute,
    Operand,
    OptionalOperand,
    Value,
    typed,
)
from tilec.ir.types import MemRefType, index

BOX_ROWS = 16
BOX_BYTES = BOX_ROWS * BLOCK_BYTES


def _bits(count: int, lowest: int = 0) -> range:
    return range(lowest, 1 << count)


class CubeCall(PipeOp):
    level = Level.ASC
    #: What each field of the call may be, by the name of its attribute or operand.
    fields_hold: ClassVar[Mapping[str, range]] = {}
    #: The arch that has the call, if only one does.
    only_on: ClassVar[Arch | None] = None

    def limits(self) -> Mapping[str, range]:
        return self.fields_hold

    def problem(self, numbers: Mapping[str, int | None]) -> str | None:
        """What is wrong with those of the fields that are known, if anything."""
        for name, allowed in self.limits().items():
            if numbers[name] is not None and numbers[name] not in allowed:
                return f"needs {name} from {allowed[0]} to {allowed[-1]}, not {numbers[name]}"
        return None

    def verify(self) -> None:
        if self.only_on not in (None, arch_of(self)):
            raise self.error(f"does not exist on {arch_of(self).name}")
        for operand in self.operands:
            if isinstance(operand.type, BufType):
                require_usable(self, operand, "operand")
        given = {name: getattr(self, name) for name in self.limits()}
        known = {k: v if isinstance(v, int) else constant_int(v) for k, v in given.items()}
        if problem := self.problem(known):
            raise self.error(problem)
        if not self.types_agree():
            types = " and ".join(str(each.type) for each, _ in self.effects())
            raise self.error(f"cannot take {types} together")

    def types_agree(self) -> bool:
        return len({each.type.element for each, _ in self.effects()}) == 1


class MatrixCopy(CubeCall):
    """Moves `rows` x `cols` elements between a buffer's rows from `row` on, and global memory from
    element `offset` on, where the rows are `stride` elements apart."""

    buffer: Operand[BufType]
    memref: Operand[MemRefType]
    offset = Operand(index)
    row = Operand(index)
    rows = Operand(index)
    cols = Operand(index)
    stride = Operand(index)
    syntax = (
        "$buffer[$row], $memref[$offset] shape($rows, $cols) stride($stride) attr-dict"
        " : type($buffer), type($memref)"
    )

    def box(self) -> Box:
        size = self.memref.type.element.size
        strides = Offset(size), Offset(0, [(self.stride, size)]), Offset(size)
        return Box([self.offset, 0, 0], [1, self.rows, self.cols], strides)

    def limits(self) -> Mapping[str, range]:
        rows, cols = self.buffer.type.padded
        is_short = isinstance(self, Nd2Nz) and arch_of(self) is A2A3
        return {
            "row": range(rows),
            "rows": range(1, rows + 1),
            "cols": range(1, cols + 1),
            "stride": _bits(16 if is_short else 32, 1),
        }


class Nd2Nz(MatrixCopy, name="asc.nd2nz"):
    """`DataCopy` from global memory into boxes in L1. Zeros fill the last 32 bytes of each row."""

    buffer = Operand(BufType, UPDATE)
    memref = Operand(MemRefType, READ)
    spaces = {"buffer": (Space.L1,)}
    pipe = Pipe.MTE2


class Fixpipe(MatrixCopy, name="asc.fixpipe"):
    """`Fixpipe` from L0C to global memory. It can apply a ReLU, round f32 to f16 or bf16, and add to
    what is there. It starts at column `column` of the buffer."""

    buffer = Operand(BufType, READ)
    memref = Operand(MemRefType, WRITE)
    column = Operand(index)
    relu = FlagAttribute()
    atomic = FlagAttribute()
    syntax = MatrixCopy.syntax.replace("$row]", "$row, $column]")
    spaces = {"buffer": (Space.L0C,)}
    pipe = Pipe.FIX

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        return [(self.buffer, READ), (self.memref, UPDATE if self.atomic else WRITE)]

    def limits(self) -> Mapping[str, range]:
        cols = self.buffer.type.padded[1]
        own = {"column": range(0, cols, BOX_ROWS), "cols": range(1, min(cols, 4095) + 1)}
        return {**super().limits(), **own}

    def types_agree(self) -> bool:
        return can_store(self.buffer.type, self.memref.type.element)


class FillBlocks(CubeCall, name="asc.fill"):
    """`Fill` in L1: zeroes `runs` runs of `blocks` blocks of 32 bytes, from the block `start` on, with
    `gap` blocks between two runs."""

    buffer = Operand(BufType, UPDATE)
    start = Operand(index)
    runs = Operand(index)
    blocks = Operand(index)
    gap = Operand(index)
    syntax = "$buffer[$start] runs($runs, $blocks, $gap) attr-dict : type($buffer)"
    spaces = {"buffer": (Space.L1,)}
    pipe = Pipe.MTE2
    fields_hold = {
        "start": _bits(15),
        "runs": _bits(15, 1),
        "blocks": _bits(15, 1),
        "gap": _bits(15),
    }


class FromL1(CubeCall):
    dst = Operand(BufType, UPDATE)
    src = Operand(BufType, READ)
    syntax = typed("dst", "src")
    spaces = {"dst": (Space.L0A, Space.L0B), "src": (Space.L1,)}
    pipe = Pipe.MTE1


class BoxCopy(FromL1):
    """It writes from the box `at` of `dst` on, and reads `repeat` units that are `stride` units apart,
    from the unit `start` on."""

    at = Attribute(int, 0)
    start = Attribute(int)
    repeat = Attribute(int)
    stride = Attribute(int)
    only_on = A2A3
    fields_hold = {"at": _bits(7), "start": _bits(16), "repeat": _bits(8, 1), "stride": _bits(16)}


class Load2D(BoxCopy, name="asc.load_2d"):
    """`LoadData`: copies `repeat` boxes from L1, which lie `stride` boxes apart from the box `start`
    on, to the boxes of `dst` from `at` on."""


class LoadTransposed(BoxCopy, name="asc.load_transposed"):
    """`LoadDataWithTranspose` of bytes. It is as `asc.load_2d`, but reads squares of two boxes, and
    transposes each. `box_gap` spaces the two boxes of one square in `dst`, and `gap` the squares."""

    gap = Attribute(int, 0)
    box_gap = Attribute(int, 0)
    fields_hold = {**BoxCopy.fields_hold, "gap": _bits(16), "box_gap": _bits(16)}

    def types_agree(self) -> bool:
        return super().types_agree() and self.src.type.element.size == 1


class PartCopy(FromL1):
    """It takes `rows` x `cols` elements of the matrix in `src`, from `row` and `col` on, which are all
    whole boxes. With `transpose`, `dst` gets the transpose."""

    row = Attribute(int)
    col = Attribute(int)
    rows = Attribute(int)
    cols = Attribute(int)
    transpose = FlagAttribute()

    def limits(self) -> Mapping[str, range]:
        (rows, cols), step = self.src.type.padded, self.src.type.granule
        return {
            "row": range(0, rows, step),
            "col": range(0, cols, step),
            "rows": range(step, max(rows - self.row, step) + 1, step),
            "cols": range(step, max(cols - self.col, step) + 1, step),
        }


class Load3D(PartCopy, name="asc.load_3d"):
    """`LoadData` of an image for a 1 x 1 filter, whose pixels are the rows. On the way to L0B it always
    transposes, and it cannot transpose bytes."""

    only_on = A2A3

    def types_agree(self) -> bool:
        is_possible = (
            self.src.type.element.size > 1 if self.transpose else self.dst.type.space is Space.L0A
        )
        return super().types_agree() and is_possible


class Load2DV2(PartCopy, name="asc.load_2d_v2"):
    """`LoadData` of a rectangle of boxes, on a5."""

    only_on = A5


class LoadBias(FromL1, name="asc.load_bias"):
    """`DataCopy` that fills a bias table with the elements of `src` from `start` on."""

    dst = Operand(BufType, WRITE)
    start = Attribute(int, 0)
    spaces = {"dst": (Space.BIAS,), "src": (Space.L1,)}

    def limits(self) -> Mapping[str, range]:
        spare = self.src.type.padded[1] - self.dst.type.padded[1]
        return {"start": range(0, max(spare, 0) + 1, BOX_ROWS)}


class Mmad(CubeCall, name="asc.mmad"):
    """The columns of `dst` from `column` on = lhs @ rhs, plus the bias, or with `accumulate` plus what
    they hold. M, N and K are the extents of `lhs` and `rhs`, in whole boxes."""

    dst = Operand(BufType, UPDATE)
    lhs = Operand(BufType, READ)
    rhs = Operand(BufType, READ)
    bias = OptionalOperand(BufType, READ)
    column = Attribute(int, 0)
    accumulate = FlagAttribute()
    syntax = typed("dst", "lhs", "rhs", "bias?")
    spaces = {"dst": (Space.L0C,), "lhs": (Space.L0A,), "rhs": (Space.L0B,), "bias": (Space.BIAS,)}
    pipe = Pipe.M

    @property
    def extents(self) -> tuple[int, int, int]:
        """M, N and K."""
        (m, k), (_, n) = self.lhs.type.padded, self.rhs.type.padded
        return m, n, k

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        (dst, _), *sources = super().effects()
        is_replaced = not self.accumulate and self.extents[1] == dst.type.padded[1]
        return [(dst, WRITE if is_replaced else UPDATE), *sources]

    def limits(self) -> Mapping[str, range]:
        return {"column": range(0, max(self.dst.type.padded[1] - self.extents[1], 0) + 1, BOX_ROWS)}

    def types_agree(self) -> bool:
        (m, n, k), lhs, dst = self.extents, self.lhs.type, self.dst.type
        return (
            self.rhs.type is BufType((k, n), lhs.element, Space.L0B)
            and dst.element is SUM_OF.get(lhs.element)
            and (dst.padded[0] == m and dst.padded[1] >= n and max(m, n, k) < 4096)
            and (self.bias is None or self.bias.type is BufType((n,), dst.element, Space.BIAS))
            and not (self.bias and self.accumulate)
        )
