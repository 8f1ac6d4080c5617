"""The variants that a launch's types leave for the launcher to choose from."""

from __future__ import annotations

import math

from tilec.analysis.fusion import Nest, Space
from tilec.analysis.launches import loads_in
from tilec.dialects.array.schedule import Schedule, Variant

#: The longest row that a program may hold in registers.
MAX_RESIDENT = 32768
#: Up to these lengths, holding a row beats walking it, along the last axis and along another.
_ALWAYS_RESIDENT, _ALWAYS_RESIDENT_ACROSS = 16384, 512
#: So many rows fill the GPU without splitting any.
_ENOUGH_ROWS = 65536


def is_resident(space: Space, schedule: Schedule) -> bool:
    """Whether every variant holds whole rows, so that reductions can stand in its control flow."""
    assert space.axis is not None
    size = space.shape[space.axis].size
    is_last = all(axis < space.axis for axis in space.parallel)
    if schedule is not Schedule.AUTO:
        return schedule is Schedule.ROW_VECTOR
    return size is not None and size <= (_ALWAYS_RESIDENT if is_last else _ALWAYS_RESIDENT_ACROSS)


def variants_for(nest: Nest, schedule: Schedule) -> list[Variant]:
    return [variant for variant, why in verdicts(nest, schedule).items() if why is None]


def verdicts(nest: Nest, schedule: Schedule) -> dict[Variant, str | None]:
    """Each variant of the schedule in order of preference, with the reason if it is left out."""
    space = nest.space
    if space.axis is None:
        return {Variant.ELEMENTWISE: None}
    if schedule is not Schedule.AUTO:
        return {Variant.ROW_VECTOR if schedule is Schedule.ROW_VECTOR else Variant.SCALAR: None}
    size = space.shape[space.axis].size
    rows = math.prod(space.shape[axis].size or 1 for axis in space.parallel)

    def because(reason: str, holds: bool) -> str | None:
        return reason if holds else None

    long = because(f"a row of {size} does not fit the registers", (size or 0) > MAX_RESIDENT)
    short = because(f"a row of {size} always fits the registers", is_resident(space, schedule))
    whole = because(f"a row of {size} fills one block", size is not None and size.bit_count() < 2)
    busy = because(f"{rows} rows keep the GPU busy", rows >= _ENOUGH_ROWS)
    races = because("a value that a whole row reads is updated in place", _updates_shared(nest))
    return {
        Variant.TWO_PIECES: long or whole,
        Variant.RESIDENT: long,
        Variant.SPLIT: short or busy or races,
        Variant.LOOPED: short,
    }


def _updates_shared(nest: Nest) -> bool:
    """Then one program of a split row could overwrite a value that another has yet to load."""
    loaded = {load.buffer for load in loads_in(nest.placements)}
    reduced = [sink for sink in nest.sinks if nest.space.axis not in nest.placement(sink.value)]
    return len(reduced) < len(nest.sinks) and any(sink.buffer in loaded for sink in reduced)
