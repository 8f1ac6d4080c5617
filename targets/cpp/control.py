"""Loops, branches and calls in C++."""

from __future__ import annotations

from collections.abc import Sequence

from tilec.dialects import func, scf
from tilec.ir import Value
from tilec.targets.cpp.emitter import CppEmitter, common


def assign_all(out: CppEmitter, variables: Sequence[Value], values: Sequence[Value]) -> None:
    """Assigns the values to the variables as if all at once.

    A loop may yield its carried values in another order, so one that is about to be overwritten is
    saved first.
    """
    moves = [(v, out[x]) for v, x in zip(variables, values, strict=True) if out[v] != out[x]]
    overwritten = {out[variable] for variable, _ in moves}
    for number, (variable, source) in enumerate(moves):
        if source in overwritten:
            moves[number] = variable, out.names.fresh(f"old_{source}")
            out.line(f"{out.type_of(variable)} {moves[number][1]} = {source};")
    for variable, source in moves:
        out.line(f"{out[variable]} = {source};")


def declare_carried(op: scf.For, out: CppEmitter) -> None:
    for carried, init, result in zip(op.carried, op.inits, op.results, strict=True):
        out.declare(carried, out[init])
        out.bind(result, out[carried])


@common
def loop(op: scf.For, out: CppEmitter) -> None:
    declare_carried(op, out)
    type, i = out.type_of(op.induction), out.name(op.induction)
    bounds = f"{type} {i} = {out[op.lower]}; {i} < {out[op.upper]}; {i} += {out[op.step]}"
    with out.braces(f"for ({bounds})"):
        out.block(op.body)


@common
def branch(op: scf.If, out: CppEmitter) -> None:
    for result in op.results:
        out.declare(result)
    with out.braces(f"if ({out[op.condition]})"):
        out.block(op.then)
    if op.otherwise.first is not None:
        with out.braces("else"):
            out.block(op.otherwise)


@common
def yield_(op: scf.Yield, out: CppEmitter) -> None:
    assign_all(out, op.receivers, op.values)


@common
def open_loop(op: scf.While, out: CppEmitter) -> None:
    for carried, init in zip(op.before.args, op.inits, strict=True):
        out.declare(carried, out[init])
    for result, argument in zip(op.results, op.after.args, strict=True):
        out.declare(result)
        out.bind(argument, out[result])
    with out.braces("while (true)"):
        out.block(op.before)
        out.block(op.after)


@common
def condition(op: scf.Condition, out: CppEmitter) -> None:
    assert op.parent_op is not None
    assign_all(out, op.parent_op.results, op.values)
    out.line(f"if (!{out[op.condition]}) break;")


@common
def call(op: func.Call, out: CppEmitter) -> str | None:
    if op.function.contains(op):
        raise op.error("calls a function that is recursive")
    text = f"{out.function_names[op.function]}({', '.join(out[each] for each in op.arguments)})"
    if op.results:
        return text
    out.line(f"{text};")
    return None


@common
def return_(op: func.Return, out: CppEmitter) -> None:
    if op.values:
        out.line(f"return {out[op.values[0]]};")
