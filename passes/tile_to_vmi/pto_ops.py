"""The formula of each `pto.t*` op that registers can compute."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from tilec.arch import A5
from tilec.dialects.interfaces import BufferType
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.vmi import arithmetic as vector
from tilec.ir import Op
from tilec.ir.types import IntegerType, f32, i32
from tilec.passes.tile_to_vmi import formulas
from tilec.passes.tile_to_vmi.formulas import Assignment, Formula, apply, fetch
from tilec.passes.tile_to_vmi.grids import COLUMNS, ROWS, StaysACall, lengths_of
from tilec.passes.tile_to_vmi.reading import Reader, reads


def _exp_of_difference(lhs: Formula, rhs: Formula) -> Formula:
    return apply(vector.VExp, apply(vector.VSub, lhs, rhs))


_INSTRUCTIONS: dict[type[vector.Arithmetic], tuple[type[Op], ...]] = {
    vector.VAbs: (pto.TAbs,),
    vector.VNeg: (pto.TNeg,),
    vector.VNot: (pto.TNot,),
    vector.VExp: (pto.TExp,),
    vector.VLn: (pto.TLog,),
    vector.VSqrt: (pto.TSqrt,),
    vector.VRelu: (pto.TRelu,),
    vector.VAdd: (pto.TAdd, pto.TAddS, pto.TRowExpandAdd, pto.TColExpandAdd, pto.TPartAdd),
    vector.VSub: (pto.TSub, pto.TSubS, pto.TRowExpandSub, pto.TColExpandSub),
    vector.VMul: (pto.TMul, pto.TMulS, pto.TRowExpandMul, pto.TColExpandMul, pto.TPartMul),
    vector.VDiv: (pto.TDiv, pto.TDivS, pto.TRowExpandDiv, pto.TColExpandDiv),
    vector.VMax: (pto.TMax, pto.TMaxS, pto.TRowExpandMax, pto.TColExpandMax, pto.TPartMax),
    vector.VMin: (pto.TMin, pto.TMinS, pto.TRowExpandMin, pto.TColExpandMin, pto.TPartMin),
    vector.VAnd: (pto.TAnd, pto.TAndS),
    vector.VOr: (pto.TOr, pto.TOrS),
    vector.VXor: (pto.TXor, pto.TXorS),
    vector.VShl: (pto.TShl, pto.TShlS),
    vector.VShr: (pto.TShr, pto.TShrS),
    vector.VParametricRelu: (pto.TLRelu, pto.TPRelu),
}
_LANEWISE: dict[type[Op], Callable[..., Formula]] = {
    **{kind: partial(apply, each) for each, kinds in _INSTRUCTIONS.items() for kind in kinds},
    pto.TRecip: partial(apply, vector.VDiv, 1),
    pto.TRsqrt: formulas.inverse_root,
    pto.TRowExpandExpDif: _exp_of_difference,
    pto.TColExpandExpDif: _exp_of_difference,
}
_COMBINERS: dict[type[vector.Arithmetic], tuple[type[Op], ...]] = {
    vector.VAdd: (pto.TRowSum, pto.TColSum),
    vector.VMul: (pto.TRowProd, pto.TColProd),
    vector.VMax: (pto.TRowMax, pto.TColMax, pto.TRowArgMax, pto.TColArgMax),
    vector.VMin: (pto.TRowMin, pto.TColMin, pto.TRowArgMin, pto.TColArgMin),
}
_ROUNDINGS = {"ROUND": "A", "FLOOR": "F", "CEIL": "C", "TRUNC": "Z", "ODD": "O"}


def _lanewise(op: Op, *operands: Formula) -> Formula:
    if type(op) not in _LANEWISE:
        raise StaysACall
    first = operands[0].element
    return _LANEWISE[type(op)](*(formulas.reinterpret(each, first) for each in operands))


@reads
def elementwise(op: pto.Elementwise, read: Reader) -> Assignment:
    sources = op.operands[: 1 if isinstance(op, pto.Unary) else 2]
    return read.assign(_lanewise(op, *map(read, sources)))


@reads
def two_steps(op: pto.TwoSteps, read: Reader) -> Assignment:
    if isinstance(op, pto.TAddRelu):  # a5 lacks it.
        raise StaysACall
    lhs, rhs, addend = map(read, op.operands[:-1])
    first, second = (_LANEWISE[each] for each in op.steps_of)
    return read.assign(
        second(
            first(lhs, formulas.reinterpret(rhs, lhs.element)),
            formulas.reinterpret(addend, lhs.element),
        )
    )


@reads
def partial_of_equals(op: pto.Partial, read: Reader) -> Assignment:
    if len({lengths_of(each, op) for each in (op.lhs, op.rhs, op.dst)}) > 1:
        raise StaysACall
    return read.assign(_lanewise(op, read(op.lhs), read(op.rhs)))


@reads
def copy(op: pto.TMov | pto.TExpandS, read: Reader) -> Assignment:
    source: Any = op.operands[0]
    is_tile = isinstance(source.type, BufferType)
    is_plain = len(op.operands) == 2 and not (
        isinstance(op, pto.TMov) and op.attrs.keys() & op.attribute_fields
    )
    if not is_plain or (is_tile and lengths_of(source, op) != lengths_of(op.dst, op)):
        raise StaysACall
    return read.assign(read(source))


@reads
def count(op: pto.TCi, read: Reader) -> Assignment:
    if op.dst.type.rows > 1:
        raise StaysACall
    return read.assign(formulas.counting(op.start, op.dst.type.element, down=op.descending))


@reads
def convert(op: pto.TCvt, read: Reader) -> Assignment:
    element, rounding = op.dst.type.element, _ROUNDINGS.get(op.rmode, "R")
    if op.pair == (f32, f32):
        return read.assign(formulas.whole(read(op.src), rounding))
    saturates = not op.wraps(A5) if isinstance(element, IntegerType) else op.satmode == "ON"
    source = read(op.src)
    if op.wraps_through_i32:
        source, rounding = formulas.convert(source, i32, rounding), "R"
    return read.assign(formulas.convert(source, element, rounding, saturates=saturates))


@reads
def compare(op: pto.Comparison, read: Reader) -> Assignment:
    source, other, mask = op.operands
    holds = formulas.compare(op.mode, read(source), read(other, source.type.element))
    return read.assign(holds, read.grid(mask).as_mask(), over=source)


@reads
def select(op: pto.TSel | pto.TSelS, read: Reader) -> Assignment:
    choices = (op.lhs, op.rhs) if isinstance(op, pto.TSel) else (op.src, op.scalar)
    return read.assign(formulas.select(fetch(read.grid(op.mask).as_mask()), *map(read, choices)))


@reads
def reduce(op: pto.Reduction, read: Reader) -> Assignment:
    combine = next((each for each, kinds in _COMBINERS.items() if type(op) in kinds), None)
    if combine is None:
        raise StaysACall
    axis = COLUMNS if isinstance(op, pto.RowReduction) else ROWS
    build = formulas.search if isinstance(op, pto.Search) else formulas.reduce
    return read.assign(build(combine, read(op.src), axis), read.grid(op.dst).repeated(axis), op.src)


@reads
def expand(op: pto.TRowExpand | pto.TColExpand, read: Reader) -> Assignment:
    axis = COLUMNS if isinstance(op, pto.TRowExpand) else ROWS
    return read.assign(fetch(read.grid(op.src).repeated(axis)))


@reads
def broadcast(op: pto.RowBroadcast | pto.ColumnBroadcast, read: Reader) -> Assignment:
    axis = COLUMNS if isinstance(op, pto.RowBroadcast) else ROWS
    if axis == COLUMNS and not op.rhs.type.is_col_major:
        raise StaysACall  # Such an operand repeats a block of each row, and not one element.
    return read.assign(_lanewise(op, read(op.lhs), fetch(read.grid(op.rhs).repeated(axis))))
