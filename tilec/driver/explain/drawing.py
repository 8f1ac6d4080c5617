"""What the SVG pictures share."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

INK, FAINT = "#222222", "#dddddd"
_LINE_HEIGHT, _CHARACTER_WIDTH = 14, 7.3
_NOT_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def sheet(width: int, height: int, left: int, title: str, legend: Mapping[str, str]) -> Element:
    """An empty picture with a title, and a colour for each word of the legend."""
    root = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}")
    root.attrib |= {"font-family": "monospace", "font-size": "12", "fill": INK}
    add(root, "rect", width=width, height=height, fill="white")
    add(root, "text", title, x=left, y=24, font_size=15)
    for number, (kind, colour) in enumerate(legend.items()):
        add(root, "rect", x=left + 130 * number, y=36, width=12, height=12, fill=colour)
        add(root, "text", kind, x=left + 130 * number + 18, y=46)
    return root


def box(
    root: Element,
    corner: tuple[float, float],
    size: tuple[float, float],
    colour: str,
    label: str,
    tooltip: str,
) -> None:
    """A rectangle, with as much of its label as fits."""
    (x, y), (width, height) = corner, size
    shape = add(root, "rect", x=x, y=y, width=width, height=max(height, 2), fill=colour)
    shape.attrib |= {"stroke": INK, "stroke-width": "0.5"}
    add(shape, "title", tooltip)
    room = int((width - 6) / _CHARACTER_WIDTH)
    if height >= _LINE_HEIGHT and room >= 3:
        add(root, "text", label[:room], x=x + 3, y=y + _LINE_HEIGHT - 2)


def add(parent: Element, tag: str, text: str = "", **attributes: Any) -> Element:
    spelled = {
        key.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
        for key, value in attributes.items()
    }
    element = SubElement(parent, tag, spelled)
    element.text = _NOT_XML.sub("?", text) or None
    return element


def text_of(root: Element) -> str:
    indent(root)
    return tostring(root, encoding="unicode") + "\n"
