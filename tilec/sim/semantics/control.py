"""Control flow, pointers and synchronisation."""

from __future__ import annotations

from typing import Any

from tilec.arch import Pipe
from tilec.dialects import func, scf, shape
from tilec.dialects.pto import common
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
def branch(op: scf.If, run: Run) -> list[Any]:
    return run.region(op.then if run[op.condition] else op.otherwise)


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
