"""Runs passes, and a target's whole route."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from tilec.arch import A5
from tilec.dialects.func import Func
from tilec.dialects.module import ARCH, TARGET, Level, arch_of, levels_in, modules_in, target_of
from tilec.dialects.scf import ExecuteRegion, While
from tilec.driver.loading import Program, load_module, parse
from tilec.ir import UNKNOWN, CompileError, Module, print_ir, verify
from tilec.ir.collector import collecting_rarely
from tilec.ir.pass_manager import Instrument, Step, run_pipeline
from tilec.passes import parse_pipeline
from tilec.targets import Options, Route, find_route


def optimize(
    program: Program,
    passes: str | Iterable[str] = (),
    *,
    target: str | None = None,
    arch: str | None = None,
) -> Module:
    """Runs passes, each spelled as for `tilec-opt --pass`, and returns the new module."""
    module = parse(program, target=target, arch=arch)
    run_pipeline(module, parse_pipeline(passes if isinstance(passes, str) else ",".join(passes)))
    return module


def prepare(module: Module, options: Options, *, finish: bool = True) -> tuple[Route, list[Step]]:
    """Chooses the route of a verified module, and records the target and the arch in it.

    Without `finish`, the passes stop where `--emit=ir` does.
    """
    _require_only_functions(module)
    _share_settings(module)
    target = target_of(module)
    route = find_route(module, target)
    _check_registers(module, target, options)
    _refuse_open_loops_of_arrays(module)
    TARGET.set(module.attrs, target)
    if target != "triton":
        ARCH.set(module.attrs, arch_of(module).name)
    passes = route.pipeline(options) + (route.finish(options) if finish else [])
    if module.find(ExecuteRegion):
        passes.insert(0, "inline-regions")
    return route, parse_pipeline(",".join(passes))


def _check_registers(module: Module, target: str, options: Options) -> None:
    if not options.fusion and not options.registers:
        raise CompileError(UNKNOWN, "--no-fusion needs --registers")
    if options.registers and target == "triton":
        raise CompileError(UNKNOWN, "--registers is for --target=pto or ascendc, not for triton")
    if options.registers and (arch := arch_of(module)) is not A5:
        raise CompileError(
            module.loc, f"--registers needs --arch={A5.name}: {arch.name} has no vector registers"
        )


def _refuse_open_loops_of_arrays(module: Module) -> None:
    loops = module.find(While)
    if loops and Level.ARRAY in levels_in(module):
        raise loops[0].error(
            "cannot be lowered from the array level, where each loop needs a known number of "
            "trips; use 'scf.for' with a bound, and 'scf.if' in it"
        )


def _share_settings(module: Module) -> None:
    """Makes the target and the arch that a nested module states hold for the whole file.

    All the modules are printed as one file, so two that disagree are an error.
    """
    for attribute in (TARGET, ARCH):
        for nested in modules_in(module)[1:]:
            outer, inner = attribute.get(module.attrs), attribute.get(nested.attrs)
            if outer and inner and outer != inner:
                raise nested.error(f"has {attribute.key} = {inner}, but the file is for {outer}")
            attribute.set(module.attrs, outer or inner)


def _require_only_functions(module: Module) -> None:
    for op in module.body:
        if isinstance(op, Module):
            _require_only_functions(op)
        elif not isinstance(op, Func):
            raise op.error("stands outside any function, so it cannot be compiled")


@collecting_rarely()
def lower_in_place(
    module: Module, options: Options, instruments: Sequence[Instrument] = (), *, finish: bool = True
) -> Route:
    route, steps = prepare(module, options, finish=finish)
    run_pipeline(module, steps, verify_each=False, instruments=instruments)
    verify(module)
    return route


def lower(
    program: Program, target: str | None = None, *, arch: str | None = None, **options: Any
) -> Module:
    """The IR that `--emit=ir` prints. `options` are those of `compile`."""
    module = load_module(program, target=target, arch=arch)
    lower_in_place(module, Options(**options), finish=False)
    return module


@collecting_rarely()
def compile(
    program: Program,
    target: str | None = None,
    *,
    arch: str | None = None,
    emit: str = "source",
    **options: Any,
) -> str:
    """Compiles for `target`, and returns the source, or with `emit="ir"` the lowered IR.
    `emit="python"` gives a module that builds the source and launches it on torch_npu tensors.

    `options` are the flags of `tilec compile`: `schedule`, `num_warps`, `max_num_configs`,
    `runtime` and `launcher`. `launcher="python"` is another way to say `emit="python"`.
    """
    if emit not in ("source", "ir", "python"):
        raise CompileError(UNKNOWN, f"emit must be 'source', 'ir' or 'python', not '{emit}'")
    if options.get("launcher") == "python" and emit == "source":
        emit = "python"
    module, chosen = load_module(program, target=target, arch=arch), Options(**options)
    if emit == "python" and target_of(module) != "triton":
        from tilec.targets.torch_npu import print_module

        written, chosen = module.clone(), replace(chosen, launcher=True)
        source = lower_in_place(module, chosen).print(module, chosen)
        return print_module(written, module, source)
    route = lower_in_place(module, chosen, finish=emit != "ir")
    if emit != "ir":
        return route.print(module, chosen)
    return route.print_ir(module, chosen) if route.print_ir else print_ir(module)
