"""Every op has a meaning, a cost and a way to each printer. One that lacks any is a located error."""

from importlib import import_module
from pkgutil import walk_packages

import pytest

import tilec
from support.pto_programs import kernel
from tilec.arch import Pipe
from tilec.dialects import asc, math, tile
from tilec.dialects.module import Level
from tilec.dialects.pto import tiles as pto
from tilec.ir import OpTable
from tilec.ir.registry import OPS
from tilec.sim.cost.recipes import copy, instruction_names, recipes
from tilec.sim.interpreter import executes


def tables_in(*packages):
    """Every table of rules in these packages of tilec."""
    found = []
    for package in map(import_module, (f"tilec.{name}" for name in packages)):
        inside = walk_packages(package.__path__, f"{package.__name__}.")
        for module in (package, *(import_module(each.name) for each in inside)):
            found += [each for each in vars(module).values() if isinstance(each, OpTable)]
    return found


def every_op(base=object):
    """An empty instance of each of tilec's own ops, which is enough to look it up in a table."""
    ours = ("tilec.dialects.", "tilec.ir.")
    kinds = (kind for kind in OPS.all().values() if kind.__module__.startswith(ours))
    return [kind.__new__(kind) for kind in kinds if issubclass(kind, base)]


def lacking(ops, *tables):
    return [op.name for op in ops if not any(each.find(op) for each in tables)]


def test_every_op_has_a_meaning():
    """A terminator, a function, a kernel and a module are run by the op that holds or calls them."""
    ops = [op for op in every_op() if not op.terminator]
    assert set(lacking(ops, executes)) == {"builtin.module", "func.func", "block.kernel"}


def test_every_stablehlo_op_has_a_rule():
    kinds = (kind for kind in OPS.all().values() if kind.__module__.startswith("tilec.frontends."))
    ops = [kind.__new__(kind) for kind in kinds if not kind.terminator]
    assert lacking(ops, *tables_in("frontends.stablehlo")) == ["sdy.mesh"]  # The pass erases it.


def test_every_op_on_the_vector_unit_has_a_cost():
    """An op on another pipe is priced by the bytes that it moves."""
    for op in (*every_op(pto.TileOp), *every_op(asc.Call)):
        is_moved = isinstance(op, pto.GlobalCopy) or op.pipe is not Pipe.V
        assert is_moved or recipes.find(op) is copy or instruction_names(op)


def test_every_op_has_an_emitter_or_a_lowering():
    """Ops of the array level describe their own indexing, so no table lists them."""
    ways = {
        None: ["targets.cpp", "targets.pto", "targets.ascendc"],
        Level.PTO: ["targets.cpp", "targets.pto"],
        Level.ASC: ["targets.ascendc"],
        Level.VPTO: ["targets.pto"],
        Level.VMI: ["passes.vmi_to_vpto"],
        Level.BLOCK: ["targets.triton"],
    }
    #: A printer writes the first set itself, and lowerings remove the second.
    in_no_table = {"builtin.module", "func.func", "block.launch", "block.kernel", "cf.assert"}
    in_no_table |= {"tile.discard", "tensor.dim", "memref.dim"}
    in_no_table |= {"pto.fusion_region", "scf.execute_region"}
    in_no_table |= {op.name for op in every_op(math.Derived)}
    for level, packages in ways.items():
        ops = [op for op in every_op() if op.level is level and not op.terminator]
        assert set(lacking(ops, *tables_in(*packages))) <= in_no_table
    for lowering in ("passes.tile_to_pto", "passes.tile_to_ascendc"):
        assert not lacking(every_op(tile.Compute), *tables_in(lowering, "passes._tile_lowering"))


class Unknown(pto.Unary, name="test.unknown"):
    """An op for which no table has a rule."""


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda text: tilec.run(text, []), "cannot be executed by the simulator"),
        (lambda text: tilec.compile(text, "pto"), "cannot be printed as PTO-ISA C"),
    ],
)
def test_an_op_with_no_rule_is_an_error_at_its_line(action, message):
    body = "pto.texpands ins(%c1.0_f32) outs(%a)\ntest.unknown ins(%a) outs(%a)"
    with pytest.raises(tilec.CompileError, match=rf":6:1: error: 'test.unknown' op {message}"):
        action(kernel(body, others={"a": "8x8xf32"}))


class UnknownTile(tile.FloatUnary, name="test.unknown_tile"):
    """A member of a family whose meanings are looked up by class."""


class UnknownScalar(math.Exp.__base__, name="test.unknown_scalar"):
    """Likewise."""


@pytest.mark.parametrize(
    "line", ["test.unknown_tile ins(%b : !b) outs(%b : !b)", "%y = test.unknown_scalar %x : f32"]
)
def test_a_new_member_of_a_family_has_no_meaning(line):
    text = f"""!b = !tile.buf<8xf32, ub>
    func.func @f(%x: f32) {{
      %b = tile.alloc : !b
      {line}
      return }}"""
    with pytest.raises(tilec.CompileError, match=r":4:.* op cannot be executed by the simulator"):
        tilec.run(text, [1.0])
