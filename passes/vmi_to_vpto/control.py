"""Loops, branches, calls and scopes: each logical operand, result or argument becomes registers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tilec.dialects import arith, scf
from tilec.dialects.func import Call, Func, Return
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import CONTIGUOUS, LogicalType, MaskType, lanes
from tilec.ir import Attr, Block, Builder, Op, Type, Value
from tilec.ir.types import FunctionType, i32
from tilec.passes.vmi_to_vpto.emitter import Register
from tilec.passes.vmi_to_vpto.lowering import VectorLowering, lowers, register_types
from tilec.passes.vmi_to_vpto.vectors import RegisterForm


def _is_logical(value: Value) -> bool:
    return isinstance(value.type, LogicalType)


def _visible_form(type: LogicalType) -> RegisterForm:
    return RegisterForm(type.layout or CONTIGUOUS, type.lanes, type.size)


def _exported(lowering: VectorLowering, value: Value[Any]) -> Sequence[Register]:
    """The registers of a value, as its type promises them."""
    held = lowering.registers(value, _visible_form(value.type))
    if isinstance(value.type, MaskType):
        promised: Any = lanes.register_types(value.type)[0]
        return [lowering.emit.view_mask(mask, promised.width // 8) for mask in held]
    return held


def _import(lowering: VectorLowering, value: Value[Any], held: Sequence[Register]) -> None:
    """Defines a value by registers that are as its type promises."""
    emit, form = lowering.emit, _visible_form(value.type)
    if isinstance(value.type, MaskType):
        held = [emit.view_mask(mask, form.size) for mask in held]
        every = emit.all(form.size)
        # A mask that comes from other code may have bits set in the padding, so clear those.
        held = [
            mask if occupied is every else emit.op(vpto.Pand, mask, mask, occupied)
            for mask, occupied in zip(held, form.masks(emit), strict=True)
        ]
    lowering.define(value, held, form)


def _split_operands(
    lowering: VectorLowering, op: Op, registers: Callable[[int, Value[Any]], Sequence[Register]]
) -> None:
    """Replaces each logical operand of `op` by the registers that hold it.

    `registers` gives those, from the operand's position among all operands and its value.
    """
    split = {n: registers(n, each) for n, each in enumerate(op.operands) if _is_logical(each)}

    def rewrite() -> None:
        numbered = iter(enumerate(op.operands))
        groups = [[next(numbered) for _ in group] for group in op.operand_groups()]
        op.set_operand_groups(
            [[each for n, old in group for each in split.get(n, [old])] for group in groups]
        )

    lowering.later(rewrite)


def _split_values(lowering: VectorLowering, owner: Op | Block, visible: bool) -> None:
    """Replaces an op's logical results or a block's logical arguments."""
    split: list[Value[Any]] = []
    for value in owner.results if isinstance(owner, Op) else owner.args:
        if not _is_logical(value):
            split.append(value)
        elif visible:
            held = [Value(type, owner) for type in lanes.register_types(value.type)]
            _import(lowering, value, held)
            split += _named(held, value)
        else:
            held = [Value(type, owner) for type in register_types(value, lowering.form(value))]
            lowering.define(value, held)
            split += held

    def rewrite() -> None:
        if isinstance(owner, Op):
            owner.results = tuple(split)
        else:
            owner.args = split

    lowering.later(rewrite)


def _named(registers: Sequence[Register], value: Value) -> Sequence[Register]:
    for register in registers:
        register.hint = value.name
    return registers


@lowers
def lower_region_op(op: scf.For | scf.If | vpto.StrictVecScope, lowering: VectorLowering) -> None:
    """What an op passes into its region, and what it gives, stays in the form that it is kept in."""
    arguments = op.regions[0].args
    skipped = len(op.operands) - len(arguments)
    _split_operands(
        lowering,
        op,
        lambda n, each: lowering.registers(each, lowering.form(arguments[n - skipped])),
    )
    _split_values(lowering, op.regions[0], visible=False)
    _split_values(lowering, op, visible=False)


@lowers
def lower_yield(op: scf.Yield, lowering: VectorLowering) -> None:
    assert op.parent_op is not None
    results = op.parent_op.results
    _split_operands(
        lowering, op, lambda n, each: lowering.registers(each, lowering.form(results[n]))
    )


@lowers
def lower_call(op: Call | Return, lowering: VectorLowering) -> None:
    _split_operands(lowering, op, lambda _, each: _exported(lowering, each))
    if not lowering.emit.is_pricing:
        lowering.emit.move_to(Builder.after(op))
    _split_values(lowering, op, visible=True)


@lowers
def lower_arguments(op: Func, lowering: VectorLowering) -> None:
    _split_values(lowering, op.body, visible=True)


def lower_signature(function: Func) -> None:
    """An argument's or result's attributes go to each of its registers."""

    def split(types: Sequence[Type]) -> list[list[Type]]:
        return [lanes.register_types(t) if isinstance(t, LogicalType) else [t] for t in types]

    def repeated(every: Sequence[Attr] | None, parts: list[list[Type]]) -> tuple[Attr, ...] | None:
        pairs = zip(every or (), parts, strict=False)
        return tuple(attrs for attrs, types in pairs for _ in types) or None

    inputs, outputs = split(function.function_type.inputs), split(function.function_type.outputs)
    function.arg_attrs = repeated(function.arg_attrs, inputs)
    function.res_attrs = repeated(function.res_attrs, outputs)
    flat = [tuple(type for types in parts for type in types) for parts in (inputs, outputs)]
    function.function_type = FunctionType(*flat)


@lowers
def lower_unpack(op: lanes.Unpack, lowering: VectorLowering) -> None:
    for part, register in zip(op.parts, _exported(lowering, op.source), strict=True):
        lowering.replace(part, register)


@lowers
def lower_pack(op: lanes.Pack, lowering: VectorLowering) -> None:
    _import(lowering, op.result, op.parts)


@lowers
def lower_scalar_select(op: arith.Select, lowering: VectorLowering) -> None:
    """Lowers a select on a scalar condition, as one by a mask of all lanes or of none."""
    emit, form = lowering.emit, lowering.form(op.result)
    most, none = emit.scalar(vpto.REGISTER_BYTES, i32), emit.scalar(0, i32)
    mask = emit.op(vpto.PLT[8 * form.size], emit.op(arith.Select, op.condition, most, none))
    instruction = vpto.Psel if isinstance(op.result.type, MaskType) else vpto.Vsel
    pairs = zip(*(lowering.registers(each, form) for each in op.operands[1:]), strict=True)
    lowering.define(op.result, [emit.op(instruction, lhs, rhs, mask) for lhs, rhs in pairs])
