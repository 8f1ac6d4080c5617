"""The arguments and settings of one launch of a kernel, which can be run any number of times."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tilec.arch import Space
from tilec.dialects.func import Func
from tilec.dialects.module import BLOCKS, Level, levels_in
from tilec.driver.arguments import is_buffer, with_extents
from tilec.ir import CompileError
from tilec.ir.types import MemRefType
from tilec.sim import execute
from tilec.sim.dtypes import dtype_of
from tilec.sim.interpreter import MAX_STEPS
from tilec.sim.machine import Machine
from tilec.sim.memory import Memory, Pointer, Window
from tilec.targets import Options, Route


class Outcome(list[Any]):
    """A kernel's arguments after it ran."""

    kernel: Func
    #: Where each argument came from, in words.
    origins: Sequence[str]
    #: The kernel's results, if it has any.
    returned: Sequence[Any] = ()
    #: Whether the simulator saw it write to any argument.
    written: bool = False


@dataclass
class Launch:
    kernel: Func
    values: list[Any]
    origins: Sequence[str]
    blocks: int | None = None
    max_steps: int | None = None
    #: The outcome of the kernel as written, if choosing the values has already shown it.
    expected: Outcome | None = None

    def _fresh(self) -> Outcome:
        outcome = Outcome(
            each.copy() if isinstance(each, np.ndarray) else each for each in self.values
        )
        outcome.kernel, outcome.origins = self.kernel, self.origins
        return outcome

    def run(
        self,
        function: Func,
        *,
        strict: bool = False,
        machine_class: Callable[..., Machine] = Machine,
    ) -> Outcome:
        """Simulates the kernel, or a lowered form of it, on copies of the values."""
        outcome = self._fresh()
        blocks = BLOCKS.get(function.attrs) if self.blocks is None else self.blocks
        if blocks < 1:
            raise CompileError(function.loc, f"a kernel needs at least 1 block, not {blocks}")
        if Level.ARRAY in levels_in(function):
            blocks = 1  # It is the whole computation. Only its lowering is spread over blocks.
        arguments = _bind(function, outcome)
        outcome.returned = execute(
            function,
            arguments,
            blocks=blocks,
            strict=strict,
            max_steps=self.max_steps or MAX_STEPS,
            machine_class=machine_class,
        )
        memories = (each.memory for each in arguments if isinstance(each, Window | Pointer))
        outcome.written = any(memory.is_written for memory in memories)
        return outcome

    def run_lowered(self, function: Func, route: Route, options: Options) -> Outcome:
        if route.execute is None:
            return self.run(function, strict=True)
        outcome = self._fresh()
        route.execute(function, outcome, options)
        return outcome


def _bind(kernel: Func, values: Sequence[Any]) -> list[Any]:
    """The simulator's value for each argument. The arrays become its global memory."""
    arguments = with_extents(kernel, values)
    for number, argument in enumerate(kernel.args):
        if is_buffer(argument.type):
            array = arguments[number]
            name = f"argument {number} ({argument})"
            memory = Memory(name, Space.GM, array.reshape(-1).view(np.uint8))
            memory.argument = number
            if isinstance(argument.type, MemRefType):
                dtype = dtype_of(argument.type.element)
                arguments[number] = Window.dense(memory, 0, dtype, array.shape)
            else:
                arguments[number] = Pointer(memory, 0)
    return arguments
