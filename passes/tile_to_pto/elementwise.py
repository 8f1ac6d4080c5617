"""The plain elementwise ops, conversions, comparisons and selections."""

from __future__ import annotations

from itertools import pairwise

from tilec.arch import A2A3, BLOCK_BYTES, Arch, align_up
from tilec.dialects import arith, tile
from tilec.dialects.pto import tiles as pto
from tilec.dialects.workspace.overlap import Overlap, clashes
from tilec.ir import Op, Value
from tilec.ir.types import (
    FloatType,
    IntegerType,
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
    ui16,
    ui32,
)
from tilec.passes._tile_lowering.scalars import bits_of
from tilec.passes.tile_to_pto.builder import PtoBuilder, Source, is_ragged, lowers
from tilec.passes.tile_to_pto.subtiles import Subtile

_UNARY: dict[type[Op], type[pto.TileOp]] = {
    tile.Exp: pto.TExp,
    tile.Log: pto.TLog,
    tile.Sqrt: pto.TSqrt,
}
#: The op for two tiles, and the op for a tile and a scalar.
_BINARY: dict[type[Op], tuple[type[pto.TileOp], type[pto.TileOp]]] = {
    tile.Add: (pto.TAdd, pto.TAddS),
    tile.Sub: (pto.TSub, pto.TSubS),
    tile.Mul: (pto.TMul, pto.TMulS),
    tile.Div: (pto.TDiv, pto.TDivS),
    tile.Max: (pto.TMax, pto.TMaxS),
    tile.Min: (pto.TMin, pto.TMinS),
}
_BITWISE: dict[type[Op], type[pto.TileOp]] = {
    tile.BitwiseAnd: pto.TAnd,
    tile.BitwiseOr: pto.TOr,
    tile.BitwiseXor: pto.TXor,
}
#: `TCI` is a scalar loop, so it writes only this many elements, and vector ops double them.
_COUNTED_BY_SCALAR = 16


def combine(
    emit: PtoBuilder, kind: type[tile.Binary], dst: Subtile, lhs: Subtile, rhs: Source
) -> None:
    emit.map(_BINARY[kind][not isinstance(rhs, Subtile)], dst, lhs, rhs)


def count_up(emit: PtoBuilder, dst: Subtile, start: Value) -> None:
    """dst[j] = start + j"""
    done = min(dst.cols, _COUNTED_BY_SCALAR)
    emit.call(pto.TCi, start, dst=dst.span(0, done))
    while more := min(done, dst.cols - done):
        emit.map(pto.TAddS, dst.span(done, more).words(), dst.span(0, more).words(), done)
        done += more


@lowers
def fill(op: tile.Fill, emit: PtoBuilder) -> None:
    emit.fill(emit.result(op), op.value)


@lowers
def iota(op: tile.Iota, emit: PtoBuilder) -> None:
    count_up(emit, emit.result(op), op.start)


@lowers
def copy(op: tile.Copy, emit: PtoBuilder) -> None:
    emit.copy(emit.result(op), emit.subtile(op.src))


_FP8 = (f8E4M3FN, f8E5M2)


def _converts_at_once(source: ScalarType, result: ScalarType, arch: Arch) -> bool:
    """Whether one TCVT does it as `tile.cast` means it. Only the conversions that both archs have are
    used, and those of FP8. The one from i32 to f16 ignores the rounding mode."""
    is_shared = pto.TCvt.converts(source, result, A2A3) and (source, result) != (i32, f16)
    is_fp8 = f32 in (source, result) and (source in _FP8 or result in _FP8)
    return (is_shared or is_fp8) and pto.TCvt.converts(source, result, arch)


def conversion_steps(source: ScalarType, result: ScalarType, arch: Arch) -> list[ScalarType] | None:
    """The types between `source` and `result`, chosen so that only one step rounds."""
    source, result = signless(source), signless(result)
    if source is result or _converts_at_once(source, result, arch):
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


@lowers
def cast(op: tile.Cast, emit: PtoBuilder) -> None:
    source = emit.subtile(op.src)
    if signless(source.element) is signless(op.element):
        emit.copy(emit.result(op), source)
        return
    types = conversion_steps(source.element, op.element, emit.arch)
    if types is None:
        raise emit.unsupported(op, f"it cannot convert {source.element} to {op.element} there")
    if op.element in _FP8 and op.rounding != "rint":
        raise emit.unsupported(op, f"it rounds to {op.element} only with 'rint' there")
    steps = [emit.piece(f"step{n}", each, *op.dst.type.shape) for n, each in enumerate(types)]
    dst = emit.subtile(op.dst) if steps else emit.result(op)
    for given, wanted in pairwise([source, *steps, dst]):
        emit.convert(wanted, given, op.rounding)


@lowers
def negate(op: tile.Neg, emit: PtoBuilder) -> None:
    emit.map(pto.TNeg, emit.result(op), emit.subtile(op.src))


@lowers
def unary(op: tile.Exp | tile.Log | tile.Sqrt, emit: PtoBuilder) -> None:
    emit.map(_UNARY[type(op)], emit.result(op), emit.subtile(op.src))


@lowers
def absolute(op: tile.Abs, emit: PtoBuilder) -> None:
    source = emit.subtile(op.src)
    if signless(op.element) in (i8, i16, i32, i64):
        negated = emit.like("negated", op.dst)
        emit.map(pto.TNeg, negated, source)
        combine(emit, tile.Max, emit.result(op), source, negated)
    else:
        emit.map(pto.TAbs, emit.result(op), source)


@lowers
def relu(op: tile.Relu, emit: PtoBuilder) -> None:
    if pto.TRelu.takes(op.element, emit.arch):
        emit.map(pto.TRelu, emit.result(op), emit.subtile(op.src))
    else:
        combine(emit, tile.Max, emit.result(op), emit.subtile(op.src), 0)


@lowers
def binary(op: tile.Binary, emit: PtoBuilder) -> None:
    combine(emit, type(op), emit.result(op), emit.subtile(op.lhs), emit.source(op.rhs))


@lowers
def shift(op: tile.Shift, emit: PtoBuilder) -> None:
    """Lowers a shift. A left one is unsigned, since the instruction keeps a signed type's sign bit."""
    emit.require(op.element, (i16, ui16, i32, ui32))
    is_left = isinstance(op, tile.ShiftLeft)
    element = IntegerType(op.element.width, "u") if is_left else op.element
    dst, src = emit.result(op).viewed(element), emit.subtile(op.lhs).viewed(element)
    emit.map(pto.TShlS if is_left else pto.TShrS, dst, src, bits_of(op.rhs, emit))


@lowers
def bitwise(op: tile.Bitwise, emit: PtoBuilder) -> None:
    """Lowers and, or and xor on 16-bit words, the only width that every release of pto-isa has.

    A row with an odd number of bytes therefore writes one byte more.
    """
    is_xor = isinstance(op, tile.BitwiseXor)
    spills = op.dst.type.row_bytes % 2 == 1 and is_ragged(op)
    dst = emit.result(op, spills or clashes(op, Overlap.NONE if is_xor else Overlap.EXACT))
    fields = {"lhs": emit.subtile(op.lhs), "rhs": emit.subtile(op.rhs), "dst": dst}
    if is_xor and emit.arch is A2A3:
        fields["tmp"] = emit.like("tmp", op.dst)
    emit.call(_BITWISE[type(op)], **{name: subtile.viewed(i16) for name, subtile in fields.items()})


@lowers
def clamp(op: tile.Clamp | tile.ClampMax | tile.ClampMin, emit: PtoBuilder) -> None:
    parts = zip(
        emit.result(op).prefix(op.written), emit.subtile(op.src).prefix(op.written), strict=True
    )
    for dst, src in parts:
        if isinstance(op, tile.Clamp):
            emit.map(pto.TMaxS, dst, src, op.low)
            emit.map(pto.TMinS, dst, dst, op.high)
        else:
            emit.map(pto.TMinS if isinstance(op, tile.ClampMax) else pto.TMaxS, dst, src, op.bound)


@lowers
def compare(op: tile.Compare, emit: PtoBuilder) -> None:
    """Lowers a comparison, working round two limits of a2a3.

    That chip tests integers only for equality, so an order is tested as `max(a, b) == b`. Its `ne`
    does not hold for NaN, so that is computed as the inverse of `eq`.
    """
    lhs, rhs = emit.subtile(op.lhs), emit.source(op.rhs)
    predicate, inverts = op.predicate, False
    if emit.arch is A2A3 and (predicate == "ne" or not isinstance(lhs.element, FloatType)):
        predicate, inverts = "eq", op.predicate in ("ne", "lt", "gt")
    if emit.arch is A2A3 and predicate == "eq" and op.predicate not in ("eq", "ne"):
        extreme = emit.like("extreme", op.lhs)
        combine(emit, tile.Min if op.predicate in ("ge", "lt") else tile.Max, extreme, lhs, rhs)
        lhs = extreme
    if isinstance(rhs, Subtile) and emit.arch is not A2A3:
        mask = _compare_in_one_shape(op, emit, lhs, rhs)
    else:
        mask = emit.result(op, clashes(op) or is_ragged(op))
        kind = pto.TCmp if isinstance(rhs, Subtile) else pto.TCmpS
        emit.call(kind, lhs, rhs, dst=mask, mode=predicate)
    if inverts:
        emit.map(pto.TNot, mask.words(), mask.words())
    if lhs.cols % 8 and emit.mask_readers.may_see_spare_bits(op):
        _clear_spare_bits(emit, mask.viewed(i8), lhs.cols % 8)


def _compare_in_one_shape(
    op: tile.Compare, emit: PtoBuilder, lhs: Subtile, rhs: Subtile
) -> Subtile:
    """On a5, PTOAS wants the mask's tile to have the shape of the sources', so a byte for each bit.
    It returns the mask. A source whose rows are shorter than that tile's is copied first."""
    rows, width = lhs.rows, align_up(lhs.cols, BLOCK_BYTES)

    def padded(name: str, source: Subtile) -> pto.Tile:
        if source.width == width and source.is_packed:
            return source.tile()
        copy = emit.piece(name, source.element, rows, width)
        emit.copy(copy.span(0, source.cols), source)
        return copy.tile((rows, source.cols))

    emit.require(lhs.element, pto.TCmp.portable_elements(emit.arch))
    sources = padded("lhs", lhs), padded("rhs", rhs)
    cols = op.dst.type.cols
    is_direct = width == BLOCK_BYTES and tile.geometry(op.dst).is_whole and not clashes(op)
    mask = emit.result(op, not is_direct, (rows, width), cols)
    emit.builder.insert(pto.TCmp(*sources, dst=mask.tile((rows, cols)), mode=op.predicate))
    if not is_direct and (select := emit.mask_readers.only_readers.get(op)):
        emit.pass_mask(select)
    return mask.span(0, cols)


def _clear_spare_bits(emit: PtoBuilder, mask: Subtile, used: int) -> None:
    bits, kept = mask.tile(), emit.scalar((1 << used) - 1, i8)
    for row in emit.each(0, mask.rows, "row"):
        last = emit.element_at(mask, row, mask.cols - 1)
        emit.set_element(
            bits, last, emit.builder.value(arith.AndI(emit.get_element(bits, last), kept))
        )


def choose(
    emit: PtoBuilder, dst: Subtile, mask: Subtile, on_true: Subtile, on_false: Subtile
) -> None:
    emit.call(pto.TSel, mask, on_true, on_false, tmp=_select_tmp(emit), dst=dst)


def _select_tmp(emit: PtoBuilder) -> Subtile | None:
    """The workspace of TSEL, which on a2a3 keeps the address of a row's mask there."""
    return emit.piece("tmp", ui32, 1, BLOCK_BYTES // ui32.size) if emit.arch is A2A3 else None


@lowers
def select(op: tile.Select, emit: PtoBuilder) -> None:
    """Lowers a select to TSEL. A scalar operand is first spread over a tile.

    TSELS is avoided: on a2a3 it stores the scalar to `tmp` from the scalar unit, without waiting
    for the vector ops that may still use those bytes.
    """
    dst, on_false = emit.result(op), emit.source(op.on_false)
    if not isinstance(on_false, Subtile):
        on_false = dst
        if clashes(op) and not clashes(op, Overlap.EXACT):
            on_false = emit.subtile(emit.scratch("scalar", op.dst.type, last=True))
        emit.fill(on_false, op.on_false)
    choose(emit, dst, emit.subtile(op.mask), emit.subtile(op.on_true), on_false)


def lower_only_reader(op: tile.Select, emit: PtoBuilder) -> None:
    """Replaces one of `MaskReaders.only_readers`, whose mask may still lie in the workspace."""
    emit.before(op)
    mask = emit.passed_masks.get(op) or emit.subtile(op.mask)
    dst, on_true, on_false = (
        emit.subtile(op.dst),
        emit.subtile(op.on_true),
        emit.source(op.on_false),
    )
    if isinstance(on_false, Subtile):
        choose(emit, dst, mask, on_true, on_false)
    else:
        emit.call(pto.TSelS, mask, on_true, scalar=on_false, dst=dst)
    op.erase()
