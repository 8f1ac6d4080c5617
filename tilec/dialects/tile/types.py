"""The type of a tile buffer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from tilec.arch import Space, align_up
from tilec.dialects.interfaces import BufferType
from tilec.ir import Malformed
from tilec.ir.diagnostics import one_of
from tilec.ir.parameters import Parameter
from tilec.ir.types import (
    IntegerType,
    ScalarType,
    Shape,
    i1,
    index,
    shape_of,
    spell_shape,
)

_ON_CHIP = tuple(space for space in Space if space is not Space.GM)


@dataclass(frozen=True, eq=False)
class BufType(BufferType, name="!tile.buf"):
    """`!tile.buf<8x100xf32, ub>`: a static buffer of rank 1 or 2, or a region of one.

    A buffer of rank 1 is one row. Rows are padded to 32 bytes. An extent of a `tile.slice` may be
    `?`, and is then known only at run time. The cube's memories hold whole boxes, so there both
    extents are padded.
    """

    noun = "a !tile.buf"
    shape: tuple[int, ...]
    element: ScalarType
    space: Space = Space.UB
    #: The axes whose extent is `?`. They have 0 in `shape`.
    open_axes: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if self.rank not in (1, 2):
            raise Malformed(f"a !tile.buf has rank 1 or 2, not {self.rank}")
        if self.element in (i1, index):
            raise Malformed(f"a !tile.buf cannot hold {self.element}, which has no size in bytes")

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def rows(self) -> int:
        return self.shape[0] if self.rank == 2 else 1

    @property
    def cols(self) -> int:
        return self.shape[-1]

    @property
    def count(self) -> int:
        """The number of elements, without padding."""
        return math.prod(self.shape)

    @property
    def row_bytes(self) -> int:
        """The bytes of one row, without padding."""
        return self.cols * self.element.size

    @property
    def granule(self) -> int:
        """The side of a square of elements that the cube can transpose, or that sums such squares."""
        return 32 if isinstance(self.element, IntegerType) else 16

    @property
    def padded(self) -> tuple[int, int]:
        """The rows and columns of its boxes. UB has no boxes."""
        if self.space is Space.UB:
            return self.rows, self.cols
        rows = align_up(self.rows, self.granule) if self.rank == 2 else 1
        return rows, align_up(self.cols, self.granule)

    @property
    def nbytes(self) -> int:
        rows, cols = self.padded
        return rows * align_up(cols * self.element.size)

    def raw(self, nbytes: int) -> BufType:
        return BufType((nbytes,), IntegerType(8, "u"), self.space)

    def spell(self) -> str:
        shape = tuple(None if axis in self.open_axes else n for axis, n in enumerate(self.shape))
        return f"!tile.buf<{spell_shape(shape, self.element)}, {self.space}>"

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        if len(parameters) != 2 or (space := str(parameters[1])) not in _ON_CHIP:
            raise Malformed(f"a !tile.buf ends with an on-chip space: {one_of(_ON_CHIP)}")
        return cls.of(*shape_of(parameters[0]), Space(space))

    @classmethod
    def of(cls, shape: Shape, element: ScalarType, space: Space = Space.UB) -> Self:
        """The type with a `?` for each None in `shape`."""
        open_axes = tuple(axis for axis, extent in enumerate(shape) if extent is None)
        return cls(tuple(extent or 0 for extent in shape), element, space, open_axes)
