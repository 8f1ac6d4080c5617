"""Executes a kernel, as written or lowered for a target."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tilec.arch import Space
from tilec.dialects.func import Func, functions, kernels
from tilec.dialects.module import BLOCKS
from tilec.driver.arguments import convert_all, is_buffer, with_extents
from tilec.driver.compiling import lower_in_place
from tilec.driver.loading import Program, parse
from tilec.ir import CompileError, Module
from tilec.ir.diagnostics import did_you_mean, one_of
from tilec.ir.types import MemRefType
from tilec.sim import execute
from tilec.sim.dtypes import dtype_of
from tilec.sim.interpreter import MAX_STEPS
from tilec.sim.memory import Memory, Pointer, Window
from tilec.targets import Options


class Outcome(list[Any]):
    """The kernel's arguments after it ran. `returned` holds its results, if it has any."""

    returned: Sequence[Any] = ()


def run(
    program: Program,
    args: Sequence[Any] | None = None,
    *,
    target: str | None = None,
    arch: str | None = None,
    entry: str | None = None,
    blocks: int | None = None,
    seed: int = 0,
    max_steps: int = MAX_STEPS,
    **options: Any,
) -> Outcome:
    """Executes a kernel on copies of `args`, and returns them as they are afterwards.

    An argument is an array, a number, or a string as for `tilec run --arg`. With no `args`, the
    data is made up. Without a `target` the program runs as written. `options` are those of
    `compile`.
    """
    module = parse(program, target=target, arch=arch)
    kernel = find_kernel(module, entry)
    if args is None:
        from tilec.driver.invention import invent

        args = invent(kernel, seed).values
    outcome = Outcome(convert_all(kernel, args, seed))
    if target is not None:
        chosen = Options(**options)
        route = lower_in_place(module, chosen)
        kernel = find_kernel(module, kernel.sym_name)
        if route.execute is not None:
            route.execute(kernel, outcome, chosen)
            return outcome
    strict = target is not None
    outcome.returned = simulate(kernel, outcome, blocks=blocks, strict=strict, max_steps=max_steps)
    return outcome


def find_kernel(module: Module, entry: str | None) -> Func:
    if entry is not None:
        by_name = {function.sym_name: function for function in functions(module)}
        found = by_name.get(entry) or by_name.get(entry.removeprefix("@"))
        if found is None:
            raise CompileError(
                module.loc, f"no function is named '{entry}'{did_you_mean(entry, by_name)}"
            )
        return found
    candidates = kernels(module)
    if not candidates:
        raise CompileError(module.loc, "the file has no kernel to run")
    if len(candidates) > 1:
        names = one_of(each.sym_name for each in candidates[:8])
        raise CompileError(candidates[1].loc, f"the file has several kernels: give --entry={names}")
    return candidates[0]


def simulate(
    kernel: Func,
    values: Sequence[Any],
    *,
    blocks: int | None = None,
    strict: bool = False,
    max_steps: int = MAX_STEPS,
) -> list[Any]:
    """Runs a kernel on the simulator. The arrays in `values` are its global memory."""
    blocks = BLOCKS.get(kernel.attrs) if blocks is None else blocks
    if blocks < 1:
        raise CompileError(kernel.loc, f"a kernel needs at least 1 block, not {blocks}")
    arguments = with_extents(kernel, values)
    for number, argument in enumerate(kernel.args):
        if is_buffer(argument.type):
            array = arguments[number]
            name = f"argument {number} ({argument})"
            memory = Memory(name, Space.GM, array.reshape(-1).view(np.uint8))
            if isinstance(argument.type, MemRefType):
                dtype = dtype_of(argument.type.element)
                arguments[number] = Window.dense(memory, 0, dtype, array.shape)
            else:
                arguments[number] = Pointer(memory, 0)
    return execute(kernel, arguments, blocks=blocks, strict=strict, max_steps=max_steps)
