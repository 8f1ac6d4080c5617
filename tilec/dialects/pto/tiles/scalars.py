"""Single elements, which the scalar unit reads and writes."""

from __future__ import annotations

from typing import Any

from tilec.arch import Arch, Pipe
from tilec.dialects.interfaces import Box, PipeOp
from tilec.dialects.module import Level
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.tiles.base import TileOp, ins_outs, source
from tilec.dialects.pto.tiles.elements import (
    ANY,
    FP8,
)
from tilec.dialects.pto.tiles.types import Loc, LocalArrayType, TileType
from tilec.ir import READ, UPDATE, WRITE, Op, Operand, Operands, Parser, Result, Value, typed
from tilec.ir.diagnostics import count
from tilec.ir.types import (
    ScalarType,
    i64,
    index,
    signless,
)


def _require_element_of(op: Op, container: Value[Any], scalar: Value[Any]) -> None:
    if signless(element := container.type.element) is not signless(scalar.type):
        raise op.error(f"has a scalar of type {scalar.type}, but {container} holds {element}")


class LoadScalar(PipeOp, name="pto.load_scalar"):
    """result = pointer[offset]"""

    pointer = Operand(PtrType, READ)
    offset = Operand(index)
    result = Result(ScalarType)
    syntax = "$pointer[$offset] attr-dict : type($pointer) -> type($result)"
    pipe = Pipe.S
    removable = True

    def box(self) -> Box:
        return Box([self.offset], [1])

    def verify(self) -> None:
        _require_element_of(self, self.pointer, self.result)


class StoreScalar(PipeOp, name="pto.store_scalar"):
    """pointer[offset] = value"""

    pointer = Operand(PtrType, WRITE)
    offset = Operand(index)
    value = Operand(ScalarType)
    syntax = "$value, $pointer[$offset] attr-dict : type($pointer), type($value)"
    pipe = Pipe.S

    def box(self) -> Box:
        return Box([self.offset], [1])

    def verify(self) -> None:
        _require_element_of(self, self.pointer, self.value)


class TGetVal(TileOp, name="pto.tgetval"):
    """The element of a vec tile that is stored `offset` elements from its start. Of a `!tile.buf` of
    rank 1, it is read as the `memref.load` that means the same."""

    elements = ANY.unprinted(*FP8)
    src = source()
    offset = Operand(index)
    result = Result(ScalarType)
    syntax = f"ins({typed('src', 'offset')}) outs : type($result)"
    pipe = Pipe.S
    removable = True

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        op = super().parse(parser)
        buffer, offset = op.operands
        if buffer.type.mnemonic != "!tile.buf" or buffer.type.rank != 1:
            return op
        from tilec.dialects.tile import ElementLoad  # Most `pto` files need no tile op loaded.

        op.erase()
        return ElementLoad(buffer, [offset], result=op.results[0].type, loc=op.loc)

    def verify(self) -> None:
        self.require_loc(self.src, Loc.VEC)
        _require_element_of(self, self.src, self.result)


class TSetVal(TileOp, name="pto.tsetval"):
    """Writes the element of a vec tile that is stored `offset` elements from its start."""

    elements = ANY.unprinted(*FP8)
    dst = Operand(TileType, UPDATE)
    offset = Operand(index)
    value = Operand(ScalarType)
    syntax = ins_outs("offset", "value")
    pipe = Pipe.S

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.dst, Loc.VEC)
        self.require_scalar(self.value, self.dst)


class GetSubblockIdx(Op, name="pto.get_subblock_idx"):
    """Which vector core of its block is running. A kernel that runs alone has one, number 0."""

    result = Result(i64)
    syntax = "attr-dict"
    pure = True


class GetSubblockNum(Op, name="pto.get_subblock_num"):
    """How many vector cores run each block."""

    result = Result(i64)
    syntax = "attr-dict"
    pure = True


class DeclareLocalArray(Op, name="pto.declare_local_array"):
    """An array of scalars on the stack. Its elements start undefined."""

    result = Result(LocalArrayType)
    syntax = "attr-dict -> type($result)"
    level = Level.PTO
    removable = True

    def verify(self) -> None:
        if not self.result.type.shape or not all(self.result.type.shape):
            raise self.error(f"needs a static shape that is not empty, not {self.result.type}")


class LocalArrayAccess(Op):
    array = Operand(LocalArrayType)
    indices = Operands(index)
    level = Level.PTO

    def verify(self) -> None:
        if len(self.indices) != (rank := self.array.type.rank):
            raise self.error(f"needs {count(rank, 'subscript')}, not {len(self.indices)}")
        _require_element_of(self, self.array, (self.results or self.operands)[-1])


class LocalArrayGet(LocalArrayAccess, name="pto.local_array_get"):
    """result = array[indices]"""

    result = Result(ScalarType)
    syntax = "$array[$indices] attr-dict : type($array) -> type($result)"
    removable = True


class LocalArraySet(LocalArrayAccess, name="pto.local_array_set"):
    """array[indices] = value"""

    value = Operand(ScalarType)
    syntax = "$array[$indices], $value attr-dict : type($array), type($value)"
