"""Logical ops that make vectors, move their lanes, or show their registers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi.base import (
    INTEGERS,
    NUMBERS,
    LanesAttribute,
    VmiOp,
    is_integer,
    plain,
    pmode_attribute,
    with_sign,
)
from tilec.dialects.pto.vmi.types import CONTIGUOUS, LogicalType, MaskType, VectorType
from tilec.ir import (
    Attribute,
    DenseIntegersAttribute,
    Malformed,
    Operand,
    Operands,
    Result,
    Results,
    Type,
    Value,
)
from tilec.ir.dense import read_literal
from tilec.ir.types import FloatType, ScalarType, ShapedType, spell_types


class Constant(VmiOp, name="pto.vmi.constant"):
    """A vector given lane by lane, or by one value for all."""

    value = LanesAttribute()
    result = Result(VectorType)
    pure = True

    @property
    def bits(self) -> tuple[int, ...]:
        """The encoding of each lane."""
        type = self.result.type
        element = type.element
        numbers = [read_literal(literal, element) for literal in self.value]
        if isinstance(element, FloatType):
            encoded = tuple(map(element.to_bits, numbers))
        else:
            encoded = tuple(int(number) % (1 << element.width) for number in numbers)
        return encoded * (type.lanes // len(encoded))

    def verify(self) -> None:
        element = self.result.type.element
        if not is_integer(element) and not isinstance(element, FloatType):
            raise self.error(f"needs integers or floats, not {element}")
        written = self.attrs["value"].type
        if isinstance(written, ShapedType) and None not in written.shape:
            self.require_lanes(self.result, math.prod(extent or 0 for extent in written.shape))
            if with_sign(written.element, True) is not with_sign(element, True):
                raise self.error(f"has a value of type {written}, but gives lanes of {element}")
        if len(self.value) > 1:
            self.require_lanes(self.result, len(self.value))
        try:
            for literal in self.value:
                read_literal(literal, element)
        except Malformed as problem:
            raise self.error(f"has a bad value: {problem}") from None


class Iota(VmiOp, name="pto.vmi.iota"):
    """base + i, or base - i for the order "DESC", where i is first rounded to the element type."""

    base = Operand(ScalarType)
    order = Attribute(str, "ASC", choices=("ASC", "DESC"))
    result = Result(NUMBERS)
    syntax = plain("base")
    pure = True

    def verify(self) -> None:
        result: Value[Any] = self.result
        self.require_scalar(self.base, result.type.element)
        self.require_groups(self.groups, result)


class GroupIota(Iota, name="pto.vmi.group_iota"):
    """base + i or base - i, where i restarts in each group"""

    group = Attribute(int)


class VCi(Iota, name="pto.vmi.vci"):
    """base + i, or base - i for the order "DESC". With `group`, i restarts in each group."""

    group = Attribute(int, None)


class Permute(VmiOp):
    """Each lane of each result is a lane of an operand, known at compile time."""

    pure = True

    @property
    def sources(self) -> list[Value[VectorType]]:
        return [operand for operand in self.operands if isinstance(operand.type, VectorType)]

    def picks(self) -> Sequence[Sequence[int]]:
        """For each result, which lanes it takes of the sources laid end to end."""
        raise NotImplementedError

    def verify(self) -> None:
        self.require_same_elements(self.logical_values())


class Broadcast(Permute, name="pto.vmi.broadcast"):
    """A scalar, or the one lane of a vector, in every lane"""

    source = Operand((VectorType, ScalarType))
    result = Result(VectorType)
    syntax = plain("source")

    def picks(self) -> Sequence[Sequence[int]]:
        lanes = self.result.type.lanes
        group_size = lanes // self.groups
        return [[lane // group_size for lane in range(lanes)]]

    def verify(self) -> None:
        super().verify()
        self.require_groups(self.groups, self.result)
        if self.sources:
            self.require_lanes(self.sources[0], self.groups)
        elif self.groups > 1:
            raise self.error(f"needs a vector with a lane for each of its {self.groups} groups")
        else:
            self.require_scalar(self.source, self.result.type.element)


class GroupBroadcast(Broadcast, name="pto.vmi.group_broadcast"):
    """Lane g of the source in every lane of group g"""

    group = Attribute(int, key="num_groups")


class VBrc(Broadcast, name="pto.vmi.vbrc"):
    """A scalar or one lane in every lane. With `group`, lane g of the source fills group g."""

    group = Attribute(int, None)


class _Pairwise(Permute):
    lhs = Operand(VectorType)
    rhs = Operand(VectorType)
    mask = Operand(MaskType)
    pmode = pmode_attribute()
    low = Result(VectorType)
    high = Result(VectorType)
    syntax = plain("lhs", "rhs", "mask", results="low high")

    def verify(self) -> None:
        super().verify()
        self.require_same_lanes(self.logical_values())


class VIntlv(_Pairwise, name="pto.vmi.vintlv"):
    """The two halves of lhs[0], rhs[0], lhs[1], rhs[1], ... The mask has no effect."""

    def picks(self) -> Sequence[Sequence[int]]:
        lanes = self.low.type.lanes
        merged = [lane + side for lane in range(lanes) for side in (0, lanes)]
        return merged[:lanes], merged[lanes:]


class VDintlv(_Pairwise, name="pto.vmi.vdintlv"):
    """The even and the odd lanes of lhs followed by rhs. The mask has no effect."""

    def picks(self) -> Sequence[Sequence[int]]:
        return [range(first, 2 * self.low.type.lanes, 2) for first in (0, 1)]


class Shuffle(Permute, name="pto.vmi.shuffle"):
    """source[indices[i]]"""

    source = Operand(VectorType)
    indices = DenseIntegersAttribute()
    result = Result(VectorType)
    syntax = "$source$indices attr-dict : type($source) -> type($result)"

    def picks(self) -> Sequence[Sequence[int]]:
        return [self.indices]

    def verify(self) -> None:
        super().verify()
        self.require_lanes(self.result, len(self.indices))
        for index in self.indices:
            if not 0 <= index < self.source.type.lanes:
                raise self.error(f"picks lane {index} of {self.source.type.lanes}")


class _Channels(Permute):
    def require_channels(self, channels: Sequence[Value[Any]], whole: Value[Any]) -> None:
        if len(channels) < 2:
            raise self.error("needs at least 2 channels")
        self.require_same_lanes(channels)
        self.require_lanes(whole, len(channels) * channels[0].type.lanes)


class ChannelSplit(_Channels, name="pto.vmi.channel_split"):
    """Deals the lanes out to the results in turn."""

    source = Operand(VectorType)
    channels = Results(VectorType)

    def picks(self) -> Sequence[Sequence[int]]:
        step = len(self.channels)
        return [range(first, self.source.type.lanes, step) for first in range(step)]

    def verify(self) -> None:
        super().verify()
        self.require_channels(self.channels, self.source)


class ChannelMerge(_Channels, name="pto.vmi.channel_merge"):
    """Takes a lane from each operand in turn."""

    channels = Operands(VectorType)
    result = Result(VectorType)

    def picks(self) -> Sequence[Sequence[int]]:
        total, lanes = self.result.type.lanes, self.channels[0].type.lanes
        return [[lane + first for lane in range(lanes) for first in range(0, total, lanes)]]

    def verify(self) -> None:
        super().verify()
        self.require_channels(self.channels, self.result)


class VSelR(VmiOp, name="pto.vmi.vselr"):
    """source[indices[i]], undefined for an index past the source's lanes"""

    source = Operand(VectorType)
    indices = Operand(INTEGERS)
    result = Result(VectorType)
    syntax = plain("source", "indices")
    pure = True

    def verify(self) -> None:
        indices: Value[Any] = self.indices
        self.require_same_lanes([indices, self.result])
        self.require_same_elements([self.source, self.result])
        if indices.type.size != self.source.type.size:
            raise self.error(f"needs indices as wide as {self.source.type.element}")


class Compress(VmiOp, name="pto.vmi.compress"):
    """The active lanes moved to the front, in order, and then zeros"""

    source = Operand(VectorType)
    mask = Operand(MaskType)
    result = Result(VectorType)
    syntax = plain("source", "mask")
    pure = True

    def verify(self) -> None:
        self.require_same_lanes(self.logical_values())
        self.require_same_elements(self.logical_values())


class Relabel(VmiOp):
    """The same lanes under another layout."""

    syntax = plain("source")
    pure = lanewise = True

    def verify(self) -> None:
        super().verify()
        self.require_same_elements(self.logical_values())


class EnsureLayout(Relabel, name="pto.vmi.ensure_layout"):
    """The same vector in the result's layout"""

    source = Operand(VectorType)
    result = Result(VectorType)


class EnsureMaskLayout(Relabel, name="pto.vmi.ensure_mask_layout"):
    """The same mask in the result's layout"""

    source = Operand(MaskType)
    result = Result(MaskType)


class EnsureMaskGranularity(Relabel, name="pto.vmi.ensure_mask_granularity"):
    """The same mask for lanes of the result's width"""

    source = Operand(MaskType)
    result = Result(MaskType)


def register_types(type: LogicalType) -> list[Type]:
    """The registers that hold a value of this type where they can be seen. A type with no layout
    is contiguous there, and a `pred` mask is for 32-bit lanes."""
    layout = type.layout or CONTIGUOUS
    register: Type = vpto.MaskType(8 * min(type.size * layout.stride, 4))
    if isinstance(type, VectorType):
        register = vpto.VRegType(type.element)
    return [register] * layout.register_count(type.lanes, type.size)


class _Registers(VmiOp):
    pure = True

    def require_parts(self, whole: Value[LogicalType], parts: Sequence[Value]) -> None:
        wanted, given = register_types(whole.type), [part.type for part in parts]
        if given != wanted:
            raise self.error(
                f"needs {len(wanted)} of {wanted[0]} for {whole.type}, not ({spell_types(given)})"
            )


class Unpack(_Registers, name="pto.vmi.unpack"):
    """The registers of a vector or mask, part by part"""

    source = Operand(LogicalType)
    parts = Results()

    def verify(self) -> None:
        self.require_parts(self.source, self.parts)


class Pack(_Registers, name="pto.vmi.pack"):
    """The vector or mask that these registers hold"""

    parts = Operands()
    result = Result(LogicalType)

    def verify(self) -> None:
        self.require_parts(self.result, self.parts)
