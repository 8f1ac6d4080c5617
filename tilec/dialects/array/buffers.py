"""The ops through which tensors come from buffers, and go to them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.dialects.array.expressions import Expr, given, loops
from tilec.dialects.array.indexing import (
    ArrayOp,
    Indexing,
    aligned,
    may_be_equal,
    rank_of,
)
from tilec.dialects.func import Func
from tilec.dialects.shape import Dim
from tilec.ir import (
    READ,
    UPDATE,
    WRITE,
    Block,
    Constraint,
    FlagAttribute,
    IntegersAttribute,
    Op,
    Operand,
    Operands,
    Result,
    Type,
    Value,
)
from tilec.ir.dense import DenseAttribute
from tilec.ir.diagnostics import count
from tilec.ir.fields import mixed
from tilec.ir.types import (
    MemRefType,
    ShapedType,
    TensorType,
    i1,
    i8,
    i16,
    i32,
    i64,
    index,
)

INDICES = Constraint(
    "a tensor of signed integers or indices",
    lambda type: isinstance(type, TensorType) and type.element in (i8, i16, i32, i64, index),
)


def _require_fit(op: Op, tensor: Value[TensorType], buffer: Value[MemRefType]) -> None:
    if tensor.type.element is not buffer.type.element:
        raise op.error(f"needs one element type, but has {tensor.type} and {buffer.type}")
    if not may_be_equal(tensor.type.shape, buffer.type.shape):
        raise op.error(f"needs one shape, but has {tensor.type} and {buffer.type}")


def stated_extents(op: Op, extents: Sequence[Value[Any]]) -> dict[int, Expr]:
    """For each `?` of the op's result, the operand that gives it."""
    type = op.results[0].type
    dynamic = [axis for axis, extent in enumerate(type.shape) if extent is None]
    if len(extents) != len(dynamic):
        raise op.error(f"needs {count(len(dynamic), 'extent')} for {type}")
    return dict(zip(dynamic, map(given, extents), strict=True))


class Sized(ArrayOp):
    """An op whose result takes its shape from numbers: one operand for each `?`."""

    extents = Operands(index)
    result = Result(ShapedType)
    syntax = "($extents) attr-dict : type($result)"

    def verify(self) -> None:
        stated_extents(self, self.extents)

    def indexing(self) -> Indexing:
        every, extents = loops(self.result.type.rank), stated_extents(self, self.extents)
        return Indexing(every, [()] * len(extents), range(len(extents)), extents)


class Alloc(Sized, name="mem.alloc"):
    """A temporary buffer, with one operand for each `?`. Store to it before you load from it."""

    result = Result(MemRefType)
    removable = True


class Empty(Sized, name="tensor.empty"):
    """A shape with no elements, with one operand for each `?`. It serves as the `like` of an op."""

    result = Result(TensorType)
    pure = True

    def verify(self) -> None:
        super().verify()
        for user in self.result.users:
            if not _uses_only_shape(user, self.result):
                error = user.error(f"reads the elements of {self.result}, which has only a shape")
                raise error.note(self.loc, "it is defined here")


def _uses_only_shape(user: Op, value: Value) -> bool:
    if not isinstance(user, ArrayOp):
        return isinstance(user, Dim)
    user.verify()
    unread = user.indexing().shape_only
    return all(each is not value or number in unread for number, each in enumerate(user.operands))


def is_fixed(buffer: Value) -> bool:
    """Whether a buffer is an argument or an allocation, and so not chosen at run time."""
    owner = whole(buffer).owner
    if isinstance(owner, Block):
        return isinstance(owner.parent, Func)
    return isinstance(owner, Alloc | Table)


class Table(ArrayOp, name="mem.table"):
    """A buffer that holds a constant, and is only read. A dense `arith.constant` is lowered to it."""

    value = DenseAttribute()
    result = Result(MemRefType)
    syntax = "attr-dict : type($result)"
    pure = True

    def infer_result_types(self) -> Sequence[Type]:
        return [MemRefType(self.value.type.shape, self.value.type.element)]

    def verify(self) -> None:
        if [self.result.type] != self.infer_result_types():
            raise self.error(f"has a value of type {self.value.type}, but gives {self.result.type}")

    def indexing(self) -> Indexing:
        return Indexing(loops(self.result.type.rank), [])


class View(ArrayOp, name="mem.view"):
    """Some of a buffer's elements, as a buffer. It starts at `offsets`, and its axis k walks
    `sizes[k]` times by `steps[k]` along the axis `axes[k]` of the buffer. So it slices, transposes,
    and splits or drops axes, whatever the buffer's strides are."""

    buffer = Operand(MemRefType)
    offsets, static_offsets = Operands(index), IntegersAttribute()
    sizes, static_sizes = Operands(index), IntegersAttribute()
    steps, static_steps = Operands(index), IntegersAttribute()
    axes = IntegersAttribute()
    result = Result(MemRefType)
    syntax = (
        "$buffer[mixed($offsets)] [mixed($sizes)] [mixed($steps)] attr-dict"
        " : type($buffer) to type($result)"
    )
    pure = True

    def verify(self) -> None:
        rank, lists = self.buffer.type.rank, [mixed(self, n) for n in ("sizes", "steps")]
        if len(mixed(self, "offsets")) != rank or any(len(n) != len(self.axes) for n in lists):
            raise self.error("needs an offset for each axis, and as many sizes and steps as 'axes'")
        if not set(self.axes) <= set(range(rank)):
            raise self.error(f"walks along an axis that {self.buffer.type} lacks")
        if self.result.type.element is not self.buffer.type.element:
            raise self.error(f"cannot give {self.result.type} of {self.buffer.type}")
        self.verify_indexing()

    def indexing(self) -> Indexing:
        every, at = loops(len(self.axes)), list(map(given, mixed(self, "offsets")))
        for loop, axis, step in zip(every, self.axes, mixed(self, "steps"), strict=True):
            at[axis] += loop * given(step)
        extents = dict(enumerate(map(given, mixed(self, "sizes"))))
        return Indexing(every, [at, *[()] * (len(self.operands) - 1)], extents=extents)


def whole(buffer: Value[Any]) -> Value[Any]:
    """The buffer that this one is a view of, or else itself."""
    while isinstance(buffer.owner, View):
        buffer = buffer.owner.buffer
    return buffer


class Read(ArrayOp):
    """An op through which a buffer, as it is now, reaches a tensor."""

    buffer = Operand(MemRefType, READ)
    result = Result(TensorType)
    removable = True


class Load(Read, name="mem.load"):
    """The whole of a buffer, as it is now. A later store does not change the result."""

    syntax = "$buffer attr-dict : type($buffer) -> type($result)"

    def infer_result_types(self) -> Sequence[Type]:
        return [TensorType(self.buffer.type.shape, self.buffer.type.element)]

    def verify(self) -> None:
        _require_fit(self, self.result, self.buffer)

    def indexing(self) -> Indexing:
        return aligned(self.buffer.type.rank)


class Sink(ArrayOp):
    """An op through which a tensor reaches a buffer of its shape."""

    value = Operand(TensorType)
    buffer = Operand(MemRefType, WRITE)
    syntax = "$value, $buffer attr-dict : type($value), type($buffer)"

    @property
    def tensors(self) -> list[Value[Any]]:
        """The value, and any indices."""
        return [self.value, *self.operands[2:]]

    def verify(self) -> None:
        _require_fit(self, self.value, self.buffer)

    def indexing(self) -> Indexing:
        return aligned(*map(rank_of, self.operands))


class Store(Sink, name="mem.store"):
    """Overwrites the whole of a buffer. Stores to views that have `part` are the parts of one store,
    and touch no element twice."""

    part = FlagAttribute()


class AtomicAdd(Sink, name="mem.atomic_add"):
    """Adds each element to the same element of a buffer, atomically. Integers wrap."""

    buffer = Operand(MemRefType, UPDATE)

    def verify(self) -> None:
        super().verify()
        if self.value.type.element is i1:
            raise self.error("cannot add i1 elements")


def _indexed(op: Fetch | ScatterAdd, tensor: Value[TensorType]) -> list[Expr]:
    """The index into the buffer."""
    every, indices = loops(tensor.type.rank), iter(op.indices)
    return [given(next(indices)) if axis < 0 else every[axis] for axis in op.along]


def _verify_indexed(op: Fetch | ScatterAdd, tensor: Value[TensorType]) -> None:
    along, buffer = op.along, op.buffer.type
    if tensor.type.element is not buffer.element:
        raise op.error(f"needs one element type, but has {tensor.type} and {buffer}")
    if len(along) != buffer.rank or not set(along) <= set(range(-1, tensor.type.rank)):
        raise op.error(
            f"needs in 'along', for each axis of {buffer}, -1 or an axis of {tensor.type}"
        )
    if not op.indices or along.count(-1) != len(op.indices):
        raise op.error("needs an index for each -1 in 'along', and at least one")
    for each in op.indices:
        if not may_be_equal(each.type.shape, tensor.type.shape):
            raise op.error(f"needs indices of the shape of {tensor.type}, not {each.type}")
    op.result_shape()


class Fetch(Read, name="mem.gather"):
    """Reads the elements at `indices`, which have the result's shape, and gives 0 where one is out
    of range.

    `along` has an entry for each axis of the buffer. An entry of -1 means that the next tensor of
    `indices` gives the position on that axis. Any other names the axis of the result that it follows.
    """

    indices: Operands[TensorType] = Operands(INDICES)
    along = IntegersAttribute()
    syntax = "$buffer[$indices] attr-dict : type($buffer), type($indices) -> type($result)"

    def verify(self) -> None:
        _verify_indexed(self, self.result)

    def indexing(self) -> Indexing:
        every = loops(self.result.type.rank)
        return Indexing(every, [_indexed(self, self.result), *[every] * len(self.indices)])


class ScatterAdd(Sink, name="mem.scatter_add"):
    """Adds each element to the one of a buffer that `indices` and `along` name, as for `mem.gather`.
    It adds atomically, in no fixed order. An index out of range traps in the simulator, and on a
    device its element is left out."""

    buffer = Operand(MemRefType, UPDATE)
    indices: Operands[TensorType] = Operands(INDICES)
    along = IntegersAttribute()
    syntax = "$value, $buffer[$indices] attr-dict : type($value), type($buffer), type($indices)"

    def verify(self) -> None:
        _verify_indexed(self, self.value)
        if self.value.type.element is i1:
            raise self.error("cannot add i1 elements")

    def indexing(self) -> Indexing:
        every = loops(self.value.type.rank)
        return Indexing(every, [every, _indexed(self, self.value), *[every] * len(self.indices)])
