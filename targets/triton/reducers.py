"""How a reduction is computed: at once, block by block, and from the parts of a split row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tilec.analysis.sweeps import Online, online_form
from tilec.dialects import array
from tilec.dialects.array.schedule import ONLINE, SWEEP
from tilec.ir import Value
from tilec.ir.types import FloatType, ScalarType, i32
from tilec.targets.triton.expressions import convert, element, triton_type
from tilec.targets.triton.slices import SliceWriter, Variables
from tilec.targets.triton.source import Lines, spell_number


class Field(NamedTuple):
    """One number of a row's running state."""

    name: str
    #: Its value over no elements.
    empty: str


class Reducer:
    """The state is a variable of shape (ROWS, 1) for each field."""

    #: What is reduced, block by block.
    values: Value
    type: ScalarType
    fields: Sequence[Field]

    @property
    def state(self) -> str:
        return ", ".join(field.name for field in self.fields)

    def start(self, out: Lines) -> None:
        for name, empty in self.fields:
            out.line(f"{name} = tl.full((ROWS, 1), {empty}, {triton_type(self.type)})")

    def step(self, out: Lines, values: str, inside: str, size: str) -> None:
        """Takes in a block of the loop, of which `size` columns are `inside`."""
        self.add(out, values, inside, size)

    def end(self, out: Lines) -> None:
        """Follows the loop."""

    def add(self, out: Lines, values: str, inside: str, size: str) -> None:
        """Takes in a block of any width, after the loop."""
        raise NotImplementedError

    def merge(self, out: Lines) -> None:
        """Makes one state of the fields, which each hold a column for every part."""
        raise NotImplementedError

    def finish(self, body: SliceWriter) -> None:
        """Gives the reductions their results."""
        raise NotImplementedError


class Plain(Reducer):
    """Each lane accumulates alone, so that threads exchange nothing until the loop ends."""

    def __init__(self, op: array.Reduce, variables: Variables, *, flat: bool = False) -> None:
        self.op = op
        self.values = op.source
        self.type = op.accumulator if op.accumulator.width >= 32 else i32
        self._variables = variables
        self._flat = flat
        self._is_float = isinstance(self.type, FloatType)
        self._identity = spell_number(float(op.identity) if self._is_float else op.identity)
        self.fields = [Field(variables.of(op.result, "_so_far"), self._identity)]

    def _masked(self, values: str, inside: str) -> str:
        # Lanes past the end hold whatever the ops before made of them.
        widened = convert(values, element(self.values), self.type)
        return f"tl.where({inside}, {widened}, {self._identity})"

    def _reduced(self, block: str) -> str:
        if self._flat and (self.op.kind == "sum" or not self._is_float):
            return f"tl.{self.op.kind}({block}, 0)"
        return f"_{self.op.kind}({block})"

    def _combined(self, first: str, second: str) -> str:
        if self.op.kind == "sum":
            return f"{first} + {second}"
        return f"{'_' if self._is_float else 'tl.'}{self.op.kind}imum({first}, {second})"

    def at_once(self, body: SliceWriter, blocks: Sequence[tuple[str, str]]) -> None:
        """Reduces rows that are held whole. Each block is its values and its mask."""
        total, *others = (self._reduced(self._masked(*block)) for block in blocks)
        for other in others:
            body.assign(self.op.result, total)
            total = self._combined(body.name(self.op.result), other)
        body.assign(self.op.result, convert(total, self.type, element(self.values)))

    @property
    def _lanes(self) -> str:
        return self._variables.of(self.op.result, "_lanes")

    def start(self, out: Lines) -> None:
        out.line(
            f"{self._lanes} = tl.full((ROWS, BLOCK), {self._identity}, {triton_type(self.type)})"
        )

    def step(self, out: Lines, values: str, inside: str, size: str) -> None:
        out.line(f"{self._lanes} = {self._combined(self._lanes, self._masked(values, inside))}")

    def end(self, out: Lines) -> None:
        out.line(f"{self.state} = {self._reduced(self._lanes)}")

    def add(self, out: Lines, values: str, inside: str, size: str) -> None:
        more = self._reduced(self._masked(values, inside))
        out.line(f"{self.state} = {self._combined(self.state, more)}")

    def merge(self, out: Lines) -> None:
        out.line(f"{self.state} = {self._reduced(self.state)}")

    def finish(self, body: SliceWriter) -> None:
        body.assign(self.op.result, convert(self.state, self.type, element(self.values)))


class _Paired(Reducer):
    """A sum that runs online, and with it the reduction that it depends on."""

    def __init__(self, op: array.Reduce, online: Online, fields: Sequence[Field]) -> None:
        self.op, self.online, self.fields = op, online, fields
        self.values = online.values
        self.type = element(online.values)

    def _give_partner(self, body: SliceWriter, field: Field) -> None:
        result = self.online.partner.result
        if not body.is_known(result):
            body.assign(result, convert(field.name, self.type, element(result)))


class Rescaled(_Paired):
    def __init__(self, op: array.Reduce, online: Online, variables: Variables) -> None:
        top = Field(variables.of(op.result, "_top"), 'float("-inf")')
        super().__init__(op, online, [top, Field(variables.of(op.result, "_so_far"), "0.0")])

    def add(self, out: Lines, values: str, inside: str, size: str) -> None:
        out.listed(f"{self.state} = _rescale_step(", [self.state, values, inside], ")")

    def merge(self, out: Lines) -> None:
        out.line(f"{self.state} = _rescale_merge({self.state})")

    def finish(self, body: SliceWriter) -> None:
        top, total = self.fields
        self._give_partner(body, top)
        # As written, a row of -inf subtracts -inf from itself.
        body.assign(
            self.op.result, f'tl.where({top.name} == {top.empty}, float("nan"), {total.name})'
        )


class Recentred(_Paired):
    def __init__(self, op: array.Reduce, online: Online, variables: Variables) -> None:
        names = (variables.of(op.result, each) for each in ("_count", "_total", "_spread"))
        super().__init__(op, online, [Field(name, "0.0") for name in names])

    def add(self, out: Lines, values: str, inside: str, size: str) -> None:
        out.listed(f"{self.state} = _moments_step(", [self.state, values, inside, size], ")")

    def merge(self, out: Lines) -> None:
        out.listed(f"{self.state} = _moments_merge(", [self.state], ")")

    def finish(self, body: SliceWriter) -> None:
        count, total, spread = self.fields
        self._give_partner(body, total)
        body.compute([self.online.centre])
        gap = body.variables.of(self.op.result, "_gap")
        body.out.line(f"{gap} = {total.name} / {count.name} - {body.name(self.online.centre)}")
        body.assign(self.op.result, f"{spread.name} + {gap} * {count.name} * {gap}")


def sweeps_of(reductions: Sequence[array.Reduce], variables: Variables) -> list[list[Reducer]]:
    """The reducers of each pass over the rows."""
    paired = {op: form for op in reductions if ONLINE.get(op.attrs) and (form := online_form(op))}
    partners = {form.partner for form in paired.values()}
    sweeps: dict[int, list[Reducer]] = {}
    for op in reductions:
        if op in paired:
            kind = Rescaled if paired[op].rule == "rescale" else Recentred
            reducer: Reducer = kind(op, paired[op], variables)
        elif op in partners:
            continue
        else:
            reducer = Plain(op, variables)
        sweeps.setdefault(SWEEP.get(op.attrs) or 0, []).append(reducer)
    return [sweeps[number] for number in sorted(sweeps)]
