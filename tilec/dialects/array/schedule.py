"""The attributes in which `schedule-reductions` and `form-nests` record their decisions."""

from __future__ import annotations

from enum import StrEnum

from tilec.dialects.array.combiners import ONLINE_RULES
from tilec.ir import Attribute, IntegersAttribute, dialect_attribute


class Schedule(StrEnum):
    AUTO = "auto"
    ROW_VECTOR = "row-vector"
    SCALAR = "scalar"


class Variant(StrEnum):
    """A way to cover a nest with GPU programs."""

    #: No reduction: each program takes one tile.
    ELEMENTWISE = "elementwise"
    #: Each program holds whole rows in two power-of-two blocks.
    TWO_PIECES = "two_pieces"
    #: Each program holds whole rows in one block.
    RESIDENT = "resident"
    #: A few programs take whole rows in turn, and load the next ones while they compute.
    PERSISTENT = "persistent"
    #: Several programs share a row, and one kernel hands partial results to the next.
    SPLIT = "split"
    #: Each program walks along its rows, once for each sweep and once to write.
    LOOPED = "looped"
    #: One program for each row, which it holds in one vector.
    ROW_VECTOR = "row_vector"
    #: Each row is walked one element at a time.
    SCALAR = "scalar"
    #: Each program walks along its rows once, and carries a scan's total from block to block.
    SCANNING = "scanning"
    #: The epilogue of a matrix product: each program first sums its tile of that.
    PRODUCT = "product"


#: On a reduction: its domain.
DOMAIN = dialect_attribute("array.domain", Attribute(dict, None))
#: On a function: its schedule.
SCHEDULE = dialect_attribute(
    "array.schedule", Attribute(str, None, choices=[each.value for each in Schedule])
)
#: On a function: the numbers of warps to choose from. Without it the launcher's rules choose.
NUM_WARPS = dialect_attribute("array.num_warps", IntegersAttribute(()))
#: On an op in a nest: the loop along each axis of its result, or -1 for an axis of extent 1.
AT = dialect_attribute("array.at", IntegersAttribute(()))
#: On a reduction in a nest: the pass over a long row in which it is computed, from 0.
SWEEP = dialect_attribute("array.sweep", Attribute(int, None))
#: On a sum in a nest: the combiner by which it shares a sweep with the reduction that it needs.
ONLINE = dialect_attribute("array.online", Attribute(str, None, choices=ONLINE_RULES))
#: What belongs to a plan, and is dropped when a new plan is made. Version 0.1 had no nests, and
#: marked each sink with its launch and its variants.
PLAN_ATTRIBUTES = (
    AT,
    SWEEP,
    ONLINE,
    dialect_attribute("array.launch", Attribute(int, None)),
    dialect_attribute("array.variants", Attribute(tuple, None)),
)
