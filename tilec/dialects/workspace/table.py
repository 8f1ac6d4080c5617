"""What a row of the workspace table says, and how to look one up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from tilec.arch import BLOCK_BYTES, Arch, align_up
from tilec.dialects import tile
from tilec.ir import CompileError, Op, OpTable, Value
from tilec.ir.types import ScalarType


class Piece(NamedTuple):
    """One typed part of a call's workspace."""

    name: str
    element: ScalarType
    #: The shape that the call prefers, of rank 1 or 2.
    shape: tuple[int, ...]
    #: For a call that loops over its data in chunks: the fewest bytes that it works with.
    minimum: int | None = None

    @classmethod
    def like(cls, name: str, buffer: Value[Any], element: ScalarType | None = None) -> Piece:
        """A piece with the shape of a buffer, and by default its element type."""
        return cls(name, element or buffer.type.element, buffer.type.shape)

    @property
    def type(self) -> tile.BufType:
        return tile.BufType(self.shape, self.element)

    @property
    def most(self) -> int:
        """The bytes beyond which nothing is gained."""
        return max(self.type.nbytes, align_up(self.minimum or 0))

    @property
    def least(self) -> int:
        return self.most if self.minimum is None else align_up(self.minimum)

    def type_of_size(self, size: int) -> tile.BufType:
        """The type of its view when it is given `size` bytes."""
        if self.minimum is None:
            return self.type
        return tile.BufType((size // self.element.size,), self.element)


class Need(NamedTuple):
    """The workspace of one call. Its pieces lie one after the other, each 32-byte aligned."""

    pieces: Sequence[Piece]

    @property
    def minimum(self) -> int:
        return sum(piece.least for piece in self.pieces)

    @property
    def preferred(self) -> int:
        return sum(piece.most for piece in self.pieces)

    def is_met_by(self, views: Sequence[Value[tile.BufType]]) -> bool:
        """Whether those are views that `inject-tmp-buffer` could have made for it."""
        return len(views) == len(self.pieces) and all(map(_serves, views, self.pieces))

    def split(self, capacity: int) -> list[tuple[Piece, int, tile.BufType]]:
        """Each piece with its byte offset and its type, within `capacity` bytes."""
        assert capacity >= self.minimum
        spare = (capacity - self.minimum) // BLOCK_BYTES * BLOCK_BYTES
        parts, offset = [], 0
        for piece in self.pieces:
            size = min(piece.most, piece.least + spare)
            parts.append((piece, offset, piece.type_of_size(size)))
            spare -= size - piece.least
            offset += size
        return parts


#: A row: from an op and the arch to its pieces. It raises if the target cannot compile the op.
Rule = Callable[[Any, Arch], Sequence[Piece]]


def need_of(op: Op, target: str, arch: Arch) -> Need:
    """What a `pto.t*` op needs, whether or not it has a `tmp` operand."""
    rules: OpTable[Rule] = import_module(f"{__package__}.pto_calls").RULES
    rule = rules.find(op)
    return Need([piece for piece in rule(op, arch) if piece.most] if rule else [])


def _serves(view: Value[tile.BufType], piece: Piece) -> bool:
    size = view.type.nbytes
    fits = size >= piece.least and view.type is piece.type_of_size(size)
    return fits and tile.is_workspace(view) and tile.geometry(view).is_whole


class Unsupported(CompileError):
    """An op that a target cannot compile on some arch."""

    reason: str


def unsupported(op: Op, target: str, arch: Arch, reason: str) -> CompileError:
    error = Unsupported(op.loc, reason)
    error.diagnostics = op.error(
        f"is not supported by {target} on {arch.name}: {reason}"
    ).diagnostics
    error.reason = reason
    return error
