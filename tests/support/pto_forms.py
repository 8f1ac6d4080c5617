"""Every form of every `pto.t*` op, for any element types.

A form is the text of one op. Its operands are named after the tiles in `_TILES`, whose element
types are `T` and `U`; `%s` is a scalar of type `T`. An op without a row of its own takes that of its
family, so a new op in a family is covered without a change here.
"""

import re

import tilec
from support.pto_programs import with_windows
from tilec.dialects.pto import tiles as pto
from tilec.ir.registry import OPS
from tilec.ir.types import parse_type

ELEMENTS = "f32 f16 bf16 f8E4M3FN f8E5M2 i8 ui8 i16 ui16 i32 ui32 i64 ui64".split()
ELEMENTS += ["!pto.hif8", "!pto.f8E8M0", "!pto.f4E2M1x2"]
_NZ, _ZN = "blayout=col_major, slayout=row_major", "slayout=col_major"
_ZZ, _NN = "slayout=row_major, fractal=32", "blayout=col_major, slayout=col_major, fractal=32"
_TILES = {
    **dict.fromkeys(["a", "b", "d", "tmp"], "32x64xT"),
    **dict.fromkeys(["row", "row2", "row3"], "1x256xT"),
    "line": "1x64xT",
    "long": "1x1024xT",
    "column": "32x1xT, blayout=col_major",
    "half": "32x32xT",
    "half2": "32x32xT",
    "tall": "64x32xT",
    "padded": "32x64xT, pad=1",
    "ragged": "32x64xT, valid=30x60",
    **dict.fromkeys(["boxed", "boxed2"], f"32x64xT, {_NZ}"),
    "u": "32x64xU",
    "u_line": "1x64xU",
    "u_column": "32x1xU, blayout=col_major",
    "mask": "32x64xui8, valid=32x8",
    "words": "1x512xf32",
    "mat": f"mat, 32x64xT, {_NZ}",
    "mat_zn": f"mat, 32x64xT, {_ZN}",
    "mat_nd": "mat, 32x64xT",
    "mat_row": "mat, 1x128xT",
    "mat_u": f"mat, 32x64xU, {_NZ}",
    "left": f"left, 32x64xT, {_NZ}",
    "right": f"right, 32x64xT, {_ZN}",
    "factor": f"right, 64x64xU, {_ZN}",
    "acc": f"acc, 32x64xT, {_NZ}, fractal=1024",
    "sums": f"acc, 32x64xS, {_NZ}, fractal=1024",
    "bias": "bias, 1x64xS",
    "bias_u": "bias, 1x128xU",
    "scaling": "scaling, 1x128xU",
    "fp": "scaling, 1x64xui64",
    "c": "32x64xT",
    "u_half": "32x32xU",
    "u2": "32x64xU",
    "u3": "32x64xU",
    "wide": "32x256xT",
    "short": "16x64xT",
    "bytes": "33x32xui8",
    "offsets": "32x32xui32",
    "bins": "32x256xui32",
    "filter": "32x1xui8, blayout=col_major",
    "filters": "2x64xui8",
    "scale": "32x1xf32, blayout=col_major",
    "rows": "1x32xi32",
    "places": "32x64xi32",
    "exponents": "1x64xui8",
    "maxima": "1x64xT",
    "factors": "1x256xT, valid=1x64",
    "down": "1x64xui8",
    "flat": "1x64xT",
    "zz": f"32x2xT, {_ZZ}",
    "mat_zz": f"mat, 32x2xT, {_ZZ}",
    "mat_nn": f"mat, 2x32xT, {_NN}",
    "to_zz": f"scaling, 32x2xT, {_ZZ}",
    "to_nn": f"scaling, 2x32xT, {_NN}",
    "vector": f"left, 1x64xT, {_NZ}",
    "vector_sums": f"acc, 16x64xS, valid=1x64, {_NZ}, fractal=1024",
    "left_scales": f"scaling, 32x2x!pto.f8E8M0, {_ZZ}",
    "vector_scales": f"scaling, 1x2x!pto.f8E8M0, {_ZZ}",
    "factor_scales": f"scaling, 2x64x!pto.f8E8M0, {_NN}",
}
_PRECISE = "{{precisionType = #pto<{}_precision high_precision>}}"
_ADDING = "{atomicType = #pto<atomic_type atomic_add>}"
_STORES = ["a > window", "mat_nd > window", "acc > window_u"]
_PATHS = ["a > d", "mat > left", "mat_zn > left", "mat > right", "mat_zn > right", "acc > mat_u"]
_PATHS += ["acc > u", "boxed > mat", "boxed > d", "a > boxed", "a > mat_nd"]
_OUT = "ins(%acc, %c0, %c0{}) outs(%{})"
_AT = "!acc, index, index"
_CORES = [
    f"{{accToVecMode = #pto.acc_to_vec_mode<{m}>}}"
    for m in ("single_mode_vec1", "dual_mode_split_m")
]
_RELU = "{reluPreMode = #pto<relu_pre_mode normal_relu>}"
_PATTERN = 'ins(%{0}, {{maskPattern = #pto.mask_pattern<P0101>}} : !{0}, "{1}") outs(%{2})'
_MX = "outs(%{}, %exponents, %maxima, %factors) {{quant_type = #pto<quant_type {}>{}}}"
_BY = "{{coalesce = #pto<coalesce {}>{}}}"
_PHASE = "{accPhase = #pto<acc_phase final>}"

#: `a, b > d` stands for `ins(%a, %b) outs(%d)`, and attributes may follow.
_FORMS = {
    pto.Unary: ["a > d"],
    pto.TRsqrt: ["a > d", "a, tmp > d"],
    pto.Binary: ["a, b > d"],
    pto.WithScalar: ["a, s > d"],
    pto.TDivS: ["a, s > d", "s, a > d"],
    pto.TExpandS: ["s > d", "s > mat"],
    pto.TCvt: ["a > u", "a > u_half", "half > u", "a, tmp > u",
               "ins(%a {satmode = #pto<saturation_mode ON>} : !a) outs(%u)"],
    pto.RowReduction: ["a > column"],
    pto.RowSearch: ["a > u_column"],
    pto.ColumnReduction: ["a > line"],
    pto.TColSum: ["a > line", "a, tmp > line {isBinary = true}"],
    pto.ColumnSearch: ["a > u_line"],
    pto.TRowExpand: ["column > d"],
    pto.TColExpand: ["line > d"],
    pto.RowBroadcast: ["a, column > d", "a, column, tmp > d"],
    pto.ColumnBroadcast: ["a, line > d"],
    pto.ThreeTiles: ["a, b, c > d"],
    pto.TwoTilesAndScalar: ["a, s, b > d"],
    pto.TAddRelu: ["a, b > d"],
    pto.TAxpy: ["a, s > u"],
    pto.TPRelu: ["a, b > d", "a, b, bytes > d"],
    pto.PartialSearch: ["ins(%a, %b, %u, %u2) outs(%d, %u3)"],
    pto.TTri: ["c1_i32 > d"],
    pto.TRandom: [f"{', '.join(['c1_i32'] * 6)} > d"],
    pto.THistogram: ["a, filter > bins", "a, filters > bins"],
    pto.TGatherB: ["a, offsets > wide"],
    pto.TConcatIdx: ["a, b, u, u2 > d"],
    pto.TQuant: [
        "a, scale > u {quant_type = #pto<quant_type INT8_SYM>}",
        "a, scale, scale > u {quant_type = #pto<quant_type INT8_ASYM>}",
    ],
    pto.TDequant: ["a, scale, scale > u"],
    pto.TQuantMx: [
        f"ins(%a) {_MX.format('u', 'MXFP8', '')}",
        f"ins(%a) {_MX.format('u_half', 'MXFP4_E2M1', '')}",
        f"ins(%a) {_MX.format('u', 'MXFP8', ', quantScaleAlg = #pto<quant_scale_alg nv>')}",
        "ins(%a) outs(%u, %down, %maxima, %flat) "
        "{quant_type = #pto<quant_type MXFP8>, grpAxis = #pto<mx_group_axis axis0>}",
    ],
    pto.MGather: [
        f"window, rows > d {_BY.format('row', ', gatherOob = #pto<gather_oob zero>')}",
        f"window, places > d {_BY.format('elem', '')}",
        f"window, window_u > mat {_BY.format('row', '')}",
        f"window, window_u, window > mat {_BY.format('elem', '')}",
    ],
    pto.MScatter: [
        f"a, {indices} > window {_BY.format(way, f', scatterAtomicOp = #pto<scatter_atomic_op {how}>')}"
        for indices, way in (("rows", "row"), ("places", "elem")) for how in ("none", "add", "max")
    ],
    pto.TPrefetch: ["window > d", "window > mat_nd"],
    pto.TPrint: ["ins(%a)", "ins(%window)", "ins(%acc, %window)"],
    pto.TGetScaleAddr: ["left > left_scales"],
    pto.Partial: ["a, ragged > d"],
    pto.TCmp: ["a, b > mask"],
    pto.TCmpS: ["a, s > mask"],
    pto.TSel: ["mask, a, b > d"],
    pto.TSelS: ["mask, a, s > d"],
    pto.TCi: [f"s{t} > line {{descending = {d}}}" for t in ("", ", words") for d in ("true", "false")],
    pto.TGather: [
        "a, u > d",
        _PATTERN.format("a", "row", "half"),
        _PATTERN.format("a", "col", "short"),
    ],
    pto.TScatter: ["a, u > d", _PATTERN.format("half", "row", "d"), _PATTERN.format("short", "col", "d")],
    pto.TSort32: ["line, u_line > row"],
    pto.TMrgSort: [
        "row, c64_i32 > row2",
        "ins(%row, %row2 no_tmp {exhausted = false}) outs(%long, %counts : !long, vector<4xi16>)",
        "ins(%row, %row2 no_tmp {exhausted = true}) outs(%long, %counts : !long, vector<4xi16>)",
    ],
    pto.TLoad: [
        *(f"window > {tile}" for tile in ("d", "mat", "mat_nd")),
        *(f"boxes > {tile}" for tile in ("boxed", "mat")),
        *(f"few > {tile}" for tile in ("mat_zz", "mat_nn")),
    ],
    pto.TStore: [
        *_STORES, *(f"{each} {_ADDING}" for each in _STORES), "boxed > boxes", "acc > boxes",
        "acc > window_u {stPhase = #pto<st_phase final>}",
        f"ins(%acc : !acc fp %fp : !fp) outs(%window_u) {_RELU}",
        "ins(%acc : !acc, %c1_i64 : i64) outs(%window_u)",
    ],
    pto.TMov: [
        *_PATHS, "mat_row > bias_u", "mat_row > scaling", "mat_zz > to_zz", "mat_nn > to_nn",
        *(f"acc > u {cores}" for cores in _CORES), "ins(%flat : !flat, %row : !row) outs(%zz)",
        *(f"ins(%acc : !acc, {scale}) outs(%{dst}) {options}"
          for scale in ("%fp : !fp", "%c1_i64 : i64")
          for dst, options in (("mat_u", _RELU), ("u", _CORES[0]))),
    ],
    pto.TExtract: [
        *(path.replace(" >", ", c0, c0 >") for path in (*_PATHS, "mat_zz > to_zz", "mat_nn > to_nn")),
        _OUT.format(f" : {_AT} fp %fp : !fp", "mat_u"), _OUT.format(", %c1_i64", "mat_u"),
        f"{_OUT.format(f' : {_AT} fp %fp : !fp', 'u')} {_CORES[0]}",
    ],
    pto.TInsert: [
        *(path.replace(" >", ", c0, c0 >") for path in (*_PATHS, "boxed > boxed2")),
        _OUT.format(f" : {_AT} fp %fp : !fp", "mat_u"),
        f"{_OUT.format(f' : {_AT} pre_quant %c1_i64 : i64', 'u')} {_CORES[0]}",
        "boxed, c0, c0 > mat {tinsertMode = #pto.tinsert_mode<split2>}",
    ],
    pto.TTrans: ["a > tall"],
    pto.TConcat: ["half, half2 > d"],
    pto.TFillPad: ["ragged > padded", "half > padded", "mat > mat"],
    pto.TGetVal: ["ins(%a, %c0) outs : T"],
    pto.TSetVal: ["ins(%c0, %s : index, T) outs(%d)"],
    pto.TMatmul: ["left, factor > sums", f"left, factor > sums {_PHASE}"],
    pto.TMatmulAcc: ["sums, left, factor > sums"],
    pto.TMatmulBias: ["left, factor, bias > sums"],
    pto.TMatmulMx: ["left, left_scales, factor, factor_scales > sums"],
    pto.TMatmulMxAcc: [f"sums, left, left_scales, factor, factor_scales > sums {_PHASE}"],
    pto.TMatmulMxBias: ["left, left_scales, factor, factor_scales, bias > sums"],
}  # fmt: skip


def tile_ops():
    return [
        kind
        for name, kind in OPS.all().items()
        if name[:4] == "pto." and issubclass(kind, pto.TileOp)
    ]


def forms_of(kind):
    forms = next(_FORMS[base] for base in kind.__mro__ if base in _FORMS)
    if getattr(kind, "is_gemv", False):
        return [each.replace("left", "vector").replace("sums", "vector_sums") for each in forms]
    if precision := kind.attribute_fields.get("precisionType"):
        return [*forms, f"{forms[0]} {_PRECISE.format(precision.kind)}"]
    return forms


def compiled(kind, arch):
    """Yields each form of an op and element types for it that tilec takes, with a kernel and its C++."""
    for form in forms_of(kind):
        text = form
        if short := re.fullmatch(r"([\w, ]+) > (\w+)(.*)", form):
            text = f"ins(%{short[1].replace(', ', ', %')}) outs(%{short[2]}){short[3]}"
        names = set(re.findall(r"%(\w+)", text))
        has_two = "window_u" in names or any("xU" in _TILES.get(name, "") for name in names)
        for t in ELEMENTS:
            for u in ELEMENTS if has_two else [t]:
                program = _program(kind, text, names, t, u, arch)
                try:
                    yield (kind.name, form, t, u), program, tilec.compile(program, "pto")
                except tilec.CompileError as error:
                    if t != u and re.search(
                        rf"(, not {t}|on {arch})$", error.diagnostics[0].message
                    ):
                        break  # No second type can help.


def _program(kind, text, names, t, u, arch):
    elements = {"T": t, "U": u, "S": "i32" if t[0] in "iu" else "f32"}
    tiles = {
        name: re.sub(r"(?<=x)[TUS]", lambda match: elements[match[0]], spec)
        for name, spec in _TILES.items()
        if name in names
    }
    text = re.sub(r"\bT\b", t, text)
    body = f"{'%value = ' * bool(kind.result_fields)}{kind.name} {text}"
    if kind is pto.TGetVal:
        body += f"\npto.tsetval ins(%c0, %value : index, {t}) outs(%a)"
    if "counts" in names:
        body = f"%counts = arith.constant dense<0> : vector<4xi16>\n{body}"
    values = {"s": t} if "s" in names else {}
    lanes = 32 // parse_type(t).size
    windows = {"window": (t, 32, 64), "window_u": (u, 32, 64), "few": (t, 1, 64)}
    windows["boxes"] = t, 1, 64 // lanes, 2, 16, lanes
    used = {name: (element, shape) for name, (element, *shape) in windows.items() if name in names}
    return with_windows(body, used, others=tiles, arch=arch, values=values)
