"""`tilec explain`: what the compiler decided for each function, and why."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import Any

from tilec.dialects.func import Func, functions, kernels, reachable_ops
from tilec.dialects.module import arch_of, target_of
from tilec.driver.compiling import lower_in_place
from tilec.driver.explain.topic import Entry, Request, Section, Stages
from tilec.driver.joining import join_halves
from tilec.driver.loading import Program, load_module
from tilec.driver.running import find_kernel, record_blocks
from tilec.ir import Module
from tilec.ir.pass_manager import Step
from tilec.targets import Options

#: The modules of this package that each describe one topic, in the order that they are shown.
TOPICS: tuple[str, ...] = (
    "domains",
    "tiling",
    "fusion",
    "workspace",
    "memory",
    "sync",
    "vector_plans",
    "cost",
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
    program: Program,
    target: str | None = None,
    *,
    arch: str | None = None,
    args: Sequence[Any] | None = None,
    entry: str | None = None,
    blocks: int | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    timeline: bool = False,
    **options: Any,
) -> dict[str, list[Entry]]:
    """What `tilec explain --json` prints.

    The cost comes from running each kernel, or only `entry`; the parameters for that are those of
    `run`. `timeline` adds every executed op to the cost. `options` are those of `compile`.
    """
    module = join_halves(load_module(program, target=target, arch=arch))
    is_chosen = entry is not None or args is not None
    launched = [find_kernel(module, entry)] if is_chosen else kernels(module)
    for kernel in launched:
        record_blocks(kernel, blocks)
    request = Request(args, blocks, seed, max_steps, timeline)
    requests = {kernel.sym_name: request for kernel in launched}
    shown = {op.sym_name for each in launched for op in reachable_ops(each) if isinstance(op, Func)}
    return {
        "functions": [
            _describe(replace(stages, request=requests.get(stages.written.sym_name)))
            for stages in stages_of(module, Options(**options))
            if entry is None or stages.written.sym_name in shown
        ]
    }


def _describe(stages: Stages) -> Entry:
    entry: Entry = {"name": stages.written.sym_name, "target": stages.target}
    if stages.target != "triton":
        entry["arch"] = arch_of(stages.lowered).name
    entry |= {"ub_bytes": 0, "workspace_bytes": 0}
    for topic in _topics():
        entry |= topic.describe(stages)
    return entry


def sections(entry: Entry) -> list[Section]:
    return [section for topic in _topics() for section in topic.render(entry)]
