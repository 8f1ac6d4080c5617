"""What a copy can do to the sums on their way out of an accumulator."""

from __future__ import annotations

from typing import Any

from tilec.arch import A2A3, Arch
from tilec.dialects.pto.packed import hif8
from tilec.dialects.pto.tiles.base import TileOp
from tilec.dialects.pto.tiles.elements import BYTES, Elements, Types
from tilec.dialects.pto.tiles.types import Loc, Major, TileType
from tilec.ir import READ, EnumAttribute, Operand, OptionalOperand, Value
from tilec.ir.types import (
    IntegerType,
    ScalarType,
    bf16,
    f8E4M3FN,
    f16,
    f32,
    i8,
    i16,
    i32,
    i64,
    signless,
)

#: What each type of sum becomes, without a scale and with one.
_PLAIN = {f32: Elements((f16, bf16, f32), (f16, bf16, f32)), i32: Elements((i32,), (i32,))}
_SCALED = {
    f32: Elements((i8,), (*BYTES, f16, bf16, f8E4M3FN, hif8)),
    i32: Elements((*BYTES, f16, i16), (*BYTES, f16, bf16)),
}
#: The bytes of one column's scale in an `fp` tile.
SCALE_BYTES = 8


def column_scales() -> OptionalOperand[TileType]:
    return OptionalOperand(TileType, READ)


def common_scale() -> OptionalOperand[IntegerType]:
    return OptionalOperand(i64)


class Copy(TileOp):
    """From an accumulator it can narrow f32 to f16 or bf16, apply a ReLU, and quantise.

    A scale is 64 bits: `pre_quant` for all columns, or one in the `fp` tile for each. Bits 13 to 31
    are the top of an f32 factor. For an 8-bit result, bits 37 to 45 are an offset and bit 46 says
    that it is signed. For i16, bits 32 to 35 are one less than a shift to the right.
    """

    src: Operand[Any]
    dst: Operand[Any]
    fp: OptionalOperand[TileType]
    pre_quant: OptionalOperand[IntegerType]
    relu = EnumAttribute(
        "#pto<relu_pre_mode {}>", ("no_relu", "normal_relu"), "no_relu", key="reluPreMode"
    )

    @property
    def scale(self) -> Value[Any] | None:
        return self.fp or self.pre_quant

    @property
    def is_from_accumulator(self) -> bool:
        return self.src.type.loc is Loc.ACC

    def results_of(self, sums: ScalarType, arch: Arch) -> Types:
        """The element types that it can give for those sums."""
        return (_SCALED if self.scale else _PLAIN)[signless(sums)].on(arch)

    def verify(self) -> None:
        if self.fp and self.pre_quant:
            raise self.error("takes scales for each column, or one for all, but not both")
        if self.scale or self.relu != "no_relu":
            self.require_loc(self.src, Loc.ACC)
        if self.scale and self.fp:
            self.require_loc(self.fp, Loc.SCALING)
        super().verify()

    def require_conversion(self, arch: Arch) -> None:
        """A copy out of an accumulator can give the element type of `dst`."""
        self.require_elements(arch, self.src)
        self.require_element(self.dst, self.results_of(self.src.type.element, arch), arch)

    def verify_call(self, arch: Arch, shapes: Any) -> None:
        super().verify_call(arch, shapes)
        if not self.is_from_accumulator:
            return
        self.require_layout(self.src, Major.COL, Major.ROW)
        if arch is A2A3 and isinstance(self.dst.type, TileType):
            self.require_layout(self.dst, Major.COL, Major.ROW)
            if self.dst.type.fractal != 512:
                raise self.error(f"needs {self.dst} to have fractal=512 on a2a3")


def require_same_size(op: TileOp, src: Value[Any], dst: Value[Any]) -> None:
    """For a copy that moves bits."""
    given, wanted = src.type.element, dst.type.element
    if given.size != wanted.size:
        raise op.error(f"cannot copy {given} elements to {wanted} elements; 'pto.tcvt' converts")
