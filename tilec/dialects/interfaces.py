"""What the memory passes and the simulator ask of ops and types, whichever dialect they are from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from tilec.arch import Arch, Pipe, Space
from tilec.ir import WRITE, Op, Type, Value
from tilec.ir.types import ScalarType, bf16, f16, f32, i8, i32

#: The element types that a matrix product takes, each with the type in which it sums them.
SUM_OF: Mapping[ScalarType, ScalarType] = {f16: f32, bf16: f32, f32: f32, i8: i32}


class BufferType(Type):
    """On-chip storage, or a region of it."""

    noun = "an on-chip buffer"
    element: ScalarType
    space: Space

    @property
    def nbytes(self) -> int:
        """The bytes that an allocation of this type takes, padding included."""
        raise NotImplementedError

    @property
    def is_full(self) -> bool:
        """Whether a write reaches all of its elements. It does not if only some are valid."""
        return True

    def raw(self, nbytes: int) -> BufferType:
        """The type of this dialect for so many plain bytes of the same space."""
        raise NotImplementedError


class Offset(NamedTuple):
    """A number of bytes: `constant`, plus each value times its factor."""

    constant: int = 0
    terms: Sequence[tuple[Value, int]] = ()


class Box(NamedTuple):
    """Elements of global memory: per axis, where they start and at most how many there are."""

    offsets: Sequence[int | Value[Any]]
    sizes: Sequence[int | Value[Any]]
    #: If it counts bytes along axes of its own, and not elements along the operand's: their steps.
    strides: Sequence[Offset] | None = None


class PipeOp(Op):
    """An op that one pipe executes. Its operands' effects say which memory it touches.

    WRITE replaces the whole operand. An op that may keep a part of it says UPDATE.
    """

    pipe: ClassVar[Pipe] = Pipe.V
    #: By field name, the memories that an on-chip operand may lie in, if that is not UB alone.
    spaces: ClassVar[Mapping[str, Sequence[Space]]] = {}
    #: Whether it means the same when its result is exactly the bytes of one of its sources.
    in_place: ClassVar[bool] = False

    def runs_on(self) -> Pipe:
        """An op whose pipe depends on its operands overrides this."""
        return self.pipe

    @property
    def is_transfer(self) -> bool:
        """Whether its pipe only moves data, and so can work while another pipe computes."""
        return self.runs_on() not in (Pipe.V, Pipe.M, Pipe.S)

    def steps(self) -> list[PipeOp]:
        """For an op with a region, which runs on its pipe as a whole: the pipe ops inside it."""
        return self.find(PipeOp)[1:]

    def spaces_for(self, operand: Value[Any]) -> Sequence[Space]:
        """The memories in which that on-chip operand may lie."""
        groups = zip(self.operand_fields, self.operand_groups(), strict=True) if self.spaces else ()
        stated = (self.spaces.get(field.name) for field, group in groups if operand in group)
        return next(filter(None, stated), (Space.UB,))

    def may_overwrite(self, source: Value[Any], arch: Arch) -> bool:
        """Whether its result may be the very bytes of that source."""
        return self.in_place

    def must_overwrite(self) -> Value[Any] | None:
        """The source whose bytes the hardware updates to give the result, if there is one."""
        return None

    def box(self) -> Box | None:
        """The part of its memref or pointer operand that it touches. None means all of it."""
        return None

    def uses_library_scratch(self) -> bool:
        """Whether on a2a3 it overwrites the part of UB that is above the safe size."""
        return False


CORE_OF_PIPE = {Pipe.V: "vector", Pipe.M: "cube", Pipe.MTE1: "cube", Pipe.FIX: "cube"}


def cores_needed(ops: Iterable[Op]) -> set[str]:
    """The kinds of core that these ops run on: "vector", "cube", both or neither.

    Most pipes exist on one kind only. For the others the memory decides: only a vector core has
    UB, and only a cube core has L1 and L0.
    """
    kinds = set()
    for op in ops:
        if isinstance(op, PipeOp) and (kind := CORE_OF_PIPE.get(op.runs_on())):
            kinds.add(kind)
        elif isinstance(op, PipeOp):
            spaces = (each.type.space for each in op.operands if isinstance(each.type, BufferType))
            kinds.update("vector" if space is Space.UB else "cube" for space in spaces)
    return kinds


def core_kind(ops: Iterable[Op]) -> str:
    """The one kind of core that these ops need, or nothing if they need both or neither."""
    kinds = cores_needed(ops)
    return kinds.pop() if len(kinds) == 1 else ""


class SyncOp(Op):
    """An op that orders pipes. A function with none runs in program order until it is lowered."""


class CrossCoreOp(Op):
    """An op that signals to other cores or waits for them, so that they must run beside its own."""

    @property
    def spans_blocks(self) -> bool:
        """Whether the cores of other blocks take part too."""
        return False

    def verify_use(self) -> None:
        """Like `verify`, but called only when the kernel is compiled or run. Most of these rules
        depend on the rest of the kernel, and a part of one can still be read and printed."""


class Reservation(Op):
    """Keeps on-chip bytes from every allocation, for as long as the kernel runs."""

    @property
    def space(self) -> Space:
        raise NotImplementedError

    @property
    def span(self) -> range:
        """Its byte addresses."""
        raise NotImplementedError

    def place(self) -> None:
        """Records its address, so that it stays when the allocations get theirs."""
        raise NotImplementedError


class Binding(Op):
    """Points a buffer at bytes that are chosen as the kernel runs, such as a pipe's next slot."""

    @property
    def bound(self) -> Value[Any]:
        """The buffer, which is its result or an operand."""
        raise NotImplementedError

    def starts(self) -> Sequence[range] | Value[Any] | None:
        """The addresses that it may choose, or the value that gives one. None if they are unknown."""
        raise NotImplementedError


def bindings_of(buffer: Value[Any]) -> list[Binding]:
    ops = (buffer.owner, *buffer.users)
    return [op for op in ops if isinstance(op, Binding) and op.bound is buffer]


class Allocation(Op):
    """Names on-chip bytes, without clearing them. Its one result has a `BufferType`."""

    removable = True

    @property
    def is_pinned(self) -> bool:
        """Whether it has an address, even one that is known only at run time."""
        return self.address is not None or self.address_operand is not None

    @property
    def address_operand(self) -> Value[Any] | None:
        """The value that gives its byte address, if an operand does."""
        return None

    @property
    def address(self) -> int | None:
        """Its byte address, if it has a constant one."""
        raise NotImplementedError

    def is_full(self) -> bool:
        """Whether a write to its result always reaches all the elements."""
        return bool(self.results[0].type.is_full)

    def place(self, address: int) -> None:
        raise NotImplementedError


class Footprint(NamedTuple):
    """`rows` runs of `row_bytes` bytes each, which start `pitch` bytes apart."""

    rows: int
    row_bytes: int
    pitch: int

    @property
    def span(self) -> int:
        return (self.rows - 1) * self.pitch + self.row_bytes if self.rows else 0


class View(Op):
    """An op whose one result names some of the bytes that its first operand names."""

    removable = True

    @property
    def viewed(self) -> Value:
        return self.operands[0]

    def offset(self) -> Offset | None:
        """From the start of `viewed` to the start of the result. None means anywhere inside."""
        return None

    def footprint(self) -> Footprint | None:
        """The bytes that the result covers from its start. None means all that `viewed` covers."""
        return None

    def axes(self) -> Sequence[tuple[Value[Any], Value[Any]]] | None:
        """If it lays axes over a pointer: the extent and the stride of each, in elements."""
        return None

    def box(self) -> Box | None:
        """If it is a window of global memory: the part of `viewed`, along the axes of that."""
        return None

    def resolve(self, address: int) -> None:
        """Called once memory is planned, if the result starts at a constant address. A view that
        the target has no op for replaces itself by an allocation at that address."""


def root_of(value: Value) -> Value:
    """The allocation, argument or other value that a chain of views starts from."""
    while isinstance(value.owner, View):
        value = value.owner.viewed
    return value


def views_of(value: Value) -> list[View]:
    """The views of a value, and the views of those. Each comes after the one that it views."""
    views = [user for user in value.users if isinstance(user, View)]
    for view in views:
        views += [user for user in view.results[0].users if isinstance(user, View)]
    return views


def users_of(value: Value) -> list[Op]:
    """The ops that use a value, directly or through views. The views themselves are left out."""
    names = [value, *(view.results[0] for view in views_of(value))]
    return list({op: None for name in names for op in name.users if not isinstance(op, View)})


def may_be_written(memory: Value) -> bool:
    """Whether an op writes the memory that a value names, or passes it on to where one could."""
    root = root_of(memory)
    for user in users_of(root):
        effects = [effect for operand, effect in user.effects() if root_of(operand) is root]
        only_asks = user.pure and all(isinstance(each.type, ScalarType) for each in user.results)
        if any(WRITE in each for each in effects) if effects else not only_asks:
            return True
    return False
