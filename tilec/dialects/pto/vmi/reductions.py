"""Logical reductions and histograms."""

from __future__ import annotations

from typing import ClassVar

from tilec.dialects.pto.vmi.base import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    VmiOp,
    is_integer,
    plain,
    pmode_attribute,
    resolve_sign,
    vectors_of,
)
from tilec.dialects.pto.vmi.types import MaskType, VectorType
from tilec.ir import Attribute, FlagAttribute, Operand, Result
from tilec.ir.types import IntegerType, ScalarType, i8, i16, ui8, ui16


class Reduce(VmiOp):
    """One lane for each group of the source. A lane that the mask leaves out counts as the identity.

    A sum is a balanced tree over neighbouring lanes, rounded at each level, in every layout.
    """

    source = Operand(VectorType)
    mask = Operand(MaskType)
    result = Result(VectorType)
    syntax = plain("source", "mask")
    pure = True
    #: `add`, `max` or `min`.
    kind: ClassVar[str]
    accepts: ClassVar = NUMBERS

    @property
    def reads_as(self) -> ScalarType:
        return resolve_sign(self.source.type.element)

    @property
    def identity(self) -> float:
        element = self.reads_as
        if self.kind == "add":
            return 0
        if not isinstance(element, IntegerType):
            return float("-inf" if self.kind == "max" else "inf")
        lowest = 0 if element.is_unsigned else -(1 << (element.width - 1))
        return lowest if self.kind == "max" else lowest + (1 << element.width) - 1

    def verify(self) -> None:
        source = self.source
        if not self.accepts.accepts(source.type):
            raise self.error(f"needs {self.accepts.noun}, but {source} is {source.type}")
        self.require_same_lanes([source, self.mask])
        self.require_same_elements([source, self.result])
        self.require_groups(self.groups, source)
        self.require_lanes(self.result, self.groups)
        if self.optional("reassoc") is False and not is_integer(source.type.element):
            raise self.error("adds floats in pairs and not in order, so it needs 'reassoc'")


class _Unified(Reduce):
    group = Attribute(int, None)
    pmode = pmode_attribute()


class _Grouped(Reduce):
    group = Attribute(int, key="num_groups")


class VCAdd(_Unified, name="pto.vmi.vcadd"):
    """The sum of each group"""

    reassoc = FlagAttribute()
    kind = "add"


class VCMax(_Unified, name="pto.vmi.vcmax"):
    """The largest lane of each group"""

    kind = "max"


class VCMin(_Unified, name="pto.vmi.vcmin"):
    """The smallest lane of each group"""

    kind = "min"


class ReduceAddF(Reduce, name="pto.vmi.reduce_addf"):
    """The sum"""

    reassoc = FlagAttribute()
    kind, accepts = "add", FLOATS


class ReduceAddI(Reduce, name="pto.vmi.reduce_addi"):
    """The sum"""

    kind, accepts = "add", INTEGERS


class ReduceMaxF(Reduce, name="pto.vmi.reduce_maxf"):
    """The largest lane"""

    kind, accepts = "max", FLOATS


class ReduceMaxI(Reduce, name="pto.vmi.reduce_maxi"):
    """The largest lane"""

    kind, accepts = "max", INTEGERS


class ReduceMinF(Reduce, name="pto.vmi.reduce_minf"):
    """The smallest lane"""

    kind, accepts = "min", FLOATS


class ReduceMinI(Reduce, name="pto.vmi.reduce_mini"):
    """The smallest lane"""

    kind, accepts = "min", INTEGERS


class GroupReduceAddF(_Grouped, name="pto.vmi.group_reduce_addf"):
    """The sum of each group"""

    reassoc = FlagAttribute()
    kind, accepts = "add", FLOATS


class GroupReduceAddI(_Grouped, name="pto.vmi.group_reduce_addi"):
    """The sum of each group"""

    kind, accepts = "add", INTEGERS


class GroupReduceMaxF(_Grouped, name="pto.vmi.group_reduce_maxf"):
    """The largest lane of each group"""

    kind, accepts = "max", FLOATS


class GroupReduceMaxI(_Grouped, name="pto.vmi.group_reduce_maxi"):
    """The largest lane of each group"""

    kind, accepts = "max", INTEGERS


class GroupReduceMinF(_Grouped, name="pto.vmi.group_reduce_minf"):
    """The smallest lane of each group"""

    kind, accepts = "min", FLOATS


class GroupReduceMinI(_Grouped, name="pto.vmi.group_reduce_mini"):
    """The smallest lane of each group"""

    kind, accepts = "min", INTEGERS


class Histogram(VmiOp):
    """Counts the active bytes of `source` into the 128 or 256 bins of `acc`."""

    acc = Operand(vectors_of("ui16", lambda element: element in (ui16, i16)))
    source = Operand(vectors_of("ui8", lambda element: element in (ui8, i8)))
    mask = Operand(MaskType)
    result = Result(VectorType)
    syntax = plain("acc", "source", "mask")
    pure = True
    cumulative: ClassVar[bool] = False

    def verify(self) -> None:
        self.require_same_lanes([self.operands[1], self.mask])
        self.require_same_lanes([self.operands[0], self.result])
        self.require_same_elements([self.acc, self.result])
        if self.result.type.lanes not in (128, 256):
            raise self.error(f"has 128 or 256 bins, not {self.result.type.lanes}")


class VDHist(Histogram, name="pto.vmi.vdhist"):
    """acc[b] plus the number of active lanes that equal b"""


class VCHist(Histogram, name="pto.vmi.vchist"):
    """acc[b] plus the number of active lanes that are at most b"""

    cumulative = True
