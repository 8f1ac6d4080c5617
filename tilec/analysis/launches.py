"""Groups a function's sinks into launches.

A launch is a run of consecutive sinks of one block that fit one loop nest. It runs where its last
sink stands, computes everything that they need from loads, and then writes. Control flow that holds
a sink belongs to the host, and any other to the launches that use its results.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from tilec.analysis.fusion import Conflict, Extension, Nest
from tilec.analysis.shapes import Shapes
from tilec.dialects import array
from tilec.dialects.func import Func
from tilec.ir import Block, Op, Value


def host_ops(function: Func) -> set[Op]:
    """The function, and the ops with regions that hold a sink."""
    found: set[Op] = {function}
    for sink in function.find(array.Sink):
        op = sink.parent_op
        while op is not None and op not in found:
            found.add(op)
            op = op.parent_op
    return found


def loads_in(placements: dict[Value, Any]) -> list[array.Load]:
    return [value.owner for value in placements if isinstance(value.owner, array.Load)]


class _Group:
    """A launch that grows upwards. Its sinks are in reverse until it is complete."""

    def __init__(self, nest: Nest, order: dict[Op, int]) -> None:
        self.nest = nest
        self._order = order
        self._written: set[Value] = set()
        self._last_read: dict[Value, int] = {}

    def take(self, extension: Extension) -> None:
        self.nest.extend(extension)
        self._written.add(extension.sink.buffer)
        for load in loads_in(extension.placements):
            self._last_read[load.buffer] = max(
                self._place(load), self._last_read.get(load.buffer, 0)
            )

    def _place(self, op: Op) -> int:
        # An op with no number was just made by a cut, and is a load that follows its store.
        return self._order.get(op, len(self._order))

    def try_adding(self, sink: array.Sink) -> bool:
        is_read_later = self._last_read.get(sink.buffer, -1) >= self._place(sink)
        if is_read_later or sink.buffer in self._written:
            return False
        extension = self.nest.extension(sink)
        if (extension is None or extension.conflicts) and self.nest.space.axis is None:
            # Sinks that need no reduction may fit the nest of one that does.
            wider = Nest.around(sink, self.nest.shapes)
            if wider.space.axis is None or not all(map(wider.try_adding, self.nest.sinks)):
                return False
            if (extension := wider.extension(sink)) and not extension.conflicts:
                self.nest = wider
        if extension is None or extension.conflicts:
            return False
        self.take(extension)
        return True


def form_groups(function: Func, shapes: Shapes, resolve: Callable[[Conflict], None]) -> list[Nest]:
    """The launches, in the order of the text.

    `resolve` is called where a sink does not fit a nest even alone. It must give the use a value
    that does fit, or raise. Sinks that it adds earlier in the block are grouped in their turn.
    """
    order = {op: number for number, op in enumerate(function.body.walk())}
    hosts = host_ops(function)

    def group_block(block: Block) -> Iterator[_Group]:
        group: _Group | None = None
        op = block.last
        while op is not None:
            if op in hosts:
                group = None
                for region in reversed(op.regions):
                    yield from group_block(region)
            elif isinstance(op, array.Sink) and not (group and group.try_adding(op)):
                group = _Group(Nest.around(op, shapes), order)
                while (extension := group.nest.extension(op)) and extension.conflicts:
                    for conflict in extension.conflicts:
                        resolve(conflict)
                assert extension is not None
                group.take(extension)
                yield group
            op = op.prev

    nests = [group.nest for group in reversed(list(group_block(function.body)))]
    for nest in nests:
        nest.sinks.reverse()
    return nests


def refuse(conflict: Conflict) -> None:
    use = conflict.use
    raise use.user.error(f"uses {use.value}, which no launch can compute from buffer arguments")
