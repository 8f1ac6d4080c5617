"""How `array-to-tile` cut each axis, and why."""

from __future__ import annotations

from tilec.dialects.module import RESULT, TILING
from tilec.driver.explain.topic import Entry, Section, Stages

_WALKS = {
    "spread": "dealt out to the blocks: no output depends across it",
    "held": "held whole in UB",
    "looped": "looped over in each pass",
}


def describe(stages: Stages) -> Entry:
    versions = [each for f in stages.after("array-to-tile") for each in TILING.get(f.attrs)]
    if not versions:
        return {}
    (function,) = stages.after("array-to-tile")
    scratch = [
        {"argument": number, "type": argument.type.text}
        for number, argument in enumerate(function.args)
        if function.scratch_shape(number) is not None
        and RESULT.get(function.attrs_of(number)) is None
    ]
    versions = [version | {"axes": list(version["axes"])} for version in versions]
    return {"tiling": {"versions": versions, "scratch": scratch}}


def render(entry: Entry) -> list[Section]:
    tiling = entry.get("tiling")
    if tiling is None:
        return []
    sections = [_section(version, len(tiling["versions"]) > 1) for version in tiling["versions"]]
    if tiling["scratch"]:
        lines = [f"argument {each['argument']}: {each['type']}" for each in tiling["scratch"]]
        why = "What must be kept and does not fit UB goes through these added arguments."
        sections.append(Section("Scratch in global memory", [why, *lines]))
    return sections


def _section(version: Entry, has_others: bool) -> Section:
    axes = version["axes"]
    bounds = [f"{axis['name']} <= {axis['at_most']}" for axis in axes if "at_most" in axis]
    few = (axis for axis in axes if "per_block" in axis)
    bounds += [f"{axis['name']} <= {axis['per_block']} for each block" for axis in few]
    case = f" for {bounds[0]}" if bounds else " otherwise" if has_others else ""
    buffering = "double-buffered" if version["double_buffered"] else "single-buffered"
    summary = (
        f"{version['buffer_bytes']} bytes of buffers, {buffering}, "
        f"and {version['workspace_bytes']} of workspace"
    )
    rows = [(axis["name"], axis.get("extent", "?"), axis["tile"], _why(axis)) for axis in axes]
    return Section(f"Tiling{case}", [summary], ("axis", "extent", "tile", "walk"), rows)


def _why(axis: Entry) -> str:
    walk = _WALKS[axis["walk"]]
    if axis["walk"] != "looped":
        return walk
    if "extent" not in axis:
        return f"{walk}: its length is not known"
    return f"{walk}: it does not fit, or holding it would save no pass"
