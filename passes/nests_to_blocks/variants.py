"""The ways to cover a nest with programs. Each is one method, whose docstring the kernel keeps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from tilec.dialects import arith, block
from tilec.dialects.array.combiners import Fold, Recentre, State
from tilec.dialects.array.schedule import Variant
from tilec.dialects.block import BlockType, kernel_type
from tilec.ir import Value, erase_dead_ops
from tilec.ir.types import IntegerType, MemRefType, ScalarType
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
        number, dot, kind = name.partition(".")
        body.args.append(parameters[name].value)
        body.args[-1].hint = f"{kernel.names[int(number)]}_{kind}_stride" if dot else name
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
        self.wide = [sink for sink in streams.sinks if streams.operand(sink).by_col]
        self.narrow = [sink for sink in streams.sinks if not streams.operand(sink).by_col]
        if variant is Variant.SPLIT:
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
            n != streams.axis for n in streams.indices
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
        full = [each for each in self.streams.operands if each.by_row and each.by_col]
        start = self._offset(full[0].number, self.first_row) if full else self.first_row
        self.body.head = head = ((peel - start % peel) % peel).named("head")
        room = k["n_cols"] - head
        aligned = (room if most is k["n_cols"] else room.min(most)) // peel * peel
        length = peel.equals(1).select(most, aligned).named("body")
        for each in full:
            offset = (self.body.rows[each.number] + head) // peel * peel
            self.body.bodies[each.number] = offset.named(f"{each.name}_body")
        return length

    def _rest(self, length: Number, *, is_peeled: bool = False) -> Piece:
        """The columns before and after the body."""
        k, lanes = self.k, self.k.arange("REST", 1).named("lanes_rest")
        skipped = (lanes < self.body.head).select(0, length)
        skipped = skipped if is_peeled else k["PEEL"].equals(1).select(length, skipped)
        cols = (lanes + skipped).named("cols_rest")
        inside = (cols < k["n_cols"]).named("inside_rest")
        return Piece(k, cols, inside, lambda: k["n_cols"] - length, "REST", "_rest")

    def _columns(self, start: Number | None, end: Number, *, in_body: bool = False) -> Piece:
        k = self.k
        lanes = k.arange("BLOCK", None if self.is_flat else 1)
        lanes = (lanes if start is None else start + lanes).named("lanes" if in_body else "cols")
        inside = (lanes < end).named("inside")
        cols = (self.body.head + lanes).named("cols") if in_body else lanes

        def size() -> Number:
            return (end if start is None else end - start).min(k["BLOCK"])

        return Piece(k, cols, inside, size, lanes=lanes if in_body else None, is_flat=self.is_flat)

    def _begin(self) -> None:
        if self.overlaps:
            self.k.builder.insert(block.Wait(self.k["OVERLAP"].value))

    # Rows that are held whole.

    def _write_at_once(self, *pieces: Piece) -> None:
        self._begin()
        with self.body.over(*pieces):
            self.body.write(self.streams.sinks)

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

    def elementwise(self) -> None:
        """Each program takes one tile."""
        k, pid = self.k, self._program().named("pid")
        self._locate(pid // k["n_parts"])
        self._write_at_once(self._columns(pid % k["n_parts"] * k["BLOCK"], k["n_cols"]))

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
        """Walks along the rows, and returns the state of each reducer.

        A fold accumulates in each lane alone, so that threads exchange nothing until the loop ends.
        """
        k, body, reducers = self.k, self.body, self.streams.sweeps[number]
        body.compute_shared(each.values for each in reducers)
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
            following: list[Number] = []
            for each, state in zip(reducers, _by_reducer(reducers, carried), strict=True):
                values, combiner = self._taken_in(each, piece), each.combiner
                if isinstance(combiner, Fold):
                    masked = piece.masked(combiner, values)
                    following.append(k.apply(combiner.op_for(values.element), state[0], masked))
                else:
                    following += combiner.combine(piece, state, values)
            return following

        ops = [
            op for each in reducers for op in (each.online and each.online.partner, each.op) if op
        ]
        comment = f"Sweep {number}: {', '.join(stem(op.result) for op in ops)}."
        states = _by_reducer(reducers, self._walk(stretch, inits, step, comment, backwards))
        return [
            [
                self._whole_row()
                .reduce(each.combiner, state[0])
                .named(f"{stem(each.op.result)}_so_far")
            ]
            if isinstance(each.combiner, Fold)
            else state
            for each, state in zip(reducers, states, strict=True)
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
        self.body.compute_shared(sink.value for sink in self.streams.sinks)
        if self.wide:
            self.body.is_last_visit = True
            self._walk(stretch, [], lambda *_: self.body.write(self.wide), "", backwards)
            self.body.is_last_visit = False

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

        def take_rest(reducers: Sequence[Reducer], states: Sequence[State]) -> list[Number]:
            with body.over(rest := self._rest(length, is_peeled=True)):
                body.compute(each.values for each in reducers)
                return [
                    field
                    for each, state in zip(reducers, states, strict=True)
                    for field in each.combiner.combine(rest, state, self._taken_in(each, rest))
                ]

        def write_rest() -> None:
            with body.over(self._rest(length, is_peeled=True)):
                body.write(self.wide)

        for number, reducers in enumerate(sweeps):
            states = self._sweep(number, (0, length, True), backwards=number % 2 == 1)
            fields = k.branch(
                k["PEEL"] > 1,
                lambda: take_rest(reducers, states),  # noqa: B023
                lambda: [field for state in states for field in state],  # noqa: B023
            )
            self._finish(number, _by_reducer(reducers, fields))
        self._write_rows((0, length, True), backwards=len(sweeps) % 2 == 1)
        if self.wide:
            k.branch(k["PEEL"] > 1, write_rest)
        body.write(self.narrow)

    def split(self) -> None:
        """Each program takes a chunk of ROWS rows. It runs once for each sweep, then to write."""
        k, stage, parts = self.k, self.k["STAGE"], self.k["n_parts"]
        pid = self._program().named("pid")
        # Every other run starts at the far end, with what is still in the cache.
        pid = (stage % 2).equals(0).select(pid, k.add(block.ProgramCount()) - 1 - pid).named("pid")
        group, part = pid // parts, pid % parts
        if not self.wide:  # One program for each tile of rows is enough to write.
            is_sweep = stage < len(self.streams.sweeps)
            group, part = is_sweep.select(group, pid), is_sweep.select(part, 0)
        self.part = part.named("part")
        self._locate(group.named("group"))
        first = (part * k["chunk"]).named("first")
        self.chunk = first, (first + k["chunk"]).min(k["n_cols"]).named("end"), False
        slots = group * self.streams.partials * parts * k["ROWS"] + k.arange("ROWS", 0)
        self.slots = slots.named("slots")
        self._begin()
        self._stage(0, 0)

    def _stage(self, number: int, slot: int) -> None:
        """The runs of a split kernel from this one on. Its partial results start at `slot`."""
        k, body, sweeps = self.k, self.body, self.streams.sweeps
        if number == len(sweeps):
            self._write_rows(self.chunk)
            if self.narrow and self.wide:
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

        def hand_over() -> None:
            with body.over():
                found = [field for state in self._sweep(number, self.chunk) for field in state]
            for place, field in enumerate(found, slot):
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
            self._finish(number, [each.combiner.merge(piece, states) for each, states in pairs])
            self._stage(number + 1, slot + len(fields))

        k.branch(k["STAGE"].equals(number), hand_over, take_over)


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
