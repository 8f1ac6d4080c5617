"""Scalar arithmetic means the same to the folder, to NumPy and to a C++ compiler."""

import itertools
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


#: Each is the body of a function from the f32 %a and %b, and the i64 %n, to an f32 %r.
FLOAT_BODIES = [
    *(f"%r = arith.{op}f %a, %b : f32" for op in ("maximum", "minimum", "maxnum", "minnum")),
    "%r = arith.negf %a : f32",
    "%r = math.absf %a : f32",
    # A compiler that fuses the product into the difference gives the product's rounding error.
    "%p = arith.mulf %a, %a : f32  %r = arith.subf %p, %b : f32",
    *(
        f"%h = arith.{op} %n : i64 to bf16  %r = arith.extf %h : bf16 to f32"
        for op in ("sitofp", "uitofp")
    ),
    *(
        f"%m = arith.trunci %n : i64 to i32  %h = arith.{op} %m : i32 to bf16 "
        "%r = arith.extf %h : bf16 to f32"
        for op in ("sitofp", "uitofp")
    ),
]


def test_printed_floats_have_the_simulators_bits(tmp_path):
    """With every contraction that the compiler and this processor allow."""
    head = "func.func private @f{}(%a: f32, %b: f32, %n: i64) -> f32"
    text = "".join(
        f"{head.format(n)} {{ {body}  return %r : f32 }}\n" for n, body in enumerate(FLOAT_BODIES)
    )
    floats = [0.0, -0.0, 1 + 2**-12, 1 + 2**-11, -3.0, math.nan]
    integers = [
        sign * ((257 << k) + d) for k in range(14, 55, 5) for d in (-1, 1) for sign in (1, -1)
    ]
    cases = [
        (a, b, n) for (a, b), n in zip(itertools.product(floats, repeat=2), integers, strict=True)
    ]
    printer = PlainCpp(module := tilec.parse(text))
    printer.all_functions()
    calls = "".join(f'printf("%a ", f{n}(a, b, n));' for n in range(len(FLOAT_BODIES)))
    (tmp_path / "main.cpp").write_text(f"""#include <cstdint>
        #include <cstdio>
        struct bfloat16_t {{  // Like the library's, it is made from a float.
          uint32_t bits;
          bfloat16_t(float x) : bits(__builtin_bit_cast(uint32_t, x)) {{
            bits = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000;
          }}
          operator float() const {{ return __builtin_bit_cast(float, bits); }}
        }};
        {printer.text()}
        int main() {{
          float a, b;
          for (long long n; scanf("%a %a %lld", &a, &b, &n) == 3;) {{ {calls} }}
        }}""")
    flags = ["-O2", "-march=native", "-ffp-contract=fast"]
    subprocess.run([require_tool("g++", "clang++"), *flags, "main.cpp"], cwd=tmp_path, check=True)
    given = " ".join(f"{a.hex()} {b.hex()} {n}" for a, b, n in cases)
    printed = subprocess.check_output([tmp_path / "a.out"], input=given, text=True).split()
    wanted = [
        float(tilec.run(module, case, entry=f"f{n}").returned[0])
        for case in cases
        for n in range(len(FLOAT_BODIES))
    ]
    assert [float.fromhex(each).hex() for each in printed] == [each.hex() for each in wanted]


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
