"""The kernels that walk along rows which are too long to hold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from types import UnionType
from typing import Any

from tilec.analysis.dataflow import slice_of
from tilec.dialects import arith, array, block
from tilec.dialects.array.combiners import ONLINE_RULES, SUM, Combiner, Fold, Recentre, State
from tilec.dialects.block import kernel_type
from tilec.dialects.math import Fma
from tilec.ir import Value
from tilec.passes.nests_to_blocks.body import Piece, converted, stem
from tilec.passes.nests_to_blocks.emitter import Number
from tilec.passes.nests_to_blocks.streams import Reducer
from tilec.passes.nests_to_blocks.variants import KernelBuilder

#: A stretch of each row: its first column, the column after its last, and whether it is the body.
Stretch = tuple[Number | int, Number, bool]


class WalkingBuilder(KernelBuilder):
    def _combined(self, reducer: Reducer, total: Number, term: Number) -> Number:
        assert isinstance(reducer.combiner, Fold)
        return self.k.apply(reducer.combiner.op_for(total.element), total, term)

    def _walk(
        self,
        stretch: Stretch,
        inits: Sequence[Number],
        step: Callable[[Piece, list[Number]], Sequence[Number] | None],
        comment: str,
        backwards: bool,
    ) -> list[Number]:
        k, (first, end, in_body) = self.k, stretch
        length = end - first if isinstance(first, Number) else end
        steps = k.apply(arith.CeilDivSI, length, k["BLOCK"]).named("steps")

        def iteration(start: Number, carried: list[Number]) -> Sequence[Number] | None:
            if backwards:
                start = (steps - 1 - start.named("step")) * k["BLOCK"]
                start = first + start if isinstance(first, Number) else start
            piece = self._columns(start.named("start"), end, in_body=in_body)
            with self.body.over(piece):
                return step(piece, carried)

        loop, results = k.loop(
            (0, steps, 1) if backwards else (first, end, k["BLOCK"]), inits, iteration
        )
        block.STAGES.set(loop.attrs, k["DEPTH"].named("DEPTH").value.hint)
        block.COMMENT.set(loop.attrs, comment)
        return results

    def _taken_in(self, reducer: Reducer, piece: Piece) -> Number:
        return converted(self.body.get(reducer.values, piece), reducer.fields[0].type)

    def _sweep(self, number: int, stretch: Stretch, backwards: bool = False) -> list[State]:
        """Returns the state of each of a sweep's reducers over a stretch of the rows."""
        reducers = self.streams.sweeps[number]
        self.body.compute_shared(each.values for each in reducers)
        walked = iter(self._accumulate(number, stretch, backwards))
        return [[self._picked(each, stretch)] if each.label else next(walked) for each in reducers]

    def _walked(self, number: int) -> list[Reducer]:
        return [each for each in self.streams.sweeps[number] if not each.label]

    def _written_in(self, number: int) -> list[array.Sink]:
        """The sinks that a sweep writes as it goes."""
        is_last_visit = number == len(self.streams.sweeps) - 1 and not self.streams.rereads
        return self.wide if is_last_visit else []

    def _picked(self, reducer: Reducer, stretch: Stretch) -> Number:
        """A sum of one term is that term, computed at its column alone."""
        k, body, (first, end, in_body) = self.k, self.body, stretch
        assert reducer.label is not None
        cols = k.broadcast(body.column_at(reducer.label), [k["ROWS"], 1]).named("cols_label")
        inside = (cols >= first) & (cols < (k["n_cols"] if in_body else end))
        piece = Piece(k, cols, inside.named("inside_label"), lambda: end, "", "_label")
        with body.over(piece):
            body.compute([reducer.values])
            term = inside.select(self._taken_in(reducer, piece), 0) + 0  # A sum is never -0.
        term.named(f"{stem(reducer.op.result)}_term")
        if self.wide:
            block.COMMENT.set(k.builder.insert(block.Barrier()).attrs, "It may be overwritten.")
        return piece.reduce(SUM, term)

    def _accumulate(self, number: int, stretch: Stretch, backwards: bool) -> list[State]:
        """Walks along the rows, and returns the state of each reducer that needs all of them."""
        reducers = self._walked(number)
        if not reducers:
            return []
        self.body.compute_shared(t for sink in self._written_in(number) for t in sink.tensors)

        def walk(kinds: type[Combiner] | UnionType) -> list[Number]:
            return self._accumulate_by(number, stretch, backwards, kinds)

        if backwards or not any(isinstance(each.combiner, Recentre) for each in reducers):
            return by_reducer(reducers, walk(Fold))
        # The threads of a tile of many rows would have many values to exchange for each block.
        fields = self.k.branch(
            self.k["ROWS"] > 1, lambda: walk(Fold | Recentre), lambda: walk(Fold)
        )
        return by_reducer(reducers, fields)

    def _accumulate_by(
        self, number: int, stretch: Stretch, backwards: bool, kinds: type[Combiner] | UnionType
    ) -> list[Number]:
        """Combiners of those kinds accumulate in each lane alone, so that threads exchange nothing
        until the loop ends."""
        k, body, reducers = self.k, self.body, self._walked(number)
        inits = []
        for each in reducers:
            for name, type, identity in each.fields:
                shape: list[Number | int] = [k["ROWS"], 1]
                if isinstance(each.combiner, kinds):  # All the lanes share one count of steps.
                    shape = [1, 1] if name == "count" else [k["ROWS"], k["BLOCK"]]
                name = (
                    f"{stem(each.op.result)}_{'lanes' if isinstance(each.combiner, Fold) else name}"
                )
                inits.append(k.broadcast(k.number(identity, type), shape).named(name))

        def step(piece: Piece, carried: list[Number]) -> list[Number]:
            body.compute(each.values for each in reducers)
            body.write(self._written_in(number))
            following: list[Number] = []
            for each, state in zip(reducers, by_reducer(reducers, carried), strict=True):
                values, combiner = self._taken_in(each, piece), each.combiner
                if isinstance(combiner, Fold):
                    following.append(self._combined(each, state[0], piece.masked(combiner, values)))
                elif isinstance(combiner, kinds):
                    following += _recentred_lanes(piece, state, values)
                else:
                    following += combiner.combine(piece, state, values)
            return following

        names = ", ".join(stem(op.result) for each in reducers for op in each.ops)
        # Only a program that comes back to its own columns is likely to find them in the cache.
        body.evict = "last" if self.streams.rereads and stretch[2] else None
        fields = self._walk(stretch, inits, step, f"Sweep {number}: {names}.", backwards)
        body.evict = None
        found: list[Number] = []
        for each, state in zip(reducers, by_reducer(reducers, fields), strict=True):
            if isinstance(each.combiner, Fold):
                total = self._whole_row().reduce(each.combiner, state[0])
                state = [total.named(f"{stem(each.op.result)}_so_far")]
            elif isinstance(each.combiner, kinds):
                state = self._merged_lanes(state, stretch)
            found += state
        return found

    def _merged_lanes(self, state: State, stretch: Stretch) -> State:
        """Makes one state of the `recentre` rule of those of the lanes."""
        k, (first, end, _), (steps, totals, spreads) = self.k, stretch, state
        length, lanes = end - first if isinstance(first, Number) else end, k.arange("BLOCK", 1)
        before_last = (length - 1) // k["BLOCK"] * k["BLOCK"]
        counts = (
            (lanes.named("lanes") < length - before_last).select(steps, steps - 1).named("counts")
        )
        piece = Piece(k, lanes, (lanes < length).named("used"), lambda: length)
        return ONLINE_RULES["recentre"].merge(piece, [counts, totals, spreads])

    def _whole_row(self) -> Piece:
        length = self.k["n_cols"]
        return Piece(self.k, length, length, lambda: length)

    def _finish(self, number: int, states: Sequence[State]) -> None:
        """Gives the reductions of a sweep their results."""
        body, row = self.body, self._whole_row()

        def give(value: Value[Any], number: Number) -> None:
            if not body.is_known(value):
                body.define(value, converted(number, kernel_type(value.type.element)))

        for each, state in zip(self.streams.sweeps[number], states, strict=True):
            results = each.combiner.finish(row, state)
            if each.online is None:
                give(each.op.result, results[0])
            elif isinstance(each.combiner, Recentre):
                give(each.online.partner.result, results[1])
                body.compute([each.online.centre])
                centre = body.get(each.online.centre)
                give(each.op.result, each.combiner.squares_about(row, results, centre))
            else:
                give(each.online.partner.result, results[0])
                give(each.op.result, results[1])

    def _write_rows(self, stretch: Stretch, backwards: bool = False) -> None:
        body = self.body
        body.compute_shared(
            each for sink in self.sinks if sink not in self.narrow for each in sink.tensors
        )
        if self.streams.rereads:
            body.evict = "first"
            self._walk(stretch, [], lambda *_: body.write(self.wide), "", backwards)
            body.evict = None

    def scalar(self) -> None:
        """The fallback: each thread walks along one row, an element at a time."""
        self._locate(self._program())
        self._begin()
        row = 0, self.k["n_cols"], False
        for number in range(len(self.streams.sweeps)):
            self._finish(number, self._sweep(number, row))
        self._write_rows(row)
        self.body.write(self.narrow)

    def looped(self) -> None:
        """Each program walks along ROWS rows. It turns at each end, to reuse what is in the cache."""
        k, body, sweeps = self.k, self.body, self.streams.sweeps
        self._locate(self._program(), peeled=True)
        length = self._peel(k["n_cols"])
        self._begin()

        labels = [each.label for sweep in sweeps for each in sweep if each.label]
        loads = (value for value in slice_of(labels) if isinstance(value.owner, array.Load))
        body.compute_shared(loads)  # They have arrived by the time that they are needed.

        def take_rest(number: int, states: Sequence[State]) -> list[Number]:
            with body.over(rest := self._rest(length, is_peeled=True)):
                body.compute(each.values for each in self._walked(number))
                body.write(self._written_in(number))
                return [
                    field
                    for each, state in zip(sweeps[number], states, strict=True)
                    for field in (
                        state
                        if each.label
                        else each.combiner.combine(rest, state, self._taken_in(each, rest))
                    )
                ]

        def write_rest() -> None:
            with body.over(self._rest(length, is_peeled=True)):
                body.write(self.wide)

        backwards = False
        for number, reducers in enumerate(sweeps):
            states = self._sweep(number, (0, length, True), backwards)
            if self._walked(number):
                fields = k.branch(
                    k["PEEL"] > 1,
                    lambda: take_rest(number, states),  # noqa: B023
                    lambda: [field for state in states for field in state],  # noqa: B023
                )
                states, backwards = by_reducer(reducers, fields), not backwards
            self._finish(number, states)
        self._write_rows((0, length, True), backwards)
        if self.streams.rereads:
            k.branch(k["PEEL"] > 1, write_rest)
        body.write(self.narrow)


def _recentred_lanes(piece: Piece, state: State, values: Number) -> State:
    """Takes one more element into each lane's own sum, and its squares about its own mean.

    With the sum t of n elements, the last of which is a, they grow by (n * a - t)^2 / (n * (n - 1)).
    """
    before, totals, spreads = state
    count = (before + 1).named("count")
    totals = (totals + piece.inside.select(values, 0)).named("totals")
    gap = piece.inside.select(values * count - totals, 0).named("gap")
    weight = piece.emitter.number(1, count.element) / piece.apply(arith.MaximumF, count * before, 1)
    return count, totals, piece.apply(Fma, gap * weight, gap, spreads)


def by_reducer(reducers: Sequence[Reducer], fields: Sequence[Number]) -> list[State]:
    remaining = iter(fields)
    return [list(islice(remaining, len(each.fields))) for each in reducers]
