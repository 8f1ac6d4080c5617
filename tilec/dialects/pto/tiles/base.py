"""What the tile ops share: their syntax, their sets of element types, and their checks."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, ClassVar

from tilec.arch import A2A3, Arch
from tilec.dialects.interfaces import PipeOp
from tilec.dialects.module import Level, arch_of
from tilec.dialects.pto.tiles.elements import (
    MOVABLE,
    Elements,
    Types,
)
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
    signless,
    spell_types,
)

Tile = Value[TileType]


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
    #: The element types that pto-isa has the op for.
    elements: ClassVar[Elements] = MOVABLE
    #: Those of them that the verifier of `ptoas` refuses.
    ptoas_lacks: ClassVar[Elements] = Elements()
    #: Whether it reads each element before it writes the same element of `dst`, and no later.
    in_place: ClassVar[bool] = True

    @classmethod
    def portable_elements(cls, arch: Arch) -> Types:
        """The element types that both pto-isa and `ptoas` take, to which a lowering keeps."""
        return tuple(each for each in cls.elements.on(arch) if each not in cls.ptoas_lacks.on(arch))

    @classmethod
    def takes(cls, element: ScalarType, arch: Arch) -> bool:
        return signless(element) in cls.portable_elements(arch)

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        """Whether `dst` may be the very bytes of that source."""
        return self.in_place

    def verify(self) -> None:
        arch = arch_of(self)
        types = [operand.type for operand in self.operands]
        key = (type(self), arch, self.bounds, self.allowed(), *types)
        if key not in _well_typed:
            self.verify_types(arch)
            _well_typed.add(key)

    def verify_types(self, arch: Arch) -> None:
        """The rules that depend on nothing but the operands' types, so are checked once."""

    def verify_for_library(self, arch: Arch) -> None:
        """The rules for printing the op. `verify` is laxer, so that stored IR is still read."""
        if data := self.data():
            self.require_element(data, self.allowed().on(arch), arch)

    def data(self) -> Tile | None:
        """The tile whose element type `allowed` is about, if there is one."""
        tiles = (getattr(self, name, None) for name in ("src", "lhs", "dst"))
        return next((each for each in tiles if each and isinstance(each.type, TileType)), None)

    def allowed(self) -> Elements:
        """An op whose element types depend on its form overrides this."""
        return self.elements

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
        allowed = self.allowed()
        if arch is A2A3 or signless(first.type.element) not in allowed.a5_unprinted:
            self.require_element(first, allowed.on(arch), arch)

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
