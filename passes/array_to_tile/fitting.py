"""Chooses the tiling of a function by emitting it and measuring the UB that it takes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from tilec.arch import align_up
from tilec.dialects import tile
from tilec.dialects.func import Func
from tilec.dialects.module import arch_of, target_of
from tilec.ir import Block, CompileError
from tilec.passes._tile_lowering.regions import Regions
from tilec.passes.array_to_tile.buffers import economise
from tilec.passes.array_to_tile.elements import unsupported
from tilec.passes.array_to_tile.scopes import Emission
from tilec.passes.array_to_tile.space import LoopAxis, TilingSpace
from tilec.passes.array_to_tile.statements import NestLowering
from tilec.passes.array_to_tile.values import AxisCuts, NeedsWholeAxis

_LARGEST_TILE = 16384
#: Smaller tiles are not worth the parallelism that they give.
_SMALLEST_USEFUL_TILE = 4096
#: A small tensor is cut into about this many tiles, for the blocks and the pipes to share.
_USEFUL_TILES = 16
#: A longer row is padded to a round length, so that a reduction can fold it.
_LONG_ROW = 1024
#: The code may grow to so many times the function's ops, plus so many tiles, by recomputing.
_RECOMPUTATIONS, _ANY_TILES = 8, 1000
#: One transfer moves at most this many rows.
_MOST_HELD_ROWS = 4095


@dataclass(frozen=True)
class Settings:
    """The options of `array-to-tile`."""

    budget: int
    double_buffer: bool
    for_registers: bool
    shares_reductions: bool


@dataclass
class Version:
    """The tile code for the extents that are within `bounds`."""

    block: Block
    #: The loops of the nest, as it was when this version was made.
    axes: list[LoopAxis]
    bounds: Mapping[LoopAxis, int]
    tiling: AxisCuts
    spread: list[LoopAxis]
    is_double_buffered: bool
    buffer_bytes: int
    workspace_bytes: int
    #: If it is for few rows: their axis, and the most of them for each block.
    few_rows: tuple[LoopAxis, int] | None = None

    @property
    def nbytes(self) -> int:
        return self.buffer_bytes + self.workspace_bytes


def discard(block: Block) -> None:
    for op in block.walk():
        op.set_operands(())


class Fitter:
    def __init__(
        self, function: Func, space: TilingSpace, settings: Settings, *, may_cut: bool
    ) -> None:
        self.function, self.space, self.settings = function, space, settings
        self.target = "ascendc" if target_of(function) == "ascendc" else "pto"
        self.arch = arch_of(function)
        self.budget = settings.budget
        #: How many tiles one attempt may compute before it asks for its chains to be cut.
        self.tiles_left = (
            _RECOMPUTATIONS * len(function.walk()) + _ANY_TILES if may_cut else math.inf
        )
        #: The tilings that cannot be emitted, with one set of buffers or with two.
        self._refused: list[tuple[AxisCuts, NeedsWholeAxis]] = []
        #: The size of tile that last fitted, with two sets of buffers and with one. The next
        #: version starts from it, which mostly saves an attempt.
        self._fitted: dict[bool, int] = {}

    def fit(self, bounds: Mapping[LoopAxis, int]) -> Version:
        """The tile code of the first plan that fits UB, with the largest tiles that do."""
        refusal: CompileError | None = None
        least = None
        for held, doubled in self._plans(bounds):
            try:
                version = self._shrink(held, bounds, doubled)
            except NeedsWholeAxis as error:
                refusal = error
                continue
            if version.nbytes <= self.budget:
                return version
            least = min(version.nbytes, least or version.nbytes)
            discard(version.block)
        raise refusal or unsupported(
            self.function,
            f"even its smallest tiles need {least} bytes of UB, but there are {self.budget}; "
            "split it into several kernels",
        )

    def fit_single_rows(self, rows: LoopAxis) -> Version | None:
        """Tile code whose tiles have one row each, or None if that does not fit.

        It is not double-buffered: a block gets only a few tiles, so that would double the code and
        gain little.
        """
        for held in (held for held, doubled in self._plans({}) if not doubled):
            with suppress(NeedsWholeAxis):
                version = self._shrink(held | {rows: 1}, {}, False, _SMALLEST_USEFUL_TILE)
                if version.nbytes <= self.budget:
                    return version
                discard(version.block)
        return None

    def _plans(self, bounds: Mapping[LoopAxis, int]) -> Iterator[tuple[dict[LoopAxis, int], bool]]:
        """Yields the plans, fastest first: the axes to hold whole, and whether to double-buffer."""
        holdable = {
            axis: max(size, 1)
            if axis.holds_rows or size <= _LONG_ROW
            else align_up(size, _LONG_ROW // 4)
            for axis in self.space.axes
            if axis.is_tiled and axis not in self.space.parallel
            if (size := bounds.get(axis, axis.size)) is not None
            if size <= (_MOST_HELD_ROWS if axis.holds_rows else self.budget // 2)
        }
        revisited = {axis: size for axis, size in holdable.items() if axis.is_revisited}
        columns = {axis: size for axis, size in revisited.items() if not axis.holds_rows}
        choices = [revisited, columns, {}, holdable]
        choices = [each for number, each in enumerate(choices) if each not in choices[:number]]
        for doubled in (True, False) if self.settings.double_buffer else (False,):
            for held in choices:
                yield held, doubled

    def _shrink(
        self,
        held: dict[LoopAxis, int],
        bounds: Mapping[LoopAxis, int],
        doubled: bool,
        most: int = _LARGEST_TILE,
    ) -> Version:
        """The version with the largest tiles that fit, or else with the smallest."""
        useful = max(self.space.largest / _USEFUL_TILES, _SMALLEST_USEFUL_TILE)
        most = int(min(most, useful))
        elements = min(most, self._fitted.get(doubled, most))
        smallest = self.space.tile_sizes(1, held, bounds)
        may_grow = elements < most
        while True:
            sizes = self.space.tile_sizes(elements, held, bounds)
            version = self._emit(sizes, bounds, doubled)
            used = min(elements, self.space.tile_elements(sizes))
            room = self.budget - version.workspace_bytes
            larger = min(max(used * room // max(version.buffer_bytes, 1), elements), most)
            if version.nbytes > self.budget:
                if sizes == smallest:
                    return version
                elements = min(used * self.budget // version.nbytes, used * 7 // 8)
            elif may_grow and self.space.tile_sizes(larger, held, bounds) != sizes:
                elements = larger
            else:
                self._fitted[doubled] = elements
                return version
            may_grow = False
            discard(version.block)

    def _emit(
        self, sizes: dict[LoopAxis, int], bounds: Mapping[LoopAxis, int], doubled: bool
    ) -> Version:
        def is_held(axis: LoopAxis) -> bool:
            extent = bounds.get(axis, axis.size)
            return extent is not None and (extent == 1 or extent <= sizes.get(axis, -1))

        tiling = AxisCuts(sizes, list(filter(is_held, self.space.axes)))
        for refused, error in self._refused:
            if refused == tiling:
                raise error
        indices = Regions(self.function, Block())
        emission = Emission(self.target, self.arch, self.tiles_left, indices, self.function.loc)
        emission.for_registers = self.settings.for_registers
        emission.shares_reductions = self.settings.shares_reductions
        block = emission.block
        statements = NestLowering(self.space, tiling, emission)
        try:
            statements.emit()
        except NeedsWholeAxis as problem:
            self._refused.append((tiling, problem))
            discard(block)
            raise
        loops = emission.tile_loops if doubled else []
        buffer_bytes, is_doubled = economise(self.function, block, loops)
        calls = {
            (op.name, op.operands, *op.attrs.values()): op
            for op in block.walk()
            if isinstance(op, tile.Compute)
        }
        return Version(
            block,
            self.space.axes,
            bounds,
            tiling,
            statements.spread,
            is_doubled,
            buffer_bytes,
            max((emission.need(op).preferred for op in calls.values()), default=0),
        )
