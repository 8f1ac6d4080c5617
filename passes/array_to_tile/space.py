"""The iteration space of a function: its axes, and which are tiled, reduced and parallel."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tilec.analysis.dataflow import is_tensor
from tilec.analysis.partition import Partition
from tilec.analysis.reductions import reduction_domains
from tilec.analysis.shapes import Extent, Shapes, axes_of, matching_axes
from tilec.dialects import array
from tilec.dialects.func import Func
from tilec.ir import Value

#: Tile widths are multiples of this: one repeat of a vector instruction on f32.
COLUMN_GRANULE = 64
#: The narrowest tile that is worth a transfer.
NARROWEST = 16
_ROW_GRANULE = 8
#: The rows that a wide tile leaves room for, so that a row reduce fills its result's blocks.
_USUAL_ROWS = 16
_MOST_ROWS = 128


@dataclass(eq=False)
class Axis:
    """Tensor axes that the ops tie together, so that one loop runs along them all."""

    #: After the first buffer or tensor that has it: `%x[1]`.
    name: str
    extent: Extent
    is_reduced: bool = False
    #: Whether a reduction along it is broadcast again, so that its data is needed twice.
    is_revisited: bool = False
    #: The tiled axes that share a tensor with it. None if tiles do not span it.
    companions: list[Axis] | None = None
    #: Whether some tile has its rows along it.
    holds_rows: bool = False
    layouts: list[Layout] = field(default_factory=list, repr=False)

    @property
    def is_tiled(self) -> bool:
        return self.companions is not None


#: The axes of one tensor or buffer.
Layout = tuple[Axis, ...]


class Space:
    """A tile spans at most two axes of any tensor, and the second is the tensor's last, which is
    contiguous in memory. Loops step along the other axes one element at a time."""

    def __init__(self, function: Func) -> None:
        ops = function.body.walk()
        self._shapes = Shapes(function)
        self._classes: Partition[tuple[Value, int]] = Partition()
        for op in ops:
            for first, second in matching_axes(op):
                self._classes.join(first, second)
        self._axes: dict[tuple[Value, int], Axis] = {}
        for op in ops:
            if isinstance(op, array.Load | array.Sink):
                self.of(op.buffer)
        tensors = (value for op in ops for value in op.results if is_tensor(value))
        self.layouts = sorted(dict.fromkeys(map(self.of, tensors)), key=len, reverse=True)
        self.axes = list(dict.fromkeys(axis for layout in self.layouts for axis in layout))
        for layout in self.layouts:
            for axis in layout:
                axis.layouts.append(layout)
        for domain in reduction_domains(function, self._shapes):
            axis = self.of(domain.operand)[domain.axis]
            axis.is_reduced = True
            axis.is_revisited |= any(axis in self.of(op.result) for op in domain.broadcasts)
        self._choose_tiled()
        outputs = {self.of(op.value) for op in ops if isinstance(op, array.Sink)}
        #: The axes along which no output element depends on data at another position.
        self.parallel = [
            axis
            for axis in self.axes
            if not axis.is_reduced and all(layout.count(axis) == 1 for layout in outputs)
        ]

    def of(self, value: Value) -> Layout:
        roots = [self._classes.find(axis) for axis in axes_of(value)]
        for number, root in enumerate(roots):
            if root not in self._axes:
                self._axes[root] = Axis(f"{value}[{number}]", self._shapes.of(value)[number])
        return tuple(self._axes[root] for root in roots)

    def _choose_tiled(self) -> None:
        last = [layout[-1] for layout in self.layouts if layout]
        reduced = [axis for axis in self.axes if axis.is_reduced]
        inner_first = [axis for layout in self.layouts for axis in reversed(layout)]
        tiled: set[Axis] = set()
        for axis in dict.fromkeys([*last[:1], *reduced, *last, *inner_first]):
            added = _with_last_axes(axis, tiled)
            layouts = (layout for each in added for layout in each.layouts)
            if all(
                sum(each in tiled or each in added for each in layout) <= 2 for layout in layouts
            ):
                tiled |= added
        for axis in tiled:
            pairs = [[each for each in layout if each in tiled] for layout in axis.layouts]
            pairs = [pair for pair in pairs if len(pair) == 2]
            axis.companions = [pair[pair[0] is axis] for pair in pairs]
            axis.holds_rows = any(pair[0] is axis for pair in pairs)

    @property
    def largest(self) -> float:
        """The elements of the largest tensor. Infinite if that is not known."""
        return max((_product(layout) for layout in self.layouts), default=1)

    def tile_elements(self, sizes: Mapping[Axis, int]) -> int:
        """The elements of the largest tile."""
        return max(math.prod(sizes.get(axis, 1) for axis in layout) for layout in self.layouts)

    def tile_sizes(
        self, elements: int, held: Mapping[Axis, int], bounds: Mapping[Axis, int]
    ) -> dict[Axis, int]:
        """The extent of a tile along each tiled axis, for tiles of about so many elements.

        The `held` axes have their sizes already. `bounds` are known limits of dynamic extents.
        """
        sizes = dict(held)
        for axis in sorted(self.axes, key=lambda axis: axis.holds_rows):
            if axis.companions is None or axis in sizes:
                continue
            beside = (
                sizes.get(each) or min(_product([each]), _USUAL_ROWS) for each in axis.companions
            )
            limit = int(elements // max(1, *beside, 1))
            limit = min(limit, math.isqrt(elements)) if axis in axis.companions else limit
            limit = max(min(limit, _MOST_ROWS), 1) if axis.holds_rows else max(limit, NARROWEST)
            sizes[axis] = _cut(axis, limit, bounds.get(axis))
        return sizes


def _product(layout: Iterable[Axis]) -> float:
    return math.prod(
        math.inf if axis.extent.size is None else axis.extent.size or 1 for axis in layout
    )


def _with_last_axes(axis: Axis, tiled: set[Axis]) -> set[Axis]:
    """The axes that must be tiled anew if this one is."""
    added, pending = set(), [axis]
    while pending:
        if (axis := pending.pop()) not in added and axis not in tiled:
            added.add(axis)
            pending += [layout[-1] for layout in axis.layouts]
    return added


def _cut(axis: Axis, limit: int, bound: int | None) -> int:
    """A tile size of at most `limit`, with no tail if that costs little, and else a short one."""
    extent = axis.extent.size
    whole = bound if extent is None else max(extent, 1)
    if whole is not None and whole <= limit:
        return whole
    granules = (_ROW_GRANULE, 1) if axis.holds_rows else (COLUMN_GRANULE, NARROWEST)
    granule = granules[limit < granules[0]]
    if extent is None:
        return 1 << (limit.bit_length() - 1)
    limit -= limit % granule
    exact = (size for size in range(limit, limit // 2, -granule) if extent % size == 0)
    tiles = -(-extent // limit)
    return next(exact, -(-extent // (tiles * granule)) * granule)
