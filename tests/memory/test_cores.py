"""Cores that run together can wait for each other."""

import threading
from collections import Counter

import numpy as np
import pytest

import tilec
from support import EXAMPLES
from tilec.arch import Space
from tilec.dialects.func import functions
from tilec.dialects.interfaces import cores_needed
from tilec.dialects.pto.tiles import SyncSet, SyncWait
from tilec.sim import Trap, execute
from tilec.sim.cores import execute_together, wait_until
from tilec.sim.interpreter import executes
from tilec.sim.memory import Memory, Pointer

# In each round the cube core adds up both lanes' numbers. Each lane then adds its own factor times
# that sum to its number, so no core can be a round ahead.
SOURCE = """
func.func @cube(%p: !pto.ptr<i32>, %rounds: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.for %round = %c0 to %rounds step %c1 {
    %a = pto.load_scalar %p[%c0] : !pto.ptr<i32> -> i32
    %b = pto.load_scalar %p[%c1] : !pto.ptr<i32> -> i32
    %sum = arith.addi %a, %b : i32
    pto.store_scalar %sum, %p[%c2] : !pto.ptr<i32>, i32
    pto.sync.set <PIPE_FIX>, 0
    pto.sync.set <PIPE_FIX>, 1
    pto.sync.wait <PIPE_FIX>, 2
    pto.sync.wait <PIPE_FIX>, 2
  }
  return
}
func.func @vector(%p: !pto.ptr<i32>, %rounds: index, %lane: index, %factor: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.for %round = %c0 to %rounds step %c1 {
    pto.sync.wait <PIPE_MTE3>, %lane
    %sum = pto.load_scalar %p[%c2] : !pto.ptr<i32> -> i32
    %own = pto.load_scalar %p[%lane] : !pto.ptr<i32> -> i32
    %part = arith.muli %sum, %factor : i32
    %new = arith.addi %own, %part : i32
    pto.store_scalar %new, %p[%lane] : !pto.ptr<i32>, i32
    pto.sync.set <PIPE_MTE3>, 2
  }
  return
}
"""


@pytest.fixture(autouse=True)
def counting_signals(monkeypatch):
    """Gives the two ops the meaning of a semaphore, and checks that no thread is left behind."""

    def signal(op, run):
        counts = run.state.setdefault("signals", Counter())
        number = run[op.event] if op.event else op.event_id
        if isinstance(op, SyncWait):
            wait_until(run, lambda: counts[number] > 0, f"signal {number}")
        counts[number] += -1 if isinstance(op, SyncWait) else 1

    find = executes.find
    monkeypatch.setattr(
        executes, "find", lambda op: signal if isinstance(op, SyncSet | SyncWait) else find(op)
    )
    before = threading.active_count()
    yield
    assert threading.active_count() == before


def launches(rounds=(4, 4, 4), size=3):
    cube, vector = functions(tilec.parse(SOURCE))
    numbers = np.array([1, 2, 0][:size], np.int32)
    start = Pointer(Memory("%p", Space.GM, numbers.view(np.uint8)), 0)
    lanes = [(vector, [start, rounds[1 + lane], lane, 2 + lane]) for lane in (0, 1)]
    return numbers, [(cube, [start, rounds[0]]), *lanes]


@pytest.mark.parametrize("order", [1, -1])
def test_a_cube_core_and_two_vector_cores_take_turns(order):
    numbers, cores = launches()
    execute_together(cores[::order], shared={"signals": Counter()})
    a, b = 1, 2
    for _ in range(4):
        a, b = a + 2 * (a + b), b + 3 * (a + b)
    assert numbers[:2].tolist() == [a, b]


def test_a_deadlock_names_each_waiting_op():
    with pytest.raises(Trap, match="deadlock: core 0 waits for signal 2") as caught:
        execute_together(launches(rounds=(4, 4, 3))[1], shared={"signals": Counter()})
    assert caught.value.diagnostics[0].loc.line == 14

    with pytest.raises(Trap, match="deadlock: core 1 waits for signal 0") as caught:
        execute_together(launches(rounds=(3, 4, 4))[1], shared={"signals": Counter()})
    (error,) = caught.value.diagnostics
    assert [(note.loc.line, "core 2" in note.message) for note in error.notes] == [(23, True)]


def test_a_trap_on_one_core_ends_the_suspended_ones():
    with pytest.raises(Trap, match=r"writes bytes 8\.\.12"):
        execute_together(launches(size=2)[1][::-1], shared={"signals": Counter()})


def test_a_core_that_runs_alone_traps_where_it_would_wait():
    with pytest.raises(Trap, match="waits for signal 2, but no other core runs"):
        execute(*launches()[1][0])


@pytest.mark.parametrize(("name", "kind"), [("matmul.pto", "cube"), ("rmsnorm.pto", "vector")])
def test_the_kind_of_core_follows_from_the_ops(name, kind):
    assert cores_needed(tilec.parse(EXAMPLES / name).walk()) == {kind}
