"""Logical loads and stores. Offsets and strides count elements, and need no alignment."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from itertools import accumulate
from typing import Any, ClassVar

from tilec.arch import Space
from tilec.dialects.interfaces import PipeOp
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.vmi.base import VmiOp, is_integer, plain, pmode_attribute, vectors_of
from tilec.dialects.pto.vmi.casts import PAIRS
from tilec.dialects.pto.vmi.types import MaskType, VectorType
from tilec.ir import (
    READ,
    WRITE,
    Attribute,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Parser,
    Printer,
    Result,
    Results,
    Value,
)
from tilec.ir.diagnostics import count
from tilec.ir.types import IndexType, IntegerLike, ScalarType, i16, i32, i64, spell_types

_OFFSET = (IndexType, i32, i64)
_INDICES = vectors_of("16- or 32-bit integers", lambda each: is_integer(each) and each.width > 8)


class Mode(Enum):
    """Which element, counted from the offset, belongs to lane i. A group has S lanes."""

    #: i
    DENSE = auto()
    #: (i / S) * stride + i % S
    ROWS = auto()
    #: (i / S) * stride
    BROADCAST = auto()
    #: 2i for the first vector, and 2i + 1 for the second
    PAIRS = auto()
    #: Block b of the vector is block `repeat_stride + b * block_stride`
    BLOCKS = auto()
    #: The number of active lanes before i
    COMPACT = auto()
    #: indices[i]
    INDEXED = auto()


class NewerPrinter(Printer):
    """Prints `vload` and `vstore` with the offset's type, as newer releases of PTOAS read them."""


class Access(VmiOp, PipeOp):
    """Moves lanes between vectors and UB."""

    fixed_mode: ClassVar[Mode] = Mode.DENSE
    #: Indices count bytes and not elements.
    counts_bytes: ClassVar[bool] = False

    @property
    def mode(self) -> Mode:
        return self.fixed_mode

    @property
    def base(self) -> Value[PtrType]:
        pointer: Value[PtrType] = self.optional("pointer")
        return pointer

    @property
    def vectors(self) -> Sequence[Value[VectorType]]:
        """What it loads or stores."""
        raise NotImplementedError

    @property
    def may_convert(self) -> bool:
        """Whether memory may hold narrower elements than the vector."""
        return False

    def verify(self) -> None:
        pointer, vectors = self.base, self.vectors
        if pointer.type.space is not Space.UB:
            raise self.error(f"needs a pointer into ub, but {pointer} is {pointer.type}")
        wanted = 2 if self.mode is Mode.PAIRS else 1
        if len(vectors) != wanted:
            raise self.error(f"moves {count(wanted, 'vector')} in this mode, not {len(vectors)}")
        self.require_same_lanes(self.logical_values())
        self.require_groups(self.groups, vectors[0])
        converts = self.may_convert and pointer.type.element.size < vectors[0].type.size
        self.require_same_elements(
            [None if converts else pointer, *vectors, self.optional("passthru")]
        )


class Read(Access):
    """A lane that the mask leaves out reads nothing, and is 0 or that of `passthru`."""

    pointer = Operand(PtrType, READ)
    removable = True

    @property
    def vectors(self) -> Sequence[Value[VectorType]]:
        return self.results


class Write(Access):
    """A lane that the mask leaves out leaves memory untouched."""

    @property
    def vectors(self) -> Sequence[Value[VectorType]]:
        return self.operands[: self.operands.index(self.base)]

    @property
    def may_convert(self) -> bool:
        elements: list[ScalarType] = [self.base.type.element, self.vectors[0].type.element]
        return self.mode is Mode.ROWS and all(map(is_integer, elements))


class _Unified(Access):
    """The mode follows from the attributes and from the operands after the offset."""

    group = Attribute(int, None)
    pmode = pmode_attribute()

    @property
    def mode(self) -> Mode:
        dist_mode = self.optional("dist_mode")
        if dist_mode in ("brc", "dintlv", "intlv"):
            return Mode.BROADCAST if dist_mode == "brc" else Mode.PAIRS
        if self.optional("block_stride"):
            return Mode.BLOCKS
        return Mode.DENSE if self.group is None else Mode.ROWS

    def verify(self) -> None:
        if (self.group is None) != (self.optional("stride") is None):
            raise self.error("takes a stride exactly when it has a 'group'")
        dist_mode, blocks = self.optional("dist_mode"), self.optional("block_stride")
        if self.group is not None and dist_mode not in ("continuous", "brc"):
            raise self.error(f"cannot have both a 'group' and the dist_mode \"{dist_mode}\"")
        if blocks and (self.group is not None or dist_mode != "continuous"):
            raise self.error("cannot have a block stride with a 'group' or a 'dist_mode'")
        if self.group is not None and self.optional("mask"):
            raise self.error("cannot have both a 'group' and a mask")
        if self.optional("repeat_stride") and not blocks:
            raise self.error("takes a repeat stride only after a block stride")
        super().verify()

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        return _parse_access(cls, parser)

    def print(self, printer: Printer) -> str:
        split = self.operands.index(self.base) + 1
        front, (offset, *extra) = self.operands[:split], self.operands[split:]
        typed = [*front, offset] if isinstance(printer, NewerPrinter) else [*front]
        typed += [each for each in extra if isinstance(each.type, MaskType)]
        text = f" {printer.values(front)}[{printer.value(offset)}]"
        text += "".join(f", {printer.value(each)}" for each in extra)
        text += f"{printer.dictionary(self)} : {spell_types(each.type for each in typed)}"
        results = spell_types(each.type for each in self.results)
        return f"{text} -> {results}" if results else text


def _parse_access(cls: type[Access], parser: Parser) -> Op:
    """`values, pointer[offset], strides, mask`, where the types after the pointer's are optional."""
    *values, pointer = parser.separated(parser.operand)
    parser.expect("[")
    offset = parser.operand()
    parser.expect("]")
    extra = parser.operands() if parser.accept(",") else []
    attrs = parser.optional_dictionary()
    parser.expect(":")
    parser.types_of([*values, pointer])
    _skip_types(parser, [offset, *extra])
    outputs = []
    if issubclass(cls, Read):
        parser.expect("->")
        outputs = parser.result_types() if parser.peek() == "(" else parser.types()
    stored = "value" if "value" in cls.fields else "values"
    given = {stored: values, "pointer": [pointer], "offset": [offset]}
    given["mask"] = [extra.pop()] if extra and isinstance(extra[-1].type, MaskType) else []
    if extra and ("group" in attrs or (len(extra) == 1 and extra[0].type is not i16)):
        given["stride"] = [extra.pop(0)]
    given["block_stride"], given["repeat_stride"] = extra[:1], extra[1:]
    groups = [given.pop(field.name, []) for field in cls.operand_fields]
    for name in (name for name, left in given.items() if left):
        raise parser.error(f"'{cls.name}' takes no {name}", 0)
    operands = [operand for group in groups for operand in group]
    bounds = (0, *accumulate(map(len, groups)))
    return cls.create(operands, outputs, attrs, (), parser.loc, bounds)


def _skip_types(parser: Parser, values: Sequence[Value[Any]]) -> None:
    """Reads the types of any of `values`, in order: each generation of the syntax lists others."""
    remaining = iter(values)
    while parser.accept(","):
        start, written = parser.position, parser.type()
        if not any(value.type is written for value in remaining):
            raise parser.error(f"no operand is left that has the type {written}", start)


class VLoad(_Unified, Read, name="pto.vmi.vload"):
    """pointer[offset + i], unless a mode says otherwise.

    With `group`, each group is a row that starts `stride` elements after the one before. "brc" fills
    each group with the first element of its row. "dintlv" gives the even and the odd elements.
    "unpack" widens narrower elements. With a block stride, block b of the result is block
    `repeat_stride + b * block_stride`.
    """

    offset = Operand(_OFFSET)
    stride = OptionalOperand(IntegerLike)
    block_stride = OptionalOperand(i16)
    repeat_stride = OptionalOperand(i16)
    dist_mode = Attribute(str, "continuous", choices=("continuous", "unpack", "dintlv", "brc"))
    outputs = Results(VectorType)

    @property
    def may_convert(self) -> bool:
        elements: list[ScalarType] = [self.base.type.element, self.vectors[0].type.element]
        is_number = all(map(is_integer, elements)) or not any(map(is_integer, elements))
        return self.dist_mode == "unpack" and is_number and not PAIRS.keys() & elements


class VStore(_Unified, Write, name="pto.vmi.vstore"):
    """pointer[offset + i] = value[i] for the active lanes, unless a mode says otherwise.

    The modes undo those of `vload`. With `group`, integers may be stored as their low bytes.
    """

    values = Operands(VectorType)
    pointer = Operand(PtrType, WRITE)
    offset = Operand(_OFFSET)
    stride = OptionalOperand(IntegerLike)
    block_stride = OptionalOperand(i16)
    repeat_stride = OptionalOperand(i16)
    mask = OptionalOperand(MaskType)
    dist_mode = Attribute(str, "continuous", choices=("continuous", "dintlv", "intlv"))


class _Load(Read):
    offset = Operand(_OFFSET)
    result = Result(VectorType)
    syntax = "$pointer[$offset] attr-dict : type($pointer) -> type($result)"


class Load(_Load, name="pto.vmi.load"):
    """pointer[offset + i]"""


class DeinterleaveLoad(_Load, name="pto.vmi.deinterleave_load"):
    """pointer[offset + 2i], and pointer[offset + 2i + 1]"""

    odd = Result(VectorType)
    syntax = f"{_Load.syntax}, type($odd)"
    fixed_mode = Mode.PAIRS


class GroupLoad(_Load, name="pto.vmi.group_load"):
    """Lane j of group g is pointer[offset + g * stride + j]."""

    stride = Operand(IntegerLike)
    group = Attribute(int, key="num_groups")
    syntax = "$pointer[$offset], $stride attr-dict : type($pointer) -> type($result)"
    fixed_mode = Mode.ROWS


class GroupSlotLoad(GroupLoad, name="pto.vmi.group_slot_load"):
    """Lane g is pointer[offset + g * stride]."""

    def verify(self) -> None:
        super().verify()
        self.require_lanes(self.result, self.group)


class GroupBroadcastLoad(GroupLoad, name="pto.vmi.group_broadcast_load"):
    """Every lane of group g is pointer[offset + g * stride]."""

    fixed_mode = Mode.BROADCAST


class StrideLoad(_Load, name="pto.vmi.stride_load"):
    """Block b is block `repeat_stride + b * block_stride` from the offset."""

    block_stride = Operand(i16)
    repeat_stride = Operand(i16)
    mask = Operand(MaskType)
    syntax = plain("pointer[offset]", "block_stride", "repeat_stride", "mask")
    fixed_mode = Mode.BLOCKS


class MaskedLoad(_Load, name="pto.vmi.masked_load"):
    """pointer[offset + i] in the active lanes, and `passthru` in the others"""

    mask = Operand(MaskType)
    passthru = Operand(VectorType)
    syntax = plain("pointer[offset]", "mask", "passthru")


class ExpandLoad(MaskedLoad, name="pto.vmi.expand_load"):
    """Consecutive elements in the active lanes, and `passthru` in the others"""

    fixed_mode = Mode.COMPACT


class _Gather(Read):
    indices = Operand(_INDICES)
    mask = Operand(MaskType)
    result = Result(VectorType)
    fixed_mode = Mode.INDEXED


class Gather(_Gather, name="pto.vmi.gather"):
    """pointer[indices[i]] in the active lanes, and `passthru` in the others"""

    passthru = Operand(VectorType)
    syntax = plain("pointer", "indices", "mask", "passthru").replace(", $indices", "[$indices]")


class VGather(_Gather, name="pto.vmi.vgather"):
    """pointer[indices[i]] in the active lanes, and 0 in the others. Indices are unsigned."""

    pmode = pmode_attribute()
    syntax = plain("pointer", "indices", "mask")


class VGatherB(VGather, name="pto.vmi.vgatherb"):
    """As `vgather`, but each index counts bytes, and is rounded down to a whole element."""

    counts_bytes = True


class _Store(Write):
    value = Operand(VectorType)
    pointer = Operand(PtrType, WRITE)


class Store(_Store, name="pto.vmi.store"):
    """pointer[offset + i] = value[i]"""

    offset = Operand(_OFFSET)
    syntax = "$value, $pointer[$offset] attr-dict : type($value), type($pointer)"


class MaskedStore(Store, name="pto.vmi.masked_store"):
    """pointer[offset + i] = value[i] for the active lanes"""

    mask = Operand(MaskType)
    syntax = plain("value", "pointer[offset]", "mask", results="")


class CompressStore(MaskedStore, name="pto.vmi.compress_store"):
    """Stores the active lanes one after the other."""

    fixed_mode = Mode.COMPACT


class GroupStore(Store, name="pto.vmi.group_store"):
    """Lane j of group g goes to pointer[offset + g * stride + j]. Integers may be stored as their
    low bytes."""

    stride = Operand(IntegerLike)
    group = Attribute(int, key="num_groups")
    syntax = "$value, $pointer[$offset], $stride attr-dict : type($value), type($pointer)"
    fixed_mode = Mode.ROWS


class StrideStore(Store, name="pto.vmi.stride_store"):
    """The active lanes of block b go to block `repeat_stride + b * block_stride` from the offset."""

    block_stride = Operand(i16)
    repeat_stride = Operand(i16)
    mask = Operand(MaskType)
    syntax = plain("value", "pointer[offset]", "block_stride", "repeat_stride", "mask", results="")
    fixed_mode = Mode.BLOCKS


class VSstb(Store, name="pto.vmi.vsstb"):
    """The active lanes of block b go to block `b * block_stride` from the offset."""

    block_stride = Operand(i16)
    mask = Operand(MaskType)
    pmode = pmode_attribute()
    syntax = (
        "$value, $pointer[$offset], $block_stride, $mask attr-dict"
        " : type($value), type($pointer), type($mask)"
    )
    fixed_mode = Mode.BLOCKS

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        """PTOAS's manual gives the stride a type, and its parser does not."""
        return _parse_access(cls, parser)


class InterleaveStore(Write, name="pto.vmi.interleave_store"):
    """Stores even[0], odd[0], even[1], odd[1], ..."""

    even = Operand(VectorType)
    odd = Operand(VectorType)
    pointer = Operand(PtrType, WRITE)
    offset = Operand(_OFFSET)
    syntax = "$even, $odd, $pointer[$offset] attr-dict : type($even), type($odd), type($pointer)"
    fixed_mode = Mode.PAIRS


class _Scatter(_Store):
    """Of two lanes with one index, either may be stored."""

    indices = Operand(_INDICES)
    mask = Operand(MaskType)
    fixed_mode = Mode.INDEXED


class Scatter(_Scatter, name="pto.vmi.scatter"):
    """pointer[indices[i]] = value[i] for the active lanes"""

    syntax = plain("value", "pointer", "indices", "mask", results="").replace(
        ", $indices", "[$indices]"
    )


class VScatter(_Scatter, name="pto.vmi.vscatter"):
    """pointer[indices[i]] = value[i] for the active lanes. Indices are unsigned."""

    pmode = pmode_attribute()
    syntax = plain("value", "pointer", "indices", "mask", results="")
