"""Ops in which each element of `dst` depends on the same element of each source."""

from __future__ import annotations

from tilec.arch import A2A3, Arch, Pipe
from tilec.dialects.pto.tiles.base import (
    ARITHMETIC,
    FLOATS,
    INTEGERS,
    QUOTIENTS,
    WORDS,
    Elements,
    HasTmp,
    Precision,
    Tile,
    TileOp,
    destination,
    ins_outs,
    scratch,
    source,
)
from tilec.dialects.pto.tiles.types import Loc, TileType
from tilec.ir import READ, Effect, EnumAttribute, Op, Operand, Parser, Value
from tilec.ir.diagnostics import one_of
from tilec.ir.types import (
    ScalarType,
    bf16,
    f16,
    f32,
    i8,
    i16,
    i32,
    i64,
    signless,
    ui8,
    ui16,
)

#: On a2a3 the library would turn i32 sources into f32 where they lie, and so change large ones.
_REMAINDERS = Elements((f32,), (f16, f32, *WORDS.a2a3))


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

    elements = Elements(FLOATS.a2a3, (f16, f32, i8, i16, i32))


class TNeg(Unary, name="pto.tneg"):
    """dst = -src"""

    elements = ARITHMETIC


class TExp(Unary, name="pto.texp"):
    """dst = e ** src"""

    precision = Precision("exp")


class TLog(Unary, name="pto.tlog"):
    """dst = the natural logarithm of src"""

    precision = Precision("log")


class TSqrt(Unary, name="pto.tsqrt"):
    """dst = the square root of src"""

    precision = Precision("sqrt")


class TRsqrt(Unary, HasTmp, name="pto.trsqrt"):
    """dst = 1 / sqrt(src). On a2a3, `tmp` selects a root and a division over the fast estimate."""

    tmp = scratch()
    precision = Precision("rsqrt")
    syntax = ins_outs("src", "tmp?")


class TRecip(Unary, name="pto.trecip"):
    """dst = 1 / src. On a2a3 the two must not share memory."""

    precision = Precision("recip")
    elements = Elements(ARITHMETIC.a2a3, QUOTIENTS.a5)

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        return arch is not A2A3


class TRelu(Unary, name="pto.trelu"):
    """dst = max(src, 0)"""

    elements = Elements((f16, f32, i32), (f16, f32, i32))


class TNot(Unary, name="pto.tnot"):
    """dst = ~src"""

    elements = Elements((i16, ui16), INTEGERS.a5)


class Binary(Elementwise):
    lhs = source()
    rhs = source()
    dst = destination()
    syntax = ins_outs("lhs", "rhs")
    elements = ARITHMETIC


class TAdd(Binary, name="pto.tadd"):
    """dst = lhs + rhs"""


class TSub(Binary, name="pto.tsub"):
    """dst = lhs - rhs"""


class TMul(Binary, name="pto.tmul"):
    """dst = lhs * rhs"""


class TDiv(Binary, name="pto.tdiv"):
    """dst = lhs / rhs. Integers round toward zero."""

    precision = Precision("div")
    elements = QUOTIENTS


class TMax(Binary, name="pto.tmax"):
    """dst = max(lhs, rhs)"""


class TMin(Binary, name="pto.tmin"):
    """dst = min(lhs, rhs)"""


class TAnd(Binary, name="pto.tand"):
    """dst = lhs & rhs"""

    elements = INTEGERS


class TOr(Binary, name="pto.tor"):
    """dst = lhs | rhs"""

    elements = INTEGERS


class _Xor(HasTmp):
    tmp = scratch()
    elements = INTEGERS

    def may_overwrite(self, source: Tile, arch: Arch) -> bool:
        return arch is not A2A3


class TXor(_Xor, Binary, name="pto.txor"):
    """dst = lhs ^ rhs. On a2a3 no two of the four tiles may share memory."""

    syntax = ins_outs("lhs", "rhs", "tmp?")


class TShl(Binary, name="pto.tshl"):
    """dst = lhs << rhs"""

    elements = INTEGERS


class TShr(Binary, name="pto.tshr"):
    """dst = lhs >> rhs, which keeps the sign of a signed type"""

    elements = INTEGERS


class TPow(Binary, HasTmp, name="pto.tpow"):
    """dst = lhs ** rhs"""

    tmp = scratch()
    precision = Precision("pow")
    syntax = ins_outs("lhs", "rhs", "tmp?")
    elements = Elements((f32, *INTEGERS.a2a3), (f16, bf16, f32, *INTEGERS.a2a3))
    in_place = False


class TRem(Binary, HasTmp, name="pto.trem"):
    """dst = lhs - floor(lhs / rhs) * rhs, which has the sign of rhs"""

    tmp = scratch()
    precision = Precision("rem")
    syntax = ins_outs("lhs", "rhs", "tmp?")
    elements = _REMAINDERS
    in_place = False


class TFmod(Binary, name="pto.tfmod"):
    """dst = lhs - trunc(lhs / rhs) * rhs, which has the sign of lhs"""

    precision = Precision("fmod")
    elements = _REMAINDERS
    in_place = False


class WithScalar(Elementwise):
    src = source()
    scalar = Operand(ScalarType)
    dst = destination()
    syntax = ins_outs("src", "scalar")
    elements = ARITHMETIC


class TAddS(WithScalar, name="pto.tadds"):
    """dst = src + scalar"""


class TSubS(WithScalar, name="pto.tsubs"):
    """dst = src - scalar"""


class TMulS(WithScalar, name="pto.tmuls"):
    """dst = src * scalar"""


class TMaxS(WithScalar, name="pto.tmaxs"):
    """dst = max(src, scalar)"""


class TMinS(WithScalar, name="pto.tmins"):
    """dst = min(src, scalar)"""


class TAndS(WithScalar, name="pto.tands"):
    """dst = src & scalar"""

    elements = INTEGERS


class TOrS(WithScalar, name="pto.tors"):
    """dst = src | scalar"""

    elements = INTEGERS


class TXorS(_Xor, WithScalar, name="pto.txors"):
    """dst = src ^ scalar. On a2a3 no two of the three tiles may share memory."""

    syntax = ins_outs("src", "scalar", "tmp?")


class TShlS(WithScalar, name="pto.tshls"):
    """dst = src << scalar"""

    elements = WORDS


class TShrS(WithScalar, name="pto.tshrs"):
    """dst = src >> scalar, which keeps the sign of a signed type"""

    elements = WORDS


class TPowS(WithScalar, HasTmp, name="pto.tpows"):
    """dst = src ** scalar"""

    tmp = scratch()
    precision = Precision("pow")
    syntax = ins_outs("src", "scalar", "tmp?")
    elements = TPow.elements
    in_place = False


class TRemS(WithScalar, HasTmp, name="pto.trems"):
    """dst = src - floor(src / scalar) * scalar, which has the sign of the scalar"""

    tmp = scratch()
    syntax = ins_outs("src", "scalar", "tmp?")
    elements = _REMAINDERS
    in_place = False


class TFmodS(WithScalar, name="pto.tfmods"):
    """dst = src - trunc(src / scalar) * scalar, which has the sign of src"""

    elements = _REMAINDERS
    in_place = False


class TLRelu(WithScalar, name="pto.tlrelu"):
    """dst = src where that is positive, and src * scalar elsewhere"""

    elements = FLOATS


class TDivS(Elementwise, name="pto.tdivs"):
    """dst = lhs / rhs, of which either one is a scalar. Integers round toward zero."""

    lhs = Operand((TileType, ScalarType))
    rhs = Operand((TileType, ScalarType))
    dst = destination()
    precision = Precision("div")
    syntax = ins_outs("lhs", "rhs")
    elements = Elements(ARITHMETIC.a2a3, QUOTIENTS.a5)

    def effects(self) -> list[tuple[Value, Effect]]:
        tiles = [(each, READ) for each in self.operands[:2] if isinstance(each.type, TileType)]
        return [*tiles, *super().effects()]

    def verify_types(self, arch: Arch) -> None:
        if isinstance(self.lhs.type, TileType) == isinstance(self.rhs.type, TileType):
            raise self.error("divides a tile by a scalar, or a scalar by a tile")
        super().verify_types(arch)


class TExpandS(TileOp, name="pto.texpands"):
    """dst = scalar"""

    scalar = Operand(ScalarType)
    dst = destination()
    syntax = ins_outs("scalar")

    def runs_on(self) -> Pipe:
        return Pipe.V if self.dst.type.loc is Loc.VEC else Pipe.MTE2

    def verify_types(self, arch: Arch) -> None:
        self.require_loc(self.dst, Loc.VEC, Loc.MAT)
        self.require_elements(arch, self.dst)
        self.require_scalar(self.scalar, self.dst)


ROUND_MODES = ("NONE", "RINT", "ROUND", "FLOOR", "CEIL", "TRUNC", "ODD", "CAST_RINT")
_A2A3_CONVERSIONS: dict[ScalarType, tuple[ScalarType, ...]] = {
    f32: (f16, bf16, f32, i16, i32, i64),
    f16: (f32, i32, i16, i8, ui8),
    bf16: (f32, i32),
    i16: (f16, f32),
    i32: (f32, i16, i64, f16),
    i64: (f32, i32),
    i8: (f16,),
    ui8: (f16,),
}
#: The library saturates every other conversion, whatever the call asks for.
_A2A3_WRAPPING = ((f16, i8), (f16, ui8), (f16, i16), (f32, i16), (i32, i16), (i64, i32))


class TCvt(HasTmp, name="pto.tcvt"):
    """Converts each element. `rmode` rounds: RINT (the default) and NONE to the nearest with ties
    to even, ROUND with ties away from zero, and FLOOR, CEIL, TRUNC and ODD as named; f32 to f32
    rounds to a whole number. `satmode` ON clamps the result to its range. OFF (the default) keeps
    the low bits of an integer, but on a2a3 only from f16 to i8, ui8 or i16, from f32 or i32 to
    i16, and from i64 to i32."""

    src = source()
    tmp = scratch()
    dst = destination()
    rmode = EnumAttribute("#pto<round_mode {}>", ROUND_MODES, "RINT")
    satmode = EnumAttribute("#pto<saturation_mode {}>", ("ON", "OFF"), "OFF")
    syntax = ins_outs("src", "tmp?", attributes_inside=True)

    def wraps(self, arch: Arch) -> bool:
        """Whether an integer result that is out of range keeps its low bits."""
        given, wanted = (signless(tile.type.element) for tile in (self.src, self.dst))
        return self.satmode == "OFF" and (arch is not A2A3 or (given, wanted) in _A2A3_WRAPPING)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        op = super().parse(parser)
        if "sat_mode" in op.attrs and "satmode" not in op.attrs:
            op.attrs["satmode"] = op.attrs.pop("sat_mode")
        return op

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.src, self.dst)
        self.require_same_valid(self.src, self.dst)
        if arch is A2A3:
            self.require_element(self.src, _A2A3_CONVERSIONS, arch)
            given, wanted = (signless(tile.type.element) for tile in (self.src, self.dst))
            if wanted not in (allowed := _A2A3_CONVERSIONS[given]):
                raise self.error(f"converts {given} to {one_of(allowed)} on a2a3, not to {wanted}")
        else:
            self.require_elements(arch, self.src)
            self.require_elements(arch, self.dst)
