"""From a launch and its tensors to kernels, grids and arguments."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
import triton.language as tl

from tilec.targets.triton.runtime.rules import _cdiv, _power_of_two, _Problem, _Rule


class _Operand(NamedTuple):
    name: str
    #: For each of its axes, the axis of the launch that runs along it. None if it has extent 1.
    axes: tuple[int | None, ...]
    written: bool = False


@dataclass(eq=False)
class _Launch:
    """One loop nest, and the kernels that can run it."""

    #: The axis that kernels see as columns. They see the others as rows.
    axis: int | None
    operands: Sequence[_Operand]
    #: The first whose rule suits a call runs it, and otherwise the last.
    kernels: Sequence[tuple[_Rule, Any]]
    #: The names of the indices along axes that kernels compute with.
    indices: Sequence[tuple[str, int]] = ()
    reductions: int = 0
    sweeps: int = 0
    #: How many partial results each part of a split row gives, and their type.
    partials: int = 0
    partial_type: torch.dtype | None = None
    #: Overrides the rules.
    num_warps: int | None = None
    #: What plans its runs, if the rules do not.
    plan: Any = None


class _Loop(NamedTuple):
    size: int
    #: The step of each operand, then of each index.
    strides: tuple[int, ...]

    def continues(self, inner: "_Loop") -> bool:
        return self.strides == tuple(stride * inner.size for stride in inner.strides)


class _Layout:
    """A launch's loops, merged where memory allows: `outer` ones, then `rows`, then `cols`."""

    def __init__(
        self, launch: _Launch, sizes: Sequence[int], tensors: Sequence[torch.Tensor]
    ) -> None:
        self.launch, self.tensors = launch, tensors
        steps = [
            dict(zip(operand.axes, tensor.stride(), strict=True))
            for operand, tensor in zip(launch.operands, tensors, strict=True)
        ] + [{axis: 1} for _, axis in launch.indices]
        loops = {
            axis: _Loop(size, tuple(each.get(axis, 0) for each in steps))
            for axis, size in enumerate(sizes)
        }
        single = _Loop(1, (0,) * len(steps))
        self.cols = single if launch.axis is None else loops.pop(launch.axis)
        #: The operands that span rows and columns. The first decides the order of the loops.
        self.full = [n for n, each in enumerate(launch.operands) if self._is_full(each)]
        #: Those that span only columns.
        self.shared = [
            n
            for n, each in enumerate(launch.operands)
            if launch.axis in each.axes and n not in self.full
        ]
        self.lead = lead = (self.full or [0])[0]
        merged: list[_Loop] = []
        for loop in sorted(loops.values(), key=lambda loop: loop.strides[lead] or math.inf):
            if merged and loop.continues(merged[-1]):
                merged[-1] = merged[-1]._replace(size=merged[-1].size * loop.size)
            elif loop.size != 1:
                merged.append(loop)
        if not launch.reductions and merged and merged[0].continues(self.cols):
            self.cols = self.cols._replace(size=self.cols.size * merged.pop(0).size)
        self.across = bool(merged) and 0 < merged[0].strides[lead] < self.cols.strides[lead]
        if not self.across:
            merged.sort(key=lambda loop: loop.size < 64)
        self.rows, *self.outer = merged + [single] * (max(len(loops), 1) - len(merged))

    def _is_full(self, operand: _Operand) -> bool:
        axes = set(operand.axes) - {None}
        return self.launch.axis in axes and (len(axes) > 1 or self._is_one_row())

    def _is_one_row(self) -> bool:
        return all({*each.axes} <= {None, self.launch.axis} for each in self.launch.operands)

    def _is_aligned(self, n: int) -> bool:
        inner, other = (self.rows, self.cols) if self.across else (self.cols, self.rows)
        steps = [inner.size, *(loop.strides[n] for loop in (other, *self.outer))]
        size, start = self.tensors[n].element_size(), self.tensors[n].data_ptr()
        return inner.strides[n] == 1 and math.gcd(16, start, *(size * step for step in steps)) == 16

    def _peel(self) -> int:
        if not self.full:
            return 1
        lanes = 16 // min(self.tensors[n].element_size() for n in self.full)
        loops = [self.rows, *self.outer]
        shifts = {tuple(loop.strides[n] % lanes for loop in loops) for n in self.full}
        dense = (
            self.cols.strides[n] == 1 and self.tensors[n].data_ptr() % 16 == 0 for n in self.full
        )
        if len(shifts) > 1 or not all(dense) or self.cols.size < lanes:
            return 1
        return lanes if any(shifts.pop()) or self.cols.size % lanes else 1

    def problem(self) -> _Problem:
        writes = sum(self.launch.operands[n].written for n in self.full)
        return _Problem(
            outer=math.prod(loop.size for loop in self.outer),
            rows=self.rows.size,
            cols=self.cols.size,
            itemsize=max(self.tensors[n].element_size() for n in self.full or [0]),
            across=self.across,
            aligned=all(map(self._is_aligned, self.full)),
            peel=self._peel(),
            reductions=self.launch.reductions,
            streams=len(self.full) - writes,
            shared=len(self.shared),
            writes_rows=writes > 0,
        )

    def arguments(self) -> dict[str, Any]:
        """Sizes and strides, under the names of the kernels' parameters."""
        names = [each.name for each in self.launch.operands] + [n for n, _ in self.launch.indices]
        loops = {"row": self.rows, "col": self.cols}
        loops |= {f"outer{number}": loop for number, loop in enumerate(self.outer)}
        values: dict[str, Any] = {f"n_{kind}s": loop.size for kind, loop in loops.items()}
        reach = max(loop.size for loop in loops.values())
        for n, name in enumerate(names):
            values |= {f"{name}_{kind}_stride": loop.strides[n] for kind, loop in loops.items()}
            values[f"{name}_head_stride"] = self.cols.strides[n]
            reach = max(reach, sum(loop.size * loop.strides[n] for loop in loops.values()))
        # The margin is for lanes past the end of a row.
        return values | {"INDEX": tl.int32 if reach < 1 << 30 else tl.int64}


class _Step(NamedTuple):
    """One run of a kernel."""

    kernel: Any
    programs: int
    warps: int
    values: dict[str, Any]
    #: The elements of the buffer for partial results, if the kernel has one.
    partials: int = 0
    #: The operands that the kernel gets as `_shifted_copies`.
    copied: Sequence[int] = ()
    #: Those whose alignment it is not told.
    narrow: Sequence[int] = ()


def _pitch(size: int) -> int:
    return _cdiv(size + 16, 16) * 16


def _shifted_copies(row: torch.Tensor) -> torch.Tensor:
    """A buffer in which row[head:] starts at the aligned element `head * _pitch(size)`."""
    size, pitch = row.numel(), _pitch(row.numel())
    copies = row.new_empty(16 * pitch)
    copies.as_strided((16, size), (pitch - 1, 1)).copy_(row.detach().view(size))
    return copies


def _plan(launch: _Launch, sizes: Sequence[int], tensors: Sequence[torch.Tensor]) -> list[_Step]:
    if min(sizes, default=0) < 0:
        raise ValueError(f"an extent cannot be {min(sizes)}")
    layout = _Layout(launch, sizes, tensors)
    p = layout.problem()
    if p.outer * p.rows == 0 or (p.cols == 0 and not launch.reductions):
        return []
    rule, kernel = next((each for each in launch.kernels if each[0].suits(p)), launch.kernels[-1])
    tiling = rule.tiling(p)
    tiles = _cdiv(p.rows, tiling.rows * tiling.peel) * tiling.peel
    parts = _cdiv(p.cols, tiling.chunk) if tiling.chunk else 1
    values = layout.arguments() | {"n_tiles": tiles, "n_parts": parts, "chunk": tiling.chunk}
    values |= {"ROWS": tiling.rows, "BLOCK": tiling.block, "REST": tiling.rest, "PEEL": tiling.peel}
    programs, warps = p.outer * tiles * parts, launch.num_warps or tiling.warps
    if programs >= 1 << 31:
        raise ValueError(f"{programs} programs are more than one grid holds")
    values["DEPTH"] = tiling.depth
    # Letting the next kernel start early costs each program about as much as loading 2 KB, and
    # spreads long programs unevenly over the multiprocessors.
    loaded = tiling.rows * p.cols // parts * p.itemsize * max(p.streams, 1)
    is_worthwhile = loaded <= 65536 and (programs <= 2048 or loaded >= 3072)
    values["OVERLAP"] = 2 if is_worthwhile else 1
    copied = layout.shared if tiling.copies else []
    for name in (launch.operands[n].name for n in copied):
        values |= {f"{name}_col_stride": 1, f"{name}_head_stride": _pitch(p.cols)}
    if "STAGE" not in kernel.arg_names:
        narrow = layout.shared if tiling.narrow else []
        return [_Step(kernel, programs, warps, values, 0, copied, narrow)]
    partials = programs * tiling.rows * launch.partials
    values["PARTS"] = _power_of_two(parts)
    grids = [programs] * launch.sweeps + [programs if p.writes_rows else programs // parts]
    return [
        _Step(kernel, grid, warps, values | {"STAGE": stage}, partials)
        for stage, grid in enumerate(grids)
    ]
