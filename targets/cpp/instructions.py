"""The arguments of the call that a VPTO instruction is, in either C++ output.

A target gives each family of instructions a template, in which a field's name stands for its value.
The calls are typed more narrowly than the ops, so a register may be handed over as a reference to
the lanes that the call is declared for.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from tilec.arch import BLOCK_BYTES
from tilec.dialects import arith
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.vpto.base import NUMBERS
from tilec.ir import Op, Value
from tilec.ir.types import IntegerType, ScalarType, i16, ui8, ui32
from tilec.targets.cpp.vector import VectorEmitter, sum_of

T = TypeVar("T")

#: The fields that a call changes in place, so that the result starts as a copy of them.
_UPDATED_IN_PLACE = ("accumulator", "state")
#: The calls that lack overloads for some floats. They only move bits, so integers serve.
_ON_BITS = (
    vpto.Bitwise,
    vpto.Vnot,
    vpto.Vselr,
    vpto.Indexed,
    vpto.Histogram,
    vpto.Vstsx2,
    vpto.Vsstb,
)


def entry_for(op: Op, table: Mapping[type[Op], T]) -> T:
    """The entry of its class, or else of its nearest family."""
    return next(table[kind] for kind in type(op).__mro__ if kind in table)


def _lanes_of(op: vpto.Instruction, field: str, element: ScalarType) -> ScalarType:
    """The element that the call has for that register."""
    if element.width == 64 and isinstance(op, vpto.Access):
        return ui32
    is_count = isinstance(op, vpto.Shift) and field == "rhs"
    if isinstance(element, IntegerType) and (is_count or isinstance(op, vpto.Vci | vpto.Vsunpack)):
        return IntegerType(element.width, "s")
    is_number = vpto.kind_of(element) in NUMBERS or isinstance(op, vpto.Vcvt)
    return (
        element
        if is_number and not isinstance(op, (*_ON_BITS, vpto.Vzunpack))
        else vpto.bits_of(element)
    )


def arguments(op: vpto.Instruction, out: VectorEmitter) -> dict[str, str]:
    """Declares the results. Gives the text of each field, and the C++ types of the lanes: `T` for
    the first register, and `U` for the source."""
    values: dict[str, Value[Any]] = {
        field.name: value
        for field in (*op.result_fields, *op.operand_fields)
        if isinstance(value := getattr(op, field.name), Value) and field.name != "following"
    }
    texts = {}
    kept = next((values[name] for name in _UPDATED_IN_PLACE if name in values), None)
    for result in op.results:
        if isinstance(result.type, vpto.VRegType | vpto.MaskType | vpto.AlignType):
            out.declare(result, out[kept] if kept and kept.type is result.type else None)
    lanes = {
        name: _lanes_of(op, name, value.type.element)
        for name, value in values.items()
        if isinstance(value.type, vpto.VRegType)
    }
    element = next(iter(lanes.values()), ui8)
    for name, value in values.items():
        if name in lanes:
            texts[name] = out.view(value, lanes[name])
        elif isinstance(value.type, ScalarType) and name in ("scalar", "start", "source"):
            texts[name] = out.scalar(value, i16 if isinstance(op, vpto.ScalarShift) else element)
        else:
            texts[name] = out[value]
    if isinstance(op, vpto.Access):
        texts |= _addresses(op, out, element if lanes else None)
    return texts | {"T": out.type(element, op), "U": out.type(lanes.get("source", element), op)}


def _addresses(op: vpto.Access, out: VectorEmitter, lanes: ScalarType | None) -> dict[str, str]:
    """The C++ that a call's template may use for the place that `op` accesses.

    It comes in two forms: as one `address`, and as a `base` with an `offset` in elements.
    """
    own = op.base.type.element
    if lanes is None or isinstance(op, vpto.Indexed):
        lanes = vpto.bits_of(own)
    if isinstance(op, vpto.Packed):
        return _byte_addresses(op, out)
    offset = "0"
    if op.updated or op.displacement:
        steps, _ = op.advance
        offset = out[steps]
        if isinstance(op, vpto.Strided):
            known = arith.constant_int(steps)
            per_block = BLOCK_BYTES // own.size
            offset = (
                f"(uint16_t){offset} * {per_block}"
                if known is None
                else str(i16.unsigned(known) * per_block)
            )
    if op.updated:
        out.declare(op.updated, sum_of(out[op.base], offset))
        offset = "0"
    address = out.pointer(op.base, lanes, offset)
    texts = {"address": address, "base": address, "offset": "0"}
    if lanes.size == own.size:
        texts |= {"base": out.pointer(op.base, lanes), "offset": offset}
    if isinstance(op, vpto.Vstus | vpto.Vstas) or (isinstance(op, vpto.Vldus) and op.increment):
        # These calls advance the pointer that they are given. The IR already says where to, so they
        # get a copy that nothing reads.
        type = out.type(PtrType(lanes, op.base.type.space), op)
        texts["cursor"] = out.temporary(type, "cursor", address)
    if isinstance(op, vpto.Pstu):
        out.declare(op.following, out[op.base])
        texts["cursor"] = (
            f"({out.type(PtrType(lanes, op.base.type.space), op)}&){out[op.following]}"
        )
    if isinstance(op, vpto.Vldus) and op.increment and lanes.size != own.size:
        raise op.error(f"can advance in {out.language} only if its lanes are as wide as {own}")
    return texts


def _byte_addresses(op: vpto.Packed, out: VectorEmitter) -> dict[str, str]:
    """The address for a call that takes a pointer to 32-bit words, and counts offsets in bytes."""
    steps, size = op.advance
    distance = out[steps] if size == 1 or out[steps] == "0" else f"{out[steps]} * {size}"
    address = moved = f"({sum_of(out.pointer(op.base, ui8), distance)})"
    if op.updated:
        out.declare(op.updated, f"({out.type_of(op.base)}){moved}")
        address = out[op.base]
    return {"address": f"({out.type(PtrType(ui32, op.base.type.space), op)}){address}"}


def counts_lanes(op: vpto.Vsqz) -> bool:
    """Whether the op must record its number of active lanes, for a `pto.vstur` to use."""
    return any(isinstance(user, vpto.Vstur) for user in op.result.users)


def constant_half(op: vpto.Unpack | vpto.Histogram) -> int:
    half = arith.constant_int(op.part if isinstance(op, vpto.Unpack) else op.half)
    if half is None:
        raise op.error("needs a constant for its half, which is a part of the instruction")
    return half


def print_prefix(op: vpto.Plt, out: VectorEmitter, template: str) -> None:
    """Prints the mask of the first `count` lanes, and the count that is left after them.

    `template` is the call that makes the mask. It lowers its argument by the lanes of one register.
    """
    left = out.temporary("uint32_t", "left", out[op.count])
    out.declare(op.mask, template.format(left))
    if op.results[1].users:
        out.declare(op.results[1], left)


def print_countdown(
    op: vpto.Vci, out: VectorEmitter, templates: Mapping[type[Op], str], full: str
) -> None:
    """`start - i` as a subtraction, since the vendor's sources disagree on where a descending
    `vci` starts. `full` is an expression for the mask of all lanes."""
    texts = arguments(op, out)
    element = _lanes_of(op, "result", op.result.type.element)
    steps = out.names.fresh("steps")
    out.line(f"{out.type(vpto.VRegType(element), op)} {steps};")
    mask = out.temporary(out.type(op.result.type.mask, op), "all", full)
    result, zero = texts["result"], f"static_cast<{texts['T']}>(0)"
    out.line(templates[vpto.Vci].format(result=steps, start=zero) + ";")
    out.line(templates[vpto.Vbr].format(result=result, scalar=texts["start"]) + ";")
    out.line(templates[vpto.Vsub].format(result=result, lhs=result, rhs=steps, mask=mask) + ";")
