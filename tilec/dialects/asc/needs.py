"""The workspace that the library's calls use, in bytes.

A fixed consumer writes what its shape dictates, however long its view is. A chunked one reads the
length of its view and loops, so less space only costs passes.
"""

from __future__ import annotations

from typing import NamedTuple

from tilec.arch import A5, BLOCK_BYTES, REPEAT_BYTES, Arch, align_up
from tilec.ir.types import ScalarType


class Need(NamedTuple):
    #: The least that the library's code works with. Below it, a chunked call divides by zero.
    floor: int = 0
    #: The least that the library promises to work with.
    minimum: int = 0
    #: The size beyond which nothing is gained.
    one_pass: int = 0

    @classmethod
    def fixed(cls, nbytes: int) -> Need:
        return cls(*[align_up(nbytes)] * 3)

    @classmethod
    def chunked(cls, floor: int, minimum: int, one_pass: int) -> Need:
        return cls(floor, minimum, align_up(max(minimum, one_pass)))


def _folded(extent: int) -> int:
    """What is left of an axis after the first step of a tree: the greatest power of two in it."""
    power = 1 << (extent.bit_length() - 1)
    return power // 2 if power == extent > 1 else power


def reduce(
    is_sum: bool, is_last_axis: bool, shape: tuple[int, ...], element: ScalarType, arch: Arch
) -> Need:
    """The workspace of `ReduceSum`, `ReduceMax` or `ReduceMin`.

    The published sizes are those of a2a3. The code for a5 can write more: it folds a row as a tree
    for a maximum too, and ends a fold of columns with a whole register.
    """
    rows, cols = shape
    row_bytes = cols * element.size
    if not is_last_axis:
        least = REPEAT_BYTES if arch is A5 and rows > 2 else 0
        return Need.fixed(max(least, _folded(rows) * align_up(row_bytes)))
    if row_bytes > REPEAT_BYTES and (is_sum or arch is A5):
        # The published size of a sum does not halve a power of two when there is one row.
        kept = _folded(cols) if rows > 1 else 1 << (cols.bit_length() - 1)
        return Need.fixed(rows * kept * element.size)
    if is_sum or row_bytes <= BLOCK_BYTES:
        return Need()
    return Need.fixed(rows * (BLOCK_BYTES if row_bytes < REPEAT_BYTES else REPEAT_BYTES))


def sum_of_runs(repeats: int, element: ScalarType) -> Need:
    """A partial sum for each repeat."""
    return Need.fixed(repeats * element.size)


def flat_sum(count: int, element: ScalarType, arch: Arch) -> Need:
    repeats = -(-count * element.size // REPEAT_BYTES)
    return sum_of_runs(repeats, element) if arch is A5 else Need()


def broadcast(source: tuple[int, ...], rows: int, element: ScalarType, arch: Arch) -> Need:
    """For elements of 2 or 4 bytes, and rows of whole blocks."""
    if arch is A5 or source == (1, 1):
        return Need()
    if source[0] == 1:
        return Need.fixed(BLOCK_BYTES)
    least = BLOCK_BYTES * BLOCK_BYTES // element.size
    return Need.chunked(least, least, BLOCK_BYTES * align_up(rows, 8))


#: By function and element type, on a2a3: the floor, the minimum, and the bytes of one pass per
#: element and besides.
_ELEMENTWISE = {
    ("Sigmoid", "f16"): (32, 256, 2, 0),
    ("Sigmoid", "f32"): (32, 256, 4, 0),
    ("Sin", "f16"): (512, 2048, 16, 0),
    ("Sin", "f32"): (384, 768, 12, 0),
    ("Cos", "f16"): (512, 2048, 16, 0),
    ("Cos", "f32"): (384, 768, 12, 0),
    ("Round", "f16"): (128, 256, 2, 0),
    ("Power", "f16"): (1152, 2048, 28, 256),
    ("Power", "f32"): (768, 1280, 16, 256),
    ("Power", "i32"): (768, 1536, 24, 0),
    ("Xor", "i16"): (64, 256, 2, 0),
    ("Xor", "ui16"): (64, 256, 2, 0),
}


def elementwise(callee: str, count: int, element: ScalarType, arch: Arch) -> Need:
    """The workspace of a function such as `Sigmoid`. On a5 they work in registers, and need none."""
    if arch is A5:
        return Need()
    floor, minimum, per_element, extra = _ELEMENTWISE[callee, element.text]
    return Need.chunked(floor, minimum, per_element * count + extra)
