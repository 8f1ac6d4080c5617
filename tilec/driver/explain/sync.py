"""The flags and barriers of the lowered function, with the ops that each flag stands between."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from tilec.analysis.effects import Effects
from tilec.arch import Pipe
from tilec.dialects.interfaces import PipeOp, root_of
from tilec.dialects.pto.common import Barrier, Flag, FlagOp, SetFlag
from tilec.dialects.scf import For
from tilec.driver.explain.topic import Entry, Section, Stages
from tilec.ir import READ, Op
from tilec.ir.diagnostics import count

_MAX_ROWS = 40


def describe(stages: Stages) -> Entry:
    if not stages.after("insert-sync"):
        return {}
    function = stages.lowered
    effects, flags = Effects(function), []
    for setter, waiter, is_carried in _pairs(function.find(FlagOp)):
        source, destination, event = waiter.flag
        earlier = _neighbour(setter, source, forward=False)
        later = _neighbour(waiter, destination, forward=True)
        flags.append(
            {
                "from": source.value,
                "to": destination.value,
                "id": event,
                "after": {"op": earlier.name, "line": earlier.loc.line},
                "before": {"op": later.name, "line": later.loc.line},
                "next_iteration": is_carried,
                "guards": _shared(effects, earlier, later),
            }
        )
    barriers = Counter(op.pipe for op in function.find(Barrier))
    return {"sync": {"flag_pairs": len(flags), "flags": flags, "barriers": dict(barriers)}}


def _pairs(ops: list[FlagOp]) -> Iterator[tuple[FlagOp, FlagOp, bool]]:
    """Each wait with its set, and whether that is in the iteration before. The set ahead of such a
    loop and the wait behind it belong to the same pair."""
    last_in_loop = {(op.flag, op.enclosing(For)): op for op in ops if isinstance(op, SetFlag)}
    latest: dict[Flag, FlagOp] = {}
    carried: set[FlagOp] = set()
    for op in ops:
        if isinstance(op, SetFlag):
            latest[op.flag] = op
            continue
        setter, loop = latest.get(op.flag), op.enclosing(For)
        wrapping = last_in_loop.get((op.flag, loop))
        if loop and wrapping and not loop.contains(setter):
            carried.add(wrapping)
            yield wrapping, op, True
        elif setter and setter not in carried:
            yield setter, op, False


def _neighbour(sync: FlagOp, pipe: Pipe, *, forward: bool) -> Op:
    """The nearest op on that pipe in the same block or inside it, or else `sync` itself."""
    op: Op | None = sync
    while op is not None:
        if found := [each for each in op.find(PipeOp) if each.runs_on() is pipe]:
            nearest = found[0 if forward else -1]
            return (nearest.parent_op and nearest.parent_op.enclosing(PipeOp)) or nearest
        op = op.next if forward else op.prev
    return sync


def _shared(effects: Effects, earlier: Op, later: Op) -> list[str]:
    """The buffers of the later op over whose bytes the two conflict."""
    if not (isinstance(earlier, PipeOp) and isinstance(later, PipeOp)):
        return []
    buffers = [
        root_of(second.operand)
        for second in effects.accesses[later]
        for first in effects.accesses[earlier]
        if second.operand
        and first.extent in second.extent.overlapping
        and not (first.effect is READ and second.effect is READ)
    ]
    return list(dict.fromkeys(str(each) for each in buffers if each.name or each.hint))


def render(entry: Entry) -> list[Section]:
    sync = entry.get("sync")
    if sync is None:
        return []
    barriers = [
        f"{count(number, 'barrier')} on {pipe}" for pipe, number in sync["barriers"].items()
    ]
    lines = [", ".join([count(sync["flag_pairs"], "flag pair"), *barriers]) + "."]
    if len(sync["flags"]) > _MAX_ROWS:
        lines.append(f"The first {_MAX_ROWS} pairs; --json has them all.")

    def place(op: Entry) -> str:
        return f"{op['op']}, line {op['line']}"

    rows = [
        (
            f"{flag['from']} -> {flag['to']}".replace("PIPE_", ""),
            flag["id"],
            place(flag["after"]),
            place(flag["before"]) + (", next iteration" if flag["next_iteration"] else ""),
            ", ".join(flag["guards"]),
        )
        for flag in sync["flags"][:_MAX_ROWS]
    ]
    columns = ("Pipes", "Id", "Set after", "Waited for before", "Guards") if rows else ()
    return [Section("Sync", lines, columns, rows)]
