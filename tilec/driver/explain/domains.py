"""The reduction domains of an array function and, for Triton, its schedule and launches."""

from __future__ import annotations

from collections.abc import Iterable

from tilec.analysis.fusion import IterationSpace
from tilec.analysis.reductions import ReductionDomain, reduction_domains
from tilec.analysis.shapes import Shapes, spell_extents
from tilec.dialects import array
from tilec.dialects.array.matmul import FusedMatmul
from tilec.dialects.array.nest import Nest
from tilec.dialects.array.schedule import NUM_WARPS, ONLINE, SCHEDULE, SWEEP, Variant
from tilec.dialects.func import Func, functions
from tilec.dialects.module import Level, levels_in
from tilec.driver.explain.topic import Entry, Section, Stages
from tilec.ir import Module
from tilec.passes import schedule_reductions
from tilec.passes.form_nests.policy import GpuPolicy
from tilec.passes.results_to_buffers import results_to_buffers

_USES = {
    "elementwise": "each program takes one tile",
    "two_pieces": "for rows that one block would pad much, or that need peeling to be aligned",
    "resident": "for rows that fit the registers, as column tiles if the axis is not contiguous",
    "persistent": "for rows that fit the registers, which a few programs take in turn",
    "split": "for few long rows, which several programs share",
    "looped": "for many long rows",
    "scanning": "each program walks along its rows, and carries each scan's total",
    "product": "each program sums one tile of a matrix product, and finishes it",
    "row_vector": "one program for each row",
    "scalar": "the fallback: one thread for each row",
}


def describe(stages: Stages) -> Entry:
    (function,) = stages.after("schedule-reductions") or [stages.written]
    if levels_in(function) != {Level.ARRAY}:
        return {}
    if function is stages.written and function.function_type.outputs:
        function = _with_stored_results(function)
    shapes = Shapes(function)
    entry: Entry = {
        "extents": {
            str(extent): [f"{function.args[number]}[{axis}]" for number, axis in extent.sources]
            for extent in shapes.extents
            if extent.size is None
        },
        "domains": [_domain(each) for each in reduction_domains(function, shapes)],
    }
    for planned in stages.after("form-launches"):
        entry["schedule"] = SCHEDULE.get(planned.attrs)
        entry["num_warps"] = list(NUM_WARPS.get(planned.attrs))
        shapes, policy = Shapes(planned), GpuPolicy(planned)
        entry["launches"] = [_launch(nest, shapes, policy) for nest in planned.find(Nest)]
    return entry


def _with_stored_results(function: Func) -> Func:
    """A copy that stores what it returns, as every route makes it do."""
    module = function.enclosing(Module)
    assert module is not None
    results_to_buffers(module := module.clone())
    return next(each for each in functions(module) if each.sym_name == function.sym_name)


def _as_lists(value: object) -> object:
    return [_as_lists(each) for each in value] if isinstance(value, tuple) else value


def _domain(domain: ReductionDomain) -> Entry:
    fields = {key: _as_lists(value) for key, value in schedule_reductions.describe(domain).items()}
    reason = {"reason": domain.rejection.message} if domain.rejection else {}
    return {"value": str(domain.result), "line": domain.op.loc.line} | fields | reason


def _launch(nest: Nest, shapes: Shapes, policy: GpuPolicy) -> Entry:
    reductions, space = nest.find(array.Reduce), IterationSpace.of_nest(nest, shapes)
    found = {Variant.PRODUCT: None} if nest.enclosing(FusedMatmul) else policy.verdicts(nest, space)
    return {
        "shape": spell_extents(space.shape),
        "axis": next(iter(space.reduced), None),
        "axes": list(space.reduced),
        "writes": [str(sink.buffer) for sink in nest.find(array.Sink)],
        "reductions": [
            {"value": str(op.result), "sweep": SWEEP.get(op.attrs), "online": ONLINE.get(op.attrs)}
            for op in reductions
        ],
        "variants": [variant.value for variant, why in found.items() if why is None],
        "rejected": {variant.value: why for variant, why in found.items() if why},
    }


def render(entry: Entry) -> list[Section]:
    sections = []
    if entry.get("domains"):
        sections.append(_render_domains(entry))
    for number, launch in enumerate(entry.get("launches", ())):
        axes = " and ".join(f"axis {each}" for each in launch["axes"])
        along = f"reduced along {axes}" if axes else "no reduction"
        lines = [f"{launch['shape']}, {along}; writes {', '.join(launch['writes'])}"]
        if launch["reductions"] and {"split", "looped", "scalar"} & set(launch["variants"]):
            lines.append(f"sweeps over a long row: {'; '.join(map(_sweep, launch['reductions']))}")
        if entry["num_warps"]:
            lines.append(f"warps: {', '.join(map(str, entry['num_warps']))}")
        rows = [(name, "yes", _USES[name]) for name in launch["variants"]]
        rows += [(name, "no", why) for name, why in launch["rejected"].items()]
        title = f"Launch {number}, {entry['schedule']} schedule"
        sections.append(Section(title, lines, ("variant", "printed", "why"), rows))
    return sections


def _sweep(reduction: Entry) -> str:
    if reduction["sweep"] is None:
        return f"{reduction['value']} down the columns, while writing"
    online = f", online by the {reduction['online']} rule" if reduction["online"] else ""
    return f"{reduction['value']} in sweep {reduction['sweep']}{online}"


def _render_domains(entry: Entry) -> Section:
    def shape(extents: Iterable[object]) -> str:
        return f"[{', '.join(map(str, extents))}]"

    domains = entry["domains"]
    lines = [" = ".join([name, *sources]) for name, sources in entry["extents"].items()]
    reasons = dict.fromkeys(each["reason"] for each in domains if "reason" in each)
    lines += [f"row-vector is not legal: {each}" for each in reasons] or ["row-vector is legal"]
    rows = [
        (
            each["value"],
            each["number"],
            each["kind"],
            f"{each['axis']} of {shape(each['input'])}",
            shape(each["parallel"]),
            len(each["broadcasts"]),
            ", ".join(f"{sink} {shape(extents)}" for sink, extents in each["outputs"]) or "nothing",
        )
        for each in domains
    ]
    columns = ("value", "domain", "kind", "axis", "parallel", "broadcasts", "reaches")
    return Section("Reduction domains", lines, columns, rows)
