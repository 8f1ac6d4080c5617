"""Makes up the arguments of a kernel, for `run` and `check` without `--arg`.

Buffers are sized from their types and views. Whether an integer is in range cannot be read off the
IR, so each integer argument has a list of candidates, and the simulator judges them: while the
kernel traps, the arguments behind the trapping op are varied, and whichever change gets the kernel
furthest is kept.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from tilec.arch import align_up
from tilec.dialects.arith import constant_int
from tilec.dialects.func import Func, reachable_ops
from tilec.dialects.interfaces import root_of
from tilec.dialects.module import ALIGNMENT, Level, levels_in
from tilec.dialects.pto.comm import TWait
from tilec.dialects.pto.pipes import PipeEnd
from tilec.dialects.pto.tiles import MakeTensorView
from tilec.driver.arguments import (
    argument_error,
    check_size,
    convert_number,
    is_buffer,
    random_array,
    user_arguments,
    with_extents,
)
from tilec.driver.launch import Launch
from tilec.driver.sizing import Axis, Extents, arguments_behind, viewed_elements
from tilec.ir import CompileError, Malformed
from tilec.ir.diagnostics import one_of
from tilec.ir.types import FloatType, IntegerLike, ScalarType, i1, spell_shape
from tilec.sim import Trap
from tilec.sim.dtypes import Array, dtype_of
from tilec.sim.machine import OutOfBounds

MAX_TRIALS = 60

_EXTENTS = (128, 1024, 16384, 16)
_SCALARS = (1, 0, 2, 8, 16, 128, 1024)
_DATA = range(100)
#: The negative ones are for tables in which most entries say "none".
_INDICES = tuple(
    range(*bounds) for bounds in [(4,), (2,), (1,), (1, 2), (-31, 1), (1, 8), (16, 32), (128, 256)]
)
_BYTE_OFFSETS = range(0, 32, 4)
#: A pointer with no view starts at this many elements, and grows when the kernel reaches past it.
_FIRST_SIZE = 1024
#: A larger buffer repeats this many random elements. It is prime, so that no two rows are alike.
_RANDOM_ELEMENTS = 262_147


class Uniform(NamedTuple):
    """Floats that are spread evenly between two bounds."""

    low: float
    high: float


#: A scalar's value, an extent, the values of a buffer's elements, or None for plain random data.
Candidate = int | float | range | Uniform | None
#: What can be chosen: an argument by its number, a dynamic extent, or the number of blocks.
Knob = int | Axis | Literal["blocks"]
Choices = dict[Knob, Any]


class NeedsArgument(CompileError):
    """No values could be found for which the kernel runs."""


@dataclass(frozen=True)
class Trial:
    """A run of the kernel as written. `sizes` are the elements that each pointer got."""

    launch: Launch
    sizes: dict[int, int]
    trap: Trap | None = None

    @property
    def choices(self) -> Choices:
        return self.launch.choices

    @property
    def is_useful(self) -> bool:
        """Whether the kernel ran to its end and did something that can be compared."""
        outcome = self.launch.expected
        return outcome is not None and (bool(outcome.returned) or outcome.written)

    @property
    def progress(self) -> tuple[bool, int]:
        """A run that does nothing ranks below a trap, which it would only hide."""
        return self.is_useful, self.trap.step if self.trap else -1


def invent(
    kernel: Func, seed: int = 0, blocks: int | None = None, max_steps: int | None = None
) -> Launch:
    """A launch on which the kernel runs as written. Raises the trap if it has none to offer."""
    return Inventor(Launch(kernel, [], (), blocks, max_steps), seed).first().launch


class Inventor:
    """Makes launches like `template`, which has no values yet."""

    def __init__(self, template: Launch, seed: int) -> None:
        self.kernel = kernel = template.kernel
        self.seed = seed
        self.template = template
        self.memrefs = Extents(kernel)
        rings = {op.global_ring for op in reachable_ops(kernel) if isinstance(op, PipeEnd)}
        views = (op for op in reachable_ops(kernel) if isinstance(op, MakeTensorView))
        # A pipe's view shows one slot, which says nothing about the size of the ring.
        self.views = [op for op in views if op.result not in rings]
        self.extents = arguments_behind(kernel, (v for op in self.views for v in op.operands[1:]))
        self.signals = _awaited_signals(kernel)
        self.candidates = {number: self._candidates(number) for number in user_arguments(kernel)}
        self.grown: dict[int, int] = {}
        self.arrays: dict[int, tuple[object, Array]] = {}
        self.trials = 0

    def _candidates(self, number: int) -> tuple[Candidate, ...]:
        argument = self.kernel.args[number]
        type, name = argument.type, argument.name or ""
        if is_buffer(type):
            if not isinstance(type.element, IntegerLike) or type.element is i1:
                return (None,)
            if number in self.signals:
                return (self.signals[number],)
            if number in self.memrefs.ranks:
                return (_DATA, _BYTE_OFFSETS, *_INDICES)
            is_index = type.element.size >= 4 and bool(
                self.views or Level.PTO in levels_in(self.kernel)
            )
            return _INDICES if is_index else (_DATA, *_INDICES)
        if isinstance(type, FloatType):
            return (0.5,)
        if not isinstance(type, IntegerLike):
            raise argument_error(
                self.kernel, number, "has a type that cannot be passed to a kernel"
            )
        if re.search(r"block_(idx|id|index)$", name):
            return (0,)
        if re.search(r"block_(num|count)$", name):
            return (8, 1)
        numbers = _EXTENTS if number in self.extents else _SCALARS
        step = ALIGNMENT.get(self.kernel.attrs_of(number))
        multiples = dict.fromkeys(align_up(each, step) for each in numbers)
        return tuple(each for each in multiples if type.wrap(each) == each) or (1,)

    def is_scalar(self, number: int) -> bool:
        return not is_buffer(self.kernel.args[number].type)

    def holds_floats(self, number: int) -> bool:
        type = self.kernel.args[number].type
        return isinstance(type.element if is_buffer(type) else type, FloatType)

    def knobs_of(self, number: int, holds: Sequence[Axis]) -> list[Knob]:
        """What can be chosen about an argument. A lowering's new argument `holds` extents."""
        leaders = self.memrefs.leaders
        knobs: list[Knob] = [leaders[a] for a in leaders if a[0] == number or a in holds]
        return [*knobs, number] if number in self.candidates else knobs

    def extents_from(self, sizes: Sequence[int]) -> Choices:
        return {axis: size for axis, size in self.memrefs.from_last(sizes).items()}

    def largest_memref(self, choices: Choices) -> int:
        return max(map(math.prod, self.memrefs.shapes(choices).values()), default=0)

    def legal(self, choices: Choices) -> Choices:
        """Those choices that the types allow, with each integer as aligned as it promises."""
        legal: Choices = {}
        for knob, choice in choices.items():
            if not isinstance(knob, int):
                legal |= {knob: choice} if choice > 0 else {}
                continue
            type = self.kernel.args[knob].type
            element = type.element if is_buffer(type) else type
            if isinstance(type, IntegerLike):
                choice = align_up(choice, ALIGNMENT.get(self.kernel.attrs_of(knob)))
            ends = (choice[0], choice[-1]) if isinstance(choice, range | Uniform) else (choice,)
            if all(_can_hold(element, each) for each in ends):
                legal[knob] = choice
        return legal

    def first(self) -> Trial:
        """The first trial on which the kernel does its work. Raises the trap if there is none."""
        best = start = self.attempt({number: each[0] for number, each in self.candidates.items()})
        while not best.is_useful:
            better = (each for each in self._neighbours(best) if each.progress > best.progress)
            if (found := next(better, None)) is None:
                break
            best = found
        if best.trap and not start.trap and self._suspects(best.trap):
            self.trials = 0  # The first change that got it to do anything may have caused the trap.
            tables = [number for number, each in self.candidates.items() if each == _INDICES]
            together: list[Choices] = [dict.fromkeys(tables, each) for each in _INDICES[-3:]]
            trials = self._neighbours(start, together)
            best = next((each for each in trials if each.is_useful), best)
        if best.trap is not None:
            raise self._give_up(best.trap, best.launch)
        return best

    def _suspects(self, trap: Trap | None) -> list[int]:
        numbers = arguments_behind(self.kernel, trap.op.operands, trap.op) if trap else []
        return [number for number in numbers if len(self.candidates.get(number, ())) > 1]

    def _neighbours(self, trial: Trial, first: Sequence[Choices] = ()) -> Iterator[Trial]:
        """Changes all the scalars at once, which loop bounds need, then one argument at a time."""
        suspects = self._suspects(trial.trap)
        others = [number for number in self.candidates if number not in suspects]
        changes: list[Choices] = [
            {number: self.candidates[number][rank]}
            for group in (suspects, others)
            for rank in range(len(_INDICES) + 2)
            for number in group
            if rank < len(self.candidates[number])
        ]
        if trial.trap is None:
            scalars = [number for number, each in self.candidates.items() if each == _SCALARS]
            changes[:0] = [dict.fromkeys(scalars, value) for value in _SCALARS]
        for change in (*first, *changes):
            if self.trials < MAX_TRIALS and (choices := trial.choices | change) != trial.choices:
                try:
                    yield self.attempt(choices)
                except NeedsArgument:
                    continue

    def attempt(self, choices: Choices, max_steps: int | None = None) -> Trial:
        """Runs the kernel as written. A pointer with no view grows until the run fits."""
        self.trials += 1
        args = self.kernel.args
        scalars = {args[n]: choices[n] for n in self.candidates if isinstance(choices[n], int)}
        viewed = viewed_elements(self.kernel, self.views, scalars)
        while True:
            sizes = {
                n: viewed.get(args[n]) or self.grown.get(n, _FIRST_SIZE) for n in self.candidates
            }
            launch = self.launch(choices, sizes, max_steps)
            try:
                launch.expected = launch.run(self.kernel)
                return Trial(launch, sizes)
            except OutOfBounds as trap:
                number = trap.memory.argument
                if number is None or number in self.memrefs.ranks or args[number] in viewed:
                    return Trial(launch, sizes, trap)
                needed = -(-trap.end // args[number].type.element.size)
                if trap.start < 0 or needed > 1 << 28:
                    return Trial(launch, sizes, trap)
                self.grown[number] = 1 << (needed - 1).bit_length()
            except Trap as trap:
                return Trial(launch, sizes, trap)

    def launch(
        self, choices: Choices, sizes: dict[int, int], max_steps: int | None, is_blank: bool = False
    ) -> Launch:
        """A launch with these choices. A blank one, whose buffers hold zeros, is quicker to make."""
        values: list[Any] = [None] * len(self.kernel.args)
        origins = ["an extent"] * len(values)
        shapes = self.memrefs.shapes(choices)
        for number in self.candidates:
            type, choice = self.kernel.args[number].type, choices[number]
            if not is_buffer(type):
                values[number], origins[number] = convert_number(type, choice), str(choice)
                continue
            shape = shapes.get(number, (sizes[number],))
            self._require_room(number, shape, type.element)
            if is_blank:
                values[number] = np.zeros(shape, dtype_of(type.element))
                continue
            if self.arrays.get(number, [None])[0] != (shape, choice):
                self.arrays[number] = (
                    (shape, choice),
                    self._array(number, shape, type.element, choice),
                )
            values[number] = self.arrays[number][1]
            origins[number] = f"{_describe(choice)} {spell_shape(shape, type.element)}"
        return replace(
            self.template,
            values=with_extents(self.kernel, values),
            origins=origins,
            choices=choices,
            blocks=choices.get("blocks", self.template.blocks),
            max_steps=max_steps or self.template.max_steps,
        )

    def _require_room(self, number: int, shape: tuple[int, ...], element: ScalarType) -> None:
        try:
            check_size(shape, element)
        except Malformed as problem:
            message = argument_error(self.kernel, number, str(problem)).diagnostics[0].message
            raise NeedsArgument(self.kernel.loc, message) from None

    def _array(
        self, number: int, shape: tuple[int, ...], element: ScalarType, choice: Candidate
    ) -> Array:
        random, size = np.random.default_rng([self.seed, number]), math.prod(shape)
        block = (min(size, _RANDOM_ELEMENTS),)
        if isinstance(choice, range):
            data = (choice.start + choice.step * random.choice(len(choice), block)).astype(
                dtype_of(element)
            )
        elif isinstance(choice, Uniform):
            data = random.uniform(*choice, block).astype(dtype_of(element))
        else:
            data = random_array(block, element, random)
        return np.resize(data, shape)

    def explain(self, trap: Trap, launch: Launch) -> Trap:
        """The trap, with a note of the values that led to it."""
        chosen = spell_arguments(launch)
        return (
            trap.note(self.kernel.loc, f"the arguments were made up: {chosen}") if chosen else trap
        )

    def _give_up(self, trap: Trap, launch: Launch) -> CompileError:
        args, chosen = self.kernel.args, spell_arguments(launch)
        suspects = self._suspects(trap) if isinstance(trap, OutOfBounds) else []
        if not suspects:
            return self.explain(trap, launch)
        names = one_of(f"argument {number} ({args[number]})" for number in suspects)
        error = NeedsArgument(self.kernel.loc, f"found no value in range for {names}; give --arg")
        first = trap.diagnostics[0]
        return error.note(first.loc, f"with {chosen}: {first.message}")


def _awaited_signals(kernel: Func) -> dict[int, range]:
    """For each argument in which the kernel waits for other ranks, what they would have put there."""
    found = {}
    for op in reachable_ops(kernel):
        if isinstance(op, TWait) and (pointer := root_of(op.signal)).owner is kernel.body:
            wanted = constant_int(op.value)
            value = (1 << 20 if wanted is None else wanted) + {"gt": 1, "ne": 1, "lt": -1}.get(
                op.cmp, 0
            )
            found[pointer.index] = range(value, value + 1)
    return found


def spell_arguments(launch: Launch) -> str:
    pairs = zip(launch.kernel.args, launch.origins, strict=True)
    blocks = [f"--blocks={launch.blocks}"] * ("blocks" in launch.choices)
    return ", ".join([*(f"{argument} = {origin}" for argument, origin in pairs), *blocks])


def _can_hold(type: ScalarType, number: float) -> bool:
    if isinstance(type, FloatType):
        return math.isfinite(type.round(number))
    return isinstance(type, IntegerLike) and type.wrap(int(number)) == number


def _describe(choice: Candidate) -> str:
    if isinstance(choice, Uniform):
        low, high = choice
        return f"all {low:g}," if low == high else f"random {low:g}..{high:g},"
    if not isinstance(choice, range):
        return "random"
    steps = f" in steps of {choice.step}" if choice.step > 1 else ""
    return f"all {choice[0]}," if len(choice) == 1 else f"random {choice[0]}..{choice[-1]}{steps},"
