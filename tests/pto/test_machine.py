"""What the simulator knows about `pto.t*` kernels beyond their values: layouts, undefined data, and
the faults that a chip would not report."""

import numpy as np
import pytest

import tilec
from support.pto_programs import kernel, tile_type
from tilec.ir.diagnostics import CompileWarning
from tilec.sim import Trap

F, COLUMN = "8x64xf32", "8x1xf32, blayout=col_major"
NZ = "blayout=col_major, slayout=row_major"
OPEN = "!pto.tile_buf<vec, 8x64xf32, valid=?x?>"


def run(text, **options):
    """The arguments after a run on ones."""
    (function,) = tilec.parse(text).body
    return tilec.run(text, [np.ones(1 << 14, "f4") for _ in function.args], **options)


def traps(message, *parts, **options):
    with pytest.raises(Trap, match=message):
        run(kernel(*parts, **options))


@pytest.mark.parametrize(
    ("layout", "axes"),
    [(NZ, (2, 0, 1, 3)), ("slayout=row_major", (0, 2, 1, 3)), ("slayout=col_major", (0, 2, 3, 1))],
)
def test_boxes_lie_in_the_order_of_their_layout(layout, axes):
    type = tile_type(f"mat, 32x48xf32, {layout}")
    height, width = type.box
    assert {height, width} == {16, 8}
    positions = type.index(*np.indices((32, 48))).reshape(32 // height, height, 48 // width, width)
    assert positions.transpose(axes).ravel().tolist() == list(range(32 * 48))


def test_a_transposed_tile_over_the_same_bytes_of_l1_is_the_transpose():
    body = """pto.tmov ins(%a) outs(%l)
              pto.tmov ins(%turned) outs(%r)
              pto.tmatmul ins(%l, %r) outs(%d)"""
    others = {
        "turned": "mat, 32x16xf32, slayout=col_major @0",
        "l": "left, 16x32xf32, slayout=row_major",
        "r": "right, 32x16xf32, slayout=col_major",
    }
    out = {"d": f"acc, 16x16xf32, {NZ}, fractal=1024"}
    a = np.arange(512, dtype="f4").reshape(16, 32) % 7
    text = kernel(body, {"a": f"mat, 16x32xf32, {NZ} @0"}, out, others)
    _, product = tilec.run(text, [a, np.zeros((16, 16), "f4")], target="pto")
    np.testing.assert_array_equal(product, a @ a.T)


def test_undefined_elements_spread_only_to_their_own_results():
    tiles = {"a": f"{F}, valid=8x40 @0"}, {"d": f"{F}, valid=8x40 @4096"}
    whole = {"all": f"{F} @0", "result": f"{F} @4096"}
    body = "pto.tadd ins(%all, %all) outs(%result)"
    assert (run(kernel(body, *tiles, whole))[1][:320] == 2).all()
    traps("192 of 512 elements", body, tiles[0], {"result": whole.pop("result")}, whole)


def test_a_row_reduction_spoils_only_the_rows_with_undefined_elements():
    body, ins = "pto.trowsum ins(%all) outs(%sums)", {"a": f"{F}, valid=5x64 @0"}
    others = {"all": f"{F} @0", "sums": f"{COLUMN} @4096"}
    text = kernel(body, ins, {"d": f"{COLUMN}, valid=5x1 @4096"}, others)
    assert run(text)[1][:5].tolist() == [64] * 5
    traps("1 of 6 elements", body, ins, {"d": f"{COLUMN}, valid=6x1 @4096"}, others)


def test_a_load_pads_only_to_the_end_of_the_block():
    ins = {"a": f"{F}, valid=8x5, pad=1 @0"}
    assert run(kernel("", ins, {"d": f"{F}, valid=8x8 @0"}))[1][:8].tolist() == [1] * 5 + [0] * 3
    traps("8 of 72 elements", "", ins, {"d": f"{F}, valid=8x9 @0"})


@pytest.mark.parametrize(("cols", "spoiled"), [(64, 0), (192, 8 * 64), (320, 8 * 128)])
def test_tmp_is_spoiled_over_the_extent_that_the_library_writes(cols, spoiled):
    parts = "pto.trowsum ins(%a, %t) outs(%s)", {"a": f"8x{cols}xf32", "t": "8x256xf32"}
    parts += {"t": "8x256xf32"}, {"s": COLUMN}
    run(kernel(*parts, arch="a5"))
    if spoiled:
        traps(f": {spoiled} of 2048 elements", *parts)
    else:
        run(kernel(*parts))


def test_a_broadcast_without_tmp_spoils_the_top_of_ub_on_a2a3():
    top = {"top": f"{F} @{184 * 1024}"}
    parts = "pto.trowexpandmul ins(%a, %v) outs(%a)", {"a": F, "v": COLUMN, **top}, top
    traps("64 of 512 elements", *parts)
    run(kernel(*parts, arch="a5"))


def test_an_index_out_of_range_gives_an_undefined_element():
    body = "pto.tci ins(%c4_i32) outs(%i)\npto.tgather ins(%a, %i) outs(%d)"
    traps("4 of 8 elements", body, {"a": "1x8xf32"}, {"d": "1x8xf32"}, {"i": "1x8xi32"})


@pytest.mark.parametrize(
    ("message", "body", "others"),
    [
        ("needs 32-byte alignment", "pto.tabs ins(%x) outs(%x)", {"x": f"{F} @16"}),
        ("at address 196000, but UB has 196608", "", {"x": f"{F} @196000"}),
        ("yet to read", "pto.tabs ins(%a) outs(%x)", {"x": f"{F} @32"}),
        ("yet to read", "pto.trecip ins(%a) outs(%a)", {}),
        ("yet to read", "pto.tcvt ins(%x) outs(%a)", {"x": "8x64xf16 @0"}),
        ("as workspace, but that overlaps %a", "pto.trsqrt ins(%a, %x) outs(%a)", {"x": f"{F} @0"}),
        ("yet to read", "pto.tcolexpandsub ins(%a, %x) outs(%a)", {"x": "1x64xf32 @0"}),
        ("yet to read", "pto.tpartadd ins(%y, %x) outs(%a)", {"x": "8x8xf32 @0", "y": F}),
        ("start of a row", "pto.tinsert ins(%x, %c0, %c3) outs(%a)", {"x": "4x8xf32"}),
        ("uses rows 6..10", "pto.tinsert ins(%x, %c6, %c0) outs(%a)", {"x": "4x8xf32"}),
        (
            "writes element 512 of %a",
            "pto.tci ins(%c510_i32) outs(%i)\npto.tscatter ins(%x, %i) outs(%a)",
            {"i": "1x8xi32", "x": "1x8xf32"},
        ),
        ("uses element 512 of %a", "%x = pto.tgetval ins(%a, %c512) outs : f32", {}),
        ("start of a row", "pto.textract ins(%a, %c0, %c3) outs(%x)", {"x": "4x8xf32"}),
        ("uses rows 6..10", "pto.textract ins(%a, %c6, %c0) outs(%x)", {"x": "4x8xf32"}),
        (
            "asks for the valid shape 9x8",
            "%n = arith.addi %c1, %c8 : index\n"
            f"%x = pto.alloc_tile valid_row = %n valid_col = %c8 : {OPEN}",
            {},
        ),
        (
            "has a window of 8x64, but the valid shape of %x is 8x8",
            f"%x = pto.alloc_tile valid_row = %c8 valid_col = %c8 : {OPEN}\n"
            f"pto.tload ins(%a.window : !pto.partition_tensor_view<8x64xf32>) outs(%x : {OPEN})",
            {},
        ),
        (
            "uses elements 8..72 along axis 1 of a tensor that is 8x64",
            "%w = pto.partition_view %a.view, offsets = [%c0, %c8], sizes = [%c8, %c64]"
            " : !pto.tensor_view<?x?xf32>\n"
            "pto.tload ins(%w : !pto.partition_tensor_view<8x64xf32>) outs(%a)",
            {},
        ),
        (
            "contiguous columns",
            "pto.tload ins(%a.window) outs(%x)",
            {"x": f"{F}, blayout=col_major"},
        ),
    ],
)
def test_faults_trap(message, body, others):
    traps(message, body, {"a": f"{F} @0"}, None, others)


@pytest.mark.parametrize(
    ("message", "body", "others"),
    [
        ("cannot work in place on a2a3", "pto.trecip ins(%a) outs(%x)", {"x": f"{F} @0"}),
        ("cannot work in place", "pto.tcolexpandsub ins(%a, %x) outs(%a)", {"x": "1x64xf32 @0"}),
        ("cannot work in place", "pto.tpartadd ins(%y, %x) outs(%a)", {"x": "8x8xf32 @0", "y": F}),
        ("not 8x8 and 8x8", "pto.tpartadd ins(%x, %x) outs(%a)", {"x": "8x8xf32"}),
        ("so needs two tiles", "pto.trem ins(%x, %x) outs(%x)", {"x": "8x8xi32"}),
        ("takes i32 or ui32 for %x", "pto.trowargmax ins(%a) outs(%x)", {"x": COLUMN}),
        ("%x has the valid shape 8x8", "pto.tload ins(%a.window) outs(%x)", {"x": "8x8xf32"}),
        (
            "contiguous columns",
            "pto.tload ins(%a.window) outs(%x)",
            {"x": f"{F}, blayout=col_major"},
        ),
        (
            "has %s at address 4",
            "%s = pto.subview %a[%c0, %c1] sizes [8, 8] : !a -> !x\npto.tabs ins(%s : !x) outs(%x)",
            {"x": "8x8xf32"},
        ),
        (
            "whose type does not show its strides",
            "%s = pto.subview %a[%c0, %c0] sizes [8, 8] : !a -> !x\n"
            "%r = scf.for %i = %c0 to %c1 step %c1 iter_args(%t = %s) -> (!x) { scf.yield %t : !x }",
            {"x": "8x8xf32"},
        ),
    ],
)
def test_faults_that_need_no_run_are_not_compiled(message, body, others):
    with pytest.raises(tilec.CompileError, match=message):
        tilec.compile(kernel(body, {"a": f"{F} @0"}, None, others))


def test_a_product_that_fills_too_few_boxes_of_its_accumulator_is_warned_of():
    others = {
        "l": "left, 32x16xf32, valid=5x16, slayout=row_major",
        "r": "right, 16x32xf32, slayout=col_major",
        "d": f"acc, 32x32xf32, {NZ}, fractal=1024",
    }
    with pytest.warns(CompileWarning, match="for 16 rows on the chip, but %d is read back as 32"):
        tilec.compile(kernel("pto.tmatmul ins(%l, %r) outs(%d)", others=others))


def test_narrowing_in_place_is_no_fault():
    body = "pto.tcvt ins(%a) outs(%h)\npto.tcvt ins(%h) outs(%d)"
    text = kernel(body, {"a": f"{F} @0"}, {"d": f"{F} @4096"}, {"h": "8x64xf16 @0"})
    assert (run(text)[1] == 1).all()


@pytest.mark.parametrize(
    ("source", "result", "mode", "arch", "value", "wanted"),
    [
        ("f32", "bf16", "ROUND", "a2a3", 1.00390625, 1.0078125),
        ("f32", "bf16", "RINT", "a2a3", 1.00390625, 1),
        ("f32", "f16", "FLOOR", "a2a3", -1.0001, -1.0009765625),
        ("f32", "f32", "CEIL", "a2a3", 1.25, 2),
        ("f16", "i8", "RINT", "a2a3", 300, 44),
        ("f32", "i32", "RINT", "a2a3", 2.0**32, 2**31 - 1),
        ("f32", "i32", "RINT", "a5", 2.0**32, 0),
        ("f32", "i32", "RINT", "a5", np.inf, 2**31 - 1),
        ("f32", "i16", "RINT", "a2a3", 2.0**32, -1),
        ("f32", "i16", "RINT", "a5", np.inf, -1),
        ("f16", "i16", "RINT", "a5", -np.inf, 0),
        ("f16", "i8", "RINT", "a5", np.inf, -1),
        ("f16", "i8", "FLOOR", "a5", 300.5, 44),
    ],
)
def test_conversions_round_and_wrap_as_the_chip_does(source, result, mode, arch, value, wanted):
    body = f"pto.tcvt ins(%a {{rmode = #pto<round_mode {mode}>}}) outs(%d)"
    text = kernel(body, {"a": f"1x32x{source}"}, {"d": f"1x32x{result}"}, arch=arch)
    arguments = [np.full(32, value, f"f{int(source[1:]) // 8}"), "zeros:32"]
    assert tilec.run(text, arguments)[1][0] == wanted
    if arch == "a5":
        assert tilec.run(text, arguments, target="pto", registers=True)[1][0] == wanted


def test_sync_that_the_user_wrote_is_checked():
    flags = "pto.set_flag[<{0}>, <{1}>, <EVENT_ID0>]\npto.wait_flag[<{0}>, <{1}>, <EVENT_ID0>]\n"
    body = flags.format("PIPE_MTE2", "PIPE_V") + "pto.tneg ins(%a) outs(%d)\n"
    traps("no flag from PIPE_V", body, {"a": F}, {"d": F})
    assert run(kernel(body + flags.format("PIPE_V", "PIPE_MTE3"), {"a": F}, {"d": F}))[1][0] == -1


def test_an_accumulator_cannot_move():
    acc = f"acc, 16x16xf32, {NZ}, fractal=1024"
    others = {"l": "left, 16x16xf32, slayout=row_major", "r": "right, 16x16xf32, slayout=col_major"}
    others["c"] = f"{acc} @1024"
    text = kernel("pto.tmatmul.acc ins(%c, %l, %r) outs(%d)", {}, {"d": f"{acc} @0"}, others)
    for action in (run, tilec.compile):
        with pytest.raises(tilec.CompileError, match="%c must be the bytes of %d"):
            action(text)


def test_an_atomic_store_adds_for_every_block():
    text = kernel("", {"a": F}, {"a": F}).replace(
        "\nreturn", " {atomicType = #pto<atomic_type atomic_add>}\nreturn"
    )
    assert run(text, target="pto", blocks=3)[1][0] == 4
