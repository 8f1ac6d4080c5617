"""The bytes of UB that an op may reach through a pointer.

A pointer comes from a tile, by `pto.tile_buf_addr`, or from a number, by `pto.castptr`. One from a
tile is taken to point into that tile. Where offsets have no known bounds, an access counts as
anywhere in its tile, or for a numeric address as anywhere in UB.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from tilec.analysis.addresses import UB_BYTES, Addresses
from tilec.analysis.footprints import footprint_of
from tilec.analysis.lane_bounds import LaneBounds
from tilec.analysis.origins import alternatives
from tilec.dialects.func import Func
from tilec.dialects.pto import vmi, vpto
from tilec.dialects.pto.common import PtrType
from tilec.ir import Op, Value
from tilec.ir.types import IntegerLike


class Reach(NamedTuple):
    """At most `length` bytes, from an address between `low` and `high`."""

    low: int
    high: int
    #: None if the op does not say how far it goes.
    length: int | None


class Pointers:
    """Answers for the UB pointers of one function."""

    def __init__(self, function: Func) -> None:
        self._addresses = Addresses(function)
        self._lanes = LaneBounds(self._addresses)
        for op in function.find(vpto.Instruction):
            self._lanes.visit(op)
        self._sets_loops = bool((function.parent_op or function).find(vpto.LoopSizes))
        self._tiles: dict[Value[Any], list[Value[Any] | None]] = {}

    def tiles_behind(self, pointer: Value[Any]) -> list[Value[Any] | None]:
        """The tiles that a pointer may come from. None stands for any other origin."""
        if pointer not in self._tiles:
            found: dict[Value[Any] | None, None] = {}
            seen, pending = {pointer}, [pointer]
            while pending:
                value = pending.pop()
                if value in self._tiles:
                    found.update(dict.fromkeys(self._tiles[value]))
                elif isinstance(value.owner, vpto.TileBufAddr):
                    found[value.owner.tile] = None
                elif sources := _sources(value):
                    pending += [each for each in sources if each not in seen]
                    seen.update(sources)
                else:
                    found[None] = None
            self._tiles[pointer] = list(found)
        return self._tiles[pointer]

    def reach(self, op: Op, pointer: Value[Any]) -> Reach:
        """Where `op` touches memory through its operand `pointer`."""
        addresses = self._addresses
        if isinstance(op, vpto.Access):
            start, length = footprint_of(op, addresses, self._lanes)
            return Reach(*start.bounds, length)
        if isinstance(op, vmi.memory.Access):
            offset = op.optional("offset")
            low, high = addresses.at(pointer, offset or 0).bounds
            if op.mode in (vmi.memory.Mode.DENSE, vmi.memory.Mode.PAIRS):
                lanes = sum(each.type.lanes for each in op.vectors)
                return Reach(low, high, lanes * pointer.type.element.size)
            strides = [
                x for x in op.operands if isinstance(x.type, IntegerLike) and x is not offset
            ]
            if all(addresses.of(each).bounds.low >= 0 for each in strides):
                return Reach(low, high, None)
        elif isinstance(op, vpto.Copy) and not self._sets_loops:
            return Reach(*addresses.of(pointer).bounds, self._copied_bytes(op, pointer))
        elif isinstance(op, vpto.Copy | vpto.UnitWork):
            return Reach(*addresses.of(pointer).bounds, None)
        return Reach(0, UB_BYTES, None)

    def _copied_bytes(self, op: vpto.Copy, side: Value[Any]) -> int:
        """From the first byte that a copy touches on one side to the last, at most."""

        def most(value: Value[Any] | None) -> int:
            return max(self._addresses.of(value).bounds.high, 0) if value else 0

        length = most(op.length)
        if isinstance(op, vpto.MteGmUb) and op.pad_value:
            length += (most(op.left_padding) + most(op.right_padding)) * op.pad_value.type.size
        for times, source_stride, destination_stride in op.repeats:
            stride = source_stride if side is op.source else destination_stride
            length += max(most(times) - 1, 0) * most(stride)
        return length


def _sources(pointer: Value[Any]) -> list[Value[Any]]:
    """The pointers that this one is made from, or is passed on as."""
    owner = pointer.owner
    if choices := alternatives(pointer):
        return list(choices)
    if not isinstance(owner, Op):
        scope = owner.parent
        return [scope.operands[pointer.index]] if isinstance(scope, vpto.Scope) else []
    is_derived = owner.pure or isinstance(owner, vpto.Access)
    return [each for each in owner.operands if is_derived and isinstance(each.type, PtrType)]
