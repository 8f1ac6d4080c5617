"""The routes from vector IR, which both Ascend targets share up to the printer."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tilec.dialects.module import Level, levels_in
from tilec.ir import Module
from tilec.ir.diagnostics import warn
from tilec.targets import Options, Route

#: `licm` takes the constant masks and indices out of loops, and `cse` then merges their copies.
TO_REGISTERS = ["vmi-to-vpto", "licm", "form-vecscopes", "cse"]
_FROM_VMI = ["order-copies", *TO_REGISTERS]

_Printer = Callable[[Module, Options], str]


def tile_pipeline(level: Level, lowering: Sequence[str], options: Options) -> list[str]:
    """From arrays or tiles to planned and synchronised calls, through a target's own `lowering`.

    Registers are chosen once the tiles have addresses, and sync once each access has its width.
    """
    passes = []
    if level is Level.ARRAY:
        passes.append("array-to-tile{registers=true}" if options.registers else "array-to-tile")
    if lowering:
        passes += ["expand-tiles", "split-cores", "prefetch-factors"]
    else:
        passes += ["inline-regions", "rotate-slots"]
    if options.registers:
        passes.append("tile-to-vmi" if options.fusion else "tile-to-vmi{fuse=false}")
    passes += ["inject-tmp-buffer", *lowering, "plan-memory"]
    if options.registers or level in (Level.MIXED, Level.MIXED_TILE):
        passes += TO_REGISTERS
    return [*passes, "insert-sync"]


def has_vectors(module: Module) -> bool:
    return bool(levels_in(module) & {Level.VMI, Level.VPTO})


def vector_routes(printer: _Printer, print_ir: _Printer | None = None) -> dict[Level, Route]:
    """The routes from the two vector levels to a target's printer.

    Register code that the user wrote is printed as it is. Where a memory barrier may be missing,
    that is only a warning.
    """

    def print_checked(module: Module, options: Options) -> str:
        from tilec.passes.vmi_to_vpto.barriers import insert_mem_bars

        for barrier in insert_mem_bars(module.clone()):
            message = f'a pto.mem_bar "{barrier.kind}" may be missing ahead of this op'
            warn(barrier.loc, f"{message}; 'tilec run' shows whether the accesses meet")
        return printer(module, options)

    return {
        Level.VMI: Route(lambda _: _FROM_VMI, printer, print_ir=print_ir),
        Level.VPTO: Route(
            lambda _: ["order-copies", "form-vecscopes"], print_checked, print_ir=print_ir
        ),
    }
