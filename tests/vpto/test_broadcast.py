"""Grouped broadcast loads: every shape gives the right lanes, and an aligned one at the best cost."""

import numpy as np
import pytest

import tilec
from support import EXAMPLES
from support.broadcasts import INPUT, check_loads, instructions_of, lowered_loop
from support.vector import run_vector
from support.vmi_programs import size_of
from tilec.dialects.pto import vpto

ELEMENTS = ["u8", "bf16", "f32"]
SHAPES = [
    (group_lanes * groups, groups)
    for group_lanes in (1, 2, 3, 4, 8, 16, 24, 32, 64, 128, 256)
    for groups in (2, 3, 4, 8, 16, 32)
]


def shapes_of(element):
    return [shape for shape in SHAPES if shape[0] * size_of(element) <= 2048]


@pytest.mark.parametrize("element", ELEMENTS)
@pytest.mark.parametrize("third", range(3))
def test_sweep_over_lanes_groups_strides_and_offsets(element, third):
    """Each shape gets the aligned address, and the next of the other offsets and strides."""
    per_block = 32 // size_of(element)
    for number, (lanes, groups) in list(enumerate(shapes_of(element)))[third::3]:
        offset, stride = 1 + number * 5 % (per_block - 1), (0, 2, 3, 8, 17, 40, -1)[number % 7]
        places = [(0, 1), (offset, 1), (32 + offset * (number % 2), stride)]
        check_loads(element, lanes, groups, places)


@pytest.mark.parametrize("element", ELEMENTS)
@pytest.mark.parametrize(("lanes", "groups"), [(256, 8), (128, 32), (64, 16), (12, 3)])
def test_last_elements_of_ub_are_loaded_without_reading_past_it(element, lanes, groups):
    last = INPUT // size_of(element) - groups
    check_loads(element, lanes, groups, [(last, 1), (last - 1, 1), (last & ~31, 1)], at_end=True)


@pytest.mark.parametrize("element", ELEMENTS)
@pytest.mark.parametrize(("lanes", "groups"), [(256, 8), (128, 32), (192, 2)])
def test_offset_and_stride_known_only_at_run_time(element, lanes, groups):
    size = size_of(element)
    end = (2 * -(-lanes * size // 256) * 256 + INPUT) // size
    check_loads(element, lanes, groups, [("%n", 1), ("%n", 3)], n=end - 3 * groups + 2, at_end=True)
    check_loads(element, lanes, groups, [(5, "%n")], n=7)


@pytest.mark.parametrize(
    ("element", "lanes", "groups", "slots", "plan"),
    [
        ("bf16", 128, 8, 1, "A"), ("bf16", 256, 8, 3, "A"), ("bf16", 256, 16, 2, "A"),
        ("bf16", 128, 4, 3, "A"), ("bf16", 256, 4, 5, "A"), ("bf16", 512, 8, 7, "A"),
        ("bf16", 128, 16, 4, "B"), ("bf16", 256, 2, 2, "C"), ("bf16", 128, 64, 1, "D"),
        ("f32", 64, 8, 1, "A"), ("f32", 64, 2, 3, "C"), ("f32", 128, 8, 3, "A"),
        ("f32", 256, 8, 7, "A"), ("f32", 256, 16, 6, "A"), ("f32", 64, 32, 4, "F"),
        ("u8", 256, 8, 9, "E"), ("u8", 256, 4, 7, "C"), ("u8", 192, 8, 9, "E"),
    ],
)  # fmt: skip
def test_aligned_load_costs_no_more_than_the_best_plan(element, lanes, groups, slots, plan):
    ops = instructions_of(lowered_loop(element, lanes, groups, 64))
    assert sum(op.slots for op in ops) <= slots
    for record in filter(None, (vpto.PLAN.get(op.attrs) for op in ops)):
        assert (record["name"], record["slots"]) == (plan, slots)


def test_sixteen_bytes_suffice_for_one_packet_and_one_interleave():
    load, interleave = instructions_of(lowered_loop("bf16", 256, 8, 8))
    assert (load.dist, interleave.name) == ("E2B_B16", "pto.vintlv")


def plan_of(source):
    ((plan,),) = (each["vector_plans"] for each in tilec.explain(source, "pto")["functions"])
    return plan


def test_explain_gives_the_plan_of_the_example():
    plan = plan_of((EXAMPLES / "scale_broadcast.mlir").read_text())
    assert (plan["lanes"], plan["element"], plan["groups"], plan["alignment"]) == (
        256,
        "bf16",
        8,
        16,
    )
    assert (plan["plan"], plan["instructions"], plan["slots"], plan["refused"]) == ("A", 2, 3, [])


def test_explain_says_why_each_cheaper_plan_was_not_legal():
    plan = plan_of(lowered_loop("bf16", 256, 8, 4))
    assert (plan["plan"], plan["alignment"]) == ("F", 8)
    assert {each["plan"]: each["reason"] for each in plan["refused"]} == {
        "A": "needs a 16-byte boundary, but the address is only known to be a multiple of 8",
        "D": "needs a 32-byte boundary, but the address is only known to be a multiple of 8",
    }


def test_stated_alignment_is_a_proof():
    assert plan_of(lowered_loop("bf16", 256, 8, 8, "%n: index", "%n"))["plan"] != "A"
    assert (
        plan_of(lowered_loop("bf16", 256, 8, 8, "%n: index {tile.align = 8}", "%n"))["plan"] == "A"
    )


def test_a_load_that_may_pass_the_end_of_ub_gives_way_to_one_that_cannot():
    plan = plan_of(lowered_loop("u8", 256, 8, 32, "%n: index {tile.align = 32}", "%n"))
    assert (plan["plan"], plan["slots"]) == ("E", 9)
    plan = plan_of(lowered_loop("bf16", 128, 32, 16, "%n: index {tile.align = 16}", "%n"))
    reason = "reads 128 bytes from the address, which may pass the end of UB"
    assert (plan["plan"], plan["refused"]) == ("F", [{"plan": "D", "slots": 3, "reason": reason}])
    plan = plan_of(lowered_loop("bf16", 128, 32, 64, "%n: index {tile.align = 64}", "%n"))
    assert (plan["plan"], plan["slots"]) == ("D", 3)


def test_gather_from_a_pointer_of_unknown_alignment():
    body = """%p = pto.addptr %pf32, %n : !pf32 -> !pf32
      %v = pto.vmi.vload %p[%c2], %c1 {dist_mode = "brc", group = 32} : !pf32 -> !pto.vmi.vreg<128xf32>
      pto.vmi.vstore %v, %pf32[%c512] : !pto.vmi.vreg<128xf32>, !pf32"""
    memory = np.arange(1024, dtype=np.float32).view(np.uint8)
    for n in range(8):
        got = run_vector(body, memory, n, arguments=", %n: index", target="pto").view(np.float32)
        np.testing.assert_array_equal(got[512:640], np.arange(n + 2, n + 34).repeat(4))
