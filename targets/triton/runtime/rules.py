"""Which variant suits a call's sizes and strides, and with what tile."""

from collections.abc import Callable
from typing import NamedTuple

from triton import cdiv


class _Problem(NamedTuple):
    """A launch as the rules see it: `outer` x `rows` rows of `cols` elements."""

    outer: int
    rows: int
    cols: int
    #: Bytes in an element of the widest buffer that spans rows and columns.
    itemsize: int
    #: Whether neighbours in memory lie in different rows.
    across: bool
    #: The elements in 16 bytes, if rows are misaligned and peeling can align them. Otherwise 1.
    peel: int
    reductions: int
    #: How many buffers are loaded that span rows and columns, and how many that every row shares.
    streams: int
    shared: int
    #: Whether any output spans rows and columns.
    writes_rows: bool


class _Tiling(NamedTuple):
    """One program takes `rows` x `block` elements at a time."""

    rows: int
    block: int
    warps: int
    #: The width of a second block.
    rest: int = 0
    peel: int = 1
    #: The columns that one program covers, if several share a row.
    chunk: int = 0
    #: How many blocks of a loop are being loaded at one time.
    depth: int = 1
    #: Whether the buffers that rows share are first copied, once for each misalignment of a row.
    copies: bool = False


class _Rule(NamedTuple):
    suits: Callable[[_Problem], bool]
    tiling: Callable[[_Problem], _Tiling]


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


def _clamp(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))


def _resident_tiling(p: _Problem) -> _Tiling:
    block = _power_of_two(p.cols)
    if p.across:
        rows = min(_clamp(16384 // block, 1, 64), _power_of_two(p.rows))
        return _Tiling(rows, block, _clamp(rows * block // 2048, 1, 32))
    rows = _clamp(512 // block, 1, _power_of_two(p.rows // 256))
    return _Tiling(rows, block, _clamp(block // 512, 1, 32))


_RESIDENT = _Rule(lambda p: p.cols <= (1024 if p.across else 32768), _resident_tiling)


def _two_pieces_tiling(p: _Problem) -> _Tiling:
    block = _power_of_two(p.cols) // 2
    rest = _power_of_two(max(p.cols - block, 2 * p.peel))
    if rest >= block and p.peel > 1:
        block, rest = 2 * block, 2 * p.peel
    return _Tiling(max(1, 512 // block), block, _clamp(block // 512, 1, 32), rest, p.peel)


_TWO_PIECES = _Rule(
    lambda p: (
        not p.across
        and 64 < p.cols <= 32768
        and (p.peel > 1 or p.cols <= _power_of_two(p.cols) * 3 // 4)
    ),
    _two_pieces_tiling,
)


def _split_tiling(p: _Problem) -> _Tiling:
    rows, block = (min(32, _power_of_two(p.rows)), 128) if p.across else (1, 4096)
    parts = _clamp(2048 // (p.outer * cdiv(p.rows, rows)), 1, 1024 // rows)
    return _Tiling(rows, block, 4, chunk=cdiv(p.cols, parts * block) * block)


_SPLIT = _Rule(lambda p: p.outer * p.rows < (4096 if p.across else 128), _split_tiling)


def _looped_tiling(p: _Problem) -> _Tiling:
    if p.across:
        return _Tiling(min(32, _power_of_two(p.rows)), 512, 16)
    return _Tiling(1, 16384, 16, 2 * p.peel, p.peel)


_LOOPED = _Rule(lambda p: True, _looped_tiling)


def _elementwise_tiling(p: _Problem) -> _Tiling:
    elements = 4096 // p.itemsize
    if p.across:
        rows = min(64, _power_of_two(p.rows))
        block = min(max(1, elements // rows), _power_of_two(p.cols))
    else:
        block = min(elements, _power_of_two(p.cols))
        rows = min(elements // block, _power_of_two(p.rows))
    return _Tiling(rows, block, 4, chunk=block)


_ELEMENTWISE = _Rule(lambda p: True, _elementwise_tiling)


def _row_vector_tiling(p: _Problem) -> _Tiling:
    if p.cols > 1 << 20:
        raise ValueError(f"a row of {p.cols} elements is too long for the row-vector schedule")
    return _Tiling(1, _power_of_two(p.cols), 4)


_ROW_VECTOR = _Rule(lambda p: True, _row_vector_tiling)

_SCALAR = _Rule(lambda p: True, lambda p: _Tiling(128, 1, 4))
