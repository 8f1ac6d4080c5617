"""What the VPTO copies share: the special registers, rows with strides, and atomic stores."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tilec.arch import BLOCK_BYTES, Space, align_up
from tilec.dialects.pto import vpto
from tilec.ir import Op
from tilec.ir.types import MAX_RANK, parse_scalar_type
from tilec.sim import numerics
from tilec.sim.dtypes import Array, dtype_of
from tilec.sim.interpreter import Run
from tilec.sim.memory import Data, Place, Pointer, Scatter, Window

BYTE = np.dtype(np.uint8)
MAX_COPIED_BYTES = 1 << 24
_ONE_TRIP = 1 << 21 | 1
_ROUTES = {Space.UB: "outtoub", Space.L1: "outtol1", Space.GM: "ubtoout"}


class Arguments(dict[str, Any]):
    """Those of one call of an intrinsic, by name: numbers and pointers."""

    def __init__(self, op: Op, intrinsic: str) -> None:
        self.op: Any = op
        self.intrinsic = intrinsic

    def __getattr__(self, name: str) -> Any:
        return self[name]


Model = Callable[[Run, Arguments], None]
#: What each intrinsic does. One that is not here writes its special register.
MODELS: dict[str, Model] = {}


def models(*intrinsics: str) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        MODELS.update(dict.fromkeys(intrinsics, model))
        return model

    return register


def bits(word: int, lowest: int, count: int = 1) -> int:
    return word >> lowest & (1 << count) - 1


class Settings(dict[str, int]):
    """One core's special registers, under the intrinsics that set them."""

    def __init__(self, run: Run) -> None:
        super().__init__({f"set_loop_size_{route}": _ONE_TRIP for route in _ROUTES.values()})
        self["set_ctrl"] = 1 << vpto.GLOBAL_SATURATION_BIT
        self._run = run

    @classmethod
    def of(cls, run: Run) -> Settings:
        if cls not in run.state:
            run.state[cls] = cls(run)
        settings: Settings = run.state[cls]
        return settings

    def __missing__(self, name: str) -> int:
        raise self._run.machine.trap(f"needs the register of 'pto.{name}', which nothing has set")

    def control(self, lowest: int, count: int = 1) -> int:
        return bits(self["set_ctrl"], lowest, count)

    def change_control(self, changes: dict[int, bool]) -> None:
        for bit, value in changes.items():
            self["set_ctrl"] = self["set_ctrl"] & ~(1 << bit) | value << bit


class Step(NamedTuple):
    """One level of a copy: how often it runs, and the bytes from each start to the next."""

    times: int
    source: int
    destination: int


class Padding(NamedTuple):
    """The bytes of one element, and how many elements go before and after each row."""

    fill: Array
    left: int
    right: int


def _set_loops(run: Run, destination: Space) -> list[Step]:
    """The loops that the special registers put around a copy from or to GM, the inner one first."""
    settings, route = Settings.of(run), _ROUTES[destination]
    loops = []
    for number in (1, 2):
        if (times := bits(settings[f"set_loop_size_{route}"], 21 * (number - 1), 21)) != 1:
            word = settings[f"set_loop{number}_stride_{route}"] if times else 0
            strides = bits(word, 0, 40), bits(word, 40, 21)
            loops.append(Step(times, *(strides[::-1] if destination is Space.GM else strides)))
    return loops


def rows_at(run: Run, start: Pointer, length: int, levels: Sequence[tuple[int, int]]) -> Window:
    """The bytes on one side of a copy. `levels` has counts and strides, from the rows outward."""
    shape = [times for times, _ in reversed(levels)]
    strides = [stride if times > 1 else 0 for times, stride in reversed(levels)]
    if min(length, *(each for level in levels for each in level)) < 0:
        raise run.machine.trap("has a negative length, count or stride")
    if len(shape) > MAX_RANK // 2:
        raise run.machine.trap(f"nests more than {MAX_RANK // 2} levels of rows and loops")
    require_modest(run, math.prod(max(count, 1) for count in (length, *shape)))
    if start.memory.space is not Space.GM:
        run.machine.require_aligned(start.address, BLOCK_BYTES, "a row")
        # Rows that follow each other without a gap are one stream of bytes to the chip.
        for stride in strides[: -1 if strides[-1] == length else None]:
            run.machine.require_aligned(start.address + stride, BLOCK_BYTES, "a row")
    return Window(*start, BYTE, (*shape, length), (*strides, 1))


def dense_at(start: Pointer, dtype: Any, shape: tuple[int, ...]) -> Window:
    return Window.dense(start.memory, start.address, dtype, shape)


def require_modest(run: Run, size: int) -> None:
    if size > MAX_COPIED_BYTES:
        raise run.machine.trap(f"copies more than {MAX_COPIED_BYTES} bytes")


def copy_rows(
    run: Run,
    source: Pointer,
    destination: Pointer,
    length: int,
    steps: Sequence[Step],
    padding: Padding | None = None,
    route: Space | None = None,
) -> None:
    """Copies runs of `length` bytes, in the loops that `steps` gives.

    For a copy between GM and UB, `route` is the destination's space, which picks the loop registers
    that also apply.
    """
    if route:
        steps = [steps[0], *_set_loops(run, route), *steps[1:]]
    values, defined = run.machine.read(rows_at(run, source, length, [x[:2] for x in steps]))
    if padding:
        left, right = padding.left * padding.fill.size, padding.right * padding.fill.size
        if not (0 <= left <= BLOCK_BYTES and 0 <= right <= BLOCK_BYTES):
            raise run.machine.trap(f"can pad a row with 0 to {BLOCK_BYTES} bytes on each side")
        padded = np.resize(padding.fill, (*values.shape[:-1], align_up(left + length + right)))
        padded[..., left : left + length] = values
        values, defined, length = padded, np.array(True), padded.shape[-1]
    target = rows_at(run, destination, length, [(x.times, x.destination) for x in steps])
    store(run, target, Data(values, defined), may_be_atomic=route is Space.GM)


def store(run: Run, place: Place, data: Data, *, may_be_atomic: bool) -> None:
    """Writes, or combines with what is there if the control register says so."""
    machine, settings = run.machine, Settings.of(run)
    kind = settings.control(vpto.ATOMIC_TYPE_BIT, 3) * may_be_atomic
    if not kind or not data.values.size:
        machine.write(place, *data)
        return
    how = settings.control(vpto.ATOMIC_OP_BIT, 2)
    if kind >= len(vpto.ATOMIC_TYPES) or how >= len(vpto.ATOMIC_OPS):
        raise machine.trap("finds no atomic mode of the chip in the control register")
    dtype = dtype_of(parse_scalar_type(vpto.ATOMIC_TYPES[kind].replace("s", "i")))
    parts = dtype.itemsize if place.dtype == BYTE else 1
    if place.shape[-1] % parts or dtype.itemsize != parts * place.dtype.itemsize:
        raise machine.trap(f"is atomic on {vpto.ATOMIC_TYPES[kind]}, but stores other elements")
    cells = Scatter(place.memory, place.addresses().reshape(-1, parts)[:, 0], dtype)
    values = np.ascontiguousarray(data.values, place.dtype).view(dtype).ravel()
    defined = np.broadcast_to(data.defined, place.shape).reshape(-1, parts).all(axis=1)
    if np.unique(cells.starts).size < cells.starts.size:
        raise machine.trap("stores atomically to one address twice, which the simulator lacks")
    combine = (np.add, numerics.maximum, numerics.minimum)[how]
    machine.accumulate(cells, values, defined, combine)
