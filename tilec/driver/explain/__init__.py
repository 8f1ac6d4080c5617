"""`tilec explain`: what the compiler decided for each function, and why."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

from tilec.dialects.func import Func, functions
from tilec.dialects.module import arch_of, target_of
from tilec.driver.compiling import lower_in_place
from tilec.driver.explain.topic import Entry, Section, Stages
from tilec.driver.loading import Program, parse
from tilec.ir import Module
from tilec.ir.pass_manager import Step
from tilec.targets import Options

#: The modules of this package that each describe one topic, in the order that they are shown.
TOPICS: tuple[str, ...] = (
    # "domains",
    # "tiling",
    # "workspace",
    # "memory",
    # "sync",
    # "vector_plans",
    # "cost",
)


def _topics() -> list[ModuleType]:
    return [import_module(f"{__name__}.{name}") for name in TOPICS]


def stages_of(module: Module, options: Options) -> list[Stages]:
    """Lowers a verified module, and keeps each function as every pass left it."""
    written = functions(module.clone())
    snapshots: list[tuple[str, dict[str, Func]]] = []

    @contextmanager
    def snapshot(step: Step, _: Module) -> Iterator[None]:
        yield
        copies = {function.sym_name: function for function in functions(module.clone())}
        snapshots.append((step.definition.name, copies))

    lower_in_place(module, options, [snapshot])
    return [
        Stages(
            target_of(module),
            options,
            function,
            [(name, copies[function.sym_name]) for name, copies in snapshots],
        )
        for function in written
        if all(function.sym_name in copies for _, copies in snapshots)
    ]


def explain(
    program: Program, target: str | None = None, *, arch: str | None = None, **options: Any
) -> dict[str, list[Entry]]:
    """What `tilec explain --json` prints. `options` are those of `compile`."""
    entries = []
    for stages in stages_of(parse(program, target=target, arch=arch), Options(**options)):
        entry: Entry = {"name": stages.written.sym_name, "target": stages.target}
        if stages.target != "triton":
            entry["arch"] = arch_of(stages.lowered).name
        entry |= {"ub_bytes": 0, "workspace_bytes": 0}
        for topic in _topics():
            entry |= topic.describe(stages)
        entries.append(entry)
    return {"functions": entries}


def sections(entry: Entry) -> list[Section]:
    return [section for topic in _topics() for section in topic.render(entry)]
