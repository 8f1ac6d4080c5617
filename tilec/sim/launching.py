"""Executes a launch: each block on one core, or on a cube core and its vector cores together."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import Any

import numpy as np

from tilec.dialects.func import Func, reachable_ops
from tilec.dialects.interfaces import CrossCoreOp, SyncOp, core_kind
from tilec.dialects.module import arch_of
from tilec.dialects.pto.comm import SignalOp
from tilec.dialects.pto.common import Barrier, LibraryCall
from tilec.dialects.pto.cores import BOTH_LANES, CUBE, LANES, VECTOR, CoreFlag, Section, core_of
from tilec.dialects.pto.pipes import link_pipes
from tilec.ir import Module, Op
from tilec.sim.blocks import BlockLog
from tilec.sim.cores import Cluster
from tilec.sim.interpreter import MAX_STEPS, Run
from tilec.sim.machine import Machine, Seat
from tilec.sim.memory import Pointer, Window

#: Blocks that wait for each other all run at once, each core in a thread. No chip has more.
MAX_BLOCKS_TOGETHER = 128


def execute(
    kernel: Func,
    arguments: Sequence[Any],
    *,
    blocks: int = 1,
    strict: bool = False,
    max_steps: int = MAX_STEPS,
    machine_class: Callable[..., Machine] = Machine,
    trace: list[Op] | None = None,
    only: Container[Op] | None = None,
) -> list[Any]:
    """Runs each block in turn, or all at once if they wait for each other. Returns what the last
    one returned.

    Unless `strict`, a kernel with no sync op runs in program order on each core. `trace` and `only`
    are those of `Run`; the trace has one core's ops after the other's.
    """
    ops, arch = reachable_ops(kernel), arch_of(kernel.enclosing(Module) or kernel)
    ordered = not strict and not _synchronises(ops)
    seats = _seats_of_a_block(ops)
    links = link_pipes(ops) if seats else {}
    is_together = any(isinstance(op, CrossCoreOp) and op.spans_blocks for op in ops)
    if is_together and blocks > MAX_BLOCKS_TOGETHER:
        raise kernel.error(
            f"has blocks that wait for each other, so at most {MAX_BLOCKS_TOGETHER} can run"
        )
    log = BlockLog() if blocks > 1 and not is_together else None
    alone = None if seats else machine_class(arch, kernel, ordered=ordered)
    returned: list[Any] = []

    def new_run(machine: Machine, block: int) -> Run:
        machine.blocks = log
        run = Run(machine, block, blocks, max_steps)
        run.trace, run.only = trace, only
        if block == 0 and not seats:
            run.require_steps(kernel.body, blocks)
        return run

    with np.errstate(all="ignore"):
        for group in [range(blocks)] if is_together else ([each] for each in range(blocks)):
            if alone:
                runs = [new_run(alone, group[0])]
                returned = runs[0].call(kernel, arguments)
            else:
                places = [
                    s._replace(block=n, among_blocks=len(group) > 1) for n in group for s in seats
                ]
                machines = [machine_class(arch, kernel, ordered=ordered, seat=s) for s in places]
                runs = [new_run(machine, machine.seat.block) for machine in machines]
                returned = Cluster(runs, links).execute(kernel, arguments)
                _forget_accesses(arguments)
            for run in runs:
                run.machine.end_block()
            max_steps = min(run.steps_left for run in runs)
            if log:
                log.next_block()
    return returned


def _synchronises(ops: list[Op]) -> bool:
    """Whether the kernel orders its own pipes. PyPTO puts barriers around the ops between chips,
    and leaves the rest to the compiler, so beside those only other sync ops count."""
    has_copies = any(isinstance(op, LibraryCall | SignalOp) for op in ops)
    return any(
        isinstance(op, SyncOp) and not (has_copies and isinstance(op, Barrier)) for op in ops
    )


def _seats_of_a_block(ops: list[Op]) -> list[Seat]:
    """The cores that run each block, or none for a kernel that needs only one."""
    kinds = {core_of(op) for op in ops if isinstance(op, Section | Func)} - {""}
    if len(kinds) < 2 and not any(isinstance(op, CrossCoreOp) for op in ops):
        return []
    if not kinds and any(isinstance(op, CoreFlag) and not op.spans_blocks for op in ops):
        kinds = {core_kind(ops)} - {""}
    joins_lanes = any(isinstance(op, CoreFlag) and op.mode == BOTH_LANES for op in ops)
    lanes = [Seat(VECTOR, lane) for lane in range(LANES)]
    if len(kinds) == 2:
        return [Seat(CUBE), *lanes]
    return lanes if joins_lanes and kinds != {CUBE} else [Seat(kinds.pop() if kinds else "")]


def _forget_accesses(arguments: Sequence[Any]) -> None:
    """Clears the record of which pipe touched each byte of the arguments, when a block ends.

    The next block has cores of its own, and `BlockLog` finds the races between the two.
    """
    for each in arguments:
        if isinstance(each, Pointer | Window):
            each.memory.reads.clear()
            each.memory.writes.clear()
