"""The `pto.t*` ops of the cube unit."""

from __future__ import annotations

from typing import Any

import numpy as np

from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.packed import f8E8M0
from tilec.sim import numerics
from tilec.sim.dtypes import is_float
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data
from tilec.sim.tiles import (
    Extents,
    Tile,
    check_limits,
    read,
    write,
)


def _numbers(run: Run, factor: pto.Tile, shape: Extents) -> Data:
    """The corner of a factor in f64, which holds every sum of i8 products exactly."""
    type = factor.type
    values, defined = read(run, factor, type.in_elements(shape))
    if type.packing == (2, 1):
        numbers = numerics.decode(values.T, type.element).T
    else:
        numbers = numerics.decode(values, type.element)
    corner = np.s_[: shape[0], : shape[1]]
    return Data(
        numbers[corner], defined.repeat(type.packing[0], 0).repeat(type.packing[1], 1)[corner]
    )


def _valid(run: Run, factor: pto.Tile) -> Any:
    return run[factor].valid if factor.type.packing == (1, 1) else factor.type.valid


def _is_placed(run: Run, tile: pto.Tile) -> bool:
    """A tile with no address has a memory of its own."""
    return run[tile].memory is run.machine.memory(tile.type.space)


def _scaled(run: Run, numbers: Data, factor: pto.Tile, scales: pto.Tile) -> Data:
    wanted = run[factor].address // pto.MX_ADDRESS_RATIO
    if _is_placed(run, factor) and _is_placed(run, scales) and run[scales].address != wanted:
        raise run.machine.trap(pto.misplaced_scales(factor, scales, wanted))
    along, shape = int(factor.type.loc is pto.Loc.LEFT), list(numbers.values.shape)
    groups = np.arange(shape[along]) // pto.MX_GROUP
    shape[along] = -(-shape[along] // pto.MX_GROUP)
    codes, known = (each.take(groups, along) for each in read(run, scales, (shape[0], shape[1])))
    return Data(
        numbers.values * numerics.decode(codes.view(np.uint8), f8E8M0), numbers.defined & known
    )


@executes
def product(op: pto.Product, run: Run) -> None:
    check_limits(op, run)
    dst: Tile = run[op.dst]
    (m, k), (depth, n) = _valid(run, op.lhs), _valid(run, op.rhs)
    if op.is_gemv:
        m, k = 1, k if isinstance(op, pto.Scaled) else depth
    lhs, rhs = _numbers(run, op.lhs, (m, k)), _numbers(run, op.rhs, (k, n))
    if isinstance(op, pto.Scaled):
        lhs, rhs = (
            _scaled(run, lhs, op.lhs, op.lhs_scales),
            _scaled(run, rhs, op.rhs, op.rhs_scales),
        )
    values = lhs.values @ rhs.values
    defined = lhs.defined.all(1, keepdims=True) & rhs.defined.all(0, keepdims=True)
    start = None
    if isinstance(op, pto.Accumulating):
        acc: Tile = run[op.acc]
        # A tile with no address has a memory of its own, until `plan-memory` joins the two.
        if acc.memory is dst.memory and acc.address != dst.address:
            raise run.machine.trap(
                f"accumulates in place, so {op.acc} must be the bytes of {op.dst}"
            )
        start = read(run, op.acc, (m, n))
    elif isinstance(op, pto.Biased):
        start = read(run, op.bias, (1, n))
    if start is not None:
        values, defined = values + start.values, defined & start.defined
    write(run, op.dst, (m, n), values if is_float(dst.dtype) else values.astype(np.int64), defined)


@executes
def place_scales(op: pto.TGetScaleAddr, run: Run) -> None:
    if _is_placed(run, op.src):
        scales: Tile = run[op.dst]
        scales.memory = run.machine.memory(op.dst.type.space)
        scales.address = run[op.src].address // pto.MX_ADDRESS_RATIO
