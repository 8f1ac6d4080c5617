"""The routes to ascendc."""

from __future__ import annotations

from functools import partial

from tilec.dialects.module import Level
from tilec.ir import Module
from tilec.targets import Options, Route
from tilec.targets.vectors import has_vectors, tile_pipeline, vector_routes


def _print_calls(module: Module, options: Options) -> str:
    from tilec.targets.ascendc.calls import print_calls

    if has_vectors(module):
        from tilec.targets.ascendc.mixed import print_mixed

        return print_mixed(module, options)
    return print_calls(module, options)


def _print_registers(module: Module, options: Options) -> str:
    from tilec.targets.ascendc.registers import print_registers

    return print_registers(module, options)


ROUTES: dict[Level, Route] = {
    **{
        level: Route(partial(tile_pipeline, level, ["tile-to-ascendc"]), _print_calls)
        for level in (Level.ARRAY, Level.TILE, Level.ASC, Level.MIXED_TILE)
    },
    **vector_routes(_print_registers),
}
