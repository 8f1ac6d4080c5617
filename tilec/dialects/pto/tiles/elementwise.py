"""Ops in which each element of `dst` depends on the same element of each source."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tilec.arch import A2A3, BLOCK_BYTES, Arch, Pipe, align_up
from tilec.dialects.module import arch_of
from tilec.dialects.pto.tiles.base import (
    MAX_REPEATS,
    HasTmp,
    Limit,
    Precision,
    Shape,
    Shapes,
    Tile,
    TileOp,
    block_of,
    destination,
    ins_outs,
    lanes_of,
    scratch,
    source,
)
from tilec.dialects.pto.tiles.elements import (
    ARITHMETIC,
    BF16_ON_A5,
    BYTES,
    FLOATS,
    FP8,
    INTEGERS,
    MOVABLE,
    PRODUCTS,
    QUOTIENTS,
    SIGNED,
    WORDS,
    Elements,
)
from tilec.dialects.pto.tiles.types import Loc, TileType
from tilec.dialects.pto.tiles.views import library_type
from tilec.ir import READ, UPDATE, Effect, Operand, Value
from tilec.ir.types import (
    FloatType,
    ScalarType,
    bf16,
    f16,
    f32,
    i8,
    i16,
    i32,
    ui8,
    ui16,
    ui32,
)

#: With a scalar, a2a3 has no bitwise op on 32 bits.
_BITWISE = INTEGERS._replace(a2a3=(*BYTES, i16, ui16))
#: On a2a3 `TFMOD` has no integers.
_MODULI = Elements((f32,), QUOTIENTS.a5)
#: For some ops `ptoas` wants a scalar of the tile's own type, though its scalars have no sign.
_UNSIGNED = Elements((ui8, ui16, ui32), (ui8, ui16, ui32))


class Elementwise(TileOp):
    dst: Operand[TileType]

    def verify_types(self, arch: Arch) -> None:
        dst = self.dst
        tiles = [value for value, effect in self.effects() if effect is READ]
        self.require_alike(arch, dst, *[each for each in tiles if isinstance(each.type, TileType)])
        for operand in self.operands:
            if isinstance(operand.type, ScalarType):
                self.require_scalar(operand, dst)


class Unary(Elementwise):
    src = source()
    dst = destination()
    syntax = ins_outs("src")
    elements = FLOATS


class TAbs(Unary, name="pto.tabs"):
    """dst = |src|"""

    elements = FLOATS.unprinted(i8, i16, i32)
    cost = "vabs"


class TNeg(Unary, name="pto.tneg"):
    """dst = -src"""

    elements = PRODUCTS.unprinted(ui16, ui32)
    cost = "vmuls"


class TExp(Unary, name="pto.texp"):
    """dst = e ** src"""

    precision = Precision("exp")
    cost = "vexp"


class TLog(Unary, name="pto.tlog"):
    """dst = the natural logarithm of src"""

    precision = Precision("log")
    cost = "vln"


class TSqrt(Unary, name="pto.tsqrt"):
    """dst = the square root of src"""

    precision = Precision("sqrt")
    cost = "vsqrt"


class TRsqrt(Unary, HasTmp, name="pto.trsqrt"):
    """dst = 1 / sqrt(src). On a2a3, `tmp` selects a root and a division over the fast estimate."""

    tmp = scratch()
    precision = Precision("rsqrt")
    syntax = ins_outs("src", "tmp?")
    tmp_required = False
    cost = "vrsqrt"

    def written_tmp(self, rows: int, cols: int) -> Shape | None:
        return self._row_of(BLOCK_BYTES) if self.tmp else None

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        is_wanted = self.precision != "default"
        return TileType.of(1, block_of(self.dst), self.tmp_element) if is_wanted else None


class TRecip(Unary, name="pto.trecip"):
    """dst = 1 / src. On a2a3 the two must not share memory."""

    ptoas_lacks = WORDS
    precision = Precision("recip")
    elements = QUOTIENTS._replace(a2a3=SIGNED.a2a3)
    cost = "vector_dup vdiv"

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        return arch is not A2A3


class TRelu(Unary, name="pto.trelu"):
    """dst = max(src, 0)"""

    elements = Elements((f16, f32, i32), (f16, f32, i32))
    cost = "vrelu"


class TNot(Unary, name="pto.tnot"):
    """dst = ~src"""

    elements = INTEGERS._replace(a2a3=(i16, ui16))
    cost = "vnot"


class Binary(Elementwise):
    lhs = source()
    rhs = source()
    dst = destination()
    syntax = ins_outs("lhs", "rhs")
    elements = ARITHMETIC


class TAdd(Binary, name="pto.tadd"):
    """dst = lhs + rhs"""

    cost = "vadd"


class TSub(Binary, name="pto.tsub"):
    """dst = lhs - rhs"""

    ptoas_lacks = BF16_ON_A5
    cost = "vsub"


class TMul(Binary, name="pto.tmul"):
    """dst = lhs * rhs"""

    elements = PRODUCTS
    ptoas_lacks = BF16_ON_A5
    cost = "vmul"


class TDiv(Binary, name="pto.tdiv"):
    """dst = lhs / rhs. Integers round toward zero."""

    precision = Precision("div")
    elements = QUOTIENTS
    cost = "vdiv"


class TMax(Binary, name="pto.tmax"):
    """dst = max(lhs, rhs)"""

    ptoas_lacks = BF16_ON_A5
    cost = "vmax"


class TMin(Binary, name="pto.tmin"):
    """dst = min(lhs, rhs)"""

    cost = "vmin"


class TAnd(Binary, name="pto.tand"):
    """dst = lhs & rhs"""

    elements = INTEGERS
    cost = "vand"


class TOr(Binary, name="pto.tor"):
    """dst = lhs | rhs"""

    elements = INTEGERS
    cost = "vor"


class _Xor(HasTmp):
    tmp = scratch()
    elements = _BITWISE

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        return arch is not A2A3


class TXor(_Xor, Binary, name="pto.txor"):
    """dst = lhs ^ rhs. On a2a3 no two of the four tiles may share memory."""

    elements = INTEGERS
    syntax = ins_outs("lhs", "rhs", "tmp?")
    cost = "vor vand vnot vand"


class TShl(Binary, name="pto.tshl"):
    """dst = lhs << rhs"""

    elements = INTEGERS
    cost = "vshl"


class TShr(Binary, name="pto.tshr"):
    """dst = lhs >> rhs, which keeps the sign of a signed type"""

    elements = INTEGERS
    cost = "vshr"


class _Power(HasTmp):
    tmp = scratch()
    precision = Precision("pow")
    elements = Elements((f32, *INTEGERS.a2a3), (f16, f32, *INTEGERS.a5), (bf16,))
    in_place = False

    def allowed(self) -> Elements:
        if self.precision == "default":
            return self.elements
        return self.elements._replace(a5=(f16, bf16, f32), a5_unprinted=())

    def verify(self) -> None:
        super().verify()
        if self.precision != "default" and arch_of(self) is A2A3:
            raise self.error("has no high_precision on a2a3, where the library would ignore it")

    def written_tmp(self, rows: int, cols: int) -> Shape | None:
        return (rows, cols) if isinstance(self.tmp_element, FloatType) else None

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        return self.shaped_by.type if isinstance(self.tmp_element, FloatType) else None


class TPow(_Power, Binary, name="pto.tpow"):
    """dst = lhs ** rhs"""

    syntax = ins_outs("lhs", "rhs", "tmp?")
    cost = "vabs vln vmul vexp vcmp vsel"


class _Remainder(HasTmp):
    """a2a3 divides i32 as f32, into which it turns the sources where they lie, and back. So it is
    exact, and keeps them, only while |dividend| + |divisor| is at most 2 ** 24."""

    tmp = scratch()
    elements = Elements((f32, i32), QUOTIENTS.a5)

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        return arch is not A2A3

    def goes_through_floats(self) -> bool:
        return self.tmp_element is not f32 and arch_of(self) is A2A3

    def effects(self) -> list[tuple[Value, Effect]]:
        effects = super().effects()
        if self.goes_through_floats():
            effects += [(tile, UPDATE) for tile, effect in effects if effect is READ]
        return effects

    def verify(self) -> None:
        super().verify()
        if self.goes_through_floats() and self.operands[0] is self.operands[1]:
            raise self.error("converts i32 sources where they lie on a2a3, so needs two tiles")


class TRem(_Remainder, Binary, name="pto.trem"):
    """dst = lhs - floor(lhs / rhs) * rhs, which has the sign of rhs"""

    precision = Precision("rem")
    syntax = ins_outs("lhs", "rhs", "tmp?")
    cost = "vdiv vconv vmul vsub vmul vector_dup vcmp vadd vsel"

    def written_tmp(self, rows: int, cols: int) -> Shape:
        """A row of quotients, then a mask that takes at least a repeat."""
        pitch, lanes = library_type(self.dst).cols, lanes_of(self.dst)
        return 1, pitch + max(lanes, 2 * -(-pitch // lanes))

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        _, size = self.written_tmp(1, 1)
        return (
            TileType.of(2, align_up(size, block_of(self.dst)), self.tmp_element)
            if arch is A2A3
            else None
        )

    def limits(self, arch: Arch, shapes: Shapes) -> Iterator[Limit]:
        if arch is A2A3:
            yield Limit("valid columns", shapes(self.dst)[1], MAX_REPEATS * lanes_of(self.dst))


class TFmod(Binary, name="pto.tfmod"):
    """dst = lhs - trunc(lhs / rhs) * rhs, which has the sign of lhs"""

    precision = Precision("fmod")
    elements = _MODULI
    in_place = False
    cost = "vdiv vconv vmul vsub"


class WithScalar(Elementwise):
    src = source()
    scalar = Operand(ScalarType)
    dst = destination()
    syntax = ins_outs("src", "scalar")
    elements = ARITHMETIC


class TAddS(WithScalar, name="pto.tadds"):
    """dst = src + scalar"""

    cost = "vadds"


class TSubS(WithScalar, name="pto.tsubs"):
    """dst = src - scalar"""

    cost = "vadds"


class TMulS(WithScalar, name="pto.tmuls"):
    """dst = src * scalar"""

    elements = TNeg.elements
    cost = "vmuls"


class TMaxS(WithScalar, name="pto.tmaxs"):
    """dst = max(src, scalar)"""

    cost = "vmaxs"


class TMinS(WithScalar, name="pto.tmins"):
    """dst = min(src, scalar)"""

    cost = "vmins"


class TAndS(WithScalar, name="pto.tands"):
    """dst = src & scalar"""

    elements = _BITWISE
    cost = "vector_dup vand"


class TOrS(WithScalar, name="pto.tors"):
    """dst = src | scalar"""

    elements = _BITWISE
    cost = "vector_dup vor"


class TXorS(_Xor, WithScalar, name="pto.txors"):
    """dst = src ^ scalar. On a2a3 no two of the three tiles may share memory."""

    syntax = ins_outs("src", "scalar", "tmp?")
    cost = "vector_dup vor vector_dup vand vnot vand"


class TShlS(WithScalar, name="pto.tshls"):
    """dst = src << scalar"""

    elements = WORDS
    cost = "vshl"


class TShrS(WithScalar, name="pto.tshrs"):
    """dst = src >> scalar, which keeps the sign of a signed type"""

    elements = WORDS
    cost = "vshr"


class TPowS(_Power, WithScalar, name="pto.tpows"):
    """dst = src ** scalar"""

    syntax = ins_outs("src", "scalar", "tmp?")
    ptoas_lacks = _UNSIGNED
    cost = "vabs vln vmuls vexp"


class TRemS(_Remainder, WithScalar, name="pto.trems"):
    """dst = src - floor(src / scalar) * scalar, which has the sign of the scalar"""

    syntax = ins_outs("src", "scalar", "tmp?")
    ptoas_lacks = _UNSIGNED
    cost = "vector_dup vdiv vconv vmuls vsub vmuls vcmp vadds vsel"

    def written_tmp(self, rows: int, cols: int) -> Shape:
        return 1, cols


class TFmodS(WithScalar, name="pto.tfmods"):
    """dst = src - trunc(src / scalar) * scalar, which has the sign of src"""

    elements = _MODULI
    in_place = False
    ptoas_lacks = _UNSIGNED
    cost = "vector_dup vdiv vconv vmuls vsub"


class TLRelu(WithScalar, name="pto.tlrelu"):
    """dst = src where that is positive, and src * scalar elsewhere"""

    elements = FLOATS
    cost = "vlrelu"

    def ptoas_type(self, scalar: Value[Any]) -> ScalarType:
        return f32


class TDivS(Elementwise, name="pto.tdivs"):
    """dst = lhs / rhs, of which either one is a scalar. Integers round toward zero."""

    lhs = Operand((TileType, ScalarType))
    rhs = Operand((TileType, ScalarType))
    dst = destination()
    precision = Precision("div")
    syntax = ins_outs("lhs", "rhs")
    elements = QUOTIENTS._replace(a2a3=SIGNED.a2a3)
    cost = "vector_dup vdiv"

    def effects(self) -> list[tuple[Value, Effect]]:
        tiles = [(each, READ) for each in self.operands[:2] if isinstance(each.type, TileType)]
        return [*tiles, *super().effects()]

    def verify_types(self, arch: Arch) -> None:
        if isinstance(self.lhs.type, TileType) == isinstance(self.rhs.type, TileType):
            raise self.error("divides a tile by a scalar, or a scalar by a tile")
        super().verify_types(arch)


class TExpandS(TileOp, name="pto.texpands"):
    """dst = scalar"""

    elements = MOVABLE.unprinted(*FP8)
    ptoas_lacks = Elements(BYTES)
    scalar = Operand(ScalarType)
    dst = destination()
    syntax = ins_outs("scalar")
    cost = "vector_dup"

    def runs_on(self) -> Pipe:
        return Pipe.V if self.dst.type.loc is Loc.VEC else Pipe.MTE2

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.dst, Loc.VEC, Loc.MAT)
        self.require_elements(arch, self.dst)
        self.require_scalar(self.scalar, self.dst)
