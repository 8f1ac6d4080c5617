"""Facts about the Ascend chips, as data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

KIB = 1024
#: Every UB operand starts on a block boundary.
BLOCK_BYTES = 32
#: One repeat of a vector instruction, and one vector register.
REPEAT_BYTES = 256
#: The gather unit's fixed patterns, in the order of their numbers: the first element that each
#: keeps, and the step to the next.
MASK_PATTERNS = {
    "P0101": (0, 2),
    "P1010": (1, 2),
    "P0001": (0, 4),
    "P0010": (1, 4),
    "P0100": (2, 4),
    "P1000": (3, 4),
    "P1111": (0, 1),
}


class Pipe(StrEnum):
    """The units of a core. They run at the same time, each through its own ops."""

    S = "PIPE_S"
    V = "PIPE_V"
    M = "PIPE_M"
    MTE1 = "PIPE_MTE1"
    MTE2 = "PIPE_MTE2"
    MTE3 = "PIPE_MTE3"
    FIX = "PIPE_FIX"
    ALL = "PIPE_ALL"


class Space(StrEnum):
    GM = "gm"
    UB = "ub"
    L1 = "l1"
    L0A = "l0a"
    L0B = "l0b"
    L0C = "l0c"
    BIAS = "bias"
    SCALING = "scaling"
    #: The scales of MX products, which lie beside L0A and L0B.
    L0A_MX = "l0a_mx"
    L0B_MX = "l0b_mx"


class MemoryFacts(NamedTuple):
    size: int
    #: What a kernel may plan. The libraries keep the rest as scratch.
    safe_size: int
    #: What the planner aligns buffers to.
    alignment: int = BLOCK_BYTES


@dataclass(frozen=True, eq=False)
class Arch:
    """One generation of chips."""

    name: str
    #: What Huawei's compiler calls it.
    npu_arch: str
    memories: Mapping[Space, MemoryFacts]
    #: The pipes on which an op waits for the one before it, so that no barrier is needed.
    ordered_pipes: frozenset[Pipe]


def _whole(size: int, alignment: int = BLOCK_BYTES) -> MemoryFacts:
    return MemoryFacts(size, size, alignment)


_COMMON = {
    Space.L1: _whole(512 * KIB),
    Space.L0A: _whole(64 * KIB, 512),
    Space.L0B: _whole(64 * KIB, 512),
}
A2A3 = Arch(
    "a2a3",
    "dav-2201",
    {
        Space.UB: MemoryFacts(192 * KIB, 184 * KIB),
        Space.L0C: _whole(128 * KIB, 512),
        Space.BIAS: _whole(1 * KIB),
        Space.SCALING: _whole(2 * KIB),
        **_COMMON,
    },
    frozenset({Pipe.S}),
)
A5 = Arch(
    "a5",
    "dav-3510",
    {
        Space.UB: MemoryFacts(256 * KIB, 248 * KIB),
        Space.L0C: _whole(256 * KIB, 512),
        Space.BIAS: _whole(4 * KIB),
        Space.SCALING: _whole(4 * KIB),
        Space.L0A_MX: _whole(4 * KIB),
        Space.L0B_MX: _whole(4 * KIB),
        **_COMMON,
    },
    frozenset({Pipe.S, Pipe.V}),
)
ARCHES = {arch.name: arch for arch in (A2A3, A5)}


def align_up(size: int, alignment: int = BLOCK_BYTES) -> int:
    return -(-size // alignment) * alignment


def event_ids(target: str, source: Pipe, destination: Pipe) -> range:
    """The ids that the compiler may hold on a pair of pipes.

    AscendC reserves 6 and 7. To and from the scalar pipe, both libraries use 0 inside their calls,
    and PTOAS leaves 7 alone.
    """
    is_scalar = Pipe.S in (source, destination)
    return range(is_scalar, 6 if target == "ascendc" else 8 - is_scalar)
