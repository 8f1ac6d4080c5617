"""The timeline as an SVG picture: a row for each pipe, and model cycles running to the right."""

from __future__ import annotations

from tilec.driver.explain import drawing
from tilec.driver.explain.drawing import FAINT, add
from tilec.driver.explain.topic import Entry

_LEFT, _TOP, _WIDTH, _ROW, _MARGIN = 160, 64, 800, 32, 48
_COLOURS = {"critical path": "#f2c078", "other": "#8fb8de"}


def svg(entry: Entry) -> str:
    """Draws one function's entry of `explain`, which must hold a timeline."""
    cost = entry["cost"]
    rows = {pipe: _TOP + _ROW * number for number, pipe in enumerate(cost["pipes"])}
    bottom, cycles = _TOP + _ROW * len(rows), max(cost["cycles"], 1)
    title = f"@{entry['name']}: {cost['cycles']} model cycles"
    root = drawing.sheet(_LEFT + _WIDTH + _MARGIN, bottom + _MARGIN, _LEFT, title, _COLOURS)
    across = _WIDTH / cycles
    for cycle in range(0, cycles + 1, 1 << max(0, cycles.bit_length() - 3)):
        x = _LEFT + cycle * across
        add(root, "line", x1=x, x2=x, y1=_TOP, y2=bottom, stroke=FAINT)
        add(root, "text", str(cycle), x=x, y=bottom + 16, text_anchor="middle")
    for pipe, y in rows.items():
        add(root, "text", pipe, x=_LEFT - 8, y=y + 16, text_anchor="end")
    for each in cost["timeline"]:
        if each["pipe"] in rows:
            corner = _LEFT + each["start"] * across, rows[each["pipe"]] + 4
            size = max((each["end"] - each["start"]) * across, 1), _ROW - 8
            colour = _COLOURS["critical path" if each["critical"] else "other"]
            drawing.box(root, corner, size, colour, each["op"], f"{each['op']}: {each['source']}")
    return drawing.text_of(root)
