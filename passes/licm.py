"""Loop-invariant code motion.

Afterwards no loop holds a pure op whose operands all come from outside it, unless the op could
trap and the loop might not run.

    scf.for %i ... {                  %a = arith.muli %m, %n
      %a = arith.muli %m, %n    ->    scf.for %i ... {
      use(%a, %i)                       use(%a, %i)
    }                                 }
"""

from __future__ import annotations

from tilec.dialects.func import Func
from tilec.dialects.scf import For
from tilec.ir import Block, Builder, function_pass


@function_pass("licm")
def licm(function: Func) -> None:
    """Moves pure ops out of the loops that they do not depend on."""
    _hoist_within(function.body)


def _hoist_within(block: Block) -> None:
    for op in block:
        for region in op.regions:  # Inner loops first, so that an op can leave several.
            _hoist_within(region)
        if isinstance(op, For):
            _hoist(op)


def _hoist(loop: For) -> None:
    always_runs = bool(loop.trip_count)
    for op in loop.body:
        movable = op.pure and not op.regions and (always_runs or not op.may_trap)
        if movable and all(operand.block is not loop.body for operand in op.operands):
            Builder.before(loop).insert(op)
