"""The compute ops that move elements: sorts and gathers. They count elements in row-major order."""

from __future__ import annotations

from typing import Any

from tilec.arch import BLOCK_BYTES, MASK_PATTERNS, align_up
from tilec.dialects.tile.buffers import Index, known
from tilec.dialects.tile.compute import Compute
from tilec.dialects.tile.types import BufType
from tilec.ir import READ, Attribute, Operand, OptionalOperand, Value
from tilec.ir.types import FloatType, IntegerLike, IntegerType

#: The hardware sorts groups of this many elements.
SORT_GROUP = 32


class Sorting(Compute):
    """An op whose result has a list of pairs in each row: value, index, value, ..."""

    elements = FloatType

    def verify_operands(self) -> None:
        self.require_element(*self.sources)


class SortValues(Sorting):
    """An op that sorts each row of `src` into that row of `dst`. Its counts are those of one row."""

    src = Operand(BufType, READ)
    n = Attribute(int, None).also("count")

    @property
    def sorted(self) -> int:
        """How many elements of `src` take part."""
        return self.src.type.cols if self.n is None else self.n

    @property
    def keeps_dst(self) -> bool:
        return self.written < self.dst.type.cols

    def spans(self) -> dict[str, str]:
        return {"src": "r.", "dst": "r."}

    def require_room(self, needed: int, what: str) -> None:
        if self.dst.type.rows != self.src.type.rows:
            raise self.error(f"writes a row for each of {self.src.type}, not {self.dst.type}")
        if self.dst.type.cols < needed:
            raise self.error(
                f"needs {needed} elements for {what}, but {self.dst} is {self.dst.type}"
            )

    def verify_operands(self) -> None:
        super().verify_operands()
        self.require_range("n", self.sorted, 1, self.src.type.cols)
        assert isinstance(self.element, FloatType)
        exact, last = 2 << self.element.mantissa_bits, max(self.sorted, self.written // 2) - 1
        if last > exact:
            raise self.error(
                f"writes indices up to {last} as {self.element}, which is exact only up to {exact}; "
                "cast the values to f32 first"
            )


class Sort(SortValues, name="tile.sort"):
    """dst = the first `n` elements of src, by default all, in descending order, each followed by
    its index as a number of the element type. Equal values keep their order. As far as dst has
    room, the list goes on as if src were padded with -inf to a multiple of 32 elements."""

    @property
    def written(self) -> int:
        return min(self.dst.type.cols, 2 * align_up(self.sorted, SORT_GROUP))

    def verify_operands(self) -> None:
        super().verify_operands()
        self.require_room(2 * self.sorted, f"{self.sorted} pairs")


class TopK(SortValues, name="tile.topk"):
    """dst = the first `k` pairs of `tile.sort`. It writes exactly 2k elements of each row. A slice
    with fewer than `k` columns counts as padded with -inf."""

    k = Attribute(int).also("K")

    @property
    def written(self) -> int:
        return 2 * self.k

    def spans(self) -> dict[str, str]:
        return {"src": "rc" if self.n is None else "r.", "dst": "r."}

    def verify_operands(self) -> None:
        super().verify_operands()
        self.require_range("k", self.k, 1, self.sorted)
        self.require_room(self.written, f"{self.k} pairs")


class MergeSort(Sorting, name="tile.merge_sort"):
    """dst = two to four descending lists of pairs, merged. Of equal values, those of an earlier
    list come first."""

    first = Operand(BufType, READ)
    second = Operand(BufType, READ)
    third = OptionalOperand(BufType, READ)
    fourth = OptionalOperand(BufType, READ)

    @property
    def written(self) -> int:
        return sum(source.type.count for source in self.sources)

    def verify_operands(self) -> None:
        super().verify_operands()
        for buffer in (*self.sources, self.dst):
            if buffer.type.rows != 1:
                raise self.error(f"works on one row, but {buffer} is {buffer.type}")
        for source in self.sources:
            if source.type.count % 2:
                raise self.error(f"merges lists of pairs, but {source} is {source.type}")
        if self.fourth is not None and self.third is None:
            raise self.error("has a fourth list but no third")
        self.require_room(self.written, "all its lists")


def _require_u32(op: Compute, buffer: Value[BufType], noun: str) -> None:
    element = buffer.type.element
    if not (isinstance(element, IntegerType) and element.width == 32):
        raise op.error(f"needs {noun} of type ui32 or i32, but {buffer} is {buffer.type}")


class GatherMask(Compute, name="tile.gather_mask"):
    """With a `pattern`, dst = the elements of src that it keeps, packed: `P0101` keeps 0, 2, ...
    and `P1010` 1, 3, ...; `P0001`, `P0010`, `P0100` and `P1000` keep every fourth from 0, 1, 2 and
    3; `P1111` keeps all. With `indices`, dst[i] = src[indices[i]]. The rest of dst is unchanged."""

    src = Operand(BufType, READ)
    indices = OptionalOperand(BufType, READ)
    pattern = Attribute(str, None, choices=MASK_PATTERNS)

    @property
    def written(self) -> int:
        if self.indices is not None:
            return min(self.indices.type.count, self.dst.type.count)
        first, step = MASK_PATTERNS[self.pattern or "P1111"]
        return len(range(first, self.src.type.count, step))

    def verify_operands(self) -> None:
        self.require_element(self.src)
        if (self.indices is None) == (self.pattern is None):
            raise self.error("needs either a 'pattern' or a buffer of indices")
        if self.indices is not None:
            _require_u32(self, self.indices, "indices")
        elif self.written == 0:
            raise self.error(f"keeps no element of {self.src.type}")
        self.require_room(self.written, f"what {self.pattern} keeps")


class Gather(Compute, name="tile.gather"):
    """dst[i] = the element of src that starts at byte base + offsets[i], counted as if src had no
    padding. `base` is a third operand or an attribute, and defaults to 0. It writes as many
    elements as both dst and offsets have."""

    src = Operand(BufType, READ)
    offsets = Operand(BufType, READ)
    base_operand = OptionalOperand(IntegerLike)
    base_attribute = Attribute(int, None, key="base")

    @property
    def base(self) -> Index:
        operand: Value[Any] | None = self.base_operand
        return operand or self.base_attribute or 0

    @property
    def written(self) -> int:
        return min(self.offsets.type.count, self.dst.type.count)

    def verify_operands(self) -> None:
        self.require_element(self.src)
        _require_u32(self, self.offsets, "byte offsets")
        if self.base_operand is not None and self.base_attribute is not None:
            raise self.error("has 'base' both as an operand and as an attribute")
        base, size = known(self.base) or 0, self.element.size
        self.require_range("base", base, 0, (self.src.type.count - 1) * size)
        if base % size:
            raise self.error(f"needs a 'base' that is a multiple of {size} bytes, not {base}")


class BilinearInterpolation(Compute, name="tile.bilinear_interpolation"):
    """Deprecated. For each i < `v` and b < 8, with t = i * `h` + j: the 32-byte block of dst at
    element i * `v_offset` + 16 * b * `block_stride` is the sum over j < `h` of the block of src at
    byte offsets[8t + b], times weights[t], or weights[8t + b] if `mode` is true. Of each 128
    elements, only the first `mask` are written."""

    src = Operand(BufType, READ)
    offsets = Operand(BufType, READ)
    weights = Operand(BufType, READ)
    mask = Attribute(int, 128)
    h = Attribute(int).also("H")
    mode = Attribute(bool, False)
    block_stride = Attribute(int, 1).also("blkStride", "blk_stride")
    v_offset = Attribute(int, 128).also("vOff", "v_off")
    v = Attribute(int).also("V")
    elements = FloatType

    @property
    def keeps_dst(self) -> bool:
        return self.v * self.mask < self.dst.type.count

    def verify_operands(self) -> None:
        self.require_element(self.src, self.weights)
        _require_u32(self, self.offsets, "byte offsets")
        if self.element.size != 2:
            raise self.error(f"works on f16, not {self.element}")
        lanes = BLOCK_BYTES // self.element.size
        self.require_range("mask", self.mask, 1, 8 * lanes)
        self.require_range("h", self.h, 1, 255)
        self.require_range("v", self.v, 1, 255)
        self.require_range("block_stride", self.block_stride, 1, (1 << 16) - 1)
        self.require_range("v_offset", self.v_offset, 8 * lanes, (1 << 16) - 1)
        if self.v_offset % lanes:
            raise self.error(f"needs a 'v_offset' of whole 32-byte blocks, not {self.v_offset}")
        steps = self.h * self.v
        reads = (self.offsets, 8 * steps), (self.weights, 8 * steps if self.mode else steps)
        for buffer, needed in reads:
            if buffer.type.count < needed:
                raise self.error(f"reads {needed} elements of {buffer}, which is {buffer.type}")
        block, lane = divmod(self.mask - 1, lanes)
        last = (self.v - 1) * self.v_offset + block * self.block_stride * lanes + lane
        self.require_room(last + 1, "its blocks")
        self.warn("is deprecated; use 'tile.gather', 'tile.mul' and 'tile.add'")
