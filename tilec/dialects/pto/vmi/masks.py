"""Logical masks: making them, comparing into them and selecting by them."""

from __future__ import annotations

import re
from typing import ClassVar

from tilec.dialects.arith import constant_int
from tilec.dialects.pto.vmi.base import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    LanesAttribute,
    VmiOp,
    is_integer,
    plain,
    pmode_attribute,
    with_sign,
)
from tilec.dialects.pto.vmi.types import MaskType, VectorType
from tilec.ir import Attribute, Operand, Result
from tilec.ir.diagnostics import count
from tilec.ir.types import IntegerLike, IntegerType, ScalarType, i32

_RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge")


def _predicates(*prefixes: str) -> list[str]:
    return [prefix + relation for prefix in ("", *prefixes) for relation in _RELATIONS]


class Prefix(VmiOp):
    """A mask of the first lanes of each group."""

    result = Result(MaskType)
    pure = True

    @property
    def known_count(self) -> int | None:
        """How many lanes of a group are active, unless only the operand says so at run time. It
        may be negative, or more than the group has."""
        return constant_int(self.operands[0])

    @property
    def holds_all(self) -> bool:
        return (self.known_count or 0) * self.groups >= self.result.type.lanes

    def verify(self) -> None:
        self.require_groups(self.groups, self.result)


class CreateMask(Prefix, name="pto.vmi.create_mask"):
    """The lanes i < active"""

    active = Operand(IntegerLike)
    syntax = plain("active")


class CreateGroupMask(Prefix, name="pto.vmi.create_group_mask"):
    """The lanes with i % group_size < active"""

    active = Operand(IntegerLike)
    group = Attribute(int, key="num_groups")
    group_size = Attribute(int)
    syntax = plain("active")

    def verify(self) -> None:
        super().verify()
        self.require_lanes(self.result, self.group * self.group_size)


class Pattern(Prefix):
    pattern = Attribute(str)
    group = Attribute(int, None)
    syntax = "$pattern attr-dict : type($result)"

    @property
    def known_count(self) -> int:
        if self.pattern == "PAT_ALL":
            return self.result.type.lanes
        match = re.fullmatch(r"PAT_VL([0-9]{1,9})", self.pattern)
        if match is None:
            raise self.error('needs the pattern "PAT_ALL", or one such as "PAT_VL16"')
        return int(match[1])

    def verify(self) -> None:
        super().verify()
        if self.known_count > self.result.type.lanes:
            raise self.error(
                f"asks for {count(self.known_count, 'lane')} of {self.result.type.lanes}"
            )


class Pset(Pattern, name="pto.vmi.pset"):
    """Every lane, for "PAT_ALL"."""


class Pge(Pattern, name="pto.vmi.pge"):
    """The first n lanes of each group, for "PAT_VLn"."""


class Plt(Prefix, name="pto.vmi.plt"):
    """The lanes i < remaining, and max(remaining - lanes, 0)"""

    remaining = Operand(i32)
    rest = Result(i32)
    syntax = plain("remaining", results="result rest")


class ConstantMask(VmiOp, name="pto.vmi.constant_mask"):
    """A mask given lane by lane, or by one value for all."""

    value = LanesAttribute()
    result = Result(MaskType)
    pure = True

    @property
    def bits(self) -> tuple[bool, ...]:
        given = tuple(literal in ("true", "1") for literal in self.value)
        return given * (self.result.type.lanes // len(given))

    def verify(self) -> None:
        if not set(self.value) <= {"true", "false", "0", "1"}:
            raise self.error("needs a value of true and false")
        if len(self.value) > 1:
            self.require_lanes(self.result, len(self.value))


class Compare(VmiOp):
    """The lanes, of the mask if there is one, where a relation holds. With a NaN only `ne` does."""

    lhs = Operand(VectorType)
    rhs = Operand(VectorType)
    result = Result(MaskType)
    pure = lanewise = True
    accepts: ClassVar = NUMBERS

    @property
    def relation(self) -> str:
        predicate: str = self.optional("predicate")
        return predicate[-2:]

    @property
    def reads_as(self) -> ScalarType:
        """The predicate's first letter or else the type gives the sign. Signless is unsigned."""
        element, prefix = self.lhs.type.element, self.optional("predicate")[:-2]
        if not isinstance(element, IntegerType):
            return element
        return with_sign(element, (prefix if prefix in ("s", "u") else element.sign) == "s")

    def verify(self) -> None:
        super().verify()
        if not self.accepts.accepts(self.lhs.type):
            raise self.error(f"needs {self.accepts.noun}, but {self.lhs} is {self.lhs.type}")
        self.require_same_elements(self.logical_values())
        if self.optional("predicate")[:-2] in ("s", "u") and not is_integer(self.lhs.type.element):
            raise self.error("can give a sign only to a comparison of integers")


class VCmp(Compare, name="pto.vmi.vcmp"):
    """The lanes of the mask where `lhs cmp rhs`"""

    mask = Operand(MaskType)
    predicate = Attribute(str, key="cmp", choices=_predicates("o", "s", "u"))
    pmode = pmode_attribute()
    syntax = plain("lhs", "rhs", "mask")


class VCmpS(VCmp, name="pto.vmi.vcmps"):
    """The lanes of the mask where `lhs cmp rhs`, for a scalar rhs"""

    rhs = Operand(ScalarType)  # type: ignore[assignment]

    def verify(self) -> None:
        super().verify()
        self.require_scalar(self.rhs, self.lhs.type.element)


class CmpF(Compare, name="pto.vmi.cmpf"):
    """The lanes where the predicate holds for two floats"""

    predicate = Attribute(str, choices=_predicates("o"))
    syntax = "$predicate, " + plain("lhs", "rhs")
    accepts = FLOATS


class CmpI(Compare, name="pto.vmi.cmpi"):
    """The lanes where the predicate holds for two integers"""

    predicate = Attribute(str, choices=_predicates("s", "u"))
    syntax = "$predicate, " + plain("lhs", "rhs")
    accepts = INTEGERS


class Select(VmiOp, name="pto.vmi.select"):
    """`if_true` in the lanes of the mask, and `if_false` in the others"""

    mask = Operand(MaskType)
    if_true = Operand(VectorType)
    if_false = Operand(VectorType)
    result = Result(VectorType)
    syntax = plain("mask", "if_true", "if_false")
    pure = lanewise = True

    def verify(self) -> None:
        super().verify()
        self.require_same_elements(self.logical_values())


class VSel(Select, name="pto.vmi.vsel"):
    """`if_true` in the lanes of the mask, and `if_false` in the others, whatever `pmode` is"""

    pmode = pmode_attribute()


class ActivePrefixIndex(VmiOp, name="pto.vmi.active_prefix_index"):
    """For each lane, how many lanes before it are active"""

    mask = Operand(MaskType)
    result = Result(INTEGERS)
    syntax = plain("mask")
    pure = True

    def verify(self) -> None:
        self.require_same_lanes(self.logical_values())
