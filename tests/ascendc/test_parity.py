"""AscendC takes every tile op, element type and arch that PTO takes, and gives the op's meaning."""

import zlib

import numpy as np
import pytest

import tilec
from support.single_ops import Case, Kernel
from tilec.arch import ARCHES
from tilec.dialects import tile
from tilec.ir.types import parse_type
from tilec.passes._tile_lowering import need_of
from tilec.sim.dtypes import is_float

TYPES = "f16 bf16 f32 f64 f8E4M3FN f8E5M2 i8 ui8 i16 ui16 i32 ui32 i64 ui64".split()
#: The libraries round these more than once, or sum in another order.
INEXACT = ("rsqrt", "sigmoid", "reduce_sum")


def cases(type):
    """Each form of each op. Integers have random bits, so no route through a float can pass."""
    is_integer, size = "f" not in type, parse_type(type).size
    kind = ":bits" if is_integer else ":positive"
    out, mask = f"3x37x{type}", "3x5xui8"
    data, scalar = out + kind, f"{'101' if is_integer else '2.5'} : {type}"
    for op in "copy neg abs relu exp log sqrt rsqrt sigmoid sin cos round".split():
        yield Case(op, (data,), out)
    for op in "add sub mul div max min pow bitwise_and bitwise_or bitwise_xor".split():
        yield Case(op, (data, data), out)
    for op in "add sub mul div max min clamp_max clamp_min".split():
        yield Case(op, (data, scalar), out)
    yield Case("sub", (data, f"? : {type}"), out)
    yield Case(
        "clamp", (data, f"{'1' if is_integer else '1.0'} : {type}", scalar), out, "count = 80"
    )
    yield from (Case("fill", (value,), out) for value in (scalar, f"? : {type}"))
    yield Case("iota", (scalar,), f"300x{type}")
    for predicate, rhs in ("lt", data), ("ne", data), ("ge", scalar):
        yield Case("compare", (data, rhs), mask, f'predicate = "{predicate}"')
    yield from (Case("select", (mask, data, rhs), out) for rhs in (data, scalar))
    for axis, count in enumerate((37, 3)):
        line = f"{count}x{type}"
        for op, clear in ("sum", "true"), ("max", "false"), ("min", "true"):
            yield Case(f"reduce_{op}", (data,), line, f"axis = {axis}, clear = {clear}")
        yield Case("broadcast", (line + kind,), out, f"axis = {axis}")
        for op in ("add", "sub", "mul", "div")[axis::2]:
            yield Case(f"broadcast_{op}", (data, line + kind), out, f"axis = {axis}")
    yield from (Case("broadcast", (f"{shape}x{type}{kind}",), out) for shape in ("3x1", "1"))
    yield Case("sort", (f"40x{type}",), f"80x{type}")
    yield Case("topk", (f"40x{type}",), f"10x{type}", "k = 5")
    yield Case("merge_sort", (f"16x{type}:pairs",) * 2, f"32x{type}")
    yield Case("gather", (data, f"3x37xui32:{size}*100"), out, f"base = {size}")
    yield Case("gather_mask", (data, "3x37xui32:1*111"), out)
    yield Case("gather_mask", (data,), f"56x{type}", 'pattern = "P0101"')
    source = out + (":bits" if is_integer else ":extremes")
    for result in TYPES:
        yield Case("cast", (source,), f"3x37x{result}")
        yield Case("cast", (source,), f"3x37x{result}", 'rounding = "floor"')


def check(case, layout, arch, runs=True):
    """Holds AscendC to a case if PTO takes it, and says whether it does."""
    kernel = Kernel(case, layout)
    try:
        module = tilec.parse(str(kernel), arch=arch)
        (op,) = module.find(tile.Compute)
        need_of(op, "pto", ARCHES[arch])
    except tilec.CompileError:
        return False
    need_of(op, "ascendc", ARCHES[arch])
    if not runs:
        return True
    wanted = tilec.run(module, kernel.arguments)
    found = tilec.run(module, kernel.arguments, target="ascendc")
    for one, other in zip(map(np.asarray, found), map(np.asarray, wanted), strict=True):
        tolerance = 2.0 ** (2 - 4 * one.itemsize) * (case.op in INEXACT) * 4
        if is_float(one.dtype):
            np.testing.assert_allclose(
                one.astype("f8"), other.astype("f8"), tolerance, 0, True, str(case)
            )
        else:
            np.testing.assert_array_equal(one, other, str(case))
    return True


@pytest.mark.parametrize("type", TYPES)
def test_ascendc_takes_what_pto_takes(type):
    """Each case must be taken on both archs. It is executed on one, in one of its layouts."""
    taken = []
    for case in cases(type):
        layouts, draw = case.layouts(), zlib.crc32(str(case).encode())
        for number, arch in enumerate(ARCHES):
            taken.append(check(case, layouts[draw // 2 % len(layouts)], arch, draw % 2 == number))
    assert any(taken)
