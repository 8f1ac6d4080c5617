"""The `arith` and `math` ops, on scalars and on tensors."""

from __future__ import annotations

import math as real
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from tilec.dialects import arith, math
from tilec.dialects.block import BlockType
from tilec.ir import Op, Value
from tilec.ir.builtin import UnrealizedCast
from tilec.ir.dense import Dense
from tilec.ir.types import IntegerLike, ScalarType, TensorType, element_of, spell_shape
from tilec.sim.dtypes import Array, dtype_of, is_float
from tilec.sim.interpreter import Run, executes
from tilec.sim.numerics import fused_multiply_add, maximum, minimum
from tilec.sim.rounding import convert

#: Each takes and gives float64, which is then rounded once to the op's type.
_FLOAT_FUNCTIONS: dict[type[Op], Callable[..., Any]] = {
    arith.NegF: np.negative,
    arith.AddF: np.add,
    arith.SubF: np.subtract,
    arith.MulF: np.multiply,
    arith.DivF: np.divide,
    arith.RemF: np.fmod,
    arith.MaximumF: maximum,
    arith.MinimumF: minimum,
    arith.MaxNumF: lambda a, b: maximum(np.where(a == a, a, b), np.where(b == b, b, a)),
    arith.MinNumF: lambda a, b: minimum(np.where(a == a, a, b), np.where(b == b, b, a)),
    math.AbsF: np.abs,
    math.Exp: np.exp,
    math.Exp2: np.exp2,
    math.ExpM1: np.expm1,
    math.Log: np.log,
    math.Log2: np.log2,
    math.Log10: np.log10,
    math.Log1p: np.log1p,
    math.Sqrt: np.sqrt,
    math.Rsqrt: lambda x: 1 / np.sqrt(x),
    math.Sin: np.sin,
    math.Cos: np.cos,
    math.Tanh: np.tanh,
    math.Tan: np.tan,
    math.Asin: np.arcsin,
    math.Acos: np.arccos,
    math.Atan: np.arctan,
    math.Atan2: np.arctan2,
    math.Sinh: np.sinh,
    math.Cosh: np.cosh,
    math.Asinh: np.arcsinh,
    math.Acosh: np.arccosh,
    math.Atanh: np.arctanh,
    math.Cbrt: np.cbrt,
    math.Erfc: np.vectorize(real.erfc, otypes=[np.float64]),
    math.FPowI: np.power,
    math.Erf: np.vectorize(real.erf, otypes=[np.float64]),
    math.Floor: np.floor,
    math.Ceil: np.ceil,
    math.Trunc: np.trunc,
    math.Round: lambda x: np.trunc(x + np.copysign(np.nextafter(0.5, 0), x)),
    math.RoundEven: np.rint,
    math.PowF: np.power,
    math.CopySign: np.copysign,
}

_INT_FUNCTIONS: dict[type[Op], Callable[[Array, Array], Any]] = {
    arith.AddI: np.add,
    arith.SubI: np.subtract,
    arith.MulI: np.multiply,
    arith.DivSI: lambda a, b: (a - np.fmod(a, b)) // b,
    arith.DivUI: np.floor_divide,
    arith.CeilDivSI: lambda a, b: a // b + (a % b != 0),
    arith.CeilDivUI: lambda a, b: a // b + (a % b != 0),
    arith.FloorDivSI: np.floor_divide,
    arith.RemSI: np.fmod,
    arith.RemUI: np.mod,
    arith.MaxSI: np.maximum,
    arith.MinSI: np.minimum,
    arith.MaxUI: np.maximum,
    arith.MinUI: np.minimum,
    arith.AndI: np.bitwise_and,
    arith.OrI: np.bitwise_or,
    arith.XOrI: np.bitwise_xor,
    arith.ShLI: np.left_shift,
    arith.ShRSI: np.right_shift,
    arith.ShRUI: np.right_shift,
}


def _element(value: Value) -> Any:
    return element_of(value.type)


def _arrays(op: Op, run: Run) -> list[Array]:
    """The operands as arrays, whose shapes must agree."""
    arrays = [np.asarray(run[each], dtype_of(_element(each))) for each in op.operands]
    pairs = zip(op.operands, arrays, strict=True)
    if isinstance(op.results[0].type, BlockType):  # Its extents of 1 repeat.
        with suppress(ValueError):
            return list(np.broadcast_arrays(*arrays))
    shapes = dict.fromkeys(
        array.shape for each, array in pairs if isinstance(each.type, TensorType)
    )
    if len(shapes) > 1:
        spelled = " and ".join(spell_shape(shape, "")[:-1] for shape in shapes)
        raise run.machine.trap(f"needs operands of one shape, not {spelled}")
    return arrays


def _integers(array: Array, unsigned: bool) -> Array:
    if array.dtype == np.bool_:
        return array.astype(np.uint8) if unsigned else np.asarray(-array.astype(np.int8))
    return array.view(f"{'u' if unsigned else 'i'}{array.itemsize}")


def _result(op: Op, values: Any) -> Any:
    """`values` as the op's result type."""
    (result,) = op.results
    dtype, array = dtype_of(_element(result)), np.asarray(values)
    if dtype == np.bool_ and array.dtype.kind in "iu":
        array = array & 1
    if is_float(dtype) and array.dtype != dtype:
        array = convert(array, dtype)
    array = np.asarray(array).astype(dtype)
    if isinstance(result.type, TensorType):
        return array
    return int(array) if isinstance(result.type, IntegerLike) else array[()]


@executes
def constant(op: arith.Constant, run: Run) -> Any:
    value: Any = op.value
    if isinstance(value, Dense):
        elements = np.frombuffer(value.data, dtype_of(value.type.element))
        return np.broadcast_to(elements.reshape(() if value.is_splat else value.shape), value.shape)
    return int(value) if isinstance(value, int) else _result(op, float(value))


@executes
def integer(op: arith.IntBinary, run: Run) -> Any:
    if isinstance(op.results[0].type, IntegerLike):
        if (value := op.evaluate(run[op.lhs], run[op.rhs])) is not None:
            return value
    else:
        lhs, rhs = (_integers(array, op.unsigned) for array in _arrays(op, run))
        in_width = (rhs >= 0) & (rhs < _element(op.result).width)
        # A block's lanes past the end of a row hold anything, and a GPU does not trap on them.
        may_trap = op.may_trap and not isinstance(op.result.type, BlockType)
        if not may_trap or (in_width if isinstance(op, arith.Shift) else rhs).all():
            return _result(op, _INT_FUNCTIONS[type(op)](lhs, rhs))
    is_shift = isinstance(op, arith.Shift)
    raise run.machine.trap("shifts by a count outside the width" if is_shift else "divides by zero")


@executes
def magnitude(op: math.AbsI, run: Run) -> Any:
    return _result(op, np.abs(_integers(_arrays(op, run)[0], unsigned=False)))


@executes
def floating(op: arith.FloatOp | math.FPowI, run: Run) -> Any:
    if type(op) not in _FLOAT_FUNCTIONS:
        raise op.error("cannot be executed by the simulator")
    operands = [array.astype(np.float64) for array in _arrays(op, run)]
    return _result(op, _FLOAT_FUNCTIONS[type(op)](*operands))


@executes
def classify(op: math.Classify, run: Run) -> Any:
    (source,) = _arrays(op, run)
    size = np.abs(source.astype(np.float64))
    if isinstance(op, math.IsNormal):
        return _result(op, np.isfinite(size) & (size >= _element(op.source).smallest_normal))
    return _result(op, getattr(np, op.name.removeprefix("math."))(size))


@executes
def count_bits(op: math.CountBits, run: Run) -> Any:
    bits = _integers(_arrays(op, run)[0], unsigned=True)
    places = np.arange(_element(op.source).width, dtype=bits.dtype)
    ones = bits[..., None] >> (places[::-1] if isinstance(op, math.CtLz) else places) & 1
    return _result(op, (ones if isinstance(op, math.CtPop) else ones.cumsum(-1) == 0).sum(-1))


@executes
def integer_power(op: math.IPowI, run: Run) -> Any:
    base, power = (_integers(array, unsigned=False) for array in _arrays(op, run))
    raised = np.power(base, np.where(power < 0, power & 1, power))
    return _result(op, np.where((power < 0) & (base != 1) & (base != -1), 0, raised))


@executes
def fused(op: math.Fma, run: Run) -> Any:
    lhs, rhs, addend = _arrays(op, run)
    return _result(op, fused_multiply_add(addend, lhs, rhs))


@executes
def compare_integers(op: arith.CmpI, run: Run) -> Any:
    if isinstance(op.lhs.type, IntegerLike):
        return op.evaluate(run[op.lhs], run[op.rhs])
    lhs, rhs = (_integers(array, op.predicate[0] == "u") for array in _arrays(op, run))
    return _result(op, arith.RELATIONS[op.predicate[-2:]](lhs, rhs))


@executes
def compare_floats(op: arith.CmpF, run: Run) -> Any:
    lhs, rhs = (array.astype(np.float64) for array in _arrays(op, run))
    predicate, unordered = op.predicate, np.isnan(lhs) | np.isnan(rhs)
    if relation := arith.RELATIONS.get(predicate[1:]):
        holds = relation(lhs, rhs)
    else:
        holds = predicate in ("true", "ord")
    return _result(op, np.where(unordered, predicate[0] in "ut", holds))


@executes
def select(op: arith.Select, run: Run) -> Any:
    if isinstance(op.condition.type, TensorType):
        return _result(op, np.where(*_arrays(op, run)))
    return run[op.if_true if run[op.condition] else op.if_false]


@executes
def cast(op: arith.Cast, run: Run) -> Any:
    if isinstance(op.source.type, IntegerLike) and isinstance(op.result.type, IntegerLike):
        return op.evaluate(run[op.source])
    (source,) = _arrays(op, run)
    if isinstance(op, arith.Bitcast):
        return _result(op, source.view(dtype_of(_element(op.result))))
    if isinstance(_element(op.source), IntegerLike):
        return _result(op, _integers(source, op.unsigned))
    source = source.astype(np.float64)
    if isinstance(op, arith.FloatToInt):
        source = source.astype(np.uint64 if op.unsigned else np.int64)
    return _result(op, source)


@executes
def reinterpret(op: UnrealizedCast, run: Run) -> Any:
    match [value.type for value in (*op.inputs, *op.outputs)]:
        case [ScalarType() as source, ScalarType() as result] if (
            op.inputs and op.outputs and source.width == result.width
        ):
            return _result(op, _arrays(op, run)[0].view(dtype_of(result)))
    raise op.error("can be executed only between two scalar types of one width")
