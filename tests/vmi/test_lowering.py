"""Lowering changes no bit: random programs, every layout, and the edges of UB."""

import itertools

import numpy as np
import pytest

import tilec
from support.vmi_programs import (
    REGION,
    Code,
    RandomProgram,
    mask,
    random_memory,
    run_both,
    size_of,
    vreg,
)
from tilec.analysis.addresses import UB_BYTES
from tilec.dialects.pto.vmi.newer import print_newer
from tilec.ir import print_ir
from tilec.passes import find_pass

MEMORY = random_memory(0, 3 * REGION)[:4096]


def random_kernel(seed, steps):
    program = RandomProgram(seed, steps)
    size = program.end + REGION
    return program.kernel(size), random_memory(seed, size), program.n


@pytest.mark.parametrize("seed", range(160))
def test_random_programs(seed):
    run_both(*random_kernel(seed, steps=4))


@pytest.mark.parametrize("seed", range(20))
def test_the_output_parses_and_a_second_run_changes_nothing(seed):
    module, step = tilec.parse(random_kernel(seed, 3)[0]), find_pass("vmi-to-vpto").configured()
    assert print_ir(tilec.parse(print_ir(module, generic=True))) == print_ir(module)
    step.run(module)
    text = print_ir(module)
    again = tilec.parse(text)
    step.run(again)
    assert "pto.vmi." not in text and print_ir(again) == text


@pytest.mark.parametrize("seed", range(30))
def test_the_newer_syntax_means_the_same(seed):
    source, memory, n = random_kernel(seed, 3)
    newer = print_newer(tilec.parse(source))
    assert "dist_mode" not in newer
    before, after = (tilec.run(text, [memory, n])[0] for text in (source, newer))
    assert before.tobytes() == after.tobytes()


LAYOUTS = [
    "contiguous",
    "contiguous, lane_stride = 2",
    "contiguous, lane_stride = 4",
    "deinterleaved = 2",
    "deinterleaved = 4",
    "deinterleaved = 2, lane_stride = 2",
    "block_deinterleaved = 2",
    "block_deinterleaved = 4",
    "num_groups = 8, slots = 8",
    "num_groups = 8, slots = 1",
]


def with_layout(type, layout):
    return f"{type[:-1]}, #pto.vmi.layout<{layout}>>"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("lanes", "element"), [(8, "f32"), (130, "f32"), (256, "f16"), (300, "u8")]
)
def test_vectors_and_masks_cross_a_call_in_any_layout(lanes, element, layout):
    lanes = 8 if "num_groups" in layout else lanes
    data = with_layout(vreg(lanes, element), layout)
    active = with_layout(f"!pto.vmi.mask<{lanes}xb{8 * size_of(element)}>", layout)
    both = f"{data}, {active}"
    callee = f"""
func.func private @twice(%x: {data}, %m: {active}) -> ({both}) {{
  %y = pto.vmi.vadd %x, %x, %m : {data}, {both} -> {data}
  %others = pto.vmi.mask_not %m : {active} -> {active}
  return %y, %others : {both}
}}"""
    code = Code()
    x = code.op("ensure_layout", [code.load(lanes, element)], data)
    m = code.op("create_mask", ["%n"], active)
    y, others = code.line(f"func.call @twice({x}, {m}) : ({both}) -> ({both})", data, active)
    code.store([y], element, 2048 // size_of(element))
    code.store([x], element, 3072 // size_of(element), others)
    run_both(code.kernel(4096) + callee, MEMORY, lanes * 2 // 3)


@pytest.mark.parametrize(
    ("layout", "second_register"),
    [
        ("contiguous", range(64, 128)),
        ("deinterleaved = 2", range(1, 128, 2)),
        ("block_deinterleaved = 2", [lane for lane in range(128) if lane // 8 % 2]),
    ],
)
def test_unpack_shows_the_layout_and_pack_undoes_it(layout, second_register):
    code, type = Code(), with_layout(vreg(128, "u32"), layout)
    ramp = code.op("vci", ["%c0_i32"], type)
    first, second = code.line(
        f'"pto.vmi.unpack"({ramp}) : ({type}) -> (!u32, !u32)', "!u32", "!u32"
    )
    code.line(f"pto.vsts {second}, %pu32[%c0], %all32 : !u32, !pu32, !b32")
    packed = code.line(f'"pto.vmi.pack"({first}, {second}) : (!u32, !u32) -> {type}', type)
    code.store([packed], "u32", 64)
    words = run_both(code.kernel(4096), MEMORY).view(np.uint32)
    assert words[:192].tolist() == [*second_register, *range(128)]


@pytest.mark.parametrize("element", ["f32", "f16", "u8"])
@pytest.mark.parametrize("known", [True, False])
def test_accesses_at_the_very_end_of_ub(element, known):
    count = MEMORY.size // size_of(element)
    for lanes, widens in itertools.product([1, 3, 8, 24, 64, 100, 192], [False, True]):
        code, offset = Code(), count - lanes if known else "%n"
        value = code.load(lanes, element, offset)
        if widens:
            wide = code.op("vcvt", [value], vreg(lanes, "f32"))
            value = code.op("vcvt", [wide], vreg(lanes, element))
        code.store([code.op("vneg", [value])], element, offset)
        run_both(code.kernel(MEMORY.size, UB_BYTES - MEMORY.size), MEMORY, count - lanes)


@pytest.mark.parametrize("element", ["u32", "u16", "u8"])
def test_a_pointer_of_unknown_alignment(element):
    code, lanes, size = Code(), 100, size_of(element)
    moved = code.line(f"pto.addptr %p{element}, %n : !p{element} -> !p{element}", f"!p{element}")
    indices, active = code.op("vci", ["%c0_i16"], vreg(lanes, "u16")), code.prefix(lanes, 90)
    value = code.op("vgather", [moved, indices, active], vreg(lanes, element))
    types = f"{vreg(lanes, element)}, !p{element}, {mask(lanes)}"
    code.line(f"pto.vmi.masked_store {value}, {moved}[%c{2048 // size}], {active} : {types}")
    after = run_both(code.kernel(4096), MEMORY, 5)
    assert (
        after[2048 + 5 * size :][: 90 * size].tolist() == MEMORY[5 * size :][: 90 * size].tolist()
    )


@pytest.mark.parametrize("element", ["u16", "u8"])
def test_indices_reach_all_of_ub(element):
    code, size = Code(), size_of(element)
    step = UB_BYTES // size // 64 + 3
    ramp, every = code.op("vci", ["%c0_i32"], vreg(64, "u32")), code.prefix(64, 64)
    indices = code.op("vmuls", [ramp, f"%c{step}_i32", every])
    gathered = code.op("vgather", [f"%p{element}", indices, every], vreg(64, element))
    code.store([gathered], element, 32)
    memory = np.random.default_rng(0).integers(0, 256, UB_BYTES, np.uint8)
    after = run_both(code.kernel(UB_BYTES), memory)
    assert after.view(f"u{size}")[32:96].tolist() == memory.view(f"u{size}")[::step].tolist()


def test_a_store_between_a_load_and_its_broadcast_comes_after_the_load():
    code = Code()
    scales = code.load(8, "f32", 0, 1, attrs="group = 8")
    code.store([code.op("vneg", [scales])], "f32", 0)
    code.store([code.op("vbrc", [scales], vreg(128, "f32"), attrs="group = 8")], "f32", 512)
    after = run_both(code.kernel(4096), MEMORY).view(np.float32)
    assert after[512:640].tolist() == MEMORY.view(np.float32)[:8].repeat(16).tolist()
