"""What the kernels of one nest have in common: its buffers, indices and scalars, and its sweeps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tilec.analysis.dataflow import canonical, inputs_of, is_tensor, slice_of
from tilec.analysis.sweeps import Online, online_form
from tilec.dialects import arith, array, scf
from tilec.dialects.array.combiners import ONLINE_RULES, Combiner, Fold, StateField
from tilec.dialects.array.nest import Nest, Placement
from tilec.dialects.array.schedule import ONLINE, SWEEP
from tilec.dialects.block import kernel_type
from tilec.ir import Value
from tilec.ir.types import IntegerLike, element_of, f32, i32, i64, index


def repeated_number(value: Value[Any]) -> float | None:
    """The constant that every element of a tensor is, if there is one."""
    while isinstance(value.owner, array.Move):
        value = value.owner.source
    return arith.constant_value(value)


@dataclass(eq=False)
class PlacedBuffer:
    """A buffer at one placement."""

    number: int
    buffer: Value[Any]
    placement: Placement
    by_row: bool
    by_col: bool
    is_loaded: bool = False
    is_written: bool = False
    #: The axes along which tensors of indices say where each element is.
    indexed: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        return self.buffer.name or self.buffer.hint or "buffer"


class Reducer(NamedTuple):
    """A reduction, with the one that it runs online beside, if there is one."""

    op: array.Combining
    combiner: Combiner
    #: The tensor that the combiner reduces.
    values: Value[Any]
    fields: Sequence[StateField]
    online: Online | None = None
    #: If all but one of its elements are 0: the column of that one.
    label: Value[Any] | None = None

    @property
    def ops(self) -> list[array.Combining]:
        return [self.online.partner, self.op] if self.online else [self.op]

    @classmethod
    def plain(cls, op: array.Combining) -> Reducer:
        """Integers are combined in at least 32 bits, but keep the identity of their own type."""
        type = kernel_type(op.accumulator)
        fold: Fold = replace(op.combiner, identity=op.identity)
        wide = i32 if isinstance(type, IntegerLike) and type.width < 32 else type
        return cls(op, fold, op.source, fold.fields(wide))


class Streams:
    """Kernels see the nest's reduced loops, or else its last, as columns."""

    def __init__(self, nest: Nest) -> None:
        self.nest = nest
        self.placements = nest.placements()
        self.ops = nest.body.walk()
        self.order = {op: number for number, op in enumerate(self.ops)}
        self.sinks = [op for op in self.ops if isinstance(op, array.Sink)]
        every = [op for op in self.ops if isinstance(op, array.Reduce)]
        self.reductions = [op for op in every if not nest.reduces_down(op, self.placements)]
        self.scans = [Reducer.plain(op) for op in self.ops if isinstance(op, array.Scan)]
        #: The reductions down the columns.
        self.downs = [Reducer.plain(op) for op in every if nest.reduces_down(op, self.placements)]
        self.columns, self._rows = self.choose_loops()
        self.outer_count = max(0, len(self._rows) - 1)
        self._operands: dict[object, PlacedBuffer] = {}
        for load in (op for op in self.ops if isinstance(op, array.Read)):
            self.operand(load).is_loaded = True
        for sink in self.sinks:
            self.operand(sink).is_written = True
        self.operands = list(self._operands.values())
        #: The sinks with an element for each row and column, for each row, and for each column.
        self.wide, self.narrow, self.late = (
            [sink for sink in self.sinks if self._kind_of(sink) == kind] for kind in range(3)
        )
        counted = (self.loop_of(op) for op in self.ops if isinstance(op, array.Iota))
        #: The loops whose counters are used. The launcher must not merge them with others.
        self.indices = [loop for loop in dict.fromkeys(counted) if loop is not None]
        used = (use.value for op in self.ops for result in op.results for use in inputs_of(result))
        #: The scalars that come from the host. Constants are made again in each kernel.
        self.scalars = [
            value
            for value in dict.fromkeys(used)
            if not nest.contains(value.block.parent if value.block else None)
            and not isinstance(value.owner, arith.Constant)
        ]
        #: The values that differ from column to column. Kernels hold the others once for each row.
        self.varying = self._find_varying()
        self.sweeps = [self.scans] if self.scans else self._find_sweeps()
        fields = [field for sweep in self.sweeps for each in sweep for field in each.fields]
        #: How many partial results each part of a split row gives, and the type of their slots.
        self.partials = len(fields)
        fields += [each.fields[0] for each in self.downs]
        self.slot_type = max((each.type for each in fields), key=lambda t: t.width, default=f32)
        #: Whether a long row is walked once more after its sweeps. If not, the last of them writes.
        self.rereads = bool(self.downs) or self._writes_late()

    def _kind_of(self, sink: array.Sink) -> int:
        operand = self.operand(sink)
        return 1 if not operand.by_col else 2 if self.downs and not operand.by_row else 0

    def _writes_late(self) -> bool:
        if not (self.wide and self.sweeps):
            return bool(self.wide)
        needed = slice_of(each for sink in self.wide for each in sink.tensors)
        return any(each.label for sweep in self.sweeps for each in sweep) or any(
            op.result in needed for each in self.sweeps[-1] for op in each.ops
        )

    def column_test(self, op: object) -> int | None:
        """If an op compares each column's number with a value of the row: the position of that."""
        if not isinstance(op, arith.CmpI) or len(self.columns) != 1:
            return None
        for position, (own, other) in enumerate([(op.rhs, op.lhs), (op.lhs, op.rhs)]):
            while isinstance(own.owner, array.Move | arith.ExtSI):
                own = own.owner.source
            is_column = isinstance(own.owner, array.Iota) and own in self.varying
            is_signed = is_column and element_of(own.type) in (i32, i64, index)
            if is_signed and op.predicate[0] != "u" and canonical(other) not in self.varying:
                return position
        return None

    def _label_of(self, op: array.Reduce) -> Value[Any] | None:
        """The label, if the reduction is sum(select(column == label, a, 0))."""
        term = op.source.owner
        if not isinstance(op, array.Sum) or not isinstance(term, arith.Select):
            return None
        position = self.column_test(test := term.condition.owner)
        if position is None or repeated_number(term.operands[2]) != 0:
            return None
        assert isinstance(test, arith.CmpI)
        return test.operands[position] if test.predicate == "eq" else None

    def choose_loops(self) -> tuple[tuple[int, ...], set[int]]:
        """The loops along the columns, and those along the rows."""
        loops = [n for n, each in enumerate(self.nest.extents) if arith.constant_int(each) != 1]
        along = [loop for loop in self.nest.row_loops if loop in loops]
        columns = tuple(along or self.nest.row_loops[:1] or loops[-1:])
        return columns, set(loops).difference(columns)

    def operand(self, op: array.Read | array.Sink) -> PlacedBuffer:
        tensor = self.placements[op.result if isinstance(op, array.Read) else op.value]
        along = op.along if isinstance(op, array.Fetch | array.ScatterAdd) else range(len(tensor))
        placement = tuple(None if axis < 0 else tensor[axis] for axis in along)
        indexed = tuple(number for number, axis in enumerate(along) if axis < 0)
        key = op.buffer, placement, indexed, self.spans(tensor)
        if key not in self._operands:
            number = len(self._operands)
            self._operands[key] = PlacedBuffer(
                number, op.buffer, placement, *key[-1], indexed=indexed
            )
        return self._operands[key]

    def loop_of(self, op: array.Iota) -> int | None:
        return self.placements[op.result][op.normalised_axis]

    def spans(self, placement: Placement) -> tuple[bool, bool]:
        """Whether a tensor at that placement runs along the rows, and along the columns."""
        by_row = not self._rows or not self._rows.isdisjoint(placement)
        return by_row, any(loop in placement for loop in self.columns)

    def is_full(self, operand: PlacedBuffer) -> bool:
        """Whether it runs along the rows, and through every loop of a row."""
        return operand.by_row and all(loop in operand.placement for loop in self.columns)

    def is_table(self, operand: PlacedBuffer) -> bool:
        """Whether it differs from row to row but comes round again, as RoPE's cosines do."""
        repeats = not self._rows.issubset(operand.placement) and not operand.indexed
        return repeats and operand.by_row and operand.by_col and not operand.is_written

    def _find_varying(self) -> set[Value[Any]]:
        found: set[Value[Any]] = set()
        for op in self.ops:
            for value in filter(is_tensor, op.results):
                if isinstance(op, array.Read | array.Scan | scf.If | scf.For):
                    varies = self.spans(self.placements[value])[1]
                elif isinstance(op, array.Iota):
                    varies = self.loop_of(op) in self.columns
                elif isinstance(op, array.Reduce):
                    varies = self.nest.reduces_down(op, self.placements)
                else:
                    varies = any(use.value in found for use in inputs_of(value))
                if varies:
                    found.add(value)
        return found

    def _find_sweeps(self) -> list[list[Reducer]]:
        """The reducers of each pass over a long row."""
        forms = {op: online_form(op) for op in self.reductions if ONLINE.get(op.attrs)}
        partners = {form.partner for form in forms.values() if form}
        sweeps: dict[int, list[Reducer]] = {}
        for op in self.reductions:
            if form := forms.get(op):
                combiner = ONLINE_RULES[form.rule]
                fields = combiner.fields(form.values.type.element)
                reducer = Reducer(op, combiner, form.values, fields, form)
            elif op in partners:
                continue
            else:
                reducer = Reducer.plain(op)._replace(label=self._label_of(op))
            sweeps.setdefault(SWEEP.get(op.attrs) or 0, []).append(reducer)
        return [sweeps[number] for number in sorted(sweeps)]
