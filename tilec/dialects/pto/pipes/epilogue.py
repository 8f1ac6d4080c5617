"""What a pipe may do to an accumulator on its way to the vector cores: convert it, scale it, ReLU."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from tilec.dialects.pto.tiles.types import Major, TileType
from tilec.ir import Attr, Malformed
from tilec.ir.attributes import Verbatim
from tilec.ir.diagnostics import one_of
from tilec.ir.fields import AttributeField


class PushConversion(NamedTuple):
    """One `quant` mode: its name in pto-isa, and the element types that it takes and gives."""

    library_name: str
    sources: str
    results: str
    needs_a5: bool = False


PUSH_CONVERSIONS = {
    "no_convert": PushConversion("NoQuant", "f32 i32 si32", "f32 i32 si32"),
    "f32_f16": PushConversion("F322F16", "f32", "f16"),
    "f32_bf16": PushConversion("F322BF16", "f32", "bf16"),
    "req8_scalar": PushConversion("REQ8", "i32 si32", "si8 ui8"),
    "req8_vec": PushConversion("VREQ8", "i32 si32", "si8"),
    "deqf16_scalar": PushConversion("DEQF16", "i32 si32", "f16"),
    "deqf16_vec": PushConversion("VDEQF16", "i32 si32", "f16"),
    "qf322b8_pre_scalar": PushConversion("QF322B8_PRE", "f32", "si8 ui8"),
    "qf322b8_pre_vec": PushConversion("VQF322B8_PRE", "f32", "si8"),
    "qf322f16_pre_scalar": PushConversion("QF322F16_PRE", "f32", "f16"),
    "qf322bf16_pre_scalar": PushConversion("QF322BF16_PRE", "f32", "bf16"),
    "qs322bf16_pre_scalar": PushConversion("QS322BF16_PRE", "i32 si32", "bf16", True),
    "qs322bf16_pre_vec": PushConversion("VQS322BF16_PRE", "i32 si32", "bf16", True),
    "qf322hif8_pre_scalar": PushConversion("QF322HIF8_PRE", "f32", "!pto.hif8", True),
    "qf322fp8_pre_scalar": PushConversion("QF322FP8_PRE", "f32", "f8E4M3FN", True),
}
#: The `blayout` and the `slayout` in which each `layout` delivers the tile.
PUSH_LAYOUTS = {
    "nz2nd": (Major.ROW, Major.NONE),
    "nz2dn": (Major.COL, Major.NONE),
    "nz2nz": (Major.COL, Major.ROW),
}
_CHOICES: dict[str, Collection[str]] = {
    "layout": PUSH_LAYOUTS,
    "quant": PUSH_CONVERSIONS,
    "relu": ("no_relu", "normal_relu"),
}


class Epilogue(NamedTuple):
    layout: str
    quant: str
    relu: str

    @property
    def conversion(self) -> PushConversion:
        return PUSH_CONVERSIONS[self.quant]

    @property
    def scale(self) -> str:
        """How the factors are given: "scalar", "vec", or nothing if there are none."""
        kind = self.quant.rpartition("_")[2]
        return kind if kind in ("scalar", "vec") else ""

    def mismatch(self, popped: TileType) -> str | None:
        """Why a tile of that type is not what arrives."""
        results = self.conversion.results.split()
        if popped.element.text not in results:
            return f"the conversion {self.quant} gives {one_of(results)}"
        if (popped.blayout, popped.slayout) != PUSH_LAYOUTS[self.layout]:
            return "the layout {} gives blayout={}, slayout={}".format(
                self.layout, *PUSH_LAYOUTS[self.layout]
            )
        return None


class EpilogueAttribute(AttributeField[Epilogue | None]):
    noun = "#pto.acc_push_epilogue<layout = ..., quant = ..., relu = ...>"

    def decode(self, stored: Attr) -> Epilogue:
        text = stored.text if isinstance(stored, Verbatim) else ""
        given = dict(re.findall(r"(\w+)\s*=\s*(\w+)", text))
        if not text.startswith("#pto.acc_push_epilogue") or given.keys() != _CHOICES.keys():
            raise self.mismatch(stored)
        for key, choices in _CHOICES.items():
            if given[key] not in choices:
                raise Malformed(f"needs a {key} of {one_of(choices)}, not {given[key]}")
        return Epilogue(**given)

    def encode(self, value: Epilogue | None) -> Attr:
        assert value is not None
        parts = (f"{key} = {each}" for key, each in value._asdict().items())
        return Verbatim(f"#pto.acc_push_epilogue<{', '.join(parts)}>")
