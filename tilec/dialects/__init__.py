"""Op definitions. A dialect's module is imported when a file first names it."""

from collections.abc import Iterable

from tilec.ir import Op, registry

#: Where to look for a name, by its prefix. The modules of one prefix are tried in order.
_MODULES: dict[str, tuple[str, ...]] = {
    "builtin.": ("module",),
    "func.": ("func",),
    "arith.": ("arith",),
    "math.": ("math",),
    "scf.": ("scf",),
    "cf.": ("cf",),
    "tensor.": ("shape", "array"),
    "memref.": ("shape", "tile"),
    "array.": ("array", "array.schedule", "array.nest", "array.matmul"),
    "mem.": ("array",),
    "block.": ("block",),
    "tile.": ("module", "tile"),
    "asc.": ("asc",),
    "pto.vmi.": ("pto.vmi",),
    "pto.": (
        "module",
        "pto.common",
        "pto.tiles",
        "pto.cores",
        "pto.comm",
        "pto.pipes",
        "pto.manual",
        "pto.vpto",
        "pto.left_out",
    ),
}
#: The ops that `stablehlo-to-array` replaces. They are defined beside their importer.
_FOREIGN_MODULES = {"stablehlo.": "ops", "chlo.": "ops", "sdy.": "sharding"}

for _prefix, _names in _MODULES.items():
    registry.provide(_prefix, *(f"{__name__}.{name}" for name in _names))
for _prefix, _name in _FOREIGN_MODULES.items():
    registry.provide(_prefix, f"tilec.frontends.stablehlo.{_name}")
registry.OWN_PREFIXES.update({"array", "asc", "block", "mem", "tile"})


def is_foreign(ops: Iterable[Op]) -> bool:
    """Whether any of the ops is one of those that JAX prints."""
    prefixes = tuple(_FOREIGN_MODULES)
    return any(op.name.startswith(prefixes) for op in ops)
