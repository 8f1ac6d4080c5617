"""The map of each on-chip memory: which buffer holds which bytes, from when to when.

Time counts steps, which are the ops that a pipe runs, in the order of the text.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any

from tilec.analysis.effects import BlockSet, Effects
from tilec.analysis.liveness import Liveness, Period, space_of
from tilec.arch import Space
from tilec.dialects.func import Func
from tilec.dialects.interfaces import Allocation, root_of
from tilec.dialects.tile import WORKSPACE
from tilec.driver.explain.memory_picture import svg
from tilec.driver.explain.topic import Entry, Section, Stages
from tilec.ir import Module
from tilec.passes.plan_memory import place_buffers
from tilec.passes.plan_memory.packing import merged

__all__ = ["describe", "render", "svg"]

_MAX_COLUMNS = 48
_MAX_ROWS = 40


def describe(stages: Stages) -> Entry:
    inputs = stages.before("plan-memory")
    if not inputs or not (peaks := _peaks(stages.lowered)):
        return {}
    # Planned again, because afterwards a view may look like a buffer of its own.
    function = _copy(inputs[-1])
    liveness = place_buffers(function, function.walk()) or Liveness(function)
    effects = liveness.effects
    buffers = [*_planned(liveness), *_pinned(liveness)]
    memories = {}
    for space, peak in peaks.items():
        here = [entry for each, entry in buffers if each is space]
        here.sort(key=lambda entry: (entry["address"], entry["live"]))
        limit = effects.arch.memories[space].safe_size
        memories[space.value] = {"bytes": peak, "limit": limit, "buffers": here}
    steps = [{"op": op.name, "line": op.loc.line} for op in effects.accesses]
    return {"ub_bytes": peaks.get(Space.UB, 0), "memories": memories, "steps": steps}


def _copy(function: Func) -> Func:
    """A copy that still finds its target and arch."""
    copy, module = function.clone(), function.parent_op
    inner: Any = copy
    while isinstance(module, Module):
        outer = Module()
        outer.attrs |= module.attrs
        outer.body.insert(inner)
        inner, module = outer, module.parent_op
    return copy


def _peaks(function: Func) -> dict[Space, int]:
    """The end of the highest buffer of each memory."""
    effects, peaks = Effects(function), dict[Space, int]()
    for op in effects.allocations:
        for extent, _ in effects.extents(op.results[0]):
            space = space_of(extent.memory)
            end = min(extent.end, effects.arch.memories[space].safe_size)
            peaks[space] = max(end, peaks.get(space, 0))
    return {space: peaks[space] for space in Space if space in peaks}


def _entry(op: Allocation, kind: str, address: int, size: int, live: list[Period]) -> Entry:
    name = op.results[0].name or op.results[0].hint
    return {
        "name": f"%{name}" if name else f"(line {op.loc.line})",
        "line": op.loc.line,
        "kind": "workspace" if WORKSPACE.get(op.attrs) else kind,
        "address": address,
        "bytes": size,
        "live": [list(period) for period in live],
    }


def _planned(liveness: Liveness) -> Iterator[tuple[Space, Entry]]:
    times = [liveness.time[op] for op in liveness.effects.accesses]
    memories = set(liveness.memories)
    for op in liveness.effects.allocations:
        if (buffer := op.results[0]) in memories:
            spans = liveness.spans(buffer)
            steps = ((bisect_left(times, a), bisect_right(times, b) - 1) for a, b, _ in spans)
            live = merged((first, last) for first, last in steps if first <= last)
            yield (
                buffer.type.space,
                _entry(op, "planned", op.address or 0, buffer.type.nbytes, live),
            )


def _pinned(liveness: Liveness) -> Iterator[tuple[Space, Entry]]:
    """One entry for all the buffers at one place. Live bytes count for the last to touch them."""
    effects = liveness.effects
    places: dict[BlockSet, Allocation] = {}
    place_of = {}
    for op in effects.allocations:
        for extent, _ in effects.extents(op.results[0]):
            if isinstance(extent.memory, Space):
                places.setdefault(extent, op)
                place_of[op.results[0]] = extent
    live: dict[BlockSet, list[Period]] = {extent: [] for extent in places}
    owned: dict[BlockSet, int] = {}
    for step, (user, accesses) in enumerate(effects.accesses.items()):
        for extent, _, operand, _ in accesses:
            if operand and isinstance(extent.memory, Space):
                place = place_of.get(root_of(operand), extent)
                place = extent if extent in places else place
                for other, blocks in owned.items():
                    if other.memory is extent.memory:
                        owned[other] = blocks & ~extent.blocks
                if place in places:
                    owned[place] = owned.get(place, 0) | extent.blocks
                    live[place].append((step, step))
        time = liveness.time[user]
        owned = {
            place: blocks
            for place, blocks in owned.items()
            if blocks & liveness.blocks_at(place.memory, time)
        }
        for place in owned:
            live[place].append((step, step))
    for extent, op in places.items():
        entry = _entry(op, "pinned", extent.start, extent.end - extent.start, merged(live[extent]))
        yield space_of(extent.memory), entry


def render(entry: Entry) -> list[Section]:
    return [
        _section(name, memory, entry["steps"]) for name, memory in entry.get("memories", {}).items()
    ]


def _section(name: str, memory: Entry, steps: list[Entry]) -> Section:
    size, limit, buffers = memory["bytes"], memory["limit"], memory["buffers"]
    lines = [f"{size} of {limit} bytes ({size / limit:.0%})."]
    if len(buffers) > _MAX_ROWS:
        largest = sorted(range(len(buffers)), key=lambda number: -buffers[number]["bytes"])
        lines.append(f"The {_MAX_ROWS} largest of {len(buffers)} buffers; --json has them all.")
        buffers = [buffers[number] for number in sorted(largest[:_MAX_ROWS])]
    when = f"Live (lines {steps[0]['line']} to {steps[-1]['line']})" if steps else "Live"
    rows = [
        (each["address"], each["bytes"], each["name"], each["kind"], _bar(each["live"], len(steps)))
        for each in buffers
    ]
    return Section(f"{name.upper()} map", lines, ("Address", "Bytes", "Buffer", "Kind", when), rows)


def _bar(live: list[list[int]], steps: int) -> str:
    """A character for each step, or for several if there are many."""
    width = min(steps, _MAX_COLUMNS)
    cells = ["."] * width
    for first, last in live:
        for cell in range(first * width // steps, last * width // steps + 1):
            cells[cell] = "#"
    return "".join(cells)
