"""The Triton expression for each `arith` and `math` op."""

from __future__ import annotations

from collections.abc import Callable
from math import copysign
from typing import Any

from tilec.dialects import arith, math
from tilec.ir import Op, OpTable, Value
from tilec.ir.types import (
    FloatType,
    IntegerLike,
    IntegerType,
    ScalarType,
    bf16,
    element_of,
    f16,
    f32,
    f64,
    i1,
    i8,
    i32,
    ui8,
)
from tilec.targets.triton.source import spell_number

_FLOAT_NAMES = {f16: "float16", bf16: "bfloat16", f32: "float32", f64: "float64"}


def is_supported(type: Any) -> bool:
    return isinstance(type, IntegerLike) or type in _FLOAT_NAMES


def _dtype_name(type: ScalarType) -> str:
    if isinstance(type, FloatType):
        return _FLOAT_NAMES[type]
    assert isinstance(type, IntegerLike)
    return f"{'u' if type.is_unsigned and type.width > 1 else ''}int{type.width}"


def triton_type(type: ScalarType) -> str:
    return f"tl.{_dtype_name(type)}"


def torch_type(type: ScalarType) -> str:
    return "torch.bool" if type.width == 1 else f"torch.{_dtype_name(type)}"


def element(value: Value) -> Any:
    return element_of(value.type)


def _atom(text: str) -> str:
    """`text` in a form that a method call or an operator may follow."""
    depth = 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if depth == 0 and character in " -":
            return f"({text})"
    return text


def convert(text: str, source: ScalarType, result: ScalarType) -> str:
    """A conversion by value. Integers wrap, and bf16 goes by way of f32."""
    if triton_type(source) == triton_type(result):
        return text
    if result is bf16:
        return f"_to_bf16({convert(text, source, f32)})"
    if source is bf16 and result is not f32:
        return convert(convert(text, bf16, f32), f32, result)
    if result.width == 1:
        whole = text if isinstance(source, IntegerLike) else convert(text, source, i32)
        return f"({_atom(whole)} & 1) != 0"
    return f"{_atom(text)}.to({triton_type(result)})"


def constant(number: float, type: ScalarType) -> str:
    if type is bf16:
        return convert(constant(number, f32), f32, bf16)
    if isinstance(number, float) and number == 0 and copysign(1, number) < 0:
        return f"{constant(0.0, type)} * -1.0"
    return f"tl.full((), {spell_number(number)}, {triton_type(type)})"


def _read_as(text: str, type: IntegerLike, unsigned: bool) -> tuple[str, ScalarType]:
    """An integer's bits as a signed or an unsigned number, with the type that holds it."""
    if type.width == 1:
        return (convert(text, i1, ui8), ui8) if unsigned else (f"(-{convert(text, i1, i8)})", i8)
    view = IntegerType(type.width, "u" if unsigned else "")
    return convert(text, type, view), view


#: Each gets the op, its operands' names, and whether its result must be correctly rounded.
expressions: OpTable[Callable[[Any, list[str], bool], str]] = OpTable()

_SIGN_BLIND: dict[type[Op], str] = {
    arith.AddI: "{} + {}",
    arith.SubI: "{} - {}",
    arith.MulI: "{} * {}",
    arith.AndI: "{} & {}",
    arith.OrI: "{} | {}",
    arith.XOrI: "{} ^ {}",
    arith.ShLI: "{} << {}",
}

_INTEGER: dict[type[Op], str] = _SIGN_BLIND | {
    arith.DivSI: "{} // {}",
    arith.DivUI: "{} // {}",
    arith.CeilDivSI: "_ceil_div({}, {})",
    arith.CeilDivUI: "_ceil_div({}, {})",
    arith.FloorDivSI: "_floor_div({}, {})",
    arith.RemSI: "{} % {}",
    arith.RemUI: "{} % {}",
    arith.MaxSI: "tl.maximum({}, {})",
    arith.MaxUI: "tl.maximum({}, {})",
    arith.MinSI: "tl.minimum({}, {})",
    arith.MinUI: "tl.minimum({}, {})",
    arith.ShRSI: "{} >> {}",
    arith.ShRUI: "{} >> {}",
    math.AbsI: "tl.abs({})",
}

_FLOAT: dict[type[Op], str] = {
    arith.NegF: "{} * -1.0",  # Triton's minus subtracts from 0, which loses the sign of a zero.
    arith.AddF: "{} + {}",
    arith.SubF: "{} - {}",
    arith.MulF: "{} * {}",
    arith.DivF: "{} / {}",
    arith.RemF: "_libdevice.fmod({}, {})",
    arith.MaximumF: "_maximum({}, {})",
    arith.MinimumF: "_minimum({}, {})",
    arith.MaxNumF: "tl.maximum({}, {})",
    arith.MinNumF: "tl.minimum({}, {})",
    math.AbsF: "tl.abs({})",
    math.Exp: "tl.exp({})",
    math.Exp2: "tl.exp2({})",
    math.ExpM1: "_libdevice.expm1({})",
    math.Log: "tl.log({})",
    math.Log2: "tl.log2({})",
    math.Log10: "_libdevice.log10({})",
    math.Log1p: "_libdevice.log1p({})",
    math.Sqrt: "tl.sqrt({})",
    math.Rsqrt: "tl.rsqrt({})",
    math.Sin: "tl.sin({})",
    math.Cos: "tl.cos({})",
    math.Tanh: "_libdevice.tanh({})",
    math.Erf: "tl.erf({})",
    math.Floor: "tl.floor({})",
    math.Ceil: "tl.ceil({})",
    math.Trunc: "_libdevice.trunc({})",
    math.Round: "_libdevice.round({})",
    math.RoundEven: "_libdevice.rint({})",
    math.PowF: "_libdevice.pow({}, {})",
    math.CopySign: "_libdevice.copysign({}, {})",
    math.Fma: "tl.fma({}, {}, {})",
}

#: In f32 the plain forms are off by up to two units in the last place.
_CORRECTLY_ROUNDED: dict[type[Op], str] = {
    arith.DivF: "tl.div_rn({}, {})",
    math.Sqrt: "tl.sqrt_rn({})",
}

#: The ops whose result jumps, so that an operand's last bit can change it by a whole step.
DISCONTINUOUS = (
    arith.CmpF | arith.FloatToInt | arith.RemF | arith.Bitcast
    | math.Floor | math.Ceil | math.Trunc | math.Round | math.RoundEven
)  # fmt: skip

RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}

_FLOAT_RELATIONS = {
    "false": "{0} < {0}",
    "one": "({0} < {1}) | ({0} > {1})",
    "ord": "({0} == {0}) & ({1} == {1})",
    "une": "{0} != {1}",
    "uno": "({0} != {0}) | ({1} != {1})",
} | {f"o{name}": f"{{0}} {sign} {{1}}" for name, sign in RELATIONS.items() if name != "ne"}
_OPPOSITES = {"true": "false", "ueq": "one", "ugt": "ole", "uge": "olt", "ult": "oge", "ule": "ogt"}


def compare_floats(predicate: str, lhs: str, rhs: str) -> str:
    """It reads the same in Triton and in Python."""
    if predicate in _OPPOSITES:
        return f"({compare_floats(_OPPOSITES[predicate], lhs, rhs)}) == 0"
    return _FLOAT_RELATIONS[predicate].format(lhs, rhs)


@expressions
def _constant(op: arith.Constant, operands: list[str], exact: bool) -> str:
    return constant(op.attrs["value"], element(op.result))


@expressions
def _integer(op: arith.IntBinary | math.AbsI, operands: list[str], exact: bool) -> str:
    kind, template = element(op.results[0]), _INTEGER[type(op)]
    is_logical = isinstance(op, arith.AndI | arith.OrI | arith.XOrI)
    if is_logical or (type(op) in _SIGN_BLIND and kind.width > 1):
        return template.format(*operands)
    unsigned = isinstance(op, arith.IntBinary) and op.unsigned
    views = [_read_as(each, kind, unsigned) for each in operands]
    return convert(template.format(*(text for text, _ in views)), views[0][1], kind)


@expressions
def _float(op: arith.FloatOp, operands: list[str], exact: bool) -> str:
    kind = element(op.results[0])
    is_native = kind is f16 and isinstance(op, arith.AddF | arith.SubF | arith.MulF)
    working = kind if kind.width >= 32 or is_native else f32
    template = (exact and working is f32 and _CORRECTLY_ROUNDED.get(type(op))) or _FLOAT[type(op)]
    text = template.format(*(convert(each, kind, working) for each in operands))
    return convert(text, working, kind)


@expressions
def _compare_integers(op: arith.CmpI, operands: list[str], exact: bool) -> str:
    if op.predicate not in ("eq", "ne"):
        operands = [_read_as(each, element(op.lhs), op.predicate[0] == "u")[0] for each in operands]
    return f" {RELATIONS[op.predicate[-2:]]} ".join(operands)


@expressions
def _compare_floats(op: arith.CmpF, operands: list[str], exact: bool) -> str:
    kind = element(op.lhs)
    widened = (convert(each, kind, f32) if kind is bf16 else each for each in operands)
    return compare_floats(op.predicate, *widened)


@expressions
def _select(op: arith.Select, operands: list[str], exact: bool) -> str:
    return f"tl.where({', '.join(operands)})"


@expressions
def _cast(op: arith.Cast, operands: list[str], exact: bool) -> str:
    (text,), (source, result) = operands, op.elements
    if isinstance(op, arith.Bitcast):
        return f"{text}.to({triton_type(result)}, bitcast=True)"
    if isinstance(source, IntegerLike):
        text, source = _read_as(text, source, op.unsigned)
    elif isinstance(result, IntegerLike) and result.width > 1:
        whole = IntegerType(result.width, "u" if op.unsigned else "")
        text, source = convert(text, source, whole), whole
    return convert(text, source, result)
