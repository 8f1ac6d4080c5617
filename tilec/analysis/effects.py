"""The bytes that each op of a function may read and write.

An operand is followed through views, and through the values that `scf` and `arith.select` pass on,
to allocations and arguments. On chip the result is a set of 32-byte blocks. In global memory it is
an argument, and `tilec.analysis.windows` says which part. Different arguments are taken not to overlap.

A vector scope counts as one op, with the accesses of all the ops inside it. Those go through
pointers, which `tilec.analysis.pointers` follows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from tilec.analysis.affine import Arithmetic
from tilec.analysis.origins import alternatives, origins
from tilec.arch import A2A3, BLOCK_BYTES, Space
from tilec.dialects.arith import constant_int
from tilec.dialects.func import Call, Func
from tilec.dialects.interfaces import (
    Allocation,
    BufferType,
    Footprint,
    Offset,
    PipeOp,
    Reservation,
    View,
    bindings_of,
    root_of,
)
from tilec.dialects.module import arch_of
from tilec.dialects.pto.common import PtrType
from tilec.ir import SCRATCH, Block, Effect, Op, Value
from tilec.ir.core import UnregisteredOp
from tilec.ir.types import MemRefType, ScalarType

if TYPE_CHECKING:
    from tilec.analysis.pointers import Pointers

#: What addresses count from: a space for pinned buffers, or else an allocation or an argument.
Memory = Space | Value[Any]


@dataclass(eq=False, slots=True)
class BlockSet:
    """Blocks of one memory. Within a function, equal extents are one object."""

    memory: Memory
    #: Bit `n` stands for the bytes from `32 * n`. A buffer of global memory is one bit.
    blocks: int
    #: The extents that share a block with it, itself included.
    overlapping: list[BlockSet] = field(default_factory=list)

    @property
    def start(self) -> int:
        return ((self.blocks & -self.blocks).bit_length() - 1) * BLOCK_BYTES

    @property
    def end(self) -> int:
        return self.blocks.bit_length() * BLOCK_BYTES


class Access(NamedTuple):
    extent: BlockSet
    effect: Effect
    #: None for the scratch that the library keeps for itself.
    operand: Value[Any] | None
    #: Whether the operand is known to cover all of these blocks, and not just to lie among them.
    exact: bool


class Placement(NamedTuple):
    """One place where an on-chip value may lie: `footprint`, at a start from `low` to `high`."""

    memory: Memory
    low: int
    high: int
    footprint: Footprint


class Effects:
    """Which bytes each op of a function reads and writes.

    `body` is code for `function` that is not yet in it. By default it is the function's own.
    """

    def __init__(self, function: Func, body: Block | None = None) -> None:
        self.function = function
        self.body = body or function.body
        self.arch = arch_of(function)
        self.arithmetic = Arithmetic()
        self.allocations: list[Allocation] = []
        self.reservations: list[Reservation] = []
        #: The ops that touch memory, in the order of the text.
        self.accesses: dict[PipeOp, list[Access]] = {}
        #: The ops that are given memory, and do not say what they do with it or on which pipe.
        self.opaque: dict[Op, list[BlockSet]] = {}
        self._placements: dict[Value[Any], list[Placement]] = {}
        self._extents: dict[tuple[Memory, int], BlockSet] = {}
        self._named: dict[Value[Any], list[tuple[BlockSet, bool]]] = {}
        #: For each space, the first buffer in it whose address the function does not know.
        self.foreign: dict[Space, Value[Any]] = {}
        inner: set[Op] = set()
        for op in self.body.walk():
            if isinstance(op, PipeOp):
                if not op.regions and op not in inner:
                    self.accesses[op] = self._accesses_of(op)
                elif op not in inner:
                    inner.update(steps := op.steps())
                    accesses = (access for step in steps for access in self._accesses_of(step))
                    self.accesses[op] = list(dict.fromkeys(accesses))
            elif isinstance(op, Allocation):
                self.allocations.append(op)
            elif isinstance(op, Reservation):
                self.reservations.append(op)
            elif isinstance(op, View) and isinstance(op.results[0].type, BufferType):
                self.placements(op.results[0])  # In order, so that no chain recurses.
            elif op.has_effects or isinstance(op, UnregisteredOp | Call):
                self._note_opaque(op)
        self._link_overlapping()

    def _note_opaque(self, op: Op) -> None:
        given = [
            each for each in op.operands if isinstance(each.type, BufferType | PtrType | MemRefType)
        ]
        given += (each for each, _ in op.effects() if each not in given)
        if extents := [extent for each in given for extent, _ in self._touched(op, each)]:
            self.opaque[op] = extents

    def _accesses_of(self, op: PipeOp) -> list[Access]:
        found = [
            Access(extent, effect, operand, exact)
            for operand, effect in op.effects()
            for extent, exact in self._touched(op, operand)
        ]
        if self.arch is A2A3 and op.uses_library_scratch():
            facts = self.arch.memories[Space.UB]
            blocks = blocks_between(facts.safe_size, facts.size)
            found.append(Access(self._extent(Space.UB, blocks), SCRATCH, None, True))
        return found

    def _touched(self, op: Op, operand: Value[Any]) -> list[tuple[BlockSet, bool]]:
        """The blocks that `op` may touch through an operand.

        For a buffer those are its `extents`. A pointer to on-chip memory has no size, so there the
        op says how far it reaches.
        """
        if not (isinstance(operand.type, PtrType) and operand.type.space is not Space.GM):
            return self.extents(operand)
        space = operand.type.space
        limit = self.arch.memories[space].size
        low, high, length = self.pointers.reach(op, operand)
        found: list[tuple[Memory, int]] = []
        for tile in self.pointers.tiles_behind(operand):
            if tile is None:
                end = limit if length is None else min(high + length, limit)
                found.append((space, blocks_between(low if low < limit else 0, end)))
                continue
            for place in self.placements(tile):
                start, end = place.low, place.high + place.footprint.span
                if isinstance(place.memory, Space) and length is not None:
                    # A load that starts in the tile may run on into its neighbour.
                    is_bounded = low >= 0 and high < self.arch.memories[Space.UB].safe_size
                    last = high if is_bounded else end - 1
                    start, end = low if is_bounded else start, last + length
                found.append((place.memory, blocks_between(min(start, limit), min(end, limit))))
        return [(self._extent(memory, blocks), False) for memory, blocks in found if blocks]

    @cached_property
    def pointers(self) -> Pointers:
        from tilec.analysis.pointers import Pointers  # It loads the vector dialects, which is slow.

        return Pointers(self.function)

    def extents(self, value: Value[Any]) -> list[tuple[BlockSet, bool]]:
        """What a value may name, each with whether it is exactly that."""
        found = self._named.get(value)
        if found is None:
            if isinstance(value.type, BufferType):
                places = self.placements(value)
                limit = self.arch.memories[value.type.space].size
                found = [
                    (self._extent(place.memory, blocks), len(places) == 1 and _is_exact(place))
                    for place in places
                    if (blocks := blocks_of(place, limit))
                ]
            elif isinstance(value.type, ScalarType):
                found = []
            else:
                found = [(self._extent(each, 1), False) for each in self._arguments_behind(value)]
            self._named[value] = found
        return found

    def reserved_blocks(self, space: Space) -> int:
        blocks = 0
        for span in (op.span for op in self.reservations if op.space is space):
            blocks |= blocks_between(span.start, span.stop)
        return blocks

    def _extent(self, memory: Memory, blocks: int) -> BlockSet:
        extent = self._extents.get((memory, blocks))
        if extent is None:
            extent = self._extents[memory, blocks] = BlockSet(memory, blocks)
        return extent

    def _link_overlapping(self) -> None:
        reaching: dict[Memory, list[tuple[int, BlockSet]]] = {}
        for start, _, extent in sorted(
            (each.start, number, each) for number, each in enumerate(self._extents.values())
        ):
            others = [each for each in reaching.get(extent.memory, ()) if each[0] > start]
            extent.overlapping.append(extent)
            for _, other in others:
                if other.blocks & extent.blocks:
                    other.overlapping.append(extent)
                    extent.overlapping.append(other)
            reaching[extent.memory] = [*others, (extent.end, extent)]

    # On chip.

    def placements(self, value: Value[Any]) -> list[Placement]:
        found = self._placements.get(value)
        if found is None:
            found = self._placements[value] = list(dict.fromkeys(self._place(value)))
        return found

    def _place(self, value: Value[Any]) -> Iterator[Placement]:
        owner, size = value.owner, value.type.nbytes
        whole = Footprint(1, size, size)
        bindings = [op.starts() for op in bindings_of(value)]
        for starts in filter(None, bindings):
            spans = (
                self._bounds(starts)
                if isinstance(starts, Value)
                else [(s[0], s[-1]) for s in starts]
            )
            yield from (Placement(value.type.space, *span, whole) for span in spans)
        if None in bindings:
            yield self._anywhere(value, whole)
        if isinstance(owner, Allocation):
            if not owner.is_pinned:
                yield Placement(value, 0, 0, whole)
            for low, high in self._addresses(owner):
                yield Placement(value.type.space, low, high, whole)
        elif isinstance(owner, View):
            offset, footprint = owner.offset(), owner.footprint()
            for outer in self.placements(owner.viewed):
                yield self._within(outer, offset, footprint)
        elif alternatives(value):
            for origin, is_direct in origins(value, self._placements):
                for place in self.placements(origin):
                    yield place if is_direct else self._within(place, None, whole)
        elif not bindings or owner is self.function.body:
            yield self._anywhere(value, whole)

    def _anywhere(self, value: Value[Any], whole: Footprint) -> Placement:
        """The placement of a value whose address is unknown, such as an argument.

        All such values of one space share a memory, because any two of them may overlap.
        """
        space = value.type.space
        memory = self.foreign.setdefault(space, value)
        return Placement(memory, 0, self.arch.memories[space].size, whole)

    def _addresses(self, allocation: Allocation) -> list[tuple[int, int]]:
        if (address := allocation.address) is not None:
            return [(address, address)]
        return self._bounds(allocation.address_operand) if allocation.address_operand else []

    def _bounds(self, operand: Value[Any]) -> list[tuple[int, int]]:
        choices = [constant_int(each) for each, _ in origins(operand)]
        if None not in choices:
            return [(each, each) for each in choices if each is not None]
        low, high = self.arithmetic.of(operand).bounds
        return [(max(low, 0), max(high, 0))]

    def _within(
        self, outer: Placement, offset: Offset | None, footprint: Footprint | None
    ) -> Placement:
        if offset is None or (footprint is None and (offset.constant or offset.terms)):
            return outer._replace(high=outer.high + outer.footprint.span, footprint=SOMEWHERE)
        footprint = footprint or outer.footprint
        low = high = offset.constant
        if offset.terms:
            # An offset that leaves the viewed buffer is a fault of the kernel.
            low, high = self.arithmetic.sum(*offset).bounds
            room = outer.footprint.span - footprint.span
            if low != high and room >= 0:
                low, high = min(max(low, 0), room), max(min(high, room), 0)
        return Placement(outer.memory, outer.low + low, outer.high + high, footprint)

    def _arguments_behind(self, value: Value[Any]) -> list[Value[Any]]:
        roots = [root_of(value)]
        if roots[0].owner is not self.function.body:
            roots = list(dict.fromkeys(root_of(each) for each, _ in origins(roots[0])))
        if all(root.owner is self.function.body for root in roots):
            return roots
        return [each for each in self.function.args if not isinstance(each.type, ScalarType)]


#: The footprint of a value about which only the bounds of its placement are known.
SOMEWHERE = Footprint(1, 0, 0)


def blocks_between(start: int, end: int) -> int:
    """The blocks that hold any of the bytes from `start` up to `end`."""
    first, last = max(start, 0) // BLOCK_BYTES, -(-end // BLOCK_BYTES)
    return (1 << last) - (1 << first) if end > max(start, 0) else 0


def _is_exact(place: Placement) -> bool:
    rows, row_bytes, pitch = place.footprint
    return place.low == place.high and not any(
        each % BLOCK_BYTES for each in (place.low, row_bytes, pitch if rows > 1 else 0)
    )


def blocks_of(place: Placement, limit: int) -> int:
    """The blocks below `limit` that a value at this placement may cover, as a bit mask."""
    low, high, (rows, row_bytes, pitch) = place[1:]
    if low >= limit:
        return 0
    if low != high or rows <= 1 or pitch <= row_bytes or pitch % BLOCK_BYTES:
        return blocks_between(low, min(high + place.footprint.span, limit))
    blocks = 0
    for start in range(low, min(low + rows * pitch, limit), pitch):
        blocks |= blocks_between(start, min(start + row_bytes, limit))
    return blocks
