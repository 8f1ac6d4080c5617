"""Op definitions. A dialect's module is imported when a file first names it."""

from tilec.ir import registry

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
    "pto.": ("module", "pto.common", "pto.tiles", "pto.cores", "pto.comm", "pto.pipes", "pto.vpto"),
}

for _prefix, _names in _MODULES.items():
    registry.provide(_prefix, *(f"{__name__}.{name}" for name in _names))
registry.OWN_PREFIXES.update({"array", "asc", "block", "mem", "tile"})
