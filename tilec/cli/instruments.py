"""What `tilec-opt` shows around each pass: the IR, the time and the number of ops."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from tilec.cli.terminal import say
from tilec.ir import CompileError, Module
from tilec.ir.pass_manager import Step


@dataclass
class Dumps:
    """Prints the IR to standard error, before and after the passes that are named."""

    spell: Callable[[Module], str]
    before: Sequence[str]
    after: Sequence[str]
    only_on_change: bool
    only_on_failure: bool

    def _show(self, heading: str, step: Step, text: str) -> None:
        name = step.definition.name
        title = "".join(
            word.upper() if word in ("cse", "licm") else word.title() for word in name.split("-")
        )
        say(f"// -----// IR Dump {heading.format(title)} ({name}) //----- //\n{text}")

    @contextmanager
    def __call__(self, step: Step, module: Module) -> Iterator[None]:
        name = step.definition.name
        wanted = name in self.after and not self.only_on_failure
        earlier = (
            self.spell(module) if name in self.before or (wanted and self.only_on_change) else ""
        )
        if name in self.before:
            self._show("Before {}", step, earlier)
        try:
            yield
        except CompileError:
            if self.only_on_failure or name in self.after:
                self._show("After {} Failed", step, self.spell(module))
            raise
        if wanted and ((text := self.spell(module)) != earlier or not self.only_on_change):
            self._show("After {}", step, text)


def _banner(title: str) -> str:
    rule = f"==={'-' * 73}==="
    return f"{rule}\n{f'... {title} ...':^79}".rstrip() + f"\n{rule}"


class Timer:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - start

    @contextmanager
    def __call__(self, step: Step, _: Module) -> Iterator[None]:
        with self.phase(step.definition.name):
            yield

    def __str__(self) -> str:
        total = sum(self.seconds.values())
        lines = [_banner("Execution time report"), f"  Total Execution Time: {total:.4f} seconds\n"]
        lines.append("  ----Wall Time----  ----Name----")
        for name, seconds in [*self.seconds.items(), ("Total", total)]:
            lines.append(f"  {seconds:8.4f} ({100 * seconds / (total or 1):5.1f}%)  {name}")
        return "\n".join(lines)


class Statistics:
    def __init__(self) -> None:
        self.lines: list[str] = []

    @contextmanager
    def __call__(self, step: Step, module: Module) -> Iterator[None]:
        before = len(module.walk())
        yield
        self.lines.append(
            f"{step.definition.name}: {before} ops before, {len(module.walk())} after"
        )

    def __str__(self) -> str:
        return "\n".join([_banner("Pass statistics report"), *self.lines])
