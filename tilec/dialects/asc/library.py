"""The calls that are several instructions. Most take a workspace, which they leave undefined."""

from __future__ import annotations

from collections.abc import Collection
from typing import ClassVar

from tilec.arch import A5, BLOCK_BYTES, REPEAT_BYTES, Arch, align_up
from tilec.dialects.asc import needs
from tilec.dialects.asc.call import (
    ARITHMETIC,
    FLOATS,
    MAX_REPEAT,
    Call,
    Counted,
    require_one_row,
)
from tilec.dialects.asc.needs import Need
from tilec.dialects.asc.vector import REPEAT_BLOCKS
from tilec.dialects.module import arch_of
from tilec.dialects.tile import BufType, geometry
from tilec.ir import READ, SCRATCH, Attribute, IntegersAttribute, Operand, OptionalOperand
from tilec.ir.types import ScalarType, f16, f32, i8, i16, i32, signless, ui8, ui16, ui32

#: The most runs that `ReduceSum` adds up.
MAX_RUNS = 4095


def _tmp() -> OptionalOperand[BufType]:
    return OptionalOperand(BufType, SCRATCH)


class Consumer(Call):
    """A call with a workspace, `tmp`. It is left out where the call needs none."""

    tmp: OptionalOperand[BufType]
    auxiliary: ClassVar[Collection[str]] = ("tmp",)
    #: The element types that only a5 takes.
    a5_dtypes: ClassVar[Collection[ScalarType]] = ()

    @classmethod
    def dtypes_on(cls, arch: Arch) -> list[ScalarType]:
        return [each for each in cls.dtypes if arch is A5 or each not in cls.a5_dtypes]

    def need(self, arch: Arch) -> Need:
        raise NotImplementedError

    @property
    def tmp_bytes(self) -> int:
        is_usable = self.tmp is not None and geometry(self.tmp).is_dense
        return self.tmp.type.count * self.tmp.type.element.size if self.tmp and is_usable else 0

    def verify(self) -> None:
        super().verify()
        arch = arch_of(self)
        if signless(self.element) not in self.dtypes_on(arch):
            raise self.error(f"takes {self.element} only on a5")
        if self.tmp_bytes < (floor := self.need(arch).floor):
            raise self.error(f"needs {floor} bytes of workspace, but has {self.tmp_bytes}")


class ArithProgression(Counted, name="asc.arith_progression"):
    """dst[i] = first + i * step. The rest of the last block is overwritten.

    The library writes the first block from the scalar pipe, without waiting for the vector pipe, so
    this op stands for that wait and then the call.
    """

    first = Operand(ScalarType)
    step = Operand(ScalarType)
    dtypes = ARITHMETIC
    reinterprets = True

    def extents(self) -> dict[str, int]:
        return {"dst": align_up(self.count * self.element.size)}


class Chunked(Consumer, Counted):
    """An elementwise function that works through as many elements at a time as `tmp` allows."""

    def need(self, arch: Arch) -> Need:
        return needs.elementwise(self.callee, self.count, signless(self.element), arch)


class ChunkedUnary(Chunked):
    src = Operand(BufType, READ)
    tmp = _tmp()


class Sigmoid(ChunkedUnary, name="asc.sigmoid"):
    """dst[i] = 1 / (1 + exp(-src[i])), with each step rounded."""


class Sin(ChunkedUnary, name="asc.sin"):
    """dst[i] = sin(src[i])"""


class Cos(ChunkedUnary, name="asc.cos"):
    """dst[i] = cos(src[i])"""


class Round(ChunkedUnary, name="asc.round"):
    """dst[i] = the whole number nearest to src[i], with ties to even."""

    dtypes = (f16,)
    in_place = True


class ChunkedBinary(Chunked):
    lhs = Operand(BufType, READ)
    rhs = Operand(BufType, READ)
    tmp = _tmp()


class Power(ChunkedBinary, name="asc.power"):
    """dst[i] = lhs[i] ** rhs[i]"""

    dtypes = (*FLOATS, i32)

    def uses_library_scratch(self) -> bool:
        return True


class Xor(ChunkedBinary, name="asc.xor"):
    """dst[i] = lhs[i] ^ rhs[i]"""

    dtypes = (i16, ui16)


def _require_shape(op: Call, key: str, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or min(shape) < 1:
        raise op.error(f"needs two positive extents in '{key}', not {list(shape)}")


def _require_whole_blocks(op: Call, cols: int) -> None:
    if cols * op.element.size % BLOCK_BYTES:
        raise op.error(f"needs rows of whole blocks, not of {cols} elements")


class Reduce(Consumer):
    """The source has `shape`, with its rows padded to 32 bytes. The `pattern` AR gives a result for
    each row, and RA one for each column. The rest of the result's last block is overwritten.

    On a5 a row must be whole blocks. The library would take any other source to have no padding, and
    would overwrite it.
    """

    src = Operand(BufType, READ)
    tmp = _tmp()
    shape = IntegersAttribute()
    pattern = Attribute(str, choices=("AR", "RA"))

    @property
    def axis(self) -> int:
        return self.pattern.index("R")

    def extents(self) -> dict[str, int]:
        (rows, cols), size = self.shape, self.element.size
        return {
            "dst": align_up(self.shape[1 - self.axis] * size),
            "src": rows * align_up(cols * size),
        }

    def need(self, arch: Arch) -> Need:
        is_sum = isinstance(self, ReduceSum)
        return needs.reduce(is_sum, self.axis == 1, self.shape, self.element, arch)

    def verify_arguments(self) -> None:
        _require_shape(self, "shape", self.shape)
        if arch_of(self) is A5:
            _require_whole_blocks(self, self.shape[1])


class ReduceSum(Reduce, name="asc.reduce_sum"):
    """dst = the sums along one axis of src."""

    dtypes = (f32, i32, ui32)
    a5_dtypes = (i32, ui32)


class ReduceMax(Reduce, name="asc.reduce_max"):
    """dst = the maxima along one axis of src."""


class ReduceMin(Reduce, name="asc.reduce_min"):
    """dst = the minima along one axis of src."""


class FlatSum(Consumer, Counted, name="asc.flat_sum"):
    """dst[0] = the sum of `count` elements of src. With `repeat`, it is the sum of that many runs
    of `count` elements, at most 256 bytes each, which start `stride` blocks apart."""

    src = Operand(BufType, READ)
    tmp = _tmp()
    repeat = Attribute(int, None)
    stride = Attribute(int, REPEAT_BLOCKS)

    @property
    def callee(self) -> str:
        return "ReduceSum"

    def extents(self) -> dict[str, int]:
        size, last_run = self.element.size, ((self.repeat or 1) - 1) * self.stride * BLOCK_BYTES
        return {"dst": size, "src": last_run + self.count * size}

    def need(self, arch: Arch) -> Need:
        if self.repeat is None:
            return needs.flat_sum(self.count, self.element, arch)
        return needs.sum_of_runs(self.repeat, self.element)

    def verify_arguments(self) -> None:
        super().verify_arguments()
        if self.repeat is not None:
            self.require_range("count", self.count, 1, REPEAT_BYTES // self.element.size)
            self.require_range("repeat", self.repeat, 1, MAX_RUNS)
            self.require_range("stride", self.stride, 0, (1 << 16) - 1)


class Broadcast(Consumer, name="asc.broadcast"):
    """dst = src, repeated from `src_shape` to `shape`. Both are dense, and a row of dst is a whole
    number of blocks. The source is a column, a row or one element."""

    src = Operand(BufType, READ)
    tmp = _tmp()
    shape = IntegersAttribute()
    src_shape = IntegersAttribute()
    dtypes = (i8, ui8, *FLOATS)
    a5_dtypes = (i8, ui8)

    @property
    def axis(self) -> int:
        return int(self.src_shape[1] == 1)

    def extents(self) -> dict[str, int]:
        shapes = {"dst": self.shape, "src": self.src_shape}
        return {name: rows * cols * self.element.size for name, (rows, cols) in shapes.items()}

    def need(self, arch: Arch) -> Need:
        return needs.broadcast(self.src_shape, self.shape[0], self.element, arch)

    def verify_arguments(self) -> None:
        _require_shape(self, "shape", self.shape)
        rows, cols = self.shape
        _require_whole_blocks(self, cols)
        if self.src_shape != (1, 1):
            self.require_range("shape", cols, 1, (1 << 16) - 1)
        if self.src_shape not in ((1, 1), (rows, 1), (1, cols)):
            raise self.error(f"cannot repeat {list(self.src_shape)} to {list(self.shape)}")


class BilinearInterpolation(Consumer, name="asc.bilinear_interpolation"):
    """As `tile.bilinear_interpolation`, on buffers of one row."""

    src = Operand(BufType, READ)
    offsets = Operand(BufType, READ)
    weights = Operand(BufType, READ)
    tmp = _tmp()
    mask = Attribute(int)
    h = Attribute(int)
    mode = Attribute(bool)
    block_stride = Attribute(int)
    v_offset = Attribute(int)
    v = Attribute(int)
    dtypes = (f16,)
    auxiliary = ("offsets", "tmp")

    def extents(self) -> dict[str, int]:
        size, steps = self.element.size, self.h * self.v
        blocks, rest = divmod(self.mask * size - 1, BLOCK_BYTES)
        last = (self.v - 1) * self.v_offset * size + blocks * self.block_stride * BLOCK_BYTES + rest
        return {
            "dst": last + 1,
            "src": self.src.type.count * size,
            "offsets": REPEAT_BLOCKS * steps * ui32.size,
            "weights": (REPEAT_BLOCKS if self.mode else 1) * steps * size,
        }

    def keeps_dst(self) -> bool:
        return self.v * self.mask < self.dst.type.count

    def need(self, arch: Arch) -> Need:
        return needs.bilinear(self.src.type.count, self.weights.type.count, arch)

    def verify_arguments(self) -> None:
        lanes = REPEAT_BYTES // self.element.size
        for buffer in self.dst, self.src, self.offsets, self.weights:
            require_one_row(self, buffer)
        self.require_range("mask", self.mask, 1, lanes)
        self.require_range("h", self.h, 1, MAX_REPEAT)
        self.require_range("v", self.v, 1, MAX_REPEAT)
        self.require_range("block_stride", self.block_stride, 1, (1 << 16) - 1)
        self.require_range("v_offset", self.v_offset, lanes, (1 << 16) - 1)
