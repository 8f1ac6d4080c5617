"""Builds a printed file with Huawei's compiler, and launches its kernels on torch_npu tensors.

tilec copies these definitions into each module that it prints, and never imports them.
"""

import ctypes
import hashlib
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import torch_npu

from tilec.targets.triton.runtime.checks import _Buffer, _Checks

_DEVICE_TYPE = "npu"


class _Library:
    """The kernels as a shared library.

    It is built at the first launch, and kept under `$TILEC_NPU_CACHE` or `~/.cache/tilec/npu`.
    """

    def __init__(self, file: str, command: str, source: str) -> None:
        self.file, self.command, self.source = file, command, source

    @cached_property
    def loaded(self) -> ctypes.CDLL:
        words = [os.path.expandvars(word) for word in self.command.split()]
        for word in (word for word in words if "$" in word):
            raise RuntimeError(f"cannot build the kernels: set the environment variable in {word}")
        folder = Path(os.environ.get("TILEC_NPU_CACHE") or Path.home() / ".cache/tilec/npu")
        key = repr((words, os.environ.get("ASCEND_HOME_PATH"), self.source))
        path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.so"
        if not path.exists():
            self._build(words, path)
        return ctypes.CDLL(str(path))

    def _build(self, words: list[str], path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            source, built = Path(folder, self.file), Path(folder, "kernels.so")
            source.write_text(self.source, "utf-8")
            places = {"SOURCE": str(source), "LIBRARY": str(built)}
            command = [places.get(word, word) for word in words]
            try:
                done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            except FileNotFoundError:
                raise RuntimeError(f"{words[0]} is not on the PATH: source set_env.sh") from None
            if done.returncode:
                raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
            built.replace(path)


class _NpuCall:
    """What holds for every call with the same shapes and strides."""

    def __init__(self, kernel: "_Kernel", device: torch.device) -> None:
        self.kernel, self.device = kernel, device
        self.pairs: list[Any] = []
        self._tables: dict[int, torch.Tensor] = {}

    def blocks(self, given: int | None, cores: str, fixed: int | None, meet: bool) -> int:
        """The number of blocks to launch: `given`, or the kernel's `fixed` one, or one for each
        core.

        Blocks that `meet` may not outnumber the cores, since they would hang if they had to take
        turns.
        """
        most = int(getattr(torch_npu.npu.get_device_properties(self.device), cores))
        blocks = (fixed or most) if given is None else given
        if blocks != (fixed or blocks) or not 0 < blocks <= (most if meet else 65535):
            limit = f"{fixed}" if fixed and blocks != fixed else f"1 to {most if meet else 65535}"
            raise ValueError(f"{self.kernel.name} takes {limit} for blocks, not {blocks}")
        return blocks

    def empty(self, dtype: torch.dtype, *shape: int) -> torch.Tensor:
        return torch.empty(shape, dtype=dtype, device=self.device)

    def table(self, number: int, hexadecimal: str) -> torch.Tensor:
        if number not in self._tables:
            data = list(bytes.fromhex(hexadecimal))
            self._tables[number] = torch.tensor(data, dtype=torch.uint8, device=self.device)
        return self._tables[number]

    def control_block(self) -> int:
        address, length = ctypes.c_uint64(), ctypes.c_uint32()
        ask = self.kernel.library.loaded.rtGetC2cCtrlAddr
        with torch_npu.npu.device(self.device):
            if status := ask(ctypes.byref(address), ctypes.byref(length)):
                raise RuntimeError(f"rtGetC2cCtrlAddr failed with the status {status}")
        return address.value

    def launch(self, *arguments: Any) -> None:
        """Queues the kernel on torch's current stream.

        torch keeps a freed tensor for its stream, so scratch may be dropped once this is queued.
        """
        values = [x.data_ptr() if isinstance(x, torch.Tensor) else x for x in arguments]
        with torch_npu.npu.device(self.device):
            self.kernel.function(*values, torch_npu.npu.current_stream().npu_stream)


class _Kernel(_Checks):
    """One kernel of the library, with the checks of its arguments.

    `strides` has those of each buffer that need not be contiguous, with None for any stride.
    """

    def __init__(
        self,
        library: _Library,
        name: str,
        types: str,
        strides: Mapping[str, Sequence[int | None]],
        *buffers: _Buffer,
    ) -> None:
        super().__init__(name, *buffers)
        self.library, self.types, self.strides = library, types, strides

    @cached_property
    def function(self) -> Any:
        function = getattr(self.library.loaded, f"launch_{self.name}")
        function.argtypes = [getattr(ctypes, f"c_{each}") for each in self.types.split()]
        function.restype = None
        return function

    def _start(self, given: list[tuple[_Buffer, torch.Tensor]]) -> _NpuCall:
        for buffer, tensor in given:
            what, wanted = f"{self.name}: {buffer.name}", self.strides.get(buffer.name)
            if tensor.device.type != _DEVICE_TYPE:
                raise ValueError(f"{what} must be on an NPU, not on {tensor.device}")
            if wanted is None and not tensor.is_contiguous():
                raise ValueError(f"{what} must be contiguous")
            axes = zip(wanted or (), tensor.stride(), tensor.shape, strict=False)
            if tensor.numel() and any(n > 1 and want not in (None, got) for want, got, n in axes):
                raise ValueError(f"{what} must have the strides {wanted}, not {tensor.stride()}")
        if given:
            return _NpuCall(self, given[0][1].device)
        return _NpuCall(self, torch.device(_DEVICE_TYPE, torch_npu.npu.current_device()))


def _flat(tensor: Any) -> Any:
    """A contiguous tensor as one axis, so that a pointer argument takes any shape."""
    return (
        tensor.view(-1) if isinstance(tensor, torch.Tensor) and tensor.is_contiguous() else tensor
    )
