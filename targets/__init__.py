"""The routes from each level of the IR to each target: a pipeline of passes, then a printer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from tilec.dialects.func import Func, functions
from tilec.dialects.module import TARGETS, Level, levels_in
from tilec.dialects.pto.cores import CoreFlag, Section, core_of
from tilec.ir import UNKNOWN, CompileError, Module
from tilec.ir.diagnostics import did_you_mean, one_of

RUNTIMES = ("inline", "shared", "none")


@dataclass(frozen=True)
class Options:
    """What `tilec compile` takes besides the target and the arch."""

    schedule: str = "auto"
    num_warps: int | None = None
    max_num_configs: int | None = None
    #: For the Ascend targets: print a host function that launches each kernel.
    launcher: bool = False
    #: For a5: compute tile ops in vector registers, and not by library calls.
    registers: bool = False
    #: With `registers`: join neighbouring ops into one loop.
    fusion: bool = True
    #: For Triton: whether the launcher is "inline", in a "shared" file, or there is "none".
    runtime: str = "inline"

    def __post_init__(self) -> None:
        if self.runtime not in RUNTIMES:
            raise CompileError(
                UNKNOWN, f"the runtime must be {one_of(RUNTIMES)}, not '{self.runtime}'"
            )


@dataclass(frozen=True)
class Route:
    #: The passes, each as `--pass` spells it.
    pipeline: Callable[[Options], list[str]]
    #: The source for a module that has been through the pipeline.
    print: Callable[[Module, Options], str]
    #: Runs the printed kernel in place on NumPy arrays and numbers, and returns its results.
    execute: Callable[[Func, list[Any], Options], list[Any]] | None = None
    #: The text for `--emit=ir`, if that is not the plain custom form.
    print_ir: Callable[[Module, Options], str] | None = None
    #: The passes between the place where `--emit=ir` stops and the printer.
    finish: Callable[[Options], list[str]] = lambda _: []


def routes_of(target: str) -> dict[Level, Route]:
    if target not in TARGETS:
        hint = did_you_mean(target, TARGETS) or f"; the targets are {one_of(TARGETS)}"
        raise CompileError(UNKNOWN, f"unknown target '{target}'{hint}")
    routes: dict[Level, Route] = import_module(f"{__name__}.{target}").ROUTES
    return routes


def targets_for(level: Level) -> list[str]:
    return [target for target in TARGETS if level in routes_of(target)]


#: The levels that may stand in one module, under the level whose route compiles them all.
_MIXTURES = {
    Level.ARRAY: {Level.ARRAY},
    Level.BLOCK: {Level.ARRAY, Level.BLOCK},
    Level.VPTO: {Level.VPTO},
    Level.VMI: {Level.VMI, Level.VPTO},
    Level.PTO: {Level.PTO},
    Level.MIXED: {Level.PTO, Level.VMI, Level.VPTO},
    Level.TILE: {Level.TILE},
    Level.ASC: {Level.TILE, Level.ASC},
    Level.MIXED_TILE: {Level.TILE, Level.ASC, Level.VMI, Level.VPTO},
}


def level_of(module: Module) -> Level:
    """The level at which a module enters."""
    levels = levels_in(module)
    if not levels:
        types = (argument.type for function in functions(module) for argument in function.args)
        is_for_a_core = any(
            isinstance(op, Section | CoreFlag) or core_of(op) for op in module.walk()
        )
        has_pto_types = any(type.mnemonic.startswith("!pto.") for type in types)
        return Level.PTO if is_for_a_core or has_pto_types else Level.ARRAY
    if any(
        type.mnemonic == "!pto.tile_buf"
        for each in functions(module)
        for type in each.function_type.inputs
    ):
        levels.add(Level.PTO)
    for level, allowed in _MIXTURES.items():
        if levels <= allowed:
            return level
    first, *others = (op for op in module.walk() if op.level)
    fitting = [allowed for allowed in _MIXTURES.values() if first.level in allowed]
    other = next(op for op in others if not any(op.level in allowed for allowed in fitting))
    error = other.error(f"is at the {other.level} level, but a module is compiled from one level")
    raise error.note(first.loc, f"'{first.name}' is at the {first.level} level")


def find_route(module: Module, target: str) -> Route:
    routes, level = routes_of(target), level_of(module)
    if level not in routes:
        wanted = {Level.MIXED: Level.PTO, Level.MIXED_TILE: Level.TILE}.get(level, level)
        place = next((op for op in module.walk() if op.level == wanted), module)
        raise CompileError(
            place.loc,
            f"there is no route from {level} input to '{target}'; "
            f"it compiles with --target={one_of(targets_for(level))}",
        )
    return routes[level]
