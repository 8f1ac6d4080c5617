"""What a kernel says to other blocks and other chips: barriers, caches, copies and signals.

Another chip's memory is reached through plain pointers. Most of these ops use several pipes in one
library call, so they are no `PipeOp`s, and `insert-sync` orders all pipes around them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, ClassVar

from tilec.arch import Pipe, Space
from tilec.dialects.interfaces import CrossCoreOp
from tilec.dialects.module import Level
from tilec.dialects.pto.common import LibraryCall, OpaqueType, PtrType
from tilec.dialects.pto.tiles.types import Loc, PartitionType, TensorViewType, TileType
from tilec.ir import (
    READ,
    SCRATCH,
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
    Value,
    typed,
)
from tilec.ir.types import IntegerLike, i1, i32, spell_types

_VIEW = (TensorViewType, PartitionType)
_GLOBAL = (PtrType, *_VIEW)
#: The flags between cores that a hard `pto.syncall` uses.
SYNC_ALL_FLAGS = range(11, 15)
#: The elements of the global memory in which a soft one counts the cores.
SYNC_ALL_COUNTERS = 16


def _require_global(op: Op, value: Value[Any]) -> None:
    if getattr(value.type, "space", Space.GM) is not Space.GM:
        raise op.error(f"needs global memory, but {value} is {value.type}")


class CacheInvalid(Op, name="pto.cmo.cacheinvalid"):
    """Writes back and drops the scalar unit's cached copy of global memory. It is written
    `%window single_cache_line : P`, or `all #pto.address_space<gm>`."""

    line = OptionalOperand(_GLOBAL)
    space = EnumAttribute("#pto.address_space<{}>", ["gm"], "gm")
    level = Level.PTO

    def verify(self) -> None:
        if self.line:
            _require_global(self, self.line)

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


class SyncAll(CrossCoreOp, name="pto.syncall"):
    """Waits until every core of `core_type`, in every block, has finished its earlier ops. The `soft`
    mode counts the cores in 16 zeroed i32s of global memory, and `used_cores` says how many come."""

    gm_workspace = OptionalOperand(_GLOBAL)
    used_cores = OptionalOperand(i32)
    mode = _InFull("#pto.sync_all_mode<{}>", ("hard", "soft"))
    core_type = _InFull("#pto.sync_core_type<{}>", ("aiv_only", "aic_only", "mix"))

    @property
    def spans_blocks(self) -> bool:
        return True

    def verify_use(self) -> None:
        workspace: Value[Any] | None = self.gm_workspace
        if len(self.operands) > 0 if self.mode == "hard" else workspace is None:
            raise self.error(
                "takes a workspace and a number of cores in the soft mode, and only then"
            )
        if workspace:
            _require_global(self, workspace)
            shape: Any = getattr(workspace.type, "shape", (None,))
            is_short = None not in shape and math.prod(shape) < SYNC_ALL_COUNTERS
            if is_short or workspace.type.element is not i32:
                raise self.error(f"needs a workspace of 16 i32 elements, not {workspace.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        parser.expect("(")
        if operands := parser.operands():
            parser.expect(":")
            parser.types_of(operands)
        parser.expect(")")
        attrs = {}
        for lead, key in (("", "mode"), (",", "core_type")):
            for word in filter(None, (lead, key, "=")):
                parser.expect(word)
            attrs[key] = parser.inline_attribute(cls.attribute_fields[key])
        bounds = 0, min(1, len(operands)), len(operands)
        return cls.create(operands, (), parser.optional_dictionary(attrs), (), parser.loc, bounds)

    def print(self, printer: Printer) -> str:
        types = spell_types(each.type for each in self.operands)
        operands = f"{printer.values(self.operands)} : {types}" if self.operands else ""
        keys = self.attribute_fields
        settings = (f"{key} = {field.spell_inline(self.attrs[key])}" for key, field in keys.items())
        return f"({operands}) {', '.join(settings)}{printer.dictionary(self, keys)}"


def _verify_extents(op: Op, view: Value[Any], *, may_be_dynamic: bool = False) -> None:
    if 0 in view.type.shape or not view.type.shape:
        raise op.error(f"needs elements, but {view} is {view.type}")
    if None in view.type.shape and not (may_be_dynamic and isinstance(view.type, PartitionType)):
        raise op.error(f"needs a static shape, but {view} is {view.type}")


def _verify_alike(op: Op, first: Value[Any], second: Value[Any], shape: Sequence[Any]) -> None:
    if first.type.element is not second.type.element or tuple(shape) != first.type.shape:
        raise op.error(f"cannot pair {first}, which is {first.type}, with {second.type}")


class StagedCopy(LibraryCall):
    """It moves global memory in pieces, through one vec tile or through two in turn."""

    staging: Any
    level = Level.PTO
    own_flags = frozenset(
        (source, destination, event)
        for source in (Pipe.MTE2, Pipe.V, Pipe.MTE3)
        for destination in (Pipe.MTE2, Pipe.V, Pipe.MTE3)
        for event in range(3)
        if source is not destination
    )

    def verify(self) -> None:
        if len(self.staging) not in (1, 2):
            raise self.error("takes one or two staging tiles")
        first, *others = (each for each in self.operands if isinstance(each.type, TileType))
        element = self.operands[0].type.element
        if first.type.loc is not Loc.VEC or first.type.element is not element:
            raise self.error(f"needs a vec tile of {element} to stage through, not {first.type}")
        if any(each.type is not first.type for each in others):
            raise self.error("needs one type for all its tiles")


class RemoteCopy(StagedCopy):
    dst = Operand(_VIEW, WRITE)
    src = Operand(_VIEW, READ)
    staging = Operands(TileType, SCRATCH)
    syntax = "($dst, $src, buf($staging) : type($dst), type($src), type($staging))"

    def verify(self) -> None:
        super().verify()
        for view in (self.dst, self.src):
            _verify_extents(self, view, may_be_dynamic=True)
        _verify_alike(self, self.dst, self.src, self.src.type.shape)


class TPut(RemoteCopy, name="pto.comm.tput"):
    """Copies a window to another chip, or adds it there."""

    atomic = EnumAttribute(
        "#pto<atomic_type {}>", ("atomic_none", "atomic_add"), "atomic_none", key="atomicType"
    )


class TGet(RemoteCopy, name="pto.comm.tget"):
    """Copies a window from another chip."""


class Collective(StagedCopy):
    """The chip `root` runs it. `group` has a window of each chip's memory, in the order of their
    ranks. It is written `(%own, recv(%staging), group(%a, %b) : types)`."""

    #: Whether `own` holds the rows of all the windows, one window after the other.
    is_stacked: ClassVar[bool] = False
    own: Any
    group: Any
    root = Attribute(int)

    def verify(self) -> None:
        super().verify()
        if not 0 <= self.root < len(self.group):
            raise self.error(f"has the root {self.root}, but a group of {len(self.group)}")
        member = self.group[0]
        if any(each.type is not member.type for each in self.group):
            raise self.error("needs one type for all the windows of its group")
        for view in (self.own, member):
            _verify_extents(self, view)
        _verify_alike(self, self.own, member, (self.own if self.is_stacked else member).type.shape)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        parser.expect("(")
        groups = []
        for field in cls.operand_fields:
            if field.arity == "one":
                groups.append([parser.operand()])
            else:
                parser.expect("group" if field.name == "group" else "recv")
                groups.append(parser.enclosed("(", parser.operand, ")"))
            parser.expect(":" if field.name == "group" else ",")
        operands = [each for group in groups for each in group]
        parser.types_of(operands)
        parser.expect(")")
        bounds = (0, *accumulate(map(len, groups)))
        return cls.create(operands, (), parser.optional_dictionary(), (), parser.loc, bounds)

    def print(self, printer: Printer) -> str:
        *singles, staging, group = map(printer.values, self.operand_groups())
        types = spell_types(each.type for each in self.operands)
        return f"({', '.join(singles)}, recv({staging}), group({group}) : {types}){printer.dictionary(self)}"


class Distribution(Collective):
    own = Operand(_VIEW, READ)
    staging = Operands(TileType, SCRATCH)
    group = Operands(_VIEW, WRITE)


class TBroadcast(Distribution, name="pto.comm.tbroadcast"):
    """Copies a window to every chip of the group."""


class CommTScatter(Distribution, name="pto.comm.tscatter"):
    """Deals a window out over the group: chip r gets the r-th run of its rows."""

    is_stacked = True


class CommTGather(Collective, name="pto.comm.tgather"):
    """Stacks the rows of the group's windows, in the order of their ranks."""

    is_stacked = True
    own = Operand(_VIEW, WRITE)
    staging = Operands(TileType, SCRATCH)
    group = Operands(_VIEW, READ)


class TReduce(Collective, name="pto.comm.treduce"):
    """Combines the group's windows element by element, starting from the root's."""

    own = Operand(_VIEW, WRITE)
    acc = Operand(TileType, SCRATCH)
    staging = Operands(TileType, SCRATCH)
    group = Operands(_VIEW, READ)
    combiner = EnumAttribute("#pto<reduce_op {}>", ("sum", "max", "min"), key="reduceOp")


class SignalOp(CrossCoreOp):
    signal = Operand(_VIEW, UPDATE)
    value = Operand(IntegerLike)
    syntax = f"({typed('signal', 'value')})"
    level = Level.PTO

    def verify_use(self) -> None:
        _verify_extents(self, self.signal)
        if self.signal.type.element is not i32:
            raise self.error(f"needs a signal of i32, not {self.signal.type}")


class TNotify(SignalOp, name="pto.comm.tnotify"):
    """Sets the first element of a signal on another chip, or adds to it."""

    action = EnumAttribute("#pto<notify_op {}>", ("atomic_add", "set"), key="notifyOp")


class SignalComparison(SignalOp):
    cmp = EnumAttribute("#pto<wait_cmp {}>", ("eq", "ne", "gt", "ge", "lt", "le"))


class TWait(SignalComparison, name="pto.comm.twait"):
    """Waits until every element of a signal compares with the value as `cmp` says."""

    @property
    def spans_blocks(self) -> bool:
        return True


class TTest(SignalComparison, name="pto.comm.ttest"):
    """Whether every element of a signal compares with the value as `cmp` says."""

    result = Result(i1)
    syntax = f"({typed('signal', 'value')}) attr-dict -> type($result)"


class SessionType(OpaqueType, name="!pto.async_session"):
    """A connection to the engine that copies while the core goes on."""


class AsyncEventType(OpaqueType, name="!pto.async_event"):
    """A copy that was started, and may not be over."""


class PrefetchContextType(OpaqueType, name="!pto.prefetch_async_context"):
    """The state of asynchronous prefetches, which has a session."""


class AsyncOp(LibraryCall):
    level = Level.PTO

    def verify(self) -> None:
        views = [each for each in self.operands if isinstance(each.type, _VIEW)]
        for view in views:
            _verify_extents(self, view)
            _verify_alike(self, view, views[0], views[0].type.shape)
            if math.prod(view.type.shape[:-1]) != 1:
                raise self.error(f"needs one contiguous row, but {view} is {view.type}")
        for each in self.operands:
            if isinstance(each.type, PtrType) and each.type.element.text not in (
                "i8",
                "si8",
                "ui8",
            ):
                raise self.error(f"needs a workspace of 8-bit integers, not {each.type}")


class BuildAsyncSession(AsyncOp, name="pto.comm.build_async_session"):
    """Opens a session. It keeps `scratch` for as long as it is used."""

    scratch = Operand(TileType, UPDATE)
    workspace = Operand(PtrType)
    sync_id = Attribute(int, 0, choices=range(8))
    block_bytes = Attribute(int, 32 * 1024)
    comm_block_offset = Attribute(int, 0)
    queue_num = Attribute(int, 1)
    channel_group_idx = Attribute(int, 2**32 - 1)
    result = Result(SessionType)
    syntax = f"({typed('scratch', 'workspace')}) attr-dict -> type($result)"

    def verify(self) -> None:
        super().verify()
        if self.scratch.type.loc is not Loc.VEC:
            raise self.error(f"needs a vec tile as scratch, not {self.scratch.type}")
        if min(self.block_bytes, self.queue_num, self.comm_block_offset + 1) <= 0:
            raise self.error("needs positive 'block_bytes' and 'queue_num', and no negative offset")
        if not 0 <= self.channel_group_idx < 2**32:
            raise self.error("needs a 'channel_group_idx' that fits in 32 unsigned bits")


class SessionOp(AsyncOp):
    """It uses the scratch tile of its session."""

    session: Any

    def effects(self) -> list[tuple[Value[Any], Any]]:
        opener = self.session.owner
        scratch = [(opener.scratch, UPDATE)] if isinstance(opener, BuildAsyncSession) else []
        return [*super().effects(), *scratch]


class AsyncCopy(SessionOp):
    dst = Operand(_VIEW, WRITE)
    src = Operand(_VIEW, READ)
    session = Operand(SessionType, UPDATE)
    result = Result(AsyncEventType)
    syntax = f"({typed('dst', 'src', 'session')}) attr-dict -> type($result)"


class TPutAsync(AsyncCopy, name="pto.comm.tput_async"):
    """Starts to copy one row to another chip."""


class TGetAsync(AsyncCopy, name="pto.comm.tget_async"):
    """Starts to copy one row from another chip."""


class AsyncEventOp(SessionOp):
    event = Operand(AsyncEventType)
    session = Operand(SessionType, UPDATE)
    result = Result(i1)
    syntax = f"({typed('event', 'session')}) attr-dict -> type($result)"


class WaitAsyncEvent(AsyncEventOp, name="pto.comm.wait_async_event"):
    """Waits until the copies that its session has started are over."""


class TestAsyncEvent(AsyncEventOp, name="pto.comm.test_async_event"):
    """Whether a copy is over."""


class MakePrefetchContext(AsyncOp, name="pto.make_prefetch_async_context"):
    """Prepares asynchronous prefetches, with a workspace in global memory."""

    workspace = Operand(PtrType)
    result = Result(PrefetchContextType)
    syntax = f"({typed('workspace')}) attr-dict -> type($result)"


class GetPrefetchSession(AsyncOp, name="pto.get_prefetch_async_session"):
    """The session with which to wait for a prefetch."""

    context = Operand(PrefetchContextType)
    result = Result(SessionType)
    syntax = "$context attr-dict : type($context) -> type($result)"


class TPrefetchAsync(AsyncOp, name="pto.tprefetch_async"):
    """Starts to bring one row of global memory into the L2 cache. It changes no value."""

    src = Operand(_VIEW, READ)
    context = Operand(PrefetchContextType)
    result = Result(AsyncEventType)
    syntax = f"({typed('src', 'context')}) attr-dict -> type($result)"
