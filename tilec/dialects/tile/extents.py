"""Compute ops on slices whose extents are known only at run time.

An op that takes such slices names the axes of its operands with letters: see `Compute.spans`. Axes
with one letter must have one extent. The *hull* of an operand is the static type that it has if
each `?` is as large as all the axes of its letter allow.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from tilec.dialects.tile.buffers import Alloc, largest_shape
from tilec.dialects.tile.types import BufType
from tilec.ir import Value

if TYPE_CHECKING:
    from tilec.dialects.tile.compute import Compute

#: The letter of a mask's columns, which have a bit for each of the columns `c`.
MASK_LETTER = "m"


class Span(NamedTuple):
    """One axis of an operand that is seen as rows x columns."""

    buffer: Value[BufType]
    #: 0 for its rows, and 1 for its columns.
    axis: int
    letter: str

    @property
    def is_open(self) -> bool:
        """Whether its extent is a `?`."""
        return self.axis + self.buffer.type.rank - 2 in self.buffer.type.open_axes


def spans_of(op: Compute) -> dict[str, list[Span]]:
    """For each buffer among the `ins` and `dst`, by field name: its two axes."""
    operands: Iterator[tuple[str, Any]] = ((name, getattr(op, name)) for name in op.spans())
    return {
        name: [Span(value, axis, letter) for axis, letter in enumerate(op.spans()[name])]
        for name, value in operands
        if isinstance(value.type, BufType)
    }


def hulls_of(op: Compute) -> dict[str, BufType]:
    """The hull of each buffer among the `ins` and `dst`, by field name."""
    spans, most = spans_of(op), dict[str, int]()
    for buffer, axis, letter in (span for pair in spans.values() for span in pair):
        extent = (1, *largest_shape(buffer))[-2:][axis]
        letter, extent = ("c", 8 * extent) if letter == MASK_LETTER else (letter, extent)
        most[letter] = min(extent, most.get(letter, extent))
    most[MASK_LETTER] = -(-most.get("c", 0) // 8)

    def hull(pair: list[Span]) -> BufType:
        type = pair[0].buffer.type
        if any(span.is_open and span.letter == "." for span in pair):
            raise op.error(f"needs a static extent where {pair[0].buffer}, of {type}, has a '?'")
        static = type.rows, type.cols
        shape = [most[span.letter] if span.is_open else static[span.axis] for span in pair]
        return BufType(tuple(shape[-type.rank :]), type.element, type.space)

    return {name: hull(pair) for name, pair in spans.items()}


def verify_on_hulls(op: Compute) -> None:
    """Holds an op with run-time extents to the rules of its static form."""
    twin = op.clone()
    try:
        for name, hull in hulls_of(op).items():
            stand_in = Alloc(result=hull).result
            stand_in.name = getattr(op, name).name
            setattr(twin, name, stand_in)
        twin.verify_operands()
    finally:
        twin.erase()
