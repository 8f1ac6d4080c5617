"""Records each reduction's domain, and chooses the function's Triton schedule.

It adds attributes and changes no op, so what other targets print stays the same.

    %max = array.max %v {array.domain = {axis = 1, extent = "n1", parallel = ["n0"], ...}, axis = -1}

| `schedule`   | The domain is legal        | It is not                                          |
|--------------|----------------------------|----------------------------------------------------|
| `auto`       | One launch                 | Several launches, which `form-nests` cuts apart    |
| `row-vector` | One program for each row   | The scalar fallback with a warning, or an error    |
| `scalar`     | The scalar fallback        | The scalar fallback                                |
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tilec.analysis.reductions import ReductionDomain, reduction_domains
from tilec.analysis.shapes import Extent, spell_extents
from tilec.dialects.array.schedule import DOMAIN, NUM_WARPS, SCHEDULE, Schedule
from tilec.dialects.func import Func
from tilec.dialects.module import Level, levels_in
from tilec.ir import UNKNOWN, Attr, CompileError, function_pass
from tilec.ir.diagnostics import one_of
from tilec.passes.form_nests.outlining import dissolve_nests

#: What row-vector tunes over, best guess first.
WARP_CANDIDATES = (4, 8, 1)
_LEGAL_WARPS = (1, 2, 4, 8, 16, 32)


@function_pass("schedule-reductions")
def schedule_reductions(
    function: Func,
    *,
    schedule: str = "auto",
    num_warps: int | None = None,
    max_num_configs: int | None = None,
) -> None:
    """Writes each reduction's domain into the IR, and chooses the function's Triton schedule.

    `schedule` is `auto`, `row-vector` or `scalar`. Row-vector tunes over the first
    `max-num-configs` of 4, 8 and 1 warps. Under any schedule, `num-warps` fixes the number.
    """
    _check_options(schedule, num_warps, max_num_configs)
    if levels_in(function) != {Level.ARRAY}:
        return
    if SCHEDULE.get(function.attrs) not in (None, schedule):
        dissolve_nests(function)  # They were formed for the other schedule.
    domains = reduction_domains(function)
    for domain in domains:
        DOMAIN.set(domain.op.attrs, describe(domain))
    if schedule == Schedule.ROW_VECTOR and _falls_back(domains):
        schedule = Schedule.SCALAR.value
    SCHEDULE.set(function.attrs, schedule)
    tuned = WARP_CANDIDATES[:max_num_configs] if schedule == Schedule.ROW_VECTOR else None
    NUM_WARPS.set(function.attrs, tuned if num_warps is None else (num_warps,))


def _check_options(schedule: str, num_warps: int | None, max_num_configs: int | None) -> None:
    if schedule not in list(Schedule):
        raise CompileError(UNKNOWN, f"the schedule must be {one_of(Schedule)}, not '{schedule}'")
    if num_warps not in (None, *_LEGAL_WARPS):
        raise CompileError(UNKNOWN, f"num-warps must be {one_of(_LEGAL_WARPS)}, not {num_warps}")
    if max_num_configs is not None and max_num_configs < 1:
        raise CompileError(UNKNOWN, f"max-num-configs must be at least 1, not {max_num_configs}")


def describe(domain: ReductionDomain) -> dict[str, Attr]:
    """The domain as an attribute. An extent is a number, or the name of a class of `?`."""

    def shape(extents: Iterable[Extent]) -> tuple[int | str, ...]:
        return tuple(str(each) if each.size is None else each.size for each in extents)

    outputs = sorted(domain.outputs, key=lambda each: (each.sink, spell_extents(each.shape)))
    described: dict[str, Attr] = {
        "number": domain.number,
        "kind": domain.kind,
        "axis": domain.axis,
        "input": shape(domain.input_shape),
        "result": shape(domain.result_shape),
        "parallel": shape(domain.parallel_shape),
        "extent": shape([domain.extent])[0],
        "scope": tuple(op.name for op in domain.scope),
        "peers": len(domain.members) - 1,
        "broadcasts": tuple(sorted(op.indexing().repeated() for op in domain.broadcasts)),
        "outputs": tuple((each.sink, shape(each.shape)) for each in outputs),
        "row_vector": domain.is_row_vector_legal,
    }
    if domain.rejection:
        described |= {"rejection": domain.rejection.code}
    return described


def _falls_back(domains: Sequence[ReductionDomain]) -> bool:
    """Warns if row-vector is not legal, and fails if no one loop nest gives the outputs either."""
    rejection = next((each.rejection for each in domains if each.rejection), None)
    if rejection is None:
        return False
    problem = f"rules out the row-vector schedule: {rejection.message}"
    if rejection.code in ("consumer", "layout"):
        raise rejection.op.error(problem)
    shapes = {spell_extents(each.shape) for domain in domains for each in domain.outputs}
    if len(shapes) > 1 and rejection.code != "extent":
        raise rejection.op.error(problem).note(
            rejection.op.loc,
            f"the scalar fallback needs one output domain, not {' and '.join(sorted(shapes))}; "
            "the auto schedule splits the function into several launches",
        )
    rejection.op.warn(f"{problem}; using the scalar fallback, which is slow")
    return True
