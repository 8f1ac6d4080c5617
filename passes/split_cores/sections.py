"""Makes each core's program: a copy of the sequential one, with only what that core needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from tilec.dialects import arith, scf, tile
from tilec.dialects.func import Func
from tilec.dialects.pto.cores import CubeSection, VectorSection
from tilec.dialects.pto.tiles import GetSubblockIdx
from tilec.ir import Block, Builder, Op, Value
from tilec.ir.types import index
from tilec.passes._tile_lowering import Indices
from tilec.passes.form_nests.spilling import keep_results
from tilec.passes.split_cores.channels import finish_vector_side
from tilec.passes.split_cores.lanes import Halves
from tilec.passes.split_cores.sides import CUBE, VECTOR, allocate, side_of


def form_sections(function: Func, halves: Halves | None) -> None:
    *program, end = function.body
    if end.operands:
        raise end.error("returns values, which a function for both kinds of core cannot")
    cube, vector = (Builder.before(end).insert(kind()) for kind in (CubeSection, VectorSection))
    _copy(program, cube.body)
    _keep(cube.body, lambda op: _is_work_of(CUBE, op), CUBE)
    for op in program:
        vector.body.insert(op)
    indices, ops = Indices(function), vector.body.walk()
    indices.builder = Builder.at_start(vector.body)
    number = indices.builder.value(GetSubblockIdx(), "lane")
    lane = indices.builder.value(arith.IndexCast(number, result=index), "lane")
    if halves is not None:
        halves.halve([op for op in ops if side_of(op) == VECTOR], lane, indices)
    finish_vector_side(ops, halves, lane, indices)
    if halves is None:
        _give_all_to_first_lane(vector.body, lane, indices)
    _keep(vector.body, lambda op: _is_work_of(VECTOR, op), VECTOR)


def _copy(ops: Iterable[Op], block: Block) -> None:
    mapping: dict[Value[Any], Value[Any]] = {}
    builder = Builder.at_end(block)
    for op in ops:
        builder.insert(op.clone(mapping))


def _is_work_of(side: str, op: Op) -> bool:
    """Whether that kind of core must run an op, whatever becomes of its results."""
    is_for_results = op.results or op.regions or op.terminator
    return not is_for_results and side_of(op) in (side, "")


def _give_all_to_first_lane(body: Block, lane: Value[Any], indices: Indices) -> None:
    """Puts the vector work under a branch that only the first lane takes.

    The second lane still takes its turn on each channel, because the cube's signals reach both.
    """
    program = list(body)[2:]
    indices.builder = Builder.at_end(body)
    is_first = indices.less(lane, 1)
    assert isinstance(is_first, Value)
    branch = indices.builder.insert(scf.If.build(is_first, with_else=True))
    _copy(program, branch.otherwise)
    for op in program:
        Builder.at_end(branch.then).insert(op)
    turns: set[Op] = set()
    for op in branch.otherwise.walk():
        if isinstance(op, tile.ChannelOp) and not op.is_on_cube:
            op.share = "none"
        if isinstance(op, tile.ChannelOp | tile.Meet) and _is_work_of(VECTOR, op):
            turns.add(op)
        if isinstance(op, tile.Send) and not op.is_on_cube:
            builder, type = Builder.before(op), op.buffer.type
            op.buffer = allocate(builder, type, op.buffer, "unused")
            turns.add(builder.insert(tile.Fill(indices.constant(0, type.element), dst=op.buffer)))
    _keep(branch.otherwise, turns.__contains__, VECTOR)


def _keep(block: Block, is_work: Callable[[Op], bool], side: str) -> None:
    """Erases all but the work, and the values and the control flow that it needs."""
    ops = block.walk()
    inside, needed = set(ops), set[Op | Value[Any]]()
    pending: list[tuple[Op | Value[Any], Op]] = [(op, op) for op in ops if is_work(op)]
    while pending:
        item, work = pending.pop()
        if item in needed or (isinstance(item, Op) and item not in inside):
            continue
        needed.add(item)
        if isinstance(item, Op) and side_of(item) not in (side, ""):
            error = work.error(
                f"runs on the {side} core, but depends on a value that only the other kind can "
                "read; take it from global memory that the kernel does not write"
            )
            raise error.note(item.loc, "the value is read here")
        pending += [(each, work) for each in _inputs(item)]
    for op in reversed(ops):
        if op not in needed and not op.terminator:
            for each in op.walk():
                each.set_operands(())
        elif isinstance(op, scf.For | scf.If):
            keep_results(op, [each for each in op.results if each in needed])
    for op in reversed(ops):
        if op not in needed and not op.terminator:
            op.erase()


def _inputs(item: Op | Value[Any]) -> list[Op | Value[Any]]:
    """What must be there for an op to run, or for a value to be known."""
    if isinstance(item, Op):
        around = [item.parent_op] if item.parent_op else []
        if isinstance(item, scf.For):
            return [*around, item.lower, item.upper, item.step]
        ends = [] if isinstance(item, scf.If) else [each.last for each in item.regions if each.last]
        return [*around, *item.operands, *ends]
    op = item.owner if isinstance(item.owner, Op) else item.owner.parent
    assert op is not None
    number = item.index - (item.owner is not op)
    if not isinstance(op, scf.For | scf.If) or number < 0:
        return [op]
    inits = [op.inits[number]] if isinstance(op, scf.For) else []
    return [op, op.results[number], *inits, *(scf.yielded(each)[number] for each in op.regions)]
