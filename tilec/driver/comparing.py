"""Decides whether two runs of a kernel agree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tilec.dialects.func import Func
from tilec.dialects.module import Level, levels_in
from tilec.dialects.scf import yielded
from tilec.driver.flow import Flow
from tilec.driver.launch import Outcome
from tilec.ir import Value
from tilec.ir.types import FloatType
from tilec.sim.dtypes import Array, is_float

#: The least relative tolerance. It covers another order of summation, and approximate functions.
_FLOOR = 1e-4
#: How many roundings in the coarsest float type that flows into it a result may be off by.
_ROUNDINGS = 4


def _coarsest_step(kernel: Func, output: Value[Any]) -> float:
    """The relative spacing of the coarsest float type that flows into an output."""
    types = {value.type for value in Flow(kernel).contents_of(output)}
    elements = (getattr(type, "element", type) for type in types)
    # An 8-bit float is only ever stored, and its spacing would excuse anything.
    steps = [
        2.0**-each.mantissa_bits
        for each in elements
        if isinstance(each, FloatType) and each.width > 8
    ]
    return max(steps, default=0.0)


def _is_comparable(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic | int | float)


def require_comparable(kernel: Func, returned: Sequence[Any]) -> None:
    """Refuses a function that returns what is no number or array, such as a register."""
    for type, value in zip(kernel.function_type.outputs, returned, strict=False):
        if not _is_comparable(value):
            raise kernel.error(f"returns a {type}, which cannot be compared; store it to a buffer")


def first_difference(kernel: Func, wanted: Sequence[Any], got: Sequence[Any]) -> str | None:
    """Describes the first argument or result that differs by more than rounding explains."""
    levels, outputs = levels_in(kernel), (*kernel.args, *yielded(kernel.body))
    for number, (want, have) in enumerate(zip(wanted, got, strict=True)):
        want, have = np.atleast_1d(want), np.atleast_1d(have)
        if np.array_equal(want.view(np.uint8), have.view(np.uint8)):
            continue
        step = _coarsest_step(kernel, outputs[number])
        if is_float(want.dtype):
            # Lowering from these levels keeps every rounding, so only a sum may differ.
            keeps_roundings = not levels & {Level.ARRAY, Level.TILE}
            wrong = _floats_differ(
                want, have, max(_FLOOR, step * (1 if keeps_roundings else _ROUNDINGS))
            )
        else:
            wrong = _integers_differ(want, have, may_round=Level.ARRAY in levels and step > 0)
        if wrong.any():
            where = tuple(int(each) for each in np.unravel_index(wrong.argmax(), wrong.shape))
            is_argument = number < len(kernel.args)
            what = f"argument {number} ({kernel.args[number]})" if is_argument else "a result"
            return (
                f"{wrong.sum()} of {wrong.size} elements of {what} differ, "
                f"the first at {list(where)}: {have[where]}, not {want[where]}"
            )
    return None


def finite_shares(before: Sequence[Any], after: Outcome) -> dict[int, float]:
    """For each output of floats, the share of its new elements that are finite.

    The arguments that the run changed have their own numbers, and the results follow them.
    """
    shares = {}
    for number, result in enumerate(after.returned, len(after)):
        if _is_comparable(result) and is_float(np.asarray(result).dtype) and np.size(result):
            shares[number] = float(np.isfinite(result).mean())
    for number, (old, new) in enumerate(zip(before, after, strict=True)):
        if isinstance(new, np.ndarray) and is_float(new.dtype):
            bits = f"u{new.itemsize}"
            if (changed := new[old.view(bits) != new.view(bits)]).size:
                shares[number] = float(np.isfinite(changed).mean())
    return shares


def _floats_differ(want: Array, have: Array, tolerance: float) -> Array:
    smallest = float(np.nextafter(want.dtype.type(0), want.dtype.type(1)))
    with np.errstate(all="ignore"):
        want, have = want.astype(np.float64), have.astype(np.float64)
        # A sum that cancels is only as exact as its terms, so small values get a typical one's slack.
        sizes = np.abs(want[np.isfinite(want) & (want != 0)])
        typical = float(np.median(sizes)) if sizes.size else 0.0
        return ~np.isclose(have, want, tolerance, tolerance * typical + smallest, equal_nan=True)


def _integers_differ(want: Array, have: Array, *, may_round: bool) -> Array:
    wrong: Array = want != have
    # A float that lies at a step of a conversion may fall to either side of it, but few do.
    if may_round and want.dtype.kind != "b" and wrong.sum() <= max(1, wrong.size // 100):
        wrong = np.maximum(want, have) - np.minimum(want, have) > 1
    return wrong
