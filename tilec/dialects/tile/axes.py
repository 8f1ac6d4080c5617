"""The compute ops that work along an axis: reductions, scans, broadcasts and the transpose."""

from __future__ import annotations

from typing import ClassVar

from tilec.arch import BLOCK_BYTES, REPEAT_BYTES
from tilec.dialects.tile.compute import Compute
from tilec.dialects.tile.elementwise import Add, Binary, Div, Max, Min, Mul, Sub
from tilec.dialects.tile.types import BufType
from tilec.ir import READ, Attribute, Operand
from tilec.ir.types import FloatType, i32


class AlongAxis(Compute):
    """Combines the elements of each row, or of each column."""

    src = Operand(BufType, READ)
    axis = Attribute(int, -1).also("dim")
    #: The op that combines two elements.
    combine: ClassVar[type[Binary]]

    @property
    def is_last_axis(self) -> bool:
        """Whether it works along each row, and not along each column."""
        return self.axis in (-1, self.src.type.rank - 1)

    def verify_operands(self) -> None:
        self.require_range("axis", self.axis, -self.src.type.rank, self.src.type.rank - 1)


class Collapsing(AlongAxis):
    """An op that removes an axis.

    Its result has rank 1, with an element for each row or column. A source of rank 1 gives one.
    """

    def spans(self) -> dict[str, str]:
        return {"src": "rc", "dst": ".r" if self.is_last_axis else ".c"}

    def verify_operands(self) -> None:
        super().verify_operands()
        source = self.src.type
        wanted = BufType((source.rows if self.is_last_axis else source.cols,), self.element)
        if self.dst.type is not wanted:
            raise self.error(
                f"reduces {source} along axis {self.axis} to {wanted}, "
                f"but {self.dst} is {self.dst.type}"
            )


class Reduce(Collapsing):
    """With `clear = false` the result is combined with what `dst` holds."""

    clear = Attribute(bool, True)

    @property
    def keeps_dst(self) -> bool:
        return not self.clear

    def verify_operands(self) -> None:
        self.require_element(self.src)
        super().verify_operands()


class ReduceSum(Reduce, name="tile.reduce_sum"):
    """dst = the sum of src along `axis`, in no fixed order; with `clear = false`, dst + that."""

    combine = Add


class ReduceMax(Reduce, name="tile.reduce_max"):
    """dst = the maximum of src along `axis`; with `clear = false`, of dst too."""

    combine = Max


class ReduceMin(Reduce, name="tile.reduce_min"):
    """dst = the minimum of src along `axis`; with `clear = false`, of dst too."""

    combine = Min


class ReduceProd(Reduce, name="tile.reduce_prod"):
    """dst = the product of src along `axis`, in no fixed order; with `clear = false`, of dst too."""

    combine = Mul


class Search(Collapsing):
    """An op that finds the position of an extreme, as an i32.

    Of equal elements the first wins, and so does the first NaN. An empty slice gives 0.
    """

    def verify_operands(self) -> None:
        if self.element is not i32:
            raise self.error(f"writes positions as i32, but {self.dst} is {self.dst.type}")
        super().verify_operands()


class ArgMax(Search, name="tile.argmax"):
    """dst = where the maximum of src is along `axis`."""

    combine = Max


class ArgMin(Search, name="tile.argmin"):
    """dst = where the minimum of src is along `axis`."""

    combine = Min


class Scan(AlongAxis):
    """Each element of `dst` combines those of `src` up to it, or with `reverse` from it on, in no
    fixed order. 16-bit floats are combined in f32."""

    reverse = Attribute(bool, False)
    in_place = True

    def spans(self) -> dict[str, str]:
        return {"src": "rc", "dst": "rc"}

    def verify_operands(self) -> None:
        self.require_element(self.src)
        self.require_shape(self.dst, self.src)
        super().verify_operands()


class CumSum(Scan, name="tile.cumsum"):
    """dst = the running sum of src along `axis`."""

    combine = Add


class CumProd(Scan, name="tile.cumprod"):
    """dst = the running product of src along `axis`."""

    combine = Mul


class CumMax(Scan, name="tile.cummax"):
    """dst = the running maximum of src along `axis`."""

    combine = Max


class CumMin(Scan, name="tile.cummin"):
    """dst = the running minimum of src along `axis`."""

    combine = Min


class Transpose(Compute, name="tile.transpose"):
    """dst[j, i] = src[i, j]. A buffer of rank 1 is one row."""

    src = Operand(BufType, READ)

    def spans(self) -> dict[str, str]:
        return {"src": "rc", "dst": "cr"}

    def verify_operands(self) -> None:
        source, result = self.src.type, self.dst.type
        self.require_element(self.src)
        if (source.rows, source.cols) != (result.cols, result.rows):
            raise self.error(f"cannot turn {source} into {result}")


class FlatSum(Compute):
    """A sum into dst[0] alone, which counts the elements of `src` in row-major order."""

    src = Operand(BufType, READ)
    elements = FloatType

    @property
    def written(self) -> int:
        return 1


class ReduceSumExperiment(FlatSum, name="tile.reduce_sum_experiment"):
    """dst[0] = the sum of the first `count` elements of src, by default of all."""

    count = Attribute(int, None)

    @property
    def summed(self) -> int:
        return self.src.type.count if self.count is None else self.count

    def verify_operands(self) -> None:
        self.require_element(self.src)
        self.require_range("count", self.summed, 1, self.src.type.count)


class ReduceSumMaskExperiment(FlatSum, name="tile.reduce_sum_mask_experiment"):
    """dst[0] = the sum of `repeat` runs of `mask` elements of src, which start `stride` blocks of
    32 bytes apart. A run has at most 256 bytes."""

    mask = Attribute(int)
    repeat = Attribute(int, 1)
    stride = Attribute(int, REPEAT_BYTES // BLOCK_BYTES)

    def verify_operands(self) -> None:
        size = self.element.size
        self.require_element(self.src)
        self.require_range("mask", self.mask, 1, REPEAT_BYTES // size)
        self.require_range("repeat", self.repeat, 1, (1 << 16) - 1)
        self.require_range("stride", self.stride, 0, (1 << 16) - 1)
        end = (self.repeat - 1) * self.stride * BLOCK_BYTES // size + self.mask
        if end > self.src.type.count:
            raise self.error(f"is out of bounds: it reads {end} elements of {self.src.type}")


class Broadcast(Compute, name="tile.broadcast"):
    """dst = src, repeated along `axis`. Along axis 1 the source is Mx1 or M, and along axis 0 it
    is 1xN or N. It may also be one element, or have the shape of dst. `axis` may be left out where
    the shapes decide it."""

    src = Operand(BufType, READ)
    axis = Attribute(int, None)

    def spans(self) -> dict[str, str]:
        source, rank = self.src.type, self.dst.type.rank
        if source.rank == 2:
            letters = "".join("." if n == 1 else x for n, x in zip(source.shape, "rc", strict=True))
        elif source.count == 1:
            letters = ".."
        elif self.axis is None and rank == 2:
            raise self.error(f"needs an 'axis' to repeat {source} to {self.dst.type}")
        else:
            letters = ".r" if rank == 2 and self.axis in (-1, 1) else ".c"
        return {"src": letters, "dst": "rc"}

    def _readings(self) -> list[tuple[int, int]]:
        """Each rows x columns that the source could stand for."""
        source, result = self.src.type, self.dst.type
        shapes = {(source.rows, source.cols)}
        if source.rank == 1 and result.rank == 2:
            shapes.add((source.cols, 1))
        allowed = {(1, 1), (result.rows, result.cols)}
        along_rows = self.axis is None or self.axis in (-1, result.rank - 1)
        if along_rows:
            allowed.add((result.rows, 1))
        if self.axis is None or not along_rows:
            allowed.add((1, result.cols))
        return sorted(shapes & allowed)

    @property
    def source_shape(self) -> tuple[int, int]:
        """The source as rows x columns: (1, 1), (M, 1), (1, N) or (M, N). A source of rank 1 is
        one row in memory even where this is (M, 1)."""
        return self._readings()[0]

    def verify_operands(self) -> None:
        source, result = self.src.type, self.dst.type
        self.require_element(self.src)
        if self.axis is not None:
            self.require_range("axis", self.axis, -result.rank, result.rank - 1)
        readings = self._readings()
        if not readings:
            along = "" if self.axis is None else f" along axis {self.axis}"
            raise self.error(f"cannot repeat {source} to {result}{along}")
        if len(readings) > 1:
            raise self.error(f"needs an 'axis': {source} could be a row or a column of {result}")


class BroadcastBinary(Compute):
    """dst = lhs `combine` (rhs repeated along `axis`), with no buffer for the repeated operand.

    `rhs` has rank 1: an element for each row if `axis` is 1, and for each column if it is 0.
    `dst` may be `lhs`.
    """

    lhs = Operand(BufType, READ)
    rhs = Operand(BufType, READ)
    axis = Attribute(int, choices=(0, 1))
    in_place = True
    combine: ClassVar[type[Binary]]

    def spans(self) -> dict[str, str]:
        return {"lhs": "rc", "rhs": ".r" if self.axis == 1 else ".c", "dst": "rc"}

    def verify_operands(self) -> None:
        result = self.dst.type
        self.require_element(self.lhs, self.rhs)
        self.require_shape(self.dst, self.lhs)
        if result.rank != 2 or self.rhs.type.shape != (result.shape[1 - self.axis],):
            raise self.error(f"cannot repeat {self.rhs.type} to {result} along axis {self.axis}")


class BroadcastAdd(BroadcastBinary, name="tile.broadcast_add"):
    """dst[i, j] = lhs[i, j] + rhs[i] if `axis` is 1, or + rhs[j] if it is 0."""

    combine = Add


class BroadcastSub(BroadcastBinary, name="tile.broadcast_sub"):
    """dst[i, j] = lhs[i, j] - rhs[i] if `axis` is 1, or - rhs[j] if it is 0."""

    combine = Sub


class BroadcastMul(BroadcastBinary, name="tile.broadcast_mul"):
    """dst[i, j] = lhs[i, j] * rhs[i] if `axis` is 1, or * rhs[j] if it is 0."""

    combine = Mul


class BroadcastDiv(BroadcastBinary, name="tile.broadcast_div"):
    """dst[i, j] = lhs[i, j] / rhs[i] if `axis` is 1, or / rhs[j] if it is 0."""

    combine = Div
    elements = FloatType
