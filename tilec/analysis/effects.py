"""The bytes that each op of a function may read and write.

An operand is followed through views, and through the values that `scf` and `arith.select` pass on,
to allocations and arguments. On chip the result is a set of 32-byte blocks. In global memory it is
an argument, and `Effects.window` says which part. Different arguments are taken not to overlap.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tilec.analysis.affine import ZERO, Affine, Arithmetic
from tilec.analysis.windows import Axis, Window
from tilec.arch import A2A3, BLOCK_BYTES, Space
from tilec.dialects.arith import Select, constant_int
from tilec.dialects.func import Func
from tilec.dialects.interfaces import (
    Allocation,
    Box,
    BufferType,
    Footprint,
    Offset,
    PipeOp,
    View,
    root_of,
)
from tilec.dialects.module import arch_of
from tilec.dialects.scf import For, If, yielded
from tilec.ir import SCRATCH, Effect, Op, Value
from tilec.ir.types import MemRefType, ScalarType

#: What addresses count from: a space for pinned buffers, or else an allocation or an argument.
Memory = Space | Value[Any]


@dataclass(eq=False, slots=True)
class Extent:
    """Blocks of one memory. Within a function, equal extents are one object."""

    memory: Memory
    #: Bit `n` stands for the bytes from `32 * n`. A buffer of global memory is one bit.
    blocks: int
    #: The extents that share a block with it, itself included.
    overlapping: list[Extent] = field(default_factory=list)

    @property
    def start(self) -> int:
        return ((self.blocks & -self.blocks).bit_length() - 1) * BLOCK_BYTES

    @property
    def end(self) -> int:
        return self.blocks.bit_length() * BLOCK_BYTES


class Access(NamedTuple):
    extent: Extent
    effect: Effect
    #: None for the scratch that the library keeps for itself.
    operand: Value[Any] | None
    #: Whether the operand is known to be all of these blocks, and not just somewhere in them.
    exact: bool


class Placement(NamedTuple):
    """One place where an on-chip value may lie: `footprint`, at a start from `low` to `high`."""

    memory: Memory
    low: int
    high: int
    footprint: Footprint


class _Layout(NamedTuple):
    """A pointer, or a view of one. Everything counts bytes."""

    start: Affine
    strides: tuple[int, ...]
    counts: tuple[int, ...] | None


class Effects:
    def __init__(self, function: Func) -> None:
        self.function = function
        self.arch = arch_of(function)
        self.arithmetic = Arithmetic()
        self.allocations: list[Allocation] = []
        #: The ops that touch memory, in the order of the text.
        self.accesses: dict[PipeOp, list[Access]] = {}
        self._placements: dict[Value[Any], list[Placement]] = {}
        self._extents: dict[tuple[Memory, int], Extent] = {}
        self._named: dict[Value[Any], list[tuple[Extent, bool]]] = {}
        self._foreign: dict[Space, Value[Any]] = {}
        for op in function.body.walk():
            if isinstance(op, PipeOp):
                self.accesses[op] = self._accesses_of(op)
            elif isinstance(op, Allocation):
                self.allocations.append(op)
            elif isinstance(op, View) and isinstance(op.results[0].type, BufferType):
                self.placements(op.results[0])  # In order, so that no chain recurses.
        self._link_overlapping()

    def _accesses_of(self, op: PipeOp) -> list[Access]:
        found = [
            Access(extent, effect, operand, exact)
            for operand, effect in op.effects()
            for extent, exact in self.extents(operand)
        ]
        if self.arch is A2A3 and op.uses_library_scratch():
            facts = self.arch.memories[Space.UB]
            blocks = blocks_between(facts.safe_size, facts.size)
            found.append(Access(self._extent(Space.UB, blocks), SCRATCH, None, True))
        return found

    def extents(self, value: Value[Any]) -> list[tuple[Extent, bool]]:
        """What a value may name, each with whether it is exactly that."""
        found = self._named.get(value)
        if found is None:
            if isinstance(value.type, BufferType):
                places = self.placements(value)
                limit = self.arch.memories[value.type.space].size
                found = [
                    (self._extent(place.memory, blocks), len(places) == 1 and _is_exact(place))
                    for place in places
                    if (blocks := _blocks(place, limit))
                ]
            elif isinstance(value.type, ScalarType):
                found = []
            else:
                found = [(self._extent(each, 1), False) for each in self._arguments_behind(value)]
            self._named[value] = found
        return found

    def _extent(self, memory: Memory, blocks: int) -> Extent:
        extent = self._extents.get((memory, blocks))
        if extent is None:
            extent = self._extents[memory, blocks] = Extent(memory, blocks)
        return extent

    def _link_overlapping(self) -> None:
        reaching: dict[Memory, list[tuple[int, Extent]]] = {}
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
        else:
            # An argument, or the result of an op that says nothing: it may be any other such.
            space = value.type.space
            memory = self._foreign.setdefault(space, value)
            yield Placement(memory, 0, self.arch.memories[space].size, whole)

    def _addresses(self, allocation: Allocation) -> list[tuple[int, int]]:
        if (address := allocation.address) is not None:
            return [(address, address)]
        if (operand := allocation.address_operand) is None:
            return []
        choices = [constant_int(each) for each, _ in origins(operand, ())]
        if None not in choices:
            return [(each, each) for each in choices if each is not None]
        low, high = self.arithmetic.of(operand).bounds
        return [(max(low, 0), max(high, 0))]

    def _within(
        self, outer: Placement, offset: Offset | None, footprint: Footprint | None
    ) -> Placement:
        if offset is None or (footprint is None and (offset.constant or offset.terms)):
            return outer._replace(high=outer.high + outer.footprint.span, footprint=_SOMEWHERE)
        footprint = footprint or outer.footprint
        low = high = offset.constant
        if offset.terms:
            # An offset that leaves the viewed buffer is a fault of the kernel.
            low, high = self._sum(offset).bounds
            room = outer.footprint.span - footprint.span
            if low != high and room >= 0:
                low, high = min(max(low, 0), room), max(min(high, room), 0)
        return Placement(outer.memory, outer.low + low, outer.high + high, footprint)

    def _sum(self, offset: Offset) -> Affine:
        total = Affine(offset.constant, {})
        for value, factor in offset.terms:
            total = total.plus(self.arithmetic.of(value), factor)
        return total

    # Offsets that are not constants.

    def window(self, op: PipeOp, operand: Value[Any]) -> Window | None:
        """Where in its memory an operand of `op` lies, if that can be said in affine terms."""
        if isinstance(operand.type, BufferType):
            return self._on_chip_window(operand)
        root, box = root_of(operand), op.box()
        if root.owner is not self.function.body:
            return None
        if isinstance(root.type, MemRefType):
            if box is None or root is not operand:
                return None
            starts = map(self.arithmetic.of, box.offsets)
            pairs = zip(starts, self._counts(box), strict=True)
            axes = tuple(Axis(start, ((1, count),)) for start, count in pairs)
            return Window((root, len(axes)), axes)
        size = getattr(root.type, "element", None)
        layout = size and self._layout(operand, size.size)
        if layout and box is not None:
            layout = self._boxed(layout, box)
        if not size or not layout or layout.counts is None:
            return None
        steps = (*zip(layout.strides, layout.counts, strict=True), (1, size.size))
        return Window(root, (Axis(layout.start, steps),))

    def _layout(self, value: Value[Any], size: int) -> _Layout | None:
        views = []
        while isinstance(value.owner, View):
            views.append(value.owner)
            value = value.owner.viewed
        layout: _Layout | None = _Layout(ZERO, (size,), None)
        for view in reversed(views):
            if layout is None:
                break
            if (axes := view.axes()) is not None:
                forms = [self.arithmetic.of(stride) for _, stride in axes]
                if any(form.terms for form in forms):
                    return None
                layout = _Layout(layout.start, tuple(form.constant * size for form in forms), None)
            elif (box := view.box()) is not None:
                layout = self._boxed(layout, box)
            elif (offset := view.offset()) is not None:
                layout = layout._replace(start=layout.start.plus(self._sum(offset)))
            else:
                return None
        return layout

    def _boxed(self, layout: _Layout, box: Box) -> _Layout | None:
        if len(box.offsets) != len(layout.strides):
            return None
        start = layout.start
        for offset, stride in zip(box.offsets, layout.strides, strict=True):
            start = start.plus(self.arithmetic.of(offset), stride)
        return _Layout(start, layout.strides, self._counts(box))

    def _counts(self, box: Box) -> tuple[int, ...]:
        return tuple(self.arithmetic.of(size).bounds[1] for size in box.sizes)

    def _on_chip_window(self, value: Value[Any]) -> Window | None:
        place, *others = self.placements(value)
        if others or place.footprint is _SOMEWHERE:
            return None
        start = ZERO
        while isinstance(view := value.owner, View):
            if (offset := view.offset()) is None:
                return None
            start, value = start.plus(self._sum(offset)), view.viewed
        if not isinstance(allocation := value.owner, Allocation):
            return None
        start = start.plus(
            self.arithmetic.of(allocation.address_operand or allocation.address or 0)
        )
        rows, row_bytes, pitch = place.footprint
        return Window(place.memory, (Axis(start, ((pitch, rows), (1, row_bytes))),))

    def _arguments_behind(self, value: Value[Any]) -> list[Value[Any]]:
        roots = [root_of(value)]
        if roots[0].owner is not self.function.body:
            roots = list(dict.fromkeys(root_of(each) for each, _ in origins(roots[0], ())))
        if all(root.owner is self.function.body for root in roots):
            return roots
        return [each for each in self.function.args if not isinstance(each.type, ScalarType)]


#: The footprint of a value about which only the bounds of its placement are known.
_SOMEWHERE = Footprint(1, 0, 0)


def blocks_between(start: int, end: int) -> int:
    """The blocks that hold any of the bytes from `start` up to `end`."""
    first, last = max(start, 0) // BLOCK_BYTES, -(-end // BLOCK_BYTES)
    return (1 << last) - (1 << first) if end > max(start, 0) else 0


def _is_exact(place: Placement) -> bool:
    rows, row_bytes, pitch = place.footprint
    return place.low == place.high and not any(
        each % BLOCK_BYTES for each in (place.low, row_bytes, pitch if rows > 1 else 0)
    )


def _blocks(place: Placement, limit: int) -> int:
    """The blocks that it may cover, as far as they are below `limit`."""
    low, high, (rows, row_bytes, pitch) = place[1:]
    if low >= limit:
        return 0
    if low != high or rows <= 1 or pitch <= row_bytes or pitch % BLOCK_BYTES:
        return blocks_between(low, min(high + place.footprint.span, limit))
    blocks = 0
    for start in range(low, min(low + rows * pitch, limit), pitch):
        blocks |= blocks_between(start, min(start + row_bytes, limit))
    return blocks


def alternatives(value: Value[Any]) -> tuple[Value[Any], ...]:
    """The values that control flow or a select may pass on as this one."""
    owner = value.owner
    if isinstance(owner, Select):
        return owner.if_true, owner.if_false
    if isinstance(owner, If):
        return yielded(owner.then)[value.index], yielded(owner.otherwise)[value.index]
    loop, number = (owner, 0) if isinstance(owner, Op) else (owner.parent, -1)
    if isinstance(loop, For) and value is not loop.induction:
        number += value.index
        return loop.inits[number], yielded(loop.body)[number]
    return ()


def origins(value: Value[Any], settled: Any) -> list[tuple[Value[Any], bool]]:
    """The values that `value` may be, which are not themselves passed on, or are in `settled`.

    A view of a value that is passed on may move a little with each iteration of a loop. Its root
    is followed in its place, and what that leads to is marked False: `value` lies somewhere in it.
    """
    found, seen, pending = [], {(value, True)}, [(value, True)]
    while pending:
        current, is_direct = pending.pop()
        root = root_of(current)
        if root is not current and (not is_direct or alternatives(root)):
            sources, is_direct = (root,), False
        elif is_direct and current is not value and current in settled:
            sources = ()  # type: ignore[assignment]
        else:
            sources = alternatives(current)  # type: ignore[assignment]
        if not sources:
            found.append((current, is_direct))
        fresh = [(each, is_direct) for each in sources if (each, is_direct) not in seen]
        seen.update(fresh)
        pending += fresh
    return found
