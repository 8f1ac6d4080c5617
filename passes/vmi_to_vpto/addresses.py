"""Addresses in UB, with what is proved of their alignment."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

from tilec.analysis.alignment import Congruence
from tilec.arch import BLOCK_BYTES
from tilec.dialects import arith
from tilec.dialects.func import Func
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import AddPtr, PtrType
from tilec.dialects.pto.vmi import memory
from tilec.ir import Builder, Value
from tilec.ir.types import ScalarType, i64, index
from tilec.passes.vmi_to_vpto.constants import log2
from tilec.passes.vmi_to_vpto.emitter import RegisterBuilder
from tilec.passes.vmi_to_vpto.lowering import VectorLowering


def make_offsets_indices(function: Func) -> None:
    """Casts each i32 or i64 offset to `index`, the only type that instructions take for one."""
    for op in function.find(memory.Access):
        offset = op.optional("offset")
        if offset and offset.type is not index:
            cast = Builder.before(op).value(arith.IndexCast(offset, result=index))
            setattr(op, "offset", cast)  # noqa: B010 - not every access has the field.


@dataclass(frozen=True)
class Address:
    """`pointer[variable + constant]`"""

    emit: RegisterBuilder
    pointer: Value[PtrType]
    variable: Value[Any]
    constant: int
    #: How many bytes past a block boundary it lies, if that is proved.
    residue: int | None
    pointer_is_aligned: bool
    #: How many bytes of UB are proved to follow it.
    room: int

    @classmethod
    def of(cls, op: memory.Access, lowering: VectorLowering) -> Self:
        emit, alignment = lowering.emit, lowering.alignment
        offset, start = op.optional("offset"), alignment.of(op.base)
        fact = alignment.address(op.base, offset) if offset else start
        variable = offset or emit.scalar(0)
        residue, room = fact.remainder(BLOCK_BYTES), alignment.addresses.room(op.base, offset or 0)
        return cls(emit, op.base, variable, 0, residue, start.is_aligned(BLOCK_BYTES), room)

    @property
    def element(self) -> ScalarType:
        return self.pointer.type.element

    @property
    def is_aligned(self) -> bool:
        return self.residue == 0

    def plus(self, elements: int) -> Self:
        distance = elements * self.element.size
        moved, room = self._moved(distance), self.room - distance
        return replace(self, constant=self.constant + elements, residue=moved, room=room)

    def plus_steps(self, step: Value[Any], count: int, fact: Congruence) -> Self:
        """Moved by `count` times `step` elements, where `fact` is what is known of `step`."""
        emit, step = self.emit, self.emit.resized(step, index)
        if (known := arith.constant_int(step)) is not None or count == 0:
            return self.plus((known or 0) * count)
        variable = emit.compute(arith.AddI, emit.compute(arith.MulI, step, count), self.variable)
        moved = self._moved(fact.times(count * self.element.size).remainder(BLOCK_BYTES))
        return replace(self, variable=variable, residue=moved, room=0)

    def _moved(self, distance: int | None) -> int | None:
        if self.residue is None or distance is None:
            return None
        return (self.residue + distance) % BLOCK_BYTES

    def offset(self) -> Value[Any]:
        return self.emit.compute(arith.AddI, self.variable, self.constant)

    def as_pointer(self) -> Value[PtrType]:
        return self._advanced(self.offset())

    def _advanced(self, offset: Value[Any]) -> Value[PtrType]:
        is_zero = arith.constant_int(offset) == 0
        return self.pointer if is_zero else self.emit.op(AddPtr, self.pointer, offset)

    def split(self) -> tuple[Value[PtrType], Value[Any] | int]:
        """A pointer to the start of its block, and the elements from there to it."""
        emit, size = self.emit, self.element.size
        if self.residue is not None:
            return self.plus(-(self.residue // size)).as_pointer(), self.residue // size
        if self.pointer_is_aligned:
            rest = emit.compute(arith.AndI, self.offset(), BLOCK_BYTES // size - 1)
            return self._advanced(emit.compute(arith.SubI, self.offset(), rest)), rest
        byte = emit.op(vpto.CastPtr, self.as_pointer(), result=i64)
        rest = emit.compute(arith.AndI, byte, BLOCK_BYTES - 1)
        block = emit.op(
            vpto.CastPtr, emit.compute(arith.SubI, byte, rest), result=self.pointer.type
        )
        return block, emit.compute(arith.ShRUI, rest, log2(size))
