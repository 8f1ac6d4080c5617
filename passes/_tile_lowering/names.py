"""Names the values that the user did not, after their use, so that the printed code can be read."""

from __future__ import annotations

from typing import Any

from tilec.dialects import scf, tile
from tilec.dialects.func import Func
from tilec.dialects.tile import Index
from tilec.ir import Op, Value


def name_of(value: Value[Any]) -> str | None:
    return value.name or value.hint


def named(value: Index | bool, *words: str | None) -> None:
    """Names a value that has no name yet by those words, if they are all known."""
    if isinstance(value, Value) and not name_of(value) and all(words):
        value.hint = "_".join(filter(None, words))


def name_by_use(function: Func) -> None:
    """A buffer is named after the op that first writes it, an offset after its memref, a loop's
    bounds after its counter, and any other step of arithmetic after the value that it leads to."""
    ops = function.walk()
    for op in ops:
        if isinstance(op, tile.Compute):
            kind = op.name.partition(".")[2]
            named(op.dst, kind.removeprefix("reduce_"))
            for scalar in op.ins:
                named(scalar, kind, "operand")
        elif isinstance(op, tile.Transfer):
            named(op.buffer, name_of(op.memref), "tile")
            for axis, offset in enumerate(op.offsets):
                named(offset, name_of(op.memref), f"at{axis}")
        elif isinstance(op, scf.For):
            for bound, role in (op.lower, "first"), (op.upper, "end"), (op.step, "step"):
                named(bound, name_of(op.induction), role)
        elif isinstance(op, scf.If):
            named(op.condition, "is_needed")
    _name_steps(ops)


def _name_steps(ops: list[Op]) -> None:
    """Gives each unnamed result of pure arithmetic the name of a value that is computed from it."""
    for op in reversed(ops):
        if op.pure and len(op.results) == 1:
            for operand in op.operands:
                if isinstance(operand.owner, Op) and operand.owner.pure:
                    named(operand, name_of(op.results[0]))
