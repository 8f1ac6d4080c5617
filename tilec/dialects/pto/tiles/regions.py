"""The region in which PTOAS holds the tile ops that it means to fuse."""

from __future__ import annotations

from tilec.dialects.module import Level
from tilec.ir import Op, Operands, Region, Results
from tilec.ir.types import spell_types


class FusionRegion(Op, name="pto.fusion_region"):
    """Runs its region once, and gives what that yields. `inline-regions` dissolves it."""

    outputs = Results()
    body = Region()
    syntax = "$body attr-dict : type($outputs)"
    level = Level.PTO
    transparent = True

    def verify(self) -> None:
        if self.body.args or not isinstance(end := self.body.last, FusionYield):
            raise self.error("needs a region with no arguments that ends with 'pto.yield'")
        given, wanted = (spell_types(x.type for x in each) for each in (end.values, self.results))
        if given != wanted:
            raise self.error(f"gives ({wanted}), but its region yields ({given})")


class FusionYield(Op, name="pto.yield"):
    """Ends a `pto.fusion_region`."""

    values = Operands()
    syntax = "($values) attr-dict : (type($values)) -> ()"
    level = Level.PTO
    terminator = True

    def verify(self) -> None:
        if not isinstance(self.parent_op, FusionRegion):
            raise self.error("must stand directly in 'pto.fusion_region'")
