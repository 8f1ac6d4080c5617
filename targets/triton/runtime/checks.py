"""Checks the tensors and numbers of a call. It needs only torch, so the NPU's modules share it."""

import operator
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import torch

from tilec.targets.triton.runtime.overlap import _axes, _has_offset, _last_offset, _overlaps_itself


class _Buffer(NamedTuple):
    name: str
    dtype: torch.dtype
    #: Each extent is a number, or a name that stands for the same number wherever it occurs.
    shape: tuple[int | str, ...]
    written: bool = False
    #: The inputs that it may be the same tensor as.
    may_be: Collection[str] = ()


class _Checks:
    """The buffer arguments of one function."""

    def __init__(self, name: str, *buffers: _Buffer) -> None:
        self.name, self.buffers = name, buffers
        self._written = [n for n, each in enumerate(buffers) if each.written]
        self._calls: dict[object, Any] = {}

    def bind(self, *tensors: torch.Tensor) -> Any:
        """Checks a call's tensors, and tells autograd that the outputs are about to change."""
        try:
            starts = [each.data_ptr() for each in tensors]
        except AttributeError:
            raise TypeError(f"{self.name}: every buffer must be a torch tensor") from None
        key = tuple([
            (each.shape, each.stride(), each.dtype, each.device, each.is_neg(), start % 16)
            for each, start in zip(tensors, starts)  # noqa: B905
        ])  # fmt: skip
        call = self._calls.get(key)
        if call is None:
            if len(self._calls) >= 4096:
                self._calls.clear()
            call = self._calls[key] = self._check(list(zip(self.buffers, tensors, strict=True)))
        for n, other, low, high, axes in call.pairs:
            distance = starts[other] - starts[n]
            if low <= distance <= high:
                self._check_pair(n, other, tensors, distance, low, axes)
        for n in self._written:
            if tensors[n].requires_grad and torch.is_grad_enabled():
                raise self._refusal(n, "it must not require grad outside torch.no_grad()")
        torch.autograd.graph.increment_version([tensors[n] for n in self._written])
        return call

    def _start(self, given: list[tuple[_Buffer, torch.Tensor]]) -> Any:
        """Makes the back end's own checks, and gives the call, which has a list `pairs`."""
        raise NotImplementedError

    def _check(self, given: list[tuple[_Buffer, torch.Tensor]]) -> Any:
        extents: dict[Any, int] = {}
        for buffer, tensor in given:
            what = f"{self.name}: {buffer.name}"
            if tensor.dtype != buffer.dtype:
                raise TypeError(f"{what} must have dtype {buffer.dtype}, not {tensor.dtype}")
            if tensor.device != (device := given[0][1].device):
                raise ValueError(
                    f"{what} is on {tensor.device}, but {given[0][0].name} on {device}"
                )
            if tensor.ndim != len(buffer.shape):
                raise ValueError(f"{what} must have rank {len(buffer.shape)}, not {tensor.ndim}")
            shape = tuple(
                extents.setdefault(extent, size) if isinstance(extent, str) else extent
                for extent, size in zip(buffer.shape, tensor.shape, strict=True)
            )
            if tensor.shape != shape:
                raise ValueError(f"{what} must have the shape {shape}, not {tuple(tensor.shape)}")
            if tensor.is_neg():
                raise ValueError(f"{what} is a lazily negated view: pass its resolve_neg()")
        call = self._start(given)
        stored = {n: t for n, (_, t) in enumerate(given) if t.numel() and not t.is_meta}
        axes = {n: _axes(t) for n, t in stored.items()}
        ends = {n: _last_offset(axes[n]) + t.element_size() - 1 for n, t in stored.items()}
        for n in (each for each in self._written if each in stored):
            if _overlaps_itself(axes[n]):
                raise self._refusal(n, "its elements must not share memory")
            call.pairs += [(n, m, -ends[m], ends[n], axes[n] + axes[m]) for m in stored if m != n]
        return call

    def _check_pair(self, n: int, other: int, tensors: Any, gap: int, low: int, axes: Any) -> None:
        """Refuses an output that shares a byte with another buffer, unless it may be that one."""
        name, output, twin = self.buffers[other].name, tensors[n], tensors[other]
        if not gap and name in self.buffers[n].may_be and output.stride() == twin.stride():
            return
        # Counting the other's indices from its last byte makes the offsets of the two add up.
        high = gap - low
        if _has_offset(axes, high + 2 - output.element_size() - twin.element_size(), high):
            raise self._refusal(n, f"it must not share memory with {name}")

    def _refusal(self, n: int, rule: str) -> ValueError:
        return ValueError(f"{self.name}: {self.buffers[n].name} is written, so {rule}")


def _wrap(number: int, width: int) -> int:
    """The low bits, as a signed number. One bit is 0 or 1."""
    half = 1 << (width - 1) if width > 1 else 0
    return (number + half) % (1 << width) - half


def _integer(given: Any, width: int) -> int:
    number = operator.index(given)
    if not -(1 << (width - 1)) <= number < 1 << width:
        raise ValueError(f"{number} does not fit in {width} bits")
    return _wrap(number, width)


def _quotient(a: int, b: int) -> int:
    """Rounded toward zero."""
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _rounded(dtype: torch.dtype, function: Callable[..., Any], *numbers: float) -> float:
    exact = function(*(torch.tensor(each, dtype=torch.float64, device="cpu") for each in numbers))
    return float(exact.to(dtype))
