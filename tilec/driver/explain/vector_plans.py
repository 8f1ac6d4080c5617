"""The plan of each grouped broadcast load, its cost, and why each cheaper plan was not legal."""

from __future__ import annotations

from tilec.dialects.pto import vpto
from tilec.driver.explain.topic import Entry, Section, Stages
from tilec.ir import Op
from tilec.ir.diagnostics import count
from tilec.passes.vmi_to_vpto.broadcast_plans import PLANS

_SEQUENCES = {plan.name: plan.sequence for plan in PLANS}


def describe(stages: Stages) -> Entry:
    was_lowered = any(vpto.PLAN.key in op.attrs for op in stages.written.walk())
    ops = [] if was_lowered else [op for op in stages.lowered.walk() if vpto.PLAN.key in op.attrs]
    return {"vector_plans": [_plan(op) for op in ops]} if ops else {}


def _plan(op: Op) -> Entry:
    record = op.attrs[vpto.PLAN.key]
    return {
        "line": op.loc.line,
        "plan": record["name"],
        "sequence": _SEQUENCES[record["name"]],
        "layout": record.get("layout", "contiguous"),
        "element": str(op.results[0].type.element),
        **{
            key: int(record[key])
            for key in ("lanes", "groups", "alignment", "instructions", "slots")
        },
        "refused": [
            {"plan": each["name"], "slots": int(each["slots"]), "reason": each["reason"]}
            for each in record.get("refused", ())
        ],
    }


def render(entry: Entry) -> list[Section]:
    lines = []
    for plan in entry.get("vector_plans", ()):
        shape = f"{plan['lanes']} x {plan['element']} in {count(plan['groups'], 'group')}"
        if plan["layout"] != "contiguous":
            shape += f" for the layout <{plan['layout']}>"
        cost = f"{count(plan['instructions'], 'instruction')}, {count(plan['slots'], 'slot')}"
        lines += [
            f"line {plan['line']}: {shape}, at a multiple of {count(plan['alignment'], 'byte')}",
            f"  plan {plan['plan']} ({plan['sequence']}): {cost}",
            *(
                f"  not plan {each['plan']} ({count(each['slots'], 'slot')}): it {each['reason']}"
                for each in plan["refused"]
            ),
        ]
    return [Section("Grouped broadcast loads", lines)] if lines else []
