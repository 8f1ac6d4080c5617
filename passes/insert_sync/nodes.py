"""What ordering needs to know of an op, or of a whole branch or loop.

An agent is a pipe or a flag, and it knows of some ops that they are done. A set passes all that a
pipe knows and has issued to a flag, a wait passes what the flag knows to a pipe, and a barrier
passes it from a pipe to itself. No agent ever forgets. A set of agents is a bit mask.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from tilec.analysis.effects import BlockSet
from tilec.analysis.windows import Window
from tilec.arch import Pipe
from tilec.dialects.interfaces import PipeOp
from tilec.dialects.pto.common import EVENT_IDS, Flag
from tilec.ir import Op, Value

#: The agents with the first numbers.
PIPES: list[Pipe] = [pipe for pipe in Pipe if pipe is not Pipe.ALL]
NUMBERS = {pipe: number for number, pipe in enumerate(PIPES)}
ALL_PIPES = (1 << len(PIPES)) - 1


@cache
def agent_of(flag: Flag) -> int:
    source, destination, event = flag
    pair = NUMBERS[source] * len(PIPES) + NUMBERS[destination]
    return len(PIPES) + pair * len(EVENT_IDS) + event


def members(agents: int) -> list[int]:
    found = []
    while agents:
        found.append(agents.bit_length() - 1)
        agents ^= 1 << found[-1]
    return found


@dataclass(eq=False, slots=True)
class Touch:
    """One access of one op. Those that cover the same known blocks are one object."""

    extent: BlockSet
    writes: bool
    #: The op and operand of an access that lies somewhere in its extent.
    source: tuple[PipeOp, Value[Any]] | None = None
    #: The part of its memory that the access touches, computed on demand.
    window: Window | None = None


class AccessGroup(NamedTuple):
    """Accesses of one pipe that stand in the same relation to the ends of their node."""

    pipe: int
    #: Among a node's entries, the agents whose knowledge at its start reaches the accesses. Among
    #: its exits, the agents that know at its end that the accesses are done.
    agents: int
    touches: Iterable[Touch]


class Node(NamedTuple):
    """The ops from `first` to `last` of a block. All that it says holds on every path through them."""

    first: Op
    last: Op
    entries: Sequence[AccessGroup] = ()
    exits: Sequence[AccessGroup] = ()
    #: Pairs of agents, (listener, speaker). At the node's end the listener knows all that the
    #: speaker knew and had issued at its start.
    messages: Sequence[tuple[int, int]] = ()
    #: The flags that this pass has used inside it.
    flags: frozenset[Flag] = frozenset()


def sequence(first: Op, last: Op, nodes: Sequence[Node], visible: int) -> Node:
    """One node that stands for these in sequence. It mentions only the `visible` agents."""
    heard: dict[int, int] = defaultdict(int)
    entries: dict[Hashable, dict[Touch, None]] = defaultdict(dict)
    for node in nodes:
        for pipe, agents, touches in node.entries:
            reached = agents | heard[pipe]
            for agent in members(agents):
                reached |= heard[agent]
            entries[pipe, reached & visible].update(dict.fromkeys(touches))
        for listener, news in [(to, heard[by] | 1 << by) for to, by in node.messages]:
            heard[listener] |= news

    told: dict[int, int] = defaultdict(int)
    exits: dict[Hashable, dict[Touch, None]] = defaultdict(dict)
    for node in reversed(nodes):
        for pipe, agents, touches in node.exits:
            reached = agents | told[pipe]
            for agent in members(agents):
                reached |= told[agent]
            exits[pipe, reached & visible].update(dict.fromkeys(touches))
        for speaker, audience in [(by, told[to] | 1 << to) for to, by in node.messages]:
            told[speaker] |= audience

    messages = [
        (listener, speaker)
        for listener, speakers in heard.items()
        if visible >> listener & 1
        for speaker in members(speakers & visible)
    ]
    flags = frozenset().union(*(node.flags for node in nodes))
    return Node(first, last, _groups(entries), _groups(exits), messages, flags)


def _groups(touches: dict[Any, dict[Touch, None]]) -> list[AccessGroup]:
    return [AccessGroup(pipe, agents, each) for (pipe, agents), each in touches.items()]


def either(one: Node, other: Node) -> Node:
    """One of two nodes, which stand for the same ops."""
    return Node(
        one.first,
        one.last,
        [*one.entries, *other.entries],
        [*one.exits, *other.exits],
        sorted(set(one.messages).intersection(other.messages)),
        one.flags | other.flags,
    )
