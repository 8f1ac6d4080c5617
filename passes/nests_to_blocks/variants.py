"""The ways to cover a nest with programs. Each is one method, whose docstring the kernel keeps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from tilec.analysis.dataflow import slice_of
from tilec.dialects import arith, array, block
from tilec.dialects.array.combiners import SUM, Fold, Recentre, State
from tilec.dialects.array.schedule import Variant
from tilec.dialects.block import BlockType, kernel_type
from tilec.ir import Value, erase_dead_ops
from tilec.ir.types import IntegerType, MemRefType, ScalarType, i1
from tilec.passes.nests_to_blocks.body import Body, Piece, converted, stem
from tilec.passes.nests_to_blocks.emitter import Emitter, Number
from tilec.passes.nests_to_blocks.streams import Reducer, Streams

#: A stretch of each row: its first column, the column after its last, and whether it is the body.
_Stretch = tuple[Number | int, Number, bool]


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
    """`overlaps` says whether the kernel may start while the one before it ends."""

    def __init__(self, streams: Streams, variant: Variant, overlaps: bool) -> None:
        self.streams, self.overlaps = streams, overlaps and variant is not Variant.ROW_VECTOR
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
        k, body, streams = self.k, self.body, self.streams
        if streams.outer_count:
            tiles, pid = k["n_rows" if self.is_flat else "n_tiles"], tile.named("pid")
            tile, self.outer = pid % tiles, (pid // tiles).named("outer")
        if self.is_flat:
            rows = tile.named("row")
        elif peeled:  # Rows that are PEEL apart are misaligned alike.
            peel, tile = k["PEEL"], tile.named("tile")
            self.first_row = (tile // peel * (peel * k["ROWS"]) + tile % peel).named("first_row")
            rows = (self.first_row + peel * k.arange("ROWS", 0)).named("rows")
        else:
            rows = (tile * k["ROWS"] + k.arange("ROWS", 0)).named("rows")
        self.rows, body.live = rows, None if self.is_flat else (rows < k["n_rows"]).named("live")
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
            offset += position % k[f"n_outer{number}s"] * k[f"{stream}.outer{number}"]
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
        if self.overlaps:
            self.k.builder.insert(block.Wait(self.k["OVERLAP"].value))

    # Rows that are held whole.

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

    def two_pieces(self) -> None:
        """Each program holds ROWS whole rows in two blocks: an aligned body, and the rest."""
        self._locate(self._program(), peeled=True)
        length = self._peel(self.k["BLOCK"])
        main = self._columns(None, length, in_body=True)
        # In this order, Triton gives the body its best layout.
        self._write_at_once(self._rest(length), main)

    def persistent(self) -> None:
        """Each program takes ROWS whole rows after another, and loads ahead while it computes."""
        self._then_finish_columns(0, self._take_rows_in_turn)

    def _take_rows_in_turn(self) -> None:
        k, body, streams = self.k, self.body, self.streams
        group, piece = self._program().named("group"), self._columns(None, k["n_cols"])

        def take(tile: Number, totals: list[Number]) -> list[Number]:
            with body.over():
                self._locate(tile.named("tile"))
                terms = self._column_terms(piece)
                body.write(self.sinks)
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

    def elementwise(self) -> None:
        """Each program takes one tile."""
        k, pid = self.k, self._program().named("pid")
        self._locate(pid // k["n_parts"])
        self._write_at_once(self._columns(pid % k["n_parts"] * k["BLOCK"], k["n_cols"]))

    # Reductions down the columns. Each group of rows writes a row of partial results, and a last
    # run of the kernel combines those in a fixed order, so results repeat exactly.

    def _no_terms(self, reducer: Reducer) -> Number:
        (field,), k = reducer.fields, self.k
        lanes = k.broadcast(k.number(field.identity, field.type), [k["ROWS"], k["BLOCK"]])
        return lanes.named(f"{stem(reducer.op.result)}_lanes")

    def _combined(self, reducer: Reducer, total: Number, term: Number) -> Number:
        assert isinstance(reducer.combiner, Fold)
        return self.k.apply(reducer.combiner.op_for(total.element), total, term)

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
            value = _same_bits(self._down(each, lanes), self.streams.slot_type).value
            slots = self._column_slots(place, group, piece)
            self.k.builder.insert(block.Store(value=value, mask=piece.inside.value, **slots))

    def _then_finish_columns(self, last_stage: int, take_rows: Callable[[], None]) -> None:
        if self.streams.downs:
            self.k.branch(self.k["STAGE"] > last_stage, self._finish_columns, take_rows)
        else:
            take_rows()

    def _finish_columns(self) -> None:
        k, body, streams = self.k, self.body, self.streams
        piece = self._columns(self._program() * k["BLOCK"], k["n_cols"])

        def take(first: Number, totals: list[Number]) -> list[Number]:
            groups = (first.named("first") + k.arange("ROWS", 0)).named("groups")
            exists, following = (groups < k["n_groups"]).named("exists"), []
            for place, (each, total) in enumerate(zip(streams.downs, totals, strict=True)):
                slots = self._column_slots(place, groups, piece)
                mask, type = (exists & piece.inside).value, BlockType.of(streams.slot_type)
                term = _same_bits(k.add(block.Load(result=type, mask=mask, **slots)), total.element)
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

    # Rows that are walked.

    def _walk(
        self,
        stretch: _Stretch,
        inits: Sequence[Number],
        step: Callable[[Piece, list[Number]], Sequence[Number] | None],
        comment: str,
        backwards: bool,
    ) -> list[Number]:
        k, (first, end, in_body) = self.k, stretch
        steps = k.apply(arith.CeilDivSI, end, k["BLOCK"]).named("steps") if backwards else end

        def iteration(start: Number, carried: list[Number]) -> Sequence[Number] | None:
            if backwards:
                start = (steps - 1 - start.named("step")) * k["BLOCK"]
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

    def _sweep(self, number: int, stretch: _Stretch, backwards: bool = False) -> list[State]:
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

    def _picked(self, reducer: Reducer, stretch: _Stretch) -> Number:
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

    def _accumulate(self, number: int, stretch: _Stretch, backwards: bool) -> list[State]:
        """Walks along the rows, and returns the state of each reducer that needs all of them.

        A fold accumulates in each lane alone, so that threads exchange nothing until the loop ends.
        """
        k, body, reducers, sinks = self.k, self.body, self._walked(number), self._written_in(number)
        if not reducers:
            return []
        body.compute_shared(each for sink in sinks for each in sink.tensors)
        inits = []
        for each in reducers:
            is_fold = isinstance(each.combiner, Fold)
            for name, type, identity in each.fields:
                full = k.broadcast(
                    k.number(identity, type), [k["ROWS"], k["BLOCK"] if is_fold else 1]
                )
                inits.append(full.named(f"{stem(each.op.result)}_{'lanes' if is_fold else name}"))

        def step(piece: Piece, carried: list[Number]) -> list[Number]:
            body.compute(each.values for each in reducers)
            body.write(sinks)
            following: list[Number] = []
            for each, state in zip(reducers, _by_reducer(reducers, carried), strict=True):
                values, combiner = self._taken_in(each, piece), each.combiner
                if isinstance(combiner, Fold):
                    following.append(self._combined(each, state[0], piece.masked(combiner, values)))
                else:
                    following += combiner.combine(piece, state, values)
            return following

        names = ", ".join(stem(op.result) for each in reducers for op in each.ops)
        body.evict = "last" if self.streams.rereads else None
        fields = self._walk(stretch, inits, step, f"Sweep {number}: {names}.", backwards)
        body.evict = None
        return [
            [
                self._whole_row()
                .reduce(each.combiner, state[0])
                .named(f"{stem(each.op.result)}_so_far")
            ]
            if isinstance(each.combiner, Fold)
            else state
            for each, state in zip(reducers, _by_reducer(reducers, fields), strict=True)
        ]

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

    def _write_rows(self, stretch: _Stretch, backwards: bool = False) -> None:
        body, downs = self.body, self.streams.downs
        body.compute_shared(
            [
                *(each for sink in self.sinks for each in sink.tensors),
                *(each.values for each in downs),
            ]
        )

        def step(piece: Piece, _: object) -> None:
            terms = self._column_terms(piece)
            body.write(self.wide)
            if downs:
                self._hand_over_columns(self.group, piece, terms)

        if self.streams.rereads:
            body.evict = "first"
            self._walk(stretch, [], step, "", backwards)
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

    def scanning(self) -> None:
        """Each program walks along ROWS rows, and carries each scan's total from block to block."""
        k, body, scans = self.k, self.body, self.streams.scans
        self._locate(self._program())
        self._begin()
        body.compute_shared(each for sink in self.sinks for each in sink.tensors)

        def step(piece: Piece, carried: list[Number]) -> list[Number]:
            body.carries = {each.op: total for each, total in zip(scans, carried, strict=True)}
            body.write(self.wide)
            return [body.carries[each.op] for each in scans]

        inits = [
            k.broadcast(k.number(identity, type), [k["ROWS"], 1]).named(
                f"{stem(each.op.result)}_carry"
            )
            for each in scans
            for _, type, identity in each.fields
        ]
        is_reversed = any(each.op.attrs.get("reverse") for each in scans)
        self._walk((0, k["n_cols"], False), inits, step, "", backwards=is_reversed)
        body.write(self.narrow)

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
                states, backwards = _by_reducer(reducers, fields), not backwards
            self._finish(number, states)
        self._write_rows((0, length, True), backwards)
        if self.streams.rereads:
            k.branch(k["PEEL"] > 1, write_rest)
        body.write(self.narrow)

    def split(self) -> None:
        """Each program takes a chunk of ROWS rows. It runs once for each sweep, then to write."""
        self._then_finish_columns(len(self.streams.sweeps), self._take_chunk)

    def _take_chunk(self) -> None:
        k, stage, parts = self.k, self.k["STAGE"], self.k["n_parts"]
        pid = self._program().named("pid")
        # Every other run starts at the far end, with what is still in the cache.
        pid = (stage % 2).equals(0).select(pid, k.add(block.ProgramCount()) - 1 - pid).named("pid")
        group, part = pid // parts, pid % parts
        if not self.streams.rereads:  # One program for each tile of rows is enough to write.
            is_sweep = stage < len(self.streams.sweeps)
            group, part = is_sweep.select(group, pid), is_sweep.select(part, 0)
        elif len(self.streams.sweeps) == 1:
            merges = k["MERGE"].equals(1)
            group, part = merges.select(pid, group), merges.select(0, part)
        self.part, self.group = part.named("part"), group.named("group")
        self._locate(group)
        first = (part * k["chunk"]).named("first")
        self.chunk = first, (first + k["chunk"]).min(k["n_cols"]).named("end"), False
        slots = group * self.streams.partials * parts * k["ROWS"] + k.arange("ROWS", 0)
        if self.streams.downs:
            slots += k["n_groups"] * k["n_cols"] * len(self.streams.downs)
        self.slots = slots.named("slots")
        self._begin()
        self._stage(0, 0)

    def _stage(self, number: int, slot: int) -> None:
        """The runs of a split kernel from this one on. Its partial results start at `slot`."""
        k, body, sweeps = self.k, self.body, self.streams.sweeps
        if number == len(sweeps):
            self._write_rows(self.chunk)
            if self.narrow and self.streams.rereads:
                k.branch(self.part.equals(0), lambda: body.write(self.narrow))
            else:
                body.write(self.narrow)
            return
        fields = [(each, field) for each in sweeps[number] for field in each.fields]

        def slots(place: int, part: Number) -> dict[str, Any]:
            offset = (
                (k["n_parts"] * place if place > 1 else k["n_parts"]) + part if place else part
            ) * k["ROWS"]
            return {"buffer": self.partials, "offsets": [self.slots.value, offset.value]}

        def sweep() -> None:
            with body.over():
                hand_over(self._sweep(number, self.chunk))

        def hand_over(states: Sequence[State]) -> None:
            for place, field in enumerate((field for state in states for field in state), slot):
                value = _same_bits(field, self.streams.slot_type).value
                k.builder.insert(block.Store(value=value, **slots(place, self.part)))

        def take_over() -> None:
            parts = k.arange("PARTS", 1).named("parts")
            piece = Piece(k, parts, (parts < k["n_parts"]).named("exists"), lambda: k["n_parts"])
            found, type = [], BlockType.of(self.streams.slot_type)
            for place, (each, field) in enumerate(fields, slot):
                load = block.Load(result=type, mask=piece.inside.value, **slots(place, parts))
                found.append(
                    _same_bits(k.add(load), field.type).named(
                        f"{stem(each.op.result)}_{field.name}"
                    )
                )
            pairs = zip(sweeps[number], _by_reducer(sweeps[number], found), strict=True)
            merged = [each.combiner.merge(piece, states) for each, states in pairs]

            def go_on() -> None:
                self._finish(number, merged)
                self._stage(number + 1, slot + len(fields))

            if self.streams.rereads and len(sweeps) == 1:
                k.branch(k["MERGE"].equals(1), lambda: hand_over(merged), go_on)
            else:
                go_on()

        k.branch(k["STAGE"].equals(number), sweep, take_over)


def _by_reducer(reducers: Sequence[Reducer], fields: Sequence[Number]) -> list[State]:
    remaining = iter(fields)
    return [list(islice(remaining, len(each.fields))) for each in reducers]


def _same_bits(number: Number, element: ScalarType) -> Number:
    """Puts a partial result into a slot of the widest one's type, or takes it out again."""
    if number.element.width != element.width:
        kind = arith.ExtUI if element.width > number.element.width else arith.TruncI
        bits = number.cast(arith.Bitcast, IntegerType(number.element.width))
        number = bits.cast(kind, IntegerType(element.width))
    return number.cast(arith.Bitcast, element)
