"""Decides the flags and barriers of one block.

The nodes are numbered from 1. Each agent has a clock, which gives for every agent the last node
after which that one's word has reached it. One pass orders each node after the earlier ones. In a
loop, a second pass goes on counting, and orders each node after all those of the first: whatever
orders two neighbouring iterations orders those further apart too.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from tilec.analysis.effects import BlockSet
from tilec.dialects.pto.common import Flag, FlagOp, SetFlag, WaitFlag
from tilec.passes.insert_sync.nodes import PIPES, AccessGroup, Node, Touch, members

Clock = dict[int, int]

#: After so many earlier accesses have been proved apart from one, the rest count as hazards.
#: The sync that follows orders them all, which keeps the pass linear.
_MAX_PROOFS = 48
#: Flags within an iteration take turns on so many ids, and leave the rest to those between two.
_ROTATING_IDS = 4
_SILENCE: Clock = {}


@dataclass(slots=True)
class SyncPoint:
    """A node, with what is to be inserted around it."""

    node: Node
    flags_before: list[tuple[type[FlagOp], Flag]] = field(default_factory=list)
    barriers: list[int] = field(default_factory=list)
    sets_after: list[Flag] = field(default_factory=list)
    #: For each of its waits within the iteration: the two pipes, and the node that the set follows.
    links: list[tuple[int, int, int]] = field(default_factory=list)


class Sweep:
    """One walk over a list of nodes, which decides the sync that goes between them.

    `ids` gives the flags that are free for a pair of pipes. `meet` says whether an earlier and a
    later access to overlapping extents may share a byte, in one iteration or in two.
    """

    def __init__(
        self,
        nodes: list[Node],
        ids: Callable[[int, int], list[Flag]],
        meet: Callable[[Touch, Touch, bool], bool],
    ) -> None:
        self.steps = [SyncPoint(node) for node in nodes]
        self._ids = ids
        self._meet = meet
        #: Never changed in place, so that `_history` can share it.
        self._clocks: dict[int, Clock] = {}
        #: The clocks after each node.
        self._history = [self._clocks]
        #: By extent, then by pipe, whether they write, and the agents that know them done.
        self._accesses: dict[BlockSet, dict[tuple[int, bool, int], list[tuple[int, Touch]]]] = {}
        #: The node after which each flag that has been used may be set again.
        self._free_after: dict[Flag, int] = {}
        #: The node that the set of each flag to the next iteration follows.
        self._carried: dict[Flag, int] = {}
        #: Per pipe and node: the last node that a barrier must separate from it.
        self._gaps: dict[int, dict[int, int]] = {}

    @property
    def carried_flags(self) -> list[Flag]:
        return list(self._carried)

    def run(self, *, repeats: bool) -> None:
        for number, step in enumerate(self.steps, 1):
            self._visit(step, number)
            for flag in step.node.flags:
                self._free_after[flag] = number
            for pipe, knowers, touches in step.node.exits:
                for touch in touches:
                    kinds = self._accesses.setdefault(touch.extent, {})
                    kinds.setdefault((pipe, touch.writes, knowers), []).append((number, touch))
        if repeats:
            length = len(self.steps)
            for number, step in enumerate(self.steps, length + 1):
                for source, destination, after in step.links:
                    self._hear(destination, source, after + length)
                self._visit(step, number)
            for flag, after in self._carried.items():
                self.steps[after - 1].sets_after.append(flag)
        for pipe, gaps in self._gaps.items():
            for number in _fewest_barriers(gaps, len(self.steps)):
                self.steps[number - 1].barriers.append(pipe)

    def _visit(self, step: SyncPoint, now: int) -> None:
        node, length = step.node, len(self.steps)
        hazards: list[tuple[int, int, int, AccessGroup]] = []
        for group in node.entries:
            self._find_hazards(group, now, hazards)
        if len(hazards) > 1:
            # Resolve hazards between pipes before those within one, and late ops before early ones,
            # because the flags for those may make the rest unnecessary.
            hazards.sort(
                key=lambda h: (h[1] == h[3].pipe, -h[0], h[2].bit_count(), h[3].agents.bit_count())
            )
        is_stale = False
        for number, source, knowers, group in hazards:
            if is_stale and _done(self._clock_of(group, now), source, knowers) >= number:
                continue
            if source == group.pipe:
                gaps = self._gaps.setdefault(source, {})
                key, last = (now - length, number - length) if now > length else (now, number)
                gaps[key] = max(last, gaps.get(key, last))
            elif now > length:
                self._link_iterations(source, group.pipe, number, now - length)
                is_stale = True
            else:
                self._link(source, group.pipe, number, now)
                is_stale = True
        if node.messages:
            before, after = self._clocks, dict(self._clocks)
            for listener, speaker in node.messages:
                old = after.get(listener, _SILENCE)
                after[listener] = _merged(old, before.get(speaker, _SILENCE), speaker, now - 1)
            self._clocks = after
        self._history.append(self._clocks)

    def _clock_of(self, group: AccessGroup, now: int) -> Clock:
        """The clock that says which earlier nodes are done when this group's accesses start."""
        clock = self._clocks.get(group.pipe, _SILENCE)
        for agent in members(group.agents):
            clock = _merged(clock, self._clocks.get(agent, _SILENCE), agent, now - 1)
        return clock

    def _find_hazards(
        self, group: AccessGroup, now: int, hazards: list[tuple[int, int, int, AccessGroup]]
    ) -> None:
        """Adds the last node of each kind that the group must follow and is not known to."""
        clock, own, carried = self._clock_of(group, now), 1 << group.pipe, now > len(self.steps)
        latest: dict[tuple[int, int], int] = {}
        for touch in group.touches:
            for extent in touch.extent.overlapping:
                kinds = self._accesses.get(extent)
                if kinds is None:
                    continue
                for (source, writes, knowers), accesses in kinds.items():
                    if knowers & own or not (writes or touch.writes):
                        continue
                    done = latest.get((source, knowers)) or _done(clock, source, knowers)
                    for proofs, (number, other) in enumerate(reversed(accesses)):
                        if number <= done:
                            break
                        is_vague = touch.source and other.source and proofs < _MAX_PROOFS
                        if not is_vague or self._meet(other, touch, carried):
                            latest[source, knowers] = number
                            break
        hazards += [(number, *kind, group) for kind, number in latest.items()]

    def _hear(self, listener: int, speaker: int, after: int) -> None:
        """Updates the listener's clock for a wait on a flag that was set after that node."""
        news = self._history[after].get(speaker, _SILENCE)
        clock = _merged(self._clocks.get(listener, _SILENCE), news, speaker, after)
        self._clocks = {**self._clocks, listener: clock}

    def _flags(self, source: int, destination: int, now: int) -> tuple[list[Flag], Flag]:
        """The flags that may stay up across nodes, and one for a set right before its wait."""
        flags = self._ids(source, destination)
        if not flags:
            raise self.steps[now - 1].node.first.error(
                f"needs a flag from {PIPES[source]} to {PIPES[destination]}, but the function's "
                "own flags use every id of that pair"
            )
        return flags[:-1], flags[-1]

    def _link(self, source: int, destination: int, after: int, now: int) -> None:
        """Adds a flag from the node `after` to the node `now`, within one iteration.

        If every id is in use at `after`, the set moves down to where one becomes free.
        """
        lasting, brief = self._flags(source, destination, now)
        step, free_after = self.steps[now - 1], self._free_after
        # Best is an id whose last wait the source knows to be over, since it may run far ahead.
        over = min(after, self._history[after].get(source, _SILENCE).get(destination, 0))
        flag = next((f for f in lasting[:_ROTATING_IDS] if free_after.get(f, 0) <= over), None)
        for choice in lasting[:_ROTATING_IDS], lasting:
            if choice and (flag is None or free_after.get(flag, 0) > after):
                flag = min(choice, key=lambda each: free_after.get(each, 0))
        if flag is None or free_after.get(flag, 0) >= now:
            flag, after = brief, now - 1
        after = max(after, min(free_after.get(flag, 0), now - 1))
        if flag is brief:
            step.flags_before.append((SetFlag, flag))
        else:
            self.steps[after - 1].sets_after.append(flag)
        step.flags_before.append((WaitFlag, flag))
        step.links.append((source, destination, after))
        free_after[flag] = now
        self._hear(destination, source, after)

    def _link_iterations(self, source: int, destination: int, after: int, number: int) -> None:
        """Adds a flag from the node `after` to the node `number` of the next iteration."""
        lasting, brief = self._flags(source, destination, number)
        step, after = self.steps[number - 1], max(after, number)
        unused = [f for f in lasting if f not in self._free_after and f not in self._carried]
        earlier = [f for f in self._carried if f in lasting]
        if unused:
            self._carried[unused[0]] = after
            step.flags_before.append((WaitFlag, unused[0]))
        elif earlier:
            # No id is left, so the latest flag between these pipes is set later, and serves both
            # hazards.
            after = self._carried[earlier[-1]] = max(after, self._carried[earlier[-1]])
        else:
            step.flags_before += [(SetFlag, brief), (WaitFlag, brief)]
            after = len(self._history) - 1
        self._hear(destination, source, after)


def _merged(clock: Clock, news: Clock, speaker: int, after: int) -> Clock:
    merged = dict(clock)
    for agent, number in news.items():
        if number > merged.get(agent, -1):
            merged[agent] = number
    if after > merged.get(speaker, -1):
        merged[speaker] = after
    return merged


def _done(clock: Clock, pipe: int, knowers: int) -> int:
    """The last node whose accesses of this kind are known to be done."""
    done = clock.get(pipe, 0)
    if knowers:
        for agent in members(knowers):
            done = max(done, clock.get(agent, 0))
    return done


def _fewest_barriers(gaps: dict[int, int], length: int) -> list[int]:
    """The nodes to put a barrier before, so that one stands after `gaps[n]` and before each `n`.

    A number below 1 is a node of the iteration before.
    """
    chosen: list[int] = []
    for number in sorted(gaps):
        if not chosen or gaps[number] >= chosen[-1]:
            chosen.append(number)
    if len(chosen) > 1:
        wrapped = chosen[-1] - length
        if all(last < wrapped for number, last in gaps.items() if number < chosen[1]):
            del chosen[0]
    return chosen
