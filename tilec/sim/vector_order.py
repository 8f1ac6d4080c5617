"""The order among the vector unit's own loads and stores, which the chip does not keep by itself.

One access comes after another if it needs a register that depends on it, if a `pto.mem_bar` of the
right kind stands between them, or if the unit has since waited for itself through another pipe.
The order is transitive. Two accesses to a byte, of which one is a store, must be ordered.

Each access has a number, and a set of accesses is an integer with those bits.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from tilec.arch import BLOCK_BYTES, Pipe
from tilec.dialects.pto.vpto import LOAD_STORE, STORE_LOAD, STORE_STORE
from tilec.ir import Op
from tilec.sim.dtypes import Array
from tilec.sim.interpreter import Run
from tilec.sim.machine import Machine
from tilec.sim.memory import Memory


class _Touch(NamedTuple):
    number: int
    #: The bytes of one block, as bits.
    bytes: int
    op: Op
    #: The register that a store wrote. Stores of one register keep their order.
    register: object


class VectorOrder:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        #: The machine's step of each access.
        self._steps: list[int] = []
        self._drained = 0
        #: Every load, and every store, each with all that it came after.
        self._loads = self._stores = 0
        #: What every later load, and every later store, comes after.
        self.before_loads = self._before_stores = 0
        self._loaded: dict[tuple[Memory, int], list[_Touch]] = defaultdict(list)
        self._stored: dict[tuple[Memory, int], list[_Touch]] = defaultdict(list)

    @classmethod
    def of(cls, run: Run) -> VectorOrder:
        if cls not in run.state:
            run.state[cls] = cls(run.machine)
        order: VectorOrder = run.state[cls]
        order._catch_up()
        return order

    def _catch_up(self) -> None:
        if (drained := self._machine.drained[Pipe.V]) > self._drained:
            self._drained = drained
            done = (1 << bisect_right(self._steps, drained)) - 1
            self.before_loads |= done
            self._before_stores |= done

    def barrier(self, hazard: str) -> None:
        if hazard == STORE_LOAD:
            self.before_loads |= self._stores
        else:
            self._before_stores |= self._loads if hazard == LOAD_STORE else self._stores

    def check_load(self, memory: Memory, addresses: Array, after: int) -> None:
        """Traps unless the stores to these bytes are all in `after`."""
        for block, touched in _blocks(addresses):
            self._check(self._stored.get((memory, block), []), block, touched, after, STORE_LOAD)

    def load(self, memory: Memory, addresses: Array, after: int) -> int:
        """Checks and records a load. Returns what its result comes after."""
        if self._machine.ordered:
            return 0
        after |= self.before_loads
        number = self._next_number()
        for block, touched in _blocks(addresses):
            self._check(self._stored.get((memory, block), []), block, touched, after, STORE_LOAD)
            self._loaded[memory, block].append(_Touch(number, touched, self._machine.op, None))
        after |= 1 << number
        self._loads |= after
        return after

    def store(self, memory: Memory, addresses: Array, after: int, register: object) -> int:
        if self._machine.ordered:
            return 0
        after |= self._before_stores
        number = self._next_number()
        for block, touched in _blocks(addresses):
            loaded, stored = self._loaded[memory, block], self._stored[memory, block]
            others = [each for each in stored if each.register is not register]
            self._check(others, block, touched, after, STORE_STORE)
            self._check(loaded, block, touched, after, LOAD_STORE)
            # What comes after this store comes after those too, so they may be forgotten.
            for touches in (loaded, stored):
                touches[:] = [
                    each._replace(bytes=rest) for each in touches if (rest := each.bytes & ~touched)
                ]
            stored.append(_Touch(number, touched, self._machine.op, register))
        after |= 1 << number
        self._stores |= after
        return after

    def _next_number(self) -> int:
        self._steps.append(self._machine.last_step(Pipe.V))
        return len(self._steps) - 1

    def _check(
        self, earlier: list[_Touch], block: int, touched: int, after: int, cure: str
    ) -> None:
        for touch in earlier:
            if (shared := touch.bytes & touched) and not after >> touch.number & 1:
                address = block * BLOCK_BYTES + (shared & -shared).bit_length() - 1
                did = "read" if cure == LOAD_STORE else "wrote"
                raise self._machine.trap(
                    f"{'reads' if cure == STORE_LOAD else 'writes'} byte {address} of UB with no "
                    f'pto.mem_bar "{cure}" after the op that {did} it'
                ).note(touch.op.loc, f"'{touch.op.name}' {did} it here")


def _blocks(addresses: Array) -> list[tuple[int, int]]:
    """Each block that holds some of these bytes, with those bytes as bits."""
    if not addresses.size:
        return []
    first = int(addresses.min()) // BLOCK_BYTES
    flags = np.zeros((int(addresses.max()) // BLOCK_BYTES + 1 - first) * BLOCK_BYTES, np.bool_)
    flags[addresses - first * BLOCK_BYTES] = True
    words = np.packbits(flags, bitorder="little").view("<u4")
    return [(first + int(block), int(words[block])) for block in words.nonzero()[0]]
