"""The formula of each `tile` op that registers can compute."""

from __future__ import annotations

from tilec.dialects import tile
from tilec.dialects.pto.vmi import arithmetic as vector
from tilec.ir import Op
from tilec.ir.types import IntegerType
from tilec.passes.tile_to_vmi import formulas
from tilec.passes.tile_to_vmi.formulas import Assignment, apply, fetch
from tilec.passes.tile_to_vmi.grids import COLUMNS, ROWS, StaysACall
from tilec.passes.tile_to_vmi.reading import Reader, reads

_LANEWISE: dict[type[Op], type[vector.Arithmetic]] = {
    tile.Neg: vector.VNeg,
    tile.Abs: vector.VAbs,
    tile.Relu: vector.VRelu,
    tile.Exp: vector.VExp,
    tile.Log: vector.VLn,
    tile.Sqrt: vector.VSqrt,
    tile.Add: vector.VAdd,
    tile.Sub: vector.VSub,
    tile.Mul: vector.VMul,
    tile.Div: vector.VDiv,
    tile.Max: vector.VMax,
    tile.Min: vector.VMin,
    tile.ClampMax: vector.VMin,
    tile.ClampMin: vector.VMax,
    tile.BitwiseAnd: vector.VAnd,
    tile.BitwiseOr: vector.VOr,
    tile.BitwiseXor: vector.VXor,
}
_ROUNDINGS = {"rint": "R", "round": "A", "floor": "F", "ceil": "C", "trunc": "Z"}


@reads
def lanewise(op: tile.Elementwise, read: Reader) -> Assignment:
    if op.keeps_dst:
        raise StaysACall
    first, *others = map(read, op.ins)
    match op:
        case tile.Fill() | tile.Copy():
            formula = first
        case tile.Cast():
            saturates = isinstance(op.element, IntegerType)
            formula = formulas.convert(
                first, op.element, _ROUNDINGS[op.rounding], saturates=saturates
            )
        case tile.Clamp():
            formula = apply(vector.VMin, apply(vector.VMax, first, others[0]), others[1])
        case tile.Rsqrt():
            formula = formulas.inverse_root(first)
        case tile.Round():
            formula = formulas.whole(first, "R")
        case tile.Sigmoid():
            decay = apply(vector.VExp, apply(vector.VNeg, first))
            formula = apply(vector.VDiv, 1, apply(vector.VAdd, decay, 1))
        case _ if type(op) in _LANEWISE:
            formula = apply(_LANEWISE[type(op)], first, *others)
        case _:
            raise StaysACall
    return read.assign(formula)


@reads
def iota(op: tile.Iota, read: Reader) -> Assignment:
    return read.assign(formulas.counting(op.start, op.element))


@reads
def compare(op: tile.Compare, read: Reader) -> Assignment:
    holds = formulas.compare(op.predicate, read(op.lhs), read(op.rhs, op.lhs.type.element))
    return read.assign(holds, read.grid(op.dst).as_mask(), over=op.lhs)


@reads
def select(op: tile.Select, read: Reader) -> Assignment:
    condition = fetch(read.grid(op.mask).as_mask())
    return read.assign(formulas.select(condition, read(op.on_true), read(op.on_false)))


@reads
def reduce(op: tile.Reduce | tile.Search, read: Reader) -> Assignment:
    axis, combine, target = int(op.is_last_axis), _LANEWISE[op.combine], read.grid(op.dst)
    target = (target.transposed() if axis == COLUMNS else target).repeated(axis)
    if isinstance(op, tile.Search):
        return read.assign(formulas.search(combine, read(op.src), axis), target, op.src)
    total = formulas.reduce(combine, read(op.src), axis)
    return read.assign(total if op.clear else apply(combine, fetch(target), total), target, op.src)


@reads
def broadcast(op: tile.Broadcast, read: Reader) -> Assignment:
    source, shape = read.grid(op.src), op.source_shape
    source = source if source.room == shape else source.transposed()
    return read.assign(fetch(source.repeated(*(a for a in (ROWS, COLUMNS) if shape[a] == 1))))


@reads
def broadcast_binary(op: tile.BroadcastBinary, read: Reader) -> Assignment:
    line = read.grid(op.rhs)
    line = (line.transposed() if op.axis == COLUMNS else line).repeated(op.axis)
    return read.assign(apply(_LANEWISE[op.combine], read(op.lhs), fetch(line)))
