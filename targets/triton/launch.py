"""What the kernels of one launch take: buffers, indices and scalars, each under a name."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from tilec.analysis.dataflow import inputs_of, is_tensor, slice_of
from tilec.analysis.fusion import Nest, Placement
from tilec.analysis.launches import form_groups, host_ops, loads_in, refuse
from tilec.analysis.shapes import Extent, Shapes
from tilec.dialects import array, scf
from tilec.dialects.array.schedule import NUM_WARPS, ONLINE, VARIANTS, Variant
from tilec.dialects.func import Func
from tilec.dialects.shape import Dim
from tilec.ir import Block, Op, Value
from tilec.targets.names import Namer
from tilec.targets.triton.expressions import DISCONTINUOUS
from tilec.targets.triton.slices import Variables


class Program:
    """A function that `form-launches` has been through."""

    def __init__(self, function: Func) -> None:
        self.function = function
        self.shapes = Shapes(function)
        self.order = {op: number for number, op in enumerate(function.body.walk())}
        self.hosts = host_ops(function)
        self.nests = form_groups(function, self.shapes, refuse)
        self.num_warps = NUM_WARPS.get(function.attrs)
        jumps = [op.operands for op in self.order if isinstance(op, DISCONTINUOUS)]
        # What becomes of a temporary is out of sight, so it counts too.
        saved = [
            [op.value]
            for op in self.order
            if isinstance(op, array.Sink) and isinstance(op.buffer.owner, array.Alloc)
        ]
        #: The values whose last bit matters.
        self.exact = slice_of(value for values in jumps + saved for value in values)

    def is_from_host(self, value: Value) -> bool:
        """Whether a kernel gets the value as an argument, and does not compute it."""
        op = value.owner if isinstance(value.owner, Op) else value.owner.parent
        return op in self.hosts or isinstance(op, Dim)


@dataclass
class Operand:
    """A buffer at one placement."""

    buffer: Value
    placement: Placement
    name: str
    by_row: bool
    by_col: bool
    loaded: bool = False
    written: bool = False


class Launch:
    """One loop nest. Kernels see its reduced axis, or else its last, as columns."""

    def __init__(self, program: Program, nest: Nest, namer: Namer) -> None:
        self.program = program
        self.nest = nest
        self.variables = Variables(namer)
        space = nest.space
        loops = [axis for axis in space.full if axis is not None]
        self.axis = loops[-1] if space.axis is None and loops else space.axis
        #: How many axes kernels see as rows. All but one are outer loops.
        self.row_axes = max(1, len(set(loops) - {self.axis}))
        self._is_one_row = not set(loops) - {self.axis}
        self.variants = [Variant(name) for name in VARIANTS.get(nest.sinks[-1].attrs) or ()]

        own = slice_of((sink.value for sink in nest.sinks), program.is_from_host)
        owners = {value.owner for value in own if isinstance(value.owner, Op)}
        self.ops = sorted(owners, key=program.order.__getitem__)
        self.reductions = [op for op in self.ops if isinstance(op, array.Reduce)]
        self.scalars = list(
            dict.fromkeys(
                use.value
                for value in own
                for use in inputs_of(value)
                if program.is_from_host(use.value)
            )
        )
        self._operands: dict[tuple[Value, Placement], Operand] = {}
        for load in sorted(loads_in(nest.placements), key=program.order.__getitem__):
            self.operand(load).loaded = True
        for sink in nest.sinks:
            self.operand(sink).written = True
        #: For each axis along which an iota runs, a name.
        self.indices: dict[int, str] = {}
        for op in self.ops:
            axis = self.iota_axis(op) if isinstance(op, array.Iota) else None
            if axis is not None and axis not in self.indices:
                self.indices[axis] = namer.fresh(f"index{axis}")

    @property
    def operands(self) -> list[Operand]:
        return list(self._operands.values())

    @property
    def shape(self) -> tuple[Extent, ...]:
        return self.nest.space.shape

    def operand(self, op: array.Load | array.Sink) -> Operand:
        placement = self.nest.placement(op.result if isinstance(op, array.Load) else op.value)
        if (op.buffer, placement) not in self._operands:
            name = self.variables.namer.fresh(op.buffer.name or op.buffer.hint or "buffer")
            operand = Operand(op.buffer, placement, name, *self.spans(placement))
            self._operands[op.buffer, placement] = operand
        return self._operands[op.buffer, placement]

    def iota_axis(self, op: array.Iota) -> int | None:
        return self.nest.placement(op.result)[op.normalised_axis]

    def spans(self, placement: Placement) -> tuple[bool, bool]:
        """Whether a tensor at that placement runs along the rows, and along the columns."""
        axes = set(placement) - {None}
        return bool(axes - {self.axis}) or self._is_one_row, self.axis in axes

    @cached_property
    def rescaled_terms(self) -> set[Op | Block]:
        """The ops that compute exp(a - max(a)) for a sum."""
        return {op.source.owner for op in self.reductions if self.is_rescaled_sum(op.result)}

    def is_rescaled_sum(self, value: Value) -> bool:
        while isinstance(value.owner, array.Broadcast):
            value = value.owner.source
        return isinstance(value.owner, array.Sum) and ONLINE.get(value.owner.attrs) == "rescale"

    @cached_property
    def varying(self) -> set[Value]:
        """The values that differ from column to column. Kernels hold the others once per row."""
        found: set[Value] = set()
        for op in self.ops:
            for value in op.results:
                if not is_tensor(value) or value not in self.nest.placements:
                    continue
                if isinstance(op, array.Load | scf.If | scf.For):
                    varies = self.spans(self.nest.placement(value))[1]
                elif isinstance(op, array.Iota):
                    varies = self.axis is not None and self.iota_axis(op) == self.axis
                else:
                    inputs = (use.value for use in inputs_of(value))
                    varies = not isinstance(op, array.Reduce) and any(v in found for v in inputs)
                if varies:
                    found.add(value)
        return found
