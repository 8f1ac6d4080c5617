"""Tiles, and the views of global memory that they are loaded from and stored to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import Any, Self, TypeVar

from tilec.arch import A2A3, BLOCK_BYTES, Arch, Space, align_up
from tilec.dialects.interfaces import BufferType, Footprint
from tilec.dialects.pto.packed import FP4
from tilec.ir import Malformed
from tilec.ir.diagnostics import did_you_mean, one_of
from tilec.ir.parameters import Parameter
from tilec.ir.types import (
    ScalarType,
    ShapedType,
    i1,
    index,
    parse_scalar_type,
    shape_of,
    spell_shape,
    ui8,
)

#: A valid shape, with None for an extent that is known only at run time.
Valid = tuple[int | None, int | None]
Choice = TypeVar("Choice", bound=StrEnum)


class Loc(StrEnum):
    """A tile's role, which decides its memory."""

    VEC = "vec"
    MAT = "mat"
    LEFT = "left"
    RIGHT = "right"
    ACC = "acc"
    BIAS = "bias"
    SCALING = "scaling"


class Major(StrEnum):
    ROW = "row_major"
    COL = "col_major"
    #: As an `slayout`: the tile is not divided into boxes.
    NONE = "none_box"


class Pad(IntEnum):
    """What fills a tile past its valid shape: nothing, zero, or the largest or smallest value."""

    NULL = 0
    ZERO = 1
    MAX = 2
    MIN = 3


_SPACES = {
    Loc.VEC: Space.UB,
    Loc.MAT: Space.L1,
    Loc.LEFT: Space.L0A,
    Loc.RIGHT: Space.L0B,
    Loc.ACC: Space.L0C,
    Loc.BIAS: Space.BIAS,
    Loc.SCALING: Space.SCALING,
}
_OPTIONS = ("blayout", "slayout", "fractal", "pad", "compact")
_LONG_FORM = ("loc", "dtype", "rows", "cols", "v_row", "v_col")
_MAX_EXTENT = 1 << 24


@dataclass(frozen=True, eq=False)
class TileType(BufferType, name="!pto.tile_buf"):
    """`!pto.tile_buf<vec, 8x64xf32, valid=?x60, pad=1>`: a static rectangle of on-chip memory, of
    which ops use the top left `valid` part.

    `blayout` orders the elements, or the boxes if `slayout` divides the tile into boxes. The long
    spelling, `<loc=vec, dtype=f32, rows=8, ...>`, is read too. Build one with `TileType.of`.
    """

    noun = "a tile"
    loc: Loc
    element: ScalarType
    rows: int
    cols: int
    valid: Valid
    blayout: Major = Major.ROW
    slayout: Major = Major.NONE
    fractal: int = 512
    pad: Pad = Pad.NULL
    compact: int = 0

    @classmethod
    def of(
        cls,
        rows: int,
        cols: int,
        element: ScalarType,
        valid: Valid | None = None,
        loc: Loc = Loc.VEC,
        **options: Any,
    ) -> Self:
        return cls(loc, element, rows, cols, valid or (rows, cols), **options)

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def on(self, arch: Arch) -> Self:
        """The chip decides the order of a left tile's boxes, whatever `blayout` was written."""
        if self.loc is not Loc.LEFT:
            return self
        return self.but(blayout=Major.ROW if arch is A2A3 else Major.COL)

    def __post_init__(self) -> None:
        if not all(0 < extent <= _MAX_EXTENT for extent in self.shape):
            raise Malformed(f"a tile has 1 to {_MAX_EXTENT} rows and columns")
        if any(not 0 <= (v or 0) <= n for v, n in zip(self.valid, self.shape, strict=True)):
            shapes = spell_valid(self.valid), spell_valid(self.shape)
            raise Malformed(f"the valid shape {shapes[0]} does not fit in a {shapes[1]} tile")
        if self.element in (i1, index):
            raise Malformed(f"a tile cannot hold {self.element}")
        if self.blayout is Major.NONE:
            raise Malformed("blayout must be row_major or col_major")
        if self.fractal not in (32, 512, 1024):
            raise Malformed(f"fractal must be 32, 512 or 1024, not {self.fractal}")
        if self.compact not in (0, 1, 2):
            raise Malformed(f"compact must be 0, 1 or 2, not {self.compact}")

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.cols

    @property
    def space(self) -> Space:  # type: ignore[override]
        if self.loc is Loc.SCALING and self.holds_mx_scales:
            return Space.L0A_MX if self.slayout is Major.ROW else Space.L0B_MX
        return _SPACES[self.loc]

    @property
    def holds_mx_scales(self) -> bool:
        """Whether it has the layout of the scales of a left (row-major) or a right MX factor."""
        return self.fractal == 32 and self.blayout is self.slayout

    @property
    def packing(self) -> tuple[int, int]:
        """The rows and columns that share one element. Only a boxed FP4 tile has any: as in
        pto-isa its shape counts numbers, while that of any other counts pairs."""
        if self.element not in FP4 or not self.is_boxed:
            return 1, 1
        return (1, 2) if self.slayout is Major.ROW else (2, 1)

    def in_elements(self, extents: Valid) -> Any:
        """Rows and columns of this tile, counted in whole elements."""
        pairs = zip(extents, self.packing, strict=True)
        return tuple(extent and -(-extent // step) for extent, step in pairs)

    @property
    def stored(self) -> Self:
        """The type that lays out its bytes."""
        if self.packing == (1, 1):
            return self
        rows, cols = self.in_elements(self.shape)
        return self.but(element=ui8, rows=rows, cols=cols, valid=self.in_elements(self.valid))

    @property
    def nbytes(self) -> int:
        return self.stored.rows * self.stored.cols * self.element.size

    @property
    def is_full(self) -> bool:
        return self.valid == self.shape

    def raw(self, nbytes: int) -> Self:
        return self.of(1, align_up(nbytes), ui8, loc=self.loc)

    @property
    def is_boxed(self) -> bool:
        return self.slayout is not Major.NONE

    @property
    def is_row_major(self) -> bool:
        return self.blayout is Major.ROW and not self.is_boxed

    @property
    def is_col_major(self) -> bool:
        return self.blayout is Major.COL and not self.is_boxed

    @cached_property
    def box(self) -> tuple[int, int]:
        """The rows and columns of one box, which is one element if there are no boxes."""
        if not self.is_boxed:
            return 1, 1
        across = {32: 2, 512: BLOCK_BYTES // self.element.size, 1024: 16}[self.fractal]
        if self.slayout is Major.COL:
            return across, 16
        return 1 if self.rows == 1 and self.loc is not Loc.ACC else 16, across

    @cached_property
    def granule(self) -> tuple[int, int]:
        """The steps in rows and columns over which `strides` hold. A window starts at one."""
        height, width = self.box
        if self.blayout is self.slayout:
            return height, width
        return (1, width) if self.slayout is Major.ROW else (height, 1)

    @property
    def is_transposed(self) -> bool:
        """Whether neighbours in a column are neighbours in memory."""
        return self.slayout is Major.COL or self.is_col_major

    @cached_property
    def strides(self) -> tuple[int, int]:
        """Elements per row and per column, between the corners of boxes."""
        height, width = self.box
        return (self.cols, height) if self.blayout is Major.ROW else (width, self.rows)

    def index(self, row: Any, col: Any) -> Any:
        """Where an element is stored, in elements. It takes integers or NumPy arrays."""
        (height, width), (down, across) = self.box, self.strides
        inner_row, inner_col = row % height, col % width
        corner = (row - inner_row) * down + (col - inner_col) * across
        if self.slayout is Major.COL:
            return corner + inner_col * height + inner_row
        return corner + inner_row * width + inner_col

    def footprint(self, rows: int, cols: int) -> Footprint:
        """The bytes of a window of that shape."""
        (height, width), size = self.granule, self.element.size
        rows, cols = align_up(rows, height), align_up(cols, width)
        if self.blayout is Major.ROW:
            return Footprint(rows // height, cols * height * size, self.cols * height * size)
        return Footprint(cols // width, rows * width * size, self.rows * width * size)

    @cached_property
    def shape_fault(self) -> str | None:
        """Why pto-isa has no such tile, if it has none. A subview's type may break these rules."""
        if not self.is_boxed:
            noun, extent = ("row", self.cols) if self.is_row_major else ("column", self.rows)
            if (size := extent * self.element.size) % BLOCK_BYTES:
                return (
                    f"a {noun} takes {size} bytes, which is no multiple of {BLOCK_BYTES}; "
                    "enlarge the tile and keep its valid shape"
                )
            return None
        height, width = (a * b for a, b in zip(self.box, self.packing, strict=True))
        any_rows = self.loc is Loc.VEC or self.rows == 1 or self.fractal == 32
        if self.cols % width or (self.rows % height and not any_rows):
            return f"{self.rows}x{self.cols} is not a whole number of {height}x{width} boxes"
        return None

    def spell(self) -> str:
        parts = [str(self.loc), spell_shape(self.shape, self.element)]
        if self.valid != self.shape:
            parts.append(f"valid={spell_valid(self.valid)}")
        for key in _OPTIONS:
            if (value := getattr(self, key)) != getattr(TileType, key):
                parts.append(f"{key}={value}")
        return f"{self.mnemonic}<{', '.join(parts)}>"

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        if parameters and parameters[0].key:
            given = _keyed(parameters, (*_LONG_FORM, *_OPTIONS))
            if missing := [key for key in _LONG_FORM if key not in given]:
                raise Malformed(f"the tile type lacks '{missing[0]}'")
            loc, element = given["loc"], parse_scalar_type(given["dtype"])
            shape: tuple[int | None, ...] = (_extent(given["rows"]), _extent(given["cols"]))
            valid: Sequence[str] = given["v_row"], given["v_col"]
        elif len(parameters) > 1:
            given = _keyed(parameters[2:], ("valid", *_OPTIONS))
            loc, (shape, element) = parameters[0].text, shape_of(parameters[1])
            whole = parameters[1].factors[:-1]
            valid = next((each.factors for each in parameters if each.key == "valid"), whole)
        else:
            raise Malformed("expected a tile type such as !pto.tile_buf<vec, 8x64xf32>")
        match shape, valid:
            case [int(rows), int(cols)], [valid_rows, valid_cols]:
                return cls(
                    _choice("loc", loc, Loc),
                    element,
                    rows,
                    cols,
                    (_extent(valid_rows), _extent(valid_cols)),
                    _choice("blayout", given.get("blayout", cls.blayout), Major),
                    _choice("slayout", given.get("slayout", cls.slayout), Major),
                    _number(given.get("fractal", "512")),
                    _pad(_number(given.get("pad", "0"))),
                    _number(given.get("compact", "0")),
                )
        raise Malformed("a tile has a static shape of rank 2, and a valid shape of rank 2")


def spell_valid(shape: tuple[int | None, ...]) -> str:
    return "x".join("?" if extent is None else str(extent) for extent in shape)


def _keyed(parameters: Sequence[Parameter], keys: tuple[str, ...]) -> dict[str, str]:
    given: dict[str, str] = {}
    for value, key, *_ in parameters:
        if key not in keys:
            name = key or value
            hint = "; write it as key=value" if name in keys else did_you_mean(name, keys)
            raise Malformed(f"a tile type has no field '{name}'{hint}")
        if key in given:
            raise Malformed(f"the field '{key}' is given twice")
        given[key] = value
    return given


def _choice(key: str, text: str, kind: type[Choice]) -> Choice:
    if text not in list(kind):
        raise Malformed(f"{key} must be {one_of(kind)}, not '{text}'")
    return kind(text)


def _number(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise Malformed(f"expected a number in the tile type, not '{text}'")
    return int(text)


def _extent(text: str) -> int | None:
    return None if text in ("?", "-1") else _number(text)


def _pad(number: int) -> Pad:
    if number > Pad.MIN:
        raise Malformed(f"pad must be 0 (none), 1 (zero), 2 (max) or 3 (min), not {number}")
    return Pad(number)


class TensorViewType(ShapedType, name="!pto.tensor_view"):
    """A tensor in global memory: a pointer with a shape and strides."""


class PartitionType(ShapedType, name="!pto.partition_tensor_view"):
    """A window of a tensor view."""


class LocalArrayType(ShapedType, name="!pto.local_array"):
    """A small array on the scalar unit's stack."""
