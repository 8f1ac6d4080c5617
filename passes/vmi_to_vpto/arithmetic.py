"""Arithmetic: one instruction per register, or a stand-in where the chip lacks it for the type."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.dialects import arith
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import CONTIGUOUS, MaskType, VectorType, arithmetic, fused, lanes
from tilec.ir import Op, Value
from tilec.ir.registry import OPS
from tilec.ir.types import IntegerType, ScalarType, bf16, f32, i16, index, ui16
from tilec.passes.vmi_to_vpto.conversions import Converter
from tilec.passes.vmi_to_vpto.emitter import Register, RegisterBuilder
from tilec.passes.vmi_to_vpto.lowering import VectorLowering, lowers
from tilec.passes.vmi_to_vpto.predicates import as_read, governing
from tilec.passes.vmi_to_vpto.vectors import RegisterForm, Spread, Vector

_ON_MASKS = {"vand": vpto.Pand, "vor": vpto.Por, "vxor": vpto.Pxor, "vnot": vpto.Pnot}
#: These give the same bits whatever the sign of their lanes.
_SIGN_BLIND = {*_ON_MASKS, "vadd", "vadds", "vsub", "vmul", "vmuls", "vmula"}
_BF16_SIGN = 0x8000


@lowers
def lower_arithmetic(op: arithmetic.Arithmetic, lowering: VectorLowering) -> None:
    emit, result = lowering.emit, op.results[0]
    form = lowering.form(result)
    if isinstance(result.type, MaskType):
        inputs = [lowering.registers(each, form) for each in op.inputs]
        rows = zip(*inputs, governing(lowering, op.governor, form), strict=True)
        lowering.define(result, [emit.op(_ON_MASKS[op.instruction], *row) for row in rows])
        return
    columns = [_column(op, lowering, each, form) for each in op.inputs]
    if op.instruction in ("vshl", "vshr"):
        columns[1] = [_signed_counts(op, emit, each) for each in columns[1]]
    mask = lowering.mask(op.governor)
    masks = mask(form) if mask else [emit.all(form.size)] * len(form.table)
    registers = [
        emit.view(_compute(op, emit, op.instruction, operands, active), result.type.element)
        for *operands, active in zip(*columns, masks, strict=True)
    ]
    if mask and op.kept:
        kept = lowering.registers(op.kept, form)
        registers = [emit.select(*row) for row in zip(masks, registers, kept, strict=True)]
    lowering.define(result, registers)


def _column(
    op: arithmetic.Arithmetic, lowering: VectorLowering, operand: Value[Any], form: RegisterForm
) -> Sequence[Value[Any]]:
    """An operand, as each register's instruction takes it."""
    emit = lowering.emit
    if not isinstance(operand.type, VectorType):
        is_count = op.instruction in ("vshls", "vshrs")
        return [_scalar_count(emit, operand) if is_count else operand] * len(form.table)
    if operand.type.size != form.size:
        spread = lowering.spread(op.results[0])
        narrow = lowering.vector(operand, spread.layout(operand.type.size))
        return Converter(op, emit, spread).convert(narrow, narrow.element, op.reads_as).registers
    registers = lowering.registers(operand, form)
    if op.instruction in _SIGN_BLIND:
        return registers
    return [as_read(emit, register, op.reads_as) for register in registers]


def _signed_counts(op: arithmetic.Arithmetic, emit: RegisterBuilder, counts: Register) -> Register:
    """The chip reads shift counts as signed, so unsigned ones are first cut down to the width."""
    element, maker = counts.type.element, op.inputs[1].owner
    signed = IntegerType(element.width, "s")
    constant = arith.constant_int(maker.source) if isinstance(maker, lanes.Broadcast) else None
    if element.is_unsigned and (constant is None or signed.wrap(constant) < 0):
        counts = emit.apply(vpto.Vmins, counts, emit.scalar(element.width, element))
    return emit.view(counts, signed)


def _scalar_count(emit: RegisterBuilder, count: Value[Any]) -> Value[Any]:
    """A shift count as the i16 that the instruction takes, clamped so that narrowing cannot wrap."""
    if count.type is i16:
        return count
    whole = emit.resized(count, index, signed=not count.type.is_unsigned)
    return emit.resized(emit.compute(arith.MaxSI, emit.compute(arith.MinSI, whole, 64), -1), i16)


def _compute(
    op: Op, emit: RegisterBuilder, name: str, operands: Sequence[Value[Any]], mask: Register
) -> Register:
    instruction: Any = OPS.find(f"pto.{name}")
    source, element = operands[0], vpto.kind_of(operands[0].type.element)
    if instruction.supports(element):
        fields = {"part": "ODD"} if instruction is vpto.Vexpdif else {}
        return emit.op(instruction, *operands, mask, **fields)
    if name == "vrelu":
        return emit.op(vpto.Vmaxs, source, emit.scalar(0, element), mask)
    if name in ("vabs", "vneg"):
        return _change_sign(emit, name, source, mask)
    if isinstance(operands[-1].type, ScalarType):
        factor = emit.op(vpto.Vbr, operands[-1], result=source.type)
        if name == "vaxpy":
            return _compute(op, emit, "vmula", [operands[1], source, factor], mask)
        return _compute(
            op, emit, {"vmuls": "vmul", "vlrelu": "vprelu"}[name], [source, factor], mask
        )
    result = _widened(op, emit, name, operands, element)
    is_masked = mask is not emit.all(element.size)
    return emit.select(mask, result, emit.splat(0, element)) if is_masked else result


def _change_sign(emit: RegisterBuilder, name: str, source: Register, mask: Register) -> Register:
    element = source.type.element
    if element is bf16:
        flip, bits = (vpto.Vxor, _BF16_SIGN) if name == "vneg" else (vpto.Vand, _BF16_SIGN - 1)
        return emit.op(flip, emit.view(source, ui16), emit.splat(bits, ui16), mask)
    if name == "vneg":
        return emit.op(vpto.Vneg, emit.view(source, IntegerType(element.width, "s")), mask)
    return emit.op(vpto.Vor, source, source, mask)


def _widened(
    op: Op, emit: RegisterBuilder, name: str, operands: Sequence[Register], element: ScalarType
) -> Register:
    """Computes the even and the odd lanes at twice the width."""
    wide = IntegerType(16, element.sign) if isinstance(element, IntegerType) else f32
    spread = Spread.contiguous(element.size)
    converter = Converter(op, emit, spread)
    vectors = [
        converter.convert(Vector([each], CONTIGUOUS, spread.span), element, wide)
        for each in operands
    ]
    rows = zip(*(vector.registers for vector in vectors), strict=True)
    results = [_compute(op, emit, name, row, emit.all(wide.size)) for row in rows]
    narrow = converter.convert(vectors[0]._replace(registers=results), wide, element)
    return emit.view(narrow.registers[0], element)


@lowers
def lower_two_results(op: fused.VMulL | fused.AddWithCarry, lowering: VectorLowering) -> None:
    emit, form = lowering.emit, lowering.form(op.results[0])
    instruction: Any = OPS.find(op.name.replace("vmi.", ""))
    rows = zip(*(lowering.registers(each, form) for each in op.operands), strict=True)
    outputs = zip(*(emit.ops(instruction, *row) for row in rows), strict=True)
    for result, registers in zip(op.results, outputs, strict=True):
        lowering.define(result, registers, form)
