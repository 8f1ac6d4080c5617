"""Logical vectors and masks, and the layouts that put their lanes into registers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Self

from tilec.arch import BLOCK_BYTES, REPEAT_BYTES
from tilec.ir import Malformed, Type
from tilec.ir.parameters import Parameter, parameters_of
from tilec.ir.types import ScalarType, shape_of

MAX_LANES = 16384

#: A register's number, and a lane in it.
Place = tuple[int, int]

_GRANULARITIES = {"pred": None, "b8": 1, "b16": 2, "b32": 4}
#: The fields that may follow the word which opens a layout.
_LAYOUT_FIELDS = {
    "contiguous": {"lane_stride"},
    "deinterleaved": {"lane_stride"},
    "block_deinterleaved": set(),
    "num_groups": {"slots", "lane_stride"},
}


@dataclass(frozen=True)
class Layout:
    """Deals the lanes out to `parts` runs of registers, one lane or one block at a time.

    Neighbours within a part lie `stride` lanes apart. With `slots`, each register holds only that
    many lanes.
    """

    parts: int = 1
    stride: int = 1
    by_block: bool = False
    slots: int = 0
    #: What `num_groups` was written as.
    groups: int = 0

    def places(self, lanes: int, size: int) -> tuple[Place, ...]:
        """Where each of `lanes` elements of `size` bytes lies. Registers count part by part."""
        return _places(self, lanes, size)

    def register_count(self, lanes: int, size: int) -> int:
        return max(self.places(lanes, size))[0] + 1

    def __str__(self) -> str:
        if self.groups:
            text = f"num_groups = {self.groups}" + (f", slots = {self.slots}" if self.slots else "")
        elif self.slots:
            text = f"slots = {self.slots}"
        elif self.parts > 1:
            text = f"{'block_' if self.by_block else ''}deinterleaved = {self.parts}"
        else:
            text = "contiguous"
        return text + (f", lane_stride = {self.stride}" if self.stride > 1 else "")

    @classmethod
    def parse(cls, text: str) -> Self:
        items = parameters_of(text) if text.partition("<")[0].rstrip() == "#pto.vmi.layout" else ()
        numbers = {each.key or each.text: each.integer() if each.key else 0 for each in items}
        kind = next(iter(numbers), "")
        if len(numbers) != len(items) or kind not in _LAYOUT_FIELDS:
            raise Malformed(f"expected a layout such as #pto.vmi.layout<contiguous>, not '{text}'")
        count = numbers.pop(kind)
        for key in sorted(numbers.keys() - _LAYOUT_FIELDS[kind]):
            raise Malformed(f"the layout '{kind}' has no field '{key}'")
        stride, slots = numbers.get("lane_stride", 1), numbers.get("slots", 0)
        if stride not in (1, 2, 4, 8):
            raise Malformed(f"'lane_stride' is 1, 2, 4 or 8, not {stride}")
        if kind == "contiguous":
            return cls(stride=stride)
        if kind == "num_groups":
            if count < 1 or slots < 0:
                raise Malformed("'num_groups' and 'slots' must be positive")
            return cls(stride=stride, slots=slots, groups=count)
        if count not in (2, 4):
            raise Malformed(f"a vector is deinterleaved into 2 or 4 parts, not {count}")
        return cls(count, stride, by_block=kind == "block_deinterleaved")


CONTIGUOUS = Layout()
#: What `vldsx2` gives and `vstsx2` takes.
EVEN_ODD = Layout(parts=2)


@lru_cache(maxsize=1024)
def _places(layout: Layout, lanes: int, size: int) -> tuple[Place, ...]:
    parts, stride = layout.parts, layout.stride
    run = BLOCK_BYTES // size if layout.by_block else 1
    per_register = layout.slots or REPEAT_BYTES // (size * stride)
    dealt = [(i // run % parts, i // run // parts * run + i % run) for i in range(lanes)]
    counts = {part: position // per_register + 1 for part, position in dealt}
    first = [0, *accumulate(counts.values())]
    return tuple(
        (first[part] + position // per_register, position % per_register * stride)
        for part, position in dealt
    )


class LogicalType(Type):
    noun = "a logical vector or mask"
    lanes: int
    #: Binds where the registers can be seen: at a function's boundary, `pack` and `unpack`.
    layout: Layout | None

    @property
    def size(self) -> int:
        """The bytes of a register that one lane takes or governs."""
        raise NotImplementedError

    def __post_init__(self) -> None:
        if not 1 <= self.lanes <= MAX_LANES:
            raise Malformed(f"a {self.mnemonic} has 1 to {MAX_LANES} lanes, not {self.lanes}")
        if self.layout and self.layout.slots * self.layout.stride * self.size > REPEAT_BYTES:
            raise Malformed(f"the layout '{self.layout}' does not fit a register")

    def _spell(self, element: object) -> str:
        layout = f", #pto.vmi.layout<{self.layout}>" if self.layout else ""
        return f"{self.mnemonic}<{self.lanes}x{element}{layout}>"


def _split(parameters: Sequence[Parameter]) -> tuple[Parameter, Layout | None]:
    if len(parameters) not in (1, 2):
        raise Malformed("expected lanes such as 64xf32 or 64xpred, and at most a layout after them")
    return parameters[0], Layout.parse(str(parameters[1])) if parameters[1:] else None


@dataclass(frozen=True, eq=False)
class VectorType(LogicalType, name="!pto.vmi.vreg"):
    """`!pto.vmi.vreg<256xbf16>`: any number of lanes of 8, 16 or 32 bits."""

    lanes: int
    element: ScalarType
    layout: Layout | None = None

    def __post_init__(self) -> None:
        if self.element.width not in (8, 16, 32):
            raise Malformed(f"a vector's elements have 8, 16 or 32 bits, unlike {self.element}")
        super().__post_init__()

    @property
    def size(self) -> int:
        return self.element.size

    def spell(self) -> str:
        return self._spell(self.element)

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        lanes, layout = _split(parameters)
        shape, element = shape_of(lanes)
        if len(shape) != 1 or shape[0] is None:
            raise Malformed(f"expected a number of lanes and an element type, not '{lanes}'")
        return cls(shape[0], element, layout)


@dataclass(frozen=True, eq=False)
class MaskType(LogicalType, name="!pto.vmi.mask"):
    """`!pto.vmi.mask<256xpred>`: a truth value per lane. `b8`, `b16` or `b32` in place of `pred`
    says how wide the lanes are that it governs."""

    lanes: int
    granularity: str = "pred"
    layout: Layout | None = None

    @property
    def size(self) -> int:
        return _GRANULARITIES[self.granularity] or 4

    def spell(self) -> str:
        return self._spell(self.granularity)

    @classmethod
    def from_parameters(cls, parameters: Sequence[Parameter]) -> Self:
        lanes, layout = _split(parameters)
        count, *rest = lanes.factors
        granularity = "x".join(rest) or "pred"
        if lanes.key or not count.isdecimal() or granularity not in _GRANULARITIES:
            raise Malformed(f"expected a mask such as 128xpred or 128xb16, not '{lanes}'")
        return cls(Parameter(count).integer(), granularity, layout)
