"""Turns tile code with a fresh buffer for each result into code that uses few.

In order: ops whose result nothing reads go; results overwrite a source that dies with them; the
innermost tile loops get a second set of the buffers that they load and store; and buffers of one
type whose lifetimes do not meet become one.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

from tilec.analysis.effects import Effects
from tilec.analysis.liveness import Liveness
from tilec.dialects import scf, tile
from tilec.dialects.func import Func
from tilec.dialects.interfaces import root_of, users_of
from tilec.ir import Block, Op, Value, erase_dead_ops
from tilec.ir.rewriter import is_dead
from tilec.passes._in_place import merge_in_place
from tilec.passes.double_buffer import innermost_moving, is_transferred, write_out_two_trips


def economise(function: Func, body: Block, loops: Sequence[scf.For]) -> tuple[int, bool]:
    """Shrinks the buffers of `body`, which is code for `function`, and double-buffers the innermost
    of `loops`. Returns the bytes that the buffers take, and whether any loop was double-buffered."""
    _erase_unread(body)
    # Sharing a buffer that is loaded or stored would make the pipes wait for each other, so such
    # buffers are not merged.
    is_busy = cache(lambda buffer: bool(loops) and is_transferred(buffer))
    merge_in_place(
        Liveness(Effects(function, body)),
        lambda _, source, dst: not (is_busy(source) or is_busy(dst)),
    )
    for op in body.walk():
        if isinstance(op, tile.Copy) and op.src is op.dst:
            op.erase()
    moving = innermost_moving([loop for loop in loops if loop.parent])
    trips = {block for loop in moving for block in (loop.body, write_out_two_trips(loop, {}))}
    buffers = _share(Liveness(Effects(function, body)), trips)
    for buffer in reversed(buffers):
        assert isinstance(buffer.owner, Op)
        if buffer.owner is not body.first:
            body.insert(buffer.owner, body.first)
    erase_dead_ops(body)
    return sum(buffer.type.nbytes for buffer in buffers), bool(trips)


def _result_of(op: Op) -> Value[Any] | None:
    if isinstance(op, tile.Compute | tile.Load):
        return root_of(op.buffer if isinstance(op, tile.Load) else op.dst)
    return None


def _erase_unread(block: Block) -> None:
    for op in reversed(block):
        for region in op.regions:
            _erase_unread(region)
        result = _result_of(op)
        if is_dead(op) or (result and all(_result_of(each) is result for each in users_of(result))):
            op.erase()


def _share(liveness: Liveness, trips: set[Block]) -> list[Value[Any]]:
    """Replaces each buffer by one of its kind that is no longer in use. Returns those that stay.

    `trips` are the blocks of the double-buffered loops.
    """
    #: A time, whether the buffer's life ends or starts then, the buffer, and its kind.
    events: list[tuple[int, bool, Value[Any], tuple[tile.BufType, bool]]] = []
    for op in liveness.effects.allocations:
        buffer = op.results[0]
        if life := liveness.lifetime(buffer):
            start, end = life
            is_moved = is_transferred(buffer)
            if is_moved and op.parent in trips and op.parent_op:
                end = liveness.end_time[op.parent_op]  # Another pipe has it for the whole trip.
            kind = buffer.type, is_moved
            events += (start, False, buffer, kind), (end, True, buffer, kind)
    free: dict[tuple[tile.BufType, bool], list[Value[Any]]] = {}
    heirs: dict[Value[Any], Value[Any]] = {}
    for _, is_end, buffer, kind in sorted(events, key=lambda event: event[:2]):
        spare = free.setdefault(kind, [])
        if is_end:
            spare.append(heirs[buffer])
        else:
            heirs[buffer] = spare.pop() if spare else buffer
            buffer.replace_uses_with(heirs[buffer])
    return list(dict.fromkeys(heirs.values()))
