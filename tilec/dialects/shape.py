"""The extent of a tensor or memref along one axis."""

from __future__ import annotations

from tilec.dialects.arith import constant_int
from tilec.ir import Op, Operand, Result
from tilec.ir.types import MemRefType, ShapedType, TensorType, index


class Dim(Op):
    source = Operand(ShapedType)
    position = Operand(index)
    result = Result(index)
    syntax = "attr-dict $source, $position : type($source)"
    pure = True

    @property
    def axis(self) -> int:
        axis = constant_int(self.position)
        if axis is None or not 0 <= axis < self.source.type.rank:
            raise self.error(f"needs a constant axis of {self.source.type}")
        return axis

    def verify(self) -> None:
        self.fold()

    def fold(self) -> float | None:
        return self.source.type.shape[self.axis]


class TensorDim(Dim, name="tensor.dim"):
    """The extent of a tensor along a constant axis."""

    source = Operand(TensorType)


class MemRefDim(Dim, name="memref.dim"):
    """The extent of a buffer along a constant axis."""

    source = Operand(MemRefType)
