"""Chooses how to load one value for each group of lanes: `result[i] = p[offset + i / S * stride]`.

Every plan that can produce the shape is priced in issue slots, and the cheapest that is provably
legal is emitted. The choice, and what stood in the way of each cheaper plan, stays in the IR as the
attribute `tile.plan`. For 256 x bf16 in 8 groups, at an address that is a multiple of 16:

    %packet = pto.vlds %scales[%first] {dist = "E2B_B16"}
    %low, %high = pto.vintlv %packet, %packet {tile.plan = {name = "A", slots = 3, ...}}
"""

from __future__ import annotations

from typing import Any

from tilec.analysis.alignment import Alignment
from tilec.arch import BLOCK_BYTES
from tilec.dialects.pto import vpto
from tilec.ir import Attr, Op, Value
from tilec.passes.vmi_to_vpto.broadcast_plans import PLANS, BroadcastPlan, GroupedLoad, Site
from tilec.passes.vmi_to_vpto.emitter import RegisterBuilder

__all__ = ["GroupedLoad", "emit_grouped_load"]


def emit_grouped_load(
    emit: RegisterBuilder, load: GroupedLoad, alignment: Alignment
) -> list[Value[Any]]:
    """The registers of the result, in order. Lanes past its end hold anything."""
    site = Site.of(load, alignment)
    ranked = sorted(
        (_priced(plan(emit, site)) for plan in PLANS if plan.fits(site)),
        key=lambda plan: plan.slots,
    )
    rank = next(rank for rank, plan in enumerate(ranked) if plan.obstacle() is None)
    chosen = ranked[rank]
    registers = type(chosen)(emit, site).registers()
    last = registers[0].owner
    if isinstance(last, Op) and not emit.is_pricing:
        cheaper = [plan for plan in ranked[:rank] if plan.slots < chosen.slots]
        vpto.PLAN.set(last.attrs, _record(chosen, cheaper))
    return registers


def _priced(plan: BroadcastPlan) -> BroadcastPlan:
    plan.emit.price(plan.registers)
    return plan


def _record(chosen: BroadcastPlan, cheaper: list[BroadcastPlan]) -> dict[str, Attr]:
    site = chosen.site
    record: dict[str, Attr] = {
        "name": chosen.name,
        "lanes": site.load.lanes,
        "groups": site.load.groups,
        "alignment": min(site.address.alignment, BLOCK_BYTES),
        "instructions": chosen.instructions,
        "slots": chosen.slots,
    }
    if site.load.layout:
        record["layout"] = site.load.layout
    if cheaper:
        record["refused"] = tuple(
            {"name": plan.name, "slots": plan.slots, "reason": plan.obstacle()} for plan in cheaper
        )
    return record
