"""The array ops that move elements. Each is a NumPy call, so none takes the op's indexing on trust."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tilec.dialects import array
from tilec.ir import Op
from tilec.ir.fields import mixed
from tilec.sim.dtypes import Array, dtype_of
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Window
from tilec.sim.semantics.array import MAX_TEMPORARY_BYTES, require_written, spell, widened


def _numbers(op: Op, name: str, run: Run) -> list[int]:
    return [each if isinstance(each, int) else run[each] for each in mixed(op, name)]


def _result(op: Op, values: Any, run: Run) -> Array:
    type = op.results[0].type
    if not array.may_be_equal(np.shape(values), type.shape):
        raise run.machine.trap(f"cannot give {type} of {spell(np.shape(values))} elements")
    return np.asarray(values, dtype_of(type.element))


@executes
def cast(op: array.Cast, run: Run) -> Array:
    return _result(op, run[op.source], run)


@executes
def transpose(op: array.Transpose, run: Run) -> Array:
    return _result(op, np.transpose(run[op.source], op.permutation), run)


@executes
def reverse(op: array.Reverse, run: Run) -> Array:
    return _result(op, np.flip(run[op.source], op.axes), run)


@executes
def from_elements(op: array.FromElements, run: Run) -> Array:
    values = np.array([run[each] for each in op.elements], dtype_of(op.result.type.element))
    return values.reshape([extent or 0 for extent in op.result.type.shape])


@executes
def reshape(op: array.Reshaping, run: Run) -> Array:
    source = run[op.source]
    if isinstance(op, array.Reshape):
        known = math.prod(extent for extent in op.result.type.shape if extent)
        extents = [run[each] for each in op.extents] or [source.size // known]
        shape = [extents.pop(0) if n is None else n for n in op.result.type.shape]
    elif isinstance(op, array.ReshapeTo):
        shape = run[op.shape].tolist()
    elif isinstance(op, array.ExpandShape):
        shape = _numbers(op, "output_shape", run)
    else:
        shape = [math.prod(source.shape[axis] for axis in axes) for axes, _ in op.groups]
        shape = shape[: op.result.type.rank]
    if min(shape, default=0) < 0 or any(
        math.prod(source.shape[n] for n in old) != math.prod(shape[n] for n in new)
        for old, new in op.groups
    ):
        raise run.machine.trap(
            f"cannot make {spell(tuple(shape))} of {spell(source.shape)} elements"
        )
    return _result(op, source.reshape(shape), run)


def _window(op: array.Slice | array.Insert, shape: Sequence[int], run: Run) -> tuple[Any, ...]:
    lists = (_numbers(op, name, run) for name in ("offsets", "sizes", "strides"))
    slices = []
    for axis, (first, count, step) in enumerate(zip(*lists, strict=True)):
        if min(first, count, step - 1) < 0 or first + (count - 1) * step >= shape[axis]:
            raise run.machine.trap(
                f"is out of range: {count} elements from {first} on, {step} apart, "
                f"along axis {axis} of {spell(tuple(shape))}"
            )
        slices.append(slice(first, first + count * step, step))
    return *slices, ...


@executes
def extract(op: array.Slice, run: Run) -> Array:
    part = run[op.source][_window(op, run[op.source].shape, run)]
    return _result(op, part.reshape([part.shape[n] for n in op.kept_axes(op.result.type)]), run)


@executes
def insert(op: array.Insert, run: Run) -> Array:
    result, source = np.array(run[op.dest]), run[op.source]
    part = result[_window(op, result.shape, run)]
    if source.shape != tuple(part.shape[axis] for axis in op.kept_axes(op.source.type)):
        raise run.machine.trap(f"cannot put {spell(source.shape)} elements in {spell(part.shape)}")
    part[...] = source.reshape(part.shape)
    return _result(op, result, run)


def _require_agreement(run: Run, axis: int, *shapes: tuple[int, ...]) -> None:
    if len({(*shape[:axis], *shape[axis + 1 :]) for shape in shapes}) > 1:
        spelled = " and ".join(map(spell, shapes))
        raise run.machine.trap(f"needs shapes that differ only along axis {axis}, not {spelled}")


@executes
def concat(op: array.Concat, run: Run) -> Array:
    parts = [run[each] for each in op.inputs]
    _require_agreement(run, op.dim % parts[0].ndim, *(each.shape for each in parts))
    return _result(op, np.concatenate(parts, op.dim), run)


@executes
def pad(op: array.Pad, run: Run) -> Array:
    source, low, high = run[op.source], _numbers(op, "low", run), _numbers(op, "high", run)
    shape = tuple(map(sum, zip(low, source.shape, high, strict=True)))
    if min(shape, default=0) < 0 or math.prod(shape) * source.itemsize > MAX_TEMPORARY_BYTES:
        raise run.machine.trap(f"cannot make {spell(shape)} elements")
    (fill,) = run.region(op.body, [0] * source.ndim)
    result = np.full(shape, fill, source.dtype)
    axes = zip(low, source.shape, shape, strict=True)
    spans = [(n, max(n, 0), max(min(n + old, new), n, 0)) for n, old, new in axes]
    kept = source[tuple(slice(first - n, end - n) for n, first, end in spans)]
    result[tuple(slice(first, end) for _, first, end in spans)] = kept
    return _result(op, result, run)


def _require_in_range(indices: Array, extent: int, run: Run) -> Array:
    for wrong in indices[(indices < 0) | (indices >= extent)][:1]:
        raise run.machine.trap(
            f"has the index {wrong}, which is out of range for {extent} elements"
        )
    return indices


@executes
def gather(op: array.Gather | array.Take, run: Run) -> Array:
    source, axis = run[op.source], op.normalised_axis
    indices = _require_in_range(run[op.indices], source.shape[axis], run)
    if isinstance(op, array.Take):
        return _result(op, np.take(source, indices, axis), run)
    _require_agreement(run, axis, source.shape, indices.shape)
    return _result(op, np.take_along_axis(source, indices, axis), run)


def _added(target: Array, at: Sequence[Array], updates: Array) -> Array:
    total = np.array(widened(target))
    np.add.at(total, tuple(at), widened(updates))
    return total.astype(target.dtype)


@executes
def scatter(op: array.Scatter, run: Run) -> Array:
    target, updates, axis = run[op.target], run[op.updates], op.normalised_axis
    indices = _require_in_range(run[op.indices], target.shape[axis], run)
    _require_agreement(run, axis, target.shape, updates.shape)
    at = list(np.indices(updates.shape, sparse=True))
    if indices.shape != (updates.shape if indices.ndim > 1 else (updates.shape[axis],)):
        raise run.machine.trap(
            f"has {spell(indices.shape)} indices for {spell(updates.shape)} updates"
        )
    at[axis] = indices if indices.ndim > 1 else indices.reshape(at[axis].shape)
    return _added(target, at, updates)


@executes
def view(op: array.View, run: Run) -> Window:
    whole: Window = run[op.buffer]
    first, sizes, steps = (_numbers(op, name, run) for name in ("offsets", "sizes", "steps"))
    last = list(first)
    for axis, count, step in zip(op.axes, sizes, steps, strict=True):
        last[axis] += (count - 1) * step
    is_inside = all(a >= 0 and b < n for a, b, n in zip(first, last, whole.shape, strict=True))
    if min(sizes + steps, default=0) < 0 or not (is_inside or 0 in sizes):
        raise run.machine.trap(f"reaches from {first} to {last} in {spell(whole.shape)} elements")
    start = sum(n * stride for n, stride in zip(first, whole.strides, strict=True))
    strides = tuple(whole.strides[axis] * step for axis, step in zip(op.axes, steps, strict=True))
    address = whole.address + (0 if 0 in sizes else start)
    return replace(whole, address=address, shape=tuple(sizes), strides=strides)


def _positions(op: array.Fetch | array.ScatterAdd, run: Run, *tensors: Array) -> list[Array]:
    """For each axis of the buffer, where along it each element is."""
    indices, window = [run[each] for each in op.indices], run[op.buffer]
    require_written(window, run)
    shape = indices[0].shape
    pairs = zip(op.along, window.shape, strict=True)
    if any(each.shape != shape for each in (*indices, *tensors)) or any(
        axis >= 0 and shape[axis] != extent for axis, extent in pairs
    ):
        raise run.machine.trap("has operands whose shapes do not agree")
    counters = np.indices(shape, sparse=True)
    return list(np.broadcast_arrays(*(indices.pop(0) if n < 0 else counters[n] for n in op.along)))


@executes
def fetch(op: array.Fetch, run: Run) -> Array:
    at, window = _positions(op, run), run[op.buffer]
    inside = np.all([(n >= 0) & (n < end) for n, end in zip(at, window.shape, strict=True)], 0)
    result = np.zeros(np.shape(inside), window.dtype)
    result[inside] = run.machine.read(window).values[tuple(each[inside] for each in at)]
    return _result(op, result, run)


@executes
def scatter_add(op: array.ScatterAdd, run: Run) -> None:
    at, window = _positions(op, run, run[op.value]), run[op.buffer]
    for indices, extent in zip(at, window.shape, strict=True):
        _require_in_range(indices, extent, run)
    run.machine.write(window, _added(run.machine.read(window).values, at, run[op.value]))
