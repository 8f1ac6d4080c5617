"""Makes the kernel of a matrix product: each program sums one tile, and runs the epilogue on it."""

from __future__ import annotations

from tilec.dialects import arith, array, block
from tilec.dialects.array.matmul import FusedMatmul
from tilec.dialects.array.nest import Nest, Placement
from tilec.dialects.array.schedule import Variant
from tilec.dialects.block import BlockType
from tilec.dialects.func import Func
from tilec.dialects.shape import MemRefDim
from tilec.ir import Builder
from tilec.passes.nests_to_blocks.body import Piece
from tilec.passes.nests_to_blocks.emitter import Number
from tilec.passes.nests_to_blocks.streams import PlacedBuffer, Streams
from tilec.passes.nests_to_blocks.variants import KernelBuilder

#: Programs go down so many tiles before they go across, so that neighbours share factors in L2.
_GROUP = 8


class ProductStreams(Streams):
    """The nest gets a last loop along K, and reads the two factors in place of the sums."""

    def __init__(self, nest: Nest, product: FusedMatmul) -> None:
        self.product = product
        self.sums = [op for op in nest.find(array.Load) if op.buffer is product.sums]
        self.row, self.inner = len(nest.extents) - 2, len(nest.extents)
        self._full = nest.placements()[self.sums[0].result]
        super().__init__(nest)
        self.operands = [each for each in self.operands if each.buffer is not product.sums]
        placements = (tuple(each.loop for each in index) for index in product.indexing().operands)
        self.factors = [
            PlacedBuffer(0, buffer, placement, by_row=False, by_col=False, is_loaded=True)
            for buffer, placement in zip((product.lhs, product.rhs), placements, strict=False)
        ]
        self.operands[:0] = self.factors
        for number, operand in enumerate(self.operands):
            operand.number = number
        builder = Builder.before(product)
        axis = arith.constant(builder, self.factors[0].placement.index(self.inner))
        nest.extents = [*nest.extents, builder.value(MemRefDim(product.lhs, axis), "depth")]
        nest.variants = (Variant.PRODUCT.value,)

    def choose_loops(self) -> tuple[tuple[int, ...], set[int]]:
        return (self.row + 1,), set(range(self.row + 1))

    def spans(self, placement: Placement) -> tuple[bool, bool]:
        """As in `Streams`, except that a tensor of the sums' shape always spans a whole tile."""
        return (True, True) if placement == self._full else super().spans(placement)


def streams_of(nest: Nest) -> Streams:
    product = nest.enclosing(FusedMatmul)
    if product is None or not any(map(nest.contains, product.sums.users)):
        return Streams(nest)
    placements = nest.placements()
    loads = [op for op in nest.find(array.Load) if op.buffer is product.sums]
    is_aligned = len(nest.extents) == product.rank and all(
        loop in (axis, None) for op in loads for axis, loop in enumerate(placements[op.result])
    )
    if nest.reduced or not is_aligned:
        raise nest.error(f"needs more than one tile of {product.sums} at a time")
    return ProductStreams(nest, product)


def dissolve_products(function: Func) -> None:
    """Replaces each product by the launches in its body, which now compute the sums themselves."""
    for product in function.find(FusedMatmul):
        for op in product.body:
            Builder.before(product).insert(op)
        product.erase()


class ProductBuilder(KernelBuilder):
    streams: ProductStreams

    def product(self) -> None:
        """Each program sums one tile of a matrix product, and finishes it."""
        k, pid = self.k, self._program().named("pid")
        down, across = k["n_tiles"], k["n_parts"]
        tile = (pid % (down * across)).named("tile") if self.streams.outer_count else pid
        first = (tile // (across * _GROUP) * _GROUP).named("first")
        height, within = (down - first).min(_GROUP).named("height"), tile % (across * _GROUP)
        row_tile = first + within.named("within") % height
        if self.streams.outer_count:
            row_tile += pid // (down * across) * down
        self._locate(row_tile)
        piece = self._columns(within // height * k["BLOCK"], k["n_cols"])
        self._begin()
        sums = self._sum(piece)
        with self.body.over(piece):
            for load in self.streams.sums:
                self.body.known[load.result, piece] = sums
            self.body.write(self.streams.sinks)

    def _sum(self, piece: Piece) -> Number:
        k, live = self.k, self.body.live
        assert live is not None
        across = piece.cols * k["1.col"]
        if self.streams.product.rhs.type.rank > 2:
            across += self._offset(1, k.number(0))
        starts = (
            self._offset(0, self.rows).named(f"{self.names[0]}_row"),
            across.named(f"{self.names[1]}_col"),
        )

        def step(start: Number, carried: list[Number]) -> list[Number]:
            factors = []
            for number, exists in enumerate((live, piece.inside)):
                inner = start.named("start") + k.arange("INNER", 1 - number)
                offsets = starts[number], inner.named(f"inner{number}") * k[f"{number}.inner"]
                buffer = self.body.buffers[number]
                load = block.Load(
                    buffer,
                    [each.value for each in offsets],
                    (exists & (inner < k["n_inners"])).value,
                    zeros=True,
                    result=BlockType.of(buffer.type.element),
                )
                factors.append(k.add(load).named(self.names[number]).value)
            return [k.add(block.Dot(*factors, carried[0].value))]

        zero = k.number(0, self.streams.product.sums.type.element)
        zeros = k.broadcast(zero, [k["ROWS"], k["BLOCK"]]).named("sums")
        loop, (sums,) = k.loop((0, k["n_inners"], k["INNER"]), [zeros], step)
        block.STAGES.set(loop.attrs, k["DEPTH"].named("DEPTH").value.hint)
        return sums
