"""Gathers and scatters. They serve any pattern at any alignment, and touch only the active lanes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tilec.arch import A5, BLOCK_BYTES, Space
from tilec.dialects import arith
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import AddPtr
from tilec.dialects.pto.vmi import memory
from tilec.dialects.pto.vmi.memory import Mode
from tilec.ir import Value
from tilec.ir.types import IntegerType, i16, i32, ui16, ui32
from tilec.passes.vmi_to_vpto.addresses import Address
from tilec.passes.vmi_to_vpto.constants import log2
from tilec.passes.vmi_to_vpto.conversions import Converter
from tilec.passes.vmi_to_vpto.emitter import Register, RegisterBuilder
from tilec.passes.vmi_to_vpto.lowering import VectorLowering
from tilec.passes.vmi_to_vpto.predicates import count_earlier
from tilec.passes.vmi_to_vpto.reductions import fold_pairs
from tilec.passes.vmi_to_vpto.vectors import MaskSource, RegisterForm, Spread, Vector

#: The elements that 16-bit indices reach.
_REACH = 1 << 16


class IndexedOperands(NamedTuple):
    """The operands of one `vgather2` or `vscatter`."""

    base: Value[Any]
    indices: Register
    mask: Register


class Requests(NamedTuple):
    """The instructions for each register of a vector that is in `spread`."""

    spread: Spread
    lanes: int
    by_register: Sequence[Sequence[IndexedOperands]]

    def gather(self, emit: RegisterBuilder) -> Vector:
        element = self.by_register[0][0].base.type.element
        type = vpto.VRegType(element if element.size > 1 else ui16)
        registers = [
            fold_pairs(emit, vpto.Vor, [emit.op(vpto.Vgather2, *each, result=type) for each in row])
            for row in self.by_register
        ]
        return Vector(registers, self.spread.layout(element.size), self.lanes).viewed(emit, element)

    def scatter(self, emit: RegisterBuilder, vector: Vector) -> None:
        registers = vector.to(emit, self.spread.layout(vector.element.size)).registers
        for register, row in zip(registers, self.by_register, strict=True):
            for request in row:
                emit.ops(vpto.Vscatter, register, *request)


def _index_form(address: Address, spread: Spread, lanes: int) -> tuple[Spread, RegisterForm]:
    """Indices have at least 16 bits, so bytes travel in every second lane."""
    size = max(address.element.size, 2)
    if address.element.size < size:
        spread = Spread.contiguous(size)
    return spread, RegisterForm(spread.layout(size), lanes, size)


def reaches(address: Address, offsets: Sequence[int]) -> bool:
    """Whether one register's indices can span all these offsets."""
    return max(offsets) - min(offsets) + 2 * BLOCK_BYTES < _REACH


def at_offsets(
    address: Address, offsets: Sequence[int], spread: Spread, mask: MaskSource | None = None
) -> Requests:
    """The operands of gathers or scatters whose lane i is at the constant `offsets[i]`.

    The index vectors are constants too, so they can leave loops.
    """
    emit = address.emit
    spread, form = _index_form(address, spread, len(offsets))
    element, block = IntegerType(8 * form.size, "u"), BLOCK_BYTES // address.element.size
    requests = []
    for row, active in zip(
        form.mapped(offsets), mask(form) if mask else form.masks(emit), strict=True
    ):
        first = min(offset for offset in row if offset is not None) // block * block
        base, rest = address.plus(first).split()
        bias = (rest if isinstance(rest, int) else 0) - first
        indices = emit.numbers(element, [None if each is None else each + bias for each in row])
        if not isinstance(rest, int):
            indices = emit.apply(vpto.Vadds, indices, emit.resized(rest, element))
        requests.append([IndexedOperands(base, indices, active)])
    return Requests(spread, form.lanes, requests)


def at_indices(op: memory.Access, lowering: VectorLowering, address: Address) -> Requests:
    """For an access whose indices are known only at run time."""
    emit, (vector,) = lowering.emit, op.vectors
    spread, form = _index_form(address, lowering.spread(vector), vector.type.lanes)
    converter = Converter(op, emit, spread)
    indices = _indices(op, lowering, spread)
    base, rest = address.split()
    if rest != 0 or form.size == 4:
        indices = converter.convert(indices, indices.element, ui32)
    if rest != 0:
        bias = emit.scalar(rest, i32) if isinstance(rest, int) else emit.resized(rest, i32)
        indices = indices.mapped(lambda each: emit.apply(vpto.Vadds, each, bias))
    mask = lowering.mask(op.optional("mask"))
    masks = mask(form) if mask else form.masks(emit)
    if indices.element.size == form.size:
        rows = [
            [IndexedOperands(base, *pair)] for pair in zip(indices.registers, masks, strict=True)
        ]
        return Requests(spread, form.lanes, rows)
    high = indices.mapped(lambda each: emit.apply(vpto.Vshrs, each, emit.scalar(16, i16)))
    halves = [converter.convert(each, ui32, ui16).registers for each in (indices, high)]
    rows = [list(_by_window(emit, base, *row)) for row in zip(*halves, masks, strict=True)]
    return Requests(spread, form.lanes, rows)


def _by_window(
    emit: RegisterBuilder, base: Value[Any], low: Register, high: Register, mask: Register
) -> Iterator[IndexedOperands]:
    """The operands of one gather or scatter for each window of UB that 16-bit indices can reach.

    A 32-bit index is cut in two: its `high` half picks the window, and its `low` half the element.
    """
    for window in range(A5.memories[Space.UB].size // base.type.element.size // _REACH):
        inside = emit.op(vpto.Vcmps, high, emit.scalar(window, i16), mask, cmp_mode="eq")
        start = emit.op(AddPtr, base, emit.scalar(window * _REACH)) if window else base
        yield IndexedOperands(start, low, inside)


def _indices(op: memory.Access, lowering: VectorLowering, spread: Spread) -> Vector:
    """The unsigned element index of each lane."""
    emit, type = lowering.emit, op.vectors[0].type
    if op.mode is Mode.COMPACT:
        size = max(type.size, 2)
        counts = count_earlier(lowering, op.optional("mask"), size).to(emit, spread.layout(size))
        return counts.viewed(emit, vpto.bits_of(counts.element))
    if op.mode is Mode.BLOCKS:
        return _block_indices(op, emit, RegisterForm(spread.layout(4), type.lanes, 4))
    given = op.optional("indices")
    indices = lowering.vector(given, spread.layout(given.type.size))
    indices = indices.viewed(emit, vpto.bits_of(indices.element))
    if op.counts_bytes and type.size > 1:
        shift = emit.scalar(log2(type.size), i16)
        return indices.mapped(lambda each: emit.apply(vpto.Vshrs, each, shift))
    return indices


def _block_indices(op: memory.Access, emit: RegisterBuilder, form: RegisterForm) -> Vector:
    block = BLOCK_BYTES // op.vectors[0].type.size

    def in_elements(blocks: Value[Any]) -> Value[Any]:
        return emit.compute(arith.MulI, emit.resized(blocks, i32, signed=False), block)

    def numbers(entries: Sequence[int]) -> list[Register]:
        return [emit.numbers(ui32, row) for row in form.mapped(entries)]

    step = in_elements(op.optional("block_stride"))
    blocks, within = zip(*(divmod(lane, block) for lane in range(form.lanes)), strict=True)
    registers = [
        emit.apply(vpto.Vadd, emit.apply(vpto.Vmuls, number, step), rest)
        for number, rest in zip(numbers(blocks), numbers(within), strict=True)
    ]
    if first := op.optional("repeat_stride"):
        registers = [emit.apply(vpto.Vadds, each, in_elements(first)) for each in registers]
    return Vector(registers, form.layout, form.lanes)
