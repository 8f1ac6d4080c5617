"""Loads and stores of masks, and the stores that follow the register AR.

AR counts the bytes that a stream of `pto.vstur` has stored, so that lanes chosen by a mask can be
packed into memory with no scalar knowing how many there were.
"""

from __future__ import annotations

from typing import Any, ClassVar

from tilec.arch import BLOCK_BYTES
from tilec.dialects.arith import constant_int
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.vpto.base import Instruction, Token
from tilec.dialects.pto.vpto.memory import Access, require_same_width
from tilec.dialects.pto.vpto.types import UB_POINTER, MaskType, VRegType, align, b16, b32
from tilec.ir import READ, UPDATE, Operand, Result, Results, Value
from tilec.ir.types import IntegerType, i32, index, ui32

#: The bytes of memory that a mask takes, by its `dist`.
MASK_SPANS = {"NORM": 32, "US": 16, "DS": 64, "PK": 16}


class Packed(Access):
    """An access to `span` bytes that are not the lanes of a register."""

    offset: Operand[Any]
    has_offset = True
    #: Whether the offset is a part of the instruction, and counts alignments instead of bytes.
    is_immediate: ClassVar[bool] = False

    @property
    def span(self) -> int:
        raise NotImplementedError

    @property
    def alignment(self) -> int:
        return min(self.span, BLOCK_BYTES)

    @property
    def advance(self) -> tuple[Value[Any], int]:
        return self.offset, self.alignment if self.is_immediate else 1

    def verify(self) -> None:
        super().verify()
        if self.is_immediate and constant_int(self.offset) is None:
            raise self.error("needs a constant offset")


class MaskAccess(Packed):
    dist: Token

    @property
    def span(self) -> int:
        return MASK_SPANS[self.dist]


class MaskLoad(MaskAccess):
    base = Operand[PtrType](UB_POINTER, READ)
    offset = Operand(index)
    dist = Token(("NORM", "US", "DS"))
    result = Result(MaskType)
    advanced = Results(PtrType)
    syntax = (
        "$base[$offset], $dist attr-dict : type($base), type($offset)"
        " -> type($result){, type($advanced)}"
    )
    removable = True


class Plds(MaskLoad, name="pto.plds"):
    """Loads a mask from `offset` bytes after the base, lowest bit first: 256 bits (`NORM`), 128 bits
    that each count twice (`US`), or every second of 512 bits (`DS`)."""


class Pldi(MaskLoad, name="pto.pldi"):
    """`pto.plds` with a constant offset in units of 32 bytes, or of 16 for `US`."""

    is_immediate = True


class MaskStore(MaskAccess):
    value = Operand(MaskType)
    base = Operand[PtrType](UB_POINTER, UPDATE)
    offset = Operand(index)
    dist = Token(("NORM", "PK"))
    advanced = Results(PtrType)
    syntax = (
        "$value, $base[$offset], $dist attr-dict : type($value), type($base), type($offset)"
        "{ -> type($advanced)}"
    )
    dual_issue = False


class Psts(MaskStore, name="pto.psts"):
    """Stores a mask `offset` bytes after the base: its 256 bits (`NORM`), or every second (`PK`)."""


class Psti(MaskStore, name="pto.psti"):
    """`pto.psts` with a constant offset in units of 32 bytes, or of 16 for `PK`."""

    is_immediate = True


class Pstu(Access, name="pto.pstu"):
    """Adds one bit for each lane of a mask to a stream of unaligned stores, which `pto.vstas` ends.
    It gives the address after those bits."""

    state = Operand(align)
    value = Operand[MaskType]((b16, b32))
    base = Operand[PtrType](UB_POINTER, UPDATE)
    next_state = Result(align)
    following = Result(PtrType)
    syntax = (
        "$state, $value, $base attr-dict : type($state), type($value), type($base)"
        " -> type($next_state), type($following)"
    )
    dual_issue = False
    #: No operand says how far its pointer moves.
    updated = None

    @property
    def span(self) -> int:
        return self.value.type.lanes // 8

    def verify(self) -> None:
        super().verify()
        element, width = self.base.type.element, self.value.type.width
        if not isinstance(element, IntegerType) or element.width != width or element.sign == "s":
            raise self.error(f"needs a pointer to ui{width} for {self.value.type}, not {element}")


class Sprclr(Instruction, name="pto.sprclr"):
    """Sets the register AR to 0."""

    spr = Token(("AR",))
    syntax = "$spr attr-dict"


class CountStore(Packed):
    spr = Token(("AR",))
    base = Operand[PtrType](UB_POINTER, UPDATE)
    offset = Operand(i32)
    advanced = Results(PtrType)
    syntax = "$spr, $base[$offset] attr-dict : type($base), type($offset){ -> type($advanced)}"
    dual_issue = False
    span = 4

    def verify(self) -> None:
        super().verify()
        if self.base.type.element not in (i32, ui32):
            raise self.error(f"needs a pointer to ui32 or i32, not {self.base.type}")
        if self.is_immediate and not -128 <= (constant_int(self.offset) or 0) < 128:
            raise self.error("needs a constant offset that fits a signed 8-bit immediate")


class Sprsts(CountStore, name="pto.sprsts"):
    """Stores the register AR `offset` bytes after the base."""


class Sprsti(CountStore, name="pto.sprsti"):
    """`pto.sprsts` with a constant offset of -128 to 127 elements."""

    is_immediate = True


class Counted(Access):
    """A part of a stream of unaligned stores, at AR bytes after its base."""

    state: Operand[Any]
    dual_issue = False


class Vstur(Counted, name="pto.vstur"):
    """Stores the lanes that `pto.vsqz` has kept, AR bytes after the base. `"POST_UPDATE"` adds their
    bytes to AR."""

    state = Operand(align)
    value = Operand(VRegType)
    base = Operand[PtrType](UB_POINTER, UPDATE)
    mode = Token(("POST_UPDATE", "NO_POST_UPDATE"))
    next_state = Result(align)
    syntax = (
        "$state, $value, $base, $mode attr-dict : type($state), type($value), type($base)"
        " -> type($next_state)"
    )

    def verify(self) -> None:
        require_same_width(self, self.value.type)


class Vstar(Counted, name="pto.vstar"):
    """Ends a stream of `pto.vstur`, by writing the bytes that its state still holds."""

    state = Operand(align)
    base = Operand[PtrType](UB_POINTER, UPDATE)
    syntax = "$state, $base attr-dict : type($state), type($base)"
