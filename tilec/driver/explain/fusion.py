"""The register loops that `tile-to-vmi` made, why each ends, and the ops that stay library calls."""

from __future__ import annotations

from collections import Counter

from tilec.arch import Pipe
from tilec.dialects.interfaces import PipeOp
from tilec.dialects.module import Level
from tilec.dialects.pto import vpto
from tilec.driver.explain.topic import Entry, Section, Stages
from tilec.ir.diagnostics import count


def describe(stages: Stages) -> Entry:
    if not (functions := stages.after("tile-to-vmi")):
        return {}
    loops = [
        {key: int(value) if isinstance(value, int) else value for key, value in record.items()}
        | {"ops": list(record["ops"])}
        for scope in functions[-1].find(vpto.Scope)
        for record in vpto.FUSED.get(scope.attrs)
    ]
    calls = [
        {"op": op.name, "line": op.loc.line}
        for op in functions[-1].find(PipeOp)
        if op.level in (Level.TILE, Level.PTO) and op.runs_on() is Pipe.V
    ]
    return {"fused_loops": loops, "library_calls": calls}


def render(entry: Entry) -> list[Section]:
    """Loops that read the same, as the two trips of a double-buffered loop do, are shown once."""
    if "fused_loops" not in entry:
        return []
    lines = []
    for (head, *rest), times in Counter(map(_lines, entry["fused_loops"])).items():
        lines += [head + f" ({times} times)" * (times > 1), *rest]
    calls = (
        f"line {each['line']}: {each['op']} stays a library call" for each in entry["library_calls"]
    )
    return [Section("Fused register loops", [*lines, *dict.fromkeys(calls)] or ["None"])]


def _lines(loop: Entry) -> tuple[str, ...]:
    names = ", ".join(name.partition(".")[2] for name in loop["ops"])
    figures = [count(loop[f"{noun}s"], noun) for noun in ("sweep", "register")]
    buffers = f"reads {count(loop['loads'], 'buffer')} and writes {loop['stores']}"
    return (
        f"line {loop['line']}: {count(len(loop['ops']), 'op')} on {loop['shape']}: {names}",
        f"  vectors of {loop['vector']}, {', '.join(figures)}; it {buffers}",
        f"  ends because {loop['end']}",
    )
