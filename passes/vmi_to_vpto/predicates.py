"""Masks: constant and run-time prefixes, comparisons and selects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.dialects import arith
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import CONTIGUOUS, masks
from tilec.ir import Value
from tilec.ir.types import IntegerType, ScalarType, i32, index
from tilec.passes.vmi_to_vpto.constants import log2
from tilec.passes.vmi_to_vpto.emitter import Register, RegisterBuilder
from tilec.passes.vmi_to_vpto.lowering import VectorLowering, lowers, remakes
from tilec.passes.vmi_to_vpto.vectors import RegisterForm, Vector, move_mask


@remakes
def make_constant_mask(
    op: masks.ConstantMask, emit: RegisterBuilder, form: RegisterForm
) -> Sequence[Register]:
    return form.masks(emit, op.bits)


@remakes
def make_prefix(op: masks.Prefix, emit: RegisterBuilder, form: RegisterForm) -> Sequence[Register]:
    group_size, count = form.lanes // op.groups, op.known_count
    if count is not None:
        bits = None if count >= group_size else [i % group_size < count for i in range(form.lanes)]
        return form.masks(emit, bits)
    active = emit.compute(arith.MaxSI, emit.resized(op.operands[0], index), 0)
    active = emit.resized(emit.compute(arith.MinSI, active, group_size), i32)
    if op.groups == 1 and not form.layout.by_block and form.size * form.layout.stride <= 4:
        return [_counted(emit, active, form, row) for row in form.table]
    return _compared(emit, active, form, group_size)


def _counted(
    emit: RegisterBuilder, active: Value, form: RegisterForm, row: Sequence[int | None]
) -> Register:
    """One register's mask for the first `active` logical lanes.

    The logical lanes of a register rise in equal steps, so the active ones are a prefix of it.
    """
    held, step = [lane for lane in row if lane is not None], form.layout.parts
    count = active
    if bias := step - 1 - held[0]:
        count = emit.compute(arith.MaxSI, emit.compute(arith.AddI, count, bias), 0)
    count = emit.compute(arith.ShRUI, count, log2(step))
    if form.layout.slots:
        count = emit.compute(arith.MinSI, count, len(held))
    mask = emit.op(vpto.PLT[8 * form.size * form.layout.stride], count)
    return emit.view_mask(mask, form.size)


def _compared(
    emit: RegisterBuilder, active: Value, form: RegisterForm, group_size: int
) -> Sequence[Register]:
    """The masks for the first `active` lanes of each group, by comparing each lane's place in it."""
    element = IntegerType(8 * form.size, "u")
    if group_size >> element.width:
        wide = RegisterForm(CONTIGUOUS, form.lanes, 2)
        return move_mask(emit, _compared(emit, active, wide, group_size), wide, form)
    places = form.mapped([lane % group_size for lane in range(form.lanes)])
    count = emit.resized(active, element)
    return [
        emit.op(vpto.Vcmps, emit.numbers(element, row), count, occupied, cmp_mode="lt")
        for row, occupied in zip(places, form.masks(emit), strict=True)
    ]


@lowers
def lower_countdown(op: masks.Plt, lowering: VectorLowering) -> None:
    emit = lowering.emit
    taken = emit.compute(arith.MinSI, op.remaining, op.result.type.lanes)
    lowering.replace(op.rest, emit.compute(arith.SubI, op.remaining, taken))


def governing(
    lowering: VectorLowering, mask: Value[Any] | None, form: RegisterForm
) -> Sequence[Register]:
    """The mask for each register, or without one the lanes that are not padding."""
    return form.masks(lowering.emit) if mask is None else lowering.registers(mask, form)


def as_read(emit: RegisterBuilder, register: Register, element: ScalarType) -> Register:
    """A register that instructions read with the sign of `element`."""
    return (
        register if vpto.kind_of(register.type.element) is element else emit.view(register, element)
    )


@lowers
def lower_compare(op: masks.Compare, lowering: VectorLowering) -> None:
    emit, form = lowering.emit, lowering.form(op.result)

    def read(value: Value) -> list[Register]:
        return [as_read(emit, each, op.reads_as) for each in lowering.registers(value, form)]

    lhs = read(op.lhs)
    instruction = vpto.Vcmps if isinstance(op, masks.VCmpS) else vpto.Vcmp
    rhs = [op.rhs] * len(lhs) if isinstance(op, masks.VCmpS) else read(op.rhs)
    rows = zip(lhs, rhs, governing(lowering, op.optional("mask"), form), strict=True)
    lowering.define(op.result, [emit.op(instruction, *row, cmp_mode=op.relation) for row in rows])


@lowers
def lower_select(op: masks.Select, lowering: VectorLowering) -> None:
    form = lowering.form(op.result)
    rows = zip(*(lowering.registers(each, form) for each in op.operands), strict=True)
    lowering.define(op.result, [lowering.emit.select(*row) for row in rows])


@lowers
def lower_active_prefix(op: masks.ActivePrefixIndex, lowering: VectorLowering) -> None:
    result: Value[Any] = op.result
    lowering.define_vector(result, count_earlier(lowering, op.mask, result.type.size))


def count_earlier(lowering: VectorLowering, mask: Value[Any], size: int) -> Vector:
    """For each lane, the number of active lanes before it."""
    emit, element = lowering.emit, IntegerType(8 * size, "s")
    zero, one = emit.splat(0, element), emit.splat(1, element)
    counts: list[Register] = []
    previous = None
    for active in lowering.registers(mask, RegisterForm(CONTIGUOUS, mask.type.lanes, size)):
        count = emit.op(vpto.Vusqz, zero, active)
        if previous is not None:
            inclusive = emit.apply(vpto.Vadd, counts[-1], emit.select(previous, one, zero))
            total = emit.apply(vpto.Vdup, inclusive, position="HIGHEST", result=count.type)
            count = emit.apply(vpto.Vadd, count, total)
        counts.append(count)
        previous = active
    return Vector(counts, CONTIGUOUS, mask.type.lanes)
