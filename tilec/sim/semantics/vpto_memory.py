"""Loads and stores of vector registers. Each is a list of byte addresses."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tilec.arch import BLOCK_BYTES, Space
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vpto import REGISTER_BYTES
from tilec.sim.dtypes import Array
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data, Pointer, Scatter
from tilec.sim.registers import Dependent, Register, Squeezed, dependencies
from tilec.sim.vector_order import VectorOrder

_BYTE = np.dtype(np.uint8)
_BYTES = np.arange(REGISTER_BYTES)
_BLOCKS = REGISTER_BYTES // BLOCK_BYTES
#: Past this, the addresses of lanes might not fit in an array of integers.
_WILD_ADDRESS = 1 << 48
_NOTHING = Data(np.zeros(0, np.uint8), np.zeros(0, np.bool_))


def _gather(op: vpto.Access, run: Run, start: Pointer, offsets: Array, wanted: Data) -> Register:
    """A register of the bytes at `offsets`, with 0 where they are not wanted."""
    addresses = start.address + offsets[wanted.values]
    values, defined = np.zeros(REGISTER_BYTES, np.uint8), wanted.defined.copy()
    values[wanted.values], known = run.machine.read(Scatter(start.memory, addresses, _BYTE))
    defined[wanted.values] &= known
    after = VectorOrder.of(run).load(start.memory, addresses, dependencies(op, run))
    return Register(after, values, defined)


def _load_unmasked(op: vpto.Load, run: Run, start: Pointer, offsets: Array) -> Register:
    """A negative offset gives 0."""
    memory, address = start
    # A tile with no address yet is a memory of its own. A load may run past it, into undefined bytes.
    is_tile = memory is not run.machine.memory(Space.UB) and address < memory.size
    if memory.space is Space.UB and address + op.span > memory.size and not is_tile:
        end = address + op.span
        raise run.machine.trap(f"reads bytes {address}..{end} of UB, which has {memory.size}")
    is_used = offsets < min(op.needed, memory.size - address)
    return _gather(op, run, start, offsets, Data(is_used & (offsets >= 0), is_used))


def _scatter(op: vpto.Access, run: Run, start: Pointer, offsets: Array, data: Data) -> int:
    addresses = start.address + offsets
    run.machine.write(Scatter(start.memory, addresses, _BYTE), *data)
    stored = [run[each] for each in op.operands if isinstance(each.type, vpto.VRegType)]
    register = stored[0] if len(stored) == 1 else object()
    if isinstance(op, vpto.CountStore):  # AR is one register for as long as it has one value.
        register = run.state.setdefault((vpto.CountStore, data.values.tobytes()), register)
    return VectorOrder.of(run).store(start.memory, addresses, dependencies(op, run), register)


def _store_active(
    op: vpto.Access, run: Run, start: Pointer, offsets: Array, data: Data, mask: Data
) -> None:
    """The arrays have a row for each lane. Memory under an undefined mask becomes undefined."""
    rows = mask.values | ~mask.defined
    defined = data.defined & mask.defined[:, None]
    _scatter(
        op,
        run,
        start,
        offsets[rows].ravel(),
        Data(data.values[rows].ravel(), defined[rows].ravel()),
    )


def _moved(pointer: Pointer, distance: int) -> Pointer:
    return Pointer(pointer.memory, pointer.address + distance)


def _locate(op: vpto.Access, run: Run) -> tuple[Pointer, list[Pointer]]:
    """Where the op accesses memory, and the advanced pointer if it gives one."""
    start = moved = run[op.base]
    if op.updated or op.displacement:
        steps, size = op.advance
        count = run[steps] & 0xFFFF if isinstance(op, vpto.Strided) else run[steps]
        moved = _moved(start, count * size)
    start, advanced = (start, [moved]) if op.updated else (moved, [])
    what = "its store" if op.is_store else "its load"
    if abs(start.address) > _WILD_ADDRESS:
        raise run.machine.trap(f"has {what} at address {start.address}, far outside UB")
    run.machine.require_aligned(start.address, op.alignment, what)
    return start, advanced


@cache
def _sources(dist: vpto.Dist) -> Array:
    """For each byte of the register, the byte of memory that it comes from, or -1 for a zero."""
    lane, byte = divmod(_BYTES, dist.unit)
    ratio = REGISTER_BYTES // dist.span
    if dist.family == "BLK":
        return _BYTES % BLOCK_BYTES
    if dist.family == "UNPK":
        return np.where(lane % ratio, -1, lane // ratio * dist.unit + byte)
    return np.asarray((lane // ratio if ratio else 2 * lane) * dist.unit + byte)


@executes
def load(op: vpto.Vlds, run: Run) -> list[Any]:
    start, advanced = _locate(op, run)
    return [_load_unmasked(op, run, start, _sources(op.distribution)), *advanced]


@executes
def load_pair(op: vpto.Vldsx2, run: Run) -> list[Any]:
    start, advanced = _locate(op, run)
    even = _sources(op.distribution)
    low, high = (
        _load_unmasked(op, run, start, each) for each in (even, even + op.distribution.unit)
    )
    after = low.after | high.after
    return [*(Register(after, each.data, each.defined) for each in (low, high)), *advanced]


@executes
def store(op: vpto.Vsts, run: Run) -> list[Any]:
    start, advanced = _locate(op, run)
    dist = op.distribution
    values, defined = run[op.value].units(dist.unit)
    if dist.family == "1PT":
        _scatter(op, run, start, _BYTES[: dist.unit], Data(values[0], defined[0]))
    else:
        kept = dist.unit * dist.span // REGISTER_BYTES
        offsets, data = (
            _BYTES[: dist.span].reshape(-1, kept),
            Data(values[:, :kept], defined[:, :kept]),
        )
        _store_active(op, run, start, offsets, data, run[op.mask].active(dist.unit))
    return advanced


@executes
def store_pair(op: vpto.Vstsx2, run: Run) -> None:
    start, _ = _locate(op, run)
    halves = (run[each].units(op.distribution.unit) for each in (op.low, op.high))
    data = Data(*(np.hstack(pair).ravel() for pair in zip(*halves, strict=True)))
    _scatter(op, run, start, np.arange(op.span), data)


def _locate_blocks(op: vpto.Strided, run: Run) -> tuple[Pointer, Array, list[Pointer]]:
    start, advanced = _locate(op, run)
    block, byte = divmod(_BYTES, BLOCK_BYTES)
    return start, block * (run[op.block_stride] & 0xFFFF) * BLOCK_BYTES + byte, advanced


def _per_byte(data: Data) -> Data:
    return Data(*(each.repeat(REGISTER_BYTES // each.size) for each in data))


@executes
def load_blocks(op: vpto.Vsldb, run: Run) -> list[Any]:
    start, offsets, advanced = _locate_blocks(op, run)
    bits, known = (
        each.reshape(_BLOCKS, -1) for each in run[op.mask].active(op.result.type.mask.width // 8)
    )
    wanted = (bits & known).any(axis=1)
    return [
        _gather(op, run, start, offsets, _per_byte(Data(wanted, wanted | known.all(axis=1)))),
        *advanced,
    ]


@executes
def store_blocks(op: vpto.Vsstb, run: Run) -> list[Any]:
    start, offsets, advanced = _locate_blocks(op, run)
    size = op.value.type.element.size
    data, mask = run[op.value].units(size), run[op.mask].active(size)
    _store_active(op, run, start, offsets.reshape(-1, size), data, mask)
    return advanced


def _indices(op: vpto.Indexed, run: Run) -> tuple[Array, Data]:
    """The indices, and the lanes that are active. One with an undefined index is neither."""
    size = op.indices.type.element.size
    indices, is_known = run[op.indices].lanes(np.dtype(f"u{size}"))
    active, defined = run[op.mask].active(size)
    defined = defined & (is_known | ~active)
    return indices.astype(np.int64), Data(active & defined, defined)


@executes
def gather(op: vpto.Vgather2, run: Run) -> Register:
    start, _ = _locate(op, run)
    indices, lanes = _indices(op, run)
    size = op.base.type.element.size
    lane, byte = divmod(_BYTES, op.result.type.element.size)
    is_used = (indices + 1) * size <= op.needed
    active, defined = _per_byte(
        Data(lanes.values & is_used, lanes.defined & (is_used | ~lanes.values))
    )
    return _gather(
        op, run, start, indices[lane] * size + byte, Data(active & (byte < size), defined)
    )


@executes
def gather_blocks(op: vpto.Vgatherb, run: Run) -> Register:
    start, _ = _locate(op, run)
    indices, lanes = _indices(op, run)
    blocks = Data(*(each[:_BLOCKS] for each in lanes))
    for distance in indices[:_BLOCKS][blocks.values]:
        run.machine.require_aligned(start.address + int(distance), BLOCK_BYTES, "a block")
    block, byte = divmod(_BYTES, BLOCK_BYTES)
    return _gather(op, run, start, indices[block] + byte, _per_byte(blocks))


@executes
def scatter(op: vpto.Vscatter, run: Run) -> None:
    start, _ = _locate(op, run)
    indices, lanes = _indices(op, run)
    if not lanes.defined.all():
        raise run.machine.trap(f"has an undefined index or mask in lane {lanes.defined.argmin()}")
    size = op.base.type.element.size
    values, defined = (each[:, :size] for each in run[op.value].units(op.indices.type.element.size))
    rivals = (indices[:, None] == indices) & lanes.values
    disagree = (values[:, None] != values).any(axis=-1) | ~defined.all(axis=-1)
    defined = defined & ~(rivals & disagree).any(axis=-1, keepdims=True)
    _store_active(
        op, run, start, indices[:, None] * size + _BYTES[:size], Data(values, defined), lanes
    )


@dataclass(frozen=True, eq=False)
class _LoadStream(Dependent):
    """It holds the block around `position`, as that was after the accesses `after`."""

    position: Pointer


@dataclass(frozen=True, eq=False)
class _StoreStream(Dependent):
    """It holds the bytes that end at `position`, which memory does not have yet."""

    position: Pointer | None
    held: Data


@executes
def start_loads(op: vpto.Vldas, run: Run) -> _LoadStream:
    return _LoadStream(VectorOrder.of(run).before_loads, run[op.base])


@executes
def load_unaligned(op: vpto.Vldus, run: Run) -> list[Any]:
    (start, advanced), stream = _locate(op, run), run[op.state]
    if not isinstance(stream, _LoadStream):
        raise run.machine.trap("needs a state that 'pto.vldas' has started")
    if op.increment and run[op.increment] < 0:
        raise run.machine.trap(f"advances by {run[op.increment]}, but the increment is unsigned")
    if head := -start.address % BLOCK_BYTES:
        memory, address = stream.position
        if memory is not start.memory or address // BLOCK_BYTES != start.address // BLOCK_BYTES:
            raise run.machine.trap(
                f"loads from address {start.address}, but its state is prepared for {address}"
            )
        addresses = start.address + _BYTES[: min(head, op.needed)]
        VectorOrder.of(run).check_load(memory, addresses, stream.after)
    result = _load_unmasked(op, run, start, _BYTES)
    following = advanced[0] if advanced else _moved(start, REGISTER_BYTES)
    return [result, _LoadStream(result.after, following), *advanced]


@executes
def start_stores(op: vpto.InitAlign, run: Run) -> _StoreStream:
    return _StoreStream(0, None, _NOTHING)


def _held_before(op: Any, run: Run, position: Pointer) -> Data:
    stream = run[op.state]
    if not isinstance(stream, _StoreStream):
        raise run.machine.trap("needs a state that 'pto.init_align' has started")
    if stream.position not in (None, position):
        raise run.machine.trap(
            f"is at address {position.address}, but its stream has reached {stream.position.address}"
        )
    return stream.held


@executes
def store_unaligned(op: vpto.Vstus, run: Run) -> list[Any]:
    (start, advanced), register = _locate(op, run), run[op.value]
    if not 0 <= (length := run[op.count] * op.base.type.element.size) <= REGISTER_BYTES:
        raise run.machine.trap(f"stores {run[op.count]} lanes, but has {op.value.type.lanes}")
    data = Data(register.data[:length], register.defined[:length])
    return [_extend(op, run, start, data), *advanced]


def _extend(op: vpto.Access, run: Run, start: Pointer, data: Data) -> _StoreStream:
    """Adds bytes to the op's stream of stores."""
    earlier, end = _held_before(op, run, start), _moved(start, data.values.size)
    values, defined = map(np.concatenate, zip(earlier, data, strict=True))
    written = max(values.size - end.address % BLOCK_BYTES, 0)
    # Until they are flushed, memory does not have the bytes that the state holds.
    is_stale = np.arange(values.size) >= written
    in_memory = Data(values, defined & ~is_stale if start.memory.space is Space.UB else defined)
    after = _scatter(op, run, end, np.arange(-values.size, 0), in_memory)
    return _StoreStream(after, end, Data(values[written:], defined[written:]))


@executes
def flush(op: vpto.Vstas | vpto.Vstar, run: Run) -> list[Any]:
    end, advanced = _locate(op, run)
    if isinstance(op, vpto.Vstar):
        end = _moved(end, _counted(run))
    held = _held_before(op, run, end)
    _scatter(op, run, end, np.arange(-held.values.size, 0), held)
    return advanced


@executes
def load_anywhere(op: vpto.Uvld, run: Run) -> Register:
    return _load_unmasked(op, run, _locate(op, run)[0], _BYTES)


# Masks.


def _packed(bits: Data) -> Data:
    values = np.packbits(bits.values, bitorder="little")
    return Data(values, np.asarray(bits.defined.reshape(-1, 8).all(axis=1)))


@executes
def load_mask(op: vpto.MaskLoad, run: Run) -> list[Any]:
    start, advanced = _locate(op, run)
    addresses = start.address + _BYTES[: op.span]
    bits, defined = run.machine.read_bits(Scatter(start.memory, addresses, _BYTE))
    after = VectorOrder.of(run).load(start.memory, addresses, dependencies(op, run))
    taken = _BYTES * bits.size // REGISTER_BYTES
    return [Register(after, bits[taken].view(np.uint8), defined[taken]), *advanced]


@executes
def store_mask(op: vpto.MaskStore, run: Run) -> list[Any]:
    start, advanced = _locate(op, run)
    _scatter(
        op, run, start, _BYTES[: op.span], _packed(run[op.value].active(1 + (op.dist == "PK")))
    )
    return advanced


@executes
def stream_mask(op: vpto.Pstu, run: Run) -> list[Any]:
    data = _packed(run[op.value].active(op.value.type.width // 8))
    stream = _extend(op, run, _locate(op, run)[0], data)
    return [stream, stream.position]


# The register AR.


def _counted(run: Run) -> int:
    if vpto.Sprclr not in run.state:
        raise run.machine.trap("needs the register AR, which no 'pto.sprclr' has cleared")
    return int(run.state[vpto.Sprclr])


@executes
def clear_count(op: vpto.Sprclr, run: Run) -> None:
    run.state[vpto.Sprclr] = 0


@executes
def store_count(op: vpto.CountStore, run: Run) -> list[Any]:
    start, advanced = _locate(op, run)
    count = np.array([_counted(run)], np.uint32).view(np.uint8)
    _scatter(op, run, start, _BYTES[: op.span], Data(count, np.ones(op.span, np.bool_)))
    return advanced


@executes
def store_squeezed(op: vpto.Vstur, run: Run) -> _StoreStream:
    register, count = run[op.value], _counted(run)
    if not isinstance(op.value.owner, vpto.Vsqz) or not isinstance(register, Squeezed):
        raise run.machine.trap("needs the result of a 'pto.vsqz', which counts the lanes to store")
    if (length := register.length) is None:
        raise run.machine.trap("stores lanes that an undefined mask has chosen")
    if op.mode == "POST_UPDATE":
        run.state[vpto.Sprclr] += length
    start = _moved(_locate(op, run)[0], count)
    return _extend(op, run, start, Data(register.data[:length], register.defined[:length]))
