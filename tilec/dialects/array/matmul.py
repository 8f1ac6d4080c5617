"""The matrix product of whole tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.dialects.array import Alloc, Load, Sink
from tilec.dialects.array.expressions import loops
from tilec.dialects.array.indexing import ArrayOp, Indexing
from tilec.dialects.interfaces import SUM_OF
from tilec.ir import READ, WRITE, FlagAttribute, Operand, Region, Result, Type, Value
from tilec.ir.diagnostics import one_of
from tilec.ir.types import MemRefType, Shape, ShapedType, TensorType


class Product(ArrayOp):
    """The last two axes of each factor are a matrix, and any before them are the batch."""

    lhs: Operand[Any]
    rhs: Operand[Any]
    transpose_a = FlagAttribute()
    transpose_b = FlagAttribute()

    @property
    def rank(self) -> int:
        return int(max(self.lhs.type.rank, self.rhs.type.rank))

    @property
    def shape(self) -> Shape:
        """That of the result, as far as the factors' types give it."""
        lhs, rhs = self.lhs.type.shape, self.rhs.type.shape
        pairs = zip(lhs[:-2] or rhs[:-2], rhs[:-2] or lhs[:-2], strict=False)
        batch = (ours if theirs is None else theirs for ours, theirs in pairs)
        return *batch, lhs[-1 if self.transpose_a else -2], rhs[-2 if self.transpose_b else -1]

    def indexing(self) -> Indexing:
        *batch, m, n, k = loops(self.rank + 1)
        lhs = [*batch[: self.lhs.type.rank - 2], *((k, m) if self.transpose_a else (m, k))]
        rhs = [*batch[: self.rhs.type.rank - 2], *((n, k) if self.transpose_b else (k, n))]
        return Indexing([*batch, m, n], [lhs, rhs])

    def verify_product(self, sums: Value[ShapedType]) -> None:
        lhs, rhs, result = self.lhs.type, self.rhs.type, sums.type
        for factor in self.lhs, self.rhs:
            if factor.type.rank not in (2, max(self.rank, 2)):
                raise self.error(
                    f"needs matrices, or batches of them of one rank, but {factor} is {factor.type}"
                )
        if lhs.element not in SUM_OF:
            raise self.error(f"cannot multiply {lhs.element}: it takes {one_of(map(str, SUM_OF))}")
        if rhs.element is not lhs.element:
            raise self.error(f"needs one element type, but has {lhs} and {rhs}")
        if result.element not in (allowed := dict.fromkeys([lhs.element, SUM_OF[lhs.element]])):
            raise self.error(
                f"gives {one_of(map(str, allowed))} of {lhs.element}, not {result.element}"
            )
        ours, theirs = lhs.shape[-2 + (not self.transpose_a)], rhs.shape[-2 + self.transpose_b]
        if _differ([ours], [theirs]):
            raise self.error(f"needs one K, but {self.lhs} has {ours} and {self.rhs} has {theirs}")
        if _differ(lhs.shape[:-2], rhs.shape[:-2]):
            raise self.error(f"needs one batch, but has {lhs} and {rhs}")
        if result.rank != self.rank or _differ(result.shape, self.shape):
            raise self.error(f"must give {TensorType(self.shape, result.element)}, not {result}")


def _differ(first: Sequence[int | None], second: Sequence[int | None]) -> bool:
    return any(None not in (a, b) and a != b for a, b in zip(first, second, strict=False))


class Matmul(Product, name="array.matmul"):
    """lhs @ rhs, over the last two axes. Any axes before those are a batch, which one factor may
    lack. `transpose_a` says that `lhs` is K x M, and `transpose_b` that `rhs` is N x K. Products of
    f16, bf16 or f32 are summed in f32, and those of i8 in i32, in no fixed order. The result has that
    type, or is rounded once to the factors' type; i8 then wraps."""

    lhs = Operand(TensorType)
    rhs = Operand(TensorType)
    result = Result(TensorType)
    syntax = "$lhs, $rhs attr-dict : type($lhs), type($rhs) -> type($result)"
    pure = True

    def infer_result_types(self) -> Sequence[Type]:
        return [TensorType(self.shape, self.lhs.type.element)]

    def verify(self) -> None:
        self.verify_product(self.result)


class FusedMatmul(Product, name="array.fused_matmul"):
    """Stores the product of two buffers in `sums`, as `array.matmul` sums it, then runs its body.

    The body is the elementwise work after the product, and only it loads `sums`. So a target can
    compute the product a tile at a time where the body needs it, and give `sums` no memory.
    """

    lhs = Operand(MemRefType, READ)
    rhs = Operand(MemRefType, READ)
    sums = Operand(MemRefType, WRITE)
    body = Region()
    syntax = "$lhs, $rhs, $sums attr-dict : type($lhs), type($rhs), type($sums) $body"

    def indexing(self) -> Indexing:
        result, factors, *_ = super().indexing()
        return Indexing(result, [*factors, result])

    def verify(self) -> None:
        self.verify_product(self.sums)
        if self.sums.type.element is not (wanted := SUM_OF[self.lhs.type.element]):
            raise self.error(f"needs sums of {wanted}, not {self.sums.type}")
        users = [user for user in self.sums.users if user is not self]
        is_private = all(isinstance(user, Load) and self.contains(user) for user in users)
        if not (isinstance(self.sums.owner, Alloc) and is_private) or self.body.args:
            raise self.error(f"needs {self.sums} to be a 'mem.alloc' that only its body loads")
        for sink in self.find(Sink):
            if sink.buffer in (self.lhs, self.rhs):
                raise sink.error(f"overwrites {sink.buffer}, which the product around it reads")
