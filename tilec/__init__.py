"""A compiler for tile kernels: MLIR-syntax text in; PTO, AscendC or Triton out.

    source = tilec.compile(Path("softmax.mlir"), target="triton")
    x, y = tilec.run(Path("softmax.mlir"), [x, "zeros:8x256"])

Bad input raises `CompileError`, whose text is the diagnostic that the commands print.
"""

from importlib import import_module

__version__ = "0.1.0"

# `typing` is slow to import, and the commands cannot handle Ctrl-C until this file is done.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tilec.driver.checking import check
    from tilec.driver.compiling import compile, lower, optimize
    from tilec.driver.explain import explain
    from tilec.driver.loading import parse
    from tilec.driver.running import run
    from tilec.driver.workspace import get_tmp_buffer_size
    from tilec.frontends.torch.graphs import fallbacks
    from tilec.frontends.torch.loading import load
    from tilec.frontends.torch.tracing import from_torch
    from tilec.ir import CompileError, Module
    from tilec.targets.triton.library import shared_runtime

__all__ = [
    "CompileError",
    "Module",
    "check",
    "compile",
    "explain",
    "fallbacks",
    "from_torch",
    "get_tmp_buffer_size",
    "load",
    "lower",
    "optimize",
    "parse",
    "run",
    "shared_runtime",
]

# Each name is imported on first use, so that `tilec-opt` starts without NumPy.
_HOMES = {
    "CompileError": "ir",
    "Module": "ir",
    "check": "driver.checking",
    "compile": "driver.compiling",
    "explain": "driver.explain",
    "fallbacks": "frontends.torch.graphs",
    "from_torch": "frontends.torch.tracing",
    "get_tmp_buffer_size": "driver.workspace",
    "load": "frontends.torch.loading",
    "lower": "driver.compiling",
    "optimize": "driver.compiling",
    "parse": "driver.loading",
    "run": "driver.running",
    "shared_runtime": "targets.triton.library",
}


def __getattr__(name: str) -> "Any":
    if name not in _HOMES:
        raise AttributeError(f"module 'tilec' has no attribute '{name}'")
    return getattr(import_module(f"tilec.{_HOMES[name]}"), name)
