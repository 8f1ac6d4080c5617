"""The cores of a mixed kernel: which code runs on which, and the flags that they raise for each other.

One block is a cube core and two vector cores, its lanes 0 and 1. All three run the kernel. Each
skips the sections, and the calls of functions, that are for the other kind. These ops belong to no
level, so a kernel keeps them while it is lowered.
"""

from __future__ import annotations

from typing import ClassVar

from tilec.arch import A5, Pipe
from tilec.dialects.arith import constant_int
from tilec.dialects.func import Func
from tilec.dialects.interfaces import CrossCoreOp, PipeOp, cores_needed
from tilec.dialects.module import arch_of
from tilec.dialects.pto.common import KERNEL_KIND, PtrType
from tilec.ir import (
    Attribute,
    EnumAttribute,
    Module,
    Op,
    Operand,
    OptionalOperand,
    Parser,
    Printer,
    Region,
)
from tilec.ir.types import i8, i64, index

CUBE, VECTOR = "cube", "vector"
LANES = 2
#: The flags between cores are numbered below this. Pipes and `pto.syncall` take theirs from them.
FLAG_IDS = 16
#: Who takes part in a flag: every core of one kind, the two lanes, or the cores of one block.
ALL_BLOCKS, BOTH_LANES, OWN_BLOCK = FLAG_MODES = range(3)


class Section(Op):
    """A region that one kind of core runs, and the other skips."""

    kind: ClassVar[str]
    body = Region()
    syntax = "$body attr-dict"
    transparent = True

    def verify(self) -> None:
        if self.body.args:
            raise self.error("takes no block arguments")
        outer = scope_of(self.parent_op) if self.parent_op else None
        if isinstance(outer, Section):
            raise self.error("cannot stand in another section").note(outer.loc, "it starts here")
        require_own_units(self)


class CubeSection(Section, name="pto.section.cube"):
    """Code that only the cube core runs."""

    kind = CUBE


class VectorSection(Section, name="pto.section.vector"):
    """Code that only the vector cores run, each of the two for itself."""

    kind = VECTOR


def scope_of(op: Op) -> Section | Func | None:
    """The section that an op is or stands in, or else its function."""
    return op.enclosing(Section) or op.enclosing(Func)


def core_of(op: Op) -> str:
    """The kind of core that the op's section, function or module is for. Empty if none says."""
    around: Op | None = op
    while around is not None:
        if isinstance(around, Section):
            return around.kind
        if isinstance(around, Func | Module) and (kind := KERNEL_KIND.get(around.attrs)):
            return kind
        around = around.parent_op
    return ""


def require_own_units(scope: Section | Func) -> None:
    """Refuses an op that needs a unit which the scope's kind of core does not have."""
    for op in scope.find(PipeOp):
        needed = set() if isinstance(op, CrossCoreOp) else cores_needed([op])
        if needed and (kind := core_of(op)) and kind not in needed:
            error = op.error(f"needs a {needed.pop()} core, but stands in code for a {kind} core")
            raise error.note(scope.loc, "that code starts here")


class CoreFlag(CrossCoreOp):
    """A flag counts its sets, up to 15. It is written `<PIPE_V>, 3`, or with an `index` value for
    its number."""

    sets: ClassVar[bool]
    event = OptionalOperand(index)
    on_pipe = EnumAttribute("#pto.pipe<{}>", [pipe.value for pipe in Pipe], key="pipe")
    event_id = Attribute(int, None)

    @property
    def mode(self) -> int | None:
        """One of `FLAG_MODES`, or None for the flags of a5 that join the cube core to one lane."""
        raise NotImplementedError

    @property
    def spans_blocks(self) -> bool:
        return self.mode == ALL_BLOCKS

    @property
    def id_count(self) -> int:
        return FLAG_IDS * (LANES if self.mode is None else 1)

    @property
    def number(self) -> int | None:
        """The flag's number, if that is a constant."""
        return constant_int(self.event) if self.event else self.event_id

    def verify(self) -> None:
        if (self.event is None) == (self.event_id is None):
            raise self.error("takes one event, as a number or as a value")
        if not 0 <= (self.number or 0) < self.id_count:
            raise self.error(f"names the flag {self.number}, but the last is {self.id_count - 1}")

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


class _AnyMode(CoreFlag):
    ffts_mode = Attribute(int, OWN_BLOCK, choices=FLAG_MODES)

    @property
    def mode(self) -> int:
        return self.ffts_mode


class SyncSet(_AnyMode, name="pto.sync.set"):
    """Raises a flag, once the pipe's earlier ops are done. In mode 2 the cube core raises it on both
    lanes, and the two lanes together raise it on the cube core. In mode 1 the two lanes raise it on
    each other, and in mode 0 all the cores of one kind do, over all blocks."""

    sets = True


class SyncWait(_AnyMode, name="pto.sync.wait"):
    """Waits until the flag is raised on this core, and lowers it. On a5 that holds up only the
    named pipe, and on a2a3 the whole core."""

    sets = False


class _OverBlocks(CoreFlag):
    ffts_mode = Attribute(int, ALL_BLOCKS, choices=[ALL_BLOCKS])

    @property
    def mode(self) -> int:
        return ALL_BLOCKS


class SetCrossBlock(_OverBlocks, name="pto.set_cross_block"):
    """`pto.sync.set` in mode 0."""

    sets = True


class WaitCrossBlock(_OverBlocks, name="pto.wait_cross_block"):
    """`pto.sync.wait` in mode 0."""

    sets = False


class _WithinBlock(CoreFlag):
    @property
    def mode(self) -> int | None:
        return None if arch_of(self) is A5 else OWN_BLOCK


class SetIntraBlock(_WithinBlock, name="pto.set_intra_block"):
    """On a5, raises a flag between the cube core and one lane; the cube core names lane 1's flags
    by adding 16. On a2a3 it is `pto.sync.set` in mode 2."""

    sets = True


class WaitIntraBlock(_WithinBlock, name="pto.wait_intra_block"):
    """Waits for a flag of `pto.set_intra_block`, and lowers it."""

    sets = False


class SetFfts(Op, name="pto.set_ffts"):
    """Gives the address of the control block through which a2a3 passes the flags between cores."""

    pointer = Operand(PtrType)
    syntax = "$pointer attr-dict : type($pointer)"

    def verify(self) -> None:
        if self.pointer.type.element not in (i64, i8):
            raise self.error(f"needs a pointer to i64 or i8, not {self.pointer.type}")
