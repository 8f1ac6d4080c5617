"""Warns of a pinned buffer that overwrites a part of another one that is still needed.

Two buffers at one address are a way to pass data, and so is a small buffer that fills a part of a
large one. Any other overlap of live data is most likely a wrong address.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations

from tilec.analysis.effects import Effects
from tilec.dialects.func import Func
from tilec.dialects.interfaces import Allocation, root_of
from tilec.ir import READ, SCRATCH, WRITE, Effect, Op
from tilec.ir.diagnostics import warn


class Pins:
    def __init__(self, kernel: Func) -> None:
        spans = {op: _span(op) for op in kernel.find(Allocation) if op.address is not None}
        #: For each op, the pinned buffers that it touches: how, which of their blocks, and
        #: whether those are certain. A run-time offset makes them a guess, which warns of nothing.
        self._accesses: dict[Op, list[tuple[Op, Effect, int, bool]]] = defaultdict(list)
        for op, accesses in Effects(kernel).accesses.items() if len(spans) > 1 else ():
            for extent, effect, operand, is_exact in sorted(
                accesses, key=lambda a: READ not in a.effect
            ):
                owner = operand and root_of(operand).owner
                if isinstance(owner, Allocation) and owner in spans and effect != SCRATCH:
                    self._accesses[op].append((owner, effect, extent.blocks, is_exact))
        read = {pin for each in self._accesses.values() for pin, how, *_ in each if READ in how}
        #: For each pinned buffer, those that a write to it may spoil.
        self._victims: dict[Op, list[Op]] = defaultdict(list)
        for (writer, ours), (victim, theirs) in permutations(spans.items(), 2):
            shared = range(max(ours.start, theirs.start), min(ours.stop, theirs.stop))
            only_fills = shared in (ours, theirs) and writer not in read
            is_beside = writer.results[0].type.space is victim.results[0].type.space
            if shared and is_beside and ours != theirs and not only_fills:
                self._victims[writer].append(victim)

    def warn_of_overlaps(self, trace: Sequence[Op]) -> None:
        """Follows a run, given as the ops that it executed."""
        held: dict[Op, int] = defaultdict(int)
        spoiled: dict[Op, dict[tuple[Op, Op], int]] = defaultdict(dict)
        for op in trace if self._victims else ():
            for pin, effect, blocks, is_exact in self._accesses.get(op, ()):
                for (writer, other), lost in spoiled[pin].items():
                    if READ in effect and is_exact and lost & blocks:
                        _warn(writer, other, pin, op)
                    spoiled[pin][writer, other] = lost & ~blocks
                if WRITE in effect:
                    held[pin] |= blocks
                    for victim in self._victims.get(pin, ()) if is_exact else ():
                        earlier = spoiled[victim].get((op, pin), 0)
                        spoiled[victim][op, pin] = earlier | held[victim] & blocks


def _span(op: Allocation) -> range:
    start = op.address or 0
    return range(start, start + op.results[0].type.nbytes)


def _warn(writer: Op, pin: Op, victim: Op, reader: Op) -> None:
    def describe(op: Op) -> str:
        assert isinstance(op, Allocation)
        return f"{op.results[0]} (bytes {_span(op).start}..{_span(op).stop})"

    warn(
        writer.loc,
        f"'{writer.name}' op writes {describe(pin)}, which overlaps {describe(victim)} in part, "
        f"and '{reader.name}' reads that at line {reader.loc.line}",
    )
