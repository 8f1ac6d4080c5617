"""Scalar arithmetic in C++. Constants become literals, and every other op a variable."""

from __future__ import annotations

import math as real

from tilec.dialects import arith, math
from tilec.dialects.pto.common import AddPtr
from tilec.ir import Op, Value
from tilec.ir.attributes import spell_float
from tilec.ir.builtin import UnrealizedCast
from tilec.ir.types import FloatType, IntegerLike, ScalarType, f32, i1, i32, index
from tilec.targets.cpp.emitter import CppEmitter, common

_LARGER, _SMALLER = "{0} > {1} ? {0} : {1}", "{0} < {1} ? {0} : {1}"
_INTEGER: dict[type[Op], str] = {
    arith.AddI: "{0} + {1}",
    arith.SubI: "{0} - {1}",
    arith.MulI: "{0} * {1}",
    arith.DivSI: "{0} / {1}",
    arith.DivUI: "{0} / {1}",
    arith.CeilDivSI: "{0} / {1} + ({0} % {1} != 0 && ({0} < 0) == ({1} < 0))",
    arith.CeilDivUI: "{0} / {1} + ({0} % {1} != 0)",
    arith.FloorDivSI: "{0} / {1} - ({0} % {1} != 0 && ({0} < 0) != ({1} < 0))",
    arith.RemSI: "{0} % {1}",
    arith.RemUI: "{0} % {1}",
    arith.MaxSI: _LARGER,
    arith.MaxUI: _LARGER,
    arith.MinSI: _SMALLER,
    arith.MinUI: _SMALLER,
    arith.AndI: "{0} & {1}",
    arith.OrI: "{0} | {1}",
    arith.XOrI: "{0} ^ {1}",
    arith.ShLI: "{0} << {1}",
    arith.ShRSI: "{0} >> {1}",
    arith.ShRUI: "{0} >> {1}",
}
_FLOAT: dict[type[Op], str] = {
    arith.NegF: "-{0}",
    arith.AddF: "{0} + {1}",
    arith.SubF: "{0} - {1}",
    arith.MulF: "{0} * {1}",
    arith.DivF: "{0} / {1}",
    arith.MaximumF: "{0} > {1} || {0} != {0} ? {0} : {1}",
    arith.MinimumF: "{0} < {1} || {0} != {0} ? {0} : {1}",
    arith.MaxNumF: "{0} > {1} || {1} != {1} ? {0} : {1}",
    arith.MinNumF: "{0} < {1} || {1} != {1} ? {0} : {1}",
    math.AbsF: "{0} <= 0.0f ? 0.0f - {0} : {0}",
}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def literal(number: float, type: ScalarType, out: CppEmitter, at: Op) -> str:
    """An expression of exactly that type, except that a small `index` or i64 is a plain `int`."""
    name = out.type(type, at)
    if isinstance(type, FloatType):
        if real.isfinite(number):
            text = spell_float(number, f32) + "f"
        else:
            text = (
                '__builtin_nanf("")'
                if number != number
                else "-" * (number < 0) + "__builtin_inff()"
            )
        is_plain = type is f32
    elif type is i1:
        return "true" if number else "false"
    elif number == -(1 << 63):
        return "INT64_MIN"
    else:
        text = f"{int(number)}{'ULL' * (number >= 1 << 63)}"
        is_plain = name in ("int32_t", "int64_t") and abs(number) < 1 << 31
    if is_plain:
        return f"({text})" if text.startswith("-") else text
    return f"static_cast<{name}>({text})"


def exact(value: Value, out: CppEmitter) -> str:
    """An expression for an integer that has its C++ type even if it is a literal."""
    if out[value].strip("(-)").isdigit() and value.type is not i32:
        return f"static_cast<{out.type_of(value)}>({out[value]})"
    return out[value]


def _integer(value: Value, unsigned: bool, out: CppEmitter) -> str:
    type = value.type
    if not isinstance(type, IntegerLike):
        out.type_of(value)  # Refuses a tensor.
    assert isinstance(type, IntegerLike)
    if type is i1:
        return out[value] if unsigned else f"(-{out[value]})"
    if type.is_unsigned == unsigned:
        return out[value]
    return f"static_cast<{'u' * unsigned}int{type.width}_t>({out[value]})"


def _float(value: Value, out: CppEmitter) -> str:
    """The scalar unit computes in f32."""
    return out[value] if value.type is f32 else f"static_cast<float>({out[value]})"


def _converted(expression: str, op: Op, out: CppEmitter) -> str:
    (result,) = op.results
    if result.type is i1:
        return f"(({expression}) & 1) != 0"
    return f"static_cast<{out.type_of(result)}>({expression})"


@common
def constant(op: arith.Constant, out: CppEmitter) -> None:
    out.bind(op.result, literal(op.attrs["value"], op.results[0].type, out, op))


@common
def integer(op: arith.IntBinary, out: CppEmitter) -> str:
    type = op.results[0].type
    if type is i1 and isinstance(op, arith.AndI | arith.OrI | arith.XOrI):
        return _INTEGER[op.__class__].format(out[op.lhs], out[op.rhs])
    lhs, rhs = (_integer(operand, op.unsigned, out) for operand in op.operands)
    is_literal = [arith.constant_int(operand) is not None for operand in op.operands]
    # Signed overflow is undefined in C++. An index never comes near it, but the other types are
    # meant to wrap.
    wraps = isinstance(op, arith.AddI | arith.SubI | arith.MulI | arith.ShLI) and type is not index
    if wraps:
        lhs, rhs = (
            f"static_cast<uint{max(type.width, 32)}_t>({out[each]})" for each in op.operands
        )
    elif is_literal[0] and (is_literal[1] or isinstance(op, arith.Shift)) and lhs == out[op.lhs]:
        lhs = exact(op.lhs, out)
    text = _INTEGER[op.__class__].format(lhs, rhs)
    return _converted(text, op, out) if wraps or op.unsigned or type.width < 32 else text


@common
def magnitude(op: math.AbsI, out: CppEmitter) -> str:
    return _converted("{0} < 0 ? -{0} : {0}".format(_integer(op.source, False, out)), op, out)


@common
def floating(op: arith.FloatOp, out: CppEmitter) -> str:
    if type(op) not in _FLOAT:
        raise op.error(f"has no scalar form in {out.language}")
    text = _FLOAT[type(op)].format(*(_float(operand, out) for operand in op.operands))
    return text if op.results[0].type is f32 else _converted(text, op, out)


@common
def compare_integers(op: arith.CmpI, out: CppEmitter) -> str:
    lhs, rhs = (_integer(operand, op.predicate[0] == "u", out) for operand in op.operands)
    return f"{lhs} {_RELATIONS[op.predicate[-2:]]} {rhs}"


@common
def compare_floats(op: arith.CmpF, out: CppEmitter) -> str:
    lhs, rhs = (_float(operand, out) for operand in op.operands)
    predicate, unordered = op.predicate, f"{lhs} != {lhs} || {rhs} != {rhs}"
    special = {"ord": f"!({unordered})", "uno": unordered, "one": f"{lhs} < {rhs} || {lhs} > {rhs}"}
    if predicate[1:] not in _RELATIONS or predicate in special:
        return special.get(predicate, predicate)
    holds = f"{lhs} {_RELATIONS[predicate[1:]]} {rhs}"
    return holds if predicate[0] == "o" or predicate == "une" else f"{holds} || {unordered}"


@common
def select(op: arith.Select, out: CppEmitter) -> str:
    return f"{out[op.condition]} ? {out[op.if_true]} : {out[op.if_false]}"


@common
def cast(op: arith.Cast, out: CppEmitter) -> str:
    if isinstance(op, arith.Bitcast):
        source = f"static_cast<{out.type_of(op.source)}>({out[op.source]})"
        return f"__builtin_bit_cast({out.type_of(op.result)}, {source})"
    if isinstance(op.source.type, FloatType):
        text = _float(op.source, out)
        if isinstance(op, arith.FloatToInt) and (op.unsigned or op.result.type is i1):
            text = f"static_cast<int64_t>({text})"
    else:
        text = _integer(op.source, op.unsigned, out)
        if isinstance(op.result.type, FloatType) and op.result.type is not f32:
            text = f"static_cast<float>({text})"
    return _converted(text, op, out)


@common
def reinterpret(op: UnrealizedCast, out: CppEmitter) -> str:
    match [value.type for value in op.inputs], [value.type for value in op.outputs]:
        case [IntegerLike() as source], [IntegerLike() as result] if source.width == result.width:
            return _converted(out[op.inputs[0]], op, out)
    raise op.error("can be compiled only between two integer types of one width")


@common
def add_pointer(op: AddPtr, out: CppEmitter) -> str:
    return f"{out[op.pointer]} + {out[op.elements]}"
