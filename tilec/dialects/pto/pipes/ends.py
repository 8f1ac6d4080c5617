"""The ops that open one core's end of a pipe."""

from __future__ import annotations

import math
from itertools import accumulate
from typing import Any, ClassVar

from tilec.arch import A5
from tilec.dialects.arith import constant_int
from tilec.dialects.interfaces import CrossCoreOp
from tilec.dialects.module import Level, arch_of
from tilec.dialects.pto.common import OpaqueType, PtrType
from tilec.dialects.pto.cores import CUBE, FLAG_IDS, VECTOR, core_of, require_own_units, scope_of
from tilec.dialects.pto.pipes.buffers import reservation_behind, spell_in_order
from tilec.dialects.pto.pipes.epilogue import EpilogueAttribute
from tilec.dialects.pto.tiles.types import TensorViewType
from tilec.ir import Attribute, Op, Operand, OptionalOperand, Parser, Printer, Result, Value
from tilec.ir.diagnostics import did_you_mean
from tilec.ir.types import MemRefType, i32

#: The bits of a `dir_mask`.
TO_VECTOR, TO_CUBE = DIRECTIONS = 1, 2
BOTH_WAYS = TO_VECTOR | TO_CUBE


class PipeType(OpaqueType, name="!pto.pipe"):
    """One core's end of a pipe."""


def require_core(op: Op, kind: str = "") -> None:
    """Refuses an op that is not in code for that kind of core, or with no `kind`, for either."""
    if core_of(op) not in ([kind] if kind else [CUBE, VECTOR]):
        what = kind or "cube or vector"
        raise op.error(
            f"must stand in a {what} section, or in a function of that 'pto.kernel_kind'"
        )


class PipeUse(CrossCoreOp):
    level = Level.PTO
    open_attributes = True

    def verify_use(self) -> None:
        for key in sorted(self.attrs.keys() - self.attribute_fields.keys()):
            if "." not in key:
                raise self.error(f"takes no '{key}'{did_you_mean(key, self.attribute_fields)}")


class PipeEnd(PipeUse):
    """`dir_mask` is 1 for cube to vector, 2 for vector to cube, and 3 for both. Each direction has
    `slot_num` slots of `slot_size` bytes, which hold a whole tile before any split."""

    #: The attributes that PTOAS reads between the first braces, in its order.
    leading: ClassVar[tuple[str, ...]]
    dir_mask = Attribute(int, choices=(TO_VECTOR, TO_CUBE, BOTH_WAYS))
    slot_size = Attribute(int)
    slot_num = Attribute(int, None)
    local_slot_num = Attribute(int, None)
    flag_base = Attribute(int, None)
    nosplit = Attribute(bool, None)
    acc_push_epilogue = EpilogueAttribute(None)

    @property
    def global_ring(self) -> Value[Any] | None:
        """The global memory that the slots lie in. Without it, a push writes the consumer's memory."""
        raise NotImplementedError

    def local_ring(self, direction: int) -> Value[Any] | None:
        """The address of the slots in the memory of that direction's consumer, if it takes tiles."""
        raise NotImplementedError

    @property
    def directions(self) -> list[int]:
        return [each for each in DIRECTIONS if self.dir_mask & each]

    @property
    def slots(self) -> int:
        return self.slot_num or (4 if self.dir_mask == BOTH_WAYS else 8)

    @property
    def local_slots(self) -> int:
        return self.local_slot_num or self.slots

    @property
    def batch(self) -> int:
        """The consumer releases its slots so many at a time."""
        return self.slots if self.slots <= 2 else self.slots // 2

    def local_start(self, direction: int) -> int | None:
        """The value of `local_ring`, unless that is known only at run time."""
        address = self.local_ring(direction)
        if reservation := reservation_behind(address):
            return reservation.span.start
        return constant_int(address) if address else None

    def verify_use(self) -> None:
        super().verify_use()
        for key in ("slot_size", "slot_num", "local_slot_num"):
            if self.attrs.get(key, 1) <= 0:
                raise self.error(f"needs a positive '{key}'")
        if self.local_slots > self.slots:
            raise self.error(f"has {self.local_slots} local slots, but only {self.slots} slots")
        has_tiles = [self.local_ring(each) is not None for each in self.directions]
        if not all(has_tiles) and (any(has_tiles) or not self._has_global_entries):
            raise self.error("needs the consumer's buffer for each of its directions")
        if self.local_slot_num and not (any(has_tiles) and self.global_ring):
            raise self.error("takes 'local_slot_num' only if tiles pass through global memory")
        if not 0 <= (self.flag_base or 0) <= FLAG_IDS - 2 * len(has_tiles):
            raise self.error(f"has flags from {self.flag_base} on, but the last is {FLAG_IDS - 1}")
        if epilogue := self.acc_push_epilogue:
            if self.dir_mask != TO_VECTOR or not self.nosplit:
                raise self.error("takes an 'acc_push_epilogue' only with dir_mask = 1 and nosplit")
            if epilogue.conversion.needs_a5 and arch_of(self) is not A5:
                raise self.error(f"has the conversion {epilogue.quant}, which only a5 has")

    @property
    def _has_global_entries(self) -> bool:
        return self.global_ring is not None

    def _dictionaries(self, printer: Printer) -> tuple[str, str]:
        return spell_in_order(self, self.leading), printer.dictionary(self, self.leading)


class InitializePipe(PipeEnd):
    """It is written `{attributes} (name = %value : type, ...)`, and `id` names it in its function.

    On a2a3 tiles pass through `gm_slot_buffer`. With `gm_slot_tensor`, which describes one slot, the
    entries are views of global memory that the cores load and store themselves.
    """

    kind: ClassVar[str]
    leading = (
        "id", "dir_mask", "slot_size", "slot_num", "local_slot_num", "nosplit", "acc_push_epilogue"
    )  # fmt: skip
    gm_slot_buffer = OptionalOperand(PtrType)
    gm_slot_tensor = OptionalOperand(TensorViewType)
    c2v_consumer_buf = OptionalOperand(i32)
    v2c_consumer_buf = OptionalOperand(i32)
    id = Attribute(int, 0)

    @property
    def global_ring(self) -> Value[Any] | None:
        return self.gm_slot_tensor or (None if arch_of(self) is A5 else self.gm_slot_buffer)

    def local_ring(self, direction: int) -> Value[Any] | None:
        address = self.c2v_consumer_buf if direction == TO_VECTOR else self.v2c_consumer_buf
        return address if self.dir_mask & direction else None

    @property
    def _has_global_entries(self) -> bool:
        return self.gm_slot_tensor is not None

    def verify_use(self) -> None:
        require_core(self, self.kind)
        if self.id < 0:
            raise self.error("cannot have a negative 'id'")
        if other := pipe_before(self, self.id):
            error = self.error(f"opens the pipe with id = {self.id} a second time")
            raise error.note(other.loc, "it was opened here")
        if self.gm_slot_tensor:
            self._verify_slot_tensor(self.gm_slot_tensor.type)
        super().verify_use()
        if scope := scope_of(self):
            require_own_units(scope)
        if self.global_ring is None and arch_of(self) is not A5:
            raise self.error(
                "needs a 'gm_slot_buffer' on a2a3, where tiles pass through global memory"
            )

    def _verify_slot_tensor(self, type: TensorViewType) -> None:
        if self.gm_slot_buffer:
            raise self.error("takes 'gm_slot_buffer' or 'gm_slot_tensor', not both")
        if self.v2c_consumer_buf or (self.c2v_consumer_buf and self.dir_mask != TO_VECTOR):
            raise self.error("passes tiles through a 'gm_slot_tensor' only with dir_mask = 1")
        size = math.prod(each or 0 for each in type.shape) * type.element.size
        if size and self.slot_size not in (size, 2 * size):
            raise self.error(
                f"has slots of {self.slot_size} bytes, but its 'gm_slot_tensor' takes {size}, "
                "which must be a slot or half of one"
            )

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        attrs = parser.dictionary()
        groups: dict[str, list[Value]] = {field.name: [] for field in cls.operand_fields}

        def clause() -> None:
            group = groups[parser.choice(list(groups))]
            parser.expect("=")
            group.append(_typed_operand(parser))

        parser.enclosed("(", clause, ")")
        operands = [value for group in groups.values() for value in group]
        bounds = (0, *accumulate(map(len, groups.values())))
        return cls.create(operands, (), parser.optional_dictionary(attrs), (), parser.loc, bounds)

    def print(self, printer: Printer) -> str:
        clauses = [
            f"{field.name} = {printer.value(value)} : {value.type}"
            for field, group in zip(self.operand_fields, self.operand_groups(), strict=True)
            for value in group
        ]
        return f" ({', '.join(clauses)})".join(self._dictionaries(printer))


def _typed_operand(parser: Parser) -> Value[Any]:
    value = parser.operand()
    parser.expect(":")
    parser.types_of([value])
    return value


def pipe_before(op: Op, id: int) -> InitializePipe | None:
    """The op that has opened the pipe with that `id` on every path to `op`."""
    here: Op | None = op
    while here is not None and (here := here.prev or here.parent_op) and not here.isolated:
        if isinstance(here, InitializePipe) and here.id == id:
            return here
    return None


class AicInitializePipe(InitializePipe, name="pto.aic_initialize_pipe"):
    """Opens the cube core's end of a pipe to and from its vector cores."""

    kind = CUBE


class AivInitializePipe(InitializePipe, name="pto.aiv_initialize_pipe"):
    """Opens a vector core's end of a pipe to and from its cube core."""

    kind = VECTOR


class PipeWithHandle(PipeEnd):
    """It is written `{attributes} (%value : type, ...) -> !pto.pipe`. With both directions,
    `local_addr` is the vector cores' buffer and `peer_local_addr` the cube core's."""

    leading = ("dir_mask", "slot_size", "slot_num", "local_slot_num", "flag_base", "nosplit")
    local_addr: Any
    peer_local_addr: Any
    result = Result(PipeType)

    def local_ring(self, direction: int) -> Value[Any] | None:
        is_second = self.dir_mask == BOTH_WAYS and direction == TO_CUBE
        address: Value[Any] | None = self.peer_local_addr if is_second else self.local_addr
        return address if self.dir_mask & direction else None

    def verify_use(self) -> None:
        if self.slot_num is None:
            raise self.error("needs the attribute 'slot_num'")
        if self.peer_local_addr and self.dir_mask != BOTH_WAYS:
            raise self.error("takes a second local address only with dir_mask = 3")
        super().verify_use()
        if self.global_ring is None and arch_of(self) is not A5:
            raise self.error("needs a5; on a2a3 a pipe goes through global memory")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        attrs = parser.dictionary()
        operands = parser.enclosed("(", lambda: _typed_operand(parser), ")")
        parser.optional_dictionary(attrs)
        parser.expect("->")
        bounds = tuple(min(n, len(operands)) for n in range(len(cls.operand_fields) + 1))
        return cls.create(operands, [parser.type()], attrs, (), parser.loc, bounds)

    def print(self, printer: Printer) -> str:
        operands = ", ".join(f"{printer.value(each)} : {each.type}" for each in self.operands)
        return f"{f'({operands})'.join(self._dictionaries(printer))} -> {self.result.type}"


class InitializeL2G2LPipe(PipeWithHandle, name="pto.initialize_l2g2l_pipe"):
    """Opens an end of a pipe whose slots lie in global memory."""

    gm_addr = Operand((PtrType, TensorViewType, MemRefType))
    local_addr = OptionalOperand(i32)
    peer_local_addr = OptionalOperand(i32)

    @property
    def global_ring(self) -> Value[Any]:
        return self.gm_addr


class InitializeL2LPipe(PipeWithHandle, name="pto.initialize_l2l_pipe"):
    """Opens an end of a pipe whose slots lie in the consumer's memory, which takes a5."""

    local_addr = Operand(i32)
    peer_local_addr = OptionalOperand(i32)

    @property
    def global_ring(self) -> None:
        return None
