"""Chooses the layout of every value.

Values fall into webs, each with one spread. A web starts contiguous at its widest element. Where a
cast or a reduction could gain from another spread, the web's ops are priced under each candidate by
their own rules, and the cheapest wins.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from tilec.dialects import arith, scf
from tilec.dialects.func import Func
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import (
    LogicalType,
    VectorType,
    VmiOp,
    casts,
    lanes,
    masks,
    memory,
    reductions,
)
from tilec.ir import Block, Op, Value
from tilec.passes.vmi_to_vpto.lowering import VectorLowering, Web, is_remade
from tilec.passes.vmi_to_vpto.vectors import Spread

#: What an op in a loop weighs against one outside it.
_LOOP_WEIGHT = 8
#: The most lanes that may each get a register of their own.
_MAX_SLOTS = 8


def logical_values(op: Op) -> list[Value[Any]]:
    """The vectors and masks that an op uses or defines, its regions' arguments included."""
    arguments = (argument for region in op.regions for argument in region.args)
    every = (*op.operands, *op.results, *arguments)
    return [value for value in every if isinstance(value.type, LogicalType)]


def find_webs(ops: Sequence[Op]) -> dict[Value, Web]:
    webs: dict[Value, Web] = {}
    for op in ops:
        for value in logical_values(op):
            if value not in webs and not is_remade(value):
                webs[value] = Web([value])
    for op in ops:
        for tied in _ties(op):
            members = {webs[value]: None for value in tied if value in webs}
            largest = max(members, key=lambda web: len(web.values), default=None)
            for web in members:
                if largest and web is not largest:
                    largest.values += web.values
                    webs.update(dict.fromkeys(web.values, largest))
    for web in dict.fromkeys(webs.values()):
        widest = max(_sizes(web))
        compared = (v.owner.lhs.type.size for v in web.values if isinstance(v.owner, masks.Compare))
        web.spread, web.mask_size = Spread.contiguous(widest), next(compared, widest)
    return webs


def _ties(op: Op) -> Iterator[Sequence[Value]]:
    """Groups of values that should have one spread."""
    match op:
        case scf.For():
            yield from zip(op.inits, op.carried, scf.yielded(op.body), op.results, strict=True)
        case scf.If() if op.results:
            yield from zip(*map(scf.yielded, op.regions), op.results, strict=True)
        case vpto.StrictVecScope():
            yield from zip(op.operands, op.regions[0].args, strict=True)
        case casts.Bitcast() if op.source.type.size != op.result.type.size:
            pass
        case reductions.Reduce() | reductions.Histogram():
            yield [op.source, op.mask]
        case lanes.VSelR():
            yield [op.indices, op.result]
        case memory.Access() | casts.Bitcast() | arith.Select():
            yield logical_values(op)
        case VmiOp() if op.lanewise:
            yield logical_values(op)


def _sizes(web: Web) -> set[int]:
    sizes = {value.type.size for value in web.values if isinstance(value.type, VectorType)}
    return sizes or {web.values[0].type.size}


def choose_spreads(function: Func, lowering: VectorLowering) -> None:
    """Gives each web of values the spread that costs its ops least.

    Long vectors choose first, because the short ones that they reduce to cost less to move.
    """
    users: dict[Web, dict[Op, int]] = {}
    for op, weight in [(function, 1), *_weighted(function.body, 1)]:
        if not isinstance(op, scf.For | scf.If | scf.Yield | vpto.StrictVecScope):
            for value in logical_values(op):
                if value in lowering.webs:
                    users.setdefault(lowering.webs[value], {})[op] = weight

    def cost(web: Web, spread: Spread) -> float:
        web.spread = spread
        price = lowering.emit.price
        return sum(weight * price(partial(lowering.lower, op)) for op, weight in users[web].items())

    for web in sorted(users, key=lambda web: -web.values[0].type.lanes):
        candidates = _candidates(web, list(users[web]))
        if len(candidates) > 1:
            web.spread = min(candidates, key=partial(cost, web))


def _weighted(block: Block, weight: int) -> Iterator[tuple[Op, int]]:
    for op in block:
        yield op, weight
        for region in op.regions:
            yield from _weighted(region, weight * (_LOOP_WEIGHT if isinstance(op, scf.For) else 1))


def _candidates(web: Web, users: Sequence[Op]) -> list[Spread]:
    count, sizes, members = web.values[0].type.lanes, _sizes(web), set(web.values)
    reduces = [op for op in users if isinstance(op, reductions.Reduce)]
    is_annotated = any(value.type.layout for value in web.values)
    is_reduced = any(op.source in members for op in reduces)
    narrowest = 1 if is_reduced or is_annotated else min(sizes)
    widest = 4 if is_annotated else max(sizes)
    others = [Spread.contiguous(size) for size in (4, 2, 1) if narrowest <= size <= widest]
    is_grouped = is_annotated or any(op.result in members for op in reduces)
    if is_grouped and 1 < count <= _MAX_SLOTS:
        others.append(Spread(1))
    return list(dict.fromkeys([web.spread, *others]))
