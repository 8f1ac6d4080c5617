"""PTO-ISA C++ for the calls that copy: between tiles, and to and from global memory."""

from __future__ import annotations

from typing import Any

from tilec.arch import A2A3, Pipe, Space
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.packed import FP4
from tilec.ir import Value
from tilec.targets.pto.emitter import Tensor, TileEmitter, emits, enumerator

_Axis = tuple[int | str, int | str]


def _convert_and_copy(op: pto.Copy, out: TileEmitter, dst: str, types: list[str], *at: Any) -> None:
    """The call of a copy that may come out of an accumulator. `types` starts its template
    arguments, which are spelled only if it has options."""
    options = []
    if isinstance(op, pto.TStore) and (op.atomic != "atomic_none" or op.relu != "no_relu"):
        options.append(enumerator("AtomicType", op.atomic))
    elif isinstance(op, pto.Transfer) and op.vector_cores:
        options.append(enumerator("AccToVecMode", op.vector_cores))
    suffix = "_FP" if op.fp and not getattr(op, "vector_cores", "") else ""
    if op.relu != "no_relu":
        options.append(enumerator("ReluPreMode", op.relu))
    arguments = [*types, *([out.type_of(op.fp)] if op.fp else []), *options] if options else []
    if isinstance(op, pto.TStore) and op.phase != "unspecified":
        arguments.insert(0, enumerator("STPhase", op.phase))
    scale = op.fp or (op.pre_quant and f"static_cast<uint64_t>({out[op.pre_quant]})")
    out.call(op, dst, op.src, scale, *at, template=", ".join(arguments), suffix=suffix)


def _transfer(op: pto.Transfer, out: TileEmitter, *at: Value[Any]) -> None:
    _convert_and_copy(op, out, out[op.dst], [out.type_of(op.dst), out.type_of(op.src)], *at)


@emits
def move(op: pto.TMov, out: TileEmitter) -> None:
    """Prints TMOV, with the tiles retyped where the library needs that.

    The a2a3 templates want equal shapes, though they copy only what is valid in both.
    """
    dst, src = pto.library_type(op.dst), pto.library_type(op.src)
    if op.boxes_exponents:
        out.call(op, op.dst, op.src, op.fp, template="0" * (op.group_axis == "axis0"))
    elif op.is_from_accumulator:
        _transfer(op, out)
    elif dst.space is Space.SCALING and out.arch is A2A3:
        out.call(op, out.unsigned(op.dst), out.unsigned(op.src))
    elif src.loc is pto.Loc.MAT and out.shapes[op.src] != out.shapes[op.dst]:
        # The chip ignores the valid shape of a source in L1, and the CPU simulator wants dst's.
        out.call(op, op.dst, out.retyped(op.src, src.but(valid=dst.valid), op.dst))
    elif out.arch is not A2A3 or dst.shape == src.shape or not dst.is_row_major:
        out.call(op, op.dst, op.src)
    elif dst.cols == src.cols:
        taller = src.but(rows=dst.rows, valid=(None, None))
        out.call(op, op.dst, out.retyped(op.src, taller, op.src))
    else:
        with out.each_row(op.dst, op.src) as row:
            out.call(op, *out.rows_of([op.dst, op.src], row))


@emits
def copy_part(op: pto.TExtract | pto.TInsert, out: TileEmitter) -> None:
    if isinstance(op, pto.TInsert) and op.split:
        out.call(op, op.dst, op.src, op.row, op.col, template=f"TInsertMode::{op.split.upper()}")
    else:
        _transfer(op, out, op.row, op.col)


def _axes(out: TileEmitter, window: Value[Any]) -> list[_Axis]:
    _, sizes, strides = out.tensors[window]
    return list(zip(map(out.number, sizes), map(out.number, strides), strict=True))


def _doubled(number: int | str) -> int | str:
    return 2 * number if isinstance(number, int) else f"2 * {number}"


def _declare(out: TileEmitter, window: Value[Any], axes: list[_Axis], layout: str = "ND") -> str:
    """Declares a `GlobalTensor` with those axes. pto-isa counts FP4 in numbers, and not in pairs."""
    if window.type.element in FP4:
        inner = len(axes) - (2 if layout == "DN" else 1)
        axes = [
            (_doubled(size), stride) if number == inner else (size, _doubled(stride))
            for number, (size, stride) in enumerate(axes)
        ]
    tensor = Tensor(out.tensors[window].pointer, *zip(*axes, strict=True))
    return out.global_variable(window, tensor, layout)


def _without_units(axes: list[_Axis], kept: int = 1) -> list[_Axis]:
    """Drops the axes of extent 1, except among the last `kept`.

    That makes a transfer faster: the library moves only the last two axes with one instruction, and
    loops over the others.
    """
    return [axis for axis in axes[:-kept] if axis[0] != 1] + axes[-kept:]


def _global_tensor(out: TileEmitter, op: pto.GlobalCopy) -> str:
    """Declares the `GlobalTensor` through which the op's tile is loaded or stored."""
    window, tile, axes = op.window, op.tile, _axes(out, op.window)
    if op.has_boxed_window:
        return _declare(out, window, axes, "NZ")
    is_transposed = tile.type.is_transposed
    if op.copies_scales and tile.type.rows > 1:
        lines, groups = pto.static_valid(op, tile)[:: -1 if is_transposed else 1]
        op.require_none({f"whole boxes of 16 by 2 valid in {tile}": lines % 16})
        boxes = out.dense(out.tensors[window].pointer, (1, lines // 16, groups // 2, 16, 2))
        return out.global_variable(window, boxes, "MX_B_NN" if is_transposed else "MX_A_ZZ")
    if is_transposed and len(axes) == 1:
        axes.append((1, axes[0][0]))
    inner = 2 if is_transposed else 1
    axes = _without_units(axes, inner)
    size, stride = axes[-inner]
    if size == 1:
        axes[-inner] = 1, 1
    elif isinstance(stride, int) and stride != 1:
        noun = "columns" if is_transposed else "rows"
        raise op.error(f"needs a window with contiguous {noun}, as {tile} has")
    if tile.type.is_boxed and len(axes) > 2:
        raise op.error(f"needs a window with at most two extents other than 1 for {tile}")
    return _declare(out, window, axes, "DN" if is_transposed else "ND")


def plain_tensor(out: TileEmitter, window: Value[Any]) -> str:
    return _declare(out, window, _without_units(_axes(out, window)))


@emits
def load(op: pto.TLoad, out: TileEmitter) -> None:
    out.call(op, op.dst, _global_tensor(out, op))


@emits
def store(op: pto.TStore, out: TileEmitter) -> None:
    window = _global_tensor(out, op)
    _convert_and_copy(op, out, window, [out.type_of(op.src), f"decltype({window})"])


@emits
def prefetch(op: pto.TPrefetch, out: TileEmitter) -> None:
    pto.require_whole_rows(op, op.dst)
    out.call(op, op.dst, plain_tensor(out, op.src))


@emits
def table_copy(op: pto.MGather | pto.MScatter, out: TileEmitter) -> None:
    options = [enumerator("Coalesce", "row" if op.by_row else "elem")]
    if isinstance(op, pto.MGather):
        options.append(enumerator("GatherOOB", op.outside))
    else:
        options += [enumerator("ScatterAtomicOp", op.atomic), enumerator("ScatterOOB", op.outside)]
        options += [enumerator("ScatterConflict", op.conflict)] * (out.arch is not A2A3)
    operands = [op.dst, op.src, *(each for each in op.operands if each not in (op.dst, op.src))]
    names = [
        each if isinstance(each.type, pto.TileType) else plain_tensor(out, each)
        for each in operands
    ]
    with out.scalar_steps(op, op.runs_on() is not Pipe.V):
        out.call(op, *names, template=", ".join(options))


@emits
def print_tile(op: pto.TPrint, out: TileEmitter) -> None:
    """Prints TPRINT under a guard, because pto-isa has the call only in a debug build."""
    out.lines.append("#if defined(_DEBUG) || defined(__CPU_SIM)")
    is_staged = op.staging and op.src.type.loc is not pto.Loc.VEC
    names = [
        each if isinstance(each.type, pto.TileType) else plain_tensor(out, each)
        for each in op.operands[: 2 if is_staged else 1]
    ]
    out.call(op, *names, template=f"PrintFormat::{op.format.title()}")
    out.lines.append("#endif")
