"""Which instructions each op issues, given the memory that it was seen to read and write.

The sequences follow pto-isa's A2/A3 templates, without their mask and stride set-up. An AscendC
call is priced as the PTO op that does the same.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tilec.arch import BLOCK_BYTES, REPEAT_BYTES, Pipe, Space
from tilec.dialects.pto import vpto
from tilec.ir import Op
from tilec.sim.cost import figures
from tilec.sim.cost.figures import Figure
from tilec.sim.memory import Place, Window


class Instruction(NamedTuple):
    figure: Figure
    repeats: float
    #: Whether the library puts a barrier in front of it.
    waits: bool = False


class Access(NamedTuple):
    """The size of what an op read or wrote."""

    space: Space
    rows: int
    columns: int
    element_bytes: int
    is_dense: bool

    @classmethod
    def of(cls, place: Place) -> Access:
        *outer, columns = place.shape or (1,)
        size, rows = place.dtype.itemsize, math.prod(outer)
        start, end = place.extent() if isinstance(place, Window) else (0, 0)
        return cls(place.memory.space, rows, columns, size, end - start <= rows * columns * size)

    @property
    def nbytes(self) -> int:
        return self.rows * self.columns * self.element_bytes

    @property
    def repeats_per_row(self) -> int:
        return math.ceil(self.columns * self.element_bytes / REPEAT_BYTES)

    @property
    def repeats(self) -> int:
        if self.is_dense:
            return math.ceil(self.nbytes / REPEAT_BYTES)
        return self.rows * self.repeats_per_row


#: The instructions of the ops that are not simply `v` and their own name, each over the whole tile.
_SEQUENCES = {
    "neg": "vmuls",
    "log": "vln",
    "subs": "vadds",
    "divs": "vector_dup vdiv",
    "recip": "vector_dup vdiv",
    "expands": "vector_dup",
    "duplicate": "vector_dup",
    "cvt": "vconv",
    "cast": "vconv",
    "round": "vconv",
    "sels": "vsel",
    "select": "vsel",
    "ands": "vector_dup vand",
    "ors": "vector_dup vor",
    "xor": "vor vand vnot vand",
    "xors": "vector_dup vor vector_dup vand vnot vand",
    "rem": "vdiv vconv vmul vsub vmul vector_dup vcmp vadd vsel",
    "rems": "vector_dup vdiv vconv vmuls vsub vmuls vcmp vadds vsel",
    "fmod": "vdiv vconv vmul vsub",
    "fmods": "vector_dup vdiv vconv vmuls vsub",
    "pows": "vabs vln vmuls vexp",
    "expdif": "vsub vexp",
    "pow": "vabs vln vmul vexp vcmp vsel",
    "power": "vabs vln vmul vexp vcmp vsel",
    "sigmoid": "vmuls vexp vadds vector_dup vdiv",
    "sin": "vmuls vconv" + " vmuls vsub" * 3 + " vmul vadds" * 6,
    "cos": "vmuls vconv" + " vmuls vsub" * 3 + " vmul vadds" * 6,
    "gather": "vmuls vgather",
    "gather_mask": "vreducev2",
    "broadcast": "vbrcb vcopy",
    "rowexpand": "vbrcb vcopy",
    "fillpad": "vector_dup",
}
_COPIES = {"mov", "extract", "insert", "concat", "colexpand", "data_copy"}
_FAST_REDUCE_SHAPES = {(64, 128), (32, 256), (16, 512), (8, 1024)}


def _vector(name: str, repeats: float, waits: bool = False) -> Instruction:
    return Instruction(figures.VECTOR.get(name, figures.DEFAULT), repeats, waits)


def instructions(
    op: Op, pipe: Pipe, reads: Sequence[Access], writes: Sequence[Access]
) -> list[Instruction]:
    if isinstance(op, vpto.Instruction):
        # A register instruction. Two slots are one cycle when every instruction finds a partner.
        return [Instruction(Figure(0, 0.5, 0), op.slots)]
    if not reads and not writes:
        return []
    name = op.name.removeprefix("pto.t").removeprefix("asc.")
    if pipe is Pipe.S:
        elements = max(each.rows * each.columns for each in (*reads, *writes))
        return [Instruction(Figure(0, figures.SYNC_CYCLES, 0), elements)]
    if pipe is Pipe.M:
        return [_product(reads, writes[0])] if writes else []
    if pipe is not Pipe.V or name in _COPIES:
        return [_copy(reads, writes)] if writes else []
    return list(_compute(op, name, reads, writes))


def _copy(reads: Sequence[Access], writes: Sequence[Access]) -> Instruction:
    source, destination = (reads or writes)[0].space, writes[0].space
    # What crosses the bus counts, and not the padding that is added to it.
    crossing = reads if source is Space.GM else writes
    slope = figures.cycles_per_byte(source, destination)
    return Instruction(Figure(0, slope, 0), sum(each.nbytes for each in crossing))


def _product(reads: Sequence[Access], result: Access) -> Instruction:
    left = next((each for each in reads if each.space is Space.L0A), result)
    boxes = math.ceil(result.rows / 16) * math.ceil(result.columns / 16)
    depth = math.ceil(left.columns * left.element_bytes / 32)
    return Instruction(
        figures.MATMUL_F32 if left.element_bytes == 4 else figures.MATMUL, boxes * depth
    )


def _compute(
    op: Op, name: str, reads: Sequence[Access], writes: Sequence[Access]
) -> Iterator[Instruction]:
    largest = max((*reads, *writes), key=lambda each: each.nbytes)
    kind = "add" if name.endswith("sum") else "mul" if name.endswith("prod") else name[-3:]
    if name in ("rowsum", "rowmax", "rowmin", "flat_sum"):
        yield from _row_reduction(kind, largest)
    elif name in ("colsum", "colmax", "colmin", "colprod"):
        yield from _column_reduction(kind, largest)
    elif name in ("rowargmax", "rowargmin"):
        yield from _row_search(kind, largest)
    elif name in ("colargmax", "colargmin"):
        step = [_vector(each, 1, waits=True) for each in ("vadds", "vcmp", "vsel", f"v{kind}")]
        yield from step * largest.repeats_per_row * (largest.rows - 1)
    elif name == "rowprod":  # One block at a time.
        blocks = math.ceil(largest.columns * largest.element_bytes / BLOCK_BYTES)
        yield from [_vector("vector_dup", 1), *[_vector("vmul", 1, True)] * blocks] * largest.rows
    elif name == "scatter" and reads:  # A scalar loop reads an index and an element, and writes.
        yield _vector("vector_dup", largest.repeats)
        yield Instruction(
            Figure(0, figures.SYNC_CYCLES, 0), 3 * reads[0].rows * reads[0].columns, True
        )
    elif name.startswith("reduce_"):
        by_row = bool(writes) and writes[0].rows * writes[0].columns == largest.rows
        yield from (_row_reduction if by_row else _column_reduction)(kind, largest)
    elif name in ("mrgsort", "mrg_sort"):
        yield _vector("vmrgsort4", max(1, largest.repeats // 4))
    else:
        name, repeats = name.removeprefix("part"), largest.repeats
        if name[:9] in ("rowexpand", "colexpand") and name[9:]:
            if name.startswith("row"):
                yield _vector("vbrcb", 0)
            name, repeats = name[9:], largest.rows * largest.repeats_per_row
        is_precise = name == "rsqrt" and getattr(op, "tmp", None) is not None
        sequence = "vsqrt vector_dup vdiv" if is_precise else _SEQUENCES.get(name, f"v{name}")
        for number, each in enumerate(sequence.split()):
            yield _vector(each, repeats, waits=number > 0 or op.name.startswith("pto.trowexpand"))


def _row_reduction(kind: str, source: Access) -> Iterator[Instruction]:
    if source.element_bytes == 4 and (source.rows, source.columns) in _FAST_REDUCE_SHAPES:
        repeats = source.repeats
        while repeats * 8 >= source.rows:
            yield _vector(f"vcg{kind}", repeats, waits=repeats < source.repeats)
            repeats //= 8
        return
    # The repeats of each row are first combined into one.
    for step in range(source.repeats_per_row - 1):
        yield _vector(f"v{kind}", source.rows, waits=step > 0)
    yield _vector(f"vc{kind}", source.rows, waits=source.repeats_per_row > 1)


def _row_search(kind: str, source: Access) -> Iterator[Instruction]:
    if source.repeats_per_row == 1:
        yield _vector(f"vc{kind}", source.rows)
        return
    # Row by row: the best of each repeat, its values parted from its indices, and the best of those.
    steps = (f"vc{kind}", source.repeats_per_row), *[("vreducev2", 1)] * 2, (f"vc{kind}", 1)
    yield from [_vector(*step, waits=True) for step in steps] * source.rows


def _column_reduction(kind: str, source: Access) -> Iterator[Instruction]:
    yield _vector("vcopy", source.repeats_per_row)
    for _ in range(source.rows - 1):
        yield _vector(f"v{kind}", source.repeats_per_row, waits=True)
