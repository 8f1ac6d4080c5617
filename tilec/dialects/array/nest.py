"""The loop nest: the plan by which every target computes whole tensors piece by piece."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.dialects import scf
from tilec.dialects.array import Reduce, Scan, Sink
from tilec.dialects.array.indexing import indexing_of, rank_of
from tilec.dialects.array.schedule import AT, Variant
from tilec.dialects.module import Level
from tilec.ir import Attribute, Block, IntegersAttribute, Op, Operands, Region, Value
from tilec.ir.types import TensorType, index

#: For each axis of a tensor, the loop that runs along it. An axis of extent 1 may have None.
Placement = tuple[int | None, ...]


class Nest(Op, name="array.nest"):
    """Runs its body, which a target may compute a few iterations of its loops at a time.

    Each operand is the length of one loop, and the loops in `reduced` are reduced or scanned.
    Every axis of a tensor in the body lies along one loop. Most ops take that from their operands; one
    that cannot, such as a load, says it in `array.at`. A nest passes tensors on only in buffers.
    """

    level = Level.ARRAY
    extents = Operands(index)
    reduced = IntegersAttribute(())
    #: For a GPU, if it reduces both along rows and down columns: the loops that run along a row.
    along = IntegersAttribute(())
    #: For a GPU: the kernels to make, in order of preference.
    variants = Attribute(tuple, None)
    body = Region()
    syntax = "($extents) attr-dict $body"
    transparent = True

    @property
    def row_loops(self) -> tuple[int, ...]:
        """The loops that a GPU's kernels reduce along, and may broadcast the results along again."""
        return self.along or self.reduced

    def reduces_down(self, op: Reduce, placements: dict[Value[Any], Placement]) -> bool:
        """Whether a reduction combines the rows, and so has a result for each column."""
        loops = (placements[op.source][axis] for axis in op.indexing().reduced)
        return bool(self.along) and set(self.along).isdisjoint(loops)

    def placements(self) -> dict[Value[Any], Placement]:
        """Where each tensor of the body lies."""
        found: dict[Value[Any], Placement] = {}
        self._place(self.body, found)
        return found

    def parallel(self, placements: dict[Value[Any], Placement]) -> list[int]:
        """The loops along which no element that is written depends on data at another position."""
        written = {placements[sink.value] for sink in self.find(Sink)}
        return [
            loop
            for loop in range(len(self.extents))
            if loop not in self.reduced and all(each.count(loop) == 1 for each in written)
        ]

    def verify(self) -> None:
        if self.parent_op and self.parent_op.enclosing(Nest):
            raise self.error("cannot stand inside another nest")
        if self.body.args or not set(self.reduced) <= set(range(len(self.extents))):
            raise self.error(f"has only its {len(self.extents)} loops to reduce, and no arguments")
        if not set(self.along) <= set(self.reduced):
            raise self.error("must reduce each loop that it names in 'along'")
        if unknown := [each for each in self.variants or () if each not in list(Variant)]:
            raise self.error(f"has an unknown variant, {unknown[0]}")
        for op in self.body.walk():
            op.verify()  # Only a valid op has an indexing.
        placements = self.placements()
        for op in self.find(Reduce):
            axes = zip(placements[op.source], op.indexing().sources(), strict=True)
            for loop in (loop for loop, kept in axes if kept is None):
                if loop is not None and loop not in self.reduced:
                    raise op.error(f"reduces along loop {loop}, which its nest does not reduce")
        for scan in self.find(Scan):
            if (loop := placements[scan.source][scan.normalised_axis]) not in (None, *self.reduced):
                raise scan.error(f"scans along loop {loop}, which its nest does not reduce")

    def _place(self, block: Block, found: dict[Value[Any], Placement]) -> None:
        for op in block:
            if isinstance(op, scf.For):
                _pass_on(op, op.inits, op.carried, found)
            for region in op.regions:
                self._place(region, found)
                if isinstance(op, scf.For | scf.If) and op.results:
                    _pass_on(op, scf.yielded(region), op.results, found)
            if isinstance(op, scf.For):
                _pass_on(op, op.carried, op.results, found)
            elif not op.regions and any(isinstance(v.type, TensorType) for v in op.results):
                found |= dict.fromkeys(op.results, self._placement(op, found))
            elif isinstance(op, Sink):
                loops_of(op, found)

    def _placement(self, op: Op, found: dict[Value[Any], Placement]) -> Placement:
        along = loops_of(op, found)
        stated = [None if loop < 0 else loop for loop in AT.get(op.attrs)]
        indexing = indexing_of(op)
        assert indexing is not None
        for each, loop in zip(indexing.result, stated, strict=False):
            exists = loop is None or loop < len(self.extents)
            if along.setdefault(each.loop, loop) != loop or not exists:
                raise op.error(f"cannot lie along loop {loop} of its nest")
        if any(each.loop not in along for each in indexing.result):
            raise op.error(f"needs '{AT.key}', with a loop of its nest for each axis")
        return tuple(along[each.loop] for each in indexing.result)


def loops_of(op: Op, found: dict[Value[Any], Placement]) -> dict[int | None, int | None]:
    """For those of an op's own loops that its operands run along, the loop of the nest."""
    indexing = indexing_of(op)
    if indexing is None:
        raise op.error("does not say how it indexes its tensors, so it cannot stand in a nest")
    along: dict[int | None, int | None] = {}
    for position, operand in enumerate(op.operands):
        if isinstance(operand.type, TensorType) and position not in indexing.shape_only:
            for each, loop in zip(
                indexing.operands[position], _lookup(op, operand, found), strict=True
            ):
                if each.loop is None:
                    raise op.error(f"reads {operand} at {each}, but a nest holds only whole axes")
                if along.setdefault(each.loop, loop) != loop:
                    raise op.error("has operands that lie along different loops of its nest")
    return along


def _lookup(op: Op, value: Value[Any], found: dict[Value[Any], Placement]) -> Placement:
    if value not in found:
        raise op.error(f"reads {value} from outside its nest; a nest takes tensors from buffers")
    return found[value]


def _pass_on(
    op: Op,
    sources: Sequence[Value[Any]],
    targets: Sequence[Value[Any]],
    found: dict[Value[Any], Placement],
) -> None:
    for source, target in zip(sources, targets, strict=True):
        if isinstance(target.type, TensorType):
            placement = _lookup(op, source, found)
            if found.setdefault(target, placement) != placement:
                raise op.error(f"gives {target} along different loops on different paths")


def state_placement(op: Op, placement: Placement) -> None:
    """Records where an op's result lies, unless its operands say so."""
    indexing = indexing_of(op)
    assert indexing is not None
    is_implied = not rank_of(op.results[0]) or any(
        isinstance(operand.type, TensorType)
        and position not in indexing.shape_only
        and not indexing.repeated(position)
        for position, operand in enumerate(op.operands)
    )
    AT.set(op.attrs, None if is_implied else tuple(-1 if n is None else n for n in placement))
