"""The pipes between the cube core and its vector cores, as pto-isa builds them.

The slots are real bytes, and the signals are the library's own, so that a slot which is filled too
early is found as any other race is. A popped tile is a loan of its slot, which its free ends.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tilec.arch import A5, BLOCK_BYTES, Space
from tilec.dialects.pto import pipes
from tilec.dialects.pto.cores import CUBE, LANES, core_of
from tilec.dialects.pto.pipes import TO_CUBE, TO_VECTOR, Link
from tilec.dialects.pto.tiles import Loc, Major, TileType
from tilec.ir import Op, Value
from tilec.sim.buffers import allocate
from tilec.sim.cores import Cluster, wait_until
from tilec.sim.dtypes import Array
from tilec.sim.fixpipe import convert_out
from tilec.sim.interpreter import UNDEFINED, Run, executes
from tilec.sim.machine import Machine, Trap
from tilec.sim.memory import Data, Memory, Pointer, Window
from tilec.sim.semantics.cores import waiting_pipe
from tilec.sim.tiles import Extents, TensorWindow, Tile, flat, pad_blocks, read, spell, write
from tilec.sim.units import Signal


class _Filled(NamedTuple):
    """What a push tells a consumer. `type` and `valid` are those of the tile as it left."""

    op: pipes.Push
    signal: Signal
    type: TileType | None = None
    valid: Extents = (0, 0)


@dataclass
class _Route:
    """What is on its way between one producer and one consumer."""

    filled: deque[_Filled] = field(default_factory=deque)
    released: deque[Signal] = field(default_factory=deque)


@dataclass(eq=False)
class _End:
    """One core's end of an open pipe."""

    op: pipes.PipeEnd
    link: Link
    machine: Machine
    #: The cores at the other end.
    peers: list[Machine]
    ring: Pointer | None
    local_starts: dict[int, int]
    pushed: int = 0
    popped: int = 0
    #: The pops that have not been freed, oldest first, each with its loan if it gave a tile.
    held: deque[tuple[Op, Memory | None]] = field(default_factory=deque)

    def route(self, run: Run, producer: Machine, consumer: Machine) -> _Route:
        route: _Route = Cluster.of(run).shared.setdefault((self.link, producer, consumer), _Route())
        return route

    def global_slot(self, number: int, direction: int) -> Pointer:
        """With both directions, the ring towards the cube core follows the other."""
        assert self.ring is not None
        slot = number % self.op.slots + self.op.slots * (direction != self.op.directions[0])
        return Pointer(self.ring.memory, self.ring.address + slot * self.op.slot_size)


def _end_of(op: pipes.SlotOp, run: Run) -> _End:
    end: _End = run.state[op.end]
    if not end.peers:
        raise run.machine.trap("needs the other end of its pipe, which this kernel has no code for")
    return end


@executes
def reserve(op: pipes.ReserveBuffer, run: Run) -> int:
    return op.span.start


@executes
def imported(op: pipes.ImportReservedBuffer, run: Run) -> int:
    return op.reservation.span.start


@executes
def open_pipe(op: pipes.PipeEnd, run: Run) -> None:
    cluster, machine = Cluster.of(run), run.machine
    link = cluster.links[op]
    peers = [machine.cube] if machine.cube else []
    if machine.seat.kind == CUBE:
        peers = machine.lanes[: 1 if machine.arch is A5 and link.is_whole else LANES]
    ring = run[op.global_ring] if op.global_ring else None
    if ring is not None and not isinstance(ring, Pointer):
        window = ring.elements if isinstance(ring, TensorWindow) else ring
        ring = Pointer(window.memory, window.address)
    starts = {d: run[address] for d in op.directions if (address := op.local_ring(d))}
    end = run.state[op] = _End(op, link, machine, peers, ring, starts)
    incoming = TO_CUBE if machine.seat.kind == CUBE else TO_VECTOR
    if incoming in starts:
        _reserve_slots(run, op, incoming, starts[incoming])
    cluster.last_checks.append(lambda: _require_balance(run, end))


def _space(direction: int) -> Space:
    return Space.UB if direction == TO_VECTOR else Space.L1


def _reserve_slots(run: Run, op: pipes.PipeEnd, direction: int, start: int) -> None:
    run.machine.require_aligned(start | op.slot_size, BLOCK_BYTES, "a slot")
    if error := pipes.lack_of_room(op, op.local_slots):
        trap = run.machine.trap("")
        trap.diagnostics = error.diagnostics
        raise trap
    reserved = pipes.reservation_behind(op.local_ring(direction))
    span = reserved.span if reserved else range(start, start + op.local_slots * op.slot_size)
    taken = run.machine.memory(_space(direction)).reserved
    for other, owner in taken:
        if owner not in (op, reserved) and other.start < span.stop and span.start < other.stop:
            trap = run.machine.trap(
                f"has slots in bytes {span.start}..{span.stop}, as another pipe has"
            )
            raise trap.note(owner.loc, "those are reserved here")
    taken.append((span, reserved or op))


def _require_balance(run: Run, end: _End) -> None:
    if end.held:
        raise Trap(end.held[0][0], 0, f"pops a slot that {end.machine.seat} never frees")
    for peer in end.peers:
        if waiting := end.route(run, end.machine, peer).filled:
            popped = end.pushed - len(waiting)
            message = f"fills a slot that {peer.seat} never pops: it pops {popped} of {end.pushed}"
            raise Trap(waiting[0].op, 0, message)


# Filling a slot.


def _claim_slot(op: pipes.SlotOp, run: Run, end: _End) -> int:
    """Waits as the library does, once for each batch of slots. Gives the number of this push."""
    number = end.pushed
    if number >= end.op.slots and number % end.op.batch == 0:
        for peer in end.peers:
            released = end.route(run, run.machine, peer).released
            wait_until(run, released.__len__, f"{peer.seat} to release a slot")
            run.machine.receive(waiting_pipe(run, op.runs_on()), released.popleft())
    end.pushed += 1
    return number


def _lane(op: pipes.Push | pipes.Pop | pipes.AllocSlot, run: Run) -> int:
    given = getattr(op, "subblock", None)
    return int(run[given]) if given else run.machine.seat.lane


def _part_of_slot(op: pipes.SlotOp, slot: Pointer, dtype: Any, valid: Extents, lane: int) -> Window:
    """Where a core's rows lie in a slot of global memory, which holds the whole tile packed."""
    (rows, cols), size = valid, np.dtype(dtype).itemsize
    axis = op.split_axis if core_of(op) != CUBE else None
    if axis is None:
        start, pitch = 0, cols
    elif axis == 0:
        start, pitch = lane * (rows + op.is_odd) * cols, cols
    else:
        start, pitch = lane * (cols + op.is_odd), LANES * cols + op.is_odd * (2 * lane - 1)
    return Window(slot.memory, slot.address + start * size, dtype, valid, (pitch * size, size))


def _definedness(run: Run, memory: Memory) -> Array:
    """Which bytes of a ring are defined. Elsewhere, global memory takes no undefined ones."""
    shared = Cluster.of(run).shared
    if memory not in shared:
        shared[memory] = np.zeros(memory.size, np.bool_)
    defined: Array = shared[memory]
    return defined


@executes
def push(op: pipes.Push, run: Run) -> None:
    end, machine = _end_of(op, run), run.machine
    type, valid = None, (0, 0)
    if op.tile:
        number, valid = _claim_slot(op, run, end), run[op.tile].valid
        type, data = _outgoing(op, run, end)
        size = type.element.size * LANES ** bool(op.split and op.direction == TO_CUBE)
        rows, cols = valid if end.ring else type.shape
        if rows * cols * size > end.op.slot_size:
            raise machine.trap(
                f"pushes {rows * cols * size} bytes, but a slot has {end.op.slot_size}"
            )
        if end.ring:
            slot = end.global_slot(number, op.direction)
            place = _part_of_slot(op, slot, data.values.dtype, valid, _lane(op, run))
            machine.write(place, np.where(data.defined, data.values, np.zeros((), place.dtype)))
            if data.values.size:
                place.put(_definedness(run, slot.memory), data.defined[..., None])
        else:
            address = end.local_starts[op.direction] + number % end.op.slots * end.op.slot_size
            _fill_directly(op, run, end, address, type, data)
    filled = _Filled(op, machine.signal(op.runs_on()), type, valid)
    for peer in end.peers:
        end.route(run, machine, peer).filled.append(filled)


def _outgoing(op: pipes.Push, run: Run, end: _End) -> tuple[TileType, Data]:
    """The tile after the pipe's epilogue. An acc tile leaves without its boxes."""
    assert op.tile is not None
    type, (values, defined) = op.tile.type, read(run, op.tile, run[op.tile].valid)
    if op.direction == TO_CUBE:
        return type, Data(values, defined)
    type = TileType.of(*type.shape, type.element)
    if epilogue := end.op.acc_push_epilogue:
        popped = end.link.pops[0].entry.type
        type = type.but(element=popped.element, blayout=popped.blayout, slayout=popped.slayout)
        scales = _scales(op, run, type, values.shape[1]) if epilogue.scale else None
        values = convert_out(
            values, type.element, epilogue.relu != "no_relu", scales and scales.values
        )
        defined = defined & scales.defined if scales else defined
    return type, Data(values, defined)


def _scales(op: pipes.Push, run: Run, result: TileType, columns: int) -> Data:
    """The 64 bits of each column's scale. The library marks a signed byte in bit 46 of a scalar's."""
    assert op.scale is not None
    if isinstance(op.scale.type, TileType):
        return run.machine.read(flat(run, op.scale, columns, np.uint64))
    bits = int(np.float32(run[op.scale]).view(np.uint32)) | (result.element.text == "si8") << 46
    return Data(np.asarray(bits, np.uint64), np.asarray(True))


def _scaled(extents: Extents, axis: int | None, factor: float) -> Extents:
    rows, cols = (int(n * factor) if at == axis else n for at, n in enumerate(extents))
    return rows, cols


def _fill_directly(
    op: pipes.Push, run: Run, end: _End, address: int, type: TileType, data: Data
) -> None:
    """a5 writes into the consumer's own memory: a part for each lane, or this lane's part of L1."""
    axis, valid = op.split_axis, data.values.shape

    def put(peer: Machine, shape: Extents, type: TileType, part: Data, origin: Extents) -> None:
        memory = peer.memory(_space(op.direction)).loan()
        tile = Tile(
            memory, address, type.but(rows=shape[0], cols=shape[1], valid=shape), shape, shape
        )
        place = tile.place(part.values.shape, origin)
        run.machine.write(place, *(each.reshape(place.shape) for each in part))

    if op.direction == TO_CUBE:
        if (type.blayout, type.slayout) != (Major.COL, Major.ROW):
            raise run.machine.trap(
                "needs its tile in boxes on a5: blayout=col_major, slayout=row_major"
            )
        lane = _lane(op, run)
        origin = lane * valid[0] * (axis == 0), lane * valid[1] * (axis == 1)
        put(end.peers[0], _scaled(type.shape, axis, LANES), type.but(loc=Loc.MAT), data, origin)
    elif axis is None:
        put(end.peers[0], type.shape, type, data, (0, 0))
    else:
        if valid[axis] % (32 if axis else LANES):
            raise run.machine.trap(
                f"splits the valid shape {spell(valid)}, but a5 splits only an even number of "
                "rows, or a multiple of 32 columns"
            )
        halves = zip(*(np.split(each, LANES, axis) for each in data), strict=True)
        for peer, half in zip(end.peers, halves, strict=True):
            put(peer, _scaled(type.shape, axis, 1 / LANES), type, Data(*half), (0, 0))


def _slot_view(op: pipes.Pop | pipes.AllocSlot, run: Run, end: _End, number: int) -> TensorWindow:
    """A lane's part starts after the last two axes of the other's, or after one row of them."""
    assert end.op.global_ring is not None
    model: Window = run[end.op.global_ring].elements
    *_, rows, cols = 1, *model.shape
    start = 0 if op.split_axis is None else _lane(op, run) * cols * (1 if op.split_axis else rows)
    address = end.global_slot(number, op.direction).address + start * model.dtype.itemsize
    return TensorWindow(replace(model, address=address), (0,) * len(model.shape), model.shape)


def _bind(op: pipes.SlotOp, run: Run, value: Any) -> Any:
    """Gives the entry its value, whether it is the op's result or was declared before."""
    run.values[op.entry] = value
    return value


@executes
def allocate_slot(op: pipes.AllocSlot, run: Run) -> Any:
    end = _end_of(op, run)
    return _bind(op, run, _slot_view(op, run, end, _claim_slot(op, run, end)))


@executes
def declare(op: pipes.Declaration, run: Run) -> Any:
    return UNDEFINED


@executes
def assign(op: pipes.TAssign, run: Run) -> Tile:
    start, tile = allocate(run, op.tile, run[op.addr]), run.values[op.tile]
    if tile is UNDEFINED:
        tile = run.values[op.tile] = Tile.whole(start, op.tile.type)
    assert isinstance(tile, Tile)
    tile.memory, tile.address = start
    return tile


@executes
def set_scale(op: pipes.SetQuant, run: Run) -> None:
    """A push reads the factors from this op's operand."""


# Emptying a slot.


@executes
def pop(op: pipes.Pop, run: Run) -> Any:
    end, machine = _end_of(op, run), run.machine
    arrivals = []
    for peer in end.peers:
        filled = end.route(run, peer, machine).filled
        wait_until(run, filled.__len__, f"a push by {peer.seat}")
        arrivals.append(filled.popleft())
        machine.receive(waiting_pipe(run, op.runs_on()), arrivals[-1].signal)
    number, end.popped = end.popped, end.popped + 1
    if op.tile is None:
        end.held.append((op, None))
        return _bind(op, run, _slot_view(op, run, end, number))
    tile = _bind(op, run, _borrow(op, op.tile, run, end, number))
    for arrival in arrivals if op.split else arrivals[:1]:
        _require_match(op, run, tile, arrival, is_packed=end.ring is not None)
    if end.ring:
        slot = end.global_slot(number, op.direction)
        place = _part_of_slot(op, slot, tile.dtype, tile.valid, _lane(op, run))
        if 0 not in tile.valid:
            values = machine.read(place).values
            write(
                run, op.tile, tile.valid, values, place.take(_definedness(run, slot.memory)).all(-1)
            )
            pad_blocks(run, op.tile, tile.valid, op.tile.type.pad)
        _release(op, run, end)
    return tile


def _borrow(op: pipes.Pop, value: Value[TileType], run: Run, end: _End, number: int) -> Tile:
    memory = run.machine.memory(_space(op.direction))
    address = end.local_starts[op.direction] + number % end.op.local_slots * end.op.slot_size
    slot, loan = range(address, address + end.op.slot_size), memory.loan()
    if (last := memory.tenants.get(slot)) and not last.expiry:
        last.expiry = "a later pop has taken its slot", op
    memory.tenants[slot] = loan
    end.held.append((op, loan))
    tile = Tile.whole(Pointer(loan, address), value.type)
    if op.valid_row:
        tile.valid = run[op.valid_row], run[op.valid_col]
        if not all(0 <= v <= n for v, n in zip(tile.valid, tile.shape, strict=True)):
            shapes = spell(tile.valid), spell(tile.shape)
            raise run.machine.trap(
                f"asks for the valid shape {shapes[0]}, but the tile is {shapes[1]}"
            )
    return tile


def _require_match(
    op: pipes.Pop, run: Run, tile: Tile, arrival: _Filled, *, is_packed: bool
) -> None:
    """A slot of global memory is packed, so there the valid shapes matter, and elsewhere the types."""
    pushed, ours, axis = arrival.type, tile.storage, op.split_axis
    factor = 1 / LANES if op.direction == TO_VECTOR else LANES
    fault = None
    if arrival.op.split != op.split:
        fault = f"has split = {op.split}, but the push has split = {arrival.op.split}"
    elif pushed is None:
        fault = "pops a tile, but a view was pushed"
    elif pushed.element is not ours.element:
        fault = f"pops {ours.element}, but {pushed.element} was pushed"
    elif is_packed and 0 not in tile.valid and 0 not in arrival.valid:
        extra = op.is_odd and not _lane(op, run)
        wanted = _scaled(arrival.valid, axis, factor)
        wanted = wanted[0] + (extra and axis == 0), wanted[1] + (extra and axis == 1)
        may_differ = axis != 0 and (
            tile.valid[0] < wanted[0] or ours.shape == _scaled(pushed.shape, axis, factor)
        )
        if tile.valid[1] != wanted[1] or (tile.valid[0] != wanted[0] and not may_differ):
            fault = f"pops {spell(tile.valid)} valid elements, but its slot holds {spell(wanted)}"
    elif not is_packed:
        wanted = _scaled(pushed.shape, axis, factor)
        is_flipped = ours.is_transposed != pushed.is_transposed
        if (
            ours.shape != (wanted[::-1] if is_flipped else wanted)
            or ours.is_boxed != pushed.is_boxed
        ):
            boxes = "in boxes" if pushed.is_boxed else "without boxes"
            fault = f"pops {ours}, but its slot holds {spell(wanted)} elements {boxes}"
    if fault:
        raise run.machine.trap(fault).note(arrival.op.loc, "the push is here")


def _release(op: pipes.SlotOp, run: Run, end: _End) -> None:
    """The library signals when the number of pops, and not of frees, completes a batch."""
    if end.popped % end.op.batch == 0:
        signal = run.machine.signal(op.runs_on())
        for peer in end.peers:
            end.route(run, peer, run.machine).released.append(signal)


@executes
def free(op: pipes.Free, run: Run) -> None:
    end = _end_of(op, run)
    if not end.held:
        raise run.machine.trap("frees a slot, but every popped one is free already")
    _, loan = end.held.popleft()
    if loan and not loan.expiry:
        loan.expiry = "it was freed", op
    if op.releases_slot:
        _release(op, run, end)
