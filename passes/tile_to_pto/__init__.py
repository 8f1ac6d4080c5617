"""Lowers the tile level to PTOAS's tile dialect. `inject-tmp-buffer` must have run.

A buffer becomes a tile whose rows are padded and whose valid shape is the buffer's. A memref becomes
a pointer, and each dynamic extent an argument. What is left of the `tile` dialect is `tile.view`,
which `plan-memory` turns into a tile at an address.

    %x = tile.alloc : 8x100xf32            %x = pto.alloc_tile : 8x104xf32, valid=8x100
    %s = tile.alloc : 8xf32                %s = pto.alloc_tile : 1x8xf32
    tile.reduce_max ins(%x) outs(%s)  ->   %c = tile.view %s -> 8x1xf32, blayout=col_major
        tmp(%tmp)                          pto.trowmax ins(%x, %tmp) outs(%c)
"""

from __future__ import annotations

from typing import Any

from tilec.arch import Space
from tilec.dialects import arith, tile
from tilec.dialects.func import Func, kernels
from tilec.dialects.interfaces import cores_needed
from tilec.dialects.module import Level, arch_of, levels_in
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.common import KERNEL_KIND, GetBlockIdx, GetBlockNum, PtrType
from tilec.dialects.workspace.pto_calls import tile_type
from tilec.ir import Builder, Module, Op, Value, erase_dead_ops, module_pass
from tilec.ir.types import MemRefType, index
from tilec.passes._kernels import for_each_kernel
from tilec.passes._tile_lowering import bypass_cache, lower_extents, mark_discards, name_by_use
from tilec.passes._tile_lowering.channels import lower_meetings
from tilec.passes._tile_lowering.cube import is_on_cube
from tilec.passes.cse import cse
from tilec.passes.tile_to_pto import axes, elementwise, functions, permuting  # noqa: F401
from tilec.passes.tile_to_pto.builder import PtoBuilder
from tilec.passes.tile_to_pto.cube import PtoCube, boxed_type
from tilec.passes.tile_to_pto.fusion import fuse_broadcasts
from tilec.passes.tile_to_pto.masks import MaskReaders
from tilec.passes.tile_to_pto.pipes import lower_channels
from tilec.passes.tile_to_pto.transfers import lower_element, lower_transfer


@module_pass("tile-to-pto")
def tile_to_pto(module: Module) -> None:
    """Replaces each `tile` op by the `pto.t*` ops that compute it."""
    launched = set(kernels(module))

    def lower(function: Func) -> None:
        levels = levels_in(function)
        only_has_memrefs = (
            not levels
            and function in launched
            and any(isinstance(argument.type, MemRefType) for argument in function.args)
        )
        if foreign := [op for op in function.walk() if op.level in (Level.ARRAY, Level.ASC)]:
            if Level.TILE in levels:
                raise foreign[0].error(f"is at the {foreign[0].level} level, so it has no pto form")
        elif Level.TILE in levels or only_has_memrefs:
            _lower_kernel(function)

    for_each_kernel(module, lower)


def _lower_kernel(function: Func) -> None:
    bypass_cache(function)
    fuse_broadcasts(function)
    name_by_use(function)
    readers = MaskReaders(function)
    only_readers = set(readers.only_readers.values())
    for select in only_readers:
        select.tmp = []
    lower_meetings(function)
    mark_discards(function)
    lower_extents(function)
    emit = PtoBuilder(function, arch_of(function), readers)
    cube = PtoCube(emit)
    for op in function.walk():
        if isinstance(op, tile.Select) and op in only_readers:
            elementwise.lower_only_reader(op, emit)
        elif is_on_cube(op):
            cube.lower(op)
        elif isinstance(op, tile.Compute):
            emit.lower(op)
        elif isinstance(op, tile.Transfer):
            lower_transfer(op, emit)
    for access in function.find(tile.ElementAccess):
        lower_element(access, emit)
    lower_channels(function, emit)
    erase_dead_ops(function.body)
    name_by_use(function)
    # Subtiles are worked out from the types of buffers, so those change last.
    for op in function.walk():
        _retype(op)
    function.update_type()
    if len(cores := cores_needed(function.walk()) or {"vector"}) == 1:
        KERNEL_KIND.set(function.attrs, cores.pop())
    cse(function)


def _type_of(buffer: Value[Any], op: Op) -> pto.TileType:
    type = buffer.type
    return tile_type(type) if type.space is Space.UB else boxed_type(type, arch_of(op))


def _retype(op: Op) -> None:
    builder = Builder.before(op)
    if isinstance(op, tile.Alloc):
        allocation = builder.insert(pto.AllocTile(result=_type_of(op.result, op)))
        if op.addr is not None:
            allocation.place(op.addr)
        tile.WORKSPACE.set(allocation.attrs, tile.is_workspace(op.result))
        allocation.result.hint = op.result.hint
        op.replace_with(allocation.result)
    elif isinstance(op, tile.BlockIdx | tile.BlockNum):
        name = op.result.name or ("block" if isinstance(op, tile.BlockIdx) else "blocks")
        number = builder.value(
            GetBlockIdx() if isinstance(op, tile.BlockIdx) else GetBlockNum(), name
        )
        op.replace_with(builder.value(arith.IndexCast(number, result=index), name))
    else:
        values: list[Value[Any]] = [*op.results, *(a for block in op.regions for a in block.args)]
        for value in values:
            if isinstance(value.type, tile.BufType):
                value.type = _type_of(value, op)
            elif isinstance(value.type, MemRefType):
                value.type = PtrType(value.type.element)
