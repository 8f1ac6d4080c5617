"""Prints VPTO as CCE C++: the compiler's own intrinsics, inside `__VEC_SCOPE__` blocks."""

from __future__ import annotations

from typing import Any

from tilec.dialects.func import Func
from tilec.dialects.interfaces import core_kind
from tilec.dialects.pto import cores, vpto
from tilec.dialects.pto.vpto import GLOBAL_SATURATION_BIT
from tilec.ir import Block, Module, Op, Value
from tilec.ir.registry import OPS
from tilec.ir.types import IntegerType, bf16, f16
from tilec.targets import Options
from tilec.targets.cpp import instructions
from tilec.targets.cpp.launcher import launchers
from tilec.targets.cpp.vector import VectorEmitter, new_table
from tilec.targets.pto import tiles, units
from tilec.targets.pto.cores import INTRINSICS, MACROS
from tilec.targets.pto.manual import add_shared_emitters

emits = new_table()
for _shared in (tiles.flag, tiles.barrier, tiles.core_query, tiles.load_scalar, tiles.store_scalar):
    emits(_shared)
add_shared_emitters(emits)
for _unit in units.EMITTERS:
    emits(_unit)

_ZEROING = "{mask}, MODE_ZEROING)"
_CALLS: dict[type[Op], str] = {
    vpto.Vlds: "vlds({result}, {base}, {offset}, {dist})",
    vpto.Vldsx2: "vlds({low}, {high}, {base}, {offset}, {dist})",
    vpto.Vsts: "vsts({value}, {base}, {offset}, {dist}, {mask})",
    vpto.Vstsx2: "vsts({low}, {high}, {base}, {offset}, {dist}, {mask})",
    vpto.Vsldb: "vsldb({result}, {address}, (uint32_t){block_stride} << 16, {mask})",
    vpto.Vsstb: "vsstb({value}, {address}, (uint32_t){block_stride} << 16, {mask})",
    vpto.Vldas: "vldas({result}, {address})",
    vpto.Vldus: "vldus({result}, {next_state}, {stream})",
    vpto.Vstus: "vstus({next_state}, {count}, {value}, {cursor}, POST_UPDATE)",
    vpto.Vstas: "vstas({state}, {cursor}, 0, POST_UPDATE)",
    vpto.Vstur: "vstur({next_state}, {value}, {address}, {mode})",
    vpto.Vstar: "vstar({state}, {address})",
    vpto.Sprclr: "sprclr(SPR_AR)",
    vpto.CountStore: "sprsts(SPR_AR, {address}, 0)",
    vpto.MaskLoad: "plds({result}, {address}, 0, {dist})",
    vpto.MaskStore: "psts({value}, {address}, 0, {dist})",
    vpto.Pstu: "pstu({next_state}, {value}, {cursor})",
    vpto.Indexed: "{name}({result}, {address}, {indices}, {mask})",
    vpto.Vscatter: "vscatter({value}, {address}, {indices}, {mask})",
    vpto.MaskResize: "{name}({result}, {source}, {part})",
    vpto.Pnot: "pnot({result}, {source}, {mask})",
    vpto.MaskBinary: "{name}({result}, {lhs}, {rhs}, {mask})",
    vpto.MaskShuffle: "{name}({low}, {high}, {lhs}, {rhs})",
    vpto.Unary: "{name}({result}, {source}, " + _ZEROING,
    vpto.Binary: "{name}({result}, {lhs}, {rhs}, " + _ZEROING,
    vpto.Vsub: "vsub({result}, {lhs}, {rhs}, " + _ZEROING,
    vpto.Vsel: "vsel({result}, {lhs}, {rhs}, {mask})",
    vpto.WithScalar: "{name}({result}, {source}, {scalar}, " + _ZEROING,
    vpto.Ternary: "{name}({result}, {lhs}, {rhs}, " + _ZEROING,
    vpto.Vmulscvt: "vmulscvt({result}, {source}, {scalar}, {mask}, PART_{part})",
    vpto.Vaxpy: "vaxpy({result}, {source}, {scalar}, " + _ZEROING,
    vpto.Vexpdif: "vexpdif({result}, {source}, {maximum}, {mask}, PART_{part})",
    vpto.Vmull: "vmull({low}, {high}, {lhs}, {rhs}, {mask})",
    vpto.Carrying: "{name}({carry}, {result}, {lhs}, {rhs}, {mask})",
    vpto.Vaddcs: "vaddcs({carry}, {result}, {lhs}, {rhs}, {carry_in}, {mask})",
    vpto.Vsubcs: "vsubcs({carry}, {result}, {lhs}, {rhs}, {carry_in}, {mask})",
    vpto.Vcmp: "vcmp_{cmp_mode}({result}, {lhs}, {rhs}, {mask})",
    vpto.Vcmps: "vcmps_{cmp_mode}({result}, {source}, {scalar}, {mask})",
    vpto.Vbr: "vbr({result}, {scalar})",
    vpto.Vdup: "vdup({result}, {source}, {mask}, {modes}MODE_ZEROING)",
    vpto.Vci: "vci({result}, {start}, INC_ORDER)",
    vpto.Shuffle: "{name}({low}, {high}, {lhs}, {rhs})",
    vpto.Vselr: "vselr({result}, {source}, {indices})",
    vpto.Vsqz: "vsqz({result}, {source}, {mask}, MODE_{stored})",
    vpto.Vusqz: "vusqz({result}, {mask})",
    vpto.Vpack: "vpack({result}, {source}, {part})",
    vpto.Unpack: "vunpack({result}, {source}, {part})",
    vpto.Reduction: "{name}({result}, {source}, " + _ZEROING,
    vpto.Histogram: "{name}({result}, {source}, {mask}, Bin_N{half})",
    vpto.Vcvt: "vcvt({result}, {source}, {mask}, {modes}MODE_ZEROING)",
    vpto.Vtrc: "vtrc({result}, {source}, ROUND_{round_mode}, " + _ZEROING,
}
_REGISTERS = {
    "f8E4M3FN": "f8e4m3",
    "f8E5M2": "f8e5m2",
    "!pto.hif8": "hif8",
    "!pto.f4E2M1x2": "f4e2m1x2",
    "!pto.f4E1M2x2": "f4e1m2x2",
    "!pto.bf16x2": "u32",
    "!pto.f8E8M0": "f8e8m0",
}
_DISTS = {"BRC_BLK": "BLK", "UNPK4": "UNPK4_B8"} | {f"1PT_B{n}": f"ONEPT_B{n}" for n in (8, 16, 32)}
_INTRINSICS = frozenset(
    {
        name.removeprefix("pto.")
        for name, op in OPS.loaded().items()
        if op.level == vpto.Instruction.level
    }
    | {f"{name}_{mode}" for name in ("vcmp", "vcmps") for mode in vpto.COMPARISONS}
    | {"vunpack", "get_ctrl", "set_ctrl", "sbitset0", "set_mov_pad_val", "get_subblockid"}
    | units.INTRINSICS
    | {"get_subblockdim", "copy_gm_to_ubuf_align_v2", "copy_ubuf_to_gm_align_v2"}
)


class CceEmitter(VectorEmitter):
    emitters = emits
    language = "CCE C++"
    element_names = {
        "f8E4M3FN": "float8_e4m3_t",
        "f8E5M2": "float8_e5m2_t",
        "!pto.hif8": "hifloat8_t",
        "!pto.f4E2M1x2": "float4_e2m1x2_t",
        "!pto.f4E1M2x2": "float4_e1m2x2_t",
        "!pto.bf16x2": "uint32_t",
        "!pto.f8E8M0": "float8_e8m0_t",
    }
    qualifiers = ("__global__ AICORE", "PTO_INTERNAL", "PTO_INTERNAL")

    def is_reserved(self, name: str) -> bool:
        return name in _INTRINSICS or name in INTRINSICS or super().is_reserved(name)

    def register_type(self, type: vpto.VRegType | vpto.MaskType) -> str:
        if isinstance(type, vpto.MaskType):
            return "vector_bool"
        element = vpto.kind_of(type.element)
        if isinstance(element, IntegerType):
            return f"vector_{element.sign}{element.width}"
        return f"vector_{_REGISTERS.get(element.text, element.text)}"

    def stream_type(self, state: Value[Any]) -> str:
        return "vector_align"

    def kernel_body(self, kernel: Func) -> None:
        if kernel.find(cores.Section):
            self.block(kernel.body)
        else:
            self.guarded(kernel.body, cores.core_of(kernel) or core_kind(kernel.walk()))

    def guarded(self, block: Block, kind: str) -> None:
        self.lines.append(f"#if defined({MACROS[kind or cores.VECTOR]})")
        self.block(block)
        self.lines.append("#endif")

    def declaration(self, function: Func) -> None:
        head = f"{self.return_type(function)} {self.function_names[function]}"
        self.line(f'extern "C" AICORE {head}({self.parameters(function)});')


def print_registers(module: Module, options: Options) -> str:
    out = CceEmitter(module)
    out.line("// CCE C++ for a5, generated by tilec.")
    for header in ("cstdint", "pto/pto-inst.hpp"):
        out.line(f"#include <{header}>")
    out.all_functions()
    if options.launcher:
        launchers(out)
    return out.text()


def _tokens(op: vpto.Instruction, texts: dict[str, str]) -> dict[str, object]:
    """The parts of a template that are not operands."""
    match op:
        case vpto.Distributed():
            return {"dist": _DISTS.get(op.dist_name, op.dist_name)}
        case vpto.Vldus() if op.increment:
            return {"stream": f"{texts['cursor']}, {texts['increment']}, POST_UPDATE"}
        case vpto.Vldus():
            return {"stream": texts["address"]}
        case vpto.Vdup():
            is_register = isinstance(op.source.type, vpto.VRegType)
            return {"modes": f"POS_{op.position or 'LOWEST'}, " * is_register}
        case vpto.Vsqz():
            return {"stored": "STORED" if instructions.counts_lanes(op) else "NO_STORED"}
        case vpto.Unpack():
            return {"part": ("LOWER", "HIGHER")[instructions.constant_half(op)]}
        case vpto.Histogram():
            return {"half": instructions.constant_half(op)}
        case vpto.Vcvt():
            saturation = {"SAT": "RS_ENABLE", "NOSAT": "RS_DISABLE"}.get(op.sat)
            modes = [op.rnd and f"ROUND_{op.rnd}", saturation, op.part and f"PART_{op.part}"]
            if (op.source.type.element, op.result.type.element) == (bf16, f16):
                modes.reverse()  # This one overload has the saturation first.
            return {"modes": "".join(f"{mode}, " for mode in modes if mode)}
    return {key: field.get(op.attrs) for key, field in op.attribute_fields.items()}


@emits
def instruction(op: vpto.Instruction, out: CceEmitter) -> None:
    if isinstance(op, vpto.Vci) and op.order == "DESC":
        full = f"pset_b{op.result.type.element.width}(PAT_ALL)"
        instructions.print_countdown(op, out, _CALLS, full)
        return
    texts = instructions.arguments(op, out)
    parts = {"name": op.name.removeprefix("pto."), **texts, **_tokens(op, texts)}
    out.line(instructions.entry_for(op, _CALLS).format(**parts) + ";")


@emits
def section(op: cores.Section, out: CceEmitter) -> None:
    with out.braces():
        out.guarded(op.body, op.kind)


@emits
def pattern(op: vpto.Pattern, out: CceEmitter) -> str:
    return f"pset_b{op.result.type.width}({op.pattern})"


@emits
def prefix(op: vpto.Plt, out: CceEmitter) -> None:
    instructions.print_prefix(op, out, f"plt_b{op.mask.type.width}({{}}, POST_UPDATE)")


@emits
def memory_barrier(op: vpto.MemBar, out: CceEmitter) -> None:
    out.call("mem_bar", op.kind)


@emits
def buffer_sync(op: vpto.BufferSync, out: CceEmitter) -> None:
    number = out[op.operands[0]] if op.operands else op.attrs["buf_id"]
    out.call("get_buf" if op.acquires else "rls_buf", op.op_type, number, "false")


@emits
def scope(op: vpto.Scope, out: CceEmitter) -> None:
    if out.in_scope:  # Its function is already a part of the caller's scope.
        out.scope_body(op)
        return
    if wraps := out.wraps_conversions(op):
        saved = out.temporary("uint64_t", "control", "get_ctrl()")
        out.line(
            f"set_ctrl(sbitset0({saved}, {GLOBAL_SATURATION_BIT}));  // Lets RS_DISABLE count."
        )
    with out.braces("__VEC_SCOPE__"):
        out.scope_body(op)
    if wraps:
        out.call("set_ctrl", saved)


@emits
def copy_in(op: vpto.MteGmUb, out: CceEmitter) -> None:
    with out.copy_loops(op) as (source, destination, rows, unit):
        if op.pad_value:
            out.call("set_mov_pad_val", out.scalar(op.pad_value, unit))
        counts = [out[each] if each else 0 for each in (op.left_padding, op.right_padding)]
        padding = *counts, "true" if op.pad_value else "false"
        strides = out[op.source_stride], out[op.destination_stride]
        arguments = destination, source, 0, rows, out[op.length], *padding, out[op.cache], *strides
        out.call("copy_gm_to_ubuf_align_v2", *arguments)


@emits
def copy_out(op: vpto.MteUbGm, out: CceEmitter) -> None:
    with out.copy_loops(op) as (source, destination, rows, _):
        length, cache = out[op.length], out[op.cache] if op.cache else 0
        strides = out[op.destination_stride], out[op.source_stride]
        out.call("copy_ubuf_to_gm_align_v2", destination, source, 0, rows, length, cache, *strides)
