"""The VPTO copies, products and sorts against NumPy, in both forms of text and as C++."""

import re

import ml_dtypes
import numpy as np
import pytest

import tilec
from support import EXAMPLES, chips
from tilec.dialects.pto import vpto
from tilec.ir import print_ir
from tilec.ir.registry import OPS
from tilec.sim import Trap

RANDOM = np.random.default_rng(0)
TYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "i8": np.int8,
    "i32": np.int32,
    "ui8": np.uint8,
    "ui32": np.uint32,
    "ui64": np.uint64,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
}
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}
FP4 = "!pto.f4E2M1x2"


def kernel(body, *types):
    """In the body, `$0` is an argument, `l1:f16@64` a pointer, `7` an i64 and `7:i32` another scalar.
    The types after the colon of an op are filled in. It has no sync ops, so copies get barriers."""
    head, known = [], {f"%g{n}": f"!pto.ptr<{each}>" for n, each in enumerate(types)}
    parameters = ", ".join(f"{name}: {type}" for name, type in known.items())

    def define(text, type):
        known[name := f"%v{len(known)}"] = type
        head.append(f"{name} = {text}")
        return name

    def constant(number, type):
        return define(f"arith.constant {number} : {type}", type)

    def operand(match):
        argument, space, element, address, number, type = match.groups()
        if space:
            pointer = f"!pto.ptr<{element}, {space}>"
            return define(f"pto.castptr {constant(address, 'i64')} : i64 -> {pointer}", pointer)
        return f"%g{argument}" if argument else constant(number, type or "i64")

    lines = []
    pattern = r"\$(\d)|(\w+):([\w!.]+)@(\d+)|(?<![\w%])(-?\d[\d.]*)(?::(\w+))?"
    for line in filter(None, map(str.strip, body.splitlines())):
        if line.startswith(("%", "pto.")):
            lines.append(line)
            continue
        text, brace, attrs = line.partition("{")
        text = re.sub(pattern, operand, text)
        listed = [known.get(name, "i64") for name in re.findall(r"%\w+", text)]
        if " loop(" in text:
            listed[-3] = f"loop {listed[-3]}"
        lines.append(f"pto.{text}{brace}{attrs}{' : ' * bool(listed)}{', '.join(listed)}")
    return f"func.func @k({parameters}) attributes {{pto.kernel}} {{\n" + "\n".join(
        [*head, *lines, "return\n}"]
    )


def numbers(shape, type):
    return RANDOM.integers(-4, 5, shape).astype(TYPES[type])


#: Each body, with its inputs, what it must leave in a last argument, and that one's first contents.
CASES = {}


def case(name, body, inputs, expected, *, start=None, types=()):
    arrays = [*inputs, np.zeros_like(expected) if start is None else start]
    types = [*types, *(NAMES[each.dtype] for each in arrays[len(types) :])]
    CASES[name] = kernel(body, *types), [np.ascontiguousarray(x) for x in arrays], expected


def fractals(argument, type, address, rows, columns, mode="nd2nz"):
    size = np.dtype(TYPES[type]).itemsize * (columns if mode == "nd2nz" else rows)
    return (
        f"mte_gm_l1_frac ${argument}, l1:{type}@{address}, {mode}, shape({rows}, {columns}), "
        f"src_layout({size}), dst_group(1, 1, {-(-rows // 16) * 16}, 0), ctrl(0, 0:i1)\n"
    )


def factors(type, m=24, n=64, k=64):
    return (
        fractals(0, type, 0, m, k)
        + fractals(1, type, 32768, k, n)
        + f"mte_l1_l0a l1:{type}@0, l0a:{type}@512, {m}, {k}, 0, 0\n"
        + f"mte_l1_l0b l1:{type}@32768, l0b:{type}@1024, {k}, {n}, 0, 0 {{transpose = true}}\n"
    )


def mad(type, name="mad", sums="f32", bias="", sizes="24, 64, 64"):
    return f"{name} l0a:{type}@512, l0b:{type}@1024, l0c:{sums}@0, {bias}{sizes}\n"


def store(argument=2, sums="f32", clauses="nz2nd", stride=64):
    return f"mte_l0c_gm l0c:{sums}@0, ${argument}, 24, 64, 32, {stride}, 0, 0, {clauses}\n"


for _type in ("f16", "bf16", "f32", "i8", "f8E4M3FN"):
    A, B, _sums = (
        numbers((24, 64), _type),
        numbers((64, 64), _type),
        "i32" if _type == "i8" else "f32",
    )
    C = (A.astype("f4") @ B.astype("f4")).astype(TYPES[_sums])
    _twice = mad(_type, sums=_sums) + mad(_type, "mad_acc", _sums)
    case(f"product-{_type}", factors(_type) + _twice + store(sums=_sums), [A, B], 2 * C)
    if _type == "i8":
        _clause = "pre_quant(0.5:f32, mode = deqf16_scalar), nz2nd"
        _body = factors("i8") + mad("i8", sums="i32") + store(sums="i32", clauses=_clause)
        case("dequantised", _body, [A, B], (C / 2).astype("f2"))

# MX, with the factors of the last round.
_CODES = RANDOM.integers(125, 130, (96, 2)).astype("u1")
_SCALES = (2.0 ** (_CODES.astype(int) - 127)).repeat(32, axis=1)
_LOAD_SCALES = """mte_gm_l1 $2, l1:ui8@65536, 192 nburst(1, 0, 0)
    mte_l1_l0a_mx l1:ui8@65536, l0a:ui8@512, 24, 64, 0, 0
    load_cbuf_to_cb_mx l1:ui8@65536, l0b:ui8@1024, 2, 0, 4, 1, 1, 1
"""
MX = ((A.astype("f4") * _SCALES[:24]) @ (B.astype("f4") * _SCALES[32:].T)).astype("f4")
_WORD = 24 | 64 << 12 | 64 << 24
_FP8, _ZERO_BIAS = "f8E4M3FN", "mte_l1_bt l1:f32@4096, bt:f32@0, 8 nburst(1, 0, 0)\n"
case(
    "mx",
    factors(_FP8)
    + _LOAD_SCALES
    + "create_cbuf_matrix l1:f32@4096, 0:i32, 1, 8, 0 {fill_word_bits = 32}\n"
    + _ZERO_BIAS
    + mad(_FP8, "mad_mx")
    + mad(_FP8, "mad_mx_bias", bias="bt:f32@0, ")
    + mad(_FP8, "mad_mx_acc")
    + mad(_FP8, "mad_mx_raw", sizes=_WORD)
    + mad(_FP8, "mad_mx_bias_raw", bias="bt:f32@0, ", sizes=_WORD)
    + store(3),
    [A, B, _CODES],
    4 * MX,
)
_NIBBLES = RANDOM.integers(0, 16, (88, 64)).astype("u1")
_PAIRS, _FP4 = (
    _NIBBLES[:, ::2] | _NIBBLES[:, 1::2] << 4,
    _NIBBLES.view(ml_dtypes.float4_e2m1fn).astype("f4"),
)
case(
    "fp4",
    f"""mte_gm_l1 $0, l1:{FP4}@0, 768 nburst(1, 0, 0)
    mte_gm_l1 $1, l1:{FP4}@4096, 2048 nburst(1, 0, 0)
    load_cbuf_to_ca_s4 l1:{FP4}@0, l0a:{FP4}@512, 0, 0, 2, 1, 2, 2, 0
    load_cbuf_to_cb_s4 l1:{FP4}@4096, l0b:{FP4}@1024, 0, 0, 4, 1, 4, 4, 1
    mte_gm_l1 $2, l1:ui8@65536, 192 nburst(1, 0, 0)
    load_cbuf_to_ca_mx l1:ui8@65536, l0a:ui8@512, 0, 0, 2, 1, 1, 1
    mte_l1_l0b_mx l1:ui8@65600, l0b:ui8@1024, 64, 64, 0, 0
    """
    + mad(FP4, "mad_mx")
    + store(3),
    [_PAIRS[:24], _PAIRS[24:], _CODES],
    ((_FP4[:24] * _SCALES[:24]) @ (_FP4[24:] * _SCALES[32:].T)).astype("f4"),
    types=[FP4, FP4],
)

A, B, ROW = numbers((24, 64), "f16"), numbers((64, 64), "f16"), numbers(64, "f16")
C, PRODUCT = A.astype("f4") @ B.astype("f4"), factors("f16") + mad("f16")
_ROW_IN = "mte_gm_l1 $2, l1:f16@65536, 128 nburst(1, 0, 0)\n"
case(
    "bias",
    factors("f16") + _ROW_IN + "mte_l1_bt l1:f16@65536, bt:f32@64, 4 nburst(1, 0, 0)\n"
    + mad("f16", "mad_bias", bias="bt:f32@64, ") + store(3),
    [A, B, ROW],
    C + ROW,
)  # fmt: skip
case(
    "raw-product",
    f"""set_mte2_nz_para {1 | 1 << 16 | 32 << 32}
    copy_gm_to_cbuf_multi_nd2nz $0, l1:f16@0, 0, 128, 0, 24, 64, 0, 0:i1
    set_mte2_nz_para {1 | 1 << 16 | 64 << 32}
    copy_gm_to_cbuf_multi_dn2nz $1, l1:f16@32768, 0, 128, 0, 64, 64, 0, 0:i1
    copy_gm_to_cbuf $2, l1:f16@65536, 1, 128, 0, 0
    copy_cbuf_to_bt l1:f16@65536, bt:f32@0, 1:i1, 1, 4, 0, 0
    load_cbuf_to_ca l1:f16@0, l0a:f16@512, 0, 0, 2, 4, 2, 2
    load_cbuf_to_cb l1:f16@32768, l0b:f16@1024, 0, 0, 4, 4, 4, 4
    {mad("f16", "mad_bias_raw", bias="bt:f32@0, ", sizes=_WORD | 1 << 62)}
    {mad("f16", "mad_raw", sizes=_WORD)}
    set_loop3_para 1, 0
    set_channel_para 0, 256
    copy_matrix_cc_to_gm l0c:f32@0, $3, {64 << 4 | 24 << 16 | 24 << 32}, {32 | 1 << 62}""",
    [A, B, ROW],
    (2 * C + ROW).T,
)
case("columns", PRODUCT + store(clauses="nz2dn(1)", stride=24), [A, B], C.T)
case(
    "fractals",
    PRODUCT + store(clauses="nz2nz(1)", stride=192),
    [A, B],
    C.reshape(24, 8, 8).swapaxes(0, 1),
)
case("twice", PRODUCT + store(clauses="nz2nd, loop3(2, 0, 1536)"), [A, B], np.stack([C, C]))
_HELD = numbers(C.shape, "f32")
for _op, _combine in (("add", np.add), ("max", np.maximum), ("min", np.minimum)):
    _body = PRODUCT + store(clauses=f"atomic(type = f32, op = {_op})")
    case(f"atomic-{_op}", _body, [A, B], _combine(C, _HELD), start=_HELD)
_CLAUSES = "pre_quant(2.0:f32, mode = qf322f16_pre_scalar), "
_CLAUSES += "pre_relu(0.25:f16, mode = scalar_relu, clip = 9.0:f16)"
case(
    "leaky",
    PRODUCT + store(clauses=_CLAUSES),
    [A, B],
    np.where(C < 0, C / 2, 2 * C).clip(max=9).astype("f2"),
)
for _mode, _most in (("sat", 65504), ("nosat", np.inf)):
    _clause = (
        f"pre_quant(65536.0:f32, mode = qf322f16_pre_scalar), pre_relu(mode = normal_relu), {_mode}"
    )
    case(_mode, PRODUCT + store(clauses=_clause), [A, B], np.where(C > 0, _most, 0).astype("f2"))
_FACTORS, _SLOPES = 2.0 ** numbers(64, "f32"), numbers(64, "f32") / 4 + 2
case(
    "tables",
    PRODUCT
    + """mte_gm_l1 $2, l1:ui8@65536, 512 nburst(1, 0, 0)
    mte_gm_l1 $3, l1:ui8@66048, 256 nburst(1, 0, 0)
    mte_l1_fb l1:ui8@65536, fb:f32@128, 8 nburst(1, 0, 0)
    copy_cbuf_to_fbuf l1:ui8@66048, fb:f32@65600, 1, 4, 0, 0
    """
    + store(
        4,
        clauses="pre_quant(fb:f32@128, mode = qf322f16_pre_vec), pre_relu(fb:f32@65600, mode = vector_relu)",
    ),
    [A, B, _FACTORS.view("u4").astype("u8"), _SLOPES],
    (np.where(C < 0, C * _SLOPES, C) * _FACTORS).astype("f2"),
)
_SHAPE, _OUT = 64 << 4 | 24 << 16 | 64 << 32, "mte_ub_gm ub:f32@0, $2, 6144 nburst(1, 0, 0)"
_ONCE = "set_loop3_para 1, 0\n"
_BACK = "mte_l1_ub l1:f32@65536, ub:f32@0, 96 nburst(1, 0, 0) loop(2, 3072, 3072)\n"
for _name, _copies in {
    "to-ub": "mte_l0c_ub l0c:f32@0, ub:f32@0, 24, 64, 32, 64, dst_mode(0), nz2nd\n",
    "to-l1": "mte_l0c_l1 l0c:f32@0, l1:f32@65536, 24, 64, 32, 64\n" + _BACK,
    "raw-ub": f"{_ONCE}copy_matrix_cc_to_ub l0c:f32@0, ub:f32@0, {_SHAPE}, {32 | 1 << 43}\n",
    "raw-l1": f"{_ONCE}copy_matrix_cc_to_cbuf l0c:f32@0, l1:f32@65536, {_SHAPE}, {32 | 1 << 43}\n" + _BACK,
}.items():  # fmt: skip
    case(_name, PRODUCT + _copies + _OUT, [A, B], C)
case(
    "one-row",
    "mte_gm_l1 $0, l1:f16@0, 128 nburst(1, 0, 0)\n" + fractals(1, "f16", 32768, 64, 64, "dn2nz")
    + "mte_l1_l0a l1:f16@0, l0a:f16@512, 0, 0, 1, 1, 1, 1\n"
    + "mte_l1_l0b l1:f16@32768, l0b:f16@1024, 64, 64, 0, 0\n"
    + mad("f16", sizes="1, 64, 64") + "mte_l0c_gm l0c:f32@0, $2, 1, 64, 16, 64, 0, 0",
    [A[0], B],
    C[0],
)  # fmt: skip
_FINE = np.full((24, 64), 1 + 2.0**-11, "f4")
for _mode, _factor in (("round_even", 1), ("round_away", 1 + 2.0**-10)):
    _body = factors("f32") + mad("f32", sizes=f"24, 64, 64 tf32_mode({_mode})") + store()
    case(_mode, _body, [_FINE, np.eye(64, dtype="f4")], np.full_like(_FINE, _factor))

BLOCKS = RANDOM.integers(0, 99, (16, 8)).astype("u4")
_IN, _OUT = (
    "mte_gm_ub $0, ub:ui32@0, 0, 512 nburst(1, 0, 0)\n",
    "mte_ub_gm ub:ui32@1024, $1, 256 nburst(1, 0, 0)",
)
for _name, _copies in {
    "within-ub": "mte_ub_ub ub:ui32@0, ub:ui32@1024, 1 nburst(8, 1, 0)",
    "raw-within-ub": "copy_ubuf_to_ubuf ub:ui32@0, ub:ui32@1024, 0, 8, 1, 1, 0",
    "through-l1": "mte_ub_l1 ub:ui32@0, l1:ui32@64, 1 nburst(8, 1, 2)\n"
    "copy_cbuf_to_ubuf l1:ui32@64, ub:ui32@1024, 0, 8, 1, 2, 0",
    "raw-through-l1": "copy_ubuf_to_cbuf ub:ui32@0, l1:ui32@0, 0, 1, 16, 0, 0\n"
    "mte_l1_ub l1:ui32@0, ub:ui32@1024, 1 nburst(8, 1, 0)",
}.items():  # fmt: skip
    case(
        _name,
        f"{_IN}{_copies}\n{_OUT}",
        [BLOCKS],
        BLOCKS[::2],
    )
case(
    "set-loops",
    """set_mov_pad_val 7:i32
    set_loop1_stride_outtoub 128, 32
    set_loop2_stride_outtoub 32, 128
    set_loop_size_outtoub 2, 4
    copy_gm_to_ubuf $0, ub:ui32@0, 0, 1, 20, 1, 0, 1:i1, 0, 0, 0
    set_loop1_stride_ubtoout 32, 64
    set_loop_size_ubtoout 1, 4
    set_atomic_s32
    set_atomic_add
    copy_ubuf_to_gm ub:ui32@0, $1, 0, 2, 32, 0, 128, 32
    set_atomic_none""",
    [BLOCKS],
    np.pad(BLOCKS[[0, 8, 1, 9, 4, 12, 5, 13], :5], ((0, 0), (1, 2)), constant_values=7) + 1,
    start=np.ones((8, 8), "u4"),
)
_FILLED = np.full((4, 8), 0x00050005, "u4")
_FILLED[1::2] = 0x10005
case(
    "fills",
    """create_cbuf_matrix l1:ui32@0, 65541:i32, 1, 4, 0 {fill_word_bits = 16}
    raw_fill_l1 l1:ui32@0, 32, 65541:i32, 2, 1, 1 {fill_word_bits = 32}
    mte_l1_ub l1:ui32@0, ub:ui32@0, 4 nburst(1, 0, 0)
    mte_ub_gm ub:ui32@0, $0, 128 nburst(1, 0, 0)""",
    [],
    _FILLED,
)
SCORES = RANDOM.permutation(128).astype("f4")
_ORDER = np.argsort(-SCORES).astype("u4")
_SORT = """mte_gm_ub $0, ub:f32@0, 0, 512 nburst(1, 0, 0)
    mte_gm_ub $1, ub:ui32@512, 0, 512 nburst(1, 0, 0)
    vbitsort ub:f32@1024, ub:f32@0, ub:ui32@512, 4:index
    vmrgsort4 ub:f32@2048, ub:f32@1024, ub:f32@1280, ub:f32@1536, ub:f32@1792, {}, {}
"""
_INPUTS, _COUNTS = [SCORES, np.arange(128, dtype="u4")], 0x20002000200020
_RECORDS = np.column_stack([SCORES[_ORDER].view("u4"), _ORDER])
case(
    "sort",
    _SORT.format(_COUNTS, 0xF01) + "mte_ub_gm ub:f32@2048, $2, 1024 nburst(1, 0, 0)",
    _INPUTS,
    _RECORDS,
)
_LAST = SCORES.reshape(4, -1).min(axis=1).max()
case(
    "until-a-list-ends",
    _SORT.format(_COUNTS, 0x1F01)
    + """%a, %b, %c, %d = pto.get_vms4_sr : i16, i16, i16, i16
    %wide = arith.extui %b : i16 to i32
    %zero = arith.constant 0 : index
    %held = pto.ld_dev %g2[%zero] : !pto.ptr<i32> -> i32
    %sum = arith.addi %wide, %held : i32
    pto.st_dev %sum, %g2[%zero] : !pto.ptr<i32>, i32""",
    _INPUTS,
    np.array([100 + (SCORES[32:64] >= _LAST).sum()], "i4"),
    start=np.array([100], "i4"),
)
case(
    "control",
    """%bit = arith.constant 6 : i64
    %old = pto.get_ctrl : i64
    %on = pto.sbitset1 %old, %bit : i64, i64 -> i64
    %off = pto.sbitset0 %on, %bit : i64, i64 -> i64
    mte_gm_ub $0, ub:f32@0, 0, 512 nburst(1, 0, 0)
    set_ctrl %off
    mte_ub_gm ub:f32@0, $1, 512 nburst(1, 0, 0)
    set_ctrl %on
    mte_ub_gm ub:f32@0, $1, 512 nburst(1, 0, 0)""",
    [SCORES],
    2 * SCORES,
)


@pytest.mark.parametrize("name", CASES)
def test_the_kernel_gives_what_numpy_gives(name):
    text, arrays, expected = CASES[name]
    got = tilec.run(text, [each.copy() for each in arrays], target="pto", arch="a5")[-1]
    np.testing.assert_array_equal(got.reshape(expected.shape), expected)


@pytest.fixture(scope="module")
def every_case():
    texts = (text.replace("@k(", f"@k{n}(") for n, (text, _, _) in enumerate(CASES.values()))
    return tilec.parse("\n".join(texts), arch="a5")


def test_the_cases_cover_every_op_that_touches_memory(every_case):
    every = {op for op in OPS.all().values() if issubclass(op, vpto.UnitWork)}
    assert every - {type(op) for op in every_case.walk()} == set()


def test_every_op_survives_both_forms_of_text(every_case):
    text = print_ir(every_case)
    assert print_ir(tilec.parse(print_ir(tilec.parse(text), generic=True))) == text


def test_the_printed_calls_are_well_formed(every_case):
    assert chips.refusals({"units": tilec.compile(every_case, "pto")}, "a5") == {}


def test_unit_flags_order_a_product_and_its_copy():
    text, arrays = (
        (EXAMPLES / "matmul_units.pto").read_text(),
        [A[:16].repeat(2, 0), B[:, :48].copy()],
    )
    got = tilec.run(text, [*arrays, np.zeros((32, 48), "f4")])[2]
    np.testing.assert_array_equal(got, np.maximum(C[:16, :48].repeat(2, 0), 0))
    with pytest.raises(Trap, match="no flag from PIPE_M"):
        tilec.run(text.replace("check_and_set", "check_only"), [*arrays, got])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("copy_gm_to_ubuf $0, ub:f32@0, 0, 1, 20, 0, 0, 1:i1, 0, 0, 0", "which nothing has set"),
        ("mte_l0c_gm l0c:f32@0, $0, 2, 16, 16, 16, 0, 0", "writes undefined data"),
        ("mte_l1_l0a l1:i8@0, l0a:i8@0, 0, 0, 1, 1, 1, 1 {transpose = true}", "gives no whole ones"),
        ("mte_l1_l0a l1:f16@0, l0a:f16@65024, 32, 16, 0, 0", "of L0A, which has 65536"),
        ("%x = pto.get_ctrl : i64\nmte_ub_ub ub:f32@0, ub:f32@0, %x nburst(1, 0, 0)", "at most 65535"),
        ("mte_l0c_ub l0c:f32@0, ub:f32@0, 16, 16, 16, 16, dst_mode(split_m)", "needs a vector section"),
    ],
)  # fmt: skip
def test_traps(body, message):
    with pytest.raises(Trap, match=message):
        tilec.run(kernel(body, "f32"), [np.zeros(64, "f4")], arch="a5")
