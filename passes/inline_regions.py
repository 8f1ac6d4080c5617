"""Dissolves the regions that only group ops, so that no later pass meets one.

The region's ops take its place, and what it yields replaces its results.

    %t = pto.fusion_region {
      %a = pto.alloc_tile             ->     %a = pto.alloc_tile
      pto.yield(%a)                          pto.texp ins(%a) outs(%a)
    }
    pto.texp ins(%t) outs(%t)
"""

from __future__ import annotations

from tilec.dialects.func import Func
from tilec.dialects.pto.tiles import FusionRegion
from tilec.dialects.scf import ExecuteRegion
from tilec.ir import Builder, function_pass


@function_pass("inline-regions")
def inline_regions(function: Func) -> None:
    """Replaces each `pto.fusion_region` and `scf.execute_region` by the ops in it."""
    for region in (*function.find(FusionRegion), *function.find(ExecuteRegion)):
        builder, (*body, end) = Builder.before(region), region.regions[0]
        for op in body:
            op.detach()
            builder.insert(op)
        region.replace_with(*end.operands)
