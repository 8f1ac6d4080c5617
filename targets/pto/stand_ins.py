"""Loops that stand in for the calls that pto-isa's CPU simulator lacks. The chip never sees them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tilec.dialects.pto import tiles as pto
from tilec.ir.types import FloatType
from tilec.targets.pto.tiles import TileEmitter

_OPERATORS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def without(header: str) -> str:
    """The condition for a CPU simulator that is older than that header."""
    return f"defined(__CPU_SIM) && !__has_include(<pto/cpu/{header}>)"


@contextmanager
def _each_element(out: TileEmitter, over: pto.Tile) -> Iterator[tuple[Callable[..., str], str]]:
    """Gives a function from a tile to its current element, and the column's variable."""
    col = out.names.fresh("col")
    with (
        out.each_row(over) as row,
        out.braces(f"for (int {col} = 0; {col} < {out.valid_of(over)[1]}; ++{col})"),
    ):

        def element(tile: pto.Tile, column: str = col) -> str:
            pitch = pto.library_type(tile).cols
            return f"{out[tile]}.data()[{row} * {pitch} + {column}]"

        yield element, col


def round_to_whole(op: pto.TCvt, out: TileEmitter) -> None:
    """Every CPU simulator only copies from f32 to f32."""
    function = {"ROUND": "round", "FLOOR": "floor", "CEIL": "ceil", "TRUNC": "trunc"}.get(op.rmode)
    with _each_element(out, op.dst) as (element, _):
        out.line(f"{element(op.dst)} = __builtin_{function or 'rint'}f({element(op.src)});")


def power(op: pto.TPow, out: TileEmitter) -> None:
    with _each_element(out, op.dst) as (element, _):
        dst, base, exponent = map(element, (op.dst, op.lhs, op.rhs))
        if isinstance(op.dst.type.element, FloatType):
            out.line(f"{dst} = __builtin_powf({base}, {exponent});")
            return
        result, square, bits = map(out.names.fresh, ("power", "square", "bits"))
        out.line(f"uint32_t {result} = {exponent} >= 0 || {base} == 1 || int64_t{{{base}}} == -1;")
        head = f"uint32_t {square} = {base}, {bits} = {exponent}; {bits}; {bits} >>= 1"
        out.line(f"for ({head}, {square} *= {square}) if ({bits} & 1) {result} *= {square};")
        out.line(f"{dst} = {result};")


def compare(op: pto.TCmp, out: TileEmitter) -> None:
    """Older CPU simulators write a whole element for each result, and not a bit."""
    width = op.dst.type.element.width
    with _each_element(out, op.lhs) as (element, col):
        word = element(op.dst, f"{col} / {width}")
        holds = f"{element(op.lhs)} {_OPERATORS[op.mode]} {element(op.rhs)}"
        out.line(f"if ({col} % {width} == 0) {word} = 0;")
        out.line(f"{word} |= uint32_t{{{holds}}} << {col} % {width};")
