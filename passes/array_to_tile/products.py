"""Cuts a matrix product into tiles for the cube, and runs its epilogue on each tile.

    scf.for %tile = %block to %tiles step %blocks {
      scf.for %k = 0 to %K step 256 { tile.load %a;  tile.load %b;  tile.matmul accumulate(%k > 0) }
      scf.for %j = 0 to 256 step 64 { tile.copy (%sums[0, %j]);  the epilogue;  tile.store }
    }

A bias for each column, a ReLU and a rounding need no vector core: the cube applies them itself.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tilec.arch import Space, align_up
from tilec.dialects import arith, array, scf, tile
from tilec.dialects.array.matmul import FusedMatmul
from tilec.dialects.func import Func
from tilec.dialects.interfaces import SUM_OF
from tilec.dialects.module import TILING, arch_of, target_of
from tilec.dialects.tile import BufType, Index
from tilec.ir import Attr, Block, Builder, Op, Value, erase_dead_ops
from tilec.passes._tile_lowering.regions import Regions
from tilec.passes._tile_lowering.windows import extent_of
from tilec.passes.array_to_tile import prepare
from tilec.passes.array_to_tile.buffers import economise
from tilec.passes.array_to_tile.fitting import discard
from tilec.passes.array_to_tile.scopes import Emission, Scope, Span
from tilec.passes.array_to_tile.space import LoopAxis, TilingSpace
from tilec.passes.array_to_tile.statements import NestLowering, spread_tiles
from tilec.passes.array_to_tile.values import AxisCuts, NeedsWholeAxis
from tilec.passes.form_nests import form_one_nest
from tilec.passes.form_nests.outlining import dissolve_nests

#: The largest tile, whose sums fill L0C on a2a3, and of whose factors two sets fit L1.
_ROWS, _COLUMNS, _DEPTH_BYTES = 128, 256, 512
#: If M is known only at run time, up to so many rows get a version of their own.
_FEW_ROWS = 32
#: The columns of a tile that the epilogue takes at one time, from the most to the fewest.
_PIECES = (64, 32, 16)

Buffer = Value[BufType]


class Factors(NamedTuple):
    """A product whose epilogue is a function's body, and the buffer that this loads the sums from."""

    op: FusedMatmul
    sums: Value[Any]


class _Outlet(NamedTuple):
    """What the cube does with the sums by itself."""

    sink: array.Sink | None
    buffer: Value[Any]
    bias: Value[Any] | None = None
    relu: bool = False


class _Product:
    """Emits one product in tiles of one size."""

    def __init__(self, function: Func, op: FusedMatmul, most_rows: int = _ROWS) -> None:
        self.op, self.element = op, op.lhs.type.element
        lhs, rhs = (
            [extent_of(function, each, axis) for axis in range(each.type.rank)]
            for each in (op.lhs, op.rhs)
        )
        self.m, self.k = lhs[-2:][:: -1 if op.transpose_a else 1]
        self.n = rhs[-2 if op.transpose_b else -1]
        self.batch = lhs[:-2] or rhs[:-2]
        self.granule = BufType((1, 1), self.element, Space.L1).granule
        self.rows, self.cols = self._size(self.m, most_rows), self._size(self.n, _COLUMNS)
        self.depth = self._size(self.k, _DEPTH_BYTES // self.element.size)

    def _size(self, extent: Index, most: int) -> int:
        """A tile size of at most `most`, which cuts a known extent into about equal tiles."""
        if not isinstance(extent, int):
            return most
        count = -(-max(extent, 1) // most)
        return align_up(-(-max(extent, 1) // count), self.granule)

    @contextmanager
    def tiles(self, scope: Scope) -> Iterator[tuple[Scope, list[Index]]]:
        """Deals the tiles out to the blocks. Gives the start along each axis of the result."""
        steps = [*[1] * len(self.batch), self.rows, self.cols]
        pairs = zip([*self.batch, self.m, self.n], steps, strict=True)
        with spread_tiles(scope, [scope.indices.ceil_div(*pair) for pair in pairs], steps) as dealt:
            yield dealt

    def multiply(self, scope: Scope, starts: Sequence[Index], bias: Value[Any] | None) -> Buffer:
        """Gives the sums of one tile. With K = 0 one step still runs, and multiplies zeros."""
        op, (*batch, row, col) = self.op, starts
        total = SUM_OF[self.element]
        sums = self._alloc(scope, (self.rows, self.cols), total, Space.L0C, "sums")
        biases = bias and self._alloc(scope, (self.cols,), total, Space.L1, "bias")
        if bias:
            scope.add(tile.Load.at([col], memref=bias, buffer=biases))
        with scope.loop(0, scope.indices.max(self.k, 1), self.depth, "k") as (body, k):
            factors = []
            for memref, start, size, is_deep in (
                (op.lhs, row, self.rows, not op.transpose_a),
                (op.rhs, col, self.cols, op.transpose_b),
            ):
                order = 1 if is_deep else -1
                name = f"{memref.name or memref.hint or 'factor'}_l1"
                factors.append(
                    self._alloc(body, (size, self.depth)[::order], self.element, Space.L1, name)
                )
                offsets = [*batch[: memref.type.rank - 2], *(start, k)[::order]]
                load = tile.Load.at(
                    offsets, memref=memref, buffer=factors[-1], fill_axis=int(is_deep)
                )
                body.add(load)
            is_later = body.value(
                arith.CmpI(k, body.emission.value(0), predicate="sgt"), "is_later"
            )
            flags: dict[str, Any] = dict(transpose_a=op.transpose_a, transpose_b=op.transpose_b)
            body.add(tile.Matmul(*factors, biases, sums, is_later, **flags))
        return sums

    @staticmethod
    def _alloc(
        scope: Scope, shape: tuple[int, ...], element: Any, space: Space, hint: str
    ) -> Buffer:
        return scope.value(tile.Alloc(result=BufType(shape, element, space)), hint)

    def describe(self, buffer_bytes: int = 0, workspace_bytes: int = 0) -> dict[str, Attr]:
        def axis(name: str, extent: Index, size: int, walk: str) -> dict[str, Attr]:
            known = {"extent": extent} if isinstance(extent, int) else {}
            return {"name": name, "tile": size, "walk": walk, **known}

        axes = axis("M", self.m, self.rows, "spread"), axis("N", self.n, self.cols, "spread")
        return {
            "axes": (*axes, axis("K", self.k, self.depth, "looped")),
            "buffer_bytes": buffer_bytes,
            "workspace_bytes": workspace_bytes,
            "double_buffered": True,
        }


def _emission(function: Func, op: Op) -> Emission:
    target = "ascendc" if target_of(function) == "ascendc" else "pto"
    return Emission(target, arch_of(function), float("inf"), Regions(function, Block()), op.loc)


def _install(function: Func, block: Block, tilings: list[dict[str, Attr]]) -> None:
    """Makes the block's ops the function's whole body."""
    for op in list(function.body)[-2::-1]:
        op.erase()
    builder = Builder.at_end(function.body)
    for op in block:
        builder.insert(op)
    erase_dead_ops(function.body)
    TILING.set(function.attrs, tuple(tilings))


def lower_product(function: Func, factors: Factors, budget: int) -> bool:
    """Replaces the function's body by the product and that epilogue, if the two can be fused."""
    if outlet := _find_outlet(function, factors.sums):
        _store(function, factors.op, outlet)
        return True
    prepare.move_casts_before_broadcasts(function)
    prepare.use_storage_types(function)
    space = TilingSpace(function, form_one_nest(function))
    product = _Product(function, factors.op)
    load = next(op for op in factors.sums.users if isinstance(op, array.Load))
    layout = space.of(load.result)
    is_tiled = [axis.is_tiled for axis in layout] == [*[False] * len(product.batch), True, True]
    if is_tiled and sorted(map(id, layout)) == sorted(map(id, space.parallel)) == sorted(
        map(id, space.axes)
    ):
        for piece in (each for each in _PIECES if each >= product.granule):
            if _fuse(function, space, layout, factors, min(piece, product.cols), budget):
                return True
    dissolve_nests(function)
    return False


def store_product(function: Func, op: FusedMatmul, buffer: Value[Any]) -> None:
    """Makes the function's body store the plain sums."""
    _store(function, op, _Outlet(None, buffer))


def _store(function: Func, op: FusedMatmul, outlet: _Outlet) -> None:
    emission = _emission(function, op)
    root, general = Scope(emission, emission.block), _Product(function, op)
    products = (
        [general] if isinstance(general.m, int) else [_Product(function, op, _FEW_ROWS), general]
    )
    scopes = [root] if len(products) == 1 else [root.nested(), root.nested()]
    for product, scope in zip(products, scopes, strict=True):
        with product.tiles(scope) as (body, starts):
            sums = product.multiply(body, starts, outlet.bias)
            kind = tile.AtomicAdd if isinstance(outlet.sink, array.AtomicAdd) else tile.Store
            body.add(kind.at(starts, memref=outlet.buffer, buffer=sums, relu=outlet.relu))
    tilings = [each.describe() for each in products]
    if len(products) > 1:
        fits = root.value(
            arith.CmpI(general.m, emission.value(_FEW_ROWS), predicate="sle"), "is_short"
        )
        root.add(scf.If(fits, then=scopes[0].close(), otherwise=scopes[1].close()))
        tilings[0]["axes"][0]["at_most"] = _FEW_ROWS
    _install(function, emission.block, tilings)


def _find_outlet(function: Func, sums: Value[Any]) -> _Outlet | None:
    """store(round(relu(sums + bias))), in which each step may be absent, and the last two swapped."""
    sink, *others = function.find(array.Sink)
    value, relu, bias, is_rounded = sink.value, False, None, False
    while isinstance(op := value.owner, arith.TruncF | arith.MaximumF | arith.MaxSI):
        kept = [each for each in op.operands if not _is_zero(each)]
        if len(kept) != 1 or (is_rounded and isinstance(op, arith.TruncF)):
            return None
        value, relu = kept[0], relu or not isinstance(op, arith.TruncF)
        is_rounded = is_rounded or isinstance(op, arith.TruncF)
    if isinstance(op, arith.AddF | arith.AddI):
        for first, second in op.operands, op.operands[::-1]:
            if found := _bias_behind(second):
                value, bias = first, found
    is_plain = isinstance(value.owner, array.Load) and value.owner.buffer is sums
    accumulator = BufType((1, 1), sums.type.element, Space.L0C)
    if others or not is_plain or not tile.can_store(accumulator, sink.buffer.type.element):
        return None
    has_runs = all(each.type.has_runs for each in (sink.buffer, bias) if each)
    return _Outlet(sink, sink.buffer, bias, relu) if has_runs else None


def _is_zero(value: Value[Any]) -> bool:
    return isinstance(op := value.owner, array.Broadcast) and arith.constant_value(op.source) == 0


def _bias_behind(value: Value[Any]) -> Value[Any] | None:
    """The buffer of rank 1 that a tensor repeats in every row."""
    op = value.owner
    if isinstance(op, array.Broadcast) and op.kept_axes == (value.type.rank - 1,):
        return load.buffer if isinstance(load := op.source.owner, array.Load) else None
    return None


class _Epilogue(NestLowering):
    """Emits the epilogue inside the product's loop over tiles, a few columns at a time."""

    product: _Product
    layout: Sequence[LoopAxis]
    #: Where the product of a tile belongs, the starts of that tile, and the column of the piece.
    anchor: Op
    starts: list[Index]
    column: Value[Any]

    @contextmanager
    def _deal(self, scope: Scope, axes: Sequence[LoopAxis]) -> Iterator[tuple[Scope, list[Span]]]:
        product, (*outer, last) = self.product, self.layout
        with product.tiles(scope) as (body, self.starts):
            spans = {
                x: self.values.span(x, at, body) for x, at in zip(outer, self.starts, strict=False)
            }
            width = body.indices.min(body.indices.sub(product.n, self.starts[-1]), product.cols)
            with body.loop(0, width, self.tiling.sizes[last], "piece") as (inner, self.column):
                spans[last] = self.values.span(
                    last, inner.indices.add(self.starts[-1], self.column), inner
                )
                yield inner, [spans[axis] for axis in axes]
            assert body.block.last is not None
            self.anchor = body.block.last


def _fuse(
    function: Func,
    space: TilingSpace,
    layout: Sequence[LoopAxis],
    factors: Factors,
    piece: int,
    budget: int,
) -> bool:
    """Whether the epilogue can be emitted in pieces of that width, and fits."""
    product, emission = _Product(function, factors.op), _emission(function, factors.op)
    product.cols = align_up(product.cols, piece)
    tiling, block = AxisCuts({layout[-2]: product.rows, layout[-1]: piece}, []), emission.block
    epilogue = _Epilogue(space, tiling, emission)
    epilogue.product, epilogue.layout = product, layout
    try:
        epilogue.emit()
    except NeedsWholeAxis:
        discard(block)
        return False
    buffer_bytes, _ = economise(function, block, [])
    calls = (op for op in block.walk() if isinstance(op, tile.Compute))
    workspace_bytes = max((emission.need(op).preferred for op in calls), default=0)
    if buffer_bytes + workspace_bytes > budget:
        discard(block)
        return False
    emission.loc = factors.op.loc
    cube = Scope(emission, Block())
    sums = product.multiply(cube, epilogue.starts, None)
    for op in cube.block:
        Builder.before(epilogue.anchor).insert(op)
    for load in block.walk():
        if isinstance(load, tile.Load) and load.memref is factors.sums:
            builder, type = (
                Builder.before(load),
                BufType((product.rows, piece), sums.type.element, Space.L0C),
            )
            part = builder.value(
                tile.Slice.at([0, epilogue.column], source=sums, result=type), "piece"
            )
            builder.insert(tile.Copy(part, dst=load.buffer))
            load.erase()
    _install(function, block, [product.describe(buffer_bytes, workspace_bytes)])
    return True
