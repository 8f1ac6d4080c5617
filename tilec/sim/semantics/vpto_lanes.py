"""The instructions that work on registers and masks alone.

A result is undefined where something that it depends on is: byte by byte if bytes only move, and
otherwise lane by lane.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tilec.arch import BLOCK_BYTES
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vpto import REGISTER_BYTES
from tilec.ir import Op, Value
from tilec.ir.types import f16, f32, i16, i32
from tilec.sim import numerics
from tilec.sim.dtypes import Array, dtype_of
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data
from tilec.sim.registers import Register, Squeezed, dependencies, lanes_of, mask_of, register_of


def _result(op: Op, run: Run, values: Array, defined: Any = True) -> Register:
    return register_of(values, defined, dependencies(op, run))


def _zeroed(op: Op, run: Run, lanes: Data, mask: Data) -> Register:
    """The lanes, with 0 in the inactive ones."""
    values = lanes.values.view(f"u{lanes.values.itemsize}") * mask.values
    return _result(op, run, values, (lanes.defined | ~mask.values) & mask.defined)


def _size(value: Value[Any]) -> int:
    return int(value.type.element.size)


def _splat(run: Run, scalar: Value, register: Value[vpto.VRegType]) -> Array:
    type = register.type
    return np.full(type.lanes, run[scalar]).astype(dtype_of(type.element))


def _inputs(op: vpto.Lanewise, run: Run) -> tuple[list[Array], Array, Data]:
    """The lanes of the register and scalar operands, where all are defined, and the mask."""
    first = op.operands[0]
    arrays: list[Array] = []
    defined = np.ones(first.type.lanes, np.bool_)
    for operand in op.operands:
        if isinstance(operand.type, vpto.VRegType):
            values, known = lanes_of(run, operand)
            is_count = isinstance(op, vpto.Shift) and bool(arrays)
            arrays.append(values.view(f"i{values.itemsize}") if is_count else values)
            defined &= known
        elif isinstance(op, vpto.ScalarShift) and operand is op.scalar:
            arrays.append(np.full(first.type.lanes, i16.wrap(run[operand])))
        elif not isinstance(operand.type, vpto.MaskType):
            arrays.append(_splat(run, operand, first))
    return arrays, defined, run[op.mask].active(_size(first))


# Lane by lane.


@executes
def lanewise(op: vpto.Lanewise, run: Run) -> Register:
    arrays, defined, mask = _inputs(op, run)
    mnemonic = op.name.removeprefix("pto.")
    defined &= numerics.has_meaning(mnemonic, arrays[-1])
    return _zeroed(op, run, Data(numerics.LANEWISE[mnemonic](*arrays), defined), mask)


def _combine_bytes(function: Callable[[Array, Array], Array], lhs: Register, rhs: Register) -> Data:
    """A defined 0 decides an `and`, whatever the other operand."""
    defined = lhs.defined & rhs.defined
    if function is operator.and_:
        defined |= (lhs.defined & (lhs.data == 0)) | (rhs.defined & (rhs.data == 0))
    return Data(function(lhs.data, rhs.data), defined)


_LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


def _byte_mask(op: vpto.Binary | vpto.MaskBinary | vpto.Pnot, run: Run) -> Data:
    size = _size(op.result) if isinstance(op, vpto.Binary) else 1
    return Data(*(each.repeat(size) for each in run[op.mask].active(size)))


@executes
def logic(op: vpto.Bitwise | vpto.MaskBinary, run: Run) -> Register:
    function = _LOGIC[op.name[len("pto.v") :]]
    return _zeroed(op, run, _combine_bytes(function, run[op.lhs], run[op.rhs]), _byte_mask(op, run))


@executes
def select(op: vpto.Vsel | vpto.Psel, run: Run) -> Register:
    lhs, rhs, (active, known) = run[op.lhs], run[op.rhs], _byte_mask(op, run)
    defined = np.where(active, lhs.defined, rhs.defined) & known
    return _result(op, run, np.where(active, lhs.data, rhs.data), defined)


@executes
def compare(op: vpto.Comparison, run: Run) -> Register:
    arrays, defined, (active, known) = _inputs(op, run)
    holds = numerics.compare(op.cmp_mode, *arrays) & active
    return mask_of(holds, (defined | ~active) & known, dependencies(op, run))


@executes
def exp_of_difference(op: vpto.Vexpdif, run: Run) -> Register:
    arrays, defined, mask = _inputs(op, run)
    taken = slice(op.part == "ODD", None, 2) if _size(op.source) == 2 else slice(None)
    values = numerics.LANEWISE["vexpdif"](*(each[taken] for each in arrays))
    return _zeroed(op, run, Data(values, defined[taken]), Data(*(each[taken] for each in mask)))


@executes
def multiply_long(op: vpto.Vmull, run: Run) -> list[Register]:
    (lhs, rhs), defined, mask = _inputs(op, run)
    product = lhs.astype(np.int64) * rhs
    halves = (product.astype(np.uint32), (product >> 32).astype(np.uint32))
    return [_zeroed(op, run, Data(half, defined), mask) for half in halves]


@executes
def add_with_carry(op: vpto.Carrying, run: Run) -> list[Register]:
    (lhs, rhs), defined, mask = _inputs(op, run)
    addend = ~rhs if isinstance(op, vpto.Vsubc | vpto.Vsubcs) else rhs
    total = lhs.view(np.uint32).astype(np.int64) + addend.view(np.uint32)
    if isinstance(op, vpto.Vaddcs | vpto.Vsubcs):
        carry_in, known = run[op.carry_in].active(4)
        total, defined = total + carry_in, defined & known
    total += isinstance(op, vpto.Vsubc)
    result = _zeroed(op, run, Data(total.astype(np.uint32), defined), mask)
    carry = (total >> 32 > 0) & mask.values
    return [result, mask_of(carry, result.defined[::4], result.after)]


# Conversions.


@executes
def convert(op: vpto.Vcvt, run: Run) -> Register:
    source, result = op.source.type.element, op.result.type.element
    values, defined = lanes_of(run, op.source)
    active, known = run[op.mask].active(source.size)
    ratio = len(vpto.find_conversion(source, result).parts) or 1  # type: ignore[union-attr]
    part = slice(op.part_number, None, ratio)
    if result.size > source.size:
        values, defined, active, known = (each[part] for each in (values, defined, active, known))
    converted = numerics.convert(values, source, result, op.rnd or "R", op.sat or "SAT")
    if converted.size > values.size:  # Two lanes from each byte of FP4.
        defined, active, known = (each.repeat(2) for each in (defined, active, known))
    elif converted.size < values.size:  # The even lane's bit governs the pair.
        defined, active, known = defined[::2] & defined[1::2], active[::2], known[::2]
    if result.size < source.size:
        converted, defined, active = (
            _spread(each, part, 0) for each in (converted, defined, active)
        )
        known = _spread(known, part, True)
    return _zeroed(op, run, Data(converted, defined), Data(active, known))


@executes
def scale_and_narrow(op: vpto.Vmulscvt, run: Run) -> Register:
    (source, scalar), defined, (active, known) = _inputs(op, run)
    values = numerics.convert(source * scalar, f32, f16, op.rnd, "NOSAT")
    part = slice(op.part == "ODD", None, 2)
    lanes = Data(_spread(values, part, 0), _spread(defined, part, 0))
    return _zeroed(op, run, lanes, Data(_spread(active, part, 0), _spread(known, part, True)))


def _spread(values: Array, part: slice, rest: int) -> Array:
    spread = np.full(values.size * part.step, rest, values.dtype)
    spread[part] = values
    return spread


@executes
def round_to_whole(op: vpto.Vtrc, run: Run) -> Register:
    values, defined = lanes_of(run, op.source)
    whole = numerics.round_to_whole(values, op.round_mode)
    return _zeroed(op, run, Data(whole, defined), run[op.mask].active(_size(op.source)))


@executes
def reinterpret(op: vpto.Vbitcast | vpto.Pbitcast, run: Run) -> Any:
    return run[op.source]


# Fills.


@executes
def broadcast(op: vpto.Vbr, run: Run) -> Register:
    return _result(op, run, _splat(run, op.scalar, op.result))


@executes
def duplicate(op: vpto.Vdup, run: Run) -> Register:
    if isinstance(op.source.type, vpto.VRegType):
        chosen = np.full(op.source.type.lanes, -(op.position == "HIGHEST"))
        lanes = Data(*(each[chosen] for each in lanes_of(run, op.source)))
    else:
        lanes = Data(_splat(run, op.source, op.result), np.array(True))
    return _zeroed(op, run, lanes, run[op.mask].active(_size(op.result)))


@executes
def count_up(op: vpto.Vci, run: Run) -> Register:
    start = _splat(run, op.start, op.result)
    steps = np.arange(start.size).astype(start.dtype)
    return _result(op, run, start + steps if op.order == "ASC" else start - steps)


@executes
def pattern(op: vpto.Pattern, run: Run) -> Register:
    bits = np.zeros(op.result.type.lanes, np.bool_)
    bits[vpto.pattern_lanes(op.pattern, bits.size)] = True
    return mask_of(bits, True, 0)


@executes
def prefix(op: vpto.Plt, run: Run) -> list[Any]:
    count, lanes = i32.unsigned(run[op.count]), op.mask.type.lanes
    return [mask_of(np.arange(lanes) < count, True, 0), i32.wrap(max(count - lanes, 0))]


@executes
def prefix_of_trip(op: vpto.Pltm, run: Run) -> Register:
    lanes = op.mask.type.lanes
    places = i16.unsigned(run[op.trip]) * lanes + np.arange(lanes)
    return mask_of(places < i32.unsigned(run[op.count]), True, 0)


@executes
def negate_mask(op: vpto.Pnot, run: Run) -> Register:
    source = run[op.source]
    return _zeroed(op, run, Data(source.data ^ 1, source.defined), _byte_mask(op, run))


# Moves.


def _moved(op: Op, run: Run, sources: list[Value], size: int, origins: Array) -> Register:
    """Lane i is lane `origins[i]` of the sources one after the other, or 0 if that is -1."""
    zero = Data(np.zeros((1, size), np.uint8), np.ones((1, size), np.bool_))
    parts = [*(run[each].units(size) for each in sources), zero]
    return _result(op, run, *(np.concatenate(each)[origins] for each in zip(*parts, strict=True)))


@executes
def shuffle(op: vpto.Shuffle | vpto.MaskShuffle | vpto.HalfShuffle, run: Run) -> list[Register]:
    lanes = op.lhs.type.lanes
    both = np.arange(2 * lanes)
    interleaves = isinstance(op, vpto.Vintlv | vpto.Pintlv | vpto.Vintlvv2)
    origins = both.reshape((2, -1) if interleaves else (-1, 2)).T.reshape(2, -1)
    if isinstance(op, vpto.HalfShuffle):
        origins = origins[1:] if op.part == "HIGHER" else origins[:1]
    return [_moved(op, run, [op.lhs, op.rhs], REGISTER_BYTES // lanes, half) for half in origins]


@executes
def permute(op: vpto.Vselr, run: Run) -> Register:
    indices, known = lanes_of(run, op.indices)
    size = _size(op.source)
    moved = _moved(op, run, [op.source], size, indices.astype(np.int64) % indices.size)
    return _result(op, run, moved.data, moved.defined & known.repeat(size))


def _certain(mask: Data) -> Array:
    """The lanes before the first undefined one."""
    return np.logical_and.accumulate(mask.defined)


@executes
def squeeze(op: vpto.Vsqz, run: Run) -> Register:
    size = _size(op.source)
    mask = run[op.mask].active(size)
    (kept,) = (mask.values & _certain(mask)).nonzero()
    origins = np.pad(kept, (0, mask.values.size - kept.size), constant_values=-1)
    moved = _moved(op, run, [op.source], size, origins)
    is_certain = mask.defined.all()
    defined = moved.defined & ((origins >= 0) | is_certain).repeat(size)
    return Squeezed(moved.after, moved.data, defined, kept.size * size if is_certain else None)


@executes
def count_active(op: vpto.Vusqz, run: Run) -> Register:
    mask = run[op.mask].active(_size(op.source))
    counts = (mask.values.cumsum() - mask.values).astype(dtype_of(op.result.type.element))
    return _result(op, run, counts, np.append(True, _certain(mask)[:-1]))


@executes
def pack(op: vpto.Vpack | vpto.Ppack, run: Run) -> Register:
    size = _size(op.result) if isinstance(op, vpto.Vpack) else 1
    even = np.arange(0, REGISTER_BYTES // size, 2)
    halves = [even, np.full(even.size, -1)][:: 1 if op.part == "LOWER" else -1]
    return _moved(op, run, [op.source], size, np.concatenate(halves))


@executes
def unpack_mask(op: vpto.Punpack, run: Run) -> Register:
    bit, is_odd = divmod(np.arange(REGISTER_BYTES), 2)
    first = 0 if op.part == "LOWER" else REGISTER_BYTES // 2
    return _moved(op, run, [op.source], 1, np.where(is_odd, -1, first + bit))


def _half(run: Run, operand: Value[Any]) -> int:
    if (half := int(run[operand])) not in (0, 1):
        raise run.machine.trap(f"takes the half 0 or 1, not {half}")
    return half


@executes
def unpack(op: vpto.Unpack, run: Run) -> Register:
    kind, size = "i" if isinstance(op, vpto.Vsunpack) else "u", _size(op.source)
    lanes = run[op.source].lanes(np.dtype(f"{kind}{size}"))
    values, defined = (each.reshape(2, -1)[_half(run, op.part)] for each in lanes)
    return _result(op, run, values.astype(f"{kind}{2 * size}"), defined)


# Reductions.


def _reduced(op: vpto.Reduction, run: Run, identity: Any) -> Data:
    """One row of lanes for each result, with `identity` in the inactive ones."""
    values, defined = lanes_of(run, op.source)
    active, known = run[op.mask].active(values.itemsize)
    if isinstance(op, vpto.Vcpadd):
        width = 2
    elif isinstance(op, vpto.Vcgadd | vpto.Vcgmax | vpto.Vcgmin):
        width = BLOCK_BYTES // values.itemsize
    else:
        width = values.size
    rows = np.where(active, values, identity).astype(dtype_of(op.result.type.element))
    return Data(
        rows.reshape(-1, width), ((defined | ~active) & known).reshape(-1, width).all(axis=1)
    )


def _leading(
    op: vpto.Reduction | vpto.Marking, run: Run, values: Array, defined: Array
) -> Register:
    rest = op.result.type.lanes - values.size
    padded = np.concatenate([values, np.zeros(rest, values.dtype)])
    return _result(op, run, padded, np.concatenate([defined, np.ones(rest, np.bool_)]))


@executes
def add_lanes(op: vpto.Vcadd | vpto.Vcgadd | vpto.Vcpadd, run: Run) -> Register:
    rows, defined = _reduced(op, run, dtype_of(op.source.type.element).type(0))
    return _leading(op, run, numerics.tree_sum(rows), defined)


@executes
def find_extreme(op: vpto.Vcmax | vpto.Vcmin | vpto.Vcgmax | vpto.Vcgmin, run: Run) -> Register:
    largest = isinstance(op, vpto.Vcmax | vpto.Vcgmax)
    identity = numerics.extreme_identity(dtype_of(op.source.type.element), largest=largest)
    rows, defined = _reduced(op, run, identity)
    values = numerics.extreme(rows, largest=largest)
    if isinstance(op, vpto.Vcmax | vpto.Vcmin):
        where = numerics.extreme_index(rows, largest=largest).astype(f"u{values.itemsize}")
        values, defined = np.concatenate([values, where.view(values.dtype)]), defined.repeat(2)
    return _leading(op, run, values, defined)


@executes
def mark_extremes(op: vpto.Marking, run: Run) -> list[Register]:
    values, defined = lanes_of(run, op.source)
    active, known = run[op.mask].active(values.itemsize)
    identity = numerics.extreme_identity(values.dtype, largest=op.largest)
    lanes = np.where(active, values, identity).astype(values.dtype)
    extreme = numerics.extreme(lanes[None], largest=op.largest)
    is_known = ((defined | ~active) & known).all(keepdims=True)
    result = _leading(op, run, extreme, is_known)
    return [result, mask_of(active & (lanes == extreme), is_known, result.after)]


@executes
def histogram(op: vpto.Histogram, run: Run) -> Register:
    bins, defined = run[op.accumulator].lanes(np.dtype(np.uint16))
    source, (active, known) = run[op.source], run[op.mask].active(1)
    counts = np.bincount(source.data[active], minlength=256)
    counts = counts.cumsum() if isinstance(op, vpto.Chistv2) else counts
    added = counts.reshape(2, -1)[_half(run, op.half)].astype(np.uint16)
    return _result(op, run, bins + added, defined & (known & (source.defined | ~active)).all())
