"""Prepares `memref.load` and `memref.store` for a target's scalar unit.

That unit reaches global memory through a cache of 64-byte lines, which neither the copy engines nor
other cores see. A line that it wrote would overwrite its neighbours' results, and one that it read
could be stale. So it reads only memrefs that the kernel never writes, and all else goes through UB.

                                        memref.store %v, %cell[%c0]
    memref.store %v, %y[%i]     ->      tile.store %cell, %y[%i]
"""

from __future__ import annotations

from typing import Any

from tilec.dialects import tile
from tilec.dialects.func import Func
from tilec.dialects.interfaces import may_be_written, root_of
from tilec.dialects.pto.cores import scope_of
from tilec.dialects.tile import Index
from tilec.ir import Builder, Value
from tilec.ir.types import MemRefType
from tilec.passes._tile_lowering.regions import Regions
from tilec.passes._tile_lowering.windows import strides_of


def bypass_cache(function: Func) -> None:
    accesses = [
        op for op in function.find(tile.ElementAccess) if isinstance(op.memory.type, MemRefType)
    ]
    written = {op.memory for op in accesses if may_be_written(op.memory)}
    emit, cells = Regions(function), dict[object, Value[Any]]()
    for op in (op for op in accesses if op.memory in written):
        scope = scope_of(op) or function
        if (cell := cells.get((op.memory, scope))) is None:
            made = tile.Alloc(result=tile.BufType((1,), op.memory.type.element))
            name = f"{op.memory.name or 'memref'}_element"
            cell = cells[op.memory, scope] = Builder.at_start(scope.body, op.loc).value(made, name)
        emit.before(op)
        fields: dict[str, Any] = {"memref": op.memory, "buffer": cell}
        if isinstance(op, tile.ElementStore):
            emit.write(cell, 0, 0, op.value)
            emit.builder.insert(tile.Store.at(op.indices, **fields))
            op.erase()
        else:
            emit.builder.insert(tile.Load.at(op.indices, **fields))
            op.replace_with(emit.read(cell, 0, 0))


def locate(op: tile.ElementAccess, emit: Regions) -> tuple[Value[Any], Index]:
    """The memref or the unsliced buffer that holds the element, and how many elements from its start
    that is stored. It builds the arithmetic before `op`. `lower_extents` must have run."""
    emit.before(op)
    if isinstance(op.memory.type, MemRefType):
        offset, strides = strides_of(op.memory, emit)
        for at, stride in zip(op.indices, strides, strict=True):
            offset = emit.add(offset, emit.mul(at, stride))
        return root_of(op.memory), offset
    buffer, row, col = emit.unsliced(op.memory, *tile.row_and_column(op.indices))
    return buffer, emit.add(emit.mul(row, tile.geometry(buffer).stride), col)
