"""Each trap of the strict machine fires, at the op at fault, and not on the kernel next to it."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tilec
from tilec.sim.machine import Trap

LOAD = "tile.load %x[0], %a : M, B"
NEG = "tile.neg ins(%a : B) outs(%a : B)"
STORE = "tile.store %a, %y[0] : B, M"
ALL = "pto.barrier <PIPE_ALL>"
X = np.arange(1, 65, dtype=np.float32)


def flag(verb, source, destination):
    return f"pto.{verb}_flag[<PIPE_{source}>, <PIPE_{destination}>, <EVENT_ID0>]"


def pair(source, destination):
    return f"{flag('set', source, destination)} {flag('wait', source, destination)}"


def run(*lines, n=0, **options):
    """The first of `lines` is line 2."""
    head = "func.func @f(%x: M, %y: M, %n: index) { %a = tile.alloc {addr = 0} : B"
    source = re.sub(r"\bB\b", "!tile.buf<16xf32, ub>", "\n".join([head, *lines, "return }"]))
    return tilec.run(re.sub(r"\bM\b", "memref<64xf32>", source), [X, X * 0, n], **options)[1]


def assert_traps(message, line, *lines, note=None, **options):
    with pytest.raises(Trap, match=message) as caught:
        run(*lines, **options)
    (error,) = caught.value.diagnostics
    assert error.loc.line == line
    assert [each.loc.line for each in error.notes] == ([note] if note else [])


def test_a_kernel_without_sync_runs_in_program_order():
    assert_array_equal(run(LOAD, NEG, STORE)[:16], -X[:16])


def test_read_after_write():
    assert_traps(
        "reads byte 0 of UB on PIPE_V, with no flag from PIPE_MTE2", 3, LOAD, NEG, ALL, note=2
    )


def test_write_after_read():
    lines = LOAD, ALL, STORE, LOAD
    assert_traps("writes byte 0 of UB on PIPE_MTE2, with no flag from PIPE_MTE3", 5, *lines, note=4)


def test_an_op_that_works_in_place_races_with_a_read_before_it():
    copy = "%b = tile.alloc {addr = 64} : B tile.copy ins(%a : B) outs(%b : B)"
    assert_traps("no barrier on PIPE_V after the op that read it", 5, LOAD, ALL, copy, NEG, note=4)


def test_write_after_write_on_one_pipe():
    assert_traps("no barrier on PIPE_MTE2", 3, LOAD, LOAD, ALL, note=2)
    run(LOAD, "pto.barrier <PIPE_MTE2>", LOAD)


def test_only_a5_orders_its_vector_pipe():
    lines = LOAD, ALL, NEG, NEG
    assert_traps("no barrier on PIPE_V", 5, *lines, note=4)
    run(*lines, arch="a5")


def test_a_flag_orders_only_what_came_before_its_set():
    lines = flag("set", "MTE2", "V"), LOAD, flag("wait", "MTE2", "V"), NEG
    assert_traps("races", 5, *lines, note=3)


def test_order_passes_through_a_third_pipe():
    assert_array_equal(run(LOAD, pair("MTE2", "V"), pair("V", "MTE3"), STORE)[:16], X[:16])
    assert_traps("races", 5, LOAD, pair("V", "MTE3"), pair("MTE2", "V"), STORE, note=2)


def test_a_race_in_global_memory():
    lines = LOAD, ALL, STORE, "%b = tile.alloc {addr = 64} : B", "tile.load %y[8], %b : M, B"
    assert_traps("reads byte 32 of argument 1", 6, *lines, note=4)


def test_flags_must_alternate_and_balance():
    up, down = flag("set", "V", "S"), flag("wait", "V", "S")
    assert_traps("would hang", 2, down)
    assert_traps("again", 3, up, up, note=2)
    assert_traps("nothing waits for it", 4, up, down, up)


def test_misalignment_and_bounds_at_run_time():
    lines = (
        "%part = tile.slice %a[%n] : B -> !tile.buf<8xf32, ub>",
        "tile.load %x[0], %part : M, !tile.buf<8xf32, ub>",
    )
    run(*lines, n=8)
    assert_traps("needs 32-byte alignment", 3, *lines, n=4)
    assert_traps("out of bounds", 2, *lines, n=16)
    assert_traps("UB has 196608", 2, "%b = tile.alloc {addr = 196576} : B")


def test_undefined_data_traps_only_where_it_reaches_global_memory():
    clipped = "tile.load %x[56], %a : M, B"
    assert_traps("8 of 16 elements, the first at element 8", 4, clipped, NEG, STORE)
    assert_array_equal(run(clipped, NEG, "tile.store %a, %y[56] : B, M")[56:], -X[56:])
    assert_traps("undefined", 4, LOAD, "tile.discard %a : B", STORE)


OWN_LOAD = "%i = tile.block_idx : index tile.load %x[%i], %a : M, B"


def test_blocks_that_write_different_values_race():
    assert_traps("block 1 changes byte 0 .* block 0 wrote", 3, OWN_LOAD, STORE, blocks=2, note=3)
    assert_array_equal(run(LOAD, STORE, blocks=2)[:16], X[:16])


def test_a_block_that_reads_what_another_writes_races():
    lines = "tile.load %y[0], %a : M, B", LOAD, STORE
    assert_traps("block 1 reads byte 0 .* block 0 wrote", 2, *lines, blocks=2, note=4)


def test_atomic_adds_race_only_with_plain_accesses():
    add = "tile.atomic_add %a, %y[0] : B, M"
    assert_array_equal(run(LOAD, add, blocks=3)[:16], 3 * X[:16])
    lines = LOAD, add, "tile.load %y[0], %a : M, B"
    assert_traps("block 1 adds to byte 0 .* block 0 read", 3, *lines, blocks=2, note=4)
