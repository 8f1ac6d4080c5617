"""Both C++ outputs have a call for every instruction, and refuse what the chip would get wrong."""

import re
import warnings

import pytest

import tilec
from support.vector import kernel
from support.vector_cases import every_case
from tilec.dialects.func import Func
from tilec.dialects.pto import vpto
from tilec.ir import print_ir
from tilec.ir.registry import OPS

TARGETS = ["pto", "ascendc"]
LOAD = "%v = pto.vlds %pu8[%c0] : !pu8 -> !u8"


@pytest.fixture(scope="module")
def cases():
    return tilec.parse(every_case())


def test_the_cases_cover_every_instruction(cases):
    every = {op for op in OPS.all().values() if issubclass(op, vpto.Instruction)}
    assert every - {type(op) for op in cases.walk()} == set()


def test_every_instruction_survives_both_forms_of_text(cases):
    text = print_ir(cases)
    assert print_ir(tilec.parse(print_ir(tilec.parse(text), generic=True))) == text


@pytest.mark.parametrize(
    ("target", "call"),
    [
        ("pto", r"= p\w+\(|^ +[vpcds](?!opy|ipe|et_)\w+\("),
        ("ascendc", r"Reg::(?!RegTensor)\w+(?:<.*?>)?\("),
    ],
)
def test_every_instruction_is_one_call(cases, target, call):
    cases = tilec.optimize(cases, "expand-instructions")
    for function in cases.find(Func) if target == "ascendc" else ():
        if function.find(vpto.CountStore) or "si64" in print_ir(function):
            function.erase()
    ops = [op for op in cases.find(vpto.Instruction) if op.slots]
    countdowns = sum(isinstance(op, vpto.Vci) and op.order == "DESC" for op in ops)
    source = tilec.compile(cases, target=target)
    assert len(re.findall(call, source, re.MULTILINE)) == len(ops) + 3 * countdowns


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "%v = pto.vlds %pu8[%c48] : !pu8 -> !u8",
            "always at address 48, but needs 32-byte alignment",
        ),
        (
            'scf.for %i = %c8 to %n step %c16 { %v = pto.vlds %pu8[%i] {dist = "E2B_B16"} : !pu8 -> !u16 }',
            "always at address 8 past a multiple of 16, but needs 16-byte alignment",
        ),
        (f"{LOAD}\n%w = pto.vzunpack %v, %n : !u8 -> !u16", "needs a constant for its half"),
        ("pto.barrier <PIPE_ALL>", "cannot run in a vector scope"),
    ],
)
def test_refusals(target, body, message):
    with pytest.raises(tilec.CompileError, match=message):
        tilec.compile(kernel(body, arguments=", %n: index"), target=target)


def test_ascendc_rounds_to_fp8_only_to_nearest_even():
    body = """%x = pto.vlds %pf32[%c0] : !pf32 -> !f32
      %y = pto.vcvt %x, %all32 {rnd = "Z", sat = "SAT", part = "P0"} : !f32, !b32 -> !e4m3"""
    with pytest.raises(tilec.CompileError, match="AscendC has only 'R'"):
        tilec.compile(kernel(body), target="ascendc")


def test_registers_need_the_a5():
    with pytest.raises(tilec.CompileError, match="needs a5, but the module is for a2a3"):
        tilec.compile(kernel(LOAD), target="pto", arch="a2a3")


@pytest.mark.parametrize("target", TARGETS)
def test_dead_registers_need_the_a5_too(target):
    text = """func.func @dead(%p: !pto.ptr<f32, ub>, %o: index) {
      %v = pto.vlds %p[%o] : !pto.ptr<f32, ub> -> !pto.vreg<64xf32>
      pto.barrier <PIPE_ALL>
      return
    }"""
    with pytest.raises(tilec.CompileError, match=r":\d+:\d+: error: .* needs a5"):
        tilec.compile(text, target=target, arch="a2a3")


def test_a_loop_counts_in_16_bits_only_if_that_is_proven_to_be_enough():
    loop = "scf.for %i = %c0 to {} step %c64 {{ %v = pto.vlds %pf32[%i] : !pf32 -> !f32 }}"
    free, bounded = loop.format("%n"), "%m = arith.minsi %n, %c1024 : index\n" + loop.format("%m")
    free, bounded = (
        tilec.compile(kernel(each, arguments=", %n: index"), target="pto")
        for each in (free, bounded)
    )
    assert "for (int64_t i = 0; i < n; i += 64)" in free
    assert "uint16_t trips = m > 0 ? (m - 1) / 64 + 1 : 0;" in bounded


def test_a_doubtful_order_in_written_registers_is_a_warning():
    body = (
        "%x = pto.vbr %c1_i8 : i8 -> !u8\npto.vsts %x, %pu8[%c0], %all8 : !u8, !pu8, !b8\n{}\n"
        + LOAD
    )
    with pytest.warns(match='pto.mem_bar "VST_VLD" may be missing'):
        tilec.compile(kernel(body.format("")), target="pto")
    with warnings.catch_warnings(action="error"):
        tilec.compile(kernel(body.format('pto.mem_bar "VST_VLD"')), target="pto")


def copy(rows=2, stride=32, cache=0, loops=1):
    numbers = {"rows": rows, "stride": stride, "cache": cache, "loops": loops, "z": 0, "n": 32}
    constants = "\n".join(f"%{key} = arith.constant {n} : i64" for key, n in numbers.items())
    return f"""func.func @k(%g: !pto.ptr<ui8>) {{
      {constants}
      %u = pto.castptr %z : i64 -> !pto.ptr<ui8, ub>
      pto.mte_gm_ub %g, %u, %cache, %n nburst(%rows, %stride, %z) loop(%loops, %z, %z)
        : !pto.ptr<ui8>, !pto.ptr<ui8, ub>, i64, i64, i64, i64, i64, loop i64, i64, i64
      return
    }}"""


@pytest.mark.parametrize(
    ("field", "bits"), [("rows", 16), ("stride", 40), ("cache", 4), ("loops", 21)]
)
def test_each_field_of_a_copy_has_its_limit(field, bits):
    assert "copy_gm_to_ubuf" in tilec.compile(copy(**{field: 2**bits - 1}), target="pto")
    text, message = copy(**{field: 2**bits}), f"the chip takes 0 to {2**bits - 1}"
    for target, emit in [("pto", "source"), ("pto", "ir"), ("ascendc", "source")]:
        with pytest.raises(tilec.CompileError, match=message):
            tilec.compile(text, target=target, emit=emit)
    with pytest.raises(tilec.CompileError, match=message):
        tilec.run(text, ["zeros:64"])
