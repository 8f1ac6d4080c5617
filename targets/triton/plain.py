"""Prints a host function that needs no launcher: each launch is a plain `kernel[grid](...)`.

The launcher's rules choose the tile while the module is printed, for contiguous tensors. They take
an extent that is not known then to be a usual one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from tilec.dialects import arith, array, block
from tilec.dialects.array.schedule import Variant
from tilec.targets.triton.expressions import torch_type
from tilec.targets.triton.host import Host
from tilec.targets.triton.kernels import stream_names
from tilec.targets.triton.runtime import rules
from tilec.targets.triton.source import spell_tuple

_USUAL_EXTENT, _USUAL_INNER = 4096, 32
_RULES = {
    Variant.ELEMENTWISE: rules._ELEMENTWISE,
    Variant.RESIDENT: rules._RESIDENT,
    # Several usual extents may exceed the longest row. A dynamic row's width is set at the call.
    Variant.ROW_VECTOR: rules._ROW_VECTOR._replace(
        tiling=lambda p: rules._ROW_VECTOR.tiling(
            p._replace(cols=min(p.cols, rules._LONGEST_VECTOR))
        )
    ),
    Variant.SCALAR: rules._LOOPED,
    Variant.SCANNING: rules._SCANNING,
    Variant.PRODUCT: rules._Rule(
        lambda _: True, lambda _: rules._Tiling(64, 64, 4, chunk=64, depth=3)
    ),
}


class PlainHost(Host):
    def write_checks(self) -> None:
        if not self.buffers:
            return
        first: dict[int | str, str] = {}
        wanted = []
        for buffer in self.buffers:
            shape = [
                first.setdefault(n, f"{self.texts[buffer]}.shape[{axis}]")
                if isinstance(n, str)
                else str(n)
                for axis, n in enumerate(self.shape_of(buffer))
            ]
            wanted += [torch_type(buffer.type.element), spell_tuple(shape)]
        found = [
            f"{self.texts[each]}.{field}" for each in self.buffers for field in ("dtype", "shape")
        ]
        name = self.namer.fresh("wanted")
        self.out.listed(f"{name} = [", wanted, "]")
        self.out.listed("assert [", found, f"] == {name}")
        negated = [f"{self.texts[each]}.is_neg()" for each in self.buffers]
        self.out.listed("assert not any([", negated, "])")
        if written := [self.texts[each] for each in self.buffers if each in self.written]:
            self.out.listed("torch.autograd.graph.increment_version([", written, "])")

    def allocation(self, dtype: str, shape: Sequence[str]) -> str:
        return f"torch.empty({spell_tuple(shape)}, dtype={dtype}, device={self.device})"

    @property
    def device(self) -> str:
        return f"{self.texts[self.buffers[0]]}.device" if self.buffers else "_default_device()"

    def write_launch(self, op: block.Launch) -> None:
        kernel, names = op.kernels[-1], stream_names(op)
        if kernel.variant not in _RULES:
            raise kernel.error(
                "needs the launcher; run nests-to-blocks{plain=true} for one that does not"
            )
        sizes = [arith.constant_int(each) for each in op.extents]
        loops = op.loops
        values = {
            f"n_{kind}s": "1" if n is None else self.texts[op.extents[n]]
            for kind, n in loops.items()
        }
        values["n_cols"] = " * ".join(self.texts[op.extents[n]] for n in op.columns) or "1"
        for number, stream in enumerate(op.streams):
            for kind, loop in loops.items():
                step = "0" if loop is None or loop not in stream.placement else "1"
                if step == "1" and number < len(op.buffers):
                    step = (
                        f"{self.texts[op.buffers[number]]}.stride({stream.placement.index(loop)})"
                    )
                values[f"{number}.{kind}"] = step
            for axis in stream.indexed:
                values[f"{number}.axis{axis}"] = f"{self.texts[op.buffers[number]]}.stride({axis})"
                values[f"{number}.size{axis}"] = f"{self.texts[op.buffers[number]]}.shape[{axis}]"
        tiling = _RULES[Variant(kernel.variant)].tiling(_problem(op, sizes, loops["row"]))
        is_dynamic_vector = kernel.variant == Variant.ROW_VECTOR and not values["n_cols"].isdigit()
        width = (
            f"triton.next_power_of_2(max({values['n_cols']}, 1))"
            if is_dynamic_vector
            else str(tiling.block)
        )
        values |= {"ROWS": str(tiling.rows), "BLOCK": width, "DEPTH": str(tiling.depth), "RUN": "1"}
        values |= {"INNER": str(_USUAL_INNER), "LHS_TMA": "0", "RHS_TMA": "0"}
        values["n_tiles"] = _ceiling(values["n_rows"], tiling.rows)
        values["n_parts"] = _ceiling(values["n_cols"], tiling.chunk) if tiling.chunk else "1"
        outer = (kind for kind in loops if kind.startswith("outer"))
        factors = [values[f"n_{kind}s"] for kind in ["tile", "part", *outer]]
        grid = " * ".join(each for each in factors if each != "1") or "1"
        is_small = None not in sizes and math.prod(each or 1 for each in sizes) < 1 << 30
        is_small &= all(array.whole(each) is each for each in op.buffers)
        is_small &= not any(each.indexed for each in op.streams)
        arguments = [self.texts[each] for each in (*op.buffers, *op.scalars)]
        for name in kernel.parameters:
            arguments.append(
                f"{block.parameter_name(name, names)}=" * name.isupper() + values[name]
            )
        arguments += [
            f"INDEX=tl.int{32 if is_small else 64}",
            f"num_warps={(*op.num_warps, tiling.warps)[0]}",
        ]
        self.out.listed(
            f"{self.kernels[kernel]}[({grid},)](", [*arguments, "enable_fp_fusion=False"], ")"
        )


def _ceiling(count: str, step: int) -> str:
    return (
        count
        if step == 1
        else str(-(-int(count) // step))
        if count.isdigit()
        else f"triton.cdiv({count}, {step})"
    )


def _problem(op: block.Launch, sizes: Sequence[int | None], row: int | None) -> rules._Problem:
    lengths = [_USUAL_EXTENT if each is None else max(each, 1) for each in sizes]
    rows, cols = 1 if row is None else lengths[row], math.prod(lengths[n] for n in op.columns)
    itemsize = max(each.type.element.size for each in op.buffers)
    is_across = row is not None and row > max(op.columns, default=row)
    return rules._Problem(
        outer=math.prod(lengths) // (rows * cols),
        rows=rows,
        cols=cols,
        itemsize=itemsize,
        across=is_across,
        aligned=(rows if is_across else cols) * itemsize % 16 == 0,
        peel=1,
        reductions=op.reductions,
        streams=len(op.buffers) - len(op.written),
        shared=0,
        writes_rows=any(
            each.is_written and {*op.columns} & {*each.placement} for each in op.streams
        ),
    )
