"""The kernels of a nest that reduces both along its rows and down its columns.

Each program takes one tile of rows after another, and keeps the columns' results in registers. At
its end it writes them as one row of partial results. A last run of the kernel combines those rows in
a fixed order, so results repeat exactly.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.dialects import arith, array, block
from tilec.dialects.array.combiners import Fold
from tilec.dialects.block import BlockType, kernel_type
from tilec.ir.types import i1
from tilec.passes.nests_to_blocks.body import Piece, converted, stem
from tilec.passes.nests_to_blocks.emitter import Number
from tilec.passes.nests_to_blocks.splitting import SplitBuilder, same_bits
from tilec.passes.nests_to_blocks.streams import Reducer


class ColumnBuilder(SplitBuilder):
    def persistent(self) -> None:
        """Each program takes ROWS whole rows after another, and loads ahead while it computes."""
        k = self.k

        def take_rows() -> None:
            group, piece = self._program().named("group"), self._columns(None, k["n_cols"])
            self._take_in_turn(group, piece, None)

        k.branch(k["STAGE"].equals(0), take_rows, self._finish_columns)

    def split(self) -> None:
        """It runs once for each sweep over chunks of rows, then down strips of BLOCK columns."""
        k, sweeps = self.k, len(self.streams.sweeps)

        def sweep(number: int) -> None:
            def later() -> None:
                self._finish(number, self._merged(number))
                sweep(number + 1)

            if number + 1 < sweeps:
                k.branch(k["STAGE"].equals(number), lambda: self._sweep_chunk(number), later)
            else:
                self._sweep_chunk(number)

        def take_chunk() -> None:
            with self.body.over():
                self._take_chunk()
                sweep(0)

        def take_strip() -> None:
            pid, strips = (
                self._program().named("pid"),
                k.apply(arith.CeilDivSI, k["n_cols"], k["BLOCK"]),
            )
            strips = k.apply(arith.MaxSI, strips, 1).named("strips")
            strip = (pid % strips).named("strip")
            piece = self._columns(strip * k["BLOCK"], k["n_cols"])
            self._take_in_turn((pid // strips).named("group"), piece, strip)

        def after_sweeps() -> None:
            k.branch(k["STAGE"].equals(sweeps), take_strip, self._finish_columns)

        k.branch(k["STAGE"] < sweeps, take_chunk, after_sweeps)

    def _take_in_turn(self, group: Number, piece: Piece, strip: Number | None) -> None:
        """In a `strip` of the columns, the results of the rows come from earlier runs."""
        k, body, streams = self.k, self.body, self.streams

        def take(tile: Number, totals: list[Number]) -> list[Number]:
            with body.over():
                self._locate(tile.named("tile"))
                if strip is not None:
                    self._locate_slots(tile)
                    for number in range(len(streams.sweeps)):
                        self._finish(number, self._merged(number))
                terms = self._column_terms(piece)
                body.compute(each for sink in self.sinks for each in sink.tensors)
                body.write(self.wide)
                self._write_narrow(strip)
            pairs = zip(streams.downs, totals, terms, strict=True)
            return [self._combined(each, total, term) for each, total, term in pairs]

        self._begin()
        with body.over(piece):
            loads = (op for op in streams.nest.body if isinstance(op, array.Load))
            body.compute(op.result for op in loads if not streams.operand(op).by_row)
            inits = [self._no_terms(each) for each in streams.downs]
            loop, totals = k.loop((group, k["all_tiles"], k["n_groups"]), inits, take)
            block.STAGES.set(loop.attrs, k["DEPTH"].named("DEPTH").value.hint)
        self._hand_over_columns(group, piece, totals)

    def _no_terms(self, reducer: Reducer) -> Number:
        (field,), k = reducer.fields, self.k
        lanes = k.broadcast(k.number(field.identity, field.type), [k["ROWS"], k["BLOCK"]])
        return lanes.named(f"{stem(reducer.op.result)}_lanes")

    def _down(self, reducer: Reducer, lanes: Number) -> Number:
        assert isinstance(reducer.combiner, Fold)
        by = reducer.combiner.op_for(lanes.element).name
        return self.k.add(block.Reduce(lanes.value, by=by, down=True, result=lanes.value.type))

    def _column_terms(self, piece: Piece) -> list[Number]:
        downs, live = self.streams.downs, self.body.live
        assert live is not None
        self.body.compute(each.values for each in downs)
        return [live.select(self._taken_in(each, piece), each.fields[0].identity) for each in downs]

    def _column_slots(self, place: int, group: Number, piece: Piece) -> dict[str, Any]:
        k = self.k
        row = group + (k["n_groups"] * place if place > 1 else k["n_groups"]) if place else group
        return {"buffer": self.partials, "offsets": [(row * k["n_cols"]).value, piece.cols.value]}

    def _hand_over_columns(self, group: Number, piece: Piece, totals: Sequence[Number]) -> None:
        for place, (each, lanes) in enumerate(zip(self.streams.downs, totals, strict=True)):
            value = same_bits(self._down(each, lanes), self.streams.slot_type).value
            slots = self._column_slots(place, group, piece)
            self.k.builder.insert(block.Store(value=value, mask=piece.inside.value, **slots))

    def _finish_columns(self) -> None:
        k, body, streams = self.k, self.body, self.streams
        piece = self._columns(self._program() * k["BLOCK"], k["n_cols"])

        def take(first: Number, totals: list[Number]) -> list[Number]:
            groups = (first.named("first") + k.arange("ROWS", 0)).named("groups")
            exists, following = (groups < k["n_groups"]).named("exists"), []
            for place, (each, total) in enumerate(zip(streams.downs, totals, strict=True)):
                slots = self._column_slots(place, groups, piece)
                mask, type = (exists & piece.inside).value, BlockType.of(streams.slot_type)
                term = same_bits(k.add(block.Load(result=type, mask=mask, **slots)), total.element)
                term.named(f"{stem(each.op.result)}_part")
                term = exists.select(term, each.fields[0].identity)
                following.append(self._combined(each, total, term))
            return following

        self._begin()
        inits = [self._no_terms(each) for each in streams.downs]
        loop, totals = k.loop((0, k["n_groups"], k["ROWS"]), inits, take)
        block.COMMENT.set(loop.attrs, "The last run combines what each group of rows handed on.")
        block.STAGES.set(loop.attrs, k["DEPTH"].named("DEPTH").value.hint)
        body.live = k.number(1, i1)  # It has no rows, but its blocks have two axes.
        with body.over(piece):
            for each, lanes in zip(streams.downs, totals, strict=True):
                type = kernel_type(each.op.result.type.element)
                body.define(each.op.result, converted(self._down(each, lanes), type), piece)
            body.write(streams.late)
