"""`--split-input-file`: one file as several independent inputs."""

from __future__ import annotations

import re

from tilec.ir import Source

MARKER = "// -----"


def split(source: Source) -> list[Source]:
    """The pieces between markers. Each keeps the line numbers of the whole file."""
    pieces, line = [], source.first_line
    for text in re.split(rf"(?m)^[ \t]*{MARKER}[ \t]*$", source.text):
        pieces.append(Source(source.name, text, line))
        line += text.count("\n")
    return pieces
