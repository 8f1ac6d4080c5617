"""The `array` and `mem` ops."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tilec.arch import Space
from tilec.dialects import array
from tilec.dialects.array.nest import Nest
from tilec.ir.types import Shape, spell_shape
from tilec.sim.dtypes import Array, dtype_of, is_float
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Memory, Window
from tilec.sim.numerics import maximum, minimum

MAX_TEMPORARY_BYTES = 4 << 30

_UNWRITTEN = object()
_COMBINERS: dict[str, Any] = {"sum": np.add, "max": maximum, "min": minimum}
_COMBINERS |= {"prod": np.multiply, "any": np.logical_or, "all": np.logical_and}


def spell(shape: Shape) -> str:
    return spell_shape(shape, "")[:-1]


def require_written(window: Window, run: Run) -> None:
    if run.state.get(window.memory) is _UNWRITTEN:
        raise run.machine.trap(f"reads {window.memory.name} before anything is stored to it")


def mark_written(window: Window, run: Run) -> None:
    run.state.pop(window.memory, None)


def widened(values: Array) -> Array:
    """`values` in float64 if they are floats, so that a sum hardly depends on its order."""
    return values.astype(np.float64) if is_float(values.dtype) else values


def _shape(op: array.Sized | array.Splat, run: Run) -> tuple[int, ...]:
    type, given = op.result.type, (run[extent] for extent in op.extents)
    shape = tuple(next(given) if extent is None else extent for extent in type.shape)
    size = math.prod(max(extent, 1) for extent in shape) * type.element.size
    if min(shape, default=0) < 0 or size > MAX_TEMPORARY_BYTES:
        raise run.machine.trap(f"cannot allocate {spell(shape)} elements")
    return shape


@executes
def empty(op: array.Empty, run: Run) -> Array:
    return np.broadcast_to(np.zeros((), dtype_of(op.result.type.element)), _shape(op, run))


@executes
def splat(op: array.Splat, run: Run) -> Array:
    return np.broadcast_to(np.asarray(run[op.source], dtype_of(op.source.type)), _shape(op, run))


@executes
def table(op: array.Table, run: Run) -> Window:
    type, shape = op.result.type, op.value.shape
    data = op.value.data * (math.prod(shape) if op.value.is_splat else 1)
    memory = Memory(str(op.result), Space.GM, np.frombuffer(data, np.uint8))
    return Window.dense(memory, 0, dtype_of(type.element), shape)


@executes
def nest(op: Nest, run: Run) -> None:
    """Runs the body on whole tensors, and holds each of them to the loops that it lies along."""
    run.region(op.body)
    extents = [run[extent] for extent in op.extents]
    for value, placement in op.placements().items():
        wanted = tuple(1 if loop is None else extents[loop] for loop in placement)
        if isinstance(found := run.values.pop(value, None), np.ndarray) and found.shape != wanted:
            run.machine.begin(op, None)
            raise run.machine.trap(
                f"has loops of {spell(wanted)} along {value}, which has {spell(found.shape)}"
            )


@executes
def allocate(op: array.Alloc, run: Run) -> Window:
    type, shape = op.result.type, _shape(op, run)
    size = math.prod(shape) * type.element.size
    memory = Memory(str(op.result), Space.GM, np.zeros(size, np.uint8))
    run.state[memory] = _UNWRITTEN
    return Window.dense(memory, 0, dtype_of(type.element), shape)


@executes
def load(op: array.Load, run: Run) -> Array:
    window = run[op.buffer]
    require_written(window, run)
    if not array.may_be_equal(window.shape, op.result.type.shape):
        raise run.machine.trap(f"cannot give {op.result.type} of {spell(window.shape)} elements")
    return run.machine.read(window).values


@executes
def write(op: array.Sink, run: Run) -> None:
    values, window = run[op.value], run[op.buffer]
    if values.shape != window.shape:
        raise run.machine.trap(
            f"writes {spell(values.shape)} elements to {op.buffer}, which has {spell(window.shape)}"
        )
    if isinstance(op, array.AtomicAdd):
        require_written(window, run)
        values = widened(run.machine.read(window).values) + widened(values)
    run.machine.write(window, values)
    mark_written(window, run)


@executes
def reduce(op: array.Reduce, run: Run) -> Array:
    if getattr(op, "kind", "") not in _COMBINERS:
        raise op.error("cannot be executed by the simulator")
    values = widened(run[op.source])
    identity: Any = values.dtype.type(op.identity)
    for axis in reversed(op.normalised_axes):
        values = _COMBINERS[op.kind].reduce(values, axis, values.dtype, initial=identity)
    return np.asarray(values).astype(dtype_of(op.result.type.element))


@executes
def find_extreme(op: array.ArgReduce, run: Run) -> Array:
    values, axis = widened(run[op.source]), op.normalised_axis
    if not values.shape[axis]:
        raise run.machine.trap(f"has no element to choose along axis {axis}")
    found = (np.argmax if isinstance(op, array.ArgMax) else np.argmin)(values, axis)
    return np.asarray(found, dtype_of(op.result.type.element))


@executes
def scan(op: array.Scan, run: Run) -> Array:
    """Doubles the distance that it combines over in each step."""
    rows = np.moveaxis(np.array(widened(run[op.source])), op.normalised_axis, 0)
    ordered = rows[::-1] if op.reverse else rows
    for distance in (1 << n for n in range(max(len(rows) - 1, 0).bit_length())):
        ordered[distance:] = _COMBINERS[op.combiner.name](ordered[:-distance], ordered[distance:])
    return np.asarray(np.moveaxis(rows, 0, op.normalised_axis), dtype_of(op.result.type.element))


@executes
def broadcast(op: array.Broadcast, run: Run) -> Array:
    source = np.asarray(run[op.source], dtype_of(op.result.type.element))
    shape = run[op.like].shape
    pairs = zip(op.source_shape, op.kept_axes, strict=True)
    if source.shape != tuple(1 if stated == 1 else shape[axis] for stated, axis in pairs):
        raise run.machine.trap(
            f"cannot repeat {spell(source.shape)} elements to {spell(shape)} "
            f"by adding {list(op.added_axes)}"
        )
    return np.broadcast_to(np.expand_dims(source, op.added_axes), shape)


@executes
def iota(op: array.Iota, run: Run) -> Array:
    shape = run[op.like].shape
    indices = np.indices(shape, sparse=True)[op.normalised_axis]
    return np.broadcast_to(indices.astype(dtype_of(op.result.type.element)), shape)


def _mixed_bits(bits: Array) -> Array:
    """The finaliser of MurmurHash3, in which every bit of the input flips half of the output's."""
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return np.asarray(bits ^ bits >> 16)


@executes
def random(op: array.Random, run: Run) -> Array:
    shape, element = run[op.like].shape, op.result.type.element
    low, high = np.array([int(run[op.seed])], "<i8").view("<u4").reshape(2, 1)
    first = _mixed_bits(low + np.uint32(0x9E3779B9))
    second = _mixed_bits(high + first)
    numbers = np.arange(math.prod(shape)).astype(np.uint32)
    bits = _mixed_bits(_mixed_bits(numbers + first) ^ second).reshape(shape)
    count = array.RANDOM_BITS[element]
    values = (bits >> 32 - count) / 2.0**count if is_float(dtype_of(element)) else bits
    return np.asarray(values).astype(dtype_of(element))
