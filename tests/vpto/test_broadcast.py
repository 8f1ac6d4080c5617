"""Grouped broadcast loads: every shape gives the right lanes, and an aligned one at the best cost."""

import numpy as np
import pytest

import tilec
from support import EXAMPLES
from support.vector import ALIASES, run_vector
from support.vmi_programs import Code, size_of
from tilec.dialects.pto import vpto
from tilec.dialects.scf import For

UB = 256 * 1024
INPUT = 8192
ELEMENTS = ["u8", "bf16", "f32"]
SHAPES = [
    (group_lanes * groups, groups)
    for group_lanes in (1, 2, 3, 4, 8, 16, 24, 32, 64, 128, 256)
    for groups in (2, 3, 4, 8, 16, 32)
]


def broadcast(code, element, lanes, groups, offset, stride=1):
    return code.load(lanes, element, offset, stride, attrs=f'dist_mode = "brc", group = {groups}')


def check_loads(element, lanes, groups, places, *, at_end=False, n=0):
    """Lowers one load for each (offset, stride), which may be `%n`, and compares with NumPy."""
    size, code = size_of(element), Code()
    pitch = -(-lanes * size // 256) * 256
    output = pitch * len(places)
    # The input comes last, so that it can end where UB does.
    for number, (offset, stride) in enumerate(places):
        first = output // size + offset if isinstance(offset, int) else offset
        value = broadcast(code, element, lanes, groups, first, stride)
        code.store([value], element, number * pitch // size)
    memory = np.random.default_rng(0).integers(0, 256, output + INPUT).astype(np.uint8)
    source = code.kernel(memory.size, UB - memory.size if at_end else 0)
    got = tilec.run(source, [memory, n], target="pto")[0].view(f"u{size}")
    given = memory.view(f"u{size}")
    for number, (offset, stride) in enumerate(places):
        first = output // size + offset if isinstance(offset, int) else n
        steps = np.arange(groups) * (stride if isinstance(stride, int) else n)
        expected = given[first + steps].repeat(lanes // groups)
        np.testing.assert_array_equal(got[number * pitch // size :][:lanes], expected, source)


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


def lowered_loop(element, lanes, groups, step, arguments="", first="%c0"):
    """A function whose loop does nothing but one grouped load and the stores of its result."""
    code = Code()
    code.line(
        f"%c8192_i64 = arith.constant 8192 : i64\n%p{element} = pto.castptr %c8192_i64 : i64 -> !p{element}"
    )
    code.line("\n".join(f"%c{n} = arith.constant {n} : index" for n in {0, 1, 4, 4096, step}))
    code.line(
        f"pto.vecscope {{\nscf.for %i = %c0 to %c4 step %c1 {{\n%t = arith.muli %i, %c{step} : index"
    )
    code.line(f"%at = arith.addi %t, {first} : index")
    code.store([broadcast(code, element, lanes, groups, "%at")], element, 4096)
    return ALIASES + f"func.func @k({arguments}) {{\n" + "\n".join(code.lines) + "\n}\n}\nreturn\n}"


def instructions_of(source):
    (loop,) = tilec.parse(tilec.compile(source, target="pto", emit="ir")).find(For)
    return [
        op for op in loop.find(vpto.Instruction) if op.slots and not getattr(op, "is_store", False)
    ]


@pytest.mark.parametrize(
    ("element", "lanes", "groups", "slots", "plan"),
    [
        ("bf16", 128, 8, 1, "A"), ("bf16", 256, 8, 3, "A"), ("bf16", 256, 16, 2, "A"),
        ("bf16", 128, 4, 3, "A"), ("bf16", 256, 4, 5, "A"), ("bf16", 512, 8, 7, "A"),
        ("bf16", 128, 16, 4, "B"), ("bf16", 256, 2, 2, "C"), ("bf16", 128, 64, 1, "D"),
        ("f32", 64, 8, 1, "A"), ("f32", 64, 2, 3, "C"), ("f32", 128, 8, 3, "A"),
        ("f32", 256, 8, 7, "A"), ("f32", 256, 16, 6, "A"), ("f32", 64, 32, 4, "F"),
        ("u8", 256, 8, 9, "D"), ("u8", 256, 4, 7, "C"), ("u8", 192, 8, 9, "E"),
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
    assert plan | {"line": 0} == {
        **{"line": 0, "plan": "A", "sequence": "E2B load, vintlv", "element": "bf16", "lanes": 256},
        **{"groups": 8, "alignment": 16, "instructions": 2, "slots": 3, "refused": []},
    }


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
