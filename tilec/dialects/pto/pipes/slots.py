"""The ops that fill, take and release the slots of a pipe."""

from __future__ import annotations

from typing import Any, ClassVar

from tilec.arch import A5, BLOCK_BYTES, Pipe, Space
from tilec.dialects.arith import constant_int
from tilec.dialects.func import Func
from tilec.dialects.interfaces import Binding, Offset, PipeOp, View, bindings_of
from tilec.dialects.module import Level, arch_of
from tilec.dialects.pto.cores import CUBE, LANES, VECTOR, Section, core_of, scope_of
from tilec.dialects.pto.pipes.ends import (
    TO_CUBE,
    TO_VECTOR,
    PipeEnd,
    PipeType,
    PipeUse,
    pipe_before,
    require_core,
)
from tilec.dialects.pto.tiles import (
    GetSubblockIdx,
    GetSubblockNum,
    Loc,
    PartitionType,
    TensorViewType,
    TileType,
)
from tilec.ir import (
    READ,
    WRITE,
    Attribute,
    Effect,
    Op,
    Operand,
    OptionalOperand,
    Parser,
    Printer,
    Result,
    Value,
    typed,
)
from tilec.ir.diagnostics import one_of
from tilec.ir.types import IntegerLike, f32, i64, index, spell_types

#: The values of `split`, as pto-isa names them. In the odd ones, lane 0 has the larger part.
SPLITS = ("NO_SPLIT", "UP_DOWN", "LEFT_RIGHT", "UP_DOWN_ODD", "LEFT_RIGHT_ODD")

_ENTRY = (TileType, TensorViewType, PartitionType)
_LANE = "{ aiv_subblockid($subblock)} attr-dict"


class SlotOp(PipeOp, PipeUse):
    """With `split` 1 each lane has half the rows of a tile, with 2 half the columns, and with 0 the
    tile stays whole. 3 and 4 are like 1 and 2, for an odd number."""

    #: The core that runs it, if its name says so. Such an op names its pipe by an `id`.
    kind: ClassVar[str] = ""
    produces: ClassVar[bool]
    #: The tile, or the view of global memory, that it is about.
    entry: Any
    split = Attribute(int, choices=range(len(SPLITS)))

    @property
    def end(self) -> PipeEnd:
        return end_used_by(self)

    @property
    def direction(self) -> int:
        return TO_VECTOR if (core_of(self) == CUBE) == self.produces else TO_CUBE

    @property
    def split_axis(self) -> int | None:
        return (self.split - 1) % 2 if self.split else None

    @property
    def is_odd(self) -> bool:
        return self.split > 2

    @property
    def tile(self) -> Value[TileType] | None:
        return self.entry if self.entry and isinstance(self.entry.type, TileType) else None

    def verify_use(self) -> None:
        super().verify_use()
        require_core(self, self.kind)
        end = self.end
        if self.direction not in end.directions:
            sides = "cube to vector" if self.direction == TO_VECTOR else "vector to cube"
            error = self.error(f"works from {sides}, but its pipe has dir_mask = {end.dir_mask}")
            raise error.note(end.loc, "the pipe is opened here")
        if self.is_odd and not (end.global_ring and end.dir_mask == TO_VECTOR == self.direction):
            raise self.error("splits unevenly only from cube to vector, through global memory")
        if self.entry and not self.tile:
            self._verify_view(self.entry.type, end)
        elif self.tile and end.local_ring(self.direction) is None:
            raise self.error("passes a tile, but its pipe has no buffer for the consumer")
        if getattr(self, "subblock", None) and not (
            self.split and self.tile and core_of(self) == VECTOR
        ):
            raise self.error("takes 'aiv_subblockid' only for a vec tile that is split")

    def _verify_view(self, type: TensorViewType, end: PipeEnd) -> None:
        slot = end.global_ring.type if end.global_ring else None
        if self.is_odd:
            raise self.error("splits only tiles unevenly, not views")
        if not isinstance(slot, TensorViewType):
            raise self.error("passes a view, but its pipe has no tensor that describes a slot")
        extents = zip(slot.shape, type.shape, strict=False)
        differs = any(None not in pair and pair[0] != pair[1] for pair in extents)
        if differs or slot.element is not type.element or slot.rank != type.rank:
            raise self.error(f"passes {type}, but a slot of its pipe is {slot}")

    def _verify_tile(self, type: TileType, loc: Loc) -> None:
        if type.loc is not loc:
            raise self.error(f"needs a {loc} tile on a {core_of(self)} core, not a {type.loc} tile")


def end_used_by(op: Op) -> PipeEnd:
    """The op that opened the pipe which `op` names, by its handle or by its `id`."""
    handle = next((each for each in op.operands if isinstance(each.type, PipeType)), None)
    end = handle.owner if handle else pipe_before(op, op.attrs.get("id", 0))
    if not isinstance(end, PipeEnd):
        name = handle or f"with id = {op.attrs.get('id', 0)}"
        raise op.error(f"uses the pipe {name}, which no op before it has opened")
    return end


def slot_ops(end: PipeEnd) -> list[SlotOp]:
    """The ops that use one end of a pipe, in the order of the text."""
    return [op for op in (scope_of(end) or end).find(SlotOp) if op.end is end]


def runs_on_one_lane(scope: Section | Func) -> bool:
    """Whether lane 1 skips this code. On a5 a pipe that splits nothing joins the cube core to lane 0
    alone, so PTOAS leaves the code to that lane, unless it tells the lanes apart itself."""
    ops = scope.walk()
    return (
        any(isinstance(op, SlotOp) and not op.split and scope_of(op) is scope for op in ops)
        and not any(isinstance(op, GetSubblockIdx | GetSubblockNum) for op in ops)
        and core_of(scope) == VECTOR
        and arch_of(scope) is A5
    )


class Push(SlotOp):
    """Waits for a free slot, fills it with the valid part of a tile, and tells the consumer. For a
    view from `talloc` it only tells the consumer."""

    produces = True
    entry = Operand(_ENTRY, READ)
    subblock: Any = None

    def runs_on(self) -> Pipe:
        return Pipe.FIX if core_of(self) == CUBE else Pipe.MTE3

    @property
    def scale(self) -> Value[Any] | None:
        """The factor, or the tile of factors, that was last set for its pipe in its block."""
        end, op = self.end, self.prev
        while end.acc_push_epilogue and op is not None:
            if isinstance(op, SetQuant) and end_used_by(op) is end:
                return op.operands[0]
            op = op.prev
        return None

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        scale = self.scale
        return [(self.entry, READ), *([(scale, READ)] if scale else [])]

    def verify_use(self) -> None:
        super().verify_use()
        if self.tile is None:
            return
        type, end, axis = self.tile.type, self.end, self.split_axis
        self._verify_tile(type, Loc.ACC if self.direction == TO_VECTOR else Loc.VEC)
        if axis is not None and self.direction == TO_VECTOR:
            noun, extent = ("rows", "columns")[axis], type.valid[axis]
            if extent is not None and extent % LANES != self.is_odd:
                parity = "odd" if self.is_odd else "even"
                raise self.error(
                    f"splits {extent} {noun}, but split = {self.split} is for {parity} ones"
                )
            if axis and end.global_ring is None and type.cols % 32:
                raise self.error(f"splits {type.cols} columns, but a5 splits only multiples of 32")
        if epilogue := end.acc_push_epilogue:
            if type.element.text not in (sources := epilogue.conversion.sources.split()):
                raise self.error(
                    f"pushes {type.element}, but {epilogue.quant} takes {one_of(sources)}"
                )
            if epilogue.scale and self.scale is None:
                name = SetQuantScalar.name if epilogue.scale == "scalar" else SetQuantVector.name
                raise self.error(f"needs a '{name}' for its pipe before it, in the same block")


class TPushToAiv(Push, name="pto.tpush_to_aiv"):
    """Sends an acc tile from the cube core to its vector cores."""

    kind = CUBE
    id = Attribute(int, 0)
    syntax = f"({typed('entry')}) attr-dict attr-dict"


class TPushToAic(Push, name="pto.tpush_to_aic"):
    """Sends a vec tile from a vector core to its cube core."""

    kind = VECTOR
    subblock = OptionalOperand(IntegerLike)
    id = Attribute(int, 0)
    syntax = f"({typed('entry')}) attr-dict{_LANE}"


class TPush(Push, name="pto.tpush"):
    """Sends a tile through the pipe of a handle."""

    handle = Operand(PipeType)
    subblock = OptionalOperand(IntegerLike)
    syntax = f"({typed('entry', 'handle')}) attr-dict{_LANE}"


class Pop(SlotOp, Binding):
    """Waits for the next slot to be filled. Its entry names that slot until it is freed."""

    produces = False
    subblock: Any = None
    valid_row: Any = None
    valid_col: Any = None

    def runs_on(self) -> Pipe:
        """Out of global memory a pop is a load. Otherwise it holds up the pipe that reads the tile."""
        if self.end.global_ring:
            return Pipe.MTE2
        return Pipe.V if self.direction == TO_VECTOR else Pipe.MTE1

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        return [(self.entry, WRITE)] if self.tile else []

    @property
    def bound(self) -> Any:
        return self.entry

    def starts(self) -> list[range] | None:
        end = self.end
        start = end.local_start(self.direction)
        size = end.slot_size
        return None if start is None else [range(start, start + end.local_slots * size, size)]

    def verify_use(self) -> None:
        super().verify_use()
        if (self.valid_row is None) != (self.valid_col is None):
            raise self.error("takes both valid extents, or neither")
        if self.valid_row and not (self.tile and self.tile.type.valid == (None, None)):
            raise self.error("takes valid extents only for a tile whose valid shape is ?x?")
        if self.is_odd and self.kind and self.valid_row is None:
            raise self.error("splits unevenly, so it needs its lane's valid rows and columns")
        if self.tile is None:
            return
        type, end = self.tile.type, self.end
        self._verify_tile(type, Loc.VEC if self.direction == TO_VECTOR else Loc.MAT)
        if type.shape_fault:
            raise self.error(f"cannot give {type}: {type.shape_fault}")
        if end.acc_push_epilogue and (reason := end.acc_push_epilogue.mismatch(type)):
            raise self.error(f"gives {type}, but {reason}")


class _PopById(Pop):
    valid_row = OptionalOperand(index)
    valid_col = OptionalOperand(index)
    id = Attribute(int, 0)
    entry = Result(_ENTRY)


class TPopFromAic(_PopById, name="pto.tpop_from_aic"):
    """Waits for the cube core's next tile, and gives this lane's part of it."""

    kind = VECTOR
    subblock = OptionalOperand(IntegerLike)
    syntax = f"{{($valid_row, $valid_col)}} attr-dict{_LANE} -> type($entry)"


class TPopFromAiv(_PopById, name="pto.tpop_from_aiv"):
    """Waits for the vector cores' next tile, and gives it as a mat tile."""

    kind = CUBE
    syntax = "{($valid_row, $valid_col)} attr-dict attr-dict -> type($entry)"


class TPop(Pop, name="pto.tpop"):
    """Points a declared tile or view at the next slot of the pipe of a handle."""

    entry = Operand(_ENTRY)
    handle = Operand(PipeType)
    subblock = OptionalOperand(IntegerLike)
    syntax = f"({typed('entry', 'handle')}) attr-dict{_LANE}"


class Free(SlotOp):
    """Ends the life of the oldest popped entry. A tile that came through global memory has
    released its slot there when it was popped; any other entry does so now."""

    produces = False
    entry = OptionalOperand(_ENTRY)

    @property
    def releases_slot(self) -> bool:
        return not (self.end.global_ring and self.end.local_ring(self.direction))

    def runs_on(self) -> Pipe:
        if arch_of(self) is A5 and self.direction == TO_CUBE:
            return Pipe.MTE1
        return Pipe.MTE2 if self.end.global_ring else Pipe.V

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        """The producer may overwrite a released slot, so every reader must be done by then."""
        if not self.releases_slot:
            return []
        return [(op.entry, WRITE) for op in slot_ops(self.end) if isinstance(op, Pop)]


class _FreeById(Free):
    id = Attribute(int, 0)
    syntax = f"{{({typed('entry')})}} attr-dict attr-dict"


class TFreeFromAic(_FreeById, name="pto.tfree_from_aic"):
    """Gives the slot of the oldest popped tile back to the cube core."""

    kind = VECTOR


class TFreeFromAiv(_FreeById, name="pto.tfree_from_aiv"):
    """Gives the slot of the oldest popped tile back to the vector cores."""

    kind = CUBE


class TFree(Free, name="pto.tfree"):
    """Gives the oldest popped slot of the pipe of a handle back to its producer."""

    handle = Operand(PipeType)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        parser.expect("(")
        operands = parser.operands()
        parser.expect(":")
        parser.types_of(operands)
        parser.expect(")")
        return cls.create(operands, attrs=parser.optional_dictionary(), loc=parser.loc)

    def print(self, printer: Printer) -> str:
        types = spell_types(each.type for each in self.operands)
        return f"({printer.values(self.operands)} : {types}){printer.dictionary(self)}"


class AllocSlot(SlotOp):
    """Waits for a free slot in global memory. Its entry is a view of it, to store into and push."""

    produces = True

    def runs_on(self) -> Pipe:
        return Pipe.FIX if core_of(self) == CUBE else Pipe.MTE3


class _AllocById(AllocSlot):
    id = Attribute(int, 0)
    entry = Result(TensorViewType)
    syntax = "attr-dict attr-dict -> type($entry)"


class TAllocToAiv(_AllocById, name="pto.talloc_to_aiv"):
    """The next free slot, in global memory, of the pipe to the vector cores."""

    kind = CUBE


class TAllocToAic(_AllocById, name="pto.talloc_to_aic"):
    """This lane's part of the next free slot, in global memory, of the pipe to the cube core."""

    kind = VECTOR


class TAlloc(AllocSlot, name="pto.talloc"):
    """Points a declared view at the next free slot of the pipe of a handle."""

    entry = Operand(TensorViewType)
    handle = Operand(PipeType)
    syntax = f"({typed('entry', 'handle')}) attr-dict attr-dict"


class Declaration(Op):
    """Its result points nowhere until a later op points it somewhere."""

    syntax = "attr-dict -> type($result)"
    level = Level.PTO


class DeclareTile(Declaration, name="pto.declare_tile"):
    """A tile with no address yet. `pto.tpop` or `pto.tassign` gives it one."""

    result = Result(TileType)


class TAssign(View, Binding, name="pto.tassign"):
    """Moves a tile to another address, for the ops that run after it. Its result is the same tile."""

    tile = Operand(TileType)
    addr = Operand(i64)
    result = Result(TileType, like="tile")
    syntax = "$tile, $addr attr-dict : type($tile) -> type($result)"
    level = Level.PTO
    removable = False

    @property
    def bound(self) -> Value[Any]:
        return self.tile

    def starts(self) -> Value[Any]:
        return self.addr

    def offset(self) -> Offset:
        return Offset()

    def verify(self) -> None:
        address = constant_int(self.addr) or 0
        if address < 0 or address % BLOCK_BYTES:
            raise self.error(f"has the address {address}, which is negative or not 32-byte aligned")
        if bindings_of(self.result):
            raise self.error(f"gives {self.result}, which is moved again; move {self.tile} instead")


class DeclareGlobal(Declaration, name="pto.declare_global"):
    """A dense view with no address yet. `pto.talloc` or `pto.tpop` gives it one."""

    result = Result(TensorViewType)


class SetQuant(PipeUse):
    """Sets the factors by which the later pushes in its block scale the tiles of pipe `id`."""

    scale_kind: ClassVar[str]
    id = Attribute(int, 0)
    syntax = f"({typed('scale')}) attr-dict attr-dict"

    def verify_use(self) -> None:
        super().verify_use()
        epilogue = end_used_by(self).acc_push_epilogue
        if not epilogue or epilogue.scale != self.scale_kind:
            raise self.error(
                f"needs a pipe whose 'acc_push_epilogue' has a *_{self.scale_kind} mode"
            )


class SetQuantScalar(SetQuant, name="pto.set_quant_scalar"):
    """Sets one factor for all the elements that are pushed."""

    scale_kind = "scalar"
    scale = Operand(f32)


class SetQuantVector(SetQuant, name="pto.set_quant_vector"):
    """Sets a scaling tile with a factor for each column that is pushed."""

    scale_kind = "vec"
    scale = Operand(TileType)

    def verify_use(self) -> None:
        super().verify_use()
        type = self.scale.type
        elements = ("f16", "bf16", "f32") if arch_of(self) is A5 else ("i64", "ui64")
        if type.space is not Space.SCALING or type.element.text not in elements:
            raise self.error(f"needs a scaling tile of {one_of(elements)}, not {type}")
