"""Gives attention the masks with which a GPU's fused kernels take it, before torch picks a kernel.

Libraries of models leave out a mask that hides nothing or is causal, but only in eager: while they
are traced they cannot look at its values. The mask then costs time, and if it is a broadcast along
its rows, torch computes the attention op by op in f32.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import cache
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor, unset_fake_temporarily
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import has_free_symbols
from torch.multiprocessing.reductions import StorageWeakRef

from tilec.frontends.torch import library

#: What masks are made with, as functions of torch or `operator` and as methods. None is random.
_PURE = """add and_ arange bitwise_and bitwise_not bitwise_or bool contiguous cumsum diff eq expand
    full ge getitem gt invert le logical_and logical_not logical_or long lt mul ne new_full new_ones
    new_zeros ones or_ reshape sub to tril triu unsqueeze view zeros""".split()
_FUNCTIONS = {getattr(each, name, None) for each in (torch, operator) for name in _PURE}
_METHODS = {name.strip("_") for name in _PURE}
_PARAMETERS = "query", "key", "value", "attn_mask", "dropout_p", "is_causal"


def simplify_masks(module: GraphModule) -> None:
    """Rewrites the graph that Dynamo has captured, and those in it, such as a checkpoint's."""
    for child in module.children():
        if isinstance(child, GraphModule):
            simplify_masks(child)
    graph, known = module.graph, cache(_constant)
    attention = torch.nn.functional.scaled_dot_product_attention
    calls = graph.find_nodes(op="call_function", target=attention)
    for node in calls:
        given = dict(zip(_PARAMETERS, node.args, strict=False)) | dict(node.kwargs)
        mask = _traced(given.get("attn_mask"))
        if mask is None or mask.device.type != library.TUNED_DEVICE or mask.ndim < 2:
            continue
        if _traced(node) is None:  # Under `torch.vmap` the strides to keep are not known.
            continue
        lengths = [given[name].meta["example_value"].size(-2) for name in ("query", "key")]
        is_plain = mask.dtype is torch.bool and given.get("is_causal", False) is False
        values = None
        if is_plain and not has_free_symbols(lengths):
            values = known(given["attn_mask"])
        original = given["attn_mask"]
        with unset_fake_temporarily():
            if values is not None and values.all():
                given["attn_mask"] = None
            elif values is not None and _is_causal(values, *map(int, lengths)):
                given |= {"attn_mask": None, "is_causal": True}
            elif isinstance(step := mask.stride(-1), int) and step == 0:
                with graph.inserting_before(node):
                    given["attn_mask"] = graph.call_method("contiguous", (given["attn_mask"],))
        node.args, node.kwargs = (), given
        if given["attn_mask"] is not original and _shows_strides(node):
            _keep_strides(node)
    if calls:
        module.recompile()


def _shows_strides(node: Node) -> bool:
    """Whether its strides can matter: they do not, if it is only turned and made contiguous."""
    return any(
        user.op != "call_method"
        or user.target not in ("contiguous", "permute", "transpose")
        or (user.target != "contiguous" and _shows_strides(user))
        for user in node.users
    )


def _keep_strides(node: Node) -> None:
    """Each attention kernel lays its result out in its own way, and the graph relies on eager's."""
    graph, users = node.graph, list(node.users)
    order, back = library.memory_order(_traced(node))
    with graph.inserting_before(node.next):
        dense = graph.call_method("contiguous", (graph.call_method("permute", (node, order)),))
        restored = graph.call_method("permute", (dense, back))
    for user in users:
        user.replace_input_with(node, restored)


def _traced(node: Any) -> Any:
    found = node.meta.get("example_value") if isinstance(node, Node) else None
    return found if isinstance(found, FakeTensor) and found.layout is torch.strided else None


def _is_causal(mask: Any, rows: int, columns: int) -> bool:
    if not rows == columns == mask.shape[-1] == mask.shape[-2]:
        return False
    return bool((mask == mask.new_ones(rows, columns).tril()).all())


def _is_pure(node: Node) -> bool:
    """Whether its tensor follows from its operands alone."""
    if node.op == "call_method":
        is_listed = str(node.target).strip("_") in _METHODS
    else:
        is_listed = node.op == "call_function" and node.target in _FUNCTIONS
    return is_listed and _traced(node) is not None and not has_free_symbols(_traced(node))


def _may_change(graph: Graph, nodes: Iterable[Node]) -> bool:
    """Whether anything may write to these tensors, or to views of them."""
    storages = {StorageWeakRef(_traced(each).untyped_storage()) for each in nodes}
    for node in graph.nodes:
        tensor = _traced(node)
        if tensor is not None and StorageWeakRef(tensor.untyped_storage()) in storages:
            # Tracing counts no version for `x[0] = 1` or a Triton kernel, which have no result.
            users = [each for each in node.users if each.op != "output"]
            is_assigned = any(each.meta.get("example_value") is None for each in users)
            if is_assigned or tensor.is_inference() or tensor._version:
                return True
    return False


def _constant(mask: Node) -> Any:
    """The tensor of a node, if it is the same at every call. Otherwise None."""
    needed, pending = {mask}, [mask]
    while pending:
        if not _is_pure(node := pending.pop()):
            return None
        pending += set(node.all_input_nodes) - needed
        needed.update(node.all_input_nodes)
    if _may_change(mask.graph, needed):
        return None
    graph, copies = Graph(), dict[Node, Node]()
    for node in sorted(needed):
        copies[node] = graph.node_copy(node, copies.__getitem__)
    graph.output(copies[mask])
    with unset_fake_temporarily():
        return GraphModule({}, graph)()
