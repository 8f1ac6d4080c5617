"""The matrix product, and the ops by which the cube core and its vector cores work together."""

from __future__ import annotations

from typing import Any

from tilec.arch import Pipe, Space
from tilec.dialects.interfaces import SUM_OF, CrossCoreOp, PipeOp
from tilec.dialects.module import Level
from tilec.dialects.tile.buffers import require_usable
from tilec.dialects.tile.types import BufType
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
from tilec.ir.diagnostics import one_of
from tilec.ir.types import i1, index


class Matmul(PipeOp, name="tile.matmul"):
    """dst = start + lhs @ rhs, for any M, N and K. `transpose_a` says that `lhs` is K x M, and
    `transpose_b` that `rhs` is N x K. The start is what `dst` holds with `accumulate`, which is a
    flag or a condition, and else the `bias` in each row, or 0. Products of i8 are summed in i32, and
    those of f16, bf16 or f32 in f32, in no fixed order."""

    lhs = Operand(BufType, READ)
    rhs = Operand(BufType, READ)
    bias = OptionalOperand(BufType, READ)
    dst = Operand(BufType, WRITE)
    condition = OptionalOperand(i1)
    transpose_a = FlagAttribute()
    transpose_b = FlagAttribute()
    accumulate = FlagAttribute()
    syntax = f"ins({typed('lhs', 'rhs', 'bias?')}) outs({typed('dst')}){{ accumulate($condition)}}"
    level = Level.TILE
    pipe = Pipe.M
    spaces = {
        "lhs": (Space.L1, Space.UB),
        "rhs": (Space.L1, Space.UB),
        "bias": (Space.L1,),
        "dst": (Space.L0C, Space.UB),
    }

    @property
    def may_accumulate(self) -> bool:
        return self.accumulate or self.condition is not None

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        *sources, _ = super().effects()
        return [*sources, (self.dst, UPDATE if self.may_accumulate else WRITE)]

    def verify(self) -> None:
        roles = {"left factor": self.lhs, "right factor": self.rhs, "destination": self.dst}
        for role, buffer in roles.items():
            require_usable(self, buffer, role)
            if buffer.type.rank != 2 or 0 in buffer.type.shape:
                raise self.error(f"needs a matrix as its {role}, but {buffer} is {buffer.type}")
        self._verify_elements()
        m, k = self.lhs.type.shape[:: -1 if self.transpose_a else 1]
        depth, n = self.rhs.type.shape[:: -1 if self.transpose_b else 1]
        if k != depth:
            error = self.error(f"needs one K, but {self.lhs} has {k} and {self.rhs} has {depth}")
            if n == k:
                verb = "drop" if self.transpose_b else "add"
                error.note(self.loc, f"they would agree if you {verb} 'transpose_b'")
            raise error
        if self.dst.type.shape != (m, n):
            raise self.error(f"gives {m}x{n} elements, but {self.dst} is {self.dst.type}")
        if self.accumulate and (self.bias or self.condition):
            other = "a bias" if self.bias else "a condition"
            raise self.error(f"always accumulates, so it cannot take {other}")
        if self.bias:
            require_usable(self, self.bias, "bias")
            if self.bias.type is not (wanted := BufType((n,), self.dst.type.element, Space.L1)):
                raise self.error(f"needs its bias to be {wanted}, not {self.bias.type}")

    def _verify_elements(self) -> None:
        factor, other, total = (each.type.element for each in (self.lhs, self.rhs, self.dst))
        if factor not in SUM_OF:
            raise self.error(f"cannot multiply {factor}: the cube takes {one_of(map(str, SUM_OF))}")
        if other is not factor:
            raise self.error(
                f"needs one element type, but {self.lhs} has {factor} and {self.rhs} has {other}"
            )
        if total is not SUM_OF[factor]:
            raise self.error(f"sums {factor} in {SUM_OF[factor]}, but {self.dst} has {total}")


class ChannelOp(PipeOp, CrossCoreOp):
    """One end of a queue of tiles between a block's cube core and its two vector cores.

    A tile is a whole number of boxes. `share` says what this core has of it: with `halves` each
    vector core has half of its rows, with `whole` the first has it all, and `none` is for the second,
    which only takes its turn. `depth` is how many tiles the queue must be able to hold.
    """

    buffer: Operand[BufType]
    channel = Attribute(int)
    share = Attribute(str, "halves", choices=("halves", "whole", "none"))
    depth = Attribute(int, 1, choices=(1, 2))
    syntax = "$buffer attr-dict : type($buffer)"
    level = Level.TILE

    @property
    def is_on_cube(self) -> bool:
        return self.buffer.type.space is not Space.UB

    @property
    def tile(self) -> BufType:
        """The whole tile that passes, with the space of this end."""
        type = self.buffer.type
        rows, cols = type.padded
        lanes = 2 if self.share == "halves" and not self.is_on_cube else 1
        return BufType((rows * lanes, cols), type.element, type.space)

    def verify(self) -> None:
        require_usable(self, self.buffer, "buffer")
        if self.channel not in range(CHANNELS):
            raise self.error(f"needs a 'channel' from 0 to {CHANNELS - 1}, not {self.channel}")
        tile = self.tile
        if self.buffer.type.rank != 2 or any(extent % tile.granule for extent in tile.shape):
            raise self.error(f"passes whole boxes, which {self.buffer.type} is not made of")


#: Each channel takes two of the 16 flags between cores. `tile.meet` and `pto.syncall` use the rest.
CHANNELS = 5


class Send(ChannelOp, name="tile.send"):
    """Queues a tile for the other kind of core: from UB, or `cols` columns of an accumulator from
    `column` on, which is where a box starts. `split-cores` makes it."""

    buffer = Operand(BufType, READ)
    column = OptionalOperand(index)
    cols = Attribute(int, None)
    syntax = "$buffer{ from $column} attr-dict : type($buffer)"
    spaces = {"buffer": (Space.L0C, Space.UB)}

    @property
    def tile(self) -> BufType:
        whole = super().tile
        return BufType((whole.rows, self.cols or whole.cols), whole.element, whole.space)

    def runs_on(self) -> Pipe:
        return Pipe.FIX if self.is_on_cube else Pipe.MTE3

    def verify(self) -> None:
        if (self.column or self.cols) and not self.is_on_cube:
            raise self.error("can take some of the columns only from an accumulator")
        if self.cols is not None and not 0 < self.cols <= self.buffer.type.padded[1]:
            raise self.error(f"cannot take {self.cols} columns of {self.buffer.type}")
        super().verify()


class Receive(ChannelOp, name="tile.receive"):
    """Waits for the next tile of a channel, which `buffer` then holds. That buffer must be newly
    allocated, and nothing else may write it. `split-cores` makes it."""

    buffer = Operand(BufType, WRITE)
    pipe = Pipe.MTE2
    spaces = {"buffer": (Space.L1, Space.UB)}


class Release(ChannelOp, name="tile.release"):
    """Ends the life of a buffer that `tile.receive` filled. `split-cores` makes it."""

    buffer = Operand(BufType, READ)
    pipe = Pipe.MTE2
    spaces = Receive.spaces


class Meet(CrossCoreOp, name="tile.meet"):
    """Waits until the cores of this block, or of `all_blocks`, have done all that comes before it, so
    that each sees what the others wrote to global memory. All the blocks can meet only if the chip
    runs them at one time, so there must be no more of them than it has."""

    all_blocks = FlagAttribute()
    syntax = "attr-dict"
    level = Level.TILE

    @property
    def spans_blocks(self) -> bool:
        return self.all_blocks
