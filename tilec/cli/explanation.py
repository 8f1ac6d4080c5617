"""What `tilec explain` shows and writes."""

from __future__ import annotations

import json
from typing import Any

from tilec.cli import terminal
from tilec.cli.display import show
from tilec.driver.explain import explain, sections
from tilec.driver.explain.topic import Section
from tilec.ir import Source


def explain_file(
    source: Source, output: str, as_json: bool, svg: str | None, trace: str | None, **options: Any
) -> None:
    for key in ("args", "entry", "blocks", "seed", "max_steps"):
        del options[key]
    report = explain(source, **options)
    if as_json:
        terminal.write_output(output, json.dumps(report, indent=2) + "\n")
        return
    shown = []
    for entry in report["functions"]:
        where = f"{entry['target']} on {entry['arch']}" if "arch" in entry else entry["target"]
        shown += [Section(f"@{entry['name']}, for {where}"), *sections(entry)]
    show(shown, output)
