"""Inlines the calls that the memory passes must see through.

Addresses and flags belong to a whole kernel, and a function that two places call would need
different ones for each.
"""

from __future__ import annotations

from collections.abc import Callable

from tilec.dialects.func import Call, Func, functions
from tilec.dialects.interfaces import Allocation, PipeOp, SyncOp
from tilec.dialects.module import Level, levels_in
from tilec.ir import Builder, CompileError, Module, Value
from tilec.ir.diagnostics import raise_together

_MAX_OPS = 1_000_000
_MAX_DEPTH = 64
_VECTOR_LEVELS = {Level.VMI, Level.VPTO}


def for_each_kernel(module: Module, work: Callable[[Func], None]) -> None:
    """Inlines, then calls `work` with each function that is not at a vector level."""
    kinds = {function: set(map(type, function.walk())) for function in functions(module)}
    if any(Call in each for each in kinds.values()):
        _Inliner(list(kinds)).run()
    errors = []
    for function, used in kinds.items():
        if function.parent is not None and not any(kind.level in _VECTOR_LEVELS for kind in used):
            try:
                work(function)
            except CompileError as error:
                errors.append(error)
    raise_together(errors)


class _Inliner:
    def __init__(self, every: list[Func]) -> None:
        self._every = every
        self._inlined: dict[Func, None] = {}
        self._budget = _MAX_OPS

    def run(self) -> None:
        calls = [call for function in self._every for call in function.find(Call)]
        on_tiles = self._working_on_tiles(calls)
        for function in self._every:
            self._flatten(function, on_tiles, [])
        for function in self._inlined:
            function.erase()

    def _working_on_tiles(self, calls: list[Call]) -> set[Func]:
        """The functions that touch the chip's memories or pipes, or call one that does."""
        callers: dict[Func, list[Func]] = {}
        for call in calls:
            if caller := call.enclosing(Func):
                callers.setdefault(call.function, []).append(caller)
        pending = [
            function
            for function in self._every
            if any(isinstance(op, PipeOp | SyncOp | Allocation) for op in function.walk())
            and not levels_in(function) & _VECTOR_LEVELS
        ]
        found = set(pending)
        while pending:
            fresh = [each for each in callers.get(pending.pop(), ()) if each not in found]
            found.update(fresh)
            pending += fresh
        return found

    def _flatten(self, function: Func, on_tiles: set[Func], callers: list[Func]) -> None:
        for call in function.find(Call):
            callee = call.function
            if callee not in on_tiles:
                continue
            if callee is function or callee in callers or len(callers) > _MAX_DEPTH:
                raise call.error(
                    f"is recursive or nested too deeply, so the buffers and flags of "
                    f"@{callee.sym_name} cannot be planned"
                )
            if callee not in self._inlined:
                self._flatten(callee, on_tiles, [*callers, function])
                self._inlined[callee] = None
            self._budget -= len(callee.walk())
            if self._budget < 0:
                raise call.error(f"would make the module longer than {_MAX_OPS} ops once inlined")
            mapping: dict[Value, Value] = dict(zip(callee.args, call.arguments, strict=True))
            *body, returned = callee.body
            builder = Builder.before(call)
            for op in body:
                builder.insert(op.clone(mapping))
            call.replace_with(*(mapping[value] for value in returned.operands))
