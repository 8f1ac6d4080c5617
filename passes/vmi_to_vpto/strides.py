"""What loads and stores share: the rows of a grouped access, and the blocks of a strided one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from tilec.analysis.alignment import ANYTHING, Congruence
from tilec.arch import BLOCK_BYTES
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import memory
from tilec.ir import Value
from tilec.ir.types import i16, index
from tilec.passes.vmi_to_vpto.addresses import Address
from tilec.passes.vmi_to_vpto.indexed import reaches
from tilec.passes.vmi_to_vpto.lowering import VectorLowering


class Blocks(NamedTuple):
    """The addresses for `vsldb` and `vsstb`. `address` is aligned."""

    address: Address
    block_stride: Value[Any]
    repeat_stride: Value[Any]

    @classmethod
    def of(cls, op: memory.Access, address: Address) -> Self:
        first = op.optional("repeat_stride") or address.emit.scalar(0, i16)
        return cls(address, op.optional("block_stride"), first)

    def operands(self, register: int) -> tuple[Value[Any], Value[Any], Value[Any]]:
        address = self.address
        if register:
            step = address.emit.resized(self.block_stride, index, signed=False)
            elements = register * vpto.REGISTER_BYTES // address.element.size
            address = address.plus_steps(step, elements, ANYTHING)
        return address.as_pointer(), self.block_stride, self.repeat_stride


class Rows(NamedTuple):
    """`groups` rows of `length` elements, which start `stride` elements apart."""

    first: Address
    stride: Value[Any]
    fact: Congruence
    groups: int
    length: int

    @classmethod
    def of(cls, op: memory.Access, lowering: VectorLowering, address: Address) -> Self:
        stride, lanes = op.optional("stride"), op.vectors[0].type.lanes
        return cls(address, stride, lowering.alignment.of(stride), op.groups, lanes // op.groups)

    @property
    def known_stride(self) -> int | None:
        return index.wrap(self.fact.residue) if self.fact.is_exact else None

    @property
    def is_dense(self) -> bool:
        return self.groups == 1 or self.known_stride == self.length

    def starts(self) -> Iterator[Address]:
        return (self.first.plus_steps(self.stride, row, self.fact) for row in range(self.groups))

    def offsets(self) -> list[int] | None:
        """The offset of each lane, if they are constants that a gather can reach."""
        stride = self.known_stride
        if stride is None:
            return None
        found = [row * stride + lane for row in range(self.groups) for lane in range(self.length)]
        return found if reaches(self.first, found) else None

    def as_blocks(self) -> Blocks | None:
        """The same access, if each row is one aligned block."""
        first, stride = self.first, self.known_stride
        if not first.is_aligned or self.length * first.element.size != BLOCK_BYTES:
            return None
        if stride is None or stride % self.length or not 0 < stride // self.length < 1 << 15:
            return None
        return Blocks(
            first, first.emit.scalar(stride // self.length, i16), first.emit.scalar(0, i16)
        )
