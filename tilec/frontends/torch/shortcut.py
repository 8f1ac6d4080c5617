"""Repeats the launches of a kernel's call from addresses alone.

A printed function checks its tensors, makes views and looks up its plans, which takes the host
several times as long as the launches do. In a compiled graph all that is the same at each step. So
the first call runs the printed function and notes what it does, and later ones only launch.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch

#: Torch aligns each allocation so, and the parts of the scratch memory are aligned alike.
_ALIGNMENT = 512
#: With dynamic shapes there is a recording for each size. Beyond so many, all are dropped.
_MAX_RECORDINGS = 256

_address = torch.Tensor.data_ptr
#: An address, as the number of an argument and the bytes from its start. -1 is the scratch memory.
_Place = tuple[int, int]


class _Recording(NamedTuple):
    #: Each launcher, with where its tensors were, and its scalars.
    launches: list[tuple[Callable[..., Any], list[_Place], list[Any]]]
    scratch_bytes: int
    #: Each argument that shared memory with an earlier one, and where. A view could have been made
    #: of either, so the recording holds only while they stay as far apart.
    ties: list[tuple[int, int, int]]


class Shortcut:
    """One call in a graph. `tape` is where the printed function's launcher notes what it does."""

    def __init__(self, printed: Callable[..., None], tape: ContextVar[Any], device: Any) -> None:
        self._printed, self._tape = printed, tape
        self._allocate = allocator(device)
        self._recordings: dict[Hashable, _Recording | None] = {}

    def call(self, layout: Hashable, *tensors: Any) -> None:
        """Calls with an equal `layout` must have tensors of the same shapes, strides and dtypes."""
        starts = [*map(_address, tensors)]
        key = layout, *[start & 15 for start in starts]
        recording = self._recordings.get(key)
        if recording is None and key in self._recordings:
            return self._printed(*tensors)
        if recording is None:
            return self._record(key, tensors)
        launches, scratch_bytes, ties = recording
        for number, other, distance in ties:
            if starts[number] - starts[other] != distance:
                return self._record(key, tensors)
        if scratch_bytes:
            scratch = self._allocate((scratch_bytes,), (1,), torch.uint8)
            starts.append(_address(scratch))
        for launch, places, scalars in launches:
            launch((), [starts[number] + offset for number, offset in places] + scalars)

    def _record(self, key: Hashable, tensors: Sequence[Any]) -> None:
        token = self._tape.set(notes := ([], []))  # type: ignore[var-annotated]
        try:
            self._printed(*tensors)
        finally:
            self._tape.reset(token)
        if len(self._recordings) >= _MAX_RECORDINGS:
            self._recordings.clear()
        self._recordings[key] = _recording(tensors, *notes)


def allocator(device: Any) -> Callable[..., Any]:
    """Makes a tensor of a shape, strides and a dtype, on the CPU or on the current GPU."""
    fastest: Callable[..., Any] = getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}")
    return fastest


def _memory(tensor: Any) -> int:
    return int(tensor.untyped_storage().data_ptr())


def _recording(given: Sequence[Any], scratch: Sequence[Any], runs: Any) -> _Recording | None:
    """None if a launch got other memory than arguments and scratch, such as a copy or a table."""
    # For each block of memory: an argument, and what an address there is counted from.
    origins: dict[int, tuple[int, int]] = {}
    ties, scratch_bytes = [], 0
    for number, tensor in enumerate(given):
        first, start = origins.setdefault(_memory(tensor), (number, _address(tensor)))
        if first != number:
            ties.append((number, first, _address(tensor) - start))
    used = [tensor for _, tensors, _ in runs for tensor in tensors]
    blocks = set(map(_memory, used))
    for tensor in (each for each in scratch if _memory(each) in blocks):
        origins[_memory(tensor)] = -1, _address(tensor) - scratch_bytes
        scratch_bytes += tensor.nbytes + -tensor.nbytes % _ALIGNMENT
    # An empty tensor has no address.
    if not all(each.numel() and _memory(each) in origins for each in (*given, *used)):
        return None

    def place(tensor: Any) -> _Place:
        number, start = origins[_memory(tensor)]
        return number, _address(tensor) - start

    launches = [(launch, [*map(place, tensors)], [*scalars]) for launch, tensors, scalars in runs]
    return _Recording(launches, scratch_bytes, ties)
