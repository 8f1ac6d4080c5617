"""The family of the compute ops: `tile.NAME ins(...) outs(...) tmp(...) {attributes}`."""

from __future__ import annotations

from typing import Any, ClassVar

from tilec.dialects.interfaces import PipeOp
from tilec.dialects.module import Level
from tilec.dialects.tile.buffers import WORKSPACE, is_open, largest_shape, require_usable, start_of
from tilec.dialects.tile.extents import verify_on_hulls
from tilec.dialects.tile.types import BufType
from tilec.ir import SCRATCH, UPDATE, WRITE, Effect, Op, Operand, Operands, Type, Value, typed
from tilec.ir.fields import OperandField
from tilec.ir.types import ScalarType


def element_type(value: Value[Any]) -> ScalarType:
    """The element type of a buffer, or the type of a scalar."""
    element: ScalarType = value.type.element if isinstance(value.type, BufType) else value.type
    return element


def is_workspace(value: Value[Any]) -> bool:
    """Whether `inject-tmp-buffer` made the value."""
    return isinstance(value.owner, Op) and WORKSPACE.get(value.owner.attrs)


class Compute(PipeOp):
    """An op that reads its `ins`, and changes only `dst` and `tmp`.

    A member declares its `ins`. It gains the operands `dst` and `tmp` after them, and its syntax.
    `tmp` is absent or the user's one arena, until `inject-tmp-buffer` replaces it by the views that
    the target needs.
    """

    dst: Operand[BufType]
    tmp: Operands[Any]
    level = Level.TILE
    #: The kind of element that it computes on.
    elements: ClassVar[type[ScalarType]] = ScalarType
    #: Whether it means the same when `dst` is exactly one of its sources.
    in_place: ClassVar[bool] = False

    def __init_subclass__(cls, name: str = "") -> None:
        if name:
            for key, field in ("dst", Operand(BufType, WRITE)), ("tmp", Operands(Type, SCRATCH)):
                field.name = key
                setattr(cls, key, field)
        super().__init_subclass__(name)
        if name:
            marks = {"one": "", "optional": "?", "many": ""}
            ins = typed(*(field.name + marks[field.arity] for field in cls.operand_fields[:-2]))
            cls.syntax = f"ins({ins}) outs({typed('dst')}){{ tmp({typed('tmp')})}}"

    @property
    def ins(self) -> tuple[Value[Any], ...]:
        return self.operands[: self.bounds[-3]]

    @property
    def sources(self) -> list[Value[BufType]]:
        """The buffers among `ins`."""
        return [value for value in self.ins if isinstance(value.type, BufType)]

    @property
    def element(self) -> ScalarType:
        return self.dst.type.element

    @property
    def written(self) -> int:
        """How many elements of `dst` it writes: the first so many, in row-major order."""
        return self.dst.type.count

    @property
    def keeps_dst(self) -> bool:
        """Whether what `dst` holds afterwards depends on what it held before."""
        return self.written < self.dst.type.count

    def spans(self) -> dict[str, str]:
        """If it takes slices with run-time extents: for each operand, a letter for its rows and one
        for its columns. Axes with one letter have one extent, and a `.` is an axis by itself."""
        return {}

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        fields: tuple[OperandField[Any], ...] = self.operand_fields
        return [
            (value, UPDATE if field.name == "dst" and self.keeps_dst else field.effect)
            for field, group in zip(fields, self.operand_groups(), strict=True)
            for value in group
            if field.effect and not isinstance(value.type, ScalarType)
        ]

    def verify(self) -> None:
        for role, buffers in ("source", self.sources), ("destination", [self.dst]):
            for buffer in buffers:
                require_usable(
                    self, buffer, role, may_be_open=is_open(buffer) and bool(self.spans())
                )
                if 0 in largest_shape(buffer):
                    raise self.error(f"has an empty {role}: {buffer} is {buffer.type}")
        if not isinstance(self.element, self.elements):
            raise self.error(f"needs {self.elements.noun} element type, not {self.element}")
        self._verify_tmp()
        if any(map(is_open, self.operands)):
            verify_on_hulls(self)
        else:
            self.verify_operands()

    def verify_operands(self) -> None:
        """Checks the member's own rules on shapes, element types and attributes."""

    def _verify_tmp(self) -> None:
        for arena in self.tmp:
            if not isinstance(arena.type, BufType):
                raise self.error(f"needs its arena in UB, but {arena} is {arena.type}")
            require_usable(self, arena, "arena")
            if is_workspace(arena):
                continue
            if len(self.tmp) > 1:
                raise self.error(f"takes one arena, not {len(self.tmp)}; the compiler splits it")
            if arena.type.rank != 1:
                raise self.error(f"needs an arena of rank 1, but {arena} is {arena.type}")
            if start_of(arena)[1].terms:
                error = self.error(f"needs a static arena, but {arena} has a dynamic offset")
                raise error.note(arena.loc, "it is defined here")

    def require_element(self, *values: Value[Any]) -> None:
        """Refuses values whose element type is not that of `dst`."""
        for value in values:
            if element_type(value) is not self.element:
                raise self.error(
                    f"needs one element type, but {value} has {element_type(value)} "
                    f"and {self.dst} has {self.element}"
                )

    def require_shape(self, like: Value[BufType], *values: Value[Any]) -> None:
        """Refuses buffers whose shape is not that of `like`. N and 1xN are one shape."""
        for value in values:
            type = value.type
            if isinstance(type, BufType) and (type.rows, type.cols) != (
                like.type.rows,
                like.type.cols,
            ):
                raise self.error(
                    f"needs one shape, but {value} is {type} and {like} is {like.type}"
                )

    def require_room(self, needed: int, what: str) -> None:
        if self.dst.type.count < needed:
            raise self.error(
                f"needs {needed} elements for {what}, but {self.dst} is {self.dst.type}"
            )

    def require_range(self, key: str, number: int, lowest: int, highest: int) -> None:
        if not lowest <= number <= highest:
            raise self.error(f"needs '{key}' from {lowest} to {highest}, not {number}")
