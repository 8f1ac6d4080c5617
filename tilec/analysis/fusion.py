"""Which array ops can share one loop nest.

An iteration space has one loop per axis of a shape, of which some may be reduced. Each tensor that
is computed in it has a placement, which says what loop runs along each of its axes. In LayerNorm over
`IterationSpace((n0, n1), reduced=(1,))` the input is at (0, 1), the mean at (0,) and the weight at (1,).

Placements spread backwards from the stores. Where they cannot, there is a `Conflict`. A store or a
reduction of a transposed tensor takes the loops that its axes came from, in their new order.

A two-way fusion also reduces down its columns, over all the parallel loops, as the backward pass of a
norm does for its weight. Such a result is known only when every row is done, so it may flow only to
outputs that have one element for each column.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from tilec.analysis.dataflow import Use, canonical, inputs_of, is_tensor, slice_of
from tilec.analysis.shapes import Extent, Shapes
from tilec.dialects import array, scf
from tilec.dialects.array.indexing import indexing_of
from tilec.dialects.array.nest import Nest, Placement
from tilec.ir import Op, Value


def _loops(placement: Iterable[int | None]) -> tuple[int, ...]:
    return tuple(axis for axis in placement if axis is not None)


class IterationSpace(NamedTuple):
    shape: tuple[Extent, ...]
    reduced: tuple[int, ...] = ()
    #: 1 or -1 if that loop is scanned, forwards or backwards, and not reduced.
    direction: int = 0

    @classmethod
    def of(cls, op: array.Combining, shapes: Shapes) -> IterationSpace:
        if isinstance(op, array.Scan):
            return cls(shapes.of(op.source), op.indexing().scanned, -1 if op.reverse else 1)
        return cls(shapes.of(op.source), op.indexing().reduced)

    @classmethod
    def of_nest(cls, nest: Nest, shapes: Shapes) -> IterationSpace:
        found = {
            loop: extent
            for value, placement in nest.placements().items()
            for loop, extent in zip(placement, shapes.of(value), strict=True)
        }
        shape = tuple(found.get(loop) or found[None] for loop in range(len(nest.extents)))
        return cls(shape, nest.row_loops)

    @property
    def full(self) -> Placement:
        """The placement of a tensor of the whole shape."""
        return tuple(None if each.size == 1 else axis for axis, each in enumerate(self.shape))

    @property
    def parallel(self) -> tuple[int, ...]:
        """The loops whose iterations are independent."""
        return tuple(axis for axis in _loops(self.full) if axis not in self.reduced)

    @property
    def turned(self) -> IterationSpace:
        """The space that reduces the loops that are parallel here."""
        return IterationSpace(self.shape, self.parallel)

    @property
    def reduces_last(self) -> bool:
        """Whether it reduces the last loop, which is the likeliest to be contiguous."""
        return max(_loops(self.full), default=None) in self.reduced

    def place(self, shape: tuple[Extent, ...]) -> Placement | None:
        """The placement of an output: it spans every loop, or every parallel one."""
        extents = [each for each in shape if each.size != 1]
        for loops in (_loops(self.full), self.parallel):
            if extents == [self.shape[axis] for axis in loops]:
                remaining = iter(loops)
                return tuple(None if each.size == 1 else next(remaining) for each in shape)
        return None


class Cause(Enum):
    #: A reduction has another space.
    OTHER_DOMAIN = auto()
    #: A reduction has this space, but its result does not lie along the parallel loops.
    MISALIGNED = auto()
    #: A value is needed at two placements.
    TWO_PLACEMENTS = auto()
    #: A value comes from an op that is not understood, or is an argument.
    OPAQUE = auto()


class Conflict(NamedTuple):
    """A use whose value a fusion cannot compute at the placement where it is wanted."""

    use: Use
    placement: Placement
    cause: Cause


class Extension(NamedTuple):
    """What adding a sink to a fusion would bring."""

    sink: array.Sink
    placements: dict[Value, Placement]
    conflicts: list[Conflict]
    #: The values that the rows need, and not only the outputs for each column.
    in_rows: set[Value]


class Fusion:
    """Some stores, and the tensors that they are computed from, placed in one iteration space."""

    def __init__(
        self,
        space: IterationSpace,
        shapes: Shapes,
        *,
        two_way: bool = False,
        like: Value | None = None,
    ) -> None:
        """`like` is the tensor whose axes the loops run along."""
        self.space = space
        self.shapes = shapes
        ties = dict(zip(shapes.ties(like), space.full, strict=True)) if like else {}
        self._loop_of = ties if len(ties) == len(space.shape) else {}
        self.is_two_way = (
            two_way and space.reduces_last and bool(space.parallel) and not space.direction
        )
        self._in_rows: set[Value] = set()
        self.sinks: list[array.Sink] = []
        self.placements: dict[Value, Placement] = {}

    @classmethod
    def around(cls, sink: array.Sink, shapes: Shapes, *, two_way: bool = False) -> Fusion:
        """An empty fusion that suits `sink`: that of a reduction next to it, if one lines up."""
        plain = cls(IterationSpace(shapes.of(sink.value)), shapes, like=sink.value)
        extension = plain.extension(sink)
        assert extension is not None
        spaces = []
        for use, placement, _ in extension.conflicts:
            if isinstance(use.value.owner, array.Combining):
                space, source = IterationSpace.of(use.value.owner, shapes), use.value.owner.source
                loops = cls(space, shapes, like=source)._root(space, sink.value)
                wanted = _loops(space.full) if space.direction else space.parallel
                if loops is not None and wanted == _loops(
                    loops[axis] for axis in _loops(placement)
                ):
                    spaces.append((space, source))
        if not spaces:
            return plain
        space, source = max(spaces, key=lambda each: each[0].reduces_last)
        own, turned = (
            cls(each, shapes, two_way=two_way, like=source) for each in (space, space.turned)
        )
        if space.direction or not two_way or (found := own.extension(sink)) is None:
            return own
        # A sum down the columns may need sums along the rows, whose loops may be in another order.
        inner = (use.value.owner for use, _, _ in found.conflicts)
        others = [
            cls(IterationSpace.of(op, shapes), shapes, two_way=True, like=op.source)
            for op in inner
            if isinstance(op, array.Reduce)
        ]
        choices = [turned, *others[:1]] if found.conflicts else []
        return next((each for each in choices if each.is_two_way and each.fits(sink)), own)

    def _traced(self, value: Value) -> Placement | None:
        """The loops that a tensor's axes came from, if each is a different one of this fusion's."""
        pairs = list(zip(self.shapes.ties(value), self.shapes.of(value), strict=True))
        found = tuple(None if each.size == 1 else self._loop_of.get(tie) for tie, each in pairs)
        is_whole = len(set(_loops(found))) == sum(each.size != 1 for _, each in pairs)
        return found if is_whole else None

    def _root(self, space: IterationSpace, value: Value) -> Placement | None:
        """The placement of an output."""
        traced = self._traced(value)
        if traced and tuple(sorted(_loops(traced))) in (_loops(space.full), space.parallel):
            return traced
        return space.place(self.shapes.of(value))

    def _turned_source(self, op: Op) -> Placement | None:
        """Where a reduction's source lies, if it has this fusion's loops in another order."""
        traced = self._traced(op.source) if isinstance(op, array.Reduce) else None
        is_turned = traced and None not in traced and len(traced) == len(self.space.shape)
        return traced if is_turned and traced != self.space.full else None

    def _space_of(self, op: array.Combining) -> IterationSpace:
        own, turned = IterationSpace.of(op, self.shapes), self._turned_source(op)
        if turned is None:
            return own
        return IterationSpace(
            self.space.shape, tuple(sorted(_loops(turned[n] for n in own.reduced)))
        )

    def _is_aligned(self, op: array.Reduce, placement: Placement, loops: tuple[int, ...]) -> bool:
        """Whether a reduction's result, which spans those loops, lies at that placement."""
        order = _loops(self._turned_source(op) or self.space.full)
        return _loops(placement) == tuple(each for each in order if each in loops)

    def is_down(self, value: Value) -> bool:
        """Whether a value is a reduction down the columns, of a kind that this fusion can compute."""
        op = value.owner
        return (
            self.is_two_way
            and isinstance(op, array.Reduce)
            and isinstance(op.combiner, array.Fold)
            and (other := self._space_of(op)).shape == self.space.shape
            and other.parallel == self.space.turned.parallel
        )

    def placement(self, value: Value) -> Placement:
        """Where a tensor of the fusion lies. A scalar has no axes."""
        return self.placements[canonical(value)] if is_tensor(value) else ()

    def extension(self, sink: array.Sink) -> Extension | None:
        """What adding `sink` would bring in, or None if its shape is no output shape of the space."""
        root = self._root(self.space, sink.value)
        found = None if root is None else self._spread(sink, root, is_for_rows=True)
        if self.is_two_way and (found is None or found.conflicts):
            root = self._root(self.space.turned, sink.value)
            if root is not None and set(_loops(root)) == set(self.space.turned.parallel):
                late = self._spread(sink, root, is_for_rows=False)
                if not late.conflicts and any(map(self.is_down, slice_of([sink.value]))):
                    return late
        return found

    def _spread(self, sink: array.Sink, root: Placement, *, is_for_rows: bool) -> Extension:
        found = Extension(sink, {}, [], set())
        pending = [(Use(sink, n), root, is_for_rows) for n in (0, *range(2, len(sink.operands)))]
        while pending:
            use, placement, is_for_rows = pending.pop()
            value = use.value
            known = self.placements.get(value, found.placements.get(value))
            is_seen = not is_for_rows or value in self._in_rows or value in found.in_rows
            if known == placement and is_seen:
                continue
            cause = self._obstacle(value, placement, is_for_rows)
            if cause is not None or known not in (None, placement):
                found.conflicts.append(Conflict(use, placement, cause or Cause.TWO_PLACEMENTS))
                continue
            found.placements[value] = placement
            if is_for_rows:
                found.in_rows.add(value)
            is_for_rows |= isinstance(value.owner, array.Reduce | scf.If | scf.For)
            uses = (each for each in inputs_of(value) if is_tensor(each.value))
            pending += [(each, self._needed_at(each, placement), is_for_rows) for each in uses]
        return found

    def _needed_at(self, use: Use, result: Placement) -> Placement:
        """Where an operand must lie for its user's result to lie at `result`."""
        indexing = indexing_of(use.user)
        if indexing is None:  # Control flow passes a tensor on as it is.
            return result
        if indexing.reduced:
            return self._turned_source(use.user) or self.space.full
        return tuple(None if n is None else result[n] for n in indexing.sources(use.position))

    def extend(self, extension: Extension) -> None:
        self.sinks.append(extension.sink)
        self.placements |= extension.placements
        self._in_rows |= extension.in_rows

    def fits(self, sink: array.Sink) -> bool:
        extension = self.extension(sink)
        return extension is not None and not extension.conflicts

    def try_adding(self, sink: array.Sink) -> bool:
        extension = self.extension(sink)
        if extension is None or extension.conflicts:
            return False
        self.extend(extension)
        return True

    def _obstacle(self, value: Value, placement: Placement, is_for_rows: bool) -> Cause | None:
        match op := value.owner:
            case array.Reduce() if not is_for_rows and self.is_down(value):
                is_aligned = self._is_aligned(op, placement, self.space.turned.parallel)
                return None if is_aligned else Cause.MISALIGNED
            case array.Combining() if self._space_of(op) != self.space:
                return Cause.OTHER_DOMAIN
            case array.Reduce():
                is_aligned = self._is_aligned(op, placement, self.space.parallel)
                return None if is_aligned else Cause.MISALIGNED
            case array.Scan():
                return None if placement == self.space.full else Cause.MISALIGNED
            case array.Read():
                return None if array.is_fixed(op.buffer) else Cause.OPAQUE
            case scf.If() | scf.For():
                return None
        return None if indexing_of(op) else Cause.OPAQUE
