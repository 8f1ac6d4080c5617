"""Every form of every `pto.t*` op, for any element types.

A form is the text of one op. Its operands are named after the tiles in `_TILES`, whose element
types are `T` and `U`; `%s` is a scalar of type `T`. An op without a row of its own takes that of its
family, so a new op in a family is covered without a change here.
"""

import itertools
import re

from support.pto_programs import kernel
from tilec.dialects.pto import tiles as pto
from tilec.ir.registry import OPS

ELEMENTS = "f32 f16 bf16 f8E4M3FN f8E5M2 i8 ui8 i16 ui16 i32 ui32 i64 ui64".split()
_NZ, _ZN = "blayout=col_major, slayout=row_major", "slayout=col_major"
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
    "boxed": f"32x64xT, {_NZ}",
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
}
_PRECISE = "{{precisionType = #pto<{}_precision high_precision>}}"
_ADDING = "{atomicType = #pto<atomic_type atomic_add>}"
_STORES = ["a > window", "mat_nd > window", "acc > window_u"]
_PATHS = ["a > d", "mat > left", "mat_zn > left", "mat > right", "mat_zn > right", "acc > mat_u"]
_PATHS += ["acc > u", "boxed > mat", "boxed > d", "a > boxed", "a > mat_nd"]

#: `a, b > d` stands for `ins(%a, %b) outs(%d)`, and attributes may follow.
_FORMS = {
    pto.Unary: ["a > d"],
    pto.TRsqrt: ["a > d", "a, tmp > d"],
    pto.Binary: ["a, b > d"],
    pto.WithScalar: ["a, s > d"],
    pto.TDivS: ["a, s > d", "s, a > d"],
    pto.TExpandS: ["s > d", "s > mat"],
    pto.TCvt: ["a > u", "a, tmp > u", "a > u {satmode = #pto<saturation_mode ON>}"],
    pto.RowReduction: ["a > column"],
    pto.RowSearch: ["a > u_column"],
    pto.ColumnReduction: ["a > line"],
    pto.TColSum: ["a > line", "a, tmp > line {isBinary = true}"],
    pto.ColumnSearch: ["a > u_line"],
    pto.TRowExpand: ["column > d"],
    pto.TColExpand: ["line > d"],
    pto.RowBroadcast: ["a, column > d", "a, column, tmp > d"],
    pto.ColumnBroadcast: ["a, line > d"],
    pto.Partial: ["a, ragged > d"],
    pto.TCmp: ["a, b > mask"],
    pto.TCmpS: ["a, s > mask"],
    pto.TSel: ["mask, a, b > d"],
    pto.TSelS: ["mask, a, s > d"],
    pto.TCi: [f"s{t} > line {{descending = {d}}}" for t in ("", ", words") for d in ("true", "false")],
    pto.TGather: [
        "a, u > d",
        'ins(%a, {maskPattern = #pto.mask_pattern<P0101>} : !a, "row") outs(%half)',
    ],
    pto.TScatter: ["a, u > d"],
    pto.TSort32: ["line, u_line > row"],
    pto.TMrgSort: [
        "row, c64_i32 > row2",
        "ins(%row, %row2 no_tmp {exhausted = false}) outs(%long, %counts : !long, vector<4xi16>)",
    ],
    pto.TLoad: [f"window > {tile}" for tile in ("d", "mat", "mat_nd")],
    pto.TStore: [*_STORES, *(f"{each} {_ADDING}" for each in _STORES)],
    pto.TMov: [*_PATHS, "mat_row > bias_u", "mat_row > scaling"],
    pto.TExtract: [path.replace(" >", ", c0, c0 >") for path in _PATHS],
    pto.TInsert: [path.replace(" >", ", c0, c0 >") for path in _PATHS],
    pto.TTrans: ["a > tall"],
    pto.TConcat: ["half, half2 > d"],
    pto.TFillPad: ["ragged > padded", "half > padded", "mat > mat"],
    pto.TGetVal: ["ins(%a, %c0) outs : T"],
    pto.TSetVal: ["ins(%c0, %s : index, T) outs(%d)"],
    pto.TMatmul: ["left, factor > sums"],
    pto.TMatmulAcc: ["sums, left, factor > sums"],
    pto.TMatmulBias: ["left, factor, bias > sums"],
}  # fmt: skip


def tile_ops():
    return [kind for kind in OPS.all().values() if issubclass(kind, pto.TileOp)]


def forms_of(kind):
    forms = next(_FORMS[base] for base in kind.__mro__ if base in _FORMS)
    if precision := kind.attribute_fields.get("precisionType"):
        return [*forms, f"{forms[0]} {_PRECISE.format(precision.kind)}"]
    return forms


def programs(kind, arch):
    """Yields each form of an op, element types for it, and a kernel, which may not verify."""
    for form in forms_of(kind):
        text = form
        if short := re.fullmatch(r"([\w, ]+) > (\w+)(.*)", form):
            text = f"ins(%{short[1].replace(', ', ', %')}) outs(%{short[2]}){short[3]}"
        names = set(re.findall(r"%(\w+)", text))
        has_two = "window_u" in names or any("xU" in _TILES.get(name, "") for name in names)
        for elements in itertools.product(ELEMENTS, repeat=1 + has_two):
            yield form, elements, _program(kind, text, names, elements[0], elements[-1], arch)


def _program(kind, text, names, t, u, arch):
    elements = {"T": t, "U": u, "S": "i32" if "i" in t else "f32"}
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
    for name, element in (("window", t), ("window_u", u)):
        if name in names:
            values["gm"], view = f"!pto.ptr<{element}>", f"!pto.tensor_view<?x?x{element}>"
            values[f"={name}"] = window = f"!pto.partition_tensor_view<32x64x{element}>"
            body = (
                f"%all = pto.make_tensor_view %gm, shape = [%c32, %c64], strides = [%c64, %c1]"
                f" : {view}\n%{name} = pto.partition_view %all, offsets = [%c0, %c0],"
                f" sizes = [%c32, %c64] : {view} -> {window}\n{body}"
            )
    return kernel(body, others=tiles, arch=arch, values=values)
