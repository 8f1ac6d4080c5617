"""Results that are defined to the bit, as written and on Ascend, against exact fractions."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import tilec
from support import triton_modules
from tilec.ir.types import parse_scalar_type
from tilec.sim.dtypes import dtype_of

ROUTES = [
    {},
    *({"target": t, "arch": a} for t in ("pto", "ascendc") for a in ("a2a3", "a5")),
]
FLOATS = ["f32", "f16", "bf16"]


def dtype(element):
    return dtype_of(parse_scalar_type(element))


def nearest(exact, element):
    """The value of a float type that is nearest to a fraction, with ties to even."""
    type = parse_scalar_type(element)
    size = abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= Fraction(2) ** exponent > size
    step = max(Fraction(2) ** (exponent - type.mantissa_bits), Fraction(type.from_bits(1)))
    size = round(size / step) * step
    size = math.inf if size > type.largest else float(size)
    return -size if exact < 0 else size


def edges(element):
    type = parse_scalar_type(element)
    least_normal, one = 1 << type.mantissa_bits, type.to_bits(1)
    bits = [0, 1, 3, least_normal - 1, least_normal, one - 1, one, one + 1]
    sizes = [*map(type.from_bits, bits), 0.5, 3, type.largest, math.inf]
    return [*sizes, *(-size for size in sizes), math.nan]


def scattered(element, count, rng):
    """Floats of every exponent. Half have few bits set, which makes ties likely."""
    width = 8 * dtype(element).itemsize
    bits, *masks = rng.integers(0, 1 << width, (4, count), f"u{width // 8}")
    mantissa = bits.dtype.type((1 << parse_scalar_type(element).mantissa_bits) - 1)
    bits[::2] &= (masks[0] & masks[1] & masks[2] | ~mantissa)[::2]
    return bits.view(dtype(element))


def check(op, operands, element, wanted, result=None, routes=ROUTES):
    """Runs one op along each route, and compares with `wanted` in all but the sign of NaN."""
    result, count = result or element, len(wanted)
    names = [f"%v{n}" for n in range(len(operands))]
    source, output = f"<{count}x{element}>", f"<{count}x{result}>"
    loads = "\n".join(f"{v} = mem.load {v}_in : memref{source} -> tensor{source}" for v in names)
    text = f"""func.func @f({"".join(f"{v}_in: memref{source}, " for v in names)}%y: memref{output}) {{
      {loads}
      %r = {op} {", ".join(names)} : tensor{source} {f"to tensor{output}" * (result != element)}
      mem.store %r, %y : tensor{output}, memref{output}
      return }}"""
    wanted = np.array(wanted, np.float64)
    for route in routes:
        got = tilec.run(text, [*operands, "zeros"], **route)[-1].astype(np.float64)
        is_right = (got == wanted) & (np.signbit(got) == np.signbit(wanted))
        wrong = np.flatnonzero(~is_right & ~(np.isnan(got) & np.isnan(wanted)))
        cases = [([each[n].item() for each in operands], got[n], wanted[n]) for n in wrong[:3]]
        assert not cases, (route, len(wrong))


def columns(element, count):
    """Every combination of edge values, as that many operands."""
    return list(np.array(list(itertools.product(edges(element), repeat=count)), dtype(element)).T)


def rows(operands):
    return zip(*(each.astype(np.float64).tolist() for each in operands), strict=True)


def fma(a, b, c, element):
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b + c
    if not math.isfinite(c):
        return c
    return nearest(Fraction(a) * Fraction(b) + Fraction(c), element)


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("element", [*FLOATS, "f64"])
def test_fma_rounds_once(element, count=3000, seed=0):
    rng = np.random.default_rng(seed)
    a, b, c = (scattered(element, count, rng) for _ in range(3))
    shrunk = (a * b).astype(np.float64) * 2.0 ** rng.integers(-30, 30, count)
    # Unrelated operands, a sum that cancels, one that overlaps, and a product near the least float.
    small = (parse_scalar_type(element).from_bits(1) * 2.0 ** rng.integers(-2, 26, count)) / a
    groups = [(a, b, c), (a, b, -(a * b)), (a, b, shrunk), (a, small, c * 0), (a, small, a * small)]
    edge = [each[:: 7 if element != "f32" else 3] for each in columns(element, 3)]
    operands = [
        np.concatenate(each).astype(dtype(element)) for each in zip(edge, *groups, strict=True)
    ]
    wanted = [fma(*row, element) for row in rows(operands)]
    check("math.fma", operands, element, wanted, routes=ROUTES[: 1 if element == "f64" else None])


@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_narrow_fma_rounds_once_in_triton(element):
    """Each product is a tie, and only an addend that f32 would lose decides it."""
    triton_modules.device()
    type = parse_scalar_type(element)
    b, c = type.from_bits(type.to_bits(1) + 1), 2.0 ** (-24 if element == "f16" else -100)
    ties = np.array([(a, b, sign * c) for a in (96, -96) for sign in (1, -1)], dtype(element)).T
    edge = np.array(columns(element, 3))[:, ::7]
    is_misread = (edge != 0) & (abs(edge.astype("f8")) < 2.0**-126)  # By the interpreter, in bf16.
    operands = list(np.hstack([edge[:, ~is_misread.any(0)], ties]))
    wanted = [fma(*row, element) for row in rows(operands)]
    check("math.fma", operands, element, wanted, routes=[{"target": "triton"}])


@pytest.mark.parametrize(("op", "zero"), [("max", 0.0), ("min", -0.0)])
def test_reductions_order_the_zeros(op, zero):
    text = f"""func.func @f(%x: memref<40x40xf32>, %y: memref<40xf32>) {{
      %v = mem.load %x : memref<40x40xf32> -> tensor<40x40xf32>
      %r = array.{op} %v {{axis = 1}} : tensor<40x40xf32> -> tensor<40xf32>
      mem.store %r, %y : tensor<40xf32>, memref<40xf32>
      return }}"""
    x = np.where(np.eye(40), zero, -zero).astype(np.float32)
    for route in ROUTES:
        got = tilec.run(text, [x, "zeros"], **route)[1]
        assert (np.signbit(got) == np.signbit(zero)).all(), route


@pytest.mark.parametrize("element", FLOATS)
def test_remainder_is_exact(element, count=3000, seed=0):
    rng = np.random.default_rng(seed)
    a, b = (np.concatenate([each, scattered(element, count, rng)]) for each in columns(element, 2))
    check("arith.remf", [a, b], element, np.fmod(a.astype(np.float64), b.astype(np.float64)))


@pytest.mark.parametrize("element", FLOATS)
@pytest.mark.parametrize("op", ["maximumf", "minimumf", "maxnumf", "minnumf"])
def test_extremes_order_the_zeros(op, element):
    def extreme(*pair):
        numbers = [each for each in pair if each == each]
        if len(numbers) < (1 if "num" in op else 2):
            return math.nan
        return (max if "max" in op else min)(numbers, key=lambda x: (x, math.copysign(1, x)))

    operands = columns(element, 2)
    check(f"arith.{op}", operands, element, [extreme(*row) for row in rows(operands)])


def near_ties(width, rng):
    """Integers of every size that lie on a tie of some float, or next to one."""
    numbers = [
        sign * ((((int(rng.integers(1 << bits, 2 << bits)) << 1) + 1) << shift) + offset)
        for bits in (7, 10, 23)
        for shift in range(width - bits - 1)
        for offset in (-1, 0, 1)
        for sign in (1, -1)
    ]
    numbers += [0, -1, 1 << (width - 1), (1 << (width - 1)) - 1]
    return np.array([each % (1 << width) for each in numbers], f"u{width // 8}")


@pytest.mark.parametrize("result", FLOATS)
@pytest.mark.parametrize("op", ["sitofp", "uitofp"])
@pytest.mark.parametrize("width", [16, 32, 64])
def test_integers_round_once(width, op, result):
    bits = near_ties(width, np.random.default_rng(0))
    signed = bits.view(f"i{width // 8}")
    wanted = [nearest(Fraction(n), result) for n in (signed if op == "sitofp" else bits).tolist()]
    routes = ROUTES[: 1 if width == 64 else None]
    check(f"arith.{op}", [signed], f"i{width}", wanted, result, routes)


@pytest.mark.parametrize("result", [*FLOATS, "f8E5M2"])
def test_f64_narrows_in_one_step(result):
    type = parse_scalar_type(result)
    ties = [(type.from_bits(n) + type.from_bits(n + 1)) / 2 for n in (0, 1, 2, type.to_bits(1))]
    x = np.array([np.nextafter(tie, to) for tie in ties for to in (0, tie, 9)])
    wanted = [nearest(Fraction(each), result) for each in x.tolist()]
    check("arith.truncf", [x], "f64", wanted, result, ROUTES[:1])


def test_powers_of_two_are_exact():
    exponents = np.arange(-149, 128, dtype=np.float32)
    powers = np.ldexp(np.float32(1), exponents.astype(int))
    check("math.exp2", [exponents], "f32", powers)
    check("math.log2", [powers], "f32", exponents)


@pytest.mark.parametrize(
    "op", ["math.fma %v, %s, %r", "math.fma %s, %r, %s", "arith.remf %s, %v", "arith.remf %v, %r"]
)
def test_operands_that_are_repeated(op):
    """A scalar and a column stay as small as they are for as long as a recipe allows."""
    text = f"""!t = tensor<5x40xf32>
    func.func @f(%x: memref<5x40xf32>, %column: memref<5xf32>, %k: f32) {{
      %v = mem.load %x : memref<5x40xf32> -> !t
      %c = mem.load %column : memref<5xf32> -> tensor<5xf32>
      %r = array.broadcast %c, %v {{axes = [1]}} : tensor<5xf32>, !t -> !t
      %s = array.broadcast %k, %v : f32, !t -> !t
      %y = {op} : !t
      mem.store %y, %x : !t, memref<5x40xf32>
      return }}"""
    wanted, *lowered = (tilec.run(text, ["rand", "rand", 7.3], **route)[0] for route in ROUTES)
    for got in lowered:
        np.testing.assert_array_equal(got, wanted)
