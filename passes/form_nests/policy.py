"""What each target can hold in one nest. Everything else about forming nests is shared."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from tilec.analysis.dataflow import has_tensors, slice_of
from tilec.analysis.fusion import IterationSpace
from tilec.analysis.shapes import Shapes
from tilec.dialects import array, scf
from tilec.dialects.array.combiners import ONLINE_RULES
from tilec.dialects.array.nest import Nest
from tilec.dialects.array.schedule import SCHEDULE, Schedule, Variant
from tilec.dialects.func import Func
from tilec.dialects.module import target_of

#: The longest row that a program may hold in registers.
MAX_RESIDENT = 32768
#: Up to these lengths, holding a row beats walking it, along the last axis and along another.
_ALWAYS_RESIDENT, _ALWAYS_RESIDENT_ACROSS = 16384, 512
#: Up to this length, a row also leaves registers for the results of the columns.
_ALWAYS_PERSISTENT = 8192
#: One program scans a row of this length quickly enough.
_SHORT_SCAN = 4096
#: So many rows fill the GPU without splitting any.
_ENOUGH_ROWS = 65536


class ChainLimit(NamedTuple):
    """Each sweep computes again what it needs, so a long chain of ops is cut into parts."""

    length: int
    #: What a reduction adds to the length of a chain, and what any other op does.
    reduction: int
    other: int
    #: Whether each op counts as following from the one before it in the text.
    is_textual: bool = False


class AscendPolicy:
    """A kernel is one launch, whose blocks cannot wait for each other. So it is one nest, which
    computes a tensor again wherever it needs it. `array-to-tile` asks for cuts if that fails."""

    chains = ChainLimit(8, reduction=1, other=0, is_textual=True)
    #: The vector unit is the bottleneck, and `recentre` costs it more than the sweep that it saves.
    online_rules = ("rescale",)
    #: For `compose-indices`. A view is one transfer and a gather many, so stores are cut freely.
    most_parts, cuts_beside_reductions = 24, True
    reduces_several_axes, has_narrow_indices, reads_back = False, True, False

    def flattens(self, op: scf.If, shapes: Shapes) -> bool:
        return has_tensors(op)


class GpuPolicy:
    """A nest is a launch. It has one iteration space, and each of its tensors has one placement."""

    chains = ChainLimit(128, reduction=20, other=1)
    #: For `compose-indices`. Parts of different shapes are launches of their own.
    most_parts, cuts_beside_reductions = 8, False
    reduces_several_axes, has_narrow_indices, reads_back = True, False, True

    def __init__(self, function: Func, plain: bool = False) -> None:
        self.schedule = Schedule(SCHEDULE.get(function.attrs) or Schedule.AUTO)
        #: The fallback computes each reduction as it is written.
        self.online_rules = () if self.schedule is Schedule.SCALAR else tuple(ONLINE_RULES)
        #: Whether a nest may reduce both along its rows and down its columns.
        self.two_way = self.schedule is Schedule.AUTO and not plain

    def holds(self, op: scf.If | scf.For, shapes: Shapes) -> bool:
        """Whether a kernel can run this control flow, given that it has no effects."""
        spaces = (IterationSpace.of(each, shapes) for each in op.find(array.Reduce))
        return all(map(self._is_resident, spaces)) and not op.find(array.Scan)

    def flattens(self, op: scf.If, shapes: Shapes) -> bool:
        return not self.holds(op, shapes) and all(
            each.terminator or isinstance(each, array.Read) or (each.pure and not each.may_trap)
            for each in op.walk()[1:]
        )

    def _is_resident(self, space: IterationSpace) -> bool:
        """Whether every variant holds whole rows, so that reductions can stand in control flow."""
        if self.schedule is not Schedule.AUTO:
            return self.schedule is Schedule.ROW_VECTOR
        size, is_last = _row_length(space), all(n < space.reduced[0] for n in space.parallel)
        longest = _ALWAYS_RESIDENT if is_last else _ALWAYS_RESIDENT_ACROSS
        return size is not None and size <= longest

    def verdicts(self, nest: Nest, space: IterationSpace) -> dict[Variant, str | None]:
        """The schedule's variants in order of preference, each with None or why it is left out."""
        if not space.reduced:
            return {Variant.ELEMENTWISE: None}
        if nest.find(array.Scan):
            size = _row_length(space)
            obstacles = {
                "only the auto schedule splits rows": self.schedule is not Schedule.AUTO,
                f"a row of {size} is short": size is not None and size <= _SHORT_SCAN,
                "one scan needs the result of another": scans_chain(nest),
                "a value that a whole row reads is updated in place": _updates_shared(nest),
            }
            why = next((reason for reason, holds in obstacles.items() if holds), None)
            return {Variant.SPLIT: why, Variant.SCANNING: None}
        if self.schedule is not Schedule.AUTO:
            is_vector = self.schedule is Schedule.ROW_VECTOR
            return {Variant.ROW_VECTOR if is_vector else Variant.SCALAR: None}
        size = _row_length(space)
        rows = math.prod(space.shape[axis].size or 1 for axis in space.parallel)

        def because(reason: str, holds: bool) -> str | None:
            return reason if holds else None

        long = because(f"a row of {size} does not fit the registers", (size or 0) > MAX_RESIDENT)
        short = because(f"a row of {size} always fits the registers", self._is_resident(space))
        whole = because(
            f"a row of {size} fills one block", size is not None and size.bit_count() < 2
        )
        busy = because(f"{rows} rows keep the GPU busy", rows >= _ENOUGH_ROWS)
        races = because("a value that a whole row reads is updated in place", _updates_shared(nest))
        if nest.along:  # Only these two hand on partial results for each column.
            is_nested = any(op.parent is not nest.body for op in nest.find(array.Reduce))
            is_held = is_nested or (size or 0) <= _ALWAYS_PERSISTENT
            return {Variant.PERSISTENT: long, Variant.SPLIT: short if is_held else None}
        return {
            Variant.TWO_PIECES: long or whole,
            Variant.RESIDENT: long,
            Variant.SPLIT: short or busy or races,
            Variant.LOOPED: short,
        }


Policy = AscendPolicy | GpuPolicy


def policy_of(function: Func) -> Policy:
    return GpuPolicy(function) if target_of(function) == "triton" else AscendPolicy()


def _row_length(space: IterationSpace) -> int | None:
    sizes: Sequence[int | None] = [space.shape[axis].size for axis in space.reduced]
    return None if None in sizes else math.prod(each or 0 for each in sizes)


def scans_chain(nest: Nest) -> bool:
    scans = nest.find(array.Scan)
    needed = slice_of(op.source for op in scans)
    return any(op.result in needed for op in scans)


def _updates_shared(nest: Nest) -> bool:
    """Whether one program of a split row could overwrite a value that another has yet to load."""
    placements, sinks = nest.placements(), nest.find(array.Sink)
    reduced = [sink for sink in sinks if set(nest.reduced).isdisjoint(placements[sink.value])]
    # Only one program writes a row's own values, so what only those need is safe.
    shared = slice_of(each for sink in sinks if sink not in reduced for each in sink.tensors)
    loaded = {load.buffer for load in nest.find(array.Load) if load.result in shared}
    return any(sink.buffer in loaded for sink in reduced)
