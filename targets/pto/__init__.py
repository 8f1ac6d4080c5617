"""The routes to pto."""

from __future__ import annotations

from tilec.dialects.module import Level
from tilec.ir import Module, print_ir
from tilec.targets import Options, Route
from tilec.targets.vectors import TO_REGISTERS, vector_routes

_FINISH = ["plan-memory", "insert-sync"]
_FROM_TILES = ["expand-tiles", "inject-tmp-buffer", "tile-to-pto", *_FINISH]
#: Registers are chosen once the tiles have addresses, and sync once each access has its width.
_MIXED = ["inject-tmp-buffer", "plan-memory", *TO_REGISTERS, "insert-sync"]


def _print_tiles(module: Module, options: Options) -> str:
    from tilec.targets.pto.calls import print_tiles

    return print_tiles(module, options)


def _print_ir(module: Module, options: Options) -> str:
    from tilec.targets.pto.placeholders import print_with_placeholders

    return print_with_placeholders(module, options)


def _print_registers(module: Module, options: Options) -> str:
    from tilec.targets.pto.registers import print_registers

    return print_registers(module, options)


def _print_register_ir(module: Module, options: Options) -> str:
    from tilec.passes.legalize_vpto import legalize_vpto

    legalize_vpto(module)
    return print_ir(module)


def _print_mixed(module: Module, options: Options) -> str:
    from tilec.targets.pto.calls import print_tiles
    from tilec.targets.pto.mixed import MixedEmitter

    return print_tiles(module, options, MixedEmitter)


def _print_mixed_ir(module: Module, options: Options) -> str:
    from tilec.passes.legalize_vpto import legalize_vpto

    legalize_vpto(module)
    return _print_ir(module, options)


ROUTES: dict[Level, Route] = {
    Level.ARRAY: Route(lambda _: ["array-to-tile", *_FROM_TILES], _print_tiles, print_ir=_print_ir),
    Level.TILE: Route(lambda _: _FROM_TILES, _print_tiles, print_ir=_print_ir),
    Level.PTO: Route(lambda _: ["inject-tmp-buffer", *_FINISH], _print_tiles, print_ir=_print_ir),
    Level.MIXED: Route(lambda _: _MIXED, _print_mixed, print_ir=_print_mixed_ir),
    **vector_routes(_print_registers, _print_register_ir),
}
