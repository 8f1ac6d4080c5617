"""The workspace table: the scratch memory that each op needs, by target and arch.

`inject-tmp-buffer`, the check on arenas, the size query, the lowerings and the simulator all read it.
The rows are in `pto` and `ascendc` for `tile` ops, and in `pto_calls` for `pto.t*` ops.
"""

from tilec.dialects.workspace.overlap import Overlap, may_overlap, overlap
from tilec.dialects.workspace.table import (
    Need,
    Piece,
    Rule,
    need_of,
    require_element,
    unsupported,
    workspace_of,
)

__all__ = [
    "Need", "Overlap", "Piece", "Rule", "may_overlap", "need_of", "overlap", "require_element",
    "unsupported", "workspace_of",
]  # fmt: skip
