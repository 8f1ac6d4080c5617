"""The ops that make a tensor out of its shape alone."""

from __future__ import annotations

from tilec.dialects.array.buffers import stated_extents
from tilec.dialects.array.expressions import loops
from tilec.dialects.array.indexing import (
    ArrayOp,
    Indexing,
    aligned,
    axis_of,
    rank_of,
)
from tilec.ir import (
    Attribute,
    Operand,
    Operands,
    Result,
)
from tilec.ir.diagnostics import one_of
from tilec.ir.types import (
    IntegerLike,
    ScalarType,
    TensorType,
    bf16,
    element_of,
    f16,
    f32,
    f64,
    i1,
    i32,
    i64,
    index,
)

#: How many of the top bits of the hash each type of random number is made of.
RANDOM_BITS: dict[ScalarType, int] = {i32: 32, f16: 11, bf16: 8, f32: 24, f64: 32}


class Iota(ArrayOp, name="array.iota"):
    """A tensor of the shape of `like`, in which each element is its own index along `axis`."""

    like = Operand(TensorType)
    axis = Attribute(int)
    result = Result(TensorType)
    syntax = "$like attr-dict : type($like) -> type($result)"
    pure = True

    @property
    def normalised_axis(self) -> int:
        """The axis, counted from the start."""
        return axis_of(self, self.axis, self.like.type)

    def indexing(self) -> Indexing:
        return aligned(self.like.type.rank)._replace(shape_only=[0])

    def verify(self) -> None:
        axis_of(self, self.axis, self.like.type)
        type = self.result.type
        if type.shape != self.like.type.shape:
            raise self.error(f"must give the shape of {self.like.type}, not {type}")
        if not isinstance(type.element, IntegerLike) or type.element is i1:
            raise self.error(f"must give integers or indices, not {type.element}")


class Splat(ArrayOp, name="tensor.splat"):
    """A scalar in every element, with one operand for each `?`."""

    source = Operand(ScalarType)
    extents = Operands(index)
    result = Result(TensorType)
    syntax = "$source{[$extents]} attr-dict : type($result)"
    pure = True

    def verify(self) -> None:
        if self.source.type is not self.result.type.element:
            raise self.error(f"cannot make {self.result.type} of {self.source.type}")
        stated_extents(self, self.extents)

    def indexing(self) -> Indexing:
        every, extents = loops(self.result.type.rank), stated_extents(self, self.extents)
        return Indexing(every, [()] * len(self.operands), extents=extents)


class Random(ArrayOp, name="array.random"):
    """Random numbers in the shape of `like`, which are the same bits on every target.

    Each follows from the seed and its own number, counted row by row modulo 2^32. An i32 has 32
    random bits, and a float is uniform in [0, 1). The seed is an i32 or an i64, or a tensor of rank 0
    that holds one. This is a hash for dropout and sampling, and not for secrets.
    """

    seed = Operand((ScalarType, TensorType))
    like = Operand(TensorType)
    result = Result(TensorType)
    syntax = "$seed, $like attr-dict : type($seed), type($like) -> type($result)"
    pure = True

    def indexing(self) -> Indexing:
        return aligned(0, self.like.type.rank)._replace(shape_only=[1])

    def verify(self) -> None:
        type = self.result.type
        if rank_of(self.seed) or element_of(self.seed.type) not in (i32, i64):
            raise self.error(f"needs one i32 or i64 as its seed, not {self.seed.type}")
        if type.shape != self.like.type.shape:
            raise self.error(f"must give the shape of {self.like.type}, not {type}")
        if type.element not in RANDOM_BITS:
            raise self.error(f"must give {one_of(map(str, RANDOM_BITS))}, not {type.element}")
