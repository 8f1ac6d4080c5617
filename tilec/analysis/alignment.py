"""What is certain about the low bits of each integer and each pointer's byte address.

A fact is a congruence, `value = residue (mod modulus)`. The modulus is a power of two, so a fact
survives arithmetic that wraps. The analysis starts by assuming that nothing varies, and weakens the
facts until they hold round every loop and across every call:

    scf.for %tile = %c0 to %c4 step %c1       %tile    anything
      %first = arith.muli %tile, %c8          %first   0 (mod 8)
      ... %scales[%first]                     address  0 (mod 16), if %scales is a bf16 pointer to 2048

A kernel's argument is a multiple of its `tile.align`, and a pointer also of its element's size.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from tilec.analysis.addresses import Addresses
from tilec.analysis.origins import origins
from tilec.arch import BLOCK_BYTES
from tilec.dialects import arith, scf
from tilec.dialects.func import Call, Func, functions
from tilec.dialects.interfaces import Allocation, View
from tilec.dialects.module import ALIGNMENT
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import AddPtr, PtrType
from tilec.ir import Module, Op, Value
from tilec.ir.builtin import UnrealizedCast
from tilec.ir.types import IntegerLike

#: The modulus of a constant.
_EXACT = 1 << 64


class Congruence(NamedTuple):
    """The numbers `residue + k * modulus`. Build one with `of`."""

    modulus: int
    residue: int

    @classmethod
    def of(cls, residue: int, modulus: int = _EXACT) -> Congruence:
        modulus = math.gcd(modulus, _EXACT)
        return cls(modulus, residue % modulus)

    @property
    def alignment(self) -> int:
        """The largest power of two that divides them all."""
        return math.gcd(self.modulus, self.residue)

    @property
    def is_exact(self) -> bool:
        return self.modulus == _EXACT

    def is_aligned(self, alignment: int) -> bool:
        return self.alignment % alignment == 0

    def remainder(self, divisor: int) -> int | None:
        """What is left over a power of two, if that is the same for them all."""
        return self.residue % divisor if self.modulus % divisor == 0 else None

    def plus(self, other: Congruence | int) -> Congruence:
        modulus, residue = _lifted(other)
        return Congruence.of(self.residue + residue, math.gcd(self.modulus, modulus))

    def times(self, other: Congruence | int) -> Congruence:
        modulus, residue = _lifted(other)
        spread = math.gcd(self.modulus * modulus, self.modulus * residue, modulus * self.residue)
        return Congruence.of(self.residue * residue, spread)

    def join(self, other: Congruence) -> Congruence:
        """What holds for both."""
        spread = math.gcd(self.modulus, other.modulus, self.residue - other.residue)
        return Congruence.of(self.residue, spread)


ANYTHING = Congruence(1, 0)


def _lifted(number: Congruence | int) -> Congruence:
    return Congruence.of(number) if isinstance(number, int) else number


def _is_tracked(value: Value[Any]) -> bool:
    return isinstance(value.type, IntegerLike | PtrType)


class Alignment:
    """The congruence of every value of a module.

    A value that a pass makes later is analysed when it is first asked for.
    """

    def __init__(self, module: Module) -> None:
        self.addresses = Addresses(module)
        self._calls: dict[Op, list[Call]] = {}
        for call in module.find(Call):
            self._calls.setdefault(call.function, []).append(call)
        self._known: dict[Value[Any], Congruence] = {}
        self._solve(value for function in functions(module) for value in _values_in(function))

    def of(self, value: Value[Any]) -> Congruence:
        if value not in self._known:
            self._solve([value])
        return self._known.get(value, ANYTHING)

    def address(self, pointer: Value[Any], offset: Value[Any]) -> Congruence:
        """The byte address of `pointer[offset]`."""
        return self.of(pointer).plus(self.of(offset).times(pointer.type.element.size))

    def _solve(self, values: Iterable[Value[Any]]) -> None:
        """Finds the congruences of these values and their inputs, iterating until none changes.

        A value that has no congruence yet has not been reached. The iteration ends, because each
        change at least halves a modulus, which can happen only 64 times.
        """
        inputs: dict[Value[Any], Sequence[Value[Any]]] = {}
        users: dict[Value[Any], list[Value[Any]]] = {}
        pending = list(values)[::-1]
        while pending:
            if (value := pending.pop()) not in inputs and value not in self._known:
                inputs[value] = self._inputs(value)
                pending += inputs[value]
                for each in inputs[value]:
                    users.setdefault(each, []).append(value)
        worklist = dict.fromkeys(reversed(inputs))
        while worklist:
            value, _ = worklist.popitem()
            old, new = self._known.get(value), self._derive(value, inputs[value])
            if new is not None and (new := old.join(new) if old else new) != old:
                self._known[value] = new
                worklist.update(dict.fromkeys(users.get(value, ())))

    def _inputs(self, value: Value[Any]) -> Sequence[Value[Any]]:
        """The values that `value` is computed from, or that it may be a copy of."""
        if (copied := self._copied(value)) is not None:
            return copied
        op = value.owner if isinstance(value.owner, Op) else value.owner.parent
        if isinstance(op, scf.For):
            return op.lower, op.step
        if isinstance(op, vpto.Access) and value is op.updated:
            return op.base, op.advance[0]
        is_known = isinstance(
            op, arith.IntBinary | arith.Cast | AddPtr | vpto.CastPtr | UnrealizedCast
        )
        return op.operands if op and is_known and all(map(_is_tracked, op.operands)) else ()

    def _copied(self, value: Value[Any]) -> Sequence[Value[Any]] | None:
        """The values that control flow may pass on as `value`, or None if `value` is computed."""
        owner = value.owner
        op, is_result = (owner, True) if isinstance(owner, Op) else (owner.parent, False)
        match op:
            case arith.Select():
                return op.if_true, op.if_false
            case scf.If():
                return [scf.yielded(region)[value.index] for region in op.regions]
            case scf.For() if value is not op.induction:
                number = value.index - (not is_result)
                return op.inits[number], scf.yielded(op.body)[number]
            case vpto.Scope():
                return [op.operands[value.index]]
            case Func() if op in self._calls:
                return [call.arguments[value.index] for call in self._calls[op]]
            case Call() if returned := op.function.body.last:
                return [returned.operands[value.index]]
        return None

    def _derive(self, value: Value[Any], inputs: Sequence[Value[Any]]) -> Congruence | None:
        facts = [self._known[each] for each in inputs if each in self._known]
        op = value.owner if isinstance(value.owner, Op) else value.owner.parent
        if isinstance(op, Func):
            size = value.type.element.size if isinstance(value.type, PtrType) else 1
            stated = Congruence.of(0, math.lcm(ALIGNMENT.get(op.attrs_of(value.index)), size))
            return (
                max(reduce(Congruence.join, facts), stated) if facts else None if inputs else stated
            )
        if inputs and self._copied(value) is not None:
            return reduce(Congruence.join, facts) if facts else None
        if len(facts) < len(inputs):
            return None
        number = arith.constant_int(value)
        if isinstance(op, vpto.TileBufAddr):
            return self._tile_start(op)
        fact = Congruence.of(number) if number is not None else _transfer(op, facts)
        # The bits above a narrow integer's own depend on how it is extended, unless it is constant.
        if isinstance(value.type, IntegerLike) and value.type.width < 64:
            if fact.is_exact:
                return Congruence.of(value.type.wrap(fact.residue))
            return Congruence.of(fact.residue, min(fact.modulus, 1 << value.type.width))
        return fact

    def _tile_start(self, op: vpto.TileBufAddr) -> Congruence:
        """A whole tile starts on a block, and a view moves that by its offset."""
        fact = Congruence.of(0, BLOCK_BYTES)
        tile: Value[Any] = op.tile
        while isinstance(view := tile.owner, View) and (offset := view.offset()) is not None:
            constant, terms = self.addresses.sum(*offset)
            fact, tile = fact.plus(Congruence.of(constant, math.gcd(*terms.values()))), view.viewed
        if isinstance(tile.owner, Allocation):
            constant, terms = self.addresses.of(op.result)
            return fact if terms else Congruence.of(constant)
        size = op.result.type.element.size
        is_whole = all(is_same and isinstance(x.owner, Allocation) for x, is_same in origins(tile))
        return fact if is_whole else Congruence.of(0, size)


def require_alignment(module: Module, alignment: Alignment) -> None:
    """Refuses an access to UB that is misaligned every time that it runs."""
    for op in module.walk():
        if isinstance(op, vpto.UnitOp):
            for each in (x for call in op.intrinsics() for x in call.arguments):
                if isinstance(each, vpto.Address):
                    _require_multiple(
                        op, alignment.of(each.pointer), each.alignment, f"has its {each.name} "
                    )
            continue
        if isinstance(op, vpto.Access):
            address, needed = alignment.of(op.base), op.alignment
            if op.displacement:
                steps, size = op.displacement
                address = address.plus(alignment.of(steps).times(size))
        elif isinstance(op, vpto.Copy):
            side = op.destination if isinstance(op, vpto.MteGmUb) else op.source
            address, needed = alignment.of(side), BLOCK_BYTES
        else:
            continue
        _require_multiple(op, address, needed, "is ")


def _require_multiple(op: Op, address: Congruence, needed: int, subject: str) -> None:
    if address.residue % min(address.modulus, needed):
        modulus, residue = address
        where = residue if address.is_exact else f"{residue} past a multiple of {modulus}"
        raise op.error(f"{subject}always at address {where}, but needs {needed}-byte alignment")


def _values_in(function: Func) -> Iterable[Value[Any]]:
    for op in function.walk():
        for values in (*(region.args for region in op.regions), op.results):
            yield from filter(_is_tracked, values)


def _transfer(op: Op | None, facts: list[Congruence]) -> Congruence:
    match op, facts:
        case scf.For() as loop, [lower, step]:
            return lower if loop.trip_count in (0, 1) else lower.plus(step.times(ANYTHING))
        case AddPtr() as moved, [pointer, elements]:
            return pointer.plus(elements.times(moved.pointer.type.element.size))
        case vpto.Access() as access, [pointer, steps]:
            return pointer.plus(_low_bits(steps, access.advance[0]).times(access.advance[1]))
        case arith.IntBinary() as binary, [lhs, rhs]:
            return _combine(binary, lhs, rhs)
        case arith.Cast() as cast, [source] if source.is_exact:
            return Congruence.of(cast.evaluate(source.residue))
        case arith.Cast() | vpto.CastPtr() | UnrealizedCast(), [source]:
            return _low_bits(source, op.operands[0])
    return ANYTHING


def _low_bits(fact: Congruence, value: Value[Any]) -> Congruence:
    """What holds whether `value` is extended as signed or as unsigned."""
    width = value.type.width if isinstance(value.type, IntegerLike) else 64
    return Congruence.of(fact.residue, min(fact.modulus, 1 << width))


def _combine(op: arith.IntBinary, lhs: Congruence, rhs: Congruence) -> Congruence:
    if lhs.is_exact and rhs.is_exact:
        number = op.evaluate(*(each.residue for each in (lhs, rhs)))
        return ANYTHING if number is None else Congruence.of(number)
    width = op.results[0].type.width
    count = rhs.residue if rhs.is_exact and rhs.residue < width else None
    match op:
        case arith.AddI():
            return lhs.plus(rhs)
        case arith.SubI():
            return lhs.plus(rhs.times(-1))
        case arith.MulI():
            return lhs.times(rhs)
        case arith.ShLI():
            return lhs.times(ANYTHING if count is None else 1 << count)
        case arith.ShRSI() | arith.ShRUI() if count is not None:
            return _floor_divided(lhs, 1 << count)
        case arith.RemSI() | arith.RemUI():
            return lhs.plus(rhs.times(ANYTHING))
        case arith.Division() if rhs.is_exact and rhs.residue.bit_count() == 1:
            rounds_down = isinstance(op, arith.DivUI | arith.FloorDivSI)
            if rhs.residue < 1 << width - 1 and (rounds_down or lhs.is_aligned(rhs.residue)):
                return _floor_divided(lhs, rhs.residue)
        case arith.MaxSI() | arith.MinSI() | arith.MaxUI() | arith.MinUI():
            return lhs.join(rhs)
        case arith.AndI() | arith.OrI() | arith.XOrI():
            return _bitwise(op, lhs, rhs)
    return ANYTHING


def _floor_divided(fact: Congruence, power: int) -> Congruence:
    return Congruence.of(fact.residue // power, max(fact.modulus // power, 1))


def _bitwise(op: arith.IntBinary, lhs: Congruence, rhs: Congruence) -> Congruence:
    """The low bits that are known of an and, an or or an xor.

    A bit is known if it is known in both operands, or if one operand alone decides it.
    """
    known = min(lhs.modulus, rhs.modulus) - 1
    for each in (lhs, rhs):
        if isinstance(op, arith.AndI | arith.OrI):
            known |= (each.modulus - 1) & (
                each.residue if isinstance(op, arith.OrI) else ~each.residue
            )
    return Congruence.of(type(op).function(lhs.residue, rhs.residue), ~known & (known + 1))
