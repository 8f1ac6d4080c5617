"""The host's time for one call of a small kernel, without a CUDA graph."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable

import torch
import triton
import triton.language as tl
from cases import Case
from contestants import printed

CALLS = 500


@triton.jit
def _softmax(x, y, x_stride, y_stride, n, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * x_stride + cols, cols < n, float("-inf")).to(tl.float32)
    exp = tl.exp(values - tl.max(values, 0))
    tl.store(y + row * y_stride + cols, exp / tl.sum(exp, 0), cols < n)


@triton.jit
def _layernorm(x, w, b, y, means, x_stride, y_stride, n, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * x_stride + cols, cols < n, 0.0).to(tl.float32)
    mean = tl.sum(values, 0) / n
    centred = tl.where(cols < n, values - mean, 0.0)
    normed = centred * tl.rsqrt(tl.sum(centred * centred, 0) / n + 1e-5)
    out = normed * tl.load(w + cols, cols < n) + tl.load(b + cols, cols < n)
    tl.store(y + row * y_stride + cols, out, cols < n)
    tl.store(means + row, mean)


def _plain(kernel: triton.JITFunction) -> Callable[..., None]:
    """The usual hand-written wrapper. It checks nothing, and allocates nothing."""

    def wrapper(x: torch.Tensor, *others: torch.Tensor) -> None:
        rows, n = x.shape
        kernel[(rows,)](x, *others, x.stride(0), x.stride(0), n, triton.next_power_of_2(n))

    return wrapper


def _batch(function: Callable[..., None], arguments: list[torch.Tensor]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        function(*arguments)
    return (time.perf_counter() - start) / CALLS * 1e6


def host_times() -> dict[str, dict[str, float]]:
    """Microseconds for each call: the median of 21 batches, with the contestants taking turns."""
    found = {}
    for op, kernel in (("softmax", _softmax), ("layernorm", _layernorm)):
        case = Case(op, (64, 128))
        arguments, program = [*case.inputs(), *case.outputs()], str(case.program)
        functions = {
            "tilec": printed(program).kernel,
            "row-vector": printed(program, "row-vector").kernel,
            "plain wrapper": _plain(kernel),
        }
        rounds = [{n: _batch(f, arguments) for n, f in functions.items()} for _ in range(22)][1:]
        found[str(case)] = {
            name: round(statistics.median(each[name] for each in rounds), 1) for name in functions
        }
    return found
