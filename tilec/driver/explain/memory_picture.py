"""The UB map as an SVG picture: time runs to the right, and addresses downward."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from tilec.driver.explain import drawing
from tilec.driver.explain.drawing import FAINT, add
from tilec.driver.explain.topic import Entry

_LEFT, _TOP, _WIDTH, _HEIGHT, _MARGIN = 72, 64, 880, 480, 48
_MAX_TIME_LABELS = 24
_COLOURS = {"planned": "#8fb8de", "pinned": "#f2c078", "workspace": "#b5d99c"}


def svg(entry: Entry) -> str:
    """Draws one function's entry of `explain`, which must use UB."""
    memory, steps = entry["memories"]["ub"], entry["steps"]
    size = max(memory["bytes"], *(each["address"] + each["bytes"] for each in memory["buffers"]))
    title = f"@{entry['name']}: {memory['bytes']} of {memory['limit']} bytes of UB"
    width, height = _LEFT + _WIDTH + _MARGIN, _TOP + _HEIGHT + _MARGIN
    root = drawing.sheet(width, height, _LEFT, title, _COLOURS)
    across, down = _WIDTH / max(1, len(steps)), _HEIGHT / size
    _draw_axes(root, steps, size, across, down)
    for buffer in memory["buffers"]:
        name, end = buffer["name"], buffer["address"] + buffer["bytes"]
        tooltip = f"{name}: bytes {buffer['address']}..{end}, line {buffer['line']}"
        for first, last in buffer["live"]:
            corner = _LEFT + first * across, _TOP + buffer["address"] * down
            extent = (last - first + 1) * across, buffer["bytes"] * down
            drawing.box(root, corner, extent, _COLOURS[buffer["kind"]], name, tooltip)
    return drawing.text_of(root)


def _draw_axes(root: Element, steps: list[Entry], size: int, across: float, down: float) -> None:
    interval = 1 << max(5, (size - 1).bit_length() - 3)
    for address in range(0, size + 1, interval):
        y = _TOP + address * down
        add(root, "line", x1=_LEFT, x2=_LEFT + _WIDTH, y1=y, y2=y, stroke=FAINT)
        add(root, "text", str(address), x=_LEFT - 8, y=y + 4, text_anchor="end")
    bottom = _TOP + _HEIGHT
    for step in range(0, len(steps), -(-len(steps) // _MAX_TIME_LABELS) or 1):
        x, line = _LEFT + (step + 0.5) * across, str(steps[step]["line"])
        add(root, "text", line, x=x, y=bottom + 16, text_anchor="middle")
    caption = "source line of each op, in order"
    add(root, "text", caption, x=_LEFT + _WIDTH / 2, y=bottom + 36, text_anchor="middle")
