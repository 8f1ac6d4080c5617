"""`mgather` and `mscatter`, and windows that hold boxes."""

import numpy as np
import pytest

import tilec
from support.pto_programs import both_ways, with_windows

NZ = "blayout=col_major, slayout=row_major"
TABLE = np.arange(160, dtype="f4").reshape(10, 16)
ROWS = np.array([[3, 9, 12, -1, 3, 0, 7, 25]], "i4")
PLACES = np.random.default_rng(0).integers(0, 200, (8, 16), "i4")


def program(body, way, arch, **tiles):
    indices = {"i": "1x8xi32" if way == "row" else "8x16xi32"}
    tiles["ins"] = indices | tiles.get("ins", {})
    return with_windows(body, {"t": ("f32", TABLE.shape)}, arch=arch, **tiles)


def places(way, outside):
    """The element of the table for each one of the tile, and whether there is one."""
    indices, count = (ROWS.T.astype("u4"), 10) if way == "row" else (PLACES, 160)
    indices = {"clamp": indices.clip(0, count - 1), "wrap": indices % count}.get(outside, indices)
    flat = indices.astype("i8") * 16 + np.arange(16) if way == "row" else indices
    return flat, flat < 160


@pytest.mark.parametrize("arch", ["a2a3", "a5"])
@pytest.mark.parametrize("outside", ["clamp", "wrap", "zero"])
@pytest.mark.parametrize("way", ["row", "elem"])
def test_gather(way, outside, arch):
    attributes = f"coalesce = #pto<coalesce {way}>, gatherOob = #pto<gather_oob {outside}>"
    body = f"pto.mgather ins(%t, %i) outs(%d) {{{attributes}}}"
    arguments = [ROWS if way == "row" else PLACES, np.zeros((8, 16), "f4"), TABLE]
    found = both_ways(program(body, way, arch, outs={"d": "8x16xf32"}), arguments)[1]
    flat, exists = places(way, outside)
    np.testing.assert_array_equal(found, np.where(exists, flat, 0))


@pytest.mark.parametrize(
    ("atomic", "arch"), [("none", "a2a3"), ("add", "a2a3"), ("max", "a5"), ("min", "a5")]
)
@pytest.mark.parametrize("way", ["row", "elem"])
def test_scatter(way, atomic, arch):
    body = f"""pto.mscatter ins(%s, %i) outs(%t) {{coalesce = #pto<coalesce {way}>,
                   scatterAtomicOp = #pto<scatter_atomic_op {atomic}>,
                   scatterOob = #pto<scatter_oob skip>}}"""
    values = np.arange(128, 0, -1, dtype="f4").reshape(8, 16)
    text = program(body, way, arch, ins={"s": "8x16xf32"})
    found = both_ways(text, [ROWS if way == "row" else PLACES, values, TABLE])[2]
    wanted, (flat, exists) = TABLE.ravel().copy(), places(way, "skip")
    combine = {"none": lambda old, new: new, "add": np.add, "max": max, "min": min}[atomic]
    for place, value in zip(flat[exists], values[exists], strict=True):
        wanted[place] = combine(wanted[place], value)
    np.testing.assert_array_equal(found.ravel(), wanted)


def test_an_index_past_the_table_traps():
    body = "pto.mgather ins(%t, %i) outs(%d) {coalesce = #pto<coalesce row>}"
    text = program(body, "row", "a5", outs={"d": "8x16xf32"})
    with pytest.raises(tilec.CompileError, match="uses row 4294967295 of %t, which has 10"):
        tilec.run(text, [ROWS, np.zeros((8, 16), "f4"), TABLE])


def test_a5_takes_only_whole_rows():
    """Its threads step through the table by the tile's valid columns."""
    body = "pto.mgather ins(%t, %i) outs(%d) {coalesce = #pto<coalesce row>}"
    assert "MGATHER<" in tilec.compile(program(body, "row", "a2a3", outs={"d": "8x8xf32"}), "pto")
    with pytest.raises(
        tilec.CompileError, match="copies rows of 8 elements, but those of %t have 16"
    ):
        tilec.compile(program(body, "row", "a5", outs={"d": "8x8xf32"}), "pto")


@pytest.mark.parametrize("way", ["row", "elem"])
def test_gather_into_a_mat_tile(way):
    body = f"""pto.mgather ins(%t, %i{", %staging" * (way == "elem")}) outs(%m)
                   {{coalesce = #pto<coalesce {way}>}}
               pto.tmov ins(%m) outs(%l)
               pto.tmov ins(%one) outs(%r)
               pto.tmatmul ins(%l, %r) outs(%d)"""
    indices = np.resize(PLACES % (10 if way == "row" else 160), (1 if way == "row" else 16, 16))
    windows = {"t": ("f32", TABLE.shape), "i": ("i32", indices.shape), "staging": ("f32", (1, 256))}
    square = f"16x16xf32, {NZ}"
    others = {
        "m": f"mat, {square}",
        "l": f"left, {square}",
        "r": "right, 16x16xf32, slayout=col_major",
    }
    outs = {"d": f"acc, {square}, fractal=1024"}
    text = with_windows(body, windows, ins={"one": f"mat, {square}"}, outs=outs, others=others)
    empty = np.zeros((16, 16), "f4")
    found = both_ways(text, [np.eye(16, dtype="f4"), empty, TABLE, indices, empty])[1]
    np.testing.assert_array_equal(found, TABLE[indices[0]] if way == "row" else indices)


def test_a_window_of_boxes_keeps_them():
    body = "pto.tload ins(%w) outs(%b)\n%r = pto.treshape %b : !b -> !d\npto.tmov ins(%r : !d) outs(%d)"
    tiles = {"outs": {"d": "1x512xf32"}, "others": {"b": f"32x16xf32, {NZ}"}}
    text = with_windows(body, {"w": ("f32", (1, 2, 2, 16, 8))}, **tiles)
    x = np.arange(512, dtype="f4")
    np.testing.assert_array_equal(both_ways(text, [0 * x, x])[0], x)
    assert "pto::Layout::NZ" in tilec.compile(text, "pto")
