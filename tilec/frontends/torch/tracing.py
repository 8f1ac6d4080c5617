"""`tilec.from_torch`: a PyTorch function as one array function."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from traceback import FrameSummary, extract_tb
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses.fake_tensor import FakeTensorMode
from torch._subclasses.functional_tensor import FunctionalTensorMode, dispatch_functionalize
from torch.fx import GraphModule, Node, traceback
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, ShapeEnv
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from tilec.dialects import array
from tilec.dialects.array.builder import Array
from tilec.frontends.torch.decompositions import decompositions
from tilec.frontends.torch.importer import (
    ELEMENTS,
    Importer,
    Unsupported,
    example,
    is_users,
    python_line,
)
from tilec.ir import UNKNOWN, CompileError, Location, Module, erase_dead_ops, verify
from tilec.ir.types import MemRefType, TensorType
from tilec.targets.triton.running import to_numpy


def from_torch(function: Callable[..., Any], *example_args: Any, dynamic: bool = False) -> Module:
    """The array module of a function, whose locations are the function's Python lines.

    Its kernel takes the tensors among the arguments, and returns the results. Other arguments, and
    tensors that the function finds elsewhere, such as a module's parameters, become constants. With
    `dynamic`, each extent above 1 becomes `?`, unless the function needs it as it is.
    """
    code = getattr(inspect.unwrap(getattr(function, "forward", function)), "__code__", None)
    is_own = code is not None and is_users(code.co_filename)
    loc = python_line(code.co_filename, code.co_firstlineno) if code and is_own else UNKNOWN
    tensors = [each for each in tree_leaves(example_args) if isinstance(each, torch.Tensor)]
    if odd := [each.dtype for each in tensors if each.dtype not in ELEMENTS]:
        raise CompileError(loc, f"an argument has {odd[0]}, which has no element type")
    traced = _trace(function, example_args, dynamic, loc)
    name = getattr(function, "__name__", type(function).__name__)
    importer = Importer(name if name.isidentifier() else "kernel", loc)
    graph = traced.graph
    inputs, outputs = graph.find_nodes(op="placeholder"), graph.output_node().args[0]
    updates = {old: new for old, new in zip(inputs, outputs, strict=False) if new is not old}
    names = _argument_names(function, example_args)
    arguments = {
        node: importer.shaped_argument(
            MemRefType if node in updates else TensorType, example(node), hint
        )
        for node, hint in zip(inputs, names, strict=True)
    }
    for node, argument in arguments.items():
        importer.read(node, argument)
    for node in graph.nodes:
        if node.op == "get_attr":
            importer.values[node] = _constant(importer, node, getattr(traced, node.target))
        elif node.op == "call_function" and _has_tensors(node):
            importer.add(node)
    for old, new in updates.items():
        importer.builder.insert(array.Store(importer.values[new].tensor(), arguments[old]))
    module = importer.finish([importer.values[each].tensor() for each in outputs[len(inputs) :]])
    erase_dead_ops(importer.function.body)
    verify(module)
    return module


def _has_tensors(node: Node) -> bool:
    return any(isinstance(each, torch.Tensor) for each in tree_leaves(example(node)))


def _argument_names(function: Callable[..., Any], args: tuple[Any, ...]) -> list[str | None]:
    """For each tensor among the arguments, the name of its parameter."""
    code = getattr(inspect.unwrap(getattr(function, "forward", function)), "__code__", None)
    names = [n for n in code.co_varnames[: code.co_argcount] if n != "self"] if code else []
    return [
        names[number] if number < len(names) else None
        for number, argument in enumerate(args)
        for each in tree_leaves(argument)
        if isinstance(each, torch.Tensor)
    ]


def _constant(importer: Importer, node: Node, tensor: Any) -> Array:
    if not isinstance(tensor, torch.Tensor) or tensor.dtype not in ELEMENTS:
        raise Unsupported(node, "is a constant that has no array form")
    return importer.builder.table(
        to_numpy(tensor.detach()).tobytes(), tensor.shape, ELEMENTS[tensor.dtype]
    )


class _Lines(TorchFunctionMode):  # type: ignore[misc]
    """Gives each traced node the user's line, which torch does only inside a `forward`."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        frame: Any = sys._getframe()
        while (
            frame and frame.f_code is not _trace.__code__ and not is_users(frame.f_code.co_filename)
        ):
            frame = frame.f_back
        if frame and frame.f_code is not _trace.__code__:
            traceback.set_stack_trace([f'File "{frame.f_code.co_filename}", line {frame.f_lineno}'])
        return function(*args, **(kwargs or {}))


def _trace(function: Any, args: tuple[Any, ...], dynamic: bool, loc: Location) -> GraphModule:
    """The ATen graph. It takes the tensors, and gives them as they are afterwards, then the results."""
    leaves, structure = tree_flatten(args)
    sizes = ShapeEnv(duck_shape=False)
    mode = FakeTensorMode(allow_non_fake_inputs=True, shape_env=sizes)
    fakes = [
        mode.from_tensor(torch.empty(each.shape, dtype=each.dtype), static_shapes=not dynamic)
        for each in leaves
        if isinstance(each, torch.Tensor)
    ]

    def call(*tensors: Any) -> list[Any]:
        given = iter(tensors)
        filled = [next(given) if isinstance(each, torch.Tensor) else each for each in leaves]
        with _Lines():
            results = [
                r
                for r in tree_leaves(function(*tree_unflatten(filled, structure)))
                if r is not None
            ]
        if odd := [each for each in results if not isinstance(each, torch.Tensor)]:
            raise CompileError(loc, f"the function returns {odd[0]!r}, but a kernel only tensors")
        return [*tensors, *results]

    functional = dispatch_functionalize(call, FunctionalTensorMode())
    try:
        with torch.no_grad(), traceback.preserve_node_meta(), enable_python_dispatcher():
            traced = make_fx(functional, decompositions(), "symbolic", _allow_non_fake_inputs=True)(
                *fakes
            )
    except GuardOnDataDependentSymNode as error:
        frames = [f for f in extract_tb(error.__traceback__) if is_users(f.filename)]
        where = python_line(frames[-1].filename, frames[-1].lineno or 0) if frames else loc
        raise CompileError(
            where, "Python cannot decide by a tensor's values; use torch.where"
        ) from None
    _refuse_branches_on_sizes(sizes)
    traced.graph.eliminate_dead_code()
    return traced


def _refuse_branches_on_sizes(sizes: ShapeEnv) -> None:
    """Tracing took one side of each, so the kernel would be wrong for the sizes of the other."""
    for guard in sizes.guards:
        frame = guard.sloc.framework_loc
        if not isinstance(frame, FrameSummary) or not is_users(frame.filename):
            continue
        if sizes.simplify(guard.expr).free_symbols:
            message = "Python decides here by a size, which `dynamic=True` leaves open"
            raise CompileError(python_line(frame.filename, frame.lineno or 0), message)
