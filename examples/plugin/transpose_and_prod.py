"""Two array ops that are a definition and a meaning each. Every target compiles them as they are.

tilec check --load examples/plugin/transpose_and_prod.py examples/plugin/transpose_and_prod.mlir
"""

import numpy as np

from tilec.dialects import arith, array
from tilec.ir import IntegersAttribute
from tilec.sim.interpreter import Run, executes


class Transpose(array.Move, name="demo.transpose"):
    """Axis k of the result is axis permutation[k] of the source."""

    permutation = IntegersAttribute()

    def indexing(self) -> array.Indexing:
        loops = array.loops(len(self.permutation))
        return array.Indexing(result=[loops[axis] for axis in self.permutation], operands=[loops])


@executes
def transpose(op: Transpose, run: Run) -> object:
    return np.transpose(run[op.source], op.permutation)


class Prod(array.Reduce, name="demo.prod"):
    """The product along one axis."""

    combiner = array.Fold("prod", identity=1, floats=arith.MulF, integers=arith.MulI)


@executes
def prod(op: Prod, run: Run) -> object:
    values = run[op.source]
    return np.asarray(np.prod(values, op.axis, values.dtype))
