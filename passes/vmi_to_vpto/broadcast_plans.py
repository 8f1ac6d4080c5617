"""The six instruction sequences for a grouped broadcast load.

A plan says which shapes it fits and what may stand in its way at one site. Its cost is not stated:
it is what the plan emits, apart from masks and indices, which do not change in a loop.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from tilec.analysis.alignment import Alignment, Congruence
from tilec.arch import BLOCK_BYTES, align_up
from tilec.dialects import arith
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import AddPtr
from tilec.dialects.pto.vpto import REGISTER_BYTES
from tilec.ir import Op, Value
from tilec.ir.types import ScalarType, i64, index
from tilec.passes.vmi_to_vpto.emitter import Register, RegisterBuilder

#: The elements that one E2B load spreads, one over each block.
_PACKET = REGISTER_BYTES // BLOCK_BYTES


class GroupedLoad(NamedTuple):
    """`lanes` lanes in `groups` equal groups, of which group g holds `pointer[offset + g * stride]`."""

    pointer: Value[Any]
    offset: Value[Any]
    stride: Value[Any] | int
    element: ScalarType
    lanes: int
    groups: int
    #: The layout that these lanes stand in for, if the logical result is not contiguous.
    layout: str = ""


@dataclass(frozen=True)
class Site:
    """A load, with what is proven about its first address."""

    load: GroupedLoad
    #: The elements between two groups' values, or None if that is known only at run time.
    stride: int | None
    address: Congruence
    #: The alignment of the pointer alone, without the offset.
    base: Congruence
    #: The bytes of UB that certainly lie from the address on.
    room: int

    @classmethod
    def of(cls, load: GroupedLoad, alignment: Alignment) -> Site:
        stride = load.stride if isinstance(load.stride, int) else arith.constant_int(load.stride)
        if stride == 0 or load.groups == 1:
            load, stride = load._replace(groups=1, stride=1), 1
        # Assume that the address is aligned to an element, since every plan would trap otherwise.
        address = max(
            alignment.address(load.pointer, load.offset), Congruence.of(0, load.element.size)
        )
        room = alignment.addresses.room(load.pointer, load.offset)
        if stride is not None and stride > 0:
            # The last value lies in UB, and UB ends on a multiple of any modulus that matters.
            modulus = min(address.modulus, REGISTER_BYTES)
            lead, last = address.residue % modulus, (load.groups - 1) * stride
            room = max(room, align_up(lead + (last + 1) * load.element.size, modulus) - lead)
        return cls(load, stride, address, alignment.of(load.pointer), room)

    @property
    def size(self) -> int:
        return self.load.element.size

    @property
    def group_lanes(self) -> int:
        return self.load.lanes // self.load.groups

    @property
    def group_bytes(self) -> int:
        return self.group_lanes * self.size

    @property
    def register_count(self) -> int:
        return -(-self.load.lanes * self.size // REGISTER_BYTES)

    def groups_in(self, register: int) -> list[int]:
        """The group of each of a register's lanes, as far as the result reaches."""
        lanes = REGISTER_BYTES // self.size
        span = range(register * lanes, min((register + 1) * lanes, self.load.lanes))
        return [lane // self.group_lanes for lane in span]


class BroadcastPlan:
    """One attempt to emit a load. It adds up its instructions as it goes."""

    name: ClassVar[str]
    #: Its instructions, in a few words.
    sequence: ClassVar[str]

    def __init__(self, emit: RegisterBuilder, site: Site) -> None:
        self.emit, self.site = emit, site
        self.type = vpto.VRegType(site.load.element)
        self.instructions = self.slots = 0
        self._made: dict[object, tuple[Register, ...]] = {}

    @classmethod
    def fits(cls, site: Site) -> bool:
        """Whether it can produce this shape at all."""
        return True

    def obstacle(self) -> str | None:
        """Why the plan is not legal at this site, or None if it is. Call it after `registers`."""
        return None

    def register(self, number: int) -> Register:
        raise NotImplementedError

    def registers(self) -> list[Register]:
        return [self.register(number) for number in range(self.site.register_count)]

    def instruction(
        self, definition: type[Op], *operands: Any, **fields: Any
    ) -> tuple[Register, ...]:
        key = (definition, *operands, *fields.items())
        if key not in self._made:
            results = self._made[key] = self.emit.ops(definition, *operands, **fields)
            assert issubclass(definition, vpto.Instruction)
            self.instructions += 1
            self.slots += definition.slots_for(getattr(results[0].type, "element", None))
        return self._made[key]

    def offset(self, elements: int) -> Value[Any]:
        return self.emit.compute(arith.AddI, self.site.load.offset, elements)

    def aligned_load(self, dist: str, offset: Value[Any], used: int) -> Register:
        """Emits a `vlds` of which only the first `used` bytes matter. That may be more than it
        loads."""
        fewer = used if used < vpto.LOAD_DISTS[dist].span else None
        fields = {"dist": dist, "used_bytes": fewer, "result": self.type}
        return self.instruction(vpto.Vlds, self.site.load.pointer, offset, **fields)[0]

    # Obstacles.

    def unless_stride(self, *, is_one: bool) -> str | None:
        stride = self.site.stride
        if stride is None or stride < 1 or (is_one and stride != 1):
            wanted = "a stride of 1" if is_one else "a constant positive stride"
            return f"needs {wanted}, but it is {'not a constant' if stride is None else stride}"
        return None

    def unless_aligned(self, alignment: int) -> str | None:
        address = self.site.address
        if address.is_aligned(alignment):
            return None
        rest = address.remainder(alignment)
        known = (
            f"is {rest} past one"
            if rest
            else f"is only known to be a multiple of {address.alignment}"
        )
        return f"needs a {alignment}-byte boundary, but the address {known}"

    def unless_room(self, reach: int) -> str | None:
        if reach <= self.site.room:
            return None
        return f"reads {reach} bytes from the address, which may pass the end of UB"


class _Resampling(BroadcastPlan):
    """Loads packets in which each value fills `packet_lanes` lanes, then doubles or halves them."""

    dist: ClassVar[str]

    @property
    def packet_lanes(self) -> int:
        raise NotImplementedError

    def register(self, number: int) -> Register:
        return self._resampled(number, self.site.group_lanes)

    def _resampled(self, number: int, lanes: int) -> Register:
        """That register of the vector in which each value fills `lanes` lanes."""
        site = self.site
        first = number * self.type.lanes // lanes
        if lanes == self.packet_lanes:
            used = (site.load.groups - first) * site.size
            return self.aligned_load(f"{self.dist}_B{8 * site.size}", self.offset(first), used)
        if lanes > self.packet_lanes:
            source = self._resampled(number // 2, lanes // 2)
            return self.instruction(vpto.Vintlv, source, source)[number % 2]
        low = self._resampled(2 * number, 2 * lanes)
        has_more = first + self.type.lanes // (2 * lanes) < site.load.groups
        high = self._resampled(2 * number + 1, 2 * lanes) if has_more else low
        return self.instruction(vpto.Vdintlv, low, high)[0]


class _FromBlocks(_Resampling):
    """The plans that start from E2B loads.

    They need no test for the end of UB: a packet is aligned to its own size, so it ends inside UB
    if its first element does.
    """

    dist = "E2B"

    @property
    def packet_lanes(self) -> int:
        return BLOCK_BYTES // self.site.size

    def obstacle(self) -> str | None:
        return self.unless_stride(is_one=True) or self.unless_aligned(_PACKET * self.site.size)


class Grow(_FromBlocks):
    """An E2B load gives each of 8 values a block, and each round of `vintlv` doubles the groups."""

    name = "A"
    sequence = "E2B load, vintlv"

    @classmethod
    def fits(cls, site: Site) -> bool:
        return (
            site.size > 1 and site.group_bytes >= BLOCK_BYTES and site.group_bytes.bit_count() == 1
        )


class Shrink(_FromBlocks):
    """The same load, and each round of `vdintlv` halves the groups."""

    name = "B"
    sequence = "E2B load, vdintlv"

    @classmethod
    def fits(cls, site: Site) -> bool:
        return (
            site.size > 1 and site.group_bytes < BLOCK_BYTES and site.group_bytes.bit_count() == 1
        )


class Scalars(BroadcastPlan):
    """One broadcast load for each group, joined by `vsel`. It is legal everywhere."""

    name = "C"
    sequence = "BRC loads, vsel"

    def register(self, number: int) -> Register:
        groups = self.site.groups_in(number)
        result = self._scalar(groups[0])
        for group in range(groups[0] + 1, groups[-1] + 1):
            earlier = self.emit.mask(self.site.size, [True] * groups.index(group))
            (result,) = self.instruction(vpto.Vsel, result, self._scalar(group), earlier)
        return result

    def _scalar(self, group: int) -> Register:
        site = self.site
        if site.stride is not None or group == 0:
            offset = self.offset(group * (site.stride or 0))
        else:
            assert isinstance(site.load.stride, Value)
            distance = self.emit.compute(
                arith.MulI, self.emit.resized(site.load.stride, index), group
            )
            offset = self.emit.compute(arith.AddI, site.load.offset, distance)
        return self.aligned_load(f"BRC_B{8 * site.size}", offset, site.size)


class Upsample(_Resampling):
    """A US load doubles each value, and each round of `vintlv` doubles it again."""

    name = "D"
    sequence = "US load, vintlv"
    dist = "US"
    packet_lanes = 2

    @classmethod
    def fits(cls, site: Site) -> bool:
        return site.size < 4 and site.group_lanes > 1 and site.group_lanes.bit_count() == 1

    def obstacle(self) -> str | None:
        span = vpto.LOAD_DISTS["US_B8"].span
        reach = -(-self.site.load.groups * self.site.size // span) * span
        return (
            self.unless_stride(is_one=True)
            or self.unless_aligned(BLOCK_BYTES)
            or self.unless_room(reach)
        )


class _ByIndex(BroadcastPlan):
    """Picks each lane's value by its index from an earlier address."""

    def __init__(self, emit: RegisterBuilder, site: Site) -> None:
        super().__init__(emit, site)
        #: If the stride rules this plan out, the plan is still priced, with a stride of 1.
        self.stride = max(site.stride or 1, 1)
        #: The elements from the last block boundary to the address, if that is a constant.
        rest = site.address.remainder(BLOCK_BYTES)
        self.lead = None if rest is None else rest // site.size

    def boundary_before(self, group: int) -> int:
        """The offset in elements of the block that holds a group's value, or else of that value."""
        position = group * self.stride
        if self.lead is None:
            return position
        return position - (self.lead + position) % (BLOCK_BYTES // self.site.size)

    def indices(self, groups: list[int], start: int) -> Register:
        numbers = [group * self.stride - start for group in groups]
        return self.emit.numbers(vpto.bits_of(self.type.element), numbers)


class Permute(_ByIndex):
    """A plain load of the values, and one `vselr` for each register."""

    name = "E"
    sequence = "load, vselr"

    def __init__(self, emit: RegisterBuilder, site: Site) -> None:
        super().__init__(emit, site)
        self._start: int | None = None
        self._reach = 0
        self._is_too_wide = False

    def obstacle(self) -> str | None:
        too_wide = "needs the values of one register to lie within 256 bytes"
        return self.unless_stride(is_one=False) or (
            too_wide if self._is_too_wide else self.unless_room(self._reach)
        )

    def register(self, number: int) -> Register:
        groups = self.site.groups_in(number)
        last = groups[-1] * self.stride
        if self._start is None or last - self._start >= self.type.lanes:
            self._start = self.boundary_before(groups[0])
            if last - self._start >= self.type.lanes:
                self._start = groups[0] * self.stride
            self._is_too_wide |= last - self._start >= self.type.lanes
        source = self._window(self._start)
        return self.instruction(vpto.Vselr, source, self.indices(groups, self._start))[0]

    def _window(self, start: int) -> Register:
        site = self.site
        used = ((site.load.groups - 1) * self.stride + 1 - start) * site.size
        is_aligned = site.address.plus(start * site.size).is_aligned(BLOCK_BYTES)
        if is_aligned and used <= BLOCK_BYTES:  # One block cannot pass the end of UB.
            return self.aligned_load("BRC_BLK", self.offset(start), used)
        self._reach = start * site.size + REGISTER_BYTES
        if is_aligned:
            return self.aligned_load("NORM", self.offset(start), used)
        pointer = self.emit.op(AddPtr, site.load.pointer, self.offset(start))
        (state,) = self.instruction(vpto.Vldas, pointer)
        fewer = used if used < REGISTER_BYTES else None
        fields = {"used_bytes": fewer, "result": self.type, "next_state": vpto.align}
        return self.instruction(vpto.Vldus, pointer, state, **fields)[0]


class Gather(_ByIndex):
    """One `vgather2` for each register, from the block boundary before its first value."""

    name = "F"
    sequence = "vgather2"

    @classmethod
    def fits(cls, site: Site) -> bool:
        return site.size > 1

    def obstacle(self) -> str | None:
        site = self.site
        reach = len(set(site.groups_in(0))) * self.stride + BLOCK_BYTES
        too_far = (
            f"needs indices that fit in {8 * site.size} bits" if reach >> 8 * site.size else None
        )
        return self.unless_stride(is_one=False) or too_far

    def register(self, number: int) -> Register:
        emit, site = self.emit, self.site
        groups, per_block = site.groups_in(number), BLOCK_BYTES // site.size
        start = self.boundary_before(groups[0])
        if self.lead is None:
            start -= start % per_block
        offset, indices = self.offset(start), self.indices(groups, start)
        used = (groups[-1] * self.stride + 1 - start) * site.size
        if self.lead is None:
            lead = self._dynamic_lead()
            offset, used = emit.compute(arith.SubI, offset, lead), used + BLOCK_BYTES - site.size
            scalar = emit.resized(lead, vpto.bits_of(self.type.element))
            (indices,) = self.instruction(vpto.Vadds, indices, scalar, emit.all(site.size))
        base = emit.op(AddPtr, site.load.pointer, offset)
        mask = emit.mask(site.size, [True] * len(groups))
        return self.instruction(
            vpto.Vgather2, base, indices, mask, used_bytes=used, result=self.type
        )[0]

    def _dynamic_lead(self) -> Value[Any]:
        emit, site = self.emit, self.site
        if (rest := site.base.remainder(BLOCK_BYTES)) is not None:
            position = self.offset(rest // site.size)
        else:
            address = emit.resized(emit.op(vpto.CastPtr, site.load.pointer, result=i64), index)
            elements = emit.compute(arith.ShRUI, address, site.size.bit_length() - 1)
            position = emit.compute(arith.AddI, elements, site.load.offset)
        return emit.compute(arith.AndI, position, BLOCK_BYTES // site.size - 1)


#: Of plans that cost the same, the earlier one wins. `Permute` ties only with plans that take more
#: instructions, and a gather may be far slower than its price.
PLANS: tuple[type[BroadcastPlan], ...] = (Grow, Shrink, Permute, Upsample, Scalars, Gather)
