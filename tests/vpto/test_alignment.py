"""The congruence analysis: what it proves, and that whatever it claims holds when the code runs."""

import random

import pytest

import tilec
from tilec.analysis.alignment import Alignment, Congruence
from tilec.dialects import arith
from tilec.dialects.func import functions
from tilec.ir.registry import OPS
from tilec.sim import Trap, execute


def module_of(body, others=""):
    constants = "\n".join(
        f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 3, 4, 8, 24, 64, -16)
    )
    return tilec.parse(f"""
      !p = !pto.ptr<bf16, ub>
      func.func @k(%n: index, %m: index {{tile.align = 48}}, %flag: i1, %p: !p, %q: !p {{tile.align = 64}}) {{
        {constants}
        {body}
        return
      }}
      {others}""")


def fact(body, others=""):
    """The congruence of `%x`."""
    module = module_of(body, others)
    values = (
        v for op in module.walk() for v in (*op.results, *(a for r in op.regions for a in r.args))
    )
    return tuple(Alignment(module).of(next(value for value in values if value.name == "x")))


@pytest.mark.parametrize(
    ("body", "modulus", "residue"),
    [
        ("%x = arith.addi %n, %c8 : index", 1, 0),
        ("%x = arith.addi %m, %c3 : index", 16, 3),
        ("%x = arith.muli %n, %c24 : index", 8, 0),
        ("%x = arith.muli %m, %m : index", 256, 0),
        ("%x = arith.subi %c1, %m : index", 16, 1),
        ("%x = arith.shli %n, %c3 : index", 8, 0),
        ("%x = arith.divui %m, %c4 : index", 4, 0),
        ("%x = arith.divui %m, %c3 : index", 1, 0),
        ("%x = arith.remui %m, %c24 : index", 8, 0),
        ("%x = arith.andi %n, %c-16 : index", 16, 0),
        ("%x = arith.ori %m, %c2 : index", 16, 2),
        ("%x = arith.minsi %m, %c24 : index", 8, 0),
        ("%x = arith.select %flag, %c8, %c24 : index", 16, 8),
        ("%a = arith.index_cast %m : index to i32\n%x = arith.index_cast %a : i32 to index", 16, 0),
        ("%x = pto.addptr %p, %m : !p -> !p", 2, 0),
        ("%x = pto.addptr %q, %m : !p -> !p", 32, 0),
        ("%a = arith.index_cast %m : index to i64\n%x = pto.castptr %a : i64 -> !p", 16, 0),
        ("%v, %x = pto.vlds %q[%c8] : !p -> !pto.vreg<128xbf16>, !p", 64, 16),
        ("scf.for %x = %c4 to %n step %c24 {}", 8, 4),
        (
            "%x = scf.if %flag -> index { scf.yield %m : index } else { scf.yield %c4 : index }",
            4,
            0,
        ),
        (
            """%x = scf.for %i = %c0 to %n step %c1 iter_args(%a = %q) -> !p {
              %b = pto.addptr %a, %c8 : !p -> !p
              scf.yield %b : !p }""",
            16,
            0,
        ),
        (
            """%r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %c0, %b = %c64) -> (index, index) {
              %c = arith.addi %x, %c2 : index
              scf.yield %b, %c : index, index }""",
            2,
            0,
        ),
        ("pto.strict_vecscope(%m) { ^bb0(%x: index): } : (index) -> ()", 16, 0),
    ],
)
def test_congruence(body, modulus, residue):
    assert fact(body) == (modulus, residue)


def test_facts_pass_into_and_out_of_calls():
    callee = """func.func private @twice(%a: index) -> index {
      %b = arith.muli %a, %a : index
      return %b : index }"""
    calls = "%y = call @twice(%c24) : (index) -> index\n%x = call @twice(%m) : (index) -> index"
    assert fact(calls, callee) == (64, 0)


def test_a_constant_is_exact():
    assert fact("%x = arith.muli %c-16, %c3 : index") == Congruence.of(-48)


BINARIES = [name for name, op in OPS.all().items() if issubclass(op, arith.IntBinary)]


@pytest.mark.parametrize("seed", range(12))
def test_every_claim_holds_on_random_arithmetic(seed):
    choose = random.Random(seed)
    width = choose.choice([8, 16, 32])
    lines, pools = [], {"i64": ["%a"], f"i{width}": ["%b"]}
    for number in range(120):
        type, name = choose.choice(list(pools)), f"%v{number}"
        pool, kind = pools[type], choose.random()
        constant = choose.choice([1, 2, 3, 4, 6, 7, 8, 12, 64, -4, -128, -1])
        lines.append(f"%k{number} = arith.constant {constant} : {type}")
        if kind < 0.15:
            other = next(each for each in pools if each != type)
            cast = choose.choice(["extsi", "extui"]) if type == "i64" else "trunci"
            lines.append(f"{name} = arith.{cast} {choose.choice(pools[other])} : {other} to {type}")
        else:
            op = choose.choice([*BINARIES, *["arith.muli", "arith.addi"] * 3])
            is_partial = issubclass(OPS.find(op), arith.Division | arith.Shift)
            if is_partial and not (0 < constant < 8 or ("sh" not in op and constant != -1)):
                op = "arith.muli"
            rhs = f"%k{number}" if is_partial or kind < 0.6 else choose.choice(pool)
            lines.append(f"{name} = {op} {choose.choice([pool[0], *pool[-3:]])}, {rhs} : {type}")
        pool.append(name)
    names, types = zip(
        *((name, type) for type, pool in pools.items() for name in pool), strict=True
    )
    text = "\n".join(lines)
    module = tilec.parse(f"""func.func @k(%a: i64 {{tile.align = 16}}, %b: i{width} {{tile.align = 4}})
      -> ({", ".join(types)}) {{\n{text}\nreturn {", ".join(names)} : {", ".join(types)} }}""")
    (function,) = functions(module)
    facts = list(map(Alignment(module).of, function.body.last.operands))
    assert sum(each.modulus > 1 for each in facts) > len(facts) // 4
    for _ in range(20):
        values = execute(
            function, [16 * choose.randrange(-(2**59), 2**59), 4 * choose.randrange(-32, 32)]
        )
        for name, value, (modulus, residue) in zip(names, values, facts, strict=True):
            assert value % modulus == residue, f"{name} in\n{text}"


def test_a_callee_holds_its_caller_to_the_stated_alignment():
    source = """func.func private @f(%a: index {tile.align = 8}) { return }
      func.func @k(%n: index) { call @f(%n) : (index) -> ()  return }"""
    with pytest.raises(Trap, match="passes 12 as %a"):
        tilec.run(source, [12])
