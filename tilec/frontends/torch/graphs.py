"""Compiles one ATen graph: its regions become kernels, and every other node is left to torch."""

from __future__ import annotations

import logging
import math
import operator
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import sympy
import torch
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._pytree import tree_leaves

from tilec.dialects import array
from tilec.dialects.array.builder import Array
from tilec.frontends.torch import library, rules  # noqa: F401
from tilec.frontends.torch.host import Host, UnknownSize
from tilec.frontends.torch.importer import (
    ELEMENTS,
    Importer,
    Unsupported,
    example,
    is_empty,
    location_of,
    name_of,
    rule_for,
)
from tilec.frontends.torch.kernels import Kernel
from tilec.frontends.torch.regions import Region, hint, is_update, is_view, packet_of, plan
from tilec.ir import CompileError, print_ir, verify
from tilec.ir.types import MemRefType, f64, i1, i64, index

aten = torch.ops.aten

_LOG = logging.getLogger("tilec")
#: Ops that compute nothing, so that leaving them to torch is no fallback.
_BOOKKEEPING = {
    aten.empty, aten.empty_strided, aten.empty_permuted, aten.empty_like, aten.new_empty_strided,
    aten.copy_, aten.set_, aten.resize_, aten._assert_tensor_metadata, aten._unsafe_view,
}  # fmt: skip
#: The kernels of this process by their IR. The layers of a model share theirs.
_KERNELS: dict[str, Kernel] = {}


class Settings(NamedTuple):
    #: Whether an op that tilec lacks runs in eager. If not, it is an error.
    fallback: bool = True
    #: Whether dropout is left to eager, so that a seed gives eager's numbers.
    eager_random: bool = False


class Fallback(NamedTuple):
    """An op that runs in eager."""

    op: str
    reason: str
    #: The user's line, as `file:line:column`.
    location: str

    def __str__(self) -> str:
        return f"{self.location}: '{self.op}' {self.reason}"


_FALLBACKS: list[Fallback] = []


def fallbacks(*, clear: bool = False) -> list[Fallback]:
    """The ops that the graphs compiled so far leave to eager. `clear` starts a new list."""
    found = list(_FALLBACKS)
    if clear:
        _FALLBACKS.clear()
    return found


def compile_graph(module: GraphModule, settings: Settings) -> Any:
    """A function that takes a list of the graph's inputs, and returns its outputs."""
    nodes = list(module.graph.nodes)
    devices = {each.device for node in nodes for each in _tensors(node)}
    device = max(devices, key=lambda each: each.type == "cuda", default=torch.device("cpu"))
    is_strided = any(
        packet_of(node) in (aten.as_strided, aten.as_strided_scatter) for node in nodes
    )
    reasons: dict[Node, str | None] = {}
    for node in nodes:
        if reason := _obstacle(node, device, is_strided, settings):
            reasons[node] = reason
    run = None
    while run is None:
        try:
            run = _attempt(module, device, reasons)
        except UnknownSize as size:
            reason = f"is in a graph whose inputs do not give the size {size}"
            reasons = dict.fromkeys(nodes, reason) | reasons
    for node in (each for each in nodes if each in reasons and _is_work(each, device)):
        if not settings.fallback:
            raise Unsupported(node, f"{reasons[node]}, and the option 'fallback' is off")
        _FALLBACKS.append(Fallback(name_of(node), str(reasons[node]), str(location_of(node))))
        _LOG.info("%s, so it runs in eager", _FALLBACKS[-1])
    return run


def _attempt(module: GraphModule, device: Any, reasons: dict[Node, str | None]) -> Any:
    """The graph's function, or None if tilec refuses more nodes, which it adds to `reasons`."""
    for node in module.graph.find_nodes(op="call_function", target=operator.getitem):
        if node.args[0] in reasons:
            reasons[node] = None
    fusible = {node for node in module.graph.nodes if node not in reasons}
    steps, known, regions = plan(module.graph, fusible), len(reasons), []
    for region in (each for each in steps if isinstance(each, Region)):
        try:
            regions.append(_CompiledRegion(region, device))
        except Unsupported as error:
            reasons[error.node] = error.reason
        except Exception as error:  # Even a fault of tilec's own should not stop a training run.
            cause = error.diagnostics[0].message if isinstance(error, CompileError) else repr(error)
            reasons |= dict.fromkeys(region.nodes, f"is in a kernel that tilec refuses: {cause}")
            _LOG.debug("A kernel is refused", exc_info=True)
    if len(reasons) > known:
        return None
    host = Host(module, fusible)
    for step in steps:
        if isinstance(step, Region):
            regions.pop(0).call_from(host)
        else:
            host.run(step)
    return host.function(device)


def _tensors(node: Node) -> Iterator[Any]:
    return (each for each in tree_leaves(example(node)) if isinstance(each, torch.Tensor))


def _is_work(node: Node, device: Any) -> bool:
    """Whether a node computes elements on the graph's device, and is no library call."""
    if node.op != "call_function" or node.target is operator.getitem or library.is_call(node):
        return False
    if getattr(node.target, "is_view", False) or packet_of(node) in _BOOKKEEPING:
        return False
    if packet_of(node) is aten._to_copy and example(node.args[0]).device != example(node).device:
        return False
    results = list(_tensors(node))
    is_beside = device.type == "cuda" and all(each.device.type == "cpu" for each in results)
    return not is_beside and any(not is_empty(each) for each in results)


def _obstacle(node: Node, device: Any, is_strided: bool, settings: Settings) -> str | None:
    """Why a node cannot be in a region. `is_strided` says that some op reads whole storages."""
    if node.target is operator.getitem:
        return None
    if (
        node.op != "call_function"
        or library.is_call(node)
        or not (rule_for(node.target) or is_update(node))
    ):
        return "has no array op"
    if settings.eager_random and torch.Tag.nondeterministic_seeded in node.target.tags:
        return "is random, and the option 'eager_random' is on"
    operands = [each for source in node.all_input_nodes for each in _tensors(source)]
    results = list(_tensors(node))
    if not results or all(map(is_empty, results)):
        return "gives no elements"
    for each in operands + results:
        if each.dtype not in ELEMENTS:
            return f"works on {each.dtype}, which has no element type"
        if each.layout is not torch.strided or each.is_nested or each.is_neg():
            return "works on a sparse, nested or lazily negated tensor"
    is_scalar = packet_of(node) is not aten._to_copy and not is_view(node)
    others = [each for each in operands if each.ndim or each.device.type != "cpu" or not is_scalar]
    if device.type not in ("cpu", "cuda") or any(
        each.device != device for each in others + results
    ):
        return f"runs on {results[0].device}, but tilec compiles this graph for {device}"
    sizes = [example(each) for each in node.all_input_nodes] + results
    if free_unbacked_symbols([each for each in sizes if each is not None]):
        return "has a size that depends on data"
    if is_update(node):
        return None if _can_update(node) else "writes to a tensor that has views"
    for each in () if is_view(node) else results:
        is_plain = not is_strided or (_is_dense(each) and hint(each.storage_offset()) == 0)
        pairs = zip(each.shape, each.stride(), strict=True)
        if not is_plain or any(hint(size) > 1 and not hint(step) for size, step in pairs):
            return "gives a tensor that does not fill its memory"
    return None


def _is_dense(tensor: Any) -> bool:
    """Whether its elements fill a range of memory, each once."""
    axes = sorted(
        (hint(step), hint(size)) for step, size in zip(tensor.stride(), tensor.shape, strict=True)
    )
    steps, sizes = ([axis[n] for axis in axes if axis[1] != 1] for n in (0, 1))
    return steps == [math.prod(sizes[:n]) for n in range(len(sizes))]


def _can_update(node: Node) -> bool:
    """Whether a kernel may write to an input of the graph as soon as its readers have run."""
    target = node.args[0]
    readers = [each for each in target.users if each is not node]
    is_seen = any(
        not isinstance(each.target, torch._ops.OpOverload)
        or each.target.is_view
        or is_view(each)
        or each.target._schema.is_mutable
        or node < each
        for each in readers
    )
    is_input = target.op == "placeholder" and _is_dense(example(target))
    return bool(is_input and not node.users and not is_seen)


class _CompiledRegion(Importer):
    """The kernel of a region, and what the host passes to it."""

    def __init__(self, region: Region, device: Any) -> None:
        ops = [each for each in region.nodes if each.target is not operator.getitem]
        names = dict.fromkeys(each.target._opname.strip("_") for each in ops if not is_view(each))
        moves = any(found.moves for each in ops if (found := rule_for(each.target)))
        name = "_".join(["fused", *list(names)[:4]])
        super().__init__(name, location_of(ops[0]), generic=not moves)
        self._region, self._device = region, device
        #: For each argument: a function that spells it for a host, and a value that stands for it.
        self._arguments: list[tuple[Any, Any]] = []
        self._buffers: dict[Node, Any] = {}
        self._sizes: dict[Any, Array] = {}
        self._checks: dict[tuple[str, Array], Array] = {}
        self._kernel = self._import()
        with unset_fake_temporarily():
            self._kernel.build(device, (_stand_in(each) for _, each in self._arguments))

    def _import(self) -> Kernel:
        region, buffers = self._region, self._buffers
        fresh = [each for each in region.outputs if not is_update(each)]
        for node in (*region.inputs, *fresh):
            value = example(node)
            if isinstance(value, torch.Tensor) and value.device == self._device:
                buffers[node] = self.shaped_argument(MemRefType, value)
                self._arguments.append((lambda host, node=node: host.spell(node), value))
        for node in region.inputs:
            if node in buffers:
                self.read(node, buffers[node])
            else:
                self.values[node] = self._number(node)
        for node in (each for each in region.nodes if not is_update(each)):
            self.add(node)
        written = []
        # Neighbouring stores of one shape share a launch.
        for node in sorted(region.outputs, key=lambda each: -hint(example(each).numel())):
            target, source = node.args[:2] if is_update(node) else (node, node)
            made = self.values[source].to(buffers[target].type.element)
            made = made.expand(self.shape(example(target)))
            self.builder.insert(array.Store(made.tensor(), buffers[target]))
            written.append(buffers[target].index)
        if self._checks:
            holds = reduce(operator.and_, self._checks.values()).tensor()
            self.builder.insert(array.Store(holds, flag := self.argument(MemRefType((), i1))))
            written.append(flag.index)
            self._arguments.append((lambda _: "holds", torch.bool))
        module = self.finish()
        text = print_ir(module)
        if text not in _KERNELS:
            verify(module)
            _KERNELS[text] = Kernel(module, self.function, written)
        return _KERNELS[text]

    def _number(self, node: Node) -> Array:
        """A number of the host's: a symbolic one, or a CPU tensor of rank 0 beside a GPU's."""
        value = example(node)
        if isinstance(value, torch.Tensor):
            element = ELEMENTS[value.dtype]
            self._arguments.append((lambda host: f"{host.spell(node)}.item()", 1))
        else:
            is_float, is_bool = (
                isinstance(value, kinds) for kinds in (torch.SymFloat | float, torch.SymBool | bool)
            )
            element = f64 if is_float else i1 if is_bool else i64
            self._arguments.append((lambda host: host.spell(node), 1))
        return self.builder.wrap(self.argument(element))

    def unknown_size(self, size: Any) -> Array:
        if size not in self._sizes:
            self._arguments.append((lambda host: host.size(size), size))
            self._sizes[size] = self.builder.wrap(self.argument(index))
        return self._sizes[size]

    def require(self, condition: Array, message: str) -> None:
        whole = condition.reduce(array.AllOf, range(condition.rank))
        self._checks[message, whole] = whole

    def seed(self) -> Array:
        """Torch's generator draws it on the device, so a CUDA graph gets a new one at each replay."""
        draw = f"torch.randint(1 << 62, (), device='{self._device}')"
        self._arguments.append((lambda _: draw, torch.int64))
        return self.builder.wrap(self.builder.value(array.Load(self.argument(MemRefType((), i64)))))

    def call_from(self, host: Host) -> None:
        for node in self._region.outputs:
            if not is_update(node):
                host.allocate(node)
        if self._checks:
            host.emit(f"holds = torch.empty((), dtype=torch.bool, device='{self._device}')")
        arguments = [spell(host) for spell, _ in self._arguments]
        has_numbers = any(isinstance(each, int | sympy.Expr) for _, each in self._arguments)
        if not has_numbers and (shortcut := self._kernel.shortcut(self._device)):
            host.call(shortcut.call, [host.layout(self._buffers), *arguments])
        else:
            host.call(self._kernel.on(self._device), arguments)
        if self._checks:
            host.emit(f"torch._assert_async(holds, {next(iter(self._checks))[0]!r})")


def _stand_in(value: Any) -> Any:
    """A tensor without data, or a number, as tracing saw it. A dtype stands for one element."""
    if isinstance(value, torch.dtype):
        return torch.empty((), dtype=value, device="meta")
    if isinstance(value, torch.Tensor):
        shape, strides = ([hint(n) for n in each] for each in (value.shape, value.stride()))
        start = hint(value.storage_offset())
        made = torch.empty_strided(shape, strides, dtype=value.dtype, device="meta")
        return made.as_strided(shape, strides, start) if start else made
    return value if isinstance(value, int) else hint(value)
