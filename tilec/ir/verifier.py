"""Checks structure, dominance, types, attributes, and each op's own rules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from tilec.ir.attributes import Attr
from tilec.ir.core import Block, Op, UnregisteredOp, Value
from tilec.ir.diagnostics import CompileError, count, did_you_mean, raise_together
from tilec.ir.fields import AttributeField, ValueField
from tilec.ir.registry import ATTRIBUTES, OWN_PREFIXES
from tilec.ir.types import Malformed


def verify(root: Op) -> None:
    """Raises a `CompileError` that lists the errors in `root`.

    Fields are checked everywhere before any op's own rules, so that `Op.verify` may rely on the
    fields of the ops around it.
    """
    errors: list[CompileError] = []
    ops: list[Op] = []
    _check_structure(root, set(), ops, errors)
    if not errors:
        broken: set[Op | Block] = set()
        for op in ops:
            if broken and any(operand.owner in broken for operand in op.operands):
                broken.add(op)  # Its error, if it has one, may only follow from the first.
                continue
            try:
                op.verify()
            except CompileError as error:
                errors.append(error)
                broken.add(op)
    errors.sort(key=lambda error: error.diagnostics[0].loc.offset)
    raise_together(errors)


def _check_structure(
    op: Op, visible: set[Value], ops: list[Op], errors: list[CompileError]
) -> None:
    ops.append(op)
    try:
        for operand in op.operands:
            if operand not in visible:
                error = op.error(f"uses {operand} where its definition does not dominate")
                raise error.note(operand.loc, "it is defined here")
        if type(op) is not UnregisteredOp:
            _check_fields(op)
    except CompileError as error:
        errors.append(error)
    for region in op.regions:
        inner = set() if op.isolated else visible
        defined = list(region.args)
        inner.update(defined)
        for nested in region:
            _check_structure(nested, inner, ops, errors)
            inner.update(nested.results)
            defined += nested.results
        inner.difference_update(defined)


def _check_fields(op: Op) -> None:
    if op.variable_operands:
        _check_operand_groups(op)
    else:
        _check_values(op, "operand", op.operand_fields, op.operands)
    fields: Sequence[ValueField] = op.result_fields
    if fields and fields[-1].arity == "many":
        fields = [*fields[:-1], *[fields[-1]] * (len(op.results) - len(fields) + 1)]
    _check_values(op, "result", fields, op.results)
    for field in op.result_fields:
        if field.like and op.results[field.position].type is not getattr(op, field.like).type:
            types = getattr(op, field.like).type, op.results[field.position].type
            raise op.error(f"must give the type of '{field.like}', {types[0]}, not {types[1]}")
    if len(op.regions) != len(op.region_fields) and not op.any_regions:
        raise op.error(f"takes {count(len(op.region_fields), 'region')}, not {len(op.regions)}")
    if op.terminator and op.next is not None:
        raise op.error("must be the last op of its block")
    if op.attrs:
        check_attributes(op, op.attrs, op.attribute_fields)
    for key, attribute in op.attribute_fields.items():
        if attribute.required and key not in op.attrs:
            raise op.error(f"needs the attribute '{key}'")


def _check_operand_groups(op: Op) -> None:
    sizes = [end - start for start, end in pairwise(op.bounds)]
    if len(sizes) != len(op.operand_fields) or sum(sizes) != len(op.operands):
        raise op.error("has operand segment sizes that do not fit its operands")
    fields: list[ValueField] = []
    for field, size in zip(op.operand_fields, sizes, strict=True):
        if size < (field.arity == "one") or (size > 1 and field.arity != "many"):
            raise op.error(f"cannot take {count(len(op.operands), 'operand')}")
        fields += [field] * size
    _check_values(op, "operand", fields, op.operands)


def _check_values(op: Op, noun: str, fields: Sequence[ValueField], values: Sequence[Value]) -> None:
    if len(fields) != len(values):
        raise op.error(f"needs {count(len(fields), noun)}, not {len(values)}")
    for field, value in zip(fields, values, strict=False):
        if value.type not in field.verified:
            if not field.constraint.accepts(value.type):
                what = noun if field.name == noun else f"{noun} '{field.name}'"
                raise op.error(f"{what} must be {field.constraint.noun}, not {value.type}")
            field.verified.add(value.type)


def check_attributes(
    op: Op, attrs: Mapping[str, Attr], declared: Mapping[str, AttributeField[Any]]
) -> None:
    """Refuses attributes that are unknown or of the wrong kind. Other dialects' are kept."""
    for key, stored in attrs.items():
        field = declared.get(key) or ("." in key and ATTRIBUTES.find(key))
        if field:
            try:
                field.decode(stored)
            except Malformed as problem:
                raise op.error(f"attribute '{key}' {problem}") from None
        elif key.partition(".")[0] in OWN_PREFIXES if "." in key else not op.open_attributes:
            hint = did_you_mean(key, [*declared, *ATTRIBUTES.all()])
            raise op.error(f"has an unknown attribute '{key}'{hint}")


def require_same_type(op: Op, *values: Value) -> None:
    first = values[0]
    for value in values:
        if value.type is not first.type:
            raise op.error(
                f"needs one type, but {first} is {first.type} and {value} is {value.type}"
            )
