"""Runs a kernel on torch tensors: through Triton on a GPU, and on the simulator on the CPU."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from types import ModuleType
from typing import Any

import numpy as np
import torch

from tilec.dialects.func import Func
from tilec.driver.arguments import convert_all
from tilec.driver.compiling import compile
from tilec.driver.launch import Launch
from tilec.frontends.torch.cache import cached
from tilec.frontends.torch.shortcut import Shortcut
from tilec.ir import Module, print_ir
from tilec.sim import Trap
from tilec.targets.triton.library import SHARED_MODULE, shared_runtime
from tilec.targets.triton.running import load_source, quietly, to_numpy, to_torch


class Kernel:
    """One kernel of a module. `written` has the numbers of the arguments that it may change."""

    def __init__(self, module: Module, function: Func, written: Sequence[int]) -> None:
        self.module, self.function, self.written = module, function, written

    @cached_property
    def source(self) -> str:
        """The Triton module. Raises `CompileError` if there is none."""
        return cached(
            print_ir(self.module), lambda: compile(self.module, "triton", runtime="shared")
        )

    @cached_property
    def printed(self) -> Callable[..., Any]:
        # A file of that name beside the user's script may be of another version.
        source = self.source.replace(f"from {SHARED_MODULE} ", f"from {_runtime().__name__} ", 1)
        function: Callable[..., Any] = getattr(load_source(source), self.function.sym_name)
        return function

    def on(self, device: Any) -> Callable[..., Any]:
        """The function to call for tensors on a device."""
        if device.type != "cpu":
            return self.printed
        return self._interpret if os.environ.get("TRITON_INTERPRET") == "1" else self._simulate

    def shortcut(self, device: Any) -> Shortcut | None:
        """A faster way for one place in a graph to call it on tensors, where there is one."""
        return Shortcut(self.printed, _runtime()._TAPE, device) if device.type == "cuda" else None

    def build(self, device: Any, arguments: Iterable[Any]) -> None:
        """Compiles all that a call needs, so that a refusal comes before anything has run.

        `arguments` are on the meta device. The simulator needs no Triton module, but one is printed
        for the CPU too, so that the same ops fall back there as on a GPU.
        """
        if self.source and device.type == "cuda":
            with torch.cuda.device(device):
                self._build_binaries(list(arguments))

    def _build_binaries(self, arguments: Sequence[Any]) -> None:
        import triton

        with triton.knobs.compilation.scope():
            triton.knobs.compilation.store_binary_only = True  # Printing each stage takes time.
            try:
                self.printed(*arguments)
            except Exception:  # Triton does not check its cache, so damage there raises anything.
                triton.knobs.compilation.always_compile = True
                self.printed(*arguments)

    def _interpret(self, *arguments: Any) -> Any:
        with quietly():
            return self.printed(*arguments)

    def _simulate(self, *arguments: Any) -> Any:
        given = [
            to_numpy(each.detach().resolve_neg()) if isinstance(each, torch.Tensor) else each
            for each in arguments
        ]
        try:
            outcome = Launch(self.function, convert_all(self.function, given), ()).run(
                self.function
            )
        except Trap as trap:
            raise RuntimeError(str(trap)) from None
        for number in self.written:
            arguments[number].detach().copy_(to_torch(outcome[number], "cpu"))
        results = tuple(to_torch(np.array(each, order="C"), "cpu") for each in outcome.returned)
        return results[0] if len(results) == 1 else results or None


@cache
def _runtime() -> ModuleType:
    """The launcher that all kernels share."""
    return load_source(shared_runtime())
