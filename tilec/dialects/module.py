"""The attributes that say what a module is compiled for, and how its kernels are launched."""

from __future__ import annotations

from enum import StrEnum

from tilec.arch import A2A3, A5, ARCHES, Arch
from tilec.ir import Attribute, FlagAttribute, IntegersAttribute, Module, Op, dialect_attribute
from tilec.ir.dense import DenseAttribute
from tilec.ir.fields import AttributeField

TARGETS = ("pto", "ascendc", "triton")

TARGET = dialect_attribute("tile.target", Attribute(str, None, choices=TARGETS))
ARCH = dialect_attribute("pto.target_arch", Attribute(str, None, choices=ARCHES))
#: On a function: how many blocks run it.
BLOCKS = dialect_attribute("tile.blocks", Attribute(int, 1))
#: On a function that keeps its name in C++: whether a host launches it, or other device code calls it.
LINKAGE = dialect_attribute("tile.linkage", Attribute(str, None, choices=("entry", "device")))
#: On a function: how `array-to-tile` cut it, with one dictionary for each version that it made.
TILING = dialect_attribute("tile.tiling", Attribute(tuple, ()))
#: On a loop: its body holds two trips, each with buffers of its own.
DOUBLE_BUFFERED = dialect_attribute("tile.double_buffered", FlagAttribute())
#: On a buffer argument that a pass added, whose contents mean nothing before or after the kernel:
#: its shape. An extent of -1 is held by an argument.
SCRATCH_SHAPE = dialect_attribute("tile.scratch", IntegersAttribute(()))
#: On a scratch argument of rank 1: it holds that many elements for each block.
PER_BLOCK = dialect_attribute("tile.per_block", FlagAttribute())
#: On a scratch argument: the chip's control block for flags between cores, from `rtGetC2cCtrlAddr`.
FFTS = dialect_attribute("tile.ffts", FlagAttribute())
#: On a scratch argument that stands for a result of the function as written: which one.
RESULT = dialect_attribute("tile.result", Attribute(int, None))
#: On an index argument that a pass added: the pairs (buffer argument, axis), one after the other,
#: whose extent it holds.
EXTENT_OF = dialect_attribute("tile.extent_of", IntegersAttribute(()))
#: On such an argument, if only scratch buffers have its extent: a list of one formula, which says how
#: the caller works it out. See `tilec.dialects.formulas`.
FORMULA = dialect_attribute("tile.formula", Attribute(tuple, None))
#: On a scratch argument that the kernel only reads: the constant that the caller must put into it.
TABLE = dialect_attribute("tile.table", DenseAttribute(None))
#: On an index argument that a pass added: the buffer argument and the axis whose stride it holds.
STRIDE_OF = dialect_attribute("tile.stride_of", IntegersAttribute(()))
#: On an argument: a number that divides the integer's value, or the pointer's byte address.
ALIGNMENT = dialect_attribute("tile.align", Attribute(int, 1))


class Level(StrEnum):
    """The levels of the IR. Within one route, an earlier level lowers to a later one."""

    ARRAY = "array"
    BLOCK = "block"
    TILE = "tile"
    ASC = "asc"
    PTO = "pto.t*"
    VMI = "pto.vmi"
    VPTO = "VPTO"
    #: Of a module, never of an op: it has `pto.t*` ops beside those of the two vector levels.
    MIXED = "mixed pto.t* and vector"
    #: The same for `tile` ops.
    MIXED_TILE = "mixed tile and vector"


def _setting(op: Op, attribute: AttributeField[str | None]) -> str | None:
    module = op.enclosing(Module)
    while module is not None:
        if value := attribute.get(module.attrs):
            return value
        module = module.parent_op.enclosing(Module) if module.parent_op else None
    return None


def modules_in(module: Module) -> list[Module]:
    """`module`, and those that are nested in it."""
    nested = (op for op in module.body if isinstance(op, Module))
    return [module, *(each for op in nested for each in modules_in(op))]


def target_of(op: Op) -> str:
    return _setting(op, TARGET) or "pto"


def arch_of(op: Op) -> Arch:
    """The module's arch. Without one it is a2a3, or a5 for vector ops and what contains them."""
    if name := _setting(op, ARCH):
        return ARCHES[name]
    return A5 if levels_in(op) & {Level.VMI, Level.VPTO} else A2A3


def levels_in(op: Op) -> set[Level]:
    return {Level(level) for level in {each.level for each in op.walk()} if level}
