"""Several tiles of one type side by side, of which a loop takes one at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from tilec.arch import A5, Space, align_up
from tilec.dialects.arith import constant_int
from tilec.dialects.interfaces import BufferType, Footprint, Offset, View
from tilec.dialects.module import Level
from tilec.dialects.pto.tiles.types import TileType
from tilec.dialects.pto.tiles.views import TileAllocation
from tilec.ir import Malformed, Operand, Result
from tilec.ir.parameters import Parameter, parameters_of
from tilec.ir.types import ScalarType, index

_COUNTS = range(2, 17)


@dataclass(frozen=True, eq=False)
class MultiTileType(BufferType, name="!pto.multi_tile_buf"):
    """`!pto.multi_tile_buf<vec, 16x16xf16, count=2>`: so many tiles, one after the other. The
    tile's whole type may stand for its parameters."""

    noun = "a multi-buffer tile"
    slot: TileType
    count: int

    def __post_init__(self) -> None:
        if self.count not in _COUNTS:
            raise Malformed(f"count must be from {_COUNTS[0]} to {_COUNTS[-1]}, not {self.count}")

    @property
    def element(self) -> ScalarType:  # type: ignore[override]
        return self.slot.element

    @property
    def space(self) -> Space:  # type: ignore[override]
        return self.slot.space

    @property
    def stride(self) -> int:
        """The bytes from one tile to the next. Each starts where its memory allows a tile."""
        return align_up(self.slot.nbytes, A5.memories[self.space].alignment)

    @property
    def nbytes(self) -> int:
        return self.count * self.stride

    def raw(self, nbytes: int) -> TileType:
        return self.slot.raw(nbytes)

    def spell(self) -> str:
        return f"{self.mnemonic}<{self.slot}, count={self.count}>"

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        if len(parameters) < 2 or parameters[-1].key != "count":
            raise Malformed("a multi-buffer tile is a tile type, and then count=N")
        *slot, count = parameters
        is_whole = len(slot) == 1 and slot[0].text.startswith(TileType.mnemonic)
        tile = TileType.from_parameters(parameters_of(slot[0].text) if is_whole else slot)
        return cls(tile, count.integer())


class AllocMultiTile(TileAllocation, name="pto.alloc_multi_tile"):
    """Names the bytes at `addr` as several tiles, as `pto.alloc_tile` does for one."""

    result = Result(MultiTileType)

    @property
    def tile_type(self) -> TileType:
        return self.result.type.slot

    def is_full(self) -> bool:
        return False

    def verify(self) -> None:
        super().verify()
        if self.tile_type.compact == 2:
            raise self.error("cannot hold tiles with compact=2, whose extra row would overlap")


class MultiTileGet(View, name="pto.multi_tile_get"):
    """Tile number `slot` of a multi-buffer tile."""

    source = Operand(MultiTileType)
    slot = Operand(index)
    result = Result(TileType)
    syntax = "$source[$slot] attr-dict : type($source) -> type($result)"
    level = Level.PTO

    def verify(self) -> None:
        type, slot = self.source.type, constant_int(self.slot)
        if self.result.type is not type.slot:
            raise self.error(f"gives {type.slot}, not {self.result.type}")
        if slot is not None and not 0 <= slot < type.count:
            raise self.error(f"takes slot {slot} of {type.count}")

    def offset(self) -> Offset:
        size, slot = self.source.type.stride, constant_int(self.slot)
        return Offset(0, [(self.slot, size)]) if slot is None else Offset(slot * size)

    def footprint(self) -> Footprint:
        return Footprint(1, self.result.type.nbytes, self.result.type.nbytes)
