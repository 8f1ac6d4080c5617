"""Reductions over groups of any size, and histograms.

Every plan adds neighbours first, so that a float sum has the same bits in every layout.
"""

from __future__ import annotations

from collections.abc import Sequence

from tilec.arch import BLOCK_BYTES
from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import CONTIGUOUS, Layout, reductions
from tilec.ir.types import IntegerType, i32
from tilec.passes.vmi_to_vpto.constants import is_power_of_two
from tilec.passes.vmi_to_vpto.emitter import Register, RegisterBuilder
from tilec.passes.vmi_to_vpto.lowering import VectorLowering, lowers
from tilec.passes.vmi_to_vpto.predicates import as_read
from tilec.passes.vmi_to_vpto.shuffles import arrange
from tilec.passes.vmi_to_vpto.vectors import RegisterForm, Vector

#: The instructions that combine two registers, each block of one, and all of one.
_INSTRUCTIONS: dict[str, tuple[type[vpto.Instruction], ...]] = {
    "add": (vpto.Vadd, vpto.Vcgadd, vpto.Vcadd),
    "max": (vpto.Vmax, vpto.Vcgmax, vpto.Vcmax),
    "min": (vpto.Vmin, vpto.Vcgmin, vpto.Vcmin),
}
_BLOCKS = vpto.REGISTER_BYTES // BLOCK_BYTES


def fold_pairs(
    emit: RegisterBuilder, instruction: type[vpto.Instruction], registers: Sequence[Register]
) -> Register:
    """Combines neighbours, then their results, down to one register."""
    while len(registers) > 1:
        pairs = [registers[first : first + 2] for first in range(0, len(registers), 2)]
        registers = [emit.apply(instruction, *pair) if pair[1:] else pair[0] for pair in pairs]
    return registers[0]


@lowers
def lower_reduce(op: reductions.Reduce, lowering: VectorLowering) -> None:
    lowering.define_vector(op.result, _GroupFold(op, lowering).run())


class _GroupFold:
    """Shrinks the groups of `vector` until one instruction reduces each."""

    def __init__(self, op: reductions.Reduce, lowering: VectorLowering) -> None:
        self.op, self.emit = op, lowering.emit
        self.combine, self.by_block, self.by_register = _INSTRUCTIONS[op.kind]
        self.vector = lowering.vector(op.source)
        if not self._can_keep_layout():
            self.vector = lowering.vector(op.source, CONTIGUOUS)
        if op.kind != "add":
            self._update([as_read(self.emit, each, op.reads_as) for each in self.vector.registers])
        mask = lowering.mask(op.mask)
        #: None once every lane of every group counts.
        self.masks = mask and mask(self.vector.form)

    @property
    def group_size(self) -> int:
        return self.vector.lanes // self.op.groups

    @property
    def group_bytes(self) -> int:
        return self.group_size * self.vector.layout.stride * self.vector.element.size

    @property
    def _adds_floats(self) -> bool:
        return self.op.kind == "add" and not isinstance(self.vector.element, IntegerType)

    def run(self) -> Vector:
        if not is_power_of_two(self.group_size):
            self._pad_groups()
        if self.vector.layout.parts > 1:
            self._fold_parts()
        while self.group_size > 1 and not self._fits_instruction():
            self._fold_neighbours()
        if self.group_size == 1:
            return self.vector._replace(registers=self._with_identity())
        return (
            self._reduce_blocks() if self.group_bytes == BLOCK_BYTES else self._reduce_registers()
        )

    def _can_keep_layout(self) -> bool:
        layout = self.vector.layout
        if layout.slots or not is_power_of_two(self.group_size):
            return False
        return self.group_size >= layout.parts and (layout.stride == 1 or self._fits_instruction())

    def _fits_instruction(self) -> bool:
        fills_registers = self.group_bytes >= vpto.REGISTER_BYTES or self.op.groups == 1
        exists = self.by_block.supports(self.vector.element)
        return exists and (self.group_bytes == BLOCK_BYTES or fills_registers)

    def _update(self, registers: Sequence[Register], lanes: int | None = None) -> None:
        layout = CONTIGUOUS if lanes else self.vector.layout
        self.vector = Vector(registers, layout, lanes or self.vector.lanes)

    def _with_identity(self) -> Sequence[Register]:
        """The registers, with the identity in the lanes that do not count."""
        masks, self.masks = self.masks, None
        if masks is None:
            return self.vector.registers
        identity = self.emit.splat(self.op.identity, self.vector.element)
        pairs = zip(masks, self.vector.registers, strict=True)
        return [self.emit.select(mask, register, identity) for mask, register in pairs]

    def _pad_groups(self) -> None:
        size, padded = self.group_size, 1 << self.group_size.bit_length()
        form = RegisterForm(CONTIGUOUS, self.op.groups * padded, self.vector.element.size)
        bits = [lane % padded < size for lane in range(form.lanes)]
        targets = [place for place, counts in zip(form.places, bits, strict=True) if counts]
        moves = zip(targets, self.vector.form.places, strict=True)
        registers = arrange(self.emit, self._with_identity(), moves)
        self._update(registers + registers[:1] * (len(form.table) - len(registers)), form.lanes)
        self.masks = form.masks(self.emit, bits)
        if self._adds_floats:
            self._fill_padding(self.masks)

    def _fill_padding(self, occupied: Sequence[Register]) -> None:
        """Puts -0 in the lanes that are not `occupied`. The 0 that an inactive lane counts as would
        turn a sum of negative zeros into 0."""
        neutral = self.emit.splat(-0.0, self.vector.element)
        pairs = zip(occupied, self.vector.registers, strict=True)
        self._update([self.emit.select(mask, register, neutral) for mask, register in pairs])
        self.masks = None

    def _fold_parts(self) -> None:
        """The parts of a deinterleaved vector hold neighbours in the same lane."""
        registers, parts = self._with_identity(), self.vector.layout.parts
        count = len(registers) // parts
        folded = [fold_pairs(self.emit, self.combine, registers[n::count]) for n in range(count)]
        self._update(folded, self.vector.lanes // parts)

    def _fold_neighbours(self) -> None:
        emit, registers = self.emit, self._with_identity()
        pairs = [registers[first : first + 2] for first in range(0, len(registers), 2)]
        halves = [emit.ops(vpto.Vdintlv, pair[0], pair[-1]) for pair in pairs]
        self._update([emit.apply(self.combine, *each) for each in halves], self.vector.lanes // 2)

    def _reduced(self, instruction: type[vpto.Instruction]) -> list[Register]:
        form = self.vector.form
        masks = self.masks or form.masks(self.emit)
        has_gaps = instruction is self.by_register or form.layout.stride > 1
        if self._adds_floats and has_gaps and any(None in row for row in form.table):
            self._update(self._with_identity())
            self._fill_padding(form.masks(self.emit))
            masks = [self.emit.all(form.size)] * len(masks)
        pairs = zip(self.vector.registers, masks, strict=True)
        return [self.emit.op(instruction, register, mask) for register, mask in pairs]

    def _reduce_blocks(self) -> Vector:
        sums, element = self._reduced(self.by_block), self.vector.element
        # A widened sum has its wrapped value in the low half of each lane.
        layout = Layout(slots=_BLOCKS, stride=sums[0].type.element.size // element.size)
        return Vector(sums, layout, self.op.groups).viewed(self.emit, element)

    def _reduce_registers(self) -> Vector:
        element, groups = self.vector.element, self.op.groups

        def per_group(registers: Sequence[Register]) -> list[Register]:
            count = len(registers) // groups
            starts = range(0, len(registers), count)
            return [fold_pairs(self.emit, self.combine, registers[n : n + count]) for n in starts]

        if not self._adds_floats and len(self.vector.registers) > groups:
            span = vpto.VRegType(element).lanes // self.vector.layout.stride
            self.vector = Vector(
                per_group(self._with_identity()), self.vector.layout, groups * span
            )
        totals = per_group(self._reduced(self.by_register))
        return Vector(totals, Layout(slots=1), groups).viewed(self.emit, element)


@lowers
def lower_histogram(op: reductions.Histogram, lowering: VectorLowering) -> None:
    """The order of the source's lanes does not matter, so it stays in its layout."""
    emit, instruction = lowering.emit, vpto.Chistv2 if op.cumulative else vpto.Dhistv2
    source, bins = lowering.vector(op.operands[1]), lowering.vector(op.operands[0], CONTIGUOUS)
    halves = list(bins.registers)
    for register, mask in zip(
        source.registers, lowering.registers(op.mask, source.form), strict=True
    ):
        for half, counts in enumerate(halves):
            halves[half] = emit.op(instruction, counts, register, mask, emit.scalar(half, i32))
    lowering.define(op.result, halves, bins.form)
