"""Inserts new ops at a chosen place."""

from __future__ import annotations

from typing import Any, Self

from tilec.ir.core import Block, Op, OpT, Value
from tilec.ir.diagnostics import UNKNOWN, Location


class Builder:
    """Puts ops into `block` ahead of `anchor`, or at its end, and gives them the location `loc`."""

    def __init__(self, block: Block, anchor: Op | None = None, loc: Location = UNKNOWN) -> None:
        self.block = block
        self.anchor = anchor
        self.loc = block.parent.loc if loc is UNKNOWN and block.parent else loc

    @classmethod
    def before(cls, op: Op) -> Self:
        assert op.parent is not None
        return cls(op.parent, op, op.loc)

    @classmethod
    def after(cls, op: Op) -> Self:
        assert op.parent is not None
        return cls(op.parent, op.next, op.loc)

    @classmethod
    def at_start(cls, block: Block, loc: Location = UNKNOWN) -> Self:
        return cls(block, block.first, loc)

    @classmethod
    def at_end(cls, block: Block, loc: Location = UNKNOWN) -> Self:
        """A builder that inserts at the end of `block`, but ahead of its terminator."""
        return cls(block, block.last if block.last and block.last.terminator else None, loc)

    def insert(self, op: OpT) -> OpT:
        for each in op.walk() if op.regions else (op,):
            if each.loc is UNKNOWN:
                each.loc = self.loc
        return self.block.insert(op, self.anchor)

    def value(self, op: Op, hint: str | None = None) -> Value[Any]:
        """Inserts an op that has one result, and returns that result."""
        (result,) = self.insert(op).results
        result.hint = hint or result.hint
        return result
