"""Lowers and runs grouped broadcast loads over element type x lanes x groups x stride x offset.

    python benchmarks/broadcast_sweep.py

Each load is compared with NumPy on the strict machine. The slots of each aligned load with a stride
of 1 are counted in the lowered IR, and compared with the fewest that the plans' formulas allow.
"""

import math
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.broadcasts import check_loads, instructions_of, lowered_loop
from support.vmi_programs import size_of

GROUP_LANES = (2, 4, 8, 16, 32, 64, 128, 256)
GROUPS = (1, 2, 3, 4, 8, 16, 32)
STRIDES = (0, 2, 3, 8, 17, -1)


def fewest_slots(size, group_lanes, groups):
    width = size * group_lanes

    def registers(group_bytes):
        return math.ceil(groups * group_bytes / 256)

    def doubling(start):
        """Each `vintlv` makes two registers of the next round, for 2 slots."""
        rounds = range(1, (width // start).bit_length())
        return registers(start) + sum(2 * math.ceil(registers(start << n) / 2) for n in rounds)

    costs = [groups + max(groups - registers(width), 0), 1 + 8 * registers(width)]
    if size > 1:
        halving = sum(2 * registers(32 >> n) for n in range(1, (32 // width).bit_length()))
        costs += [doubling(32) + halving, 4 * registers(width)]
    return min([*costs, doubling(2 * size)] if size < 4 else costs)


def main():
    counts = Counter()
    for element in ("u8", "e4m3", "bf16", "s16", "f32", "u32"):
        size = size_of(element)
        for group_lanes in GROUP_LANES:
            for groups in (each for each in GROUPS if each * group_lanes * size <= 4096):
                lanes = group_lanes * groups
                places = [(offset, 1) for offset in range(32 // size)]
                places += [(32 + offset, stride) for stride in STRIDES for offset in (0, 3)]
                check_loads(element, lanes, groups, places)
                ops = instructions_of(lowered_loop(element, lanes, groups, 64))
                slots, best = sum(op.slots for op in ops), fewest_slots(size, group_lanes, groups)
                counts.update(shapes=1, loads=len(places), costlier=slots > best)
                if slots > best:
                    print(f"{lanes} x {element} in {groups} groups: {slots} slots, not {best}")
    print(f"{counts['loads']} loads of {counts['shapes']} shapes: no mismatch and no trap")
    print(f"{counts['costlier']} aligned shapes cost more than the best plan")
    return counts["costlier"] > 0


if __name__ == "__main__":
    sys.exit(main())
