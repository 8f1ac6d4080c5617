"""How large the workspace is, and what `tilec explain` and the size query say of it."""

import re

import numpy as np
import pytest

import tilec
from support import EXAMPLES
from support.tile_calls import Kernel, make_call


def softmax(rows, cols):
    text = (EXAMPLES / "tile_softmax.mlir").read_text()
    text = text.replace("64x256", f"{4 * rows}x{cols}").replace("16x256", f"{rows}x{cols}")
    return text.replace("16xf32", f"{rows}xf32").replace("constant 16", f"constant {rows}")


@pytest.mark.parametrize(
    ("target", "shape", "size"),
    [
        ("pto", (16, 256), 8192),
        ("pto", (8, 1024), 4096),
        ("ascendc", (16, 256), 8192),
        ("ascendc", (8, 1024), 16384),
    ],
)
def test_softmax_has_two_flag_pairs_and_a_small_workspace(target, shape, size):
    text = softmax(*shape)
    (entry,) = tilec.explain(text, target)["functions"]
    assert entry["workspace_bytes"] == size
    lowered = tilec.compile(text, target, emit="ir")
    assert lowered.count("pto.set_flag") == lowered.count("pto.wait_flag") == 2

    x = np.random.default_rng(0).normal(size=(4 * shape[0], shape[1])).astype(np.float32)
    _, y = tilec.run(text, [x, np.zeros_like(x)], target=target)
    np.testing.assert_allclose(y, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "element", "shape", "size"),
    [
        ("reduce_sum/last", "f32", (8, 64), 0),
        ("reduce_sum/last", "f32", (8, 100), 8 * 256),
        ("reduce_sum/last", "f32", (8, 256), 4096),
        ("reduce_sum/last", "f32", (3, 700), 3 * 5 * 256),
        ("reduce_sum/last", "f16", (8, 512), 8 * 2 * 256),
        ("reduce_sum/last", "i32", (8, 512), 32),
        ("reduce_sum/last/keep", "f32", (8, 256), 4096 + 32),
        ("reduce_sum/first/keep", "f32", (8, 100), 416),
        ("reduce_max/last", "f32", (8, 512), 2048),
        ("reduce_max/last", "f32", (8, 1024), 4096),
        ("reduce_max/last", "f32", (64, 128), 4096),
        ("select", "f32", (8, 256), 32),
        ("bitwise_xor", "i16", (8, 256), 4096),
        ("gather_mask/indices", "f16", (8, 256), 8192),
    ],
)
def test_pto_takes_what_the_library_writes(name, element, shape, size):
    (call,) = tilec.get_tmp_buffer_size(Kernel(make_call(name, element, shape)).text, "pto")
    assert (call.minimum, call.preferred) == (size, size)


def test_explain_lists_each_call():
    (entry,) = tilec.explain(EXAMPLES / "arena.mlir", "pto")["functions"]
    keys = "op", "minimum_bytes", "preferred_bytes", "given_bytes", "arena"
    assert entry["workspace_bytes"] == 4096
    assert [tuple(call[key] for key in keys) for call in entry["calls"]] == [
        ("tile.reduce_sum", 4096, 4096, 4096, "hidden"),
        ("tile.reduce_sum", 4128, 4128, 4128, "%storage"),
    ]


@pytest.mark.parametrize("target", ["pto", "ascendc"])
def test_the_query_agrees_with_explain_and_ignores_a_short_arena(target):
    call = make_call("sin", "f32")
    (entry,) = tilec.explain(Kernel(call).text, target)["functions"]
    (size,) = tilec.get_tmp_buffer_size(Kernel(call, arena=("f32", 8, 0, 8)).text, target)
    (listed,) = entry["calls"]
    assert (size.op, size.minimum) == ("tile.sin", listed["minimum_bytes"])
    assert size.preferred == listed["preferred_bytes"] == entry["workspace_bytes"]


def test_the_query_sees_what_an_array_kernel_lowers_to():
    sizes = tilec.get_tmp_buffer_size(EXAMPLES / "softmax.mlir", "ascendc")
    assert {"tile.reduce_max", "tile.reduce_sum"} <= {size.op for size in sizes}
    assert tilec.get_tmp_buffer_size(EXAMPLES / "softmax.mlir", "triton") == []


def test_a_chunked_call_gets_the_room_that_is_left():
    kernel = Kernel(make_call("sin", "f32", (16, 1024)))
    (entry,) = tilec.explain(kernel.text, "ascendc")["functions"]
    assert entry["calls"][0]["preferred_bytes"] == 12 * 16 * 1024
    assert entry["workspace_bytes"] == (184 - 2 * 64) * 1024
    kernel.run("ascendc")


def test_a_chunked_call_gets_less_if_the_room_is_in_two_parts():
    kernel = Kernel(make_call("sin", "f32", (16, 1024)))
    addresses = iter([28 * 1024, 92 * 1024])
    kernel.text = re.sub(
        "tile.alloc", lambda _: f"tile.alloc {{addr = {next(addresses)}}}", kernel.text
    )
    (entry,) = tilec.explain(kernel.text, "ascendc")["functions"]
    assert entry["workspace_bytes"] == 28 * 1024
    kernel.run("ascendc")


@pytest.mark.parametrize(
    ("name", "arch", "call", "operands"),
    [
        ("reduce_sum/last", "a2a3", "trowsum", 2),
        ("reduce_sum/last", "a5", "trowsum", 1),
        ("gather_mask/indices", "a2a3", "tgather", 3),
        ("pow", "a5", "tpow", 3),
    ],
)
def test_the_ir_has_each_tmp_that_ptoas_wants_even_if_it_is_untouched(name, arch, call, operands):
    text = Kernel(make_call(name, "f32", (8, 32))).text
    assert tilec.get_tmp_buffer_size(text, "pto", arch=arch)[0].minimum == 0
    lowered = tilec.compile(text, "pto", arch=arch, emit="ir")
    (names,) = re.findall(rf"pto.{call} ins\((.*?) :", lowered)
    assert len(set(names.split(", "))) == operands
    assert tilec.compile(lowered, emit="ir") == lowered
