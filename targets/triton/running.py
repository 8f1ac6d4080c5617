"""Imports a printed module and runs it: on a GPU if there is one, else in Triton's interpreter."""

from __future__ import annotations

import hashlib
import linecache
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np

from tilec.dialects.func import Func
from tilec.ir import CompileError, Module
from tilec.targets.triton.printer import print_module


def load_source(source: str) -> ModuleType:
    """A printed module, imported from its text. Triton finds the kernels' source in `linecache`."""
    name = f"tilec_kernels_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    path = f"{name}.py"
    linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path
    module = sys.modules[name] = ModuleType(name)
    exec(compile(source, path, "exec"), vars(module))
    return module


def choose_device() -> str:
    """Where kernels run. With no GPU it switches Triton to its interpreter, for the whole process."""
    import torch

    if not torch.cuda.is_available():
        # Triton's own library functions are made for one mode or the other when it is imported.
        os.environ["TRITON_INTERPRET"] = "1"
    import triton

    return "cpu" if triton.knobs.runtime.interpret else "cuda"


@contextmanager
def quietly() -> Iterator[None]:
    """The interpreter computes on masked lanes too, where NumPy finds much to warn of."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def to_torch(array: Any, device: str) -> Any:
    import torch

    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16).to(device)
    return torch.from_numpy(array).to(device)


def to_numpy(tensor: Any, dtype: Any) -> Any:
    import torch

    bits = tensor.view(torch.int16) if tensor.dtype is torch.bfloat16 else tensor
    return bits.cpu().numpy().view(dtype)


def execute(kernel: Func, values: list[Any]) -> None:
    """Runs a lowered kernel on NumPy arrays and numbers, and updates the arrays."""
    module = kernel.enclosing(Module)
    assert module is not None
    source = print_module(module)
    if missing := [name for name in ("torch", "triton") if find_spec(name) is None]:
        needs = f"running a Triton kernel needs {' and '.join(missing)}"
        raise CompileError(kernel.loc, f"{needs}: pip install 'tilec[triton]'")
    device = choose_device()
    from triton.errors import TritonError

    arguments = [
        to_torch(each, device) if isinstance(each, np.ndarray) else each for each in values
    ]
    try:
        with quietly():
            getattr(load_source(source), kernel.sym_name)(*arguments)
    except (ValueError, ArithmeticError, TritonError) as problem:
        raise CompileError(kernel.loc, f"the Triton module failed: {problem}") from problem
    for value, argument in zip(values, arguments, strict=True):
        if isinstance(value, np.ndarray):
            value[...] = to_numpy(argument, value.dtype)
