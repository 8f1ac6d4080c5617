"""Conversions. The library has few, so most are a chain of them in which only one step rounds."""

from __future__ import annotations

from functools import cache
from itertools import pairwise

from tilec.arch import A2A3, Arch
from tilec.dialects import asc, tile
from tilec.dialects.workspace.overlap import Overlap, clashes
from tilec.ir.types import FloatType, IntegerType, ScalarType, bf16, f32, signless
from tilec.passes.tile_to_ascendc.calls import LOWERINGS, Calls
from tilec.passes.tile_to_ascendc.elementwise import pass_through


def _holds(wide: ScalarType, narrow: ScalarType) -> bool:
    """Whether every value of `narrow` is one of `wide`."""
    if isinstance(narrow, FloatType):
        return wide is f32 and narrow.width < wide.width
    assert isinstance(narrow, IntegerType)
    if isinstance(wide, FloatType):
        return narrow.width <= wide.mantissa_bits + 1
    assert isinstance(wide, IntegerType)
    return narrow.width < wide.width and (narrow.is_unsigned or not wide.is_unsigned)


@cache
def cast_path(source: ScalarType, result: ScalarType, arch: Arch) -> tuple[ScalarType, ...] | None:
    """The fewest types that lead from `source` to `result` and round only once, both included.
    Where both archs have a path, they take the same."""
    if arch is not A2A3 and (common := cast_path(source, result, A2A3)):
        return common

    def is_harmless(path: tuple[ScalarType, ...]) -> bool:
        step, is_whole = path[-1], any(isinstance(each, IntegerType) for each in path)
        # A whole number that a step would round or saturate is out of the result's range anyway.
        if isinstance(result, IntegerType):
            covers_result = _holds(step, result)
        else:
            covers_result = step is f32 and result is not bf16
        return _holds(step, source) or (is_whole and covers_result)

    paths: list[tuple[ScalarType, ...]] = [(source,)]
    for path in paths:
        for before, after in asc.casts_on(arch):
            if before is path[-1] and after is result:
                return (*path, after)
            if before is path[-1] and after not in path and is_harmless((*path, after)):
                paths.append((*path, after))
    return None


@LOWERINGS
def cast(op: tile.Cast, calls: Calls) -> None:
    source, result = signless(op.src.type.element), signless(op.element)
    if source is result:
        if isinstance(result, FloatType) and result.size == 1:
            # Lower it as a copy, which for FP8 may take a detour through integers.
            calls.compute(tile.Copy(op.src, dst=op.dst))
        else:
            pass_through(op, calls)
        return
    if (path := cast_path(source, result, calls.arch)) is None:
        raise calls.unsupported(op, f"no casts lead from {source} to {result} exactly")
    modes = asc.casts_on(calls.arch)[path[-2], result]
    if modes and op.rounding not in modes:
        raise calls.unsupported(op, f"it rounds to {result} only with '{modes[0]}'")
    steps = [calls.like(f"via{number}", op.dst, each) for number, each in enumerate(path[1:-1])]
    with calls.result(not steps and clashes(op, Overlap.EXACT)) as dst:
        for before, after in pairwise([op.src, *steps, dst]):
            calls.cast(after, before, op.rounding)
