"""The least and the greatest i64, which an i32 cannot carry.

They are the identities of max and min, so an empty axis gives them, and they are the usual
sentinels of an argmax. A tile that may hold them saturates, and has an `excess` tile beside it: -1
at the least, 1 at the greatest and 0 elsewhere. Both grow with the number that they stand for, so
max, min and select apply to each by itself.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tilec.dialects import arith
from tilec.dialects.tile import Index
from tilec.ir import Op, Value
from tilec.ir.types import FloatType, f32, i32, i64
from tilec.passes.array_to_tile.elements import I32_MIN, rounded, too_wide, unsupported
from tilec.passes.array_to_tile.scopes import Form, Scope
from tilec.passes.array_to_tile.tiles import Condition, Tile, as_integers, expand, ramp, reshaped

Lower = Callable[[Op, list[Tile | Condition]], Tile | Condition]


def require_no_excess(op: Op, x: Tile) -> Tile:
    if x.excess is not None:
        reason = "it keeps an i64 that may be the least or the greatest, as after an empty max"
        raise unsupported(op, f"{reason}; use i32")
    return x


def excess_if_empty(extent: Index, sign: int, root: Scope) -> Tile | None:
    """The excess of a reduction whose identity has that sign, over elements that have none."""
    constant = root.emission.constant
    if isinstance(extent, int):
        return None if extent else Tile(constant(sign, i32), root)
    is_empty = root.value(arith.CmpI(extent, constant(0), predicate="eq"))
    return Tile(root.value(arith.Select(is_empty, constant(sign, i32), constant(0, i32))), root)


def _low_word(x: Tile, excess: Tile) -> Tile:
    return excess.test("eq", 0).select(x, (-excess).min(0))


def elementwise(op: Op, operands: list[Tile | Condition], lower: Lower) -> Tile | Condition:
    """An op on operands with an excess, by means of `lower`, which takes those without."""
    conditions = operands[: isinstance(op, arith.Select)]
    numbers = [as_integers(each) for each in operands[len(conditions) :]]
    fitting = [replace(each, excess=None) for each in numbers]
    excesses = [each.excess or each.number(0) for each in numbers]

    def on(tiles: list[Tile]) -> Tile:
        return as_integers(lower(op, [*conditions, *tiles]))

    match op:
        case arith.Select() | arith.MaxSI() | arith.MinSI():
            return replace(on(fitting), excess=on(excesses))
        case arith.CmpI() if not op.predicate.startswith("u"):
            return excesses[0].test("eq", excesses[1]).select(on(fitting), on(excesses))
        case arith.Cast() if not op.unsigned:
            (x,), (excess,), result = fitting, excesses, op.elements[1]
            if isinstance(result, FloatType):
                far = rounded(excess.cast(f32) * 2.0**63, result)
                return excess.test("eq", 0).select(on([x]), far)
            return numbers[0] if result.width > 32 else on([_low_word(x, excess)])
    raise too_wide(op, i64)


def to_buffer(x: Tile, excess: Tile, form: Form, scope: Scope) -> Value[Any]:
    """A buffer of i64. An extreme is its low word, sign-extended, with the top bit flipped."""
    *rows, cols = form.shape
    pairs = Form(rows[0] if rows else None, 2 * cols)

    def words(narrow: Tile) -> Tile:
        return reshaped(Tile(expand(narrow, form, scope), scope, form).cast(i64), pairs, i32)

    top_bits = words(-(excess * excess)) * (ramp(2 * cols, scope) * I32_MIN)
    return reshaped(words(_low_word(x, excess)) + top_bits, form, i64).value
