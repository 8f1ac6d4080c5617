"""The `block` ops: GPU kernels whose programs each compute on blocks of rows x columns.

A kernel's body has these ops, `arith`, `math` and `scf`. In it a scalar is the same for the whole
program, and `index` is for addresses and sizes, which have 32 bits wherever that is enough.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from tilec.dialects import arith
from tilec.dialects.array.nest import Placement
from tilec.dialects.array.schedule import Variant
from tilec.dialects.interfaces import SUM_OF
from tilec.dialects.module import Level
from tilec.ir import (
    READ,
    UPDATE,
    WRITE,
    Attribute,
    FlagAttribute,
    IntegersAttribute,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Region,
    Result,
    Type,
    Value,
    dialect_attribute,
)
from tilec.ir.parameters import Parameter
from tilec.ir.registry import OPS
from tilec.ir.types import (
    MemRefType,
    ScalarType,
    TensorType,
    element_of,
    f32,
    i1,
    i64,
    index,
    parse_scalar_type,
)


class BlockType(TensorType, name="!block.of"):
    """Rows x columns of numbers. An extent may be 1, and then repeats to that of another operand."""

    @classmethod
    def of(cls, element: ScalarType) -> Self:
        return cls((None, None), element)

    def spell(self) -> str:
        return f"{self.mnemonic}<{self.element}>"

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        return cls.of(parse_scalar_type(", ".join(map(str, parameters))))


#: On a loop of a kernel: the parameter that says how many of its iterations load at one time.
STAGES = dialect_attribute("block.stages", Attribute(str, None))
#: On an op of a kernel: a comment for the printed code.
COMMENT = dialect_attribute("block.comment", Attribute(str, None))
#: On a buffer argument: its extents. A string stands for the same number wherever it occurs.
SHAPE = dialect_attribute("block.shape", Attribute(tuple, None))
#: On a buffer argument that is written: the arguments that may be the very same tensor.
MAY_BE = dialect_attribute("block.may_be", IntegersAttribute(()))

#: What the launcher gives a kernel besides strides. A name in capitals is known when it compiles.
PARAMETERS = {
    "n_rows": "the rows, along the loop that programs tile",
    "n_cols": "the columns, counted through all the loops that run along a row",
    "n_inners": "the K of a matrix product",
    "n_tiles": "the tiles of ROWS rows, for each position along the outer loops",
    "all_tiles": "the tiles at all those positions",
    "all_rows": "the rows at all those positions",
    "n_groups": "the groups of rows that each hand on a partial result for each column",
    "n_parts": "the programs that share a row",
    "chunk": "the columns that each of them covers",
    "ROWS": "the rows of a block",
    "BLOCK": "the columns of a block",
    "REST": "the columns of a second block",
    "PEEL": "the elements in 16 bytes, if rows are misaligned and the kernel is to align them, or 1",
    "RUN": "so many columns in a row load the same element of a buffer that lacks their last loop",
    "DEPTH": "the blocks of a loop that are being loaded at one time",
    "AHEAD": "how many rows past its own a program asks the cache for, or 0 for none",
    "WRAP": "n_rows, if the rows of a tile go on into the next outer position, or 0",
    "FULL": "whether ROWS divides all_rows, so that tiles that wrap need no mask",
    "PARTS": "n_parts, rounded up to a power of two",
    "INNER": "how much of that a program multiplies at one time",
    "LHS_TMA": "the `tma` of block.load_tile for a product's first factor",
    "RHS_TMA": "the same for its second factor",
    "MERGE": "whether this run only merges a row's partial results into the first, for the next run",
    "STAGE": "which run this is, of a kernel that hands on partial results",
    "OVERLAP": "whether the kernel starts while the one before it ends: see block.wait",
}
#: `n_outer0s` is the length of an outer loop. `2.row` is the step of stream 2 from row to row.
#: Along an axis that is indexed, `2.axis0` is its step and `2.size0` its extent.
_NUMBERED = re.compile(r"n_((?:outer|minor)\d{1,2})s|(\d{1,9})\.(?:head|(\w+))")


#: In a placement: the kernel computes where along this axis each element is.
INDEXED = -2


def parameter_name(parameter: str, streams: Sequence[str]) -> str:
    """What a parameter is called in a kernel whose streams have those names."""
    number, dot, kind = parameter.partition(".")
    suffix = "" if kind.startswith("size") else "_stride"
    return f"{streams[int(number)]}_{kind}{suffix}" if dot else parameter


def kernel_type(element: Any) -> ScalarType:
    """In a kernel `index` is for addresses, so a program's own indices are i64 there."""
    return i64 if element is index else element


class Stream(NamedTuple):
    """What kernels step through: a buffer at one placement, or the index along one loop."""

    name: str
    placement: Placement
    is_written: bool = False
    indexed: tuple[int, ...] = ()


class BlockOp(Op):
    level = Level.BLOCK


class Launch(BlockOp, name="block.launch"):
    """Runs one of the kernels in its body. Each computes the same nest, so any will do.

    The kernels see the loops in `columns` as one row, whose columns count through all of them. They
    see one other loop as rows, and the rest as outer loops.
    `placements` gives the loop along each axis of each buffer, and `indices` the loops whose
    counters the kernels use. The launcher picks the kernel, the rows, the tile and the grid.
    """

    extents = Operands(index)
    buffers = Operands(MemRefType, UPDATE)
    scalars = Operands(ScalarType)
    columns = IntegersAttribute(())
    placements = Attribute(tuple)
    #: The positions of the buffers that it writes.
    written = IntegersAttribute(())
    indices = IntegersAttribute(())
    reductions = Attribute(int, 0)
    #: For a split kernel: how often it runs before it writes, and the results that a part hands on.
    sweeps = Attribute(int, 0)
    partials = Attribute(int, 0)
    #: Whether a row that is walked is walked once more after its last sweep.
    rereads = FlagAttribute()
    scans = FlagAttribute()
    #: How many reductions run down the columns. One more run of the kernel finishes them.
    column_reductions = Attribute(int, 0)
    #: The numbers of warps to choose from. Without it the launcher's rules choose.
    num_warps = IntegersAttribute(())
    body = Region()
    syntax = "($extents) buffers($buffers){ scalars($scalars)} attr-dict $body"

    @property
    def kernels(self) -> list[Kernel]:
        return [op for op in self.body if isinstance(op, Kernel)]

    @property
    def is_product(self) -> bool:
        """Whether it multiplies matrices. Its loops are then the batch, M, N and K."""
        return len(self.extents) > 2 and self.kernels[0].variant == Variant.PRODUCT

    @property
    def streams(self) -> list[Stream]:
        """The buffers, then the indices."""
        return [
            Stream(
                buffer.name or buffer.hint or "buffer",
                tuple(None if loop < 0 else loop for loop in placement),
                number in self.written,
                tuple(axis for axis, loop in enumerate(placement) if loop == INDEXED),
            )
            for number, (buffer, placement) in enumerate(
                zip(self.buffers, self.placements, strict=True)
            )
        ] + [Stream(f"index{loop}", (loop,)) for loop in self.indices]

    @property
    def loops(self) -> dict[str, int | None]:
        """One way to name the loops "col", "minor0", "row", "outer0" and so on.

        Along a row, "minor0" counts fastest and "col" slowest. None is a loop of length 1.
        """
        if self.is_product:
            *batch, m, n, k = range(len(self.extents))
            named = {f"outer{number}": each for number, each in enumerate(batch[::-1])}
            return {"col": n, "row": m, **named, "inner": k}
        real = (n for n, each in enumerate(self.extents) if arith.constant_int(each) != 1)
        others: list[int | None] = [n for n in real if n not in self.columns]
        row, *outer = others[::-1] or [None]
        loops = {"col": next(iter(self.columns), None), "row": row}
        loops |= {f"minor{n}": each for n, each in enumerate(self.columns[:0:-1])}
        return loops | {f"outer{n}": each for n, each in enumerate(outer)}

    def verify(self) -> None:
        if not self.kernels or len(self.kernels) != len(list(self.body)):
            raise self.error("must hold one or more 'block.kernel' ops, and nothing else")
        ranks = [len(each) if isinstance(each, tuple) else None for each in self.placements]
        if not ranks or ranks != [buffer.type.rank for buffer in self.buffers]:
            raise self.error("needs a placement for each buffer, with a loop for each of its axes")
        loops = [*(loop for each in self.placements for loop in each), *self.indices, *self.columns]
        if not all(loop in range(INDEXED, len(self.extents)) for loop in loops):
            raise self.error(f"names a loop that is not one of its {len(self.extents)}")


class Kernel(BlockOp, name="block.kernel"):
    """What each program of a launch does, in one variant.

    Its arguments are the launch's buffers, each as a row that starts at its first element; if it
    runs in stages, a buffer for partial results; the launch's scalars; then those in `parameters`.
    """

    variant = Attribute(str, choices=[each.value for each in Variant])
    parameters = Attribute(tuple, ())
    summary = Attribute(str, "")
    body = Region()
    syntax = "$variant attr-dict $body"
    isolated = True

    @property
    def launch(self) -> Launch:
        if not isinstance(self.parent_op, Launch):
            raise self.error("must stand directly in a 'block.launch'")
        return self.parent_op

    def verify(self) -> None:
        launch, types = self.launch, [argument.type for argument in self.body.args]
        wanted: list[Type] = [
            MemRefType((None,), kernel_type(each.type.element)) for each in launch.buffers
        ]
        if self.variant == Variant.SPLIT or launch.column_reductions:
            wanted += [
                each for each in types[len(wanted) :][:1] if isinstance(each, MemRefType)
            ] or [index]
        wanted += [kernel_type(each.type) for each in launch.scalars]
        if types != [*wanted, *[index] * len(self.parameters)]:
            raise self.error(
                "needs an argument for each buffer, scalar and parameter of its launch"
            )
        streams = launch.streams
        for name in self.parameters:
            match = _NUMBERED.fullmatch(str(name))
            loop, stream = (match[1] or match[3] or "col", match[2] or 0) if match else ("col", 0)
            exists = int(stream) < len(streams) and (
                loop in launch.loops
                or any(loop in (f"axis{n}", f"size{n}") for n in streams[int(stream)].indexed)
            )
            if not (exists if match else name in list(PARAMETERS)):
                raise self.error(f"takes the parameter {name}, which no launcher gives")
        for op in self.body.walk():
            if (name := STAGES.get(op.attrs)) and name not in self.parameters:
                raise op.error(f"needs the parameter {name}, which its kernel does not take")


class KernelOp(BlockOp):
    def verify(self) -> None:
        if self.enclosing(Kernel) is None:
            raise self.error("must stand in a 'block.kernel'")


class ProgramId(KernelOp, name="block.program_id"):
    """The number of this program, from 0."""

    result = Result(index)
    syntax = "attr-dict"
    pure = True


class ProgramCount(KernelOp, name="block.num_programs"):
    """How many programs run the kernel."""

    result = Result(index)
    syntax = "attr-dict"
    pure = True


class Arange(KernelOp, name="block.arange"):
    """0, 1, 2, ... down the rows (axis 0) or along the columns (axis 1).

    The count is a power of two. With no axis it is the columns of a kernel that has only one row.
    """

    count = Operand(index)
    axis = Attribute(int, None, choices=(0, 1))
    result = Result(BlockType.of(index))
    syntax = "$count attr-dict"
    pure = True


class Splat(KernelOp, name="block.splat"):
    """A scalar as a block of one element."""

    source = Operand(ScalarType)
    result = Result(BlockType)
    syntax = "$source attr-dict : type($result)"
    pure = True

    def infer_result_types(self) -> Sequence[Type]:
        return [BlockType.of(self.source.type)]

    def verify(self) -> None:
        if self.result.type.element is not self.source.type:
            raise self.error(f"cannot make {self.result.type} of {self.source.type}")


class Broadcast(KernelOp, name="block.broadcast"):
    """A block repeated to a shape. What a loop carries must have one shape in every iteration."""

    source = Operand(BlockType)
    shape = Operands(index)
    result = Result(BlockType, like="source")
    syntax = "$source to [$shape] attr-dict : type($result)"
    pure = True


class Repeat(KernelOp, name="block.repeat"):
    """A block in which each column of the source stands `count` times in a row."""

    source = Operand(BlockType)
    count = Operand(index)
    result = Result(BlockType, like="source")
    syntax = "$source, $count attr-dict : type($result)"
    pure = True


class RoundAsBF16(KernelOp, name="block.round_as_bf16"):
    """Rounds each f32 to the nearest bf16, and keeps it as an f32."""

    source = Operand(BlockType.of(f32))
    result = Result(BlockType, like="source")
    syntax = "$source attr-dict : type($result)"
    pure = True


class Access(KernelOp):
    """Touches the elements at the sum of the offsets, in those lanes where the mask holds.

    `evict` says when they should leave the cache: "last" if they are needed again soon.
    """

    buffer = Operand(MemRefType)
    offsets = Operands((index, BlockType.of(index)))
    mask = OptionalOperand((i1, BlockType.of(i1)))
    evict = Attribute(str, None, choices=("first", "last"))

    def _require_elements(self, value: Value[Any]) -> None:
        super().verify()
        if element_of(value.type) is not self.buffer.type.element:
            raise self.error(f"needs one element type, but has {value.type} and {self.buffer.type}")


class Load(Access, name="block.load"):
    """Reads elements. What the other lanes hold means nothing, unless it asks for `zeros`."""

    buffer = Operand(MemRefType, READ)
    zeros = FlagAttribute()
    result = Result((ScalarType, BlockType))
    syntax = "$buffer[$offsets]{ if $mask} attr-dict : type($result)"
    removable = True

    def verify(self) -> None:
        self._require_elements(self.result)
        is_block = any(isinstance(each.type, BlockType) for each in self.operands)
        if is_block and not isinstance(self.result.type, BlockType):
            raise self.error("reads a block, so it cannot give a scalar")


class Prefetch(KernelOp, name="block.prefetch"):
    """Asks the cache to fetch `count` neighbouring elements, and does not wait. No result changes."""

    buffer = Operand(MemRefType, READ)
    offset = Operand(index)
    count = Operand(index)
    syntax = "$buffer[$offset], $count attr-dict"


class LoadTile(KernelOp, name="block.load_tile"):
    """Reads a block of that `shape`, from `start` on, out of a matrix that begins at `offset`.

    Past the matrix's `extents` it gives zeros. A `tma` of 1 or 2 promises that the rows, or the
    columns, are contiguous and aligned to 16 bytes, so that Hopper's copy engine can fetch the block.
    """

    buffer = Operand(MemRefType, READ)
    offset = Operand(index)
    extents = Operands(index)
    strides = Operands(index)
    start = Operands(index)
    shape = Operands(index)
    tma = Operand(index)
    result = Result(BlockType)
    syntax = (
        "$buffer[$offset] [$extents] by [$strides] at [$start] to [$shape], $tma attr-dict"
        " : type($result)"
    )
    removable = True

    def verify(self) -> None:
        super().verify()
        if any(len(each) != 2 for each in (self.extents, self.strides, self.start, self.shape)):
            raise self.error("needs two numbers in each list: one for rows, and one for columns")
        if self.result.type.element is not self.buffer.type.element:
            raise self.error(f"cannot give {self.result.type} of {self.buffer.type}")


class Write(Access):
    value = Operand((ScalarType, BlockType))
    syntax = "$value, $buffer[$offsets]{ if $mask} attr-dict : type($value)"

    def verify(self) -> None:
        self._require_elements(self.value)


class Store(Write, name="block.store"):
    """Overwrites elements."""

    buffer = Operand(MemRefType, WRITE)


class AtomicAdd(Write, name="block.atomic_add"):
    """Adds to elements, atomically."""

    buffer = Operand(MemRefType, UPDATE)


class Reduce(KernelOp, name="block.reduce"):
    """Combines the columns of each row with the binary `arith` op that `by` names.

    The result is a scalar in a kernel that has only one row. With `down`, it combines the rows.
    """

    source = Operand(BlockType)
    by = Attribute(str)
    down = FlagAttribute()
    result = Result((ScalarType, BlockType))
    syntax = "$source by $by attr-dict : type($result)"
    pure = True

    @property
    def combining_op(self) -> type[arith.Elementwise]:
        kind = OPS.find(self.by)
        if kind is None or not issubclass(kind, arith.Elementwise) or not kind.commutative:
            raise self.error(f"needs a commutative op to combine with, not '{self.by}'")
        return kind

    def verify(self) -> None:
        super().verify()
        takes = self.combining_op.operand_fields[0].constraint.accepts
        if (
            not takes(self.source.type)
            or element_of(self.result.type) is not self.source.type.element
        ):
            raise self.error(f"cannot give {self.result.type} of {self.source.type} by '{self.by}'")


class Scan(Reduce, name="block.scan"):
    """As `block.reduce`, but gives each column the total up to it, or with `reverse` from it on."""

    reverse = FlagAttribute()
    result = Result(BlockType, like="source")


class Dot(KernelOp, name="block.dot"):
    """start + lhs @ rhs, as `array.matmul` sums it."""

    lhs = Operand(BlockType)
    rhs = Operand(BlockType)
    start = Operand(BlockType)
    result = Result(BlockType, like="start")
    syntax = "$lhs, $rhs, $start attr-dict : type($lhs) -> type($result)"
    pure = True

    def verify(self) -> None:
        super().verify()
        lhs, rhs, start = (each.type.element for each in self.operands)
        if rhs is not lhs or SUM_OF.get(lhs) is not start:
            raise self.error(f"cannot add products of {lhs} and {rhs} to {start}")


class Wait(KernelOp, name="block.wait"):
    """Marks where a kernel first touches memory. The code before it may run while the previous
    kernel still does.

    With an `overlap` of 1 it waits for that kernel, and with 2 it also lets the next one start.
    """

    overlap = Operand(index)
    syntax = "$overlap attr-dict"


class Barrier(KernelOp, name="block.barrier"):
    """Waits until all the warps of this program have come here."""

    syntax = "attr-dict"
