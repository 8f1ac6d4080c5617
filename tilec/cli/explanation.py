"""What `tilec explain` shows and writes."""

from __future__ import annotations

import json
from typing import Any

from tilec.cli import terminal
from tilec.cli.display import progress, show
from tilec.driver.explain import cost, explain, sections
from tilec.driver.explain.topic import Entry, Section
from tilec.ir import UNKNOWN, CompileError, Source


def explain_file(
    source: Source,
    output: str,
    as_json: bool,
    svg: str | None,
    timeline_svg: str | None,
    trace: str | None,
    **options: Any,
) -> None:
    with progress("Explaining"):
        report = explain(source, timeline=(trace or timeline_svg) is not None, **options)
    entries = report["functions"]
    if svg is not None:
        terminal.write_output(svg, _ub_map(entries))
    if timeline_svg is not None:
        terminal.write_output(timeline_svg, _timeline_picture(entries))
    if trace is not None:
        terminal.write_output(trace, json.dumps(cost.trace(_timed(entries, "--trace"))) + "\n")
    for entry in entries:
        entry.get("cost", {}).pop("timeline", None)
    if as_json:
        terminal.write_output(output, json.dumps(report, indent=2) + "\n")
        return
    shown = []
    for entry in entries:
        where = f"{entry['target']} on {entry['arch']}" if "arch" in entry else entry["target"]
        shown += [Section(f"@{entry['name']}, for {where}"), *sections(entry)]
    show(shown, output)


def _ub_map(entries: list[Entry]) -> str:
    from tilec.driver.explain import memory

    mapped = [entry for entry in entries if entry["ub_bytes"] and "memories" in entry]
    if len(mapped) != 1:
        cause = "several kernels use UB: give --entry" if mapped else "no kernel has a UB map"
        raise CompileError(UNKNOWN, f"--svg draws one UB map, but {cause}")
    return memory.svg(mapped[0])


def _timeline_picture(entries: list[Entry]) -> str:
    from tilec.driver.explain import timeline_picture

    first, *others = _timed(entries, "--timeline-svg")
    if others:
        raise CompileError(
            UNKNOWN, "--timeline-svg draws one kernel, but several ran: give --entry"
        )
    return timeline_picture.svg(first)


def _timed(entries: list[Entry], flag: str) -> list[Entry]:
    timed = [entry for entry in entries if "timeline" in entry.get("cost", ())]
    if not timed:
        causes = [entry["cost"]["unavailable"] for entry in entries if "cost" in entry]
        cause = causes[0] if causes else "only kernels for the Ascend targets have one"
        raise CompileError(UNKNOWN, f"there is no timeline for {flag}: {cause}")
    return timed
