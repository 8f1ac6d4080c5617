"""Varies made-up arguments until each path through a kernel has run.

For a path that no run has taken, the arguments behind its condition get values near the constants
behind it. A rehearsal, which executes only the ops that the condition needs, picks the values that
are worth a real run. Every limit here counts work and not time, so the result is always the same.

Made-up values may be ones that the kernel was never meant for. So if the kernel as written traps
on them they are dropped, unless no argument can be to blame.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations, islice, pairwise, zip_longest
from random import Random
from typing import Any

import numpy as np

from tilec.dialects.arith import constant_value
from tilec.dialects.func import Func
from tilec.dialects.interfaces import BufferType, SyncOp
from tilec.dialects.module import BLOCKS, Level, levels_in
from tilec.driver.comparing import finite_shares
from tilec.driver.coverage import Coverage, Path
from tilec.driver.flow import Flow
from tilec.driver.invention import Choices, Inventor, Knob, NeedsArgument, Trial, Uniform
from tilec.driver.launch import Launch
from tilec.ir import WRITE, Block, Op, Value
from tilec.sim import Trap
from tilec.sim.interpreter import TooLong
from tilec.sim.machine import Machine

#: The work that may go into the paths of one function, in executed ops. A rehearsed op counts as
#: a tenth of one, and so many bytes of arguments count as one.
_BUDGET, _REHEARSED_PER_OP, _BYTES_PER_OP = 60_000, 10, 20_000
#: What a rehearsal and a real run cost before they execute any op.
_REHEARSAL_COST, _RUN_COST = 20, 300
#: The real runs that may go into one path, and the random combinations to rehearse for it.
_RUNS_PER_PATH, _COMBINATIONS = 4, 150
#: No extent is raised so far that a buffer has more elements than this.
_MAX_ELEMENTS = 1 << 19

#: Further dynamic extents, from the last axis outwards: one element, narrow rows and long rows.
_SHAPES = ((1,), (32, 70, 2), (2_309, 2, 1))
#: For printed code, whose paths cannot be seen: axes so long that a launcher takes other variants.
_BLIND_SHAPES = ((33_001, 1), (3, 4_099, 1))
_INTEGERS = (0, 2, 3, 1, 5, 8, 16, 33, 64, 256, 1025, 4096, 16_385, 65_536, 250_001, -1)
_FLOATS = (0.0, -1.5, 2.5, 1e4, -1e4)
#: Between them, these suit the logarithms, roots and inverse functions.
_DOMAINS = (Uniform(0.1, 0.9), Uniform(1.1, 2.0), Uniform(-0.9, -0.1), Uniform(0.001, 0.01))


class Explorer:
    """Looks for further arguments to run a kernel on, so that `check` reaches each of its paths.

    Its generators yield launches on which the kernel as written ran, with their outcomes. They
    raise a trap that is the kernel's own fault.
    """

    def __init__(self, inventor: Inventor, first: Trial, written: Coverage) -> None:
        self._inventor = inventor
        self._kernel = inventor.kernel
        self._written = written
        self._first = self._base = first
        self._tried = [first.choices]
        #: For each op of the kernel or of a lowering of it, choices with which it ran.
        self._ways_to: dict[Op, Choices] = {}
        #: For each path, a trap that the values which would take it led to.
        self.obstacles: dict[Path, str] = {}
        self._budget = _BUDGET

    def record(self, launch: Launch, trace: Sequence[Op]) -> None:
        """Learns from a run of one of its launches, lowered or not."""
        self._ways_to = dict.fromkeys(trace, launch.choices) | self._ways_to
        self._budget -= len(trace) if launch is not self._first.launch else 0

    def spend(self, steps: int) -> None:
        """Counts the work of a lowered run that was given up."""
        self._budget -= steps

    def changes_in(self, launch: Launch) -> str:
        """How a launch differs from the first, in words."""
        first = self._first.launch
        origins = zip(self._kernel.args, launch.origins, first.origins, strict=True)
        changes = [f"{argument} = {new}" for argument, new, old in origins if new != old]
        return ", ".join(changes + [f"{launch.blocks} blocks"] * (launch.blocks != first.blocks))

    def variations(self) -> Iterator[Launch]:
        """Data that gives finite results, and then other scalars, shapes and numbers of blocks."""
        yield from self._finite_data()
        inventor, base = self._inventor, self._base.choices
        is_spread = Level.ARRAY in levels_in(self._kernel) and BLOCKS.key not in self._kernel.attrs
        blocks: Choices = {"blocks": 3} if is_spread and self._first.launch.blocks is None else {}
        scalars = [n for n in inventor.candidates if inventor.is_scalar(n)]
        others: Choices = {
            n: _other_scalar(base[n], rank) for rank, n in enumerate(scalars) if base[n] in (1, 0.5)
        }
        yield from self._each([others | blocks])
        yield from self._each(inventor.extents_from(shape) | blocks for shape in _SHAPES)

    def blind_launches(self) -> Iterator[Launch]:
        self._budget = _BUDGET
        return self._each(map(self._inventor.extents_from, _BLIND_SHAPES))

    def _each(self, changes: Iterable[Choices]) -> Iterator[Launch]:
        for change in changes:
            if (trial := self._run(self._changed(self._base.choices, change))) and not trial.trap:
                yield trial.launch

    def _finite_data(self) -> Iterator[Launch]:
        floats = [n for n in self._inventor.candidates if self._inventor.holds_floats(n)]
        buffers = [n for n in floats if not self._inventor.is_scalar(n)]
        changes: list[Choices] = [dict.fromkeys(buffers, domain) for domain in _DOMAINS]
        changes += (changes[0] | {n: _DOMAINS[1]} for n in buffers[:4])
        changes += (
            changes[0] | {n: each} for n in floats[:8] if n not in buffers for each in _FLOATS
        )
        for change in changes:
            if (best := _finite_share(self._base.launch)) > 0.75:
                return
            trial = self._run(self._first.choices | change)
            if trial and not trial.trap and _finite_share(trial.launch) > best:
                self._base, self._ways_to = trial, {}
                yield trial.launch

    def launches_for(self, coverage: Coverage) -> Iterator[Launch]:
        """Launches that take the paths which the kernel, or a lowering of it, has missed. The caller
        adds each run to `coverage`."""
        self._budget = _BUDGET
        done: set[Path] = set()
        while self._budget > 0:
            is_lowered = coverage is not self._written
            missed = coverage.missed_beyond(self._written) if is_lowered else coverage.missed()
            if not (paths := [each for each in missed if each not in done]):
                return
            path = max(paths, key=lambda each: bool(each.name))
            done.add(path)
            for choices in islice(self._promising(coverage.flow, path), _RUNS_PER_PATH):
                if (trial := self._run(choices)) and trial.trap:
                    where = f"with {self.changes_in(trial.launch)}, line {trial.trap.op.loc.line}"
                    self.obstacles.setdefault(path, f"{where} traps")
                    trial = self._run(self._with_room(choices, trial.trap))
                if trial and not trial.trap:
                    yield trial.launch
                    if path not in coverage.missed():
                        break

    def _with_room(self, choices: Choices, trap: Trap) -> Choices:
        """Raises the scalars behind a trap that are still 1, since more trips need greater lengths."""
        knobs = self._knobs(self._kernel, self._written.flow.behind(trap.op.operands))
        return self._changed(choices, {k: 1024 for k in knobs if choices.get(k) == 1})

    def _promising(self, flow: Flow, path: Path) -> Iterator[Choices]:
        """Choices with which a rehearsal takes the path."""
        near = flow.behind(path.controls)
        knobs = self._knobs(flow.kernel, near)
        numbers = dict.fromkeys(map(constant_value, near))
        constants = [each for each in numbers if each is not None and math.isfinite(each)][:10]
        if not knobs:
            return
        needed = _needed_for(flow, path.fork)
        base = self._ways_to.get(path.step[0], self._base.choices)
        # Fewer blocks make more trips each.
        base, seen = {knob: each for knob, each in base.items() if knob != "blocks"}, [base]
        floor = max(0, self._budget - _BUDGET // 5)  # A path that is out of reach starves no other.
        for change in chain([{}], self._changes(knobs, constants, base)):
            if self._budget <= floor:
                return
            if (choices := self._changed(base, change)) not in seen:
                seen.append(choices)
                if needed is None or path.step in self._rehearse(flow.kernel, choices, needed):
                    yield choices

    def _knobs(self, function: Func, values: Sequence[Value[Any]]) -> list[Knob]:
        knobs: list[Knob] = []
        for number in (each.index for each in values if each.owner is function.body):
            knobs += self._inventor.knobs_of(number, function.extents_held_by(number))
        return list(dict.fromkeys(knobs))[:8]

    def _changes(
        self, knobs: list[Knob], constants: list[float], base: Choices
    ) -> Iterator[Choices]:
        """One knob at a time, and then random mixtures, which a condition with an `and` needs."""
        whole = [int(each) for each in constants if each not in (0, 1)]
        # Three times a step is tried first, since a kernel may take only whole tiles.
        integers = [n for c in whole for n in (3 * c, 2 * c, c + 1, c, c - 1)]
        integers += _INTEGERS
        integers += (n for a, b in combinations(whole[:5], 2) for n in (a * b, 2 * a * b, a + b))
        floats = [*_FLOATS, *(n for c in constants for n in (c, 2 * c + 1, c / 2, -2 * abs(c) - 1))]

        def values_of(knob: Knob) -> list[Any]:
            is_float = isinstance(knob, int) and self._inventor.holds_floats(knob)
            if is_float and isinstance(knob, int) and self._inventor.is_scalar(knob):
                return floats
            if is_float:
                return [*_DOMAINS[::2], *(Uniform(each, each) for each in floats)]
            if not isinstance(knob, int) or self._inventor.is_scalar(knob):
                # A step from the present value keeps what it has already reached.
                steps = (n for c in whole if knob in base for n in (c, -c, c // 2))
                return [*integers[:10], *(base[knob] + n for n in steps), *integers[10:]]
            return [each for n in integers for each in (range(n, n + 1), range(max(n, 2)))]

        values = {knob: values_of(knob) for knob in knobs}
        singles = [[{knob: each} for each in values[knob]] for knob in knobs]
        for kind in (int, range):  # All the integers at once, as a minimum of two needs.
            alike = [knob for knob in knobs if isinstance(values[knob][0], kind)]
            singles += [[dict.fromkeys(alike, each) for each in values[k][:10]] for k in alike[1:2]]
        yield from filter(None, chain.from_iterable(zip_longest(*singles)))
        random = Random(0)
        likely = [int(c) + offset for c in constants for offset in (0, 0, 1, -1)] or [0, 2]
        for _ in range(_COMBINATIONS if len(knobs) > 1 else 0):
            yield {
                knob: random.choice(likely if isinstance(each[0], int) else each)
                for knob, each in values.items()
                if random.random() < 0.8
            }

    def _changed(self, base: Choices, change: Choices) -> Choices:
        """`base` with as much of a change as is legal. Other extents shrink to make room for it."""
        inventor, change = self._inventor, self._inventor.legal(change)
        for rest in ({}, inventor.extents_from((2,)), inventor.extents_from((1,))):
            choices = base | rest | change
            if inventor.largest_memref(choices) <= max(_MAX_ELEMENTS, inventor.largest_memref({})):
                return choices
        return base

    def _rehearse(self, function: Func, choices: Choices, needed: set[Op]) -> set[tuple[Op, Op]]:
        try:
            is_blank = not any(op.effects() for op in needed)
            launch = self._inventor.launch(choices, self._base.sizes, self._most_steps, is_blank)
            trace = launch.rehearse(function, needed)
        except NeedsArgument:
            trace = []
        self._budget -= _REHEARSAL_COST + len(trace) // _REHEARSED_PER_OP
        return set(pairwise(trace))

    @property
    def _most_steps(self) -> int:
        """The limit of a further run, which may take a few times as long as the first."""
        outcome = self._first.launch.expected
        steps = max(_BUDGET, 4 * len(outcome.trace if outcome else ()))
        return min(steps, self._first.launch.max_steps or steps)

    def _run(self, choices: Choices) -> Trial | None:
        if self._budget <= 0 or choices in self._tried:
            return None
        self._tried.append(choices)
        try:
            trial = self._inventor.attempt(choices, self._most_steps)
        except NeedsArgument:
            return None
        nbytes = sum(each.nbytes for each in trial.launch.values if isinstance(each, np.ndarray))
        self._budget -= _RUN_COST + nbytes // _BYTES_PER_OP + (trial.trap.step if trial.trap else 0)
        trial.launch.max_steps = self._first.launch.max_steps  # A lowering executes more ops.
        if trial.trap and self._is_own_fault(trial.trap, trial.launch):
            raise self._inventor.explain(trial.trap, trial.launch)
        return trial

    def _is_own_fault(self, trap: Trap, launch: Launch) -> bool:
        """Whether sync is missing, or an op traps that has never run and that no integer steers."""
        if isinstance(trap, TooLong):
            return False
        if isinstance(trap.op, SyncOp):
            return True
        if any(isinstance(op, SyncOp) for op in self._written.flow.ops):
            try:
                launch.run(self._kernel, machine_class=_in_program_order)
                return True
            except Trap as later:
                if later.step > trap.step:
                    return True
        knobs = self._knobs(self._kernel, self._written.flow.behind(trap.op.operands))
        is_steered = any(not (isinstance(k, int) and self._inventor.holds_floats(k)) for k in knobs)
        return not is_steered and not self._written.has_run(trap.op)


def _in_program_order(*arguments: Any, **settings: Any) -> Machine:
    settings["ordered"] = True
    return Machine(*arguments, **settings)


def _other_scalar(first: Any, rank: int) -> float:
    """A value that differs from argument to argument, so that a mix-up of two shows."""
    return 2 + rank if isinstance(first, int) else 0.75 + rank / 8


def _finite_share(launch: Launch) -> float:
    assert launch.expected is not None
    shares = finite_shares(launch.values, launch.expected).values()
    return sum(shares) / len(shares) if shares else 1.0


def _needed_for(flow: Flow, fork: Op) -> set[Op] | None:
    """The ops that decide whether a fork runs, and which way it goes. None if that depends on what
    is in a tile, which only a real run can tell."""
    needed = flow.around([fork])
    while True:
        values = flow.behind(each for op in needed if op.regions for each in op.operands[:3])
        owners = (v.owner.parent if isinstance(v.owner, Block) else v.owner for v in values)
        more = flow.around(op for op in owners if op is not None) - needed
        if not more:
            break
        needed |= more
    on_chip = any(isinstance(each.type, BufferType) for each in values)
    writes = any(WRITE in effect for op in needed for _, effect in op.effects())
    return None if on_chip or writes else needed
