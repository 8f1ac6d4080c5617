"""Groups a function's sinks into launches.

A launch is a run of consecutive sinks of one block that fit one loop nest. It runs where its last
sink stands, computes everything that they need from loads, and then writes. Control flow that holds
a sink belongs to the host, and any other to the launches that use its results.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tilec.analysis.dataflow import canonical
from tilec.analysis.fusion import Conflict, Extension, Fusion
from tilec.analysis.shapes import Shapes
from tilec.dialects import array, scf
from tilec.dialects.func import Func
from tilec.ir import Block, Op, Value


def host_ops(function: Func, kinds: Any = array.Sink) -> set[Op]:
    """The function, and the ops with regions that hold an op of those kinds."""
    found: set[Op] = {function}
    for held in function.find(kinds):
        op = held.parent_op
        while op is not None and op not in found:
            found.add(op)
            op = op.parent_op
    return found


def _loads_in(placements: Mapping[Value, Any]) -> list[array.Read]:
    return [value.owner for value in placements if isinstance(value.owner, array.Read)]


class _Group:
    """A launch that grows upwards. Its sinks are in reverse until it is complete."""

    def __init__(self, fusion: Fusion, order: dict[Op, int], two_way: bool) -> None:
        self.fusion = fusion
        self._order, self._two_way = order, two_way
        self._written: set[Value] = set()
        self._last_read: dict[Value, int] = {}

    def take(self, extension: Extension) -> None:
        self.fusion.extend(extension)
        self._written.add(array.whole(extension.sink.buffer))
        for load in _loads_in(extension.placements):
            buffer = array.whole(load.buffer)
            self._last_read[buffer] = max(self._place(load), self._last_read.get(buffer, 0))

    def _place(self, op: Op) -> int:
        # An op with no number was just made by a cut, and is a load that follows its store.
        return self._order.get(op, len(self._order))

    def try_adding(self, sink: array.Sink) -> bool:
        buffer, is_part = array.whole(sink.buffer), isinstance(sink, array.Store) and sink.part
        is_read_later = self._last_read.get(buffer, -1) >= self._place(sink)
        if is_read_later or (buffer in self._written and not is_part):
            return False
        fusion = self.fusion
        extension = fusion.extension(sink)
        if extension is None or extension.conflicts:
            # Try the other way round: the sinks so far may fit the fusion that this sink would have
            # alone.
            fusion = Fusion.around(sink, fusion.shapes, two_way=self._two_way)
            is_new = fusion.space.reduced and fusion.space != self.fusion.space
            if not is_new or not all(map(fusion.try_adding, self.fusion.sinks)):
                return False
            extension = fusion.extension(sink)
        if extension is None or extension.conflicts or _cannot_split(fusion, extension):
            return False
        self.fusion = fusion
        self.take(extension)
        return True


def _cannot_split(fusion: Fusion, extension: Extension) -> bool:
    """Whether the extended fusion would both reduce down its columns and update a row's value.

    That is unsafe: several programs share each long row of such a fusion, and one could overwrite
    the value before another has loaded it.
    """
    if not fusion.is_two_way:
        return False
    placements = ChainMap(extension.placements, fusion.placements)
    written = {
        sink.buffer
        for sink in (*fusion.sinks, extension.sink)
        if set(fusion.space.reduced).isdisjoint(placements[canonical(sink.value)])
    }
    is_updated = bool(written) and any(load.buffer in written for load in _loads_in(placements))
    return is_updated and any(map(fusion.is_down, placements))


def group_sinks(
    function: Func, shapes: Shapes, resolve: Callable[[Conflict], None], two_way: bool
) -> list[Fusion]:
    """The launches, in the order of the text.

    `resolve` is called where a sink does not fit a fusion even alone. It must give the use a value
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
                group = _Group(Fusion.around(op, shapes, two_way=two_way), order, two_way)
                while (extension := group.fusion.extension(op)) and extension.conflicts:
                    for conflict in extension.conflicts:
                        resolve(conflict)
                assert extension is not None
                group.take(extension)
                yield group
            op = op.prev

    fusions = [group.fusion for group in reversed(list(group_block(function.body)))]
    for fusion in fusions:
        fusion.sinks.reverse()
    return fusions


def overwritten_loads(function: Func, fusions: list[Fusion]) -> list[array.Read]:
    """The loads whose buffer has changed, or is changing, when a launch that needs them runs."""
    order = {op: number for number, op in enumerate(function.body.walk())}
    writes: dict[Value, list[int]] = {}
    for sink in function.find(array.Sink):
        writes.setdefault(array.whole(sink.buffer), []).append(order[sink])
    found: dict[array.Read, None] = {}
    for fusion in fusions:
        own: dict[Value, list[object]] = {}
        for sink in fusion.sinks:
            own.setdefault(array.whole(sink.buffer), []).append(_elements(sink, sink.value, fusion))
        for load in _loads_in(fusion.placements):
            later = writes.get(array.whole(load.buffer), [])
            following = bisect_right(later, order[load])
            horizon = order[_horizon(fusion.sinks[0], load)]
            is_stale = following < len(later) and later[following] < horizon
            read = _elements(load, load.result, fusion)
            if is_stale or any(each != read for each in own.get(array.whole(load.buffer), ())):
                found[load] = None
    return list(found)


def _elements(op: array.Read | array.Sink, tensor: Value, fusion: Fusion) -> object:
    """A key that is equal for two ops only if each iteration touches the same element in both."""
    is_indexed = isinstance(op, array.Fetch | array.ScatterAdd)
    return op if is_indexed else (op.buffer, fusion.placement(tensor))


def _horizon(sink: Op, load: Op) -> Op:
    """The last op up to which a write could run between a load and the launch of its sink.

    That is the sink itself, or the end of a loop that holds the sink but not the load.
    """
    horizon, op = sink, sink.parent_op
    while op is not None and not op.contains(load):
        if isinstance(op, scf.For):
            assert op.body.last is not None
            horizon = op.body.last
        op = op.parent_op
    return horizon
