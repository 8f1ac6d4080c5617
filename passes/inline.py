"""Inlining.

Afterwards only the kernels are left, and they call nothing that has a body.

    func.func private @twice(%v) {              func.func @kernel(%x) {
      %r = arith.addf %v, %v                      %y = arith.addf %x, %x
      return %r                          ->       ...
    }
    func.func @kernel(%x) {
      %y = call @twice(%x)
"""

from __future__ import annotations

from collections.abc import Callable

from tilec.dialects.func import Call, Func, functions, kernels
from tilec.ir import Builder, Module, Value, module_pass

#: Calls that double at each level would otherwise exhaust the memory.
MAX_INLINED_OPS = 1_000_000
MAX_CALL_DEPTH = 64


@module_pass("inline")
def inline(module: Module) -> None:
    """Replaces each call by the callee's body, and erases the functions that are not kernels."""
    kept = dict.fromkeys(kernels(module))
    for kernel in kept:
        inline_calls(kernel)
    for function in functions(module):
        if function not in kept:
            function.erase()


def inline_calls(function: Func, is_wanted: Callable[[Call], bool] = lambda _: True) -> None:
    """Inlines the wanted calls in a function, and those that doing so brings in."""
    pending: list[tuple[Call, tuple[Func, ...]]]
    pending = [(call, (function,)) for call in function.find(Call)]
    budget = MAX_INLINED_OPS
    while pending:
        call, callers = pending.pop()
        callee = call.function
        if callee.is_declaration or not is_wanted(call):
            continue
        if callee in callers:
            raise call.error(f"calls @{callee.sym_name} recursively, so it cannot be inlined")
        if len(callers) > MAX_CALL_DEPTH:
            raise call.error(f"nests calls deeper than the limit of {MAX_CALL_DEPTH}")
        budget -= len(callee.walk())
        if budget < 0:
            raise call.error(f"inlines to more than the limit of {MAX_INLINED_OPS} ops")
        mapping: dict[Value, Value] = dict(zip(callee.args, call.arguments, strict=True))
        builder = Builder.before(call)
        *body, end = callee.body
        for op in body:
            copy = builder.insert(op.clone(mapping))
            pending += [(inner, (*callers, callee)) for inner in copy.find(Call)]
        call.replace_with(*(mapping[value] for value in end.operands))
