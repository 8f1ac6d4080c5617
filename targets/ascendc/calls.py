"""The C++ call for each `asc` op."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tilec.arch import BLOCK_BYTES, MASK_PATTERNS, Pipe, align_up
from tilec.dialects import arith, asc
from tilec.dialects.tile import BufType
from tilec.ir import Module, Value
from tilec.ir.types import ScalarType, ui8, ui32
from tilec.targets import Options
from tilec.targets.ascendc import cube  # noqa: F401 - it registers emitters.
from tilec.targets.ascendc.frame import FP8_NAMES, AscendEmitter, emits, flag_call, print_preamble
from tilec.targets.cpp import scalars
from tilec.targets.cpp.launcher import launchers


def print_calls(module: Module, options: Options) -> str:
    out = AscendEmitter(module)
    print_preamble(out)
    out.all_functions()
    if options.launcher:
        launchers(out)
    return out.text()


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _scalar(value: Value[Any], element: ScalarType, out: AscendEmitter) -> str:
    """A scalar cast to exactly the data's type, because templates deduce their type from both."""
    wanted = out.spell_element(element)
    if out.spell_type(value.type) == wanted:
        return scalars.exact(value, out) if value.type.size == 8 else out[value]
    return f"static_cast<{wanted}>({out[value]})"


def _operand(op: asc.Call, name: str, out: AscendEmitter, element: ScalarType | None = None) -> str:
    """The C++ for an operand, viewed as `element`.

    By default that is the call's element type, except that an auxiliary operand keeps its own.
    """
    value = getattr(op, name)
    element = element or (None if name in op.auxiliary else op.element)
    if not isinstance(value.type, BufType):
        return _scalar(value, element or value.type, out)
    step = op.step_of(value) // value.type.element.size
    return out.tensor(value, element, f"{out.row} * {step}" if step else "")


def _operands(op: asc.Call, out: AscendEmitter) -> list[str]:
    """The C++ for each operand of a call, except its workspace."""
    names = (field.name for field in op.operand_fields if field.name != "tmp")
    return [_operand(op, name, out) for name in names if getattr(op, name) is not None]


def _workspace(op: asc.Consumer, out: AscendEmitter, element: ScalarType = ui8) -> str:
    """The workspace argument of a call.

    A call that needs none gets a dummy, which it leaves alone. The overloads without that argument
    are avoided, because they take whatever UB the `TPipe` believes to be free.
    """
    if op.tmp is not None:
        return out.tensor(op.tmp, element)
    return f"{out.ub}.Get<{out.spell_element(element)}>({BLOCK_BYTES // element.size})"


def _call(op: asc.Call, out: AscendEmitter, *arguments: object, template: str = "") -> None:
    text = f"{op.callee}{template}({_listed(arguments)});"
    if overrun := op.overrun():
        raise op.error(f"{overrun}; run 'tile-to-ascendc' first")
    if op.rows == 1:
        out.line(text)
        return
    with out.braces(f"for (uint32_t {out.row} = 0; {out.row} < {op.rows}; ++{out.row})"):
        out.line(text)
        if op.uses_library_scratch() or (isinstance(op, asc.Consumer) and op.tmp is not None):
            out.line("PipeBarrier<PIPE_V>();")


def _variable(out: AscendEmitter, type: str, hint: str, initial: object) -> str:
    """Declares what a call takes by pointer or by reference, and returns its name."""
    name, is_array = out.names.fresh(hint), isinstance(initial, tuple)
    text = f"{{{_listed(initial)}}}" if isinstance(initial, tuple) else initial
    out.line(f"{type} {name}{'[]' * is_array} = {text};")
    return name


@emits
def counted(op: asc.Duplicate | asc.Unary, out: AscendEmitter) -> None:
    _call(op, out, *_operands(op, out), op.count)


@emits
def binary(op: asc.Binary, out: AscendEmitter) -> None:
    repeats = [op.repeat, f"BinaryRepeatParams({_listed(op.strides)})"] if op.strides else []
    _call(op, out, *_operands(op, out), op.count, *repeats)


@emits
def cast(op: asc.Cast, out: AscendEmitter) -> None:
    mode = f"RoundMode::CAST_{(op.rounding or 'none').upper()}"
    operands = _operands(op, out)
    for number, buffer in enumerate(op.operands):
        if name := FP8_NAMES.get(buffer.type.element.text):
            operands[number] += f".ReinterpretCast<{name}>()"
    _call(op, out, *operands, mode, op.count)


@emits
def compare(op: asc.Comparison, out: AscendEmitter) -> None:
    _call(op, out, *_operands(op, out), f"CMPMODE::{op.predicate.upper()}", op.count)


@emits
def select(op: asc.Select, out: AscendEmitter) -> None:
    kind = "TENSOR" if isinstance(op.on_false.type, BufType) else "SCALAR"
    _call(op, out, *_operands(op, out), f"SELMODE::VSEL_TENSOR_{kind}_MODE", op.count)


@emits
def fill_blocks(op: asc.Brcb, out: AscendEmitter) -> None:
    _call(op, out, *_operands(op, out), op.repeat, f"BrcbRepeatParams(1, {asc.REPEAT_BLOCKS})")


@emits
def progression(op: asc.ArithProgression, out: AscendEmitter) -> None:
    for verb in ("Set", "Wait"):
        out.line(flag_call(verb, Pipe.V, Pipe.S, 0))
    _call(op, out, *_operands(op, out), op.count)


@emits
def chunked(op: asc.Chunked, out: AscendEmitter) -> None:
    _call(op, out, *_operands(op, out), _workspace(op, out), op.count)


@emits
def reduce(op: asc.Reduce, out: AscendEmitter) -> None:
    shape = _variable(out, "const uint32_t", "shape", op.shape)
    template = f"<{out.spell_element(op.element)}, Pattern::Reduce::{op.pattern}, false>"
    arguments = *_operands(op, out), _workspace(op, out), shape, "true"
    _call(op, out, *arguments, template=template)


@emits
def flat_sum(op: asc.FlatSum, out: AscendEmitter) -> None:
    runs = [] if op.repeat is None else [op.repeat, op.stride]
    _call(op, out, *_operands(op, out), _workspace(op, out, op.element), op.count, *runs)


@emits
def broadcast(op: asc.Broadcast, out: AscendEmitter) -> None:
    shape = _variable(out, "const uint32_t", "shape", op.shape)
    src_shape = _variable(out, "const uint32_t", "src_shape", op.src_shape)
    tmp = _workspace(op, out)
    if op.tmp is None or tmp != out[op.tmp]:
        tmp = _variable(out, "auto", "tmp", tmp)
    template = f"<{out.spell_element(op.element)}, 2, {op.axis}>"
    _call(op, out, *_operands(op, out), shape, src_shape, tmp, template=template)


@emits
def bilinear_interpolation(op: asc.BilinearInterpolation, out: AscendEmitter) -> None:
    """Prints the call, after setting the size of the weights to whole groups of 8.

    The library spreads as many weights as the tensor's size says.
    """
    dst, src, _, weights = _operands(op, out)
    weights = _variable(out, "auto", "weights", weights)
    out.line(f"{weights}.SetSize({align_up(op.weights_read, asc.REPEAT_BLOCKS)});")
    numbers = op.mask, op.h, str(op.mode).lower(), op.block_stride, op.v_offset, op.v
    offsets = _operand(op, "offsets", out, ui32)
    _call(op, out, dst, src, offsets, weights, *numbers, _workspace(op, out))


@emits
def copy(op: asc.DataCopy, out: AscendEmitter) -> None:
    layout = _listed((op.runs, op.blocks, op.src_gap, op.dst_gap))
    _call(op, out, *_operands(op, out), f"DataCopyParams({layout})")


@emits
def gather(op: asc.Gather, out: AscendEmitter) -> None:
    dst, src, *_ = _operands(op, out)
    base = out[op.base] + f" + {out.row} * {op.base_step}" * bool(op.rows > 1 and op.base_step)
    _call(op, out, dst, src, _operand(op, "offsets", out, ui32), base, op.count)


@emits
def gather_mask(op: asc.GatherMask, out: AscendEmitter) -> None:
    kept = _variable(out, "uint64_t", "kept", 0)
    pattern = f"uint8_t({list(MASK_PATTERNS).index(op.pattern) + 1})"
    runs = f"GatherMaskParams(1, {op.repeat}, {op.stride}, 0)"
    arguments = *_operands(op, out), pattern, "true", op.count, runs, kept
    _call(op, out, *arguments)


@emits
def sort_groups(op: asc.Sort32, out: AscendEmitter) -> None:
    dst, src, _ = _operands(op, out)
    _call(op, out, dst, src, _operand(op, "indices", out, ui32), op.repeat)


@emits
def merge(op: asc.MrgSort, out: AscendEmitter) -> None:
    """Prints `MrgSort`, which always takes four lists, and a mask that says how many of them count."""
    dst, *lists = _operands(op, out)
    unused = 4 - len(lists)
    lengths = _variable(out, "const uint16_t", "lengths", op.lengths + (0,) * unused)
    sources = f"MrgSortSrcList<float>({_listed(lists + lists[:1] * unused)})"
    info = f"MrgSort4Info({lengths}, false, 0b{'1' * len(lists)}, {op.repeat})"
    _call(op, out, dst, sources, info)


@emits
def get_value(op: asc.GetValue, out: AscendEmitter) -> str:
    return f"{_of_scalars(op, out)}.GetValue({out[op.offset]})"


@emits
def set_value(op: asc.SetValue, out: AscendEmitter) -> None:
    value = _scalar(op.value, op.value.type, out)
    out.line(f"{_of_scalars(op, out)}.SetValue({out[op.offset]}, {value});")


def _of_scalars(op: asc.ValueAccess, out: AscendEmitter) -> str:
    element = op.tensor.type.element
    if out.spell_type(element) != out.spell_element(element):
        raise op.error(f"moves a scalar of type {element}, which the scalar unit lacks")
    return out[op.tensor]


def _global(op: asc.DataCopyPad, out: AscendEmitter) -> str:
    return out[op.memref] + f"[{out[op.offset]}]" * (arith.constant_int(op.offset) != 0)


def _layout(op: asc.DataCopyPad, out: AscendEmitter, *gaps: Value[Any]) -> str:
    return f"DataCopyExtParams({_listed(out[each] for each in (op.rows, op.row_bytes, *gaps))}, 0)"


@emits
def copy_in(op: asc.CopyIn, out: AscendEmitter) -> None:
    padding = "false, 0, 0, 0"
    if op.pad is not None and op.pad_count is not None:
        padding = f"true, 0, {out[op.pad_count]}, {out[op.pad]}"
    element, layout = (
        out.spell_element(op.buffer.type.element),
        _layout(op, out, op.gm_gap, op.ub_gap),
    )
    arguments = (
        out[op.buffer],
        _global(op, out),
        layout,
        f"DataCopyPadExtParams<{element}>({padding})",
    )
    out.line(f"DataCopyPad({_listed(arguments)});")


@emits
def copy_out(op: asc.CopyOut, out: AscendEmitter) -> None:
    if op.atomic:
        out.line(f"SetAtomicAdd<{out.spell_element(op.buffer.type.element)}>();")
    layout = _layout(op, out, op.ub_gap, op.gm_gap)
    out.line(f"DataCopyPad({_global(op, out)}, {out[op.buffer]}, {layout});")
    if op.atomic:
        out.line("SetAtomicNone();")
