"""Logical vector ops that touch no memory. A vector or mask is a `Data` with an entry per lane."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np

from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import (
    CONTIGUOUS,
    LogicalType,
    MaskType,
    VectorType,
    arithmetic,
    casts,
    fused,
    lanes,
    masks,
    reductions,
)
from tilec.ir import Value
from tilec.ir.types import ScalarType, bf16
from tilec.sim import numerics
from tilec.sim.dtypes import Array, dtype_of
from tilec.sim.interpreter import Run, executes
from tilec.sim.memory import Data
from tilec.sim.registers import Register, mask_of, register_of


def read(run: Run, value: Value[Any], element: ScalarType | None = None) -> Data:
    """A vector's or mask's lanes, or a scalar as one lane. `element` may give them another sign."""
    if not isinstance(value.type, LogicalType):
        return _known(np.array([run[value]]).astype(dtype_of(element or value.type)))
    data: Data = run[value]
    if element and isinstance(value.type, VectorType) and element.size == value.type.size:
        return Data(data.values.view(dtype_of(element)), data.defined)
    return data


def read_optional(run: Run, value: Value[Any] | None) -> Data | None:
    return None if value is None else read(run, value)


def _known(values: Array) -> Data:
    return Data(values, np.ones(values.shape, np.bool_))


def _typed(result: Value[Any], data: Data) -> Data:
    """The bits of `data` as lanes of the result's type."""
    if isinstance(result.type, MaskType):
        return data
    return Data(data.values.view(dtype_of(result.type.element)), data.defined)


def _all_defined(inputs: Iterable[Data]) -> Array:
    return reduce(np.logical_and, [each.defined for each in inputs])


def choose(mask: Data | None, active: Data, inactive: Data | None = None) -> Data:
    """`active` in the lanes of the mask, and `inactive` or else 0 in the others."""
    if mask is None:
        return active
    inactive = inactive or _known(np.zeros_like(active.values))
    values, defined = (np.where(mask.values, *pair) for pair in zip(active, inactive, strict=True))
    return Data(values, defined & mask.defined)


@executes
def compute(op: arithmetic.Arithmetic, run: Run) -> Data:
    (result,), name = op.results, op.instruction
    mask = read_optional(run, op.governor)
    if isinstance(result.type, MaskType):
        return choose(mask, _combine_masks(name, [run[each] for each in op.inputs]))
    inputs = [read(run, each, op.reads_as) for each in op.inputs]
    if name in ("vshls", "vshrs"):
        inputs[1] = _known(np.array([min(run[op.inputs[1]], 64)]))
    values = numerics.LANEWISE[name](*(each.values for each in inputs))
    defined = _all_defined(inputs) & numerics.has_meaning(name, inputs[-1].values)
    return choose(mask, _typed(result, Data(values, defined)), read_optional(run, op.kept))


def _combine_masks(name: str, inputs: list[Data]) -> Data:
    """One defined operand may decide a lane, as where a tail mask hides what was never written."""
    bits = numerics.LANEWISE[name](*(each.values.view(np.uint8) for each in inputs)) & 1
    defined = _all_defined(inputs)
    for each in inputs if name in ("vand", "vor") else ():
        defined = defined | each.defined & (each.values == (name == "vor"))
    return Data(bits.view(np.bool_), defined)


@executes
def multiply_long(op: fused.VMulL, run: Run) -> list[Data]:
    lhs, rhs = (read(run, each, op.reads_as) for each in (op.lhs, op.rhs))
    product = lhs.values.astype(np.int64) * rhs.values.astype(np.int64)
    words = (Data((product >> n).astype(np.uint32), lhs.defined & rhs.defined) for n in (0, 32))
    return [choose(run[op.mask], _typed(op.low, word)) for word in words]


@executes
def add_with_carry(op: fused.AddWithCarry, run: Run) -> list[Data]:
    *addends, mask = (read(run, each, vpto.bits_of(op.result.type.element)) for each in op.operands)
    total: Array = reduce(np.add, [each.values.astype(np.uint64) for each in addends])
    defined = _all_defined(addends)
    word = _typed(op.result, Data(total.astype(np.uint32), defined))
    return [choose(mask, word), choose(mask, Data(total >> 32 > 0, defined))]


@executes
def prefix(op: masks.Prefix, run: Run) -> list[Any]:
    count, size = op.known_count, op.result.type.lanes
    count = run[op.operands[0]] if count is None else count
    mask = _known(np.arange(size) % (size // op.groups) < count)
    return [mask, max(count - size, 0)] if isinstance(op, masks.Plt) else [mask]


@executes
def constant_mask(op: masks.ConstantMask, run: Run) -> Data:
    return _known(np.array(op.bits))


@executes
def compare(op: masks.Compare, run: Run) -> Data:
    lhs, rhs = (read(run, each, op.reads_as) for each in (op.lhs, op.rhs))
    holds = Data(numerics.compare(op.relation, lhs.values, rhs.values), lhs.defined & rhs.defined)
    return choose(read_optional(run, op.optional("mask")), holds)


@executes
def select(op: masks.Select, run: Run) -> Data:
    return choose(run[op.mask], run[op.if_true], run[op.if_false])


def count_earlier(mask: Data) -> Data:
    """For each lane, the number of active lanes before it."""
    return Data(mask.values.cumsum() - mask.values, np.logical_and.accumulate(mask.defined))


@executes
def active_prefix(op: masks.ActivePrefixIndex, run: Run) -> Data:
    counts, defined = count_earlier(run[op.mask])
    return Data(counts.astype(dtype_of(op.results[0].type.element)), defined)


@executes
def convert(op: casts.Convert, run: Run) -> Data:
    source, result = op.elements
    values, defined = read(run, op.source, source)
    if source is result:
        return _typed(op.result, Data(values, defined))
    source, result = (bf16 if each is vpto.bf16x2 else each for each in (source, result))
    mode = op.rounding_mode, "SAT" if op.saturates else "NOSAT"
    converted = numerics.convert(values.view(dtype_of(source)), source, result, *mode)
    return _typed(op.result, Data(converted, defined))


@executes
def bitcast(op: casts.Bitcast, run: Run) -> Data:
    values, defined = run[op.source]
    by_byte = defined.repeat(op.source.type.size).reshape(-1, op.result.type.size)
    return _typed(op.result, Data(np.ascontiguousarray(values), np.asarray(by_byte.all(axis=1))))


@executes
def constant(op: lanes.Constant, run: Run) -> Data:
    return _typed(op.result, _known(np.array(op.bits, f"u{op.result.type.size}")))


@executes
def iota(op: lanes.Iota, run: Run) -> Data:
    type = op.results[0].type
    base = read(run, op.base, type.element).values
    steps = (np.arange(type.lanes) % (type.lanes // op.groups)).astype(base.dtype)
    return _known(base - steps if op.order == "DESC" else base + steps)


@executes
def permute(op: lanes.Permute, run: Run) -> list[Data]:
    element = op.results[0].type.element
    sources = [read(run, source, element) for source in op.sources or op.operands]
    values, defined = map(np.concatenate, zip(*sources, strict=True))
    return [Data(values[picks], defined[picks]) for picks in map(np.asarray, op.picks())]


@executes
def select_lanes(op: lanes.VSelR, run: Run) -> Data:
    source, indices = run[op.source], read(run, op.indices, vpto.bits_of(op.result.type.element))
    exists = indices.values < source.values.size
    picks = np.where(exists, indices.values, 0)
    return Data(source.values[picks], source.defined[picks] & exists & indices.defined)


@executes
def compress(op: lanes.Compress, run: Run) -> Data:
    mask = run[op.mask]
    values, defined = choose(mask, run[op.source])
    order = np.argsort(~mask.values, kind="stable")
    return Data(values[order], defined[order] & mask.defined.all())


@executes
def relabel(op: lanes.Relabel, run: Run) -> Data:
    return read(run, op.operands[0])


@executes
def reduce_groups(op: reductions.Reduce, run: Run) -> Data:
    source = read(run, op.source, op.reads_as)
    identity = _known(np.full_like(source.values, op.identity))
    values, defined = (
        each.reshape(op.groups, -1) for each in choose(run[op.mask], source, identity)
    )
    if op.kind != "add":
        combined = numerics.extreme(values, largest=op.kind == "max")
    else:
        combined = numerics.tree_sum(values)
    return _typed(op.result, Data(combined.copy(), np.asarray(defined.all(axis=1))))


@executes
def histogram(op: reductions.Histogram, run: Run) -> Data:
    bins, mask = run[op.acc], run[op.mask]
    source = choose(mask, run[op.source])
    counts = np.bincount(source.values.view(np.uint8)[mask.values], minlength=256)
    counts = (counts.cumsum() if op.cumulative else counts)[: bins.values.size]
    return Data(bins.values + counts.astype(bins.values.dtype), bins.defined & source.defined.all())


def _flat_places(type: LogicalType) -> Array:
    """Where each lane lies in the registers laid end to end."""
    registers, within = np.array((type.layout or CONTIGUOUS).places(type.lanes, type.size)).T
    return np.asarray(registers * (vpto.REGISTER_BYTES // type.size) + within)


@executes
def unpack(op: lanes.Unpack, run: Run) -> list[Register]:
    """A vector's padding is undefined, and a mask's is inactive."""
    type, source = op.source.type, run[op.source]
    is_mask = isinstance(type, MaskType)
    shape = len(op.parts), vpto.REGISTER_BYTES // type.size
    values, defined = np.zeros(shape, source.values.dtype), np.full(shape, is_mask)
    places = _flat_places(type)
    values.reshape(-1)[places], defined.reshape(-1)[places] = source
    make = mask_of if is_mask else register_of
    return [make(*row, 0) for row in zip(values, defined, strict=True)]


@executes
def pack(op: lanes.Pack, run: Run) -> Data:
    type: Any = op.result.type
    registers: list[Register] = [run[part] for part in op.parts]
    rows = [
        each.active(type.size) if isinstance(type, MaskType) else each.lanes(dtype_of(type.element))
        for each in registers
    ]
    return Data(*(np.concatenate(each)[_flat_places(type)] for each in zip(*rows, strict=True)))
