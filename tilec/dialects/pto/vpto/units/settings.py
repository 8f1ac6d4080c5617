"""The special registers, which hold what does not fit into the instructions that obey them."""

from __future__ import annotations

from typing import Any, ClassVar

from tilec.dialects.module import Level
from tilec.dialects.pto.vpto.base import gives
from tilec.dialects.pto.vpto.units.calls import (
    Field,
    Intrinsic,
    UnitOp,
    field,
    own_bits,
    packed,
    setting,
)
from tilec.dialects.pto.vpto.units.clauses import listed
from tilec.ir import Op, Operand, Result
from tilec.ir.types import FloatType, IntegerType, i16, i64

#: The fields of the control register that make stores to GM atomic, by their numbers.
ATOMIC_TYPES = ("none", "f32", "f16", "s16", "s32", "s8", "bf16")
ATOMIC_OPS = ("add", "max", "min")


class Setting(UnitOp):
    """It holds for the ops that follow it in the program, on whichever pipe they run."""

    @property
    def mnemonic(self) -> str:
        return self.name.removeprefix("pto.")


class WordSetting(Setting):
    value: Operand[Any] = Operand(i64)
    syntax = listed("value")

    def intrinsics(self) -> list[Intrinsic]:
        return [setting(self.mnemonic, self.value)]


class PairSetting(Setting):
    first = Operand(i64)
    second = Operand(i64)
    syntax = listed("first second")
    #: The lowest bit and the width of each operand in the register.
    places: ClassVar[tuple[tuple[int, int], tuple[int, int]]] = ((0, 40), (40, 24))

    def limits(self) -> list[Field]:
        (_, first), (_, second) = self.places
        return [field("first", self.first, first), field("second", self.second, second)]

    def intrinsics(self) -> list[Intrinsic]:
        (first, _), (second, _) = self.places
        return [setting(self.mnemonic, packed((self.first, first), (self.second, second)))]


class LoopSizes(PairSetting):
    places = ((21, 21), (0, 21))


class Switch(Setting):
    syntax = "attr-dict"

    def intrinsics(self) -> list[Intrinsic]:
        return [Intrinsic(self.mnemonic, [])]


def _define(family: type[Setting], **meanings: str) -> None:
    for mnemonic, meaning in meanings.items():
        name = mnemonic.title().replace("_", "")
        type(name, (family,), {"__doc__": meaning, "__module__": __name__}, name=f"pto.{mnemonic}")


for _route, _copies in (("outtoub", "from GM to UB"), ("ubtoout", "from UB to GM")):
    _counts = f"The trips of the outer and the inner loop that repeat every later copy {_copies}."
    _define(LoopSizes, **{f"set_loop_size_{_route}": f"{_counts} Both start as 1."})
    for _number, _loop in ((1, "inner"), (2, "outer")):
        _strides = (
            f"The bytes by which the {_loop} loop of a copy {_copies} moves in GM, and in UB."
        )
        _define(PairSetting, **{f"set_loop{_number}_stride_{_route}": _strides})
_define(
    PairSetting,
    set_loop3_para="The low 40 and the high 24 bits of the word that repeats a copy out of L0C: its "
    "count, from bit 16 its stride in rows of L0C, and from bit 32 that in the destination.",
    set_channel_para="The low 40 and the high 24 bits of the word that has, from bit 48, the step "
    "between the rows that a transposing copy out of L0C reads.",
)
_define(
    WordSetting,
    set_loop_size_outtol1="The trips of the loops that repeat a plain copy from GM to L1: the inner "
    "one's, and from bit 21 the outer one's.",
    set_loop1_stride_outtol1="The inner loop's stride in GM, and from bit 40 that in L1.",
    set_loop2_stride_outtol1="The outer loop's stride in GM, and from bit 40 that in L1.",
    set_mte2_nz_para="The `dst_group` of `pto.mte_gm_l1_frac`, in four fields of 16 bits.",
    set_pad_val_outtol1="The bits with which a copy from GM to L1 pads.",
    set_ctrl="Sets the control register, which holds the modes of rounding, saturation and atomics.",
    set_quant_pre="The scale, for all columns, of a copy out of L0C.",
    set_relu_alpha="The slope, as the bits of an f32, that a copy out of L0C gives negative numbers.",
    set_fix_clip_relu="The bits of the largest number that a copy out of L0C gives, if it clips.",
    set_fpc="Where a copy out of L0C finds each column's slope, in units of 64 bytes, and from bit 8 "
    "each column's scale, in units of 128 bytes.",
)
_define(
    Switch,
    set_atomic_none="Makes later stores to GM replace what is there.",
    **{f"set_atomic_{op}": f"Makes atomic stores to GM combine by `{op}`." for op in ATOMIC_OPS},
    **{f"set_atomic_{t}": f"Makes later stores to GM atomic, on {t}." for t in ATOMIC_TYPES[1:]},
)


class SetStoreAtomicCfg(WordSetting, name="pto.set_store_atomic_cfg"):
    """Sets the type and the operation of the scalar unit's atomic stores."""

    mnemonic = "set_st_atomic_cfg"


class SetMovPadVal(WordSetting, name="pto.set_mov_pad_val"):
    """Sets the element with which `pto.copy_gm_to_ubuf` pads."""

    value = Operand((IntegerType, FloatType))

    def verify_form(self) -> None:
        if self.value.type.width not in (8, 16, 32):
            raise self.error(f"pads with a scalar of 8, 16 or 32 bits, not with {self.value.type}")

    def intrinsics(self) -> list[Intrinsic]:
        return [setting(self.mnemonic, own_bits(self.value))]


class Query(Op):
    """Reads a special register."""

    level = Level.VPTO
    removable = True


class GetCtrl(Query, name="pto.get_ctrl"):
    """The control register."""

    result = Result(i64)
    syntax = "attr-dict : type($result)"


class GetVms4Sr(Query, name="pto.get_vms4_sr"):
    """How many records the last `pto.vmrgsort4` has taken from each of its lists."""

    first = Result(i16)
    second = Result(i16)
    third = Result(i16)
    fourth = Result(i16)
    syntax = "attr-dict : type($first), type($second), type($third), type($fourth)"


class BitSet(Op):
    word = Operand(i64)
    bit = Operand(i64)
    result = Result(i64)
    syntax = gives("word bit")
    level = Level.VPTO
    pure = True


class Sbitset0(BitSet, name="pto.sbitset0"):
    """The word with one bit cleared."""


class Sbitset1(BitSet, name="pto.sbitset1"):
    """The word with one bit set."""
