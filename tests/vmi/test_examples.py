"""The vector examples against NumPy and ml_dtypes, as written and lowered."""

import ml_dtypes
import numpy as np
import pytest

import tilec
from support import EXAMPLES
from tilec.dialects import scf
from tilec.dialects.pto import vpto

bf16 = ml_dtypes.bfloat16
TARGETS = [None, "pto", "ascendc"]
TOKENS, HIDDEN, GROUP = 4, 3072, 32


def last_loop(name):
    """The instructions of the example's last loop. A bitcast is no instruction."""
    source = (EXAMPLES / name).read_text()
    loop = tilec.parse(tilec.compile(source, target="pto", emit="ir")).find(scf.For)[-1]
    return [op for op in loop.walk() if isinstance(op, vpto.Instruction) and op.slots]


@pytest.mark.parametrize("target", TARGETS)
def test_scale_broadcast_gives_the_bytes_of_numpy(target):
    generator = np.random.default_rng(0)
    x, scales = (generator.normal(size=count).astype(bf16) for count in (1024, 32))
    source = (EXAMPLES / "scale_broadcast.mlir").read_text()
    y = tilec.run(source, [x, scales, np.zeros_like(x)], target=target)[2]
    assert y.tobytes() == (x * scales.repeat(32)).tobytes()


def test_scale_broadcast_takes_one_load_and_one_interleave():
    ops = last_loop("scale_broadcast.mlir")
    assert [op.dist for op in ops if isinstance(op, vpto.Vlds)] == ["E2B_B16", "NORM", "NORM"]
    others = [op.name for op in ops if not isinstance(op, vpto.Vlds)]
    assert others == ["pto.vintlv", "pto.vmul", "pto.vmul", "pto.vsts", "pto.vsts"]


def activations():
    """Groups of very different sizes, and one of zeros."""
    generator = np.random.default_rng(1)
    groups = generator.normal(size=(TOKENS * HIDDEN // GROUP, GROUP))
    groups *= 2.0 ** generator.integers(-40, 40, (len(groups), 1))
    groups[5] = 0
    return groups.astype(bf16)


def reference(groups, dtype):
    """The scaled groups as `dtype`, and the biased exponent of each scale."""
    wide, limits = groups.astype(np.float64), ml_dtypes.finfo(dtype)
    largest = np.maximum(np.abs(wide).max(axis=1), 2.0**-200)
    exponents = np.maximum(np.floor(np.log2(largest)) - np.floor(np.log2(float(limits.max))), -127)
    scaled = (wide / 2.0 ** exponents[:, None]).clip(float(limits.min), float(limits.max))
    return scaled.astype(dtype).reshape(-1).view(np.uint8), (exponents + 127).astype(np.uint8)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", ["e4m3", "fp4"])
def test_per_token_cast_matches_ml_dtypes_bit_for_bit(kind, target):
    groups = activations()
    if kind == "e4m3":
        codes, scales = reference(groups, ml_dtypes.float8_e4m3fn)
        y = np.zeros(codes.size, ml_dtypes.float8_e4m3fn)
    else:
        nibbles, scales = reference(groups, ml_dtypes.float4_e2m1fn)
        codes = nibbles[0::2] | nibbles[1::2] << 4
        y = np.zeros_like(codes)
    source = (EXAMPLES / f"per_token_cast_{kind}.mlir").read_text()
    outputs = tilec.run(source, [groups.reshape(-1), y, np.zeros_like(scales)], target=target)
    assert outputs[2].tobytes() == scales.tobytes()
    assert outputs[1].tobytes() == codes.tobytes()


@pytest.mark.parametrize(("kind", "most"), [("e4m3", 16), ("fp4", 10)])
def test_instructions_to_scale_and_cast_256_values(kind, most):
    assert len(last_loop(f"per_token_cast_{kind}.mlir")) <= most
