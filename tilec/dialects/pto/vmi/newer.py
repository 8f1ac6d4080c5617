"""Prints vector IR for newer releases of PTOAS.

They want the offset's type after the pointer's, and have no `dist_mode` or repeat stride. What
those said is spelled with other ops.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilec.arch import BLOCK_BYTES
from tilec.dialects import arith
from tilec.dialects.pto.vmi import lanes, masks
from tilec.dialects.pto.vmi.casts import VCvt
from tilec.dialects.pto.vmi.memory import Mode, NewerPrinter, VLoad, VStore
from tilec.dialects.pto.vmi.types import MaskType, VectorType
from tilec.ir import Builder, Op, Value
from tilec.ir.types import i16, index


def print_newer(root: Op, *, generic: bool = False, locations: bool = False) -> str:
    """As `print_ir`, in the newer syntax. `root` is left as it is."""
    twin = root.clone()
    for op in twin.walk():
        if isinstance(op, VLoad | VStore):
            _respell(op)
    return NewerPrinter(twin, generic, locations).op(twin) + "\n"


def _respell(op: VLoad | VStore) -> None:
    builder = Builder.before(op)
    vector = op.vectors[0].type
    if op.repeat_stride is not None:
        if arith.constant_int(op.repeat_stride) != 0:
            widen = arith.IndexCastUI if op.offset.type is index else arith.ExtUI
            blocks = builder.value(widen(op.repeat_stride, result=op.offset.type))
            op.offset = _advanced(builder, op.offset, blocks, BLOCK_BYTES // vector.size)
        op.repeat_stride = None
    if op.mode is Mode.PAIRS:
        _split_pairs(builder, op)
    elif isinstance(op, VLoad) and op.mode is Mode.BROADCAST:
        stride = op.stride or arith.constant(builder, 1)
        slots = VectorType(op.groups, vector.element)
        loaded = builder.value(VLoad(op.base, op.offset, stride, group=op.groups, outputs=slots))
        op.replace_with(builder.value(lanes.VBrc(loaded, group=op.group, result=vector)))
    elif isinstance(op, VLoad) and op.dist_mode == "unpack":
        narrow = VectorType(vector.lanes, op.base.type.element)
        loaded = builder.value(VLoad(op.base, op.offset, outputs=narrow))
        op.replace_with(builder.value(VCvt(loaded, result=vector)))
    else:
        op.dist_mode = None


def _split_pairs(builder: Builder, op: VLoad | VStore) -> None:
    vector = op.vectors[0].type
    every = builder.value(masks.Pset(pattern="PAT_ALL", result=MaskType(vector.lanes)))
    one = arith.constant(builder, 1, op.offset.type)
    offsets = op.offset, _advanced(builder, op.offset, one, vector.lanes)
    if isinstance(op, VLoad):
        halves = [builder.value(VLoad(op.base, offset, outputs=vector)) for offset in offsets]
        dealt = builder.insert(lanes.VDintlv(*halves, every, low=vector, high=vector))
        op.replace_with(*dealt.results)
    else:
        merged = builder.insert(lanes.VIntlv(*op.values, every, low=vector, high=vector))
        doubled = _doubled(builder, op.mask, every) if op.mask else (None, None)
        for half, offset, mask in zip(merged.results, offsets, doubled, strict=True):
            builder.insert(VStore(half, op.base, offset, mask=mask))
        op.erase()


def _doubled(builder: Builder, mask: Value[MaskType], every: Value) -> Sequence[Value]:
    """The two halves of a mask that has each lane twice."""
    type = VectorType(mask.type.lanes, i16)
    one, zero = (arith.constant(builder, number, i16) for number in (1, 0))
    sides = [builder.value(lanes.VBrc(each, result=type)) for each in (one, zero)]
    flags = builder.value(masks.VSel(mask, *sides, result=type))
    halves = builder.insert(lanes.VIntlv(flags, flags, every, low=type, high=type)).results
    return [
        builder.value(masks.VCmpS(half, zero, every, predicate="ne", result=every.type))
        for half in halves
    ]


def _advanced(builder: Builder, offset: Value[Any], steps: Value, size: int) -> Value[Any]:
    distance = builder.value(arith.MulI(steps, arith.constant(builder, size, offset.type)))
    return builder.value(arith.AddI(offset, distance))
