"""The Triton expression for each `arith` and `math` op in a kernel."""

from __future__ import annotations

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
    f8E4M3FN,
    f8E5M2,
    f16,
    f32,
    f64,
    i1,
    i8,
    i32,
    index,
    ui8,
)
from tilec.targets.triton.source import binary, bound, fill, spell_number
from tilec.targets.triton.statements import Spelling, name_of

_FLOAT_NAMES = {f16: "float16", bf16: "bfloat16", f32: "float32", f64: "float64"}
#: Each FP8 type that GPUs have, with Triton's name and torch's.
FP8_NAMES = {f8E4M3FN: ("float8e4nv", "float8_e4m3fn"), f8E5M2: ("float8e5", "float8_e5m2")}


def _dtype_name(type: ScalarType, *, in_torch: bool = False) -> str:
    if isinstance(type, FloatType):
        return FP8_NAMES[type][in_torch] if type in FP8_NAMES else _FLOAT_NAMES[type]
    assert isinstance(type, IntegerLike)
    return f"{'u' if type.is_unsigned and type.width > 1 else ''}int{type.width}"


def triton_type(type: ScalarType) -> str:
    return f"tl.{_dtype_name(type)}"


def torch_type(type: ScalarType) -> str:
    return "torch.bool" if type.width == 1 else f"torch.{_dtype_name(type, in_torch=True)}"


def element(value: Value) -> Any:
    return element_of(value.type)


def convert(text: str, source: ScalarType, result: ScalarType) -> str:
    """A conversion by value, which rounds once. Integers wrap."""
    if result is index:
        return f"tl.cast({text}, INDEX)"
    if source is index:
        return f"tl.cast({text}, {triton_type(result)})"
    if triton_type(source) == triton_type(result):
        return text
    if source in FP8_NAMES:
        return convert(f"_from_fp8({text})", f32, result)
    if result is bf16 or result in FP8_NAMES:
        is_exact = source is f32 or source.width < 32
        wide = convert(text, source, f32) if is_exact else f"_to_odd_f32({text})"
        return f"_to_bf16({wide})" if result is bf16 else f"_to_fp8({wide}, {triton_type(result)})"
    if source is bf16 and result is not f32:
        return convert(convert(text, bf16, f32), f32, result)
    if result.width == 1:
        whole = text if isinstance(source, IntegerLike) else convert(text, source, i32)
        return f"({bound(whole)} & 1) != 0"
    return f"{bound(text)}.to({triton_type(result)})"


def constant(number: float, type: ScalarType) -> str:
    if type is bf16 or type in FP8_NAMES:
        return convert(constant(number, f32), f32, type)
    if isinstance(number, float) and number == 0 and copysign(1, number) < 0:
        return f"{constant(0.0, type)} * -1.0"
    return f"tl.full((), {spell_number(number)}, {triton_type(type)})"


def _read_as(text: str, type: IntegerLike, unsigned: bool) -> tuple[str, ScalarType]:
    """An integer's bits as a signed or an unsigned number, with the type that holds it."""
    if type.width == 1:
        return (convert(text, i1, ui8), ui8) if unsigned else (f"(-{convert(text, i1, i8)})", i8)
    view = IntegerType(type.width, "u" if unsigned else "")
    return convert(text, type, view), view


#: The one table from which kernels are printed. `kernels` adds the `block` ops to it.
expressions: OpTable[Spelling] = OpTable()

_SIGN_BLIND: dict[type[Op], str] = {
    arith.AddI: "+",
    arith.SubI: "-",
    arith.MulI: "*",
    arith.AndI: "&",
    arith.OrI: "|",
    arith.XOrI: "^",
    arith.ShLI: "<<",
}

_INTEGER: dict[type[Op], str] = _SIGN_BLIND | {
    arith.DivSI: "//",
    arith.DivUI: "//",
    arith.CeilDivSI: "_ceil_div({}, {})",
    arith.CeilDivUI: "_ceil_div({}, {})",
    arith.FloorDivSI: "_floor_div({}, {})",
    arith.RemSI: "%",
    arith.RemUI: "%",
    arith.MaxSI: "tl.maximum({}, {})",
    arith.MaxUI: "tl.maximum({}, {})",
    arith.MinSI: "tl.minimum({}, {})",
    arith.MinUI: "tl.minimum({}, {})",
    arith.ShRSI: ">>",
    arith.ShRUI: ">>",
    math.AbsI: "tl.abs({})",
}

_FLOAT: dict[type[Op], str] = {
    arith.AddF: "+",
    arith.SubF: "-",
    arith.MulF: "*",
    arith.DivF: "/",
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
    math.Tan: "_libdevice.tan({})",
    math.Asin: "_libdevice.asin({})",
    math.Acos: "_libdevice.acos({})",
    math.Atan: "_libdevice.atan({})",
    math.Sinh: "_libdevice.sinh({})",
    math.Cosh: "_libdevice.cosh({})",
    math.Asinh: "_libdevice.asinh({})",
    math.Acosh: "_libdevice.acosh({})",
    math.Atanh: "_libdevice.atanh({})",
    math.Cbrt: "_libdevice.cbrt({})",
    math.Erfc: "_libdevice.erfc({})",
    math.Atan2: "_libdevice.atan2({}, {})",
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
    """A float comparison, as an expression that is valid both in Triton and in plain Python."""
    if predicate in _OPPOSITES:
        return f"({compare_floats(_OPPOSITES[predicate], lhs, rhs)}) == 0"
    return _FLOAT_RELATIONS[predicate].format(lhs, rhs)


@expressions
def _constant(op: arith.Constant, operands: list[str]) -> str:
    """Spells a constant. One with no name is a bare literal, which takes the other operand's type."""
    number, type = op.attrs["value"], element(op.result)
    if type is not index and name_of(op.result):
        return constant(number, type)
    return str(bool(number)) if type is i1 else spell_number(number)


@expressions
def _integer(op: arith.IntBinary | math.AbsI, operands: list[str]) -> str:
    kind, template = element(op.results[0]), _INTEGER[type(op)]
    # An index is an address or a size, so it is never negative where the rounding would differ.
    if kind is index:
        is_ceiling = isinstance(op, arith.CeilDivSI)
        return fill("tl.cdiv(tl.cast({}, INDEX), {})" if is_ceiling else template, *operands)
    is_logical = isinstance(op, arith.AndI | arith.OrI | arith.XOrI)
    if is_logical or (type(op) in _SIGN_BLIND and kind.width > 1):
        return fill(template, *operands)
    unsigned = isinstance(op, arith.IntBinary) and op.unsigned
    views = [_read_as(each, kind, unsigned) for each in operands]
    return convert(fill(template, *(text for text, _ in views)), views[0][1], kind)


@expressions
def _float(op: arith.FloatOp, operands: list[str]) -> str:
    kind = element(op.results[0])
    is_native = kind is f16 and isinstance(op, arith.AddF | arith.SubF | arith.MulF)
    working = kind if kind.width >= 32 or is_native else f32
    operands = [convert(each, kind, working) for each in operands]
    is_fast = "afn" in op.fastmath
    if isinstance(op, arith.NegF):  # Triton's minus subtracts from 0, which loses a zero's sign.
        text = binary(operands[0], "*", "-1.0")
    elif isinstance(op, math.Fma) and working is not kind:
        text = f"_fma_to_odd({', '.join(operands)})"
    elif isinstance(op, math.Exp) and is_fast and working is f32:
        text = f"tl.exp2({binary(operands[0], '*', '1.44269504')})"
    elif isinstance(op, math.Tanh | math.Erf) and is_fast and working is f32:
        text = f"_fast_{op.name.removeprefix('math.')}({operands[0]})"
    elif isinstance(op, arith.DivF) and "arcp" in op.fastmath and working is f32:
        text = f"_divide_by_reciprocal({', '.join(operands)})"
    elif template := (
        not is_fast and working is f32 and _CORRECTLY_ROUNDED.get(type(op))
    ) or _FLOAT.get(type(op)):
        text = fill(template, *operands)
    else:
        raise op.error("has no Triton form")
    return convert(text, working, kind)


@expressions
def _compare_integers(op: arith.CmpI, operands: list[str]) -> str:
    if op.predicate not in ("eq", "ne") and element(op.lhs) is not index:
        operands = [_read_as(each, element(op.lhs), op.predicate[0] == "u")[0] for each in operands]
    return fill(RELATIONS[op.predicate[-2:]], *operands)


@expressions
def _compare_floats(op: arith.CmpF, operands: list[str]) -> str:
    kind = element(op.lhs)
    widened = (
        convert(each, kind, f32) if kind is bf16 or kind in FP8_NAMES else each for each in operands
    )
    return compare_floats(op.predicate, *map(bound, widened))


@expressions
def _select(op: arith.Select, operands: list[str]) -> str:
    if element(op.result) is index and op.condition.type is i1:
        return "{1} if {0} else {2}".format(*(bound(each, 1) for each in operands))
    return f"tl.where({', '.join(operands)})"


@expressions
def _cast(op: arith.Cast, operands: list[str]) -> str:
    (text,), (source, result) = operands, op.elements
    if isinstance(op, arith.Bitcast):
        return f"{bound(text)}.to({triton_type(result)}, bitcast=True)"
    if isinstance(source, IntegerType):
        text, source = _read_as(text, source, op.unsigned)
    elif source is not index and isinstance(result, IntegerLike) and result.width > 1:
        whole = IntegerType(result.width, "u" if op.unsigned else "")
        text, source = convert(text, source, whole), whole
    return convert(text, source, result)
