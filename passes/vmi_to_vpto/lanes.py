"""Ops that make vectors or move their lanes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.dialects import arith
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import CONTIGUOUS, lanes, masks
from tilec.ir import Value
from tilec.ir.types import IntegerType
from tilec.passes.vmi_to_vpto.conversions import Converter
from tilec.passes.vmi_to_vpto.emitter import Register, RegisterBuilder
from tilec.passes.vmi_to_vpto.lowering import VectorLowering, lowers, remakes
from tilec.passes.vmi_to_vpto.vectors import RegisterForm, Spread, Vector, pick


@lowers
def leave_to_users(
    op: lanes.Constant | lanes.Iota | masks.Prefix | masks.ConstantMask, lowering: VectorLowering
) -> None:
    """Emits nothing here: each use builds these values anew, in the form that it needs."""


@remakes
def make_constant(
    op: lanes.Constant, emit: RegisterBuilder, form: RegisterForm
) -> Sequence[Register]:
    return [emit.numbers(op.result.type.element, row) for row in form.mapped(op.bits)]


@remakes
def make_splat(
    op: lanes.Broadcast, emit: RegisterBuilder, form: RegisterForm
) -> Sequence[Register]:
    type = vpto.VRegType(op.result.type.element)
    number = arith.constant_value(op.source)
    splat = (
        emit.op(vpto.Vbr, op.source, result=type)
        if number is None
        else emit.splat(number, type.element)
    )
    return [splat] * len(form.table)


@remakes
def make_iota(op: lanes.Iota, emit: RegisterBuilder, form: RegisterForm) -> Sequence[Register]:
    element = op.results[0].type.element
    type, group_size = vpto.VRegType(element), form.lanes // op.groups
    is_one_ramp = form.layout == CONTIGUOUS and form.lanes == group_size <= type.lanes
    if is_one_ramp and vpto.Vci.supports(element):
        return [emit.op(vpto.Vci, op.base, order=op.order, result=type)]
    counts_down, is_float = op.order == "DESC", not isinstance(element, IntegerType)
    sign = -1 if counts_down and not is_float else 1
    steps = [sign * (lane % group_size) for lane in range(form.lanes)]
    if (start := arith.constant_int(op.base)) is not None:
        return [emit.numbers(element, row) for row in form.mapped([start + n for n in steps])]
    whole = IntegerType(element.width, "s")
    ramps = [emit.numbers(whole, row) for row in form.mapped(steps)]
    if is_float:
        convert = Converter(op, emit, Spread.contiguous(element.size)).convert
        ramps = [
            convert(Vector([ramp], CONTIGUOUS, type.lanes), whole, element).registers[0]
            for ramp in ramps
        ]
    if is_float and counts_down:  # Adding a step of 0 would turn a base of -0 into 0.
        base = emit.op(vpto.Vbr, op.base, result=type)
        return [emit.apply(vpto.Vsub, base, ramp) for ramp in ramps]
    return [emit.apply(vpto.Vadds, emit.view(ramp, element), op.base) for ramp in ramps]


@lowers
def lower_permute(op: lanes.Permute, lowering: VectorLowering) -> None:
    sources = [lowering.vector(source) for source in op.sources]
    for result, picks in zip(op.results, op.picks(), strict=True) if sources else ():
        moved = pick(lowering.emit, sources, picks, lowering.form(result).layout)
        lowering.define_vector(result, moved)


@lowers
def lower_relabel(op: lanes.Relabel, lowering: VectorLowering) -> None:
    (source,), (result,) = op.operands, op.results
    lowering.define(result, lowering.registers(source, lowering.form(result)))


@lowers
def lower_lane_select(op: lanes.VSelR, lowering: VectorLowering) -> None:
    """Picks from every register of the source, and keeps the pick that the index names."""
    emit, form = lowering.emit, lowering.form(op.result)
    first, *others = lowering.vector(op.source, CONTIGUOUS).registers
    indices: Value[Any] = op.indices
    element = vpto.bits_of(indices.type.element)
    starts = range(first.type.lanes, 1 << element.width, first.type.lanes)
    results = []
    for register in lowering.vector(indices, form.layout).viewed(emit, element).registers:
        result = emit.op(vpto.Vselr, first, register)
        for source, start in zip(others, starts, strict=False):
            reaches = emit.apply(vpto.Vcmps, register, emit.scalar(start, element), cmp_mode="ge")
            result = emit.select(reaches, emit.op(vpto.Vselr, source, register), result)
        results.append(result)
    lowering.define(op.result, results)


@lowers
def lower_compress(op: lanes.Compress, lowering: VectorLowering) -> None:
    emit, source = lowering.emit, lowering.vector(op.source, CONTIGUOUS)
    if len(source.registers) > 1:
        raise op.error(
            f"needs {len(source.registers)} registers, but the chip compresses within one; "
            "'pto.vmi.compress_store' has no such limit"
        )
    bits = emit.view(source.registers[0], vpto.bits_of(source.element))
    squeezed = emit.op(vpto.Vsqz, bits, *lowering.registers(op.mask, source.form))
    lowering.define(op.result, [squeezed], source.form)
