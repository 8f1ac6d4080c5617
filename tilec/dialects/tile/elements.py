"""MLIR's ops for one element, which the scalar unit runs. They take a memref or a tile buffer."""

from __future__ import annotations

from typing import Any

from tilec.arch import Pipe, Space
from tilec.dialects.arith import constant_int
from tilec.dialects.interfaces import Box, PipeOp
from tilec.dialects.module import Level
from tilec.dialects.tile.types import BufType
from tilec.ir import READ, UPDATE, Operand, Operands, Result, Type
from tilec.ir.diagnostics import count
from tilec.ir.types import MemRefType, ScalarType, index


class ElementAccess(PipeOp):
    """A load or a store of one element, with one index for each axis.

    Nothing is clipped: an index outside its axis is a fault.
    """

    memory: Operand[Any]
    indices: Operands[Any]
    level = Level.TILE
    pipe = Pipe.S

    def box(self) -> Box:
        return Box(self.indices, [1] * len(self.indices))

    def verify(self) -> None:
        type = self.memory.type
        if isinstance(type, BufType) and type.space is not Space.UB:
            raise self.error(f"needs its buffer in UB, but {self.memory} is in {type.space}")
        if len(self.indices) != type.rank:
            wanted = count(type.rank, "subscript")
            raise self.error(f"needs {wanted} into {type}, not {len(self.indices)}")
        if (scalar := (self.results or self.operands)[0]).type is not type.element:
            raise self.error(f"has a scalar of type {scalar.type}, but {self.memory} is {type}")
        for number, extent in zip(map(constant_int, self.indices), type.shape, strict=True):
            if number is not None and (number < 0 or (extent and number >= extent)):
                raise self.error(f"is out of bounds: {type} has no element at {number}")


class ElementLoad(ElementAccess, name="memref.load"):
    """result = memory[indices]"""

    memory = Operand((MemRefType, BufType), READ)
    indices = Operands(index)
    result = Result(ScalarType)
    syntax = "$memory[$indices] attr-dict : type($memory)"
    removable = True

    def infer_result_types(self) -> list[Type]:
        return [getattr(self.memory.type, "element", self.memory.type)]


class ElementStore(ElementAccess, name="memref.store"):
    """memory[indices] = value"""

    value = Operand(ScalarType)
    memory = Operand((MemRefType, BufType), UPDATE)
    indices = Operands(index)
    syntax = "$value, $memory[$indices] attr-dict : type($memory)"
