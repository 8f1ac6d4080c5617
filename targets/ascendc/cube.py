"""The C++ for the calls of the cube core, and for the flags between the cores of a block."""

from __future__ import annotations

from typing import Any

from tilec.arch import A2A3, BLOCK_BYTES
from tilec.dialects import arith, asc
from tilec.dialects.asc.cube import BOX_BYTES, BOX_ROWS
from tilec.dialects.module import arch_of
from tilec.dialects.pto import cores
from tilec.dialects.pto.comm import SyncAll
from tilec.dialects.pto.tiles import GetSubblockIdx
from tilec.ir import Value
from tilec.ir.types import bf16, f16
from tilec.targets.ascendc.frame import CORE_NAMES, AscendEmitter, emits

_ROUNDINGS = {f16: "F322F16", bf16: "F322BF16"}
#: The flag on which the library itself lets the cube cores of all blocks meet.
_ALL_CUBES = 11


def _from(out: AscendEmitter, tensor: Value[Any], *terms: tuple[Value[Any] | int, int]) -> str:
    """A tensor from the element that is the sum of each number times its factor."""
    known = [(x if isinstance(x, int) else arith.constant_int(x), x, by) for x, by in terms]
    parts = [
        out[x] + f" * {by}" * (by > 1) for n, x, by in known if n is None and isinstance(x, Value)
    ]
    constant = sum(number * factor for number, _, factor in known if number)
    at = " + ".join([*parts, *[str(constant)] * (constant > 0)])
    return out[tensor] + f"[{at}]" * bool(at)


def _parameters(out: AscendEmitter, type: str, **fields: object) -> str:
    """Declares a call's parameters by their names, and gives the variable."""
    name = out.names.fresh("params")
    settings = "".join(f" {name}.{key} = {_spell(value)};" for key, value in fields.items())
    out.line(f"{type} {name};{settings}")
    return name


def _spell(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _call(out: AscendEmitter, callee: str, *arguments: object) -> None:
    out.line(f"{callee}({', '.join(map(_spell, arguments))});")


def _made(type: str, *fields: object) -> str:
    return f"{type}({', '.join(map(_spell, fields))})"


@emits
def into_boxes(op: asc.Nd2Nz, out: AscendEmitter) -> None:
    type = op.buffer.type
    sizes = out[op.rows], out[op.cols], 0, out[op.stride], type.padded[0]
    dst = _from(out, op.buffer, (op.row, BLOCK_BYTES // type.element.size))
    source = _from(out, op.memref, (op.offset, 1))
    _call(out, "DataCopy", dst, source, _made("Nd2NzParams", 1, *sizes, 1, 0))


@emits
def out_of_boxes(op: asc.Fixpipe, out: AscendEmitter) -> None:
    height, element = op.buffer.type.padded[0], op.memref.type.element
    fields: dict[str, object] = dict(
        mSize=out[op.rows], nSize=out[op.cols], srcStride=height, dstStride=out[op.stride]
    )
    if op.relu:
        fields["reluEn"] = True
    if element in _ROUNDINGS:
        fields["quantPre"] = f"QuantMode_t::{_ROUNDINGS[element]}"
    is_old = arch_of(op) is A2A3
    type = "FixpipeParamsV220" if is_old else "FixpipeParamsArch3510<CO2Layout::ROW_MAJOR>"
    parameters = _parameters(out, type, **fields)
    source = _from(out, op.buffer, (op.row, BOX_ROWS), (op.column, height))
    if op.atomic:
        out.line(f"SetAtomicAdd<{out.spell_element(element)}>();")
    _call(out, "Fixpipe", _from(out, op.memref, (op.offset, 1)), source, parameters)
    if op.atomic:
        out.line("SetAtomicNone();")


@emits
def fill_blocks(op: asc.FillBlocks, out: AscendEmitter) -> None:
    start = _from(out, op.buffer, (op.start, BLOCK_BYTES // op.buffer.type.element.size))
    runs = _made("InitConstValueParams<uint16_t>", out[op.runs], out[op.blocks], out[op.gap], 0)
    _call(out, "Fill", f"{start}.ReinterpretCast<uint16_t>()", runs)


@emits
def copy_boxes(op: asc.BoxCopy, out: AscendEmitter) -> None:
    dst = _from(out, op.dst, (op.at, BOX_BYTES // op.dst.type.element.size))
    units = op.start, op.repeat, op.stride
    if isinstance(op, asc.LoadTransposed):
        parameters = _made("LoadData2dTransposeParams", *units, op.gap, op.box_gap)
        _call(out, "LoadDataWithTranspose", dst, out[op.src], parameters)
    else:
        _call(out, "LoadData", dst, out[op.src], _made("LoadData2DParams", *units, 0, 0, False, 0))


@emits
def copy_image(op: asc.Load3D, out: AscendEmitter) -> None:
    height, width = op.src.type.padded
    fields = dict(l1H=1, l1W=height, channelSize=width, mStartPt=op.row, kStartPt=op.col)
    fields |= dict(mExtension=op.rows, kExtension=op.cols, enTranspose=op.transpose)
    type = f"LoadData3DParamsV2<{out.spell_element(op.src.type.element)}>"
    _call(out, "LoadData", out[op.dst], out[op.src], _parameters(out, type, **fields))


@emits
def copy_rectangle(op: asc.Load2DV2, out: AscendEmitter) -> None:
    lanes = BLOCK_BYTES // op.src.type.element.size
    part = op.row // BOX_ROWS, op.col // lanes, op.rows // BOX_ROWS, op.cols // lanes
    heights = op.src.type.padded[0], op.cols if op.transpose else op.rows
    strides = (each // BOX_ROWS for each in heights)
    parameters = _made("LoadData2DParamsV2", *part, *strides, op.transpose, 0)
    _call(out, "LoadData", out[op.dst], out[op.src], parameters)


@emits
def load_bias(op: asc.LoadBias, out: AscendEmitter) -> None:
    length = op.dst.type.nbytes // (2 * BLOCK_BYTES if arch_of(op) is A2A3 else BLOCK_BYTES)
    source = _from(out, op.src, (op.start, 1))
    _call(out, "DataCopy", out[op.dst], source, _made("DataCopyParams", 1, length, 0, 0))


@emits
def multiply(op: asc.Mmad, out: AscendEmitter) -> None:
    (m, n, k), has_bias = op.extents, op.bias is not None
    parameters = _made("MmadParams", m, n, k, 0, has_bias, not (has_bias or op.accumulate))
    sources = (out[each] for each in op.operands[1:])
    _call(out, "Mmad", _from(out, op.dst, (op.column, m)), *sources, parameters)


@emits
def section(op: cores.Section, out: AscendEmitter) -> None:
    with out.braces(f"if ASCEND_IS_{CORE_NAMES[op.kind]}"):
        out.begin_core(op, op.kind)
        out.block(op.body)


@emits
def core_flag(op: cores.SyncSet | cores.SyncWait, out: AscendEmitter) -> None:
    event = out[op.event] if op.event else op.event_id
    out.line(f"CrossCore{'Set' if op.sets else 'Wait'}Flag<{op.mode}, {op.on_pipe}>({event});")


@emits
def sync_all(op: SyncAll, out: AscendEmitter) -> None:
    if op.mode != "hard":
        raise op.error("has an AscendC form only in the hard mode")
    if op.core_type != "aic_only":
        out.line(f"SyncAll<{_spell(op.core_type == 'aiv_only')}>();")
        return
    out.line(f"CrossCoreSetFlag<{cores.ALL_BLOCKS}, PIPE_FIX>({_ALL_CUBES});")
    out.line(f"CrossCoreWaitFlag<{cores.ALL_BLOCKS}>({_ALL_CUBES});")


@emits
def lane(op: GetSubblockIdx, out: AscendEmitter) -> str:
    return "GetSubBlockIdx()"
