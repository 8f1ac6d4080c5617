"""The bytes of UB that a vector load or store may touch, and whether two of them may meet."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from tilec.analysis.addresses import UB_BYTES, Addresses
from tilec.analysis.affine import Affine, Unknown
from tilec.analysis.lane_bounds import LaneBounds
from tilec.arch import BLOCK_BYTES
from tilec.dialects import arith
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vpto import REGISTER_BYTES
from tilec.dialects.scf import For
from tilec.ir import Value


class Footprint(NamedTuple):
    """At most `length` bytes from `start`."""

    start: Affine
    length: int

    @classmethod
    def hull(cls, footprints: Iterable[Footprint]) -> Footprint:
        """A footprint that covers all of these, whatever values their unknowns have."""
        spans = [
            (low, high + each.length) for each in footprints for low, high in [each.start.bounds]
        ]
        first = min(low for low, _ in spans)
        return cls(Affine(first, {}), max(end for _, end in spans) - first)

    def covers(self, other: Footprint) -> bool:
        distance, terms = other.start.plus(self.start, -1)
        return not terms and 0 <= distance <= self.length - other.length

    def may_meet(self, later: Footprint, across: For | None = None) -> bool:
        """Whether this access and a later one may share a byte.

        With the loop `across`, the later access happens in a later iteration of that loop.
        """
        if not (self.length and later.length):
            return False
        if across is None:
            distance = later.start.plus(self.start, -1)
        elif (found := _carried_distance(self.start, later.start, across)) is None:
            return False
        else:
            distance = found
        return _may_lie_in(distance, 1 - later.length, self.length - 1)


EVERYTHING = Footprint(Affine(0, {}), UB_BYTES)


def _carried_distance(earlier: Affine, later: Affine, loop: For) -> Affine | None:
    """The distance `later - earlier` between addresses in two different iterations of a loop.

    An unknown that changes in the loop may have a different value on each side. The result is None
    if the loop runs only once.
    """
    terms = dict(later.terms)
    for unknown, factor in earlier.terms.items():
        if not loop.contains(unknown.loop):
            terms[unknown] = terms.get(unknown, 0) - factor
        elif unknown.loop is loop and unknown.counts and terms.get(unknown) == factor:
            if unknown.high == unknown.low:
                return None
            terms[Unknown(1, unknown.high - unknown.low, None)] = terms.pop(unknown)
        else:
            terms[Unknown(unknown.low, unknown.high, None)] = -factor
    return Affine(later.constant - earlier.constant, {u: f for u, f in terms.items() if f})


def _may_lie_in(number: Affine, low: int, high: int) -> bool:
    """Whether `number` may lie between `low` and `high`, both included.

    Two tests can rule that out. The number's bounds may miss the interval. Or they may miss it
    modulo one of the number's factors: `64 * i + 32` is never between 0 and 31.
    """
    least, most = number.bounds
    if most < low or least > high:
        return False
    for modulus in map(abs, number.terms.values()):
        rest = {unknown: factor for unknown, factor in number.terms.items() if factor % modulus}
        least, most = Affine(number.constant, rest).bounds
        if (most - low) // modulus < -((high - least) // modulus):
            return False
    return True


def footprint_of(op: vpto.Access, addresses: Addresses, lanes: LaneBounds) -> Footprint:
    start = addresses.at(op.base)
    if op.displacement:
        steps, size = op.displacement
        if isinstance(op, vpto.Strided) and addresses.of(steps).bounds[0] < 0:
            return EVERYTHING  # The chip reads the stride as unsigned.
        start = start.plus(addresses.of(steps), size)
    match op:
        case vpto.Indexed() if (largest := lanes.largest(op.indices)) is not None:
            size = op.base.type.element.size
            reach = largest + BLOCK_BYTES if isinstance(op, vpto.Vgatherb) else (largest + 1) * size
            return Footprint(start, min(reach, op.needed) if isinstance(op, vpto.Load) else reach)
        case vpto.Load():
            return Footprint(start, op.needed)
        case vpto.Vldas():  # It reads the first bytes of the load that follows.
            users = op.result.users
            needs = [each.needed if isinstance(each, vpto.Load) else BLOCK_BYTES for each in users]
            return Footprint(start, min(max(needs, default=0), BLOCK_BYTES))
        case vpto.Vsts() if op.distribution.family != "1PT":
            unit = op.distribution.unit
            active = -(-active_bits(op.mask) // unit)
            return Footprint(start, active * unit * op.span // REGISTER_BYTES)
        case vpto.Distributed() | vpto.Packed():
            return Footprint(start, op.span)
        case vpto.Strided():
            least, stride = addresses.of(op.block_stride).bounds
            blocks = -(-active_bits(op.mask) // BLOCK_BYTES)
            reach = ((blocks - 1) * (stride if least >= 0 else 0xFFFF) + 1) * BLOCK_BYTES
            return Footprint(start, reach if blocks else 0)
        case vpto.Vstus():  # It also writes what the stream's last store has left over.
            held = _held_bytes(op.state, addresses)
            return Footprint(
                start._replace(constant=start.constant - held), held + _stored(op, addresses)
            )
        case vpto.Pstu():
            held = _held_bytes(op.state, addresses)
            return Footprint(start._replace(constant=start.constant - held), held + op.span)
        case vpto.Counted():  # Only the run knows how far its stream has come.
            return Footprint(start, UB_BYTES)
        case vpto.Vstas():
            held = _held_bytes(op.state, addresses)
            return Footprint(start._replace(constant=start.constant - held), held)
    assert isinstance(op, vpto.Indexed)
    return Footprint(start, op.span)


def _stored(op: vpto.Vstus, addresses: Addresses) -> int:
    return min(max(addresses.of(op.count).bounds[1], 0) * op.base.type.element.size, REGISTER_BYTES)


def _held_bytes(state: Value[Any], addresses: Addresses) -> int:
    """The most bytes that a stream of unaligned stores may have buffered and not yet written."""
    held = 0
    for _ in range(BLOCK_BYTES):
        if not isinstance(op := state.owner, vpto.Vstus):
            break
        held, state = held + _stored(op, addresses), op.state
    return min(held if isinstance(state.owner, vpto.InitAlign) else BLOCK_BYTES, BLOCK_BYTES - 1)


def active_bits(mask: Value[Any], depth: int = 4) -> int:
    """A number of leading bits after which the mask is certainly inactive."""
    op, size = mask.owner, mask.type.width // 8
    if isinstance(op, vpto.Pattern):
        lanes = vpto.pattern_lanes(op.pattern, mask.type.lanes)
        return (lanes[-1] + 1) * size if lanes else 0
    if (
        isinstance(op, vpto.Plt)
        and (count := arith.constant_int(op.count)) is not None
        and count >= 0
    ):
        return min(count * size, REGISTER_BYTES)
    if depth and isinstance(op, vpto.Pbitcast | vpto.Pand):
        return min(active_bits(each, depth - 1) for each in op.operands)
    return REGISTER_BYTES


def writes_every_byte(op: vpto.Access) -> bool:
    """Whether the op is a store that surely writes every byte of its footprint."""
    if not isinstance(op, vpto.Vsts):
        return False
    maker = op.mask.owner
    is_prefix = isinstance(maker, vpto.Pattern) and not maker.pattern.startswith("PAT_M")
    return is_prefix and op.mask.type.width <= 8 * op.distribution.unit


def reads_every_byte(op: vpto.Access) -> bool:
    return isinstance(op, vpto.Vldsx2 | vpto.Vldus) or (
        isinstance(op, vpto.Vlds) and op.distribution.family != "DS"
    )
