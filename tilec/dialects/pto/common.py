"""What the tile and vector levels share: pointers, and the ops that order pipes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from tilec.arch import Pipe, Space
from tilec.dialects.arith import constant_int
from tilec.dialects.interfaces import Offset, SyncOp, View
from tilec.ir import Attr, EnumAttribute, Malformed, Op, Operand, Result, Type, dialect_attribute
from tilec.ir.diagnostics import one_of
from tilec.ir.parameters import Parameter
from tilec.ir.types import IntegerLike, ScalarType, i64, index, parse_scalar_type

EVENT_IDS = tuple(f"EVENT_ID{number}" for number in range(8))
#: On a function or module: the kind of core that runs it.
KERNEL_KIND = dialect_attribute(
    "pto.kernel_kind", EnumAttribute("#pto.kernel_kind<{}>", ("vector", "cube"), "")
)


#: How a pointer's type names each memory. The role of a tile in that memory is read as well.
SPACE_NAMES = {each: each.value for each in (Space.GM, Space.UB, Space.L1, Space.L0A, Space.L0B)}
SPACE_NAMES |= {Space.L0C: "l0c", Space.BIAS: "bt", Space.SCALING: "fb"}
SPACE_ROLES = dict(
    zip(SPACE_NAMES, ("gm", "vec", "mat", "left", "right", "acc", "bias", "scaling"), strict=True)
)
_POINTER_SPACES = {
    name: space for each in (SPACE_NAMES, SPACE_ROLES) for space, name in each.items()
}


@dataclass(frozen=True, eq=False)
class PtrType(Type, name="!pto.ptr"):
    """`!pto.ptr<f32, ub>`. The space `gm` may be left out, and is printed as the tile level does."""

    element: ScalarType
    space: Space = Space.GM

    def spell(self) -> str:
        space = "" if self.space is Space.GM else f", {SPACE_NAMES[self.space]}"
        return f"!pto.ptr<{self.element}{space}>"

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        element, *rest = [str(each) for each in parameters] or [""]
        if (space := _POINTER_SPACES.get(", ".join(rest) or "gm")) is None:
            known = one_of(SPACE_NAMES.values())
            raise Malformed(f"a pointer is into {known}, not '{', '.join(rest)}'")
        return cls(parse_scalar_type(element), space)


@dataclass(frozen=True, eq=False)
class OpaqueType(Type):
    """A type that is only a name."""

    def spell(self) -> str:
        return self.mnemonic

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        if parameters:
            raise Malformed(f"{cls.mnemonic} takes no parameters")
        return cls()


class AddPtr(View, name="pto.addptr"):
    """A pointer moved by a number of elements."""

    pointer = Operand(PtrType)
    elements = Operand(IntegerLike)
    result = Result(PtrType, like="pointer")
    syntax = "$pointer, $elements attr-dict : type($pointer) -> type($result)"
    pure = True

    def offset(self) -> Offset:
        return Offset(0, [(self.elements, self.pointer.type.element.size)])


class GetBlockIdx(Op, name="pto.get_block_idx"):
    """The number of the block that is running."""

    result = Result(i64)
    syntax = "attr-dict"
    pure = True


class GetBlockNum(Op, name="pto.get_block_num"):
    """How many blocks were launched."""

    result = Result(i64)
    syntax = "attr-dict"
    pure = True


#: A source pipe, a destination pipe and an event id.
Flag = tuple[Pipe, Pipe, int]


def spell_flag(flag: Flag) -> str:
    return f"({flag[0]}, {flag[1]}, {EVENT_IDS[flag[2]]})"


class LibraryCall(Op):
    """An op whose call uses several pipes, and orders them with flags of its own."""

    #: No other op may hold one of these across it.
    own_flags: ClassVar[frozenset[Flag]] = frozenset()


class QuotedEnum(EnumAttribute):
    """An enum that an op's syntax spells as a string."""

    def spell_inline(self, stored: Attr) -> str:
        return f'"{self.decode(stored)}"'


def pipe_attribute() -> EnumAttribute:
    return EnumAttribute("#pto.pipe<{}>", [pipe.value for pipe in Pipe])


class FlagOp(SyncOp):
    """A flag is one bit, named by two pipes and an event id."""

    src_pipe = pipe_attribute()
    dst_pipe = pipe_attribute()
    event_id = EnumAttribute("#pto.event<{}>", EVENT_IDS)
    syntax = "[$src_pipe, $dst_pipe, $event_id]"

    @classmethod
    def of(cls, source: Pipe, destination: Pipe, event: int) -> Self:
        return cls(src_pipe=source.value, dst_pipe=destination.value, event_id=EVENT_IDS[event])

    @property
    def flag(self) -> Flag:
        return Pipe(self.src_pipe), Pipe(self.dst_pipe), EVENT_IDS.index(self.event_id)

    def verify(self) -> None:
        if self.src_pipe == self.dst_pipe or Pipe.ALL in (self.src_pipe, self.dst_pipe):
            raise self.error("needs two different pipes; 'pto.barrier' orders one pipe, or all")


class SetFlag(FlagOp, name="pto.set_flag"):
    """Raises the flag once the source pipe's earlier ops are done. It does not block."""


class WaitFlag(FlagOp, name="pto.wait_flag"):
    """Blocks the destination pipe until the flag is raised, then lowers it."""


class DynamicFlag(SyncOp):
    """A flag whose event id is a value."""

    sets: ClassVar[bool]
    event = Operand(index)
    src_pipe = pipe_attribute()
    dst_pipe = pipe_attribute()
    syntax = "[$src_pipe, $dst_pipe, $event]"

    def verify(self) -> None:
        if self.src_pipe == self.dst_pipe or Pipe.ALL in (self.src_pipe, self.dst_pipe):
            raise self.error("needs two different pipes")
        if not 0 <= (number := constant_int(self.event) or 0) < len(EVENT_IDS):
            raise self.error(f"has the event id {number}, but the last is {len(EVENT_IDS) - 1}")


class Barrier(SyncOp, name="pto.barrier"):
    """Makes the later ops of a pipe wait for its earlier ones. `PIPE_ALL` orders every pipe."""

    pipe = pipe_attribute()
    syntax = "$pipe"
