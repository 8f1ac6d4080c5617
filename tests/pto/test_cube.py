"""Cube kernels whose tiles have no addresses."""

import numpy as np
import pytest

import tilec
from support import pto_isa
from support.pto_programs import kernel

NZ = "blayout=col_major, slayout=row_major"
MAT, ACC = f"mat, 32x32xf16, {NZ}", f"acc, 32x32xf32, {NZ}, fractal=1024"
PART = f"{MAT}, valid=20x16"
FACTORS = {"l": f"left, 32x32xf16, {NZ}", "r": "right, 32x32xf16, slayout=col_major"}
MOVES = "pto.tmov ins(%a) outs(%l)\npto.tmov ins(%b) outs(%r)\n"
A, B = np.random.default_rng(0).integers(-4, 5, (2, 32, 32)).astype(np.float16)
C = np.zeros((32, 32), np.float32)
PADDED = kernel(
    "pto.tfillpad ins(%a) outs(%a) {padValue = #pto.pad_value<zero>}\n"
    f"{MOVES}pto.tmatmul ins(%l, %r) outs(%d)",
    {"a": PART, "b": MAT},
    {"d": ACC},
    FACTORS,
)
PADDED_ARGUMENTS = [A[:20, :16].copy(), B, C]
PADDED_PRODUCT = np.pad(A[:20, :16], ((0, 12), (0, 16))) @ B


def chain(last):
    body = (
        f"{MOVES}pto.tmatmul ins(%l, %r) outs(%s)\n"
        f"pto.tmatmul.acc ins(%s, %l, %r) outs(%t)\npto.tmatmul.acc ins(%{last}, %l, %r) outs(%d)"
    )
    return kernel(body, {"a": MAT, "b": MAT}, {"d": ACC}, {**FACTORS, "s": ACC, "t": ACC})


@pytest.mark.parametrize("target", [None, "pto"])
def test_a_chain_of_accumulators_sums_its_products(target):
    np.testing.assert_array_equal(tilec.run(chain("t"), [A, B, C], target=target)[-1], 3 * A @ B)


def test_an_accumulator_that_is_read_again_is_not_overwritten():
    with pytest.raises(tilec.CompileError, match="accumulates in place"):
        tilec.compile(chain("s"), "pto")


@pytest.mark.parametrize("target", [None, "pto"])
def test_a_mat_tile_is_padded_with_zeros(target):
    got = tilec.run(PADDED, PADDED_ARGUMENTS, target=target)[-1]
    np.testing.assert_array_equal(got, PADDED_PRODUCT)


def test_pto_isas_simulator_pads_a_mat_tile():
    got = pto_isa.build({"padded": PADDED}).run("padded", PADDED_ARGUMENTS)[-1]
    np.testing.assert_array_equal(got.reshape(C.shape), PADDED_PRODUCT)


def test_a_mat_tile_is_padded_only_in_place():
    text = kernel("pto.tfillpad ins(%a) outs(%b)", {"a": PART, "b": PART})
    with pytest.raises(tilec.CompileError, match="pads in place"):
        tilec.compile(text, "pto")
    with pytest.raises(tilec.CompileError, match="pads in place"):
        tilec.run(text, [PADDED_ARGUMENTS[0]] * 2)


def test_scaling_factors_have_64_bits():
    text = kernel(
        "pto.tmov ins(%a) outs(%s)", {"a": "mat, 1x32xui64"}, others={"s": "scaling, 1x32xui64"}
    )
    assert "TMOV(s, a);" in tilec.compile(text, "pto")


@pytest.mark.parametrize("written", ["row_major", "col_major"])
@pytest.mark.parametrize(("arch", "printed"), [("a2a3", "RowMajor"), ("a5", "ColMajor")])
def test_the_chip_decides_the_layout_of_a_left_tile(written, arch, printed):
    layout = f"blayout={written}, slayout=row_major"
    part = f"!pto.tile_buf<left, 16x16xf16, {layout}>"
    body = (
        f"{MOVES}%part = pto.subview %l[%c16, %c0] sizes [16, 16] : !l -> {part}\n"
        f"pto.tmatmul ins(%part, %r : {part}, !r) outs(%d)"
    )
    others = {"l": f"left, 32x32xf16, {layout} @0", "r": "right, 16x32xf16, slayout=col_major"}
    ins = {"a": MAT, "b": f"mat, 16x32xf16, {NZ}"}
    text = kernel(body, ins, {"d": f"acc, 16x32xf32, {NZ}, fractal=1024"}, others, arch)
    source = tilec.compile(text, "pto")
    assert f"Tile<TileType::Left, half, 32, 32, BLayout::{printed}," in source
    assert f"TASSIGN(part, {1024 if arch == 'a2a3' else 512})" in source
    got = tilec.run(text, [A, B[:16], C[:16]], target="pto")[-1]
    np.testing.assert_array_equal(got, A[16:, :16] @ B[:16])


@pytest.mark.parametrize(
    ("message", "ins", "outs"),
    [
        ("cannot store %a, which is boxed", {"a": MAT}, {"a": MAT}),
        ("makes boxes only in a mat tile", {"a": f"32x32xf16, {NZ}"}, {}),
        ("makes boxes only in a mat tile", {"a": "mat, 32x32xf16, slayout=row_major"}, {}),
    ],
)
def test_a_copy_that_the_library_lacks_is_refused(message, ins, outs):
    with pytest.raises(tilec.CompileError, match=message):
        tilec.compile(kernel("", ins, outs), "pto")
