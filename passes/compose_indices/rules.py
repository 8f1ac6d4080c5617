"""How each kind of op answers a request, from requests for its operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from tilec.analysis.dataflow import is_tensor
from tilec.dialects import arith, array
from tilec.dialects.array.builder import Array, static
from tilec.dialects.array.expressions import Expr
from tilec.ir import Op
from tilec.ir.types import TensorType, element_of, i32
from tilec.passes.compose_indices.composer import Frame, Steps, rules
from tilec.passes.compose_indices.indices import (
    CutStore,
    Digit,
    Digits,
    Position,
    linear_form,
    number_of,
    regrouped,
)
from tilec.passes.flatten_branches import has_safe_constant


def _strays(position: Position) -> bool:
    return any(digit.may_stray for digits in position for digit in digits)


def _is_even(position: Position) -> bool:
    """Whether a position always lies in range, and moves in even steps with each loop."""
    return not _strays(position) and all(linear_form(number_of(each)) for each in position)


def _operand(op: Op, number: int, frame: Frame) -> Steps:
    position = yield from frame.follow(op, number)
    return (yield from frame.ask(op.operands[number], position, op))


@rules
def _read(op: array.Read, frame: Frame) -> Steps | None:
    """Reads the op's buffer at the requested position.

    The read moves down to where its indices are known. It declines if the buffer may be written on
    the way there.
    """

    def steps() -> Steps:
        position = yield from frame.follow(op, 0)
        return frame.read(op.buffer, position)

    order, last = frame.composer.order, frame.anchor
    while last is not None and last.parent is not op.parent:
        last = last.parent_op
    if last is not None:
        end = max(order.get(each, 0) for each in last.walk())
        for sink in frame.composer.sinks:
            if (
                array.whole(sink.buffer) is array.whole(op.buffer)
                and order[op] < order[sink] <= end
            ):
                return None
    return steps()


@rules
def _elementwise(op: arith.Elementwise, frame: Frame) -> Steps | None:
    def steps() -> Steps:
        operands = []
        for each in op.operands:
            operands.append((yield from frame.ask(each, frame.position, op)))
        axes = tuple(sorted({axis for each in operands for axis in each.axes}))
        pairs = zip(op.operands, operands, strict=True)
        values = [new.tensor(axes) if is_tensor(old) else old for old, new in pairs]
        element: Any = element_of(op.results[0].type)
        type = TensorType(static(frame.shape[axis] for axis in axes), element)
        twin = op.create(values, [type], dict(op.attrs), loc=op.loc)
        return Array(frame.builder, frame.builder.value(twin), frame.shape, axes)

    # A position out of range reads 0 or worse, so a division or a shift could trap there.
    may_trap = isinstance(op, arith.IntBinary) and op.may_trap and not has_safe_constant(op)
    return None if may_trap and _strays(frame.position) else steps()


@rules
def _iota(op: array.Iota, frame: Frame) -> Steps:
    yield from ()
    digits, element = frame.position[op.normalised_axis], op.result.type.element
    if len(digits) == 1 and (counter := digits[0].counter):
        return frame.builder.iota(frame.shape, frame.counters.index(counter), element)
    extent = frame.composer.shape_of(op.result)[op.normalised_axis]
    return frame.evaluate(number_of(digits), extent).to(element)


@rules
def _move(op: array.Move, frame: Frame) -> Steps:
    return _operand(op, 0, frame)


@rules
def _reshape(op: array.Reshaping, frame: Frame) -> Steps:
    extents, position = frame.composer.shape_of(op.source), list[Digits]()
    for old, new in op.groups:
        digits = [digit for axis in new for digit in frame.position[axis]]
        position += regrouped(digits, [extents[axis] for axis in old])
    return frame.ask(op.source, tuple(position), op)


@rules
def _gather(op: array.Gather | array.Take, frame: Frame) -> Steps:
    picked, source = (yield from _operand(op, 0, frame)), op.source
    extent = frame.composer.shape_of(source)[op.normalised_axis]
    while isinstance(source.owner, arith.Cast):
        source = source.owner.source
    if isinstance(source.owner, array.Load) and extent != 1:
        return picked  # The gather already gives 0 for an index out of range.
    indices = yield from _operand(op, 1, frame)
    indices = indices if indices.element.width >= 32 else indices.to(i32)
    return ((indices >= 0) & (indices < frame.evaluate(extent, extent).to(indices.element))).where(
        picked, 0
    )


@rules
def _reduce(op: array.Reduce, frame: Frame) -> Steps | None:
    def steps() -> Steps:
        loops: dict[int | None, Digits]
        loops = {axis: composer.counters_for(op.source, axis) for axis in op.normalised_axes}
        position = yield from frame.follow(op, 0, loops)
        inner = Frame(composer, position, frame.anchor, frame.anchor or op)
        source = yield from inner.ask(op.source, position, op)
        kept = [each for each in inner.counters if each in frame.counters]
        axes = [axis for axis, each in enumerate(inner.counters) if each not in kept]
        several = composer.policy.reduces_several_axes
        return frame.adopt(source.reduce(type(op), axes, at_once=several), kept)

    composer = frame.composer
    return steps() if _is_even(frame.position) else None


@rules
def _scan(op: array.Scan, frame: Frame) -> Steps | None:
    def steps() -> Steps:
        if not digits:
            return (yield from _operand(op, 0, frame))
        counter, position = digits[0].at.unknown, list(frame.position)
        position[op.normalised_axis] = (
            Digit(Expr.of(replace(counter, origin=None)), counter.extent),
        )
        source, axis = (
            (yield from frame.ask(op.source, tuple(position), op)),
            frame.counters.index(counter),
        )
        axes = tuple(sorted({*source.axes, axis}))
        twin = type(op)(source.tensor(axes), axis=axes.index(axis), reverse=op.reverse, loc=op.loc)
        return Array(frame.builder, frame.builder.value(twin), frame.shape, axes)

    digits = frame.position[op.normalised_axis]
    is_whole = not digits or (len(digits) == 1 and digits[0].counter)
    return steps() if is_whole and _is_even(frame.position) else None


@rules
def _join(op: array.Join, frame: Frame) -> Steps:
    """Selects, for each element of a concatenation or a pad, the operand that its position is in.

    Operands that the position is never in are left out, as are those after one that it must be in.
    """
    composer, indexing = frame.composer, op.indexing()
    tensors = [number for number, each in enumerate(op.operands) if is_tensor(each)]
    sizes = [extent for number in tensors for extent in composer.shape_of(op.operands[number])]
    facts = [*sizes, *(composer.shapes.resolve(each.rhs - each.lhs) for each in indexing.requires)]
    choices: list[tuple[Array | None, Array]] = []
    for number in tensors:
        position = yield from frame.follow(op, number)
        is_last = number == tensors[-1] and not isinstance(op, array.Pad)
        tests = [] if is_last else _tests(op, number, frame, facts)
        if tests is None:
            continue
        if tests or choices:
            position = tuple(
                digits
                if any(digits is each for each in frame.position)
                else tuple(each._replace(may_stray=True) for each in digits)
                for digits in position
            )
        inside = reduce(Array.__and__, tests) if tests else None
        choices.append((inside, (yield from frame.ask(op.operands[number], position, op))))
        if inside is None:
            break
    else:
        assert isinstance(op, array.Pad)
        fill, known = op.fill, arith.constant_value(op.fill)
        fill = fill if known is None else frame.builder.constant(known, fill.type).value
        choices.append((None, Array(frame.builder, fill, frame.shape)))
    result = choices.pop()[1]
    for inside, chosen in reversed(choices):
        assert inside is not None
        result = inside.where(chosen, result)
    return result


def _tests(op: array.Join, number: int, frame: Frame, facts: Sequence[Expr]) -> list[Array] | None:
    """What decides whether the position lies in an operand, or None if it never does."""

    def holds(gap: Expr) -> bool:
        return any((gap - each).is_nonnegative for each in (Expr(), *facts))

    resolve, pending = frame.composer.shapes.resolve, list[Callable[[], Array]]()
    for axis, *numbers in op.spans(number):
        digits, (start, count, step) = frame.position[axis], map(resolve, numbers)
        at, extent = number_of(digits), frame.composer.shape_of(op.result)[axis]
        low, high = _bounds(digits, extent)
        # Restate the bound in the op's own extents, so that it can be compared with the operands'
        # spans.
        if high == extent - 1:
            high = resolve(op.indexing().extents[axis]) - 1
        end = start + (count - 1) * step + 1
        if holds(start - high - 1) or holds(low - end):
            return None
        for edge, is_start in (start, True), (end, False):
            if holds(low - edge if is_start else edge - high - 1):
                continue
            form = linear_form(at)
            if step == 1 and form and list(form[1].values()) == [1] and not _strays((digits,)):
                (counter,) = form[1]
                is_fixed = not any(map(frame.composer.is_local, (edge - low).unknowns()))
                if (
                    is_fixed
                    and holds(edge - low)
                    and holds(high + 1 - edge)
                    and frame.composer.may_cut(counter)
                ):
                    raise CutStore(counter, edge - low, high + 1 - edge)
            pending.append(partial(_is_beyond, frame, at, edge, extent, is_start))
        if step != 1:
            pending.append(partial(_is_on_step, frame, at - start, step, extent))
    return [each() for each in pending]


def _is_beyond(frame: Frame, at: Expr, edge: Expr, extent: Expr, is_start: bool) -> Array:
    gap = frame.evaluate(at - edge, extent)
    return gap >= 0 if is_start else gap < 0


def _is_on_step(frame: Frame, at: Expr, step: Expr, extent: Expr) -> Array:
    return frame.evaluate(at % step, extent).eq(0)


def _bounds(digits: Digits, extent: Expr) -> tuple[Expr, Expr]:
    """The least and the greatest position, as far as they matter: one that strays is not used."""
    form = None if _strays((digits,)) else linear_form(number_of(digits))
    if form is None or not all(step.is_growing for step in form[1].values()):
        return Expr(), extent - 1
    start, steps = form
    return start, sum((step * (each.extent - 1) for each, step in steps.items()), start)
