"""Splits a function into phases, between which all the blocks wait for each other.

Within a phase, a block reads only those elements of a written buffer that it writes itself. That holds
if the buffer is always named in the same way. Through another view, or through a gather or a
scatter, an element may belong to any block, so such an access starts the next phase:

    mem.store %zeros, %sums                 phase 1
    mem.scatter_add %v, %sums[%ids]         phase 2
    mem.store (mem.load %sums), %y          phase 3

A matrix product with its epilogue is a phase too, because the cube cuts it in its own way.
Each phase computes its tensors anew from loads. A load that an earlier phase would spoil is first
saved in a temporary buffer.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product as pairs
from typing import Any

from tilec.analysis.dataflow import has_tensors, is_tensor, slice_of
from tilec.analysis.shapes import Shapes
from tilec.dialects import array, cf, scf
from tilec.dialects.array.matmul import FusedMatmul
from tilec.dialects.func import Func
from tilec.ir import Block, Builder, Op, Value
from tilec.ir.fields import mixed
from tilec.passes._extents import Extents
from tilec.passes.array_to_tile.elements import unsupported
from tilec.passes.array_to_tile.prepare import holds_sums
from tilec.passes.form_nests.grouping import host_ops
from tilec.passes.form_nests.spilling import Spiller

MemoryOp = array.Read | array.Sink


@dataclass
class Phase:
    #: Its stores, and the loops and branches that hold stores. They stand in one block.
    roots: list[Op] = field(default_factory=list)
    accesses: list[MemoryOp] = field(default_factory=list)
    #: The roots and all the ops on tensors that they need, in the order of the text.
    ops: list[Op] = field(default_factory=list)


def split_into_phases(function: Func) -> list[Phase]:
    """The phases in the order of the text. Control flow that holds several passes no tensors."""
    for product in function.find(FusedMatmul):
        _copy_strided_factors(product, Extents(function, Shapes(function)))
    hosts = host_ops(function, array.View | cf.Assert | FusedMatmul)
    spiller = Spiller(Extents(function, Shapes(function)))
    for op in reversed(function.body.walk()):
        if op in hosts and isinstance(op, scf.For | scf.If):
            spiller.route_results(op, dict.fromkeys(filter(is_tensor, op.results)))
    while True:
        splitter = _Splitter(function, hosts)
        phases = list(splitter.split(function.body))
        for phase in phases:
            splitter.complete(phase)
        if not splitter.spiller.changed:
            return phases


def _copy_strided_factors(product: FusedMatmul, extents: Extents) -> None:
    """The cube loads only rows whose elements follow each other."""
    for name in (name for name in ("lhs", "rhs") if last_step(getattr(product, name)) != 1):
        builder, factor = Builder.before(product), getattr(product, name)
        extents.shapes.include(load := builder.insert(array.Load(factor)))
        setattr(product, name, copy := extents.allocate(load.result, "factor"))
        builder.insert(array.Store(load.result, copy))


def last_step(buffer: Value[Any]) -> int | Value[Any] | None:
    """The stride of a buffer's last axis, or None if that is not known."""
    if not buffer.type.rank or buffer.type.shape[-1] == 1:
        return 1
    if not isinstance(view := buffer.owner, array.View):
        return buffer.type.layout.strides[-1] if buffer.type.layout else 1
    is_last = view.axes[-1] == view.buffer.type.rank - 1 and last_step(view.buffer) == 1
    return mixed(view, "steps")[-1] if is_last else None


def _are_parts(first: MemoryOp, second: MemoryOp) -> bool:
    """Whether two stores are parts of one that `compose-indices` has cut, and so do not overlap."""
    one, other = first.buffer.owner, second.buffer.owner
    return (
        first.loc == second.loc
        and type(first) is type(second) is array.Store
        and isinstance(one, array.View)
        and isinstance(other, array.View)
        and mixed(one, "offsets") != mixed(other, "offsets")
    )


def _clash(first: MemoryOp, second: MemoryOp) -> bool:
    """Whether the two may meet in an element that different blocks handle."""
    pair = first, second
    if array.whole(first.buffer) is not array.whole(second.buffer):
        return False
    if any(all(isinstance(op, kind) for op in pair) for kind in (array.Read, _ADDING)):
        return False
    is_indexed = any(isinstance(op, array.Fetch | array.ScatterAdd) for op in pair)
    return is_indexed or not (first.buffer is second.buffer or _are_parts(*pair))


_ADDING = array.AtomicAdd | array.ScatterAdd


def _inputs(op: Op) -> list[Value[Any]]:
    return [operand for each in op.walk() for operand in each.operands]


class _Splitter:
    """One round of splitting. It stops at its first rewrite, since that outdates what it knows."""

    def __init__(self, function: Func, hosts: set[Op]) -> None:
        self.hosts = hosts
        self.spiller = Spiller(Extents(function, Shapes(function)))
        self.order = {op: number for number, op in enumerate(function.body.walk())}
        self.sinks = function.find(array.Sink)
        #: The ops that a phase computes, as against the scalars and buffers that it is given.
        self.inner: set[Op] = set()
        for op in (op for op in self.order if op not in hosts):
            is_sums = isinstance(op, array.Alloc) and holds_sums(op.result)
            if is_sums or has_tensors(op) or any(each.owner in self.inner for each in op.operands):
                self.inner.add(op)

    def _accesses(self, root: Op) -> list[MemoryOp]:
        found = [op for op in root.walk() if isinstance(op, MemoryOp)]
        data = (each for each in _inputs(root) if is_tensor(each))
        owners = (each.owner for each in slice_of(data))
        return list(dict.fromkeys([*found, *(op for op in owners if isinstance(op, array.Read))]))

    def split(self, block: Block) -> Iterator[Phase]:
        phase = Phase()
        for op in [op for op in block if op.find(array.Sink)]:
            accesses = [] if op in self.hosts else self._accesses(op)
            self._separate(op, accesses)
            if self.spiller.changed:
                return
            is_host = op in self.hosts
            is_apart = is_host or any(isinstance(each, FusedMatmul) for each in (op, *phase.roots))
            if is_apart or any(_clash(*pair) for pair in pairs(phase.accesses, accesses)):
                yield from [phase] * bool(phase.roots)
                phase = Phase()
            if is_host:
                yield from (each for region in op.regions for each in self.split(region))
            else:
                phase.roots.append(op)
                phase.accesses += accesses
        yield from [phase] * bool(phase.roots)

    def _separate(self, root: Op, accesses: Sequence[MemoryOp]) -> None:
        """Separates accesses within one statement that different blocks could race on.

        Either the load is first saved to a temporary buffer, or the statement's regions are split
        into phases.
        """
        for first, second in pairs(accesses, repeat=2):
            if self.spiller.changed or not (
                isinstance(second, array.Sink) and _clash(first, second)
            ):
                continue
            if isinstance(first, array.Read) and not root.contains(first):
                self.spiller.cut_all(first.result)
            elif not isinstance(root, scf.For | scf.If):
                raise unsupported(
                    second, "it overwrites elements that the work after a product reads"
                )
            else:
                self.hosts.add(root)
                self.spiller.route_results(root, dict.fromkeys(filter(is_tensor, root.results)))
                self.spiller.changed = True

    def complete(self, phase: Phase) -> None:
        """Collects the ops that a phase needs. It stops early if it has to save a value to memory."""
        needed, pending = set(phase.roots), list(phase.roots)
        while pending and not self.spiller.changed:
            user = pending.pop()
            for value in _inputs(user):
                op = value.owner
                if (
                    not isinstance(op, Op)
                    or op in needed
                    or op not in self.inner
                    or user.contains(op)
                ):
                    continue
                if is_tensor(value) and (op.find(array.Sink) or self._is_spoiled(op, phase)):
                    self.spiller.cut_all(value)
                    return
                needed.add(op)
                pending.append(op)
        phase.ops = sorted(needed, key=self.order.__getitem__)

    def _is_spoiled(self, op: Op, phase: Phase) -> bool:
        """Whether another phase may overwrite what `op` reads, before this phase repeats that."""
        end = last = phase.roots[0]
        while (last := last.parent_op or op) is not op and not last.contains(op):
            end = last.walk()[-1] if isinstance(last, scf.For) else end
        read = {array.whole(each.buffer) for each in op.find(array.Read) if each in phase.accesses}
        return any(
            array.whole(sink.buffer) in read
            and self.order[op] < self.order[sink] <= self.order[end]
            and sink not in phase.accesses
            for sink in self.sinks
        )
