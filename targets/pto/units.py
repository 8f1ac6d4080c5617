"""Prints the VPTO ops outside vector scopes, each as the intrinsics that it says it calls."""

from __future__ import annotations

from contextlib import ExitStack

from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import PtrType
from tilec.ir.types import FloatType, IntegerType, ui64
from tilec.targets.cpp.vector import VectorEmitter

#: Names that printed code uses, besides the mnemonics of ops.
INTRINSICS = frozenset({"copy_gm_to_cbuf_align_v2", "set_st_atomic_cfg", "mad_mx", "QuantMode_t"})


def spell(number: vpto.Formula, out: VectorEmitter) -> str:
    """An expression that needs no parentheses."""
    if (known := number.constant) is not None:
        return str(known) if 0 <= known < 1 << 20 else f"{ui64.wrap(known):#x}ULL"
    if isinstance(number, vpto.Combined):
        lhs, rhs = spell(number.lhs, out), spell(number.rhs, out)
        if number.operator in "+|" and "0" in (lhs, rhs):
            return rhs if lhs == "0" else lhs
        return f"({'(uint64_t)' * (number.operator == '<<')}{lhs} {number.operator} {rhs})"
    assert isinstance(number, vpto.Read)
    value = number.value
    if isinstance(value.type, FloatType):
        type = number.type or value.type
        unsigned = out.type(IntegerType(type.width, "u"), value)
        return f"__builtin_bit_cast({unsigned}, {out.scalar(value, type)})"
    return f"{'(uint64_t)' * isinstance(value.type, PtrType)}{out[value]}"


def _address(argument: vpto.Address, moves: list[str], out: VectorEmitter) -> str:
    pointer, element = argument.pointer, argument.element
    if (offset := spell(argument.offset, out)) != "0":
        moves = [offset, *moves]
    if argument.partner:
        moves = [*moves, f"((uint64_t){out[argument.partner]} << 32)"]
    number = " + ".join([f"(uint64_t){out[pointer]}", *moves])
    if element is None:
        return number if argument.unit == 1 else f"{number} / {argument.unit}"
    if not moves:
        return out.pointer(pointer, element)
    return f"({out.type(PtrType(element, pointer.type.space), pointer)})({number})"


def _call(call: vpto.Intrinsic, out: VectorEmitter) -> None:
    with ExitStack() as loops:
        moves: dict[str, list[str]] = {"source": [], "destination": []}
        for times, *strides in reversed(call.loops):
            i = out.names.fresh("repeat")
            loops.enter_context(out.braces(f"for (int64_t {i} = 0; {i} < {out[times]}; ++{i})"))
            for terms, stride in zip(moves.values(), strides, strict=True):
                terms.append(f"{i} * {out[stride]}")
        texts = []
        for each in call.arguments:
            if isinstance(each, vpto.Address):
                texts.append(_address(each, moves.get(each.name, []), out))
            elif each.name == "quant":
                texts.append(f"static_cast<QuantMode_t>({spell(each.number, out)})")
            else:
                texts.append(spell(each.number, out))
        if call.name == "vmrgsort4":
            lists = call.arguments[1]
            name = out.names.fresh("lists")
            out.line(f"{out.type_of(lists.pointer)} {name}[4] = {{{', '.join(texts[1:5])}}};")
            texts[1:5] = [name]
        out.call(call.name, *texts)


def unit_op(op: vpto.UnitOp, out: VectorEmitter) -> None:
    for call in op.intrinsics():
        if not call.control:
            _call(call, out)
            continue
        changed = sum(1 << bit for bit in call.control)
        raised = sum(value << bit for bit, value in call.control.items())
        saved = out.temporary("uint64_t", "control", "get_ctrl()")
        kept = f"{saved} & ~{changed:#x}ULL"
        out.call("set_ctrl", f"({kept}) | {raised:#x}ULL" if raised else kept)
        _call(call, out)
        out.call("set_ctrl", saved)
    if op.drains and isinstance(op, vpto.UnitWork):
        out.call("pipe_barrier", op.runs_on())


def control_register(op: vpto.GetCtrl, out: VectorEmitter) -> None:
    out.declare(op.result, "get_ctrl()")


def merged_counts(op: vpto.GetVms4Sr, out: VectorEmitter) -> None:
    word = out.temporary("uint64_t", "counts", "get_vms4_sr()")
    for number, result in enumerate(op.results):
        out.declare(result, f"(int16_t)({word} >> {16 * number})")


def set_bit(op: vpto.BitSet, out: VectorEmitter) -> str:
    return f"{op.name.removeprefix('pto.')}({out[op.word]}, {out[op.bit]})"


def uncached(op: vpto.Uncached, out: VectorEmitter) -> None:
    unsigned = vpto.bits_of(op.pointer.type.element)
    address = out.pointer(op.pointer, unsigned, out[op.offset])
    if isinstance(op, vpto.StDev):
        out.call("st_dev", out.scalar(op.value, unsigned), address, 0)
    else:
        out.declare(op.results[0], f"ld_dev({address}, 0)")


EMITTERS = (unit_op, control_register, merged_counts, set_bit, uncached)
