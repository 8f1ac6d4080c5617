"""Prints planned `pto.t*` IR as `ptoas` reads it.

When the addresses are given, `ptoas` adds no tile of its own, and wants some calls to have a `tmp`
even where the library leaves it untouched. Each of those gets a tile above all the others.
"""

from __future__ import annotations

from tilec.analysis.effects import Effects
from tilec.arch import A2A3, BLOCK_BYTES, Arch, Space
from tilec.dialects.func import Func
from tilec.dialects.module import arch_of
from tilec.dialects.pto import tiles as pto
from tilec.ir import Builder, Module, print_ir
from tilec.ir.types import FloatType
from tilec.targets import Options


def print_with_placeholders(module: Module, options: Options) -> str:
    for function in module.find(Func):
        _add_placeholders(function)
    return print_ir(module)


def _add_placeholders(function: Func) -> None:
    calls = [op for op in function.find(pto.HasTmp) if op.tmp is None]
    if not calls:
        return
    arch = arch_of(function)
    address, limit = _end_of_tiles(function), arch.memories[Space.UB].safe_size
    for call in calls:
        if wanted := _wanted(call, arch):
            call.tmp, type = wanted
            if address + type.nbytes <= limit and None not in type.valid and not type.shape_fault:
                unused = pto.AllocTile(result=type)
                call.tmp = Builder.before(call).value(unused, "unused")
                unused.place(address)
                address += type.nbytes


def _wanted(call: pto.HasTmp, arch: Arch) -> tuple[pto.Tile, pto.TileType] | None:
    """The operand that stands in if UB is full, and the smallest type that `ptoas` accepts."""
    match call:
        case pto.RowReduction() | pto.TTrans() if arch is A2A3:
            element = call.src.type.element
            return call.src, pto.TileType.of(1, BLOCK_BYTES // element.size, element)
        case pto.TGather() if call.indices and arch is A2A3:
            return call.indices, call.indices.type
        case pto.TPow() | pto.TPowS() if isinstance(call.dst.type.element, FloatType):
            return call.dst, call.dst.type
    return None


def _end_of_tiles(function: Func) -> int:
    ends = (
        access.extent.end
        for accesses in Effects(function).accesses.values()
        for access in accesses
        if access.operand and access.extent.memory is Space.UB
    )
    return max(ends, default=0)
