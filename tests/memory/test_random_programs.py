"""Random tile kernels give the same result as written and lowered, and the checker can fail."""

import pytest
from numpy.testing import assert_array_equal

import tilec
from support.tile_programs import SCALARS, arguments, tile_program
from tilec.dialects.interfaces import Allocation
from tilec.dialects.pto.common import Barrier, FlagOp, SetFlag
from tilec.ir import print_ir
from tilec.sim.machine import Trap

TARGETS = ["pto", "ascendc"]


def output(program, seed, scalars):
    """A lowered kernel has sync ops, so it runs on the strict machine."""
    return tilec.run(program, arguments(seed, *scalars))[1]


@pytest.mark.parametrize("seed", range(40))
def test_lowering_keeps_the_result(seed):
    source = tile_program(seed)
    written = tilec.parse(source)
    lowered = [tilec.lower(source, target, arch=("a2a3", "a5")[seed % 2]) for target in TARGETS]
    for scalars in SCALARS:
        expected = output(written, seed, scalars)
        for module in lowered:
            assert_array_equal(output(module, seed, scalars), expected)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", range(100, 108))
def test_a_second_run_changes_nothing(seed, target):
    text = print_ir(tilec.lower(tile_program(seed), target))
    assert print_ir(tilec.optimize(text, "plan-memory,insert-sync")) == text


def sync_units(module):
    """The positions of each barrier, each flag pair, and the four ops of each flag round a loop."""
    ops, pending = module.walk(), {}
    for position, op in enumerate(ops):
        if isinstance(op, Barrier) and op.pipe != "PIPE_ALL":
            yield [position]
        elif isinstance(op, FlagOp):
            unit = pending.setdefault(op.flag, [])
            unit.append(position)
            if not isinstance(op, SetFlag) and op.parent is ops[unit[0]].parent:
                yield pending.pop(op.flag)


def without(module, positions):
    copy = module.clone()
    ops = copy.walk()
    for position in positions:
        ops[position].erase()
    return copy


@pytest.mark.parametrize("seed", range(200, 206))
def test_no_flag_or_barrier_is_implied_by_the_others(seed):
    module = tilec.optimize(tile_program(seed, size=10), "plan-memory,insert-sync")
    units = list(sync_units(module))
    assert units
    for unit in units:
        reduced = without(module, unit)
        assert len(tilec.optimize(reduced, "insert-sync").walk()) > len(reduced.walk())


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", range(300, 305))
def test_dropping_any_flag_pair_or_barrier_traps(seed, target):
    module = tilec.lower(tile_program(seed, branches=False, size=7), target)
    units = list(sync_units(module))
    assert units
    for unit in units:
        with pytest.raises(Trap, match="races"):
            output(without(module, unit), seed, SCALARS[0])


@pytest.mark.parametrize("target", TARGETS)
def test_moving_the_workspace_onto_live_data_traps(target):
    source = """!rows = !tile.buf<8x256xf32, ub>
    func.func @f(%x: memref<8x256xf32>, %y: memref<8xf32>, %z: memref<8x256xf32>) {
      %kept = tile.alloc {addr = 65536} : !rows
      %rows = tile.alloc : !rows
      %sums = tile.alloc : !tile.buf<8xf32, ub>
      tile.load %x[0, 0], %rows : memref<8x256xf32>, !rows
      tile.abs ins(%rows : !rows) outs(%kept : !rows)
      tile.reduce_sum ins(%rows : !rows) outs(%sums : !tile.buf<8xf32, ub>) {axis = -1}
      tile.store %sums, %y[0] : !tile.buf<8xf32, ub>, memref<8xf32>
      tile.store %kept, %z[0, 0] : !rows, memref<8x256xf32>
      return
    }"""
    module = tilec.optimize(source, ["inject-tmp-buffer", f"tile-to-{target}"], target=target)
    tilec.run(tilec.optimize(module, "plan-memory,insert-sync"))
    (hidden,) = (op for op in module.find(Allocation) if "tile.workspace" in op.attrs)
    hidden.place(65536)
    with pytest.raises(Trap, match="writes undefined data"):
        tilec.run(tilec.optimize(module, "plan-memory,insert-sync"))


def test_the_programs_have_every_feature():
    text = "".join(map(tile_program, range(40)))
    for feature in ("scf.for", "} else {", "scf.yield", "tile.slice", "tmp(%arena", "tile.load %y"):
        assert text.count(feature) >= 20
