"""Stores. Each writes exactly the bytes of its active lanes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import CONTIGUOUS, EVEN_ODD, memory
from tilec.dialects.pto.vmi.memory import Mode
from tilec.ir.types import i32
from tilec.passes.vmi_to_vpto.addresses import Address
from tilec.passes.vmi_to_vpto.conversions import Converter
from tilec.passes.vmi_to_vpto.indexed import at_indices, at_offsets
from tilec.passes.vmi_to_vpto.lowering import VectorLowering, lowers
from tilec.passes.vmi_to_vpto.strides import Blocks, Rows
from tilec.passes.vmi_to_vpto.vectors import MaskSource, Spread, Vector, pick

#: The `dist` that closes the gaps between elements, by their size and the lane stride.
_PACKING = {(1, 2): "PK_B16", (2, 2): "PK_B32", (1, 4): "PK4_B32"}


@lowers
def lower_store(op: memory.Write, lowering: VectorLowering) -> None:
    emit, address, value = lowering.emit, Address.of(op, lowering), op.vectors[0]
    if op.mode is Mode.PAIRS:
        _store_interleaved(op, lowering, address)
        return
    vector, spread = lowering.vector(value), lowering.spread(value)
    mask = lowering.mask(op.optional("mask"))
    if address.element is not vector.element:
        elements = vpto.bits_of(vector.element), vpto.bits_of(address.element)
        vector = (
            Converter(op, emit, spread).convert(vector, *elements).viewed(emit, address.element)
        )
    match op.mode:
        case Mode.DENSE:
            store_dense(address, vector, spread, mask)
        case Mode.ROWS:
            _store_rows(Rows.of(op, lowering, address), vector, spread)
        case Mode.BLOCKS if address.is_aligned:
            _store_blocks(Blocks.of(op, address), vector, mask)
        case _:
            at_indices(op, lowering, address).scatter(emit, vector)


def _store_interleaved(op: memory.Write, lowering: VectorLowering, address: Address) -> None:
    """Stores two vectors as the even and the odd elements of one."""
    even, odd = (lowering.vector(value, CONTIGUOUS) for value in op.vectors)
    size, mask = even.element.size, lowering.mask(op.optional("mask"))
    if mask is None:
        both = Vector([*even.registers, *odd.registers], EVEN_ODD, 2 * even.lanes)
        store_dense(address, both, Spread(2 * vpto.REGISTER_BYTES // size))
        return
    for first, half in enumerate((even, odd)):
        offsets = range(first, 2 * half.lanes, 2)
        at_offsets(address, offsets, Spread.contiguous(size), mask).scatter(address.emit, half)


def store_dense(
    address: Address, vector: Vector, spread: Spread, mask: MaskSource | None = None
) -> None:
    """Stores a vector that is in `spread` as consecutive elements."""
    emit, layout, count = address.emit, vector.layout, vector.lanes
    if mask is None and (count == 1 or layout.slots == 1):
        _store_scalars([address.plus(lane) for lane in range(count)], vector)
        return
    plans: list[Callable[[], None]] = []
    if address.is_aligned:
        if layout.parts == 1 and not layout.slots:
            _store_aligned(address, vector, mask)
            return
        fills_pairs = count * vector.element.size % (2 * vpto.REGISTER_BYTES) == 0
        if mask is None and fills_pairs:
            plans.append(partial(_store_pairs, address, vector))
        plans.append(lambda: _store_aligned(address, vector.to(emit, CONTIGUOUS), mask))
    elif mask is None:
        plans.append(partial(_store_unaligned, address, vector))
    plans.append(lambda: at_offsets(address, range(count), spread, mask).scatter(emit, vector))
    emit.cheapest(plans)


def _store_scalars(addresses: Sequence[Address], vector: Vector) -> None:
    emit, element = addresses[0].emit, vector.element
    for address, register in zip(addresses, vector.registers, strict=True):
        operands = register, address.pointer, address.offset(), emit.all(element.size)
        emit.ops(vpto.Vsts, *operands, dist=f"1PT_B{element.width}")


def _store_aligned(address: Address, vector: Vector, mask: MaskSource | None) -> None:
    emit, size, stride = address.emit, vector.element.size, vector.layout.stride
    masks = mask(vector.form) if mask else vector.form.masks(emit)
    for number, (register, active) in enumerate(zip(vector.registers, masks, strict=True)):
        offset = address.plus(number * register.type.lanes // stride).offset()
        operands = register, address.pointer, offset, emit.view_mask(active, size * stride)
        emit.ops(vpto.Vsts, *operands, dist=_PACKING.get((size, stride)))


def _store_pairs(address: Address, vector: Vector) -> None:
    emit, element = address.emit, vector.element
    registers = vector.to(emit, EVEN_ODD).registers
    count = len(registers) // 2
    for number, (low, high) in enumerate(zip(registers[:count], registers[count:], strict=True)):
        offset = address.plus(2 * number * low.type.lanes).offset()
        operands = low, high, address.pointer, offset, emit.all(element.size)
        emit.ops(vpto.Vstsx2, *operands, dist=f"INTLV_B{element.width}")


def _store_unaligned(address: Address, vector: Vector) -> None:
    emit = address.emit
    state: Any = emit.op(vpto.InitAlign)
    pointer, left = address.as_pointer(), vector.lanes
    for register in vector.to(emit, CONTIGUOUS).registers:
        count = emit.scalar(min(left, register.type.lanes), i32)
        state, pointer = emit.ops(
            vpto.Vstus,
            state,
            count,
            register,
            pointer,
            next_state=vpto.align,
            advanced=pointer.type,
        )
        left -= register.type.lanes
    emit.ops(vpto.Vstas, state, pointer, emit.scalar(0, i32))


def _store_blocks(blocks: Blocks, vector: Vector, mask: MaskSource | None = None) -> None:
    emit = blocks.address.emit
    vector = vector.to(emit, CONTIGUOUS)
    masks = mask(vector.form) if mask else vector.form.masks(emit)
    for number, (register, active) in enumerate(zip(vector.registers, masks, strict=True)):
        emit.ops(vpto.Vsstb, register, *blocks.operands(number), active)


def _store_rows(rows: Rows, vector: Vector, spread: Spread) -> None:
    address = rows.first
    emit, size = address.emit, address.element.size
    if rows.is_dense:
        store_dense(address, vector, spread)
        return

    def row_by_row() -> None:
        each = spread if rows.length % spread.span == 0 else Spread.contiguous(size)
        for number, start in enumerate(rows.starts()):
            row = range(number * rows.length, (number + 1) * rows.length)
            store_dense(start, pick(emit, [vector], row, each.layout(size)), each)

    plans: list[Callable[[], None]] = [row_by_row]
    if blocks := rows.as_blocks():
        plans.append(partial(_store_blocks, blocks, vector))
    # Of rows that overlap the last one counts, which one scatter cannot promise.
    if (offsets := rows.offsets()) and len(set(offsets)) == len(offsets):
        plans.append(lambda: at_offsets(address, offsets, spread).scatter(emit, vector))
    emit.cheapest(plans)
