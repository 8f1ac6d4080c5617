"""A small use of every VPTO instruction, on each element type that it has, with NumPy's result."""

import operator

import ml_dtypes
import numpy as np

from support.vector import ALIASES, ELEMENTS, function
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
for t in each_element(vpto.Vmadd):
    case("vmadd", t, "%r0 = pto.vmadd %c, %a, %b, %m : !T, !T, !T, !M -> !T",
         lambda a, b, c, m: zeroed((wide(c) * wide(a) + wide(b)).astype(a.dtype), m))
case("vmulscvt", "f32", '%r0 = pto.vmulscvt %a, %c3.0_f32, %m, "A", "ODD" : !T, f32, !M -> !f16',
     lambda a, b, c, m: np.column_stack([0 * m, zeroed(3 * a, m)]).ravel().astype("f2"), "f16")
for t in ("s16", "u32", "f16", "f32"):
    for name, f in (("vcbmax", np.max), ("vcbmin", np.min)):
        case(name, t, f"%r0, %r1 = pto.{name} %a, %m : !T, !M -> !T, !M",
             lambda a, b, c, m, f=f: [leading([f(a[m])], a.dtype), m & (a == f(a[m]))],
             t, f"b{8 * dtype(t).itemsize}")
case("vintlvv2", "f16", '%r0 = pto.vintlvv2 %a, %b, "HIGHER" : !T, !T -> !T',
     lambda a, b, c, m: np.column_stack([a, b])[64:].ravel())
case("vdintlvv2", "f32", '%r0 = pto.vdintlvv2 %a, %b, "LOWER" : !T, !T -> !T',
     lambda a, b, c, m: np.append(a, b)[::2])
for t in each_element(vpto.Vcmp):
    case("vcmp", t, '%r0 = pto.vcmp %a, %b, %m, "lt" : !T, !T, !M -> !M',
         lambda a, b, c, m: (a < b) & m, f"b{8 * dtype(t).itemsize}")
for mode in vpto.COMPARISONS:
    case(f"vcmps-{mode}", "s8", f'%r0 = pto.vcmps %a, %c3_i8, %m, "{mode}" : !T, i8, !M -> !M',
         lambda a, b, c, m, mode=mode: getattr(operator, mode)(a, 3) & m, "b8")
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
    case("vsubc", t, "%r0, %r1 = pto.vsubc %a, %b, %m : !T, !T, !M -> !T, !M",
         lambda a, b, c, m: [zeroed(a - b, m), (a.view("u4") >= b.view("u4")) & m], t, "b32")
    case("vsubcs", t, "%r0, %r1 = pto.vsubcs %a, %b, %m, %all32 : !T, !T, !M, !M -> !T, !M",
         lambda a, b, c, m: [a - b - ~m, a.view("u4") >= wide(b.view("u4")) + ~m], t, "b32")
for t in each_element(vpto.Vcadd):
    r = {"s16": "s32", "u16": "u32"}.get(t, t)
    for name, rows in (("vcadd", 1), ("vcgadd", 8)):
        case(name, t, f"%r0 = pto.{name} %a, %m : !T, !M -> !{r}",
             lambda a, b, c, m, r=r, rows=rows:
                 leading(zeroed(a, m).astype(dtype(r)).reshape(rows, -1).sum(1), dtype(r)), r)
    for name, f in (("max", np.ma.argmax), ("min", np.ma.argmin)):
        case(f"vc{name}", t, f"%r0 = pto.vc{name} %a, %m : !T, !M -> !T",
             lambda a, b, c, m, f=f: leading(
                 np.array([(raw := a.view(f"u{a.itemsize}"))[at := f(np.ma.array(a, mask=~m))], at]),
                 raw.dtype))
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
         lambda a, b, c, m, r=r:
             list(a.view(f"{dtype(r).kind}{a.itemsize}").astype(dtype(r)).reshape(2, -1)), r, r)
for name, counts in (("dhistv2", np.equal), ("chistv2", np.less_equal)):
    case(name, "u8", "%bins = pto.vbitcast %b : !T -> !u16\n"
         f"%r0 = pto.{name} %bins, %a, %m, %c1_i32 : !u16, !T, !M, i32 -> !u16",
         lambda a, b, c, m, f=counts:
             b.view("u2") + f(a[m, None], np.arange(128, 256)).sum(0).astype("u2"), "u16")
for t in ("f16", "bf16", "f32"):
    case("vtrc", t, '%r0 = pto.vtrc %a, %m, "F" : !T, !M -> !T', lambda a, b, c, m: zeroed(np.floor(a), m))

for bits in (8, 16, 32):
    t, mask, lane = f"s{bits}", f"b{bits}", np.arange(2048 // bits)
    less = f'%n = pto.vcmp %a, %b, %all{bits}, "lt" : !T, !T, !M -> !M\n'
    for op, pattern, active in (("pset", "VL3", lane < 3), ("pset", "H", lane < lane.size / 2),
                                ("pset", "Q", lane < lane.size / 4), ("pset", "M3", lane % 3 == 0),
                                ("pset", "ALLF", lane < 0), ("pset", "M4", lane % 4 == 0),
                                ("pge", "VL16", lane < 16)):
        case(f"{op}-{pattern}", t, f'%r0 = pto.{op}_{mask} "PAT_{pattern}" : !M',
             lambda a, b, c, m, active=active: active, mask)
    case("plt", t, f"%r0, %left = pto.plt_{mask} %c{lane.size + 11}_i32 : i32 -> !M, i32\n"
         f"%r1, %none = pto.plt_{mask} %left : i32 -> !M, i32",
         lambda a, b, c, m, lane=lane: [lane >= 0, lane < 11], mask, mask)
    case("pltm", t, "\n".join(f"%r{n} = pto.pltm_{mask} %c{n}_i16, %c{lane.size + 11}_i32 : i16, i32 -> !M"
                              for n in range(3)),
         lambda a, b, c, m, lane=lane: [lane >= 0, lane < 11, lane < 0], mask, mask, mask)
    case("pintlv", t, less + f"%r0, %r1 = pto.pintlv_{mask} %m, %n : !M, !M -> !M, !M",
         lambda a, b, c, m: list(np.column_stack([m, a < b]).reshape(2, -1)), mask, mask)
    case("pdintlv", t, less + f"%r0, %r1 = pto.pdintlv_{mask} %m, %n : !M, !M -> !M, !M",
         lambda a, b, c, m: list(np.append(m, a < b).reshape(-1, 2).T), mask, mask)
for name, f in (("pand", np.logical_and), ("por", np.logical_or), ("pxor", np.logical_xor)):
    case(name, "s32", less + f"%r0 = pto.{name} %m, %n, %all32 : !M, !M, !M -> !M",
         lambda a, b, c, m, f=f: f(m, a < b), "b32")
case("psel", "s32", less + "%r0 = pto.psel %n, %all32, %m : !M, !M, !M -> !M",
     lambda a, b, c, m: (a < b) | ~m, "b32")
case("pnot", "s32", less + "%r0 = pto.pnot %n, %m : !M, !M -> !M", lambda a, b, c, m: (a >= b) & m, "b32")
case("ppack", "s32", '%r0 = pto.ppack %m, "HIGHER" : !M -> !b16',
     lambda a, b, c, m: np.append(m & False, m), "b16")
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
    if source.width == 64:  # No mask can be made for its operands.
        continue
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
         else lambda a, b, c, m, t=t, r=r, n=ratio: converted(a, m, t, r, n - 1, n), r)  # fmt: skip


#: The memory that `ACCESSES` start from.
RAMP = np.random.default_rng(2).integers(0, 256, 4096).astype(np.uint8)
#: Each body, with the arrays that it must leave at byte addresses.
ACCESSES = {}


def ramp(bits, address, count):
    return RAMP[address:].view(f"u{bits // 8}")[:count]


def load_case(dist, short, address, expected):
    body = f"""%v = pto.vlds %pu8[%c{address}] {{dist = "{dist}"}} : !pu8 -> !{short}
      %bytes = pto.vbitcast %v : !{short} -> !u8
      pto.vsts %bytes, %pu8[%c2048], %all8 : !u8, !pu8, !b8"""
    ACCESSES[f"vlds-{dist}-{short}"] = body, {2048: expected}


def store_case(dist, short, expected):
    """The mask has its first 3 lanes."""
    bits = 8 * dtype(short).itemsize
    body = f"""%v = pto.vlds %p{short}[%c0] : !p{short} -> !{short}
      %m = pto.pset_b{bits} "PAT_VL3" : !b{bits}
      pto.vsts %v, %pu8[%c2048], %m {{dist = "{dist}"}} : !{short}, !pu8, !b{bits}"""
    ACCESSES[f"vsts-{dist}-{short}"] = body, {2048: expected}


load_case("BRC_BLK", "f32", 96, np.tile(RAMP[96:128], 8))
load_case("UNPK4", "e4m3", 32, RAMP[32:96].astype("u4"))
load_case("E2B_B16", "bf16", 48, ramp(16, 48, 8).repeat(16))
load_case("E2B_B32", "f32", 64, ramp(32, 64, 8).repeat(8))
store_case("PK_B16", "u16", RAMP[0:6:2])
store_case("PK_B32", "f32", ramp(16, 0, 6)[::2])
store_case("PK_B64", "u32", ramp(32, 0, 3)[::2])
store_case("PK4_B32", "u32", RAMP[0:12:4])
for t in ("u8", "s8", "e2m1", "e5m2", "hif8", "f16", "bf16", "s16", "u16", "f32", "s32", "u32"):
    size = dtype(t).itemsize
    bits, lanes = 8 * size, 256 // size
    types = {"T": t, "bits": bits, "at": 2048 // size, "lanes": lanes}
    load_case("NORM", t, 32, RAMP[32:288])
    load_case(f"BRC_B{bits}", t, 3 * size, ramp(bits, 3 * size, 1).repeat(lanes))
    load_case(f"UNPK_B{bits}", t, 32, ramp(bits, 32, lanes // 2).astype(f"u{2 * size}"))
    if size < 4:
        load_case(f"US_B{bits}", t, 32, ramp(bits, 32, lanes // 2).repeat(2))
        load_case(f"DS_B{bits}", t, 32, ramp(bits, 32, 2 * lanes)[::2])
    store_case(f"NORM_B{bits}", t, ramp(bits, 0, 3))
    store_case(f"1PT_B{bits}", t, ramp(bits, 0, 1))
    ACCESSES[f"pairs-{t}"] = (
        """%a, %b = pto.vldsx2 %p{T}[%c0], "DINTLV_B{bits}" : !p{T}, index -> !{T}, !{T}
        %none = pto.pset_b{bits} "PAT_ALLF" : !b{bits}
        pto.vstsx2 %b, %a, %p{T}[%c{at}], "INTLV_B{bits}", %none : !{T}, !{T}, !p{T}, index, !b{bits}
        """.format(**types),
        {2048: ramp(bits, 0, 2 * lanes).reshape(-1, 2)[:, ::-1].ravel()},
    )
    ACCESSES[f"advancing-{t}"] = (
        """%a, %second = pto.vlds %p{T}[%c{lanes}] : !p{T} -> !{T}, !p{T}
        %b = pto.vlds %second[%c0] : !p{T} -> !{T}
        %out = pto.addptr %p{T}, %c{at} : !p{T} -> !p{T}
        %next = pto.vsts %b, %out[%c{lanes}], %all{bits} : !{T}, !p{T}, !b{bits} -> !p{T}
        pto.vsts %a, %next[%c0], %all{bits} : !{T}, !p{T}, !b{bits}""".format(**types),
        {2048: RAMP[256:512], 2304: RAMP[:256]},
    )
    ACCESSES[f"blocks-{t}"] = (
        """%m = pto.pset_b{bits} "PAT_Q" : !b{bits}
        %v = pto.vsldb %p{T}, %c3_i16, %c1_i16, %m : !p{T}, i16, i16, !b{bits} -> !{T}
        %half = pto.pset_b{bits} "PAT_H" : !b{bits}
        pto.vsstb %v, %p{T}, %c2_i16, %c64_i16, %half : !{T}, !p{T}, i16, i16, !b{bits}
        """.format(**types),
        {2048: RAMP[32:64], 2112: RAMP[128:160], 2176: np.zeros(4), 2240: np.zeros(4)},
    )
    ACCESSES[f"unaligned-{t}"] = (
        """%in = pto.addptr %p{T}, %c3 : !p{T} -> !p{T}
        %s0 = pto.vldas %in : !p{T} -> !pto.align
        %a, %s1, %on = pto.vldus %in, %s0, %c{lanes} : !p{T}, !pto.align, index -> !{T}, !pto.align, !p{T}
        %b, %s2 = pto.vldus %on, %s1 : !p{T}, !pto.align -> !{T}, !pto.align
        %out = pto.addptr %in, %c{at} : !p{T} -> !p{T}
        %t0 = pto.init_align : !pto.align
        %t1, %mid = pto.vstus %t0, %c41_i32, %a, %out : !pto.align, i32, !{T}, !p{T} -> !pto.align, !p{T}
        %t2 = pto.vstus %t1, %c2_i32, %b, %mid : !pto.align, i32, !{T}, !p{T} -> !pto.align
        pto.vstas %t2, %mid, %c2_i32 : !pto.align, !p{T}, i32""".format(**types),
        {2048 + 3 * size: np.append(ramp(bits, 3 * size, 41), ramp(bits, 256 + 3 * size, 2))},
    )
    ACCESSES[f"vgatherb-{t}"] = (
        """%steps = pto.vci %c7_i32 {{order = "DESC"}} : i32 -> !u32
        %bytes = pto.vshls %steps, %c6_i16, %all32 : !u32, i16, !b32 -> !u32
        %v = pto.vgatherb %p{T}, %bytes, %all32 : !p{T}, !u32, !b32 -> !{T}
        pto.vsts %v, %p{T}[%c{at}], %all{bits} : !{T}, !p{T}, !b{bits}""".format(**types),
        {2048: RAMP[:512].reshape(8, 64)[::-1, :32].ravel()},
    )
    types |= {"wide": max(bits, 16), "R": t if size > 1 else "u16"}
    ACCESSES[f"vgather2-vscatter-{t}"] = (
        """%down = pto.vci %c200_i{wide} {{order = "DESC"}} : i{wide} -> !u{wide}
        %up = pto.vci %c{at}_i{wide} : i{wide} -> !u{wide}
        %m = pto.pset_b{wide} "PAT_VL32" : !b{wide}
        %lanes = pto.vgather2 %p{T}, %down, %m : !p{T}, !u{wide}, !b{wide} -> !{R}
        %v = pto.vbitcast %lanes : !{R} -> !{T}
        pto.vscatter %v, %p{T}, %up, %m : !{T}, !p{T}, !u{wide}, !b{wide}""".format(**types),
        {2048: ramp(bits, 0, 201)[:-33:-1]},
    )


def bits_at(address, count):
    return np.unpackbits(RAMP[address:][:count], bitorder="little")


def packed(bits):
    return np.packbits(bits, bitorder="little")


for dist, unit, loaded in (
    ("NORM", 32, bits_at(64, 32)),
    ("US", 16, bits_at(64, 16).repeat(2)),
    ("DS", 32, bits_at(64, 64)[::2]),
):
    ACCESSES[f"masks-{dist}"] = (
        f"""%a = pto.plds %pf32[%c64], "{dist}" : !pf32, index -> !b8
        %skipped, %on = pto.pldi %pf32[%c{64 // unit}], "{dist}" : !pf32, index -> !b8, !pf32
        %b = pto.pldi %on[%c0], "{dist}" : !pf32, index -> !b8
        pto.psts %a, %pf16[%c2048], "NORM" : !b8, !pf16, index
        pto.psti %b, %pf16[%c131], "PK" : !b8, !pf16, index""",
        {2048: packed(loaded), 2096: packed(loaded[::2])},
    )
ACCESSES["pstu"] = (
    """%a = pto.plds %pu8[%c0], "NORM" : !pu8, index -> !b32
    %b = pto.plds %pu8[%c32], "NORM" : !pu8, index -> !b32
    %out = pto.addptr %pu32, %c519 : !pu32 -> !pu32
    %s0 = pto.init_align : !pto.align
    %s1, %mid = pto.pstu %s0, %a, %out : !pto.align, !b32, !pu32 -> !pto.align, !pu32
    %s2, %end = pto.pstu %s1, %b, %mid : !pto.align, !b32, !pu32 -> !pto.align, !pu32
    pto.vstas %s2, %end, %c0_i32 : !pto.align, !pu32, i32""",
    {2076: packed(bits_at(0, 64)[::4])},
)
_CHOSEN = ramp(32, 64, 64)[bits_at(0, 32)[::4] == 1]
_SQUEEZE = """%m = pto.plds %pu8[%c0], "NORM" : !pu8, index -> !b32
    %v = pto.vlds %pu32[%c16] : !pu32 -> !u32
    %out = pto.addptr %pu32, %c512 : !pu32 -> !pu32
    pto.sprclr "AR"
    %s0 = pto.init_align : !pto.align
    %a = pto.vsqz %v, %m : !u32, !b32 -> !u32
    %s1 = pto.vstur %s0, %a, %out, "POST_UPDATE" : !pto.align, !u32, !pu32 -> !pto.align
    %b = pto.vsqz %v, %m : !u32, !b32 -> !u32
    %s2 = pto.vstur %s1, %b, %out, "POST_UPDATE" : !pto.align, !u32, !pu32 -> !pto.align
    pto.vstar %s2, %out : !pto.align, !pu32"""
ACCESSES["vstur"] = _SQUEEZE, {2048: np.tile(_CHOSEN, 2)}
ACCESSES["sprsts"] = (
    _SQUEEZE
    + """
    pto.sprsti "AR", %out[%c-2_i32] : !pu32, i32
    pto.sprsts "AR", %out[%c-4_i32] : !pu32, i32""",
    {2040: np.full(2, 2 * _CHOSEN.nbytes, "u4"), 2048: np.tile(_CHOSEN, 2)},
)
ACCESSES["from-64-bits"] = (
    """%v = pto.vlds %ps64[%c4] : !ps64 -> !s64
    %f = pto.vcvt %v, %all32 {rnd = "R", part = "EVEN"} : !s64, !b32 -> !f32
    pto.vsts %f, %pf32[%c512], %all32 {dist = "PK_B64"} : !f32, !pf32, !b32
    %w = pto.vcvt %v, %all32 {sat = "NOSAT", part = "EVEN"} : !s64, !b32 -> !s32
    pto.vsts %w, %ps32[%c544], %all32 {dist = "PK_B64"} : !s32, !ps32, !b32
    pto.vsts %v, %ps64[%c288], %all32 : !s64, !ps64, !b32""",
    {2048: RAMP[32:288].view("i8").astype("f4"), 2176: ramp(32, 32, 64)[::2], 2304: RAMP[32:288]},
)
ACCESSES["uvld"] = (
    """%v = pto.uvld %pf16[%c3] : !pf16 -> !f16
    pto.vsts %v, %pf16[%c1024], %all16 : !f16, !pf16, !b16""",
    {2048: RAMP[6:262]},
)
ACCESSES["vgather2_bc"] = (
    """%down = pto.vci %c63_i32 {order = "DESC"} : i32 -> !u32
    %v = pto.vgather2_bc %pf32, %down, %all32 : !pf32, !u32, !b32 -> !f32
    pto.vsts %v, %pf32[%c512], %all32 : !f32, !pf32, !b32""",
    {2048: ramp(32, 0, 64)[::-1]},
)


def every_case():
    """One module with a kernel for each case."""
    bodies = [body for _, body, _ in CASES.values()] + [body for body, _ in ACCESSES.values()]
    return ALIASES + "".join(function(body, name=f"k{n}") for n, body in enumerate(bodies))
