"""Instructions that make and combine masks."""

from __future__ import annotations

from typing import Any, ClassVar

from tilec.dialects.pto.vpto.base import HALVES, Instruction, Token, gives
from tilec.dialects.pto.vpto.types import MaskType, b8, b16, b32
from tilec.ir import Operand, Result, require_same_type
from tilec.ir.types import i16, i32

PREFIXES = (1, 2, 3, 4, 8, 16, 32, 64, 128)
PATTERNS = (
    *("PAT_ALL", "PAT_ALLF", "PAT_H", "PAT_Q", "PAT_M3", "PAT_M4"),
    *(f"PAT_VL{count}" for count in PREFIXES),
)


def pattern_lanes(pattern: str, lanes: int) -> range:
    """The lanes that a pattern makes active, out of `lanes`."""
    match pattern.removeprefix("PAT_"):
        case "ALL":
            return range(lanes)
        case "ALLF":
            return range(0)
        case "H":
            return range(lanes // 2)
        case "Q":
            return range(lanes // 4)
        case "M3" | "M4":
            return range(0, lanes, int(pattern[-1]))
        case prefix:
            return range(min(int(prefix.removeprefix("VL")), lanes))


def prefix_pattern(count: int, lanes: int) -> str | None:
    """The pattern for the first `count` of `lanes` lanes, if there is one."""
    if count <= 0 or count >= lanes:
        return "PAT_ALL" if count > 0 else "PAT_ALLF"
    return f"PAT_VL{count}" if count in PREFIXES else None


class MaskOp(Instruction):
    pure = True


class Pattern(MaskOp):
    """A constant mask."""

    pattern = Token(PATTERNS)
    result: Result[Any]
    syntax = "$pattern attr-dict : type($result)"


class PsetB8(Pattern, name="pto.pset_b8"):
    """A constant mask of 256 lanes: all (`PAT_ALL`), none (`PAT_ALLF`), the first n (`PAT_VLn`, for
    n in 1, 2, 3, 4, 8, 16, 32, 64, 128), the lower half or quarter (`PAT_H`, `PAT_Q`), or every
    third or fourth (`PAT_M3`, `PAT_M4`)."""

    result = Result(b8)


class PsetB16(Pattern, name="pto.pset_b16"):
    """`pto.pset_b8` for 128 lanes."""

    result = Result(b16)


class PsetB32(Pattern, name="pto.pset_b32"):
    """`pto.pset_b8` for 64 lanes."""

    result = Result(b32)


class PgeB8(Pattern, name="pto.pge_b8"):
    """The same mask as `pto.pset_b8`."""

    result = Result(b8)


class PgeB16(Pattern, name="pto.pge_b16"):
    """The same mask as `pto.pset_b16`."""

    result = Result(b16)


class PgeB32(Pattern, name="pto.pge_b32"):
    """The same mask as `pto.pset_b32`."""

    result = Result(b32)


class Plt(MaskOp):
    """The first `count` lanes, and what is left of `count` after one register."""

    count = Operand(i32)
    mask: Result[Any]
    syntax = gives("count", "mask", "rest")


class PltB8(Plt, name="pto.plt_b8"):
    """`mask[i] = i < count` and `rest = max(count - 256, 0)`. The count is unsigned."""

    mask = Result(b8)
    rest = Result(i32)


class PltB16(Plt, name="pto.plt_b16"):
    """`mask[i] = i < count` and `rest = max(count - 128, 0)`. The count is unsigned."""

    mask = Result(b16)
    rest = Result(i32)


class PltB32(Plt, name="pto.plt_b32"):
    """`mask[i] = i < count` and `rest = max(count - 64, 0)`. The count is unsigned."""

    mask = Result(b32)
    rest = Result(i32)


class Pltm(MaskOp):
    """The lanes of one trip of a loop over `count` elements."""

    trip = Operand(i16)
    count = Operand(i32)
    mask: Result[Any]
    syntax = gives("trip count", "mask")


class PltmB8(Pltm, name="pto.pltm_b8"):
    """`mask[i] = 256 * trip + i < count`. Both are unsigned."""

    mask = Result(b8)


class PltmB16(Pltm, name="pto.pltm_b16"):
    """`mask[i] = 128 * trip + i < count`. Both are unsigned."""

    mask = Result(b16)


class PltmB32(Pltm, name="pto.pltm_b32"):
    """`mask[i] = 64 * trip + i < count`. Both are unsigned."""

    mask = Result(b32)


class MaskResize(MaskOp):
    source = Operand(MaskType)
    part = Token(HALVES)
    result = Result(MaskType)
    syntax = gives("source", tokens="part")
    #: The width of the result's lanes over that of the source's, unless the type stays.
    ratio: ClassVar[float]

    def verify(self) -> None:
        if self.result.type.width / self.source.type.width not in (1, self.ratio):
            raise self.error(f"cannot turn {self.source.type} into {self.result.type}")


class Ppack(MaskResize, name="pto.ppack"):
    """Puts every second bit into the `"LOWER"` or `"HIGHER"` half. The other half is 0."""

    ratio = 0.5


class Punpack(MaskResize, name="pto.punpack"):
    """Spreads the `"LOWER"` or `"HIGHER"` half over the even bits. The odd bits are 0."""

    ratio = 2


class Pbitcast(MaskOp, name="pto.pbitcast"):
    """The same 256 bits, as a mask for lanes of another width."""

    source = Operand(MaskType)
    result = Result(MaskType)
    syntax = gives("source")
    cycles = (0, 0)


class Pnot(MaskOp, name="pto.pnot"):
    """`~source & mask`, bit by bit."""

    source = Operand(MaskType)
    mask = Operand(MaskType)
    result = Result(MaskType, like="source")
    syntax = gives("source mask")


class MaskBinary(MaskOp):
    lhs = Operand(MaskType)
    rhs = Operand(MaskType)
    mask = Operand(MaskType)
    result = Result(MaskType, like="lhs")
    syntax = gives("lhs rhs mask")

    def verify(self) -> None:
        require_same_type(self, self.lhs, self.rhs)


class Pand(MaskBinary, name="pto.pand"):
    """`lhs & rhs & mask`, bit by bit."""


class Por(MaskBinary, name="pto.por"):
    """`(lhs | rhs) & mask`, bit by bit."""


class Pxor(MaskBinary, name="pto.pxor"):
    """`(lhs ^ rhs) & mask`, bit by bit."""


class Psel(MaskBinary, name="pto.psel"):
    """`mask ? lhs : rhs`, bit by bit."""


class MaskShuffle(MaskOp):
    lhs = Operand(MaskType)
    rhs = Operand(MaskType)
    low = Result(MaskType, like="lhs")
    high = Result(MaskType, like="lhs")
    syntax = gives("lhs rhs", "low", "high")
    dual_issue = False

    def verify(self) -> None:
        require_same_type(self, self.lhs, self.rhs)
        if not self.name.endswith(f"_b{self.lhs.type.width}"):
            raise self.error(f"does not take {self.lhs.type}")


class Pintlv(MaskShuffle):
    """`pto.vintlv` on the lanes of two masks."""


class Pdintlv(MaskShuffle):
    """`pto.vdintlv` on the lanes of two masks."""


class PintlvB8(Pintlv, name="pto.pintlv_b8"):
    """`pto.vintlv` on two masks of 256 lanes."""


class PintlvB16(Pintlv, name="pto.pintlv_b16"):
    """`pto.vintlv` on two masks of 128 lanes."""


class PintlvB32(Pintlv, name="pto.pintlv_b32"):
    """`pto.vintlv` on two masks of 64 lanes."""


class PdintlvB8(Pdintlv, name="pto.pdintlv_b8"):
    """`pto.vdintlv` on two masks of 256 lanes."""


class PdintlvB16(Pdintlv, name="pto.pdintlv_b16"):
    """`pto.vdintlv` on two masks of 128 lanes."""


class PdintlvB32(Pdintlv, name="pto.pdintlv_b32"):
    """`pto.vdintlv` on two masks of 64 lanes."""


#: The member of each family, by the bits of a lane.
PSET: dict[int, type[Pattern]] = {8: PsetB8, 16: PsetB16, 32: PsetB32}
PLT: dict[int, type[Plt]] = {8: PltB8, 16: PltB16, 32: PltB32}
PINTLV: dict[int, type[Pintlv]] = {8: PintlvB8, 16: PintlvB16, 32: PintlvB32}
PDINTLV: dict[int, type[Pdintlv]] = {8: PdintlvB8, 16: PdintlvB16, 32: PdintlvB32}
