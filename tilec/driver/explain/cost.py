"""Model cycles: the work of each pipe, the critical path, and a timeline for Perfetto."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tilec.dialects.func import Func
from tilec.dialects.pto import vpto
from tilec.driver.explain.topic import Entry, Section, Stages
from tilec.driver.launch import Launch
from tilec.driver.running import prepare_launch
from tilec.ir import CompileError
from tilec.ir.diagnostics import count
from tilec.sim.cost import TimedMachine, Timeline

_SHOWN_STEPS = 10


def timeline_of(launch: Launch, lowered: Func) -> Timeline:
    """Runs a lowered kernel, and returns the timeline of its slowest block, with the UB of all."""
    timelines: list[Timeline] = []
    launch.run(lowered, strict=True, machine_class=partial(TimedMachine, timelines=timelines))
    slowest = max(timelines, key=lambda timeline: timeline.cycles)
    return replace(slowest, ub_bytes=max(each.ub_bytes for each in timelines))


def describe(stages: Stages) -> Entry:
    if (request := stages.request) is None or stages.target == "triton":
        return {}
    try:
        launch = prepare_launch(
            stages.written, request.args, request.blocks, request.seed, request.max_steps
        )
        timeline = timeline_of(launch, stages.lowered)
    except CompileError as error:
        if request.args is not None:
            raise
        return {"cost": {"unavailable": error.diagnostics[0].message}}
    steps: dict[object, Entry] = {}
    for event in timeline.critical_path():
        name, line = event.op.name, event.op.loc.line
        first = {"line": line, "op": name, "pipe": event.track, "count": 0, "cycles": 0}
        step = steps.setdefault((line, name, event.seat), first)
        step["count"] += 1
        step["cycles"] += event.end - event.start
    cost = {
        "arguments": list(launch.origins),
        "cycles": round(timeline.cycles),
        "pipes": {pipe: round(cycles) for pipe, cycles in timeline.busy().items()},
        "critical_path": [step | {"cycles": round(step["cycles"])} for step in steps.values()],
    }
    accesses = [event.op for event in timeline.events if isinstance(event.op, vpto.Access)]
    if accesses:
        stores = sum(op.is_store for op in accesses)
        cost |= {"register_loads": len(accesses) - stores, "register_stores": stores}
    if request.timeline:
        critical = set(timeline.critical_path())
        cost["timeline"] = [
            {
                "op": event.op.name,
                "source": str(event.op.loc),
                "pipe": event.track,
                "start": round(event.start),
                "end": round(event.end),
                "critical": event in critical,
            }
            for event in timeline.events
        ]
    if stages.before("plan-memory"):
        return {"cost": cost}
    # Vector code names UB by raw addresses, so only a run shows how much of it is used.
    return {"cost": cost, "ub_bytes": timeline.ub_bytes}


def render(entry: Entry) -> list[Section]:
    cost = entry.get("cost")
    if cost is None:
        return []
    if "unavailable" in cost:
        return [
            Section(
                "Model cost",
                [f"Not estimated, because the kernel did not run: {cost['unavailable']}"],
            )
        ]

    def share(cycles: int) -> str:
        return f"{cycles / max(cost['cycles'], 1):.0%}"

    lines = [
        f"{cost['cycles']} cycles for the slowest block, by pto-isa's A2/A3 figures; not a measured time",
        f"Arguments: {'; '.join(cost['arguments']) or 'none'}",
    ]
    if "register_loads" in cost:
        loads, stores = (
            count(cost["register_loads"], "load"),
            count(cost["register_stores"], "store"),
        )
        lines.append(f"Between UB and registers: {loads} and {stores}")
    pipes = [[pipe, cycles, share(cycles)] for pipe, cycles in cost["pipes"].items()]
    steps = sorted(cost["critical_path"], key=lambda step: -step["cycles"])
    rest = sum(step["cycles"] for step in steps[_SHOWN_STEPS:])
    rows = [[*step.values(), share(step["cycles"])] for step in steps[:_SHOWN_STEPS]]
    rows += [["", "the rest", "", "", rest, share(rest)]] if rest else []
    return [
        Section("Model cost", lines, ["pipe", "busy cycles", "share"], pipes),
        Section("Critical path", (), ["line", "op", "pipe", "runs", "cycles", "share"], rows),
    ]


def trace(entries: Sequence[Entry]) -> dict[str, Any]:
    """The timelines in Chrome's trace format, with a process per kernel and a thread per pipe
    of each core.

    The format counts microseconds, so a viewer shows one model cycle as one microsecond.
    """
    events: list[Entry] = []
    for process, entry in enumerate(entries, 1):
        name = f"@{entry['name']} (1 us = 1 model cycle)"
        events.append({"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}})
        pipes = enumerate(entry["cost"]["pipes"], 1)
        threads = {pipe: {"pid": process, "tid": number} for number, pipe in pipes}
        for pipe, thread in threads.items():
            events.append({"ph": "M", "name": "thread_name", **thread, "args": {"name": pipe}})
        for each in entry["cost"]["timeline"]:
            span = {"name": each["op"], "ts": each["start"], "dur": each["end"] - each["start"]}
            details = {"source": each["source"], "critical": each["critical"]}
            events.append({"ph": "X", **span, **threads[each["pipe"]], "args": details})
    return {"traceEvents": events}
