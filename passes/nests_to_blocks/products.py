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
        """Each program sums a tile of a matrix product and finishes it: with TMA, one after another."""
        k, program = self.k, self._program().named("program")
        programs = k.add(block.ProgramCount()).named("programs")
        left = (k["n_tiles"] * k["n_parts"]).named("tiles")
        for number in range(self.streams.outer_count):
            left *= k[f"n_outer{number}s"]
        turns = k["LHS_TMA"].equals(0).select(1, k.apply(arith.CeilDivSI, left - program, programs))
        self._begin()
        k.loop(
            (0, turns.named("turns"), 1),
            [],
            lambda turn, _: self._take((program + turn.named("turn") * programs).named("pid")),
        )

    def _take(self, pid: Number) -> None:
        k = self.k
        down, across = k["n_tiles"], k["n_parts"]
        tile = (pid % (down * across)).named("tile") if self.streams.outer_count else pid
        first = (tile // (across * _GROUP) * _GROUP).named("first")
        height, within = (down - first).min(_GROUP).named("height"), tile % (across * _GROUP)
        row_tile = (first + within.named("within") % height).named("row_tile")
        row, col = (row_tile * k["ROWS"]).named("row"), (within // height * k["BLOCK"]).named("col")
        if self.streams.outer_count:
            row_tile += pid // (down * across) * down
        self._locate(row_tile)
        sums = self._sum(row, col)
        piece = self._columns(col, k["n_cols"])
        with self.body.over(piece):
            for load in self.streams.sums:
                self.body.known[load.result, piece] = sums
            self.body.write(self.streams.sinks)

    def _sum(self, row: Number, col: Number) -> Number:
        k, zero = self.k, self.k.number(0)
        offsets = [
            self._offset(number, zero).named(f"{self.names[number]}_start")
            if factor.buffer.type.rank > 2
            else zero
            for number, factor in enumerate(self.streams.factors)
        ]
        sizes = {"row": "ROWS", "inner": "INNER", "col": "BLOCK"}

        def step(start: Number, carried: list[Number]) -> list[Number]:
            starts, factors = {"row": row, "inner": start.named("start"), "col": col}, []
            for number, axes in enumerate((("row", "inner"), ("inner", "col"))):
                buffer = self.body.buffers[number]
                load = block.LoadTile(
                    buffer,
                    offsets[number].value,
                    [k[f"n_{axis}s"].value for axis in axes],
                    [k[f"{number}.{axis}"].value for axis in axes],
                    [starts[axis].value for axis in axes],
                    [k[sizes[axis]].value for axis in axes],
                    k["RHS_TMA" if number else "LHS_TMA"].value,
                    result=BlockType.of(buffer.type.element),
                )
                factors.append(k.add(load).named(self.names[number]).value)
            return [k.add(block.Dot(*factors, carried[0].value))]

        nothing = k.number(0, self.streams.product.sums.type.element)
        zeros = k.broadcast(nothing, [k["ROWS"], k["BLOCK"]]).named("sums")
        loop, (sums,) = k.loop((0, k["n_inners"], k["INNER"]), [zeros], step)
        block.STAGES.set(loop.attrs, k["DEPTH"].named("DEPTH").value.hint)
        return sums
