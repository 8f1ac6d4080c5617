"""Casts. One that the chip lacks becomes a chain of exact steps and one step that rounds."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from tilec.dialects.pto import vpto
from tilec.dialects.pto.vmi import casts
from tilec.dialects.pto.vmi.base import with_sign
from tilec.dialects.pto.vmi.types import Place
from tilec.ir import Block, Builder, CompileError, Op
from tilec.ir.diagnostics import one_of
from tilec.ir.types import IntegerType, ScalarType, bf16, f16, f32, si32, ui16, ui32
from tilec.passes.vmi_to_vpto.emitter import RegisterBuilder, stand_in
from tilec.passes.vmi_to_vpto.lowering import VectorLowering, lowers
from tilec.passes.vmi_to_vpto.predicates import as_read
from tilec.passes.vmi_to_vpto.reductions import fold_pairs
from tilec.passes.vmi_to_vpto.shuffles import arrange
from tilec.passes.vmi_to_vpto.vectors import RegisterForm, Spread, Vector


@lowers
def lower_convert(op: casts.Convert, lowering: VectorLowering) -> None:
    spread, (source, result) = lowering.spread(op.result), op.elements
    vector = lowering.vector(op.source, spread.layout(source.size))
    converter = Converter(op, lowering.emit, spread, op.rounding_mode, op.saturates)
    lowering.define_vector(op.result, converter.convert(vector, source, result))


class Converter(NamedTuple):
    """Converts vectors that are in `spread`, and leaves them in it."""

    #: What an error points at.
    op: Op
    emit: RegisterBuilder
    spread: Spread
    rounding: str = "R"
    saturates: bool = False

    def convert(self, vector: Vector, source: ScalarType, result: ScalarType) -> Vector:
        """Converts the lanes of `vector` from the type `source` to `result`.

        Those two types say whether an integer is signed, whatever the registers' own type says.
        """
        if source is result:
            return vector
        if isinstance(source, IntegerType) and isinstance(result, IntegerType):
            return self._between_integers(vector, source, result)
        if vpto.find_conversion(_unpaired(source), _unpaired(result)):
            return self._step(vector, source, result)
        # ui16 converts to floats only through si32 and f32, both of which hold it exactly.
        if source is ui16:
            whole = self.convert(vector, ui16, si32)
            return self.convert(self.convert(whole, si32, f32), f32, result)
        middle = _stop_between(source, result, self.saturates)
        if middle is None:
            raise self.op.error(f"converts {source} to {result}, which the chip cannot do exactly")
        return self.convert(self.convert(vector, source, middle), middle, result)

    def _between_integers(self, vector: Vector, source: IntegerType, result: IntegerType) -> Vector:
        if self.saturates:
            if result.width < source.width and vpto.find_conversion(source, result):
                return self._step(vector, source, result)
            vector = self._clamped(vector, source, result)
        wrapping = self._replace(saturates=False)
        if result.width > source.width:
            return wrapping._step(vector, source, with_sign(result, not source.is_unsigned))
        layout = self.spread.layout(result.size)
        if layout.parts == vector.layout.parts:
            # Each lane's low bytes already lie where the narrow lane belongs.
            return vector.viewed(self.emit, result)._replace(layout=layout)
        return wrapping._step(vector, with_sign(source, False), with_sign(result, False))

    def _clamped(self, vector: Vector, source: IntegerType, result: IntegerType) -> Vector:
        emit, registers = self.emit, vector.registers
        (lowest, highest), (floor, ceiling) = _range(source), _range(result)
        for instruction, bound in ((vpto.Vmaxs, floor), (vpto.Vmins, ceiling)):
            if lowest < bound < highest:
                limit = emit.scalar(bound, source)
                registers = [
                    emit.apply(instruction, as_read(emit, each, source), limit)
                    for each in registers
                ]
        return vector._replace(registers=registers)

    def _step(self, vector: Vector, source: ScalarType, result: ScalarType) -> Vector:
        """One `vcvt` for each register of the wider side."""
        emit, start, end = self.emit, _unpaired(source), _unpaired(result)
        conversion = vpto.CONVERSIONS[start, end]
        if conversion.roundings and self.rounding not in conversion.roundings:
            raise self.op.error(
                f"rounds {start} to {end} by {self.rounding}, "
                f"but the chip can only by {one_of(conversion.roundings)}"
            )
        fields = {
            "rnd": self.rounding if conversion.roundings else "",
            "sat": "" if not conversion.saturates else "SAT" if self.saturates else "NOSAT",
            "result": vpto.VRegType(end),
        }
        inputs = [as_read(emit, register, start) for register in vector.registers]
        parts = conversion.parts or ("",)
        registers = []
        for pieces in _pieces(self.spread, vector.lanes, source.size, result.size):
            made = [emit.apply(vpto.Vcvt, inputs[n], part=parts[p], **fields) for n, p in pieces]
            merged = fold_pairs(emit, vpto.Vor, made)
            registers.append(emit.view(merged, result))
        return Vector(registers, self.spread.layout(result.size), vector.lanes)


@cache
def can_convert(source: ScalarType, result: ScalarType, rounding: str, saturates: bool) -> bool:
    """Whether the pass can lower such a cast, found by pricing one. Integers must have a sign."""
    spread = Spread.contiguous(max(source.size, result.size))
    vector = Vector([stand_in(vpto.VRegType(source))], spread.layout(source.size), 1)
    converter = Converter(
        vpto.VecScope(), RegisterBuilder(Builder(Block())), spread, rounding, saturates
    )
    try:
        converter.emit.price(lambda: converter.convert(vector, source, result))
    except CompileError:
        return False
    return not casts.PAIRS.keys() & {source, result}


def _unpaired(element: ScalarType) -> ScalarType:
    return bf16 if element is vpto.bf16x2 else element


def _range(element: IntegerType) -> tuple[int, int]:
    lowest = 0 if element.is_unsigned else -(1 << (element.width - 1))
    return lowest, lowest + (1 << element.width) - 1


def _stop_between(source: ScalarType, result: ScalarType, saturates: bool) -> ScalarType | None:
    """A type on the way that rounds nothing twice."""
    if source is f32:
        return (
            si32 if saturates and isinstance(result, IntegerType) and result is not ui32 else None
        )
    if source is ui32 or (source is si32 and result is bf16):
        return None  # Every other float overflows before f32 has to round an si32.
    return f16 if isinstance(source, IntegerType) and source.size == 1 else f32


@lru_cache(maxsize=256)
def _pieces(
    spread: Spread, lanes: int, before: int, after: int
) -> Sequence[Sequence[tuple[int, int]]]:
    """For each register of the result, the source registers that fill it, each with its part."""
    narrow, wide = sorted((before, after))
    sources, targets = (spread.layout(size).places(lanes, size) for size in (before, after))
    pieces: dict[int, dict[tuple[int, int], None]] = {}
    for (source, source_lane), (target, target_lane) in zip(sources, targets, strict=True):
        part = (source_lane if before < after else target_lane) % (wide // narrow)
        pieces.setdefault(target, {})[source, part] = None
    return [list(pieces[target]) for target in sorted(pieces)]


@lowers
def lower_bitcast(op: casts.Bitcast, lowering: VectorLowering) -> None:
    """Moves pieces as wide as the narrower element, where the two layouts disagree."""
    emit, new = lowering.emit, lowering.form(op.result)
    vector = lowering.vector(op.source, new.layout if op.source.type.size == new.size else None)
    narrow = min(vector.element, op.result.type.element, key=lambda element: element.size)

    def pieces(form: RegisterForm) -> list[Place]:
        ratio = form.size // narrow.size
        return [(n, lane * ratio + piece) for n, lane in form.places for piece in range(ratio)]

    registers = [emit.view(register, narrow) for register in vector.registers]
    moves = zip(pieces(new), pieces(vector.form), strict=True)
    lowering.define(op.result, arrange(emit, registers, moves))
