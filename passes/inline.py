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
    _require_room([call for kernel in kept for call in kernel.find(Call)], lambda _: True)
    for kernel in kept:
        inline_calls(kernel)
    for function in functions(module):
        if function not in kept:
            function.erase()


def inline_calls(function: Func, is_wanted: Callable[[Call], bool] = lambda _: True) -> None:
    """Inlines the wanted calls in a function, and those that doing so brings in."""
    pending = function.find(Call)
    _require_room(pending, is_wanted)
    while pending:
        call = pending.pop()
        callee = call.function
        if callee.is_declaration or not is_wanted(call):
            continue
        mapping: dict[Value, Value] = dict(zip(callee.args, call.arguments, strict=True))
        builder = Builder.before(call)
        *body, end = callee.body
        for op in body:
            copy = builder.insert(op.clone(mapping))
            pending += copy.find(Call)
        call.replace_with(*(mapping[value] for value in end.operands))


def _require_room(calls: list[Call], is_wanted: Callable[[Call], bool]) -> None:
    """Counts what inlining these calls would make, and refuses it before any op is copied."""
    #: For each callee, the ops that a call to it makes, and how deep its calls nest.
    measured: dict[Func, tuple[int, int]] = {}

    def measure(call: Call, callers: tuple[Func, ...]) -> tuple[int, int]:
        callee = call.function
        if callee.is_declaration or not is_wanted(call):
            return 0, 0
        if callee in callers or callee.contains(call):
            raise call.error(f"calls @{callee.sym_name} recursively, so it cannot be inlined")
        if callee not in measured and len(callers) < MAX_CALL_DEPTH:
            inner = [measure(each, (*callers, callee)) for each in callee.find(Call)]
            ops = len(callee.walk()) + sum(ops for ops, _ in inner)
            measured[callee] = ops, 1 + max((depth for _, depth in inner), default=0)
        if callee not in measured or len(callers) + measured[callee][1] > MAX_CALL_DEPTH:
            raise call.error(f"nests calls deeper than the limit of {MAX_CALL_DEPTH}")
        return measured[callee]

    total = 0
    for call in calls:
        if (total := total + measure(call, ())[0]) > MAX_INLINED_OPS:
            raise call.error(f"inlines to more than the limit of {MAX_INLINED_OPS} ops")
