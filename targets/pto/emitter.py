"""The printer of planned `pto.t*` IR: its types, its tiles' addresses, and the frame of a function."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from tilec.arch import Pipe, Space
from tilec.dialects import arith
from tilec.dialects.func import Call, Func
from tilec.dialects.interfaces import bindings_of, core_kind
from tilec.dialects.module import arch_of
from tilec.dialects.pto import comm, common, cores, pipes
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.packed import FP4
from tilec.dialects.pto.tiles import Major, Pad, TileType
from tilec.ir import READ, Module, OpTable, Type, Value
from tilec.ir.types import IntegerType, MemRefType
from tilec.targets.cpp import CppEmitter, Emitters
from tilec.targets.cpp.emitter import ADDRESS_SPACES
from tilec.targets.pto.checks import check
from tilec.targets.pto.cores import INTRINSICS, on_core

emits: Emitters = OpTable()

_MAJORS = {Major.ROW: "RowMajor", Major.COL: "ColMajor", Major.NONE: "NoneBox"}
_COMPACT_MODES = ("Null", "Normal", "RowPlusOne")
_SMALL_FLOATS = {
    "f8E4M3FN": "float8_e4m3_t",
    "f8E5M2": "float8_e5m2_t",
    "!pto.hif8": "hifloat8_t",
    "!pto.f8E8M0": "float8_e8m0_t",
    "!pto.f4E2M1x2": "float4_e2m1x2_t",
    "!pto.f4E1M2x2": "float4_e1m2x2_t",
}
_SCALE_ROLES = {Space.L0A_MX: "ScaleLeft", Space.L0B_MX: "ScaleRight"}
#: The names in namespace pto that do not start with a capital.
_NAMESPACES = frozenset({"cpu", "cpu_sim", "comm", "mocker", "detail"})
_HANDLES = {
    comm.SessionType: "comm::AsyncSession",
    comm.AsyncEventType: "comm::AsyncEvent",
    comm.PrefetchContextType: "PrefetchAsyncContext",
}
VIEW_TYPES = (pto.TensorViewType, pto.PartitionType)

#: A byte address: a constant, and the expressions to add to it.
Address = tuple[int, tuple[str, ...]]


class Tensor(NamedTuple):
    """A tensor view or a window of one. It gets a C++ type only where it is loaded or stored."""

    pointer: str
    sizes: Sequence[Value | int | str]
    strides: Sequence[Value | int | str]


class _Tensors(dict[Value[Any], Tensor]):
    """The description of each view.

    A view that comes from outside the function is a `GlobalTensor` variable, so its shape and
    strides are read from that at run time.
    """

    def __init__(self, out: TileEmitter) -> None:
        self._out = out

    def __missing__(self, view: Value[Any]) -> Tensor:
        name, shape = self._out[view], view.type.shape
        axes = [f"GlobalTensorDim::DIM_{n}" for n in range(pto.MAX_VIEW_RANK)][-len(shape) :]
        sizes = [
            f"{name}.GetShape({a})" if n is None else n for n, a in zip(shape, axes, strict=True)
        ]
        return Tensor(f"{name}.data()", sizes, [f"{name}.GetStride({axis})" for axis in axes])


class TileEmitter(CppEmitter):
    emitters = emits
    language = "PTO-ISA C++"

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.arch = arch_of(module)
        self.kernels = {each: None for each in self.kernels if not _is_device_function(each)}
        self.shapes = pto.KnownShapes()
        self.tensors = _Tensors(self)
        #: The variable of each open end of a pipe.
        self.pipes: dict[pipes.PipeEnd, str] = {}
        self._view_variables: dict[Value, str] = {}
        self._in_signature = False
        self.addresses: dict[Value, Address] = {}
        self._aliases: dict[object, str] = {}
        self._definitions: list[str] = []

    def is_reserved_global(self, name: str) -> bool:
        return name in _NAMESPACES or self.is_reserved(name)

    def is_reserved(self, name: str) -> bool:
        return name in INTRINSICS or super().is_reserved(name)

    def spell_type(self, type: Type) -> str | None:
        if isinstance(type, common.PtrType):
            element = self.spell_type(type.element)
            return element and f"{ADDRESS_SPACES[type.space]} {element}*"
        if isinstance(type, MemRefType):
            return self.spell_type(common.PtrType(type.element))
        if isinstance(type, VIEW_TYPES) and 0 < type.rank <= pto.MAX_VIEW_RANK:
            sizes = ["?" if each is None else each for each in type.shape]
            element = self.spell_type(type.element)
            return element and self._global_type(element, _padded(sizes, ["?"] * type.rank, "?"))
        if type.__class__ in _HANDLES:
            return _HANDLES[type.__class__]
        if isinstance(type, TileType):
            return self._aliases.get(type) or self._tile_alias(type.on(self.arch))
        if type is pto.MERGE_COUNTS:
            return "MrgSortExecutedNumList"
        return _SMALL_FLOATS.get(type.text) or super().spell_type(type)

    def alias(self, key: object, stem: str, definition: str) -> str:
        """A short name for a type, declared at the top of the function."""
        if self._in_signature:
            return definition
        if key not in self._aliases:
            self._aliases[key] = name = f"{stem}_{len(self._aliases)}"
            self._definitions.append(f"  using {name} = {definition};")
        return self._aliases[key]

    def _tile_alias(self, type: TileType) -> str | None:
        if (element := self.spell_type(type.element)) is None:
            return None
        loc, steps = _SCALE_ROLES.get(type.space) or type.loc.capitalize(), _numbers_in(type)
        rows, cols, *valid = (
            extent * step if extent else -1
            for extent, step in zip((*type.shape, *type.valid), steps * 2, strict=True)
        )
        arguments = [f"TileType::{loc}", element, rows, cols, f"BLayout::{_MAJORS[type.blayout]}"]
        arguments += valid
        if type.is_boxed or type.fractal != 512 or type.pad is not Pad.NULL or type.compact:
            arguments += [f"SLayout::{_MAJORS[type.slayout]}", type.fractal]
            arguments.append(f"PadValue::{type.pad.name.capitalize()}")
        if type.compact:
            arguments.append(f"CompactMode::{_COMPACT_MODES[type.compact]}")
        stem = f"{loc}{type.rows}x{type.cols}{type.element.text.removeprefix('!pto.')}"
        return self.alias(type, stem, f"Tile<{', '.join(map(str, arguments))}>")

    def type_of(self, value: Value[Any]) -> str:
        is_tile = isinstance(value.type, TileType)
        return self.type(pto.library_type(value) if is_tile else value.type, value)

    def call(
        self,
        op: pto.TileOp,
        *arguments: Value[Any] | str | None,
        template: str = "",
        suffix: str = "",
    ) -> None:
        """Calls the op's library function. Arguments that are None are left out."""
        if not (name := op.library_call):
            raise op.error(f"cannot be printed as {self.language}: its class has no 'library_call'")
        field = op.attribute_fields.get("precisionType")
        if isinstance(field, pto.Precision) and field.get(op.attrs) != "default":
            template = f"{field.kind.capitalize()}Algorithm::HIGH_PRECISION"
        texts = [each if isinstance(each, str) else self[each] for each in arguments if each]
        self.line(f"{name}{suffix}{template and f'<{template}>'}({', '.join(texts)});")

    def order(self, first: Pipe, then: Pipe) -> None:
        """Makes the pipe `then` wait for `first`, where a library call fails to.

        It uses EVENT_ID0, which is reserved for the library, so none of the kernel's flags has it.
        """
        for name in ("set_flag", "wait_flag"):
            self.line(f"{name}({first}, {then}, EVENT_ID0);")

    @contextmanager
    def scalar_steps(self, op: pto.TileOp, has_them: bool) -> Iterator[None]:
        """Puts flags around a call in which the scalar unit touches the operands, if `has_them`.

        `insert-sync` has ordered only the op's own pipe. So the scalar unit waits for that pipe
        first, and the pipe waits for the scalar unit afterwards.
        """
        if has_them:
            self.order(op.runs_on(), Pipe.S)
        yield
        if has_them:
            self.order(Pipe.S, op.runs_on())

    def unsigned(self, tile: pto.Tile, is_signed: bool = False) -> str:
        """The tile as unsigned integers, or as signed ones, for a call that takes only those."""
        type = pto.library_type(tile)
        wanted = type.but(element=IntegerType(type.element.width, "" if is_signed else "u"))
        return self[tile] if type is wanted else self.retyped(tile, wanted, tile)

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
        if not bindings_of(tile):
            self.addresses[tile] = address
        self._assign(self.name(tile), self.type_of(tile), address, open_extents(tile.type, valid))

    def declare_unassigned(self, tile: Value[TileType], valid: Sequence[str]) -> None:
        """A tile that a later call gives an address. With no `valid`, an open extent is whole."""
        arguments = ", ".join(open_extents(tile.type, valid or list(map(str, tile.type.shape))))
        self.line(f"{self.type_of(tile)} {self.name(tile)}{arguments and f'({arguments})'};")

    def retyped(self, tile: pto.Tile, type: TileType, like: pto.Tile) -> str:
        """Declares a tile of another type over the same bytes, with the valid shape of `like`."""
        name = self.names.fresh(f"{self[tile]}_as")
        self._assign(
            name,
            self.type(type, tile),
            self.address_of(tile),
            open_extents(type, self.valid_of(like)),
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
        axes = zip(("Row", "Col"), _numbers_in(tile.type), strict=True)
        return [f"{self[tile]}.GetValid{axis}()" + " / 2" * (step > 1) for axis, step in axes]

    def _assign(self, name: str, type: str, address: Address, arguments: list[str]) -> None:
        constant, terms = address
        start = " + ".join([str(constant), *terms] if constant or not terms else terms)
        call = f"({', '.join(arguments)})" if arguments else ""
        self.line(f"{type} {name}{call}; TASSIGN({name}, {start});")

    # Views of global memory.

    def __getitem__(self, value: Value) -> str:
        """Where a view is passed on, it is built with the strides left open, so that all views of
        one type in the IR have one type in C++."""
        if value not in self.tensors:
            return super().__getitem__(value)
        pointer, sizes, strides = self.tensors[value]
        axes = _padded(list(map(self.number, sizes)), list(map(self.number, strides)))
        shape, steps = (", ".join(map(str, each)) for each in zip(*axes, strict=True))
        is_static = None not in getattr(value.type, "shape", ())
        return f"{self.type_of(value)}({pointer}, {{{'' if is_static else shape}}}, {{{steps}}})"

    def number(self, value: Value | int | str) -> int | str:
        if not isinstance(value, Value):
            return value
        number = arith.constant_int(value)
        return self[value] if number is None else number

    def pointer_of(self, memory: Value[Any]) -> str:
        return self.tensors[memory].pointer if isinstance(memory.type, VIEW_TYPES) else self[memory]

    @staticmethod
    def dense(pointer: str, shape: Sequence[int]) -> Tensor:
        return Tensor(pointer, shape, [math.prod(shape[n + 1 :]) for n in range(len(shape))])

    def _global_type(self, element: str, axes: _Axes, layout: str = "ND") -> str:
        shape, strides = (
            ", ".join("-1" if isinstance(each, str) else str(each) for each in extents)
            for extents in zip(*axes, strict=True)
        )
        types = f"{element}, pto::Shape<{shape}>, pto::Stride<{strides}>, pto::Layout::{layout}"
        return self.alias(types, "Global", f"GlobalTensor<{types}>")

    def global_variable(self, view: Value[Any], tensor: Tensor, layout: str = "ND") -> str:
        """Declares a `GlobalTensor` whose type has all that is constant about `tensor`."""
        axes = _padded(list(map(self.number, tensor.sizes)), list(map(self.number, tensor.strides)))
        values = [
            ", ".join(map(str, each)) if any(isinstance(n, str) for n in each) else ""
            for each in zip(*axes, strict=True)
        ]
        type = self._global_type(self.type(view.type.element, view), axes, layout)
        arguments = [tensor.pointer, *(f"{{{each}}}" for each in values if any(values))]
        name = self.names.fresh(view.name or view.hint or "window")
        self.line(f"{type} {name}({', '.join(arguments)});")
        return name

    def declare_view(self, view: Value[Any], tensor: Tensor) -> None:
        """A view whose address a later call sets."""
        name = self._view_variables[view] = self.global_variable(view, tensor)
        self.tensors[view] = tensor._replace(pointer=f"{name}.data()")

    def view_variable(self, view: Value[Any]) -> str:
        """A variable for a call that takes a view by reference."""
        return self._view_variables.get(view) or self.global_variable(view, self.tensors[view])

    # Functions.

    @cached_property
    def links(self) -> dict[pipes.PipeEnd, pipes.Link]:
        return pipes.link_pipes(self.module.walk())

    @cached_property
    def _parts(self) -> set[Func]:
        """The functions that the entry of a mixed kernel calls, each for one kind of core."""
        calls = [call for call in self.module.find(Call) if not cores.core_of(call)]
        return {call.function for call in calls if cores.core_of(call.function)}

    def signature(self, function: Func) -> str:
        self._aliases, self._in_signature = {}, True
        head = f"{self.return_type(function)} {self.function_names[function]}"
        parameters = self.parameters(function)
        self._in_signature = False
        return f"{head}({parameters})"

    def declaration(self, function: Func) -> None:
        self.line(f'extern "C" AICORE {self.signature(function)};')

    def function(self, function: Func) -> None:
        self._definitions = []
        ops = function.walk()
        check(ops, self.arch)
        kind = cores.core_of(function) or (core_kind(ops) if function in self.kernels else "")
        if any(isinstance(op, cores.Section) for op in ops):
            kind = ""
        with (
            self.braces(f"{self.linkage(function)} {self.signature(function)}"),
            ExitStack() as guard,
        ):
            start = len(self.lines) + bool(kind)
            if kind:
                guard.enter_context(self.core(function, kind, is_part=function in self._parts))
            self.block(function.body)
            self.lines[start:start] = self._definitions
            if kind and function.function_type.outputs:
                guard.close()
                self.line("return {};")

    def linkage(self, function: Func) -> str:
        if stated := self.stated_linkage(function):
            return stated
        if function in self.kernels:
            return "__global__ AICORE"
        return "static AICORE inline" if function in self.internal else "AICORE"

    @contextmanager
    def core(self, scope: cores.Section | Func, kind: str, *, is_part: bool) -> Iterator[None]:
        with on_core(self, scope, kind, is_part=is_part):
            if kind == cores.VECTOR:
                self.line("set_mask_norm();")
                self.line("set_vector_mask(-1, -1);")
            yield


_Axes = list[tuple[int | str, int | str]]


def _padded(sizes: Sequence[int | str], strides: Sequence[int | str], outer: str = "") -> _Axes:
    """The five axes of a `GlobalTensor`. Those that are added are dense, or have the stride `outer`."""
    axes = list(zip(sizes, strides, strict=True))
    while len(axes) < pto.MAX_VIEW_RANK:
        size, stride = axes[0]
        is_static = isinstance(size, int) and isinstance(stride, int)
        axes.insert(
            0, (1, outer or (int(size) * int(stride) if is_static else f"{size} * {stride}"))
        )
    return axes


def _is_device_function(function: Func) -> bool:
    """Whether it takes or gives what a host cannot, so that only device code can call it."""
    type = function.function_type
    return bool(type.outputs) or any(isinstance(t, (TileType, *VIEW_TYPES)) for t in type.inputs)


def open_extents(type: TileType, valid: Sequence[str]) -> list[str]:
    """Of the expressions for a valid shape, those that the type leaves to its constructor. That
    includes an extent of 0, which pto-isa cannot have in a type."""
    extents = zip(valid, type.valid, _numbers_in(type), strict=True)
    return [
        "0" if fixed == 0 else text if step == 1 else f"2 * ({text})"
        for text, fixed, step in extents
        if not fixed
    ]


def _numbers_in(type: TileType) -> tuple[int, int]:
    """pto-isa's rows and columns for each of the IR's. It counts FP4 in numbers, and not in pairs."""
    if type.element not in FP4 or type.is_boxed:
        return 1, 1
    return (1, 2) if type.is_row_major else (2, 1)


def enumerator(enum: str, choice: str) -> str:
    """pto-isa's spelling of an attribute's value: `ReluPreMode::NormalRelu` for `normal_relu`."""
    return f"{enum}::{choice.title().replace('_', '')}"
