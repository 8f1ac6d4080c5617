"""Byte-addressed memories, and the ways to name elements in them."""

from __future__ import annotations

import math
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from tilec.arch import Space
from tilec.ir import Op
from tilec.sim.dtypes import Array
from tilec.sim.units import Unit


class Memory:
    """One on-chip memory, or one buffer of global memory, with what is known about each byte."""

    def __init__(self, name: str, space: Space, data: Array) -> None:
        self.name = name
        self.space = space
        self.data = data
        self.size = data.size
        #: The number of the kernel argument that this is, if it is one.
        self.argument: int | None = None
        self.is_written = False
        #: None for global memory, where every byte is defined, except in the slots of a channel.
        self.defined: Array | None = None if space is Space.GM else np.zeros(self.size, np.bool_)
        #: Of each undefined byte, the bits that are defined all the same. None if no byte has any.
        self.defined_bits: Array | None = None
        #: Per unit, the step at which each byte was last read, and last written.
        self.reads: dict[Unit, Array] = {}
        self.writes: dict[Unit, Array] = {}
        #: The bytes that only a pipe's own tiles may touch, each with the op that reserved them.
        self.reserved: list[tuple[range, Op]] = []
        #: The loan that each slot among those bytes was last given out as.
        self.tenants: dict[range, Memory] = {}
        #: Once a loan of this memory is over: why, and the op that ended it.
        self.expiry: tuple[str, Op] | None = None

    def loan(self) -> Self:
        """The same bytes and history under a name of their own, which may use the reserved bytes."""
        twin = copy(self)
        twin.reserved = []
        return twin

    def tenant_at(self, address: int) -> Memory:
        """What a bare address points into: the popped tile that lies there, or this memory."""
        return next((loan for slot, loan in self.tenants.items() if address in slot), self)

    @classmethod
    def on_chip(cls, name: str, space: Space, size: int) -> Self:
        return cls(name, space, np.zeros(size, np.uint8))


class Pointer(NamedTuple):
    """The value of a `!pto.ptr`."""

    memory: Memory
    address: int


@dataclass(frozen=True, eq=False)
class Window:
    """Elements at regular steps. `address` and `strides` count bytes.

    It is also the value of a `memref`.
    """

    memory: Memory
    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def dense(cls, memory: Memory, address: int, dtype: Any, shape: tuple[int, ...]) -> Self:
        dtype = np.dtype(dtype)
        strides = tuple(math.prod(shape[axis + 1 :]) * dtype.itemsize for axis in range(len(shape)))
        return cls(memory, address, dtype, shape, strides)

    def part(self, offsets: tuple[int, ...], shape: tuple[int, ...]) -> Self:
        """The window of `shape` that starts at those element offsets."""
        moved = sum(offset * stride for offset, stride in zip(offsets, self.strides, strict=True))
        return replace(self, address=self.address + moved, shape=shape)

    def extent(self) -> tuple[int, int]:
        """Its first byte, and the byte after its last. It must not be empty."""
        start = end = self.address
        for size, step in zip(self.shape, self.strides, strict=True):
            if step < 0:
                start += (size - 1) * step
            else:
                end += (size - 1) * step
        return start, end + self.dtype.itemsize

    def addresses(self) -> Array:
        steps = (np.arange(n) * step for n, step in zip(self.shape, self.strides, strict=True))
        return np.asarray(self.address + sum(np.ix_(*steps)))

    def take(self, per_byte: Array) -> Array:
        """The entries of an array with one entry per byte, with a last axis over each element."""
        scale = per_byte.itemsize
        strides = (*(stride * scale for stride in self.strides), scale)
        shape = (*self.shape, self.dtype.itemsize)
        return np.ndarray(shape, per_byte.dtype, per_byte.data, self.address * scale, strides)

    def put(self, per_byte: Array, entries: Any) -> None:
        self.take(per_byte)[...] = entries


@dataclass(frozen=True, eq=False)
class Scatter:
    """Elements at any byte addresses: a gather, the active lanes of a store, a fractal layout."""

    memory: Memory
    starts: Array
    dtype: np.dtype[Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.starts.shape

    def extent(self) -> tuple[int, int]:
        return int(self.starts.min()), int(self.starts.max()) + self.dtype.itemsize

    def addresses(self) -> Array:
        return self.starts

    def take(self, per_byte: Array) -> Array:
        entries: Array = per_byte[self.starts[..., None] + np.arange(self.dtype.itemsize)]
        return entries

    def put(self, per_byte: Array, entries: Any) -> None:
        per_byte[self.starts[..., None] + np.arange(self.dtype.itemsize)] = entries


Place = Window | Scatter


class Data(NamedTuple):
    """Elements, and for each whether it is defined. The two arrays have one shape."""

    values: Array
    defined: Array
