"""The hidden workspace, and what each call needs and gets."""

from __future__ import annotations

from tilec.dialects import tile
from tilec.dialects.interfaces import Allocation, root_of
from tilec.dialects.pto import tiles as pto
from tilec.dialects.workspace import Need
from tilec.driver.explain.topic import Entry, Section, Stages
from tilec.driver.workspace import INJECTION, calls_of
from tilec.ir.fields import as_group


def describe(stages: Stages) -> Entry:
    if not stages.after(INJECTION):
        return {}
    function = stages.after(INJECTION)[-1]
    hidden = [op.results[0] for op in function.find(Allocation) if tile.WORKSPACE.get(op.attrs)]
    return {
        "workspace_bytes": sum(buffer.type.nbytes for buffer in hidden),
        "calls": [_describe_call(call, need) for call, need in calls_of(function)],
    }


def _describe_call(call: tile.Compute | pto.HasTmp, need: Need) -> Entry:
    views = as_group(call.tmp)
    root = root_of(views[0]) if views else None
    return {
        "op": call.name,
        "line": call.loc.line,
        "minimum_bytes": need.minimum,
        "preferred_bytes": need.preferred,
        "given_bytes": sum(view.type.nbytes for view in views),
        "arena": root and ("hidden" if tile.is_workspace(root) else str(root)),
        "pieces": [
            {"name": piece.name, "element": str(view.type.element), "bytes": view.type.nbytes}
            for piece, view in zip(need.pieces, views, strict=True)
        ],
    }


def render(entry: Entry) -> list[Section]:
    if not entry.get("calls"):
        return []
    size = entry["workspace_bytes"]
    summary = f"The hidden workspace has {size} bytes." if size else "There is no hidden workspace."
    rows = [
        (
            *(call[key] for key in ("line", "op", "minimum_bytes", "preferred_bytes")),
            call["arena"] or "",
            ", ".join(f"{piece['name']} {piece['bytes']}" for piece in call["pieces"]),
        )
        for call in entry["calls"]
    ]
    columns = "line", "call", "minimum", "preferred", "arena", "given"
    return [Section("Workspace", [summary], columns, rows)]
