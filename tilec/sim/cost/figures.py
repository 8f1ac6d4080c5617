"""The cost of each A2/A3 instruction, from pto-isa 9.1.0 under `include/pto/costmodel/`."""

from __future__ import annotations

from typing import NamedTuple

from tilec.arch import Space


class Figure(NamedTuple):
    """`slope` cycles a repeat. `head` fills an empty pipeline, and `tail` drains it at a sync."""

    head: int
    slope: float
    tail: int


#: `a2a3/cce_costmodel/cce_costmodel_core.hpp`: what an instruction with no figure of its own costs.
DEFAULT = Figure(6, 2, 0)

#: `a2a3/cce_costmodel/cce_costmodel_vector_*.hpp`. A repeat is 256 bytes.
VECTOR = {
    "vabs": Figure(13, 1, 16),
    "vadd": Figure(10, 2, 14),
    "vadds": Figure(13, 1, 18),
    "vand": Figure(8, 2, 12),
    "vbrcb": Figure(0, 0, 18),
    "vcadd": Figure(14, 7, 32),
    "vcgadd": Figure(14, 1, 24),
    "vcgmax": Figure(14, 1, 17),
    "vcgmin": Figure(14, 1, 17),
    "vconv": Figure(14, 2, 18),
    "vcopy": Figure(11, 1, 13),
    "vdiv": Figure(11, 4, 19),
    "vector_dup": Figure(11, 1, 13),
    "vexp": Figure(13, 2, 18),
    "vgather": Figure(24, 2, 0),
    "vln": Figure(13, 2, 20),
    "vlrelu": Figure(11, 1, 15),
    "vmax": Figure(10, 2, 14),
    "vmaxs": Figure(10, 1, 13),
    "vmin": Figure(10, 2, 14),
    "vmins": Figure(14, 1, 16),
    "vmrgsort4": Figure(20, 78, 0),
    "vmul": Figure(10, 2, 15),
    "vmuls": Figure(11, 1, 15),
    "vnot": Figure(8, 2, 12),
    "vor": Figure(8, 2, 12),
    "vreducev2": Figure(14, 14, 20),
    "vrelu": Figure(10, 1, 13),
    "vrsqrt": Figure(10, 1, 14),
    "vsel": Figure(13, 2, 14),
    "vsqrt": Figure(14, 2, 25),
    "vsub": Figure(10, 2, 14),
}

#: `a2a3/cce_costmodel/cce_costmodel_cube.hpp`. A repeat is 16 x 16 results over 32 bytes of depth.
MATMUL = Figure(6, 1, 0)
MATMUL_F32 = Figure(6, 2, 0)

#: `a2a3/cce_costmodel/cce_costmodel_sync.hpp`: a flag or a barrier. A scalar access is given the same.
SYNC_CYCLES = 1

#: `arch_config.hpp`: the clock, and each path's bandwidth in GiB/s.
CLOCK_HZ = 1.85e9
BANDWIDTH = {
    (Space.GM, Space.UB): 100.9,
    (Space.GM, Space.L1): 135.0,
    (Space.UB, Space.GM): 188.46,
    (Space.UB, Space.UB): 1024.0,
    (Space.L1, Space.GM): 32.0,
    (Space.L1, Space.L0A): 441.0,
    (Space.L1, Space.L0B): 220.5,
    (Space.L0C, Space.GM): 70.0,
    (Space.L0C, Space.L1): 128.0,
}
#: The figure of the bias, scaling and L1 fill paths. The paths that only A5 has are given it too.
SLOWEST_BANDWIDTH = 32.0


def cycles_per_byte(source: Space, destination: Space) -> float:
    return CLOCK_HZ / (BANDWIDTH.get((source, destination), SLOWEST_BANDWIDTH) * 2**30)
