"""The one op of MLIR's `cf` dialect that structured programs use."""

from __future__ import annotations

from tilec.ir import Attribute, Op, Operand
from tilec.ir.types import i1


class Assert(Op, name="cf.assert"):
    """Stops the program with a message, unless the condition holds."""

    condition = Operand(i1)
    msg = Attribute(str)
    syntax = "$condition, $msg attr-dict"
