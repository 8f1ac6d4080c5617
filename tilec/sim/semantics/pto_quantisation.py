"""The `pto.t*` ops that quantise, and that lay out the exponents of MX numbers."""

from __future__ import annotations

import numpy as np

from tilec.arch import A2A3
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.packed import f4E2M1x2, f8E8M0
from tilec.ir.types import f8E4M3FN, f32
from tilec.sim import numerics
from tilec.sim.dtypes import Array
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data
from tilec.sim.semantics.pto_compute import finish
from tilec.sim.tiles import (
    flat,
    read,
    write,
)

#: For MXFP8 and for FP4: the largest number, and its exponent.
_LARGEST = {False: (448, 8), True: (6, 2)}


@executes
def quantise(op: pto.TQuant, run: Run) -> None:
    """The library reads a row's scale from the start of its tile on, whatever its layout."""
    rows, _ = shape = run[op.src].valid
    values, defined = read(run, op.src, shape)
    for tile, combine in ((op.scale, np.multiply), (op.offset, np.add)):
        if tile:
            numbers, known = run.machine.read(flat(run, tile, rows))
            values, defined = combine(values, numbers[:, None]), defined & known[:, None]
    if run.machine.arch is A2A3:
        write(run, op.src, shape, 0, False)
    lowest = 0 if op.offset else -128
    whole = np.rint(np.nan_to_num(values)).clip(lowest, lowest + 255)
    finish(op, run, shape, whole.astype(np.int64), defined)


@executes
def dequantise(op: pto.TDequant, run: Run) -> None:
    rows, _ = shape = run[op.dst].valid
    src, scale, offset = (
        read(run, op.src, shape),
        *(read(run, x, (rows, 1)) for x in (op.scale, op.offset)),
    )
    values = (src.values.astype(np.float32) - offset.values) * scale.values
    finish(op, run, shape, values, src.defined & scale.defined & offset.defined)


def _shared_exponents(op: pto.TQuantMx, maxima: Array) -> Array:
    largest, its_exponent = _LARGEST[op.is_fp4]
    if op.algorithm == "ocp":
        exponents = np.maximum((maxima.view(np.int32) >> 23) - its_exponent, 0)
    else:
        exponents, fraction = np.divmod((maxima * np.float32(1 / largest)).view(np.int32), 2**23)
        exponents = np.minimum(exponents + (fraction > np.where(exponents, 0, 2**22)), 254)
    return np.where(np.isnan(maxima), 255, exponents).astype(np.uint8)


@executes
def quantise_groups(op: pto.TQuantMx, run: Run) -> None:
    along, (rows, cols) = int(op.axis == "axis1"), op.groups
    values, defined = read(run, op.src, run[op.src].valid)
    grouped = (rows, cols, pto.MX_GROUP) if along else (rows, pto.MX_GROUP, cols)
    maxima = np.abs(values.astype(np.float32)).reshape(grouped).max(1 + along)
    known = np.asarray(defined.reshape(grouped).all(1 + along))
    exponents = _shared_exponents(op, maxima)
    factors = 1 / numerics.decode(exponents, f8E8M0)
    scaled = values.astype(np.float64) * factors.repeat(pto.MX_GROUP, along)
    if op.is_fp4:
        codes = numerics.convert(scaled, f32, f4E2M1x2)
    else:
        codes = np.where(
            np.isnan(scaled), 0x7F, numerics.convert(scaled, f32, f8E4M3FN).view(np.uint8)
        )
    spread = known.repeat(pto.MX_GROUP, along)
    finish(op, run, codes.shape, codes, spread[:, ::2] & spread[:, 1::2] if op.is_fp4 else spread)
    write(run, op.factors, run[op.factors].shape, 0, False)
    results = [(op.maxima, maxima, known), (op.factors, factors, known & (not op.doubles_factors))]
    if op.boxed:
        write_boxed_exponents(run, op.boxed, Data(exponents, known), op.store_mode == "nz")
    if op.interleave:
        exponents, known = (each.reshape(-1, 2, cols).swapaxes(1, 2) for each in (exponents, known))
    for tile, numbers, is_known in (*results, (op.exponents, exponents, known)):
        shape = run[tile].valid
        write(run, tile, shape, numbers.reshape(shape), is_known.reshape(shape))


def write_boxed_exponents(run: Run, dst: pto.Tile, exponents: Data, in_boxes: bool = True) -> None:
    """Stores them from the start of `dst` on, in boxes of 16 by 2. Zeros fill up the last boxes."""
    parts = list(exponents)
    if in_boxes:
        rows, cols = exponents.values.shape
        if cols % 2:
            raise run.machine.trap(f"needs an even number of groups in a row, not {cols}")
        for number, fill in enumerate((0, True)):
            padded = np.pad(parts[number], ((0, -rows % 16), (0, 0)), constant_values=fill)
            parts[number] = padded.reshape(-1, 16, cols // 2, 2).swapaxes(1, 2)
    run.machine.write(flat(run, dst, parts[0].size), *(each.ravel() for each in parts))
