"""The calls that are several instructions. Most take a workspace, which they leave undefined."""

from __future__ import annotations

from collections.abc import Collection
from typing import ClassVar

from tilec.arch import A2A3, A5, BLOCK_BYTES, REPEAT_BYTES, Arch, Space, align_up
from tilec.dialects import tile
from tilec.dialects.arith import constant_value
from tilec.dialects.asc import needs
from tilec.dialects.asc.call import (
    ARITHMETIC,
    BYTES,
    FLOATS,
    MAX_REPEAT,
    Call,
    Counted,
    require_one_row,
)
from tilec.dialects.asc.needs import Need
from tilec.dialects.asc.vector import REPEAT_BLOCKS
from tilec.dialects.func import Func
from tilec.dialects.module import arch_of
from tilec.dialects.tile import BufType, geometry
from tilec.ir import READ, SCRATCH, Attribute, IntegersAttribute, Op, Operand, OptionalOperand
from tilec.ir.types import ScalarType, f16, f32, i16, i32, i64, signless, ui16, ui32

#: The most runs that `ReduceSum` adds up.
MAX_RUNS = 4095
#: The longest axis of a `Broadcast` on a5, and the largest value of any 16-bit argument.
MAX_EXTENT = (1 << 16) - 1


def end_of_buffers(scope: Op) -> int:
    """Where the last UB buffer with an address ends. The kernel reserves UB up to there."""
    placed = (
        each
        for each in scope.find(tile.Alloc)
        if each.addr is not None and each.result.type.space is Space.UB
    )
    return max(((each.addr or 0) + each.result.type.nbytes for each in placed), default=0)


def _tmp() -> OptionalOperand[BufType]:
    return OptionalOperand(BufType, SCRATCH)


class Consumer(Call):
    """A call with a workspace, `tmp`. It is left out where the call needs none."""

    tmp: OptionalOperand[BufType]
    auxiliary: ClassVar[Collection[str]] = ("tmp",)

    def need(self, arch: Arch) -> Need:
        raise NotImplementedError

    @property
    def tmp_bytes(self) -> int:
        is_usable = self.tmp is not None and geometry(self.tmp).is_dense
        return self.tmp.type.count * self.tmp.type.element.size if self.tmp and is_usable else 0

    def verify(self) -> None:
        super().verify()
        if self.tmp_bytes < (floor := self.need(arch_of(self)).floor):
            raise self.error(f"needs {floor} bytes of workspace, but has {self.tmp_bytes}")


class ArithProgression(Counted, name="asc.arith_progression"):
    """dst[i] = first + i * step. The rest of the last block is overwritten.

    The library writes the first block from the scalar pipe, without waiting for the vector pipe, so
    this op stands for that wait and then the call.
    """

    first = Operand(ScalarType)
    step = Operand(ScalarType)
    dtypes = ARITHMETIC
    a5_dtypes = (i64,)
    reinterprets = True

    def verify_arguments(self) -> None:
        super().verify_arguments()
        if (step := constant_value(self.step) or 0) < 0:
            raise self.error(f"cannot count down, but its step is {step}")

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
    a5_dtypes = (i16, ui16, ui32, *BYTES)
    reinterprets = True

    def uses_library_scratch(self) -> bool:
        return True


class Xor(ChunkedBinary, name="asc.xor"):
    """dst[i] = lhs[i] ^ rhs[i]"""

    dtypes = (i16, ui16)
    reinterprets = True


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

    dtypes = (f32,)
    a5_dtypes = (i32, ui32)

    @staticmethod
    def most_rows(cols: int, arch: Arch) -> int:
        """The most rows that one call sums correctly, or more than UB holds.

        On a2a3 the library takes rows of one block 2040 at a time, but from the second such group on
        it reads and writes the first group again.
        """
        is_limited = arch is A2A3 and cols * f32.size <= BLOCK_BYTES
        return 2 * MAX_REPEAT * REPEAT_BLOCKS - 1 if is_limited else MAX_EXTENT

    def verify_arguments(self) -> None:
        super().verify_arguments()
        rows, cols = self.shape
        if self.axis == 1 and rows > (most := self.most_rows(cols, arch_of(self))):
            raise self.error(f"sums at most {most} rows of {cols} elements in a call, not {rows}")


class ReduceMax(Reduce, name="asc.reduce_max"):
    """dst = the maxima along one axis of src."""

    a5_dtypes = (i16, ui16, i32, ui32)


class ReduceMin(Reduce, name="asc.reduce_min"):
    """dst = the minima along one axis of src."""

    a5_dtypes = ReduceMax.a5_dtypes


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
            self.require_range("stride", self.stride, 0, MAX_EXTENT)


class Broadcast(Consumer, name="asc.broadcast"):
    """dst = src, repeated from `src_shape` to `shape`. Both are dense, and a row of dst is a whole
    number of blocks. The source is a column, a row or one element."""

    src = Operand(BufType, READ)
    tmp = _tmp()
    shape = IntegersAttribute()
    src_shape = IntegersAttribute()
    a5_dtypes = BYTES

    @property
    def axis(self) -> int:
        return int(self.src_shape[1] == 1)

    def extents(self) -> dict[str, int]:
        shapes = {"dst": self.shape, "src": self.src_shape}
        return {name: rows * cols * self.element.size for name, (rows, cols) in shapes.items()}

    def need(self, arch: Arch) -> Need:
        return needs.broadcast(self.src_shape, self.shape[0], self.element, arch)

    @property
    def stack_bytes(self) -> int:
        """On a5, for rows under 128 bytes, the library keeps a table of indices just above the
        kernel's buffers. This is the size of that table, or 0."""
        size, row_bytes = self.element.size, self.shape[1] * self.element.size
        is_direct = self.src_shape in ((1, 1), self.shape) or 2 * row_bytes >= REPEAT_BYTES
        if arch_of(self) is not A5 or is_direct:
            return 0
        if self.axis == 0:
            return REPEAT_BYTES
        return 2 * REPEAT_BYTES if size == 1 else REPEAT_BYTES * (row_bytes > BLOCK_BYTES)

    def overrun(self) -> str | None:
        if not self.stack_bytes or (kernel := self.enclosing(Func)) is None:
            return None
        free = A5.memories[Space.UB].safe_size - end_of_buffers(kernel)
        if free >= self.stack_bytes:
            return None
        return f"needs {self.stack_bytes} free bytes above the kernel's buffers, but has {free}"

    def verify_arguments(self) -> None:
        _require_shape(self, "shape", self.shape)
        rows, cols = self.shape
        _require_whole_blocks(self, cols)
        if self.src_shape != (1, 1):
            self.require_range("shape", cols, 1, MAX_EXTENT)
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

    @property
    def weights_read(self) -> int:
        return (REPEAT_BLOCKS if self.mode else 1) * self.h * self.v

    def extents(self) -> dict[str, int]:
        size, steps = self.element.size, self.h * self.v
        blocks, rest = divmod(self.mask * size - 1, BLOCK_BYTES)
        last = (self.v - 1) * self.v_offset * size + blocks * self.block_stride * BLOCK_BYTES + rest
        return {
            "dst": last + 1,
            "src": self.src.type.count * size,
            "offsets": REPEAT_BLOCKS * steps * ui32.size,
            "weights": self.weights_read * size,
        }

    def keeps_dst(self) -> bool:
        return self.v * self.mask < self.dst.type.count

    def need(self, arch: Arch) -> Need:
        return interpolation_need(self, arch)

    def verify_arguments(self) -> None:
        lanes = REPEAT_BYTES // self.element.size
        for buffer in self.dst, self.src, self.offsets, self.weights:
            require_one_row(self, buffer)
        self.require_range("mask", self.mask, 1, lanes)
        self.require_range("h", self.h, 1, MAX_REPEAT)
        self.require_range("v", self.v, 1, MAX_REPEAT)
        self.require_range("block_stride", self.block_stride, 1, MAX_EXTENT)
        self.require_range("v_offset", self.v_offset, lanes, MAX_EXTENT - 1)
        if self.v_offset * self.element.size % BLOCK_BYTES:
            raise self.error(f"needs a 'v_offset' of whole 32-byte blocks, not {self.v_offset}")
        if limit := interpolation_limit(self, arch_of(self)):
            raise self.error(f"is past a limit of the library: {limit}")


Interpolation = BilinearInterpolation | tile.BilinearInterpolation


def interpolation_need(op: Interpolation, arch: Arch) -> Need:
    """The published size is a block for each element of the source and of the weights. The code
    writes a repeat for each step and a block for each weight that it reads, which can be more."""
    steps = op.h * op.v
    weights = align_up(REPEAT_BLOCKS * steps if op.mode else steps, REPEAT_BLOCKS)
    blocks = max(op.src.type.count + op.weights.type.count, REPEAT_BLOCKS * steps + weights)
    return Need() if arch is A5 else Need.fixed(blocks * BLOCK_BYTES)


def interpolation_limit(op: Interpolation, arch: Arch) -> str:
    """The limit that an interpolation passes, if any. On a2a3 the library works out several repeat
    counts and strides from the arguments, and keeps each in a byte."""
    lanes = BLOCK_BYTES // f16.size
    step, blocks = op.v_offset // lanes, range(-(-op.mask // lanes))
    written = {i * step + block * op.block_stride for i in range(op.v) for block in blocks}
    if len(written) < op.v * len(blocks):
        return "'v_offset' and 'block_stride' must not lead to one block twice"
    limits = {"'h' times 'v'": (op.h * op.v, MAX_REPEAT)}
    if op.v > 1:
        limits["with several 'v', 'h'"] = op.h, MAX_REPEAT // REPEAT_BLOCKS
        limits["'v_offset'"] = op.v_offset, MAX_REPEAT * lanes
    for what, (number, most) in limits.items():
        if number > most and arch is A2A3:
            return f"{what} is at most {most}, not {number}"
    return ""
