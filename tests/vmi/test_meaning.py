"""Each logical op against NumPy. Every kernel runs as written and lowered."""

import ml_dtypes
import numpy as np
import pytest

import tilec
from support.vector import ELEMENTS
from support.vmi_programs import Code, mask, run_both, size_of, vreg
from tilec.ir.types import parse_scalar_type, parse_type
from tilec.sim import Trap
from tilec.sim.dtypes import dtype_of

LANES, ACTIVE = 300, 211
#: Inputs lie this many bytes apart, and the output after them.
SLOT, OUTPUT, SIZE = 4096, 16384, 32768
LANE = np.arange(LANES)


def dtype(element):
    return dtype_of(parse_scalar_type(ELEMENTS[element]))


class Kernel(Code):
    def __init__(self):
        super().__init__()
        self.memory = np.full(SIZE, 0xEE, np.uint8)
        self.generator = np.random.default_rng(0)
        self.used = 0

    def place(self, values, element):
        """Puts an array into UB, and returns its offset."""
        start, self.used = self.used, self.used + SLOT
        values = np.asarray(values).astype(dtype(element))
        self.memory[start : start + values.nbytes] = values.view(np.uint8)
        return start // size_of(element)

    def given(self, values, element):
        return self.load(len(values), element, self.place(values, element))

    def random(self, element, lanes=LANES):
        """An array and the vector that holds it."""
        if element[0] in "fb":
            values = self.generator.normal(size=lanes).astype(dtype(element))
        else:
            values = self.generator.integers(0, 1 << 32, lanes).astype(dtype(element))
        return values, self.given(values, element)

    def random_mask(self, lanes=LANES):
        a, x = self.random("f32", lanes)
        operands = [x, "%c0.0_f32", self.prefix(lanes, lanes)]
        return a > 0, self.op("vcmps", operands, mask(lanes), attrs='cmp = "gt"')

    def stored(self, element, count):
        """Runs the kernel, and returns the elements from OUTPUT on."""
        after = run_both(self.kernel(SIZE), self.memory, ACTIVE)
        return after[OUTPUT:].view(dtype(element))[:count]

    def result(self, value, element):
        self.store([value], element, OUTPUT // size_of(element))
        return self.stored(element, parse_type(self.type_of(value)).lanes)

    def bits(self, active):
        """A mask as an array."""
        type = vreg(parse_type(self.type_of(active)).lanes, "u8")
        sides = [self.op("vbrc", [f"%c{n}_i8"], type) for n in (1, 0)]
        return self.result(self.op("vsel", [active, *sides], type), "u8") == 1


@pytest.fixture
def k():
    return Kernel()


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual.astype(np.float64), np.asarray(expected, np.float64))


def unsigned(values):
    return values.view(f"u{values.itemsize}")


@pytest.mark.parametrize(
    ("unified", "older", "element", "function"),
    [
        ("vadd", "addf", "bf16", np.add),
        ("vadd", "addi", "i8", np.add),
        ("vsub", "subf", "f16", np.subtract),
        ("vsub", "subi", "u32", np.subtract),
        ("vmul", "mulf", "f32", np.multiply),
        ("vmul", "muli", "s8", np.multiply),
        ("vdiv", "divf", "bf16", np.divide),
        ("vmax", "maxf", "f32", np.maximum),
        ("vmin", "minf", "f16", np.minimum),
        ("vmax", "maxi", "s16", np.maximum),
        ("vmin", "mini", "i32", lambda a, b: np.minimum(unsigned(a), unsigned(b)).view(a.dtype)),
        ("vand", "andi", "i16", np.bitwise_and),
        ("vor", "ori", "u8", np.bitwise_or),
        ("vxor", "xori", "s32", np.bitwise_xor),
    ],
)
def test_binary(unified, older, element, function):
    for name, masked, attrs in [(older, 0, ""), (unified, 1, ""), (unified, 1, 'pmode = "merge"')]:
        k = Kernel()
        (a, x), (b, y) = k.random(element), k.random(element)
        result = k.op(name, [x, y, *[k.prefix(LANES, "%n")] * masked], attrs=attrs)
        inactive = a if attrs else np.zeros_like(a)
        expected = np.where((LANE < ACTIVE) | (not masked), function(a, b), inactive)
        assert_same(k.result(result, element), expected)


@pytest.mark.parametrize(
    ("name", "element", "function"),
    [
        ("vabs", "bf16", np.abs),
        ("absf", "f32", np.abs),
        ("absi", "s8", np.abs),
        ("vabs", "u16", lambda a: a),
        ("vneg", "bf16", np.negative),
        ("negf", "f16", np.negative),
        ("negi", "u32", np.negative),
        ("vrelu", "i16", lambda a: np.maximum(a, 0)),
        ("relu", "f32", lambda a: np.maximum(a, 0)),
        ("vnot", "u8", np.invert),
        ("not", "i32", np.invert),
    ],
)
def test_unary(k, name, element, function):
    a, x = k.random(element)
    assert_same(k.result(k.op(name, [x]), element), function(a))


@pytest.mark.parametrize("element", ["f32", "bf16"])
@pytest.mark.parametrize("name", ["vexp", "exp", "vln", "ln", "vsqrt", "sqrt"])
def test_functions(k, name, element):
    a = k.generator.uniform(0.1, 8, LANES).astype(dtype(element))
    function = {"exp": np.exp, "ln": np.log, "sqrt": np.sqrt}[name.removeprefix("v")]
    actual = k.result(k.op(name, [k.given(a, element)]), element).astype(np.float64)
    rtol = float(ml_dtypes.finfo(a.dtype).eps)
    np.testing.assert_allclose(actual, function(a.astype(np.float64)), rtol=rtol)


@pytest.mark.parametrize(
    ("name", "element", "reads_as"),
    [
        ("vshr", "i32", "u32"),
        ("vshr", "s16", "s16"),
        ("shrui", "i8", "u8"),
        ("shrsi", "s32", "s32"),
    ],
)
def test_a_right_shift_keeps_the_sign_only_of_a_signed_type(k, name, element, reads_as):
    (a, x), counts = k.random(element), LANE % 8
    actual = k.result(k.op(name, [x, k.given(counts, element)]), element)
    assert_same(actual.view(dtype(reads_as)), a.view(dtype(reads_as)) >> counts)


@pytest.mark.parametrize(
    ("name", "element", "scalar", "function"),
    [
        ("vadds", "f16", "%c1.5_f16", lambda a: a + np.float16(1.5)),
        ("vmuls", "bf16", "%c3.0_bf16", lambda a: a * a.dtype.type(3)),
        ("vmaxs", "s8", "%c-5_i8", lambda a: np.maximum(a, -5)),
        ("vmins", "u16", "%c-5_i16", lambda a: np.minimum(a, 65531)),
        ("vshls", "u32", "%c9_i16", lambda a: a << 9),
        ("vshrs", "s8", "%c3_i16", lambda a: a >> 3),
        ("vlrelu", "f32", "%c0.25_f32", lambda a: np.where(a > 0, a, a / 4)),
    ],
)
def test_with_a_scalar(k, name, element, scalar, function):
    a, x = k.random(element)
    actual = k.result(k.op(name, [x, scalar, k.prefix(LANES, ACTIVE)]), element)
    assert_same(actual, np.where(LANE < ACTIVE, function(a).astype(np.float64), 0))


@pytest.mark.parametrize("element", ["f32", "bf16"])
@pytest.mark.parametrize("name", ["vmula", "fma", "vaxpy", "vprelu", "vexpdif"])
def test_fused(k, name, element):
    (a, x), (b, y), (c, z) = (k.random(element) for _ in range(3))
    a, b, c = (each.astype(np.float64) for each in (a, b, c))
    every = k.prefix(LANES, LANES)
    operands, expected = {
        "vmula": ([x, y, z], a + b * c),
        "fma": ([x, y, z], a * b + c),
        "vaxpy": ([x, y, f"%c1.5_{element}", every], 1.5 * a + b),
        "vprelu": ([x, y, every], np.where(a > 0, a, a * b)),
        "vexpdif": ([x, y, every], np.exp(a - b)),
    }[name]
    element = "f32" if name == "vexpdif" else element
    actual = k.result(k.op(name, operands, vreg(LANES, element)), element).astype(np.float64)
    np.testing.assert_allclose(
        actual, expected, rtol=4 * float(ml_dtypes.finfo(dtype(element)).eps)
    )


@pytest.mark.parametrize("element", ["i32", "u32"])
def test_long_multiplication(k, element):
    (a, x), (b, y) = k.random(element), k.random(element)
    words = k.op("vmull", [x, y, k.prefix(LANES, ACTIVE)], *[vreg(LANES, element)] * 2)
    k.store(words, element, OUTPUT // 4, attrs='dist_mode = "dintlv"')
    wide = np.int64 if element == "i32" else np.uint64
    expected = np.where(LANE < ACTIVE, a.astype(wide) * b.astype(wide), wide(0))
    assert k.stored(element, 2 * LANES).tobytes() == expected.tobytes()


def test_addition_of_64_bits_through_a_carry(k):
    (a, low_x), (b, low_y), (c, high_x), (d, high_y) = (k.random("u32") for _ in range(4))
    every, types = k.prefix(LANES, LANES), (vreg(LANES, "u32"), mask(LANES))
    low, carry = k.op("vaddc", [low_x, low_y, every], *types)
    high, _ = k.op("vaddcs", [high_x, high_y, carry, every], *types)
    k.store([low, high], "u32", OUTPUT // 4, attrs='dist_mode = "intlv"')
    x, y = (np.stack(pair, axis=1).view(np.uint64) for pair in ((a, c), (b, d)))
    assert k.stored("u32", 2 * LANES).tobytes() == (x + y).tobytes()


@pytest.mark.parametrize(
    ("name", "predicate", "element", "function"),
    [
        ("vcmp", "lt", "i16", lambda a, b: unsigned(a) < unsigned(b)),
        ("vcmp", "ge", "s8", np.greater_equal),
        ("vcmp", "ogt", "bf16", np.greater),
        ("cmpi", "sle", "i32", np.less_equal),
        ("cmpf", "one", "f32", np.not_equal),
    ],
)
def test_comparisons(k, name, predicate, element, function):
    (a, x), (b, y), type = k.random(element), k.random(element), vreg(LANES, element)
    if name == "vcmp":
        holds = k.op(name, [x, y, k.prefix(LANES, "%n")], mask(LANES), attrs=f'cmp = "{predicate}"')
    else:
        text = f'pto.vmi.{name} "{predicate}", {x}, {y} : {type}, {type} -> {mask(LANES)}'
        holds = k.line(text, mask(LANES))
    assert_same(k.bits(holds), function(a, b) & ((LANE < ACTIVE) | (name != "vcmp")))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("create_mask %c-3 : index ->", LANE < 0),
        ("create_mask %n : index ->", LANE < ACTIVE),
        ("create_group_mask %c7 {num_groups = 25, group_size = 12} : index ->", LANE % 12 < 7),
        ("create_group_mask %n {num_groups = 1, group_size = 300} : index ->", LANE < ACTIVE),
        ('pset "PAT_ALL" :', LANE >= 0),
        ('pge "PAT_VL20" {group = 3} :', LANE % 100 < 20),
    ],
)
def test_masks(k, text, expected):
    assert_same(k.bits(k.line(f"pto.vmi.{text} {mask(LANES)}", mask(LANES))), expected)


def test_any_constant_mask(k):
    bits = k.generator.integers(0, 2, LANES)
    literal = f"dense<{bits.tolist()}> : tensor<{LANES}xi1>"
    text = f'"pto.vmi.constant_mask"() {{value = {literal}}} : () -> {mask(LANES)}'
    assert_same(k.bits(k.line(text, mask(LANES))), bits)


def test_a_countdown_gives_the_tail(k):
    _, rest = k.op("plt", [k.line("arith.index_cast %n : index to i32", "i32")], mask(200), "i32")
    assert_same(k.bits(k.op("plt", [rest], mask(200), "i32")[0]), np.arange(200) < ACTIVE - 200)


@pytest.mark.parametrize(
    ("source", "result", "attrs", "values", "expected"),
    [
        ("f32", "s32", "", [0.5, 1.5, -2.5, 3e9, np.nan], [0, 2, -2, 2**31 - 1, 0]),
        ("f32", "i32", 'rounding = "Z"', [1.9, -1.9], [1, -1]),
        ("f32", "s16", 'rounding = "A"', [0.5, -2.5, 1e6], [1, -3, 32767]),
        ("f32", "s8", 'rounding = "F"', [-0.1, 300, -300], [-1, 127, -128]),
        ("f16", "i8", 'rounding = "C"', [0.1, 200, -4], [1, -56, 0]),
        ("f16", "s32", "", [np.inf, np.nan, -2.5], [2**31 - 1, 0, -2]),
        ("f32", "f16", "", [1e9, -np.inf, np.nan], [65504, -65504, 0]),
        ("f32", "f16", 'saturate = "NOSAT"', [1e9, 1], [np.inf, 1]),
        ("f32", "bf16", 'rounding = "H"', [1 + 2**-8], [1 + 2**-7]),
        ("bf16", "e4m3", "", [500, 17, -0.3], [448, 16, -0.3125]),
        ("e5m2", "f16", "", [np.inf, 1.25], [np.inf, 1.25]),
        ("f16", "bf16", "", [1 + 2**-9, 65504], [1, 65536]),
        ("i32", "u8", 'saturate = "SAT"', [-1, 300, 7], [255, 255, 7]),
        ("s32", "u8", 'saturate = "SAT"', [-1, 300, 7], [0, 255, 7]),
        ("s32", "s8", 'saturate = "SAT"', [-200, 300, -7], [-128, 127, -7]),
        ("s32", "s8", 'saturate = "NOSAT"', [-200, 300], [56, 44]),
        ("i8", "i32", "", [-1, 5], [255, 5]),
        ("s8", "s32", "", [-1, 5], [-1, 5]),
        ("u16", "bf16", "", [65535, 3], [65536, 3]),
        ("i32", "f32", "", [-7, 2**24 + 1], [-7, 2**24]),
        ("f32", "hif8", "", [1, 0], [8, 0]),
    ],
)
def test_casts(k, source, result, attrs, values, expected):
    x = k.given(np.resize(values, LANES), source)
    actual = k.result(k.op("vcvt", [x], vreg(LANES, result), attrs=attrs), result)
    assert_same(actual, np.resize(expected, LANES))


@pytest.mark.parametrize(
    ("name", "source", "result", "expected"),
    [
        ("extf", "f16", "f32", -3),
        ("truncf", "f32", "bf16", -3),
        ("fptosi", "f16", "i8", -3),
        ("fptoui", "f16", "u8", 0),
        ("sitofp", "i16", "f32", -3),
        ("extsi", "i8", "i16", -3),
        ("extui", "i8", "i16", 253),
        ("trunci", "s32", "s16", -3),
    ],
)
def test_older_casts(k, name, source, result, expected):
    x = k.given(np.full(LANES, -3), source)
    assert_same(k.result(k.op(name, [x], vreg(LANES, result)), result), [expected] * LANES)


def test_fp4_round_trip(k):
    a, x = k.random("bf16")
    pairs, nibbles = f"!pto.vmi.vreg<{LANES // 2}x!pto.bf16x2>", vreg(LANES // 2, "e2m1")
    back = k.op("vcvt", [k.op("vcvt", [k.op("bitcast", [x], pairs)], nibbles)], pairs)
    actual = k.result(k.op("vinterpret_cast", [back], vreg(LANES, "bf16")), "bf16")
    assert_same(actual, a.astype(ml_dtypes.float4_e2m1fn))


@pytest.mark.parametrize("element", ["f32", "bf16", "s16", "u8"])
@pytest.mark.parametrize(
    ("groups", "size"),
    [(1, 1), (1, 300), (8, 2), (3, 7), (16, 8), (8, 16), (8, 32), (5, 64), (2, 100), (2, 256)],
)
def test_reductions_over_groups(groups, size, element):
    lanes, active = groups * size, max(size - 3, 1)
    for name, function in (("vcadd", np.sum), ("vcmax", np.max), ("vcmin", np.min)):
        k = Kernel()
        a = k.generator.integers(*((0, 2) if name == "vcadd" else (1, 100)), lanes)  # Exact sums.
        shape = f"num_groups = {groups}, group_size = {size}"
        counted = k.op("create_group_mask", [f"%c{active}"], mask(lanes), attrs=shape)
        attrs = f"group = {groups}" + ", reassoc" * (name == "vcadd")
        reduced = k.op(name, [k.given(a, element), counted], vreg(groups, element), attrs=attrs)
        assert_same(
            k.result(reduced, element), function(a.reshape(groups, size)[:, :active], axis=1)
        )


@pytest.mark.parametrize(
    ("name", "element", "identity"),
    [("reduce_maxf", "f16", -np.inf), ("reduce_mini", "s8", 127), ("reduce_addi", "i32", 0)],
)
def test_an_empty_reduction_gives_the_identity(k, name, element, identity):
    reduced = k.op(name, [k.random(element)[1], k.prefix(LANES, 0)], vreg(1, element))
    assert_same(k.result(reduced, element), [identity])


@pytest.mark.parametrize("bins", [128, 256])
@pytest.mark.parametrize("name", ["vdhist", "vchist"])
def test_histograms(k, name, bins):
    (acc, x), (a, y) = k.random("u16", bins), k.random("u8")
    counts = np.bincount(a[:ACTIVE], minlength=256)
    counts = counts.cumsum() if name == "vchist" else counts
    actual = k.result(k.op(name, [x, y, k.prefix(LANES, "%n")]), "u16")
    assert_same(actual, acc + counts[:bins].astype(np.uint16))


@pytest.mark.parametrize("element", ["f32", "bf16", "s16"])
def test_ramps_restart_in_each_group(k, element):
    base = "%c9_i16" if element == "s16" else f"%c9.0_{element}"
    ramp = k.op("vci", [base], vreg(LANES, element), attrs='group = 10, order = "DESC"')
    assert_same(k.result(ramp, element), 9 - LANE % 30)


@pytest.mark.parametrize("element", ["u8", "f32"])
def test_any_constant(k, element):
    values, type = k.generator.integers(0, 99, LANES).astype(dtype(element)), vreg(LANES, element)
    literal = f"dense<{values.tolist()}> : tensor<{LANES}x{ELEMENTS[element]}>"
    made = k.line(f'"pto.vmi.constant"() {{value = {literal}}} : () -> {type}', type)
    assert_same(k.result(made, element), values)


@pytest.mark.parametrize("half", [0, 1])
@pytest.mark.parametrize("name", ["vintlv", "vdintlv"])
def test_interleaving(k, name, half):
    (a, x), (b, y) = k.random("f16"), k.random("f16")
    halves = k.op(name, [x, y, k.prefix(LANES, LANES)], *[vreg(LANES, "f16")] * 2)
    merged, dealt = np.stack([a, b], axis=1).reshape(2, -1), np.append(a, b).reshape(-1, 2).T
    assert_same(k.result(halves[half], "f16"), (merged if name == "vintlv" else dealt)[half])


def test_channels(k):
    (a, x), whole, parts = k.random("f32"), vreg(LANES, "f32"), [vreg(LANES // 3, "f32")] * 3
    listed = ", ".join(parts)
    channels = k.line(f'"pto.vmi.channel_split"({x}) : ({whole}) -> ({listed})', *parts)
    text = f'"pto.vmi.channel_merge"({", ".join(channels[::-1])}) : ({listed}) -> {whole}'
    assert_same(k.result(k.line(text, whole), "f32"), a.reshape(-1, 3)[:, ::-1].reshape(-1))


@pytest.mark.parametrize("element", ["u8", "u16", "u32"])
def test_selecting_lanes_at_run_time(k, element):
    (a, x), picks = k.random(element, 200), k.generator.integers(0, 200, LANES)
    picked = k.op("vselr", [x, k.given(picks, element)], vreg(LANES, element))
    assert_same(k.result(picked, element), a[picks])


def test_counting_active_lanes(k):
    bits, active = k.random_mask()
    counts = k.op("active_prefix_index", [active], vreg(LANES, "i16"))
    assert_same(k.result(counts, "i16"), bits.cumsum() - bits)


def test_compress(k):
    (a, x), (bits, active) = k.random("bf16", 100), k.random_mask(100)
    expected = np.append(a[bits].astype(np.float64), np.zeros(100 - bits.sum()))
    assert_same(k.result(k.op("compress", [x, active]), "bf16"), expected)


def test_compress_store(k):
    (a, x), (bits, active) = k.random("u8"), k.random_mask()
    types = f"{vreg(LANES, 'u8')}, !pu8, {mask(LANES)}"
    k.line(f"pto.vmi.compress_store {x}, %pu8[%c{OUTPUT + 1}], {active} : {types}")
    assert_same(k.stored("u8", bits.sum() + 2), [0xEE, *a[bits], 0xEE])


@pytest.mark.parametrize(
    ("extra", "attrs", "elements"),
    [
        ([], "", LANE),
        ([70], "group = 5", LANE // 60 * 70 + LANE % 60),
        ([-1], "group = 300", -LANE),
        (["%n"], "group = 3", LANE // 100 * ACTIVE + LANE % 100),
        ([], 'dist_mode = "brc"', 0 * LANE),
        ([3], 'dist_mode = "brc", group = 10', LANE // 30 * 3),
        (["%c2_i16", "%c3_i16"], "", (3 + LANE // 16 * 2) * 16 + LANE % 16),
        (["%c2_i16"], "", LANE // 16 * 32 + LANE % 16),
    ],
)
@pytest.mark.parametrize("offset", [320, 323])
def test_loads(k, offset, extra, attrs, elements):
    k.place(np.arange(2000), "u16")
    assert_same(
        k.result(k.load(LANES, "u16", offset, *extra, attrs=attrs), "u16"), offset + elements
    )


@pytest.mark.parametrize(("narrow", "wide"), [("bf16", "f32"), ("s8", "s32")])
def test_a_load_that_unpacks(k, narrow, wide):
    k.place(LANE % 100 - 50, narrow)
    type = vreg(LANES, wide)
    text = f'pto.vmi.vload %p{narrow}[%c0] {{dist_mode = "unpack"}} : !p{narrow} -> {type}'
    assert_same(k.result(k.line(text, type), wide), LANE % 100 - 50)


@pytest.mark.parametrize(("name", "scale"), [("vgather", 1), ("vgatherb", 4)])
def test_gathers(k, name, scale):
    a, picks = k.generator.normal(size=999).astype(np.float32), k.generator.integers(0, 999, LANES)
    k.place(a, "f32")
    operands = ["%pf32", k.given(picks * scale, "u16"), k.prefix(LANES, "%n")]
    gathered = k.op(name, operands, vreg(LANES, "f32"))
    assert_same(k.result(gathered, "f32"), np.where(LANE < ACTIVE, a[picks], 0))


def test_a_masked_store_leaves_the_other_lanes_untouched(k):
    (a, x), (bits, active) = k.random("u8"), k.random_mask()
    k.store([x], "u8", OUTPUT, active)
    assert_same(k.stored("u8", LANES), np.where(bits, a, 0xEE))


def test_a_group_store_may_keep_the_low_bytes(k):
    a, x = k.random("i32", 8)
    k.store([x], "u8", OUTPUT, 2, attrs="group = 8")
    assert_same(k.stored("u8", 16), np.stack([a.astype(np.uint8), [0xEE] * 8], axis=1).reshape(-1))


@pytest.mark.parametrize("target", [None, "pto"])
def test_a_lane_from_unwritten_memory_must_not_reach_global_memory(k, target):
    k.store([k.op("vadd", [k.load(64, "f32", SIZE // 4 - 60)] * 2)], "f32", 0)
    with pytest.raises(Trap, match=r"undefined data .* the first at element 240"):
        tilec.run(k.kernel(SIZE), [k.memory, 0], target=target)


def test_a_load_outside_ub_traps(k):
    k.store([k.load(64, "f32", 65500)], "f32", 0)
    with pytest.raises(Trap, match=r"reads bytes 262000\.\.262256 of UB"):
        tilec.run(k.kernel(SIZE), [k.memory, 0])


def test_a_tail_mask_hides_a_comparison_of_unwritten_memory(k):
    x, every = k.load(64, "u32", SIZE // 4 - 60), k.prefix(64, 64)
    equal = k.op("vcmp", [x, x, every], mask(64), attrs='cmp = "eq"')
    assert_same(k.bits(k.op("vand", [equal, k.prefix(64, 60)])), np.arange(64) < 60)


@pytest.mark.parametrize("type", ["i32", "i64"])
def test_an_offset_may_be_an_integer(k, type):
    k.place(np.arange(99), "u16")
    loaded = k.load(256, "u16", f"%c8_{type}", 1, attrs='dist_mode = "brc", group = 8')
    assert_same(k.result(loaded, "u16"), 8 + np.arange(256) // 32)


def test_a_cast_to_the_same_type_changes_nothing(k):
    assert_same(k.result(k.op("vcvt", [k.given([np.inf, np.nan], "f16")]), "f16"), [np.inf, np.nan])


@pytest.mark.parametrize("name", ["vshl", "vshr"])
def test_an_unsigned_count_with_its_top_bit_set_shifts_everything_out(k, name):
    counts = LANE.astype(np.uint8)
    x, n = k.given(np.full(LANES, 255), "u8"), k.given(counts, "u8")
    got = k.result(k.op(name, [x, n]), "u8")
    assert not got[counts >= 8].any() and got[counts < 8].all()


def test_a_scalar_count_does_not_wrap_at_16_bits(k):
    count = k.line("arith.index_cast %n : index to i32", "i32")
    count = k.line(f"arith.muli {count}, %c65536_i32 : i32", "i32")
    shifted = k.op("vshls", [k.given(LANE + 1, "u32"), count, k.prefix(LANES, LANES)])
    assert not k.result(shifted, "u32").any()


@pytest.mark.parametrize("element", ["f32", "f16", "bf16"])
@pytest.mark.parametrize(("lanes", "groups"), [(3, 1), (32, 1), (100, 1), (24, 8), (256, 2)])
def test_a_sum_of_negative_zeros_is_negative(k, element, lanes, groups):
    operands = [k.given(np.full(lanes, -0.0), element), k.prefix(lanes, ACTIVE + 100)]
    total = k.op("vcadd", operands, vreg(groups, element), attrs=f"group = {groups}, reassoc")
    assert np.signbit(k.result(total, element).astype(np.float32)).all()


@pytest.mark.parametrize("lanes", [64, LANES])
def test_counting_down_starts_at_the_base_even_if_that_is_negative_zero(k, lanes):
    ramp = k.op("vci", ["%c-0.0_f32"], vreg(lanes, "f32"), attrs='order = "DESC"')
    assert k.result(ramp, "f32").tobytes() == (-np.arange(lanes, dtype=np.float32)).tobytes()
