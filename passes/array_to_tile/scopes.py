"""The blocks of tile code while they are being built, and the loops that they are the bodies of."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tilec.arch import Arch
from tilec.dialects import scf, tile
from tilec.dialects.tile import Index
from tilec.dialects.workspace import Need
from tilec.ir import UNKNOWN, Block, Builder, Location, Op, Value
from tilec.ir.core import OpT
from tilec.ir.types import ScalarType, index
from tilec.passes._tile_lowering import need_of
from tilec.passes._tile_lowering.regions import Regions
from tilec.passes.array_to_tile.space import LoopAxis


@dataclass
class Emission:
    """What all the scopes of one attempt at lowering a function share."""

    target: str
    arch: Arch
    #: How many more tiles may be computed.
    tiles_left: float
    #: Builds the constants and the index arithmetic. Its `body` holds everything that is emitted.
    indices: Regions
    #: The op that is being lowered, which new ops and errors point at.
    loc: Location = UNKNOWN
    #: The loops that step from tile to tile.
    tile_loops: list[scf.For] = field(default_factory=list)
    #: Whether the ops will be fused into register loops, which wants one shape for all of them.
    for_registers: bool = False
    #: Whether the blocks may wait for each other, to share a reduction.
    shares_reductions: bool = False

    @property
    def block(self) -> Block:
        return self.indices.body

    def constant(self, number: float, type: ScalarType = index) -> Value[Any]:
        return self.indices.constant(number, type)

    def value(self, number: Index) -> Value[Any]:
        return self.indices.value(number)

    def need(self, op: Op) -> Need:
        """The workspace of an op. It raises if the target does not have the op."""
        return need_of(op, self.target, self.arch)


class Scope:
    """A block of tile code to which ops are still being appended.

    A nested block is attached to its parent only when it is closed. So an op that is added to the
    parent meanwhile comes before it. That is how values get out of the loops that they do not
    depend on.
    """

    def __init__(self, emission: Emission, block: Block, parent: Scope | None = None) -> None:
        self.emission = emission
        self.block = block
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        #: The axes that the tile loops around it run along.
        self.axes: tuple[LoopAxis, ...] = parent.axes if parent else ()
        #: Tells apart the contents that each memref has had. One that is absent is as it was passed.
        self.versions: dict[Value[Any], object] = dict(parent.versions) if parent else {}

    def nested(self, *argument_types: ScalarType) -> Scope:
        return Scope(self.emission, Block(argument_types), self)

    def close(self, *yielded: Value[Any]) -> Block:
        """Ends a nested block, for an op that is then added to the parent."""
        assert self.parent is not None
        self.add(scf.Yield(list(yielded)))
        self.parent.versions |= self.versions
        return self.block

    def outward(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    def add(self, op: OpT) -> OpT:
        return Builder(self.block, None, self.emission.loc).insert(op)

    def value(self, op: Op, hint: str | None = None) -> Value[Any]:
        return Builder(self.block, None, self.emission.loc).value(op, hint)

    def alloc(self, shape: tuple[int, ...], element: ScalarType) -> Value[tile.BufType]:
        return self.value(tile.Alloc(result=tile.BufType(shape, element)))

    @property
    def indices(self) -> Regions:
        """Builds index arithmetic at the end of this block."""
        return self.emission.indices.at(Builder(self.block, None, self.emission.loc))

    @contextmanager
    def loop(
        self, lower: Index, upper: Index, step: Index, hint: str, *, over_tiles: bool = False
    ) -> Iterator[tuple[Scope, Value[Any]]]:
        """Gives the body and the counter."""
        body = self.nested(index)
        body.block.args[0].hint = hint
        yield body, body.block.args[0]
        bounds = map(self.emission.value, (lower, upper, step))
        loop = self.add(scf.For(*bounds, body=body.close()))
        if over_tiles:
            self.emission.tile_loops.append(loop)

    @contextmanager
    def branch(self, condition: Value[Any]) -> Iterator[Scope]:
        """Gives a block that runs only if the condition holds."""
        yield (body := self.nested())
        self.add(scf.If(condition, then=body.close(), otherwise=None))


def deepest(scopes: Iterable[Scope]) -> Scope:
    """The innermost of scopes that lie inside one another."""
    return max(scopes, key=lambda scope: scope.depth)


@dataclass(frozen=True, eq=False)
class Span:
    """The part of one axis that the current tile covers."""

    #: The tile's extent. None means one element, along an axis that tiles do not span.
    size: int | None
    start: Index
    #: The length of the axis.
    extent: Index
    #: Where `start` is defined.
    scope: Scope
    #: 1 if a loop takes every tile of the axis in order, -1 if in reverse, and else 0.
    direction: int = 0

    @property
    def has_tail(self) -> bool:
        """Whether the tile may reach past the end of the axis."""
        if self.size is None:
            return False
        return not isinstance(self.extent, int) or self.extent % self.size != 0 or not self.extent


#: A tile of a tensor: a span for each of its axes.
Position = tuple[Span, ...]


class Form(NamedTuple):
    """The rows and columns of a tile. None where it has no such axis, or does not vary along it."""

    rows: int | None = None
    cols: int | None = None

    @classmethod
    def at(cls, position: Position) -> Form:
        return cls(*[None, None, *(span.size for span in position if span.size)][-2:])

    @classmethod
    def joining(cls, forms: Iterable[Form]) -> Form:
        return cls(*(next(filter(None, sizes), None) for sizes in zip(*forms, strict=True)))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a buffer for it. A row and a column both have rank 1."""
        return tuple(size for size in self if size) or (1,)
