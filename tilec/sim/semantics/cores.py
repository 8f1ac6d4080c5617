"""Sections, and the flags and barriers between cores."""

from __future__ import annotations

from tilec.arch import A2A3, Pipe
from tilec.dialects.func import Func
from tilec.dialects.pto import comm, cores
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.cores import CUBE, FLAG_IDS, VECTOR
from tilec.dialects.pto.pipes import runs_on_one_lane
from tilec.sim.cores import Cluster
from tilec.sim.interpreter import Run, executes
from tilec.sim.machine import Machine

#: A flag's counter has four bits.
_MAX_SETS = 15
_KINDS = {"aiv_only": [VECTOR], "aic_only": [CUBE], "mix": [CUBE, VECTOR]}


def takes_part(run: Run, scope: cores.Section | Func) -> bool:
    """Whether this core runs a section or a function that it comes to."""
    seat = run.machine.seat
    if (scope, takes_part) not in run.state:
        is_for_it = not seat.kind or cores.core_of(scope) in ("", seat.kind)
        run.state[scope, takes_part] = is_for_it and not (seat.lane and runs_on_one_lane(scope))
    return bool(run.state[scope, takes_part])


def waiting_pipe(run: Run, pipe: Pipe) -> Pipe:
    """What a wait for another core holds up. On a2a3 that is the scalar unit, and so every pipe."""
    return Pipe.ALL if run.machine.arch is A2A3 or pipe is Pipe.S else pipe


@executes
def section(op: cores.Section, run: Run) -> None:
    if takes_part(run, op):
        run.region(op.body)


@executes
def lane(op: pto.GetSubblockIdx, run: Run) -> int:
    return run.machine.seat.lane


@executes
def lane_count(op: pto.GetSubblockNum, run: Run) -> int:
    return len(run.machine.lanes) if run.machine.seat.kind == VECTOR else 1


@executes
def control_block(op: cores.SetFfts, run: Run) -> None:
    """The simulator keeps the flags itself."""


@executes
def flag(op: cores.CoreFlag, run: Run) -> None:
    cluster, machine, pipe = Cluster.of(run), run.machine, Pipe(op.on_pipe)
    number = run[op.event] if op.event else op.event_id or 0
    is_cube = machine.seat.kind == CUBE
    if not 0 <= number < op.id_count:
        raise machine.trap(f"names the flag {number}, but the last is {op.id_count - 1}")
    senders: list[Machine] = []
    key = op.mode is None, number if is_cube or op.mode is not None else number % FLAG_IDS
    if not op.sets:
        cluster.receive(run, waiting_pipe(run, pipe), key, f"the flag {number}")
        return
    cube = [machine.cube] if machine.cube else []
    if op.mode is None:
        lane, number = divmod(number, FLAG_IDS)
        receivers = machine.lanes[lane : lane + 1] if is_cube else cube
        key = True, number + FLAG_IDS * machine.seat.lane
    elif op.mode == cores.ALL_BLOCKS:
        receivers = senders = [m for m in cluster.machines if m.seat.kind == machine.seat.kind]
    elif is_cube:
        receivers = machine.lanes if op.mode == cores.OWN_BLOCK else []
    else:
        senders = machine.lanes
        receivers = cube if op.mode == cores.OWN_BLOCK else machine.lanes
    if not receivers:
        raise machine.trap("raises a flag for a core that this kernel has no code for")
    if cluster.send(run, pipe, key, receivers, senders) > _MAX_SETS:
        raise machine.trap(
            f"may set the flag {number} {_MAX_SETS + 1} times before a wait lowers it, "
            f"but a flag counts only to {_MAX_SETS}"
        )


@executes
def all_cores(op: comm.SyncAll, run: Run) -> None:
    cluster, machine, kinds = Cluster.of(run), run.machine, _KINDS[op.core_type]
    machine.barrier(Pipe.ALL)
    if machine.seat.kind not in ("", *kinds):
        return
    members = [each for each in cluster.machines if each.seat.kind in ("", *kinds)]
    if machine.seat.kind and len({each.seat.kind for each in members}) < len(kinds):
        raise machine.trap("waits for both kinds of core, but the kernel has code for only one")
    cluster.send(run, Pipe.ALL, op.core_type, members, members)
    cluster.receive(run, Pipe.ALL, op.core_type, "every core to reach a 'pto.syncall'")
