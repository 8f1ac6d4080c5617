"""Cuts an ATen graph into regions, each of which becomes one array function.

A region holds what can be computed between two library calls. How many kernels that takes is for
the passes to say. This file only decides which tensors exist in memory between regions:

- A tensor that a library call reads, or that the graph returns, is a *root*, and is stored.
- A region starts at the first root that is still missing, and takes in the later roots that can
  be computed by then from much the same data.
- Another tensor that a later region needs is stored only if that is cheaper than computing it again.
"""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Graph, Node

from tilec.frontends.torch.importer import example, rule_for

aten = torch.ops.aten

#: Views that only add, drop or stretch axes of 1. A kernel gains from seeing them.
_BROADCASTS = {aten.alias, aten.expand, aten.squeeze, aten.unsqueeze}
#: Views that the host makes for free of a tensor in memory, and a kernel of one that it computes.
_VIEWS = _BROADCASTS | {aten.permute, aten.t, aten.slice, aten.select, aten._unsafe_view}
#: Each has launches of its own, which would all compute an earlier region's values again.
_SCATTERS = {aten.index_put, aten.scatter_add}
#: A region takes in no more roots once it has so many nodes, or so many roots.
_MAX_NODES, _MAX_ROOTS = 256, 16


@dataclass
class Region:
    #: In the order of the graph. Other regions may compute some of them too.
    nodes: list[Node]
    inputs: list[Node]
    #: The nodes whose tensors it stores. A `copy_` stores to the input that it names.
    outputs: list[Node]


def packet_of(node: Node) -> Any:
    return getattr(node.target, "overloadpacket", None)


def is_view(node: Node) -> bool:
    return node.target is aten.view.default or packet_of(node) in _VIEWS


def is_update(node: Node) -> bool:
    """Whether it writes to an input of the graph."""
    return node.target is aten.copy_.default


def hint(size: Any) -> int:
    """The value that a size had during tracing."""
    return int(size if isinstance(size, int) else size.node.hint or 1)


def _count(node: Node) -> int:
    found = example(node)
    return hint(found.numel()) if isinstance(found, torch.Tensor) else 0


def _bytes(node: Node) -> int:
    return _count(node) and _count(node) * int(example(node).element_size())


def _device(node: Node) -> Any:
    return example(node).device


def plan(graph: Graph, fusible: Collection[Node]) -> list[Node | Region]:
    """The steps of a graph in order: regions, and the nodes that are not `fusible`."""
    return _Planner(graph, fusible).steps()


def base_of(node: Node, fusible: Collection[Node]) -> Node:
    """The tensor that a node is a view of, or the node itself."""
    while node in fusible and is_view(node):
        node = node.args[0]
    return node


class _Planner:
    def __init__(self, graph: Graph, fusible: Collection[Node]) -> None:
        self._fusible = fusible
        self._position = {node: number for number, node in enumerate(graph.nodes)}
        self._stored = {node for node in graph.nodes if node not in fusible}
        #: The fusible nodes that no later region needs to compute.
        self._finished: set[Node] = set()
        self._updated = {node.args[0] for node in graph.nodes if is_update(node)}
        self._roots = {node for node in fusible if is_update(node)}
        #: For each node, the position of the last node that must have run before its region starts.
        self._ready: dict[Node, int] = {}
        for node, position in self._position.items():
            if node in fusible:
                self._ready[node] = max((self._ready[n] for n in self._needs(node)), default=-1)
                if packet_of(node) in _SCATTERS:
                    self._ready[node] = position - 1
            else:
                self._ready[node] = position
                self._roots.update(base_of(each, fusible) for each in node.all_input_nodes)

    def steps(self) -> list[Node | Region]:
        steps: list[Node | Region] = []
        waiting = sorted(self._roots - self._stored, key=self._ready.__getitem__, reverse=True)
        ready: list[Node] = []
        for node, position in self._position.items():
            if node not in self._fusible:
                steps.append(node)
            elif node in self._roots and node not in self._stored:
                while waiting and self._ready[waiting[-1]] < position:
                    ready.append(waiting.pop())
                ready = self._ordered(each for each in ready if each not in self._stored)
                steps.append(self._region(node, ready))
        return steps

    def _ordered(self, nodes: Iterable[Node]) -> list[Node]:
        return sorted(nodes, key=self._position.__getitem__)

    def _needs(self, node: Node) -> list[Node]:
        """What must be computed first. Sizes are not: they follow from the graph's inputs."""
        needs = [
            each for each in node.all_input_nodes if not isinstance(example(each), torch.SymInt)
        ]
        readers = node.args[0].users if is_update(node) else ()
        return needs + [each for each in readers if each is not node and each not in self._finished]

    def _is_input(self, node: Node) -> bool:
        is_host_view = is_view(node) and packet_of(node) not in _BROADCASTS
        return (base_of(node, self._fusible) if is_host_view else node) in self._stored

    def _slice(self, root: Node) -> set[Node]:
        """The nodes that compute a root, and the tensors in memory that they start from."""
        found, pending = {root}, [root]
        while pending:
            if not self._is_input(node := pending.pop()):
                parts = [] if isinstance(example(node), torch.Tensor) else node.users
                more = {*self._needs(node), *parts} - found
                found |= more
                pending += more
        return found

    def _region(self, root: Node, candidates: list[Node]) -> Region:
        held, roots = self._slice(root), 1
        for candidate in candidates:
            if len(held) >= _MAX_NODES or roots >= _MAX_ROOTS:
                break
            is_open = candidate not in held and _device(candidate) == _device(root)
            if is_open and self._belongs(more := self._slice(candidate), held):
                held, roots = held | more, roots + 1
        nodes = self._ordered(each for each in held if not self._is_input(each))
        inputs = {each for node in nodes for each in node.all_input_nodes} & held - set(nodes)
        outputs = self._choose_outputs(nodes)
        return Region(nodes, self._ordered(inputs), self._ordered(outputs))

    def _belongs(self, more: set[Node], held: set[Node]) -> bool:
        """Whether a good part of what `more` reads is at hand, or both are just single numbers."""
        bases = [{base_of(each, self._fusible) for each in part} for part in (more, held)]
        shared, largest = bases[0] & bases[1], max(map(_count, bases[0]))
        if largest == 1 == max(map(_count, held)):
            return True
        return any(4 * _count(each) >= largest or self._is_costly(each) for each in shared)

    def _is_costly(self, node: Node) -> bool:
        if node in self._stored:
            return False
        found = None if node.target is operator.getitem else rule_for(node.target)
        return found is None or not found.is_cheap

    def _choose_outputs(self, nodes: list[Node]) -> set[Node]:
        inside, outputs = set(nodes), self._roots.intersection(nodes)
        self._stored |= outputs
        later = {
            base_of(node, self._fusible)
            for node in nodes
            if any(user not in inside and user not in self._finished for user in node.users)
        }
        for node in self._ordered(later - self._stored):
            sources = self._sources(node)
            cost = sum(_bytes(each) * (1 if each in self._stored else 2) for each in sources)
            is_stale = not self._updated.isdisjoint(sources)
            more = {node} if is_stale or cost >= 2 * _bytes(node) else sources - self._stored
            outputs |= more
            self._stored |= more
        for node in reversed(nodes):
            if node in self._stored or self._finished.issuperset(node.users):
                self._finished.add(node)
        return outputs

    def _sources(self, node: Node) -> set[Node]:
        """The tensors that would have to be in memory for a node to be computed again cheaply."""
        sources, seen, pending = set(), {node}, [node]
        while pending:
            node = pending.pop()
            if node in self._stored or self._is_costly(node):
                sources.add(node)
            else:
                pending += set(self._needs(node)) - seen
                seen.update(pending)
        return sources
