"""The `pto` ops that read shapes, group ops, hold structs, or print."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from tilec.dialects.pto import tiles as pto
from tilec.sim.interpreter import UNDEFINED, Run, executes
from tilec.sim.tiles import (
    read,
    window_inside,
)


@executes
def valid_extents(op: pto.ValidExtents, run: Run) -> list[int]:
    valid: Any = run[op.tile].valid if op.tile.type.packing == (1, 1) else op.tile.type.valid
    return [valid[axis] for axis in op.axes]


@executes
def view_axis(op: pto.ViewAxis, run: Run) -> int:
    elements, axis = run[op.view].elements, run[op.axis]
    if not 0 <= axis < len(elements.shape):
        raise run.machine.trap(f"asks for axis {axis} of {op.view.type}")
    is_size = isinstance(op, pto.GetTensorViewDim)
    return int(
        elements.shape[axis] if is_size else elements.strides[axis] // elements.dtype.itemsize
    )


@executes
def fusion_region(op: pto.FusionRegion, run: Run) -> list[Any]:
    return run.region(op.body)


@executes
def declare_struct(op: pto.DeclareStruct, run: Run) -> dict[tuple[int, ...], Any]:
    return {}


@executes
def struct_field(op: pto.StructAccess, run: Run) -> Any:
    if isinstance(op, pto.StructSet):
        run[op.struct][op.path] = run.values[op.value]
    return run[op.struct].get(op.path, UNDEFINED)


@executes
def print_scalar(op: pto.Print, run: Run) -> None:
    def converted(match: re.Match[str]) -> str:
        return "%" if match[3] == "%" else f"%{match[1]}{match[3]}" % run[op.scalar]

    op.warn(f"prints {pto.CONVERSION.sub(converted, op.format).rstrip()}")


@executes
def print_tile(op: pto.TPrint, run: Run) -> None:
    if isinstance(op.src.type, pto.TileType):
        values, defined = read(run, op.src, run[op.src].valid)
    else:
        values, defined = run.machine.read(window_inside(run, op.src))
    if op.staging and op.src.type.loc is not pto.Loc.VEC:
        staging = window_inside(run, op.staging)
        if math.prod(staging.shape) != values.size:
            raise run.machine.trap(f"needs {values.size} elements in {op.staging}")
        run.machine.write(staging, values.reshape(staging.shape), defined.reshape(staging.shape))
    with np.printoptions(precision=int(op.format[-1])):
        op.warn(f"prints\n{np.ma.array(values, mask=~defined)}")


@executes
def trap(op: pto.Trap, run: Run) -> None:
    raise run.machine.trap("was reached")
