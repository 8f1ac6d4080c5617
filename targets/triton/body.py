"""Prints a launch's ops over the blocks of columns that a kernel holds at one time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tilec.analysis.dataflow import is_tensor, slice_of
from tilec.dialects import arith, array, scf
from tilec.ir import Op, Value
from tilec.ir.types import IntegerLike, bf16
from tilec.targets.triton.expressions import constant, element, expressions, triton_type
from tilec.targets.triton.launch import Launch, Operand
from tilec.targets.triton.reducers import Plain
from tilec.targets.triton.slices import SliceWriter
from tilec.targets.triton.source import Lines, spell_tuple


class Piece(NamedTuple):
    """A block of columns. The kernel defines `cols` and `inside` with its suffix."""

    suffix: str
    #: The name of its width.
    width: str
    #: Whether the kernel defines `lanes`, the columns from the start of an aligned body.
    is_body: bool = False

    @property
    def cols(self) -> str:
        return f"cols{self.suffix}"

    @property
    def inside(self) -> str:
        return f"inside{self.suffix}"


WHOLE = Piece("", "BLOCK")
BODY = Piece("", "BLOCK", is_body=True)
REST = Piece("_rest", "REST")


class Body(SliceWriter):
    """In a `flat` kernel a row's value is a scalar and a block is a vector. In any other they have
    the shapes (ROWS, 1) and (ROWS, width), or shapes that broadcast to those."""

    def __init__(self, launch: Launch, *, flat: bool = False) -> None:
        super().__init__(Lines(), launch.variables, launch.program.order)
        self.launch = launch
        self.flat = flat
        #: Whether this is the last time that the kernel touches these columns of a long row.
        self.is_last_visit = False
        self._pieces = {WHOLE.suffix: WHOLE}
        self.known.update({(each, ""): self.variables.of(each) for each in launch.scalars})

    @contextmanager
    def over(self, *pieces: Piece) -> Iterator[None]:
        before, self._pieces = self._pieces, {piece.suffix: piece for piece in pieces}
        yield
        self._pieces = before

    def pieces_of(self, value: Value) -> Sequence[str]:
        return list(self._pieces) if value in self.launch.varying else [""]

    def compute_shared(self, roots: Sequence[Value]) -> None:
        """Computes what the roots need that is the same in every column."""
        hosts = self.launch.program.hosts
        self.compute(
            value
            for value in slice_of(roots, self.is_known)
            if value not in self.launch.varying
            and isinstance(value.owner, Op)
            and value.owner.parent_op in hosts
        )

    def settled(self, value: Value, result: Value, piece: str) -> str:
        if not is_tensor(result):
            return self.name(value)
        by_row, by_col = self.launch.spans(self.launch.nest.placement(result))
        width = self._pieces[piece].width if by_col else "1"
        shape = [width] * by_col if self.flat else ["ROWS" if by_row else "1", width]
        name = self.name(value, piece)
        return f"tl.broadcast_to({name}, {spell_tuple(shape)})" if shape else name

    def start_iteration(self, op: scf.For, counter: str) -> None:
        # In the interpreter the counter is a Python int.
        name = self.known[op.induction, ""] = self.variables.of(op.induction, "_value")
        self.out.line(f"{name} = tl.full((), {counter}, {triton_type(op.induction.type)})")

    def write_op(self, op: Op) -> None:
        if isinstance(op, array.Reduce):
            blocks = [
                (self.name(op.source, key), each.inside) for key, each in self._pieces.items()
            ]
            Plain(op, self.variables, flat=self.flat).at_once(self, blocks)
            return
        result = op.results[0]
        for piece in self.pieces_of(result):
            if isinstance(op, array.Broadcast):
                self.known[result, piece] = self.name(op.source, piece)
            elif isinstance(op, array.Load):
                self.known[result, piece] = name = self.variables.of(result, piece)
                arguments = filter(None, self._access(self.launch.operand(op), piece))
                self.out.listed(f"{name} = tl.load(", [*arguments, *self._hints(op)], ")")
            elif (expression := self._expression(op, piece)).isidentifier():
                self.known[result, piece] = expression
            else:
                self.assign(result, expression, piece)

    def _expression(self, op: Op, piece: str) -> str:
        if isinstance(op, array.Iota):
            axis, kind = self.launch.iota_axis(op), op.result.type.element
            if axis is None:
                return constant(0, kind)
            is_column = axis == self.launch.axis
            index = self._pieces[piece].cols if is_column else f"{self.launch.indices[axis]}_row"
            return f"{index}.to({triton_type(kind)})"
        spell = expressions.find(op)
        if spell is None:
            raise op.error("has no Triton form")
        operands = [self.name(operand, piece) for operand in op.operands]
        if isinstance(op, arith.Compare) and op.result not in self.launch.varying:
            # Triton's interpreter broadcasts a scalar comparison in the type of its operands.
            return f"tl.where({spell(op, operands, True)}, True, False)"
        if op.results[0] in self.launch.program.exact:
            return spell(op, operands, True)
        if op in self.launch.rescaled_terms:
            return f"_exp_of_gap({operands[0]})"
        if isinstance(op, arith.DivF) and self.launch.is_rescaled_sum(op.rhs):
            # Such a sum lies between 1 and the row's length, so its reciprocal is a normal number.
            return f"{operands[0]} * (1.0 / {operands[1]})"
        return spell(op, operands, False)

    def _hints(self, op: array.Load | array.Store) -> list[str]:
        """What is done with should leave the cache before what is still to be read again."""
        operand = self.launch.operand(op)
        return ['eviction_policy="evict_first"'] * (self.is_last_visit and operand.by_row)

    def _access(self, operand: Operand, suffix: str) -> tuple[str, str]:
        """The addresses of an operand's elements, and the mask of those that exist."""
        name, masks = operand.name, ["live"] * (operand.by_row and not self.flat)
        start = f" + {name}_row" if operand.by_row else ""
        if not operand.by_col:
            return f"{name}_ptr{start}", " & ".join(masks)
        piece = self._pieces[suffix]
        cols = piece.cols
        if piece.is_body:
            # With the head in the base, each lane's offset is a constant of the instruction.
            start = f" + {name}_body" if operand.by_row else f" + head * {name}_head_stride"
            cols = "lanes"
        return f"{name}_ptr{start} + {cols} * {name}_col_stride", " & ".join([*masks, piece.inside])

    def write_sinks(self, sinks: Sequence[array.Sink]) -> None:
        """Computes every value before it writes any, because a buffer may be updated in place."""
        self.compute(sink.value for sink in sinks)
        operands = [self.launch.operand(sink) for sink in sinks]
        if any(each.loaded and not each.by_col for each in operands):
            self.out.line("tl.debug_barrier()  # Every warp must have read the old value.")
        for sink, operand in zip(sinks, operands, strict=True):
            for piece in self._pieces if operand.by_col else [""]:
                address, mask = self._access(operand, piece)
                self._write(sink, [address, self.name(sink.value, piece), *filter(None, [mask])])

    def _write(self, sink: array.Sink, arguments: list[str]) -> None:
        kind = element(sink.value)
        if isinstance(sink, array.Store):
            self.out.listed("tl.store(", arguments + self._hints(sink), ")")
        elif kind is bf16:
            self.out.listed("_atomic_add_bf16(", [*arguments, "None"][:3], ")")
        elif isinstance(kind, IntegerLike) and kind.width < 32:
            raise sink.error(f"cannot be compiled for Triton: a GPU has no atomic add of {kind}")
        else:
            self.out.listed("tl.atomic_add(", [*arguments, 'sem="relaxed"'], ")")
