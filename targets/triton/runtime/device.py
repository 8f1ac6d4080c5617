"""What kernels call."""

from types import SimpleNamespace
from typing import Any

import torch
import triton
import triton.language as tl
from triton.language.extra import cuda
from triton.language.extra import libdevice as gpu_libdevice

_INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)
_HAS_PTX = tl.constexpr(not _INTERPRETED and torch.version.hip is None)


@triton.jit
def _wait_for_inputs(OVERLAP: tl.constexpr) -> None:
    """Waits until earlier kernels are done, and may let the next start up while this one runs."""
    if OVERLAP > 0:
        cuda.gdc_wait()
    if OVERLAP > 1:
        cuda.gdc_launch_dependents()


@triton.jit
def _prefetch(start: tl.tensor, count: tl.tensor) -> None:
    """One thread asks the L2 cache for `count` elements, in whole 16 bytes. It needs sm_90."""
    size = tl.cast(count * start.dtype.element_ty.itemsize, tl.int32) & -16
    tl.inline_asm_elementwise(
        "{ .reg .pred p; mov.u32 $0, %tid.x; setp.lt.s32 p, $0, $3;"
        " @p cp.async.bulk.prefetch.L2.global [$1], $2; }",
        "=&r,l,r,r", [start.to(tl.int64) & -16, size, tl.minimum(size, 1)], tl.int32, False, 1,
    )  # fmt: skip


@triton.jit
def _maximum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    """NaN wins, and 0.0 is above -0.0. A GPU does both, but the interpreter only the first."""
    top = tl.maximum(a, b, propagate_nan=tl.PropagateNan.ALL)
    return tl.where(tl.abs(a) + tl.abs(b) == 0, a + b, top) if _INTERPRETED else top


@triton.jit
def _minimum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    if _INTERPRETED:
        return _maximum(a * -1.0, b * -1.0) * -1.0
    else:
        return tl.minimum(a, b, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def _per_row(reduced: tl.tensor) -> tl.tensor:
    """A reduction's result, ready to broadcast. As a scalar it ties no block to another's layout."""
    return tl.sum(reduced, 0) if reduced.shape[0] == 1 else reduced[:, None]


@triton.jit
def _max(values: tl.tensor) -> tl.tensor:
    """The largest of each row, or NaN if it has one, which tl.max alone would skip."""
    if _INTERPRETED:  # There a combiner of our own would run once per element.
        return tl.max(values, -1) + tl.sum(tl.where(values != values, values, -0.0), -1)
    else:
        return tl.reduce(values, -1, _maximum)


@triton.jit
def _min(values: tl.tensor) -> tl.tensor:
    """The smallest of each row, or NaN if it has one, which tl.min alone would skip."""
    if _INTERPRETED:  # There a combiner of our own would run once per element.
        return tl.min(values, -1) + tl.sum(tl.where(values != values, values, -0.0), -1)
    else:
        return tl.reduce(values, -1, _minimum)


def _reduce_in_pairs(values: tl.tensor, axis: int, combine: Any) -> tl.tensor:
    """For the interpreter, whose tl.reduce would call `combine` once for each element."""
    while values.shape[axis] > 1:
        pairs = tl.reshape(values, [*values.shape[:axis], values.shape[axis] // 2, 2])
        values = combine(*tl.split(pairs))
    return tl.sum(values, axis)


_fold = _reduce_in_pairs if _INTERPRETED else tl.reduce


@triton.jit
def _load_tile(
    matrix: tl.tensor, height: tl.tensor, width: tl.tensor, down: tl.tensor, across: tl.tensor,
    row: tl.tensor, col: tl.tensor, ROWS: tl.constexpr, COLS: tl.constexpr, TMA: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """A block of a matrix whose strides are `down` and `across`, with zeros past its edges."""
    if TMA == 1:
        whole = tl.make_tensor_descriptor(matrix, [height, width], [down, 1], [ROWS, COLS])
        return whole.load([row, col])
    elif TMA == 2:
        whole = tl.make_tensor_descriptor(matrix, [width, height], [across, 1], [COLS, ROWS])
        return whole.load([col, row]).T
    else:
        rows, cols = row + tl.arange(0, ROWS)[:, None], col + tl.arange(0, COLS)[None, :]
        inside = (rows < height) & (cols < width)
        return tl.load(matrix + rows * down + cols * across, inside, other=0)


@triton.jit
def _dot(a: tl.tensor, b: tl.tensor, start: tl.tensor) -> tl.tensor:
    """start + a @ b. Factors of f32 keep all their bits."""
    if _INTERPRETED and a.dtype.is_floating():  # It would multiply the bits of a bf16.
        a, b = a.to(tl.float32), b.to(tl.float32)
    return tl.dot(a, b, start, input_precision="ieee", out_dtype=start.dtype)


@triton.jit
def _repeat_columns(values: tl.tensor, COUNT: tl.constexpr) -> tl.tensor:
    """Each column COUNT times in a row."""
    runs = tl.broadcast_to(values[:, :, None], (values.shape[0], values.shape[1], COUNT))
    return values if COUNT == 1 else tl.reshape(runs, (values.shape[0], values.shape[1] * COUNT))


@triton.jit
def _divide_by_reciprocal(x: tl.tensor, d: tl.tensor) -> tl.tensor:
    """The correctly rounded x / d in f32, from 2^-100 to 2^126. Cheap if many x share a d.

    With r the rounded 1 / d and q = x * r, the remainder x - q * d is exact in a fused multiply-add,
    and adding r times it to q rounds correctly. Scaling d into [2, 4) keeps each step in range.
    """
    if _INTERPRETED:  # Its multiply-add rounds twice.
        return x / d
    else:
        exponent = d.to(tl.int32, bitcast=True) & 0x7F800000
        exponent = tl.minimum(tl.maximum(exponent, 0x00800000), 0x7F000000)
        scale = (0x7F800000 - exponent).to(tl.float32, bitcast=True)
        r = tl.div_rn(1.0, d * scale)
        x = x * scale
        q = x * r
        better = tl.fma(tl.fma(q, d * scale * -1.0, x), r, q)
        return tl.where(tl.abs(better) > 0, better, q)


@triton.jit
def _fast_tanh(x: tl.tensor) -> tl.tensor:
    """Within 3e-5 of the result, which is enough if that ends in 16 bits."""
    far = 1.0 - _libdevice.fast_dividef(tl.full((), 2.0, tl.float32), tl.exp2(x * 2.88539008) + 1.0)
    return tl.where(tl.abs(x) < 0.0078125, x, far)


@triton.jit
def _fast_erf(x: tl.tensor) -> tl.tensor:
    """Within 3e-5 of the result and 3e-7 of erf, so that 1 + erf(x) is as good as it is in f32."""
    size = tl.abs(x)  # The polynomial is a minimax fit of log2(erfc(x)) / x.
    fit = tl.fma(size, -4.09061176e-05, 0.000414345035)
    fit = tl.fma(
        tl.fma(tl.fma(fit, size, -0.00141164265), size, -0.000852060912), size, 0.0282652564
    )
    fit = tl.fma(tl.fma(tl.fma(fit, size, -0.148455337), size, -0.918429196), size, -1.6279074)
    far = (1.0 - tl.exp2(fit * size)).to(tl.uint32, bitcast=True)
    far = (far | x.to(tl.uint32, bitcast=True) & 0x80000000).to(tl.float32, bitcast=True)
    return tl.where(size >= 0.0078125, far, x * 1.12837917)


@triton.jit
def _floor_div(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a // b - ((a % b != 0) & ((a < 0) != (b < 0))).to(a.dtype)


@triton.jit
def _ceil_div(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a // b + ((a % b != 0) & ((a < 0) == (b < 0))).to(a.dtype)


@triton.jit
def _to_odd_f32(values: tl.tensor) -> tl.tensor:
    """Rounds to the f32 whose last bit is 1, unless it is exact. Rounding that again does no harm."""
    if values.dtype.is_int() and values.dtype.primitive_bitwidth == 64:  # f64 would round these.
        sticky = (values | ((values & 0x7FF) + 0x7FF)) >> 11 << 11
        values = tl.where(tl.abs(values.to(tl.float64)) < 2**53, values, sticky)
    exact = values.to(tl.float64)
    near = exact.to(tl.float32)
    excess = tl.abs(near.to(tl.float64)) - tl.abs(exact)
    odd = (near.to(tl.int32, bitcast=True) - (excess > 0).to(tl.int32)) | 1
    return tl.where(tl.abs(excess) > 0, odd.to(tl.float32, bitcast=True), near)


@triton.jit
def _fma_to_odd(a: tl.tensor, b: tl.tensor, c: tl.tensor) -> tl.tensor:
    """a * b + c as an f32 that is rounded to odd, so that a narrower type rounds it only once."""
    product, addend = a.to(tl.float64) * b.to(tl.float64), c.to(tl.float64)
    total = product + addend
    taken = total - product
    lost = (product - (total - taken)) + (addend - taken)
    odd = (total.to(tl.int64, bitcast=True) - (lost * total < 0).to(tl.int64)) | 1
    return _to_odd_f32(tl.where(tl.abs(lost) > 0, odd.to(tl.float64, bitcast=True), total))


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
def _round_as_bf16(values: tl.tensor) -> tl.tensor:
    """The nearest bf16, as an f32. That is a pair of them whose low half is 0.

    NVIDIA's cards convert a pair four times as fast as one number.
    """
    if _HAS_PTX:
        pair: tl.constexpr = "cvt.rn.bf16x2.f32 $0, $1, 0f00000000;"
        return tl.inline_asm_elementwise(pair, "=r,r", [values], tl.float32, True, 1)
    else:
        return _to_bf16(values).to(tl.float32)


@triton.jit
def _to_fp8(values: tl.tensor, dtype: tl.constexpr) -> tl.tensor:
    """Rounds f32 to nearest even. A GPU's own conversion would clamp what is too large."""
    digits: tl.constexpr = dtype.fp_mantissa_width
    least: tl.constexpr = (
        128 - dtype.exponent_bias
    )  # The exponent field of the least normal number.
    bits = values.to(tl.int32, bitcast=True)
    size = bits & 0x7FFFFFFF
    rounded = size + ((1 << 22 - digits) - 1) + (size >> 23 - digits & 1) >> 23 - digits
    # Adding a number whose last bit is the least subnormal rounds to a multiple of that.
    grid = tl.abs(values) + 2.0 ** (least - 104 - digits)
    subnormal = grid.to(tl.int32, bitcast=True) & 0xFF
    code = tl.where(size < least << 23, subnormal, rounded - (least - 1 << digits))
    code = tl.where(values != values, 0x7F, tl.minimum(code, 0x7C if digits == 2 else 0x7F))
    return (code | bits >> 24 & 0x80).to(tl.uint8).to(dtype, bitcast=True)


@triton.jit
def _from_fp8(values: tl.tensor) -> tl.tensor:
    """Moves the bits into an f16, and scales that for the difference of the exponents' biases."""
    bits = values.to(tl.uint8, bitcast=True).to(tl.uint16)
    if values.dtype.fp_mantissa_width == 2:
        return (bits << 8).to(tl.float16, bitcast=True).to(tl.float32)
    else:
        half = tl.where(bits & 0x7F == 0x7F, 0x7E00, (bits & 0x7F) << 7) | (bits & 0x80) << 8
        return half.to(tl.uint16).to(tl.float16, bitcast=True).to(tl.float32) * 256.0


@triton.jit
def _atomic_add_bf16(pointers: tl.tensor, values: tl.tensor, mask: tl.tensor) -> None:
    if _INTERPRETED:  # It lacks this atomic, and runs one program at a time.
        before = tl.load(pointers, mask).to(tl.float32)
        tl.store(pointers, _to_bf16(before + values.to(tl.float32)), mask)
    else:
        tl.atomic_add(pointers, values, mask, sem="relaxed")


def _numpy_libdevice() -> SimpleNamespace:
    """Stands in for libdevice, which Triton's interpreter lacks."""
    import math

    import numpy as np

    def lifted(function: Any) -> Any:
        def apply(*tensors: tl.tensor) -> tl.tensor:
            result = tensors[0] + tensors[-1]  # A new tensor of the right shape and type.
            exact = function(*(each.handle.data.astype(np.float64) for each in tensors))
            result.handle.data = exact.astype(result.handle.data.dtype)
            return result

        return apply

    names = ["copysign", "expm1", "fmod", "log10", "log1p", "rint", "tanh", "trunc"]
    names += ["tan", "sinh", "cosh", "cbrt"]
    inverses = ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
    return SimpleNamespace(
        pow=lifted(np.power),
        fast_dividef=lambda a, b: a / b,
        erfc=lifted(np.vectorize(math.erfc, otypes=[np.float64])),
        **{f"a{name}": lifted(getattr(np, f"arc{name}")) for name in inverses},
        round=lifted(lambda x: np.trunc(x + np.copysign(np.nextafter(0.5, 0), x))),
        **{name: lifted(getattr(np, name)) for name in names},
    )


_libdevice = _numpy_libdevice() if _INTERPRETED else gpu_libdevice
