"""What the rules of the pass share: the registers of each logical value, and its chosen layout."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tilec.analysis.alignment import Alignment
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import Layout, LogicalType, MaskType, VectorType, lanes, masks
from tilec.ir import Op, OpTable, Value
from tilec.passes.vmi_to_vpto.emitter import Register, RegisterBuilder, stand_in
from tilec.passes.vmi_to_vpto.vectors import MaskSource, RegisterForm, Spread, Vector, move_mask

#: `@lowers` registers `def f(op: SomeOp, lowering: VectorLowering)`, which defines the op's results.
lowers: OpTable[Callable[[Any, VectorLowering], None]] = OpTable()
#: `@remakes` registers `def f(op: SomeOp, emit, form)` for an op that `is_remade`.
remakes: OpTable[Callable[[Any, RegisterBuilder, RegisterForm], Sequence[Register]]] = OpTable()


def is_remade(value: Value) -> bool:
    """Whether a value is built from scalars alone. Each use then makes it in the form it needs."""
    op = value.owner
    if not isinstance(value.type, LogicalType):
        return False
    if isinstance(op, lanes.Broadcast):
        return not op.sources
    return isinstance(op, lanes.Constant | lanes.Iota | masks.Prefix | masks.ConstantMask)


@dataclass(eq=False)
class Web:
    """Values that lane-by-lane ops, casts and control flow connect. They share one spread."""

    values: list[Value[Any]] = field(default_factory=list)
    spread: Spread = field(default_factory=lambda: Spread.contiguous(4))
    #: The lane size that its masks are kept for, other than the results of comparisons.
    mask_size: int = 4


class VectorLowering:
    def __init__(self, emit: RegisterBuilder, alignment: Alignment, webs: dict[Value, Web]) -> None:
        self.emit = emit
        self.alignment = alignment
        self.webs = webs
        #: Changes to signatures and operand lists. They wait until no analysis reads the IR.
        self.rewrites: list[Callable[[], None]] = []
        self._registers: dict[Value, Sequence[Register]] = {}

    def lower(self, op: Op) -> None:
        rule = lowers.find(op)
        if rule is None:
            raise op.error("takes or gives a logical vector, and has no lowering to registers")
        rule(op, self)

    def later(self, rewrite: Callable[[], None]) -> None:
        if not self.emit.is_pricing:
            self.rewrites.append(rewrite)

    def replace(self, old: Value, new: Value) -> None:
        """For a result that is no logical value. Later rules then see `new` in its place."""
        if not self.emit.is_pricing:
            old.replace_uses_with(new)

    def spread(self, value: Value[Any]) -> Spread:
        web = self.webs.get(value)
        return web.spread if web else Spread.contiguous(value.type.size)

    def form(self, value: Value[Any]) -> RegisterForm:
        """The form that a value is kept in."""
        size = value.type.size
        if isinstance(value.owner, masks.Compare):
            size = value.owner.lhs.type.size
        elif isinstance(value.type, MaskType) and value in self.webs:
            size = self.webs[value].mask_size
        return RegisterForm(self.spread(value).layout(size), value.type.lanes, size)

    def registers(self, value: Value[Any], form: RegisterForm) -> Sequence[Register]:
        """A vector or mask in that form."""
        if is_remade(value):
            assert isinstance(value.owner, Op)
            return remakes.all_for(value.owner)[0](value.owner, self.emit, form)
        kept = self.form(value)
        if self.emit.is_pricing and value not in self._registers:
            held: Sequence[Register] = [stand_in(each) for each in register_types(value, kept)]
        else:
            held = self._registers[value]
        return self._moved(value, held, kept, form)

    def vector(self, value: Value[VectorType], layout: Layout | None = None) -> Vector:
        """A vector in that layout, or else as it is kept."""
        form = self.form(value)
        form = form._replace(layout=layout or form.layout)
        return Vector(self.registers(value, form), form.layout, form.lanes)

    def mask(self, value: Value[MaskType] | None) -> MaskSource | None:
        """The registers of a mask, or None if there is no mask or it is known to hold every lane."""
        if value is None or (isinstance(value.owner, masks.Prefix) and value.owner.holds_all):
            return None
        return partial(self.registers, value)

    def define(
        self, value: Value[Any], held: Sequence[Register], form: RegisterForm | None = None
    ) -> None:
        """Records the registers of a value, which are in `form`, or else as it is to be kept."""
        kept = self.form(value)
        if isinstance(value.type, VectorType):
            held = [self.emit.view(register, value.type.element) for register in held]
        held = self._moved(value, held, form or kept, kept)
        if not self.emit.is_pricing:
            self._registers[value] = held
            for register in held:
                register.hint = register.hint or value.name

    def define_vector(self, value: Value[Any], vector: Vector) -> None:
        self.define(value, vector.registers, vector.form)

    def _moved(
        self, value: Value[Any], held: Sequence[Register], old: RegisterForm, new: RegisterForm
    ) -> Sequence[Register]:
        if isinstance(value.type, MaskType):
            return move_mask(self.emit, held, old, new)
        return Vector(held, old.layout, old.lanes).to(self.emit, new.layout).registers


def register_types(value: Value[Any], form: RegisterForm) -> list[vpto.VRegType | vpto.MaskType]:
    is_mask = isinstance(value.type, MaskType)
    type = vpto.MaskType(8 * form.size) if is_mask else vpto.VRegType(value.type.element)
    return [type] * len(form.table)
