"""On a GPU, a graph repeats its launches from addresses. Here Triton's interpreter runs them."""

import os
import subprocess
import sys

from support import ROOT, require_module


def launch_from_addresses():
    """Makes the CPU take the GPU's way. Returns a list that gets an item for each such launch."""
    import ctypes

    import torch

    from tilec.frontends.torch import kernels
    from tilec.frontends.torch.shortcut import Shortcut

    runtime, repeated = kernels._runtime(), []
    original = runtime._launcher

    def at(address, dtype):
        return torch.frombuffer((ctypes.c_char * dtype.itemsize).from_address(address), dtype=dtype)

    def launcher(step, kernel, count, scalar_count):
        run, first = original(step, kernel, count, scalar_count), []

        def launch(tensors, scalars):
            first[:] = first or [(each.dtype, each.data_ptr() % 16) for each in tensors]
            if not tensors:
                repeated.append(step)
                assert [each % 16 for each in scalars[:count]] == [each for _, each in first]
                tensors = [at(n, dtype) for n, (dtype, _) in zip(scalars, first, strict=False)]
                scalars = scalars[count:]
            run(tensors, scalars)

        return launch

    runtime._launcher = launcher
    kernels.Kernel.shortcut = lambda self, device: Shortcut(self.printed, runtime._TAPE, device)
    return repeated


def main():
    from support.torch_door import assert_as_eager, compiled, torch

    repeated = launch_from_addresses()

    def norm(x, w):
        y = torch.nn.functional.layer_norm(x, x.shape[-1:], w)
        return torch.cat([y[1:], y[:1] * 2]) @ w, y.sum(0).softmax(0)

    for dynamic, sizes in (False, [6, 6]), (True, [6, 9, 6, 9]):
        run = compiled(norm, dynamic)
        for number, rows in enumerate(sizes):
            repeated.clear()
            args = torch.randn(rows, 20, requires_grad=True), torch.randn(20, requires_grad=True)
            assert_as_eager(norm, *args, run=run, rtol=1e-4, atol=1e-4)
            assert bool(repeated) == (rows in sizes[:number])

    def blend(a, b):
        return torch.cat([a[1:], b[:-1]]) + 1

    # They start in one block of memory, then move apart in it, off alignment, and out of it.
    run, block = compiled(blend), torch.randn(64)
    pairs = [(block[a : a + 8], block[b : b + 8]) for a, b in ((0, 16), (4, 20), (0, 32), (1, 18))]
    for a, b in [*pairs, (torch.randn(8), torch.randn(8))] * 2:
        torch.testing.assert_close(run(a, b), blend(a, b))

    # A library's result may have any strides.
    @torch.library.custom_op("test::turned", mutates_args=())
    def turned(x: torch.Tensor) -> torch.Tensor:
        return x.t().contiguous().t() if x[0, 0] else x.clone()

    turned.register_fake(torch.empty_like)
    run = compiled(lambda x: turned(x) * 2)
    for start in 0, 1, 0, 1:
        x = torch.arange(start, start + 12.0).view(3, 4)
        torch.testing.assert_close(run(x), x * 2)


def test_repeated_launches_follow_sizes_strides_alignment_and_sharing():
    require_module("triton")
    path = os.pathsep.join([str(ROOT), str(ROOT / "tests")])
    settings = {"TRITON_INTERPRET": "1", "TILEC_TEST_DEVICE": "cpu", "PYTHONPATH": path}
    subprocess.run([sys.executable, __file__], env=os.environ | settings, check=True)


if __name__ == "__main__":
    main()
