"""Refuses planned `pto.t*` IR whose C++ would compile, and then go wrong on the chip.

The simulator finds all of this and more, but only on the paths that it runs.
"""

from __future__ import annotations

import math
from typing import Any

from tilec.arch import BLOCK_BYTES, Arch, align_up
from tilec.dialects.func import Func
from tilec.dialects.interfaces import bindings_of
from tilec.dialects.pto import tiles as pto
from tilec.ir import READ, CompileError, Op, Value


def check(ops: list[Op], arch: Arch) -> None:
    shapes = pto.KnownShapes()
    passed_on: set[pto.Tile] = set()
    addresses: dict[Value, int] = {}
    for op in ops:
        if not isinstance(op, pto.Subview):
            _check_shapes(op)
        if isinstance(op, pto.TileOp):
            op.verify_call(arch, shapes.__getitem__)
        if isinstance(op, pto.TileAllocation):
            if op.address is not None and not bindings_of(op.result):
                addresses[op.result] = op.address
        elif isinstance(op, pto.Subview | pto.Reinterpretation | pto.MultiTileGet):
            if op.source in addresses and not (offset := op.offset()).terms:
                addresses[op.result] = addresses[op.source] + offset.constant
        elif isinstance(op, pto.GlobalCopy) and (op.has_boxed_window or op.copies_scales):
            _check_boxed_window(op, shapes)
        elif isinstance(op, pto.GlobalCopy):
            _check_boxes(op)
            _check_window(op, shapes)
        elif isinstance(op, pto.Product):
            _check_product(op, shapes)
        elif isinstance(op, pto.SetValidShape):
            owner = op.tile.owner
            if not (owner.level if isinstance(owner, Op) else isinstance(owner.parent, Func)):
                raise op.error(f"cannot change {op.tile}, which comes through control flow")
        elif op.level is None:
            pto.refuse_passed_structs(op)
            for tile in op.operands:
                if isinstance(tile.type, pto.TileType) and tile not in passed_on:
                    _check_copy(op, tile)
                    passed_on.add(tile)
        if isinstance(op, pto.TileOp) and not isinstance(
            op, pto.TGetVal | pto.TSetVal | pto.TPrint
        ):
            _check_addresses(op, arch, addresses)


def _check_shapes(op: Op) -> None:
    for each in op.args if isinstance(op, Func) else op.results:
        if isinstance(each.type, pto.TileType) and (fault := each.type.shape_fault):
            raise CompileError(each.loc, f"pto-isa has no tile of the type of {each}: {fault}")


def _check_copy(op: Op, tile: pto.Tile) -> None:
    """Refuses to pass a tile through control flow if a C++ copy of it would be wrong.

    The copy has the type that the IR shows, and does not follow later changes of the valid shape.
    """
    if pto.library_type(tile) is not tile.type:
        raise op.error(f"cannot pass on {tile}, whose type does not show its strides")
    if any(isinstance(user, pto.SetValidShape) for user in tile.users):
        raise op.error(f"cannot pass on {tile}, whose valid shape changes")


def _check_boxes(op: pto.GlobalCopy) -> None:
    """Refuses a transfer of a boxed tile that the chip cannot make.

    Global memory has no boxes. Only a load into L1 makes them, and only a store from L0C undoes
    them.
    """
    tile = op.tile
    type = tile.type
    if not type.is_boxed or type.loc is pto.Loc.ACC:
        return
    if isinstance(op, pto.TStore):
        raise op.error(f"cannot store {tile}, which is boxed and no accumulator")
    if type.loc is not pto.Loc.MAT or type.blayout is type.slayout:
        raise op.error(
            f"makes boxes only in a mat tile whose blayout and slayout differ, not in {type}"
        )


def _check_boxed_window(op: pto.GlobalCopy, shapes: pto.KnownShapes) -> None:
    sizes = [size for size, _ in pto.known_axes(op.window)]
    if None not in sizes and (fault := op.boxes_fault(list(filter(None, sizes)), shapes[op.tile])):
        raise op.error(fault)


def _check_window(op: pto.GlobalCopy, shapes: pto.KnownShapes) -> None:
    """Refuses a transfer whose window and tile disagree in shape.

    The library would take some extents from the one, and some from the other.
    """
    window, tile = op.window, op.tile
    sizes = [size for size, _ in pto.known_axes(window)]
    valid = tile.type.in_elements(shapes[tile])
    if 0 in sizes or 0 in valid:
        return
    along = int(not tile.type.is_transposed)
    inner = sizes.pop(-1 if along or len(sizes) == 1 else -2)
    outer = None if None in sizes else math.prod(filter(None, sizes))
    for ours, theirs in ((inner, valid[along]), (outer, valid[1 - along])):
        if ours and theirs and ours != theirs:
            shape = pto.spell_valid(valid)
            raise op.error(f"has a window of {window.type}, but {tile} has the valid shape {shape}")


def _check_product(op: pto.Product, shapes: pto.KnownShapes) -> None:
    rows, storage = shapes[op.lhs][0], pto.storage_of(op.dst)
    height, width = storage.box
    if (
        rows
        and align_up(rows, height) != storage.rows
        and storage.cols > width
        and not storage.compact
    ):
        op.warn(
            f"lays its result out for {align_up(rows, height)} rows on the chip, but {op.dst} is "
            f"read back as {storage.rows}; give it that many rows, or compact=1"
        )


def _check_addresses(op: Any, arch: Arch, addresses: dict[Value, int]) -> None:
    dst = op.dst
    for tile, effect in op.effects():
        address = addresses.get(tile)
        if address and address % BLOCK_BYTES:
            raise op.error(
                f"has {tile} at address {address}, but needs {BLOCK_BYTES}-byte alignment"
            )
        is_same = tile is dst or (
            address is not None
            and address == addresses.get(dst)
            and tile.type.space is dst.type.space
        )
        if is_same and effect is READ and not op.may_overwrite(tile, arch):
            raise op.error(
                f"cannot work in place on {arch.name}, but {dst} starts where {tile} does"
            )
