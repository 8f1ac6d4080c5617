"""What a kernel says to other cores: cache and fence ops, and the pipes and signals of mixed
kernels. tilec reads, checks and prints the latter, and neither compiles nor runs them."""

from __future__ import annotations

from itertools import accumulate
from typing import Any

from tilec.arch import Pipe
from tilec.dialects.interfaces import CrossCoreOp
from tilec.dialects.module import Level
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.tiles.types import Loc, PartitionType, TensorViewType, TileType
from tilec.ir import (
    READ,
    UPDATE,
    WRITE,
    Attribute,
    EnumAttribute,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Parser,
    Printer,
    Result,
    Symbol,
    Value,
    typed,
)
from tilec.ir.attributes import spell_dictionary
from tilec.ir.types import IntegerLike, i1, i32, index

_GLOBAL = (PtrType, TensorViewType, PartitionType)
_ENTRY = (TileType, TensorViewType, PartitionType)


class CacheInvalid(Op, name="pto.cmo.cacheinvalid"):
    """Writes back and drops the scalar unit's cached copy of global memory. It is written
    `%window single_cache_line : P`, or `all #pto.address_space<gm>`."""

    line = OptionalOperand(_GLOBAL)
    space = EnumAttribute("#pto.address_space<{}>", ["gm"], "gm")
    level = Level.PTO

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        if parser.accept("all"):
            attrs = {"space": parser.inline_attribute(cls.attribute_fields["space"])}
            return cls.create(attrs=parser.optional_dictionary(attrs), loc=parser.loc)
        line = [parser.operand()]
        parser.expect("single_cache_line")
        parser.expect(":")
        parser.types_of(line)
        return cls.create(line, attrs=parser.optional_dictionary(), loc=parser.loc)

    def print(self, printer: Printer) -> str:
        attrs = printer.dictionary(self, ["space"])
        if self.line:
            return f" {printer.value(self.line)} single_cache_line : {self.line.type}{attrs}"
        return f" all #pto.address_space<gm>{attrs}"


class _InFull(EnumAttribute):
    """An enum that an op's syntax spells with its dialect and mnemonic."""

    def spell_inline(self, stored: Any) -> str:
        return self.template.format(self.decode(stored))


class Fence(Op, name="pto.fence.barrier_all"):
    """Waits until this core's earlier writes to global memory are visible to other cores."""

    scope = _InFull("#pto.fence_scope<{}>", ("gm", "all"))
    syntax = "$scope"
    level = Level.PTO


class MixedOp(CrossCoreOp):
    level = Level.PTO
    open_attributes = True

    def dictionary(self, *order: str) -> str:
        """The attributes, which PTOAS reads only in a fixed order."""
        keys = [*(key for key in order if key in self.attrs), *sorted(self.attrs.keys() - {*order})]
        entries = (spell_dictionary({key: self.attrs[key]})[1:-1] for key in keys)
        return f" {{{', '.join(entries)}}}"


class _NamedBuffer(MixedOp):
    buffer_name = Attribute(str, key="name")
    result = Result(i32)
    syntax = "attr-dict -> type($result)"

    def print(self, printer: Printer) -> str:
        return f"{self.dictionary(*self.attribute_fields)} -> {self.result.type}"


class ReserveBuffer(_NamedBuffer, name="pto.reserve_buffer"):
    """Sets on-chip bytes aside for the slots of a cross-core pipe, and gives their address."""

    size = Attribute(int)
    location = EnumAttribute("#pto.address_space<{}>", [loc.value for loc in Loc])
    auto = Attribute(bool)
    base = Attribute(int, None)


class ImportReservedBuffer(_NamedBuffer, name="pto.import_reserved_buffer"):
    """The address of a buffer that the kernel `peer_func` reserves."""

    peer_func = Attribute(Symbol)


class InitializePipe(MixedOp):
    """It is written `{attributes} (name = %value : type, ...)`."""

    gm_slot_buffer = OptionalOperand(PtrType)
    gm_slot_tensor = OptionalOperand(TensorViewType)
    c2v_consumer_buf = OptionalOperand(i32)
    v2c_consumer_buf = OptionalOperand(i32)
    id = Attribute(int, 0)
    dir_mask = Attribute(int, choices=(1, 2, 3))
    slot_size = Attribute(int)
    slot_num = Attribute(int, None)
    local_slot_num = Attribute(int, None)
    nosplit = Attribute(bool, None)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        attrs = parser.dictionary()
        groups: dict[str, list[Value]] = {field.name: [] for field in cls.operand_fields}

        def clause() -> None:
            group = groups[parser.choice(list(groups))]
            parser.expect("=")
            group.append(parser.operand())
            parser.expect(":")
            parser.types_of(group[-1:])

        parser.enclosed("(", clause, ")")
        operands = [value for group in groups.values() for value in group]
        bounds = (0, *accumulate(map(len, groups.values())))
        return cls.create(operands, (), parser.optional_dictionary(attrs), (), parser.loc, bounds)

    def print(self, printer: Printer) -> str:
        clauses = [
            f"{field.name} = {printer.value(value)} : {value.type}"
            for field, group in zip(self.operand_fields, self.operand_groups(), strict=True)
            for value in group
        ]
        return f"{self.dictionary(*self.attribute_fields)} ({', '.join(clauses)})"


class AicInitializePipe(InitializePipe, name="pto.aic_initialize_pipe"):
    """Opens the cube core's end of the pipes to and from its vector cores."""


class AivInitializePipe(InitializePipe, name="pto.aiv_initialize_pipe"):
    """Opens a vector core's end of the pipes to and from its cube core."""


class SlotOp(MixedOp):
    """`id` chooses the pipe, and `split` how the vector cores share a tile."""

    id = Attribute(int, 0)
    split = Attribute(int)


class Push(SlotOp):
    entry = Operand(_ENTRY, READ)
    subblock = OptionalOperand(IntegerLike)
    syntax = f"({typed('entry')}) attr-dict{{ aiv_subblockid($subblock)}}"


class TPushToAiv(Push, name="pto.tpush_to_aiv"):
    """Sends a tile from the cube core to its vector cores."""

    pipe = Pipe.FIX


class TPushToAic(Push, name="pto.tpush_to_aic"):
    """Sends a tile from a vector core to its cube core."""

    pipe = Pipe.MTE3


class Pop(SlotOp):
    valid_row = OptionalOperand(index)
    valid_col = OptionalOperand(index)
    subblock = OptionalOperand(IntegerLike)
    result = Result(_ENTRY)
    syntax = "{($valid_row, $valid_col)} attr-dict{ aiv_subblockid($subblock)} -> type($result)"

    def verify(self) -> None:
        if (self.valid_row is None) != (self.valid_col is None):
            raise self.error("takes both valid extents, or neither")


class TPopFromAic(Pop, name="pto.tpop_from_aic"):
    """Waits for the cube core's next tile."""


class TPopFromAiv(Pop, name="pto.tpop_from_aiv"):
    """Waits for the vector cores' next tile."""


class Free(SlotOp):
    entry = OptionalOperand(_ENTRY)
    syntax = f"{{({typed('entry')})}} attr-dict"


class TFreeFromAic(Free, name="pto.tfree_from_aic"):
    """Gives the slot of the oldest popped tile back to the cube core."""


class TFreeFromAiv(Free, name="pto.tfree_from_aiv"):
    """Gives the slot of the oldest popped tile back to the vector cores."""


class AllocSlot(SlotOp):
    result = Result(TensorViewType)
    syntax = "attr-dict -> type($result)"


class TAllocToAiv(AllocSlot, name="pto.talloc_to_aiv"):
    """The next free slot, in global memory, of the pipe to the vector cores."""


class TAllocToAic(AllocSlot, name="pto.talloc_to_aic"):
    """The next free slot, in global memory, of the pipe to the cube core."""


class RemoteCopy(MixedOp):
    dst = Operand(_GLOBAL, WRITE)
    src = Operand(_GLOBAL, READ)
    staging = Operands(TileType, WRITE)
    syntax = "($dst, $src, buf($staging) : type($dst), type($src), type($staging))"
    pipe = Pipe.MTE3

    def verify(self) -> None:
        if len(self.staging) not in (1, 2):
            raise self.error("takes one or two staging tiles")


class TPut(RemoteCopy, name="pto.comm.tput"):
    """Copies a window to another device, through staging tiles."""


class TGet(RemoteCopy, name="pto.comm.tget"):
    """Copies a window from another device, through staging tiles."""


class SignalOp(MixedOp):
    signal = Operand(_GLOBAL, UPDATE)
    value = Operand(IntegerLike)
    syntax = f"({typed('signal', 'value')})"


class TNotify(SignalOp, name="pto.comm.tnotify"):
    """Sets a signal on another device, or adds to it."""

    action = EnumAttribute("#pto<notify_op {}>", ("atomic_add", "set"), key="notifyOp")


class SignalComparison(SignalOp):
    cmp = EnumAttribute("#pto<wait_cmp {}>", ("eq", "ne", "gt", "ge", "lt", "le"))


class TWait(SignalComparison, name="pto.comm.twait"):
    """Waits until a signal compares with the value as `cmp` says."""


class TTest(SignalComparison, name="pto.comm.ttest"):
    """Whether a signal compares with the value as `cmp` says."""

    result = Result(i1)
    syntax = f"({typed('signal', 'value')}) attr-dict -> type($result)"


class SyncAll(MixedOp, name="pto.syncall"):
    """Waits for every core to get here. The `soft` mode counts them in global memory."""

    workspace = Operands()
    mode = _InFull("#pto.sync_all_mode<{}>", ("hard", "soft"))
    core_type = _InFull("#pto.sync_core_type<{}>", ("aiv_only", "aic_only", "mix"))
    syntax = f"({{{typed('workspace')}}}) mode = $mode, core_type = $core_type"


class CoreFlag(MixedOp):
    """It is written `<PIPE_V>, 3`, or with an `index` value for the number."""

    event = OptionalOperand(index)
    on_pipe = EnumAttribute("#pto.pipe<{}>", [pipe.value for pipe in Pipe], key="pipe")
    event_id = Attribute(int, None)

    def verify(self) -> None:
        if (self.event is None) == (self.event_id is None):
            raise self.error("takes one event, as a number or as a value")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        attrs = {"pipe": parser.inline_attribute(cls.attribute_fields["pipe"])}
        parser.expect(",")
        event = parser.operands()
        if not event:
            attrs["event_id"] = parser.attribute()
        return cls.create(event, attrs=parser.optional_dictionary(attrs), loc=parser.loc)

    def print(self, printer: Printer) -> str:
        event = printer.value(self.event) if self.event else self.event_id
        return f" <{self.on_pipe}>, {event}{printer.dictionary(self, ['pipe', 'event_id'])}"


class SyncSet(CoreFlag, name="pto.sync.set"):
    """Raises a flag for other cores, once the pipe's earlier ops are done."""


class SyncWait(CoreFlag, name="pto.sync.wait"):
    """Blocks the pipe until another core has raised the flag."""


class SetFfts(MixedOp, name="pto.set_ffts"):
    """Gives the address of the control block for cross-core flags."""

    pointer = Operand(PtrType)
    syntax = "$pointer attr-dict : type($pointer)"
