"""Walks a kernel and calls each op's semantics.

At run time a scalar integer is a Python int (see `IntegerLike.wrap`), a scalar float a NumPy
scalar, a tensor an array, a memref a `Window` and a pointer a `Pointer`. Other dialects choose
their own values.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import Any

from tilec.dialects.func import Call, Func
from tilec.dialects.interfaces import PipeOp
from tilec.dialects.module import ALIGNMENT
from tilec.dialects.scf import For
from tilec.ir import Block, Op, OpTable, Value
from tilec.sim.machine import Machine, Trap
from tilec.sim.memory import Pointer

MAX_STEPS = 20_000_000
MAX_CALL_DEPTH = 64

#: `@executes` registers `def f(op: SomeOp, run: Run)`. It returns the value of the op's one
#: result, or a list of them if the op can have several.
executes: OpTable[Callable[[Any, Run], Any]] = OpTable()

#: The value of a scalar that was read from undefined memory. Pure ops pass it on.
UNDEFINED: Any = object()


class TooLong(Trap):
    """A run that is past the limit on executed ops."""


class _UndefinedUse(Exception):
    def __init__(self, value: Value) -> None:
        self.value = value


class Run:
    """The execution of one block of a launch."""

    def __init__(
        self, machine: Machine, block_index: int, block_count: int, max_steps: int
    ) -> None:
        self.machine = machine
        self.block_index = block_index
        self.block_count = block_count
        self.steps_left = max_steps
        #: The value of each SSA value, `UNDEFINED` included.
        self.values: dict[Value, Any] = {}
        #: What a dialect's semantics keep between ops, under a key of their own.
        self.state: dict[object, Any] = {}
        #: If set, each op is appended to it as it starts.
        self.trace: list[Op] | None = None
        #: If set, every other op is skipped, and its results are `UNDEFINED`.
        self.only: Container[Op] | None = None
        self._depth = 0
        self._fewest: dict[Block, int] = {}

    def __getitem__(self, value: Value) -> Any:
        """The value of an operand. If that is `UNDEFINED`, the op traps unless it is pure."""
        found = self.values[value]
        if found is UNDEFINED:
            raise _UndefinedUse(value)
        return found

    def region(self, block: Block, arguments: Sequence[Any] = ()) -> list[Any]:
        """Executes a block, and returns the operands of its terminator."""
        values, machine, trace, only = self.values, self.machine, self.trace, self.only
        values.update(zip(block.args, arguments, strict=True))
        for op in block:
            self.steps_left -= 1
            if trace is not None:
                trace.append(op)
            if only is not None and op not in only and not op.terminator:
                for result in op.results:
                    values[result] = UNDEFINED
                continue
            # A pipe op with a region does its work through the ops in that region.
            machine.begin(op, op.runs_on() if isinstance(op, PipeOp) and not op.regions else None)
            if self.steps_left < 0:
                raise self._past_limit()
            if op.terminator:
                return [values[operand] for operand in op.operands]
            semantics = executes.find(op)
            if semantics is None:
                raise op.error("cannot be executed by the simulator")
            try:
                outcome = semantics(op, self)
            except _UndefinedUse as use:
                if not op.pure:
                    raise machine.trap(f"depends on {use.value}, which is undefined") from None
                outcome = [UNDEFINED] * len(op.results)
            except MemoryError:
                raise op.error("needs more memory than this machine gives the simulator") from None
            if type(outcome) is list:
                values.update(zip(op.results, outcome, strict=True))
            elif op.results:
                values[op.results[0]] = outcome
        return []

    def require_steps(self, block: Block, times: int) -> None:
        """Traps at once if running `block` so many times is certain to pass the limit."""
        if times > 0 and times * self._fewest_steps(block) > self.steps_left:
            raise self._past_limit()

    def spend(self, steps: int) -> None:
        """Counts an op that is about to do far more work than its operands' sizes show."""
        self.steps_left -= steps
        if self.steps_left < 0:
            raise self._past_limit()

    def _fewest_steps(self, block: Block, depth: int = 0) -> int:
        if block not in self._fewest and depth < 2 * MAX_CALL_DEPTH:
            self._fewest[block] = steps = 0  # It ends a recursion, which traps for its depth.
            for op in block:
                steps += 1
                if isinstance(op, For):
                    steps += (op.trip_count or 0) * self._fewest_steps(op.body, depth + 1)
                elif isinstance(op, Call):
                    steps += self._fewest_steps(op.function.body, depth + 1)
            self._fewest[block] = steps
        return self._fewest.get(block, 0)

    def _past_limit(self) -> Trap:
        here = self.machine.trap("")
        return TooLong(
            here.op, here.step, "is past the limit on executed ops; --max-steps raises it"
        )

    def call(self, function: Func, arguments: Sequence[Any]) -> list[Any]:
        if function.is_declaration:
            raise self.machine.trap(f"calls @{function.sym_name}, which has no body")
        if self._depth >= MAX_CALL_DEPTH:
            raise self.machine.trap(f"nests calls deeper than the limit of {MAX_CALL_DEPTH}")
        if function.arg_attrs:
            self._check_alignment(function, arguments)
        outer, self.values = self.values, {}
        self._depth += 1
        try:
            return self.region(function.body, arguments)
        except RecursionError:
            raise self.machine.trap("nests calls and regions too deeply") from None
        finally:
            self.values = outer
            self._depth -= 1

    def _check_alignment(self, function: Func, arguments: Sequence[Any]) -> None:
        """Holds the caller to what the arguments state, since the compiler relies on it."""
        for number, (argument, given) in enumerate(zip(function.args, arguments, strict=True)):
            stated = ALIGNMENT.get(function.attrs_of(number))
            value = given.address if isinstance(given, Pointer) else given
            if isinstance(value, int) and value % stated:
                raise self.machine.trap(
                    f"passes {value} as {argument}, whose '{ALIGNMENT.key}' promises a multiple of {stated}"
                )
