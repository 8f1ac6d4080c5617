"""The ways to cover a nest with programs. Each is one method, whose docstring the kernel keeps.

Here are those that hold a tile or whole rows at once. Subclasses add the others.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from tilec.dialects import arith, block
from tilec.dialects.array.schedule import Variant
from tilec.dialects.block import kernel_type
from tilec.ir import Builder, erase_dead_ops
from tilec.ir.types import MemRefType
from tilec.passes.nests_to_blocks.body import Body, Piece, stem
from tilec.passes.nests_to_blocks.emitter import Emitter, Number
from tilec.passes.nests_to_blocks.streams import Streams


def build_kernel(kernel: KernelBuilder, variant: Variant) -> block.Kernel:
    emit = getattr(kernel, variant.value)
    emit()
    body, parameters = kernel.k.body, kernel.k.parameters
    erase_dead_ops(body)
    used = [name for name, each in parameters.items() if each.value.users or name == "DEPTH"]
    order = list(block.PARAMETERS)
    used.sort(key=lambda name: (order.index(name), "") if name in order else (-1, name))
    for name in used:
        body.args.append(parameters[name].value)
        body.args[-1].hint = block.parameter_name(name, kernel.names)
    return block.Kernel(
        variant=variant.value, parameters=tuple(used), summary=emit.__doc__, body=body
    )


class KernelBuilder:
    """Only a kernel that `is_tuned` by the launcher starts early, prefetches or wraps its tiles."""

    def __init__(self, streams: Streams, variant: Variant, is_tuned: bool) -> None:
        self.streams, self.is_tuned = streams, is_tuned and variant is not Variant.ROW_VECTOR
        self.k = Emitter(streams.nest.loc)
        self.body = Body(streams, self.k)
        self.is_flat = variant is Variant.ROW_VECTOR
        self.names = [each.name for each in streams.operands] + [
            f"index{n}" for n in streams.indices
        ]
        self.wide, self.narrow = streams.wide, streams.narrow
        #: The sinks that are written while rows are at hand, in the order of the text.
        self.sinks = [sink for sink in streams.sinks if sink not in streams.late]
        if variant is Variant.SPLIT or streams.downs:
            self.partials = self.k.body.add_argument(
                MemRefType((None,), streams.slot_type), "partials"
            )
        for scalar in streams.scalars:
            argument = self.k.body.add_argument(kernel_type(scalar.type), stem(scalar))
            self.body.known[scalar, None] = Number(self.k, argument)

    # The start of a kernel.

    def _program(self) -> Number:
        return self.k.add(block.ProgramId())

    def _locate(self, tile: Number, *, peeled: bool = False) -> None:
        """Finds the rows of a tile, and where they start in each stream."""
        k = self.k
        if self.streams.outer_count:
            tiles, pid = k["n_rows" if self.is_flat else "n_tiles"], tile.named("pid")
            tile, self.outer = pid % tiles, (pid // tiles).named("outer")
        if self.is_flat:
            rows = tile.named("row")
        elif peeled:  # Rows that are PEEL apart are misaligned alike.
            peel, tile = k["PEEL"], tile.named("tile")
            self.first_row = (tile // peel * (peel * k["ROWS"]) + tile % peel).named("first_row")
            rows = (self.first_row + peel * k.arange("ROWS", 0)).named("rows")
        else:
            self.first_row = (tile * k["ROWS"]).named("first_row")
            rows = (self.first_row + k.arange("ROWS", 0)).named("rows")
        self._start_rows(rows, None if self.is_flat else rows < k["n_rows"])

    def _locate_wrapping(self, tile: Number) -> None:
        """As `_locate`, but the launcher may fill a tile from several short loops of rows."""
        k, tile = self.k, tile.named("tile")

        def wrapped() -> list[Number]:
            count = (tile * k["ROWS"] + k.arange("ROWS", 0)).named("count")
            live = k.apply(arith.OrI, count < k["all_rows"], k["FULL"] > 0)
            return [count % k["WRAP"], count // k["WRAP"], live]

        def plain() -> list[Number]:
            rows = (tile % k["n_tiles"] * k["ROWS"] + k.arange("ROWS", 0)).named("rows")
            return [rows, Number(k, k.block_of(tile // k["n_tiles"])), rows < k["n_rows"]]

        rows, outer, live = k.branch(k["WRAP"] > 0, wrapped, plain)
        self.outer = outer.named("outer")
        self._start_rows(rows.named("rows"), live)

    def _start_rows(self, rows: Number, live: Number | None) -> None:
        body, streams = self.body, self.streams
        self.rows, body.live = rows, live and live.named("live")
        by_row = [each.by_row for each in streams.operands] + [
            n not in streams.columns for n in streams.indices
        ]
        for number, name in enumerate(self.names):
            if by_row[number]:
                body.rows[number] = self._offset(number, rows).named(f"{name}_row")

    def _offset(self, stream: int, row: Number) -> Number:
        k = self.k
        offset = row * k[f"{stream}.row"]
        for number in range(self.streams.outer_count):
            position = self.outer
            for inner in range(number):
                position //= k[f"n_outer{inner}s"]
            if number < self.streams.outer_count - 1:
                position %= k[f"n_outer{number}s"]
            offset += position * k[f"{stream}.outer{number}"]
        return offset

    def _peel(self, most: Number) -> Number:
        """Cuts each row into a head, a body that is aligned to PEEL in memory, and a tail.

        Returns the length of the body, which is at most `most`.
        """
        k, peel = self.k, self.k["PEEL"]
        full = [
            each
            for each in self.streams.operands
            if each.by_row and each.by_col and not each.indexed
        ]
        start = self._offset(full[0].number, self.first_row) if full else self.first_row
        self.body.head = head = ((peel - start % peel) % peel).named("head")
        room = k["n_cols"] - head
        aligned = (room if most is k["n_cols"] else room.min(most)) // peel * peel
        length = peel.equals(1).select(most, aligned).named("body")
        for each in full:
            offset = (self.body.rows[each.number] + head) // peel * peel
            self.body.bodies[each.number] = offset.named(f"{each.name}_body")
        return length

    def _piece(self, width: str, make: Callable[[Number, str], Piece]) -> Piece:
        """`make` gives a piece from its lanes, and from what their names are to end in."""
        k, axis, suffix = self.k, None if self.is_flat else 1, "_rest" * (width == "REST")
        piece = make(k.arange(width, axis), suffix)
        if len(self.streams.columns) < 2:
            return piece

        def with_positions(piece: Piece, suffix: str) -> Piece:
            position, positions = piece.lanes or piece.cols, {}
            for number in range(len(self.streams.columns) - 1):
                loop, length = f"minor{number}", k[f"n_minor{number}s"]
                positions[loop] = (position % length).named(loop + suffix)
                position = position // length
            return replace(piece, positions={"col": position.named(f"col{suffix}"), **positions})

        piece = with_positions(piece, suffix)
        if self.is_flat:
            return piece
        firsts = k.add(block.Arange((k[width] // k["RUN"]).value, axis=axis)) * k["RUN"]
        return replace(piece, runs=with_positions(make(firsts, f"{suffix}_runs"), f"{suffix}_runs"))

    def _rest(self, length: Number, *, is_peeled: bool = False) -> Piece:
        """The columns before and after the body."""
        k = self.k

        def make(lanes: Number, suffix: str) -> Piece:
            skipped = (lanes.named(f"lanes{suffix}") < self.body.head).select(0, length)
            skipped = skipped if is_peeled else k["PEEL"].equals(1).select(length, skipped)
            cols = (lanes + skipped).named(f"cols{suffix}")
            inside = (cols < k["n_cols"]).named(f"inside{suffix}")
            return Piece(k, cols, inside, lambda: k["n_cols"] - length, "REST", "_rest")

        return self._piece("REST", make)

    def _columns(self, start: Number | None, end: Number, *, in_body: bool = False) -> Piece:
        k = self.k

        def size() -> Number:
            return (end if start is None else end - start).min(k["BLOCK"])

        def make(lanes: Number, suffix: str) -> Piece:
            lanes = lanes if start is None else start + lanes
            inside = (lanes.named(("lanes" if in_body else "cols") + suffix) < end).named(
                f"inside{suffix}"
            )
            cols = (self.body.head + lanes).named(f"cols{suffix}") if in_body else lanes
            return Piece(
                k, cols, inside, size, lanes=lanes if in_body else None, is_flat=self.is_flat
            )

        return self._piece("BLOCK", make)

    def _begin(self) -> None:
        if self.is_tuned:
            self.k.builder.insert(block.Wait(self.k["OVERLAP"].value))

    # Rows that are held whole.

    def _look_ahead(self) -> None:
        """Asks for the rows of a later program, so that memory is busy while this one computes.

        It asks after its own loads, which would otherwise queue behind the prefetch. With several
        streams to load, enough bytes are in flight as it is.
        """
        k, streams = self.k, self.streams
        wanted = [
            each.number
            for each in streams.operands
            if each.is_loaded and streams.is_full(each) and not each.indexed
        ]
        if len(wanted) != 1 or not self.is_tuned:
            return
        buffer = self.body.buffers[number := wanted[0]]
        loads = [op for op in k.body if isinstance(op, block.Load) and op.buffer is buffer]

        def ask() -> None:
            row = (self.first_row + k["AHEAD"]).named("later")
            size = ((k["ROWS"] - 1) * k[f"{number}.row"] + k["n_cols"]).named("later_size")
            count = (row + k["ROWS"] - 1 < k["n_rows"]).select(size, 0)
            k.builder.insert(block.Prefetch(buffer, self._offset(number, row).value, count.value))

        if loads:
            k.builder = Builder.after(loads[-1])
            k.branch(k["AHEAD"] > 0, ask)

    def _write_at_once(self, *pieces: Piece) -> None:
        self._begin()
        with self.body.over(*pieces):
            self.body.write(self.sinks)

    def row_vector(self) -> None:
        """One program for each row, which it holds in one vector."""
        self.resident()

    def resident(self) -> None:
        """Each program holds ROWS whole rows."""
        self._locate(self._program())
        self._write_at_once(self._columns(None, self.k["n_cols"]))
        self._look_ahead()

    def two_pieces(self) -> None:
        """Each program holds ROWS whole rows in two blocks: an aligned body, and the rest."""
        self._locate(self._program(), peeled=True)
        length = self._peel(self.k["BLOCK"])
        main = self._columns(None, length, in_body=True)
        # In this order, Triton gives the body its best layout.
        self._write_at_once(self._rest(length), main)
        self._look_ahead()

    def elementwise(self) -> None:
        """Each program takes one tile."""
        k, pid = self.k, self._program().named("pid")
        may_wrap = self.is_tuned and self.streams.outer_count
        (self._locate_wrapping if may_wrap else self._locate)(pid // k["n_parts"])
        self.body.keeps_tables = True
        self._write_at_once(self._columns(pid % k["n_parts"] * k["BLOCK"], k["n_cols"]))
