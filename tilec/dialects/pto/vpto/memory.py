"""Loads and stores between UB and registers. Offsets count the pointer's elements.

An op that gives an extra pointer accesses its base, and gives the base advanced by the offset.
"""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

from tilec.arch import BLOCK_BYTES
from tilec.dialects.interfaces import PipeOp
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.vpto.base import Instruction, Token
from tilec.dialects.pto.vpto.types import REGISTER_BYTES, UB_POINTER, MaskType, VRegType, align, b32
from tilec.ir import (
    READ,
    UPDATE,
    Attribute,
    Operand,
    OptionalOperand,
    Result,
    Results,
    Value,
    require_same_type,
)
from tilec.ir.types import IntegerLike, IntegerType, i16, i32, index, ui32


class Dist(NamedTuple):
    """A way to spread bytes over lanes. Its name, not the element type, fixes the width."""

    family: str
    #: The bytes of one lane.
    unit: int
    #: The bytes of memory that it covers.
    span: int
    alignment: int = BLOCK_BYTES


def _family(family: str, units: tuple[int, ...], span: int) -> dict[str, Dist]:
    return {f"{family}_B{8 * unit}": Dist(family, unit, span) for unit in units}


def _scalars(family: str) -> dict[str, Dist]:
    return {f"{family}_B{8 * unit}": Dist(family, unit, unit, unit) for unit in (1, 2, 4)}


LOAD_DISTS = {
    "NORM": Dist("NORM", 1, 256),
    **_scalars("BRC"),
    "E2B_B16": Dist("E2B", 2, 16, 16),
    "E2B_B32": Dist("E2B", 4, 32),
    "BRC_BLK": Dist("BLK", 1, 32),
    **_family("US", (1, 2), 128),
    **_family("DS", (1, 2), 512),
    **_family("UNPK", (1, 2, 4), 128),
    "UNPK4": Dist("UNPK", 1, 64),
}
STORE_DISTS = {
    **_family("NORM", (1, 2, 4), 256),
    **_scalars("1PT"),
    **_family("PK", (2, 4, 8), 128),
    "PK4_B32": Dist("PK", 4, 64),
}
PAIR_LOAD_DISTS = _family("DINTLV", (1, 2, 4), 512)
PAIR_STORE_DISTS = _family("INTLV", (1, 2, 4), 512)


def _loaded() -> Operand[PtrType]:
    return Operand(UB_POINTER, READ)


def _stored() -> Operand[PtrType]:
    return Operand(UB_POINTER, UPDATE)


class Access(Instruction, PipeOp):
    """An instruction that reads or writes UB through `base`."""

    base: Operand[PtrType]
    #: Whether `advance` is an offset of the access itself, unless the op gives an advanced pointer.
    has_offset: ClassVar[bool] = False

    @property
    def alignment(self) -> int:
        """What its byte address must be a multiple of."""
        return self.base.type.element.size

    @property
    def displacement(self) -> tuple[Value[Any], int] | None:
        """How far its address is from the base, like `advance`. None if it is the base."""
        return self.advance if self.has_offset and self.updated is None else None

    @property
    def is_store(self) -> bool:
        return self.effects()[0][1] is UPDATE

    @property
    def updated(self) -> Value[Any] | None:
        """The advanced pointer, if the op gives one."""
        last = self.results[-1] if self.results else None
        return last if last and isinstance(last.type, PtrType) else None

    @property
    def advance(self) -> tuple[Value[Any], int]:
        """How far the advanced pointer is from the base: a number of steps, and the bytes of one."""
        steps = next(each for each in self.operands if isinstance(each.type, IntegerLike))
        return steps, self.base.type.element.size

    def verify(self) -> None:
        pointers = [each for each in self.results if isinstance(each.type, PtrType)]
        if len(pointers) > 1:
            raise self.error("gives one advanced pointer at most")
        require_same_type(self, self.base, *pointers)


class Load(Access):
    """A load from the `span` bytes at its address, of which it may say that it uses fewer."""

    used_bytes = Attribute(int, None, key="tile.used_bytes")
    removable = True

    @property
    def span(self) -> int:
        return REGISTER_BYTES

    @property
    def needed(self) -> int:
        """The bytes from its address on which its defined lanes depend."""
        return self.used_bytes or self.span

    def verify(self) -> None:
        super().verify()
        if self.used_bytes is not None and not 0 < self.used_bytes <= self.span:
            raise self.error(f"covers {self.span} bytes, so it cannot use {self.used_bytes}")


class Distributed(Access):
    """An aligned access at `base[offset]`."""

    offset: Operand[Any]
    dist: Token
    has_offset = True

    @property
    def alignment(self) -> int:
        return self.distribution.alignment

    @property
    def dist_name(self) -> str:
        return self.dist

    @property
    def distribution(self) -> Dist:
        raise NotImplementedError

    @property
    def span(self) -> int:
        return self.distribution.span


class Vlds(Distributed, Load, name="pto.vlds"):
    """Loads a register. It has no mask, so it always reads all that its `dist` covers.

    | `dist` | Lane i | Bytes | Alignment |
    |---|---|---|---|
    | `NORM` | `m[i]` | 256 | 32 |
    | `BRC_B8`, `_B16`, `_B32` | `m[0]` | one lane | one lane |
    | `E2B_B16` | `m[i/16]` | 16 | 16 |
    | `E2B_B32` | `m[i/8]` | 32 | 32 |
    | `BRC_BLK` | the first block, 8 times | 32 | 32 |
    | `US_B8`, `_B16` | `m[i/2]` | 128 | 32 |
    | `DS_B8`, `_B16` | `m[2i]` | 512 | 32 |
    | `UNPK_B8`, `_B16`, `_B32` | `m[i/2]` if i is even, else 0 | 128 | 32 |
    | `UNPK4` | byte `m[i/4]` if 4 divides i, else 0 | 64 | 32 |

    With `tile.used_bytes = N`, the lanes that come from later bytes are undefined, so it does not
    matter who else accesses those. `pto.vldsx2`, `pto.vldus` and `pto.vgather2` take it too.
    """

    base = _loaded()
    offset = Operand(index)
    dist = Token(LOAD_DISTS, "NORM")
    takes_64_bits = True
    result = Result(VRegType)
    advanced = Results(PtrType)
    syntax = "$base[$offset] attr-dict : type($base) -> type($result){, type($advanced)}"

    @property
    def distribution(self) -> Dist:
        return LOAD_DISTS[self.dist]

    @property
    def slots(self) -> int:
        return 2 if self.distribution.family == "DS" else 1


class Vldsx2(Distributed, Load, name="pto.vldsx2"):
    """Loads 512 bytes from a 32-byte boundary: `low[i] = m[2i]` and `high[i] = m[2i+1]`."""

    base = _loaded()
    offset = Operand(index)
    dist = Token(PAIR_LOAD_DISTS)
    low = Result(VRegType)
    high = Result(VRegType)
    advanced = Results(PtrType)
    syntax = (
        "$base[$offset], $dist attr-dict : type($base), type($offset)"
        " -> type($low), type($high){, type($advanced)}"
    )
    dual_issue = False

    @property
    def distribution(self) -> Dist:
        return PAIR_LOAD_DISTS[self.dist]

    def verify(self) -> None:
        super().verify()
        require_same_type(self, self.low, self.high)


class Vsts(Distributed, name="pto.vsts"):
    """Stores the active lanes, and leaves the memory of the others as it is.

    | `dist` | Writes | Bytes | Alignment |
    |---|---|---|---|
    | `NORM_B8`, `_B16`, `_B32` (by default, the lanes' width) | each lane in place | 256 | 32 |
    | `1PT_B8`, `_B16`, `_B32` | lane 0, whatever the mask | one lane | one lane |
    | `PK_B16`, `_B32`, `_B64` | the low half of each lane, densely | 128 | 32 |
    | `PK4_B32` | the low byte of each lane, densely | 64 | 32 |
    """

    value = Operand(VRegType)
    base = _stored()
    offset = Operand(index)
    mask = Operand(MaskType)
    dist = Token(STORE_DISTS, "")
    takes_64_bits = True
    advanced = Results(PtrType)
    syntax = (
        "$value, $base[$offset], $mask attr-dict : type($value), type($base), type($mask)"
        "{ -> type($advanced)}"
    )
    dual_issue = False

    @property
    def dist_name(self) -> str:
        return self.dist or f"NORM_B{self.value.type.mask.width}"

    @property
    def distribution(self) -> Dist:
        return STORE_DISTS[self.dist_name]


class Vstsx2(Distributed, name="pto.vstsx2"):
    """Stores `low[0], high[0], low[1], ...` at a 32-byte boundary: 512 bytes, whatever the mask."""

    low = Operand(VRegType)
    high = Operand(VRegType)
    base = _stored()
    offset = Operand(index)
    mask = Operand(MaskType)
    dist = Token(PAIR_STORE_DISTS)
    syntax = (
        "$low, $high, $base[$offset], $dist, $mask attr-dict"
        " : type($low), type($high), type($base), type($offset), type($mask)"
    )
    dual_issue = False

    @property
    def distribution(self) -> Dist:
        return PAIR_STORE_DISTS[self.dist]

    def verify(self) -> None:
        require_same_type(self, self.low, self.high)


class Strided(Access):
    """Block b of the register is block `repeat_stride + b * block_stride` from an aligned base."""

    block_stride: Operand[Any]
    repeat_stride: Operand[Any]
    mask: Operand[Any]
    cycles = (2, 2)
    dual_issue = False
    has_offset = True
    alignment = BLOCK_BYTES

    @property
    def advance(self) -> tuple[Value[Any], int]:
        return self.repeat_stride, BLOCK_BYTES


class Vsldb(Strided, name="pto.vsldb"):
    """Loads block b of the register from block `repeat_stride + b * block_stride` after a 32-byte
    boundary. A block is loaded whole if any of its lanes is active, and is otherwise 0."""

    base = _loaded()
    block_stride = Operand(i16)
    repeat_stride = Operand(i16)
    mask = Operand(MaskType)
    result = Result(VRegType)
    advanced = Results(PtrType)
    syntax = (
        "$base, $block_stride, $repeat_stride, $mask attr-dict : type($base), type($block_stride),"
        " type($repeat_stride), type($mask) -> type($result){, type($advanced)}"
    )
    takes_64_bits = True
    removable = True


class Vsstb(Strided, name="pto.vsstb"):
    """Stores the active lanes of block b in block `repeat_stride + b * block_stride` after a
    32-byte boundary."""

    value = Operand(VRegType)
    base = _stored()
    block_stride = Operand(i16)
    repeat_stride = Operand(i16)
    mask = Operand(MaskType)
    advanced = Results(PtrType)
    syntax = (
        "$value, $base, $block_stride, $repeat_stride, $mask attr-dict : type($value), type($base),"
        " type($block_stride), type($repeat_stride), type($mask){ -> type($advanced)}"
    )


class Vldas(Access, name="pto.vldas"):
    """Starts a stream of unaligned loads at an address, by reading the block that holds it."""

    base = _loaded()
    result = Result(align)
    syntax = "$base attr-dict : type($base) -> type($result)"
    removable = True


class Vldus(Load, name="pto.vldus"):
    """Loads 256 bytes from any element's address, which `state` must have been prepared for: by
    `pto.vldas`, or by the load before. That one prepares the address `increment` elements on, or
    without an increment the end of what it read."""

    base = _loaded()
    state = Operand(align)
    increment = OptionalOperand(index)
    result = Result(VRegType)
    next_state = Result(align)
    advanced = Results(PtrType)
    syntax = (
        "$base, $state{, $increment} attr-dict : type($base), type($state){, type($increment)}"
        " -> type($result), type($next_state){, type($advanced)}"
    )

    def verify(self) -> None:
        super().verify()
        if (self.increment is None) != (self.updated is None):
            raise self.error("gives an advanced pointer exactly if it has an increment")


class Uvld(Load, name="pto.uvld"):
    """Loads 256 bytes from any element's address: `pto.vldas` and `pto.vldus` in one op."""

    base = _loaded()
    offset = Operand(index)
    result = Result(VRegType)
    syntax = "$base[$offset] attr-dict : type($base) -> type($result)"
    has_offset = True
    cycles = (2, 2)


class InitAlign(Instruction, name="pto.init_align"):
    """Starts a stream of unaligned stores."""

    result = Result(align)
    syntax = "attr-dict : type($result)"
    removable = True
    cycles = (0, 0)


class Vstus(Access, name="pto.vstus"):
    """Stores the first `count` lanes at any element's address, where the stream's last store ended.

    The bytes after the last 32-byte boundary stay in the state, until a later store or
    `pto.vstas` writes them.
    """

    state = Operand(align)
    count = Operand(i32)
    value = Operand(VRegType)
    base = _stored()
    next_state = Result(align)
    advanced = Results(PtrType)
    syntax = (
        "$state, $count, $value, $base attr-dict : type($state), type($count), type($value),"
        " type($base) -> type($next_state){, type($advanced)}"
    )
    dual_issue = False

    def verify(self) -> None:
        super().verify()
        require_same_width(self, self.value.type)


class Vstas(Access, name="pto.vstas"):
    """Ends a stream of unaligned stores, which must have reached `base[offset]`, by writing the
    bytes that its state still holds."""

    state = Operand(align)
    base = _stored()
    offset = Operand(i32)
    advanced = Results(PtrType)
    syntax = (
        "$state, $base, $offset attr-dict : type($state), type($base), type($offset)"
        "{ -> type($advanced)}"
    )
    dual_issue = False
    has_offset = True


def require_same_width(op: Access, register: VRegType) -> None:
    if register.element.size != op.base.type.element.size:
        raise op.error(f"needs lanes as wide as the elements of {op.base.type}, not {register}")


class Indexed(Access):
    """An access with an unsigned element index for each lane, from a 32-byte boundary."""

    indices: Operand[VRegType]
    mask: Operand[Any]
    cycles = (2, 2)
    dual_issue = False
    alignment = BLOCK_BYTES

    @property
    def span(self) -> int:
        """The bytes that an index can reach."""
        return self.base.type.element.size << self.indices.type.element.width

    def verify(self) -> None:
        super().verify()
        width = max(self.base.type.element.width, 16)
        element = self.indices.type.element
        if not isinstance(element, IntegerType) or element.width != width or element.sign == "s":
            raise self.error(f"needs ui{width} indices into {self.base.type}, not {element}")


class Vgather2(Indexed, Load, name="pto.vgather2"):
    """`result[i] = base[indices[i]]`, where `base` is on a 32-byte boundary. 8-bit elements arrive
    zero-extended in 16-bit lanes."""

    base = _loaded()
    indices = Operand(VRegType)
    mask = Operand(MaskType)
    result = Result(VRegType)
    syntax = (
        "$base, $indices, $mask attr-dict : type($base), type($indices), type($mask)"
        " -> type($result)"
    )

    def verify(self) -> None:
        super().verify()
        element = self.base.type.element
        if element.size > 1:
            require_same_width(self, self.result.type)
        elif self.result.type.lanes != REGISTER_BYTES // 2:
            raise self.error(f"gives 16-bit lanes for {element}, not {self.result.type}")
        self.require_mask_for(self.mask, self.result.type)


class Vgather2Bc(Vgather2, name="pto.vgather2_bc"):
    """`pto.vgather2` with 32-bit indices."""

    def verify(self) -> None:
        if self.indices.type.element.size != 4:
            raise self.error(f"needs 32-bit indices, not {self.indices.type.element}")
        super().verify()


class Vgatherb(Indexed, name="pto.vgatherb"):
    """Block b of the result is the block `indices[b]` bytes after `base`. Both are multiples of 32.
    The block is 0 unless lane b of the mask is active."""

    base = _loaded()
    indices = Operand[VRegType]((VRegType(ui32), VRegType(i32)))
    mask = Operand(b32)
    result = Result(VRegType)
    syntax = Vgather2.syntax
    removable = True

    def verify(self) -> None:
        require_same_width(self, self.result.type)


class Vscatter(Indexed, name="pto.vscatter"):
    """`base[indices[i]] = value[i]`, where `base` is on a 32-byte boundary. Of 8-bit lanes it stores
    the even ones. An element that several active lanes name is undefined unless they agree."""

    value = Operand(VRegType)
    base = _stored()
    indices = Operand(VRegType)
    mask = Operand(MaskType)
    syntax = (
        "$value, $base, $indices, $mask attr-dict"
        " : type($value), type($base), type($indices), type($mask)"
    )

    def verify(self) -> None:
        super().verify()
        require_same_width(self, self.value.type)
