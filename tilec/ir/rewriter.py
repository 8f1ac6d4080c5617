"""Applies rewrite patterns, which are functions chosen by the class of their first parameter."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import UnionType
from typing import Any, Generic, TypeVar, get_args

from tilec.ir.core import Block, Op, Value

F = TypeVar("F", bound=Callable[..., Any])
G = TypeVar("G", bound=Callable[..., Any])


class OpTable(Generic[F]):
    """Functions by op class. As a decorator, it files a function under its first annotation.

    The annotation may be a family, which covers its members, or a union.
    """

    def __init__(self) -> None:
        self._functions: dict[type, list[Any]] = {}
        self._resolved: dict[type, list[F]] = {}

    @staticmethod
    def of(rows: Mapping[type[Op], G]) -> OpTable[G]:
        """A table of functions that have no annotation to be filed under."""
        table: OpTable[G] = OpTable()
        table._functions = {kind: [function] for kind, function in rows.items()}
        return table

    def __call__(self, function: G) -> G:
        annotation = next(iter(function.__annotations__.values()))
        if isinstance(annotation, str):
            annotation = eval(annotation, function.__globals__)  # What `get_type_hints` does.
        for kind in get_args(annotation) if isinstance(annotation, UnionType) else [annotation]:
            self._functions.setdefault(kind, []).append(function)
        self._resolved.clear()
        return function

    def all_for(self, op: Op) -> list[F]:
        """The functions that apply to `op`, the most specific first."""
        kind = type(op)
        if kind not in self._resolved:
            self._resolved[kind] = [
                f for base in kind.__mro__ for f in self._functions.get(base, ())
            ]
        return self._resolved[kind]

    def find(self, op: Op) -> F | None:
        found = self.all_for(op)
        return found[0] if found else None

    def require(self, op: Op, lacks: str) -> F:
        """The most specific function for `op`. With none, it raises `lacks` as an error there."""
        if found := self.all_for(op):
            return found[0]
        raise op.error(lacks)


#: A pattern returns what replaces the op's results, True if it changed or erased the op itself, or
#: None if it does not apply.
Pattern = Callable[[Any], Value | Sequence[Value] | bool | None]


def is_dead(op: Op) -> bool:
    """Whether erasing `op` changes nothing."""
    for result in op.results:
        if result.users:
            return False
    return _only_computes(op)


def _only_computes(op: Op) -> bool:
    if op.transparent:
        return all(
            each.terminator or _only_computes(each) for block in op.regions for each in block
        )
    return op.pure or op.removable


def erase_dead_ops(block: Block) -> None:
    for op in reversed(block):
        for region in op.regions:
            erase_dead_ops(region)
        if is_dead(op):
            op.erase()


def rewrite(root: Op, patterns: OpTable[Pattern]) -> None:
    """Applies `patterns` inside `root` until none applies, and erases what becomes dead."""
    worklist = dict.fromkeys(reversed(root.walk()[1:]))
    # A visit costs as much as the op has users and nested ops. So the ops around a change, and
    # those that it leaves with one user, wait until the worklist is empty, and are visited once.
    waiting: dict[Op, None] = {}
    while worklist or waiting:
        if not worklist:
            worklist, waiting = dict.fromkeys(reversed(waiting)), {}
        op, _ = worklist.popitem()
        if op.parent is None:
            continue
        block, before, after = op.parent, op.prev, op.next
        inputs = [v for each in op.walk() for v in each.operands] if op.regions else op.operands
        users = [user for result in op.results for user in result.users]
        if is_dead(op):
            op.erase()
        elif not any(_apply(pattern, op) for pattern in patterns.all_for(op)):
            continue
        around = block.parent
        while around is not None and around is not root:
            waiting[around], around = None, around.parent_op
        for value in inputs:
            if isinstance(value.owner, Op) and len(value.users) < 2:
                (waiting if value.users else worklist)[value.owner] = None
        worklist.update(dict.fromkeys(users))
        made = before.next if before else block.first
        while made is not None and made is not after:
            worklist.update(dict.fromkeys(made.walk()))
            made = made.next


def _apply(pattern: Pattern, op: Op) -> bool:
    outcome = pattern(op)
    if outcome is None or isinstance(outcome, bool):
        return bool(outcome)
    op.replace_with(*([outcome] if isinstance(outcome, Value) else outcome))
    return True
