"""Turns the copies between the two kinds of core into traffic on as few channels as will do."""

from __future__ import annotations

from typing import Any

from tilec.analysis.affine import Arithmetic
from tilec.arch import KIB, Space
from tilec.dialects import tile
from tilec.dialects.func import Func
from tilec.ir import WRITE, Builder, Op, Value
from tilec.ir.types import ScalarType
from tilec.passes._tile_lowering import Indices
from tilec.passes.split_cores.lanes import Cut, Halves, first_rows, own_rows
from tilec.passes.split_cores.sides import Buffer, allocate, leaves_accumulator

#: An accumulator is sent in pieces of at most this size, since each needs that much room in UB.
PIECE_BYTES = 32 * KIB


def open_channels(function: Func, halves: Halves | None) -> None:
    """Gives each tile for the cube a slot and a channel, and each accumulator a `tile.send`.

    The vector cores' side of the copies is left to `finish_vector_side`, which knows the lanes.
    """
    for receive in function.find(tile.Receive):
        _give_slot(receive)
    ops = function.walk()
    taken = _number_channels_to_cube([op for op in ops if isinstance(op, tile.ChannelOp)])
    from_cube: dict[ScalarType, int] = {}
    indices = Indices(function)
    for op in ops:
        if isinstance(op, tile.Unary) and leaves_accumulator(op):
            channel = from_cube.setdefault(op.src.type.element, taken + len(from_cube))
            _send_pieces(op, channel, indices)
    for op in function.find(tile.ChannelOp):
        op.share = None if halves is not None else "whole"
        if op.channel >= tile.CHANNELS:
            raise op.error(
                f"needs more than the {tile.CHANNELS} channels that the cores have flags for; "
                "each element type takes one in each direction, and so does each further tile "
                "from the vector cores that is in L1 at one time"
            )


def _send_pieces(op: tile.Unary, channel: int, indices: Indices) -> None:
    sums, first = _columns_read(op)
    pieces = _pieces(op.src.type)
    indices.before(op)
    starts = [indices.add(first, piece.start) for piece in pieces]
    for column, piece in zip(
        [each != 0 and indices.value(each) for each in starts], pieces, strict=True
    ):
        cols = len(piece) if len(piece) < sums.type.padded[1] else None
        indices.builder.insert(tile.Send(sums, column or None, channel=channel, cols=cols))


def _columns_read(op: tile.Unary) -> tuple[Buffer, tile.Index]:
    """The accumulator that a copy reads, and its first column there."""
    part = op.src.owner
    if isinstance(part, tile.Alloc) and op.src.type.rank == 2:
        return op.src, 0
    if isinstance(part, tile.Slice) and isinstance(part.source.owner, tile.Alloc):
        whole, (constant, terms) = part.source.type, Arithmetic().of(part.origin[1])
        is_aligned = all(each % whole.granule == 0 for each in (constant, *terms.values()))
        if is_aligned and op.src.type.shape[:-1] == (whole.rows,):
            return part.source, part.origin[1]
    error = op.error(
        "reads L0C, so it must take all the rows of a matrix, from a column that is sure to be a "
        f"multiple of {op.src.type.granule}"
    )
    raise error.note(op.src.loc, "its source is defined here")


def _pieces(accumulator: tile.BufType) -> list[range]:
    (rows, cols), step = accumulator.padded, accumulator.granule
    width = max(PIECE_BYTES // (rows * accumulator.element.size) // step, 1) * step
    return [range(start, min(start + width, cols)) for start in range(0, cols, width)]


def _give_slot(receive: tile.Receive) -> None:
    """Gives a received tile a slot of its own, and makes the products that use it read that slot.

    The tile is not copied out of the slot in which it arrives.
    """
    buffer = receive.buffer
    slot = allocate(Builder.before(receive), buffer.type, buffer, "slot")
    last: Op = receive
    receive.buffer, op = slot, receive.next
    while op is not None and not any(_writes(each, buffer) for each in op.walk()):
        for user in op.walk():
            if buffer in user.operands:
                user.set_operands([slot if each is buffer else each for each in user.operands])
                last = op
        op = op.next
    Builder.after(last).insert(tile.Release(slot, channel=receive.channel))
    others = [user for user in buffer.users if not isinstance(user, tile.Receive)]
    if others and len(others) == len(buffer.users):
        error = others[0].error(
            f"uses {buffer}, which the vector cores fill; such a buffer can only be read, by "
            "products that follow the copy in its own region, so give this use another buffer"
        )
        raise error.note(receive.loc, "the copy is here")


def _writes(op: Op, buffer: Buffer) -> bool:
    return any(value is buffer and WRITE in effect for value, effect in op.effects())


def _number_channels_to_cube(ops: list[tile.ChannelOp]) -> int:
    """Copies share a channel if each tile is released before the next is sent. Gives the count."""
    sites: dict[int, list[tile.ChannelOp]] = {}
    for op in ops:
        sites.setdefault(op.channel, []).append(op)
    position = {op: number for number, op in enumerate(ops)}
    channels: list[list[tile.ChannelOp]] = []
    for site in sites.values():
        element = site[0].buffer.type.element
        free = (
            each
            for each in channels
            if position[each[-1]] < position[site[0]] and each[0].buffer.type.element is element
        )
        if (channel := next(free, None)) is None:
            channels.append(channel := [])
        channel += site
    for number, channel in enumerate(channels):
        depth = max(op.depth for op in channel)
        for op in channel:
            op.channel, op.depth = number, depth if depth > 1 else None
    return len(channels)


def finish_vector_side(
    ops: list[Op], halves: Halves | None, lane: Value[Any], indices: Indices
) -> None:
    """Makes the vector cores receive what the cube sends, and send only whole boxes."""
    for op in ops:
        if isinstance(op, tile.Send) and not op.is_on_cube:
            indices.before(op)
            _pad(op, None if halves is None else halves[op.buffer], lane, indices)
        elif isinstance(op, tile.Unary) and leaves_accumulator(op):
            _receive_pieces(op)


def _pad(op: tile.Send, cut: Cut | None, lane: Value[Any], indices: Indices) -> None:
    """Pads the tile that is sent to whole boxes with zeros, since the cube multiplies whole boxes."""
    source, type = op.buffer, op.buffer.type
    rows, cols = tile.BufType(type.shape, type.element, Space.L1).padded
    rows = cut.half if cut else rows
    is_exact = type.shape == (rows, cols) and (cut is None or cut.counts == (rows, rows))
    if is_exact and isinstance(source.owner, tile.Alloc):
        return
    op.buffer = allocate(indices.builder, tile.BufType((rows, cols), type.element), source, "boxes")
    if not is_exact:
        indices.builder.insert(tile.Fill(indices.constant(0, type.element), dst=op.buffer))
    for count in own_rows(cut, lane, indices) if cut else [type.rows]:
        parts = [
            first_rows(indices.builder, x, count, range(type.cols)) for x in (source, op.buffer)
        ]
        indices.builder.insert(tile.Copy(parts[0], dst=parts[1]))


def _receive_pieces(op: tile.Unary) -> None:
    """Replaces a copy from L0C, and the sends before it, by a copy from each piece's slot."""
    sends: list[tile.Send] = []
    while len(sends) < len(_pieces(op.src.type)):
        assert isinstance(op.prev, tile.Send)
        sends.insert(0, op.prev)
        op.prev.detach()
    builder, (rows, cols) = Builder.before(op), op.dst.type.shape
    for send, piece in zip(sends, _pieces(op.src.type), strict=True):
        height, width = send.tile.shape
        type = tile.BufType(
            (height // (2 if send.share == "halves" else 1), width), send.tile.element
        )
        slot = allocate(builder, type, op.dst, "slot")
        settings: dict[str, Any] = dict(channel=send.channel, share=send.attrs.get("share"))
        builder.insert(tile.Receive(slot, **settings))
        taken = range(piece.start, min(piece.stop, cols))
        source = first_rows(builder, slot, rows, range(len(taken)))
        builder.insert(op.clone({op.src: source, op.dst: first_rows(builder, op.dst, rows, taken)}))
        builder.insert(tile.Release(slot, **settings))
        send.erase()
    op.erase()
