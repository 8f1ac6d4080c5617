"""The plain elementwise ops, conversions, comparisons and selections."""

from __future__ import annotations

from itertools import pairwise

from tilec.arch import A2A3
from tilec.dialects import arith, tile
from tilec.dialects.pto import tiles as pto
from tilec.ir import Op, Value
from tilec.ir.types import FloatType, i8, i16, signless
from tilec.passes.tile_to_pto.emitter import Call, Emitter, Source, lowers
from tilec.passes.tile_to_pto.patches import Patch

_UNARY: dict[type[Op], type[pto.TileOp]] = {
    tile.Neg: pto.TNeg,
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


def combine(emit: Emitter, kind: type[tile.Binary], dst: Patch, lhs: Patch, rhs: Source) -> None:
    emit.map(_BINARY[kind][not isinstance(rhs, Patch)], dst, lhs, rhs)


def count_up(emit: Emitter, dst: Patch, start: Value) -> None:
    """dst[j] = start + j"""
    done = min(dst.cols, _COUNTED_BY_SCALAR)
    emit.call(pto.TCi, start, dst=dst.span(0, done))
    while more := min(done, dst.cols - done):
        emit.map(pto.TAddS, dst.span(done, more).words(), dst.span(0, more).words(), done)
        done += more


@lowers
def fill(op: tile.Fill, emit: Emitter, call: Call) -> None:
    emit.fill(call.dst, op.value)


@lowers
def iota(op: tile.Iota, emit: Emitter, call: Call) -> None:
    count_up(emit, call.dst, op.start)


@lowers
def copy(op: tile.Copy, emit: Emitter, call: Call) -> None:
    emit.copy(call.dst, emit.patch(op.src))


@lowers
def cast(op: tile.Cast, emit: Emitter, call: Call) -> None:
    source = emit.patch(op.src)
    if signless(source.element) is signless(op.element):
        emit.copy(call.dst, source)
        return
    steps = [piece for name, piece in call.workspace.items() if name != "result"]
    for given, wanted in pairwise([source, *steps, call.dst]):
        emit.convert(wanted, given, op.rounding)


@lowers
def unary(op: tile.Neg | tile.Exp | tile.Log | tile.Sqrt, emit: Emitter, call: Call) -> None:
    emit.map(_UNARY[type(op)], call.dst, emit.patch(op.src))


@lowers
def absolute(op: tile.Abs, emit: Emitter, call: Call) -> None:
    source = emit.patch(op.src)
    if negated := call.workspace.get("negated"):
        emit.map(pto.TNeg, negated, source)
        emit.map(pto.TMax, call.dst, source, negated)
    else:
        emit.map(pto.TAbs, call.dst, source)


@lowers
def relu(op: tile.Relu, emit: Emitter, call: Call) -> None:
    if signless(op.element) in getattr(pto.TRelu.elements, emit.arch.name):
        emit.map(pto.TRelu, call.dst, emit.patch(op.src))
    else:
        emit.map(pto.TMaxS, call.dst, emit.patch(op.src), 0)


@lowers
def binary(op: tile.Binary, emit: Emitter, call: Call) -> None:
    combine(emit, type(op), call.dst, emit.patch(op.lhs), emit.source(op.rhs))


@lowers
def bitwise(op: tile.Bitwise, emit: Emitter, call: Call) -> None:
    """Not every release of pto-isa has them for other widths than 16 bits."""
    fields = {"lhs": emit.patch(op.lhs), "rhs": emit.patch(op.rhs), "dst": call.dst}
    if tmp := call.workspace.get("tmp"):
        fields["tmp"] = tmp
    emit.call(_BITWISE[type(op)], **{name: patch.viewed(i16) for name, patch in fields.items()})


@lowers
def clamp(op: tile.Clamp | tile.ClampMax | tile.ClampMin, emit: Emitter, call: Call) -> None:
    parts = zip(call.dst.prefix(op.written), emit.patch(op.src).prefix(op.written), strict=True)
    for dst, src in parts:
        if isinstance(op, tile.Clamp):
            emit.map(pto.TMaxS, dst, src, op.low)
            emit.map(pto.TMinS, dst, dst, op.high)
        else:
            emit.map(pto.TMinS if isinstance(op, tile.ClampMax) else pto.TMaxS, dst, src, op.bound)


@lowers
def compare(op: tile.Compare, emit: Emitter, call: Call) -> None:
    mask, lhs, rhs = call.dst, emit.patch(op.lhs), emit.source(op.rhs)
    predicate, inverts = op.predicate, False
    if emit.arch is A2A3 and not isinstance(lhs.element, FloatType):
        predicate, inverts = "eq", op.predicate in ("ne", "lt", "gt")
    if extreme := call.workspace.get("extreme"):
        combine(emit, tile.Min if op.predicate in ("ge", "lt") else tile.Max, extreme, lhs, rhs)
        lhs = extreme
    kind = pto.TCmp if isinstance(rhs, Patch) else pto.TCmpS
    emit.call(kind, lhs, rhs, dst=mask, mode=predicate)
    if inverts:
        emit.map(pto.TNot, mask.words(), mask.words())
    if lhs.cols % 8 and emit.mask_readers.may_see_spare_bits(op):
        _clear_spare_bits(emit, mask.viewed(i8), lhs.cols % 8)


def _clear_spare_bits(emit: Emitter, mask: Patch, used: int) -> None:
    bits, kept = mask.tile(), emit.scalar((1 << used) - 1, i8)
    for row in emit.each(0, mask.rows, "row"):
        last = emit.element_at(mask, row, mask.cols - 1)
        emit.set_element(
            bits, last, emit.builder.value(arith.AndI(emit.get_element(bits, last), kept))
        )


@lowers
def select(op: tile.Select, emit: Emitter, call: Call) -> None:
    """A scalar is spread over a tile first. On a2a3, TSELS would store it to `tmp` from the scalar
    unit, without waiting for the vector ops that may still use those bytes."""
    on_false = emit.source(op.on_false)
    if not isinstance(on_false, Patch):
        on_false = call.workspace.get("scalar", call.dst)
        emit.fill(on_false, op.on_false)
    mask, on_true = emit.patch(op.mask), emit.patch(op.on_true)
    emit.call(pto.TSel, mask, on_true, on_false, tmp=call.workspace.get("tmp"), dst=call.dst)
