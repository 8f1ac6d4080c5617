"""Refuses a `tmp` tile of a `pto.t*` op that is too short, or that lies over other data.

Real kernels pack their tiles tightly, so only what the call writes of `tmp` counts, and only the
valid part of other tiles. What depends on run-time values is left to the simulator.
"""

from __future__ import annotations

from typing import Any

from tilec.analysis.effects import BlockSet, Effects, blocks_of
from tilec.arch import Arch, Space
from tilec.dialects.func import Func
from tilec.dialects.interfaces import Footprint, PipeOp
from tilec.dialects.module import arch_of
from tilec.dialects.pto import tiles as pto
from tilec.ir import READ, SCRATCH, WRITE, CompileError, Op, Value
from tilec.ir.diagnostics import raise_together

_ADVICE = "leave it out to use a hidden buffer"


def check_tmp_tiles(function: Func) -> None:
    arch = arch_of(function)
    written: dict[Op, Footprint] = {}
    errors = []
    for call in function.find(pto.HasTmp):
        try:
            if call.tmp and (footprint := _written_part(call, call.tmp, arch)):
                written[call] = footprint
        except CompileError as error:
            errors.append(error)
    if written:
        errors += _overlaps(Effects(function), written)
    raise_together(errors)


def _written_part(call: pto.HasTmp, tmp: pto.Tile, arch: Arch) -> Footprint | None:
    """The bytes of `tmp` that the call writes, if known. It raises if the tile is too small.

    The library steps through `tmp` by its rows, and checks neither their width nor their number.
    """
    rows, cols = pto.KnownShapes()[call.shaped_by]
    extent = call.tmp_extent(arch, (rows, cols)) if rows and cols else None
    if extent is None:
        return None
    row_bytes = extent[1] * call.tmp_element.size
    pitch = pto.storage_of(tmp).cols * tmp.type.element.size
    if extent[0] > 1 and (pitch < row_bytes or tmp.type.rows < extent[0]):
        wanted = f"{extent[0]} rows of {row_bytes} bytes"
    elif tmp.type.nbytes < row_bytes and not isinstance(call, pto.TSel | pto.TSelS):
        wanted = f"{row_bytes} bytes"
    else:
        return Footprint(extent[0], row_bytes, pitch)
    error = call.error(f"writes {wanted} of workspace on {arch.name}, so {tmp} is too short")
    raise error.note(tmp.loc, f"it is {tmp.type}; {_ADVICE}")


def _overlaps(effects: Effects, written: dict[Op, Footprint]) -> list[CompileError]:
    """An error for each call whose `tmp` overwrites a tile that surely holds live data.

    That is a tile which has been written, and which the call's own block goes on to read before
    anything writes to its bytes again.
    """
    errors = []
    holders: dict[BlockSet, Value[Any]] = {}
    spoilers: dict[BlockSet, PipeOp] = {}
    for op, accesses in effects.accesses.items():
        for extent, effect, operand, _ in accesses:
            call = spoilers.get(extent)
            if call and effect is READ and operand is holders[extent] and op.parent is call.parent:
                error = call.error(f"has a workspace that overlaps live data: {operand}")
                errors.append(error.note(op.loc, f"'{op.name}' reads it here"))
                del spoilers[extent]
        if isinstance(op, pto.HasTmp) and op.tmp and op in written:
            tmp = _certain_extent(effects, op.tmp, written[op])
            for operand, effect in op.effects():
                if effect is not SCRATCH and _is_hit(effects, operand, tmp):
                    role = "source" if READ in effect else "destination"
                    error = op.error(f"has a workspace {op.tmp} that overlaps its {role} {operand}")
                    errors.append(error.note(op.tmp.loc, f"move it, or {_ADVICE}"))
                    break
            else:
                for extent in (e for each, _ in effects.extents(op.tmp) for e in each.overlapping):
                    if extent in holders and _is_hit(effects, holders[extent], tmp):
                        spoilers[extent] = op
        for extent, effect, operand, _ in accesses:
            if operand and effect is not SCRATCH and WRITE in effect:
                for other in extent.overlapping:
                    holders.pop(other, None)
                    spoilers.pop(other, None)
                holders[extent] = operand
    return errors


def _certain_extent(effects: Effects, tile: pto.Tile, footprint: Footprint) -> BlockSet | None:
    places = effects.placements(tile)
    if len(places) != 1 or places[0].low != places[0].high:
        return None
    place, limit = places[0]._replace(footprint=footprint), effects.arch.memories[Space.UB].size
    return BlockSet(place.memory, blocks_of(place, limit))


def _is_hit(effects: Effects, tile: pto.Tile, tmp: BlockSet | None) -> bool:
    """Whether `tmp` takes some of the tile's valid part. An extent that is not known counts as 1."""
    rows, cols = (1 if each is None else each for each in pto.KnownShapes()[tile])
    storage = pto.storage_of(tile)
    size = storage.element.size
    if storage.is_col_major:
        footprint = Footprint(cols, rows * size, storage.rows * size)
    else:
        footprint = Footprint(rows, cols * size, storage.cols * size)
    valid = _certain_extent(effects, tile, footprint) if rows and cols else None
    return bool(tmp and valid and valid.memory is tmp.memory and valid.blocks & tmp.blocks)
