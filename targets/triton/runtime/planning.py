"""From a launch and its tensors to kernels, grids and arguments."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import torch
import triton.language as tl

from tilec.targets.triton.runtime.rules import (
    _LARGE,
    _cdiv,
    _clamp,
    _finishing_tiling,
    _power_of_two,
    _Problem,
    _Rule,
)


class _Operand(NamedTuple):
    name: str
    #: For each of its axes, the axis of the launch that runs along it. None if it has extent 1.
    axes: tuple[int | None, ...]
    written: bool = False
    #: The axes along which the kernel computes where each element is.
    indexed: tuple[int, ...] = ()


@dataclass(eq=False)
class _Launch:
    """One loop nest, and the kernels that can run it."""

    #: The axes that kernels see as columns. They see the others as rows.
    columns: tuple[int, ...]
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
    #: Whether a row that is walked is walked once more after its last sweep.
    rereads: bool = False
    scans: bool = False
    column_reductions: int = 0
    #: Overrides the rules.
    num_warps: int | None = None
    #: Whether its operands' layouts depend on the call's scalars too.
    shifts: bool = False
    #: What plans its runs, if the rules do not.
    plan: Any = None

    @cached_property
    def is_indexed(self) -> bool:
        """Whether kernels compute addresses, which may then depend on their scalars."""
        return any(each.indexed for each in self.operands)


class _Loop(NamedTuple):
    size: int
    #: The step of each operand, then of each index.
    strides: tuple[int, ...]

    def continues(self, inner: "_Loop") -> bool:
        return self.strides == tuple(stride * inner.size for stride in inner.strides)


def _merged(loops: Iterable[_Loop], lead: int) -> list[_Loop]:
    """From the least step of the operand `lead` to the greatest, as few loops as memory allows."""
    merged: list[_Loop] = []
    for loop in sorted(loops, key=lambda loop: loop.strides[lead] or math.inf):
        if merged and loop.continues(merged[-1]):
            merged[-1] = merged[-1]._replace(size=merged[-1].size * loop.size)
        elif loop.size != 1:
            merged.append(loop)
    return merged


class _Layout:
    """A launch's loops, merged where memory allows: `outer` ones, then `rows`, then `along` a row.

    `cols` is the innermost of those, and a row has `length` elements.
    """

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
        self.single = single = _Loop(1, (0,) * len(steps))
        spans = [set() if each.indexed else {*each.axes} - {None} for each in launch.operands]
        by_col = [n for n, axes in enumerate(spans) if not axes.isdisjoint(launch.columns)]
        by_row = [n for n, axes in enumerate(spans) if not axes <= {*launch.columns}]
        #: The operands that span rows and columns, and those that span only columns.
        self.full = [n for n in by_col if n in by_row or not by_row]
        self.shared = [n for n in by_col if n not in self.full]
        #: Those of the former that span all of a row. The first decides the order of the loops.
        self.wide = [n for n in self.full if spans[n] >= {*launch.columns}] or self.full
        #: Those that lack the last loop along a row, which kernels load once for a run of columns.
        self.in_runs = [n for n in by_col if launch.columns[-1] not in spans[n]]
        self.lead = lead = (self.wide or [0])[0]
        along = [loops.pop(axis) for axis in launch.columns]
        self.along = (_merged(along, lead) if len(along) > 1 else along) or [single]
        merged = _merged(loops.values(), lead)
        following = next((each for each in merged if each.continues(self.along[0])), None)
        if following and not launch.reductions:
            merged.remove(following)
            self.along[0] = self.along[0]._replace(size=self.along[0].size * following.size)
        self.cols, self.length = self.along[0], math.prod(loop.size for loop in self.along)
        self.across = bool(merged) and 0 < merged[0].strides[lead] < self.cols.strides[lead]
        # A tile's rows are those along which some operand is contiguous, if its columns are not.
        turned = [n for n in self.wide if self.cols.strides[n] > 1]

        # A kernel that wraps is compiled for its count of rows, which only a large problem repays.
        may_wrap = "WRAP" in launch.kernels[0][1].arg_names and _LARGE < math.prod(sizes) < 1 << 30
        may_wrap &= not (turned or self.across)

        def unfitness(loop: _Loop) -> tuple[bool, bool, bool]:
            """It is better still if most of the bytes are the same in each row, as RoPE's tables."""
            is_short = loop.size < 64 and loop.size * self.length < 512 and not may_wrap
            moving = sum(
                tensors[n].element_size() * (1 if loop.strides[n] else -1) for n in self.wide
            )
            repeats = moving <= 0 and not launch.reductions
            return all(loop.strides[n] != 1 for n in turned), is_short, not repeats

        if not self.across:
            merged.sort(key=unfitness)
        self.rows, *self.outer = merged + [single] * (max(len(loops), 1) - len(merged))
        self.wraps = may_wrap and len(merged) > 1 and self.rows.size <= 64
        self.crossed = any(self.rows.strides[n] == 1 for n in turned) and any(
            self.cols.strides[n] == 1 for n in self.wide
        )

    def _is_aligned(self, n: int) -> bool:
        inner, other = (self.rows, self.cols) if self.across else (self.cols, self.rows)
        steps = [inner.size, *(loop.strides[n] for loop in (other, *self.outer, *self.along[1:]))]
        size, start = self.tensors[n].element_size(), self.tensors[n].data_ptr()
        return inner.strides[n] == 1 and math.gcd(16, start, *(size * step for step in steps)) == 16

    def _peel(self) -> int:
        if not self.full or len(self.along) > 1:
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

    def _is_dense(self, n: int) -> bool:
        is_run = len(self.along) == 1 and self.cols.strides[n] == 1
        return is_run and self.rows.strides[n] <= self.length * 9 // 8

    def problem(self) -> _Problem:
        writes = sum(self.launch.operands[n].written for n in self.wide)
        itemsizes = [self.tensors[n].element_size() for n in self.wide or [0]]
        return _Problem(
            outer=math.prod(loop.size for loop in self.outer),
            rows=self.rows.size,
            cols=self.length,
            itemsize=max(itemsizes),
            narrowest=min(itemsizes),
            is_dense=all(map(self._is_dense, self.wide)),
            across=self.across,
            aligned=all(map(self._is_aligned, self.wide)),
            peel=self._peel(),
            reductions=self.launch.reductions,
            streams=len(self.wide) - writes,
            shared=sum(not self.launch.operands[n].written for n in self.shared),
            writes_rows=writes > 0,
            crossed=self.crossed,
            wraps=self.wraps,
            rereads=self.launch.rereads,
            scans=self.launch.scans,
            has_gaps=len(self.along) > 1,
            partials=self.launch.partials,
            column_reductions=self.launch.column_reductions,
            gathers=sum(bool(each.indexed) and not each.written for each in self.launch.operands),
        )

    def narrowed(self) -> dict[int, int]:
        """The operands whose alignment would mislead Triton, each with the bytes to tell it instead.

        It gives each thread as many neighbouring elements as the alignment allows. If a row ends
        less aligned than it starts, those are then moved one by one, and every access of a warp
        touches a little of many cache lines. And 16 single bytes are more elements than a store of
        a wider type takes, so whole tiles would change layout through shared memory.
        """
        inner, other = (self.rows, self.cols) if self.across else (self.cols, self.rows)
        others = [other, *self.outer, *self.along[1:]]
        sizes = {n: self.tensors[n].element_size() for n in self.wide}
        writes_wider = any(self.launch.operands[n].written and sizes[n] > 1 for n in sizes)
        found = {}
        for n, size in sizes.items():
            start = math.gcd(16, *(size * loop.strides[n] for loop in others))
            useful = math.gcd(8 if size == 1 and writes_wider else 16, size * inner.size)
            if inner.strides[n] == 1 and useful < start:
                found[n] = useful
        return found

    def run(self) -> int:
        """So many neighbouring columns, which one thread holds, share their element of `in_runs`."""
        if self.across or any(self.cols.strides[n] for n in self.in_runs):
            return 1
        return math.gcd(self.cols.size, 16 // self.tensors[self.lead].element_size())

    def arguments(self) -> dict[str, Any]:
        """Sizes and strides, under the names of the kernels' parameters."""
        names = [each.name for each in self.launch.operands] + [n for n, _ in self.launch.indices]
        *minor, last = self.along
        minor += [self.single] * (len(self.launch.columns) - len(self.along))
        loops = {"row": self.rows, "col": last}
        loops |= {f"minor{number}": loop for number, loop in enumerate(minor)}
        loops |= {f"outer{number}": loop for number, loop in enumerate(self.outer)}
        values: dict[str, Any] = {f"n_{kind}s": loop.size for kind, loop in loops.items()}
        values |= {f"n_minor{number}s": loop.size or 1 for number, loop in enumerate(minor)}
        values["n_cols"] = self.length
        reach = max(self.length, *(loop.size for loop in loops.values()))
        for n, name in enumerate(names):
            values |= {f"{name}_{kind}_stride": loop.strides[n] for kind, loop in loops.items()}
            values[f"{name}_head_stride"] = self.cols.strides[n]
            span = sum(loop.size * loop.strides[n] for loop in loops.values())
            for axis in self.launch.operands[n].indexed if n < len(self.tensors) else ():
                size, stride = self.tensors[n].shape[axis], self.tensors[n].stride(axis)
                values |= {f"{name}_size{axis}": size, f"{name}_axis{axis}_stride": stride}
                span += size * max(stride, 1)
            reach = max(reach, span)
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
    #: Those that it is told are less aligned than they are, each with that many bytes.
    narrow: Mapping[int, int] = {}
    #: What each scalar is known to be a multiple of.
    multiples: Sequence[int] = ()


def _pitch(size: int) -> int:
    return _cdiv(size + 16, 16) * 16


def _shifted_copies(row: torch.Tensor) -> torch.Tensor:
    """A buffer in which row[head:] starts at the aligned element `head * _pitch(size)`."""
    size, pitch = row.numel(), _pitch(row.numel())
    copies = row.new_empty(16 * pitch)
    copies.as_strided((16, size), (pitch - 1, 1)).copy_(row.detach().view(size))
    return copies


def _plan(
    launch: _Launch, sizes: Sequence[int], tensors: Sequence[torch.Tensor], crowded: bool = False
) -> list[_Step]:
    if min(sizes, default=0) < 0:
        raise ValueError(f"an extent cannot be {min(sizes)}")
    layout = _Layout(launch, sizes, tensors)
    p = layout.problem()._replace(crowded=crowded)
    rule, kernel = next((each for each in launch.kernels if each[0].suits(p)), launch.kernels[-1])
    is_empty = p.all_rows == 0 or (p.cols == 0 and not launch.reductions)
    if is_empty and not launch.column_reductions:
        return []
    tiling = rule.tiling(p._replace(outer=1, rows=1) if is_empty else p)
    tiles = _cdiv(p.rows, tiling.rows * tiling.peel) * tiling.peel
    parts = max(1, _cdiv(p.cols, tiling.chunk)) if tiling.chunk else 1
    groups = _cdiv(p.all_rows, tiling.rows) if p.wraps else p.outer * tiles
    strips = max(1, _cdiv(p.cols, tiling.block))
    programs, warps = groups * parts, launch.num_warps or tiling.warps
    if tiling.programs:
        groups = min(groups, max(1, tiling.programs // strips))
    values = layout.arguments() | {"n_tiles": tiles, "n_parts": parts, "chunk": tiling.chunk}
    values |= {"ROWS": tiling.rows, "BLOCK": tiling.block, "REST": tiling.rest, "PEEL": tiling.peel}
    values |= {"all_tiles": p.outer * tiles, "n_groups": groups, "DEPTH": tiling.depth}
    values |= {"RUN": min(layout.run(), tiling.block) if tiling.peel == 1 else 1}
    values |= {"AHEAD": tiling.ahead, "WRAP": p.rows * p.wraps, "all_rows": p.all_rows}
    values["FULL"] = int(p.wraps and p.all_rows % tiling.rows == 0)
    values |= {"STAGE": 0, "MERGE": 0, "PARTS": tiling.most_parts or _power_of_two(parts)}
    if programs >= 1 << 31:
        raise ValueError(f"{programs} programs are more than one grid holds")
    # Letting the next kernel start early costs each program about as much as loading 2 KB, and
    # spreads long programs unevenly over the multiprocessors.
    loaded = tiling.rows * p.cols // parts * p.itemsize * (p.streams or p.gathers)
    is_worthwhile = loaded <= 65536 and (programs <= 2048 or loaded >= 3072)
    values["OVERLAP"] = 2 if is_worthwhile and not (tiling.programs or tiling.most_parts) else 1
    copied = layout.shared if tiling.copies and len(launch.columns) == 1 else []
    for name in (launch.operands[n].name for n in copied):
        values |= {f"{name}_col_stride": 1, f"{name}_head_stride": _pitch(p.cols)}
    # The body of a row in two pieces, or of one that is peeled, ends where it is aligned.
    has_body = tiling.peel > 1 or (tiling.rest and "DEPTH" not in kernel.arg_names)
    narrow = {} if has_body else layout.narrowed()
    if "STAGE" not in kernel.arg_names:
        narrow |= {n: tensors[n].element_size() for n in layout.shared if tiling.narrow}
        return [_Step(kernel, programs, warps, values, 0, copied, narrow)]
    grids = [groups * (strips if tiling.programs else parts if launch.rereads else 1)]
    slots = launch.column_reductions * groups * p.cols
    if tiling.chunk:
        grids[:0] = [programs] * launch.sweeps
        slots += programs * tiling.rows * launch.partials
    if slots >= 1 << 30:
        values["INDEX"] = tl.int64
    steps = [
        _Step(kernel, grid, warps, values | {"STAGE": stage}, max(slots, 1), (), narrow)
        for stage, grid in enumerate(grids)
    ]
    steps[0].values["PARTS"] = 1  # The first run merges nothing, so one kernel serves any number.
    if tiling.merges and "MERGE" in kernel.arg_names:
        sweep, write = steps
        merge = write._replace(programs=groups, values=write.values | {"MERGE": 1})
        merge = merge._replace(warps=_clamp(tiling.rows * _power_of_two(parts) // 256, 1, 32))
        steps = [sweep, merge, write._replace(values=write.values | {"PARTS": 1})]
    if launch.column_reductions:
        last = _finishing_tiling(groups, p.cols)
        own = {"ROWS": last.rows, "BLOCK": last.block, "DEPTH": last.depth, "RUN": 1, "OVERLAP": 2}
        own["STAGE"] = len(grids)
        grid = _cdiv(p.cols, last.block)
        steps.append(_Step(kernel, grid, last.warps, values | own, max(slots, 1)))
    return [step for step in steps if step.programs]
