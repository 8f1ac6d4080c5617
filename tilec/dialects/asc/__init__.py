"""The AscendC level: one op for each call of the library, on the buffers of the tile level."""

from tilec.dialects.asc import needs
from tilec.dialects.asc.call import ARITHMETIC, Call, Counted, FLOATS, MAX_REPEAT, WORDS, signless
from tilec.dialects.asc.library import ArithProgression, BilinearInterpolation, Broadcast, Chunked, ChunkedBinary, ChunkedUnary, Consumer, Cos, FlatSum, MAX_RUNS, Power, Reduce, ReduceMax, ReduceMin, ReduceSum, Round, Sigmoid, Sin, Xor
from tilec.dialects.asc.moves import ATOMIC_DTYPES, CopyIn, CopyOut, DataCopy, DataCopyPad, Gather, GatherMask, MAX_COPY_ROWS, MAX_LIST, MrgSort, RECORD_BYTES, Sort32
from tilec.dialects.asc.vector import Abs, Add, Adds, And, Binary, Brcb, CASTS, Cast, Compare, CompareScalar, Comparison, Div, Duplicate, Exp, Ln, Max, Maxs, Min, Mins, Mul, Muls, Or, REPEAT_BLOCKS, Relu, Select, Sqrt, Sub, Unary, WithScalar

__all__ = [
    "ARITHMETIC", "ATOMIC_DTYPES", "CASTS", "FLOATS", "MAX_COPY_ROWS", "MAX_LIST", "MAX_REPEAT",
    "MAX_RUNS", "RECORD_BYTES", "REPEAT_BLOCKS", "WORDS", "Abs", "Add", "Adds", "And",
    "ArithProgression", "BilinearInterpolation", "Binary", "Brcb", "Broadcast", "Call", "Cast",
    "Chunked", "ChunkedBinary", "ChunkedUnary", "Compare", "CompareScalar", "Comparison",
    "Consumer", "CopyIn", "CopyOut", "Cos", "Counted", "DataCopy", "DataCopyPad", "Div",
    "Duplicate", "Exp", "FlatSum", "Gather", "GatherMask", "Ln", "Max", "Maxs", "Min", "Mins",
    "MrgSort", "Mul", "Muls", "Or", "Power", "Reduce", "ReduceMax", "ReduceMin", "ReduceSum",
    "Relu", "Round", "Select", "Sigmoid", "Sin", "Sort32", "Sqrt", "Sub", "Unary", "WithScalar",
    "Xor", "needs", "signless",
]  # fmt: skip
