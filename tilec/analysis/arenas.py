"""Refuses a workspace that would overwrite data which is still to be read."""

from __future__ import annotations

from typing import Any

from tilec.analysis.effects import BlockSet, Effects, Placement, blocks_between
from tilec.analysis.liveness import Liveness
from tilec.arch import BLOCK_BYTES
from tilec.dialects.func import Func
from tilec.dialects.interfaces import PipeOp
from tilec.ir import READ, SCRATCH, Value


def check_arenas(function: Func) -> None:
    """Looks at every workspace operand. It works before planning too, when two buffers overlap
    only if they are parts of one or are both pinned.

    Where it depends on how far other ops write whether the data is still wanted, it only warns.
    """
    effects = Effects(function)
    arenas = [
        (op, BlockSet(place.memory, blocks))
        for op in effects.accesses
        for operand, effect in op.effects()
        if effect is SCRATCH
        for place in effects.placements(operand)
        if (blocks := _whole_blocks(place, effects.arch.memories[operand.type.space].size))
    ]
    if not arenas:
        return
    possible = Liveness(effects, ignore_scratch=True)
    certain = None
    for op, arena in arenas:
        if blocks := _destroyed(op, arena, possible):
            certain = certain or Liveness(effects, certain=True, ignore_scratch=True)
            surely = _destroyed(op, arena, certain)
            reader, data = _next_reader(op, arena, surely or blocks, possible)
            if not surely:
                op.warn(
                    f"has an arena that may overlap live data: {data} must be written again "
                    f"before line {reader.loc.line} reads it"
                )
                continue
            first, last = (surely & -surely).bit_length() - 1, surely.bit_length()
            start, end = (block * BLOCK_BYTES - arena.start for block in (first, last))
            raise op.error(
                f"has an arena that overlaps live data: its bytes {start}..{end} hold {data}, "
                "which is read later"
            ).note(reader.loc, f"'{reader.name}' reads it here")


def _whole_blocks(place: Placement, limit: int) -> int:
    """The blocks of an arena that a call may overwrite.

    A call uses only whole blocks, so a last block that the arena shares with other data is left
    out.
    """
    if place.low != place.high or place.low >= limit:
        return 0
    end = min(place.low + place.footprint.span, limit)
    return blocks_between(place.low, end - end % BLOCK_BYTES)


def _destroyed(op: PipeOp, arena: BlockSet, liveness: Liveness) -> int:
    """The arena's blocks that are live both before and after the op."""
    time, memory = liveness.time[op], arena.memory
    around = liveness.blocks_at(memory, time - 1) & liveness.blocks_at(memory, time + 1)
    return around & arena.blocks


def _next_reader(
    op: PipeOp, arena: BlockSet, blocks: int, liveness: Liveness
) -> tuple[PipeOp, Value[Any] | None]:
    """The op that reads these blocks next, with the operand through which it does.

    If no reader follows `op` in the text, the first one before it counts, since a loop leads back
    there.
    """
    readers = [
        (other, access.operand)
        for other, accesses in liveness.effects.accesses.items()
        for access in accesses
        if READ in access.effect
        and access.extent.memory is arena.memory
        and access.extent.blocks & blocks
    ]
    return min(readers, key=lambda reader: liveness.time[reader[0]] <= liveness.time[op])
