"""The printer of planned `pto.t*` IR: its types, its tiles' addresses, and the frame of a function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tilec.arch import Space
from tilec.dialects import arith
from tilec.dialects.func import Func
from tilec.dialects.interfaces import core_kind
from tilec.dialects.module import arch_of
from tilec.dialects.pto import common
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.tiles import Major, Pad, TileType
from tilec.ir import READ, Module, OpTable, Type, Value
from tilec.targets.cpp import CppEmitter, Emitters
from tilec.targets.pto.checks import check

emits: Emitters = OpTable()

_MAJORS = {Major.ROW: "RowMajor", Major.COL: "ColMajor", Major.NONE: "NoneBox"}
_COMPACT_MODES = ("Null", "Normal", "RowPlusOne")
_FP8 = {"f8E4M3FN": "float8_e4m3_t", "f8E5M2": "float8_e5m2_t"}
#: The names in namespace pto that do not start with a capital.
_NAMESPACES = frozenset({"cpu", "cpu_sim", "comm", "mocker", "detail"})
_INTRINSICS = frozenset({"dcci", "dsb", "get_subblockid", "get_subblockdim"})
ON_HOST = "defined(__CPU_SIM) || defined(__COSTMODEL)"

#: A byte address: a constant, and the expressions to add to it.
Address = tuple[int, tuple[str, ...]]


class Tensor(NamedTuple):
    """A tensor view or a window of one. It gets a C++ type only where it is loaded or stored."""

    pointer: str
    sizes: Sequence[Value]
    strides: Sequence[Value]


class TileEmitter(CppEmitter):
    emitters = emits
    language = "PTO-ISA C++"

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.arch = arch_of(module)
        self.shapes = pto.KnownShapes()
        self.tensors: dict[Value, Tensor] = {}
        self.addresses: dict[Value, Address] = {}
        self._aliases: dict[object, str] = {}
        self._definitions: list[str] = []

    def is_reserved_global(self, name: str) -> bool:
        return name in _NAMESPACES or self.is_reserved(name)

    def is_reserved(self, name: str) -> bool:
        return name in _INTRINSICS or super().is_reserved(name)

    def spell_type(self, type: Type) -> str | None:
        if isinstance(type, common.PtrType):
            element = self.spell_type(type.element)
            return element and f"__{'gm' if type.space is Space.GM else 'ubuf'}__ {element}*"
        if isinstance(type, TileType):
            return self._aliases.get(type) or self._tile_alias(type.on(self.arch))
        if type is pto.MERGE_COUNTS:
            return "MrgSortExecutedNumList"
        return _FP8.get(type.text) or super().spell_type(type)

    def alias(self, key: object, stem: str, definition: str) -> str:
        """A short name for a type, declared at the top of the function."""
        if key not in self._aliases:
            self._aliases[key] = name = f"{stem}_{len(self._aliases)}"
            self._definitions.append(f"  using {name} = {definition};")
        return self._aliases[key]

    def _tile_alias(self, type: TileType) -> str | None:
        if (element := self.spell_type(type.element)) is None:
            return None
        loc = type.loc.capitalize()
        arguments = [f"TileType::{loc}", element, *type.shape, f"BLayout::{_MAJORS[type.blayout]}"]
        arguments += [-1 if extent is None else extent for extent in type.valid]
        if type.is_boxed or type.fractal != 512 or type.pad is not Pad.NULL or type.compact:
            arguments += [f"SLayout::{_MAJORS[type.slayout]}", type.fractal]
            arguments.append(f"PadValue::{type.pad.name.capitalize()}")
        if type.compact:
            arguments.append(f"CompactMode::{_COMPACT_MODES[type.compact]}")
        stem = f"{loc}{type.rows}x{type.cols}{type.element}"
        return self.alias(type, stem, f"Tile<{', '.join(map(str, arguments))}>")

    def type_of(self, value: Value[Any]) -> str:
        is_tile = isinstance(value.type, TileType)
        return self.type(pto.library_type(value) if is_tile else value.type, value)

    def call(self, op: pto.TileOp, *arguments: Value[Any] | str | None, template: str = "") -> None:
        """Calls the op's library function. Arguments that are None are left out."""
        if not (name := op.library_call):
            raise op.error(f"cannot be printed as {self.language}: its class has no 'library_call'")
        field = op.attribute_fields.get("precisionType")
        if isinstance(field, pto.Precision) and field.get(op.attrs) != "default":
            template = f"{field.kind.capitalize()}Algorithm::HIGH_PRECISION"
        texts = [each if isinstance(each, str) else self[each] for each in arguments if each]
        self.line(f"{name}{template and f'<{template}>'}({', '.join(texts)});")

    def tmp_of(self, op: pto.HasTmp) -> pto.Tile | None:
        """What to pass as `tmp`. Where the call needs one and never touches it, a source does."""
        if not op.tmp_required:
            return None if op.ignores_tmp(self.arch) else op.tmp
        sources = (each for each, effect in reversed(op.effects()) if effect is READ)
        return op.tmp or next(sources)

    def as_element(self, operand: Value[Any], tile: pto.Tile) -> str:
        """A scalar with the tile's element type, or a tile as it is."""
        element = tile.type.element
        if operand.type is element or isinstance(operand.type, TileType):
            return self[operand]
        return f"static_cast<{self.type(element, tile)}>({self[operand]})"

    def address_of(self, tile: Value) -> Address:
        return self.addresses.get(tile) or (
            0,
            (f"reinterpret_cast<uint64_t>({self[tile]}.data())",),
        )

    def declare_tile(self, tile: Value[TileType], address: Address, valid: Sequence[str]) -> None:
        """`valid` has an expression for each extent, used where the type leaves that open."""
        self.addresses[tile] = address
        self._assign(self.name(tile), self.type_of(tile), address, _open(tile.type, valid))

    def retyped(self, tile: pto.Tile, type: TileType, like: pto.Tile) -> str:
        """Declares a tile of another type over the same bytes, with the valid shape of `like`."""
        name = self.names.fresh(f"{self[tile]}_as")
        self._assign(
            name, self.type(type, tile), self.address_of(tile), _open(type, self.valid_of(like))
        )
        return name

    @contextmanager
    def each_row(self, *tiles: pto.Tile) -> Iterator[str]:
        """A loop over the rows that are valid in all these tiles. It gives its variable."""
        row = self.names.fresh("row")
        condition = " && ".join(f"{row} < {self.valid_of(tile)[0]}" for tile in tiles)
        with self.braces(f"for (int {row} = 0; {condition}; ++{row})"):
            yield row

    def rows_of(self, tiles: list[pto.Tile], row: str, like: pto.Tile | None = None) -> list[str]:
        """Declares that row of each tile, all with one type. They have the valid columns of `like`,
        or else their own."""
        widths = [pto.library_type(tile).cols for tile in tiles]
        type = TileType.of(1, max(widths), tiles[0].type.element, (None, None))
        names = [self.names.fresh(f"{self[tile]}_row") for tile in tiles]
        for name, tile, pitch in zip(names, tiles, widths, strict=True):
            constant, terms = self.address_of(tile)
            address = constant, (*terms, f"{row} * {pitch * type.element.size}")
            self._assign(
                name, self.type(type, tile), address, ["1", self.valid_of(like or tile)[1]]
            )
        return names

    def valid_of(self, tile: pto.Tile) -> list[str]:
        return [f"{self[tile]}.GetValid{axis}()" for axis in ("Row", "Col")]

    def _assign(self, name: str, type: str, address: Address, arguments: list[str]) -> None:
        constant, terms = address
        start = " + ".join([str(constant), *terms] if constant or not terms else terms)
        call = f"({', '.join(arguments)})" if arguments else ""
        self.line(f"{type} {name}{call}; TASSIGN({name}, {start});")

    def function(self, function: Func) -> None:
        self._aliases, self._definitions = {}, []
        ops = function.walk()
        check(ops, self.arch)
        is_kernel = function in self.kernels
        for argument in (*function.args, *(function.body.last or function).operands):
            if isinstance(argument.type, TileType):
                raise function.error("takes or returns a tile, which only a kernel's body can hold")
        kind = (common.KERNEL_KIND.get(function.attrs) or core_kind(ops)) if is_kernel else ""
        qualifiers = "__global__ AICORE" if is_kernel else "static AICORE inline"
        head = f"{qualifiers} {self.return_type(function)} {self.function_names[function]}"
        with self.braces(f"{head}({self.parameters(function)})"):
            if kind:
                core = "__DAV_VEC__" if kind == "vector" else "__DAV_CUBE__"
                self.lines.append(f"#if defined({core}) || {ON_HOST}")
            start = len(self.lines)
            if kind == "vector":
                self.line("set_mask_norm();")
                self.line("set_vector_mask(-1, -1);")
            self.block(function.body)
            self.lines[start:start] = self._definitions
            if kind:
                self.lines.append("#endif")


def _open(type: TileType, valid: Sequence[str]) -> list[str]:
    """Of the expressions for a valid shape, those that the type leaves to its constructor."""
    return [text for text, fixed in zip(valid, type.valid, strict=True) if fixed is None]


def global_tensor(out: TileEmitter, op: pto.GlobalCopy) -> str:
    """Declares the `GlobalTensor` through which the op's tile is loaded or stored."""
    window, tile = op.window, op.tile
    pointer, sizes, strides = out.tensors[window]
    axes: list[tuple[int | str, int | str]] = [
        (_number(out, size), _number(out, stride))
        for size, stride in zip(sizes, strides, strict=True)
    ]
    is_transposed = tile.type.is_transposed
    if is_transposed and len(axes) == 1:
        axes.append((1, axes[0][0]))
    # The library loops over the outer axes, and moves only the last two with one instruction.
    inner = 2 if is_transposed else 1
    axes = [axis for axis in axes[:-inner] if axis[0] != 1] + axes[-inner:]
    size, stride = axes[-inner]
    if size == 1:
        axes[-inner] = 1, 1
    elif isinstance(stride, int) and stride != 1:
        noun = "columns" if is_transposed else "rows"
        raise op.error(f"needs a window with contiguous {noun}, as {tile} has")
    if tile.type.is_boxed and len(axes) > 2:
        raise op.error(f"needs a window with at most two extents other than 1 for {tile}")
    while len(axes) < 5:
        size, stride = axes[0]
        is_static = isinstance(size, int) and isinstance(stride, int)
        axes.insert(0, (1, int(size) * int(stride) if is_static else f"{size} * {stride}"))

    types, values = [], []
    for name, extents in zip(("Shape", "Stride"), zip(*axes, strict=True), strict=True):
        static = ", ".join("-1" if isinstance(each, str) else str(each) for each in extents)
        types.append(f"pto::{name}<{static}>")
        values.append(", ".join(map(str, extents)) if "-1" in static else "")
    element = out.type(window.type.element, window)
    layout = "DN" if is_transposed else "ND"
    definition = f"GlobalTensor<{element}, {types[0]}, {types[1]}, pto::Layout::{layout}>"
    alias = out.alias(definition, "Global", definition)
    arguments = [pointer, *(f"{{{each}}}" for each in values)] if any(values) else [pointer]
    name = out.names.fresh(window.name or window.hint or "window")
    out.line(f"{alias} {name}({', '.join(arguments)});")
    return name


def _number(out: TileEmitter, value: Value) -> int | str:
    number = arith.constant_int(value)
    return out[value] if number is None else number
