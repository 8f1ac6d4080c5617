"""The tile, the grid and the arguments of a matrix product. The numbers suit an H100."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import triton.language as tl

from tilec.targets.triton.runtime.calling import _is_hopper
from tilec.targets.triton.runtime.planning import _Launch, _Step
from tilec.targets.triton.runtime.rules import _PROCESSORS, _cdiv, _clamp, _power_of_two


class _ProductTile(NamedTuple):
    rows: int
    cols: int
    warps: int
    #: How many steps along K are being loaded at one time.
    depth: int
    #: How many programs share a multiprocessor, so that one multiplies while another finishes.
    together: int
    #: The time for one element of the result. A larger tile loads less for each.
    cost: float


_PRODUCT_TILES = (
    _ProductTile(128, 256, 8, 4, 1, 1.0),
    _ProductTile(128, 128, 8, 3, 2, 1.1),
    _ProductTile(64, 128, 4, 4, 2, 1.4),
    _ProductTile(64, 64, 4, 4, 3, 2.0),
)
_FLAT_TILES = _ProductTile(32, 64, 4, 3, 3, 1.0), _ProductTile(32, 32, 4, 4, 3, 1.2)
_F32_TILES = (_ProductTile(64, 64, 4, 3, 2, 1.0),)


def _product_tile(batch: int, rows: int, cols: int, itemsize: int, aligned: bool) -> _ProductTile:
    """The tile that takes the least time, if its programs run in waves."""

    def time(tile: _ProductTile) -> float:
        programs = batch * _cdiv(rows, tile.rows) * _cdiv(cols, tile.cols)
        return _cdiv(programs, _PROCESSORS) * tile.rows * tile.cols * tile.cost

    # Narrow loads take so many registers that the largest tile would spill.
    tiles = _F32_TILES if itemsize == 4 else _PRODUCT_TILES[0 if aligned else 1 :]
    return min(_FLAT_TILES if rows <= 32 else tiles, key=time)


def _tma_order(factor: torch.Tensor, sizes: Sequence[int], strides: Sequence[int]) -> int:
    """1 if the copy engine can fetch a factor along its rows, 2 if along its columns, or else 0."""
    if factor.element_size() == 2 and factor.data_ptr() % 16 == 0 and min(sizes) > 1:
        for order, axis in (1, 1), (2, 0):
            pitch = strides[1 - axis]
            if strides[axis] == 1 and pitch % 8 == 0 and pitch >= sizes[axis]:
                return order
    return 0


def _plan_product(
    launch: _Launch, sizes: Sequence[int], tensors: Sequence[torch.Tensor]
) -> list[_Step]:
    """The launch's loops are the batch, then M, N and K."""
    *batch, rows, cols, depth = sizes
    if math.prod(sizes[:-1]) == 0:
        return []
    kinds = [*(f"outer{n}" for n in reversed(range(len(batch)))), "row", "col", "inner"]
    steps = {
        each.name: dict(zip(each.axes, tensor.stride(), strict=True))
        for each, tensor in zip(launch.operands, tensors, strict=True)
    } | {name: {axis: 1} for name, axis in launch.indices}
    values: dict[str, Any] = {}
    reach = max(sizes)
    for name, step in steps.items():
        values |= {
            f"{name}_{kind}_stride": step.get(n, 0) * (sizes[n] > 1) for n, kind in enumerate(kinds)
        }
        # The margin is for lanes past the end of an axis.
        reach = max(reach, sum((size + 256) * step.get(n, 0) for n, size in enumerate(sizes)))
    values |= {f"n_{kind}s": size for kind, size in zip(kinds, sizes, strict=True)}

    def order_of(factor: int, **axes: int) -> int:
        name = launch.operands[factor].name
        strides = [values[f"{name}_{axis}_stride"] for axis in axes]
        return _tma_order(tensors[factor], list(axes.values()), strides)

    orders = order_of(0, row=rows, inner=depth), order_of(1, inner=depth, col=cols)
    count, itemsize = math.prod(batch), tensors[0].element_size()
    tile = _product_tile(count, rows, cols, itemsize, all(orders))
    values |= {
        "ROWS": _clamp(_power_of_two(rows), 16, tile.rows),
        "BLOCK": _clamp(_power_of_two(cols), 16, tile.cols),
        "INNER": _clamp(_power_of_two(depth), 32, (256 if rows <= 32 else 128) // itemsize),
        "DEPTH": tile.depth,
    }
    values |= {"n_tiles": _cdiv(rows, values["ROWS"]), "n_parts": _cdiv(cols, values["BLOCK"])}
    values |= {"REST": 0, "OVERLAP": 1, "INDEX": tl.int32 if reach < 1 << 31 else tl.int64}
    programs = count * values["n_tiles"] * values["n_parts"]
    # Describing a matrix to the copy engine takes microseconds, so a program does it only once.
    is_worthwhile = count == 1 and tile.rows == 128 and depth >= 512 and reach < 1 << 31
    uses_tma = all(orders) and is_worthwhile and not launch.num_warps and _is_hopper()
    values["LHS_TMA"], values["RHS_TMA"] = orders if uses_tma else (0, 0)
    if uses_tma:
        programs = min(programs, _PROCESSORS * tile.together)
        values["most_registers"] = min(2048 // (tile.warps * tile.together), 255)
    return [_Step(launch.kernels[0][1], programs, launch.num_warps or tile.warps, values)]
