"""The rows for `tile` ops that are compiled for pto, and the element types that it has.

`tmp` is what the library call takes. The other pieces are what `tile-to-pto` needs to leave the
sources intact. Any op may get a last piece, `result`: it is computed there and then copied, if
writing `dst` itself would spoil a source that is still to be read, or the elements next to `dst`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tilec.arch import A2A3, BLOCK_BYTES, Arch, align_up
from tilec.dialects import tile
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.tiles import base
from tilec.dialects.pto.tiles.base import Elements
from tilec.dialects.workspace.overlap import Overlap, clashes, overlap
from tilec.dialects.workspace.pto_calls import SELECT_PIECE, row_reduce_shape
from tilec.dialects.workspace.table import Piece, Rule, require_element, unsupported
from tilec.ir import OpTable, Value
from tilec.ir.types import (
    FloatType,
    ScalarType,
    bf16,
    f8E4M3FN,
    f8E5M2,
    f16,
    f32,
    i8,
    i16,
    i32,
    i64,
    signless,
    ui8,
)

RULES: OpTable[Rule] = OpTable()

#: The most records in one list of a merge.
_LONGEST_LIST = 4095
_F32 = Elements((f32,), (f32,))
_SUMMABLE = Elements(base.ARITHMETIC.a2a3, base.ARITHMETIC.a2a3)
_WORDS = Elements(base.MOVABLE_WORDS.a2a3, base.MOVABLE_WORDS.a2a3)


def _require(
    op: tile.Compute, arch: Arch, elements: Elements, element: ScalarType | None = None
) -> None:
    require_element(op, "pto", arch, getattr(elements, arch.name), signless(element or op.element))


def _is_ragged(op: tile.Compute) -> bool:
    """Whether what it writes ends inside a 32-byte block that holds other elements."""
    rest = op.written % op.dst.type.cols * op.element.size
    return rest % BLOCK_BYTES != 0 or not tile.geometry(op.dst).owns_padding


def _result(op: tile.Compute, needed: bool) -> list[Piece]:
    return [Piece.like("result", op.dst)] if needed else []


def _elementwise(op: tile.Compute, arch: Arch, elements: Elements) -> list[Piece]:
    """For one call that may work in place."""
    _require(op, arch, elements)
    return _result(op, clashes(op, Overlap.EXACT))


@RULES
def absent(op: tile.FlatSum | tile.BilinearInterpolation, arch: Arch) -> list[Piece]:
    raise unsupported(op, "pto", arch, "pto-isa has no such call; it compiles for ascendc")


@RULES
def copy(op: tile.Copy, arch: Arch) -> list[Piece]:
    return _result(op, clashes(op, Overlap.EXACT))


@RULES
def fill(op: tile.Fill, arch: Arch) -> list[Piece]:
    return _elementwise(op, arch, pto.TExpandS.elements)


@RULES
def iota(op: tile.Iota, arch: Arch) -> list[Piece]:
    return _elementwise(op, arch, pto.TCi.elements)


@RULES
def arithmetic(op: tile.Binary | tile.Neg | tile.Relu, arch: Arch) -> list[Piece]:
    return _elementwise(op, arch, base.ARITHMETIC)


@RULES
def on_floats(op: tile.FloatUnary | tile.Div | tile.Counted, arch: Arch) -> list[Piece]:
    return _elementwise(op, arch, base.FLOATS)


@RULES
def absolute(op: tile.Abs, arch: Arch) -> list[Piece]:
    if signless(op.element) in (i16, i32) and arch is A2A3:
        return [Piece.like("negated", op.dst), *_elementwise(op, arch, base.ARITHMETIC)]
    return _elementwise(op, arch, pto.TAbs.elements)


@RULES
def reciprocal(op: tile.Sigmoid | tile.Rsqrt, arch: Arch) -> list[Piece]:
    """`TRECIP` does not work in place on a2a3."""
    pieces = _elementwise(op, arch, base.FLOATS)
    return [Piece.like("divisor", op.dst)] if arch is A2A3 else pieces


@RULES
def sine(op: tile.Sin | tile.Cos, arch: Arch) -> list[Piece]:
    _require(op, arch, base.FLOATS)
    return [Piece.like(name, op.dst, f32) for name in ("turns", "angle", "term")]


@RULES
def round_(op: tile.Round, arch: Arch) -> list[Piece]:
    return _elementwise(op, arch, _F32)


@RULES
def power(op: tile.Pow, arch: Arch) -> list[Piece]:
    _require(op, arch, pto.TPow.elements)
    has_tmp = arch is A2A3 and isinstance(op.element, FloatType)
    return [Piece.like("tmp", op.dst)] * has_tmp + _result(op, clashes(op))


@RULES
def bitwise(op: tile.Bitwise, arch: Arch) -> list[Piece]:
    """They work on 16-bit words, so an odd number of bytes takes one more with it."""
    _require(op, arch, base.INTEGERS)
    is_xor = isinstance(op, tile.BitwiseXor)
    overlaps = clashes(op, Overlap.NONE if is_xor else Overlap.EXACT)
    spills = op.dst.type.row_bytes % 2 == 1 and _is_ragged(op)
    return [Piece.like("tmp", op.dst)] * (is_xor and arch is A2A3) + _result(op, overlaps or spills)


#: The conversions of one `TCVT` that both archs have, and that honour every rounding mode.
_CONVERSIONS: dict[ScalarType, tuple[ScalarType, ...]] = {
    f32: (f16, bf16, i16, i32, i64),
    f16: (f32, i32, i16, i8, ui8),
    bf16: (f32, i32),
    i16: (f16, f32),
    i32: (f32, i16, i64),
    i64: (f32, i32),
    i8: (f16,),
    ui8: (f16,),
}
_FP8 = (f8E4M3FN, f8E5M2)


def conversion_steps(source: ScalarType, result: ScalarType, arch: Arch) -> list[ScalarType] | None:
    """The types between `source` and `result`, chosen so that only one step rounds."""
    source, result = signless(source), signless(result)
    if source is result or result in _CONVERSIONS.get(source, ()):
        return []
    if arch is not A2A3 and f32 in (source, result) and (source in _FP8 or result in _FP8):
        return []
    if source in (i8, ui8):
        middle: ScalarType = f16
    elif result in (i8, ui8):
        middle = f16 if source is i16 else i16
    elif source is i64 and result is i16:
        middle = i32
    elif source in (f16, bf16, i16, *_FP8) or result is f16:
        middle = f32
    else:
        return None
    if middle in (source, result):
        return None
    before, after = conversion_steps(source, middle, arch), conversion_steps(middle, result, arch)
    return None if before is None or after is None else [*before, middle, *after]


@RULES
def cast(op: tile.Cast, arch: Arch) -> list[Piece]:
    source = op.src.type.element
    steps = conversion_steps(source, op.element, arch)
    if steps is None:
        raise unsupported(op, "pto", arch, f"it cannot convert {source} to {op.element} there")
    pieces = [Piece.like(f"step{number}", op.dst, step) for number, step in enumerate(steps)]
    return pieces or _result(op, clashes(op, Overlap.EXACT))


@RULES
def compare(op: tile.Compare, arch: Arch) -> list[Piece]:
    """a2a3 tests integers only for equality, so an order is tested as `max(a, b) == b`."""
    element = op.lhs.type.element
    _require(op, arch, pto.TCmp.elements, element)
    is_ordering = op.predicate not in ("eq", "ne") and not isinstance(element, FloatType)
    pieces = [Piece.like("extreme", op.lhs)] if is_ordering and arch is A2A3 else []
    return pieces + _result(op, clashes(op) or _is_ragged(op))


@RULES
def select(op: tile.Select, arch: Arch) -> list[Piece]:
    """A scalar alternative is first spread over the result, or `scalar` if that is `on_true`."""
    pieces = _elementwise(op, arch, _WORDS)
    if op.on_false not in op.sources and clashes(op) and not pieces:
        pieces.append(Piece.like("scalar", op.dst))
    return [SELECT_PIECE] * (arch is A2A3) + pieces


@RULES
def reduce(op: tile.Reduce, arch: Arch) -> list[Piece]:
    """With `clear = false` it reduces into `output`, and combines that with `dst`."""
    _require(op, arch, _SUMMABLE)
    source, pieces = op.src.type, []
    if op.is_last_axis:
        shape = row_reduce_shape(
            op.element,
            (source.rows, source.cols),
            arch,
            is_sum=isinstance(op, tile.ReduceSum),
            is_plain=tile.geometry(op.src).is_dense,
        )
        pieces += [Piece("tmp", op.element, shape)] if shape else []
    if not op.clear:
        return [*pieces, Piece.like("output", op.dst)]
    return pieces + _result(op, clashes(op) or (not op.is_last_axis and _is_ragged(op)))


@RULES
def broadcast(op: tile.Broadcast, arch: Arch) -> list[Piece]:
    _require(op, arch, base.MOVABLE)
    if op.source_shape == (op.dst.type.rows, op.dst.type.cols):
        return _result(op, clashes(op, Overlap.EXACT))
    copies_rows = op.source_shape[0] < op.dst.type.rows or op.element.size == 1
    return _result(op, clashes(op) or (copies_rows and _is_ragged(op)))


@RULES
def broadcast_binary(op: tile.BroadcastBinary, arch: Arch) -> list[Piece]:
    _require(op, arch, base.FLOATS if op.combine is tile.Div else _SUMMABLE)
    overlaps = overlap(op.dst, op.lhs) is Overlap.PARTIAL or overlap(op.dst, op.rhs) > Overlap.NONE
    return _result(op, overlaps)


class Merge(NamedTuple):
    """Makes one sorted list of each `len(lists)` that follow each other. It counts records."""

    start: int
    lists: Sequence[int]
    times: int = 1

    @property
    def records(self) -> int:
        return sum(self.lists) * self.times

    @property
    def is_even(self) -> bool:
        """Whether it is of four equal lists, which the library merges without a `tmp`."""
        return list(self.lists) == [self.lists[0]] * 4


def merge_rounds(count: int) -> Iterator[list[Merge]]:
    """The rounds that make one list of `count` records, which are sorted in groups of 32."""
    run = tile.SORT_GROUP
    while run < count:
        times, rest = divmod(count, 4 * run)
        merges = [Merge(0, [run] * 4, times)] if times else []
        if rest == 2 * run and run > tile.SORT_GROUP:
            # The halves of a sorted list are sorted lists too.
            merges.append(Merge(count - rest, [run // 2] * 4))
        elif rest:
            merges.append(Merge(count - rest, [min(run, rest - at) for at in range(0, rest, run)]))
        yield merges
        run *= 4


@RULES
def sort(op: tile.SortValues, arch: Arch) -> list[Piece]:
    """The records go back and forth between `records` and `spare`. `odd` is a mask that picks the
    indices out of a list of pairs."""
    _require(op, arch, base.FLOATS)
    count = align_up(op.sorted, tile.SORT_GROUP)
    merges = [merge for merges in merge_rounds(count) for merge in merges]
    if any(merge.lists[0] > _LONGEST_LIST for merge in merges):
        raise unsupported(op, "pto", arch, f"it sorts at most 8192 elements there, not {op.sorted}")
    uneven = [merge.records for merge in merges if len(merge.lists) > 1 and not merge.is_even]
    return [
        Piece("records", f32, (2 * count,)),
        Piece("spare", f32, (2 * count,)),
        Piece("merged", f32, (2 * max(uneven, default=0),)),
        Piece("odd", i16, (-(-op.written // 16),)),
        *[SELECT_PIECE] * (arch is A2A3),
    ]


@RULES
def merge_sort(op: tile.MergeSort, arch: Arch) -> list[Piece]:
    _require(op, arch, _F32)
    for source in op.sources:
        if source.type.count > 2 * _LONGEST_LIST:
            reason = (
                f"a list has at most {_LONGEST_LIST} pairs there, but {source} is {source.type}"
            )
            raise unsupported(op, "pto", arch, reason)
    merged = Piece("tmp", f32, (sum(source.type.nbytes for source in op.sources) // f32.size,))
    return [merged, *_result(op, clashes(op) or _is_ragged(op))]


def indices_of(op: tile.Gather | tile.GatherMask) -> Value[tile.BufType] | None:
    return op.offsets if isinstance(op, tile.Gather) else op.indices


def gathered_shape(op: tile.Gather | tile.GatherMask) -> tuple[int, int]:
    """The rows and columns that a gather by index works on."""
    indices, result = indices_of(op), op.dst.type
    assert indices is not None
    if indices.type.cols == result.cols:
        return op.written // result.cols, result.cols
    return 1, op.written


@RULES
def gather(op: tile.Gather | tile.GatherMask, arch: Arch) -> list[Piece]:
    """`TGATHER` writes whole blocks, and takes element indices that count the source's padding.
    `indices` holds those unless the op's own will do, and `rows` is for adding the padding."""
    _require(op, arch, _WORDS)
    given = indices_of(op)
    if given is None:
        return _result(op, clashes(op))
    rows, cols = gathered_shape(op)
    shape = rows, align_up(cols, BLOCK_BYTES // op.element.size)

    def fits(buffer: Value[tile.BufType]) -> bool:
        layout = tile.geometry(buffer)
        return layout.is_dense if rows == 1 else layout.is_whole

    is_padded = not tile.geometry(op.src).is_dense
    is_ready = isinstance(op, tile.GatherMask) and fits(given) and shape[1] == cols
    is_direct = fits(op.dst) and not _is_ragged(op) and not clashes(op)
    return [
        *[Piece("indices", i32, shape)] * (is_padded or not is_ready),
        *[Piece("rows", i32, shape)] * is_padded,
        *[Piece("tmp", i32, shape)] * (arch is A2A3 and op.element.size == 2),
        *[Piece("result", op.element, (rows, cols))] * (not is_direct),
    ]
