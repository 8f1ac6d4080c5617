"""Which values of a kernel can affect which: through operands, control flow, calls and memory.

The order of the ops is ignored, so the answer may name too much, but never too little.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tilec.analysis.origins import alternatives
from tilec.arch import Space
from tilec.dialects.array import ArrayOp
from tilec.dialects.func import Call, Func, reachable_ops
from tilec.dialects.interfaces import Allocation, BufferType, View
from tilec.dialects.pto.common import PtrType
from tilec.dialects.scf import If, While, yielded
from tilec.ir import SCRATCH, WRITE, Op, Value
from tilec.ir.types import MemRefType

#: A value, or an on-chip memory, which stands for all that is reached by its address.
_Node = Value[Any] | Space


class Flow:
    def __init__(self, kernel: Func) -> None:
        self.kernel = kernel
        self.ops = reachable_ops(kernel)
        self._computed_from: dict[_Node, list[_Node]] = defaultdict(list)
        self._written_from: dict[_Node, list[_Node]] = defaultdict(list)
        self._shaped_like: dict[_Node, list[_Node]] = defaultdict(list)
        self._calls: dict[Op, list[Op]] = defaultdict(list)
        for op in self.ops:
            if not isinstance(op, Func):
                self._add_values(op)
                self._add_writes(op)

    def _add_values(self, op: Op) -> None:
        if isinstance(op, Call) and not op.function.is_declaration:
            self._calls[op.function].append(op)
            returned = yielded(op.function.body)
            for value, source in zip(
                (*op.function.args, *op.results), (*op.operands, *returned), strict=True
            ):
                self._link(value, [source])
            return
        unread = op.indexing().shape_only if isinstance(op, ArrayOp) else ()
        operands = [each for number, each in enumerate(op.operands) if number not in unread]
        for value in (*op.results, *(each for region in op.regions for each in region.args)):
            passed = alternatives(value) if op.regions else ()
            controls = op.operands[: 1 if isinstance(op, If) else 3] if passed else operands
            if isinstance(op, While):
                controls = yielded(op.before)[:1]
            self._link(value, [*passed, *controls])
            self._shaped_like[value] += (op.operands[number] for number in unread)
            is_pinned = isinstance(op, Allocation) and op.is_pinned
            if is_pinned or (isinstance(value.type, PtrType) and value.type.space is not Space.GM):
                self._written_from[value].append(value.type.space)
                self._written_from[value.type.space].append(value)

    def _link(self, value: Value[Any], sources: list[Value[Any]]) -> None:
        self._computed_from[value] += sources
        if _names_memory(value):
            for source in filter(_names_memory, sources):
                self._written_from[source].append(value)

    def _add_writes(self, op: Op) -> None:
        effects = op.effects()
        written = [value for value, effect in effects if WRITE in effect and effect != SCRATCH]
        if not (effects or op.results or op.regions or op.terminator or isinstance(op, Call)):
            written = list(filter(_names_memory, op.operands))  # It does not say what it writes.
        scratch = [value for value, effect in effects if effect == SCRATCH]
        for value in written:
            self._written_from[value] += (each for each in op.operands if each not in scratch)

    def behind(self, values: Iterable[Value[Any]]) -> list[Value[Any]]:
        """What these values come from, nearest first. It stops at the kernel's arguments."""
        return self._follow(values, for_contents=False)

    def contents_of(self, value: Value[Any]) -> list[Value[Any]]:
        """The values whose numbers may end up in a buffer or a result."""
        return self._follow([value], for_contents=True)

    def _follow(self, values: Iterable[Value[Any]], *, for_contents: bool) -> list[Value[Any]]:
        found: list[_Node] = list(dict.fromkeys(values))
        seen, arguments = set(found), set(self.kernel.args)
        for node in found:  # The list grows as sources are found.
            tables = [self._computed_from, self._written_from]
            if not for_contents:
                tables = [] if node in arguments else [*tables, self._shaped_like]
            for source in (each for table in tables for each in table.get(node, ())):
                if source not in seen:
                    seen.add(source)
                    found.append(source)
        return [each for each in found if isinstance(each, Value)]

    def around(self, ops: Iterable[Op]) -> set[Op]:
        """These ops, and the loops, branches and calls that they run inside."""
        found, pending = set(), list(ops)
        while pending:
            if (op := pending.pop()) not in found and op is not self.kernel:
                found.add(op)
                parent = [op.parent_op] if op.parent_op else []
                pending += self._calls[op] if isinstance(op, Func) else parent
        return found


def _names_memory(value: Value[Any]) -> bool:
    is_storage = isinstance(value.type, BufferType | MemRefType | PtrType)
    return is_storage or isinstance(value.owner, View)
