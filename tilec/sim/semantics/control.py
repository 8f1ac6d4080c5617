"""Control flow, pointers and synchronisation."""

from __future__ import annotations

from typing import Any

from tilec.arch import Pipe
from tilec.dialects import func, scf, shape
from tilec.dialects.pto import common, manual
from tilec.sim.interpreter import UNDEFINED, Run, executes
from tilec.sim.memory import Pointer
from tilec.sim.semantics.cores import takes_part


@executes
def call(op: func.Call, run: Run) -> list[Any]:
    if run.machine.seat.kind and not takes_part(run, op.function):
        return [UNDEFINED] * len(op.results)
    return run.call(op.function, [run.values[argument] for argument in op.arguments])


@executes
def loop(op: scf.For, run: Run) -> list[Any]:
    if (step := run[op.step]) <= 0:
        raise run.machine.trap(f"needs a positive step, not {step}")
    carried = [run.values[init] for init in op.inits]
    lower, upper = run[op.lower], run[op.upper]
    run.require_steps(op.body, (upper - lower) // step)
    for induction in range(lower, upper, step):
        carried = run.region(op.body, [induction, *carried])
    return carried


@executes
def open_loop(op: scf.While, run: Run) -> list[Any]:
    carried = [run.values[init] for init in op.inits]
    while True:
        holds, *passed = run.region(op.before, carried)
        if holds is UNDEFINED:
            raise run.machine.trap("depends on a condition that is undefined")
        if not holds:
            return passed
        carried = run.region(op.after, passed)


@executes
def branch(op: scf.If, run: Run) -> list[Any]:
    return run.region(op.then if run[op.condition] else op.otherwise)


@executes
def once(op: scf.ExecuteRegion, run: Run) -> list[Any]:
    return run.region(op.body)


@executes
def dim(op: shape.Dim, run: Run) -> int:
    return int(run[op.source].shape[op.axis])


@executes
def add_pointer(op: common.AddPtr, run: Run) -> Pointer:
    memory, address = run[op.pointer]
    return Pointer(memory, address + run[op.elements] * op.pointer.type.element.size)


@executes
def block_index(op: common.GetBlockIdx, run: Run) -> int:
    return run.block_index


@executes
def block_count(op: common.GetBlockNum, run: Run) -> int:
    return run.block_count


@executes
def set_flag(op: common.SetFlag, run: Run) -> None:
    run.machine.set_flag(op.flag)


@executes
def wait_flag(op: common.WaitFlag, run: Run) -> None:
    run.machine.wait_flag(op.flag)


@executes
def barrier(op: common.Barrier, run: Run) -> None:
    run.machine.barrier(Pipe(op.pipe))


@executes
def dynamic_flag(op: common.DynamicFlag, run: Run) -> None:
    if not 0 <= (event := run[op.event]) < len(common.EVENT_IDS):
        raise run.machine.trap(
            f"has the event id {event}, but the last is {len(common.EVENT_IDS) - 1}"
        )
    flag = Pipe(op.src_pipe), Pipe(op.dst_pipe), event
    (run.machine.set_flag if op.sets else run.machine.wait_flag)(flag)


@executes
def all_pipes(op: manual.TSync, run: Run) -> None:
    run.machine.barrier(Pipe.ALL)


@executes
def cache_control(op: manual.Dsb | manual.Dcci, run: Run) -> None:
    """The simulator has no cache, and its scalar unit runs in order."""
