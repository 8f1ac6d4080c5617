"""Which loops of a nest a tile spans, and how long it is along each."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tilec.analysis.reductions import reduction_domains
from tilec.dialects import array
from tilec.dialects.array.nest import Nest
from tilec.dialects.func import Func
from tilec.dialects.tile import Index, known
from tilec.ir import Value
from tilec.ir.types import IntegerType, ScalarType

#: Tile widths are multiples of this: one repeat of a vector instruction on f32.
COLUMN_GRANULE = 64
#: The narrowest tile that is worth a transfer.
NARROWEST = 16
#: No chip has more vector cores.
MOST_BLOCKS = 72
_ROW_GRANULE = 8
#: The rows that a wide tile leaves room for, so that a row reduce fills its result's blocks.
_USUAL_ROWS = 16
_MOST_ROWS = 128


@dataclass(eq=False)
class LoopAxis:
    """One loop of the nest, with what tiling has found out about it."""

    #: After the first buffer or tensor that has it: `%x[1]`.
    name: str
    extent: Index
    is_reduced: bool
    #: Whether a reduction along it is broadcast again, so that its data is needed twice.
    is_revisited: bool = False
    #: For each scan along it, whether that is in reverse.
    scans: set[bool] = field(default_factory=set)
    #: The tiled axes that share a tensor with it. None if tiles do not span it.
    companions: list[LoopAxis] | None = None
    #: Whether some tile has its rows along it.
    holds_rows: bool = False
    layouts: list[Layout] = field(default_factory=list, repr=False)

    @property
    def size(self) -> int | None:
        """The extent, if it is static."""
        return self.extent if isinstance(self.extent, int) else None

    @property
    def is_tiled(self) -> bool:
        return self.companions is not None


#: The axes of one tensor or buffer.
Layout = tuple[LoopAxis, ...]


def lacks_atomic_add(element: ScalarType) -> bool:
    return element.width > 32 or (isinstance(element, IntegerType) and element.sign == "u")


class TilingSpace:
    """A tile spans at most two axes of any tensor, and the second is the tensor's last, which is
    contiguous in memory. Loops step along the other axes one element at a time."""

    def __init__(self, function: Func, nest: Nest) -> None:
        self.nest, self._placements = nest, nest.placements()
        names: dict[int | None, str] = {}
        moved = [op for op in nest.body.walk() if isinstance(op, array.Load | array.Sink)]
        tensors = {op.results[0] if op.results else op.operands[0]: op.buffer for op in moved}
        for tensor, named in [*tensors.items(), *((each, each) for each in self._placements)]:
            for number, loop in enumerate(self._placements[tensor]):
                names.setdefault(loop, f"{named}[{number}]")
        self._loops = [
            LoopAxis(
                names[loop],
                extent if (size := known(extent)) is None else size,
                loop in nest.reduced,
            )
            for loop, extent in enumerate(nest.extents)
        ]
        results = (value for op in nest.body.walk() for value in op.results)
        layouts = dict.fromkeys(self.of(each) for each in results if each in self._placements)
        self.layouts = sorted(layouts, key=len, reverse=True)
        self.axes = list(dict.fromkeys(axis for layout in self.layouts for axis in layout))
        for layout in self.layouts:
            for axis in layout:
                axis.layouts.append(layout)
        for domain in reduction_domains(function):
            axis = self.of(domain.operand)[domain.axis]
            axis.is_revisited |= any(axis in self.of(op.result) for op in domain.broadcasts)
        for scan in nest.find(array.Scan):
            self.of(scan.result)[scan.normalised_axis].scans.add(scan.reverse)
        self._choose_tiled()
        parallel = {self._loops[loop] for loop in nest.parallel(self._placements)}
        #: Whether one block must do all the work, because the chip has no atomic add for a
        #: scatter's type.
        scattered = (op.value.type.element for op in nest.find(array.ScatterAdd))
        self.is_serial = any(map(lacks_atomic_add, scattered))
        self.parallel = [a for a in self.axes if a in parallel and not (a.scans or self.is_serial)]

    def of(self, value: Value) -> Layout:
        """The loop that runs along each axis of `value`. A scalar has none."""
        return tuple(self._loops[loop or 0] for loop in self._placements.get(value, ()))

    def _choose_tiled(self) -> None:
        last = [layout[-1] for layout in self.layouts if layout]
        reduced = [axis for axis in self.axes if axis.is_reduced]
        inner_first = [axis for layout in self.layouts for axis in reversed(layout)]
        tiled: set[LoopAxis] = set()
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

    def tile_elements(self, sizes: Mapping[LoopAxis, int]) -> int:
        """The elements of the largest tile."""
        tiles = (math.prod(sizes.get(axis, 1) for axis in layout) for layout in self.layouts)
        return max(tiles, default=1)

    def tile_sizes(
        self, elements: int, held: Mapping[LoopAxis, int], bounds: Mapping[LoopAxis, int]
    ) -> dict[LoopAxis, int]:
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


def _product(layout: Iterable[LoopAxis]) -> float:
    return math.prod(math.inf if axis.size is None else axis.size or 1 for axis in layout)


def _with_last_axes(axis: LoopAxis, tiled: set[LoopAxis]) -> set[LoopAxis]:
    """The axes that must be tiled anew if this one is."""
    added, pending = set(), [axis]
    while pending:
        if (axis := pending.pop()) not in added and axis not in tiled:
            added.add(axis)
            pending += [layout[-1] for layout in axis.layouts]
    return added


def _cut(axis: LoopAxis, limit: int, bound: int | None) -> int:
    """A tile size of at most `limit` for an axis.

    A size that divides the extent is preferred, if it is not much smaller, since it leaves no
    partial last tile.
    """
    extent = axis.size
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
