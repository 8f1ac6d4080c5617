"""`tilec check`: a kernel as written against the same kernel lowered, and the pass at fault."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from importlib.util import find_spec
from itertools import chain
from typing import Any

from tilec.dialects import block
from tilec.dialects.func import Func, functions, kernels, reachable_ops
from tilec.dialects.scf import If, yielded
from tilec.driver.comparing import finite_shares, first_difference, require_comparable
from tilec.driver.compiling import lower_in_place, prepare
from tilec.driver.coverage import Coverage, Path
from tilec.driver.exploring import Explorer
from tilec.driver.invention import Inventor, NeedsArgument, spell_arguments
from tilec.driver.joining import join_halves
from tilec.driver.launch import Launch, Outcome
from tilec.driver.loading import Program, load_module, parse
from tilec.driver.pins import Pins
from tilec.driver.running import find_kernel, prepare_launch, record_blocks
from tilec.ir import CompileError, Module
from tilec.ir.diagnostics import count
from tilec.ir.pass_manager import run_pipeline
from tilec.sim import Trap
from tilec.sim.interpreter import TooLong
from tilec.targets import Options, level_of, targets_for

AS_WRITTEN = "as written"
#: The ops that lowered code may execute in a run that looks for a path. Triton's interpreter is far
#: slower than the simulator, so a run that is meant for it may take fewer.
_SEARCH_STEPS, _BLIND_STEPS = 300_000, 30_000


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
    #: What went wrong or, for a check that passed, what it could not try.
    detail: str = ""
    error: CompileError | None = None
    #: The first pass whose output traps or gives other values.
    culprit: str | None = None
    #: What each argument was in the first run, and how each later run differed, in words.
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

    With no `args`, it varies the data until each branch and each loop's second trip has run.
    A verdict is true unless it failed, so `all(check(...))` asks whether everything passed. Only a
    program that does not parse or verify raises. The other parameters are those of `run`.
    """
    module = join_halves(load_module(program, arch=arch))
    targets = [targets] if isinstance(targets, str) else targets
    candidates = kernels(module) if entry is None and args is None else []
    verdicts = []
    for kernel in candidates or [find_kernel(module, entry)]:
        record_blocks(kernel, blocks)
        try:
            job = _Check(Launch(kernel, [], (), blocks, max_steps, is_traced=True), args, seed)
            chosen, alone = targets or targets_for(level_of(module)), _alone(module, kernel)
            if options.get("registers") and not targets:
                chosen = [each for each in chosen if each != "triton"]
            lowerings = [_Lowering(alone, kernel, each, Options(**options)) for each in chosen]
            for each in lowerings:
                each.start()
            verdicts += job.run(lowerings)
        except CompileError as error:
            verdicts.append(_failed(kernel.sym_name, AS_WRITTEN, error))
    return verdicts


def _alone(module: Module, kernel: Func) -> Module:
    """A copy with only the kernel and what it calls, so that no other kernel slows or fails it."""
    needed, copy = set(reachable_ops(kernel)), module.clone()
    for original, function in zip(functions(module), functions(copy), strict=True):
        if original not in needed:
            function.erase()
    return copy


def _failed(kernel: str, target: str, error: CompileError) -> Verdict:
    kinds = {Mismatch: Status.MISMATCH, NeedsArgument: Status.NEEDS_ARGUMENT}
    status = Status.TRAP if isinstance(error, Trap) else kinds.get(type(error), Status.ERROR)
    first = error.diagnostics[0]
    detail = f"line {first.loc.line}: {first.message}"
    detail = detail if len(detail) <= 100 else detail[:97] + "..."
    return Verdict(kernel, target, status, detail, error)


def _preferring(variant: str, module: Module, name: str) -> Func:
    """The kernel, with that variant first in each launch, which is the one that the simulator runs."""
    function = find_kernel(module, name)
    for each in function.find(block.Kernel):
        if each.variant == variant and each.prev is not None:
            each.launch.body.insert(each, each.launch.body.first)
    return function


class _Check:
    """The runs of one kernel. Each is compared as soon as it is made, so that few are in memory."""

    def __init__(self, template: Launch, args: Sequence[Any] | None, seed: int) -> None:
        self.kernel = kernel = template.kernel
        self.coverage, self.pins = Coverage(kernel), Pins(kernel)
        self.explorer: Explorer | None = None
        if args is None:
            inventor = Inventor(template, seed)
            trial = inventor.first()
            self.first, self.explorer = trial.launch, Explorer(inventor, trial, self.coverage)
        else:
            given = prepare_launch(kernel, args, template.blocks, seed, template.max_steps)
            self.first = replace(given, is_traced=True)
            self.first.expected = self.first.run(kernel)
        origins = zip(kernel.args, self.first.origins, strict=False)
        self.described = [f"{argument}: {origin}" for argument, origin in origins]
        self.has_output = False
        #: For each output of floats, whether any run gave it a finite number.
        self.is_finite: dict[int, bool] = {}

    def run(self, lowerings: list[_Lowering]) -> list[Verdict]:
        self._compare(self.first, lowerings)
        if explorer := self.explorer:
            for launch in chain(explorer.variations(), explorer.launches_for(self.coverage)):
                self._compare(launch, lowerings)
            for each in lowerings:
                for launch, most_steps in self._launches_for(each, explorer):
                    try:
                        self._compare(launch, [each], most_steps)
                    except TooLong:
                        explorer.spend(most_steps)
                    if each.failure is not None:
                        break
        written = Verdict(self.kernel.sym_name, AS_WRITTEN, Status.OK, self._remarks())
        lowered = (each.verdict(self._remark_on(each)) for each in lowerings)
        return [replace(written, arguments=self.described), *lowered]

    def _launches_for(
        self, lowering: _Lowering, explorer: Explorer
    ) -> Iterator[tuple[Launch, int]]:
        if lowering.failure is None:
            for coverage in lowering.coverages.values():
                yield from ((each, _SEARCH_STEPS) for each in explorer.launches_for(coverage))
            if lowering.runs_printed_code:
                yield from ((each, _BLIND_STEPS) for each in explorer.blind_launches())

    def _compare(self, launch: Launch, lowerings: list[_Lowering], most_steps: int = 0) -> None:
        wanted = launch.expected
        assert wanted is not None
        self.coverage.add(wanted.trace)
        self.pins.warn_of_overlaps(wanted.trace)
        self.has_output |= wanted.written or bool(wanted.returned)
        for number, share in finite_shares(launch.values, wanted).items():
            self.is_finite[number] = self.is_finite.get(number, False) or share > 0
        outcomes = [
            wanted,
            *(got for each in lowerings for got in each.compare(launch, most_steps)),
        ]
        if self.explorer:
            for outcome in outcomes:
                self.explorer.record(launch, outcome.trace)
            if launch is not self.first:
                self.described.append(f"then with {self.explorer.changes_in(launch)}")

    def _remarks(self) -> str:
        remarks = [] if self.has_output else ["it wrote nothing to compare"]
        outputs = (*self.kernel.args, *yielded(self.kernel.body))
        if lost := [str(outputs[n]) for n, finite in self.is_finite.items() if not finite]:
            remarks.append(f"only NaN or infinity was compared in {', '.join(lost)}")
        return "; ".join(filter(None, [*remarks, self._unreached(self.coverage.missed())]))

    def _remark_on(self, lowering: _Lowering) -> str:
        coverages = lowering.coverages.values()
        remark = self._unreached(
            [p for each in coverages for p in each.missed_beyond(self.coverage)]
        )
        return remark and f"in the lowered code, {remark}"

    def _unreached(self, paths: list[Path]) -> str:
        obstacles = self.explorer.obstacles if self.explorer else {}
        names = [
            f"{path} ({obstacles[path]})" if path in obstacles else str(path)
            for path in paths
            if path.name or (path in obstacles and isinstance(path.fork, If))
        ]
        names = list(dict.fromkeys(names))
        names[3:] = [count(len(names) - 3, "other path")] if len(names) > 3 else []
        return f"never ran {', '.join(names)}" if names else ""


@dataclass
class _Lowering:
    """A kernel lowered for one target, and how it has fared so far."""

    module: Module
    kernel: Func
    target: str
    options: Options
    failure: Verdict | None = None
    #: What has run of each variant that the simulator runs, by its name, and of the whole under "".
    coverages: dict[str, Coverage] = field(default_factory=dict)
    _first_steps: int = 0

    def start(self) -> None:
        name = self.kernel.sym_name
        try:
            self._lowered = parse(self.module, target=self.target)
            self._route = lower_in_place(self._lowered, self.options)
            lowered = find_kernel(self._lowered, name)
        except CompileError as error:
            self.failure = _failed(name, self.target, error)
            return
        for variant in dict.fromkeys(each.variant for each in lowered.find(block.Kernel)):
            self.coverages[variant] = Coverage(_preferring(variant, self._lowered.clone(), name))
        if not self._lacks_torch:
            self.coverages[""] = Coverage(lowered)

    @property
    def _lacks_torch(self) -> bool:
        return self.target == "triton" and not (find_spec("torch") and find_spec("triton"))

    @property
    def runs_printed_code(self) -> bool:
        return self._route.execute is not None and not self._lacks_torch

    def compare(self, launch: Launch, most_steps: int) -> Iterator[Outcome]:
        """Runs each variant, and yields the outcomes that agree with the kernel as written.

        With `most_steps`, a run that is longer than that, and far longer than the first, raises
        `TooLong` and is no failure.
        """
        if most_steps:
            launch = replace(launch, max_steps=max(most_steps, 4 * self._first_steps))
        for variant, coverage in self.coverages.items():
            if self.failure is not None:
                return
            try:
                function = coverage.function
                got = (
                    launch.run(function)
                    if variant
                    else launch.run_lowered(function, self._route, self.options)
                )
                self._require_equal(launch, got)
            except (Trap, Mismatch) as error:
                if most_steps and isinstance(error, TooLong):
                    raise
                self.failure = self._blame(launch, variant, error)
            except CompileError as error:
                self.failure = _failed(self.kernel.sym_name, self.target, error)
            else:
                coverage.add(got.trace)
                self._first_steps = self._first_steps or len(got.trace)
                yield got

    def verdict(self, remark: str) -> Verdict:
        if self.failure is not None:
            return self.failure
        try:
            self._route.print(self._lowered, self.options)  # Last: only a run can tell the culprit.
        except CompileError as error:
            return _failed(self.kernel.sym_name, self.target, error)
        unrun = "the printed module needs torch and triton to run" * self._lacks_torch
        return Verdict(
            self.kernel.sym_name, self.target, Status.OK, "; ".join(filter(None, [remark, unrun]))
        )

    def _require_equal(self, launch: Launch, got: Outcome) -> None:
        assert launch.expected is not None
        require_comparable(self.kernel, got.returned)
        sides = [[*each, *each.returned] for each in (launch.expected, got)]
        if difference := first_difference(self.kernel, *sides):
            raise Mismatch(self.kernel.loc, f"lowered for {self.target}, {difference}")

    def _blame(self, launch: Launch, variant: str, error: CompileError) -> Verdict:
        culprit = self._culprit(launch, variant)
        blame = (
            f"the first pass at fault is '{culprit}'" if culprit else "the printed code is at fault"
        )
        blame += variant and f", in the variant '{variant}'"
        error.note(self.kernel.loc, f"for {self.target}, {blame}")
        if launch.choices:
            error.note(self.kernel.loc, f"the arguments were made up: {spell_arguments(launch)}")
        failure = _failed(self.kernel.sym_name, self.target, error)
        return replace(failure, detail=blame, culprit=culprit)

    def _culprit(self, launch: Launch, variant: str) -> str | None:
        """Runs the IR after each pass. Before sync is inserted, it runs in program order."""
        module = parse(self.module, target=self.target)
        route, steps = prepare(module, self.options)
        for step in steps:
            try:
                run_pipeline(module, [step])
                self._require_equal(
                    launch, launch.run(_preferring(variant, module, self.kernel.sym_name))
                )
            except CompileError:
                return step.definition.name
        if route.execute is not None:
            return None
        # Only the strict run fails, so the kernel has no sync at all.
        names = [step.definition.name for step in steps]
        return "insert-sync" if "insert-sync" in names else names[-1] if names else None
