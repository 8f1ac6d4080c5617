"""Constants, and the ops that work on each element alone.

Where `arith` leaves a result undefined and XLA does not, the rule adds a guard: for a division by
zero, a shift past the width, and a float that no integer can hold.
"""

from __future__ import annotations

import math as real
import operator
from collections.abc import Callable

from tilec.dialects import arith, math
from tilec.dialects.array.builder import Array, static
from tilec.dialects.array.combiners import MAX, MIN
from tilec.frontends import special
from tilec.frontends.stablehlo import ops
from tilec.frontends.stablehlo.importer import MAX_LISTED, Importer, fits, rule, spell
from tilec.ir import Op
from tilec.ir.types import FloatType, IntegerLike, IntegerType, ScalarType, i1


def _math(kind: type[arith.Elementwise]) -> Callable[..., Array]:
    return lambda x, *others: x.apply(kind, *others)


def _widened(function: Callable[..., Array]) -> Callable[..., Array]:
    """A function of several steps rounds to a narrow float only once."""
    return lambda *xs: function(*[x.widened() for x in xs]).to(xs[0].element)


def _sign(x: Array) -> Array:
    """A NaN and either zero give themselves."""
    if not x.is_float:
        return x.min(1) if x.is_unsigned else x.min(1).max(-1)
    one = x.builder.constant(1, x.element)
    return (x > 0).where(one, (x < 0).where(-1, x))


def _divide(a: Array, b: Array, remainder: bool = False) -> Array:
    """As in XLA, a / 0 has every bit set, a % 0 is a, and the lowest integer over -1 is itself."""
    divide = operator.mod if remainder else operator.truediv
    if a.is_float or b.number not in (None, 0, -1):
        return divide(a, b)  # type: ignore[no-any-return]
    is_zero = b.eq(0)
    if a.is_unsigned:
        return is_zero.where(a if remainder else -1, divide(a, b.max(1)))
    is_negation = b.eq(-1)
    result: Array = divide(a, (is_zero | is_negation).where(1, b))
    return is_zero.where(
        a if remainder else -1, result if remainder else is_negation.where(-a, result)
    )


def _shift(kind: type[arith.Elementwise]) -> Callable[[Array, Array], Array]:
    def shift(x: Array, amount: Array) -> Array:
        width = x.element.width
        if amount.number is not None and 0 <= amount.number < width:
            return x.apply(kind, amount)
        shifted = x.apply(kind, amount.apply(arith.MinUI, width - 1))
        if kind is arith.ShRSI:
            return shifted
        return amount.apply(arith.CmpI, width, predicate="ult").where(shifted, 0)

    return shift


def _power(x: Array, exponent: Array) -> Array:
    if exponent.number == 2:
        return x * x
    return x.apply(math.PowF if x.is_float else math.IPowI, exponent)


def _polygamma(order: Array, x: Array) -> Array:
    if order.number is None or order.number < 0 or order.number % 1:
        raise x.builder.error("'chlo.polygamma' op needs an order that is a constant whole number")
    return special.polygamma(int(order.number), x) if order.number else special.digamma(x)


_FLOATS: dict[str, Callable[..., Array]] = {
    "acos": _math(math.Acos),
    "acosh": _math(math.Acosh),
    "asin": _math(math.Asin),
    "asinh": _math(math.Asinh),
    "atan": _math(math.Atan),
    "atan2": _math(math.Atan2),
    "atanh": _math(math.Atanh),
    "bessel_i1e": _widened(lambda x: special.bessel_i(x, 1, scaled=True)),
    "cbrt": _math(math.Cbrt),
    "ceil": _math(math.Ceil),
    "cosh": _math(math.Cosh),
    "cosine": _math(math.Cos),
    "digamma": _widened(special.digamma),
    "erf": _math(math.Erf),
    "erf_inv": _widened(special.erfinv),
    "erfc": _math(math.Erfc),
    "exponential": _math(math.Exp),
    "exponential_minus_one": _math(math.ExpM1),
    "floor": _math(math.Floor),
    "is_finite": lambda x: x.widened().abs() < real.inf,
    "is_inf": lambda x: x.widened().abs().eq(real.inf),
    "is_neg_inf": lambda x: x.widened().eq(-real.inf),
    "is_pos_inf": lambda x: x.widened().eq(real.inf),
    "lgamma": _widened(special.lgamma),
    "log": _math(math.Log),
    "log_plus_one": _math(math.Log1p),
    "logistic": _widened(lambda x: 1 / (1 + (-x).apply(math.Exp))),
    "next_after": special.next_after,
    "polygamma": _widened(_polygamma),
    "round_nearest_afz": _math(math.Round),
    "round_nearest_even": _math(math.RoundEven),
    "rsqrt": _math(math.Rsqrt),
    "sine": _math(math.Sin),
    "sinh": _math(math.Sinh),
    "sqrt": _math(math.Sqrt),
    "tan": _math(math.Tan),
    "tanh": _math(math.Tanh),
    "zeta": _widened(special.zeta),
}
_INTEGERS: dict[str, Callable[..., Array]] = {
    "and": operator.and_,
    "count_leading_zeros": _math(math.CtLz),
    "not": operator.invert,
    "or": operator.or_,
    "popcnt": _math(math.CtPop),
    "shift_left": _shift(arith.ShLI),
    "shift_right_arithmetic": _shift(arith.ShRSI),
    "shift_right_logical": _shift(arith.ShRUI),
    "xor": operator.xor,
}
_NUMBERS: dict[str, Callable[..., Array]] = {
    "abs": Array.abs,
    "add": operator.add,
    "divide": _divide,
    "maximum": Array.max,
    "minimum": Array.min,
    "multiply": operator.mul,
    "negate": operator.neg,
    "power": _power,
    "remainder": lambda a, b: _divide(a, b, remainder=True),
    "sign": _sign,
    "square": lambda x: x * x,
    "subtract": operator.sub,
}
#: What arithmetic means for booleans.
_LOGICAL = {"add": "or", "maximum": "or", "multiply": "and", "minimum": "and"}


def function_name(op: Op) -> str:
    """The name of an elementwise op without its dialect, and for booleans, its logical name."""
    name = op.name.partition(".")[2]
    return _LOGICAL.get(name, name) if op.operands[0].type.element is i1 else name


def named_function(name: str, element: ScalarType) -> Callable[..., Array] | None:
    if element is i1:
        return _INTEGERS[name] if name in ("and", "or", "xor", "not") else None
    return _NUMBERS.get(name) or (_FLOATS if isinstance(element, FloatType) else _INTEGERS).get(
        name
    )


def _mapped(importer: Importer, function: Callable[..., Array], *arrays: Array) -> Array:
    """Applies the function, and keeps track of the elements if those of the operands are known."""
    result = function(*arrays)
    if any(each in importer.listed for each in arrays) and isinstance(result.element, IntegerLike):
        lists = [importer.elements(each.expand(result.shape)) or [] for each in arrays]
        if all(lists):
            elements = [function(*row) for row in zip(*lists, strict=True)]
            return importer.of_elements(elements, result.shape, lambda: result)
    return result


@rule
def constant(op: ops.Constant, importer: Importer) -> Array:
    value, builder = op.value, importer.builder
    element = value.type.element
    if value.is_splat or not value.data:
        (number,) = value.numbers() or [0]
        if number != number:  # A NaN may have a payload, which JAX reads as bits.
            bits = int.from_bytes(value.data, "little")
            if bits != element.to_bits(number):  # type: ignore[attr-defined]
                return builder.full(value.shape, bits, IntegerType(element.width)).bits(element)
        return builder.full(value.shape, number, element)
    table = builder.table(value.data, value.shape, element)
    if isinstance(element, IntegerLike) and real.prod(value.shape) <= MAX_LISTED:
        importer.listed[table] = [builder.constant(each, element) for each in value.numbers()]
    return table


@rule
def function(op: ops.Unary | ops.Binary, importer: Importer, *operands: Array) -> Array:
    importer.require_alike(op, *operands)
    found = named_function(name := function_name(op), operands[0].element)
    if found is None:
        raise op.error(f"is not defined for {operands[0].element}")
    if isinstance(op, ops.Binary) and name in ("maximum", "minimum"):
        # JAX's softmax takes max(-inf, m), which would hide from the passes that m is a maximum.
        identity = (MAX if name == "maximum" else MIN).identity_for(operands[0].element)
        for bound, other in (operands, operands[::-1]):
            if bound.number == identity:
                return importer.builder.broadcast(other, bound)[0]
    return _mapped(importer, found, *operands)


def total_order(x: Array) -> Array:
    """Signed integers that are ordered as the floats are, from -NaN through -0 and +0 to +NaN."""
    bits, width = x.bits(), x.element.width
    return (bits < 0).where(bits ^ ((1 << (width - 1)) - 1), bits)


@rule
def compare(op: ops.Compare, importer: Importer, a: Array, b: Array) -> Array:
    importer.require_alike(op, a, b)
    if op.compare_type == "TOTALORDER" and a.is_float:
        a, b = total_order(a), total_order(b)
    name = op.comparison_direction.lower()
    return _mapped(importer, getattr(Array, name if name in ("eq", "ne") else f"__{name}__"), a, b)


def _require_fit(op: Op, small: Array, like: Array, element: ScalarType) -> None:
    if small.element is not element or (
        small.rank and like.rank and not fits(small.shape, static(like.shape))
    ):
        raise op.error(
            f"needs {element} in rank 0 or the shape of {spell(like)}, not {spell(small)}"
        )


@rule
def select(op: ops.Select, importer: Importer, condition: Array, a: Array, b: Array) -> Array:
    importer.require_alike(op, a, b)
    _require_fit(op, condition, a, i1)
    if condition.number is not None:
        return importer.builder.broadcast(a if condition.number else b, a, b, condition)[0]
    return _mapped(importer, Array.where, condition, a, b)


@rule
def clamp(op: ops.Clamp, importer: Importer, low: Array, x: Array, high: Array) -> Array:
    for bound in (low, high):
        _require_fit(op, bound, x, x.element)
    return _mapped(importer, lambda a, b, c: b.max(a).min(c), low, x, high)


def converted(x: Array, element: ScalarType) -> Array:
    """A float that becomes an integer saturates, and NaN gives 0."""
    if not x.is_float or not isinstance(element, IntegerLike) or element is i1:
        return x.to(element)
    x = x.widened()
    past = 1 << (element.width - (not element.is_unsigned))
    lowest = 0 if element.is_unsigned else -past
    below = x.element.from_bits(x.element.to_bits(past) - 1)
    result = x.eq(x).where(x, 0).max(lowest).min(min(below, past - 1)).to(element)
    return result if below >= past - 1 else (x >= past).where(past - 1, result)


@rule
def convert(op: ops.Convert, importer: Importer, x: Array) -> Array:
    return _mapped(importer, lambda each: converted(each, op.result.type.element), x)


@rule
def bitcast(op: ops.BitcastConvert, importer: Importer, x: Array) -> Array:
    """The parts of a wider element lie along the last axis, the lowest bits first."""
    element = op.result.type.element
    if element.width == x.element.width:
        return x.bits(element)
    narrow, wide = (IntegerType(width) for width in sorted((element.width, x.element.width)))
    parts = wide.width // narrow.width
    if narrow is i1 or (element.width == wide.width and x.shape[-1:] != (parts,)):
        raise op.error(f"cannot make {op.result.type} of {spell(x)}")
    if element.width == narrow.width:
        shifts = importer.builder.iota([parts], 0, wide) * narrow.width
        return (x.bits().unsqueeze(x.rank) >> shifts).to(narrow).bits(element)
    whole = x.bits().apply(arith.ExtUI, element=wide)
    pieces = [whole.slice(x.rank - 1, n, 1) << n * narrow.width for n in range(parts)]
    return sum(pieces[1:], pieces[0]).reshape(x.shape[:-1]).bits(element)


@rule
def reduce_precision(op: ops.ReducePrecision, importer: Importer, x: Array) -> Array:
    """Rounds the bits to nearest even. Past the narrower exponent's range it gives 0 or infinity."""
    if not x.is_float or op.exponent_bits < 1 or op.mantissa_bits < 0:
        raise op.error("needs floats, and a format with at least one bit of exponent")
    type, result = x.element, x
    if (dropped := type.mantissa_bits - op.mantissa_bits) > 0:
        bits = x.bits()
        rounded = bits + ((bits >> dropped) & 1) + ((1 << (dropped - 1)) - 1)
        result = (rounded & -(1 << dropped)).bits(type)
    if op.exponent_bits < type.width - type.mantissa_bits - 1:
        bias = (1 << (op.exponent_bits - 1)) - 1
        size = result.widened().abs()
        size = (size >= 2.0 ** (bias + 1)).where(
            real.inf, (size < 2.0 ** (1 - bias)).where(0, size)
        )
        result = size.apply(math.CopySign, x.widened()).to(type)
    return x.eq(x).where(result, x)
