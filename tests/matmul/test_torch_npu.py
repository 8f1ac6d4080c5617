"""The module of `--emit=python`, with stand-ins for torch_npu, for bisheng and for the chip.

The stand-in library takes its arguments through ctypes, and runs the lowered kernel on the simulator.
"""

import ctypes
import sys
from contextlib import nullcontext
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

import tilec
from support import EXAMPLES, require_module
from tilec.arch import Space
from tilec.driver.running import find_kernel
from tilec.ir.types import MemRefType, ScalarType
from tilec.sim import execute
from tilec.sim.dtypes import dtype_of
from tilec.sim.memory import Memory, Pointer, Window

torch = require_module("torch")
CONTROL_BLOCK, STREAM = 0x1000, 0x2000


class Chip:
    def __init__(self, kernel, tensors):
        self.kernel, self.tensors, self.blocks, self.argtypes = kernel, tensors, None, None

    def rtGetC2cCtrlAddr(self, address, length):
        address._obj.value = CONTROL_BLOCK
        return 0

    def __getattr__(self, name):
        assert name == f"launch_{self.kernel.sym_name}"
        return self

    def __call__(self, *arguments):
        received = []
        ctypes.CFUNCTYPE(None, *self.argtypes)(lambda *each: received.extend(each))(*arguments)
        *values, self.blocks, stream = received
        assert stream == STREAM
        pairs = zip(self.kernel.args, values, strict=True)
        execute(
            self.kernel, [self._value(*each) for each in pairs], blocks=self.blocks, strict=True
        )

    def _value(self, argument, value):
        if isinstance(argument.type, ScalarType):
            return value if isinstance(value, int) else np.float32(value)
        tensor = torch.empty(1) if value == CONTROL_BLOCK else self.tensors[value or 0]
        storage = torch.empty(0, dtype=torch.uint8).set_(tensor.untyped_storage()).numpy()
        start = tensor.storage_offset() * tensor.element_size()
        memory = Memory(str(argument), Space.GM, storage[start:])
        if not isinstance(argument.type, MemRefType):
            return Pointer(memory, 0)
        return Window.dense(memory, 0, dtype_of(argument.type.element), (tensor.numel(),))


@pytest.fixture
def load(monkeypatch, tmp_path):
    compiler = tmp_path / "bisheng"
    compiler.write_text(
        '#!/bin/sh\necho "$@" >> "$0.log"\nwhile [ "$1" != -o ]; do shift; done\n: > "$2"\n'
    )
    compiler.chmod(0o755)
    for name in ("PATH", "TILEC_NPU_CACHE", "ASCEND_HOME_PATH", "PTO_ISA_ROOT"):
        monkeypatch.setenv(name, str(tmp_path))
    npu = SimpleNamespace(
        device=nullcontext,
        current_stream=lambda: SimpleNamespace(npu_stream=STREAM),
        get_device_properties=lambda _: SimpleNamespace(cube_core_num=2, vector_core_num=4),
    )
    monkeypatch.setitem(sys.modules, "torch_npu", SimpleNamespace(npu=npu))
    tensors, address_of = {}, torch.Tensor.data_ptr

    def data_ptr(tensor):
        tensors[address_of(tensor)] = tensor
        return address_of(tensor)

    def load(program, target="pto"):
        module = ModuleType("printed")
        exec(tilec.compile(program, target, emit="python"), vars(module))
        module.chip = Chip(find_kernel(tilec.lower(program, target), None), tensors)
        module.ctypes = SimpleNamespace(**vars(ctypes) | {"CDLL": lambda path: module.chip})
        module._DEVICE_TYPE = "cpu"
        return module

    monkeypatch.setattr(torch.Tensor, "data_ptr", data_ptr)
    return load


@pytest.mark.parametrize(
    ("target", "flag"),
    [("pto", "--cce-aicore-arch=dav-c220 "), ("ascendc", "--npu-arch=dav-2201 ")],
)
def test_a_mixed_kernel_gets_its_blocks_and_rings(load, tmp_path, target, flag):
    module = load(EXAMPLES / "flash_attention.mlir", target)
    q, k, v, o = torch.randn(4, 2, 40, 128, dtype=torch.float16)
    module.flash_attention(q, k, v, o)
    wanted = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    torch.testing.assert_close(o, wanted, atol=4e-3, rtol=4e-3)
    assert module.chip.blocks == 2
    load(EXAMPLES / "flash_attention.mlir", target).flash_attention(
        *torch.ones(4, 0, 1, 128).half()
    )
    (command,) = (tmp_path / "bisheng.log").read_text().splitlines()
    assert flag in command


def test_results_tables_and_conditions(load):
    module = load("""
    func.func @f(%x: tensor<?x4xf32>, %s: f32) -> tensor<?x4xf32> {
      %t = arith.constant dense<[1.0, -2.0, 3.0, 4.5]> : tensor<4xf32>
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %n = tensor.dim %x, %c0 : tensor<?x4xf32>
      %m = arith.subi %n, %c2 : index
      %p = tensor.extract_slice %x[2, 0] [%m, 4] [1, 1] : tensor<?x4xf32> to tensor<?x4xf32>
      %b = array.broadcast %t, %p {axes = [0]} : tensor<4xf32>, tensor<?x4xf32> -> tensor<?x4xf32>
      %k = array.broadcast %s, %p : f32, tensor<?x4xf32> -> tensor<?x4xf32>
      %y = arith.addf %p, %b : tensor<?x4xf32>
      %z = arith.mulf %y, %k : tensor<?x4xf32>
      return %z : tensor<?x4xf32>
    }""")
    x = torch.randn(9, 4)
    torch.testing.assert_close(module.f(x, 3), (x[2:] + torch.tensor([1, -2, 3, 4.5])) * 3)
    assert module.chip.blocks == 4
    with pytest.raises(ValueError, match=r"f: 'tensor\.extract_slice'"):
        module.f(x[:1], 3)


def test_strides(load):
    module = load("""
    !rows = memref<?x8xf32, strided<[?, 1]>>
    func.func @f(%x: !rows, %y: memref<4x8xf32>) {
      %b = tile.alloc : !tile.buf<4x8xf32, ub>
      tile.load %x[0, 0], %b : !rows, !tile.buf<4x8xf32, ub>
      tile.store %b, %y[0, 0] : !tile.buf<4x8xf32, ub>, memref<4x8xf32>
      return
    }""")
    x, y = torch.randn(4, 24), torch.empty(4, 8)
    module.f(x[:, 3:11], y)
    assert torch.equal(y, x[:, 3:11]) and module.chip.blocks == 1
    with pytest.raises(ValueError, match=r"x must have the strides \(None, 1\)"):
        module.f(x[:, ::3], y)
    with pytest.raises(ValueError, match="takes 1 for blocks, not 2"):
        module.f(x[:, :8], y, blocks=2)


def test_bad_calls_are_refused(load, monkeypatch):
    module = load(EXAMPLES / "linear.mlir")
    (x, w, y), b = torch.ones(3, 8, 8).half(), torch.ones(8)
    for arguments, message in [
        ((x.float(), w, b, y), "x must have dtype torch.float16"),
        ((x, w[:, :4], b, y), r"w must have the shape \(8, 8\)"),
        ((x, w.T, b, y), "w must be contiguous"),
        ((x, w, b, x), "y is written, so it must not share memory with x"),
        ((x, w, b, y.clone().requires_grad_()), "must not require grad"),
        ((x, w, 1.0, y), "every buffer must be a torch tensor"),
        ([each.to("meta") for each in (x, w, b, y)], "x must be on an NPU"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            module.linear(*arguments)
    monkeypatch.delenv("PTO_ISA_ROOT")
    with pytest.raises(RuntimeError, match="PTO_ISA_ROOT"):
        module.linear(x, w, b, y)
