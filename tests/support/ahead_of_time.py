"""Compiles each variant of each array example for sm_90, and checks the PTX. Needs no GPU."""

import re

import torch
from triton.backends.compiler import GPUTarget

import tilec
from support import EXAMPLES, ROOT
from tilec.dialects import func
from tilec.targets.triton.running import load_source

NAMES = (
    "softmax log_softmax causal_softmax layernorm rmsnorm add_rmsnorm logsumexp quantize_int8 "
    "column_sum"
).split()
#: Rows and columns at which the rules pick each variant.
SHAPES = {
    "resident": (4096, 256),
    "two_pieces": (4096, 1127),
    "split": (4, 1 << 20),
    "looped": (4096, 12288 * 3),
    "row_vector": (4096, 1024),
}


def compile_variant(name, variant, rows, cols):
    """Returns the kernels that a call on tensors without data compiles."""
    schedule = "row-vector" if variant == "row_vector" else "auto"
    program = EXAMPLES / f"{name}.mlir"
    module = load_source(tilec.compile(program, target="triton", schedule=schedule))
    launch = getattr(module, f"_{name}_launch")
    buffers, tensors = getattr(module, f"_{name}_signature").buffers, []
    loops = buffers[0].shape
    (axis,) = launch.columns
    sizes = dict.fromkeys(loops, 1) | {loops[axis - 1]: rows, loops[axis]: cols}
    for buffer in buffers:
        tensor = torch.empty([sizes[n] for n in buffer.shape], dtype=buffer.dtype, device="meta")
        # Only a contiguous axis is held in two pieces, or as one vector in wide loads.
        if axis == 0 and tensor.ndim == 2 and variant in ("two_pieces", "row_vector"):
            tensor = tensor.t().contiguous().t()
        tensors.append(tensor)
    function = getattr(module, name)
    function(*tensors, *[1.0] * (function.__code__.co_argcount - len(tensors)))
    return list(module._COMPILED.values())


def check_threads_on_amd():
    """A warp of gfx942 has 64 threads, so 32 of them would pass the limit of 1024."""
    module = load_source(tilec.compile(EXAMPLES / "logsumexp.mlir", target="triton", num_warps=32))
    module._target = lambda: GPUTarget("hip", "gfx942", 64)
    x, y = (
        torch.empty([4096] * len(each.shape), dtype=each.dtype, device="meta")
        for each in module._logsumexp_signature.buffers
    )
    module.logsumexp(x, y)
    assert [each.metadata.num_warps for each in module._COMPILED.values()] == [16]


def check_that_nothing_is_fused():
    """The product in softmax(x * scale) must be the same number in the maximum and after it."""
    text = (EXAMPLES / "softmax.mlir").read_text().replace("%v =", "%wide =")
    scaled = """%scales = array.broadcast %scale, %wide : f32, tensor<?x?xf32> -> tensor<?x?xf32>
        %v = arith.mulf %wide, %scales : tensor<?x?xf32>
        %max ="""
    text = text.replace("%max =", scaled).replace("f16>) {", "f16>, %scale: f32) {")
    module = load_source(tilec.compile(text, target="triton"))
    for shape in SHAPES.values():
        x = torch.empty(shape, dtype=torch.float16, device="meta")
        module.softmax(x, x, 3e13)
    assert len({each.name for each in module._COMPILED.values()}) == 4
    for kernel in module._COMPILED.values():
        # ptxas may fuse a product that has no rounding mode, and may not fuse `mul.rn`.
        ptx = kernel.asm["ptx"]
        assert "mul.rn.f32" in ptx and "mul.f32" not in ptx and "fma." not in ptx, kernel.name


def check_that_indexed_kernels_compile():
    """The interpreter accepts much that the compiler does not, such as a function as an argument."""
    for path in ROOT / "lit_tests/nests_to_blocks/indexed.mlir", EXAMPLES / "block_quantize.mlir":
        module = load_source(tilec.compile(path, target="triton"))
        for kernel in func.kernels(tilec.parse(path)):
            buffers = getattr(module, f"_{kernel.sym_name}_signature").buffers
            shapes = ([64 if isinstance(n, str) else n for n in each.shape] for each in buffers)
            pairs = zip(shapes, buffers, strict=True)
            getattr(module, kernel.sym_name)(
                *(torch.empty(s, dtype=b.dtype, device="meta") for s, b in pairs)
            )
        assert module._COMPILED and all(each.asm["cubin"] for each in module._COMPILED.values())


def check_64_bit_indices():
    """Past 2^30 elements offsets have another type, which every variant must take."""
    for name, shapes in {
        "logsumexp": [(1, 1 << 31)],
        "softmax": [(1, 1 << 31), (1 << 14, 1 << 17), (1 << 21, 1127)],
        "layernorm_backward": [(1 << 21, 1024), (1 << 14, 1 << 17)],
    }.items():
        module = load_source(tilec.compile(EXAMPLES / f"{name}.mlir", target="triton"))
        buffers = getattr(module, f"_{name}_signature").buffers
        for shape in shapes:
            sizes = dict(zip(buffers[0].shape, shape, strict=True))
            getattr(module, name)(*(
                torch.empty([sizes[n] for n in each.shape], dtype=each.dtype, device="meta")
                for each in buffers
            ))  # fmt: skip
        assert all("int64" in str(each.src.constants) for each in module._COMPILED.values())


def check_that_products_use_tma():
    """Each program describes its factors once, before its loops."""
    module = load_source(tilec.compile(EXAMPLES / "linear.mlir", target="triton"))
    shapes = (512, 4544), (18176, 4544), (18176,), (512, 18176)
    pairs = zip(shapes, module._linear_signature.buffers, strict=True)
    module.linear(*(torch.empty(shape, dtype=each.dtype, device="meta") for shape, each in pairs))
    (kernel,) = module._COMPILED.values()
    assert "cp.async.bulk.tensor" in kernel.asm["ptx"] and "wgmma" in kernel.asm["ptx"]
    assert kernel.asm["ttgir"].rindex("tensormap_create") < kernel.asm["ttgir"].index("scf.for")


def check_cheap_16_bit_forms():
    """Neither the inline PTX nor the fast erf is what the interpreter runs."""
    text = """func.func @f(%x: memref<?xbf16>) {
      %h = mem.load %x : memref<?xbf16> -> tensor<?xbf16>
      %v = arith.extf %h : tensor<?xbf16> to tensor<?xf32>
      %e = math.erf %v : tensor<?xf32>
      %r = arith.truncf %e : tensor<?xf32> to tensor<?xbf16>
      %w = arith.extf %r : tensor<?xbf16> to tensor<?xf32>
      %p = arith.mulf %w, %e : tensor<?xf32>
      %y = arith.truncf %p : tensor<?xf32> to tensor<?xbf16>
      mem.store %y, %x : tensor<?xbf16>, memref<?xbf16>
      return
    }"""
    module = load_source(tilec.compile(text, target="triton"))
    module.f(torch.empty(4096, dtype=torch.bfloat16, device="meta"))
    (ptx,) = (each.asm["ptx"] for each in module._COMPILED.values())
    assert re.search(r"cvt.rn.bf16x2.f32 .*, 0f00000000;", ptx) and "ex2.approx.ftz" in ptx
    assert " bra" not in ptx


def main():
    check_cheap_16_bit_forms()
    check_that_products_use_tma()
    check_64_bit_indices()
    check_that_indexed_kernels_compile()
    check_threads_on_amd()
    check_that_nothing_is_fused()
    for name in NAMES:
        for variant, shape in SHAPES.items():
            if (name, variant) == ("column_sum", "resident"):
                shape = 4096, 64
            kernels = compile_variant(name, variant, *shape)
            assert {each.name for each in kernels} == {f"_{name}_{variant}"}, (name, variant)
            assert all(each.asm["cubin"] for each in kernels)
            ptx = kernels[0].asm["ptx"]
            assert ".target sm_90" in ptx
            # A hint about the cache may stand between `global` and the width.
            is_wide = re.search(r"ld\.global\S*\.v4\.b32|cp\.async.*0x10", ptx)
            assert is_wide, f"{name} {variant} has no 16-byte loads"
            if (name, variant) == ("layernorm", "two_pieces"):
                assert ptx.index("ld.global") < ptx.index("cp.async.bulk.prefetch.L2")
            print(name, variant, "sm_90")


if __name__ == "__main__":
    main()
