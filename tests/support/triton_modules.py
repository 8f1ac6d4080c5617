"""Runs printed Triton modules, on a GPU if there is one and else in Triton's interpreter."""

import shutil
from functools import cache

import numpy as np

import tilec
from support import require_module
from tilec.targets.triton import running

HAS_GPU = shutil.which("nvidia-smi") is not None
#: Tiles so small that short rows take several blocks, parts and programs, by variant.
_SMALL_TILES = {
    "RESIDENT": lambda m, p: m._Tiling(4, m._power_of_two(p.cols), 1),
    "TWO_PIECES": lambda m, p: m._Tiling(
        2, block := m._power_of_two(p.cols) // 2, 1, m._power_of_two(max(block, 2 * p.peel)), p.peel
    ),
    "PERSISTENT": lambda m, p: m._Tiling(2, m._power_of_two(p.cols), 1, depth=2, programs=3),
    "LOOPED": lambda m, p: m._Tiling(8, 16, 2, 2 * p.peel, p.peel),
    "SPLIT": lambda m, p: m._Tiling(
        16, 8, 2, chunk=16, merges=p.cols > 32, programs=5 * p.column_reductions
    ),
}
#: Those that every reduction of dynamic rows has.
VARIANTS = tuple(each for each in _SMALL_TILES if each != "PERSISTENT")


def require_triton():
    require_module("torch")
    require_module("triton")


def needs_gpu(test):
    """Such a test is collected only on a machine with NVIDIA's driver."""
    test.__test__ = HAS_GPU
    return test


@cache
def device():
    require_module("torch")
    try:
        return running.choose_device()
    finally:
        require_module("triton")


def load(program, **options):
    """The printed module of a program."""
    device()
    return running.load_source(tilec.compile(program, target="triton", **options))


def load_cast(op, source, result):
    """The printed module of `f`, which converts a vector with `arith.<op>`."""
    return load(f"""func.func @f(%x: memref<?x{source}>, %y: memref<?x{result}>) {{
      %v = mem.load %x : memref<?x{source}> -> tensor<?x{source}>
      %r = arith.{op} %v : tensor<?x{source}> to tensor<?x{result}>
      mem.store %r, %y : tensor<?x{result}>, memref<?x{result}>
      return
    }}""")


def launches(module):
    return [each for each in vars(module).values() if type(each).__name__ == "_Launch"]


def force(module, variant):
    """Makes each launch that has this variant take it, with small tiles. Returns whether any has."""
    wanted, found = getattr(module, f"_{variant}", None), False
    for launch in launches(module):
        for rule, kernel in list(launch.kernels):
            if rule is wanted:
                small = module._Rule(
                    lambda p: p.cols > 1, lambda p: _SMALL_TILES[variant](module, p)
                )
                launch.kernels, found = [(small, kernel), *launch.kernels], True
    return found


def strided(tensor, layout):
    """The same elements in another layout: "dense", "transposed", "padded" or "stepped"."""
    if layout == "dense" or not tensor.ndim:
        return tensor
    if layout == "transposed":
        order = tuple(reversed(range(tensor.ndim)))
        return tensor.permute(order).contiguous().permute(order)
    *rows, cols = tensor.shape
    room = tensor.new_zeros((*rows, 2 * cols + 3))
    view = room[..., :cols] if layout == "padded" else room[..., 1 : 2 * cols + 1 : 2]
    return view.copy_(tensor)


def call(function, values, layout="dense"):
    """Calls a printed function on copies of NumPy arrays, and returns them as they are afterwards."""
    given = [
        strided(running.to_torch(each.copy(), device()), layout)
        if isinstance(each, np.ndarray)
        else each
        for each in values
    ]
    with running.quietly():
        function(*given)
    return [
        running.to_numpy(after) if isinstance(before, np.ndarray) else before
        for before, after in zip(values, given, strict=True)
    ]
