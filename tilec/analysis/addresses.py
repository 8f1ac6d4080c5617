"""The byte address of each pointer as an affine form, so that accesses can be bounded and compared."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter
from typing import Any

from tilec.analysis.affine import ZERO, Affine, Arithmetic, Unknown
from tilec.arch import A5, Space
from tilec.dialects import arith, scf
from tilec.dialects.func import Call, Func, functions
from tilec.dialects.interfaces import Allocation, View
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import AddPtr, PtrType
from tilec.ir import Module, Op, Value
from tilec.ir.types import IntegerLike

UB_BYTES = A5.memories[Space.UB].size


def callers_first(module: Module | Func) -> list[Func]:
    """The functions with a body. If some are recursive, the order is that of the text."""
    if isinstance(module, Func):
        return [module]
    callers: dict[Func, list[Func]] = {function: [] for function in functions(module)}
    for function in callers:
        for call in function.find(Call):
            callers.get(call.function, []).append(function)
    try:
        return list(TopologicalSorter(callers).static_order())
    except CycleError:
        return list(callers)


class Addresses(Arithmetic):
    """The affine form of each integer and of each pointer's byte address.

    Beyond `Arithmetic`, it follows values that a loop advances by a constant, and bounds a
    function's arguments by what its callers pass.
    """

    def __init__(self, module: Module | Func) -> None:
        super().__init__()
        calls: dict[Func, list[Call]] = {}
        for call in module.find(Call):
            calls.setdefault(call.function, []).append(call)
        done: set[Op | None] = set()
        for function in callers_first(module):
            own = calls.get(function, [])
            if own and all(call.enclosing(Func) in done for call in own):
                self._bound_arguments(function, own)
            for op in function.walk():
                self._visit(op)
            done.add(function)

    def at(self, pointer: Value[Any], offset: Value[Any] | int = 0) -> Affine:
        """The byte address of `pointer[offset]`."""
        return self.of(pointer).plus(self.of(offset), pointer.type.element.size)

    def room(self, pointer: Value[Any], offset: Value[Any] | int = 0) -> int:
        """How many bytes of UB there are at least, from `pointer[offset]` on."""
        return max(UB_BYTES - self.at(pointer, offset).bounds[1], 0)

    def of(self, number: int | Value[Any]) -> Affine:
        if isinstance(number, int) or not isinstance(number.type, PtrType):
            return super().of(number)
        chain = []
        while number not in self._forms and (source := _moved_from(number)):
            chain.append((number, source))
            number = source[0]
        if number not in self._forms:
            self._forms[number] = self._origin(number)
        form = self._forms[number]
        for pointer, (_, steps, size) in reversed(chain):
            form = self._forms[pointer] = self._shortened(form.plus(self.of(steps), size), pointer)
        return form

    def _origin(self, pointer: Value[Any]) -> Affine:
        if isinstance(pointer.owner, vpto.CastPtr):
            return self.of(pointer.owner.source)
        if isinstance(pointer.owner, vpto.TileBufAddr):
            return self._tile_start(pointer.owner.tile, pointer)
        return _anywhere(0, UB_BYTES if pointer.type.space is Space.UB else 1 << 62, pointer)

    def _tile_start(self, tile: Value[Any], pointer: Value[Any]) -> Affine:
        """A tile with no known address is anywhere that `plan-memory` could put it."""
        start = ZERO
        while isinstance(view := tile.owner, View) and (offset := view.offset()) is not None:
            start, tile = start.plus(self.sum(*offset)), view.viewed
        if isinstance(tile.owner, Allocation) and tile.owner.is_pinned:
            return start.plus(self.of(tile.owner.address_operand or tile.owner.address or 0))
        return _anywhere(0, A5.memories[Space.UB].safe_size, pointer)

    @staticmethod
    def _shortened(form: Affine, value: Value[Any]) -> Affine:
        """The form, or a single unknown with its bounds if it has many terms.

        Without this limit the analysis would take quadratic time on a long chain of additions.
        """
        return form if len(form.terms) <= 16 else _anywhere(*form.bounds, value)

    def _bound_arguments(self, function: Func, calls: list[Call]) -> None:
        for number, argument in enumerate(function.args):
            if isinstance(argument.type, IntegerLike | PtrType):
                lows, highs = zip(
                    *(self.of(call.arguments[number]).bounds for call in calls), strict=True
                )
                self._forms[argument] = _anywhere(min(lows), max(highs), argument)

    def _visit(self, op: Op) -> None:
        if isinstance(op, vpto.CastPtr) and getattr(op.result.type, "width", 0) >= 32:
            self._forms[op.result] = self.of(op.source)
        elif isinstance(op, vpto.Scope):
            for argument, captured in zip(op.body.args, op.operands, strict=True):
                if isinstance(captured.type, IntegerLike | PtrType):
                    self._forms[argument] = self.of(captured)
        elif isinstance(op, scf.For) and arith.constant_int(op.step):
            count = self.of(op.induction).plus(self.of(op.lower), -1)
            iteration = Affine(0, dict.fromkeys(count.terms, 1))
            for number, carried in enumerate(op.carried):
                if (growth := _growth(carried, scf.yielded(op.body)[number])) is not None:
                    first = self.of(op.inits[number])
                    self._forms[carried] = first.plus(iteration, growth)
                    trips = _anywhere(*self.trips(op), op.results[number])
                    self._forms[op.results[number]] = first.plus(trips, growth)


def _anywhere(low: int, high: int, value: Value[Any]) -> Affine:
    """A form for a value of which only the bounds are known."""
    holder = value.block.parent if value.block else None
    unknown = Unknown(low, high, holder.enclosing(scf.For) if holder else None)
    return ZERO._replace(constant=low) if low == high else Affine(0, {unknown: 1})


def _moved_from(value: Value[Any]) -> tuple[Value[Any], Value[Any] | int, int] | None:
    """Splits `value` into `start + steps * size` and returns those three, or None if it cannot."""
    match op := value.owner:
        case AddPtr():
            return op.pointer, op.elements, op.pointer.type.element.size
        case vpto.CastPtr() if isinstance(op.source.type, PtrType):
            return op.source, 0, 0
        case vpto.Access() if value is op.updated:
            return op.base, *op.advance
        case arith.AddI() if value.type.width == 64:
            return (
                (op.lhs, op.rhs, 1) if arith.constant_int(op.lhs) is None else (op.rhs, op.lhs, 1)
            )
    return None


def _growth(carried: Value[Any], yielded: Value[Any]) -> int | None:
    """What each iteration adds to a carried integer or pointer, if that is a constant."""
    if not isinstance(carried.type, IntegerLike | PtrType):
        return None
    total = 0
    while yielded is not carried:
        if (source := _moved_from(yielded)) is None:
            return None
        yielded, steps, size = source
        if (known := steps if isinstance(steps, int) else arith.constant_int(steps)) is None:
            return None
        total += known * size
    return total
