"""The ops that stay calls of torch's libraries, and the operands with which a GPU's run fastest."""

from __future__ import annotations

from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx import Graph, GraphModule, Node, map_arg
from torch.multiprocessing.reductions import StorageWeakRef

from tilec.frontends.torch.importer import example, expression
from tilec.frontends.torch.regions import hint, packet_of

aten = torch.ops.aten

#: The kind of device whose libraries gain from the rewrites here.
TUNED_DEVICE = "cuda"
_PRODUCTS = {
    aten.mm, aten.addmm, aten.bmm, aten.baddbmm, aten.addbmm, aten.mv, aten.addmv, aten.dot,
    aten._int_mm, aten._scaled_mm, aten._grouped_mm,
}  # fmt: skip
#: For each kind of convolution, how many of its first operands are images.
_IMAGES = {aten.convolution.default: 2, aten.convolution_backward.default: 3}
#: The ops that read the strides of their first operand.
_STRIDED = {aten.as_strided, aten.as_strided_scatter, aten.as_strided_copy}
#: A product of fewer multiplications than this is not worth the copies that align it.
_WORTH_PADDING = 1 << 32


def is_call(node: Node) -> bool:
    """Whether a node is a product, a convolution, attention, or a kernel from `tilec.load`."""
    is_wrapped = isinstance(node.target, torch._ops.HigherOrderOperator)
    target = (
        node.args[0] if is_wrapped and "functionalized" in node.target.__name__ else node.target
    )
    if not isinstance(target, torch._ops.OpOverload):
        return False
    is_named = target.namespace == "aten" and any(
        word in target.name() for word in ("convolution", "attention")
    )
    return is_named or target.namespace == "tilec" or target.overloadpacket in _PRODUCTS


def tuned(module: GraphModule) -> GraphModule:
    """Rewrites the library calls on a GPU. The graph's results keep their strides."""
    graph = module.graph
    calls = [
        node
        for node in graph.nodes
        if (node.target in _IMAGES or node.target in (aten.mm.default, aten.addmm.default))
        and example(node.args[1]).device.type == TUNED_DEVICE
    ]
    images = [node for node in calls if node.target in _IMAGES and _suits_channels_last(node)]
    products = [node for node in calls if node.target not in _IMAGES and _is_misaligned(node)]
    if (images or products) and _can_change_strides(graph):
        with example(calls[0].args[1]).fake_mode, enable_python_dispatcher():
            _Rewriter(graph).run({*images, *products})
        module.recompile()
    return module


def _suits_channels_last(node: Node) -> bool:
    """Tensor cores read channels last, and cuDNN transposes any other image on every call."""
    return bool(example(node.args[1]).ndim == 4 and example(node.args[1]).element_size() <= 4)


def _is_misaligned(node: Node) -> bool:
    """cuBLAS's fast kernels need rows of whole 16 bytes, which a vocabulary of 50257 does not give."""
    a, b = map(example, node.args[-2:])
    sizes = [*a.shape, *b.shape]
    if a.element_size() != 2 or not all(isinstance(each, int) for each in sizes):
        return False
    rows = [b.shape[1], *(each.shape[each.stride(0) != 1] for each in (a, b))]
    return any(each % 8 for each in rows) and a.numel() * b.shape[1] >= _WORTH_PADDING


def _can_change_strides(graph: Graph) -> bool:
    """A copy that restores a result's strides would no longer share memory with another result."""
    results = [
        example(node)
        for node in graph.output_node().all_input_nodes
        if isinstance(example(node), FakeTensor) and example(node).layout is torch.strided
    ]
    storages = {StorageWeakRef(each.untyped_storage()) for each in results}
    has_regions = any(isinstance(n.target, torch._ops.HigherOrderOperator) for n in graph.nodes)
    return len(storages) == len(results) and not has_regions


class _Rewriter:
    """Changes some calls, and traces again every node whose operands then have other strides."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        #: For each node whose strides may have changed, its tensor as it was.
        self._before: dict[Node, Any] = {}
        self._made: dict[object, Node] = {}

    def run(self, calls: set[Node]) -> None:
        for node in list(self._graph.nodes):
            self._node = node
            if node not in calls and self._before.keys().isdisjoint(node.all_input_nodes):
                continue
            with self._graph.inserting_before(node):
                if node in calls and node.target not in _IMAGES:
                    self._pad(node)
                    continue
                for number in range(_IMAGES[node.target] if node in calls else 0):
                    node.update_arg(number, self._channels_last(node.args[number]))
                if node not in calls and self._relies_on_strides(node):
                    node.args, node.kwargs = map_arg((node.args, node.kwargs), self._restored)
                else:
                    self._trace(node)

    def _relies_on_strides(self, node: Node) -> bool:
        if node.op == "output" or getattr(node.target, "namespace", "aten") not in (
            "aten",
            "prims",
        ):
            return True
        if node.target in (aten.view.default, aten._unsafe_view.default):
            source, shape = map_arg(node.args, example)
            return not source.reshape(shape)._is_view()
        return (
            packet_of(node) in _STRIDED
            or node.target is aten.view.dtype
            or (is_call(node) and packet_of(node) not in _PRODUCTS)
        )

    def _trace(self, node: Node) -> None:
        args, kwargs = map_arg((node.args, node.kwargs), example)
        old, new = example(node), node.target(*args, **kwargs)
        if isinstance(new, torch.Tensor | tuple | list):
            node.meta["val"] = new
            if old is not None and not (isinstance(new, torch.Tensor) and _alike(old, new)):
                self._before[node] = old

    def _add(self, target: Any, *args: Any, **kwargs: Any) -> Node:
        key = target, repr(args), repr(kwargs)
        if key not in self._made:
            self._made[key] = node = self._graph.call_function(target, args, kwargs)
            node.meta = {
                k: v for k, v in self._node.meta.items() if k not in ("val", "tensor_meta")
            }
            self._trace(node)
        return self._made[key]

    def _channels_last(self, node: Node) -> Node:
        if example(node).is_contiguous(memory_format=torch.channels_last):
            return node
        return self._add(aten.clone.default, node, memory_format=torch.channels_last)

    def _restored(self, node: Node) -> Node:
        """A node's tensor with the strides that it had."""
        old = self._before.get(node)
        if not isinstance(old, torch.Tensor):
            return node
        order, back = memory_order(old)
        moved = self._add(aten.permute.default, node, order)
        dense = self._add(aten.clone.default, moved, memory_format=torch.contiguous_format)
        return self._add(aten.permute.default, dense, back)

    def _pad(self, node: Node) -> None:
        *bias, a, b = node.args
        (rows, inner), columns = example(a).shape, example(b).shape[1]
        more = [-size % 8 for size in (rows, inner, columns)]
        more[0] *= example(a).stride(0) == 1
        bias = [
            self._add(aten.constant_pad_nd.default, each, [0, more[2]])
            if more[2] and example(each).shape[-1:] == (columns,)
            else each
            for each in bias
        ]
        operands = self._padded(a, *more[:2]), self._padded(b, *more[1:])
        result = self._add(node.target, *bias, *operands, **node.kwargs)
        for axis, size in enumerate((rows, columns)):
            if example(result).shape[axis] != size:
                result = self._add(aten.slice.Tensor, result, axis, 0, size)
        if not _alike(example(node), example(result)):
            self._before[result] = example(node)
        node.replace_all_uses_with(result)
        self._graph.erase_node(node)

    def _padded(self, node: Node, rows: int, columns: int) -> Node:
        if not rows and not columns:
            return node
        if node.target is aten.t.default:  # So a matrix and its transpose share one copy.
            return self._add(aten.t.default, self._padded(node.args[0], columns, rows))
        return self._add(aten.constant_pad_nd.default, node, [0, columns, 0, rows])


def memory_order(tensor: Any) -> tuple[list[int], list[int]]:
    """Its axes from the greatest stride to the least, and the permutation that undoes that."""
    order = sorted(range(tensor.ndim), key=lambda axis: -hint(tensor.stride(axis)))
    return order, [order.index(axis) for axis in range(tensor.ndim)]


def _alike(a: Any, b: Any) -> bool:
    """Whether two tensors of one shape lie in memory in the same way."""
    steps = zip(a.shape, a.stride(), b.stride(), strict=True)
    return all(
        hint(size) < 2 or expression(first) == expression(second) for size, first, second in steps
    )
