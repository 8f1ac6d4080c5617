"""The ops that name UB bytes, and where the elements of a buffer lie."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from tilec.arch import BLOCK_BYTES, Space, align_up
from tilec.dialects import interfaces
from tilec.dialects.arith import constant_int
from tilec.dialects.interfaces import Allocation, BufferType, Footprint, Offset, PipeOp
from tilec.dialects.module import Level
from tilec.dialects.tile.types import BufType
from tilec.ir import (
    Attr,
    Attribute,
    Builder,
    FlagAttribute,
    IntegersAttribute,
    Op,
    Operand,
    Operands,
    Parser,
    Printer,
    Result,
    Value,
    dialect_attribute,
)
from tilec.ir.diagnostics import count, one_of
from tilec.ir.registry import OPS
from tilec.ir.types import index

#: Marks the hidden allocation, and the views that calls use as workspace.
WORKSPACE = dialect_attribute("tile.workspace", FlagAttribute())
#: In `static_offsets`: the offset is the next operand. MLIR uses the same number.
DYNAMIC = -(1 << 63)

#: A larger buffer is refused at once. Smaller ones that do not fit are left to `plan-memory`.
_MOST_BYTES = 1 << 24

#: An element offset: a literal or an `index` value.
Index = int | Value[Any]
#: The offsets and the sizes of an `Indexed` op.
_Lists = tuple[list[Index], list[Value[Any]]]


def known(offset: Index) -> int | None:
    """The offset as a number, if it is a literal or a constant."""
    return offset if isinstance(offset, int) else constant_int(offset)


class Indexed(Op):
    """An op with a list of offsets in brackets, and perhaps a second list of sizes.

    Members declare the operands `dynamic_offsets`: the offsets that are values, then the sizes.
    """

    level = Level.TILE
    static_offsets = IntegersAttribute()
    dynamic_offsets: Operands[Any]

    @property
    def offsets(self) -> list[Index]:
        values = iter(self.dynamic_offsets)
        return [next(values) if each == DYNAMIC else each for each in self.static_offsets]

    @property
    def sizes(self) -> Sequence[Value[Any]]:
        return self.dynamic_offsets[self.static_offsets.count(DYNAMIC) :]

    @classmethod
    def at(cls, offsets: Sequence[Index], sizes: Sequence[Value[Any]] = (), **fields: Any) -> Self:
        """Builds the op: `Slice.at([row, 0], source=buffer, result=type)`."""
        return cls(
            static_offsets=[each if isinstance(each, int) else DYNAMIC for each in offsets],
            dynamic_offsets=[*(each for each in offsets if not isinstance(each, int)), *sizes],
            **fields,
        )

    @classmethod
    def _parsed(cls, parser: Parser, lists: _Lists, attrs: dict[str, Attr], **fields: Any) -> Self:
        op = cls.at(*lists, loc=parser.loc, **fields)
        op.attrs = attrs | op.attrs
        return op

    @staticmethod
    def _parse_offsets(parser: Parser) -> _Lists:
        def offset() -> Index:
            return parser.operand() if parser.peek().startswith("%") else parser.integer()

        offsets = parser.enclosed("[", offset, "]")
        return offsets, parser.enclosed("[", parser.operand, "]") if parser.peek() == "[" else []

    def _spell_offsets(self, printer: Printer) -> str:
        texts = [str(o) if isinstance(o, int) else printer.value(o) for o in self.offsets]
        return f"[{', '.join(texts)}]" + f" [{printer.values(self.sizes)}]" * bool(self.sizes)

    def _spell_attrs(self, printer: Printer) -> str:
        return printer.dictionary(self, ("static_offsets",))

    def _verify_offsets(self, indexed: Value[Any]) -> None:
        if self.static_offsets.count(DYNAMIC) > len(self.dynamic_offsets):
            raise self.error("has 'static_offsets' that do not fit its operands")
        if len(self.static_offsets) != indexed.type.rank:
            wanted = count(indexed.type.rank, "offset")
            raise self.error(f"needs {wanted} into {indexed.type}, not {len(self.static_offsets)}")
        for offset in map(known, self.offsets):
            if offset is not None and offset < 0:
                raise self.error(f"is out of bounds: the offset {offset} is negative")


class Alloc(Allocation, name="tile.alloc"):
    """A buffer whose contents are undefined. `addr` pins its byte address; other buffers are
    planned around it. It takes its rows times the bytes of a row rounded up to 32."""

    result = Result(BufType)
    addr = Attribute(int, None)
    syntax = "attr-dict : type($result)"
    level = Level.TILE

    @property
    def address(self) -> int | None:
        return self.addr

    def place(self, address: int) -> None:
        self.addr = address

    def verify(self) -> None:
        require_static(self, self.result)
        if (size := self.result.type.nbytes) > _MOST_BYTES:
            raise self.error(f"needs {size} bytes, far more than any on-chip memory has")
        if self.addr is not None and self.addr < 0:
            raise self.error(f"has the negative address {self.addr}")
        if self.addr is not None and self.addr % BLOCK_BYTES:
            raise self.error(f"is misaligned: address {self.addr} is not 32-byte aligned")


class Slice(Indexed, interfaces.View, name="tile.slice"):
    """A region of a buffer. It starts at the element offsets, one per axis of the source, and has
    the extents of the result. A result of rank 1 is a part of one row. Its rows lie as far apart
    as those of the source. Each `?` of the result takes its extent from a second list, as in
    `tile.slice %b[0, 0] [%rows] : !tile.buf<8x64xf32, ub> -> !tile.buf<?x64xf32, ub>`."""

    source = Operand(BufType)
    dynamic_offsets = Operands(index)
    result = Result(BufType)
    pure = True
    may_trap = True

    @property
    def origin(self) -> tuple[Index, Index]:
        """The row and the column of the source at which it starts."""
        *rows, column = self.offsets
        return rows[0] if rows else 0, column

    @property
    def extents(self) -> tuple[Index, Index]:
        """How many rows and columns it has."""
        type, sizes = (
            self.result.type,
            dict(zip(self.result.type.open_axes, self.sizes, strict=True)),
        )
        *rows, cols = (sizes.get(axis, extent) for axis, extent in enumerate(type.shape))
        return rows[0] if rows else 1, cols

    def offset(self) -> Offset:
        steps = (geometry(self.source).pitch, self.source.type.element.size)
        constant, terms = 0, []
        for offset, step in zip(self.origin, steps, strict=True):
            if (number := known(offset)) is not None:
                constant += number * step
            elif isinstance(offset, Value):
                terms.append((offset, step))
        return Offset(constant, terms)

    def footprint(self) -> Footprint | None:
        return None if self.sizes else geometry(self.result).footprint

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        self._verify_offsets(self.source)
        if (source.element, source.space) != (result.element, result.space):
            raise self.error(f"cannot change the element type or the space: {source} to {result}")
        if len(self.sizes) != len(result.open_axes):
            example = f"{self.source}[{', '.join('0' * source.rank)}] [%n]"
            raise self.error(
                f"needs a size for each '?' of {result}, but has {len(self.sizes)}; "
                f"the sizes follow the offsets, as in '{example}'"
            )
        limits = (1, *largest_shape(self.source))[-2:]
        axes = zip(("rows", "columns"), self.origin, self.extents, limits, strict=True)
        for noun, offset, size, limit in axes:
            start, extent = known(offset) or 0, known(size) or 0
            if extent < 0 or start + extent > limit:
                noun = "elements" if source.rank == 1 and noun == "columns" else noun
                raise self.error(
                    f"is out of bounds: it takes {noun} {start} to {start + extent} of {source}"
                )
        for user in self.result.users:
            # Its type does not show its pitch, so only the ops that can see the slice may use it.
            if not (user.has_effects or isinstance(user, interfaces.View)):
                error = self.error(f"cannot be passed through '{user.name}'; pass its offsets")
                raise error.note(user.loc, "it is used here")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        source, offsets = parser.operand(), cls._parse_offsets(parser)
        attrs = parser.optional_dictionary()
        parser.expect(":")
        parser.types_of([source])
        parser.expect("->")
        return cls._parsed(parser, offsets, attrs, source=source, result=parser.type())

    def print(self, printer: Printer) -> str:
        head = f" {printer.value(self.source)}{self._spell_offsets(printer)}"
        return f"{head}{self._spell_attrs(printer)} : {self.source.type} -> {self.result.type}"


class View(interfaces.View, name="tile.view"):
    """The bytes of a buffer from `offset` on, seen as a whole buffer of another type. Nothing is
    converted or copied."""

    source = Operand(BufferType)
    result = Result(BufferType)
    byte_offset = Attribute(int, 0, key="offset")
    syntax = "$source attr-dict : type($source) -> type($result)"
    pure = True

    def offset(self) -> Offset:
        return Offset(self.byte_offset)

    def footprint(self) -> Footprint:
        result = self.result.type
        if isinstance(result, BufType):
            return geometry(self.result).footprint
        return Footprint(1, result.nbytes, result.nbytes)

    def resolve(self, address: int) -> None:
        if not isinstance(self.result.type, BufType):
            definition = OPS.find("pto.alloc_tile")
            assert definition is not None and issubclass(definition, Allocation)
            allocation = Builder.before(self).insert(definition(result=self.result.type))
            allocation.place(address)
            allocation.results[0].hint = self.result.hint
            self.replace_with(*allocation.results)

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        require_static(self, self.source, self.result)
        if source.space is not result.space:
            raise self.error(f"cannot change the space from {source.space} to {result.space}")
        available = geometry(self.source).reach if isinstance(source, BufType) else source.nbytes
        start, end = self.byte_offset, self.byte_offset + self.footprint().span
        if start < 0 or end > available:
            raise self.error(f"is out of bounds: it takes bytes {start} to {end} of {available}")


class Discard(Op, name="tile.discard"):
    """Says that what a buffer holds will not be read again, and runs no instruction. A lowering
    puts it ahead of the partial writes that one whole write became. `plan-memory` erases it."""

    buffer = Operand(BufferType)
    syntax = "$buffer attr-dict : type($buffer)"


class Geometry(NamedTuple):
    """Where the elements of a `!tile.buf` value lie."""

    type: BufType
    #: The bytes from the start of one row to the start of the next: a multiple of 32.
    pitch: int
    #: Whether the bytes after each row, up to the next multiple of 32, hold no other element, so
    #: that an op which writes this value may overwrite them.
    owns_padding: bool

    @property
    def stride(self) -> int:
        """The pitch in elements."""
        return self.pitch // self.type.element.size

    @property
    def footprint(self) -> Footprint:
        """Its rows, with the padding that it owns."""
        row_bytes = self.type.row_bytes
        row_bytes = min(align_up(row_bytes), self.pitch) if self.owns_padding else row_bytes
        return Footprint(self.type.rows, row_bytes, self.pitch)

    @property
    def reach(self) -> int:
        """The bytes from its start to the end of its last row, with the padding that it owns."""
        return self.footprint.span

    @property
    def is_packed(self) -> bool:
        """Whether its rows lie as close together as blocks allow."""
        return self.type.rows <= 1 or self.pitch == align_up(self.type.row_bytes)

    @property
    def is_whole(self) -> bool:
        """Whether it is laid out as an allocation of its type is: `type.nbytes` bytes of its own."""
        return self.is_packed and self.owns_padding

    @property
    def is_dense(self) -> bool:
        """Whether its elements follow each other with no gap."""
        return self.type.rows <= 1 or self.pitch == self.type.row_bytes


def geometry(value: Value[Any]) -> Geometry:
    """How the rows of a buffer or a slice lie in memory.

    A slice has the pitch of the buffer that it is cut from. Any other value has its type's.
    """
    type: BufType = value.type
    ends_row = True
    while isinstance(piece := value.owner, Slice):
        column = known(piece.origin[1])
        spare = piece.source.type.cols - value.type.cols
        is_open = value.type.rank - 1 in value.type.open_axes
        ends_row = ends_row and spare in (0, column) and not is_open
        value = piece.source
    if isinstance(view := value.owner, View) and isinstance(view.source.type, BufType):
        room = geometry(view.source).reach - view.byte_offset
        ends_row = ends_row and value.type.nbytes <= room
    owns_padding = ends_row or type.row_bytes % BLOCK_BYTES == 0
    return Geometry(type, align_up(value.type.row_bytes), owns_padding)


def start_of(value: Value[Any]) -> tuple[Value[Any], Offset]:
    """The value that a chain of slices and views starts from, and the bytes from there to here."""
    constant, terms = 0, list[tuple[Value, int]]()
    while isinstance(view := value.owner, Slice | View):
        offset = view.offset()
        constant += offset.constant
        terms += offset.terms
        value = view.viewed
    return value, Offset(constant, terms)


def largest_shape(value: Value[Any]) -> tuple[int, ...]:
    """The shape of a buffer, with each `?` as large as the source of the slice allows."""
    type, piece = value.type, value.owner
    if not (type.open_axes and isinstance(piece, Slice)):
        return tuple(type.shape)
    limits = (1, *largest_shape(piece.source))[-2:]
    room = [limit - (known(at) or 0) for limit, at in zip(limits, piece.origin, strict=True)]
    pairs = enumerate(zip(type.shape, room[-type.rank :], strict=True))
    return tuple(most if axis in type.open_axes else extent for axis, (extent, most) in pairs)


def row_and_column(numbers: Sequence[Index], row: int = 0) -> tuple[Index, Index]:
    """A number for each axis of a buffer, as those of its rows and columns. Rank 1 has `row`."""
    return numbers[0] if len(numbers) == 2 else row, numbers[-1]


def is_open(value: Value[Any]) -> bool:
    """Whether it is a buffer with an extent that is known only at run time."""
    return isinstance(value.type, BufType) and bool(value.type.open_axes)


def require_static(op: Op, *values: Value[Any]) -> None:
    for value in filter(is_open, values):
        raise op.error(f"needs a static shape, not {value.type}")


def require_usable(op: Op, value: Value[Any], role: str, *, may_be_open: bool = False) -> None:
    """Refuses a buffer in the wrong memory, or that is known to start inside a 32-byte block."""
    space = value.type.space
    if not (may_be_open and isinstance(value.owner, Slice) and space is Space.UB):
        require_static(op, value)
    if space not in (spaces := op.spaces_for(value) if isinstance(op, PipeOp) else [Space.UB]):
        wanted = one_of(each.name for each in spaces)
        raise op.error(f"needs its {role} in {wanted}, but {value} is in {space}")
    _, offset = start_of(value)
    if offset.constant % BLOCK_BYTES and all(step % BLOCK_BYTES == 0 for _, step in offset.terms):
        error = op.error(
            f"has a misaligned {role}: {value} starts {offset.constant % BLOCK_BYTES} bytes past "
            "a 32-byte boundary, and must be 32-byte aligned"
        )
        raise error.note(value.loc, "it is defined here")
