"""What kernels call."""

from types import SimpleNamespace
from typing import Any

import triton
import triton.language as tl
from triton.language.extra import cuda
from triton.language.extra import libdevice as gpu_libdevice

_INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)


@triton.jit
def _wait_for_inputs(OVERLAP: tl.constexpr) -> None:
    """Waits until earlier kernels are done, and may let the next start up while this one runs."""
    if OVERLAP > 0:
        cuda.gdc_wait()
    if OVERLAP > 1:
        cuda.gdc_launch_dependents()


@triton.jit
def _maximum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.maximum(a, b, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def _minimum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.minimum(a, b, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def _per_row(reduced: tl.tensor) -> tl.tensor:
    """A reduction's result, ready to broadcast. As a scalar it ties no block to another's layout."""
    if len(reduced.shape) == 0:
        return reduced
    elif reduced.shape[0] == 1:
        return tl.sum(reduced, 0)
    else:
        return reduced[:, None]


@triton.jit
def _sum(values: tl.tensor) -> tl.tensor:
    return _per_row(tl.sum(values, -1))


@triton.jit
def _max(values: tl.tensor) -> tl.tensor:
    """The largest of each row, or NaN if it has one, which tl.max alone would skip."""
    if _INTERPRETED:  # There a combiner of our own would run once per element.
        return _per_row(tl.max(values, -1) + tl.sum(tl.where(values != values, values, 0), -1))
    else:
        return _per_row(tl.reduce(values, -1, _maximum))


@triton.jit
def _min(values: tl.tensor) -> tl.tensor:
    """The smallest of each row, or NaN if it has one, which tl.min alone would skip."""
    if _INTERPRETED:  # There a combiner of our own would run once per element.
        return _per_row(tl.min(values, -1) + tl.sum(tl.where(values != values, values, 0), -1))
    else:
        return _per_row(tl.reduce(values, -1, _minimum))


@triton.jit
def _exp_of_gap(gap: tl.tensor) -> tl.tensor:
    """exp(value - maximum). Beside the maximum's own 1, a subnormal result may be flushed to 0."""
    return tl.exp2(gap * 1.4426950408889634)


@triton.jit
def _rescale_step(top: tl.tensor, total: tl.tensor, values: tl.tensor, inside: tl.tensor) -> Any:
    """Takes a block into a running maximum `top` and a running sum of exp(value - top)."""
    values = tl.where(inside, values, float("-inf"))
    new_top = _maximum(top, _max(values))
    base = tl.where(new_top == float("-inf"), 0.0, new_top)  # -inf - -inf would be NaN.
    return new_top, total * _exp_of_gap(top - base) + _sum(_exp_of_gap(values - base))


@triton.jit
def _rescale_merge(tops: tl.tensor, totals: tl.tensor) -> Any:
    top = _max(tops)
    return top, _sum(totals * _exp_of_gap(tops - top))


@triton.jit
def _moments_step(
    count: tl.tensor, total: tl.tensor, spread: tl.tensor, values: tl.tensor, inside: tl.tensor,
    size: tl.tensor,
) -> Any:  # fmt: skip
    """Takes `size` values into a running count, sum, and sum of squares about the mean."""
    added = tl.cast(size, total.dtype)
    own_total = _sum(tl.where(inside, values, 0.0))
    own_mean = own_total / tl.maximum(added, 1.0)
    centred = tl.where(inside, values - own_mean, 0.0)
    gap = own_mean - total / tl.maximum(count, 1.0)
    weight = count * added / tl.maximum(count + added, 1.0)
    spread += _sum(centred * centred) + gap * weight * gap
    return count + added, total + own_total, spread


@triton.jit
def _moments_merge(counts: tl.tensor, totals: tl.tensor, spreads: tl.tensor) -> Any:
    count, total = _sum(counts), _sum(totals)
    gaps = totals / tl.maximum(counts, 1.0) - total / count
    return count, total, _sum(spreads + gaps * counts * gaps)


@triton.jit
def _tile_rows(tile: tl.tensor, ROWS: tl.constexpr, PEEL: tl.constexpr) -> Any:
    """A tile's first row, and all of them. Rows that are PEEL apart are misaligned alike."""
    first = tile // PEEL * (PEEL * ROWS) + tile % PEEL
    return first, first + PEEL * tl.arange(0, ROWS)[:, None]


@triton.jit
def _peel(start: tl.tensor, n_cols: tl.tensor, most: tl.tensor, PEEL: tl.constexpr) -> Any:
    """The head and body of a row: the body starts and ends at multiples of PEEL in memory."""
    if PEEL == 1:
        return 0, most
    else:
        head = (PEEL - (start % PEEL).to(tl.int32)) % PEEL
        return head, tl.minimum(n_cols - head, most) // PEEL * PEEL


@triton.jit
def _rest(head: tl.tensor, body: tl.tensor, REST: tl.constexpr, PEEL: tl.constexpr) -> tl.tensor:
    """The columns before and after the body."""
    lanes = tl.arange(0, REST)[None, :]
    if PEEL == 1:
        return body + lanes
    else:
        return lanes + tl.where(lanes < head, 0, body)


@triton.jit
def _floor_div(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a // b - ((a % b != 0) & ((a < 0) != (b < 0))).to(a.dtype)


@triton.jit
def _ceil_div(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a // b + ((a % b != 0) & ((a < 0) == (b < 0))).to(a.dtype)


@triton.jit
def _to_bf16(values: tl.tensor) -> tl.tensor:
    """Rounds f32 to nearest even."""
    if _INTERPRETED:  # Its own conversion truncates.
        bits = values.to(tl.uint32, bitcast=True)
        rounded = tl.where(values != values, 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
        return rounded.to(tl.uint16).to(tl.bfloat16, bitcast=True)
    else:
        return values.to(tl.bfloat16)


@triton.jit
def _atomic_add_bf16(pointers: tl.tensor, values: tl.tensor, mask: tl.tensor) -> None:
    if _INTERPRETED:  # It lacks this atomic, and runs one program at a time.
        before = tl.load(pointers, mask).to(tl.float32)
        tl.store(pointers, _to_bf16(before + values.to(tl.float32)), mask)
    else:
        tl.atomic_add(pointers, values, mask, sem="relaxed")


def _numpy_libdevice() -> SimpleNamespace:
    """Stands in for libdevice, which Triton's interpreter lacks."""
    import numpy as np

    def lifted(function: Any) -> Any:
        def apply(*tensors: tl.tensor) -> tl.tensor:
            result = tensors[0] + tensors[-1]  # A new tensor of the right shape and type.
            exact = function(*(each.handle.data.astype(np.float64) for each in tensors))
            result.handle.data = exact.astype(result.handle.data.dtype)
            return result

        return apply

    names = ("copysign", "expm1", "fmod", "log10", "log1p", "rint", "tanh", "trunc")
    return SimpleNamespace(
        pow=lifted(np.power),
        round=lifted(lambda x: np.trunc(x + np.copysign(np.nextafter(0.5, 0), x))),
        **{name: lifted(getattr(np, name)) for name in names},
    )


_libdevice = _numpy_libdevice() if _INTERPRETED else gpu_libdevice
