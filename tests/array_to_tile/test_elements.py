"""Each elementwise op and reduction on each element type, lowered against the array level."""

import math
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilec
from tilec.ir.types import parse_scalar_type
from tilec.sim.dtypes import dtype_of

TARGETS = ["pto", "ascendc"]
SHAPE = (3, 70)
EDGES = [
    0.0,
    -0.0,
    0.5,
    -0.5,
    1.5,
    2.5,
    -2.5,
    0.49999997,
    1e-6,
    -1e-6,
    30,
    -30,
    np.inf,
    -np.inf,
    np.nan,
]


def tensor(element, shape=SHAPE):
    return f"tensor<{''.join(f'{extent}x' for extent in shape)}{element}>"


def kernel(element, lines, shape=SHAPE):
    """Loads %a and %b, and stores the value of each (text, type). In a text, T is their type."""
    source = tensor(element, shape)
    types = [source, source, *(type for _, type in lines)]
    memrefs = [type.replace("tensor", "memref") for type in types]
    body = [f"%{name} = mem.load %m{n} : {memrefs[n]} -> {source}" for n, name in enumerate("ab")]
    for n, (text, type) in enumerate(lines, 2):
        *before, last = text.replace("T", source).replace("%_", f"%v{n}_").split(";")
        body += [*before, f"%r{n} = {last}", f"mem.store %r{n}, %m{n} : {type}, {memrefs[n]}"]
    arguments = ", ".join(f"%m{n}: {memref}" for n, memref in enumerate(memrefs))
    return f"func.func @f({arguments}) {{\n" + "\n".join(body) + "\nreturn\n}"


def agree(element, lines, a, b, target, rtol=0):
    text = kernel(element, lines)
    args = [a, b, *["zeros"] * len(lines)]
    wanted, got = tilec.run(text, args), tilec.run(text, args, target=target)
    for (line, _), want, have in zip(lines, wanted[2:], got[2:], strict=True):
        if want.dtype.kind in "biu":
            assert_array_equal(have, want, line)
        else:
            want, have = want.astype(np.float64), have.astype(np.float64)
            assert_allclose(have, want, rtol, rtol * 1e-7, err_msg=line)
            assert_array_equal(np.signbit(have[want == 0]), np.signbit(want[want == 0]), line)


def floats(element, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=SHAPE) * 2
    values[:2, : len(EDGES)] = EDGES, random.permutation(EDGES)
    return values.astype(dtype_of(parse_scalar_type(element)))


def integers(element, seed):
    """Values of every magnitude, with the extremes. None is 0 if `seed` is odd."""
    dtype, random = dtype_of(parse_scalar_type(element)), np.random.default_rng(seed)
    limits = np.iinfo(dtype)
    values = random.integers(limits.min, limits.max, SHAPE, dtype)
    values >>= random.integers(0, limits.bits, SHAPE, dtype)
    values[0, :8] = random.permutation(np.array([limits.min, limits.max, 1, 3] * 2, dtype))
    return np.where(values == 0, seed % 2, values).astype(dtype)


EXACT_UNARY = (
    "arith.negf math.absf math.floor math.ceil math.trunc math.round math.roundeven".split()
)
EXACT_BINARY = "addf subf mulf divf remf maximumf minimumf maxnumf minnumf".split()
FUNCTIONS = "exp exp2 expm1 log log2 log10 log1p sqrt rsqrt tanh erf".split()
FUNCTIONS += "erfc sinh cosh asinh acosh atanh cbrt tan asin acos atan".split()
FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("element", "rtol"), [("f32", 2e-6), ("f16", 2**-10), ("bf16", 2**-7)])
def test_float_ops(element, rtol, target):
    type, a, b = tensor(element), floats(element, 0), floats(element, 1)
    exact = [f"{op} %a : T" for op in EXACT_UNARY] + ["math.copysign %a, %b : T"]
    exact += [f"arith.{op} %a, %b : T" for op in EXACT_BINARY]
    lines = [(text, type) for text in exact]
    lines += [(f"arith.cmpf {each}, %a, %b : T", tensor("i1")) for each in FLOAT_PREDICATES]
    lines += [
        (f"array.{kind} %a {{axis = 0}} : T -> {tensor(element, [70])}", tensor(element, [70]))
        for kind in ("max", "min")
    ]
    agree(element, lines, a, b, target)
    close = [f"math.{name} %a : T" for name in FUNCTIONS] + [
        "math.powf %a, %b : T",
        "math.atan2 %a, %b : T",
    ]
    agree(element, [(text, type) for text in close], a, b, target, rtol)


@pytest.mark.parametrize("target", TARGETS)
def test_sine_and_cosine(target):
    a = np.linspace(-50, 50, 210, dtype=np.float32).reshape(SHAPE)
    a[0] = np.geomspace(3e4, 3e38, SHAPE[1]) * np.sign(a[1])
    text = kernel("f32", [(f"math.{name} %a : T", tensor("f32")) for name in ("sin", "cos")])
    _, _, sine, cosine = tilec.run(text, [a, a, "zeros", "zeros"], target=target)
    assert_allclose([sine, cosine], [np.sin(a), np.cos(a)], atol=2e-6)


#: The bounds that the manual states, in units in the last place.
LAST_PLACES = {
    2: "exp2 log2",
    4: "log10 expm1 log1p cbrt asin acos atan sinh cosh tanh asinh acosh atanh",
    8: "erf erfc",
}


@pytest.mark.parametrize("target", TARGETS)
def test_functions_are_as_accurate_as_the_manual_says(target):
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 1000), np.linspace(0, 4, 1000)])
    a = np.concatenate([sizes, -sizes]).astype(np.float32)
    bounds = {name: units for units, names in LAST_PLACES.items() for name in names.split()}
    names, type = [*bounds, "sin", "cos", "tan"], tensor("f32", a.shape)
    text = kernel("f32", [(f"math.{name} %a : T", type) for name in names], a.shape)
    _, _, *results = tilec.run(text, [a, a, *["zeros"] * len(names)], target=target)
    for name, found in zip(names, results, strict=True):
        numpy_name = f"arc{name[1:]}" if name.startswith("a") else name
        exact = np.vectorize(getattr(math, name)) if "erf" in name else getattr(np, numpy_name)
        with np.errstate(all="ignore"):
            wanted = exact(a.astype(np.float64))
            error, rounded = abs(found - wanted), abs(wanted).astype(np.float32)
            relative = np.where(abs(a) <= 100, 2e-6 * rounded, np.inf)
            allowed = {"sin": 2e-6, "cos": 2e-6, "tan": relative}.get(name)
            allowed = bounds[name] * np.spacing(rounded) if allowed is None else allowed
        assert (error <= allowed)[np.isfinite(rounded) & (rounded > 1e-37)].all(), name


INTEGER_OPS = "addi subi muli andi ori xori maxsi minsi maxui minui".split()
DIVISIONS = "divsi floordivsi ceildivsi remsi".split()
INTEGER_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge".split()


@pytest.mark.parametrize(
    ("element", "target"),
    [*product(["i8", "i16", "i32", "ui8", "ui16", "ui32"], TARGETS), ("i64", "ascendc")],
)
def test_integer_ops_are_exact(element, target):
    type, width = tensor(element), parse_scalar_type(element).width
    a, b = integers(element, 0), integers(element, 1)
    b[b.view(f"i{b.itemsize}") == -1] = 2  # The lowest value over -1 overflows.
    ops = INTEGER_OPS + DIVISIONS + ["divui", "ceildivui", "remui"]
    texts = [f"arith.{op} %a, %b : T" for op in ops] + ["math.absi %a : T"]
    texts += [
        f"%_c = arith.constant {count} : {element}; %_s = array.broadcast %_c, %a : {element}, T -> T;"
        f"arith.{op} %a, %_s : T"
        for op in ("shli", "shrsi", "shrui")
        for count in (3, width - 1)
    ]
    texts += [
        f"%_c = arith.constant {width - 1} : {element}; %_m = array.broadcast %_c, %a : {element}, T -> T;"
        f"%_s = arith.andi %b, %_m : T; arith.{op} %a, %_s : T"
        for op in ("shli", "shrsi", "shrui")
    ]
    lines = [(text, type) for text in texts]
    lines += [(f"arith.cmpi {each}, %a, %b : T", tensor("i1")) for each in INTEGER_PREDICATES]
    lines += [
        (f"arith.{op} %a : T to {tensor('f32')}", tensor("f32")) for op in ("sitofp", "uitofp")
    ]
    for axis, shape in enumerate(([70], [3])):
        result = tensor(element, shape)
        lines += [
            (f"array.{kind} %a {{axis = {axis}}} : T -> {result}", result)
            for kind in ("sum", "max", "min")
        ]
    agree(element, lines, a, b, target)


def casts(pairs):
    return [(f"arith.{op} %a : T to {tensor(result)}", tensor(result)) for op, result in pairs]


@pytest.mark.parametrize("target", TARGETS)
def test_casts(target):
    a = integers("i16", 0)
    pairs = [
        ("extsi", "i32"),
        ("extui", "i32"),
        ("extsi", "i64"),
        ("trunci", "i8"),
        ("trunci", "i1"),
    ]
    agree("i16", casts([*pairs, ("sitofp", "f16"), ("index_cast", "index")]), a, a, target)
    a = np.linspace(0, 127, 210, dtype=np.float32).reshape(SHAPE)
    pairs = [("truncf", "f16"), ("truncf", "bf16"), ("fptosi", "i8"), ("fptoui", "i16")]
    agree("f32", casts([*pairs, ("bitcast", "i32")]), a, a, target)
    agree("f32", casts([("fptoui", "i32")]), a * 3e7, a, target)
    agree("f32", casts([("fptoui", "i64")]), a * 1.4e17, a, target)
    agree("f32", casts([("fptosi", "i64")]), (a - 60) * 1e17, a, target)
    pairs = [("trunci", "i32"), ("trunci", "i8"), ("sitofp", "bf16"), ("uitofp", "bf16")]
    agree("i64", casts(pairs), integers("i64", 0), "zeros", target)
    agree("i32", casts([("extui", "i64")]), integers("i32", 0), "zeros", target)
    agree("bf16", casts([("bitcast", "i16"), ("extf", "f32")]), floats("bf16", 0), "zeros", target)


@pytest.mark.parametrize("target", TARGETS)
def test_booleans(target):
    a, b = np.random.default_rng(0).random((2, *SHAPE)) < 0.5
    lines = [(f"arith.{op} %a, %b : T", tensor("i1")) for op in ("andi", "ori", "xori", "addi")]
    lines += casts([("extui", "i32"), ("extsi", "i8"), ("uitofp", "f16"), ("sitofp", "f32")])
    lines += [(f"array.max %a {{axis = 0}} : T -> {tensor('i1', [70])}", tensor("i1", [70]))]
    agree("i1", lines, a, b, target)
