"""The ops of kernels that manage a core by hand: other spellings of its flags, its cache, addresses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from tilec.arch import Pipe, Space
from tilec.dialects.interfaces import SyncOp
from tilec.dialects.module import Level
from tilec.dialects.pto.common import (
    Barrier,
    DynamicFlag,
    FlagOp,
    PtrType,
    QuotedEnum,
    SetFlag,
    WaitFlag,
)
from tilec.dialects.pto.tiles import (
    DeclareLocalArray,
    LoadScalar,
    LocalArrayGet,
    LocalArraySet,
    LocalArrayType,
    StoreScalar,
)
from tilec.ir import (
    EnumAttribute,
    Malformed,
    Op,
    Operand,
    Operands,
    Parser,
    Result,
    Type,
    Value,
)
from tilec.ir.attributes import spell_attribute
from tilec.ir.parameters import Parameter
from tilec.ir.types import i64, index

#: The pipe that runs each kind of op.
_PIPE_OF_KIND = {
    "TLOAD": Pipe.MTE2,
    "TSTORE_VEC": Pipe.MTE3,
    "TMATMUL": Pipe.M,
    **dict.fromkeys(["TSTORE_ACC", "TMOV_M2S", "TMOV_V2M"], Pipe.FIX),
    **dict.fromkeys(["TMOV_M2L", "TMOV_M2B"], Pipe.MTE1),
    **dict.fromkeys(["TMOV_M2V", "TVEC", "TVECWAIT_EVENT"], Pipe.V),
}
_KIND = EnumAttribute("#pto.pipe_event_type<{}>", _PIPE_OF_KIND)


def parse_pipe_of_kind(parser: Parser) -> Pipe:
    """Reads a kind of op, such as `<TLOAD>`, and gives its pipe."""
    written = parser.attribute()
    kind = spell_attribute(written).rpartition("<")[2].strip('">')
    if kind not in _PIPE_OF_KIND:
        raise parser.error(f"a kind of op {_KIND.mismatch(written)}")
    return _PIPE_OF_KIND[kind]


def _parse_event(parser: Parser, kind: type[FlagOp]) -> Op:
    parser.expect("[")
    attrs = {}
    for key in ("src_pipe", "dst_pipe"):
        attrs[key] = kind.attribute_fields[key].encode(parse_pipe_of_kind(parser))
        parser.expect(",")
    attrs["event_id"] = parser.inline_attribute(kind.attribute_fields["event_id"])
    parser.expect("]")
    return kind.create(attrs=parser.optional_dictionary(attrs), loc=parser.loc)


class RecordEvent(SetFlag, name="pto.record_event"):
    """`[<TLOAD>, <TVEC>, <EVENT_ID0>]` is read as the `pto.set_flag` between those ops' pipes."""

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        return _parse_event(parser, SetFlag)


class WaitEvent(WaitFlag, name="pto.wait_event"):
    """`[<TLOAD>, <TVEC>, <EVENT_ID0>]` is read as the `pto.wait_flag` between those ops' pipes."""

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        return _parse_event(parser, WaitFlag)


class BarrierSync(Barrier, name="pto.barrier_sync"):
    """`[<TVEC>]` is read as the `pto.barrier` on that op's pipe."""

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        parser.expect("[")
        pipe = parse_pipe_of_kind(parser)
        parser.expect("]")
        return Barrier(pipe=pipe.value, loc=parser.loc)


class TSync(SyncOp, name="pto.tsync"):
    """Waits for the ops that touched these tiles. It orders all pipes."""

    tiles = Operands()
    syntax = "ins($tiles : type($tiles))"
    level = Level.PTO


class SetFlagDyn(DynamicFlag, name="pto.set_flag_dyn"):
    """`pto.set_flag`, with the event id in a value."""

    sets = True


class WaitFlagDyn(DynamicFlag, name="pto.wait_flag_dyn"):
    """`pto.wait_flag`, with the event id in a value."""

    sets = False


class EventArrayType(LocalArrayType, name="!pto.eventid_array"):
    """`!pto.eventid_array<4>`: a local array of so many indices."""

    def spell(self) -> str:
        return f"{self.mnemonic}<{self.shape[0]}>"

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        text = ",".join(map(str, parameters))
        if not (text.isascii() and text.isdigit() and len(text) < 6 and int(text)):
            raise Malformed(f"expected a positive number of event ids, not '{text}'")
        return cls((int(text),), index)


class DeclareEventArray(DeclareLocalArray, name="pto.declare_eventid_array"):
    """A local array for event ids."""


class EventArrayGet(LocalArrayGet, name="pto.eventid_array_get"):
    """result = array[index]"""

    syntax = "$array[$indices] attr-dict : type($array)"

    def infer_result_types(self) -> Sequence[Type]:
        return [index]


class EventArraySet(LocalArraySet, name="pto.eventid_array_set"):
    """array[index] = value"""

    syntax = "$array[$indices], $value attr-dict : type($array)"


class Dsb(Op, name="pto.dsb"):
    """Waits until the scalar unit's earlier accesses to that memory are done."""

    mem = QuotedEnum("#pto.dsb_mem<{}>", ("ALL", "DDR", "UB", "SEQ"))
    syntax = "$mem"


class Dcci(Op, name="pto.dcci"):
    """Writes back and drops the line at a pointer, or every line, of the scalar unit's cache."""

    pointer = Operand(PtrType)
    cache = QuotedEnum("#pto.dcci_cache_line<{}>", ("SINGLE_CACHE_LINE", "ENTIRE_DATA_CACHE"))
    dst = QuotedEnum(
        "#pto.dcci_dst<{}>", [f"CACHELINE_{each}" for each in ("ALL", "UB", "OUT", "ATOMIC")], ""
    )
    syntax = "$pointer $cache{, $dst} attr-dict : type($pointer)"


class AddressCast(Op):
    source: Any
    result: Any
    syntax = "$source attr-dict : type($source) -> type($result)"
    pure = True

    def verify(self) -> None:
        pointer: Value[Any] = self.source if isinstance(self, PtrToInt) else self.result
        if pointer.type.space is not Space.GM:
            raise self.error(f"is for pointers into global memory, not {pointer.type}")


class PtrToInt(AddressCast, name="pto.ptrtoint"):
    """The byte address of a pointer into global memory."""

    source = Operand(PtrType)
    result = Result(i64)


class IntToPtr(AddressCast, name="pto.inttoptr"):
    """A pointer to a byte address of global memory, through which scalars are loaded and stored."""

    source = Operand(i64)
    result = Result(PtrType)

    def verify(self) -> None:
        super().verify()
        for user in self.result.users:
            if not isinstance(user, LoadScalar | StoreScalar):
                error = self.error("gives a pointer that only scalar loads and stores may use")
                raise error.note(user.loc, f"this '{user.name}' uses it")
