"""A plugin with one op, its meaning, and a pass that lowers it.

tilec-opt --load examples/plugin/square.py --lower-square examples/plugin/square.mlir
"""

from tilec.dialects import arith
from tilec.dialects.func import Func
from tilec.ir import Builder, Operand, OpTable, Pattern, Result, Value, function_pass, rewrite
from tilec.sim.interpreter import Run, executes


class Square(arith.Elementwise, name="demo.square"):
    """source * source"""

    source = Operand(arith.FLOATS)
    result = Result(arith.FLOATS, like="source")
    syntax = "$source attr-dict : type($result)"


@executes
def square(op: Square, run: Run) -> object:
    return run[op.source] * run[op.source]


patterns: OpTable[Pattern] = OpTable()


@patterns
def multiply(op: Square) -> Value:
    """square(x)  ->  x * x"""
    return Builder.before(op).value(arith.MulF(op.source, op.source))


@function_pass("lower-square")
def lower_square(function: Func) -> None:
    """Replaces each demo.square by a product."""
    rewrite(function, patterns)
