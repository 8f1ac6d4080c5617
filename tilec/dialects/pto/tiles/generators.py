"""Ops that make a tile out of a few numbers, or count what one holds."""

from __future__ import annotations

from tilec.arch import Arch
from tilec.dialects.pto.tiles.base import TileOp, destination, ins_outs, source
from tilec.dialects.pto.tiles.elements import FP8, MOVABLE, WORDS, Elements
from tilec.dialects.pto.tiles.types import Loc
from tilec.ir import Attribute, Operand
from tilec.ir.types import IntegerLike, f16, f32, i8, i16, i32, ui8, ui16, ui32

HISTOGRAM_BINS = 256


class TTri(TileOp, name="pto.ttri"):
    """dst[i, j] = 1 where j <= i + diagonal, and 0 elsewhere. With `upperOrLower = 1` the ones are
    where j >= i + diagonal."""

    diagonal, dst = Operand(IntegerLike), destination()
    is_upper = Attribute(int, 0, key="upperOrLower", choices=(0, 1))
    syntax = ins_outs("diagonal", attributes_inside=True)
    elements = MOVABLE.unprinted(*FP8)._replace(a2a3=(f16, f32, *WORDS.a2a3))
    cost = "vector_dup vector_dup"

    def verify_types(self, arch: Arch) -> None:
        self.require_alike(arch, self.dst)


class TRandom(TileOp, name="pto.trandom"):
    """Random bits from Philox 4x32. Each value of the counter gives four neighbours in a row."""

    key0, key1 = Operand(i32), Operand(i32)
    counter0, counter1, counter2, counter3 = Operand(i32), Operand(i32), Operand(i32), Operand(i32)
    dst = destination()
    rounds = Attribute(int, 10, choices=(7, 10))
    syntax = ins_outs("key0", "key1", *(f"counter{n}" for n in range(4)), attributes_inside=True)
    elements = Elements(a5=(i32, ui32))
    cost = "vmul vor vor " * 5

    def verify_types(self, arch: Arch) -> None:
        self.require_alike(arch, self.dst)


class THistogram(TileOp, name="pto.thistogram"):
    """dst[i, b] = how many valid elements of row i have at most b in their byte number `byte`.

    It counts only those whose higher bytes equal the filter. For 16 bits that is filter[i, 0]. For
    32 bits it is filter[0, 0] for the top byte, and the next rows for the next bytes.
    """

    src, filter, dst = source(), source(), destination()
    given_byte = Attribute(int, None, key="byte", choices=range(4))
    #: The older way to say 1 or 0.
    is_high = Attribute(bool, None, key="isMSB")
    syntax = ins_outs("src", "filter")
    elements = Elements(a5=(ui16, ui32, i16, i32))
    in_place = False
    cost = "vcmp vadd"

    @property
    def byte(self) -> int:
        return next(int(each) for each in (self.given_byte, self.is_high, 1) if each is not None)

    @property
    def higher_bytes(self) -> int:
        return self.src.type.element.size - 1 - self.byte

    def verify(self) -> None:
        super().verify()
        src, filter, dst = self.src.type, self.filter.type, self.dst.type
        is_short, is_used = src.element.size == 2, self.higher_bytes > 0
        faults = {
            "'byte' and 'isMSB' to agree": self.is_high not in (None, self.byte),
            f"a byte that {src.element} has": self.higher_bytes < 0,
            f"{HISTOGRAM_BINS} valid columns in {self.dst}": (dst.valid[1] or dst.cols)
            < HISTOGRAM_BINS,
            f"{self.filter} to be one column-major column": is_short
            and not (filter.is_col_major and filter.cols == 1),
            f"{self.filter} to be row-major, with a row for each higher byte": is_used
            and not is_short
            and not (filter.is_row_major and filter.rows == self.higher_bytes),
        }
        self.require_none(faults)
        if is_short or is_used:
            self.require_same_valid(self.src, self.filter, (0,) if is_short else (1,))

    def verify_types(self, arch: Arch) -> None:
        self.require_row_major(self.src, self.dst)
        self.require_loc(self.filter, Loc.VEC)
        self.require_elements(arch, self.src)
        self.require_element(self.filter, (ui8, i8), arch)
        self.require_element(self.dst, (ui32, i32), arch)
        self.require_same_valid(self.src, self.dst, (0,))
