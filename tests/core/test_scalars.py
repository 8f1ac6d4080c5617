"""Scalar arithmetic means the same to the folder, to NumPy and to a C++ compiler."""

import math
import subprocess

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilec
from support import require_tool
from support.scalar_programs import BINARY, DIVISIONS, SHIFTS, scalar_program
from tilec.ir import OpTable, types
from tilec.ir.attributes import spell_float
from tilec.targets.cpp import CppEmitter

INPUTS = [(0, 0), (1, -1), (-128, 127), (37, -90)]


def results(module, entry="f"):
    return [tilec.run(module, pair, entry=entry).returned[0] for pair in INPUTS]


@pytest.mark.parametrize("name", ["canonicalize", "cse", "licm"])
def test_a_pass_keeps_values_and_is_idempotent(name):
    changed = 0
    for seed in range(40):
        before = tilec.parse(scalar_program(seed)[0])
        after = tilec.optimize(before, name)
        assert results(after) == results(before), seed
        assert str(tilec.optimize(str(after), name)) == str(after), seed
        changed += str(after) != str(before)
    assert changed >= 15


class PlainCpp(CppEmitter):
    emitters = OpTable()

    def function(self, function):
        name = self.function_names[function]
        with self.braces(f"{self.return_type(function)} {name}({self.parameters(function)})"):
            self.block(function.body)


def test_printed_i64_arithmetic_wraps():
    printer = PlainCpp(
        tilec.parse("""func.func private @hash(%a: i64) -> i64 {
          %b = arith.muli %a, %a : i64
          return %b : i64 }""")
    )
    printer.all_functions()
    assert "static_cast<uint64_t>(a) * static_cast<uint64_t>(a)" in printer.text()


def test_printed_cpp_gives_the_simulators_values(tmp_path):
    names = [f"f{seed}" for seed in range(60)]
    module = tilec.parse("".join(scalar_program(seed, name)[0] for seed, name in enumerate(names)))
    printer = PlainCpp(module)
    printer.all_functions()
    calls = "".join(f'printf("%d ", {name}({a}, {b}));' for name in names for a, b in INPUTS)
    source = f"#include <cstdint>\n#include <cstdio>\n{printer.text()}int main() {{ {calls} }}"
    (tmp_path / "main.cpp").write_text(source)
    flags = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    subprocess.run([require_tool("g++", "clang++"), *flags, "main.cpp"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "a.out"], capture_output=True, check=True).stdout.split()
    wanted = [each for seed in range(60) for each in results(scalar_program(seed)[0])]
    assert list(map(int, printed)) == wanted


@pytest.mark.parametrize("op", BINARY + DIVISIONS + SHIFTS)
def test_tensors_agree_with_scalars(op):
    lhs = np.array([-128, -7, -1, 0, 5, 127, 100], np.int8)
    rhs = np.array([1, 2, 7, 3, 0, 5, 6] if op in SHIFTS else [-1, 2, -128, 3, -2, 127, 7], np.int8)
    scalar = tilec.parse(f"""func.func @f(%a: i8, %b: i8) -> i8 {{
        %r = arith.{op} %a, %b : i8
        return %r : i8 }}""")
    tensor = f"""func.func @f(%a: memref<7xi8>, %b: memref<7xi8>) {{
        %x = mem.load %a : memref<7xi8> -> tensor<7xi8>
        %y = mem.load %b : memref<7xi8> -> tensor<7xi8>
        %r = arith.{op} %x, %y : tensor<7xi8>
        mem.store %r, %a : tensor<7xi8>, memref<7xi8>
        return }}"""
    wanted = [tilec.run(scalar, pair).returned[0] for pair in zip(lhs, rhs, strict=True)]
    assert tilec.run(tensor, [lhs, rhs])[0].tolist() == wanted


def test_division_by_zero_traps():
    program = "func.func @f(%a: i32) -> i32 { %q = arith.remsi %a, %a : i32 return %q : i32 }"
    with pytest.raises(tilec.CompileError, match=r"1:37: error: 'arith\.remsi' op divides by zero"):
        tilec.run(program, [0])


FLOATS = [
    (types.f16, np.float16),
    (types.bf16, ml_dtypes.bfloat16),
    (types.f32, np.float32),
    (types.f8E4M3FN, ml_dtypes.float8_e4m3fn),
    (types.f8E5M2, ml_dtypes.float8_e5m2),
]


@pytest.mark.parametrize(("type", "dtype"), FLOATS)
@given(st.floats(width=32) | st.floats(-512, 512, width=32))
def test_float_literals_round_as_numpy_does_and_read_back(type, dtype, number):
    with np.errstate(all="ignore"):
        wanted = float(np.float32(number).astype(dtype))
    rounded = type.round(number)
    assert rounded == wanted or (math.isnan(rounded) and math.isnan(wanted))
    module = tilec.parse(f"%c = arith.constant {spell_float(rounded, type)} : {type}\n")
    assert type.to_bits(module.body.first.value) == type.to_bits(rounded)
