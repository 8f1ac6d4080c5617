"""The intrinsics of the cube core: fractals into L1 and L0, products, and sums out of L0C."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tilec.arch import BLOCK_BYTES, Pipe, Space, align_up
from tilec.dialects.pto import vpto
from tilec.dialects.pto.packed import FP4, f8E8M0
from tilec.dialects.pto.tiles import MX_ADDRESS_RATIO, MX_GROUP
from tilec.dialects.pto.vpto import FRACTAL_ROWS, MX_PAIR
from tilec.ir.types import FloatType, IntegerType, ScalarType, f32
from tilec.sim import numerics, rounding
from tilec.sim.dtypes import Array, dtype_of
from tilec.sim.fixpipe import convert_out
from tilec.sim.interpreter import Run
from tilec.sim.memory import Data, Memory, Pointer, Scatter, Window
from tilec.sim.semantics.vpto_units import slopes_at
from tilec.sim.transfers import (
    BYTE,
    Arguments,
    Model,
    Settings,
    bits,
    dense_at,
    models,
    require_modest,
    store,
)

_FRACTAL_BYTES = FRACTAL_ROWS * BLOCK_BYTES
#: A row of a fractal of sums.
_SUMS_ROW_BYTES = FRACTAL_ROWS * 4
_SCALE_SPACES = {Space.L0A: Space.L0A_MX, Space.L0B: Space.L0B_MX}


def _fractals(
    start: Pointer,
    dtype: Any,
    shape: tuple[int, int],
    column_bytes: int,
    width: int = 0,
    row_bytes: int = 0,
) -> Scatter:
    """A matrix that lies in strips of `width` elements, by default a block's, `column_bytes` apart."""
    size = np.dtype(dtype).itemsize
    width = width or BLOCK_BYTES // size
    strip, lane = divmod(np.arange(shape[1]), width)
    rows = np.arange(shape[0])[:, None] * (row_bytes or width * size)
    return Scatter(
        start.memory, start.address + rows + strip * column_bytes + lane * size, np.dtype(dtype)
    )


def _moved(pointer: Pointer, distance: int) -> Pointer:
    return Pointer(pointer.memory, pointer.address + distance)


@models("copy_gm_to_cbuf_multi_nd2nz", "copy_gm_to_cbuf_multi_dn2nz")
def _to_fractals(run: Run, given: Arguments) -> None:
    word = Settings.of(run)["set_mte2_nz_para"]
    count, *strides = (bits(word, 16 * n, 16) for n in range(4))
    row, column, matrix = (each * BLOCK_BYTES for each in strides)
    dtype, (n, d) = dtype_of(vpto.unit_of(given.op.source)), (given.n_value, given.d_value)
    require_modest(run, count * n * d * dtype.itemsize)
    steps = (given.src_inner_stride, dtype.itemsize)[
        :: 1 if given.intrinsic.endswith("nd2nz") else -1
    ]
    source = Window(
        given.source.memory,
        given.source.address,
        dtype,
        (count, n, d),
        (given.src_outer_stride, *steps),
    )
    values, per_block = run.machine.read(source).values, BLOCK_BYTES // dtype.itemsize
    if given.smallc0_en:
        shape = align_up(n, per_block // vpto.SMALL_COLUMNS), vpto.SMALL_COLUMNS
        first = _fractals(given.destination, dtype, shape, 0, vpto.SMALL_COLUMNS)
    else:
        shape = n, align_up(d, per_block)
        first = _fractals(given.destination, dtype, shape, column, row_bytes=row)
    places = np.arange(count)[:, None, None] * matrix + first.starts
    padded = np.pad(values, ((0, 0), (0, shape[0] - n), (0, shape[1] - d)))
    run.machine.write(Scatter(first.memory, places, dtype), padded)


def _transposed_nibbles(data: Data) -> Data:
    nibbles = (
        np.stack([data.values & 15, data.values >> 4], axis=-1).reshape(len(data.values), -1).T
    )
    known = data.defined.repeat(2, axis=1).T
    return Data(nibbles[:, ::2] | nibbles[:, 1::2] << 4, known[:, ::2] & known[:, 1::2])


@models(*(f"load_cbuf_to_{side}{kind}" for side in ("ca", "cb") for kind in ("", "_s4")))
def _load_factor(run: Run, given: Arguments) -> None:
    dtype, is_fp4 = dtype_of(vpto.unit_of(given.op.source)), given.op.is_fp4
    per_block = BLOCK_BYTES // dtype.itemsize
    shape = given.m_step * FRACTAL_ROWS, given.k_step * per_block
    start = _moved(
        given.source, (given.m_start + given.k_start * given.src_stride) * _FRACTAL_BYTES
    )
    data = run.machine.read(_fractals(start, dtype, shape, given.src_stride * _FRACTAL_BYTES))
    if given.transpose:
        data = _transposed_nibbles(data) if is_fp4 else Data(data.values.T, data.defined.T)
        if data.values.shape[0] % FRACTAL_ROWS or data.values.shape[1] % per_block:
            size = f"{given.m_step} by {given.k_step}"
            raise run.machine.trap(f"transposes {size} fractals, which gives no whole ones")
    run.machine.require_aligned(given.destination.address, _FRACTAL_BYTES, "its destination")
    target = _fractals(
        given.destination, dtype, data.values.shape, given.dst_stride * _FRACTAL_BYTES
    )
    run.machine.write(target, *data)


def _scales_of(run: Run, factor: Pointer) -> Pointer:
    """A tile with no address is a memory of its own, and so are its scales."""
    space = _SCALE_SPACES[factor.memory.space]
    memory = run.machine.memory(space)
    if factor.memory is not run.machine.memory(factor.memory.space):
        memory = run.state.setdefault(
            factor.memory, Memory.on_chip(memory.name, space, memory.size)
        )
    return Pointer(memory, factor.address // MX_ADDRESS_RATIO)


@models("load_cbuf_to_ca_mx", "load_cbuf_to_cb_mx")
def _load_scales(run: Run, given: Arguments) -> None:
    shape = given.x_step, given.y_step * BLOCK_BYTES
    start = _moved(given.source, (given.x_start * given.src_stride + given.y_start) * BLOCK_BYTES)
    data = run.machine.read(Window(*start, BYTE, shape, (given.src_stride * BLOCK_BYTES, 1)))
    target = _scales_of(run, given.destination)
    run.machine.write(Window(*target, BYTE, shape, (given.dst_stride * BLOCK_BYTES, 1)), *data)


# Products.


def _factor(run: Run, given: Arguments, name: str, rows: int, is_dense: bool) -> Data:
    """In f64, with K along the rows."""
    settings, start, element = Settings.of(run), given[name], getattr(given.op, name).type.element
    packing = 2 if element in FP4 else 1
    column = BLOCK_BYTES if is_dense else align_up(rows, FRACTAL_ROWS) * BLOCK_BYTES
    shape = rows, -(-given.k // packing)
    values, defined = run.machine.read(_fractals(start, dtype_of(element), shape, column))
    numbers, defined = numerics.decode(values, element), defined.repeat(packing, axis=1)
    numbers, defined = numbers[:, : given.k], defined[:, : given.k]
    if isinstance(element, FloatType) and not settings.control(vpto.NO_SATURATION_BIT):
        numbers = np.nan_to_num(numbers, posinf=element.largest, neginf=-element.largest)
    if element is f32 and settings.control(vpto.TF32_BIT):
        mode = "round" if settings.control(vpto.TF32_AWAY_BIT) else "rint"
        numbers = rounding.round_mantissa(numbers, 10, -126, mode)
    if given.intrinsic == "mad_mx":
        pair, side = divmod(np.arange(given.k) // MX_GROUP, MX_PAIR)
        box, row = divmod(np.arange(rows)[:, None], FRACTAL_ROWS)
        blocks = pair if is_dense else (box * (pair[-1] + 1) + pair) * FRACTAL_ROWS
        memory, address = _scales_of(run, start)
        codes = run.machine.read(Scatter(memory, address + (blocks + row) * MX_PAIR + side, BYTE))
        numbers, defined = numbers * numerics.decode(codes.values, f8E8M0), defined & codes.defined
    return Data(numbers, defined)


def _in_turn(own: Pipe, other: Pipe) -> Callable[[Model], Model]:
    """A unit flag lets the product and the copy out of L0C wait for each other."""

    def wrap(model: Model) -> Model:
        def take_turn(run: Run, given: Arguments) -> None:
            if given.unit_flag >= vpto.UNIT_FLAG_CHECK and (_in_turn, other) in run.state:
                run.machine.receive(own, run.state[_in_turn, other])
            model(run, given)
            if given.unit_flag > vpto.UNIT_FLAG_CHECK:
                run.state[_in_turn, own] = run.machine.signal(own)

        return take_turn

    return wrap


@models("mad", "mad_mx")
@_in_turn(Pipe.M, Pipe.FIX)
def _multiply(run: Run, given: Arguments) -> None:
    m, n, element = given.m, given.n, given.op.dst.type.element
    if not (m and n and given.k):
        return
    lhs = _factor(run, given, "lhs", m, m == 1 and not given.disable_gemv)
    rhs = _factor(run, given, "rhs", n, False)
    values = lhs.values @ rhs.values.T
    defined = lhs.defined.all(axis=1, keepdims=True) & rhs.defined.all(axis=1)
    column = align_up(m, FRACTAL_ROWS) * _SUMS_ROW_BYTES
    target = _fractals(given.dst, dtype_of(element), (m, n), column, FRACTAL_ROWS)
    if not given.from_zero:
        if given.from_bias and given.op.table is None:
            raise run.machine.trap("starts from a bias, but has none")
        row = given.from_bias and dense_at(run[given.op.table], target.dtype, (1, n))
        start = run.machine.read(row or target)
        values, defined = values + start.values, defined & start.defined
    if element is not f32:
        values = values.astype(np.int64)
    elif not Settings.of(run).control(vpto.NO_SATURATION_BIT):
        values = values.clip(-f32.largest, f32.largest)
    run.machine.write(target, values, defined)


# Sums on their way out.


def _for_columns(run: Run, start: Pointer, dtype: Any, count: int) -> Data:
    return run.machine.read(dense_at(start, dtype, (count,)))


def _converted(run: Run, given: Arguments, sums: Data, result: ScalarType) -> Data:
    settings, (values, defined) = Settings.of(run), sums
    if given.quant >= len(vpto.QUANT_MODES) or given.relu >= len(vpto.RELU_MODES):
        raise run.machine.trap("has a mode that the chip lacks")
    quant, relu, scales = vpto.QUANT_MODES[given.quant], vpto.RELU_MODES[given.relu], None
    if fault := vpto.conversion_fault(quant, given.op.source.type.element, result):
        raise run.machine.trap(fault)
    if quant.startswith(("qf16", "deqs32")) or "hybrid" in quant:
        raise run.machine.trap(f"converts by {quant}, whose rounding the simulator lacks")
    if quant.endswith("vec"):
        address = bits(settings["set_fpc"], 8, 8) * vpto.SCALES_UNIT
        table = Pointer(run.machine.memory(Space.SCALING), address)
        scales, known = _for_columns(run, table, np.uint64, given.n)
        defined = defined & known
    elif quant.endswith("scalar"):
        scales = np.array(settings["set_quant_pre"], np.uint64)
    if relu == "vector_relu":
        table = slopes_at(run, bits(settings["set_fpc"], 0, 8) * vpto.SLOPES_UNIT)
        slopes, known = _for_columns(run, table, np.float32, given.n)
        values, defined = np.where(values < 0, values * slopes, values), defined & known
    elif relu == "scalar_relu":
        slope = np.array(bits(settings["set_relu_alpha"], 0, 32), np.uint32).view(np.float32)
        values = np.where(values < 0, values * slope, values)
    if isinstance(result, IntegerType):
        whole = (
            values if scales is not None and result.size == 1 else np.rint(values).astype(np.int32)
        )
        values = convert_out(whole, result, relu == "normal_relu", scales)
    else:
        wide = convert_out(values.astype(np.float32), f32, relu == "normal_relu", scales)
        values = wide if result is f32 else _narrowed(wide, result, settings)
    if given.clip:
        most = np.array([settings["set_fix_clip_relu"]], np.uint64).view(values.dtype)[0]
        values = np.minimum(values, most)
    return Data(values, defined)


def _narrowed(wide: Array, result: ScalarType, settings: Settings) -> Array:
    free, saturated = (numerics.convert(wide, f32, result, sat=each) for each in ("NOSAT", "SAT"))
    keeps = np.isnan(wide) & bool(settings.control(vpto.KEEP_NAN_BIT))
    return np.where(keeps | bool(settings.control(vpto.NO_SATURATION_BIT)), free, saturated)


def _lane(run: Run, start: Pointer, number: int) -> Pointer:
    """The same address in the UB of that lane."""
    if not number:
        return start
    if not run.machine.lanes or start.memory is not run.machine.memory(Space.UB):
        raise run.machine.trap(
            "writes to lane 1, so it needs a vector section and a pinned address"
        )
    return Pointer(run.machine.lanes[1].memory(Space.UB), start.address)


def _laid_out(given: Arguments, start: Pointer, values: Array) -> Window | Scatter:
    dtype, shape = values.dtype, values.shape
    stride, size = given.dst_stride * dtype.itemsize, dtype.itemsize
    if given.nz2nd or given.nz2dn:
        return Window(*start, dtype, shape, (stride, size) if given.nz2nd else (size, stride))
    width = BLOCK_BYTES // size if given.split else max(BLOCK_BYTES // size, FRACTAL_ROWS)
    return _fractals(start, dtype, shape, stride, width)


@models(*(f"copy_matrix_cc_to_{each}" for each in ("gm", "cbuf", "ub")))
@_in_turn(Pipe.FIX, Pipe.M)
def _copy_sums(run: Run, given: Arguments) -> None:
    settings, op, shape = Settings.of(run), given.op, (given.m, given.n)
    loop = settings["set_loop3_para"] if given.nz2nd or given.nz2dn else 1
    step = bits(settings["set_channel_para"], 48, 16) if given.nz2dn else 1
    result, dtype = op.destination.type.element, dtype_of(op.source.type.element)
    require_modest(run, bits(loop, 0, 16) * math.prod(shape) * result.size)
    for repeat in range(bits(loop, 0, 16) if given.m and given.n else 0):
        source = _moved(given.source, repeat * bits(loop, 16, 16) * _SUMS_ROW_BYTES)
        strides = given.src_stride * _SUMS_ROW_BYTES, FRACTAL_ROWS, step * _SUMS_ROW_BYTES
        sums = run.machine.read(_fractals(source, dtype, shape, *strides))
        data = _converted(run, given, sums, result)
        parts = {given.get("sub_blockid", 0): data}
        if mode := given.get("dst_mode"):
            halves = (np.array_split(each, 2, axis=int(mode > 1)) for each in data)
            parts = dict(enumerate(map(Data, *halves)))
        start = _moved(given.destination, repeat * bits(loop, 32, 32) * result.size)
        for lane, part in parts.items():
            place = _laid_out(given, _lane(run, start, lane), part.values)
            store(run, place, part, may_be_atomic=op.destination.type.space is Space.GM)
