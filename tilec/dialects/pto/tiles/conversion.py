"""The conversion between element types, and the pairs of types that each arch has."""

from __future__ import annotations

from tilec.arch import A2A3, REPEAT_BYTES, Arch, align_up
from tilec.dialects.pto.packed import FP4, hif8
from tilec.dialects.pto.tiles.base import (
    MAX_REPEATS,
    HasTmp,
    Shape,
    destination,
    ins_outs,
    lanes_of,
    scratch,
    source,
)
from tilec.dialects.pto.tiles.elements import (
    FP8,
    Elements,
    Types,
)
from tilec.dialects.pto.tiles.types import TileType
from tilec.dialects.pto.tiles.views import storage_of
from tilec.ir import EnumAttribute, Op, Parser
from tilec.ir.diagnostics import one_of
from tilec.ir.types import (
    FloatType,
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
    ui32,
)

ROUND_MODES = ("NONE", "RINT", "ROUND", "FLOOR", "CEIL", "TRUNC", "ODD", "CAST_RINT")
#: What each element type converts to. On a2a3 any other pair compiles, and writes nothing.
_RESULTS: dict[ScalarType, Elements] = {
    f32: Elements((f16, bf16, f32, i16, i32, i64), (f16, bf16, f32, *FP8, hif8, i16, i32, i64)),
    f16: Elements((f32, i32, i16, i8, ui8), (f32, hif8, i32, i16, i8, ui8)),
    bf16: Elements((f32, i32), (f16, f32, *FP4, i32)),
    i16: Elements((f16, f32), (f16, f32, ui8, i32, ui32)),
    i32: Elements((f32, i16, i64, f16), (f32, ui8, i16, ui16, i64)),
    i64: Elements((f32, i32), (f32, i32)),
    i8: Elements((f16,), (f16, i16, i32)),
    ui8: Elements((f16,), (f16, ui16)),
    ui32: Elements(a5=(ui8, i16, ui16)),
    **dict.fromkeys((*FP8, hif8), Elements(a5=(f32,))),
    **dict.fromkeys(FP4, Elements(a5=(bf16,))),
}
#: The library saturates every other conversion, whatever the call asks for.
_A2A3_WRAPPING = ((f16, i8), (f16, ui8), (f16, i16), (f32, i16), (i32, i16), (i64, i32))


class TCvt(HasTmp, name="pto.tcvt"):
    """Converts each element to the element type of `dst`.

    `rmode` RINT (the default) and NONE round to the nearest with ties to even, ROUND with ties away
    from zero, and FLOOR, CEIL, TRUNC and ODD as named. From f32 to f32 it rounds to a whole number.
    HiFloat8 always rounds as ROUND.

    `satmode` ON clamps the result to its range. OFF (the default) keeps the low bits of an integer
    result. a2a3 obeys OFF only from f16 to i8, ui8 or i16, from f32 or i32 to i16, and from i64 to
    i32, and clamps otherwise. With OFF an infinity gives the end of the range, but -1 or 0 in i8 or
    i16. From i16 to ui32 a negative number always gives 0.

    An FP4 tile has half as many columns as the other tile.
    """

    src = source()
    tmp = scratch()
    dst = destination()
    rmode = EnumAttribute("#pto<round_mode {}>", ROUND_MODES, "RINT")
    satmode = EnumAttribute("#pto<saturation_mode {}>", ("ON", "OFF"), "OFF")
    syntax = ins_outs("src", "tmp?", attributes_inside=True)
    elements = Elements(
        tuple(given for given, results in _RESULTS.items() if results.a2a3), tuple(_RESULTS)
    )
    tmp_required = False
    cost = "vconv"

    @staticmethod
    def results_from(given: ScalarType, arch: Arch) -> Types:
        """The element types that one call converts `given` to."""
        return _RESULTS.get(signless(given), Elements()).on(arch)

    @classmethod
    def converts(cls, given: ScalarType, wanted: ScalarType, arch: Arch) -> bool:
        return signless(wanted) in cls.results_from(given, arch)

    @property
    def pair(self) -> tuple[ScalarType, ScalarType]:
        return signless(self.src.type.element), signless(self.dst.type.element)

    @property
    def packs(self) -> bool:
        """Whether one of its tiles holds two numbers in each element."""
        return any(each in FP4 for each in self.pair)

    def wraps(self, arch: Arch) -> bool:
        """Whether an integer result that is out of range keeps its low bits."""
        can_wrap = self.pair in _A2A3_WRAPPING if arch is A2A3 else self.pair != (i16, ui32)
        return self.satmode == "OFF" and can_wrap

    @property
    def wraps_through_i32(self) -> bool:
        """Whether the library makes an i32 first, so that an infinity gives -1 or 0 as in torch."""
        return self.satmode == "OFF" and self.pair in ((f32, i16), (f16, i16), (f16, i8))

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        op = super().parse(parser)
        if "sat_mode" in op.attrs and "satmode" not in op.attrs:
            op.attrs["satmode"] = op.attrs.pop("sat_mode")
        return op

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.src, self.dst)
        self.require_elements(arch, self.src)
        given, wanted = self.pair
        self.require_same_valid(self.src, self.dst, (0,) if self.packs else (0, 1))
        numbers = {
            tile.type.valid[1] * (2 if tile.type.element in FP4 else 1)
            for tile in (self.src, self.dst)
            if tile.type.valid[1]
        }
        if len(numbers) > 1:
            raise self.error("needs two valid columns of numbers for each valid column of FP4")
        if wanted not in (allowed := self.results_from(given, arch)):
            raise self.error(
                f"converts {given} to {one_of(allowed)} on {arch.name}, not to {wanted}"
            )

    def verify_for_ptoas(self, arch: Arch) -> None:
        super().verify_for_ptoas(arch)
        if self.src.type.shape != self.dst.type.shape and not self.packs:
            raise self.error(f"needs {self.src} and {self.dst} to have one shape in ptoas")

    def written_tmp(self, rows: int, cols: int) -> Shape | None:
        """With a `tmp`, a float that wraps goes through i32 there."""
        return self._wrapping_tmp(rows, cols) if self.tmp else None

    def ptoas_tmp(self, arch: Arch) -> TileType | None:
        """It is sized for a valid shape that is known only at run time, too."""
        (rows, cols), (most_rows, most_cols) = self.dst.type.valid, self.src.type.shape
        widths = [cols] if cols else [most_cols, most_cols - 1]
        shapes = [self._wrapping_tmp(rows or most_rows, each) or (1, 0) for each in widths]
        _, size = max(shapes)
        return TileType.of(1, size, self.tmp_element) if size and arch is A2A3 else None

    def _wrapping_tmp(self, rows: int, cols: int) -> Shape | None:
        given = self.src.type.element
        if not (self.wraps(A2A3) and isinstance(given, FloatType)):
            return None
        if given is f16:
            return self._row_of(REPEAT_BYTES)
        repeats, tail = divmod(cols, lanes_of(self.src))
        above = (min(rows, MAX_REPEATS) - 1) * storage_of(self.src).cols * f32.size
        tails = above + align_up(tail * f32.size) if tail else 0
        size = max(min(repeats, MAX_REPEATS) * REPEAT_BYTES, tails)
        return self._row_of(size) if size else None
