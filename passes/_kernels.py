"""Gives the memory passes whole kernels.

Addresses and flags belong to a kernel, and a function that two places call would need different
ones for each. So the functions that use on-chip memory or the pipes are inlined first.
"""

from __future__ import annotations

from collections.abc import Callable

from tilec.dialects.func import Call, Func, functions
from tilec.dialects.interfaces import Allocation, CrossCoreOp, PipeOp, SyncOp
from tilec.dialects.module import LINKAGE
from tilec.dialects.pto.cores import Section, core_of
from tilec.ir import CompileError, Module, Op
from tilec.ir.diagnostics import raise_together
from tilec.passes.form_sections import form_sections
from tilec.passes.inline import inline_calls

#: The classes of the ops in each function.
_Kinds = dict[Func, set[type[Op]]]


def for_each_kernel(module: Module, work: Callable[[Func], None]) -> None:
    """Inlines, then calls `work` with each function that is left."""
    kinds: _Kinds = {function: set(map(type, function.walk())) for function in functions(module)}
    if any(Call in used for used in kinds.values()):
        _inline(module, kinds)
    for function, used in kinds.items():
        if Call in used or any(issubclass(kind, Section) for kind in used):
            form_sections(function)
    if any(issubclass(kind, CrossCoreOp) for used in kinds.values() for kind in used):
        from tilec.dialects.pto.pipes import link_pipes  # It loads the tile ops, which is slow.

        link_pipes(module.walk())
    errors = []
    for function in kinds:
        try:
            if function.parent is not None:
                work(function)
        except CompileError as error:
            errors.append(error)
    raise_together(errors)


def _inline(module: Module, kinds: _Kinds) -> None:
    callers: dict[Func, list[Call]] = {}
    for function in functions(module):
        for call in function.find(Call):
            callers.setdefault(call.function, []).append(call)
    pending = [
        function
        for function, used in kinds.items()
        if any(issubclass(kind, PipeOp | SyncOp | Allocation) for kind in used)
    ]
    on_chip = set(pending)
    while pending:
        around = (call.enclosing(Func) for call in callers.get(pending.pop(), ()))
        fresh = [each for each in around if each and each not in on_chip]
        on_chip.update(fresh)
        pending += fresh
    # In a mixed kernel, a call starts a function on another kind of core.
    callees = {
        each
        for each in on_chip
        if each in callers and all(core_of(each) in ("", core_of(call)) for call in callers[each])
    }
    for function in functions(module):
        if function not in callees or function.sym_visibility != "private":
            inline_calls(function, lambda call: call.function in callees)
    for function in callees:
        if not LINKAGE.get(function.attrs):
            function.erase()
