"""What the tile ops share: their syntax, their sets of element types, and their checks."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, ClassVar, NamedTuple

from tilec.arch import Arch
from tilec.dialects.interfaces import PipeOp
from tilec.dialects.module import Level, arch_of
from tilec.dialects.pto.tiles.types import Loc, TileType, spell_valid
from tilec.ir import (
    READ,
    SCRATCH,
    WRITE,
    EnumAttribute,
    Operand,
    OptionalOperand,
    Parser,
    Printer,
    Value,
    typed,
)
from tilec.ir.diagnostics import one_of
from tilec.ir.types import (
    FloatType,
    ScalarType,
    bf16,
    f8E4M3FN,
    f8E5M2,
    f16,
    f32,
    i8,
    i16,
    i32,
    i64,
    signless,
    spell_types,
    ui8,
    ui16,
    ui32,
    ui64,
)

Tile = Value[TileType]


class Elements(NamedTuple):
    """The element types that pto-isa implements an op for, on each arch."""

    a2a3: tuple[ScalarType, ...]
    a5: tuple[ScalarType, ...]


_F = (f16, f32)
_WORDS = (i16, ui16, i32, ui32)
_INTEGERS = (i8, ui8, *_WORDS)
_NUMBERS = (f16, bf16, f32, *_INTEGERS, i64, ui64)

FLOATS = Elements(_F, _F)
ARITHMETIC = Elements((*_F, i16, i32), _NUMBERS)
QUOTIENTS = Elements(_F, (*_F, *_WORDS, i64, ui64))
INTEGERS = Elements(_INTEGERS, (*_INTEGERS, i64, ui64))
WORDS = Elements(_WORDS, INTEGERS.a5)
#: For ops that only move elements.
MOVABLE = Elements((f16, bf16, f32, *_INTEGERS), (*_NUMBERS, f8E4M3FN, f8E5M2))
MOVABLE_WORDS = Elements((f16, bf16, f32, *_WORDS), MOVABLE.a5)


def source() -> Operand[TileType]:
    return Operand(TileType, READ)


def destination() -> Operand[TileType]:
    return Operand(TileType, WRITE)


def scratch() -> OptionalOperand[TileType]:
    return OptionalOperand(TileType, SCRATCH)


class Precision(EnumAttribute):
    """Chooses among the library's algorithms for `kind`. The simulator is always exact."""

    def __init__(self, kind: str) -> None:
        choices = ("default", "high_precision")
        super().__init__(f"#pto<{kind}_precision {{}}>", choices, "default", key="precisionType")
        self.kind = kind


def unit_flag(kind: str) -> EnumAttribute:
    """The phases `partial` and `final` order a product and its store by a flag in L0C, which the
    sync passes and the simulator do not model."""
    template = f"#pto<{kind}_phase {{}}>"
    return EnumAttribute(template, ["unspecified"], "unspecified", key=f"{kind}Phase")


def ins_outs(*names: str, attributes_inside: bool = False) -> str:
    """The syntax `ins(%a, %b : A, B) outs(%dst : D)`. A name that ends in `?` is optional."""
    ins = typed(*names)
    if attributes_inside:
        ins = ins.replace(" : ", " attr-dict : ")
    return f"ins({ins}) outs({typed('dst')})"


def parse_group(parser: Parser, keyword: str) -> list[Value[Any]]:
    """Reads `keyword(%a, %b : A, B)`, for an op that no syntax string describes."""
    parser.expect(keyword)
    parser.expect("(")
    return parse_types(parser, parser.operands())


def parse_types(parser: Parser, values: list[Value[Any]]) -> list[Value[Any]]:
    """Reads the `: A, B)` that ends a group."""
    parser.expect(":")
    parser.types_of(values)
    parser.expect(")")
    return values


def spell_group(printer: Printer, keyword: str, values: Sequence[Value], extra: str = "") -> str:
    types = spell_types(value.type for value in values)
    return f" {keyword}({printer.values(values)}{extra} : {types})"


_well_typed: set[tuple[object, ...]] = set()


class TileOp(PipeOp):
    """An op that writes `dst`. Unless it says otherwise, it works on the valid shape of `dst`, and
    on row-major vec tiles of one element type.

    Build one from its sources in order, then `dst=` and `tmp=`.
    """

    level = Level.PTO
    elements: ClassVar[Elements] = MOVABLE
    #: Whether it reads each element before it writes the same element of `dst`, and no later.
    in_place: ClassVar[bool] = True

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        """Whether `dst` may be the very bytes of that source."""
        return self.in_place

    def verify(self) -> None:
        arch = arch_of(self)
        key = (type(self), arch, self.bounds, *[operand.type for operand in self.operands])
        if key not in _well_typed:
            self.verify_types(arch)
            _well_typed.add(key)

    def verify_types(self, arch: Arch) -> None:
        """The rules that depend on nothing but the operands' types, so are checked once."""

    def require_loc(self, tile: Tile, *locs: Loc) -> None:
        if tile.type.loc not in locs:
            raise self.error(f"needs {tile} to be a {one_of(locs)} tile, not {tile.type.loc}")

    def require_row_major(self, *tiles: Tile) -> None:
        for tile in tiles:
            self.require_loc(tile, Loc.VEC)
            if not tile.type.is_row_major:
                raise self.error(f"needs {tile} to be row-major and not boxed, not {tile.type}")

    def require_element(
        self, value: Value[Any], allowed: Collection[ScalarType], arch: Arch
    ) -> None:
        if signless(element := value.type.element) not in allowed:
            raise self.error(f"takes {one_of(allowed)} for {value} on {arch.name}, not {element}")

    def require_elements(self, arch: Arch, first: Tile, *others: Tile) -> None:
        """The tiles have one element type, which is among the op's."""
        for other in others:
            if signless(other.type.element) is not signless(first.type.element):
                raise self.error(
                    f"needs one element type, but {first} holds {first.type.element} "
                    f"and {other} holds {other.type.element}"
                )
        self.require_element(first, getattr(self.elements, arch.name), arch)

    def require_scalar(self, scalar: Value[Any], tile: Tile) -> None:
        if isinstance(scalar.type, FloatType) != isinstance(tile.type.element, FloatType):
            raise self.error(f"needs a scalar of type {tile.type.element}, not {scalar.type}")

    def require_same_valid(self, first: Tile, other: Tile, axes: tuple[int, ...] = (0, 1)) -> None:
        """The valid extents along those axes agree, as far as the types tell."""
        ours, theirs = first.type.valid, other.type.valid
        if any(None not in (ours[n], theirs[n]) and ours[n] != theirs[n] for n in axes):
            what = "shapes" if len(axes) > 1 else ("rows", "columns")[axes[0]]
            raise self.error(
                f"needs equal valid {what}, but {first} has {spell_valid(ours)} "
                f"and {other} has {spell_valid(theirs)}"
            )

    def require_alike(self, arch: Arch, dst: Tile, *sources: Tile) -> None:
        """The rules of an elementwise op."""
        self.require_row_major(*sources, dst)
        self.require_elements(arch, *sources, dst)
        for each in sources:
            self.require_same_valid(each, dst)


class HasTmp(TileOp):
    """An op whose library call takes a `tmp` tile, and leaves it undefined. `inject-tmp-buffer`
    adds one where the call needs it."""

    tmp: OptionalOperand[TileType]

    def verify(self) -> None:
        super().verify()
        if self.tmp:
            self.require_loc(self.tmp, Loc.VEC)
