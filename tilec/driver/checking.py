"""`tilec check`: a kernel as written against the same kernel lowered, and the pass at fault."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from importlib.util import find_spec
from typing import Any

from tilec.dialects.func import Func, kernels
from tilec.driver.comparing import first_difference
from tilec.driver.compiling import lower_in_place, prepare
from tilec.driver.invention import NeedsArgument
from tilec.driver.launch import Launch
from tilec.driver.loading import Program, parse
from tilec.driver.running import find_kernel, prepare_launch, record_blocks
from tilec.ir import CompileError, Module
from tilec.ir.pass_manager import run_pipeline
from tilec.sim import Trap
from tilec.targets import Options, level_of, targets_for

AS_WRITTEN = "as written"


class Status(StrEnum):
    OK = "ok"
    MISMATCH = "mismatch"
    TRAP = "trap"
    #: It does not compile, or the simulator cannot run it.
    ERROR = "error"
    NEEDS_ARGUMENT = "needs --arg"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Verdict:
    """The result of one kernel on one target."""

    kernel: str
    target: str
    status: Status
    detail: str = ""
    error: CompileError | None = None
    #: The first pass whose output traps or gives other values.
    culprit: str | None = None
    #: What each argument was, in words.
    arguments: Sequence[str] = field(default=())

    def __bool__(self) -> bool:
        return self.status in (Status.OK, Status.SKIPPED)


class Mismatch(CompileError):
    """Lowering changed a kernel's results."""


def check(
    program: Program,
    args: Sequence[Any] | None = None,
    *,
    targets: Sequence[str] | None = None,
    arch: str | None = None,
    entry: str | None = None,
    blocks: int | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    **options: Any,
) -> list[Verdict]:
    """Runs each kernel as written and lowered for each target, on the same data.

    A verdict is true unless it failed, so `all(check(...))` asks whether everything passed. Only a
    program that does not parse or verify raises. The other parameters are those of `run`.
    """
    module = parse(program, arch=arch)
    targets = [targets] if isinstance(targets, str) else targets
    candidates = kernels(module) if entry is None and args is None else []
    verdicts = []
    for kernel in candidates or [find_kernel(module, entry)]:
        name = kernel.sym_name
        record_blocks(kernel, blocks)
        try:
            launch = prepare_launch(kernel, args, blocks, seed, max_steps)
            wanted = launch.expected or launch.run(kernel)
            chosen = targets or targets_for(level_of(module))
        except CompileError as error:
            verdicts.append(_failed(name, AS_WRITTEN, error))
            continue
        detail = "" if wanted.written or wanted.returned else "it wrote nothing to compare"
        described = [
            f"{each}: {origin}" for each, origin in zip(kernel.args, launch.origins, strict=False)
        ]
        verdicts.append(Verdict(name, AS_WRITTEN, Status.OK, detail, arguments=described))
        for target in chosen:
            if (
                target == "triton"
                and not targets
                and not (find_spec("torch") and find_spec("triton"))
            ):
                verdicts.append(Verdict(name, target, Status.SKIPPED, "needs torch and triton"))
            else:
                verdicts.append(
                    _Comparison(
                        module, kernel, launch, wanted, target, Options(**options)
                    ).verdict()
                )
    return verdicts


def _failed(kernel: str, target: str, error: CompileError) -> Verdict:
    kinds = {Trap: Status.TRAP, Mismatch: Status.MISMATCH, NeedsArgument: Status.NEEDS_ARGUMENT}
    first = error.diagnostics[0]
    detail = f"line {first.loc.line}: {first.message}"
    detail = detail if len(detail) <= 100 else detail[:97] + "..."
    return Verdict(kernel, target, kinds.get(type(error), Status.ERROR), detail, error)


@dataclass
class _Comparison:
    module: Module
    kernel: Func
    launch: Launch
    wanted: Any
    target: str
    options: Options

    def verdict(self) -> Verdict:
        name = self.kernel.sym_name
        try:
            lowered = parse(self.module, target=self.target)
            route = lower_in_place(lowered, self.options)
            kernel = find_kernel(lowered, name)
            self._compare(self.launch.run_lowered(kernel, route, self.options))
            route.print(lowered, self.options)  # Last, because only a run can tell the culprit.
        except (Trap, Mismatch) as error:
            culprit = self._culprit()
            blame = (
                f"the first pass at fault is '{culprit}'"
                if culprit
                else "the printed code is at fault"
            )
            error.note(self.kernel.loc, f"for {self.target}, {blame}")
            return replace(_failed(name, self.target, error), detail=blame, culprit=culprit)
        except CompileError as error:
            return _failed(name, self.target, error)
        return Verdict(name, self.target, Status.OK)

    def _compare(self, got: Any) -> None:
        sides = [[*each, *each.returned] for each in (self.wanted, got)]
        if difference := first_difference(self.kernel, *sides):
            raise Mismatch(self.kernel.loc, f"lowered for {self.target}, {difference}")

    def _culprit(self) -> str | None:
        """Runs the IR after each pass. Before sync is inserted, it runs in program order."""
        module = parse(self.module, target=self.target)
        route, steps = prepare(module, self.options)
        for step in steps:
            try:
                run_pipeline(module, [step])
                self._compare(self.launch.run(find_kernel(module, self.kernel.sym_name)))
            except CompileError:
                return step.definition.name
        if route.execute is not None:
            return None
        # Only the strict run fails, so the kernel has no sync at all.
        names = [step.definition.name for step in steps]
        return "insert-sync" if "insert-sync" in names else names[-1] if names else None
