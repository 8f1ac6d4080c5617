"""The routes to ascendc."""

from __future__ import annotations

from tilec.dialects.module import Level
from tilec.ir import Module
from tilec.targets import Options, Route
from tilec.targets.vectors import vector_routes

_FROM_TILES = ["expand-tiles", "inject-tmp-buffer", "tile-to-ascendc", "plan-memory", "insert-sync"]


def _print_calls(module: Module, options: Options) -> str:
    from tilec.targets.ascendc.calls import print_calls

    return print_calls(module, options)


def _print_registers(module: Module, options: Options) -> str:
    from tilec.targets.ascendc.registers import print_registers

    return print_registers(module, options)


ROUTES: dict[Level, Route] = {
    Level.ARRAY: Route(lambda _: ["array-to-tile", *_FROM_TILES], _print_calls),
    Level.TILE: Route(lambda _: _FROM_TILES, _print_calls),
    Level.ASC: Route(lambda _: _FROM_TILES, _print_calls),
    **vector_routes(_print_registers),
}
