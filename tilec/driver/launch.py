"""The arguments and settings of one launch of a kernel, which can be run any number of times."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tilec.arch import Space
from tilec.dialects.func import Func
from tilec.dialects.module import BLOCKS, PER_BLOCK, RESULT, Level, levels_in
from tilec.driver.arguments import (
    argument_error,
    check_size,
    for_blocks,
    is_buffer,
    simulated_strides,
    with_extents,
)
from tilec.ir import CompileError, Malformed, Op, Value
from tilec.ir.types import IntegerLike, MemRefType, ScalarType, TensorType, ui8
from tilec.sim import Trap, execute
from tilec.sim.dtypes import Array, dtype_of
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
    #: The ops that the simulator executed, in order, if the launch asked for them.
    trace: Sequence[Op] = ()


@dataclass
class Launch:
    kernel: Func
    values: list[Any]
    origins: Sequence[str]
    blocks: int | None = None
    max_steps: int | None = None
    #: The outcome of the kernel as written, if choosing the values has already shown it.
    expected: Outcome | None = None
    #: Whether each outcome gets a trace.
    is_traced: bool = False
    #: The choices that the values were made up from, if they were.
    choices: dict[Any, Any] = field(default_factory=dict)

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
        trace: list[Op] | None = [] if self.is_traced else None
        values = self._completed(function, outcome)
        arguments = _bind(function, values, self.kernel)
        returned = execute(
            function,
            arguments,
            blocks=self._blocks_for(function),
            strict=strict,
            max_steps=self.max_steps or MAX_STEPS,
            machine_class=machine_class,
            trace=trace,
        )
        results = {RESULT.get(function.attrs_of(n)): each for n, each in enumerate(values)}
        returned += [results[n] for n in sorted(each for each in results if each is not None)]
        outcome.returned = [self._result(*each) for each in enumerate(returned)]
        outcome.trace = trace or ()
        for number in _strided(self.kernel):
            if (memory := arguments[number].memory).is_written:
                strides = _strides(function, self.kernel.args[number], values)
                outcome[number][...] = _elements(memory, outcome[number], strides)
        memories = (each.memory for each in arguments if isinstance(each, Window | Pointer))
        outcome.written = any(memory.is_written for memory in memories)
        return outcome

    def _completed(self, function: Func, values: Sequence[Any]) -> list[Any]:
        filled = with_extents(function, values, self.kernel)
        return for_blocks(function, filled, self._blocks_for(function))

    def _result(self, number: int, value: Any) -> Any:
        """A result in the form that the kernel as written gives, though it came in a buffer."""
        if isinstance(value, Window):
            value = value.memory.data.view(value.dtype).reshape(value.shape)
        type = self.kernel.function_type.outputs[number : number + 1]
        if type and isinstance(value, np.ndarray):
            element: Any = getattr(type[0], "element", type[0])
            value = np.array(value.view(dtype_of(element)), order="C")
            if isinstance(type[0], ScalarType):
                return int(value) if isinstance(element, IntegerLike) else value[()]
        return value

    def rehearse(self, function: Func, only: Container[Op]) -> list[Op]:
        """The ops that a run would come to, found by executing only some, which must write nothing."""
        trace: list[Op] = []
        arguments = _bind(function, self._completed(function, self.values), self.kernel)
        blocks = self._blocks_for(function)
        with suppress(Trap):
            steps = self.max_steps or MAX_STEPS
            execute(function, arguments, blocks=blocks, max_steps=steps, trace=trace, only=only)
        return trace

    def _blocks_for(self, function: Func) -> int:
        blocks = BLOCKS.get(function.attrs) if self.blocks is None else self.blocks
        if blocks < 1:
            raise CompileError(function.loc, f"a kernel needs at least 1 block, not {blocks}")
        # An array program is the whole computation. Only its lowering is spread over blocks.
        return 1 if levels_in(function) & {Level.ARRAY, Level.BLOCK} else blocks

    def run_lowered(self, function: Func, route: Route, options: Options) -> Outcome:
        if route.execute is None:
            return self.run(function, strict=True)
        outcome = self._fresh()
        returned = route.execute(function, outcome, options)
        outcome.returned = [self._result(*each) for each in enumerate(returned)]
        return outcome


def _bind(kernel: Func, values: Sequence[Any], written: Func) -> list[Any]:
    """The simulator's value for each argument. The arrays become its global memory, in the layouts
    that they have in the kernel as it was `written`."""
    arguments = list(values)
    for number, argument in enumerate(kernel.args):
        if is_buffer(argument.type) and not isinstance(argument.type, TensorType):
            array = arguments[number]
            name = f"argument {number} ({argument})"
            if number in _strided(written):
                window = _spread(kernel, written.args[number], values, name)
                is_memref = isinstance(argument.type, MemRefType)
                arguments[number] = window if is_memref else Pointer(window.memory, 0)
                continue
            memory = Memory(name, Space.GM, array.reshape(-1).view(np.uint8))
            memory.argument = number
            if PER_BLOCK.get(kernel.attrs_of(number)):
                memory.defined = np.zeros(memory.size, np.bool_)
            if isinstance(argument.type, MemRefType):
                dtype = dtype_of(argument.type.element)
                arguments[number] = Window.dense(memory, 0, dtype, array.shape)
            else:
                arguments[number] = Pointer(memory, 0)
    return arguments


def _strided(kernel: Func) -> list[int]:
    """The numbers of the arguments that have a layout."""
    return [each.index for each in kernel.args if getattr(each.type, "layout", None)]


def _strides(kernel: Func, buffer: Value[Any], values: Sequence[Any]) -> tuple[int, ...]:
    """The bytes from one element of a strided argument to the next, along each axis."""
    array, held = values[buffer.index], {kernel.stride_held_by(n): v for n, v in enumerate(values)}
    strides = enumerate(simulated_strides(buffer.type, array.shape))
    return tuple(max(held.get((buffer.index, axis), n), 0) * array.itemsize for axis, n in strides)


def _spread(kernel: Func, buffer: Value[Any], values: Sequence[Any], name: str) -> Window:
    """A copy of a strided argument in a memory of its own, which has the gaps between its elements."""
    array, strides = values[buffer.index], _strides(kernel, buffer, values)
    last = sum((extent - 1) * step for extent, step in zip(array.shape, strides, strict=True))
    size = last + array.itemsize if array.size else 0
    try:
        check_size([size], ui8)
    except Malformed as problem:
        raise argument_error(kernel, buffer.index, f"with its gaps {problem}") from None
    memory = Memory(name, Space.GM, np.zeros(size, np.uint8))
    memory.argument = buffer.index
    if size:
        _elements(memory, array, strides)[...] = array
    return Window(memory, 0, dtype_of(buffer.type.element), array.shape, strides)


def _elements(memory: Memory, like: Array, strides: Sequence[int]) -> Array:
    return np.ndarray(like.shape, like.dtype, memory.data.data, 0, strides)
