"""Compiles a file under the rules of PTOAS's `ptoas` command: its levels, its sync and its linkage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tilec.arch import A5
from tilec.dialects.func import Func, functions
from tilec.dialects.interfaces import Allocation, Binding, PipeOp, SyncOp
from tilec.dialects.module import LINKAGE, Level, arch_of, modules_in
from tilec.dialects.pto.pipes import ReserveBuffer, SlotOp
from tilec.driver.compiling import prepare
from tilec.ir import UNKNOWN, CompileError, Module, print_ir, verify
from tilec.ir.diagnostics import raise_together
from tilec.ir.pass_manager import Instrument, run_pipeline
from tilec.passes import parse_pipeline
from tilec.targets import Options, level_of

#: Any of these attributes makes a function an entry, which a host launches.
_ENTRY_KEYS = ("pto.entry", "pto.kernel", "pto.aicore", "hacc.entry")


@dataclass(frozen=True)
class PtoasOptions:
    #: At level 3 the file gives every address. Below that it gives none.
    level: int = 2
    #: The pass that orders the pipes, as `--pass` spells it, if there is one.
    sync: str | None = None
    #: "emitc" or "vpto". None leaves it to the module's `pto.backend`.
    backend: str | None = None
    fusion: bool = False
    emit_ir: bool = False


def assemble(module: Module, chosen: PtoasOptions, instruments: Sequence[Instrument] = ()) -> str:
    """The C++, or the IR, for a verified module whose target is pto."""
    _require_level(module, chosen.level)
    for function in functions(module):
        LINKAGE.set(function.attrs, _linkage(function))
    stated = {each.attrs.get("pto.backend") for each in modules_in(module)}
    on_registers = chosen.backend == "vpto" or (chosen.backend is None and "vpto" in stated)
    has_tiles = level_of(module) in (Level.PTO, Level.MIXED)
    if on_registers and has_tiles and arch_of(module) is not A5:
        raise module.error("is for a2a3, where the vpto backend needs 'pto.ub.*'; use emitc")
    if chosen.fusion and not on_registers:
        raise CompileError(UNKNOWN, "--enable-op-fusion needs --pto-backend=vpto")
    options = (
        Options(registers=True, fusion=chosen.fusion) if on_registers and has_tiles else Options()
    )
    is_all_tiles = level_of(module) is Level.PTO and not on_registers
    route, steps = prepare(module, options, finish=not chosen.emit_ir)
    for number, step in enumerate(steps):
        if step.definition.name == "insert-sync" and (chosen.sync or is_all_tiles):
            steps[number : number + 1] = parse_pipeline(chosen.sync or "")
            if not chosen.sync:
                _warn_of_no_sync(module)
            break
    run_pipeline(module, steps, verify_each=False, instruments=instruments)
    verify(module)
    if not chosen.emit_ir:
        return route.print(module, options)
    for function in functions(module):
        LINKAGE.set(function.attrs, None)
    return route.print_ir(module, options) if route.print_ir else print_ir(module)


def _linkage(function: Func) -> str | None:
    if any(key in function.attrs for key in _ENTRY_KEYS):
        return "entry"
    return None if function.sym_visibility == "private" else "device"


def _require_level(module: Module, level: int) -> None:
    errors: list[CompileError] = []
    for op in module.walk():
        if isinstance(op, Allocation) and op.level == Level.PTO:
            is_placed = op.is_pinned
        elif isinstance(op, ReserveBuffer):
            is_placed = not op.auto
        elif isinstance(op, Binding) and not isinstance(op, SlotOp):
            is_placed = True
        else:
            continue
        if is_placed and level < 3:
            errors.append(op.error("gives an address, which needs --pto-level=level3"))
        elif level == 3 and not is_placed:
            errors.append(
                op.error("has no address, but at --pto-level=level3 the file gives them all")
            )
    raise_together(errors)


def _warn_of_no_sync(module: Module) -> None:
    for function in functions(module):
        if len({op.runs_on() for op in function.find(PipeOp)}) > 1 and not function.find(SyncOp):
            function.warn("uses several pipes, and nothing orders them; give --enable-insert-sync")
