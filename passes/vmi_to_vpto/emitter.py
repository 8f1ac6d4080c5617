"""Builds register instructions, or only adds up what they would cost."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, MutableMapping, Sequence
from typing import Any, TypeVar

from tilec.dialects import arith
from tilec.dialects.pto import vpto
from tilec.ir import Block, Builder, Op, Type, Value
from tilec.ir.types import FloatType, IntegerLike, IntegerType, ScalarType, index
from tilec.passes.vmi_to_vpto import constants

T = TypeVar("T")
Register = Value[Any]

#: The slots charged for a constant mask or vector. It is hoisted out of loops, but takes a
#: register.
_CONSTANT_COST = 0.125


def stand_in(type: Type) -> Value[Any]:
    """A value that nothing defines, for pricing the instructions that would use it."""
    return Value(type, _NOWHERE)


_NOWHERE = Block()


class RegisterBuilder:
    """Emits ops in program order. Within a block, it makes each pure op only once."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self._by_block: dict[Block, dict[Hashable, Any]] = {}
        self._made: MutableMapping[Hashable, Any] = {}
        self._uncast: dict[Value, Value] = {}
        #: The slots so far, while a plan is being priced.
        self._bill: float | None = None

    def move_to(self, builder: Builder) -> None:
        """Continues at another place. Within one block, that must be later than the last place."""
        self.builder = builder
        self._made = self._by_block.setdefault(builder.block, {})

    # Pricing.

    @property
    def is_pricing(self) -> bool:
        return self._bill is not None

    def price(self, plan: Callable[[], object]) -> float:
        """The slots that `plan` would emit. The IR stays as it is."""
        outer = self._bill, self._made
        self._bill, self._made = 0, ChainMap({}, self._made)
        try:
            plan()
            return self._bill
        finally:
            self._bill, self._made = outer

    def cheapest(self, plans: Sequence[Callable[[], T]]) -> T:
        """Runs the plan of the fewest slots, or of equals the first."""
        return (min(plans, key=self.price) if len(plans) > 1 else plans[0])()

    # Ops.

    def ops(self, definition: type[Op], *operands: Any, **fields: Any) -> tuple[Register, ...]:
        """The results of an op."""
        if not definition.pure:
            return self._emit(definition(*operands, **fields))
        key: tuple[Any, ...] = (definition, *operands, *fields.items())
        return self._once(key, lambda: self._emit(definition(*operands, **fields)))

    def op(self, definition: type[Op], *operands: Any, **fields: Any) -> Register:
        """The first result of an op."""
        return self.ops(definition, *operands, **fields)[0]

    def apply(self, definition: type[Op], *operands: Register, **fields: Any) -> Register:
        """A masked instruction on every lane."""
        return self.op(definition, *operands, self.all(operands[0].type.element.size), **fields)

    def _emit(self, op: Op) -> tuple[Register, ...]:
        if self._bill is None:
            self.builder.insert(op)
        else:
            self._bill += op.slots if isinstance(op, vpto.Instruction) else 0
            op.set_operands(())
        return op.results

    def _once(self, key: Hashable, make: Callable[[], T]) -> T:
        found: T | None = self._made.get(key)
        if found is None:
            found = self._made[key] = make()
        return found

    def _constant(self, type: Type, key: Hashable, make: Callable[[], Register]) -> Register:
        def priced() -> Register:
            assert self._bill is not None
            self._bill += _CONSTANT_COST
            return stand_in(type)

        return self._once((type, key), priced if self.is_pricing else make)

    # Scalars.

    def scalar(self, number: float, type: ScalarType = index) -> Value[Any]:
        """A constant. An integer one is signless, as `arith` wants it."""
        kind = IntegerType(type.width) if isinstance(type, IntegerType) else type
        builder = Builder(Block()) if self.is_pricing else self.builder
        return self._once((kind, repr(number)), lambda: arith.constant(builder, number, kind))

    def compute(
        self, definition: type[arith.IntBinary], lhs: Value[Any], rhs: Value[Any] | int
    ) -> Value[Any]:
        """Integer arithmetic, folded where it can be."""
        left = arith.constant_int(lhs)
        right = rhs if isinstance(rhs, int) else arith.constant_int(rhs)
        if right is not None and right == definition.identity:
            return lhs
        if left is not None and right is not None:
            return self.scalar(definition.function(left, right), lhs.type)
        return self.op(definition, lhs, self.scalar(rhs, lhs.type) if isinstance(rhs, int) else rhs)

    def resized(self, number: Value[Any], like: IntegerLike, signed: bool = True) -> Value[Any]:
        """An integer scalar as an index, or as the signless integer of a type's width."""
        given = number.type
        wanted = like if like is index else IntegerType(like.width)
        if given is wanted or (index not in (given, wanted) and given.width == wanted.width):
            return number
        if (known := arith.constant_int(number)) is not None:
            return self.scalar(known if signed else given.unsigned(known), wanted)
        cast: type[arith.Cast] = arith.ExtSI if signed else arith.ExtUI
        if index in (given, wanted):
            cast = arith.IndexCast if signed else arith.IndexCastUI
        elif given.width > wanted.width:
            cast = arith.TruncI
        return self.op(cast, number, result=wanted)

    # Registers and masks.

    def view(self, register: Register, element: ScalarType) -> Register:
        """The same bytes as other lanes."""
        return self._bitcast(vpto.Vbitcast, register, vpto.VRegType(element))

    def view_mask(self, mask: Register, size: int) -> Register:
        """The same bits as a mask for lanes of `size` bytes."""
        return self._bitcast(vpto.Pbitcast, mask, vpto.MaskType(8 * size))

    def _bitcast(self, definition: type[Op], value: Register, type: Type) -> Register:
        if value.type is type:
            return value
        origin = self._uncast.get(value, value)
        if origin.type is type:
            return origin
        cast = self.op(definition, origin, result=type)
        self._uncast[cast] = origin
        return cast

    def all(self, size: int) -> Register:
        """The mask of every lane of `size` bytes."""
        make = vpto.PSET[8 * size]
        return self._constant(
            vpto.MaskType(8 * size), "all", lambda: self.op(make, pattern="PAT_ALL")
        )

    def mask(self, size: int, bits: Iterable[bool]) -> Register:
        """Any constant mask for lanes of `size` bytes. Lanes past the end of `bits` are inactive."""
        type = vpto.MaskType(8 * size)
        given = tuple(bits)
        lanes = given + (False,) * (type.lanes - len(given))
        if all(lanes):
            return self.all(size)
        return self._constant(type, lanes, lambda: constants.build_mask(self, size, lanes))

    def numbers(self, element: ScalarType, numbers: Iterable[int | None]) -> Register:
        """Any constant register, by the bits of each lane. None, or no entry, allows any bits."""
        type, lanes = vpto.VRegType(element), tuple(numbers)
        bits = vpto.bits_of(element)
        return self._constant(
            type, lanes, lambda: self.view(constants.build_numbers(self, bits, lanes), element)
        )

    def splat(self, number: float, element: ScalarType) -> Register:
        """A constant in every lane."""
        type = vpto.VRegType(element)
        if not vpto.Vadd.supports(element):  # C++ has no scalars of such types.
            bits = element.to_bits(number) if isinstance(element, FloatType) else int(number)
            return self.numbers(element, [bits])
        return self._constant(
            type, repr(number), lambda: self.op(vpto.Vbr, self.scalar(number, element), result=type)
        )

    def select(self, mask: Register, active: Register, inactive: Register) -> Register:
        return active if active is inactive else self.op(vpto.Vsel, active, inactive, mask)
