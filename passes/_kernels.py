"""Gives the memory passes whole kernels.

Addresses and flags belong to a kernel, and a function that two places call would need different
ones for each. So the functions that use on-chip memory or the pipes are inlined first.
"""

from __future__ import annotations

from collections.abc import Callable

from tilec.dialects.func import Call, Func, functions
from tilec.dialects.interfaces import Allocation, PipeOp, SyncOp
from tilec.dialects.pto.common import KERNEL_KIND
from tilec.ir import CompileError, Module, Op
from tilec.ir.diagnostics import raise_together
from tilec.passes.inline import inline_calls

#: The classes of the ops in each function.
_Kinds = dict[Func, set[type[Op]]]


def for_each_kernel(module: Module, work: Callable[[Func], None]) -> None:
    """Inlines, then calls `work` with each function that is left."""
    kinds: _Kinds = {function: set(map(type, function.walk())) for function in functions(module)}
    if any(Call in used for used in kinds.values()):
        _inline(module, kinds)
    errors = []
    for function in kinds:
        try:
            if function.parent is not None:
                work(function)
        except CompileError as error:
            errors.append(error)
    raise_together(errors)


def _inline(module: Module, kinds: _Kinds) -> None:
    callers: dict[Func, list[Func]] = {}
    for function in functions(module):
        for call in function.find(Call):
            callers.setdefault(call.function, []).append(function)
    pending = [
        function
        for function, used in kinds.items()
        if any(issubclass(kind, PipeOp | SyncOp | Allocation) for kind in used)
    ]
    on_chip = set(pending)
    while pending:
        fresh = [each for each in callers.get(pending.pop(), ()) if each not in on_chip]
        on_chip.update(fresh)
        pending += fresh
    # In a mixed kernel, a call starts a function on another kind of core.
    callees = {
        each
        for each in on_chip
        if each in callers
        and all(_core_of(each) in (None, _core_of(caller)) for caller in callers[each])
    }
    for function in functions(module):
        if function not in callees or function.sym_visibility != "private":
            inline_calls(function, lambda call: call.function in callees)
    for function in callees:
        function.erase()


def _core_of(function: Func) -> str | None:
    return KERNEL_KIND.get(function.attrs) or None
