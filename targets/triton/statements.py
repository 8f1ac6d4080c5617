"""Prints a block of ops as Python statements. A table says how each op without regions is spelled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tilec.dialects import arith, block, scf
from tilec.ir import Block, Op, OpTable, Value
from tilec.targets.names import Namer
from tilec.targets.triton.source import Lines

#: Python allows 20 nested blocks.
_MAX_DEPTH = 16
#: A longer expression gets a variable, even if it has no name in the IR.
_LONGEST_INLINED = 80

#: A function from an op and its operands' expressions to an expression or a statement.
Spelling = Callable[[Any, list[str]], str]


def name_of(value: Value[Any]) -> str | None:
    name = value.name or value.hint
    return None if name is None or name.isdigit() else name


class _Holder(NamedTuple):
    """The value in a variable: the place of its last use, and the block that assigned it."""

    until: int
    block: Block | None


class Statements:
    """A value with a name gets a variable, and one without stands where it is used.

    A variable is used again once its value is dead. Triton takes a variable that a loop or a branch
    assigns, and that existed before, to be carried through it. So such a region reuses none.
    """

    def __init__(self, body: Block, out: Lines, namer: Namer, table: OpTable[Spelling]) -> None:
        self.out, self.namer, self._table = out, namer, table
        self.texts: dict[Value[Any], str] = {}
        self._places = {op: number for number, op in enumerate(body.walk())}
        self._candidates: dict[str, list[str]] = {}
        self._holders: dict[str, _Holder] = {}
        self._open: list[Block] = []
        self._is_conditional = False

    def is_inlined(self, op: Op) -> bool:
        # In a variable, a condition that is known when Triton compiles would no longer be.
        if isinstance(op, block.Splat) or (isinstance(op, arith.CmpI) and _is_static(op.result)):
            return True
        if not op.pure or name_of(result := op.results[0]):
            return False
        user, *others = result.users or [op]
        is_used_once = not others and user.operands.count(result) == 1 and user.parent is op.parent
        return is_used_once or isinstance(op, arith.Constant)

    def loop_header(self, op: scf.For, counter: str, bounds: Sequence[str]) -> str:
        return f"for {counter} in range({', '.join(bounds)}):"

    def start_iteration(self, op: scf.For) -> None:
        """Comes first in the body of a loop."""

    def write_op(self, op: Op) -> None:
        spell = self._table.find(op)
        if spell is None:
            raise op.error("has no Triton form")
        text = spell(op, [self.texts[each] for each in op.operands])
        if not op.results:
            self.out.statement(text)
        elif len(text) <= _LONGEST_INLINED and self.is_inlined(op):
            self.texts[op.results[0]] = text
        else:
            self.assign(op.results[0], text)

    def assign(self, value: Value[Any], text: str) -> None:
        assert isinstance(value.owner, Op)
        self.texts[value] = self._variable(value, self._places[value.owner])
        self.out.statement(f"{self.texts[value]} = {text}")

    def write_block(self, body: Block, names: Sequence[str] = ()) -> None:
        """What the block yields is assigned to `names`."""
        self._open.append(body)
        for op in body:
            if comment := block.COMMENT.get(op.attrs):
                self.out.comment(comment)
            if isinstance(op, scf.Yield):
                self._assign_all(names, op.operands)
            elif not isinstance(op, scf.If | scf.For):
                self.write_op(op)
            elif self.out.depth > _MAX_DEPTH:
                raise op.error("is nested too deeply for Python")
            else:
                before = self._is_conditional
                results = self._branch(op) if isinstance(op, scf.If) else self._loop(op)
                self.texts.update(zip(op.results, results, strict=True))
                self._is_conditional = before
        self._open.pop()

    def _assign_all(self, names: Sequence[str], values: Sequence[Value[Any]]) -> None:
        pairs = [
            pair
            for pair in zip(names, map(self.texts.get, values), strict=True)
            if pair[0] != pair[1]
        ]
        if pairs:
            self.out.assignment([name for name, _ in pairs], [str(text) for _, text in pairs])

    def _branch(self, op: scf.If) -> list[str]:
        keeps = op.otherwise.first is op.otherwise.last  # Then `else` only yields, or is absent.
        olds = scf.yielded(op.otherwise) if keeps else [None] * len(op.results)
        names = [self._slot(op, *pair) for pair in zip(op.results, olds, strict=True)]
        self._is_conditional |= not _is_static(op.condition)
        with self.out.indented(f"if {self.texts[op.condition]}:"):
            self.write_block(op.then, names)
        if not keeps or names != [self.texts[each] for each in scf.yielded(op.otherwise)]:
            with self.out.indented("else:"):
                self.write_block(op.otherwise, names)
        return names

    def _loop(self, op: scf.For) -> list[str]:
        names = [self._slot(op, *pair) for pair in zip(op.results, op.inits, strict=True)]
        self._assign_all(names, op.inits)
        self.texts.update(zip(op.carried, names, strict=True))
        outside, self._is_conditional = dict(self._holders), True
        counter = self.texts[op.induction] = self._variable(op.induction, -1)
        with self.out.indented(
            self.loop_header(op, counter, [self.texts[v] for v in op.operands[:3]])
        ):
            self.start_iteration(op)
            self.write_block(op.body, names)
        self._holders = outside
        return names

    def _slot(self, op: Op, result: Value[Any], start: Value[Any] | None) -> str:
        """The variable for a result: that of the value which it starts as, if that dies here."""
        end = self._places[op.walk()[-1]]
        until = max(end, self._last_use(result))
        name = self.texts[start] if start else ""
        holder = self._holders.get(name)
        dies = self._places[op] if isinstance(op, scf.For) else end
        is_own = start is not None and name_of(start) == name_of(result)
        if not (holder and is_own and holder.until <= dies and holder.block is op.parent):
            name = self._variable(result, -1)
        self._holders[name] = _Holder(until + (until == end), op.parent)
        return name

    def _variable(self, value: Value[Any], place: int) -> str:
        wanted = name_of(value) or "v"
        candidates = self._candidates.setdefault(wanted, [])
        name = next((each for each in candidates if self._is_free(each, place)), None)
        if name is None:
            candidates.append(name := self.namer.fresh(wanted))
        self._holders[name] = _Holder(self._last_use(value), value.block)
        return name

    def _is_free(self, name: str, place: int) -> bool:
        if (holder := self._holders.get(name)) is None:
            return True
        has_ended = holder.block not in self._open and not self._is_conditional
        return holder.until <= place and (has_ended or holder.block is self._open[-1])

    def _last_use(self, value: Value[Any]) -> int:
        last = 0
        for user in value.users:
            if user.results and self.is_inlined(user):
                last = max(last, self._last_use(user.results[0]))
            last = max(last, self._places[user])
            while user.parent is not value.block and user.parent_op is not None:
                if isinstance(user := user.parent_op, scf.For):  # A later iteration uses it again.
                    last = max(last, self._places[user.walk()[-1]])
        return last


def _is_static(condition: Value[Any]) -> bool:
    """Whether it compares a parameter that is known when Triton compiles with a number."""
    op = condition.owner
    if not isinstance(op, arith.CmpI) or arith.constant_int(op.rhs) is None:
        return False
    kernel = op.lhs.owner.parent if isinstance(op.lhs.owner, Block) else None
    return isinstance(kernel, block.Kernel) and (name_of(op.lhs) or "").isupper()
