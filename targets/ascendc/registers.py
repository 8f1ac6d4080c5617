"""Prints VPTO for the AscendC Reg API. Each vector scope becomes a `__simd_vf__` function."""

from __future__ import annotations

from typing import Any

from tilec.dialects import arith
from tilec.dialects.func import Func
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vpto import GLOBAL_SATURATION_BIT
from tilec.ir import Module, Op, Value
from tilec.ir.types import f8E4M3FN, f8E5M2
from tilec.targets import Options
from tilec.targets.ascendc import frame
from tilec.targets.cpp import instructions
from tilec.targets.cpp.launcher import launchers
from tilec.targets.cpp.vector import VectorEmitter, new_table

emits = new_table()
for _shared in (frame.flag, frame.barrier, frame.block_query):
    emits(_shared)

#: The buffer ids that a kernel may use. The library reserves the others.
_BUFFER_IDS = range(28)


def _family(arguments: str, **names: str) -> dict[type[Op], str]:
    return {getattr(vpto, op): f"Reg::{name}({arguments})" for op, name in names.items()}


_BLOCKS = "<{T}, Reg::DataCopyMode::DATA_BLOCK_COPY>"
_REDUCTIONS = {"add": "SUM", "max": "MAX", "min": "MIN"}
_CALLS: dict[type[Op], str] = {
    vpto.Vlds: "Reg::LoadAlign<{T}, Reg::LoadDist::DIST_{dist}>({result}, {address})",
    vpto.Vldsx2: "Reg::LoadAlign<{T}, Reg::LoadDist::DIST_{dist}>({low}, {high}, {address})",
    vpto.Vsts: "Reg::StoreAlign<{T}, Reg::StoreDist::DIST_{dist}>({address}, {value}, {mask})",
    vpto.Vstsx2: "Reg::StoreAlign<{T}, Reg::StoreDist::DIST_{dist}>({address}, {low}, {high}, {mask})",
    vpto.Vsldb: "Reg::LoadAlign"
    + _BLOCKS
    + "({result}, {address}, (uint16_t){block_stride}, {mask})",
    vpto.Vsstb: "Reg::StoreAlign"
    + _BLOCKS
    + "({address}, {value}, (uint16_t){block_stride}, {mask})",
    vpto.Vldas: "Reg::LoadUnAlignPre({result}, {address})",
    vpto.Vldus: "Reg::LoadUnAlign({result}, {next_state}, {stream})",
    vpto.Vstus: "Reg::StoreUnAlign({cursor}, {value}, {next_state}, {count})",
    vpto.Vstas: "Reg::StoreUnAlignPost({cursor}, {state}, 0)",
    vpto.Vstur: "Reg::StoreUnAlign<{T}, Reg::PostLiteral::{mode}>({address}, {value}, {next_state})",
    vpto.Vstar: "Reg::StoreUnAlignPost({address}, {state})",
    vpto.Sprclr: "Reg::ClearSpr<SpecialPurposeReg::AR>()",
    vpto.MaskLoad: "Reg::LoadAlign<uint32_t, Reg::MaskDist::DIST_{dist}>({result}, {address})",
    vpto.MaskStore: "Reg::StoreAlign<uint32_t, Reg::MaskDist::DIST_{dist}>({address}, {value})",
    vpto.Pstu: "Reg::StoreUnAlign({cursor}, {value}, {next_state})",
    **_family("{result}, {address}, {indices}, {mask}", Vgather2="Gather", Vgatherb="GatherB"),
    vpto.Vscatter: "Reg::Scatter({address}, {value}, {indices}, {mask})",
    vpto.Ppack: "Reg::Pack<Reg::HighLowPart::{part}>({result}, {source})",
    vpto.Punpack: "Reg::UnPack<Reg::HighLowPart::{part}>({result}, {source})",
    **_family("{low}, {high}, {lhs}, {rhs}", Pintlv="Interleave<{T}>", Pdintlv="DeInterleave<{T}>"),
    **_family("{low}, {high}, {lhs}, {rhs}", Vintlv="Interleave", Vdintlv="DeInterleave"),
    **_family(
        "{result}, {source}, {mask}",
        **{"Vabs": "Abs", "Vneg": "Neg", "Vexp": "Exp", "Vln": "Ln", "Vsqrt": "Sqrt"},
        **{"Vrelu": "Relu", "Vnot": "Not", "Pnot": "Not", "Vsqz": "Squeeze{stored}"},
        **{f"Vc{op}": f"Reduce<Reg::ReduceType::{kind}>" for op, kind in _REDUCTIONS.items()},
        **{
            f"Vcg{op}": f"ReduceDataBlock<Reg::ReduceType::{kind}>"
            for op, kind in _REDUCTIONS.items()
        },
        Vcpadd="PairReduceElem<Reg::PairReduce::SUM>",
        Vdup="Duplicate{position}",
        Vcvt="Cast<{T}, {U}, {trait}>",
        Vtrc="Truncate<{T}, RoundMode::{rounding}>",
        Dhistv2="Histograms<uint8_t, uint16_t, {bins}, Reg::HistogramsType::FREQUENCY>",
        Chistv2="Histograms<uint8_t, uint16_t, {bins}, Reg::HistogramsType::ACCUMULATE>",
    ),
    **_family(
        "{result}, {lhs}, {rhs}, {mask}",
        **{
            "Vadd": "Add",
            "Vsub": "Sub",
            "Vmul": "Mul",
            "Vdiv": "Div",
            "Vmax": "Max",
            "Vmin": "Min",
        },
        **{"Vand": "And", "Vor": "Or", "Vxor": "Xor", "Pand": "And", "Por": "Or", "Pxor": "Xor"},
        **{"Vshl": "ShiftLeft", "Vshr": "ShiftRight", "Vsel": "Select", "Psel": "Select"},
        Vmadd="MulDstAdd",
        **{"Vprelu": "Prelu", "Vmula": "MulAddDst", "Vcmp": "Compare<{T}, CMPMODE::{mode}>"},
    ),
    **_family(
        "{result}, {source}, {scalar}, {mask}",
        **{"Vadds": "Adds", "Vmuls": "Muls", "Vmaxs": "Maxs", "Vmins": "Mins", "Vaxpy": "Axpy"},
        **{"Vshls": "ShiftLefts", "Vshrs": "ShiftRights", "Vlrelu": "LeakyRelu"},
        Vmulscvt="MulsCast<half, float, float, Reg::RegLayout::{layout}>",
        Vcmps="Compares<{T}, CMPMODE::{mode}>",
    ),
    vpto.Vexpdif: "Reg::ExpSub<float, {U}, Reg::RegLayout::{layout}>({result}, {source}, {maximum}, {mask})",
    vpto.Vmull: "Reg::Mull({low}, {high}, {lhs}, {rhs}, {mask})",
    vpto.Vaddc: "Reg::Add({carry}, {result}, {lhs}, {rhs}, {mask})",
    vpto.Vaddcs: "Reg::AddC({carry}, {result}, {lhs}, {rhs}, {carry_in}, {mask})",
    vpto.Vsubc: "Reg::Sub({carry}, {result}, {lhs}, {rhs}, {mask})",
    vpto.Vsubcs: "Reg::SubC({carry}, {result}, {lhs}, {rhs}, {carry_in}, {mask})",
    vpto.Vbr: "Reg::Duplicate({result}, {scalar})",
    vpto.Vci: "Reg::Arange({result}, {start})",
    vpto.Vselr: "Reg::Gather({result}, {source}, {indices})",
    vpto.Vusqz: "Reg::Unsqueeze({result}, {mask})",
    vpto.Vpack: "Reg::Pack<{T}, {U}, Reg::HighLowPart::{part}>({result}, {source})",
    vpto.Unpack: "Reg::UnPack<{T}, {U}, Reg::HighLowPart::{part}>({result}, {source})",
}
#: How the names of the distributions start here, if not as in the IR.
_DISTS = {
    "BRC_BLK": "BLK",
    "UNPK4": "UNPACK4_B8",
    "UNPK": "UNPACK",
    "PK": "PACK",
    "1PT": "FIRST_ELEMENT",
}
_ROUNDINGS = dict(
    zip(vpto.ROUNDINGS, ("RINT", "ROUND", "FLOOR", "CEIL", "TRUNC", "ODD", "HYBRID"), strict=True)
)
_LAYOUTS = ("ZERO", "ONE", "TWO", "THREE")
_ACCESSES = {"VST": "VEC_STORE", "VLD": "VEC_LOAD", "ST": "SCALAR_STORE", "LD": "SCALAR_LOAD"}
_UNITS = {"V": "VEC_ALL", "S": "SCALAR_ALL"}

#: The library copies between tensors, and counts gaps where the chip and the IR count strides.
_COPIES = """
template <typename T>
__aicore__ inline void CopyIn(__ubuf__ T* to, __gm__ T* from, uint16_t rows, uint32_t length,
                              int64_t fromStride, int64_t toStride, DataCopyPadExtParams<T> pad) {
  if (rows == 0 || length == 0) return;
  int64_t padded = (length + (pad.leftPadding + pad.rightPadding) * sizeof(T) + 31) / 32 * 32;
  if (rows == 1) fromStride = length, toStride = padded;
  GlobalTensor<T> source;
  source.SetGlobalBuffer(from);
  LocalTensor<T> target(TPosition::VECCALC, (uint32_t)(uint64_t)to,
                        ((rows - 1) * toStride + padded + 31) / 32 * 32 / sizeof(T));
  if (toStride % 32 != 0) {
    DataCopyExtParams layout(rows, length, fromStride - length, 0, 0);
    DataCopyPad<T, PaddingMode::Compact>(target, source, layout, pad);
  } else {
    DataCopyExtParams layout(rows, length, fromStride - length, (toStride - padded) / 32, 0);
    DataCopyPad(target, source, layout, pad);
  }
}

__aicore__ inline void CopyOut(__gm__ uint8_t* to, __ubuf__ uint8_t* from, uint16_t rows,
                               uint32_t length, int64_t fromStride, int64_t toStride) {
  if (rows == 0 || length == 0) return;
  int64_t padded = (length + 31) / 32 * 32;
  if (rows == 1) fromStride = padded, toStride = length;
  GlobalTensor<uint8_t> target;
  target.SetGlobalBuffer(to);
  LocalTensor<uint8_t> source(TPosition::VECCALC, (uint32_t)(uint64_t)from,
                              ((rows - 1) * fromStride + length + 31) / 32 * 32);
  if (fromStride % 32 != 0) {
    DataCopyExtParams layout(rows, length, 0, toStride - length, 0);
    DataCopyPad<uint8_t, PaddingMode::Compact>(target, source, layout);
  } else {
    DataCopyExtParams layout(rows, length, (fromStride - padded) / 32, toStride - length, 0);
    DataCopyPad(target, source, layout);
  }
}"""


class RegEmitter(VectorEmitter):
    emitters = emits
    language = "AscendC"
    element_names = {
        "f8E4M3FN": "fp8_e4m3fn_t",
        "f8E5M2": "fp8_e5m2_t",
        "!pto.hif8": "hifloat8_t",
        "!pto.f4E2M1x2": "fp4x2_e2m1_t",
        "!pto.f4E1M2x2": "fp4x2_e1m2_t",
        "!pto.bf16x2": "uint32_t",
    }
    qualifiers = ('extern "C" __global__ __aicore__', "__simd_callee__ inline", "__aicore__ inline")

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        #: The definition of each cast trait, by its name.
        self.traits: dict[str, str] = {}
        #: The vector functions of the function that is being printed.
        self.outlined: list[str] = []
        self.function_name = ""

    def is_reserved(self, name: str) -> bool:
        return name in frame.LIBRARY_NAMES or name == "asc_vf_call" or super().is_reserved(name)

    def register_type(self, type: vpto.VRegType | vpto.MaskType) -> str:
        if isinstance(type, vpto.MaskType):
            return "Reg::MaskReg"
        return f"Reg::RegTensor<{self.spell_type(type.element)}>"

    def stream_type(self, state: Value[Any]) -> str:
        ops = (state.owner, *state.users)
        loads = any(isinstance(op, vpto.Vldas | vpto.Vldus) for op in ops)
        return f"Reg::UnalignRegFor{'Load' if loads else 'Store'}"

    def function(self, function: Func) -> None:
        start, self.outlined = len(self.lines), []
        self.function_name = self.function_names[function]
        self.definition(function)
        self.lines[start:start] = self.outlined

    def definition(self, function: Func) -> None:
        """Prints the function itself, which its vector functions will precede."""
        super().function(function)

    def kernel_body(self, kernel: Func) -> None:
        self.line("KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);")
        self.line("InitSocState();")
        self.block(kernel.body)

    def trait(self, op: vpto.Vcvt) -> str:
        name = "_".join(each for each in ("CAST", op.rnd, op.sat, op.part) if each)
        fields = (
            f"Reg::RegLayout::{_LAYOUTS[op.part_number] if op.part else 'UNKNOWN'}",
            f"Reg::SatMode::{op.sat.replace('NO', 'NO_') or 'UNKNOWN'}",
            "Reg::MaskMergeMode::ZEROING",
            f"RoundMode::{'CAST_' + _ROUNDINGS[op.rnd] if op.rnd else 'UNKNOWN'}",
        )
        self.traits[name] = f"constexpr Reg::CastTrait {name} = {{{', '.join(fields)}}};"
        return name


def print_registers(module: Module, options: Options, kind: type[RegEmitter] = RegEmitter) -> str:
    out = kind(module)
    frame.print_preamble(out)
    start = len(out.lines)
    out.all_functions()
    if options.launcher:
        launchers(out)
    traits = ["", *sorted(out.traits.values())] if out.traits else []
    out.lines[start:start] = traits + (_COPIES.split("\n") if module.find(vpto.Copy) else [])
    return out.text()


def _tokens(op: vpto.Instruction, texts: dict[str, str], out: RegEmitter) -> dict[str, str]:
    """The parts of a template that are not operands."""
    match op:
        case vpto.Distributed():
            start = next((each for each in _DISTS if op.dist_name.startswith(each)), "")
            return {"dist": _DISTS.get(start, "") + op.dist_name.removeprefix(start)}
        case vpto.Vldus() if op.increment:
            return {"stream": f"{texts['cursor']}, {texts['increment']}"}
        case vpto.Vldus():
            return {"stream": texts["address"]}
        case vpto.MaskShuffle():
            return {"T": f"uint{op.lhs.type.width}_t"}
        case vpto.MaskResize() | vpto.Vpack():
            return {"part": "LOWEST" if op.part == "LOWER" else "HIGHEST"}
        case vpto.Unpack():
            return {"part": ("LOWEST", "HIGHEST")[instructions.constant_half(op)]}
        case vpto.Vdup():
            return {
                "position": f"<{texts['T']}, Reg::HighLowPart::HIGHEST>"
                * (op.position == "HIGHEST")
            }
        case vpto.Histogram():
            return {"bins": f"Reg::HistogramsBinType::BIN{instructions.constant_half(op)}"}
        case vpto.Comparison():
            return {"mode": op.cmp_mode.upper()}
        case vpto.MaskAccess():
            return {"dist": _DISTS.get(op.dist, op.dist)}
        case vpto.Vstur():
            return {"mode": "POST_MODE_UPDATE" if op.mode == "POST_UPDATE" else "POST_MODE_NORMAL"}
        case vpto.Vsqz():
            stored = f"<{texts['T']}, Reg::GatherMaskMode::STORE_REG>"
            return {"stored": stored * instructions.counts_lanes(op)}
        case vpto.Vmulscvt():
            return {"layout": _LAYOUTS[op.part == "ODD"]}
        case vpto.Vexpdif():
            return {"layout": _LAYOUTS[op.part == "ODD" and op.source.type.element.size == 2]}
        case vpto.Vtrc():
            return {"rounding": f"CAST_{_ROUNDINGS[op.round_mode]}"}
        case vpto.Vcvt():
            if op.result.type.element in (f8E4M3FN, f8E5M2) and op.rnd != "R":
                raise op.error(f"rounds to FP8 with '{op.rnd}', but AscendC has only 'R' for that")
            if 64 in (op.source.type.element.width, op.result.type.element.width):
                raise op.error("converts 64-bit lanes, which AscendC lays out in another way")
            return {"trait": out.trait(op)}
    return {}


def _mask_of(width: int, pattern: str) -> str:
    return f"Reg::CreateMask<uint{width}_t, Reg::MaskPattern::{pattern.removeprefix('PAT_')}>()"


@emits
def instruction(op: vpto.Instruction, out: RegEmitter) -> None:
    if isinstance(op, vpto.Vci) and op.order == "DESC":
        instructions.print_countdown(op, out, _CALLS, _mask_of(op.result.type.element.width, "ALL"))
        return
    if isinstance(op, vpto.CountStore):
        raise op.error("cannot be printed as AscendC, whose vector functions cannot read AR")
    texts = instructions.arguments(op, out)
    out.line(instructions.entry_for(op, _CALLS).format(**texts | _tokens(op, texts, out)) + ";")


@emits
def pattern(op: vpto.Pattern, out: RegEmitter) -> str:
    return _mask_of(op.result.type.width, op.pattern)


@emits
def prefix(op: vpto.Plt, out: RegEmitter) -> None:
    instructions.print_prefix(op, out, f"Reg::UpdateMask<uint{op.mask.type.width}_t>({{}})")


@emits
def memory_barrier(op: vpto.MemBar, out: RegEmitter) -> None:
    earlier, later = op.kind.split("_")
    kinds = (
        [_UNITS[unit] for unit in earlier]
        if later == "ALL"
        else [_ACCESSES[earlier], _ACCESSES[later]]
    )
    out.line(f"Reg::LocalMemBar<{', '.join(f'Reg::MemType::{kind}' for kind in kinds)}>();")


@emits
def buffer_sync(op: vpto.BufferSync, out: RegEmitter) -> None:
    number = arith.constant_int(op.operands[0]) if op.operands else op.attrs["buf_id"]
    if number is not None and number not in _BUFFER_IDS:
        raise op.error(f"uses buffer id {number}, which the AscendC library reserves")
    text = out[op.operands[0]] if op.operands else number
    out.call(f"Mutex::{'Lock' if op.acquires else 'Unlock'}<{op.op_type}>", text)


def _captures(scope: vpto.Scope, out: RegEmitter) -> dict[str, Value[Any]]:
    """The variables from outside that a scope uses. Constants are printed as literals instead."""
    ops = scope.walk()
    inside = {*ops, *(region for op in ops for region in op.regions)}
    used = (each for op in ops for each in op.operands if each.owner not in inside)
    return {out[each]: each for each in used if arith.constant_value(each) is None}


@emits
def scope(op: vpto.Scope, out: RegEmitter) -> None:
    if out.in_scope:  # Its function is already a part of the caller's scope.
        out.scope_body(op)
        return
    name = out.globals.fresh(f"{out.function_name}_vf")
    while out.names.has(name):
        name = out.globals.fresh(name)
    captures = _captures(op, out)
    parameters = ", ".join(f"{out.type_of(value)} {each}" for each, value in captures.items())
    with out.elsewhere(out.outlined):
        with out.braces(f"__simd_vf__ inline void {name}({parameters})"):
            out.scope_body(op)
        out.line()
    bits = f"<{GLOBAL_SATURATION_BIT}, {GLOBAL_SATURATION_BIT}>"
    if wraps := out.wraps_conversions(op):
        saved = out.temporary("int64_t", "control", f"GetCtrlSpr{bits}()")
        out.line(f"SetCtrlSpr{bits}(0);  // Lets NO_SAT count.")
    out.call(f"asc_vf_call<{name}>", *captures)
    if wraps:
        out.call(f"SetCtrlSpr{bits}", saved)


@emits
def copy(op: vpto.Copy, out: RegEmitter) -> None:
    """Prints a copy without its L2 cache hint, which the call lacks and no result depends on."""
    with out.copy_loops(op) as (source, destination, rows, unit):
        layout = [rows, *(out[e] for e in (op.length, op.source_stride, op.destination_stride))]
        if not isinstance(op, vpto.MteGmUb):
            out.call("CopyOut", destination, source, *layout)
            return
        padding = ""
        if op.pad_value:
            left, right = (out[each] if each else 0 for each in (op.left_padding, op.right_padding))
            padding = f"true, {left}, {right}, {out.scalar(op.pad_value, unit)}"
        pad = f"DataCopyPadExtParams<{out.type(unit, op)}>({padding})"
        out.call("CopyIn", destination, source, *layout, pad)
