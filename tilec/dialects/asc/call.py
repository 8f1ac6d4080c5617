"""The family of the `asc` ops, each of which is one call of the AscendC library."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, ClassVar

from tilec.arch import A5, Arch, align_up
from tilec.dialects.interfaces import PipeOp
from tilec.dialects.module import Level, arch_of
from tilec.dialects.tile import BufType, element_type, geometry
from tilec.dialects.tile.buffers import require_usable
from tilec.ir import UPDATE, WRITE, Attribute, Effect, Operand, Value, typed
from tilec.ir.diagnostics import one_of
from tilec.ir.types import (
    IntegerType,
    ScalarType,
    bf16,
    f16,
    f32,
    i1,
    i8,
    i16,
    i32,
    i64,
    index,
    signless,
    ui8,
    ui16,
    ui32,
    ui64,
)

FLOATS: tuple[ScalarType, ...] = (f16, f32)
ARITHMETIC = (*FLOATS, i16, i32)
#: The types of 2 and 4 bytes, which the calls that only move bits take.
WORDS = (*ARITHMETIC, bf16, ui16, ui32)
BYTES: tuple[ScalarType, ...] = (i8, ui8)
LONGS: tuple[ScalarType, ...] = (i64, ui64)
#: The most repeats of one vector instruction, and its longest stride in blocks.
MAX_REPEAT = 255


class Call(PipeOp):
    """A call on the vector pipe. Its operands stand in the order of the C++ arguments.

    The library sees an address and a count, and knows nothing of an operand's shape. With `rows`,
    the call is made that many times, and each operand moves on by one of its own rows; an operand
    that has one row stays. With `as`, the data is reinterpreted as that type.
    """

    dst = Operand(BufType, WRITE)
    rows = Attribute(int, 1)
    viewed_as = Attribute(ScalarType, None, key="as")
    level = Level.ASC
    #: The element types that the library takes on every arch. None are listed if it takes any.
    dtypes: ClassVar[Collection[ScalarType]] = FLOATS
    #: The element types that it takes on a5 as well.
    a5_dtypes: ClassVar[Collection[ScalarType]] = ()
    #: The operands that have another element type than the data.
    auxiliary: ClassVar[Collection[str]] = ()
    #: Whether `dst` may be exactly one of the sources. No call allows any other overlap.
    in_place: ClassVar[bool] = False
    #: Whether it may have `as`.
    reinterprets: ClassVar[bool] = False

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__(name)
        fields = cls.operand_fields
        cls.syntax = typed(*(field.name + "?" * (field.arity == "optional") for field in fields))

    @classmethod
    def dtypes_on(cls, arch: Arch) -> list[ScalarType]:
        return [*cls.dtypes, *(cls.a5_dtypes if arch is A5 else ())]

    @property
    def callee(self) -> str:
        """The name of the function in C++."""
        return type(self).__name__

    @property
    def data(self) -> dict[str, Value[Any]]:
        """The operands that have the call's element type, by name."""
        names = (field.name for field in self.operand_fields)
        found = {name: getattr(self, name) for name in names if name not in self.auxiliary}
        return {name: value for name, value in found.items() if value is not None}

    @property
    def element(self) -> ScalarType:
        return self.viewed_as or element_type(next(iter(self.data.values())))

    def extents(self) -> dict[str, int]:
        """For each buffer, by name: the bytes from its start to the last that one call touches."""
        raise NotImplementedError

    def has_gaps(self) -> bool:
        """Whether it skips some of the bytes inside its extents."""
        return False

    def may_overwrite(self, source: Value[Any], arch: Arch) -> bool:
        """Whether the result may lie on `source`. Not with gaps: the two may advance at different
        rates."""
        return self.in_place and not self.has_gaps() and source in self.data.values()

    def step_of(self, buffer: Value[BufType]) -> int:
        """The bytes by which an operand moves from one of the `rows` calls to the next."""
        return geometry(buffer).pitch if self.rows > 1 and buffer.type.rows > 1 else 0

    def keeps_dst(self) -> bool:
        """Whether some element of `dst` is left as it was."""
        type, pitch, _ = geometry(self.dst)
        reached = (self.rows - 1) * pitch + self.extents()["dst"]
        return reached < (type.rows - 1) * pitch + type.row_bytes

    def effects(self) -> list[tuple[Value[Any], Effect]]:
        (dst, _), *others = super().effects()
        buffers = [pair for pair in others if isinstance(pair[0].type, BufType)]
        return [(dst, UPDATE if self.keeps_dst() else WRITE), *buffers]

    def verify(self) -> None:
        for operand in self.operands:
            if isinstance(operand.type, BufType):
                require_usable(self, operand, "operand")
        self.require_range("rows", self.rows, 1, max(1, self.dst.type.rows))
        self._verify_elements()
        self.verify_arguments()
        for name, nbytes in self.extents().items():
            self._verify_extent(getattr(self, name), nbytes, is_source=name != "dst")
        if overrun := self.overrun():
            self.warn(f"{overrun}; 'tile-to-ascendc' replaces such a call")

    def overrun(self) -> str | None:
        """Says how the call would touch bytes outside its operands, if it would.

        Stored IR may hold such calls and must still be read. So the verifier only warns, the
        simulator traps, and `tile-to-ascendc` replaces them by calls that stay inside.
        """
        return None

    def verify_arguments(self) -> None:
        """Checks the member's own rules."""

    def _verify_elements(self) -> None:
        element = self.element
        if self.viewed_as in (i1, index) or (self.viewed_as and not self.reinterprets):
            raise self.error(f"cannot take its operands as {self.viewed_as}")
        if self.dtypes and signless(element) not in self.dtypes:
            allowed = self.dtypes_on(arch_of(self))
            if signless(element) not in allowed:
                hint = f"; it takes {element} only on a5" * (signless(element) in self.a5_dtypes)
                raise self.error(f"takes {one_of(map(str, allowed))}, not {element}{hint}")
        for value in self.data.values():
            given = element_type(value)
            is_buffer = isinstance(value.type, BufType)
            is_reinterpreted = self.viewed_as and is_buffer
            is_twin = isinstance(given, IntegerType) and isinstance(element, IntegerType)
            if not (
                given is element or is_reinterpreted or (is_twin and given.size == element.size)
            ):
                raise self.error(f"needs {element} throughout, but {value} is {value.type}")

    def _verify_extent(self, buffer: Value[BufType], nbytes: int, is_source: bool) -> None:
        """Refuses a call that leaves an operand, because the passes that plan memory and order
        pipes see only the operands. A source may be read to the end of a row's last block."""
        place = geometry(buffer)
        row = align_up(place.type.row_bytes) if is_source else place.footprint.row_bytes
        if self.step_of(buffer):
            self.require_range("rows", self.rows, 1, buffer.type.rows)
        elif row == place.pitch or self.has_gaps():
            row += (buffer.type.rows - 1) * place.pitch
        if nbytes > row:
            verb = "reads" if is_source else "writes"
            raise self.error(f"{verb} {nbytes} bytes in a call, but {buffer} has room for {row}")

    def require_range(self, key: str, number: int, lowest: int, highest: int) -> None:
        if not lowest <= number <= highest:
            raise self.error(f"needs '{key}' from {lowest} to {highest}, not {number}")


def require_one_row(op: Call, buffer: Value[BufType]) -> None:
    if buffer.type.rows != 1:
        raise op.error(f"needs a buffer of one row, but {buffer} is {buffer.type}")


class Counted(Call):
    """A call on `count` consecutive elements of each buffer."""

    count = Attribute(int)

    def extents(self) -> dict[str, int]:
        names = (name for name, value in self.data.items() if isinstance(value.type, BufType))
        return dict.fromkeys(names, self.count * self.element.size)

    def verify_arguments(self) -> None:
        self.require_range("count", self.count, 1, (1 << 31) - 1)
