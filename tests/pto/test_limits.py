"""Numbers that pto-isa would cut short: an error where they are constants, and a trap where not."""

import numpy as np
import pytest

import tilec
from support.pto_programs import kernel

WINDOW = "!pto.partition_tensor_view<?x?xf32>"


def copy(op, tile, rows, stride, arch):
    """A load or store of so many rows of 8 floats. Either number may be the argument `%n`."""
    operands = "ins(%w) outs(%t)" if op == "tload" else "ins(%t) outs(%w)"
    body = f"""%all = pto.make_tensor_view %p, shape = [{rows}, %c8], strides = [{stride}, %c1]
                   : !pto.tensor_view<?x?xf32>
               %w = pto.partition_view %all, offsets = [%c0, %c0], sizes = [{rows}, %c8]
                   : !pto.tensor_view<?x?xf32> -> {WINDOW}
               pto.{op} {operands}"""
    values = {"p": "!pto.ptr<f32>", "n": "index", "=w": WINDOW}
    return kernel(body, others={"t": tile}, arch=arch, values=values)


@pytest.mark.parametrize("op", ["tload", "tstore"])
@pytest.mark.parametrize(("arch", "longest"), [("a2a3", 2**30 + 7), ("a5", 2**30 - 1)])
def test_rows_4_gib_apart(op, arch, longest):
    assert op.upper() in tilec.compile(copy(op, "2x8xf32", "%c2", f"%c{longest}", arch), "pto")
    message = "takes at most 4294967295 bytes between"
    with pytest.raises(tilec.CompileError, match=message):
        tilec.compile(copy(op, "2x8xf32", "%c2", f"%c{longest + 1}", arch), "pto")
    with pytest.raises(tilec.CompileError, match=message):
        tilec.run(copy(op, "2x8xf32", "%c2", "%n", arch), [np.zeros(8, "f4"), longest + 1])


def test_one_row_may_have_any_stride():
    assert "TLOAD" in tilec.compile(copy("tload", "1x8xf32", "%c1", f"%c{2**40}", "a2a3"), "pto")


@pytest.mark.parametrize(
    ("message", "body", "tiles"),
    [
        ("4095 valid rows", "textract ins(%a, %c0, %c0)", ("4096x32xi8", "4096x32xi8, valid=4096x8")),
        ("16320 valid columns", "trem ins(%a, %a)", ("1x16384xf32", "1x16384xf32")),
        ("510 valid rows that end", "tfillpad ins(%a)", ("512x8xf32, valid=511x3", "512x8xf32, pad=1")),
        ("2040 valid columns, if its rows", "ttrans ins(%a)", ("1x2048xf32", "2048x16xf32, valid=2048x1")),
    ],
)  # fmt: skip
def test_a2a3_fields(message, body, tiles):
    tiles = {"a": f"{tiles[0]} @0", "d": f"{tiles[1]} @{65536 * ('extract' not in body)}"}
    text = kernel(f"pto.{body} outs(%d)", others=tiles)
    with pytest.raises(tilec.CompileError, match=f"takes at most {message}"):
        tilec.run(text, [])


def test_an_i32_remainder_is_exact_or_traps_on_a2a3():
    """The library divides in f32."""
    text = kernel("pto.trems ins(%a, %c7_i32) outs(%d)", {"a": "1x8xi32"}, {"d": "1x8xi32"})
    x = np.array([[-15, -7, 0, 6, 7, 9999, 2**24 - 7, 1]], np.int32)
    np.testing.assert_array_equal(tilec.run(text, [x, x], target="pto")[1], x % 7)
    with pytest.raises(tilec.CompileError, match="divides i32 as f32 on a2a3"):
        tilec.run(text, [x + 1, x])


def test_a_negative_i16_becomes_0_in_ui32_on_a5():
    text = kernel("pto.tcvt ins(%a) outs(%d)", {"a": "1x16xi16"}, {"d": "1x16xui32"}, arch="a5")
    x = np.arange(-8, 8, dtype=np.int16)[None]
    np.testing.assert_array_equal(tilec.run(text, [x, x.astype("u4")])[1], x.clip(0))


def test_a_tmp_that_a5_never_touches_takes_no_room():
    tiles = {"t": "32x1024xf32"}
    body = "pto.trowsum ins(%a, %t) outs(%d)"
    text = kernel(body, {"a": "48x1024xf32"}, {"d": "48x1xf32, blayout=col_major"}, tiles, "a5")
    assert "TROWSUM(d, a, a);" in tilec.compile(text, "pto")


def test_counting_with_a_tmp_is_scalar_code_on_a5():
    body = "pto.tci ins(%c5_i32, %t) outs(%d)"
    text = kernel(body, {}, {"d": "1x64xi32"}, {"t": "1x192xf32 @512"}, "a5")
    source = tilec.compile(text, "pto")
    assert "(d, 5);" in source
    assert "set_flag(PIPE_S, PIPE_MTE3" in source
