"""The elementwise functions that take several library calls, or a call with a `tmp`."""

from __future__ import annotations

import math

from tilec.arch import A2A3
from tilec.dialects import tile
from tilec.dialects.pto import tiles as pto
from tilec.dialects.workspace.overlap import clashes
from tilec.ir.types import FloatType, f16, f32
from tilec.passes.tile_to_pto.builder import PtoBuilder, lowers
from tilec.passes.tile_to_pto.subtiles import Subtile

#: An f32 of this size has no fraction bits, so adding it rounds a small number to a whole one.
_ROUNDER = 1.5 * 2**23
#: Three numbers that add up to pi. The first two have few enough bits to be multiplied exactly.
_PI_PARTS = (201 / 64, 507 / 2**19, math.pi - 201 / 64 - 507 / 2**19)
#: sin(x) / x as a polynomial in x * x, highest power first.
_SINE_SERIES = [(-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(6))]


@lowers
def sigmoid(op: tile.Sigmoid, emit: PtoBuilder) -> None:
    """Computes 1 / (1 + exp(-x)). On a2a3 it needs workspace, as TRECIP does not work in place."""
    divisor = emit.like("divisor", op.dst) if emit.arch is A2A3 else emit.result(op)
    emit.map(pto.TMulS, divisor, emit.subtile(op.src), -1)
    emit.map(pto.TExp, divisor, divisor)
    emit.map(pto.TAddS, divisor, divisor, 1)
    if emit.arch is A2A3:
        emit.map(pto.TRecip, emit.subtile(op.dst), divisor)
    else:
        emit.map(pto.TDivS, divisor, 1, divisor)


@lowers
def rsqrt(op: tile.Rsqrt, emit: PtoBuilder) -> None:
    """Lowers rsqrt. On a2a3 TRSQRT is only an estimate, so there it is a root and a reciprocal."""
    if emit.arch is A2A3:
        divisor = emit.like("divisor", op.dst)
        emit.map(pto.TSqrt, divisor, emit.subtile(op.src))
        emit.map(pto.TRecip, emit.subtile(op.dst), divisor)
    else:
        emit.map(pto.TRsqrt, emit.result(op), emit.subtile(op.src))


@lowers
def power(op: tile.Pow, emit: PtoBuilder) -> None:
    has_tmp = emit.arch is A2A3 and isinstance(op.element, FloatType)
    tmp = emit.like("tmp", op.dst) if has_tmp else None
    lhs, rhs = emit.subtile(op.lhs), emit.subtile(op.rhs)
    emit.call(pto.TPow, lhs, rhs, tmp=tmp, dst=emit.result(op, clashes(op)))


@lowers
def round_(op: tile.Round, emit: PtoBuilder) -> None:
    emit.require(op.element, (f32,))
    parts = zip(
        emit.result(op).prefix(op.written), emit.subtile(op.src).prefix(op.written), strict=True
    )
    for dst, src in parts:
        emit.convert(dst, src)


@lowers
def sine(op: tile.Sin | tile.Cos, emit: PtoBuilder) -> None:
    """With k = rint(x / pi + s) and r = x - (k - s) * pi, the result is (-1) ** k * sin(r). The
    shift s is 0 for a sine and 1/2 for a cosine."""
    emit.require(op.element, (f16, f32))
    shape, dst = op.dst.type.shape, emit.subtile(op.dst)
    turns, angle, term = (emit.piece(name, f32, *shape) for name in ("turns", "angle", "term"))
    x, shift = emit.subtile(op.src), 0.5 if isinstance(op, tile.Cos) else 0
    if op.element is not f32:
        emit.convert(angle, x)
        x = angle

    def scale(dst: Subtile, src: Subtile, factor: float, addend: float = 0) -> None:
        emit.map(pto.TMulS, dst, src, factor)
        add(dst, dst, addend)

    def add(dst: Subtile, src: Subtile, addend: float) -> None:
        if addend:
            emit.map(pto.TAddS, dst, src, addend)

    def round_small(dst: Subtile, src: Subtile) -> None:
        add(dst, src, _ROUNDER)
        add(dst, dst, -_ROUNDER)

    scale(turns, x, 1 / math.pi, shift)
    round_small(turns, turns)
    add(turns, turns, -shift)
    for part in _PI_PARTS:
        scale(term, turns, part)
        emit.map(pto.TSub, angle, x, term)
        x = angle

    # k / 2 is 0 or 1/2 away from a whole number, and (-1) ** k is 1 - 8 times the square of that.
    scale(turns, turns, 0.5, shift / 2)
    round_small(term, turns)
    emit.map(pto.TSub, turns, turns, term)
    emit.map(pto.TMul, turns, turns, turns)
    scale(turns, turns, -8, 1)
    emit.map(pto.TMul, angle, angle, turns)

    square, series = term, turns
    emit.map(pto.TMul, square, angle, angle)
    scale(series, square, *_SINE_SERIES[:2])
    for coefficient in _SINE_SERIES[2:]:
        emit.map(pto.TMul, series, series, square)
        add(series, series, coefficient)
    if op.element is f32:
        emit.map(pto.TMul, dst, series, angle)
    else:
        emit.map(pto.TMul, series, series, angle)
        emit.convert(dst, series)
