"""The rows of the workspace table for AscendC.

The piece `tmp` is what the library call takes. The others are what it takes to mean the same as the
tile op, and `tile-to-ascendc` uses whichever it finds:

| Piece                 | Holds                                                                     |
|-----------------------|---------------------------------------------------------------------------|
| an operand's own name | That operand, in a type and a layout that the call accepts                |
| `spare`, `via0`, ...  | A value between two calls                                                 |
| `padded`              | The source of a reduce, with the identity in its padding                  |
| `wide`                | 8-bit data as f16, because only a cast can write a part of a block of it  |
| `ramp`                | The offsets that spread a dense result over padded rows                   |
"""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

from tilec.arch import A5, BLOCK_BYTES, MASK_PATTERNS, REPEAT_BYTES, Arch, align_up
from tilec.dialects import asc, tile
from tilec.dialects.asc import needs
from tilec.dialects.tile import geometry
from tilec.dialects.workspace.overlap import Overlap, clashes
from tilec.dialects.workspace.table import Piece, Rule, require_element, unsupported
from tilec.ir import OpTable
from tilec.ir.types import (
    FloatType,
    IntegerType,
    ScalarType,
    bf16,
    f16,
    f32,
    i8,
    i16,
    i32,
    signless,
    ui8,
    ui16,
    ui32,
)

RULES: OpTable[Rule] = OpTable()

#: The calls that compute one tile op, where they take a workspace.
CHUNKED: dict[type[tile.Compute], type[asc.Chunked]] = {
    tile.Sigmoid: asc.Sigmoid,
    tile.Sin: asc.Sin,
    tile.Cos: asc.Cos,
    tile.Pow: asc.Power,
    tile.BitwiseXor: asc.Xor,
}
#: The rows that one `Brcb` and the call after it take: whole blocks of any source.
EXPANDED_ROWS = 240
#: The longest sort whose last merge still has lists that `MrgSort` takes.
MAX_SORTED = 13824

_FLOATS = (*asc.FLOATS, bf16)
_SIGNED = (*_FLOATS, i16, i32)
_BYTES = (i8, ui8)


def _require(
    op: tile.Compute, arch: Arch, allowed: Collection[ScalarType], element: ScalarType | None = None
) -> None:
    require_element(op, "ascendc", arch, allowed, signless(element or op.element))


def _tmp(need: needs.Need) -> Piece:
    is_fixed = need.minimum == need.one_pass
    return Piece("tmp", ui8, (need.one_pass,), None if is_fixed else need.minimum)


def _widened(op: tile.Compute, element: ScalarType, *names: str) -> list[Piece]:
    buffers = ((name, getattr(op, name)) for name in names)
    return [Piece.like(n, value, element) for n, value in buffers if value in op.sources]


def _dense(op: tile.Compute, *names: str) -> list[Piece]:
    """For a call that sees its sources as one run of elements."""
    sources = ((name, getattr(op, name)) for name in names)
    return [
        Piece(name, value.type.element, (value.type.count,))
        for name, value in sources
        if not geometry(value).is_dense
    ]


def _wide(op: tile.Compute, arch: Arch) -> list[Piece]:
    """What it takes to copy into `dst`."""
    if op.element.size > 1 or geometry(op.dst).owns_padding:
        return []
    _require(op, arch, _BYTES)
    return [Piece.like("wide", op.dst, f16)]


def _result(op: tile.Compute, arch: Arch, is_staged: bool) -> list[Piece]:
    return [Piece.like("dst", op.dst), *_wide(op, arch)] if is_staged else []


def _dense_result(op: tile.Compute, is_staged: bool, count: int) -> list[Piece]:
    """For a call that writes one run of elements."""
    if geometry(op.dst).is_dense:
        return [Piece("dst", op.element, (count,))] * is_staged
    return [Piece("dst", op.element, (count,)), Piece("ramp", i32, (op.dst.type.cols,))]


def _ends_a_block(op: tile.Compute) -> bool:
    """Whether a call that writes one run may overwrite the rest of its last block."""
    is_all = not op.keeps_dst and geometry(op.dst).owns_padding
    return is_all or op.written * op.element.size % BLOCK_BYTES == 0


def _splits_a_word(op: tile.Compute) -> bool:
    """Whether a call on 16-bit words would write a byte past a row of `dst`, into a neighbour."""
    return op.dst.type.row_bytes % 2 == 1 and not geometry(op.dst).owns_padding


@RULES
def unknown(op: tile.Compute, arch: Arch) -> list[Piece]:
    raise unsupported(op, "ascendc", arch, "the library has no such call")


@RULES
def fill(op: tile.Fill, arch: Arch) -> list[Piece]:
    return _result(op, arch, _splits_a_word(op))


@RULES
def iota(op: tile.Iota, arch: Arch) -> list[Piece]:
    _require(op, arch, (i16, i32, ui16, ui32))
    return _result(op, arch, not geometry(op.dst).owns_padding)


def _copy(op: tile.Compute, arch: Arch) -> list[Piece]:
    return _result(op, arch, clashes(op, Overlap.EXACT)) or _wide(op, arch)


@RULES
def copy(op: tile.Copy, arch: Arch) -> list[Piece]:
    return _copy(op, arch)


def _holds(wide: ScalarType, narrow: ScalarType) -> bool:
    """Whether every value of `narrow` is one of `wide`."""
    if isinstance(narrow, FloatType):
        return wide is f32 and narrow.width < wide.width
    digits = wide.mantissa_bits + 1 if isinstance(wide, FloatType) else wide.width - 1
    return narrow.width <= digits


@cache
def cast_path(source: ScalarType, result: ScalarType) -> tuple[ScalarType, ...] | None:
    """The fewest types that lead from `source` to `result` and round only once, both included."""

    def is_harmless(path: tuple[ScalarType, ...]) -> bool:
        step, is_whole = path[-1], any(isinstance(each, IntegerType) for each in path)
        # A whole number that a step would round or saturate is out of the result's range anyway.
        covers_result = isinstance(result, IntegerType) and _holds(step, result)
        covers_result |= (step, result) == (f32, f16)
        return _holds(step, source) or (is_whole and covers_result)

    paths: list[tuple[ScalarType, ...]] = [(source,)]
    for path in paths:
        for before, after in asc.CASTS:
            if before is path[-1] and after is result:
                return (*path, after)
            if before is path[-1] and after not in path and is_harmless((*path, after)):
                paths.append((*path, after))
    return None


@RULES
def cast(op: tile.Cast, arch: Arch) -> list[Piece]:
    source, result = signless(op.src.type.element), signless(op.element)
    if source is result:
        return _copy(op, arch)
    if (path := cast_path(source, result)) is None:
        raise unsupported(op, "ascendc", arch, f"no casts lead from {source} to {result} exactly")
    steps = [Piece.like(f"via{number}", op.dst, each) for number, each in enumerate(path[1:-1])]
    return steps or _result(op, arch, clashes(op, Overlap.EXACT))


def _arithmetic(op: tile.Compute, arch: Arch, allowed: Collection[ScalarType]) -> list[Piece]:
    """bf16 is computed in f32, in the piece of the first source."""
    _require(op, arch, allowed)
    if op.element is bf16:
        return _widened(op, f32, *(field.name for field in op.operand_fields[:-2]))
    return _result(op, arch, clashes(op, Overlap.EXACT))


def _constant(op: tile.Compute) -> Piece:
    """A number for a call that takes only buffers. One row serves all, unless it is short."""
    type = op.dst.type
    shape = (type.cols,) if type.row_bytes >= REPEAT_BYTES else type.shape
    return Piece("spare", f32 if op.element is bf16 else op.element, shape)


@RULES
def signed(op: tile.Neg | tile.Relu | tile.Max | tile.Min, arch: Arch) -> list[Piece]:
    return _arithmetic(op, arch, _SIGNED)


@RULES
def wrapping(op: tile.Add | tile.Sub | tile.Mul, arch: Arch) -> list[Piece]:
    return _arithmetic(op, arch, (*_SIGNED, ui16, ui32))


@RULES
def floating(op: tile.Exp | tile.Log | tile.Sqrt, arch: Arch) -> list[Piece]:
    return _arithmetic(op, arch, _FLOATS)


@RULES
def magnitude(op: tile.Abs, arch: Arch) -> list[Piece]:
    """An integer's is max(x, -x)."""
    pieces = _arithmetic(op, arch, _SIGNED)
    return pieces or _result(op, arch, isinstance(op.element, IntegerType) and clashes(op))


@RULES
def rsqrt(op: tile.Rsqrt, arch: Arch) -> list[Piece]:
    """The library's `Rsqrt` is good to only three digits, so 1 is divided by the root."""
    return [*_arithmetic(op, arch, _FLOATS), _constant(op)]


@RULES
def divide(op: tile.Div, arch: Arch) -> list[Piece]:
    """A scalar divisor is spread over the result, unless that is the dividend."""
    pieces = _arithmetic(op, arch, _FLOATS)
    is_in_place = op.element is bf16 or (clashes(op) and not pieces)
    return pieces + [_constant(op)] * (op.rhs not in op.sources and is_in_place)


@RULES
def bitwise(op: tile.BitwiseAnd | tile.BitwiseOr, arch: Arch) -> list[Piece]:
    return _result(op, arch, _splits_a_word(op) or clashes(op, Overlap.EXACT))


@RULES
def clamp(op: tile.Clamp | tile.ClampMax | tile.ClampMin, arch: Arch) -> list[Piece]:
    return _arithmetic(op, arch, asc.FLOATS)


def _span(op: tile.Compute) -> int:
    """The most elements that one elementwise call takes."""
    type = op.dst.type
    return op.written if type.rows == 1 else type.nbytes // op.element.size


@RULES
def round_(op: tile.Round, arch: Arch) -> list[Piece]:
    pieces = _arithmetic(op, arch, asc.FLOATS)
    if op.element is f32:
        return pieces
    return [_tmp(needs.elementwise("Round", _span(op), f16, arch)), *pieces]


@RULES
def chunked(
    op: tile.Sigmoid | tile.Sin | tile.Cos | tile.Pow | tile.BitwiseXor, arch: Arch
) -> list[Piece]:
    call = CHUNKED[type(op)]
    _require(op, arch, call.dtypes_on(arch))
    need = needs.elementwise(call.__name__, _span(op), signless(op.element), arch)
    return [_tmp(need), *_result(op, arch, clashes(op))]


@RULES
def compare(op: tile.Compare, arch: Arch) -> list[Piece]:
    """The library compares floats. It also fills the spare bits, which `keep` then clears."""
    element = signless(op.lhs.type.element)
    _require(op, arch, (*_SIGNED, *_BYTES), element)
    pieces = _result(op, arch, clashes(op) or not geometry(op.dst).owns_padding)
    if element is i32:
        pieces.append(Piece.like("spare", op.lhs, i32))
    elif element not in asc.FLOATS:
        pieces += _widened(op, f16 if element.size == 1 else f32, "lhs", "rhs")
    if op.lhs.type.cols % 8:
        pieces.append(Piece("keep", ui16, (align_up(op.dst.type.cols, 2) // 2,)))
    return pieces


@RULES
def select(op: tile.Select, arch: Arch) -> list[Piece]:
    _require(op, arch, asc.FLOATS)
    return _result(op, arch, clashes(op, Overlap.EXACT))


def reduced_shape(source: tile.BufType, element: ScalarType, arch: Arch) -> tuple[int, int]:
    """The shape that the call is given. On a5 it takes the padding for part of each row."""
    lanes = BLOCK_BYTES // element.size if arch is A5 else 1
    return source.rows, align_up(source.cols, lanes)


@RULES
def reduce(op: tile.Reduce, arch: Arch) -> list[Piece]:
    """There is no f16 sum along an axis, so that one is taken in f32. Where padding would count in
    a row's result, the source is copied over the identity."""
    is_sum = isinstance(op, tile.ReduceSum)
    _require(op, arch, (f16, *asc.ReduceSum.dtypes_on(arch)) if is_sum else asc.FLOATS)
    is_widened = is_sum and op.element is f16
    element = f32 if is_widened else op.element
    shape = reduced_shape(op.src.type, element, arch)
    pieces = [_tmp(needs.reduce(is_sum, op.is_last_axis, shape, element, arch))]
    if op.is_last_axis and shape[1] > op.src.type.cols:
        pieces.append(Piece("padded", element, shape))
    elif is_widened or not geometry(op.src).is_packed:
        pieces.append(Piece.like("src", op.src, element))
    if is_widened or not op.clear or clashes(op) or not geometry(op.dst).owns_padding:
        pieces.append(Piece.like("dst", op.dst, element))
    return pieces + [Piece.like("spare", op.dst)] * (is_widened and not op.clear)


@RULES
def flat_sum(op: tile.FlatSum, arch: Arch) -> list[Piece]:
    _require(op, arch, asc.FLOATS)
    if isinstance(op, tile.ReduceSumMaskExperiment):
        if op.repeat > asc.MAX_RUNS:
            raise unsupported(op, "ascendc", arch, f"'repeat' is at most {asc.MAX_RUNS}")
        need = needs.sum_of_runs(op.repeat, op.element)
    else:
        assert isinstance(op, tile.ReduceSumExperiment)
        need = needs.flat_sum(op.summed, op.element, arch)
    tmp = Piece("tmp", op.element, (need.one_pass // op.element.size,))
    return [tmp, *_dense(op, "src"), *[Piece("dst", op.element, (1,))] * clashes(op)]


@RULES
def broadcast(op: tile.Broadcast, arch: Arch) -> list[Piece]:
    """The call writes dense rows, so it is asked for rows as wide as the padded ones."""
    _require(op, arch, asc.Broadcast.dtypes)
    result = op.dst.type
    if op.source_shape == (result.rows, result.cols) == (op.src.type.rows, op.src.type.cols):
        return _copy(op, arch)
    is_column, is_staged = op.src.type.rows > 1, clashes(op) or not geometry(op.dst).is_whole
    is_widened = op.element.size == 1 and (arch is not A5 or is_column or is_staged)
    element = f16 if is_widened else op.element
    pieces = [_tmp(needs.broadcast(op.source_shape, result.rows, element, arch))]
    if is_widened and is_column:
        pieces.append(Piece.like("wide", op.src, f16))
    if is_widened or is_column:
        pieces.append(Piece("src", element, (op.src.type.count,)))
    return pieces + [Piece.like("dst", op.dst, element)] * (is_widened or is_staged)


@RULES
def broadcast_binary(op: tile.BroadcastBinary, arch: Arch) -> list[Piece]:
    """Along axis 1, `Brcb` makes a block of each element, which a stride of 0 then repeats."""
    allowed = _FLOATS if op.combine is tile.Div else (*_SIGNED, ui16, ui32)
    pieces = _arithmetic(op, arch, allowed)
    if op.axis == 0:
        return pieces
    element = f32 if op.element is bf16 else op.element
    rows = min(align_up(op.dst.type.rows, asc.REPEAT_BLOCKS), EXPANDED_ROWS)
    return [*pieces, Piece("spare", element, (rows, BLOCK_BYTES // element.size))]


@RULES
def sort(op: tile.SortValues, arch: Arch) -> list[Piece]:
    """Two lists of records take turns. `dst` is one of them where it can be."""
    _require(op, arch, asc.FLOATS)
    if op.sorted > MAX_SORTED:
        raise unsupported(op, "ascendc", arch, f"it sorts at most {MAX_SORTED} elements")
    one_list = align_up(op.sorted, tile.SORT_GROUP) * asc.RECORD_BYTES
    is_direct = op.element is f32 and op.written * f32.size == one_list and not clashes(op)
    return [Piece("tmp", op.element, ((1 if is_direct else 2) * one_list // op.element.size,))]


@RULES
def merge_sort(op: tile.MergeSort, arch: Arch) -> list[Piece]:
    _require(op, arch, asc.MrgSort.dtypes)
    if any(source.type.count > 2 * asc.MAX_LIST for source in op.sources):
        raise unsupported(op, "ascendc", arch, f"a list has at most {asc.MAX_LIST} pairs")
    return _dense_result(op, clashes(op), op.written)


def _indexed(op: tile.Gather | tile.GatherMask, name: str) -> list[Piece]:
    """It goes row by row if the indices have the columns of `dst`, and else as one run."""
    pieces = _dense(op, "src")
    if getattr(op, name).type.cols == op.dst.type.cols:
        return pieces + [Piece.like("dst", op.dst)] * clashes(op)
    return pieces + _dense(op, name) + _dense_result(op, clashes(op), op.written)


@RULES
def gather(op: tile.Gather, arch: Arch) -> list[Piece]:
    _require(op, arch, asc.WORDS)
    return _indexed(op, "offsets")


@RULES
def gather_mask(op: tile.GatherMask, arch: Arch) -> list[Piece]:
    _require(op, arch, asc.WORDS)
    if op.indices is not None:
        pieces = _indexed(op, "indices")
        if any(piece.name == "indices" for piece in pieces):
            return pieces
        is_by_row = op.indices.type.cols == op.dst.type.cols
        shape = op.indices.type.shape if is_by_row else (op.written,)
        return [*pieces, Piece("spare", op.indices.type.element, shape)]
    source, result, (_, step) = op.src.type, geometry(op.dst), MASK_PATTERNS[op.pattern or ""]
    is_by_row = source.cols == step * result.type.cols and result.owns_padding
    if is_by_row and not clashes(op):
        return []
    pieces = _dense(op, "src") if source.cols % step else []
    return pieces + _dense_result(op, clashes(op) or not _ends_a_block(op), op.written)


@RULES
def bilinear(op: tile.BilinearInterpolation, arch: Arch) -> list[Piece]:
    _require(op, arch, asc.BilinearInterpolation.dtypes)
    tmp = _tmp(needs.bilinear(op.src.type.count, op.weights.type.count, arch))
    sources = _dense(op, "src", "offsets", "weights")
    return [tmp, *sources, *_dense_result(op, clashes(op), op.dst.type.count)]
