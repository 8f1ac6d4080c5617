"""Adds the `pto.mem_bar`s that keep vector loads and stores in program order.

The chip keeps two accesses in order only if the later one needs a register that the earlier one
loaded. Afterwards every other pair that may share a byte, and of which one is a store, has a barrier
between, also from one iteration of a loop to a later one and from one scope or function to the next.
A barrier stands outside every loop that it does not have to be in.

    pto.vsts %scales, %p[%c0], %m          pto.vsts %scales, %p[%c0], %m
    scf.for %i ... {                 ->    pto.mem_bar "VST_VLD"
      %s = pto.vlds %p[%i]                 scf.for %i ... {
    }                                        %s = pto.vlds %p[%i]
                                           }
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from tilec.analysis.addresses import Addresses, callers_first
from tilec.analysis.footprints import (
    EVERYTHING,
    Footprint,
    footprint_of,
    reads_every_byte,
    writes_every_byte,
)
from tilec.analysis.lane_bounds import LaneBounds
from tilec.arch import Pipe
from tilec.dialects.func import Call, Func
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import Barrier, PtrType
from tilec.dialects.pto.vpto import HAZARDS, LOAD_STORE, STORE_LOAD, STORE_STORE
from tilec.dialects.scf import For, While
from tilec.ir import Block, Builder, Module, Op, Value

#: Past this many, the older half of a list of accesses is merged, which keeps the pass linear.
_MAX_ACCESSES = 48


@dataclass(frozen=True, eq=False)
class _BufferUse:
    footprint: Footprint
    #: Its place in the text. Of merged accesses, the last.
    position: int
    #: The load itself, if this stands for exactly one load.
    load: vpto.Access | None = None
    #: For a store: the loads whose registers it needs.
    needs: frozenset[_BufferUse] = frozenset()
    #: For a store in place: the position of the load of the same bytes that it needs. Earlier stores
    #: to these bytes come before that load, and so before this store.
    rewrites: int = -1

    @cached_property
    def extent(self) -> tuple[int, int]:
        """The first byte that it can touch, and the one after the last."""
        low, high = self.footprint.start.bounds
        return low, high + self.footprint.length


def _by_hazard() -> dict[str, list[_BufferUse]]:
    return {hazard: [] for hazard in HAZARDS}


@dataclass
class _Summary:
    """What a piece of code looks like from outside, for each hazard."""

    #: The accesses that no barrier parts from the code before it.
    exposed: dict[str, list[_BufferUse]] = field(default_factory=_by_hazard)
    #: The same, from the code after it.
    pending: dict[str, list[_BufferUse]] = field(default_factory=_by_hazard)
    #: The hazards for which every path through it has a barrier.
    fenced: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, access: _BufferUse, is_store: bool) -> _Summary:
        summary = cls()
        for hazard in (LOAD_STORE, STORE_STORE) if is_store else (STORE_LOAD,):
            summary.exposed[hazard].append(access)
        for hazard in (STORE_LOAD, STORE_STORE) if is_store else (LOAD_STORE,):
            summary.pending[hazard].append(access)
        return summary

    def append(self, later: _Summary) -> None:
        for hazard in HAZARDS:
            if hazard not in self.fenced:
                _extend(self.exposed[hazard], later.exposed[hazard])
            if hazard in later.fenced:
                self.pending[hazard] = []
            _extend(self.pending[hazard], later.pending[hazard])
        self.fenced |= later.fenced


def _extend(accesses: list[_BufferUse], more: list[_BufferUse]) -> None:
    accesses += more
    while len(accesses) > _MAX_ACCESSES:
        accesses[: _MAX_ACCESSES // 2] = _merged(accesses[: _MAX_ACCESSES // 2])


def _merged(accesses: list[_BufferUse]) -> list[_BufferUse]:
    """Fewer accesses that cover the same bytes or more.

    Neighbours are joined first. If that leaves too many, all are joined into one.
    """
    runs: dict[object, list[Footprint]] = {}
    for start, length in sorted(
        (each.footprint for each in accesses), key=lambda each: each.start[0]
    ):
        run = runs.setdefault(frozenset(start.terms.items()), [])
        if run and (distance := start.constant - run[-1].start.constant) <= run[-1].length:
            run[-1] = run[-1]._replace(length=max(run[-1].length, distance + length))
        else:
            run.append(Footprint(start, length))
    joined = [each for run in runs.values() for each in run]
    position = max(each.position for each in accesses)
    fewer = joined if 2 * len(joined) <= len(accesses) else [Footprint.hull(joined)]
    return [_BufferUse(each, position) for each in fewer]


class _Inserter:
    def __init__(self, module: Module) -> None:
        self._addresses = Addresses(module)
        self._lanes = LaneBounds(self._addresses)
        self._functions: dict[Func, _Summary] = {}
        #: The ops that are or hold a vector scope, or call a function that does.
        self._scoped: set[Op] = set()
        self._needs: dict[Value[Any], frozenset[_BufferUse]] = {}
        self._position = 0
        self.inserted: list[vpto.MemBar] = []

    def function(self, function: Func) -> None:
        summary = self._block(function.body)
        # What is unknown in the function differs from one call to the next.
        for accesses in (*summary.exposed.values(), *summary.pending.values()):
            accesses[:] = [_BufferUse(Footprint.hull([each.footprint]), 0) for each in accesses]
        self._functions[function] = summary

    def _block(self, block: Block) -> _Summary:
        parts, whole = [], _Summary()
        first = self._position + 1
        for op in block:
            if (own := self._op(op)) is not None:
                self._part(op, own, _conflicts(whole.pending, own))
                whole.append(own)
                _forget_rewritten(whole, op, own)
                parts.append((op, own))
            if op in self._scoped and block.parent:
                self._scoped.add(block.parent)
        loop = block.parent
        if not isinstance(loop, For) or self._addresses.trips(loop)[1] < 2:
            return whole
        carried, whole = whole.pending, _Summary()
        for op, own in parts:
            self._part(op, own, _conflicts(carried, own, loop, first) - whole.fenced)
            whole.append(own)
            _forget_rewritten(whole, op, own)
        return whole

    def _op(self, op: Op) -> _Summary | None:
        """Adds the barriers inside an op and returns its summary, or None if it touches no memory."""
        self._position += 1
        if isinstance(op, vpto.Instruction):
            return self._instruction(op)
        if isinstance(op, vpto.MemBar):
            return _Summary(fenced=set(op.hazards))
        if isinstance(op, Barrier) and op.pipe == Pipe.ALL:
            return _Summary(fenced=set(HAZARDS))
        if isinstance(op, Call):
            return self._call(op)
        if not op.regions:
            return None
        if isinstance(op, vpto.Scope):
            self._scoped.add(op)
        paths = [self._block(region) for region in op.regions]
        if isinstance(op, While) and any(any(path.pending.values()) for path in paths):
            raise op.error(
                "has vector code, so each of its regions must end with a barrier on PIPE_ALL"
            )
        may_skip = isinstance(op, For) and self._addresses.trips(op)[0] < 1
        summary = _Summary(
            fenced=set() if may_skip else set.intersection(*(p.fenced for p in paths))
        )
        for path in paths:
            for hazard in HAZARDS:
                _extend(summary.exposed[hazard], path.exposed[hazard])
                _extend(summary.pending[hazard], path.pending[hazard])
        return summary

    def _instruction(self, op: vpto.Instruction) -> _Summary | None:
        needs = frozenset[_BufferUse]().union(*(self._needs.get(each, ()) for each in op.operands))
        if len(needs) > _MAX_ACCESSES:
            needs = frozenset(sorted(needs, key=lambda each: each.position)[-_MAX_ACCESSES // 2 :])
        self._lanes.visit(op)
        summary = None
        if isinstance(op, vpto.Access):
            footprint = footprint_of(op, self._addresses, self._lanes)
            if op.is_store:
                sources = (each for each in needs if each.load and reads_every_byte(each.load))
                same = [each.position for each in sources if each.footprint.covers(footprint)]
                access = _BufferUse(footprint, self._position, None, needs, max(same, default=-1))
            else:
                access = _BufferUse(footprint, self._position, op)
            summary = _Summary.of(access, op.is_store)
            needs |= {access}
        if needs:
            registers = (each for each in op.results if not isinstance(each.type, PtrType))
            self._needs.update((each, needs) for each in registers)
        return summary

    def _call(self, op: Call) -> _Summary:
        if op.function in self._scoped:
            self._scoped.add(op)
        summary = _Summary()
        if (known := self._functions.get(op.function)) is not None:
            summary.append(known)
        # The call is recursive, so assume that it touches everything.
        elif not op.function.is_declaration:
            for is_store in (False, True):
                summary.append(_Summary.of(_BufferUse(EVERYTHING, 0), is_store))
        for accesses in summary.pending.values():
            accesses[:] = [replace(each, position=self._position) for each in accesses]
        return summary

    def _part(self, op: Op, own: _Summary, hazards: set[str]) -> None:
        """Puts a barrier for these hazards ahead of `op`, and adds it to the op's summary `own`."""
        if not hazards:
            return
        barrier = vpto.MemBar(kind="VV_ALL" if len(hazards) > 1 else min(hazards), loc=op.loc)
        builder = Builder.before(op)
        if op in self._scoped:
            scope = op if isinstance(op, vpto.Scope) else builder.insert(vpto.VecScope())
            builder = Builder.at_start(scope.body)
        self.inserted.append(builder.insert(barrier))
        own.fenced.update(barrier.hazards)
        own.exposed.update((hazard, []) for hazard in barrier.hazards)


def _conflicts(
    pending: dict[str, list[_BufferUse]], later: _Summary, across: For | None = None, first: int = 0
) -> set[str]:
    """The hazards between earlier accesses and later code. With `across`, the earlier ones are those
    of an earlier iteration of that loop, whose body starts at the position `first`."""

    def is_ordered(earlier: _BufferUse, access: _BufferUse, hazard: str) -> bool:
        if hazard == STORE_STORE and access.rewrites >= (first if across else earlier.position):
            return True
        return across is None and earlier in access.needs

    def clashes(hazard: str) -> Iterable[bool]:
        for access in later.exposed[hazard]:
            start, end = access.extent
            for earlier in pending[hazard]:
                is_near = earlier.extent[0] < end and start < earlier.extent[1]
                if is_near and not is_ordered(earlier, access, hazard):
                    yield earlier.footprint.may_meet(access.footprint, across)

    return {hazard for hazard in HAZARDS if any(clashes(hazard))}


def _forget_rewritten(summary: _Summary, op: Op, own: _Summary) -> None:
    """Forgets the loads whose bytes `op` overwrites with a result that depends on them.

    A later store to those bytes is ordered after `op`, and so after the loads too.
    """
    if isinstance(op, vpto.Access) and writes_every_byte(op):
        (store,) = own.pending[STORE_STORE]
        summary.pending[LOAD_STORE] = [
            load
            for load in summary.pending[LOAD_STORE]
            if not (load in store.needs and store.footprint.covers(load.footprint))
        ]


def insert_mem_bars(module: Module) -> list[vpto.MemBar]:
    """Returns the barriers that it added."""
    inserter = _Inserter(module)
    for function in reversed(callers_first(module)):
        inserter.function(function)
    return inserter.inserted
