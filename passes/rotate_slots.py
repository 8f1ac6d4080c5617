"""Makes the slots of a multi-buffer tile constants, so that `insert-sync` can tell them apart.

Trips that use different slots can then overlap.

    scf.for %i = 0 to %n step 1 {             scf.for %i = 0 to %n step 2 {
      %slot = arith.remui %i, 2         ->      pto.multi_tile_get %m[0]  ...
      pto.multi_tile_get %m[%slot]  ...         scf.if %i + 1 < %n { pto.multi_tile_get %m[1]  ... }
    }                                         }
"""

from __future__ import annotations

import math
from typing import NamedTuple

from tilec.analysis.affine import Arithmetic
from tilec.dialects import arith, scf
from tilec.dialects.func import Func
from tilec.dialects.pto.tiles import MultiTileGet
from tilec.ir import Builder, function_pass
from tilec.passes.double_buffer import Mapping, append_trips

#: The most copies of one loop's body.
_MAX_PERIOD = 16


class _Rotation(NamedTuple):
    """The slot `(first + advance * trip) % slots`."""

    first: int
    advance: int
    slots: int

    @property
    def period(self) -> int:
        return self.slots // math.gcd(self.slots, self.advance)

    def at(self, trip: int) -> int:
        return (self.first + self.advance * trip) % self.slots


@function_pass("rotate-slots")
def rotate_slots(function: Func) -> None:
    """Writes a loop's body out once for each slot that its `pto.multi_tile_get`s go through.

    The slot must be a remainder of a sum of constants and a multiple of the counter, and the loop
    must start and step by constants. Any other slot stays, and counts as the whole tile.
    """
    if function.find(MultiTileGet):
        for loop in sorted(function.find(scf.For), key=lambda each: len(each.find(scf.For))):
            _write_out(loop)


def _write_out(loop: scf.For) -> None:
    arithmetic = Arithmetic()
    found = {get: _rotation(get, loop, arithmetic) for get in loop.find(MultiTileGet)}
    rotations = {get: each for get, each in found.items() if each}
    period = math.lcm(*(each.period for each in rotations.values()))
    if period > _MAX_PERIOD:
        return
    builder = Builder.before(loop)
    trips: list[Mapping] = [{} for _ in range(1, period)]
    for get, rotation in rotations.items():
        remainder, get.slot = get.slot, arith.constant(builder, rotation.at(0))
        for trip, mapping in enumerate(trips, 1):
            mapping[get.slot] = arith.constant(builder, rotation.at(trip))
        if not remainder.users and isinstance(remainder.owner, arith.IntBinary):
            remainder.owner.erase()
    append_trips(loop, trips)


def _rotation(get: MultiTileGet, loop: scf.For, arithmetic: Arithmetic) -> _Rotation | None:
    remainder = get.slot.owner
    if not isinstance(remainder, arith.RemUI | arith.RemSI) or loop.induction.type.width < 64:
        return None
    count, dividend = arith.constant_int(remainder.rhs), arithmetic.of(remainder.lhs)
    if not count or not 0 < count <= get.source.type.count or arithmetic.of(loop.step).terms:
        return None
    if len(dividend.terms) != 1 or dividend.bounds.low < 0:
        return None
    ((unknown, advance),) = dividend.terms.items()
    is_trip = unknown.counts and unknown.loop is loop
    return _Rotation(dividend.constant, advance, count) if is_trip else None
