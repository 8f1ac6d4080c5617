"""Vector loads, stores and copies on the strict machine, and the faults that it catches."""

import numpy as np
import pytest

import tilec
from support.vector import ALIASES, kernel, run_vector
from support.vector_cases import ACCESSES, RAMP
from tilec.sim import Trap

STORE = "pto.vsts %v, %pu8[%c2048], %all8 : !u8, !pu8, !b8"


def trap_of(body, *scalars, **options):
    with pytest.raises(Trap) as caught:
        run_vector(body, RAMP, *scalars, **options)
    return caught.value.diagnostics[0].message


@pytest.mark.parametrize("name", ACCESSES)
def test_access_moves_the_right_bytes(name):
    body, written = ACCESSES[name]
    expected = RAMP.copy()
    for address, values in written.items():
        expected[address:][: values.nbytes] = np.ascontiguousarray(values).view(np.uint8)
    np.testing.assert_array_equal(run_vector(body, RAMP), expected)


@pytest.mark.parametrize(
    ("dist", "address", "needed"),
    [
        ("NORM", 16, 32),
        ("E2B_B16", 8, 16),
        ("E2B_B32", 16, 32),
        ("BRC_B32", 2, 4),
        ("US_B8", 1, 32),
    ],
)
def test_misaligned_load_names_the_address_and_the_alignment(dist, address, needed):
    message = trap_of(f'%v = pto.vlds %pu8[%c{address}] {{dist = "{dist}"}} : !pu8 -> !u8')
    assert f"at address {address}, but needs {needed}-byte alignment" in message


def test_misaligned_store_traps():
    body = "%v = pto.vbr %c1_i8 : i8 -> !u8\npto.vsts %v, %pu8[%c48], %all8 : !u8, !pu8, !b8"
    assert "its store at address 48, but needs 32-byte alignment" in trap_of(body)


@pytest.mark.parametrize("target", [None, "pto", "ascendc"])
def test_block_load_of_scales_traps_at_the_first_odd_tile(target):
    """Eight bf16 scales are 16 bytes, and `vsldb` needs 32."""
    body = """
      %first = pto.pset_b16 "PAT_VL8" : !b16
      %ramp = pto.vci %c0_i16 : i16 -> !u16
      %low = pto.vshrs %ramp, %c5_i16, %all16 : !u16, i16, !b16 -> !u16
      %high = pto.vadds %low, %c4_i16, %all16 : !u16, i16, !b16 -> !u16
      scf.for %tile = %c0 to %tiles step %c1 {
        %scale = arith.muli %tile, %c8 : index
        %base = pto.addptr %pbf16, %scale : !pbf16 -> !pbf16
        %slots = pto.vsldb %base, %c0_i16, %c0_i16, %first : !pbf16, i16, i16, !b16 -> !bf16
        %a = pto.vselr %slots, %low : !bf16, !u16 -> !bf16
        %b = pto.vselr %slots, %high : !bf16, !u16 -> !bf16
        pto.vsts %a, %pbf16[%c1024], %all16 : !bf16, !pbf16, !b16
        pto.vsts %b, %pbf16[%c1152], %all16 : !bf16, !pbf16, !b16
      }"""
    options = {"arguments": ", %tiles: index", "address": 2048, "target": target}
    spread = run_vector(body, RAMP, 1, **options)[2048:2560].view(np.uint16)
    np.testing.assert_array_equal(spread, RAMP.view(np.uint16)[:8].repeat(32))
    assert trap_of(body, 4, **options) == (
        "'pto.vsldb' op has its load at address 2064, but needs 32-byte alignment"
    )


@pytest.mark.parametrize("attributes", ["", "{tile.used_bytes = 4}"])
def test_load_past_the_end_of_ub_traps_even_if_it_uses_less(attributes):
    body = f"%v = pto.vlds %pu8[%c4064] {attributes} : !pu8 -> !u8"
    message = trap_of(body, address=256 * 1024 - 4096)
    assert "reads bytes 262112..262368 of UB, which has 262144" in message


def test_a_wild_address_traps():
    assert "far outside UB" in trap_of(f"%v = pto.vlds %pf32[%c{2**62}] : !pf32 -> !f32")


def test_inactive_blocks_may_lie_past_the_end_of_ub():
    body = """%one_block = pto.pset_b8 "PAT_VL32" : !b8
      %v = pto.vsldb %pu8, %c1_i16, %c127_i16, %one_block : !pu8, i16, i16, !b8 -> !u8"""
    memory = run_vector(f"{body}\n{STORE}", RAMP, address=256 * 1024 - 4096)
    np.testing.assert_array_equal(memory[2048:2304], np.pad(RAMP[-32:], (0, 224)))


HALF_UNDEFINED = """%half = pto.pset_b8 "PAT_H" : !b8
  %x = pto.vlds %pu8[%c3968] : !pu8 -> !u8
"""


@pytest.mark.parametrize(
    ("line", "undefined"),
    [
        ("%v = pto.vadd %x, %x, %all8 : !u8, !u8, !b8 -> !u8", 128),
        ("%v = pto.vadd %x, %x, %half : !u8, !u8, !b8 -> !u8", 0),
        ("%v, %w = pto.vintlv %x, %x : !u8, !u8 -> !u8, !u8", 0),
        ("%w, %v = pto.vintlv %x, %x : !u8, !u8 -> !u8, !u8", 256),
        ("%z = pto.vbr %c0_i8 : i8 -> !u8\n%v = pto.vsel %x, %z, %half : !u8, !u8, !b8 -> !u8", 0),
        ("%z = pto.vbr %c0_i8 : i8 -> !u8\n%v = pto.vand %x, %z, %all8 : !u8, !u8, !b8 -> !u8", 0),
        ('%v = pto.vlds %pu8[%c0] {dist = "E2B_B16", tile.used_bytes = 6} : !pu8 -> !u8', 160),
        (
            "%w = pto.vbitcast %x : !u8 -> !u32\n%s = pto.vcgadd %w, %all32 : !u32, !b32 -> !u32\n"
            "%v = pto.vbitcast %s : !u32 -> !u8",
            16,
        ),
        (
            '%m = pto.vcmp %x, %x, %all8, "eq" : !u8, !u8, !b8 -> !b8\n'
            "%v = pto.vdup %c1_i8, %m : i8, !b8 -> !u8",
            128,
        ),
    ],
)
def test_undefined_lanes_spread_to_just_what_depends_on_them(line, undefined):
    body = f"{HALF_UNDEFINED}{line}\n{STORE}"
    if undefined:
        assert f"writes undefined data to argument 0 (%gm): {undefined} of 4096" in trap_of(body)
    else:
        run_vector(body, RAMP)


def test_unflushed_stream_leaves_its_last_bytes_undefined():
    body = """%v = pto.vbr %c1_i8 : i8 -> !u8
      %start = pto.init_align : !pto.align
      %held = pto.vstus %start, %c40_i32, %v, %pu8 : !pto.align, i32, !u8, !pu8 -> !pto.align"""
    assert "8 of 4096 elements, the first at element 32" in trap_of(body)
    flush = "\npto.vstas %held, %pu8, %c0_i32 : !pto.align, !pu8, i32"
    assert "is at address 0, but its stream has reached 40" in trap_of(body + flush)


def test_unaligned_load_needs_a_state_for_its_address():
    body = """%state = pto.vldas %pu8 : !pu8 -> !pto.align
      %p = pto.addptr %pu8, %c70 : !pu8 -> !pu8
      %v, %next = pto.vldus %p, %state : !pu8, !pto.align -> !u8, !pto.align"""
    assert "loads from address 70, but its state is prepared for 0" in trap_of(body)


def test_lanes_that_scatter_to_one_element_must_agree():
    body = """%same = pto.vbr %c3_i32 : i32 -> !u32
      %ramp = pto.vci %c0_i32 : i32 -> !u32
      pto.vscatter {}, %pu32, %same, %all32 : !u32, !pu32, !u32, !b32"""
    assert run_vector(body.format("%same"), RAMP).view(np.uint32)[3] == 3
    assert "4 of 4096 elements, the first at element 12" in trap_of(body.format("%ramp"))


STEPS = {
    "load": "%x{n} = pto.vlds %pu8[%c0] : !pu8 -> !u8",
    "store": "%y{n} = pto.vbr %c1_i8 : i8 -> !u8\npto.vsts %y{n}, %pu8[%c0], %all8 : !u8, !pu8, !b8",
    "update": "%x{n} = pto.vlds %pu8[%c0] : !pu8 -> !u8\n"
    "%y{n} = pto.vnot %x{n}, %all8 : !u8, !b8 -> !u8\npto.vsts %y{n}, %pu8[%c0], %all8 : !u8, !pu8, !b8",
    "scope": '}}\npto.vecscope {{\n%all8 = pto.pset_b8 "PAT_ALL" : !b8',
    "drain": '}}\npto.set_flag["PIPE_V", "PIPE_S", "EVENT_ID1"]\n'
    'pto.wait_flag["PIPE_V", "PIPE_S", "EVENT_ID1"]\n'
    'pto.set_flag["PIPE_S", "PIPE_V", "EVENT_ID1"]\npto.wait_flag["PIPE_S", "PIPE_V", "EVENT_ID1"]\n'
    "pto.vecscope {{",
}


@pytest.mark.parametrize(
    ("steps", "missing"),
    [
        ("store load", "VST_VLD"),
        ("store VST_VLD load", None),
        ("store VV_ALL load", None),
        ("store VLD_VST load", "VST_VLD"),
        ("VST_VLD store load", "VST_VLD"),
        ("store scope load", "VST_VLD"),
        ("store drain load", None),
        ("load store", "VLD_VST"),
        ("load VLD_VST store", None),
        ("store store", "VST_VST"),
        ("store VST_VST store", None),
        ("load load update", "VLD_VST"),
        ("update", None),
        ("update VST_VLD update VST_VLD update", None),
    ],
)
def test_missing_mem_bar_traps(steps, missing):
    lines = (
        STEPS.get(each, f'pto.mem_bar "{each}"').format(n=n) for n, each in enumerate(steps.split())
    )
    body = "\n".join(lines)
    if missing:
        assert f'byte 0 of UB with no pto.mem_bar "{missing}" after' in trap_of(body)
    else:
        run_vector(body, RAMP)


def copy_kernel(lines):
    constants = "\n".join(
        f"%c{n} = arith.constant {n} : i64" for n in (0, 1, 2, 3, 10, 32, 40, 64, 100, 128)
    )
    return f"""{ALIASES}func.func @k(%in: !pto.ptr<ui8>, %out: !pto.ptr<ui8>) {{
      {constants}
      %seven = arith.constant 0x0707 : i16
      %ub = pto.castptr %c0 : i64 -> !pu8
      {lines}
      return
    }}""".replace("IN", "!pto.ptr<ui8>, !pu8, i64, i64, i64, i64, i64").replace(
        "OUT", "!pu8, !pto.ptr<ui8>, i64, i64, i64, i64"
    )


def test_copy_repeats_rows_in_loops_and_pads_each_to_a_block():
    source = copy_kernel("""
      pto.mte_gm_ub %in, %ub, %c0, %c10 nburst(%c2, %c40, %c32) loop(%c2, %c100, %c64)
          pad(%seven, %c1, %c2) : IN, loop i64, i64, i64, pad i16, i64, i64
      pto.mte_ub_gm %ub, %out, %c32 nburst(%c2, %c64, %c32) loop(%c2, %c32, %c64)
          : OUT, loop i64, i64, i64""")
    _, out = tilec.run(source, [RAMP, np.zeros(128, np.uint8)])
    rows = [np.pad(RAMP[start:][:10], (2, 20), constant_values=7) for start in (0, 100, 40, 140)]
    np.testing.assert_array_equal(out, np.concatenate(rows))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pto.mte_gm_ub %in, %ub, %c0, %c10 nburst(%c2, %c10, %c40) : IN", "address 40, but needs 32"),
        ("pto.mte_gm_ub %in, %ub, %c0, %c128 nburst(%c64, %c128, %c128) : IN", r"reads bytes 0\.\.8192 of"),
        ('pto.rls_buf "PIPE_V", 1, 0', "releases the buffer id 1, which PIPE_V does not hold"),
        ('pto.get_buf "PIPE_V", 1, 0\npto.get_buf "PIPE_S", 1, 0', "which PIPE_V has not released"),
        ("%p = pto.castptr %c64 : i64 -> !pto.ptr<ui8>", "where no argument lies"),
    ],
)  # fmt: skip
def test_frame_faults(line, message):
    with pytest.raises(Trap, match=message):
        tilec.run(copy_kernel(line), [RAMP, RAMP])


def test_a_buffer_id_orders_the_pipes_that_take_it():
    lines = """pto.get_buf "PIPE_MTE2", 3, 0
      pto.mte_gm_ub %in, %ub, %c0, %c64 nburst(%c1, %c0, %c0) : IN
      pto.rls_buf "PIPE_MTE2", 3, 0
      pto.get_buf "PIPE_MTE3", {}, 0
      pto.mte_ub_gm %ub, %out, %c64 nburst(%c1, %c0, %c0) : OUT"""
    arguments = [RAMP, np.zeros(64, np.uint8)]
    np.testing.assert_array_equal(tilec.run(copy_kernel(lines.format(3)), arguments)[1], RAMP[:64])
    with pytest.raises(Trap, match="races"):
        tilec.run(copy_kernel(lines.format(4)), arguments)


def test_stated_alignment_is_checked_and_made_up_arguments_keep_to_it():
    body = f"%v = pto.vlds %pu8[%at] : !pu8 -> !u8\n{STORE}"
    arguments = ", %at: index {tile.align = 32}"
    assert "passes 48 as %at, whose 'tile.align' promises a multiple of 32" in trap_of(
        body, 48, arguments=arguments
    )
    assert tilec.run(kernel(body, arguments=arguments))[1] == 32
