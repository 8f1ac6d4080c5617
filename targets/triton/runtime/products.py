"""The tile, the grid and the arguments of a matrix product. The numbers suit an H100."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import triton.language as tl

from tilec.targets.triton.runtime.planning import _Launch, _Step
from tilec.targets.triton.runtime.rules import _PROCESSORS, _cdiv, _clamp, _power_of_two


def _product_tiling(batch: int, rows: int, cols: int, depth: int, itemsize: int) -> dict[str, int]:
    """The tile that takes the least time, if its programs run in waves. Larger ones load less."""
    # Rows, columns, warps, stages, and the time for one element of the result.
    choices = [
        (128, 256, 8, 3, 1.0),
        (128, 128, 8, 3, 1.1),
        (64, 128, 4, 4, 1.5),
        (64, 64, 4, 4, 2.0),
    ]
    if rows <= 32 or itemsize == 4:
        choices = [(64, 64, 4, 3, 1.0)] if rows > 32 else [(32, 64, 4, 5, 1.0), (32, 32, 2, 5, 1.2)]

    def time(choice: Any) -> Any:
        programs = batch * _cdiv(rows, choice[0]) * _cdiv(cols, choice[1])
        return _cdiv(programs, _PROCESSORS) * choice[0] * choice[1] * choice[4]

    height, width, warps, stages, _ = min(choices, key=time)
    return {
        "ROWS": _clamp(_power_of_two(rows), 16, height),
        "BLOCK": _clamp(_power_of_two(cols), 16, width),
        "INNER": _clamp(_power_of_two(depth), 32, (256 if rows <= 32 else 128) // itemsize),
        "DEPTH": stages,
        "num_warps": warps,
    }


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
    values: dict[str, Any] = _product_tiling(
        math.prod(batch), rows, cols, depth, tensors[0].element_size()
    )
    reach = max(sizes)
    for name, step in steps.items():
        values |= {f"{name}_{kind}_stride": step.get(axis, 0) for axis, kind in enumerate(kinds)}
        # The margin is for lanes past the end of an axis.
        reach = max(reach, sum((size + 256) * step.get(n, 0) for n, size in enumerate(sizes)))
    values |= {f"n_{kind}s": size for kind, size in zip(kinds, sizes, strict=True)}
    values |= {"n_tiles": _cdiv(rows, values["ROWS"]), "n_parts": _cdiv(cols, values["BLOCK"])}
    values |= {"REST": 0, "OVERLAP": 1, "INDEX": tl.int32 if reach < 1 << 31 else tl.int64}
    programs = math.prod(batch) * values["n_tiles"] * values["n_parts"]
    return [_Step(launch.kernels[0][1], programs, launch.num_warps or values["num_warps"], values)]
