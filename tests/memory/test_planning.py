"""Kernels that fit only if plan-memory shares bytes, the check of arenas, and the UB map."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilec
from support import EXAMPLES
from tilec.driver.explain import memory, sections
from tilec.ir.diagnostics import collect_warnings

TARGETS = ["pto", "ascendc"]


def kernel(arguments, body):
    """`<8xf32>` is short for a buffer type."""
    body = re.sub(r"(?<!memref)<(\d[\dx]*\w+)>", r"!tile.buf<\1, ub>", body)
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(3))
    return f"func.func @f({arguments}) {{\n{constants}\n{body}\nreturn\n}}"


def whole_numbers(*shape):
    return np.random.default_rng(0).integers(-9, 10, shape).astype(np.float32)


def two_phases(cols, first_pin="", second_pin=""):
    """Each phase holds one of two buffers that nearly fill UB together, and sums its rows."""
    matrix, rows = f"memref<44x{cols}xf32>", f"<44x{cols}xf32>"
    phases = "".join(
        f"""
        tile.load %x[0, 0], %{name} : {matrix}, {rows}
        tile.reduce_sum ins(%{name} : {rows}) outs(%sums : <44xf32>) {{axis = -1}}
        tile.store %sums, %y[{number}, 0] : <44xf32>, memref<2x44xf32>"""
        for number, name in enumerate("ab")
    )
    return kernel(
        f"%x: {matrix}, %y: memref<2x44xf32>",
        f"""%a = tile.alloc {first_pin} : {rows}
        %b = tile.alloc {second_pin} : {rows}
        %sums = tile.alloc : <44xf32>
        scf.for %i = %c0 to %c2 step %c1 {{ {phases} }}""",
    )


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("cols", [512, 509])
@pytest.mark.parametrize("pins", [("", ""), ("{addr = 0}", ""), ("{addr = 0}", "{addr = 98304}")])
def test_the_workspace_takes_the_bytes_of_a_dead_buffer(target, cols, pins):
    x = whole_numbers(44, cols)
    _, y = tilec.run(two_phases(cols, *pins), [x, "zeros"], target=target)
    assert_array_equal(y, [x.sum(1)] * 2)


@pytest.mark.parametrize("target", TARGETS)
def test_what_a_lowering_discards_is_never_read(target):
    source, x = two_phases(509), whole_numbers(44, 509)
    module = tilec.optimize(source, ["inject-tmp-buffer", f"tile-to-{target}"], target=target)
    assert str(module).count("tile.discard") == 6
    assert_array_equal(tilec.run(module, [x, np.zeros((2, 44), np.float32)])[1], [x.sum(1)] * 2)


@pytest.mark.parametrize("target", TARGETS)
def test_each_call_gets_its_own_place_if_none_suits_all(target):
    (entry,) = tilec.explain(two_phases(512, "{addr = 0}", "{addr = 98304}"), target)["functions"]
    places = [each for each in entry["memories"]["ub"]["buffers"] if each["kind"] == "workspace"]
    assert len({each["address"] for each in places}) == 2
    assert entry["ub_bytes"] == 188416


@pytest.mark.parametrize("target", TARGETS)
def test_a_buffer_that_is_written_in_parts_keeps_the_first_part(target):
    body = """
      %whole = tile.alloc : <2x10240xf32>
      %other = tile.alloc : <20480xf32>
      %spare = tile.alloc : <20480xf32>
      %top = tile.slice %whole[0, 0] : <2x10240xf32> -> <1x10240xf32>
      %bottom = tile.slice %whole[1, 0] : <2x10240xf32> -> <1x10240xf32>
      tile.load %x[0, 0], %top : memref<2x20480xf32>, <1x10240xf32>
      tile.load %x[0, 0], %other : memref<2x20480xf32>, <20480xf32>
      tile.store %other, %y[0, 0] : <20480xf32>, memref<4x20480xf32>
      tile.load %x[1, 0], %spare : memref<2x20480xf32>, <20480xf32>
      tile.store %spare, %y[1, 0] : <20480xf32>, memref<4x20480xf32>
      tile.load %x[1, 0], %bottom : memref<2x20480xf32>, <1x10240xf32>
      tile.store %whole, %y[2, 0] : <2x10240xf32>, memref<4x20480xf32>"""
    source = kernel("%x: memref<2x20480xf32>, %y: memref<4x20480xf32>", body)
    x = whole_numbers(2, 20480)
    _, y = tilec.run(source, [x, "zeros"], target=target)
    assert_array_equal(y[:2], x)
    assert_array_equal(y[2:, :10240], x[:, :10240])


def with_arena(before="", after="", loop=False):
    body = f"""
      %rows = tile.alloc : <8x256xf32>
      %sums = tile.alloc : <8xf32>
      %arena = tile.alloc {{addr = 32768}} : <4096xf32>
      %data = tile.alloc {{addr = 33024}} : <8xf32>
      tile.load %x[0, 0], %rows : memref<8x256xf32>, <8x256xf32>
      tile.load %y[0], %data : memref<8xf32>, <8xf32>
      {"scf.for %i = %c0 to %n step %c1 {" * loop}
      {before}
      tile.reduce_sum ins(%rows : <8x256xf32>) outs(%sums : <8xf32>) tmp(%arena : <4096xf32>) {{axis = -1}}
      {after}
      {"}" * loop}"""
    return kernel("%x: memref<8x256xf32>, %y: memref<8xf32>, %n: index, %p: i1", body)


STORE = "tile.store %data, %y[0] : <8xf32>, memref<8xf32>"
LOAD = "tile.load %y[0], %data : memref<8xf32>, <8xf32>"


@pytest.mark.parametrize(
    "source",
    [
        with_arena(after=STORE),
        with_arena(before=STORE, loop=True),
        with_arena(after=f"scf.if %p {{ {LOAD} }} {STORE}"),
    ],
    ids=["read later", "read in the next iteration", "written again on one side only"],
)
def test_an_arena_over_live_data_is_refused(source):
    with pytest.raises(
        tilec.CompileError, match=r"overlaps live data: its bytes 256\.\.288 hold %data"
    ):
        tilec.optimize(source, "inject-tmp-buffer")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("loop", [False, True])
def test_an_arena_over_dead_data_is_accepted(target, loop):
    with collect_warnings() as warnings:
        source, y = with_arena(STORE, LOAD + "\n" + STORE, loop), whole_numbers(8)
        assert_array_equal(tilec.run(source, ["rand", y, 2, 0], target=target)[1], y)
    assert not warnings


def test_an_arena_that_ends_inside_a_block_is_checked_too():
    body = """
      %rows = tile.alloc : <8x256xf32>
      %sums = tile.alloc : <8xf32>
      %storage = tile.alloc : <4096xf32>
      %arena = tile.slice %storage[8] : <4096xf32> -> <3001xf32>
      %data = tile.slice %storage[START] : <4096xf32> -> <8xf32>
      tile.load %y[0], %data : memref<8xf32>, <8xf32>
      tile.reduce_sum ins(%rows : <8x256xf32>) outs(%sums : <8xf32>) tmp(%arena : <3001xf32>) {axis = 1}
    """
    source = kernel("%y: memref<8xf32>", body + STORE)
    tilec.optimize(source.replace("START", "3016"), "inject-tmp-buffer")
    with pytest.raises(tilec.CompileError, match="overlaps live data"):
        tilec.optimize(source.replace("START", "3000"), "inject-tmp-buffer")


def test_an_arena_whose_data_a_loop_may_write_again_gets_a_warning():
    source = with_arena(after=f"scf.for %j = %c0 to %n step %c1 {{ {LOAD} }} {STORE}")
    with collect_warnings() as warnings:
        tilec.optimize(source, "inject-tmp-buffer")
    assert ["may overlap live data: %data" in each.message for each in warnings] == [True]


def test_the_map_shows_each_buffer_from_its_first_write_to_its_last_read():
    (entry,) = tilec.explain(EXAMPLES / "arena.mlir", "pto")["functions"]
    (section,) = (each for each in sections(entry) if each.title == "UB map")
    bars = {name: (kind, bar) for _, _, name, kind, bar in section.rows}
    assert bars == {
        "%src": ("planned", "####.."),
        "%workspace": ("workspace", ".#...."),
        "%sums": ("planned", ".#####"),
        "%storage": ("pinned", "...##."),
    }


def test_the_picture_is_xml_whatever_the_names():
    source = (EXAMPLES / "arena.mlir").read_text().replace("@two_row_sums", r'@"<&\01>"')
    (entry,) = tilec.explain(source, "ascendc")["functions"]
    picture = ElementTree.fromstring(memory.svg(entry))
    titles = [each.text for each in picture.iter("{http://www.w3.org/2000/svg}title")]
    assert "%src: bytes 0..8192, line 11" in titles
