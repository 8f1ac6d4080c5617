"""Each register instruction against what NumPy computes, and as a call in both C++ outputs."""

import ml_dtypes
import numpy as np
import pytest

import tilec
from support.vector import ALIASES, ELEMENTS, function, memory_of, run_vector
from tilec.dialects.pto import vpto
from tilec.ir.registry import OPS
from tilec.ir.types import parse_scalar_type
from tilec.sim.dtypes import dtype_of

SHORT = {parse_scalar_type(name): short for short, name in ELEMENTS.items()}


def dtype(short):
    return dtype_of(parse_scalar_type(ELEMENTS[short]))


def operands(short):
    """Three registers of positive and negative numbers, and a mask of about half the lanes."""
    random, lanes = np.random.default_rng(1), 256 // dtype(short).itemsize
    numbers = random.integers(1, 100, (3, lanes)) * random.choice([-1, 1], (3, lanes))
    scaled = numbers if dtype(short).kind in "iu" else numbers / 8
    return *scaled.astype(dtype(short)), random.random(lanes) < 0.5


def body_of(short, lines, results):
    """Loads `%a`, `%b`, `%c` and the mask `%m`, and stores `%r0`, `%r1`, ... from byte 1024."""
    bits = 8 * dtype(short).itemsize
    text = [f"%{x} = pto.vlds %pu8[%c{256 * n}] : !pu8 -> !T" for n, x in enumerate("abc")]
    text += [
        f"%flags = pto.vlds %pu8[%c768] : !pu8 -> !u{bits}",
        f'%m = pto.vcmps %flags, %c1_i{bits}, %all{bits}, "eq" : !u{bits}, i{bits}, !M -> !M',
        lines,
    ]
    for n, result in enumerate(results):
        if result[0] == "b" and result != "bf16":
            text += [
                f"%bits{n} = pto.pbitcast %r{n} : !{result} -> !b8",
                f"%bytes{n} = pto.vdup %c1_i8, %bits{n} : i8, !b8 -> !u8",
            ]
        else:
            text.append(f"%bytes{n} = pto.vbitcast %r{n} : !{result} -> !u8")
        text.append(f"pto.vsts %bytes{n}, %pu8[%c{1024 + 256 * n}], %all8 : !u8, !pu8, !b8")
    return "\n".join(text).replace("!T", f"!{short}").replace("!M", f"!b{bits}")


CASES = {}


def case(name, short, lines, expected, *results):
    """`expected(a, b, c, m)` gives one array for each result. A mask is an array of booleans."""
    CASES[f"{name}-{short}"] = short, body_of(short, lines, results or [short]), expected


def zeroed(values, m):
    return np.where(m, values, np.zeros_like(values))


def leading(values, like):
    return np.concatenate([values, np.zeros(256 // like.itemsize - len(values), like)]).astype(like)


def wide(x):
    return x.astype(np.float64)


def each_element(op):
    return [SHORT[each] for each in op.elements] or ["u8", "s16", "bf16", "f32"]


def on_bits(f):
    return lambda *xs: f(*(x.view(f"u{x.itemsize}") for x in xs)).view(xs[0].dtype)


def divide(a, b):
    return np.trunc(wide(a) / wide(b)) if a.dtype.kind in "iu" else wide(a) / wide(b)


UNARY = {
    "vabs": abs,
    "vneg": np.negative,
    "vexp": lambda a: np.exp(wide(a)),
    "vln": lambda a: np.log(wide(a)),
    "vsqrt": lambda a: np.sqrt(wide(a)),
    "vrelu": lambda a: zeroed(a, a > 0),
    "vnot": on_bits(np.invert),
}
BINARY = {
    "vadd": np.add,
    "vsub": np.subtract,
    "vmul": np.multiply,
    "vdiv": divide,
    "vmax": np.maximum,
    "vmin": np.minimum,
    "vand": on_bits(np.bitwise_and),
    "vor": on_bits(np.bitwise_or),
    "vxor": on_bits(np.bitwise_xor),
    "vprelu": lambda a, b: np.where(a > 0, a, a * b),
}
WITH_SCALAR = {f"{name}s": BINARY[name] for name in ("vadd", "vmul", "vmax", "vmin")}
WITH_SCALAR["vlrelu"] = BINARY["vprelu"]


def scalar(short):
    """The text of the constant 3, and of its type."""
    type = short if "f" in short else f"i{short[1:]}"
    return f"%c3{'.0' * ('f' in short)}_{type}", type


for name, f in UNARY.items():
    for t in each_element(OPS.find(f"pto.{name}")):
        case(name, t, f"%r0 = pto.{name} %a, %m : !T, !M -> !T",
             lambda a, b, c, m, f=f: zeroed(f(a).astype(a.dtype), m))  # fmt: skip
for name, f in BINARY.items():
    for t in each_element(OPS.find(f"pto.{name}")):
        case(name, t, f"%r0 = pto.{name} %a, %b, %m : !T, !T, !M -> !T",
             lambda a, b, c, m, f=f: zeroed(f(a, b).astype(a.dtype), m))  # fmt: skip
for name, f in WITH_SCALAR.items():
    for t in each_element(OPS.find(f"pto.{name}")):
        case(name, t, "%r0 = pto.{} %a, {}, %m : !T, {}, !M -> !T".format(name, *scalar(t)),
             lambda a, b, c, m, f=f: zeroed(f(a, a.dtype.type(3)), m))  # fmt: skip
for name, f in (("vshl", np.left_shift), ("vshr", np.right_shift)):
    for t in each_element(vpto.Vshl):
        case(name, t, "%n = pto.vbr {} : {} -> !T\n".format(*scalar(t))
             + f"%r0 = pto.{name} %a, %n, %m : !T, !T, !M -> !T",
             lambda a, b, c, m, f=f: zeroed(f(a, 3), m))  # fmt: skip
        case(f"{name}s", t, f"%r0 = pto.{name}s %a, %c40_i16, %m : !T, i16, !M -> !T",
             lambda a, b, c, m, f=f: zeroed(f(a.astype(np.int64), 40).astype(a.dtype), m))  # fmt: skip

# fmt: off
for t in each_element(vpto.Vmula):
    case("vmula", t, "%r0 = pto.vmula %c, %a, %b, %m : !T, !T, !T, !M -> !T",
         lambda a, b, c, m: zeroed(c + a * b if a.dtype.kind in "iu"
                                   else (wide(c) + wide(a) * wide(b)).astype(a.dtype), m))
for t in each_element(vpto.Vcmp):
    case("vcmp", t, '%r0 = pto.vcmp %a, %b, %m, "lt" : !T, !T, !M -> !M',
         lambda a, b, c, m: (a < b) & m, f"b{8 * dtype(t).itemsize}")
for mode, f in dict(eq=np.equal, ne=np.not_equal, le=np.less_equal, gt=np.greater, ge=np.greater_equal).items():
    case(f"vcmps-{mode}", "s8", f'%r0 = pto.vcmps %a, %c3_i8, %m, "{mode}" : !T, i8, !M -> !M',
         lambda a, b, c, m, f=f: f(a, 3) & m, "b8")
for t in ("f16", "f32"):
    case("vaxpy", t, f"%r0 = pto.vaxpy %a, %b, %c3.0_{t}, %m : !T, !T, {t}, !M -> !T",
         lambda a, b, c, m: zeroed((3 * wide(a) + b).astype(a.dtype), m))
    case("vexpdif", t, '%r0 = pto.vexpdif %a, %b, %m, "ODD" : !T, !T, !M -> !f32',
         lambda a, b, c, m: zeroed(np.exp(wide(a) - b), m)[a.size // 128 :: a.size // 64].astype("f4"), "f32")
    case("vcpadd", t, "%r0 = pto.vcpadd %a, %m : !T, !M -> !T",
         lambda a, b, c, m: leading(zeroed(a, m).reshape(-1, 2).sum(1), a.dtype))
for t in ("s32", "u32"):
    case("vmull", t, "%r0, %r1 = pto.vmull %a, %b, %m : !T, !T, !M -> !T, !T",
         lambda a, b, c, m: list(zeroed(a.astype("i8") * b, m).view(a.dtype).reshape(-1, 2).T), t, t)
    case("vaddc", t, "%r0, %r1 = pto.vaddc %a, %b, %m : !T, !T, !M -> !T, !M",
         lambda a, b, c, m: [zeroed(a + b, m), ((a + b).view("u4") < a.view("u4")) & m], t, "b32")
    case("vaddcs", t, "%r0, %r1 = pto.vaddcs %a, %b, %m, %all32 : !T, !T, !M, !M -> !T, !M",
         lambda a, b, c, m: [a + b + m, wide(a.view("u4")) + b.view("u4") + m >= 2**32], t, "b32")
for t in each_element(vpto.Vcadd):
    r = {"s16": "s32", "u16": "u32"}.get(t, t)
    for name, rows in (("vcadd", 1), ("vcgadd", 8)):
        case(name, t, f"%r0 = pto.{name} %a, %m : !T, !M -> !{r}",
             lambda a, b, c, m, r=r, rows=rows:
                 leading(zeroed(a, m).astype(dtype(r)).reshape(rows, -1).sum(1), dtype(r)), r)
    for name, f in (("max", np.ma.argmax), ("min", np.ma.argmin)):
        case(f"vc{name}", t, f"%r0 = pto.vc{name} %a, %m : !T, !M -> !T",
             lambda a, b, c, m, f=f: leading(np.array(
                 [a.view(f"u{a.itemsize}")[at := f(np.ma.array(a, mask=~m))], at]), np.dtype(f"u{a.itemsize}")))
        case(f"vcg{name}", t, f"%r0 = pto.vcg{name} %a, %all{8 * dtype(t).itemsize} : !T, !M -> !T",
             lambda a, b, c, m, name=name: leading(getattr(np, name)(a.reshape(8, -1), 1), a.dtype))
for t in ("u8", "e4m3", "bf16", "s16", "f32"):
    bits = 8 * dtype(t).itemsize
    case("vsel", t, "%r0 = pto.vsel %a, %b, %m : !T, !T, !M -> !T", lambda a, b, c, m: np.where(m, a, b))
    case("vintlv", t, "%r0, %r1 = pto.vintlv %a, %b : !T, !T -> !T, !T",
         lambda a, b, c, m: list(np.column_stack([a, b]).reshape(2, -1)), t, t)
    case("vdintlv", t, "%r0, %r1 = pto.vdintlv %a, %b : !T, !T -> !T, !T",
         lambda a, b, c, m: [np.append(a, b)[0::2], np.append(a, b)[1::2]], t, t)
    case("vselr", t, f"%i = pto.vbitcast %b : !T -> !u{bits}\n%r0 = pto.vselr %a, %i : !T, !u{bits} -> !T",
         lambda a, b, c, m: a[b.view(f"u{b.itemsize}").astype(int) % a.size])
    for position, lane in (("LOWEST", 0), ("HIGHEST", -1)):
        case(f"vdup-{position}", t, f'%r0 = pto.vdup %a, %m {{position = "{position}"}} : !T, !M -> !T',
             lambda a, b, c, m, lane=lane: zeroed(np.full_like(a, a[lane]), m))
for t in each_element(vpto.Vadd):
    case("vbr", t, "%r0 = pto.vbr {} : {} -> !T".format(*scalar(t)), lambda a, b, c, m: np.full_like(a, 3))
    case("vdup", t, "%r0 = pto.vdup {}, %m : {}, !M -> !T".format(*scalar(t)),
         lambda a, b, c, m: zeroed(np.full_like(a, 3), m))
for t in each_element(vpto.Vci):
    for order, sign in (("ASC", 1), ("DESC", -1)):
        case(f"vci-{order}", t, '%r0 = pto.vci {1} {{order = "{0}"}} : {2} -> !T'.format(order, *scalar(t)),
             lambda a, b, c, m, sign=sign: (3 + sign * np.arange(a.size)).astype(a.dtype))
    case("vsqz", t, "%r0 = pto.vsqz %a, %m : !T, !M -> !T", lambda a, b, c, m: leading(a[m], a.dtype))
for t in each_element(vpto.Vusqz):
    case("vusqz", t, "%r0 = pto.vusqz %a, %m : !T, !M -> !T",
         lambda a, b, c, m: np.array([m[:i].sum() for i in range(m.size)]).astype(a.dtype))
for t, r in (("s16", "u8"), ("u16", "u8"), ("s32", "u16"), ("u32", "u16")):
    case("vpack", t, f'%r0 = pto.vpack %a, "LOWER" : !T -> !{r}\n%r1 = pto.vpack %a, "HIGHER" : !T -> !{r}',
         lambda a, b, c, m, r=r: [low := leading(a.astype(dtype(r)), dtype(r)), np.roll(low, a.size)], r, r)
for name, t, r in (("vsunpack", "s8", "s16"), ("vsunpack", "s16", "s32"), ("vsunpack", "u8", "s16"),
                   ("vzunpack", "u8", "u16"), ("vzunpack", "u16", "u32"), ("vzunpack", "s16", "u32")):
    case(name, t, f"%r0 = pto.{name} %a, %c0 : !T -> !{r}\n%r1 = pto.{name} %a, %c1 : !T -> !{r}",
         lambda a, b, c, m, r=r: list(a.view(f"{dtype(r).kind}{a.itemsize}").astype(dtype(r)).reshape(2, -1)), r, r)
for name, counts in (("dhistv2", np.equal), ("chistv2", np.less_equal)):
    case(name, "u8", "%bins = pto.vbitcast %b : !T -> !u16\n"
         f"%r0 = pto.{name} %bins, %a, %m, %c1_i32 : !u16, !T, !M, i32 -> !u16",
         lambda a, b, c, m, f=counts: b.view("u2") + f(a[m, None], np.arange(128, 256)).sum(0).astype("u2"), "u16")
for t in ("f16", "bf16", "f32"):
    case("vtrc", t, '%r0 = pto.vtrc %a, %m, "F" : !T, !M -> !T', lambda a, b, c, m: zeroed(np.floor(a), m))

for bits in (8, 16, 32):
    t, mask, lane = f"s{bits}", f"b{bits}", np.arange(2048 // bits)
    less = f'%n = pto.vcmp %a, %b, %all{bits}, "lt" : !T, !T, !M -> !M\n'
    for op, pattern, active in (("pset", "VL3", lane < 3), ("pset", "H", lane < lane.size / 2),
                                ("pset", "Q", lane < lane.size / 4), ("pset", "M3", lane % 3 == 0),
                                ("pset", "ALLF", lane < 0), ("pset", "M4", lane % 4 == 0), ("pge", "VL16", lane < 16)):
        case(f"{op}-{pattern}", t, f'%r0 = pto.{op}_{mask} "PAT_{pattern}" : !M',
             lambda a, b, c, m, active=active: active, mask)
    case("plt", t, f"%r0, %left = pto.plt_{mask} %c{lane.size + 11}_i32 : i32 -> !M, i32\n"
         f"%r1, %none = pto.plt_{mask} %left : i32 -> !M, i32",
         lambda a, b, c, m, lane=lane: [lane >= 0, lane < 11], mask, mask)
    case("pintlv", t, less + f"%r0, %r1 = pto.pintlv_{mask} %m, %n : !M, !M -> !M, !M",
         lambda a, b, c, m: list(np.column_stack([m, a < b]).reshape(2, -1)), mask, mask)
    case("pdintlv", t, less + f"%r0, %r1 = pto.pdintlv_{mask} %m, %n : !M, !M -> !M, !M",
         lambda a, b, c, m: list(np.append(m, a < b).reshape(-1, 2).T), mask, mask)
for name, f in (("pand", np.logical_and), ("por", np.logical_or), ("pxor", np.logical_xor)):
    case(name, "s32", less + f"%r0 = pto.{name} %m, %n, %all32 : !M, !M, !M -> !M",
         lambda a, b, c, m, f=f: f(m, a < b), "b32")
case("psel", "s32", less + "%r0 = pto.psel %n, %all32, %m : !M, !M, !M -> !M", lambda a, b, c, m: (a < b) | ~m, "b32")
case("pnot", "s32", less + "%r0 = pto.pnot %n, %m : !M, !M -> !M", lambda a, b, c, m: (a >= b) & m, "b32")
case("ppack", "s32", '%r0 = pto.ppack %m, "HIGHER" : !M -> !b16', lambda a, b, c, m: np.append(m & False, m), "b16")
case("punpack", "s16", '%r0 = pto.punpack %m, "LOWER" : !M -> !b32', lambda a, b, c, m: m[:64], "b32")
# fmt: on


def converted(a, m, source, result, part, ratio):
    """The operands are small multiples of 1/8, so only the narrowest results round."""
    if source == "e2m1":
        codes = np.column_stack([a & 15, a >> 4])[part::4].view(ml_dtypes.float4_e2m1fn)
        return zeroed(codes.astype(dtype(result)), m[part::4, None]).ravel()
    if result == "e2m1":
        codes = a.astype(ml_dtypes.float4_e2m1fn).view(np.uint8)
        values = zeroed(codes[::2] | codes[1::2] << 4, m[::2])
    elif dtype(result).kind in "iu":
        limits = np.iinfo(dtype(result))
        values = zeroed(np.rint(wide(a)).clip(limits.min, limits.max).astype(dtype(result)), m)
    else:
        values = zeroed(wide(a).astype(dtype(result)), m)
    if dtype(result).itemsize >= a.itemsize:
        return values[part::ratio]
    spread = np.zeros(values.size * ratio, values.dtype)
    spread[part::ratio] = values
    return spread


#: NumPy lacks these, so `test_numerics.py` checks their values.
WITHOUT_REFERENCE = {"hif8", "e1m2"}

for (source, result), conversion in vpto.CONVERSIONS.items():
    t, r, parts = SHORT[source], SHORT[result], conversion.parts
    attrs = {
        "rnd": conversion.roundings[:1],
        "sat": "SAT" * conversion.saturates,
        "part": parts and parts[-1],
    }
    text = ", ".join(f'{key} = "{value}"' for key, value in attrs.items() if value)
    ratio = len(parts) or 1
    case(f"vcvt-{r}", t, f"%r0 = pto.vcvt %a, %m {{{text}}} : !T, !M -> !{r}",
         None if {t, r} & WITHOUT_REFERENCE
         else lambda a, b, c, m, t=t, r=r, ratio=ratio: converted(a, m, t, r, ratio - 1, ratio), r)  # fmt: skip


def as_bytes(expected):
    if expected.dtype == bool:
        expected = expected.astype(f"u{256 // expected.size}")
    return np.ascontiguousarray(expected).view(np.uint8)


@pytest.mark.parametrize("name", [name for name, each in CASES.items() if each[2]])
def test_instruction_gives_what_numpy_gives(name):
    short, body, expected = CASES[name]
    a, b, c, m = operands(short)
    memory = run_vector(body, memory_of(a, b, c, m.astype(f"u{a.itemsize}"), size=2048))
    with np.errstate(all="ignore"):
        wanted = expected(a, b, c, m)
    for number, each in enumerate(wanted if isinstance(wanted, list) else [wanted]):
        got = memory[1024 + 256 * number :][:256]
        if name.startswith(("vln", "vsqrt")):  # The sign of NaN is open.
            np.testing.assert_array_equal(got.view(each.dtype), each)
        else:
            np.testing.assert_array_equal(got, as_bytes(each))


def every_case():
    return ALIASES + "".join(
        function(body, name=f"k{n}") for n, (_, body, _) in enumerate(CASES.values())
    )


def test_the_cases_cover_every_register_instruction():
    used = {type(op) for op in tilec.parse(every_case()).walk()}
    every = {op for op in OPS.all().values() if issubclass(op, vpto.Instruction)}
    assert {
        op.name for op in every - used if not issubclass(op, vpto.Access | vpto.InitAlign)
    } == set()
