"""Which instructions each op issues, given the memory that it was seen to read and write.

The sequences follow pto-isa's A2/A3 templates, without their mask and stride set-up. An AscendC
call is priced as the PTO op that does the same.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tilec.arch import BLOCK_BYTES, REPEAT_BYTES, Pipe, Space
from tilec.dialects import asc
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto import vpto
from tilec.ir import Op, OpTable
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


#: The instructions of each AscendC call on the vector unit that is not one instruction of its name.
_ASCENDC = {
    "shift_left": "vshl",
    "shift_right": "vshr",
    "duplicate": "vector_dup",
    "cast": "vconv",
    "round": "vconv",
    "select": "vsel",
    "compare": "vcmp",
    "compare_scalar": "vcmp",
    "xor": "vor vand vnot vand",
    "power": "vabs vln vmul vexp vcmp vsel",
    "sigmoid": "vmuls vexp vadds vector_dup vdiv",
    "sin": "vmuls vconv" + " vmuls vsub" * 3 + " vmul vadds" * 6,
    "cos": "vmuls vconv" + " vmuls vsub" * 3 + " vmul vadds" * 6,
    "gather": "vmuls vgather",
    "gather_mask": "vreducev2",
    "broadcast": "vbrcb vcopy",
    "arith_progression": "vci",
    "bilinear_interpolation": "vbi",
    "sort32": "vbitsort",
    "mrg_sort": "vmrgsort4",
    "flat_sum": "vadd",
    "reduce_sum": "vadd",
    "reduce_max": "vmax",
    "reduce_min": "vmin",
}
_NO_COST = "has no cost in the model"


class Traffic(NamedTuple):
    """All that one execution of an op read and wrote."""

    reads: Sequence[Access]
    writes: Sequence[Access]

    @property
    def largest(self) -> Access:
        return max((*self.reads, *self.writes), key=lambda each: each.nbytes)


#: The instructions of an op on the vector unit, by its family.
recipes: OpTable[Callable[[Any, Traffic], Iterable[Instruction]]] = OpTable()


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
    if pipe is Pipe.S:
        elements = max(each.rows * each.columns for each in (*reads, *writes))
        return [Instruction(Figure(0, figures.SYNC_CYCLES, 0), elements)]
    if pipe is Pipe.M:
        return [_product(reads, writes[0])] if writes else []
    if pipe is not Pipe.V:
        return [_copy(reads, writes)] if writes else []
    return list(recipes.require(op, _NO_COST)(op, Traffic(reads, writes)))


def _copy(reads: Sequence[Access], writes: Sequence[Access]) -> Instruction:
    source, destination = (reads or writes)[0].space, writes[0].space
    # What crosses the bus counts, and not the padding that is added to it.
    crossing = reads if source is Space.GM else writes
    slope = figures.cycles_per_byte(source, destination)
    return Instruction(Figure(0, slope, 0), sum(each.nbytes for each in crossing))


def _product(reads: Sequence[Access], result: Access) -> Instruction:
    """An access shows a matrix as its boxes, so M, N and K are found from the three counts."""
    left, right = (
        next((each for each in reads if each.space is space), result)
        for space in (Space.L0A, Space.L0B)
    )
    mk, kn, mn = (each.rows * each.columns for each in (left, right, result))
    k = max(math.isqrt(mk * kn // mn), 1)
    boxes = math.ceil(mk / k / 16) * math.ceil(kn / k / 16)
    depth = math.ceil(k * left.element_bytes / 32)
    return Instruction(
        figures.MATMUL_F32 if left.element_bytes == 4 else figures.MATMUL, boxes * depth
    )


def instruction_names(op: Op) -> list[str]:
    """The instructions that the op's class or row names."""
    if isinstance(op, pto.TileOp):
        names = op.cost
    elif isinstance(op, vpto.Sorting):
        names = op.name.removeprefix("pto.")
    else:
        call = op.name.removeprefix("asc.")
        names = _ASCENDC.get(call) or f"v{call}" * (f"v{call}" in figures.VECTOR)
    if not names:
        raise op.error(_NO_COST)
    return names.split()


def _kind(op: Op) -> str:
    """How a reduction combines: `add`, `mul`, `max` or `min`."""
    return instruction_names(op)[0].removeprefix("v")


def _sequence(names: Sequence[str], repeats: int, waits: bool = False) -> list[Instruction]:
    return [_vector(name, repeats, waits or number > 0) for number, name in enumerate(names)]


@recipes
def whole_tile(op: pto.TileOp | asc.Call, traffic: Traffic) -> list[Instruction]:
    return _sequence(
        instruction_names(op), traffic.largest.repeats, waits=isinstance(op, pto.TRowExpand)
    )


@recipes
def copy(
    op: pto.Transfer | vpto.BlockCopy | pto.TConcat | pto.TColExpand | asc.DataCopy,
    traffic: Traffic,
) -> list[Instruction]:
    return [_copy(*traffic)] if traffic.writes else []


@recipes
def inverse_root(op: pto.TRsqrt, traffic: Traffic) -> list[Instruction]:
    names = ["vsqrt", "vector_dup", "vdiv"] if op.tmp else instruction_names(op)
    return _sequence(names, traffic.largest.repeats)


@recipes
def broadcast(op: pto.RowBroadcast | pto.ColumnBroadcast, traffic: Traffic) -> list[Instruction]:
    by_row, largest = isinstance(op, pto.RowBroadcast), traffic.largest
    steps = _sequence(instruction_names(op), largest.rows * largest.repeats_per_row, waits=by_row)
    return [_vector("vbrcb", 0), *steps] if by_row else steps


@recipes
def reduction(
    op: pto.Reduction | asc.Reduce | asc.FlatSum, traffic: Traffic
) -> Iterator[Instruction]:
    by_row, largest = isinstance(op, pto.RowReduction | asc.FlatSum), traffic.largest
    if isinstance(op, asc.Reduce) and traffic.writes:
        by_row = traffic.writes[0].rows * traffic.writes[0].columns == largest.rows
    return (_row_reduction if by_row else _column_reduction)(_kind(op), largest)


@recipes
def column_search(op: pto.ColumnSearch, traffic: Traffic) -> list[Instruction]:
    step = _sequence(["vadds", "vcmp", "vsel", *instruction_names(op)], 1, waits=True)
    return step * traffic.largest.repeats_per_row * (traffic.largest.rows - 1)


@recipes
def row_product(op: pto.TRowProd, traffic: Traffic) -> list[Instruction]:
    """The instructions of a row product, which the library computes one block at a time."""
    source = traffic.largest
    blocks = math.ceil(source.columns * source.element_bytes / BLOCK_BYTES)
    return _sequence(["vector_dup", *instruction_names(op) * blocks], 1) * source.rows


@recipes
def scatter(op: pto.TScatter, traffic: Traffic) -> Iterator[Instruction]:
    """The instructions of a scatter: it clears the result, and a scalar loop then moves each
    element."""
    yield from whole_tile(op, traffic)
    for source in traffic.reads[:1]:
        yield Instruction(Figure(0, figures.SYNC_CYCLES, 0), 3 * source.rows * source.columns, True)


@recipes
def merge(op: pto.TMrgSort | asc.MrgSort, traffic: Traffic) -> list[Instruction]:
    return _sequence(instruction_names(op), max(1, traffic.largest.repeats // 4))


def _row_reduction(kind: str, source: Access) -> Iterator[Instruction]:
    if source.element_bytes == 4 and (source.rows, source.columns) in pto.FAST_REDUCE_SHAPES:
        repeats = source.repeats
        while repeats * 8 >= source.rows:
            yield _vector(f"vcg{kind}", repeats, waits=repeats < source.repeats)
            repeats //= 8
        return
    # The repeats of each row are first combined into one.
    for step in range(source.repeats_per_row - 1):
        yield _vector(f"v{kind}", source.rows, waits=step > 0)
    yield _vector(f"vc{kind}", source.rows, waits=source.repeats_per_row > 1)


@recipes
def row_search(op: pto.RowSearch, traffic: Traffic) -> Iterator[Instruction]:
    kind, source = _kind(op), traffic.largest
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
