"""Scalar arithmetic in C++. Constants become literals, and every other op a variable."""

from __future__ import annotations

import math as real

from tilec.dialects import arith, math
from tilec.dialects.func import Call
from tilec.dialects.pto.common import AddPtr
from tilec.ir import Op, Value
from tilec.ir.attributes import spell_float
from tilec.ir.builtin import UnrealizedCast
from tilec.ir.types import FloatType, IntegerLike, ScalarType, bf16, f32, i1, i32, index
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
    math.AbsF: "__builtin_bit_cast(float, __builtin_bit_cast(uint32_t, {0}) & 0x7FFFFFFFU)",
}
#: For each maximum and minimum, when it gives its first operand: if this relation holds, or if the
#: operand with this number is NaN.
_EXTREMES: dict[type[Op], tuple[str, int]] = {
    arith.MaximumF: (">", 0),
    arith.MinimumF: ("<", 0),
    arith.MaxNumF: (">", 1),
    arith.MinNumF: ("<", 1),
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
    """The value as a `float`, which is the type that the scalar unit computes in."""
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
    """Negates in an unsigned type, because negating the lowest signed integer is undefined."""
    value = _integer(op.source, False, out)
    type = op.source.type
    assert isinstance(type, IntegerLike)
    bits = f"static_cast<uint{max(type.width, 32)}_t>({value})"
    return _converted(f"{value} < 0 ? 0 - {bits} : {bits}", op, out)


@common
def floating(op: arith.FloatOp, out: CppEmitter) -> str:
    if type(op) not in _FLOAT:
        raise op.error(f"has no scalar form in {out.language}")
    text = _FLOAT[type(op)].format(*(_float(operand, out) for operand in op.operands))
    if op.results[0].type is not f32:
        return _converted(text, op, out)
    if isinstance(op, arith.MulF) and any(map(_may_add, op.result.users)):
        # A compiler may fuse a product into a later sum, which would then see it unrounded. No
        # pragma stops every compiler from that, but none looks through a volatile.
        return _temporary("volatile float", "product", text, out)
    return text


def _may_add(user: Op) -> bool:
    """Whether the op adds, or may hand its operand on to a sum."""
    kinds = arith.AddF, arith.SubF, arith.NegF, arith.Select, Call
    return isinstance(user, kinds) or user.terminator or bool(user.regions)


def _temporary(type: str, hint: str, expression: str, out: CppEmitter) -> str:
    name = out.names.fresh(hint)
    out.line(f"{type} {name} = {expression};")
    return name


@common
def extreme(
    op: arith.MaximumF | arith.MinimumF | arith.MaxNumF | arith.MinNumF, out: CppEmitter
) -> str:
    relation, nan = _EXTREMES[type(op)]
    lhs, rhs = operands = [_float(operand, out) for operand in op.operands]
    wins = f"{lhs} {relation} {rhs} || {operands[nan]} != {operands[nan]}"
    if not any(map(arith.constant_value, op.operands)):
        # The zeros compare equal as floats, but as integers -0.0 is the lesser.
        bits = [f"__builtin_bit_cast(int32_t, {each})" for each in operands]
        wins += f" || ({lhs} == {rhs} && {bits[0]} {relation} {bits[1]})"
    text = f"{wins} ? {lhs} : {rhs}"
    return text if op.result.type is f32 else _converted(text, op, out)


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
        if op.result.type is bf16 and op.elements[0].width > 24:
            text = _exact_in_f32(text, op, out)
        if isinstance(op.result.type, FloatType) and op.result.type is not f32:
            text = f"static_cast<float>({text})"
    return _converted(text, op, out)


def _exact_in_f32(number: str, op: arith.Cast, out: CppEmitter) -> str:
    """An integer that has the same nearest bf16 as `number`, and at most 24 significant bits.

    The way to bf16 leads through f32, which must not round as well. So the low bits are folded
    into the one above them, which leaves between 11 and 24.
    """
    width = op.elements[0].width
    type, mask = f"{'u' * op.unsigned}int{width}_t", "0"
    for exponent in range(24, width, 14):
        limit = f"0x{1 << exponent:X}"
        is_large = f"{number} >= {limit}" + f" || {number} <= -{limit}" * (not op.unsigned)
        mask = f"{is_large} ? 0x{(1 << (exponent - 10)) - 1:X} : {mask}"
    low = _temporary(type, "low_bits", mask, out)
    return f"({number} | (({number} & {low}) + {low})) & ~{low}"


@common
def reinterpret(op: UnrealizedCast, out: CppEmitter) -> str:
    match [value.type for value in op.inputs], [value.type for value in op.outputs]:
        case [IntegerLike() as source], [IntegerLike() as result] if source.width == result.width:
            return _converted(out[op.inputs[0]], op, out)
    raise op.error("can be compiled only between two integer types of one width")


@common
def add_pointer(op: AddPtr, out: CppEmitter) -> str:
    return f"{out[op.pointer]} + {out[op.elements]}"
