"""Loads. One that covers more bytes than it needs is used only where it is proved to stay in UB."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from tilec.arch import align_up
from tilec.dialects import arith
from tilec.dialects.func import Func
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import CONTIGUOUS, EVEN_ODD, Layout, casts, lanes, memory
from tilec.dialects.pto.vmi.memory import Mode
from tilec.ir import Builder
from tilec.ir.types import i16
from tilec.passes.vmi_to_vpto.addresses import Address
from tilec.passes.vmi_to_vpto.broadcast import GroupedLoad, emit_grouped_load
from tilec.passes.vmi_to_vpto.conversions import Converter
from tilec.passes.vmi_to_vpto.emitter import Register
from tilec.passes.vmi_to_vpto.indexed import at_indices, at_offsets
from tilec.passes.vmi_to_vpto.lowering import VectorLowering, lowers
from tilec.passes.vmi_to_vpto.strides import Blocks, Rows
from tilec.passes.vmi_to_vpto.vectors import RegisterForm, Spread, Vector, pick

#: The `dist` that spreads elements out, by their size and the lane stride.
_UNPACKING = {(1, 2): "UNPK_B8", (2, 2): "UNPK_B16", (1, 4): "UNPK4"}


def fuse_broadcast_loads(function: Func) -> None:
    """A load of one lane per group, then a broadcast of it  ->  a grouped broadcast load

    The new load stands where the old one does, because a store may lie between the two ops.
    """
    for op in function.find(lanes.Broadcast):
        load = op.source.owner
        if not isinstance(load, memory.VLoad | memory.Load | memory.GroupLoad):
            continue
        has_slots = load.mode is Mode.ROWS and load.groups == op.groups
        if not (has_slots or load.mode is Mode.DENSE) or load.may_convert:
            continue
        builder = Builder.before(load)
        stride = load.optional("stride") or arith.constant(builder, 1)
        fused = memory.GroupBroadcastLoad(
            load.base, load.offset, stride, group=op.groups, result=op.result.type
        )
        op.replace_with(builder.value(fused))
        if not load.results[0].users:
            load.erase()


@lowers
def lower_load(op: memory.Read, lowering: VectorLowering) -> None:
    emit, address, result = lowering.emit, Address.of(op, lowering), op.results[0]
    if op.mode is Mode.PAIRS:
        both = load_dense(address, 2 * result.type.lanes, Spread(2 * _lanes_of(address)))
        count = len(both.registers) // 2
        for value, first in zip(op.results, (0, count), strict=True):
            half = Vector(both.registers[first : first + count], CONTIGUOUS, value.type.lanes)
            lowering.define_vector(value, half)
        return
    vector = _load(op, lowering, address)
    if address.element is not result.type.element:
        elements = casts.signed_elements(address.element, result.type.element)
        vector = Converter(op, emit, lowering.spread(result)).convert(vector, *elements)
    passthru, mask = op.optional("passthru"), lowering.mask(op.optional("mask"))
    if passthru and mask:
        others = lowering.registers(passthru, vector.form)
        rows = zip(mask(vector.form), vector.registers, others, strict=True)
        vector = vector._replace(registers=[emit.select(*row) for row in rows])
    lowering.define_vector(result, vector)


def _load(op: memory.Read, lowering: VectorLowering, address: Address) -> Vector:
    """Loads a vector, with 0 in the lanes that the op's mask leaves out."""
    emit, (result,) = lowering.emit, op.results
    count, spread = result.type.lanes, lowering.spread(result)
    mask = lowering.mask(op.optional("mask"))
    match op.mode:
        case Mode.DENSE if mask:
            return at_offsets(address, range(count), spread, mask).gather(emit)
        case Mode.DENSE:
            return load_dense(address, count, spread)
        case Mode.ROWS:
            return _load_rows(Rows.of(op, lowering, address), spread)
        case Mode.BROADCAST:
            return _load_broadcast(op, lowering, address)
        case Mode.BLOCKS if address.is_aligned:
            form = RegisterForm(CONTIGUOUS, count, address.element.size)
            masks = mask(form) if mask else form.masks(emit)
            vector = _load_blocks(Blocks.of(op, address), masks, count)
            if mask is None:
                return vector
            zero, pairs = emit.splat(0, vector.element), zip(masks, vector.registers, strict=True)
            return vector._replace(registers=[emit.select(*pair, zero) for pair in pairs])
    return at_indices(op, lowering, address).gather(emit)


def _lanes_of(address: Address) -> int:
    return vpto.REGISTER_BYTES // address.element.size


def _cheapest(address: Address, layout: Layout, plans: Sequence[Callable[[], Vector]]) -> Vector:
    def finished(plan: Callable[[], Vector]) -> Vector:
        return plan().to(address.emit, layout)

    return address.emit.cheapest([partial(finished, plan) for plan in plans])


def load_dense(address: Address, count: int, spread: Spread) -> Vector:
    """`count` consecutive elements, in that spread."""
    layout = spread.layout(address.element.size)
    if layout.slots:
        return Vector([_load_scalar(address.plus(lane)) for lane in range(count)], layout, count)
    plans: list[Callable[[], Vector]] = [partial(_load_contiguous, address, count)]
    if layout.stride > 1 and _may_load(address, count, vpto.REGISTER_BYTES // layout.stride):
        return _load_unpacked(address, count, layout)
    if layout.parts > 1 and count > 1 and _may_load(address, count, 2 * vpto.REGISTER_BYTES):
        plans = [partial(_load_pairs, address, count)]
    elif layout != CONTIGUOUS:
        plans.append(lambda: at_offsets(address, range(count), spread).gather(address.emit))
    return _cheapest(address, layout, plans)


def _may_load(address: Address, count: int, span: int) -> bool:
    """Whether aligned loads of `span` bytes each can cover `count` elements and stay inside UB.

    The rest of the last block that is needed is always safe to read, because UB ends on a block.
    """
    needed = count * address.element.size
    return address.is_aligned and align_up(needed, span) <= max(align_up(needed), address.room)


def _used_bytes(address: Address, count: int, span: int) -> int | None:
    needed = count * address.element.size
    return needed if needed < span else None


def _vlds(address: Address, dist: str, count: int) -> Register:
    return address.emit.op(
        vpto.Vlds,
        address.pointer,
        address.offset(),
        dist=None if dist == "NORM" else dist,
        used_bytes=_used_bytes(address, count, vpto.LOAD_DISTS[dist].span),
        result=vpto.VRegType(address.element),
    )


def _load_scalar(address: Address) -> Register:
    return _vlds(address, f"BRC_B{address.element.width}", 1)


def _load_unpacked(address: Address, count: int, layout: Layout) -> Vector:
    dist = _UNPACKING[address.element.size, layout.stride]
    starts = range(0, count, _lanes_of(address) // layout.stride)
    return Vector([_vlds(address.plus(n), dist, count - n) for n in starts], layout, count)


def _load_pairs(address: Address, count: int) -> Vector:
    type = vpto.VRegType(address.element)
    pairs = [
        address.emit.ops(
            vpto.Vldsx2,
            address.pointer,
            address.plus(start).offset(),
            dist=f"DINTLV_B{address.element.width}",
            used_bytes=_used_bytes(address, count - start, 2 * vpto.REGISTER_BYTES),
            low=type,
            high=type,
        )
        for start in range(0, count, 2 * type.lanes)
    ]
    registers = [pair[part] for part in (0, 1) for pair in pairs]
    return Vector(registers[: EVEN_ODD.register_count(count, type.element.size)], EVEN_ODD, count)


def _load_contiguous(address: Address, count: int) -> Vector:
    step = _lanes_of(address)
    starts = range(0, count, step)
    registers = [_load_register(address.plus(start), min(count - start, step)) for start in starts]
    return Vector(registers, CONTIGUOUS, count)


def _load_register(address: Address, count: int) -> Register:
    emit, type, size = address.emit, vpto.VRegType(address.element), address.element.size
    if count == 1:
        return _load_scalar(address)
    for dist in ("NORM", "BRC_BLK"):
        span = vpto.LOAD_DISTS[dist].span
        if count * size <= span and _may_load(address, count, span):
            return _vlds(address, dist, count)
    if address.is_aligned:
        blocks = Blocks(address, emit.scalar(1, i16), emit.scalar(0, i16))
        return _load_blocks(blocks, [emit.mask(size, [True] * count)], count).registers[0]
    if count == type.lanes or address.room >= vpto.REGISTER_BYTES:
        pointer, used = address.as_pointer(), _used_bytes(address, count, vpto.REGISTER_BYTES)
        state = emit.op(vpto.Vldas, pointer)
        return emit.op(
            vpto.Vldus, pointer, state, used_bytes=used, result=type, next_state=vpto.align
        )
    gathered = at_offsets(address, range(count), Spread.contiguous(size)).gather(emit)
    return gathered.to(emit, CONTIGUOUS).registers[0]


def _load_blocks(blocks: Blocks, masks: Sequence[Register], count: int) -> Vector:
    emit, type = blocks.address.emit, vpto.VRegType(blocks.address.element)
    registers = [
        emit.op(vpto.Vsldb, *blocks.operands(number), mask, result=type)
        for number, mask in enumerate(masks)
    ]
    return Vector(registers, CONTIGUOUS, count)


def _load_rows(rows: Rows, spread: Spread) -> Vector:
    address, count = rows.first, rows.groups * rows.length
    emit, size = address.emit, address.element.size
    if rows.is_dense:
        return load_dense(address, count, spread)

    def row_by_row() -> Vector:
        each = spread if rows.length % spread.span == 0 else Spread.contiguous(size)
        pieces = [load_dense(start, rows.length, each) for start in rows.starts()]
        return pick(emit, pieces, range(count), spread.layout(size))

    plans: list[Callable[[], Vector]] = [row_by_row]
    if blocks := rows.as_blocks():
        plans.append(
            lambda: _load_blocks(blocks, RegisterForm(CONTIGUOUS, count, size).masks(emit), count)
        )
    if offsets := rows.offsets():
        plans.append(lambda: at_offsets(address, offsets, spread).gather(emit))
    return _cheapest(address, spread.layout(size), plans)


def _load_broadcast(op: memory.Read, lowering: VectorLowering, address: Address) -> Vector:
    """Lowers a grouped broadcast load.

    The plans give only contiguous registers. But the registers for smaller groups are also the
    parts of a deinterleaved layout, and those for larger groups a layout with a lane stride.
    """
    form = lowering.form(op.results[0])
    layout = form.layout
    if op.optional("stride") is None:
        return Vector([_load_scalar(address)] * len(form.table), layout, form.lanes)
    if layout.slots or form.lanes // op.groups % layout.parts:
        layout = CONTIGUOUS
    count = form.lanes * layout.stride // layout.parts
    place = op.base, op.optional("offset"), op.optional("stride")
    label = "" if layout == CONTIGUOUS else str(layout)
    load = GroupedLoad(*place, address.element, count, op.groups, label)
    registers = emit_grouped_load(lowering.emit, load, lowering.alignment)
    return Vector(registers * layout.parts, layout, form.lanes)
