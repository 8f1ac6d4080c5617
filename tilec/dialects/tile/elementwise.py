"""The compute ops whose result at each position follows from their sources at that position."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from tilec.arch import REPEAT_BYTES, Space
from tilec.dialects.tile.compute import Compute, element_type
from tilec.dialects.tile.types import BufType
from tilec.ir import READ, Attribute, Operand, Value
from tilec.ir.types import FloatType, IntegerType, ScalarType, ui8

PREDICATES = ("eq", "ne", "lt", "le", "gt", "ge")
#: The largest argument that the libraries promise a sine for.
LARGEST_ANGLE = 65504
ROUNDINGS = ("rint", "round", "floor", "ceil", "trunc")


def _buffer_or_scalar() -> Operand[Any]:
    return Operand((BufType, ScalarType), READ)


def mask_type(data: BufType) -> BufType:
    """The buffer that holds one bit for each element of `data`. Each row starts a new byte."""
    return BufType((*data.shape[:-1], -(-data.cols // 8)), ui8)


class Elementwise(Compute):
    """An op whose buffers have one shape, and whose operands all have one element type."""

    in_place = True

    def spans(self) -> dict[str, str]:
        return {field.name: "rc" for field in self.operand_fields[:-1]}

    def verify_operands(self) -> None:
        self.require_element(*self.ins)
        self.require_shape(self.dst, *self.ins)


class Fill(Elementwise, name="tile.fill"):
    """dst = value"""

    value = Operand(ScalarType)


class Iota(Compute, name="tile.iota"):
    """dst[j] = start + j, for one row of integers."""

    start = Operand(IntegerType)

    def spans(self) -> dict[str, str]:
        return {"dst": ".c"}

    def verify_operands(self) -> None:
        self.require_element(self.start)
        if self.dst.type.rows != 1:
            raise self.error(f"writes one row, but {self.dst} is {self.dst.type}")


class Unary(Elementwise):
    src = Operand(BufType, READ)


class Move(Unary):
    """A copy or a cast. Beside UB, it can read sums from L0C, and write a factor to L1."""

    spaces = {"src": (Space.UB, Space.L0C), "dst": (Space.UB, Space.L1)}


class Copy(Move, name="tile.copy"):
    """dst = src"""


class Cast(Move, name="tile.cast"):
    """dst = src, converted. `rounding` is `rint` (ties to even), `round` (ties away from zero),
    `floor`, `ceil` or `trunc`. An integer result saturates, and NaN gives 0."""

    rounding = Attribute(str, "rint", choices=ROUNDINGS)
    in_place = False

    def verify_operands(self) -> None:
        self.require_shape(self.dst, self.src)


class Neg(Unary, name="tile.neg"):
    """dst = -src"""


class Abs(Unary, name="tile.abs"):
    """dst = |src|"""


class Relu(Unary, name="tile.relu"):
    """dst = max(src, 0)"""


class FloatUnary(Unary):
    elements = FloatType


class Exp(FloatUnary, name="tile.exp"):
    """dst = e ** src"""


class Log(FloatUnary, name="tile.log"):
    """dst = the natural logarithm of src"""


class Sqrt(FloatUnary, name="tile.sqrt"):
    """dst = the square root of src"""


class Rsqrt(FloatUnary, name="tile.rsqrt"):
    """dst = 1 / sqrt(src), to the precision of the element type."""


class Sigmoid(FloatUnary, name="tile.sigmoid"):
    """dst = 1 / (1 + exp(-src)), with each step rounded to the element type."""

    in_place = False


class Sin(FloatUnary, name="tile.sin"):
    """dst = sin(src), computed in f32. It is undefined for a finite |src| above 65504."""

    in_place = False


class Cos(FloatUnary, name="tile.cos"):
    """dst = cos(src), computed in f32. It is undefined for a finite |src| above 65504."""

    in_place = False


class Binary(Elementwise):
    """An elementwise op of two operands, of which `rhs` is a buffer or a scalar."""

    lhs = Operand(BufType, READ)
    rhs = _buffer_or_scalar()

    @classmethod
    def identity(cls, element: ScalarType) -> float:
        """For `add`, `mul`, `max` and `min`: the operand that gives the other one back."""
        lowest, highest = -math.inf, math.inf
        if isinstance(element, IntegerType):
            lowest = 0 if element.is_unsigned else -(1 << (element.width - 1))
            highest = lowest + (1 << element.width) - 1
        return {Add: 0, Mul: 1, Max: lowest, Min: highest}[cls]


class Add(Binary, name="tile.add"):
    """dst = lhs + rhs. Integers wrap."""


class Sub(Binary, name="tile.sub"):
    """dst = lhs - rhs. Integers wrap."""


class Mul(Binary, name="tile.mul"):
    """dst = lhs * rhs. Integers wrap."""


class Div(Binary, name="tile.div"):
    """dst = lhs / rhs"""

    elements = FloatType


class Max(Binary, name="tile.max"):
    """dst = the greater of lhs and rhs, or NaN if either is."""


class Min(Binary, name="tile.min"):
    """dst = the lesser of lhs and rhs, or NaN if either is."""


class Shift(Binary):
    """The result is undefined where `rhs` is negative, or not less than the bits of an element."""

    elements = IntegerType


class ShiftLeft(Shift, name="tile.shift_left"):
    """dst = lhs << rhs. The bits that leave are lost, the sign too."""


class ShiftRight(Shift, name="tile.shift_right"):
    """dst = lhs >> rhs, filled with zeros for an unsigned type, and else with the sign."""


class BufferBinary(Elementwise):
    lhs = Operand(BufType, READ)
    rhs = Operand(BufType, READ)


class Pow(BufferBinary, name="tile.pow"):
    """dst = lhs ** rhs, as C's `pow`: a negative base may have a whole exponent, and 0 ** 0 is 1.
    Integers wrap, and a negative integer exponent gives the result rounded toward zero."""

    in_place = False


class Bitwise(BufferBinary):
    elements = IntegerType


class BitwiseAnd(Bitwise, name="tile.bitwise_and"):
    """dst = lhs & rhs"""


class BitwiseOr(Bitwise, name="tile.bitwise_or"):
    """dst = lhs | rhs"""


class BitwiseXor(Bitwise, name="tile.bitwise_xor"):
    """dst = lhs ^ rhs"""

    in_place = False


class Counted(Unary):
    """An op on the first `count` elements, by default all. The rest of `dst` is unchanged."""

    count = Attribute(int, None)

    @property
    def written(self) -> int:
        return self.dst.type.count if self.count is None else self.count

    def spans(self) -> dict[str, str]:
        return super().spans() if self.count is None else {}

    def verify_operands(self) -> None:
        super().verify_operands()
        self.require_range("count", self.written, 1, self.dst.type.count)


class Clamp(Counted, name="tile.clamp"):
    """dst = min(max(src, low), high), on the first `count` elements."""

    low = Operand(ScalarType)
    high = Operand(ScalarType)


class ClampMax(Counted, name="tile.clamp_max"):
    """dst = min(src, bound), on the first `count` elements."""

    bound = Operand(ScalarType)


class ClampMin(Counted, name="tile.clamp_min"):
    """dst = max(src, bound), on the first `count` elements."""

    bound = Operand(ScalarType)


class Round(Counted, name="tile.round"):
    """dst = the whole number nearest to src, with ties to even, on the first `count` elements."""

    elements = FloatType
    in_place = False


def _require_mask(op: Compute, mask: Value[BufType], data: Value[BufType]) -> None:
    given, wanted = mask.type, mask_type(data.type)
    if (given.rows, given.cols, given.element) != (wanted.rows, wanted.cols, ui8):
        raise op.error(f"needs the mask of {data.type} to be {wanted}, but {mask} is {given}")


class Compare(Compute, name="tile.compare"):
    """Bit j of row i of dst = lhs[i, j] `predicate` rhs[i, j], lowest bit first. `rhs` may be a
    scalar. Only `ne` holds for NaN. The spare bits of a row's last byte are 0."""

    lhs = Operand(BufType, READ)
    rhs = _buffer_or_scalar()
    predicate = Attribute(str, choices=PREDICATES)

    def spans(self) -> dict[str, str]:
        return {"lhs": "rc", "rhs": "rc", "dst": "rm"}

    def verify_operands(self) -> None:
        if element_type(self.rhs) is not self.lhs.type.element:
            raise self.error(f"cannot compare {self.lhs.type} with {self.rhs.type}")
        self.require_shape(self.lhs, self.rhs)
        _require_mask(self, self.dst, self.lhs)


class Select(Compute, name="tile.select"):
    """dst = on_true where the mask's bit is set, and else on_false, which may be a scalar. The
    mask is laid out as `tile.compare` writes it. `mode` is optional, and names AscendC's mode,
    which must suit on_false. `VSEL_CMPMASK_SPR` starts its mask again every 256 bytes, so it takes
    only one row of at most that length."""

    _MODES: ClassVar = ("VSEL_TENSOR_SCALAR_MODE", "VSEL_TENSOR_TENSOR_MODE")
    _ONE_REPEAT: ClassVar = "VSEL_CMPMASK_SPR"
    mask = Operand(BufType, READ)
    on_true = Operand(BufType, READ)
    on_false = _buffer_or_scalar()
    mode = Attribute(str, None, choices=(*_MODES, _ONE_REPEAT))
    in_place = True

    def spans(self) -> dict[str, str]:
        return {"mask": "rm", "on_true": "rc", "on_false": "rc", "dst": "rc"}

    def verify_operands(self) -> None:
        self.require_element(self.on_true, self.on_false)
        self.require_shape(self.dst, self.on_true, self.on_false)
        _require_mask(self, self.mask, self.dst)
        if self.mode == self._ONE_REPEAT:
            if self.dst.type.rows > 1 or self.dst.type.row_bytes > REPEAT_BYTES:
                raise self.error(
                    f"takes one row of at most {REPEAT_BYTES} bytes in mode {self.mode}, not "
                    f"{self.dst.type}; leave 'mode' out, and give each element its own bit"
                )
        elif self.mode not in (None, self._MODES[isinstance(self.on_false.type, BufType)]):
            raise self.error(f"cannot select from {self.on_false.type} in mode {self.mode}")
