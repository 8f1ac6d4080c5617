"""The routes to pto."""

from __future__ import annotations

from functools import partial

from tilec.dialects.module import Level
from tilec.ir import Module, print_ir
from tilec.targets import Options, Route
from tilec.targets.vectors import has_vectors, tile_pipeline, vector_routes


def _print_tiles(module: Module, options: Options) -> str:
    from tilec.targets.pto.calls import print_tiles

    if not has_vectors(module):
        return print_tiles(module, options)
    from tilec.targets.pto.mixed import TileAndCceEmitter

    return print_tiles(module, options, TileAndCceEmitter)


def _print_ir(module: Module, options: Options) -> str:
    from tilec.passes.legalize_pto import legalize_pto

    if has_vectors(module):
        from tilec.passes.legalize_vpto import legalize_vpto

        legalize_vpto(module)
    legalize_pto(module)
    return print_ir(module)


def _print_registers(module: Module, options: Options) -> str:
    from tilec.targets.pto.registers import print_registers

    return print_registers(module, options)


def _print_register_ir(module: Module, options: Options) -> str:
    from tilec.passes.legalize_vpto import legalize_vpto

    legalize_vpto(module)
    return print_ir(module)


def _route(level: Level, *lowering: str) -> Route:
    return Route(partial(tile_pipeline, level, lowering), _print_tiles, print_ir=_print_ir)


ROUTES: dict[Level, Route] = {
    **{each: _route(each, "tile-to-pto") for each in (Level.ARRAY, Level.TILE, Level.MIXED_TILE)},
    **{each: _route(each) for each in (Level.PTO, Level.MIXED)},
    **vector_routes(_print_registers, _print_register_ir),
}
