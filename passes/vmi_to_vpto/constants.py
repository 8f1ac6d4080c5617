"""Builds any constant mask or register from instructions, because there is no constant memory.

Regular patterns take a few instructions, and irregular ones a few for each run of lanes.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from typing import TYPE_CHECKING

from tilec.dialects.pto import vpto
from tilec.ir.types import IntegerType, i16, i32

if TYPE_CHECKING:
    from tilec.passes.vmi_to_vpto.emitter import Register, RegisterBuilder


def is_power_of_two(number: int) -> bool:
    return number > 0 and number & (number - 1) == 0


def log2(number: int) -> int:
    return number.bit_length() - 1


def build_mask(emit: RegisterBuilder, size: int, bits: Sequence[bool]) -> Register:
    runs = _runs(bits)
    if len(runs) <= 1:
        return _range_mask(emit, size, runs[0] if runs else range(0))
    if size < 4 and not any(bits[1::2]):
        return emit.view_mask(emit.mask(2 * size, bits[::2]), size)
    first, period = runs[0], runs[1].start - runs[0].start
    steps = [range(first.start + n * period, first.stop + n * period) for n in range(len(runs))]
    if is_power_of_two(period) and runs == steps:
        element = IntegerType(8 * size, "u")
        phase = emit.numbers(element, [(lane - first.start) % period for lane in range(len(bits))])
        extent = _range_mask(emit, size, range(first.start, runs[-1].stop))
        return emit.op(vpto.Vcmps, phase, emit.scalar(len(first), element), extent, cmp_mode="lt")
    parts = [_range_mask(emit, size, run) for run in runs]
    return reduce(lambda lhs, rhs: emit.op(vpto.Por, lhs, rhs, emit.all(size)), parts)


def _runs(bits: Sequence[bool]) -> list[range]:
    groups = (
        list(lanes) for active, lanes in groupby(range(len(bits)), bits.__getitem__) if active
    )
    return [range(lanes[0], lanes[-1] + 1) for lanes in groups]


def _range_mask(emit: RegisterBuilder, size: int, lanes: range) -> Register:
    if lanes.start:
        below, within = (_range_mask(emit, size, range(end)) for end in (lanes.start, lanes.stop))
        return emit.op(vpto.Pnot, below, within)
    if pattern := vpto.prefix_pattern(lanes.stop, vpto.REGISTER_BYTES // size):
        return emit.op(vpto.PSET[8 * size], pattern=pattern)
    return emit.op(vpto.PLT[8 * size], emit.scalar(lanes.stop, i32))


def build_numbers(
    emit: RegisterBuilder, element: IntegerType, numbers: Sequence[int | None]
) -> Register:
    """A register of the unsigned `element`."""
    known = {lane: element.wrap(each) for lane, each in enumerate(numbers) if each is not None}
    lane_bits = log2(vpto.VRegType(element).lanes)
    if len(set(known.values())) <= 1:
        return _weighted(emit, element, next(iter(known.values()), 0), [])
    weights = _fit_weights(known, lane_bits, element)
    if weights is not None:
        return _weighted(emit, element, known[0], weights)
    result = None
    for first, start, slope in _lines(known, element):
        line = _weighted(emit, element, start, [slope << bit for bit in range(lane_bits)])
        earlier = result and emit.mask(element.size, [True] * first)
        result = emit.select(earlier, result, line) if result and earlier else line
    assert result is not None
    return result


def _fit_weights(known: dict[int, int], lane_bits: int, element: IntegerType) -> list[int] | None:
    """What each bit of a lane's number adds to lane 0, if the lanes are such sums."""
    if 0 not in known:
        return None
    weights: list[int] = []
    for bit in range(lane_bits):
        # A bit that no known lane has continues the field below it, which saves a mask.
        free = 2 * weights[-1] if weights else 0
        weights.append(known[1 << bit] - known[0] if 1 << bit in known else free)
    sums = [known[0]]
    for weight in weights:
        sums += [total + weight for total in sums]
    return weights if all(element.wrap(sums[lane]) == known[lane] for lane in known) else None


def _lines(known: dict[int, int], element: IntegerType) -> list[tuple[int, int, int]]:
    """Cuts the lanes into straight lines: each one's first lane, value at lane 0 and slope."""
    lines: list[tuple[int, int, int]] = []
    for lane, number in known.items():
        if lines and element.wrap(lines[-1][1] + lines[-1][2] * lane) == number:
            continue
        slope = known.get(lane + 1, number) - number
        lines.append((lane, number - slope * lane, slope))
    return lines


def _weighted(
    emit: RegisterBuilder, element: IntegerType, start: int, weights: Sequence[int]
) -> Register:
    """`start`, plus `weights[b]` in each lane whose number has bit b."""
    type = vpto.VRegType(element)
    fields: list[list[int]] = []
    for bit, weight in enumerate(weights):
        if fields and fields[-1][-1] == bit - 1 and not element.wrap(weight - 2 * weights[bit - 1]):
            fields[-1].append(bit)
        elif element.wrap(weight):
            fields.append([bit])
    if not fields:
        return emit.op(vpto.Vbr, emit.scalar(start, element), result=type)
    if len(fields[0]) == len(weights) and weights[0] == 1:
        return emit.op(vpto.Vci, emit.scalar(start, element), result=type)
    terms = []
    for bits in fields:
        field = emit.op(vpto.Vci, emit.scalar(0, element), result=type)
        if bits[0]:
            field = emit.apply(vpto.Vshrs, field, emit.scalar(bits[0], i16))
        if bits[-1] < len(weights) - 1:
            field = emit.apply(vpto.Vand, field, emit.splat((1 << len(bits)) - 1, element))
        terms += _multiples(emit, field, element.wrap(weights[bits[0]]))
    total = reduce(lambda lhs, rhs: emit.apply(vpto.Vadd, lhs, rhs), terms)
    return emit.apply(vpto.Vadds, total, emit.scalar(start, element)) if start else total


def _multiples(emit: RegisterBuilder, register: Register, factor: int) -> list[Register]:
    """Terms whose sum is `factor * register`."""
    element = register.type.element
    if not is_power_of_two(factor) and vpto.Vmuls.supports(element):
        return [emit.apply(vpto.Vmuls, register, emit.scalar(factor, element))]
    return [
        emit.apply(vpto.Vshls, register, emit.scalar(bit, i16)) if bit else register
        for bit in range(element.width)
        if factor >> bit & 1
    ]
