"""One tile of an `arith` or `math` op, from the same tile of its operands."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from tilec.dialects import arith, array, math
from tilec.ir import Op, OpTable, Value
from tilec.ir.types import FloatType, IntegerLike, TensorType, element_of, f32, i1
from tilec.passes.array_to_tile import exact, floats, integers, wide
from tilec.passes.array_to_tile.elements import (
    carrier,
    from_memory,
    read_as,
    rounded,
    to_memory,
    unsupported,
    wrapped,
)
from tilec.passes.array_to_tile.scopes import Form
from tilec.passes.array_to_tile.tiles import Condition, Tile, as_integers, choose

_recipes: OpTable[Callable[..., Tile | Condition]] = OpTable()


def _element(op: Op) -> Any:
    return element_of(op.results[0].type)


def lower_elementwise(op: Op, operands: list[Tile | Condition]) -> Tile | Condition:
    carrier(op, _element(op))
    if isinstance(op, arith.Select):
        a, b = map(as_integers, operands[1:])
        choice = partial(_select, op, operands[0])
        return (
            wide.Words.of(a).each(choice, wide.Words.of(b)).tile
            if a.high or b.high
            else choice(a, b)
        )
    numbers = list(map(as_integers, operands))
    if wide.is_involved(op) and (rule := wide.RECIPES.find(op)) and (found := rule(op, *numbers)):
        return found
    recipe = _recipes.find(op)
    if recipe is None:
        raise unsupported(op, "there is no tile op for it")
    return recipe(op, *numbers)


def _select(op: arith.Select, condition: Tile | Condition, *choices: Tile) -> Tile:
    if isinstance(condition, Condition):
        return condition.select(*choices)
    if isinstance(op.condition.type, TensorType):
        return (~condition.test("eq", 0)).select(*choices)
    return choose(condition, *choices)


@_recipes
def _float(op: arith.FloatOp, *operands: Tile) -> Tile:
    if function := floats.NATIVE.get(type(op)):
        return rounded(function(*operands), _element(op))
    if function := floats.IN_F32.get(type(op)):
        return rounded(function(*(each.cast(f32) for each in operands)), _element(op))
    raise unsupported(op, "there is no tile op for it")


@_recipes
def _to_whole(op: math.RoundEven | math.Floor | math.Ceil, x: Tile) -> Tile:
    x = x.cast(f32)
    whole = floats.ROUNDINGS[type(op)](x)
    return rounded(exact.copysign(whole, x) if _shows_sign(op.result) else whole, _element(op))


def _shows_sign(zero: Value[Any], depth: int = 4) -> bool:
    """Whether any user can tell -0.0 from 0.0 in this value.

    None can if the value is only compared or converted to an integer, as in quantising.
    """
    hand_on = arith.MaximumF, arith.MinimumF, arith.AddF, arith.SubF, arith.ExtF, arith.TruncF
    return not all(
        isinstance(user, arith.FloatToInt | arith.CmpF)
        or (depth and isinstance(user, hand_on) and not _shows_sign(user.results[0], depth - 1))
        for user in zero.users
    )


@_recipes
def _fused_multiply_add(op: math.Fma, *operands: Tile) -> Tile:
    a, b, c = (each.cast(f32) for each in operands)
    return rounded(exact.fused_multiply_add(a, b, c, _element(op)), _element(op))


@_recipes
def _divide(op: arith.DivF, a: Tile, b: Tile) -> Tile:
    """a / b  ->  a * (1 / b), where b is repeated: a product costs half as much as a quotient."""
    is_repeated = not b.is_scalar and Form.joining([a.form, b.form]) != b.form
    if is_repeated and b.element is f32 and _has_reciprocal(op.rhs):
        return rounded(a * (b.number(1) / b), _element(op))
    return rounded(a / b, _element(op))


def _has_reciprocal(value: Value[Any]) -> bool:
    """Whether 1 / value can neither overflow nor lose bits in f32. A square root has only half of
    the range of exponents, and stays well inside it if an epsilon is added or is its lower bound."""
    match op := _origin(value).owner:
        case math.Sqrt():
            return True
        case arith.AddF() | arith.MaximumF():
            first, second = map(_origin, op.operands)
            return any(
                isinstance(root.owner, math.Sqrt) and 1e-30 < (arith.constant_value(eps) or 0) <= 1
                for root, eps in ((first, second), (second, first))
            )
    return False


def _origin(value: Value[Any]) -> Value[Any]:
    while isinstance(value.owner, array.Broadcast | arith.ExtF):
        value = value.owner.source
    return value


@_recipes
def _compare_floats(op: arith.CmpF, a: Tile, b: Tile) -> Condition:
    return floats.compare(op.predicate, a, b)


_recipes(integers.arithmetic)
_recipes(integers.compare)


@_recipes
def _magnitude(op: math.AbsI, x: Tile) -> Tile:
    x = read_as(x, _element(op), unsigned=False)
    return wrapped(x.max(-x), _element(op))


@_recipes
def _cast(op: arith.Cast, x: Tile) -> Tile:
    source, result = op.elements
    if isinstance(source, FloatType):
        if isinstance(result, FloatType):
            return x.cast(carrier(op, result)) if isinstance(op, arith.ExtF) else rounded(x, result)
        return integers.from_float(x, result, unsigned=op.unsigned)
    if isinstance(result, FloatType):
        return integers.to_float(x, source, result, unsigned=op.unsigned)
    if result.width <= source.width:
        return wrapped(x, result)
    x = read_as(x, source, unsigned=op.unsigned)
    return wrapped(x, result) if result.is_unsigned and not op.unsigned else x


@_recipes
def _bitcast(op: arith.Bitcast, x: Tile) -> Tile:
    source, result = op.elements
    if isinstance(source, IntegerLike) and isinstance(result, IntegerLike):
        return x if source is i1 else wrapped(x, result)
    return from_memory(to_memory(x, source).bitcast(result), result)
