"""The size query: how much workspace each call needs."""

from __future__ import annotations

from itertools import takewhile
from typing import NamedTuple

from tilec.dialects import tile
from tilec.dialects.func import Func, functions
from tilec.dialects.module import arch_of, target_of
from tilec.dialects.pto import tiles as pto
from tilec.dialects.workspace import Need
from tilec.driver.compiling import prepare
from tilec.driver.loading import Program, load_module
from tilec.ir.pass_manager import run_pipeline
from tilec.passes._tile_lowering import need_of
from tilec.targets import Options

INJECTION = "inject-tmp-buffer"
#: The ops that need workspace on some target, however their operands lie.
_APIS = (
    tile.Reduce, tile.FlatSum, tile.Broadcast, tile.Sorting, tile.Gather, tile.GatherMask,
    tile.Select, tile.Sigmoid, tile.Sin, tile.Cos, tile.Pow, tile.BitwiseXor, tile.Counted,
    tile.BilinearInterpolation,
)  # fmt: skip


class TmpBufferSize(NamedTuple):
    """The workspace of one call, in bytes. An arena may have any size from `minimum` up, and gains
    nothing beyond `preferred`."""

    function: str
    line: int
    op: str
    minimum: int
    preferred: int


def calls_of(function: Func) -> list[tuple[tile.Compute | pto.HasTmp, Need]]:
    """The calls that need workspace, and those of the library's APIs that happen to need none."""
    target, arch = target_of(function), arch_of(function)
    calls = (op for op in function.walk() if isinstance(op, tile.Compute | pto.HasTmp))
    needs = ((call, need_of(call, target, arch)) for call in calls)
    return [(call, need) for call, need in needs if need.pieces or isinstance(call, _APIS)]


def get_tmp_buffer_size(
    program: Program, target: str | None = None, *, arch: str | None = None
) -> list[TmpBufferSize]:
    """The workspace that each call of a program needs, in the order of the text.

    It does not look at the arenas that the calls have, so it also answers for a program that is
    refused because one of them is too short.
    """
    module = load_module(program, target=target, arch=arch)
    _, steps = prepare(module, Options())
    earlier = list(takewhile(lambda step: step.definition.name != INJECTION, steps))
    if earlier == steps:
        return []
    run_pipeline(module, earlier, verify_each=False)
    return [
        TmpBufferSize(function.sym_name, call.loc.line, call.name, need.minimum, need.preferred)
        for function in functions(module)
        for call, need in calls_of(function)
    ]
