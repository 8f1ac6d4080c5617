"""Prints planned `asc` IR as AscendC: the frame of a kernel, and the ops that name memory or sync."""

from __future__ import annotations

from typing import Any

from tilec.arch import A5, BLOCK_BYTES, Pipe, Space
from tilec.dialects import arith, asc, cf, tile
from tilec.dialects.func import Func
from tilec.dialects.interfaces import CrossCoreOp, cores_needed
from tilec.dialects.module import arch_of
from tilec.dialects.pto import common, cores
from tilec.dialects.tile import BufType, geometry
from tilec.ir import Module, Op, OpTable, Type, Value
from tilec.ir.types import MemRefType, ScalarType, bf16, f32, spell_shape, ui8
from tilec.targets.cpp import CppEmitter, Emitters, scalars

emits: Emitters = OpTable()

#: The event ids that a kernel may use. The library reserves the others.
_EVENT_IDS = range(6)
_PIPES = {Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3}, {Pipe.MTE2, Pipe.MTE1, Pipe.M, Pipe.FIX}
_POSITIONS = {Space.L1: "A1", Space.L0A: "A2", Space.L0B: "B2", Space.BIAS: "C2", Space.L0C: "CO1"}
CORE_NAMES = {cores.CUBE: "AIC", cores.VECTOR: "AIV"}
#: What a5 calls the FP8 types.
FP8_NAMES = {"f8E4M3FN": "fp8_e4m3fn_t", "f8E5M2": "fp8_e5m2_t"}
#: What `using namespace AscendC` brings in that does not start with a capital.
LIBRARY_NAMES = frozenset({"printf", "ascendc_assert", "trap", "bisheng", "cce"})


class AscendEmitter(CppEmitter):
    emitters = emits
    language = "AscendC"

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        #: The variable that holds the kernel's part of UB.
        self.ub = ""
        #: The variable that counts the calls of an op with `rows`.
        self.row = ""

    def is_reserved_global(self, name: str) -> bool:
        return self.is_reserved(name)

    def is_reserved(self, name: str) -> bool:
        return name in LIBRARY_NAMES or super().is_reserved(name)

    def spell_type(self, type: Type) -> str | None:
        if isinstance(type, BufType | MemRefType):
            kind = "Local" if isinstance(type, BufType) else "Global"
            return f"{kind}Tensor<{self.spell_element(type.element)}>"
        if type.text in FP8_NAMES and arch_of(self.module) is A5:
            return FP8_NAMES[type.text]
        return super().spell_type(type)

    def spell_element(self, element: ScalarType) -> str:
        """The C++ element type of a buffer.

        FP8 and f64 buffers are declared as unsigned integers of their width, since few calls take
        FP8 and the device's C++ lacks f64.
        """
        return super().spell_type(element) or f"uint{element.width}_t"

    def kernel_parameter_type(self, argument: Value) -> str:
        return "GM_ADDR" if isinstance(argument.type, MemRefType) else self.type_of(argument)

    def tensor(
        self, buffer: Value[BufType], element: ScalarType | None = None, at: str = ""
    ) -> str:
        """A buffer from element `at` on, and then as `element`."""
        text = f"{self[buffer]}[{at}]" if at else self[buffer]
        wanted = self.spell_element(element or buffer.type.element)
        is_same = wanted == self.spell_element(buffer.type.element)
        return text if is_same else f"{text}.ReinterpretCast<{wanted}>()"

    def function(self, function: Func) -> None:
        name, result = self.function_names[function], self.return_type(function)
        if function not in self.kernels:
            with self.braces(f"__aicore__ inline {result} {name}({self.parameters(function)})"):
                self.ub, self.row = "", self.names.fresh("row")
                self.block(function.body)
            return
        pointers = {}
        for argument in function.args:
            if isinstance(argument.type, BufType):
                raise function.error(f"is a kernel, so it cannot take the UB buffer {argument}")
            variable = self.name(argument)
            is_memref = isinstance(argument.type, MemRefType)
            pointers[argument] = self.names.fresh(f"{variable}_gm") if is_memref else variable
        parameters = ", ".join(f"{self.kernel_parameter_type(a)} {p}" for a, p in pointers.items())
        with self.braces(f'extern "C" __global__ __aicore__ void {name}({parameters})'):
            self._prologue(function, pointers)
            self.line()
            self.block(function.body)

    def begin_core(self, scope: Op, kind: str) -> None:
        """Sets up the core that runs a kernel or a section."""
        if kind == cores.CUBE:
            self.line("InitSocState();")
            return
        pipe, self.ub, self.row = map(self.names.fresh, ("pipe", "ub", "r"))
        self.line(f"TPipe {pipe};")
        self.line(f"TBuf<TPosition::VECCALC> {self.ub};")
        # The allocation must cover every buffer, because a short `Broadcast` on a5 writes just
        # above it.
        self.line(f"{pipe}.InitBuffer({self.ub}, {max(BLOCK_BYTES, asc.end_of_buffers(scope))});")

    def _prologue(self, kernel: Func, pointers: dict[Value[Any], str]) -> None:
        if kernel.find(cores.Section):
            self.line("KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);")
        else:
            kind = cores.CUBE if cores.CUBE in cores_needed(kernel.walk()) else cores.VECTOR
            # Only a kernel that is launched as a mixed one can signal to other blocks.
            only = "MIX_{}_1_0" if kernel.find(CrossCoreOp) else "{}_ONLY"
            self.line(f"KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{only.format(CORE_NAMES[kind])});")
            self.begin_core(kernel, kind)
        for argument, pointer in pointers.items():
            if isinstance(argument.type, MemRefType):
                element = self.spell_element(argument.type.element)
                self.line(f"{self.type_of(argument)} {self[argument]};{_shape_note(argument)}")
                self.line(f"{self[argument]}.SetGlobalBuffer((__gm__ {element}*){pointer});")


def print_preamble(out: CppEmitter) -> None:
    arch = arch_of(out.module)
    out.line(f"// Generated by tilec for {arch.name} (bisheng --npu-arch={arch.npu_arch}).")
    out.line('#include "kernel_operator.h"')
    out.line()
    out.line("using namespace AscendC;")


def _shape_note(value: Value[Any]) -> str:
    return f"  // {spell_shape(value.type.shape, value.type.element)}"


@emits
def allocate(op: tile.Alloc, out: AscendEmitter) -> None:
    type = op.result.type
    if op.addr is None or (type.space is Space.UB and not out.ub):
        raise op.error("has no address in a kernel; run 'plan-memory' first")
    count, element = type.nbytes // type.element.size, out.spell_element(type.element)
    if type.space is Space.UB:
        tensor = f"{out.ub}.GetWithOffset<{element}>({count}, {op.addr})"
    elif position := _POSITIONS.get(type.space):
        tensor = f"LocalTensor<{element}>(TPosition::{position}, {op.addr}, {count})"
    else:
        raise op.error(f"is in {type.space}, which an AscendC kernel has no use for")
    out.line(f"auto {out.name(op.result)} = {tensor};{_shape_note(op.result)}")


def _region(region: Value[BufType], start: str, out: AscendEmitter) -> None:
    """Declares a part of a buffer, and sets its size.

    Without a size it would reach to the end of its parent, and some calls write as far as their
    operand reaches.
    """
    name, size = out.name(region), geometry(region).reach // region.type.element.size
    out.line(f"auto {name} = {start}; {name}.SetSize({size});{_shape_note(region)}")


@emits
def slice_(op: tile.Slice, out: AscendEmitter) -> None:
    (constant, terms), size = op.offset(), op.source.type.element.size
    parts = [out[value] + f" * {step // size}" * (step != size) for value, step in terms]
    parts += [str(constant // size)] * (constant != 0)
    _region(op.result, out.tensor(op.source, at=" + ".join(parts)), out)


@emits
def view(op: tile.View, out: AscendEmitter) -> None:
    source: Value[Any] = op.source
    result: Value[Any] = op.result
    if not (isinstance(source.type, BufType) and isinstance(result.type, BufType)):
        raise op.error("cannot be printed as AscendC, which has only !tile.buf")
    at, rest = divmod(op.byte_offset, source.type.element.size)
    start = out.tensor(source, result.type.element, str(at or ""))
    if rest:
        element = out.spell_element(result.type.element)
        start = f"{out.tensor(source, ui8)}[{op.byte_offset}].ReinterpretCast<{element}>()"
    _region(result, start, out)


@emits
def block_query(
    op: tile.BlockIdx | tile.BlockNum | common.GetBlockIdx | common.GetBlockNum, out: AscendEmitter
) -> str:
    if isinstance(op, tile.BlockNum | common.GetBlockNum):
        return "GetBlockNum()"
    if not (kernel := op.enclosing(Func)) or not kernel.find(cores.Section):
        return "GetBlockIdx()"
    return "GetBlockIdx() / GetTaskRatio()"  # The library numbers the vector cores one by one.


@emits
def convert(op: arith.ExtF | arith.TruncF, out: AscendEmitter) -> str:
    """Converts a scalar float. bf16 goes through the library, as a2a3's scalar unit lacks it."""
    types = op.source.type, op.result.type
    if types == (bf16, f32):
        return f"ToFloat({out[op.source]})"
    return f"ToBfloat16({out[op.source]})" if types == (f32, bf16) else scalars.cast(op, out)


@emits
def require(op: cf.Assert, out: CppEmitter) -> None:
    with out.braces(f"if (!{out[op.condition]})"):
        out.line(f"Trap();  // {op.msg!a}")


def flag_call(verb: str, source: Pipe, destination: Pipe, event: int) -> str:
    return f"{verb}Flag<HardEvent::{source.name}_{destination.name}>(EVENT_ID{event});"


@emits
def flag(op: common.FlagOp, out: CppEmitter) -> None:
    source, destination, event = op.flag
    if not any({source, destination} <= pipes for pipes in _PIPES):
        raise op.error("joins two pipes that no one core of an AscendC kernel has")
    if event not in _EVENT_IDS:
        raise op.error(f"uses event id {event}, which the AscendC library reserves")
    out.line(flag_call("Set" if isinstance(op, common.SetFlag) else "Wait", *op.flag))


@emits
def barrier(op: common.Barrier, out: CppEmitter) -> None:
    # The scalar pipe is in order by itself, and the library refuses a barrier on it.
    if op.pipe != Pipe.S:
        out.line(f"PipeBarrier<{op.pipe}>();")
