"""Moves lanes between registers in any way that is known at compile time.

A tree of `vintlv` or of `vdintlv` serves where one exists and is cheaper. Otherwise each source
register's lanes are put in place by `vdup` or `vselr`, and the pieces are merged by `vsel`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi.types import Place
from tilec.passes.vmi_to_vpto.constants import log2
from tilec.passes.vmi_to_vpto.emitter import Register, RegisterBuilder

#: For some lanes of one register, where each comes from.
Wanted = dict[int, Place]


class _ShuffleStep(NamedTuple):
    instruction: type[vpto.Instruction]
    operands: tuple[_Plan, ...]
    #: Which result of a shuffle, the indices of a `vselr`, or the mask of a `vsel`.
    detail: Any = None


#: A source register's number, or an instruction on other plans.
_Plan = int | _ShuffleStep


def arrange(
    emit: RegisterBuilder, registers: Sequence[Register], moves: Iterable[tuple[Place, Place]]
) -> list[Register]:
    """New registers, by pairs of a place in them and the place in `registers` that it copies.
    Their other lanes hold anything."""
    element = registers[0].type.element
    made: dict[_Plan, Register] = dict(enumerate(registers))

    def build(plan: _Plan) -> Register:
        if plan not in made:
            assert isinstance(plan, _ShuffleStep)
            operands = [build(operand) for operand in plan.operands]
            if plan.instruction is vpto.Vdup:
                made[plan] = emit.apply(vpto.Vdup, *operands, **_lowest_of(operands[0]))
            elif plan.instruction is vpto.Vselr:
                indices = emit.numbers(vpto.bits_of(element), plan.detail)
                made[plan] = emit.op(vpto.Vselr, *operands, indices)
            elif plan.instruction is vpto.Vsel:
                made[plan] = emit.select(emit.mask(element.size, plan.detail), *operands)
            else:
                made[plan] = emit.ops(plan.instruction, *operands)[plan.detail]
        return made[plan]

    return [build(plan) for plan in _plan(tuple(moves), registers[0].type.lanes)]


def _lowest_of(register: Register) -> dict[str, Any]:
    return {"position": "LOWEST", "result": register.type}


@lru_cache(maxsize=512)
def _plan(moves: tuple[tuple[Place, Place], ...], lanes: int) -> Sequence[_Plan]:
    targets: list[Wanted] = [{} for _ in range(max(moves)[0][0] + 1)]
    for (register, lane), source in moves:
        targets[register][lane] = source
    pieced = [_from_pieces(wanted, lanes) for wanted in targets]
    if all(isinstance(plan, int) for plan in pieced):
        return pieced
    trees = [_as_tree(wanted, lanes) for wanted in targets]
    mixed = [piece if tree is None else tree for tree, piece in zip(trees, pieced, strict=True)]
    return min(mixed, pieced, key=_slots)


def _slots(plans: Sequence[_Plan]) -> int:
    steps: set[_ShuffleStep] = set()
    pending = list(plans)
    while pending:
        plan = pending.pop()
        if isinstance(plan, _ShuffleStep):
            # One shuffle gives both of its results, so count it once.
            step = plan._replace(detail=None) if isinstance(plan.detail, int) else plan
            if step not in steps:
                steps.add(step)
                pending += plan.operands
    return sum(step.instruction.slots_for() for step in steps)


def _from_pieces(wanted: Wanted, lanes: int) -> _Plan:
    by_source: dict[int, dict[int, int]] = {}
    for lane, (register, source_lane) in sorted(wanted.items()):
        by_source.setdefault(register, {})[lane] = source_lane
    pieces: list[tuple[_Plan, set[int]]] = []
    for register, picks in by_source.items():
        piece: _Plan = register
        if any(lane != source_lane for lane, source_lane in picks.items()):
            indices = tuple(map(picks.get, range(lanes)))
            is_first = not any(picks.values())
            piece = (
                _ShuffleStep(vpto.Vdup, (piece,))
                if is_first
                else _ShuffleStep(vpto.Vselr, (piece,), indices)
            )
        pieces.append((piece, set(picks)))
    return _merged(pieces, lanes)[0] if pieces else 0


def _merged(pieces: Sequence[tuple[_Plan, set[int]]], lanes: int) -> tuple[_Plan, set[int]]:
    if len(pieces) == 1:
        return pieces[0]
    middle = len(pieces) // 2
    (first, ours), (second, theirs) = (
        _merged(p, lanes) for p in (pieces[:middle], pieces[middle:])
    )
    active = range(min(theirs)) if max(ours) < min(theirs) else ours
    mask = tuple(lane in active for lane in range(lanes))
    return _ShuffleStep(vpto.Vsel, (first, second), mask), ours | theirs


def _as_tree(wanted: Wanted, lanes: int) -> _Plan | None:
    for depth in range(log2(lanes) + 1) if wanted else ():
        for instruction in (vpto.Vintlv, vpto.Vdintlv):
            if (plan := _tree(instruction, wanted, lanes, depth)) is not None:
                return plan
    return None


def _tree(instruction: type[vpto.Shuffle], wanted: Wanted, lanes: int, depth: int) -> _Plan | None:
    """`wanted` as exactly `depth` levels of one shuffle. Any one lane tells which result it is."""
    register, source_lane = next(iter(wanted.values()))
    if depth == 0:
        is_in_place = all(source == (register, lane) for lane, source in wanted.items())
        return register if is_in_place else None
    sides: tuple[Wanted, Wanted] = {}, {}
    if instruction is vpto.Vintlv:
        result = source_lane // (lanes >> depth) & 1
        for lane, source in wanted.items():
            sides[lane & 1][(result * lanes + lane) // 2] = source
    else:
        result = source_lane >> (depth - 1) & 1
        for lane, source in wanted.items():
            side, place = divmod(2 * lane + result, lanes)
            sides[side][place] = source
    operands = []
    for side_wanted in filter(None, sides):
        if (operand := _tree(instruction, side_wanted, lanes, depth - 1)) is None:
            return None
        operands.append(operand)
    return _ShuffleStep(instruction, (operands[0], operands[-1]), result)
