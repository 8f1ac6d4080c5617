"""Prints the statements that compute some values, control flow included, and nothing else."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from tilec.analysis.dataflow import canonical, slice_of
from tilec.dialects import scf
from tilec.ir import Block, Op, Value
from tilec.targets.names import Namer
from tilec.targets.triton.source import Lines

#: Python allows 20 nested blocks.
_MAX_DEPTH = 16


class Variables:
    """A Python name for each value. A value that is held in pieces has one for each suffix."""

    def __init__(self, namer: Namer) -> None:
        self.namer = namer
        self._names: dict[tuple[Value, str], str] = {}

    def of(self, value: Value, suffix: str = "") -> str:
        if (value, suffix) not in self._names:
            stem = self.of(value) if suffix else value.name or value.hint or "v"
            self._names[value, suffix] = self.namer.fresh(stem + suffix)
        return self._names[value, suffix]


class SliceWriter:
    """Subclasses say how each op without regions is printed. A piece is named by its suffix."""

    def __init__(self, out: Lines, variables: Variables, order: dict[Op, int]) -> None:
        self.out = out
        self.variables = variables
        self._order = order
        #: The expression for each piece of a value, where one is in scope.
        self.known: dict[tuple[Value, str], str] = {}

    def write_op(self, op: Op) -> None:
        raise NotImplementedError

    def pieces_of(self, value: Value) -> Sequence[str]:
        return [""]

    def name(self, value: Value, piece: str = "") -> str:
        value = canonical(value)
        return self.known[value, piece if piece in self.pieces_of(value) else ""]

    def settled(self, value: Value, result: Value, piece: str) -> str:
        """`value` in the form that the variable for `result` has on every path."""
        return self.name(value, piece)

    def start_iteration(self, op: scf.For, counter: str) -> None:
        self.known[op.induction, ""] = counter

    def assign(self, value: Value, expression: str, piece: str = "") -> None:
        self.known[value, piece] = name = self.variables.of(value, piece)
        self.out.line(f"{name} = {expression}")

    @contextmanager
    def scope(self, header: str) -> Iterator[None]:
        """An indented block. What is computed in it is forgotten after it."""
        before = len(self.known)
        with self.out.indented(header):
            yield
        while len(self.known) > before:
            self.known.popitem()

    def is_known(self, value: Value) -> bool:
        return all((value, piece) in self.known for piece in self.pieces_of(value))

    def compute(self, roots: Iterable[Value]) -> None:
        roots = list(roots)
        # A loop that runs again for one result must carry afresh the others that it uses.
        rerun: set[Op | Block] = set()

        def is_at_hand(value: Value) -> bool:
            return value.owner not in rerun and self.is_known(value)

        while True:
            needed = slice_of(roots, is_at_hand)
            loops = {value.owner for value in needed if isinstance(value.owner, scf.For)}
            if loops <= rerun:
                break
            rerun |= loops
        ops = {value.owner for value in needed if isinstance(value.owner, Op)}
        blocks: dict[Block | None, list[Op]] = {}
        for op in sorted(ops, key=self._order.__getitem__):
            blocks.setdefault(op.parent if op.parent_op in ops else None, []).append(op)

        def write_block(block: Block | None) -> None:
            for op in blocks.get(block, ()):
                if isinstance(op, scf.If | scf.For):
                    self.write_control(op, [v for v in op.results if v in needed], write_block)
                else:
                    self.write_op(op)

        write_block(None)

    def write_control(
        self, op: scf.If | scf.For, results: Sequence[Value], write_block: Callable[[Block], None]
    ) -> None:
        """Prints a branch or a loop that gives just these of its results."""
        if self.out.depth > _MAX_DEPTH:
            raise op.error("is nested too deeply for Python")
        slots = [(result, piece) for result in results for piece in self.pieces_of(result)]
        names = [self.variables.of(result, piece) for result, piece in slots]

        def hand_over(values: Sequence[Value]) -> None:
            if slots:
                given = [self.settled(values[each.index], each, piece) for each, piece in slots]
                self.out.line(f"{', '.join(names)} = {', '.join(given)}")

        if isinstance(op, scf.If):
            headers = f"if {self.name(op.condition)}:", "else:"
            for header, region in zip(headers, op.regions, strict=True):
                if region.last is not None:
                    with self.scope(header):
                        write_block(region)
                        hand_over(scf.yielded(region))
            self.known.update(zip(slots, names, strict=True))
            return
        hand_over(op.inits)
        self.known.update(zip(slots, names, strict=True))
        counter = self.variables.of(op.induction)
        bounds = ", ".join(self.name(bound) for bound in (op.lower, op.upper, op.step))
        with self.scope(f"for {counter} in range({bounds}):"):
            self.start_iteration(op, counter)
            write_block(op.body)
            hand_over(scf.yielded(op.body))
