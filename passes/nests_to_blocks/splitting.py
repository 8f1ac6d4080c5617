"""The kernel in which several programs share a row, and hand partial results to its next run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tilec.dialects import arith, block
from tilec.dialects.array.combiners import State
from tilec.dialects.block import BlockType
from tilec.ir.types import IntegerType, ScalarType
from tilec.passes.nests_to_blocks.body import Piece, stem
from tilec.passes.nests_to_blocks.emitter import Number
from tilec.passes.nests_to_blocks.walking import WalkingBuilder, by_reducer


class SplitBuilder(WalkingBuilder):
    def split(self) -> None:
        """Each program takes a chunk of ROWS rows. It runs once for each sweep, then to write."""
        self._take_chunk()
        self._stage(0)

    def _take_chunk(self) -> None:
        k, stage, parts = self.k, self.k["STAGE"], self.k["n_parts"]
        pid = self._program().named("pid")
        # Every other run starts at the far end, with what is still in the cache.
        pid = (stage % 2).equals(0).select(pid, k.add(block.ProgramCount()) - 1 - pid).named("pid")
        group, part = pid // parts, pid % parts
        if not self.streams.rereads:  # One program for each tile of rows is enough to write.
            is_sweep = stage < len(self.streams.sweeps)
            group, part = is_sweep.select(group, pid), is_sweep.select(part, 0)
        elif self._may_merge:
            merges = k["MERGE"].equals(1)
            group, part = merges.select(pid, group), merges.select(0, part)
        self.part = part.named("part")
        self._locate(group.named("group"))
        first = (part * k["chunk"]).named("first")
        self.chunk = first, (first + k["chunk"]).min(k["n_cols"]).named("end"), False
        self._locate_slots(group)
        self._begin()

    @property
    def _may_merge(self) -> bool:
        """Whether the launcher may add a run that only merges each row's partial results."""
        streams = self.streams
        return streams.rereads and len(streams.sweeps) == 1 and not (streams.downs or streams.scans)

    def _locate_slots(self, tile: Number) -> None:
        """The partial results of rows come after those of columns."""
        k, streams = self.k, self.streams
        slots = tile * streams.partials * k["n_parts"] * k["ROWS"] + k.arange("ROWS", 0)
        if streams.downs:
            slots += k["n_groups"] * k["n_cols"] * len(streams.downs)
        self.slots = slots.named("slots")

    def _slots_of(self, number: int, part: Number) -> list[dict[str, Any]]:
        """For each field of a sweep's state: where a part of the rows keeps it."""
        k, counts = self.k, [sum(len(r.fields) for r in each) for each in self.streams.sweeps]
        found = []
        for place in range(sum(counts[:number]), sum(counts[: number + 1])):
            before = k["n_parts"] * place if place > 1 else k["n_parts"]
            offset = (before + part if place else part) * k["ROWS"]
            found.append({"buffer": self.partials, "offsets": [self.slots.value, offset.value]})
        return found

    def _hand_over(self, number: int, states: Sequence[State]) -> None:
        fields = [field for state in states for field in state]
        for field, slots in zip(fields, self._slots_of(number, self.part), strict=True):
            value = same_bits(field, self.streams.slot_type).value
            self.k.builder.insert(block.Store(value=value, **slots))

    def _sweep_chunk(self, number: int) -> None:
        with self.body.over():
            self._hand_over(number, self._sweep(number, self.chunk))

    def _merged(self, number: int, counts: Callable[[Number], Number] | None = None) -> list[State]:
        """The states of a sweep over all the parts of each row, or over those that `counts`."""
        k, reducers = self.k, self.streams.sweeps[number]
        parts = k.arange("PARTS", 1).named("parts")
        exists = parts < k["n_parts"]
        exists = (exists & counts(parts) if counts else exists).named("exists")
        piece = Piece(k, parts, exists, lambda: k["n_parts"])
        fields = [(each, field) for each in reducers for field in each.fields]
        found, type = [], BlockType.of(self.streams.slot_type)
        for (each, field), slots in zip(fields, self._slots_of(number, parts), strict=True):
            loaded = k.add(block.Load(result=type, mask=exists.value, **slots))
            found.append(
                same_bits(loaded, field.type).named(f"{stem(each.op.result)}_{field.name}")
            )
        pairs = zip(reducers, by_reducer(reducers, found), strict=True)
        return [each.combiner.merge(piece, states) for each, states in pairs]

    def _stage(self, number: int) -> None:
        """The runs of the kernel from this one on."""
        k = self.k
        if number == len(self.streams.sweeps):
            # Backwards, because the sweep's last columns are still in the cache.
            self._write_rows(self.chunk, backwards=True)
            self._write_narrow(self.part if self.streams.rereads else None)
            return

        def take_over() -> None:
            merged = self._merged(number)

            def go_on() -> None:
                self._finish(number, merged)
                self._stage(number + 1)

            if self._may_merge:
                k.branch(k["MERGE"].equals(1), lambda: self._hand_over(number, merged), go_on)
            else:
                go_on()

        k.branch(k["STAGE"].equals(number), lambda: self._sweep_chunk(number), take_over)

    def _write_narrow(self, part: Number | None) -> None:
        """Of the programs that share a row, the first writes what the row has only one of."""
        if self.narrow and part is not None:
            self.k.branch(part.equals(0), lambda: self.body.write(self.narrow))
        else:
            self.body.write(self.narrow)


def same_bits(number: Number, element: ScalarType) -> Number:
    """Puts a partial result into a slot of the widest one's type, or takes it out again."""
    if number.element.width != element.width:
        kind = arith.ExtUI if element.width > number.element.width else arith.TruncI
        bits = number.cast(arith.Bitcast, IntegerType(number.element.width))
        number = bits.cast(kind, IntegerType(element.width))
    return number.cast(arith.Bitcast, element)
