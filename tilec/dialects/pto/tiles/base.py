"""What the tile ops share: their syntax, their sets of element types, and their checks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from tilec.arch import A2A3, BLOCK_BYTES, REPEAT_BYTES, Arch
from tilec.dialects.interfaces import PipeOp
from tilec.dialects.module import Level, arch_of
from tilec.dialects.pto.tiles.elements import (
    MOVABLE,
    Elements,
    Types,
)
from tilec.dialects.pto.tiles.types import Loc, Major, TileType, Valid, spell_valid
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
    IntegerType,
    ScalarType,
    signless,
    spell_types,
)

Tile = Value[TileType]
Shape = tuple[int, int]
#: Gives the valid shape of a tile: all of it in the simulator, and what is known in the compiler.
Shapes = Callable[[Tile], Valid]

#: The most repeats of one a2a3 vector instruction, and the most rows of one a2a3 copy.
MAX_REPEATS, MAX_BURSTS = 255, 4095


class Limit(NamedTuple):
    """A number that the library puts in a narrow field. `value` is None if it is not known."""

    what: str
    value: int | None
    most: int
    least: int = 0

    def fault(self, arch: Arch) -> str | None:
        if self.value is None or self.least <= self.value <= self.most:
            return None
        bound = f"at most {self.most}" if self.value > self.most else f"at least {self.least}"
        return f"takes {bound} {self.what} on {arch.name}, not {self.value}"


def block_of(tile: Tile) -> int:
    """How many of its elements fill a 32-byte block."""
    return BLOCK_BYTES // tile.type.element.size


def lanes_of(tile: Tile) -> int:
    """How many of its elements one repeat of a vector instruction works on."""
    return REPEAT_BYTES // tile.type.element.size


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
    """The phases `partial` and `final` order a product and its store by a flag in L0C. The sync
    passes do not count on it, and add their own."""
    template, phases = f"#pto<{kind}_phase {{}}>", ("unspecified", "partial", "final")
    return EnumAttribute(template, phases, "unspecified", key=f"{kind}Phase")


def ins_outs(*names: str, outs: str = "dst", attributes_inside: bool = False) -> str:
    """The syntax `ins(%a, %b : A, B) outs(%dst : D)`. A name that ends in `?` is optional."""
    ins = typed(*names)
    if attributes_inside:
        ins = ins.replace(" : ", " attr-dict : ")
    return f"ins({ins}) outs({typed(*outs.split())})"


def group_axis(default: str) -> EnumAttribute:
    """The axis along which 32 MX numbers share a scale."""
    return EnumAttribute("#pto<mx_group_axis {}>", ("axis0", "axis1"), default, key="grpAxis")


def static_valid(op: TileOp, tile: Tile) -> Shape:
    rows, cols = tile.type.valid
    if rows is None or cols is None:
        raise op.error(f"needs {tile} to have a static valid shape")
    return rows, cols


def require_room(op: TileOp, dst: TileType, rows: int, cols: int) -> None:
    if rows > dst.rows or cols > dst.cols:
        raise op.error(f"writes {rows}x{cols} elements, which {dst} cannot hold")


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

    Build one from its sources in order, then `dst=` and `tmp=`. The class states all that the
    compiler knows about the op. Only its meaning is elsewhere, in the simulator.
    """

    level = Level.PTO
    #: The element types that pto-isa has the op for.
    elements: ClassVar[Elements] = MOVABLE
    #: Those of them that the verifier of `ptoas` refuses.
    ptoas_lacks: ClassVar[Elements] = Elements()
    #: Whether it reads each element before it writes the same element of `dst`, and no later.
    in_place: ClassVar[bool] = True
    #: The a2a3 vector instructions that it issues, in order. Its family says how often.
    cost: ClassVar[str] = ""
    #: The pto-isa function. `pto.tmatmul.acc` calls `TMATMUL_ACC`, unless its class names another.
    library_call: ClassVar[str] = ""
    #: The operands of that call, unless they are `dst`, then the others in order, then `tmp`.
    call_order: ClassVar[str] = ""

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__(name)
        if name.startswith("pto.") and "library_call" not in vars(cls):
            cls.library_call = name.removeprefix("pto.").upper().replace(".", "_")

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
            if not self.elements.on(arch):
                raise self.error(f"does not exist on {arch.name}")
            for each in types:
                if isinstance(each, TileType) and each.space not in arch.memories:
                    raise self.error(f"has a tile of MX scales, which {arch.name} lacks")
            self.verify_types(arch)
            _well_typed.add(key)

    def verify_types(self, arch: Arch) -> None:
        """The rules that depend on nothing but the operands' types, so are checked once."""

    def verify_call(self, arch: Arch, shapes: Shapes) -> None:
        """The rules for printing the op: the library has its element types, and fields that hold
        its numbers. `verify` is laxer, so that stored IR is still read."""
        if data := self.main_tile():
            self.require_element(data, self.allowed().on(arch), arch)
        self.require_within(self.limits(arch, shapes), arch)

    def verify_for_ptoas(self, arch: Arch) -> None:
        """The rules that the verifier of `ptoas` adds to those of the library."""
        if data := self.main_tile():
            lacks = self.ptoas_lacks.on(arch) if self.allowed() is self.elements else ()
            if signless(data.type.element) in lacks:
                raise self.error(
                    f"takes {one_of(self.portable_elements(arch))} for {data} in ptoas "
                    f"on {arch.name}, not {data.type.element}"
                )
        for scalar in (*self.operands, *self.results):
            if isinstance(scalar.type, ScalarType) and scalar.type is not self.ptoas_type(scalar):
                raise self.error(
                    f"needs the type {self.ptoas_type(scalar)} for {scalar} in ptoas, not {scalar.type}"
                )

    def ptoas_type(self, scalar: Value[Any]) -> ScalarType:
        """The type that `ptoas` wants a scalar to have. Its integers have no sign."""
        type: ScalarType = scalar.type
        return IntegerType(type.width) if isinstance(type, IntegerType) else type

    def limits(self, arch: Arch, shapes: Shapes) -> Iterator[Limit]:
        """The numbers that the library call would cut short, were they too large."""
        return iter(())

    def main_tile(self) -> Tile | None:
        """The tile whose element type `allowed` is about, if there is one."""
        tiles = (getattr(self, name, None) for name in ("src", "lhs", "dst"))
        return next((each for each in tiles if each and isinstance(each.type, TileType)), None)

    def allowed(self) -> Elements:
        """An op whose element types depend on its form overrides this."""
        return self.elements

    def require_none(self, faults: Mapping[str, object]) -> None:
        """`faults` says, for each thing that the op needs, whether it is missing."""
        for need, is_missing in faults.items():
            if is_missing:
                raise self.error(f"needs {need}")

    def require_within(self, limits: Iterable[Limit], arch: Arch) -> None:
        for limit in limits:
            if fault := limit.fault(arch):
                raise self.error(fault)

    def require_layout(self, tile: Tile, blayout: Major, slayout: Major) -> None:
        if (tile.type.blayout, tile.type.slayout) != (blayout, slayout):
            raise self.error(f"needs {tile} to have blayout={blayout}, slayout={slayout}")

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
        if not allowed:
            raise self.error(f"has no such form on {arch.name}")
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
    #: Whether the call has no form without `tmp`. Where it is not touched, a source stands in.
    tmp_required: ClassVar[bool] = True
    #: Most a5 calls keep their temporaries in registers.
    tmp_used_on_a5: ClassVar[bool] = False
    #: The name of the operand whose valid shape the call works on.
    shaped_like: ClassVar[str] = "dst"

    @property
    def shaped_by(self) -> Tile:
        tile: Tile = getattr(self, self.shaped_like)
        return tile

    @property
    def tmp_element(self) -> ScalarType:
        return self.shaped_by.type.element

    def ignores_tmp(self, arch: Arch) -> bool:
        """Whether the call leaves `tmp` alone on that arch, whatever the shapes are."""
        return arch is not A2A3 and not self.tmp_used_on_a5

    def tmp_extent(self, arch: Arch, valid: Shape) -> Shape | None:
        """The rows and columns of `tmp` that the call writes, if `shaped_by` has that valid shape.
        One row may run on through the rows of the tile."""
        return None if self.ignores_tmp(arch) else self.written_tmp(*valid)

    def written_tmp(self, rows: int, cols: int) -> Shape | None:
        """`tmp_extent` on an arch that uses `tmp`. It is like `shaped_by`, unless the op says."""
        return rows, cols

    def tmp_shape(self, arch: Arch, known: Valid) -> Shape | None:
        """The shape of a `tmp` to give it. An extent that is not known counts as the tile's."""
        whole = self.shaped_by.type.shape
        rows, cols = (n if each is None else each for each, n in zip(known, whole, strict=True))
        return self.tmp_extent(arch, (rows, cols))

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        """The smallest `tmp` that `ptoas` accepts, if it wants more than the library does."""
        return None

    def lacks_ptoas_tmp(self, arch: Arch) -> TileType | None:
        """`ptoas_tmp`, unless the op has one that is as large."""
        wanted, tmp = self.ptoas_tmp(arch), self.tmp
        if tmp and wanted and wanted.rows == 1 and tmp.type.nbytes >= wanted.nbytes:
            return None
        is_enough = tmp and wanted and tmp.type.rows >= wanted.rows and tmp.type.cols >= wanted.cols
        return None if is_enough else wanted

    def verify_for_ptoas(self, arch: Arch) -> None:
        super().verify_for_ptoas(arch)
        if wanted := self.lacks_ptoas_tmp(arch):
            raise self.error(f"needs a tmp of {wanted.nbytes} bytes in ptoas on {arch.name}")

    def _row_of(self, size: int) -> Shape:
        return 1, -(-size // self.tmp_element.size)

    def verify(self) -> None:
        super().verify()
        if self.tmp:
            self.require_loc(self.tmp, Loc.VEC)
