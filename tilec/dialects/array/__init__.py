"""The `array`, `mem` and `tensor` ops: whole tensors, and the buffers that they come from and go to."""

from tilec.dialects.array.buffers import *
from tilec.dialects.array.combiners import Fold as Fold
from tilec.dialects.array.expressions import given as given
from tilec.dialects.array.expressions import loops as loops
from tilec.dialects.array.expressions import size as size
from tilec.dialects.array.indexing import ArrayOp as ArrayOp
from tilec.dialects.array.indexing import Indexing as Indexing
from tilec.dialects.array.indexing import Precondition as Precondition
from tilec.dialects.array.indexing import axis_of as axis_of
from tilec.dialects.array.indexing import may_be_equal as may_be_equal
from tilec.dialects.array.indexing import rank_of as rank_of
from tilec.dialects.array.moves import *
from tilec.dialects.array.parts import *
from tilec.dialects.array.reductions import *
from tilec.dialects.array.sources import *
