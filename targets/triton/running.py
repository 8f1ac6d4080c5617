"""Imports a printed module and runs it: on a GPU if there is one, else in Triton's interpreter."""

from __future__ import annotations

import hashlib
import linecache
import os
import pickle
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import ml_dtypes
import numpy as np

from tilec.dialects.func import Func
from tilec.ir import CompileError, Module
from tilec.targets.triton.printer import print_module, python_name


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
    """Silences NumPy's warnings, which Triton's interpreter raises by computing on masked lanes."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def to_torch(array: Any, device: str) -> Any:
    import torch

    if array.dtype.type.__module__ == ml_dtypes.__name__:  # torch takes only NumPy's own types.
        bits = torch.from_numpy(array.view(f"i{array.itemsize}"))
        return bits.view(getattr(torch, array.dtype.name)).to(device)
    return torch.from_numpy(array).to(device)


def to_numpy(tensor: Any) -> Any:
    import torch

    if dtype := getattr(ml_dtypes, str(tensor.dtype).removeprefix("torch."), None):
        bits = tensor.view(torch.int16 if tensor.element_size() == 2 else torch.int8)
        return bits.cpu().numpy().view(dtype)
    return tensor.cpu().numpy()


def execute(kernel: Func, values: list[Any], runtime: str = "inline") -> list[Any]:
    """Runs a lowered kernel on NumPy arrays and numbers. It updates the arrays, and returns the results."""
    module = kernel.enclosing(Module)
    assert module is not None
    job = print_module(module, runtime), python_name(module, kernel), list(values)
    if missing := missing_packages():
        needs = f"running a Triton kernel needs {' and '.join(missing)}"
        raise CompileError(kernel.loc, f"{needs}: pip install {' '.join(missing)}")
    outcome = _call_in_new_process(job) if _is_too_late_to_interpret() else _call(*job)
    if isinstance(outcome, str):
        if "only 0-dimensional arrays" in outcome:
            outcome = "Triton 3.6's interpreter needs an older NumPy: pip install 'numpy<2.4'"
        raise CompileError(kernel.loc, f"the Triton module failed: {outcome}")
    for value, result in zip(values, outcome, strict=False):
        if isinstance(value, np.ndarray):
            value[...] = result
    return outcome[len(values) :]


def missing_packages() -> list[str]:
    return [name for name in ("torch", "triton") if find_spec(name) is None]


def _is_too_late_to_interpret() -> bool:
    """Whether there is no GPU, though the caller has already imported Triton to compile for one."""
    import torch

    triton = sys.modules.get("triton")
    if triton is None or torch.cuda.is_available():
        return False
    return isinstance(triton.language.sum, triton.runtime.JITFunction)


def _call(source: str, name: str, values: list[Any]) -> list[Any] | str:
    """The values afterwards and then the results, or what went wrong."""
    device = choose_device()
    from triton.errors import TritonError

    arguments = [
        to_torch(each, device) if isinstance(each, np.ndarray) else each for each in values
    ]
    try:
        with quietly():
            returned = getattr(load_source(source), name)(*arguments)
    except (ValueError, AssertionError, ArithmeticError, TritonError) as problem:
        return str(problem)
    results = () if returned is None else returned if isinstance(returned, tuple) else (returned,)
    return [to_numpy(each) if hasattr(each, "stride") else each for each in (*arguments, *results)]


def _call_in_new_process(job: tuple[str, str, list[Any]]) -> list[Any] | str:
    script = (
        f"import pickle, sys; sys.path[:] = {sys.path!r}; from {__name__} import _call\n"
        "pickle.dump(_call(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(job), capture_output=True
    )
    if done.returncode:
        return done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    outcome: list[Any] | str = pickle.loads(done.stdout)
    return outcome
