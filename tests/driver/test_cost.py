"""The cost model, against figures worked out by hand from pto-isa's."""

import json

import pytest

import tilec
from support import EXAMPLES, vector
from support.commands import command

T = "!tile.buf<8x256xf32, ub>"
KERNEL = f"""func.func @f(%x: memref<8x256xf32>, %y: memref<8x256xf32>) {{
  %a = tile.alloc : {T}
  tile.load %x[0, 0], %a : memref<8x256xf32>, {T}
  tile.exp ins(%a : {T}) outs(%a : {T})
  tile.add ins(%a, %a : {T}, {T}) outs(%a : {T})
  tile.store %a, %y[0, 0] : {T}, memref<8x256xf32>
  return
}}"""


@pytest.mark.parametrize("target", ["pto", "ascendc"])
def test_a_chain_costs_the_sum_of_its_parts(target):
    load, store = (8192 / 2**30 / bandwidth * 1.85e9 for bandwidth in (100.9, 188.46))
    exp, add = 13 + 2 * 32 + 18, 10 + 2 * 32 + 14
    cost = tilec.explain(KERNEL, target)["functions"][0]["cost"]
    assert cost["pipes"] == {
        "PIPE_MTE2": round(load),
        "PIPE_V": exp + add,
        "PIPE_MTE3": round(store),
    }
    assert cost["cycles"] == round(load + exp + add + store + 3)
    assert [step["line"] for step in cost["critical_path"]] == [3, 4, 5, 6]


def test_pipes_overlap_where_nothing_orders_them():
    second = f"%b = tile.alloc : {T}\n tile.load %x[0, 0], %b : memref<8x256xf32>, {T}\n tile.exp"
    chain, both = (
        tilec.explain(text)["functions"][0]["cost"]
        for text in (KERNEL, KERNEL.replace("tile.exp", second))
    )
    assert both["pipes"]["PIPE_MTE2"] == pytest.approx(2 * chain["pipes"]["PIPE_MTE2"], abs=1)
    assert both["cycles"] == chain["cycles"]


def test_the_trace_has_a_track_per_pipe_with_no_overlap(tmp_path):
    trace, svg = tmp_path / "trace.json", tmp_path / "map.svg"
    done = command(
        "tilec", "explain", EXAMPLES / "arena.mlir", "--json", "--trace", trace, "--svg", svg
    )
    cost = json.loads(done.stdout)["functions"][0]["cost"]
    events = json.loads(trace.read_text())["traceEvents"]
    tracks = {each["args"]["name"]: each["tid"] for each in events if each["name"] == "thread_name"}
    assert set(tracks) == set(cost["pipes"])
    for track in tracks.values():
        spans = [
            (e["ts"], e["ts"] + e["dur"]) for e in events if e["ph"] == "X" and e["tid"] == track
        ]
        edges = [edge for span in spans for edge in span]
        assert edges == sorted(edges)
        assert edges[-1] <= cost["cycles"]
    assert "<svg" in svg.read_text()


def test_ub_bytes_of_a_vector_kernel_is_the_end_of_its_highest_access(tmp_path):
    body = """
    %x = pto.vlds %pf32[%c0] : !pf32 -> !f32
    pto.vsts %x, %pf32[%c2048], %all32 : !f32, !pf32, !b32"""
    path = tmp_path / "kernel.mlir"
    path.write_text(vector.kernel(body, 256))
    (entry,) = tilec.explain(path, "pto")["functions"]
    assert entry["ub_bytes"] == 4 * 2048 + 256
    done = command("tilec", "explain", path, "--target=pto", "--svg", tmp_path / "map.svg")
    assert "no kernel has a UB map" in done.stderr
