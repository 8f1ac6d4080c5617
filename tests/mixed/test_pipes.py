"""Pipes carry the right values, on our simulator and on pto-isa's, and each misuse traps at a line."""

import re
import threading
from itertools import product

import numpy as np
import pytest

import tilec
from support import chips, pto_isa
from support.pipe_programs import DIRECTIONS, SPELLINGS, Mixed
from tilec.sim import Trap

ARCHES = ("a2a3", "a5")
#: Every direction, split and arch. The spellings take turns, so that each meets each of those.
KERNELS = [
    Mixed(direction, split, arch, SPELLINGS[(number + split + (arch == "a5")) % 3])
    for (number, direction), split, arch in product(enumerate(DIRECTIONS), range(3), ARCHES)
]


@pytest.fixture(autouse=True)
def no_thread_is_left():
    before = threading.active_count()
    yield
    assert threading.active_count() == before


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda each: each.name)
def test_values_agree_with_numpy(kernel):
    for target in (None, "pto"):
        y = tilec.run(str(kernel), kernel.arguments(), target=target)[2]
        np.testing.assert_array_equal(y.reshape(-1, 64), kernel.expected())


@pytest.mark.newer_headers
def test_values_agree_on_the_cpu_simulator():
    executable = pto_isa.build({each.name: str(each) for each in KERNELS})
    for kernel in KERNELS:
        y = executable.run(kernel.name, kernel.arguments())[2]
        np.testing.assert_array_equal(y.reshape(-1, 64), kernel.expected(), kernel.name)


@pytest.mark.parametrize("arch", ARCHES)
def test_the_chips_templates_take_every_pipe(arch):
    sources = {each.name: tilec.compile(str(each)) for each in KERNELS if each.arch == arch}
    assert chips.refusals(sources, arch) == {}


def trap_of(kernel, change, **settings):
    """The message of the trap in a changed kernel, and the lines that it and its notes point at."""
    text = change(str(kernel))
    assert text != str(kernel)
    with pytest.raises(tilec.CompileError) as caught:
        tilec.run(text, kernel.arguments(), **settings)
    (error,) = caught.value.diagnostics
    lines = [text.splitlines()[each.loc.line - 1] for each in (error, *error.notes)]
    return caught.value, error.message, [re.search(r"pto\.\w+", each)[0] for each in lines]


def without_last_trip(text):
    cube, _, vector = text.rpartition("step %c32 {")
    return re.sub(r"to %c\d+ $", "to %c64 ", cube) + "step %c32 {" + vector


@pytest.mark.parametrize("arch", ARCHES)
def test_a_dropped_pop_leaves_a_slot_filled(arch):
    trap, message, ops = trap_of(Mixed(arch=arch, trips=3), without_last_trip)
    assert isinstance(trap, Trap)
    assert "vector core 0 never pops: it pops 2 of 3" in message
    assert ops == ["pto.tpush_to_aiv"]


@pytest.mark.parametrize("arch", ARCHES)
def test_dropped_pops_stall_the_cube_once_the_ring_is_full(arch):
    _, message, ops = trap_of(Mixed(arch=arch), without_last_trip)
    assert "deadlock: the cube core waits for vector core 0 to release a slot" in message
    assert ops == ["pto.tpush_to_aiv"]


def test_a_deadlock_names_each_waiting_op():
    def pop_before_pushing(text):
        return re.sub(r"(pto.tpush_to_aic.*\n)(%sum = .*\n)", r"\2\1", text)

    _, message, ops = trap_of(Mixed("both"), pop_before_pushing)
    assert "deadlock" in message
    assert ops == ["pto.tpop_from_aiv", "pto.tpop_from_aic", "pto.tpop_from_aic"]


def test_a2a3_needs_both_lanes_even_with_no_split():
    def only_lane_0_pops(text):
        return re.sub(r"(?s)(%sum = .*)(%is0 = .*?\{\n)", r"\2\1", text)

    kernel = Mixed(split=0)
    assert "waits for vector core 1 to release" in trap_of(kernel, only_lane_0_pops)[1]
    y = tilec.run(only_lane_0_pops(str(kernel)), kernel.arguments(), arch="a5")[2]
    np.testing.assert_array_equal(y.reshape(-1, 64), kernel.expected())


@pytest.mark.parametrize(
    ("arch", "trips", "words"),
    [("a2a3", 11, "never frees"), ("a5", 3, "never frees"), ("a5", 11, "deadlock")],
)
def test_a_dropped_free(arch, trips, words):
    _, message, _ = trap_of(Mixed(arch=arch, trips=trips), lambda t: re.sub("pto.tfree.*", "", t))
    assert words in message


@pytest.mark.parametrize("arch", ARCHES)
def test_a_use_after_free(arch):
    _, message, ops = trap_of(
        Mixed(arch=arch), lambda t: re.sub(r"(pto.tadd .*\n)(.*\n)", r"\2\1", t)
    )
    assert "reads a popped tile after it was freed" in message
    assert ops == ["pto.tadd", "pto.tfree_from_aic"]


@pytest.mark.parametrize(("target", "op"), [(None, "pto.tadd"), ("pto", "pto.alloc_tile")])
def test_a_tile_that_overlaps_the_ring(target, op):
    def pinned(text):
        text = text.replace("auto = true", "auto = false, base = 0")
        return text.replace(
            "%r = pto.alloc_tile", "%at = arith.constant 8192 : i64\n%r = pto.alloc_tile addr = %at"
        )

    _, message, ops = trap_of(Mixed(), pinned, target=target)
    assert "bytes 0..65536 are reserved" in message
    assert ops == [op, "pto.reserve_buffer"]


@pytest.mark.parametrize(
    ("arch", "old", "new", "words"),
    [
        ("a2a3", "size = 65536", "size = 32768", "needs 61440 bytes for its slots"),
        ("a2a3", "aiv_initialize_pipe {", "aiv_initialize_pipe {slot_num = 4, ", "its slot_num"),
        ("a2a3", "slot_size = 8192", "slot_size = 4096", "pushes 8192 bytes, but a slot has 4096"),
        ("a2a3", ">) {split = 1}", ">) {split = 2}", "but the push has split = 2"),
        ("a2a3", "16x64xf32", "32x32xf32", "pops 32x32 valid elements, but its slot holds 16x64"),
        ("a5", "16x64xf32", "32x32xf32", "its slot holds 16x64 elements"),
        ("a5", "slot_size = 8192", "slot_size = 8192, slot_num = 5", "races with another core"),
    ],
)
def test_ends_that_do_not_fit_each_other(arch, old, new, words):
    def changed(text):
        sizes = "[%c32, %c32]" if "32x32" in new else "[%c16, %c64]"
        return text.replace(old, new).replace("[%c16, %c64]", sizes)

    assert words in trap_of(Mixed(arch=arch), changed)[1]


def test_two_lanes_that_store_to_one_place_race():
    _, message, ops = trap_of(Mixed(), lambda text: text.replace("[%own,", "[%row,"))
    assert "races with another core: vector core 1" in message
    assert ops == ["pto.tstore", "pto.tstore"]


def test_two_blocks_on_one_ring_race():
    kernel = Mixed()
    with pytest.raises(Trap, match=r"'pto.tpush_to_aiv' op races with another block"):
        tilec.run(str(kernel), kernel.arguments(), blocks=2)


@pytest.mark.parametrize(
    "kernel", [Mixed("both", arch=arch, trips=6) for arch in ARCHES], ids=ARCHES
)
def test_a_push_waits_for_the_op_that_fills_its_tile(kernel):
    lowered = str(tilec.lower(str(kernel), "pto"))
    for pair in ("<PIPE_M>, <PIPE_FIX>", "<PIPE_V>, <PIPE_MTE3>"):
        with pytest.raises(Trap, match="races"):
            tilec.run(re.sub(f".*_flag.{pair}.*", "", lowered), kernel.arguments())


def test_explain_shows_three_cores_on_one_timeline():
    kernel = Mixed()
    entries = tilec.explain(str(kernel), args=kernel.arguments(), timeline=True)["functions"]
    (cost,) = (each["cost"] for each in entries if "cost" in each)
    cores = {track.partition(":")[0] for track in cost["pipes"]}
    assert cores == {"cube core", "vector core 0", "vector core 1"}
    pushes, pops = (
        [each for each in cost["timeline"] if each["op"] == op and "core 1" not in each["pipe"]]
        for op in ("pto.tpush_to_aiv", "pto.tpop_from_aic")
    )
    assert len(pushes) == len(pops) == kernel.trips
    assert all(push["end"] <= pop["start"] for push, pop in zip(pushes, pops, strict=True))
