"""Puts every register instruction of a kernel into a vector scope that has all the registers it uses.

Each run of instructions between copies, sync ops and scopes becomes a scope. A register cannot pass
from one scope to another, so one that scalars alone determine is computed again where it is needed.
A function that only scopes call, or that takes or returns registers, stays as it is.

    %all = pto.pset_b32 "PAT_ALL"            pto.vecscope {
    pto.vecscope {                     ->      %all = pto.pset_b32 "PAT_ALL"
      pto.vsts %v, %p[%o], %all                pto.vsts %v, %p[%o], %all
    }                                        }
"""

from __future__ import annotations

from itertools import groupby

from tilec.analysis.scopes import Side, Sides, is_register, passes_registers
from tilec.dialects.func import Func, functions, kernels
from tilec.dialects.pto import vpto
from tilec.ir import Block, Builder, Module, Op, Value, module_pass
from tilec.ir.rewriter import is_dead


@module_pass("form-vecscopes")
def form_vecscopes(module: Module) -> None:
    """Wraps the register instructions that stand outside a vector scope in one."""
    sides, launched = Sides(module), set(kernels(module))
    for function in functions(module):
        is_host = function in launched or Side.OUTSIDE in sides[function]
        if is_host and Side.INSIDE in sides[function] and not passes_registers(function):
            _wrap(function.body, sides)
            _localise(function)


def _wrap(block: Block, sides: Sides) -> None:
    outside = {op for op in block if op.terminator or Side.OUTSIDE in sides[op]}
    for run in [list(run) for key, run in groupby(block, outside.__contains__) if not key]:
        outside.update(_gives_scalars_away(run, sides))
    runs = groupby(block, outside.__contains__)
    for is_outside, ops in [(key, list(run)) for key, run in runs]:
        if is_outside:
            for region in (r for op in ops if Side.INSIDE in sides[op] for r in op.regions):
                _wrap(region, sides)
        elif places := [place for place, op in enumerate(ops) if sides[op] is Side.INSIDE]:
            scope = Builder.before(ops[places[0]]).insert(vpto.VecScope())
            for op in ops[places[0] : places[-1] + 1]:
                is_free = all(operand.block is not scope.body for operand in op.operands)
                if op.pure and is_free and sides[op] is Side.EITHER:
                    # Keep a scalar op outside, since ops after the scope may use its result too.
                    Builder.before(scope).insert(op)
                else:
                    scope.body.insert(op)


def _gives_scalars_away(run: list[Op], sides: Sides) -> list[Op]:
    """The loops and branches of a run whose scalar results are needed after the run.

    A vector scope has no results, so these ops stay outside it, and get scopes of their own inside.
    """
    while run and sides[run[-1]] is not Side.INSIDE:
        run.pop()
    holders = [op for op in run if op.regions and op.results and sides[op] is Side.INSIDE]
    within = {each for op in run for each in op.walk()} if holders else set()
    return [
        op
        for op in holders
        if not any(map(is_register, op.results))
        and any(user not in within for result in op.results for user in result.users)
    ]


def _localise(function: Func) -> None:
    """Gives each use of a value from another scope a copy of the ops that compute it."""
    ops = function.walk()
    homes: dict[Op | Block, Op | None] = {}
    for op in ops:
        homes[op] = op if isinstance(op, vpto.Scope) else homes.get(op.parent_op or op)
        homes.update(dict.fromkeys(op.regions, homes[op]))
    copies: dict[Op | None, dict[Value, Value]] = {}
    for op in ops:
        home = homes.get(op.parent or op)
        foreign = [each for each in op.operands if homes.get(each.owner) not in (None, home)]
        if foreign:
            known = copies.setdefault(home, {}) if home else {}
            for maker in _makers(op, foreign, homes, known):
                _copy(maker, op, home, known)
            op.set_operands([known.get(each, each) for each in op.operands])
    for op in reversed(ops):
        if homes[op] and is_dead(op):
            op.erase()


def _makers(
    user: Op, values: list[Value], homes: dict[Op | Block, Op | None], known: dict[Value, Value]
) -> list[Op]:
    """The ops in scopes that the values come from, each after those that it needs."""
    order: dict[Op, None] = {}
    pending: list[tuple[Value, bool]] = [(value, False) for value in values]
    while pending:
        value, is_ready = pending.pop()
        maker = value.owner
        if value in known or maker in order or homes.get(maker) is None:
            continue
        if not isinstance(maker, Op) or not maker.pure or (is_register(value) and not homes[user]):
            error = user.error(f"uses {value}, which does not live beyond its vector scope")
            raise error.note(
                value.loc, "it is computed here, ahead of a copy, a sync op or a scope"
            )
        if is_ready:
            order[maker] = None
        else:
            pending += [(value, True), *((each, False) for each in maker.operands)]
    return list(order)


def _copy(maker: Op, user: Op, home: Op | None, known: dict[Value, Value]) -> None:
    """Copies `maker` into the user's scope, at its top level, so that later users can share it."""
    anchor = user
    while home and anchor.parent_op and anchor.parent_op is not home:
        anchor = anchor.parent_op
    Builder.before(anchor).insert(maker.clone(known))
