"""Orders the pipes wherever two ops touch the same bytes and one of them writes.

Between two pipes that takes a flag, set right after the earlier op and waited for right before
the later one. Within a pipe it takes a barrier, unless the arch orders that pipe itself. Nothing is
added that other flags and barriers already imply, those of the user included.

    load  %x                load  %x
    exp   %x -> %y    ->    set_flag[MTE2, V]; wait_flag[MTE2, V]
    store %y                exp   %x -> %y
                            set_flag[V, MTE3]; wait_flag[V, MTE3]
                            store %y
                            barrier ALL

A flag that runs from one iteration of a loop to the next is set once before the loop and waited
for once after it. So it balances however often the loop runs, and the pipes overlap.

A vector scope is one op of the vector pipe. A kernel that has one also gets the `pto.mem_bar`s that
its addresses call for, and it ends with flags to the scalar pipe in place of the last barrier.

Each section of a mixed kernel is ordered alone. A push, a pop and a free are accesses like any other.
Nothing is added for the flags between cores: the user chooses the pipe that each is tied to.
"""

from __future__ import annotations

from tilec.analysis.effects import Effects
from tilec.arch import Pipe
from tilec.dialects.func import Func
from tilec.dialects.interfaces import PipeOp
from tilec.dialects.pto.common import Barrier, DynamicFlag
from tilec.dialects.pto.cores import Section
from tilec.dialects.scf import While
from tilec.ir import Builder, Module, Op, module_pass
from tilec.passes._kernels import for_each_kernel
from tilec.passes.insert_sync.ordering import order_pipes
from tilec.passes.insert_sync.written import check_written_sync


@module_pass("insert-sync")
def insert_sync(module: Module, *, barrier_after_every_op: bool = False) -> None:
    """Adds the flags and barriers that keep pipes from racing, and checks those already there.

    Calls of functions that use the pipes are inlined first, and all pipes are ordered around an
    op whose effects are unknown. `barrier-after-every-op` orders all
    pipes after each op instead, which is slow but shows whether a fault comes from missing sync.
    """
    with_scopes: list[Func] = []

    def synchronise(function: Func) -> None:
        written = check_written_sync(function)
        effects = Effects(function)
        if not effects.accesses and not any(op.has_effects for op in effects.opaque):
            return
        is_sectioned = _close_sections(effects)
        scopes = [op for op in effects.accesses if op.regions]
        for scope in scopes:
            _require_one_pipe(scope, effects)
        for op in effects.opaque:
            _order_all_before(op)
            _order_all_before(op.next, op)
        for loop in function.find(While):
            # No analysis knows a `while` loop's trips, so barriers let each region be ordered
            # alone.
            if loop.find(PipeOp):
                for place in (loop, loop.before.last, loop.after.last):
                    _order_all_before(place)
        if barrier_after_every_op or _has_dynamic_flags(function):
            for op in effects.accesses:
                _order_all_before(op.next, op)
        else:
            order_pipes(effects, written, drain=bool(scopes) and not is_sectioned)
        if scopes:
            with_scopes.append(function)
        elif not is_sectioned:
            _order_all_before(function.body.last)

    for_each_kernel(module, synchronise)
    if with_scopes:
        from tilec.passes.vmi_to_vpto.barriers import insert_mem_bars  # It is slow to load.

        insert_mem_bars(module)


def _has_dynamic_flags(function: Func) -> bool:
    """Whether any flag has a run-time id, with a warning. That id could be any that this pass uses."""
    for op in function.find(DynamicFlag):
        op.warn("may take any event id, so insert-sync orders all pipes after every op")
        return True
    return False


def _close_sections(effects: Effects) -> bool:
    """Drains the pipes at the end of each section, so that each can be ordered alone. A flag outside
    it would run on both kinds of core. Says whether there are any."""
    sections = effects.function.find(Section)
    outside = [op for op in effects.accesses if not op.enclosing(Section)] if sections else []
    for section in sections:
        last = section.body.last
        if section.find(PipeOp) and not (isinstance(last, Barrier) and last.pipe == Pipe.ALL):
            section.body.insert(Barrier(pipe=Pipe.ALL.value, loc=section.loc))
        if outside:
            _order_all_before(section.body.first)
    if outside:
        _order_all_before(effects.function.body.last)
    return bool(sections)


def _require_one_pipe(scope: PipeOp, effects: Effects) -> None:
    """Refuses a vector scope that holds an op of another pipe, since no flag can stand inside it."""
    for op in scope.walk():
        is_foreign = isinstance(op, PipeOp) and op.runs_on() is not scope.runs_on()
        if is_foreign or op in effects.opaque:
            error = op.error("cannot be ordered with other pipes from inside a vector scope")
            raise error.note(scope.loc, "the scope starts here")


def _order_all_before(op: Op | None, cause: Op | None = None) -> None:
    """Puts a barrier on all pipes in that gap, unless one is next to it."""
    if op is not None and not any(
        isinstance(each, Barrier) and each.pipe == Pipe.ALL for each in (op.prev, op)
    ):
        Builder.before(op).insert(Barrier(pipe=Pipe.ALL.value, loc=(cause or op).loc))
