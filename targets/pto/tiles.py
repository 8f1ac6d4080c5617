"""Prints planned `pto.t*` IR as PTO-ISA C++: the frame of a file, and the ops that name memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tilec.arch import Space
from tilec.dialects import arith
from tilec.dialects.func import Func
from tilec.dialects.module import arch_of
from tilec.dialects.pto import common
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.tiles import Loc, Major, Pad, TileType
from tilec.dialects.tile import View
from tilec.ir import Module, Op, OpTable, Type, Value
from tilec.ir.types import VectorType
from tilec.targets.cpp import CppEmitter, Emitters, scalars
from tilec.targets.pto.checks import check

emits: Emitters = OpTable()

_MAJORS = {Major.ROW: "RowMajor", Major.COL: "ColMajor", Major.NONE: "NoneBox"}
_COMPACT_MODES = ("Null", "Normal", "RowPlusOne")
_FP8 = {"f8E4M3FN": "float8_e4m3_t", "f8E5M2": "float8_e5m2_t"}
#: The names in namespace pto that do not start with a capital.
_NAMESPACES = frozenset({"cpu", "cpu_sim", "comm", "mocker", "detail"})
_INTRINSICS = frozenset({"dcci", "dsb", "get_subblockid", "get_subblockdim"})
_ON_HOST = "defined(__CPU_SIM) || defined(__COSTMODEL)"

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
            return self._aliases.get(type) or self._tile_alias(type)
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

    def overhanging(self, tile: pto.Tile, type: TileType) -> str:
        """Like `retyped`, for a type that may reach past the end of UB, which TASSIGN refuses."""
        name = self.names.fresh(f"{self[tile]}_as")
        valid = ", ".join(self.valid_of(tile))
        self.line(f"{self.type(type, tile)} {name}({valid}); {name}.data() = {self[tile]}.data();")
        return name

    @contextmanager
    def each_row(self, *tiles: pto.Tile) -> Iterator[str]:
        """A loop over the rows that are valid in all these tiles. It gives its variable."""
        row = self.names.fresh("row")
        condition = " && ".join(f"{row} < {self.valid_of(tile)[0]}" for tile in tiles)
        with self.braces(f"for (int {row} = 0; {condition}; ++{row})"):
            yield row

    def rows_of(
        self, tiles: list[pto.Tile], row: str, like: pto.Tile | None = None, width: int = 0
    ) -> list[str]:
        """Declares that row of each tile, all with one type. They have the valid columns of `like`,
        or else their own, and `width` columns, or else enough for any of them."""
        widths = [pto.library_type(tile).cols for tile in tiles]
        type = TileType.of(1, width or max(widths), tiles[0].type.element, (None, None))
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
        kind = _kind(function, ops) if is_kernel else ""
        qualifiers = "__global__ AICORE" if is_kernel else "static AICORE inline"
        head = f"{qualifiers} {self.return_type(function)} {self.function_names[function]}"
        with self.braces(f"{head}({self.parameters(function)})"):
            if kind:
                core = "__DAV_VEC__" if kind == "vector" else "__DAV_CUBE__"
                self.lines.append(f"#if defined({core}) || {_ON_HOST}")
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


def _kind(function: Func, ops: list[Op]) -> str:
    """The kind of core that a kernel is for, or nothing if it could be either."""
    if kind := common.KERNEL_KIND.get(function.attrs):
        return kind
    on_vector = {op.result.type.loc is Loc.VEC for op in ops if isinstance(op, pto.AllocTile)}
    return "" if len(on_vector) != 1 else "vector" if on_vector.pop() else "cube"


@emits
def alloc_tile(op: pto.AllocTile, out: TileEmitter) -> None:
    if op.addr is None:
        raise op.error("has no address; run plan-memory first")
    constant = op.address
    address = (0, (out[op.addr],)) if constant is None else (constant, ())
    valid = [out[each] if each else "" for each in (op.valid_row, op.valid_col)]
    out.declare_tile(op.result, address, valid)


@emits
def subview(op: pto.Subview, out: TileEmitter) -> None:
    (constant, terms), offset = out.address_of(op.source), op.offset()
    terms += tuple(f"{out[value]} * {factor}" for value, factor in offset.terms)
    valid = []
    for given, size in zip((op.valid_row, op.valid_col), op.sizes, strict=True):
        number = arith.constant_int(given) if given else size
        if given and number is None:
            valid.append(f"{out[given]} < {size} ? {out[given]} : {size}")
        else:
            valid.append(str(min(number or 0, size)))
    out.declare_tile(op.result, (constant + offset.constant, terms), valid)


@emits
def view(op: View, out: TileEmitter) -> None:
    """`plan-memory` leaves a view only if its buffer comes through a loop or a branch."""
    result: Value[Any] = op.result
    if not isinstance(result.type, TileType):
        raise op.error("is at the tile level; run tile-to-pto first")
    constant, terms = out.address_of(op.source)
    out.declare_tile(result, (constant + op.byte_offset, terms), list(map(str, result.type.shape)))


@emits
def reinterpret(op: pto.Reinterpretation, out: TileEmitter) -> None:
    valid = [str(extent) for extent in op.result.type.shape]
    if isinstance(op, pto.Bitcast):
        valid = out.valid_of(op.source)
    out.declare_tile(op.result, out.address_of(op.source), valid)


@emits
def set_valid_shape(op: pto.SetValidShape, out: TileEmitter) -> None:
    out.line(f"{out[op.tile]}.SetValidShape({out[op.valid_row]}, {out[op.valid_col]});")


@emits
def tensor_view(op: pto.MakeTensorView, out: TileEmitter) -> None:
    out.bind(op.result, out[op.pointer])
    out.tensors[op.result] = Tensor(out[op.pointer], op.shape, op.strides)


def _product(out: TileEmitter, left: Value, right: Value) -> int | str:
    a, b = arith.constant_int(left), arith.constant_int(right)
    if a == 0 or b == 0 or (a is not None and b is not None):
        return (a or 0) * (b or 0)
    return out[left] if b == 1 else out[right] if a == 1 else f"{out[left]} * {out[right]}"


@emits
def partition(op: pto.PartitionView, out: TileEmitter) -> None:
    pointer, _, strides = out.tensors[op.source]
    products = [_product(out, *pair) for pair in zip(op.offsets, strides, strict=True)]
    constant = sum(each for each in products if isinstance(each, int))
    terms = [each for each in products if isinstance(each, str)] + [str(constant)] * bool(constant)
    out.bind(op.result, pointer)
    out.tensors[op.result] = Tensor(" + ".join([pointer, *terms]), op.sizes, strides)


def global_tensor(
    out: TileEmitter, op: Op, window: Value[Any], tile: Value[TileType], row: str = ""
) -> str:
    """Declares the `GlobalTensor` through which `tile` is loaded from or stored to `window`, or to
    just that `row` of a window of rank 2."""
    pointer, sizes, strides = out.tensors[window]
    axes: list[tuple[int | str, int | str]] = [
        (_number(out, size), _number(out, stride))
        for size, stride in zip(sizes, strides, strict=True)
    ]
    if row:
        pointer, axes[0] = f"{pointer} + {row} * {axes[0][1]}", (1, axes[0][1])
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


@emits
def load_scalar(op: pto.LoadScalar, out: TileEmitter) -> str:
    return f"{out[op.pointer]}[{out[op.offset]}]"


@emits
def store_scalar(op: pto.StoreScalar, out: TileEmitter) -> None:
    out.line(f"{out[op.pointer]}[{out[op.offset]}] = {out[op.value]};")


@emits
def local_array(op: pto.DeclareLocalArray, out: TileEmitter) -> None:
    type = op.result.type
    extents = "".join(f"[{extent}]" for extent in type.shape)
    out.line(f"{out.type(type.element, op)} {out.name(op.result)}{extents};")


@emits
def local_element(op: pto.LocalArrayAccess, out: TileEmitter) -> str | None:
    element = out[op.array] + "".join(f"[{out[each]}]" for each in op.indices)
    if not isinstance(op, pto.LocalArraySet):
        return element
    out.line(f"{element} = {out[op.value]};")
    return None


@emits
def constant(op: arith.Constant, out: TileEmitter) -> None:
    if isinstance(op.result.type, VectorType):
        out.line(f"MrgSortExecutedNumList {out.name(op.result)}{{}};")
    else:
        scalars.constant(op, out)


_CORE_QUERIES: dict[type[Op], str] = {
    common.GetBlockIdx: "get_block_idx()",
    common.GetBlockNum: "get_block_num()",
    pto.GetSubblockIdx: "get_subblockid()",
    pto.GetSubblockNum: "get_subblockdim()",
}


@emits
def core_query(
    op: common.GetBlockIdx | common.GetBlockNum | pto.GetSubblockIdx | pto.GetSubblockNum,
    out: TileEmitter,
) -> str:
    return _CORE_QUERIES[type(op)]


@emits
def flag(op: common.FlagOp, out: TileEmitter) -> None:
    out.line(f"{op.name.removeprefix('pto.')}({op.src_pipe}, {op.dst_pipe}, {op.event_id});")


@emits
def barrier(op: common.Barrier, out: TileEmitter) -> None:
    out.line(f"pipe_barrier({op.pipe});")


def _on_device(out: TileEmitter, statement: str) -> None:
    """pto-isa's host back ends have no caches, and older ones lack these intrinsics."""
    out.lines.append(f"#if !({_ON_HOST})")
    out.line(statement)
    out.lines.append("#endif")


@emits
def invalidate_cache(op: pto.CacheInvalid, out: TileEmitter) -> None:
    if op.line is None:
        _on_device(out, "dcci((__gm__ void*)0, cache_line_t::ENTIRE_DATA_CACHE);")
    else:
        pointer = out.tensors[op.line].pointer if op.line in out.tensors else out[op.line]
        _on_device(out, f"dcci((__gm__ void*)({pointer}), cache_line_t::SINGLE_CACHE_LINE);")


@emits
def fence(op: pto.Fence, out: TileEmitter) -> None:
    out.line("pipe_barrier(PIPE_ALL);")
    _on_device(out, "dsb(DSB_DDR);")


@emits
def cross_core(op: pto.CrossCoreOp, out: TileEmitter) -> None:
    raise op.unsupported()
