"""Code for the calls that pto-isa's CPU simulator lacks or gets wrong. The chip never sees it.

Each function prints a stand-in and returns the preprocessor condition under which to use it, or
prints nothing and returns None.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tilec.arch import BLOCK_BYTES, align_up
from tilec.dialects.pto import tiles as pto
from tilec.ir import READ, OpTable
from tilec.ir.types import FloatType, f32
from tilec.targets.cpp import Emitters
from tilec.targets.pto.emitter import (
    ALWAYS_TAKE_TMP,
    TileEmitter,
    conversion_modes,
    count_template,
    global_tensor,
)

STAND_INS: Emitters = OpTable()

_ON_CPU = "defined(__CPU_SIM)"
_OPERATORS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def _without(header: str) -> str:
    """The condition for a CPU simulator that is older than that header."""
    return f"{_ON_CPU} && !__has_include(<pto/cpu/{header}>)"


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


@STAND_INS
def elementwise(op: pto.Unary | pto.Binary | pto.TSel, out: TileEmitter) -> str | None:
    """Older ones want tiles of one type, and have no `TRSQRT` with tmp. None starts each row of a
    selection at that row of the mask."""
    tiles = [op.dst, *(each for each, effect in op.effects() if effect is READ)]
    mask = tiles.pop(1) if isinstance(op, pto.TSel) else None
    type, tmp = pto.library_type(op.dst), getattr(op, "tmp", None)
    others = [each for each in tiles if pto.library_type(each) is not type]
    is_uneven = any(pto.library_type(each).cols != type.cols for each in others)

    def call(dst: str, *sources: str, mask: str | None) -> None:
        takes_tmp = isinstance(op, ALWAYS_TAKE_TMP | pto.TSel)
        out.call(op, dst, mask, *sources, (tmp or sources[-1]) if takes_tmp else None)

    if type.rows > 1 and (is_uneven or mask):
        with out.each_row(op.dst) as row:
            call(
                *out.rows_of(tiles, row, op.dst), mask=out.rows_of([mask], row)[0] if mask else None
            )
    elif others or (tmp and isinstance(op, pto.TRsqrt)):
        twins = {each: out.retyped(each, type, op.dst) for each in others}
        call(*(twins.get(each) or out[each] for each in tiles), mask=out[mask] if mask else None)
    else:
        return None
    return _ON_CPU


@STAND_INS
def with_scalar(op: pto.TRemS | pto.TXorS, out: TileEmitter) -> str:
    """It wants a tmp of the type of `dst`, and leaves it untouched."""
    out.call(op, op.dst, op.src, out.as_element(op.scalar, op.dst), op.dst)
    return _ON_CPU


@STAND_INS
def row_sum(op: pto.TRowSum, out: TileEmitter) -> str | None:
    """It wants the two tiles to have equally many rows."""
    src, rows = pto.library_type(op.src), pto.library_type(op.dst).rows
    if src.rows == rows:
        return None
    out.call(op, op.dst, out.overhanging(op.src, src.but(valid=(None, None), rows=rows)), op.src)
    return _ON_CPU


@STAND_INS
def column_reduction(op: pto.ColumnReduction, out: TileEmitter) -> str | None:
    """It wants the two tiles to have equally many columns."""
    dst, cols = pto.library_type(op.dst), pto.library_type(op.src).cols
    if dst.cols == cols or isinstance(op, pto.Search):
        return None
    out.call(op, out.overhanging(op.dst, dst.but(valid=(None, None), cols=cols)), op.src)
    return _ON_CPU


@STAND_INS
def load(op: pto.TLoad, out: TileEmitter) -> str | None:
    """It first clears the whole tile, with the gaps between a subview's rows."""
    type = op.dst.type
    width = align_up(type.cols, BLOCK_BYTES // type.element.size)
    if not (type.is_row_major and pto.library_type(op.dst).cols > width and op.src.type.rank == 2):
        return None
    with out.each_row(op.dst) as row:
        (line,) = out.rows_of([op.dst], row, width=width)
        out.call(op, line, global_tensor(out, op, op.src, op.dst, row))
    return _ON_CPU


@STAND_INS
def count_up(op: pto.TCi, out: TileEmitter) -> str | None:
    """Older ones have no overload with tmp."""
    if op.tmp is None:
        return None
    out.call(op, op.dst, out.as_element(op.start, op.dst), template=count_template(op, out, None))
    return _ON_CPU


@STAND_INS
def convert(op: pto.TCvt, out: TileEmitter) -> str | None:
    """From f32 to f32 it only copies, and older ones have no overload with tmp."""
    if op.src.type.element is op.dst.type.element is f32 and op.rmode != "ODD":
        _round_to_whole(op, out)
    elif op.tmp:
        out.call(op, op.dst, op.src, *conversion_modes(op))
    else:
        return None
    return _ON_CPU


def _round_to_whole(op: pto.TCvt, out: TileEmitter) -> None:
    function = {"ROUND": "round", "FLOOR": "floor", "CEIL": "ceil", "TRUNC": "trunc"}.get(op.rmode)
    with _each_element(out, op.dst) as (element, _):
        out.line(f"{element(op.dst)} = __builtin_{function or 'rint'}f({element(op.src)});")


@STAND_INS
def scatter(op: pto.TScatter, out: TileEmitter) -> str:
    """It does not clear `dst`, and older ones take an index for a row."""
    dst = f"{out[op.dst]}.data()"
    out.line(f"__builtin_memset({dst}, 0, {op.dst.type.nbytes});")
    with _each_element(out, op.indices) as (element, _):
        out.line(f"{dst}[{element(op.indices)}] = {element(op.src)};")
    return _ON_CPU


@STAND_INS
def power(op: pto.TPow | pto.TPowS, out: TileEmitter) -> str:
    """Older ones lack it."""
    _power_of_each(op, out)
    return _without("TPow.hpp")


def _power_of_each(op: pto.TPow | pto.TPowS, out: TileEmitter) -> None:
    with _each_element(out, op.dst) as (element, _):
        dst, base = element(op.dst), element(op.operands[0])
        exponent = (
            element(op.rhs) if isinstance(op, pto.TPow) else out.as_element(op.scalar, op.dst)
        )
        if isinstance(op.dst.type.element, FloatType):
            out.line(f"{dst} = __builtin_powf({base}, {exponent});")
            return
        result, square, bits = map(out.names.fresh, ("power", "square", "bits"))
        out.line(f"uint32_t {result} = {exponent} >= 0 || {base} == 1 || int64_t{{{base}}} == -1;")
        head = f"uint32_t {square} = {base}, {bits} = {exponent}; {bits}; {bits} >>= 1"
        out.line(f"for ({head}, {square} *= {square}) if ({bits} & 1) {result} *= {square};")
        out.line(f"{dst} = {result};")


@STAND_INS
def compare(op: pto.TCmp, out: TileEmitter) -> str:
    """Older ones write a whole element for each result, and not a bit."""
    width = op.dst.type.element.width
    with _each_element(out, op.lhs) as (element, col):
        word = element(op.dst, f"{col} / {width}")
        holds = f"{element(op.lhs)} {_OPERATORS[op.mode]} {element(op.rhs)}"
        out.line(f"if ({col} % {width} == 0) {word} = 0;")
        out.line(f"{word} |= uint32_t{{{holds}}} << {col} % {width};")
    return _without("TCmp.h")


@STAND_INS
def compare_with_scalar(op: pto.TCmpS, out: TileEmitter) -> str | None:
    """Older ones pack the rows of the mask together."""
    if op.src.type.rows == 1:
        return None
    with out.each_row(op.src) as row:
        dst, src = (out.rows_of([tile], row)[0] for tile in (op.dst, op.src))
        out.call(op, dst, src, out.as_element(op.scalar, op.src), f"CmpMode::{op.mode.upper()}")
    return _ON_CPU


@STAND_INS
def select_with_scalar(op: pto.TSelS, out: TileEmitter) -> str:
    """In older ones, `TSELS` is another instruction."""
    width, scalar = op.mask.type.element.width, out.as_element(op.scalar, op.dst)
    with _each_element(out, op.dst) as (element, col):
        bit = f"{element(op.mask, f'{col} / {width}')} >> {col} % {width} & 1"
        out.line(f"{element(op.dst)} = {bit} ? {element(op.src)} : {scalar};")
    return _without("TCmp.h")
