"""Each `pto.t*` op against NumPy: as written, lowered, and as C++ on pto-isa's CPU simulator."""

from typing import Any, NamedTuple

import numpy as np
import pytest

import tilec
from support import chips, pto_forms, pto_isa
from support.pto_programs import in_memory, kernel, sample
from tilec.ir import print_ir


class Case(NamedTuple):
    text: str
    ins: dict[str, str]
    out: str
    reference: Any
    data: tuple[int, int]


CASES = {}


def case(name, body, reference, d, data=(1, 9), others=None, arch="a2a3", **ins):
    CASES[name] = Case(kernel(body, ins, {"d": d}, others, arch), ins, d, reference, data)


def call(name, reference, d, *extra, suffix="", **options):
    """One op on every input in order, then on `extra`."""
    names = [f"%{each}" for each in options if len(each) == 1]
    body = f"pto.{name.partition('-')[0]} ins({', '.join([*names, *extra])}) outs(%d) {suffix}"
    case(name, body, reference, d, **options)


# No valid shape is whole, and none ends on a 32-byte block.
F, H, W, S = (f"8x96x{element}, valid=5x70" for element in ("f32", "f16", "i32", "i16"))
COLUMN, ROW = "8x1xf32, valid=5x1, blayout=col_major", "1x96xf32, valid=1x70"
MASK, SIGNED = "8x32xui8, valid=5x9", (-9, 9)
NZ, ZN = "blayout=col_major, slayout=row_major", "slayout=col_major"
ARITHMETIC = dict(
    add=np.add, sub=np.subtract, mul=np.multiply, div=np.divide, max=np.maximum, min=np.minimum
)

# fmt: off
for name, f in dict(abs=np.abs, neg=np.negative, exp=np.exp, relu=lambda a: a * (a > 0)).items():
    call(f"t{name}", f, F, a=F, data=SIGNED)
for name, f in dict(log=np.log, sqrt=np.sqrt, rsqrt=lambda a: a**-0.5, recip=lambda a: 1 / a).items():
    call(f"t{name}", f, F, a=F)
call("trsqrt-tmp", lambda a: a**-0.5, F, "%t", a=F, others={"t": "1x8xf32"})
call("texp-precise", np.exp, H, a=H, suffix="{precisionType = #pto<exp_precision high_precision>}")
for name, f in ARITHMETIC.items():
    call(f"t{name}", f, F, a=F, b=F)
    call(f"t{name}s", lambda a, f=f: f(a, 2.5), F, "%c2.5_f32", a=F)
    call(f"trowexpand{name}", f, F, a=F, b=COLUMN)
    call(f"tcolexpand{name}", f, F, a=F, b=ROW)
call("trowexpandexpdif", lambda a, b: np.exp(a - b), F, a=F, b=COLUMN)
call("tcolexpandexpdif", lambda a, b: np.exp(a - b), F, a=F, b=ROW)
call("trowexpandmul-tmp", np.multiply, F, "%t", a=F, b=COLUMN, others={"t": "1x64xf32"})
call("trowexpandadd-blocks", lambda a, b: a + np.tile(b, 9)[:, :70], F, a=F, b="8x8xf32, valid=5x8")
call("trowexpand", lambda a: a + np.zeros(70), F, a=COLUMN)
call("tcolexpand", lambda a: a + np.zeros((5, 1)), F, a=ROW)
call("tadd-padded", np.add, F, a=f"{F}, pad=1", b=F)
call("tsub-wider", np.subtract, F, a="8x128xf32, valid=5x70", b=F)
call("tmuls-f16", lambda a: a * 0.5, H, "%c0.5_f32", a=H)
call("tdivs-i32", lambda a: np.trunc(a / 2), W, "%c2_i32", a=W, data=SIGNED)
case("tdivs-reversed", "pto.tdivs ins(%c3.0_f32, %a) outs(%d)", lambda a: 3 / a, F, a=F)
call("tlrelu", lambda a: np.where(a > 0, a, a / 2), F, "%c0.5_f32", a=F, data=SIGNED)
call("tpow", np.power, F, a=F, b=F, data=(1, 4))
call("tpows", lambda a: a**2.5, F, "%c2.5_f32", a=F)
call("tpows-i32", lambda a: a**3, W, "%c3_i32", a=W, data=SIGNED)
for name, f in dict(rem=np.remainder, fmod=np.fmod).items():
    case(f"t{name}", f"pto.tsubs ins(%a, %c5.0_f32) outs(%a)\npto.t{name} ins(%a, %b) outs(%d)",
         lambda a, b, f=f: f(a - 5, b), F, a=F, b=F)
    call(f"t{name}-wider", f, F, a="8x128xf32, valid=5x70", b=F, data=(-9, -1))
    call(f"t{name}s", lambda a, f=f: f(a, 2.5), F, "%c2.5_f32", a=F, data=SIGNED)
    call(f"t{name}s-a5", lambda a, f=f: f(a, 4), W, "%c4_i32", a=W, data=SIGNED, arch="a5")
for name in ("add", "mul", "max", "min"):
    def partly(a, b, f=ARITHMETIC[name]):
        whole, part = (a.copy(), b) if a.size > b.size else (b.copy(), a)
        rows, cols = part.shape
        whole[:rows, :cols] = f(whole[:rows, :cols], part)
        return whole
    call(f"tpart{name}", partly, F, a=F, b="8x96xf32, valid=3x70")
    call(f"tpart{name}-narrow", partly, W, a="8x32xi32, valid=4x20", b=W)
call("texpands", lambda: np.full((5, 70), 7), F, "%c7.0_f32")

call("tnot", np.invert, S, a=S)
BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "shl": np.left_shift, "shr": np.right_shift}
for name, f in BITWISE.items():
    call(f"t{name}", f, S, a=S, b=S)
    call(f"t{name}s", lambda a, f=f: f(a, 2), S, "%c2_i16", a=S, data=SIGNED)
call("txor", np.bitwise_xor, S, a=S, b=S)
call("txors", lambda a: a ^ 5, S, "%c5_i16", a=S, data=SIGNED)

WIDE = "8x256xf32, valid=5x200"
for name, f in dict(sum=np.sum, max=np.max, min=np.min).items():
    call(f"trow{name}", lambda a, f=f: f(a, 1, keepdims=True), COLUMN, a=WIDE, data=SIGNED)
    call(f"tcol{name}", lambda a, f=f: f(a, 0, keepdims=True), ROW, a=F, data=SIGNED)
call("trowsum-i32", lambda a: a.sum(1, keepdims=True), "16x8xi32, valid=5x1", a=W)
call("tcolprod", lambda a: a.prod(0, keepdims=True), ROW, a=F)
call("trowprod", lambda a: a.prod(1, keepdims=True), COLUMN, a="8x16xf32, valid=5x11", data=(1, 3))
for name, f in dict(argmax=np.argmax, argmin=np.argmin).items():
    for suffix, a in {"": WIDE, "-short": "8x64xf32, valid=5x50", "-f16": "8x256xf16, valid=5x200"}.items():
        call(f"trow{name}{suffix}", lambda a, f=f: f(a, 1, keepdims=True), COLUMN.replace("f32", "ui32"), a=a)
    for suffix, a in {"": F, "-f16": "8x128xf16, valid=5x70"}.items():
        call(f"tcol{name}{suffix}", lambda a, f=f: f(a, 0, keepdims=True), ROW.replace("f32", "i32"), a=a)
case("tcolsum-tree", "pto.tcolsum ins(%a, %t {isBinary = true}) outs(%d)",
     lambda a: a.sum(0, keepdims=True), ROW, a=F, others={"t": "4x96xf32"})

for mode, f in dict(RINT=np.rint, FLOOR=np.floor, CEIL=np.ceil, TRUNC=np.trunc,
                    ROUND=lambda a: np.trunc(a + np.sign(a) / 2)).items():
    case(f"tcvt-{mode}", f"pto.tcvt ins(%a {{rmode = #pto<round_mode {mode}>}}) outs(%d)", f, W, SIGNED, a=F)
call("tcvt-widen", lambda a: a, F, a=H)
case("tcvt-saturate", "pto.tcvt ins(%a {satmode = #pto<saturation_mode ON>}) outs(%d)",
     lambda a: np.rint(a).clip(-128, 127), "8x96xi8, valid=5x70", (-300, 300), a=H)

for mode in ("eq", "ne", "lt", "le", "gt", "ge"):
    case(f"tsel-{mode}", f"pto.tcmp ins(%a, %b {{cmpMode = #pto<cmp {mode}>}}) outs(%m)\n"
         "pto.tsel ins(%m, %a, %c) outs(%d)",
         lambda a, b, c, mode=mode: np.where(getattr(a, f"__{mode}__")(b), a, c),
         F, (1, 3), {"m": MASK}, a=F, b=F, c=F)
case("tcmps", "pto.tcmps ins(%a, %c4.0_f32 {cmpMode = #pto<cmp lt>}) outs(%d)",
     lambda a: np.packbits(a < 4, 1, "little"), "8x32xui8, valid=8x8", a="8x64xf32")
case("tsel", "pto.tsel ins(%m, %a, %b) outs(%d)",
     lambda m, a, b: np.where(np.unpackbits(m, 1, 70, "little"), a, b), F, (0, 256), m=MASK, a=F, b=F)
case("tsels", "pto.tsels ins(%m, %a, %c0.5_f32) outs(%d)",
     lambda m, a: np.where(np.unpackbits(m, 1, 70, "little"), a, 0.5), F, (0, 256), m=MASK, a=F)

call("tmov", lambda a: a, F, a="16x96xf32, valid=5x70")
call("tmov-wider", lambda a: a, F, a="8x128xf32, valid=5x70")
call("textract", lambda a: a[2:5, 8:40], "3x32xf32", "%c2", "%c8", a=F)
case("tinsert", "pto.texpands ins(%c0.0_f32) outs(%d)\npto.tinsert ins(%a, %c2, %c8) outs(%d)",
     lambda a: np.pad(a, ((2, 1), (8, 42))), F, a="2x32xf32, valid=2x20")
call("ttrans", lambda a: a.T, "32x16xf32, valid=20x9", a="16x32xf32, valid=9x20")
case("swapped-by-a-loop",
     "%r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %a, %y = %b) -> (!a, !a) {\n"
     "pto.tadd ins(%x, %y : !a, !a) outs(%x : !a)\nscf.yield %y, %x : !a, !a\n}\n"
     "pto.tmov ins(%r#1 : !a) outs(%d)", lambda a, b: 2 * a + 3 * b, F, a=F, b=F)
case("local-array", "%l = pto.declare_local_array -> !pto.local_array<2x3xi32>\n"
     "%n = pto.get_subblock_num\n%x = arith.trunci %n : i64 to i32\n"
     "pto.local_array_set %l[%c1, %c2], %x : !pto.local_array<2x3xi32>, i32\n"
     "%y = pto.local_array_get %l[%c1, %c2] : !pto.local_array<2x3xi32> -> i32\n"
     "pto.texpands ins(%y : i32) outs(%d)", lambda: np.ones((5, 70)), W)
call("tconcat-unaligned", lambda a, b: np.hstack([a, b]), "4x24xf32, valid=4x21",
     a="4x8xf32, valid=4x5", b="4x16xf32")
call("tconcat", lambda a, b: np.hstack([a, b]), "4x24xf32", a="4x8xf32", b="4x16xf32")
for pad, value in enumerate((0, np.inf, -np.inf), 1):
    call(f"tfillpad-{pad}", lambda a, v=value: np.pad(a, ((0, 3), (0, 26)), constant_values=v),
         f"8x96xf32, pad={pad}", a=F)
call("tfillpad-in-place", lambda a: np.pad(a, ((0, 3), (0, 26))), "8x96xf32, pad=1 @64", a=f"{F} @64")
call("tfillpad-larger", lambda a: np.pad(a, ((0, 4), (0, 8))), "8x16xf32, pad=1", a="4x8xf32")
case("subview", "%s = pto.subview %a[%c2, %c8] sizes [3, 16] : !a -> !d\n"
     "pto.tadds ins(%s, %c1.0_f32 : !d, f32) outs(%d)",
     lambda a: a[2:5, 8:24] + 1, "3x16xf32", a=F)
case("treshape", "%s = pto.treshape %a : !a -> !d\npto.tmov ins(%s : !d) outs(%d)",
     lambda a: a.reshape(8, 8), "8x8xf32", a="2x32xf32")
case("bitcast", "%s = pto.bitcast %a : !a -> !d\npto.tmov ins(%s : !d) outs(%d)",
     lambda a: a.astype("f4").view("i4"), W, a=F)
case("two-tiles-at-one-address", "", lambda a: a.T, "8x1xf32, blayout=col_major @32", a="1x8xf32 @32")
case("tgetval", "%x = pto.tgetval ins(%a, %c97) outs : f32\npto.tmov ins(%a) outs(%d)\n"
     "pto.tsetval ins(%c2, %x : index, f32) outs(%d)",
     lambda a: np.where(np.arange(350).reshape(5, 70) == 2, a[1, 1], a), F, a=F)

call("tci", lambda: 5 + np.arange(64)[None], "1x64xi32", "%c5_i32")
call("tci-down", lambda: 5 - np.arange(64)[None], "1x64xi32", "%c5_i32", "%t",
     suffix="{descending = true}", others={"t": "1x192xf32"})
call("tgather", lambda a, i: a.ravel()[i], "4x16xf32", a="4x8xf32", i="4x16xi32", data=(0, 32))
call("tgather-f16", lambda a, i: a.ravel()[i], "4x16xf16", a="2x16xf16", i="4x16xi32", data=(0, 32))
case("tscatter", "pto.tci ins(%c20_i32) outs(%i) {descending = true}\npto.tscatter ins(%a, %i) outs(%d)",
     lambda a: np.pad(a[0, ::-1], (5, 11)).reshape(4, 8), "4x8xf32", others={"i": "1x16xi32"}, a="1x16xf32")
for pattern, (first, step) in dict(P0101=(0, 2), P1010=(1, 2), P0010=(1, 4), P1000=(3, 4)).items():
    case(f"tgather-{pattern}",
         f'pto.tgather ins(%a, {{maskPattern = #pto.mask_pattern<{pattern}>}} : !a, "row") outs(%d)',
         lambda a, first=first, step=step: a[:, first::step], f"4x{64 // step}xf32", a="4x64xf32")


def records(values, group):
    """Each group in descending order, with each value followed by the bits of its index."""
    order = np.argsort(-values.reshape(-1, group), kind="stable")
    order = (order + np.arange(0, values.size, group)[:, None]).ravel()
    return np.stack([values.ravel()[order].astype("f4"), order.astype("u4").view("f4")], 1).reshape(1, -1)


SORT = "pto.tci ins(%c0_ui32) outs(%i)\npto.tsort32 ins(%a, %i) outs({})\n"
case("tsort32", SORT.format("%d"), lambda a: records(a, 32), "1x128xf32",
     others={"i": "1x64xui32"}, a="1x64xf32")
case("tmrgsort", SORT.format("%s") + "pto.tmrgsort ins(%s, %c64_i32) outs(%d)", lambda a: records(a, 128),
     "1x512xf32", (0, 10**6), {"i": "1x256xui32", "s": "1x512xf32"}, a="1x256xf32")
case("tmrgsort-lists", SORT.format("%s") + "%n = arith.constant dense<0> : vector<4xi16>\n"
     "pto.tmrgsort ins(%x, %y no_tmp {exhausted = false}) outs(%d, %n : !d, vector<4xi16>)",
     lambda a: records(a, 64), "1x128xf32", (0, 10**6),
     {"i": "1x64xui32", "s": "1x128xf32 @0", "x": "1x64xf32 @0", "y": "1x64xf32 @256"}, a="1x64xf32")

for element, total in dict(f16="f32", f32="f32", i8="i32").items():
    case(f"tmatmul-{element}",
         "pto.tmov ins(%a) outs(%l)\npto.textract ins(%b, %c32, %c0) outs(%r)\n"
         "pto.tmatmul ins(%l, %r) outs(%d)\npto.tmatmul.acc ins(%d, %l, %r) outs(%d)",
         lambda a, b: 2.0 * a @ b[32:], f"acc, 32x32x{total}, valid=20x32, {NZ}, fractal=1024", SIGNED,
         {"l": f"left, 32x64x{element}, valid=20x64, {NZ}", "r": f"right, 64x32x{element}, {ZN}"},
         a=f"mat, 32x64x{element}, valid=20x64, {NZ}",
         b=f"mat, 96x32x{element}, {ZN if element == 'f16' else NZ}")
case("tmatmul.bias",
     "pto.tmov ins(%a) outs(%l)\npto.tmov ins(%b) outs(%r)\npto.tmov ins(%c) outs(%bias)\n"
     "pto.tmatmul.bias ins(%l, %r, %bias) outs(%d)",
     lambda a, b, c: a @ b + c, f"acc, 16x32xf32, {NZ}, fractal=1024", SIGNED,
     {"l": f"left, 16x16xf16, {NZ}", "r": f"right, 16x32xf16, {ZN}", "bias": "bias, 1x32xf32"},
     a=f"mat, 16x16xf16, {NZ}", b=f"mat, 16x32xf16, {NZ}", c="mat, 1x32xf32")

RELU, SQUARE = "{reluPreMode = #pto<relu_pre_mode normal_relu>}", f"mat, 16x16xf16, {NZ}"
SUMS = f"acc, 16x16xf32, {NZ}, fractal=1024"


def through_l1(name, copy, reference, rows=16):
    """a @ b goes to the last 16 rows of %m, and is multiplied by b again."""
    body = f"""pto.tmov ins(%a) outs(%l)
               pto.tmov ins(%b) outs(%r)
               pto.tmatmul ins(%l, %r) outs(%p) {{accPhase = #pto<acc_phase unspecified>}}
               {copy}
               pto.textract ins(%m, %c{rows - 16}, %c0) outs(%l)
               pto.tmatmul ins(%l, %r) outs(%d)"""
    others = {"l": "left, 16x16xf16, slayout=row_major", "r": f"right, 16x16xf16, {ZN}", "p": SUMS,
              "m": f"mat, {rows}x16xf16, {NZ}"}
    case(name, body, lambda a, b: reference(a @ b) @ b, SUMS, (-2, 2), others, a=SQUARE, b=SQUARE)


through_l1("tinsert-acc", "pto.tinsert ins(%p, %c16, %c0) outs(%m)", lambda p: p, 32)
for name, at in dict(tmov="", textract=", %c0, %c0", tinsert=", %c0, %c0").items():
    through_l1(f"{name}-relu", f"pto.{name} ins(%p{at}) outs(%m) {RELU}", lambda p: p.clip(0))

call("taddc", lambda a, b, c: a + b + c, F, a=F, b=F, c=F)
call("tsubc", lambda a, b, c: a - b + c, F, a=F, b=F, c=F)
for name, sign in dict(taddsc=1, tsubsc=-1).items():
    case(name, f"pto.{name} ins(%a, %c2.5_f32, %b) outs(%d)", lambda a, b, s=sign: a + s * 2.5 + b, F, a=F,
         b=F)
call("taddrelu", lambda a, b: (a + b).clip(0), S, a=S, b=S, data=SIGNED)
case("taxpy", "pto.tmov ins(%b) outs(%d)\npto.taxpy ins(%a, %c2.5_f32) outs(%d)", lambda a, b: b + 2.5 * a,
     F, a=F, b=F)
call("tprelu", lambda a, b: np.where(a > 0, a, a * b), F, a=F, b=F, data=SIGNED)
for name, f in dict(max=np.greater, min=np.less).items():
    case(f"tpartarg{name}", f"pto.tpartarg{name} ins(%a, %b, %i, %j) outs(%v, %d)",
         lambda a, b, i, j, f=f: np.vstack([np.where(f(b, a[:3]), j, i[:3]), i[3:]]), W, others={"v": F},
         a=F, b="8x96xf32, valid=3x70", i=W, j="8x96xi32, valid=3x70")
case("ttri", "pto.ttri ins(%c-1_i32) outs(%d)", lambda: np.tri(5, 70, -1), F)
case("ttri-upper", "pto.ttri ins(%c2_i32 {upperOrLower = 1 : i32} : i32) outs(%d)",
     lambda: np.triu(np.ones((5, 70)), 2), F)
case("tgatherb", "pto.tmuls ins(%i, %c32_i32) outs(%i)\npto.tgatherb ins(%a, %i) outs(%d)",
     lambda a, i: a.reshape(-1, 8)[i].reshape(4, 64), "4x64xf32", (0, 8), a="2x32xf32", i="4x8xi32")
case("tconcatidx", "pto.texpands ins(%c0.0_f32) outs(%d)\npto.tconcatidx ins(%a, %b, %i, %j) outs(%d)",
     lambda a, b, i, j: np.array([np.r_[x[: m // 4], y[: n // 4], np.zeros(24)][:24]
                                  for x, y, m, n in zip(a, b, i[:, 0], j[:, 0], strict=True)]),
     "4x24xf32", (1, 64), a="4x16xf32", b="4x16xf32", i="4x8xi32", j="4x8xi32")
PICKED = 'ins(%a, {{maskPattern = #pto.mask_pattern<P1010>}} : !a, "{}") outs(%d)'
case("tgather-rows", f"pto.tgather {PICKED.format('col')}", lambda a: a[1::2], "2x64xf32", a="4x64xf32")
case("tscatter-columns", f"pto.tscatter {PICKED.format('row')}", lambda a: np.kron(a, [[0, 1]]),
     "4x16xf32", a="4x8xf32")
case("tscatter-rows", f"pto.tscatter {PICKED.format('col')}", lambda a: np.kron(a, [[0], [1]]), "8x8xf32",
     a="4x8xf32")
call("tcolargmin-ui8", lambda a: a.argmin(0)[None], "1x64xi32", a="8x64xui8", data=(0, 256), arch="a5")
for byte in (0, 1):
    call(f"thistogram-{byte}",
         lambda a, f, byte=byte: (((a >> 8 * byte & 255)[..., None] <= np.arange(256))
         & ((a >> 8 == f) | byte)[..., None]).sum(1),
         "2x256xui32", a="2x512xui16", f="32x1xui8, valid=2x1, blayout=col_major", data=(0, 256), arch="a5",
         suffix=f"{{byte = {byte} : i32}}")
for arch in ("a2a3", "a5"):
    call(f"tquant-{arch}", lambda a, s: np.rint(a * s).clip(-128, 127), "8x96xi8, valid=5x70", a=F, s=COLUMN,
         data=(-15, 15), arch=arch, suffix="{quant_type = #pto<quant_type INT8_SYM>}")
call("tquant-offset", lambda a, s, o: np.rint(a * s + o).clip(0, 255), "8x96xui8, valid=5x70", a=F, s=COLUMN,
     o=COLUMN, data=(-9, 19), arch="a5", suffix="{quant_type = #pto<quant_type INT8_ASYM>}")
call("tdequant", lambda a, s, o: (a - o) * s, F, a=S, s=COLUMN, o=COLUMN)
for suffix, first, ins in [("", "", "%l, %r"), (".acc", "pto.tgemv ins(%l, %r) outs(%d)\n", "%d, %l, %r"),
                           (".bias", "pto.tmov ins(%c) outs(%bias)\n", "%l, %r, %bias")]:
    bias = {"c": "mat, 1x32xf32"} if suffix == ".bias" else {}
    case(f"tgemv{suffix}", f"pto.tmov ins(%a) outs(%l)\npto.tmov ins(%b) "
         f"outs(%r)\n{first}pto.tgemv{suffix} ins({ins}) outs(%d)",
         lambda a, b, c=0, n=1 + (suffix == ".acc"): n * a @ b + c,
         f"acc, 16x32xf32, valid=1x32, {NZ}, fractal=1024", SIGNED,
         {"l": f"left, 16x64xf16, valid=1x64, {NZ}", "r": f"right, 64x32xf16, {ZN}",
         "bias": "bias, 1x32xf32"},
         a=f"mat, 16x64xf16, valid=1x64, {NZ}", b=f"mat, 64x32xf16, {NZ}", **bias)
MULTI = "!pto.multi_tile_buf<vec, 8x96xf32, valid=5x70, count=2>"
case("multi-buffer", f"%m = pto.alloc_multi_tile : {MULTI}\nscf.for %i = %c0 to %c2 step %c1 {{\n"
     f"%s = pto.multi_tile_get %m[%i] : {MULTI} -> !a\npto.tadd ins(%a, %a) outs(%a)\npto.tmov ins(%a) "
     f"outs(%s : !a)\n}}\n"
     + "".join(f"%s{n} = pto.multi_tile_get %m[%c{n}] : {MULTI} -> !a\n" for n in (0, 1))
     + "pto.tsub ins(%s1, %s0 : !a, !a) outs(%d)", lambda a: 2 * a, F, a=F)
STRUCT = "!pto.struct<f32, !pto.struct<i8, i32>>"
case("struct-and-shapes", f"%s = pto.declare_struct -> {STRUCT}\n%rows, %cols = pto.get_validshape %a : !a\n"
     "%again = pto.tile_valid_rows %a : !a -> index\n"
     "%step = pto.get_tensor_view_stride %a.view, %c0 : !pto.tensor_view<?x?xf32> -> index\n"
     "%size = pto.get_tensor_view_dim %a.view, %c0 : !pto.tensor_view<?x?xf32> -> index\n"
     "%x = arith.muli %again, %step : index\n%y = arith.addi %x, %cols : index\n%z = arith.subi %y, %size "
     ": index\n"
     f"%n = arith.index_cast %z : index to i32\npto.struct_set %s[1, 1], %n : {STRUCT}, i32\n"
     f"%v = pto.struct_get %s[1, 1] : {STRUCT} -> i32\npto.texpands ins(%v : i32) outs(%d)",
     lambda a: np.full((5, 70), 5 * 70 + 70 - 5), W, a=F)
case("tprefetch", "pto.tprefetch ins(%a.window) outs(%d)\npto.tmov ins(%a) outs(%d)", lambda a: a, F, a=F)
# fmt: on

#: The cases that the pinned headers are too old for. They run with a newer $PTO_ISA_ROOT.
NOT_ON_THE_PINNED_CPU = ("tsort32", "tmrgsort", "trowexpandadd-blocks", "tgather-rows", "tscatter-")
NOT_ON_THE_PINNED_CPU += ("tquant-a2a3", "tpartarg", "tconcatidx", "tcolargmin-ui8")
NOT_IN_THE_PINNED_TEMPLATES = ("tgather-rows", "tscatter-rows", "tquant-a2a3")


def cases_without(prefixes):
    return {name: each.text for name, each in CASES.items() if not name.startswith(prefixes)}


def check(name, run):
    _, ins, out, reference, data = CASES[name]
    random = np.random.default_rng(0)
    inputs = [sample(spec, random, *data) for spec in ins.values()]
    result = in_memory(sample(out, random), out)
    got = run([*map(in_memory, inputs, ins.values()), result])[-1]
    wanted = reference(*(x if x.dtype.kind in "iu" else x.astype(np.float64) for x in inputs))
    wanted = in_memory(wanted, out).astype(result.dtype)
    tolerance = 4 * np.finfo(result.dtype).eps if result.dtype.kind == "f" else 0
    np.testing.assert_allclose(got.reshape(result.shape), wanted, tolerance)


@pytest.mark.parametrize("name", CASES)
def test_our_simulator_gives_numpys_values(name):
    module = tilec.parse(CASES[name].text)
    for target in (None, "pto"):
        check(name, lambda args, target=target: tilec.run(module, args, target=target))


def test_the_text_for_ptoas_gives_numpys_values():
    refused = []
    for name, each in CASES.items():
        try:
            text = tilec.compile(each.text, "pto", emit="ir")
        except tilec.CompileError as error:
            assert "in ptoas" in str(error)
            refused.append(name)
        else:
            check(name, lambda args, text=text: tilec.run(text, args))
    assert len(refused) < 10, refused


def test_pto_isas_simulator_gives_numpys_values():
    chosen = cases_without(NOT_ON_THE_PINNED_CPU if pto_isa.is_pinned() else ())
    executable = pto_isa.build(chosen)
    failures = {}
    for name in chosen:
        try:
            check(name, lambda args, name=name: executable.run(name, args))
        except AssertionError as error:
            failures[name] = " ".join(str(error).split())[:200]
    assert not failures, "\n".join(map(str, failures.items()))


@pytest.mark.parametrize("arch", ["a2a3", "a5"])
def test_every_call_fits_the_chips_templates(arch):
    chosen = cases_without(NOT_IN_THE_PINNED_TEMPLATES if pto_isa.is_pinned() else ())
    sources = {name: tilec.compile(text, "pto") for name, text in chosen.items() if arch in text}
    assert not chips.refusals(sources, arch)


def test_every_case_round_trips():
    for each in CASES.values():
        module = tilec.parse(each.text)
        for generic in (False, True):
            assert str(tilec.parse(print_ir(module, generic=generic))) == str(module)


def test_every_tile_op_has_a_case():
    used = {op.name for each in CASES.values() for op in tilec.parse(each.text).walk()}
    tile_ops = {kind.name for kind in pto_forms.tile_ops()}
    elsewhere = ("pto.mgather", "pto.mscatter", "pto.trandom", "pto.tprint", "pto.tget_scale_addr")
    assert {name for name in tile_ops - used if ".mx" not in name} == set(elsewhere)
