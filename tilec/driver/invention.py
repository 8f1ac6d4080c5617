"""Makes up the arguments of a kernel, for `run` and `check` without `--arg`.

Buffers are sized from their types and views. Whether an integer is in range cannot be read off the
IR, so each integer argument has a list of candidates, and the simulator judges them: while the
kernel traps, the arguments behind the trapping op are varied, and whichever change gets the kernel
furthest is kept.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tilec.arch import align_up
from tilec.dialects.func import Func
from tilec.dialects.module import ALIGNMENT, Level, levels_in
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
from tilec.driver.sizing import arguments_behind, memref_shapes, viewed_elements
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

#: A scalar's value, the values of a buffer's elements, or None for plain random data.
Candidate = int | float | range | None


class NeedsArgument(CompileError):
    """No values could be found for which the kernel runs."""


@dataclass(frozen=True)
class _Trial:
    choices: dict[int, Candidate]
    launch: Launch
    trap: Trap | None = None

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
    return _Search(kernel, seed, Launch(kernel, [], (), blocks, max_steps)).run()


class _Search:
    def __init__(self, kernel: Func, seed: int, template: Launch) -> None:
        self.kernel = kernel
        self.seed = seed
        self.template = template
        self.shapes = memref_shapes(kernel)
        self.views = kernel.find(MakeTensorView)
        self.extents = arguments_behind(kernel, (v for op in self.views for v in op.operands[1:]))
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
            if number in self.shapes:
                return (_DATA, _BYTE_OFFSETS, *_INDICES)
            is_index = type.element.size >= 4 and Level.PTO in levels_in(self.kernel)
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

    def run(self) -> Launch:
        best = self._try({number: each[0] for number, each in self.candidates.items()})
        while not best.is_useful:
            better = (each for each in self._neighbours(best) if each.progress > best.progress)
            if (found := next(better, None)) is None:
                break
            best = found
        if best.trap is not None:
            raise self._explain(best)
        return best.launch

    def _suspects(self, trap: Trap | None) -> list[int]:
        numbers = arguments_behind(self.kernel, trap.op.operands, trap.op) if trap else []
        return [number for number in numbers if len(self.candidates.get(number, ())) > 1]

    def _neighbours(self, trial: _Trial) -> Iterator[_Trial]:
        """Changes all the scalars at once, which loop bounds need, then one argument at a time."""
        suspects = self._suspects(trial.trap)
        others = [number for number in self.candidates if number not in suspects]
        changes: list[dict[int, Candidate]] = [
            {number: self.candidates[number][rank]}
            for group in (suspects, others)
            for rank in range(len(_INDICES) + 2)
            for number in group
            if rank < len(self.candidates[number])
        ]
        if trial.trap is None:
            scalars = [number for number, each in self.candidates.items() if each == _SCALARS]
            changes[:0] = [dict.fromkeys(scalars, value) for value in _SCALARS]
        for change in changes:
            if self.trials < MAX_TRIALS and (choices := trial.choices | change) != trial.choices:
                try:
                    yield self._try(choices)
                except NeedsArgument:
                    continue

    def _try(self, choices: dict[int, Candidate]) -> _Trial:
        self.trials += 1
        args = self.kernel.args
        scalars = {args[n]: each for n, each in choices.items() if isinstance(each, int)}
        viewed = viewed_elements(self.views, scalars)
        while True:
            sizes = {n: viewed.get(args[n]) or self.grown.get(n, _FIRST_SIZE) for n in choices}
            launch = self._launch(choices, sizes)
            try:
                launch.expected = launch.run(self.kernel)
                return _Trial(choices, launch)
            except OutOfBounds as trap:
                number = trap.memory.argument
                if number is None or number in self.shapes or args[number] in viewed:
                    return _Trial(choices, launch, trap)
                needed = -(-trap.end // args[number].type.element.size)
                if trap.start < 0 or needed > 1 << 28:
                    return _Trial(choices, launch, trap)
                self.grown[number] = 1 << (needed - 1).bit_length()
            except Trap as trap:
                return _Trial(choices, launch, trap)

    def _launch(self, choices: dict[int, Candidate], sizes: dict[int, int]) -> Launch:
        values: list[Any] = [None] * len(self.kernel.args)
        origins = ["an extent"] * len(values)
        for number, choice in choices.items():
            type = self.kernel.args[number].type
            if not is_buffer(type):
                values[number], origins[number] = convert_number(type, choice), str(choice)
                continue
            shape = self.shapes.get(number, (sizes[number],))
            if self.arrays.get(number, [None])[0] != (shape, choice):
                self.arrays[number] = (
                    (shape, choice),
                    self._array(number, shape, type.element, choice),
                )
            values[number] = self.arrays[number][1]
            origins[number] = f"{_describe(choice)} {spell_shape(shape, type.element)}"
        return replace(self.template, values=with_extents(self.kernel, values), origins=origins)

    def _array(
        self, number: int, shape: tuple[int, ...], element: ScalarType, choice: Candidate
    ) -> Array:
        try:
            check_size(shape, element)
        except Malformed as problem:
            message = argument_error(self.kernel, number, str(problem)).diagnostics[0].message
            raise NeedsArgument(self.kernel.loc, message) from None
        random, size = np.random.default_rng([self.seed, number]), math.prod(shape)
        block = (min(size, _RANDOM_ELEMENTS),)
        if isinstance(choice, range):
            data = random.choice(np.array(choice), block).astype(dtype_of(element))
        else:
            data = random_array(block, element, random)
        return np.resize(data, shape)

    def _explain(self, trial: _Trial) -> CompileError:
        trap = trial.trap
        assert trap is not None
        args = self.kernel.args
        chosen = ", ".join(f"{a} = {o}" for a, o in zip(args, trial.launch.origins, strict=True))
        suspects = self._suspects(trap) if isinstance(trap, OutOfBounds) else []
        if not suspects:
            return (
                trap.note(self.kernel.loc, f"the arguments were made up: {chosen}")
                if args
                else trap
            )
        names = one_of(f"argument {number} ({args[number]})" for number in suspects)
        error = NeedsArgument(self.kernel.loc, f"found no value in range for {names}; give --arg")
        first = trap.diagnostics[0]
        return error.note(first.loc, f"with {chosen}: {first.message}")


def _describe(choice: Candidate) -> str:
    if not isinstance(choice, range):
        return "random"
    steps = f" in steps of {choice.step}" if choice.step > 1 else ""
    return f"all {choice[0]}," if len(choice) == 1 else f"random {choice[0]}..{choice[-1]}{steps},"
