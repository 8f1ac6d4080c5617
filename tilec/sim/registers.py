"""The run-time value of a vector register or a mask."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from tilec.dialects.pto.vpto import REGISTER_BYTES
from tilec.ir import Op, Value
from tilec.sim.dtypes import Array, dtype_of
from tilec.sim.interpreter import Run
from tilec.sim.memory import Data

_ALL_DEFINED = {size: int.from_bytes(b"\x01" * size) for size in (1, 2, 4, 8)}


@dataclass(frozen=True, eq=False)
class Dependent:
    """A value that exists only once some loads and stores are done."""

    #: Those accesses, as a set of bits that `VectorOrder` gives out.
    after: int


@dataclass(frozen=True, eq=False)
class Register(Dependent):
    """256 bytes, and for each whether it is defined. A mask has one byte, 0 or 1, for each bit."""

    data: Array
    defined: Array

    def lanes(self, dtype: np.dtype[Any]) -> Data:
        size = dtype.itemsize
        return Data(self.data.view(dtype), self.defined.view(f"u{size}") == _ALL_DEFINED[size])

    def units(self, size: int) -> Data:
        """One row of bytes for each lane of that size."""
        return Data(self.data.reshape(-1, size), self.defined.reshape(-1, size))

    def active(self, size: int) -> Data:
        """Reads this register as a mask, and gives the bit of each lane of `size` bytes."""
        return Data(self.data[::size].view(np.bool_), self.defined[::size])


@dataclass(frozen=True, eq=False)
class Squeezed(Register):
    """What `pto.vsqz` gives: its first `length` bytes are the kept lanes, if that is defined."""

    length: int | None


def lanes_of(run: Run, value: Value[Any]) -> Data:
    register: Register = run[value]
    return register.lanes(dtype_of(value.type.element))


def dependencies(op: Op, run: Run) -> int:
    after = 0
    for operand in op.operands:
        if isinstance(value := run.values[operand], Dependent):
            after |= value.after
    return after


def register_of(values: Array, defined: Any, after: int) -> Register:
    """The register that holds these lanes. `defined` has an entry for each lane, or for each byte."""
    data = np.ascontiguousarray(values).view(np.uint8).reshape(REGISTER_BYTES)
    defined = np.asarray(defined, np.bool_).reshape(-1)
    return Register(after, data, defined.repeat(REGISTER_BYTES // defined.size))


def mask_of(bits: Array, defined: Any, after: int) -> Register:
    """The mask register with one of `bits` for each lane. The bits between them are 0."""
    data, known = np.zeros(REGISTER_BYTES, np.uint8), np.ones(REGISTER_BYTES, np.bool_)
    size = REGISTER_BYTES // bits.size
    data[::size], known[::size] = bits, defined
    return Register(after, data, known)
