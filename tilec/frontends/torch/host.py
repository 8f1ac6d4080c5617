"""Prints the Python function that runs a graph's steps: library calls, kernels and views.

A training step of a small model is bound by this code, so it does no more than it must: a chain of
views is one call, and each tensor is dropped after its last use.
"""

from __future__ import annotations

import linecache
import math
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

import sympy
import torch
from torch.fx import GraphModule, Node
from torch.utils._sympy.printers import PythonPrinter

from tilec.frontends.torch.cache import digest
from tilec.frontends.torch.importer import example, expression
from tilec.frontends.torch.regions import base_of
from tilec.frontends.torch.shortcut import allocator

aten, guards = torch.ops.aten, torch._C._dynamo.guards

#: These take a few microseconds less than the same calls through `torch.ops`.
_DIRECT = {
    getattr(aten, name).default: getattr(torch, name)
    for name in ("mm", "addmm", "bmm", "convolution")
}


def _restrided(tensor: Any, strides: tuple[int, ...]) -> Any:
    """A library may lay out its result otherwise than tracing foresaw, and views rely on that."""
    pairs = zip(tensor.shape, tensor.stride(), strides, strict=True)
    if all(size < 2 or have == want for size, have, want in pairs):
        return tensor
    shape = [
        size if step else min(size, 1) for size, step in zip(tensor.shape, strides, strict=True)
    ]
    copy = tensor.new_empty_strided(shape, strides).copy_(tensor[tuple(map(slice, shape))])
    return copy.expand(tensor.shape)


class Host:
    """Collects the statements of one graph. `fusible` has the views that it may merge."""

    def __init__(self, module: GraphModule, fusible: Collection[Node]) -> None:
        self._module, self._fusible = module, fusible
        self._globals: dict[str, Any] = {
            "math": math,
            "torch": torch,
            "view": guards._reinterpret_tensor,
            "restrided": _restrided,
        }
        #: Each statement, with the variables that it uses or sets.
        self._lines: list[tuple[str, list[str]]] = []
        self._used: list[str] = []
        self._names: dict[Node, str] = {}
        #: The tensors that are known to have the strides that tracing saw.
        self._laid_out: set[Node] = set()
        #: The variable that holds each symbolic size of the inputs.
        self._sizes: dict[Any, Any] = {}
        inputs = module.graph.find_nodes(op="placeholder")
        names = [self._define(node) for node in inputs]
        self.emit(f"[{', '.join(names)}] = inputs; inputs.clear()")
        for node, name in zip(inputs, names, strict=True):
            self._bind_sizes(example(node), name)

    def _bind_sizes(self, value: Any, name: str) -> None:
        found = [(value, name)] if isinstance(value, torch.SymInt) else []
        if isinstance(value, torch.Tensor) and value.layout is torch.strided:
            found += [(size, f"{name}.size({n})") for n, size in enumerate(value.shape)]
            found += [(step, f"{name}.stride({n})") for n, step in enumerate(value.stride())]
            found.append((value.storage_offset(), f"{name}.storage_offset()"))
        for size, origin in ((expression(size), origin) for size, origin in found):
            is_known = isinstance(size, int) or size.free_symbols <= self._sizes.keys()
            if not is_known and size not in self._sizes:
                self._sizes[size] = sympy.Symbol(f"size{len(self._sizes)}", integer=True)
                self._lines.append((f"{self._sizes[size]} = {origin}", [name]))

    def _define(self, node: Node) -> str:
        self._names[node] = f"{node.name}_"
        self._used.append(self._names[node])
        return self._names[node]

    def emit(self, statement: str) -> None:
        self._lines.append((statement, self._used))
        self._used = []

    def constant(self, value: Any) -> str:
        name = f"{getattr(value, '__name__', 'constant').partition('.')[0]}_{len(self._globals)}"
        name = name if name.isidentifier() else f"constant_{len(self._globals)}"
        self._globals[name] = value
        return name

    def size(self, size: Any) -> str:
        if isinstance(size := expression(size), int):
            return str(size)
        known = size.xreplace(self._sizes)
        if not known.free_symbols <= set(self._sizes.values()):
            raise UnknownSize(size)
        return str(PythonPrinter().doprint(known))

    def _tuple(self, sizes: Sequence[Any]) -> str:
        return f"({''.join(f'{self.size(each)}, ' for each in sizes)})"

    def spell(self, value: Any) -> str:
        """An argument of a call. A view is made here, where it is first needed."""
        if isinstance(value, Node):
            if value not in self._names:
                self._view(value)
            self._used.append(self._names[value])
            return self._names[value]
        if type(value) is tuple or isinstance(value, list):
            items = "".join(f"{self.spell(each)}, " for each in value)
            return f"[{items}]" if isinstance(value, list) else f"({items})"
        if isinstance(value, dict):
            return f"{{{', '.join(f'{k!r}: {self.spell(v)}' for k, v in value.items())}}}"
        if isinstance(value, torch.SymInt):
            return self.size(value)
        return repr(value) if isinstance(value, int | str | None) else self.constant(value)

    def _view(self, node: Node) -> None:
        outer, self._used = self._used, []
        base, made = base_of(node, self._fusible), example(node)
        if base not in self._laid_out:
            self._laid_out.add(base)
            name, strides = self.spell(base), self._tuple(example(base).stride())
            self.emit(f"if {name}.stride() != {strides}: {name} = restrided({name}, {strides})")
        offset = self.size(made.storage_offset() - example(base).storage_offset())
        layout = f"{self._tuple(made.shape)}, {self._tuple(made.stride())}, {offset}"
        self.emit(f"{self._define(node)} = view({self.spell(base)}, {layout})")
        self._laid_out.add(node)
        self._used = outer

    def allocate(self, node: Node) -> None:
        """Makes the tensor of a node, with the strides that eager gives it."""
        made = example(node)
        layout = f"{self._tuple(made.shape)}, {self._tuple(made.stride())}"
        call = f"{self.constant(allocator(made.device))}({layout}, {self.constant(made.dtype)})"
        self.emit(f"{self._define(node)} = {call}")
        self._laid_out.add(node)

    def layout(self, nodes: Collection[Node]) -> str:
        """A tuple of all that may differ between runs in these tensors' shapes and strides."""
        parts = [str(each) for each in self._sizes.values()]
        parts += [f"{self.spell(each)}.stride()" for each in nodes if each not in self._laid_out]
        return f"({''.join(f'{each}, ' for each in parts)})"

    def call(self, function: Callable[..., Any], arguments: Sequence[str]) -> None:
        self.emit(f"{self.constant(function)}({', '.join(arguments)})")

    def run(self, node: Node) -> None:
        """Leaves a node to torch."""
        if node.op == "output":
            self.emit(f"return {self.spell(node.args[0])}")
        elif node.op == "get_attr":
            attribute = self.constant(operator.attrgetter(node.target)(self._module))
            self.emit(f"{self._define(node)} = {attribute}")
        elif node.op != "placeholder":
            arguments = [self.spell(each) for each in node.args]
            arguments += [f"**{self.spell(node.kwargs)}"] * bool(node.kwargs)
            if node.target is operator.getitem:
                return self.emit(f"{self._define(node)} = {arguments[0]}[{arguments[1]}]")
            function = self.constant(_DIRECT.get(node.target, node.target))
            self.emit(f"{self._define(node)} = {function}({', '.join(arguments)})")

    def function(self, device: Any) -> Any:
        """The finished function, which takes a list of the inputs and empties it."""
        seen: set[str] = set()
        body: list[str] = []
        for statement, names in reversed(self._lines):
            dead = [name for name in dict.fromkeys(names) if name not in seen]
            body += [f"del {', '.join(dead)}"] * bool(dead and body) + [statement]
            seen.update(dead)
        # Tensors are allocated on the current GPU.
        guard = f"torch.cuda._DeviceGuard({device.index})" if device.type == "cuda" else None
        head = ["def run(inputs):", f"  with {guard}:" if guard else "  if True:"]
        source = "\n".join([*head, *(f"    {line}" for line in reversed(body)), ""])
        path = f"tilec_graph_{digest(source.encode())[:16]}.py"
        linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path
        exec(compile(source, path, "exec"), self._globals)
        run = self._globals["run"]
        run._boxed_call = True
        return run


class UnknownSize(Exception):
    """A symbolic size that no input of the graph gives."""
