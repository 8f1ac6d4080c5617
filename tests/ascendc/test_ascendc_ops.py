"""Each tile op means the same after `tile-to-ascendc`, bit for bit, on the strict machine."""

import random

import numpy as np
import pytest

import tilec
from support.single_ops import Case, Kernel
from tilec.ir import print_ir

FLOATS = ("f16", "f32")
WORDS = (*FLOATS, "bf16", "i16", "i32", "ui16", "ui32")


def literal(type):
    return f"{'2.5' if 'f' in type else '3'} : {type}"


def same(op, shape, type, arity=1, *scalars, kind="", attrs=""):
    buffer = f"{shape}x{type}"
    return Case(op, (f"{buffer}:{kind}".rstrip(":"),) * arity + scalars, buffer, attrs)


def mask_of(shape):
    *rows, cols = shape.split("x")
    return "x".join([*rows, str(-(-int(cols) // 8)), "ui8"])


def plain():
    for type in (*WORDS, "i8", "ui8", "i64"):
        yield same("copy", "3x37", type)
        yield Case("fill", ("0 : i64" if type == "i64" else literal(type),), f"3x37x{type}")
    for type in ("f32", "i8", "ui8"):
        yield Case("fill", (f"? : {type}",), f"2x5x{type}")
    for type in ("i16", "i32", "ui32"):
        yield Case("iota", (f"? : {type}",), f"77x{type}")
    for type in (*FLOATS, "bf16", "i16", "i32"):
        yield from (same(op, "3x37", type) for op in ("neg", "abs", "relu"))
        for op in ("add", "sub", "mul", "max", "min"):
            yield same(op, "3x37", type, 2)
            yield same(op, "2x16", type, 1, literal(type))
    for type in ("f32", "bf16", "i32", "ui16", "ui32"):
        yield same("sub", "37", type, 1, f"? : {type}")
    for type in (*FLOATS, "bf16"):
        yield from (same(op, "3x37", type, kind="positive") for op in ("exp", "log", "sqrt"))
        yield same("div", "3x37", type, 2, kind="positive")
        for shape in ("3x37", "3x130"):
            yield same("rsqrt", shape, type, kind="positive")
            yield same("div", shape, type, 1, f"3.0 : {type}")
    for type in ("ui8", "i16", "i32"):
        yield from (same(op, "3x37", type, 2) for op in ("bitwise_and", "bitwise_or"))


def casts():
    types = ("f32", "f16", "bf16", "i32", "i16", "i8", "ui8")
    pairs = [(a, b) for a in types for b in types if (a, b) != ("i32", "bf16")]
    for source, result in (*pairs, ("i32", "i64"), ("i64", "i32"), ("f32", "i64"), ("i64", "f32")):
        yield Case("cast", (f"3x37x{source}:extremes",), f"3x37x{result}")
    for rounding in ("round", "floor", "ceil", "trunc"):
        for result in ("i32", "f16", "i8"):
            yield Case("cast", ("2x32xf32:extremes",), f"2x32x{result}", f'rounding = "{rounding}"')


def masks():
    for predicate in ("eq", "ne", "lt", "le", "gt", "ge"):
        attrs = f'predicate = "{predicate}"'
        yield Case("compare", ("3x37xf32:small",) * 2, "3x5xui8", attrs)
        yield Case("compare", ("3x37xi32:extremes",) * 2, "3x5xui8", attrs)
        yield Case("compare", ("2x64xi32", "? : i32"), "2x8xui8", attrs)
    for predicate in ("eq", "ne", "le"):
        for rhs in ("2x70xf16:special", "2.5 : f16"):
            yield Case(
                "compare", ("2x70xf16:special", rhs), "2x9xui8", f'predicate = "{predicate}"'
            )
    for shape in ("9x3", "2x300", "520"):
        yield Case("compare", (f"{shape}xf32",) * 2, mask_of(shape), 'predicate = "gt"')
    for type in (*FLOATS, "bf16", "i16", "i8", "ui8"):
        for shape in ("2x256", "3x100", "9"):
            buffer = f"{shape}x{type}"
            yield Case("compare", (buffer, buffer), mask_of(shape), 'predicate = "lt"')
        yield Case("compare", (buffer, f"? : {type}"), mask_of(shape), 'predicate = "ge"')
    for type in FLOATS:
        for shape in ("2x256", "3x250", "3x37", "9"):
            buffer = f"{shape}x{type}"
            yield Case("select", (mask_of(shape), buffer, buffer), buffer)
        yield Case("select", ("3x5xui8", f"3x37x{type}", literal(type)), f"3x37x{type}")


def axes():
    for type in FLOATS:
        for op in ("reduce_sum", "reduce_max", "reduce_min"):
            for rows, cols in (5, 7), (3, 100), (4, 256):
                source = (f"{rows}x{cols}x{type}",)
                yield Case(op, source, f"{rows}x{type}", "axis = 1")
                yield Case(
                    op, source, f"{cols}x{type}", f"axis = 0, clear = {str(rows > 3).lower()}"
                )
            yield Case(op, (f"300x{type}",), f"1x{type}", "clear = false")
        for source in ("300", "3x100"):
            yield Case("reduce_sum_experiment", (f"{source}x{type}",), f"8x{type}", "count = 250")
            runs = "mask = 20, repeat = 4, stride = 3"
            yield Case("reduce_sum_mask_experiment", (f"{source}x{type}",), f"2x3x{type}", runs)
    for op in ("reduce_sum", "reduce_max", "reduce_min"):
        for type, rows, cols, clear in (
            ("i32", 5, 7, "true"),
            ("i16", 3, 100, "false"),
            ("i32", 1, 40, "true"),
        ):
            for axis, count in enumerate((cols, rows)):
                source = (f"{rows}x{cols}x{type}:bits",)
                yield Case(op, source, f"{count}x{type}", f"axis = {axis}, clear = {clear}")
    for type in (*FLOATS, "i8", "ui8", "i32", "i64"):
        for source, axis in ("5", 1), ("5x1", 1), ("37", 0), ("1x37", 0), ("1", 1), ("5x37", 1):
            yield Case("broadcast", (f"{source}x{type}",), f"5x37x{type}", f"axis = {axis}")
    yield Case("broadcast", ("5xf32",), "5x1xf32", "axis = 1")
    yield Case("broadcast", ("300xf16",), "300x32xf16", "axis = 1")
    for op, type in (
        ("add", "i32"),
        ("sub", "f32"),
        ("mul", "bf16"),
        ("div", "f16"),
        ("add", "ui16"),
    ):
        for rows, cols in (5, 37), (3, 200), (2, 700), (250, 9):
            matrix = f"{rows}x{cols}x{type}"
            for axis, count in enumerate((cols, rows)):
                ins = matrix, f"{count}x{type}:positive"
                yield Case(f"broadcast_{op}", ins, matrix, f"axis = {axis}")


def functions():
    for type in FLOATS:
        low, high = f"-1.0 : {type}", literal(type)
        for shape in ("3x37", "200"):
            yield from (same(op, shape, type) for op in ("sigmoid", "sin", "cos", "round"))
            yield same("pow", shape, type, 2, kind="small")
            yield same("round", shape, type, attrs="count = 80")
            yield same("clamp", shape, type, 1, low, high, attrs="count = 80")
        yield same("clamp_max", "3x37", type, 1, high)
        yield same("clamp_min", "3x37", type, 1, low, attrs="count = 3")
    yield same("pow", "3x37", "i32", 2, kind="small")
    yield from (same("bitwise_xor", "3x37", type, 2) for type in ("i16", "ui16"))


def permutations():
    for type in FLOATS:
        for count in (5, 32, 64, 100, 160, 700):
            source = (f"{count}x{type}",)
            yield Case("sort", source, f"{2 * -(-count // 32) * 32}x{type}")
            yield Case("topk", source, f"12x{type}", "k = 5")
        yield Case("sort", (f"100x{type}",), f"100x{type}", "n = 50")
    yield Case("sort", ("64xf32",), "64xf32", "n = 32")
    for lengths in (16, 16), (2, 30, 14), (64, 6, 64, 10):
        yield Case("merge_sort", tuple(f"{n}xf32:pairs" for n in lengths), f"{sum(lengths)}xf32")
    for type in WORDS:
        size = 4 if "32" in type else 2
        yield Case("gather", (f"64x{type}", f"64xui32:{size}*60"), f"64x{type}", f"base = {size}")
        yield Case("gather_mask", (f"64x{type}", "64xui32:1*64"), f"64x{type}")
    for type, size in ("f16", 2), ("f32", 4):
        shapes = (
            ("3x37", "3x37"),
            ("2x37", "3x37"),
            ("50", "3x37"),
            ("3x37", "50"),
            ("2x32", "4x16"),
        )
        for offsets, result in shapes:
            source, result = f"3x37x{type}", f"{result}x{type}"
            yield Case("gather", (source, f"{offsets}xi32:{size}*100", "? : index"), result)
            yield Case("gather_mask", (source, f"{offsets}xui32:1*111"), result)
        shapes = ("64", "64"), ("3x37", "3x37"), ("3x36", "3x18"), ("3x36", "4x9"), ("4x64", "4x32")
        for pattern in ("P0101", "P1010", "P0001", "P0010", "P0100", "P1000", "P1111"):
            for source, result in shapes[: {"1": 5, "2": 3, "4": 2}[str(pattern.count("1"))]]:
                if "x9" not in result or pattern.count("1") == 1:
                    yield Case(
                        "gather_mask",
                        (f"{source}x{type}",),
                        f"{result}x{type}",
                        f'pattern = "{pattern}"',
                    )
    yield Case("gather_mask", ("3x37xf32",), "4x16xf32", 'pattern = "P0101"')
    for result, attrs in ("256", "mode = false"), ("3x100", "mode = true, mask = 40"):
        ins = "5x52xf16", "32xui32:32*16", "32xf16:small"
        yield Case("bilinear_interpolation", ins, f"{result}xf16", f"h = 2, v = 2, {attrs}")


def past_the_limits():
    """Sizes at which one call is not enough, because the library counts in 8 or 12 bits."""
    yield Case("sort", ("8200xf32",), "16448xf32")
    yield Case("gather", ("16xf32", "17000xui32:4*16"), "17000xf32")
    yield Case("broadcast_mul", ("2x17000xf16", "2xf16"), "2x17000xf16", "axis = 1")
    yield Case("broadcast_sub", ("1x17000xf32", "1xf32"), "1x17000xf32", "axis = 1")
    yield Case("gather", ("70000xf16", "3x100xui32:2*69000"), "3x100xf16", "base = 2000")
    yield Case("gather_mask", ("70000xbf16", "300xi32:1*70000"), "2x150xbf16")
    yield Case("broadcast", ("1xf16",), "70000xf16")
    yield Case("broadcast", ("66000xi8",), "2x66000xi8", "axis = 0")


def random_case(rng):
    """An op whose operands differ in shape, at sizes around the edges of blocks and repeats."""

    def extent():
        return rng.choice((1, 2, 3, 7, 8, 9, 16, 31, 32, 36, 64, 65, 100, 128))

    def holding(count):
        cols = extent()
        return rng.choice((f"{-(-count // cols)}x{cols}", f"{count + rng.choice((0, 3))}"))

    rows, cols, type = rng.choice((1, 2, 3, 9)), extent(), rng.choice(FLOATS)
    count, size, byte = rows * cols, int(type[1:]) // 8, rng.choice((type, "i8"))
    shape, some, axis = f"{rows}x{cols}", rng.randint(1, min(count, 130)), rng.randrange(2)
    matrix, indices, kept = f"{shape}x{type}", holding(some), (cols, rows)[axis]
    result = f"{rng.choice((indices, holding(some)))}x{type}"
    other, column = (
        rng.choice(("f32", "f16", "i16", "ui8")),
        rng.choice((kept, ("1x%d", "%dx1")[axis] % kept)),
    )
    clear = rng.choice(("true", "false"))
    cases = [
        same("copy", shape, byte),
        same("bitwise_or", shape, "ui8", 2),
        same("abs", shape, "i16"),
        same("div", shape, type, 1, literal(type)),
        same("round", shape, type, attrs=f"count = {some}"),
        same("pow", shape, type, 2, kind="small"),
        Case("cast", (matrix,), f"{shape}x{other}"),
        Case("compare", (f"{shape}x{other}",) * 2, mask_of(shape), 'predicate = "le"'),
        Case("select", (mask_of(shape), matrix, matrix), matrix),
        Case("reduce_sum", (matrix,), f"{kept}x{type}", f"axis = {axis}, clear = {clear}"),
        Case("reduce_sum_experiment", (matrix,), result, f"count = {some}"),
        Case("broadcast", (f"{column}x{byte}",), f"{shape}x{byte}", f"axis = {axis}"),
        Case("broadcast_sub", (matrix, f"{kept}x{type}"), matrix, f"axis = {axis}"),
        Case("sort", (f"{count}x{type}",), f"{2 * some + rng.randrange(70)}x{type}", f"n = {some}"),
        Case("topk", (f"{count}x{type}",), f"{2 * some + axis}x{type}", f"k = {some}"),
        Case("merge_sort", (f"{2 * cols}xf32:pairs", "6xf32:pairs"), f"{2 * cols + 6 + axis}xf32"),
        Case("gather", (matrix, f"{indices}xui32:{size}*{count}"), result),
        Case("gather_mask", (matrix, f"{indices}xi32:1*{count}"), result),
        Case("gather_mask", (matrix,), f"{holding(count // 2 + 1)}x{type}", 'pattern = "P0101"'),
    ]
    return rng.choice(cases)


FAMILIES = (plain, casts, masks, axes, functions, permutations)


def check(case, layout, arch, seed=0):
    kernel = Kernel(case, layout, seed=seed)
    module = tilec.parse(str(kernel), arch=arch)
    wanted = tilec.run(module, kernel.arguments)
    found = tilec.run(module, kernel.arguments, target="ascendc")
    for one, other in zip(found, wanted, strict=True):
        if case.op == "rsqrt":  # It rounds twice.
            np.testing.assert_allclose(
                one.astype("f4"), other.astype("f4"), 2.0 ** (2 - 4 * one.itemsize)
            )
        else:
            assert np.asarray(one).tobytes() == np.asarray(other).tobytes(), f"{layout}:\n{kernel}"


@pytest.mark.parametrize("case", [case for family in FAMILIES for case in family()], ids=str)
def test_an_op_means_the_same_in_every_layout(case):
    for layout in case.layouts():
        check(case, layout, "a2a3")


@pytest.mark.parametrize("case", [*axes(), *functions()], ids=str)
def test_a5_means_the_same(case):
    check(case, "whole", "a5")


@pytest.mark.parametrize("case", list(past_the_limits()), ids=str)
def test_a_long_op_is_split_into_calls_that_the_library_takes(case):
    check(case, "in place", "a5")


def test_a2a3_sums_more_short_rows_than_one_call_takes():
    check(Case("reduce_sum", ("4100x5xf32",), "4100xf32"), "whole", "a2a3")


@pytest.mark.parametrize("seed", range(250))
def test_operands_may_have_any_shape_and_overlap_anyhow(seed):
    rng = random.Random(seed)
    check(random_case(rng), "crowded", rng.choice(("a2a3", "a5")), seed)


@pytest.mark.parametrize("family", FAMILIES)
def test_lowered_calls_round_trip_and_lower_to_themselves(family):
    one_of_each = {(case.op, case.ins[-1].count(":")): case for case in family()}.values()
    text = "".join(str(Kernel(case, "mixed", f"k{n}")) for n, case in enumerate(one_of_each))
    lowered = tilec.lower(text, "ascendc")
    custom = print_ir(lowered)
    assert print_ir(tilec.parse(print_ir(lowered, generic=True))) == custom
    assert tilec.compile(custom, emit="ir") == custom
    assert tilec.compile(custom).count("__global__") == len(one_of_each)
