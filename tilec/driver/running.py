"""Executes a kernel, as written or lowered for a target."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.dialects.func import Func, functions, kernels
from tilec.dialects.module import BLOCKS, target_of
from tilec.driver.arguments import convert_all
from tilec.driver.compiling import lower_in_place
from tilec.driver.invention import invent
from tilec.driver.joining import entry_of, join_halves
from tilec.driver.launch import Launch, Outcome
from tilec.driver.loading import Program, load_module
from tilec.ir import CompileError, Module
from tilec.ir.diagnostics import did_you_mean, one_of
from tilec.targets import Options, find_route


def run(
    program: Program,
    args: Sequence[Any] | None = None,
    *,
    target: str | None = None,
    arch: str | None = None,
    entry: str | None = None,
    blocks: int | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    **options: Any,
) -> Outcome:
    """Executes a kernel on copies of `args`, and returns them as they are afterwards.

    An argument is an array, a number, or a string as for `tilec run --arg`. With no `args`, the
    data is made up. Without a `target` or `registers` the program runs as written. `options` are
    those of `compile`.
    """
    module = join_halves(load_module(program, target=target, arch=arch))
    kernel, chosen = find_kernel(module, entry), Options(**options)
    if target is None and chosen.registers:
        target = target_of(module)
    if target is None:
        launch = prepare_launch(kernel, args, blocks, seed, max_steps)
        return launch.expected or launch.run(kernel)
    find_route(module, target)
    record_blocks(kernel, blocks)
    lowered = module.clone()
    route = lower_in_place(lowered, chosen)
    launch = prepare_launch(kernel, args, blocks, seed, max_steps)
    return launch.run_lowered(find_kernel(lowered, kernel.sym_name), route, chosen)


def record_blocks(kernel: Func, blocks: int | None) -> None:
    """Sets the kernel's `tile.blocks`, if it has one, to the number that will really run.

    A lowering may rely on that attribute, for instance to leave out the clipping of a window.
    """
    if blocks is not None and blocks > 0 and BLOCKS.key in kernel.attrs:
        BLOCKS.set(kernel.attrs, blocks)


def prepare_launch(
    kernel: Func, args: Sequence[Any] | None, blocks: int | None, seed: int, max_steps: int | None
) -> Launch:
    if args is None:
        return invent(kernel, seed, blocks, max_steps)
    origins = [each if isinstance(each, str) else type(each).__name__ for each in args]
    return Launch(kernel, convert_all(kernel, args, seed), origins, blocks, max_steps)


def find_kernel(module: Module, entry: str | None) -> Func:
    if entry is not None:
        by_name = {function.sym_name: function for function in functions(module)}
        found = by_name.get(entry) or by_name.get(entry.removeprefix("@"))
        if found is None:
            hint = did_you_mean(entry, by_name)
            raise CompileError(module.loc, f"no function is named '{entry}'{hint}")
        first = next(each for each in functions(module) if each.sym_name == found.sym_name)
        if first is not found:
            error = found.error("shares its name with a function of another module; rename one")
            raise error.note(first.loc, "the other one is here")
        return entry_of(found)
    candidates = kernels(module)
    if not candidates:
        raise CompileError(module.loc, "the file has no kernel to run")
    if len(candidates) > 1:
        names = one_of(each.sym_name for each in candidates[:8])
        raise CompileError(candidates[1].loc, f"the file has several kernels: give --entry={names}")
    return candidates[0]
