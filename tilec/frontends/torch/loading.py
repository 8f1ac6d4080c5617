"""`tilec.load`: the kernels of a program as torch operators."""

from __future__ import annotations

import re
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import torch

from tilec.analysis.shapes import Extent, Shapes
from tilec.dialects import array, tile
from tilec.dialects.array.expressions import Given
from tilec.dialects.func import Func, kernels
from tilec.dialects.shape import Dim
from tilec.driver.arguments import is_buffer, user_arguments
from tilec.driver.compiling import optimize
from tilec.driver.loading import Program, load_module
from tilec.frontends.torch.cache import digest
from tilec.frontends.torch.importer import ELEMENTS
from tilec.frontends.torch.kernels import Kernel
from tilec.ir import Module, Value, print_ir
from tilec.ir.types import FloatType, TensorType, element_of, i1, index

_DTYPES: dict[Any, Any] = {index: torch.int64, **{type: dtype for dtype, type in ELEMENTS.items()}}
#: An operator is registered once for a process, however often its program is loaded.
_OPERATORS: dict[str, Any] = {}


def load(program: Program) -> SimpleNamespace:
    """An object with an attribute for each kernel, which takes torch tensors and numbers.

    Each is a custom operator, so `torch.compile` puts it in a graph, whatever the back end.
    """
    module = optimize(load_module(program), "inline")
    stamp = digest(print_ir(module).encode())[:12]
    found = {}
    for number, function in enumerate(kernels(module)):
        name = f"{re.sub('[^A-Za-z0-9]', '_', function.sym_name)}_{stamp}{number}"
        if name not in _OPERATORS:
            _OPERATORS[name] = _Operator(module, function).register(name)
        found[function.sym_name] = _OPERATORS[name]
    return SimpleNamespace(**found)


class _Operator:
    def __init__(self, module: Module, function: Func) -> None:
        self._function = function
        self._arguments = [function.args[number] for number in user_arguments(function)]
        written = [n for n, each in enumerate(self._arguments) if _may_write(each)]
        self._kernel = Kernel(module, function, written)
        assert function.body.last is not None
        self._results = function.body.last.operands
        self._shapes = Shapes(function)

    def register(self, name: str) -> Any:
        names = [f"arg{number}" for number in range(len(self._arguments))]
        types = [
            f"Tensor(a{n}!)" if n in self._kernel.written else _schema_type(each)
            for n, each in enumerate(self._arguments)
        ]
        parameters = ", ".join(map(" ".join, zip(types, names, strict=True)))
        results = ["Tensor"] * len(self._results)
        torch.library.custom_op(
            f"tilec::{(name := name if name[0].isalpha() else f'kernel_{name}')}",
            self._run,
            mutates_args=[names[number] for number in self._kernel.written],
            schema=f"({parameters}) -> ({', '.join(results)})",
        ).register_fake(self._trace)
        return getattr(torch.ops.tilec, name).default

    def _run(self, *arguments: Any) -> Any:
        return self._kernel.on(_device_of(arguments))(*arguments)

    def _trace(self, *arguments: Any) -> Any:
        """Results of the right shapes, with no data."""
        results = tuple(
            torch.empty(
                [self._size(each, arguments) for each in self._shapes.of(result)],
                dtype=_DTYPES[element_of(result.type)],
                device=_device_of(arguments),
            )
            for result in self._results
        )
        return results[0] if len(results) == 1 else results or None

    def _size(self, unknown: Extent | Given, arguments: Sequence[Any]) -> Any:
        if isinstance(unknown, Given):
            if unknown.value in self._arguments:
                return arguments[self._arguments.index(unknown.value)]
        elif unknown.size is not None:
            return unknown.size
        elif unknown.sources:
            number, axis = unknown.sources[0]
            return arguments[number].shape[axis]
        elif (definition := self._shapes.definition(unknown)) is not None:
            return definition.evaluate(
                lambda each: self._size(each, arguments), lambda op, a, b: op.function(a, b)
            )
        raise self._function.error("has a result whose shape torch cannot tell from its arguments")


def _device_of(arguments: Sequence[Any]) -> Any:
    devices = (each.device for each in arguments if isinstance(each, torch.Tensor))
    return next(devices, None) or torch.get_default_device()


def _schema_type(argument: Value[Any]) -> str:
    if is_buffer(argument.type):
        return "Tensor"
    return (
        "float"
        if isinstance(argument.type, FloatType)
        else "bool"
        if argument.type is i1
        else "SymInt"
    )


def _may_write(argument: Value[Any]) -> bool:
    """A buffer counts as written unless every use is known to read it."""
    if not is_buffer(argument.type) or isinstance(argument.type, TensorType):
        return False
    return any(
        _may_write(user.result)
        if isinstance(user, array.View)
        else not isinstance(user, array.Read | Dim | tile.Load)
        for user in argument.users
    )
