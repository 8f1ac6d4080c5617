"""Ops that show values or stop a kernel. The simulator reports what they print as warnings."""

from __future__ import annotations

import re
from typing import Any

from tilec.arch import A2A3, Arch, Pipe
from tilec.dialects.module import Level
from tilec.dialects.pto.tiles.base import TileOp
from tilec.dialects.pto.tiles.elements import INTEGERS, Elements
from tilec.dialects.pto.tiles.types import Loc, PartitionType, TileType
from tilec.ir import READ, UPDATE, Attribute, EnumAttribute, Op, Operand, OptionalOperand, typed
from tilec.ir.types import FloatType, IntegerLike, f16, f32

_PRINTABLE = (f16, f32, *INTEGERS.a2a3)
_FORMATS = ("width8_precision4", "width8_precision2", "width10_precision6")
#: One conversion of C's printf: its flags, width and precision, then its length, then its letter.
CONVERSION = re.compile(r"%([-+ #0]*\d{0,3}(?:\.\d{0,3})?)(hh?|ll?|z)?(.?)", re.DOTALL)


class Print(Op, name="pto.print"):
    """Prints a scalar as C's printf does. `format` has at most one conversion."""

    format = Attribute(str)
    scalar = Operand((IntegerLike, FloatType))
    syntax = "ins($format, $scalar : type($scalar))"
    level = Level.PTO

    def verify(self) -> None:
        letters = [letter for *_, letter in CONVERSION.findall(self.format) if letter != "%"]
        allowed = "feEgG" if isinstance(self.scalar.type, FloatType) else "diuxXo"
        if len(letters) > 1 or any(not each or each not in allowed for each in letters):
            raise self.error(f"needs a format with one conversion that fits {self.scalar.type}")


class TPrint(TileOp, name="pto.tprint"):
    """Prints a tile or a window, in a build with `_DEBUG`. A mat or acc tile is first copied to the
    window `staging`."""

    src: Operand[Any] = Operand((TileType, PartitionType), READ)
    staging = OptionalOperand(PartitionType, UPDATE)
    format = EnumAttribute("#pto<print_format {}>", _FORMATS, _FORMATS[0], key="printFormat")
    syntax = f"ins({typed('src', 'staging?')})"
    pipe = Pipe.S
    elements = Elements(_PRINTABLE, _PRINTABLE)

    def verify_types(self, arch: Arch) -> None:
        self.require_elements(arch, *self.operands)
        if not isinstance(self.src.type, TileType):
            self.require_none({"a tile to print, if it has a staging window": self.staging})
        elif self.staging:
            self.require_loc(self.src, Loc.VEC, *[Loc.MAT] * (arch is A2A3), Loc.ACC)
        else:
            self.require_loc(self.src, Loc.VEC)


class Trap(Op, name="pto.trap"):
    """Stops the kernel with an error."""

    syntax = "attr-dict"
