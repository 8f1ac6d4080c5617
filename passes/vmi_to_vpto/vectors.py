"""Logical vectors and masks as the registers that hold them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import Layout
from tilec.dialects.pto.vmi.types import Place
from tilec.ir.types import IntegerType, ScalarType
from tilec.passes.vmi_to_vpto.emitter import Register, RegisterBuilder
from tilec.passes.vmi_to_vpto.shuffles import arrange

T = TypeVar("T")


class Spread(NamedTuple):
    """One layout for each element size, such that casts between them move no lane.

    `span` consecutive lanes reach across the 256 bytes of a register. With a span of 128, f32 is
    deinterleaved by 2, f16 is contiguous and FP8 has a lane stride of 2. A span of 1 puts each lane
    first in a register of its own.
    """

    span: int

    @classmethod
    def contiguous(cls, size: int) -> Spread:
        return cls(vpto.REGISTER_BYTES // size)

    def layout(self, size: int) -> Layout:
        lanes = vpto.REGISTER_BYTES // size
        if self.span == 1:
            return Layout(slots=1)
        return Layout(parts=max(self.span // lanes, 1), stride=max(lanes // self.span, 1))


class RegisterForm(NamedTuple):
    """How `lanes` lanes of `size` bytes lie in registers."""

    layout: Layout
    lanes: int
    size: int

    @property
    def places(self) -> Sequence[Place]:
        return self.layout.places(self.lanes, self.size)

    @property
    def table(self) -> Sequence[Sequence[int | None]]:
        """For each register, the logical lane in each of its lanes, or None for padding."""
        return _table(self)

    def mapped(self, entries: Sequence[T]) -> list[list[T | None]]:
        """For each register, the entry of the logical lane in each of its lanes."""
        return [[None if lane is None else entries[lane] for lane in row] for row in self.table]

    def masks(self, emit: RegisterBuilder, bits: Sequence[bool] | None = None) -> list[Register]:
        """A constant mask for each register: of the lanes that `bits` has, or all but padding."""
        rows = _occupied(self) if bits is None else [map(bool, row) for row in self.mapped(bits)]
        return [emit.mask(self.size, row) for row in rows]


@lru_cache(maxsize=512)
def _table(form: RegisterForm) -> Sequence[Sequence[int | None]]:
    count = form.layout.register_count(form.lanes, form.size)
    rows: list[list[int | None]] = [
        [None] * (vpto.REGISTER_BYTES // form.size) for _ in range(count)
    ]
    for logical, (register, lane) in enumerate(form.places):
        rows[register][lane] = logical
    return rows


@lru_cache(maxsize=512)
def _occupied(form: RegisterForm) -> Sequence[Iterable[bool]]:
    return [tuple(lane is not None for lane in row) for row in form.table]


class Vector(NamedTuple):
    """A logical vector, as the registers that hold it and the layout of its lanes in them.

    A lane of a register that holds no logical lane is padding, and may hold anything.
    """

    registers: Sequence[Register]
    layout: Layout
    lanes: int

    @property
    def element(self) -> ScalarType:
        element: ScalarType = self.registers[0].type.element
        return element

    @property
    def form(self) -> RegisterForm:
        return RegisterForm(self.layout, self.lanes, self.element.size)

    def mapped(self, function: Callable[[Register], Register]) -> Vector:
        return self._replace(registers=[function(register) for register in self.registers])

    def viewed(self, emit: RegisterBuilder, element: ScalarType) -> Vector:
        """The same bits as another element of the same size."""
        return self.mapped(lambda register: emit.view(register, element))

    def to(self, emit: RegisterBuilder, layout: Layout) -> Vector:
        if layout == self.layout:
            return self
        return pick(emit, [self], range(self.lanes), layout)


def pick(
    emit: RegisterBuilder, sources: Sequence[Vector], lanes: Sequence[int], layout: Layout
) -> Vector:
    """Those lanes of the sources laid end to end."""
    registers: list[Register] = []
    places: list[Place] = []
    for source in sources:
        places += [(len(registers) + register, lane) for register, lane in source.form.places]
        registers += source.registers
    targets = layout.places(len(lanes), sources[0].element.size)
    moves = zip(targets, [places[lane] for lane in lanes], strict=True)
    return Vector(arrange(emit, registers, moves), layout, len(lanes))


#: Gives a logical mask as one register for each of a form's. Padding is inactive in them.
MaskSource = Callable[[RegisterForm], Sequence[Register]]


def move_mask(
    emit: RegisterBuilder, masks: Sequence[Register], old: RegisterForm, new: RegisterForm
) -> list[Register]:
    """The same logical mask in another form. Unless its bits stay put, it travels as data."""
    if old == new:
        return list(masks)
    size = min(old.size, new.size)
    sources, targets = (
        [(register, lane * form.size // size) for register, lane in form.places]
        for form in (old, new)
    )
    if sources == targets:
        return [emit.view_mask(mask, new.size) for mask in masks]
    wide, narrow = IntegerType(8 * old.size, "u"), IntegerType(8 * size, "u")
    ones = [emit.select(mask, emit.splat(1, wide), emit.splat(0, wide)) for mask in masks]
    moved = arrange(
        emit, [emit.view(each, narrow) for each in ones], zip(targets, sources, strict=True)
    )
    zero = emit.scalar(0, narrow)
    compared = [
        emit.op(vpto.Vcmps, register, zero, emit.view_mask(occupied, size), cmp_mode="ne")
        for register, occupied in zip(moved, new.masks(emit), strict=True)
    ]
    return [emit.view_mask(mask, new.size) for mask in compared]
