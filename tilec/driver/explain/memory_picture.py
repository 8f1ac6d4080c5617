"""The UB map as an SVG picture: time runs to the right, and addresses downward."""

from __future__ import annotations

import re
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tilec.driver.explain.topic import Entry

_LEFT, _TOP, _WIDTH, _HEIGHT, _MARGIN = 72, 64, 880, 480, 48
_LINE_HEIGHT, _CHARACTER_WIDTH = 14, 7.3
_MAX_TIME_LABELS = 24
_COLOURS = {"planned": "#8fb8de", "pinned": "#f2c078", "workspace": "#b5d99c"}
_INK, _FAINT = "#222222", "#dddddd"
_NOT_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def svg(entry: Entry) -> str:
    """Draws one function's entry of `explain`, which must use UB."""
    memory, steps = entry["memories"]["ub"], entry["steps"]
    size = max(memory["bytes"], *(each["address"] + each["bytes"] for each in memory["buffers"]))
    width, height = _LEFT + _WIDTH + _MARGIN, _TOP + _HEIGHT + _MARGIN
    root = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}")
    root.attrib |= {"font-family": "monospace", "font-size": "12", "fill": _INK}
    _add(root, "rect", width=width, height=height, fill="white")
    title = f"@{entry['name']}: {memory['bytes']} of {memory['limit']} bytes of UB"
    _add(root, "text", title, x=_LEFT, y=24, font_size=15)
    for number, (kind, colour) in enumerate(_COLOURS.items()):
        _add(root, "rect", x=_LEFT + 110 * number, y=36, width=12, height=12, fill=colour)
        _add(root, "text", kind, x=_LEFT + 110 * number + 18, y=46)
    across, down = _WIDTH / max(1, len(steps)), _HEIGHT / size
    _draw_axes(root, steps, size, across, down)
    for buffer in memory["buffers"]:
        for first, last in buffer["live"]:
            box = _LEFT + first * across, _TOP + buffer["address"] * down
            _draw_buffer(root, buffer, *box, (last - first + 1) * across, buffer["bytes"] * down)
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def _draw_axes(root: Element, steps: list[Entry], size: int, across: float, down: float) -> None:
    interval = 1 << max(5, (size - 1).bit_length() - 3)
    for address in range(0, size + 1, interval):
        y = _TOP + address * down
        _add(root, "line", x1=_LEFT, x2=_LEFT + _WIDTH, y1=y, y2=y, stroke=_FAINT)
        _add(root, "text", str(address), x=_LEFT - 8, y=y + 4, text_anchor="end")
    bottom = _TOP + _HEIGHT
    for step in range(0, len(steps), -(-len(steps) // _MAX_TIME_LABELS) or 1):
        x, line = _LEFT + (step + 0.5) * across, str(steps[step]["line"])
        _add(root, "text", line, x=x, y=bottom + 16, text_anchor="middle")
    caption = "source line of each op, in order"
    _add(root, "text", caption, x=_LEFT + _WIDTH / 2, y=bottom + 36, text_anchor="middle")


def _draw_buffer(
    root: Element, buffer: Entry, x: float, y: float, width: float, height: float
) -> None:
    colour, end = _COLOURS[buffer["kind"]], buffer["address"] + buffer["bytes"]
    box = _add(root, "rect", x=x, y=y, width=width, height=max(height, 2), fill=colour)
    box.attrib |= {"stroke": _INK, "stroke-width": "0.5"}
    _add(box, "title", f"{buffer['name']}: bytes {buffer['address']}..{end}, line {buffer['line']}")
    room = int((width - 6) / _CHARACTER_WIDTH)
    if height >= _LINE_HEIGHT and room >= 3:
        _add(root, "text", buffer["name"][:room], x=x + 3, y=y + _LINE_HEIGHT - 2)


def _add(parent: Element, tag: str, text: str = "", **attributes: Any) -> Element:
    spelled = {
        key.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
        for key, value in attributes.items()
    }
    element = SubElement(parent, tag, spelled)
    element.text = _NOT_XML.sub("?", text) or None
    return element
