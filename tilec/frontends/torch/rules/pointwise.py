"""Elementwise ops. Operands are promoted to the result's type, and 16-bit floats computed in f32."""

from __future__ import annotations

import math as real
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes

from tilec.dialects import arith, math
from tilec.dialects.array.builder import Array
from tilec.frontends import special
from tilec.frontends.torch.importer import ELEMENTS, Call, F, example, rule
from tilec.ir.types import f32, f64, i1, i32, i64

aten, prims = torch.ops.aten, torch.ops.prims

_Factor = Array | float


def pointwise(*ops: Any, cheap: bool = True) -> Callable[[F], F]:
    """Registers a function of promoted operands. Booleans count as 0 and 1."""

    def register(function: F) -> F:
        def build(op: Call, *args: Any, **kwargs: Any) -> Any:
            def promoted(given: Any) -> Any:
                if given is None or isinstance(given, str):
                    return given
                return op.operand(given).to(i32) if op.element is i1 else op.operand(given)

            return function(*map(promoted, args), **{k: promoted(v) for k, v in kwargs.items()})

        rule(*ops, cheap=cheap)(build)
        return function

    return register


def _applying(kind: type[arith.Elementwise]) -> Callable[..., Array]:
    return lambda x, *others: x.apply(kind, *others)


def _rounding(kind: type[arith.Elementwise]) -> Callable[..., Array]:
    return lambda x: x.apply(kind) if x.is_float else x


exp, log, sqrt, rsqrt, erf, tanh = map(
    _applying, (math.Exp, math.Log, math.Sqrt, math.Rsqrt, math.Erf, math.Tanh)
)
floor, trunc, nearest = map(_rounding, (math.Floor, math.Trunc, math.RoundEven))

#: The `math` ops that have torch's names and meanings.
_SAME = """Exp Exp2 ExpM1 Log Log2 Log10 Log1p Sqrt Rsqrt Erf Erfc CopySign
    Sin Cos Tan Asin Acos Atan Atan2 Sinh Cosh Tanh Asinh Acosh Atanh"""
for _name in _SAME.split():
    pointwise(getattr(aten, _name.lower()))(_applying(getattr(math, _name)))

_PLAIN: dict[Any, Callable[..., Any]] = {
    aten.abs: Array.abs,
    aten.neg: operator.neg,
    aten.mul: operator.mul,
    aten.true_divide: operator.truediv,
    aten.fmod: operator.mod,
    aten.maximum: Array.max,
    aten.minimum: Array.min,
    aten.floor: floor,
    aten.ceil: _rounding(math.Ceil),
    aten.trunc: trunc,
    aten.round.default: nearest,
    aten.sign: lambda x: (x > 0).to(x.element) - (x < 0).to(x.element),
    aten.reciprocal: lambda x: 1 / x,
    aten.relu: lambda x: x.max(0),
    aten.threshold_backward: lambda grad, x, threshold: (x <= threshold).where(0, grad),
    aten.leaky_relu: lambda x, slope=0.01: (x > 0).where(x, x * slope),
    aten.hardtanh: lambda x, low=-1, high=1: x.max(low).min(high),
    aten.tanh_backward: lambda grad, y: grad * (1 - y * y),
    aten.sigmoid_backward: lambda grad, y: grad * (1 - y) * y,
    aten.angle: lambda x: x.ne(x).where(x, (x < 0).to(x.element) * real.pi),
    aten.fmax: lambda a, b: a.apply(arith.MaxNumF, b) if a.is_float else a.max(b),
    aten.fmin: lambda a, b: a.apply(arith.MinNumF, b) if a.is_float else a.min(b),
    aten.hypot: special.hypot,
    "prims::fma": lambda a, b, c: a.apply(math.Fma, b, c) if a.is_float else a * b + c,
    aten.special_spherical_bessel_j0: special.sinc,
}
_COSTLY: dict[Any, Callable[..., Any]] = {
    aten.lgamma: special.lgamma,
    aten.digamma: special.digamma,
    aten.erfinv: special.erfinv,
    aten.special_ndtri: special.ndtri,
    aten.special_erfcx: special.erfcx,
    aten.special_zeta: lambda s, q: special.zeta(s.to(f64), q.to(f64)),
    aten.special_i0e: partial(special.bessel_i, order=0, scaled=True),
    aten.special_i1e: partial(special.bessel_i, order=1, scaled=True),
    aten.i0: partial(special.bessel_i, order=0),
    aten.special_i1: partial(special.bessel_i, order=1),
    aten.special_modified_bessel_i0: partial(special.bessel_i, order=0),
    aten.special_modified_bessel_i1: partial(special.bessel_i, order=1),
    aten.special_modified_bessel_k0: partial(special.bessel_k, order=0),
    aten.special_modified_bessel_k1: partial(special.bessel_k, order=1),
    aten.special_scaled_modified_bessel_k0: partial(special.bessel_k, order=0, scaled=True),
    aten.special_scaled_modified_bessel_k1: partial(special.bessel_k, order=1, scaled=True),
}
for _op, _function in (_PLAIN | _COSTLY).items():
    pointwise(_op, cheap=_op in _PLAIN)(_function)


def _scaled(x: Array, alpha: Array | None) -> Array:
    return x if alpha is None or alpha.number == 1 else x * alpha


@pointwise(aten.add)
def add(a: Array, b: Array, alpha: Array | None = None) -> Array:
    return a + _scaled(b, alpha)


@pointwise(aten.sub)
def subtract(a: Array, b: Array, alpha: Array | None = None) -> Array:
    return a - _scaled(b, alpha)


def _signs_differ(rest: Array, divisor: Array) -> Array:
    return rest.ne(0) & ((rest < 0) ^ (divisor < 0))


@pointwise(aten.remainder)
def remainder(a: Array, b: Array) -> Array:
    """It has the sign of the divisor."""
    return _signs_differ(rest := a % b, b).where(rest + b, rest)


@pointwise(aten.div)
def divide(a: Array, b: Array, rounding_mode: str | None = None) -> Array:
    if rounding_mode != "floor":
        return trunc(a / b) if rounding_mode else a / b
    if not a.is_float:
        return a // b
    # Python's way, in which the quotient agrees with the remainder.
    quotient = (a - (rest := a % b)) / b
    whole = nearest(_signs_differ(rest, b).where(quotient - 1, quotient))
    return b.eq(0).where(a / b, whole.apply(math.CopySign, a / b))


@rule(aten.round.decimals)
def round_to_decimals(op: Call, x: Array, *, decimals: int) -> Array:
    x, scale = op.operand(x), 10.0 ** abs(decimals)
    if not x.is_float:
        raise op.refusal("rounds integers")
    return nearest(x / scale) * scale if decimals < 0 else nearest(x * scale) / scale


@rule(aten.pow)
def power(op: Call, base: Any, exponent: Any) -> Array:
    x = op.operand(base)
    if isinstance(exponent, Array | complex) or op.element is i1:
        known = None
    elif (known := abs(exponent)) == 0.5:
        return sqrt(x) if exponent > 0 else rsqrt(x)
    if known is not None and known in range(4 if x.is_float else 1 << 16):
        product = special.whole_power(x, int(known))
        return 1 / product if exponent < 0 else product
    if not x.is_float:
        raise op.refusal("raises integers to a power that is not a small constant")
    return x.apply(math.PowF, op.operand(exponent))


@rule(aten.ldexp)
def ldexp(op: Call, x: Array, exponent: Array) -> Array:
    """In two steps for a whole exponent, where the power alone might overflow."""
    if exponent.is_float:
        return op.operand(x) * op.operand(exponent).apply(math.Exp2)
    half = exponent.to(i64) / 2
    first, second = (each.to(f64).apply(math.Exp2) for each in (half, exponent.to(i64) - half))
    return x.to(f64) * first * second


@rule(aten.nextafter)
def next_after(op: Call, x: Array, toward: Array) -> Array:
    return special.next_after(op.number(x), op.number(toward))


@rule(aten.polygamma, cheap=False)
def polygamma(op: Call, order: int, x: Array) -> Array:
    x = op.operand(x)
    return special.polygamma(order, x.to(f64) if order > 1 else x)


@pointwise(aten.clamp)
def clamp(x: Array, min: Array | None = None, max: Array | None = None) -> Array:
    x = x if min is None else x.max(min)
    return x if max is None else x.min(max)


@pointwise(aten.sigmoid)
def sigmoid(x: Array) -> Array:
    return 1 / (1 + exp(-x))


@pointwise(aten.silu)
def silu(x: Array) -> Array:
    return x / (1 + exp(-x))


@pointwise(aten.silu_backward)
def silu_gradient(grad: Array, x: Array) -> Array:
    return grad * (s := sigmoid(x)) * (1 + x * (1 - s))


@pointwise(aten.elu)
def elu(x: Array, alpha: _Factor = 1, scale: _Factor = 1, input_scale: _Factor = 1) -> Array:
    return (x > 0).where(x, (x * input_scale).apply(math.ExpM1) * alpha) * scale


_GELU_SLOPE, _GELU_CUBIC = real.sqrt(2 / real.pi), 0.044715


def _gelu_tanh(x: Array) -> Array:
    return tanh(_GELU_SLOPE * (x + _GELU_CUBIC * (x * x * x)))


@pointwise(aten.gelu)
def gelu(x: Array, approximate: str = "none") -> Array:
    return 0.5 * x * (1 + (_gelu_tanh(x) if approximate == "tanh" else erf(x * real.sqrt(0.5))))


@pointwise(aten.gelu_backward)
def gelu_gradient(grad: Array, x: Array, approximate: str = "none") -> Array:
    if approximate == "tanh":
        step = _gelu_tanh(x)
        density = (1 - step * step) * (1 + 3 * _GELU_CUBIC * (x * x))
    else:
        step, density = erf(x * real.sqrt(0.5)), exp(-0.5 * (x * x))
    return grad * (0.5 * (1 + step) + (0.5 * _GELU_SLOPE) * x * density)


def _compare(relation: Callable[[Array, Array], Array], op: Call, *operands: Any) -> Array:
    """Unlike arithmetic, it first rounds a number to the type of the tensor."""
    kind = ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
    common = elementwise_dtypes(*map(example, op.node.args), type_promotion_kind=kind)[1]
    if common not in ELEMENTS:
        raise op.refusal(f"compares {common}")
    return relation(*(op.number(each, ELEMENTS[common]).widened() for each in operands))


def _bitwise(function: Callable[..., Array], op: Call, *operands: Any) -> Array:
    return function(*(op.number(each) for each in operands))


for _name, _function in arith.RELATIONS.items():
    rule(getattr(aten, _name))(partial(_compare, getattr(Array, _name, _function)))

for _name in ("and", "or", "xor", "not"):
    _function = operator.invert if _name == "not" else getattr(operator, f"__{_name}__")
    for _family in ("bitwise", "logical"):
        rule(getattr(aten, f"{_family}_{_name}"))(partial(_bitwise, _function))


@pointwise(aten.bitwise_left_shift, aten.__lshift__)
def shift_left(x: Array, count: Array) -> Array:
    last: int = x.element.width - 1
    return ((count < 0) | (count > last)).where(0, x << (count & last))


@pointwise(aten.bitwise_right_shift, aten.__rshift__)
def shift_right(x: Array, count: Array) -> Array:
    last: int = x.element.width - 1
    return ((count < 0) | (count > last)).where(x >> last >> 1, x >> (count & last))


rule(aten.isnan)(lambda op, x: x.ne(x))
rule(aten.isinf)(lambda op, x: x.widened().abs().eq(real.inf) if x.is_float else op.number(False))
rule(aten.signbit)(lambda op, x: (x.bits() if x.is_float else x) < 0)
rule(aten.where.self)(lambda op, mask, a, b: mask.to(i1).where(op.number(a), op.number(b)))


@rule(aten._to_copy, aten.clone, prims.convert_element_type, aten.lift_fresh_copy)
def convert(op: Call, x: Array, *_: Any, **__: Any) -> Array:
    """Floats reach narrow integers through a wide one, so that they wrap as in eager."""
    if x.is_float and op.element.width in (8, 16) and not op.result.dtype.is_floating_point:
        return x.to(i64 if x.element is f64 else i32)
    return x.to(f32) if x.element is f64 and op.element.width == 16 else x


@rule(aten.copy)
def copy(op: Call, _destination: Array, source: Any, non_blocking: bool = False) -> Array:
    return convert(op, source if isinstance(source, Array) else op.number(source))
