"""Quantising copies out of an accumulator, and MX numbers from quantisation to their product."""

import ml_dtypes
import numpy as np
import pytest

import tilec
from support.pto_programs import both_ways, kernel, with_windows

NZ, ZN = "blayout=col_major, slayout=row_major", "slayout=col_major"
ZZ, NN = "slayout=row_major, fractal=32", "blayout=col_major, slayout=col_major, fractal=32"
RANDOM = np.random.default_rng(0)


def scale_bits(factor, offset=0, is_signed=True):
    return np.float32(factor).view("u4").astype("u8") | np.uint64(
        offset % 512 << 37 | is_signed << 46
    )


@pytest.mark.parametrize("arch", ["a2a3", "a5"])
@pytest.mark.parametrize("form", ["fp", "pre_quant"])
@pytest.mark.parametrize(
    ("element", "dtype", "offset"),
    [("i8", "i1", -3), ("i8", "i1", 200), ("ui8", "u1", 100), ("f16", "f2", 0)],
)
def test_a_store_quantises(element, dtype, offset, form, arch):
    a, b = RANDOM.integers(-9, 9, (2, 32, 32)).astype("i1")
    factors = 2.0 ** -(np.arange(32) % 3) if form == "fp" else np.full(32, 0.75)
    scales = scale_bits(factors, offset, element == "i8")[None]
    operand = "fp %f : !f" if form == "fp" else f", %c{scales[0, 0]}_i64 : i64"
    body = f"""pto.tmov ins(%a) outs(%l)
               pto.tmov ins(%b) outs(%r)
               pto.tmov ins(%s) outs(%f)
               pto.tmatmul ins(%l, %r) outs(%p)
               pto.tstore ins(%p : !p {operand}) outs(%y)"""
    ins = {"a": f"mat, 32x32xi8, {NZ}", "b": f"mat, 32x32xi8, {NZ}", "s": "mat, 1x32xui64"}
    others = {
        "l": f"left, 32x32xi8, {NZ}",
        "r": f"right, 32x32xi8, {ZN}",
        "f": "scaling, 1x32xui64",
    }
    others["p"] = f"acc, 32x32xi32, {NZ}, fractal=1024"
    text = with_windows(body, {"y": (element, (32, 32))}, ins=ins, others=others, arch=arch)
    wanted = a.astype("i4") @ b * factors
    if element != "f16":
        wanted = np.rint(wanted).clip(-256, 255) + offset
        wanted = wanted.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    found = both_ways(text, [a, b, scales, np.zeros((32, 32), dtype)])[-1]
    np.testing.assert_array_equal(found, wanted.astype(dtype))


def in_boxes(exponents):
    """Rows of exponents, in the order of boxes of 16 by 2."""
    return (
        exponents.reshape(-1, min(16, len(exponents)), exponents.shape[1] // 2, 2)
        .swapaxes(1, 2)
        .copy()
    )


def mx_product(op, rows, bind=True):
    ins = {
        "": "%l, %ls, %r, %rs",
        ".acc": "%p, %l, %ls, %r, %rs",
        ".bias": "%l, %ls, %r, %rs, %bias",
    }
    name, suffix = op[: op.index(".mx") + 3], op.partition(".mx")[2]
    body = f"""{"pto.tget_scale_addr ins(%l) outs(%ls)" * bind}
               pto.tget_scale_addr ins(%r) outs(%rs)
               pto.tload ins(%x) outs(%as)
               pto.tload ins(%y) outs(%bs)
               pto.tmov ins(%as) outs(%ls)
               pto.textract ins(%bs, %c0, %c0) outs(%rs)
               pto.tmov ins(%a) outs(%l)
               pto.tmov ins(%b) outs(%r)
               pto.tmov ins(%c) outs(%bias)
               {f"pto.{name} ins({ins['']}) outs(%p)" * (suffix == ".acc")}
               pto.{op} ins({ins[suffix]}) outs(%p)"""
    scale, left = "!pto.f8E8M0", f"32x128xf8E4M3FN, valid={rows}x128, {NZ}"
    others = {
        "l": f"left, {left} @4096", "r": f"right, 128x32xf8E5M2, {ZN}", "bias": "bias, 1x32xf32",
        "as": f"mat, {rows}x4x{scale}, {ZZ}", "ls": f"scaling, {rows}x4x{scale}, {ZZ}",
        "bs": f"mat, 4x32x{scale}, {NN}", "rs": f"scaling, 4x32x{scale}, {NN}",
    }  # fmt: skip
    return with_windows(
        body,
        {"x": (scale, (rows, 4)), "y": (scale, (4, 32))},
        ins={"a": f"mat, {left}", "b": f"mat, 128x32xf8E5M2, {NZ}", "c": "mat, 1x32xf32"},
        outs={"p": f"acc, 32x32xf32, valid={rows}x32, {NZ}, fractal=1024"},
        others=others,
        arch="a5",
    )


@pytest.mark.parametrize("suffix", ["", ".acc", ".bias"])
@pytest.mark.parametrize(("name", "rows"), [("tmatmul", 32), ("tgemv", 1)])
def test_an_mx_product_scales_each_group(name, rows, suffix):
    a, b, bias = (RANDOM.integers(-4, 5, shape) for shape in ((rows, 128), (128, 32), (1, 32)))
    x, y = (RANDOM.integers(125, 130, (count, 4), "u1") for count in (rows, 32))
    numbers = [
        a.astype(ml_dtypes.float8_e4m3fn),
        b.astype(ml_dtypes.float8_e5m2),
        bias.astype("f4"),
    ]
    arguments = [*numbers, np.zeros((rows, 32), "f4"), in_boxes(x), in_boxes(y)]
    found = both_ways(mx_product(f"{name}.mx{suffix}", rows), arguments)[3]
    wanted = (a * 2.0 ** (x - 127.0).repeat(32, 1)) @ (b * 2.0 ** (y - 127.0).repeat(32, 1).T)
    np.testing.assert_array_equal(
        found, {"": wanted, ".acc": 2 * wanted, ".bias": wanted + bias}[suffix]
    )


def test_scales_must_lie_where_the_chip_looks():
    with pytest.raises(tilec.CompileError, match="reads the scales of %l at address 256"):
        tilec.compile(mx_product("tmatmul.mx", 32, bind=False), "pto")


@pytest.mark.parametrize("algorithm", ["ocp", "nv"])
@pytest.mark.parametrize("axis", [0, 1])
def test_mx_quantisation(axis, algorithm):
    x = (RANDOM.normal(size=(64, 64)) * 2.0 ** RANDOM.integers(-9, 9, (64, 1))).astype("f4")
    groups = "1x128" if axis else "2x64"
    body = f"""pto.tquant.mx ins(%x) outs(%q, %e, %m, %f) {{quant_type = #pto<quant_type MXFP8>,
                   grpAxis = #pto<mx_group_axis axis{axis}>,
                   quantScaleAlg = #pto<quant_scale_alg {algorithm}>}}"""
    outs = {"q": "64x64xui8", "e": f"{groups}xui8", "m": f"{groups}xf32"}
    factors = "1x256xf32, valid=1x128" if axis else "2x64xf32"
    text = kernel(body, {"x": "64x64xf32"}, outs, {"f": factors}, "a5")
    empty = [np.zeros((64, 64), "u1"), np.zeros(128, "u1"), np.zeros(128, "f4")]
    _, codes, exponents, maxima = both_ways(text, [x, *empty])
    largest = np.abs(x).reshape((64, 2, 32) if axis else (2, 32, 64)).max(1 + axis)
    powers = (
        np.floor(np.log2(largest)) - 8 if algorithm == "ocp" else np.ceil(np.log2(largest / 448))
    )
    np.testing.assert_array_equal(maxima, largest.ravel())
    np.testing.assert_array_equal(exponents, powers.ravel() + 127)
    wanted = (x / 2 ** powers.repeat(32, axis)).clip(-448, 448).astype(ml_dtypes.float8_e4m3fn)
    np.testing.assert_array_equal(codes, wanted.view("u1"))


def test_exponents_are_put_into_boxes():
    body = """pto.tmov ins(%e : !e, %t : !t) outs(%z)
              %r = pto.treshape %z : !z -> !d
              pto.tmov ins(%r : !d) outs(%d)"""
    others = {"t": "1x96xui8", "z": f"32x4xui8, {ZZ}"}
    text = kernel(body, {"e": "1x128xui8"}, {"d": "1x128xui8"}, others, "a5")
    exponents = np.arange(128, dtype="u1")
    found = both_ways(text, [exponents, exponents])[1]
    np.testing.assert_array_equal(found, in_boxes(exponents.reshape(32, 4)).ravel())


def test_fp4_holds_two_numbers_in_a_byte():
    body = "pto.tcvt ins(%x) outs(%q)\npto.tcvt ins(%q) outs(%y)"
    outs = {"q": "2x32x!pto.f4E2M1x2", "y": "2x64xbf16"}
    x = np.resize([0.5, -6, 2.4, 100], (2, 64)).astype(ml_dtypes.bfloat16)
    _, codes, back = both_ways(
        kernel(body, {"x": "2x64xbf16"}, outs, arch="a5"), [x, np.zeros(64, "u1"), x]
    )
    np.testing.assert_array_equal(codes[:2], [0xF1, 0x74])
    np.testing.assert_array_equal(back[1, :4].astype("f4"), [0.5, -6, 2, 6])


def test_random_bits_are_those_of_philox():
    """The values are Random123's published answer for a counter and a key of all ones."""
    ones = ", ".join(["%c-1_i32"] * 6)
    text = kernel(f"pto.trandom ins({ones}) outs(%d)", outs={"d": "2x256xui32"}, arch="a5")
    found = both_ways(text, [np.zeros((2, 256), "u4")])[0]
    np.testing.assert_array_equal(found[0, :4], [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD])
    assert len(np.unique(found)) == found.size
