"""Runs compiled kernels through the CUDA driver's own interface.

Triton 3.6 would build a C extension for each new signature, which takes as long as compiling the
kernel, and its launches take the host twice as long.
"""

import ctypes
import struct
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch


@cache
def _libcuda() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _cuda(name: str, *arguments: Any) -> None:
    if status := getattr(_libcuda(), name)(*arguments):
        raise _cuda_error(name, status)


def _cuda_error(name: str, status: int) -> RuntimeError:
    text = ctypes.c_char_p(b"unknown error")
    _libcuda().cuGetErrorString(status, ctypes.byref(text))
    return RuntimeError(f"{name} failed: {(text.value or b'').decode()}")


class _Loaded:
    """A compiled kernel on one NVIDIA GPU."""

    def __init__(self, kernel: Any, gpu: int) -> None:
        self.metadata, self.gpu = kernel.metadata, gpu
        self.context, module, self.function = (ctypes.c_void_p() for _ in range(3))
        _cuda("cuDevicePrimaryCtxRetain", ctypes.byref(self.context), gpu)
        _cuda("cuCtxSetCurrent", self.context)
        _cuda("cuModuleLoadData", ctypes.byref(module), kernel.asm["cubin"])
        _cuda("cuModuleGetFunction", ctypes.byref(self.function), module, kernel.name.encode())
        # The attributes 3, 4 and 8 are a thread's local bytes and registers, and the shared bytes.
        self.spills, self.registers = self._attribute(3) // 4, self._attribute(4)
        if self.metadata.shared > 49152:
            _cuda("cuFuncSetAttribute", self.function, 8, self.metadata.shared)

    def _attribute(self, number: int) -> int:
        value = ctypes.c_int()
        _cuda("cuFuncGetAttribute", ctypes.byref(value), number, self.function)
        return value.value

    def launcher(self, programs: int, given: str, fixed: Sequence[int]) -> Callable[..., None]:
        """A function of tensors and scalars, which have the `struct` formats in `given`.

        The kernel's other arguments are `fixed`, and then two pointers that Triton adds: to memory
        for the programs' TMA descriptors, and a null one.
        """
        count = len(given) + len(fixed) + 2
        slots = (ctypes.c_int64 * count)(*[0] * len(given), *fixed)
        places = (ctypes.c_void_p * count)(*(ctypes.addressof(slots) + 8 * n for n in range(count)))
        fill = struct.Struct(given.replace("f", "f4x")).pack_into
        # A CUlaunchConfig, whose one CUlaunchAttribute allows programmatic dependent launch.
        config, overlap = (ctypes.c_uint64 * 7)(), (ctypes.c_uint64 * 9)(6, 1)
        grid, threads = (programs, 1, 1), (32 * self.metadata.num_warps, 1, 1)
        tail = self.metadata.shared, 0, ctypes.addressof(overlap), self.metadata.launch_pdl
        struct.pack_into("7IPPI", config, 0, *grid, *threads, *tail)
        enter, launch, lock = (
            _libcuda().cuCtxSetCurrent,
            _libcuda().cuLaunchKernelEx,
            threading.Lock(),
        )

        scratch_bytes = programs * self.metadata.global_scratch_size

        def run(tensors: Sequence[torch.Tensor], scalars: Any, _kept: Any = overlap) -> None:
            with lock:
                if scratch_bytes:
                    scratch = torch.empty(scratch_bytes, dtype=torch.uint8, device=self.gpu)
                    slots[-2] = scratch.data_ptr()
                fill(slots, 0, *[each.data_ptr() for each in tensors], *scalars)
                config[4] = torch._C._cuda_getCurrentRawStream(self.gpu)
                status = enter(self.context) or launch(config, self.function, places, None)
            if status:
                raise _cuda_error("cuLaunchKernelEx", status)

        return run
