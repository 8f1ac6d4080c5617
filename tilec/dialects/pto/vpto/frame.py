"""What surrounds vector code: pointers, copies between GM and UB, scopes and their ordering."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple

from tilec.arch import Pipe, Space
from tilec.dialects.interfaces import BufferType, Offset, PipeOp, SyncOp, View
from tilec.dialects.module import Level
from tilec.dialects.pto.common import PtrType, QuotedEnum
from tilec.dialects.pto.manual import parse_pipe_of_kind
from tilec.dialects.pto.vpto.types import GM_POINTER, UB_POINTER
from tilec.ir import (
    READ,
    UPDATE,
    Attribute,
    Effect,
    FlagAttribute,
    IntegersAttribute,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Parser,
    Printer,
    Region,
    Result,
    Value,
    dialect_attribute,
)
from tilec.ir.types import (
    FloatType,
    IntegerLike,
    IntegerType,
    i64,
    spell_signature,
    spell_types,
)

BUFFER_IDS = 32
#: The most rows that one call copies.
MOST_ROWS = 4095

#: On a function: a vector scope calls it.
IN_SCOPE = dialect_attribute("tile.in_scope", FlagAttribute())
#: On a loop that the hardware's counter serves: its least and its greatest number of trips.
TRIPS = dialect_attribute("tile.trips", IntegersAttribute(()))
#: On a copy: it may have more than `MOST_ROWS` rows.
LONG_COPY = dialect_attribute("tile.long_copy", FlagAttribute())


class CastPtr(Op, name="pto.castptr"):
    """Turns a byte address into a pointer, a pointer into its address, or a pointer into one to
    other elements of the same memory."""

    source = Operand((PtrType, IntegerType))
    result = Result((PtrType, IntegerType))
    syntax = "$source attr-dict : type($source) -> type($result)"
    level = Level.VPTO
    pure = True

    def verify(self) -> None:
        types = self.source.type, self.result.type
        spaces = [type.space for type in types if isinstance(type, PtrType)]
        if not spaces:
            raise self.error("needs a pointer on one side")
        if spaces[0] is not spaces[-1]:
            raise self.error(f"cannot turn a pointer into {spaces[0]} into one into {spaces[1]}")


class TileBufAddr(View, name="pto.tile_buf_addr"):
    """A pointer to the first element of a tile. What is accessed through it must start inside
    that tile."""

    tile = Operand(BufferType)
    result: Result[PtrType] = Result(PtrType)
    syntax = "$tile attr-dict : type($tile) -> type($result)"
    level = Level.VPTO
    pure = True

    def offset(self) -> Offset:
        return Offset()

    def verify(self) -> None:
        tile = self.tile.type
        if tile.space is not self.result.type.space:
            raise self.error(f"gives {self.result.type}, but {self.tile} is in {tile.space.name}")
        if self.result.type.element is not tile.element:
            raise self.error(
                f"must give a pointer to {tile.element}, not {self.result.type}; "
                "'pto.castptr' changes the element type"
            )


class Repeat(NamedTuple):
    """One level of a copy: how often it runs, and the bytes from each start to the next."""

    times: Value[Any]
    source_stride: Value[Any]
    destination_stride: Value[Any]


class Bursts(PipeOp):
    """The form of a copy of rows. `nburst` repeats the row, and each `loop` what precedes it."""

    level = Level.VPTO
    #: The operand fields that are written ahead of `nburst`.
    _leading: ClassVar[tuple[str, ...]]

    source: Operand[Any]
    destination: Operand[Any]
    length: Operand[Any]
    rows: Operand[Any]
    source_stride: Operand[Any]
    destination_stride: Operand[Any]
    loop_counts: Operands[Any]
    loop_source_strides: Operands[Any]
    loop_destination_strides: Operands[Any]

    @property
    def repeats(self) -> list[Repeat]:
        """The rows, then the loops from the innermost out."""
        strides = self.loop_source_strides, self.loop_destination_strides
        loops = map(Repeat, self.loop_counts, *strides)
        return [Repeat(self.rows, self.source_stride, self.destination_stride), *loops]

    def verify(self) -> None:
        groups = self.loop_counts, self.loop_source_strides, self.loop_destination_strides
        if len({len(group) for group in groups}) > 1:
            raise self.error("needs a count and two strides for each loop")

    def _clauses(self) -> list[tuple[str, Sequence[Value]]]:
        """The keyword and the operands of each part of the custom form."""
        rows, *loops = self.repeats
        leading = [getattr(self, name) for name in self._leading]
        return [("", leading), ("nburst", rows), *(("loop", each) for each in loops)]

    def print(self, printer: Printer) -> str:
        clauses = [(word, values) for word, values in self._clauses() if values]
        lists = [(word, printer.values(values)) for word, values in clauses]
        text = " ".join(f"{word}({items})" if word else items for word, items in lists)
        types = ", ".join(
            _type_keyword(word) + spell_types(value.type for value in values)
            for word, values in clauses
        )
        return f" {text}{printer.dictionary(self)} : {types}"

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        clauses: list[tuple[str, list[Value]]] = []
        groups: dict[str, list[Value]] = {name: [] for name in cls.fields}

        def clause(word: str, *names: str, sizes: Sequence[int] = ()) -> None:
            start = parser.position
            values = parser.enclosed("(", parser.operand, ")") if word else parser.operands()
            if len(values) not in (sizes or [len(names)]):
                wanted = ", ".join(name.replace("_", " ") for name in names)
                raise parser.error(f"expected these operands: {wanted}", start)
            clauses.append((word, values))
            for name, value in zip(names, values, strict=False):
                groups[name].append(value)

        clause("", *cls._leading)
        parser.expect("nburst")
        clause("nburst", "rows", "source_stride", "destination_stride")
        if "cache" in cls.fields and "cache" not in cls._leading and parser.accept("l2_cache_ctl"):
            clause("l2_cache_ctl", "cache")
        while parser.accept("loop"):
            clause("loop", "loop_counts", "loop_source_strides", "loop_destination_strides")
        if "pad_value" in cls.fields and parser.accept("pad"):
            clause("pad", "pad_value", "left_padding", "right_padding", sizes=(1, 3))
        attrs = parser.optional_dictionary()
        for number, (word, values) in enumerate(clauses):
            parser.expect("," if number else ":")
            if _type_keyword(word):
                parser.expect(word)
            parser.types_of(values)
        ordered = [groups[field.name] for field in cls.operand_fields]
        operands = [value for group in ordered for value in group]
        return cls.create(operands, (), attrs, (), parser.loc, (0, *accumulate(map(len, ordered))))


def _type_keyword(word: str) -> str:
    return f"{word} " if word in ("loop", "pad") else ""


class Copy(Bursts):
    """A copy between GM and UB, whose length and strides count bytes."""

    cache: Any

    def overflow(self, known: Callable[[Value[Any]], int | None]) -> str | None:
        """Says which operand does not fit its field of the instruction, of those whose number is
        `known`. The chip would drop the high bits, or take them for the next field."""
        fields = [("a length", self.length, 21), ("a cache hint", self.cache, 4)]
        for level, (times, *strides) in enumerate(self.repeats):
            fields.append(("a loop count", times, 21) if level else ("a row count", times, 16))
            if known(times) not in (0, 1):  # Otherwise no stride is taken.
                for side, stride in zip((self.source, self.destination), strides, strict=True):
                    bits = 40 if side.type.space is Space.GM else 21
                    fields.append((f"a stride in {side.type.space.name}", stride, bits))
        for noun, operand, bits in fields:
            if operand and (number := known(operand)) and number >> bits:
                return f"has {noun} of {number}, but the chip takes 0 to {(1 << bits) - 1}"
        return None


class MteGmUb(Copy, name="pto.mte_gm_ub"):
    """Copies rows of `length` bytes from GM to UB, where each starts on a 32-byte boundary.

    `nburst(rows, source stride, destination stride)` has strides in bytes from start to start, and
    each `loop(...)` repeats what precedes it. `pad(value, left, right)` puts that many elements
    around each row, and fills up its last block.
    """

    source = Operand(GM_POINTER, READ)
    destination = Operand(UB_POINTER, UPDATE)
    cache = Operand(i64)
    length = Operand(i64)
    rows = Operand(i64)
    source_stride = Operand(i64)
    destination_stride = Operand(i64)
    loop_counts = Operands(i64)
    loop_source_strides = Operands(i64)
    loop_destination_strides = Operands(i64)
    pad_value = OptionalOperand((IntegerType, FloatType))
    left_padding = OptionalOperand(i64)
    right_padding = OptionalOperand(i64)
    pipe = Pipe.MTE2
    _leading = ("source", "destination", "cache", "length")

    def _clauses(self) -> list[tuple[str, Sequence[Value]]]:
        padding = self.pad_value, self.left_padding, self.right_padding
        return [*super()._clauses(), ("pad", [value for value in padding if value])]

    def verify(self) -> None:
        super().verify()
        if len(self._clauses()[-1][1]) not in ((1, 3) if self.pad_value else (0,)):
            raise self.error("pads with a value, or with a value and two counts")
        if self.pad_value and self.pad_value.type.width not in (8, 16, 32):
            raise self.error(f"pads with 8, 16 or 32 bits, not with {self.pad_value.type}")


class MteUbGm(Copy, name="pto.mte_ub_gm"):
    """Copies rows of `length` bytes from UB, where each starts on a 32-byte boundary, to GM.

    `nburst` and `loop` are those of `pto.mte_gm_ub`.
    """

    source = Operand(UB_POINTER, READ)
    destination = Operand(GM_POINTER, UPDATE)
    length = Operand(i64)
    rows = Operand(i64)
    source_stride = Operand(i64)
    destination_stride = Operand(i64)
    cache = OptionalOperand(i64)
    loop_counts = Operands(i64)
    loop_source_strides = Operands(i64)
    loop_destination_strides = Operands(i64)
    pipe = Pipe.MTE3
    _leading = ("source", "destination", "length")

    def _clauses(self) -> list[tuple[str, Sequence[Value]]]:
        leading, rows, *loops = super()._clauses()
        return [leading, rows, ("l2_cache_ctl", [self.cache] if self.cache else []), *loops]


class Scope(PipeOp):
    """A region that the vector unit runs as one function. Its end orders no memory access.

    To the memory passes it is one op of the vector pipe, with the effects of the ops inside it.
    """

    body = Region()
    level = Level.VPTO
    transparent = True

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        return [pair for op in self.steps() if not op.regions for pair in op.effects()]

    def verify(self) -> None:
        if self.parent_op and (outer := self.parent_op.enclosing(Scope)):
            raise self.error("cannot stand in another vector scope").note(
                outer.loc, "it starts here"
            )
        if [each.type for each in self.body.args] != [each.type for each in self.operands]:
            raise self.error("needs a block argument for each value that it captures, and no other")


class VecScope(Scope, name="pto.vecscope"):
    """The extent of one vector function. Registers do not live beyond it."""

    syntax = "$body attr-dict"


class StrictVecScope(Scope, name="pto.strict_vecscope"):
    """A `pto.vecscope` that sees only what it captures, as the arguments of its block."""

    captures = Operands()
    isolated = True

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        captures = parser.enclosed("(", parser.operand, ")")
        body = parser.region(isolated=True)
        attrs = parser.optional_dictionary()
        parser.expect(":")
        return cls.create(
            captures, parser.signature_of(captures).outputs, attrs, [body], parser.loc
        )

    def print(self, printer: Printer) -> str:
        signature = spell_signature([each.type for each in self.captures], ())
        text = f"({printer.values(self.captures)}) {printer.region(self.body)}"
        return f"{text}{printer.dictionary(self)} : {signature}"


#: The orders that the vector unit does not keep by itself: earlier access, then later access.
STORE_LOAD, LOAD_STORE, STORE_STORE = HAZARDS = ("VST_VLD", "VLD_VST", "VST_VST")
_SCALAR_BARRIERS = ("VS_ALL", "VST_LD", "VLD_ST", "VST_ST", "SV_ALL", "ST_VLD", "LD_VST", "ST_VST")


class MemBar(Op, name="pto.mem_bar"):
    """Makes later accesses of one kind to UB wait for earlier ones: `"VST_VLD"` makes vector loads
    wait for vector stores. `"VV_ALL"` is `"VST_VLD"`, `"VLD_VST"` and `"VST_VST"` together."""

    kind = QuotedEnum("#pto.membar<{}>", ("VV_ALL", *HAZARDS, *_SCALAR_BARRIERS))
    syntax = "$kind"
    level = Level.VPTO

    @property
    def hazards(self) -> tuple[str, ...]:
        """Those of `HAZARDS` that it resolves."""
        return tuple(each for each in HAZARDS if self.kind in (each, "VV_ALL"))


class BufferSync(SyncOp):
    """A buffer id is a lock that passes from pipe to pipe, in program order."""

    op_type = QuotedEnum("#pto.pipe<{}>", [pipe.value for pipe in Pipe if pipe is not Pipe.ALL])
    mode = Attribute(int, 0, choices=[0])
    level = Level.VPTO
    acquires: ClassVar[bool]

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        """`[<TLOAD>, 0]` names the pipe by a kind of op that it runs."""
        if not parser.accept("["):
            return parser.formatted(cls)
        attrs = {"op_type": cls.attribute_fields["op_type"].encode(parse_pipe_of_kind(parser))}
        parser.expect(",")
        if not (operands := parser.operands()):
            attrs["buf_id"] = parser.integer()
        if parser.accept(","):
            attrs["mode"] = parser.integer()
        parser.expect("]")
        return cls.create(operands, attrs=parser.optional_dictionary(attrs), loc=parser.loc)


class _FixedBufferSync(BufferSync):
    buf_id = Attribute(int)
    syntax = "$op_type, $buf_id{, $mode}"

    def verify(self) -> None:
        if not 0 <= self.buf_id < BUFFER_IDS:
            raise self.error(f"has the id {self.buf_id}, but ids are 0 to {BUFFER_IDS - 1}")


class _DynamicBufferSync(BufferSync):
    buf_id = Operand(IntegerLike)
    syntax = "$op_type, $buf_id{, $mode}"


class GetBuf(_FixedBufferSync, name="pto.get_buf"):
    """Blocks a pipe until the pipe that last held the buffer id has released it."""

    acquires = True


class RlsBuf(_FixedBufferSync, name="pto.rls_buf"):
    """Releases the buffer id once the pipe's earlier ops are done."""

    acquires = False


class GetBufDyn(_DynamicBufferSync, name="pto.get_buf_dyn"):
    """`pto.get_buf` for an id that is computed."""

    acquires = True


class RlsBufDyn(_DynamicBufferSync, name="pto.rls_buf_dyn"):
    """`pto.rls_buf` for an id that is computed."""

    acquires = False
