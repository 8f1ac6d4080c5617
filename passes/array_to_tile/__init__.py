"""Lowers whole tensors to tiles in UB.

Afterwards a function that had tensors has only `tile` ops and scalars. It is right for any number
of blocks, its buffers and their workspace fit UB, and each dynamic extent is an argument. The
attribute `tile.tiling` records how it was cut.

    %v = mem.load %x                  scf.for %t = %block to %tiles step %blocks {
    %s = array.sum %v {axis = 1}  ->    tile.load %x[%row, 0], %v
    mem.store %s, %y                    tile.reduce_sum ins(%v) outs(%s)
                                        tile.store %s, %y[%row]
                                      }

The axes that no output depends across are dealt out to the blocks. A reduced axis is held whole if
it fits, and is otherwise looped over, once for each reduction that waits for another. If the last
axis is dynamic, narrow rows get versions of their own, which a branch picks at run time.
"""

from __future__ import annotations

from typing import Any

from tilec.analysis.dataflow import has_tensors, is_tensor
from tilec.dialects import arith, scf
from tilec.dialects.func import Func, functions
from tilec.dialects.module import TILING
from tilec.ir import UNKNOWN, Attr, Builder, CompileError, Module, module_pass
from tilec.ir.diagnostics import raise_together
from tilec.passes.array_to_tile import prepare, rules  # noqa: F401 (it fills the table of rules)
from tilec.passes.array_to_tile.cutting import Cutter
from tilec.passes.array_to_tile.fitting import Fitter, Version, discard
from tilec.passes.array_to_tile.space import Axis, TilingSpace
from tilec.passes.array_to_tile.values import NeedsWholeAxis
from tilec.passes.canonicalize import canonicalize
from tilec.passes.cse import cse
from tilec.passes.flatten_branches import flatten
from tilec.passes.form_nests import form_one_nest
from tilec.passes.form_nests.outlining import dissolve_nests
from tilec.passes.form_nests.policy import AscendPolicy
from tilec.passes.inline import inline
from tilec.passes.results_to_buffers import results_to_buffers

#: A dynamic last axis gets a version for each of these lengths and less: the first so that short
#: rows do not fill a wide tile with padding, and the second if holding a row saves passes over it.
_NARROW, _HELD = 128, 1024


@module_pass("array-to-tile")
def array_to_tile(
    module: Module, *, ub_bytes: int = 0, double_buffer: bool = True, registers: bool = False
) -> None:
    """Cuts the tensors of each function into tiles that fit UB, and spreads them over the blocks.

    `ub-bytes` is the budget for buffers and workspace, by default all that the arch may plan.
    `double-buffer=false` keeps one set of buffers, so that loads and stores do not overlap.
    `registers=true` picks the forms that `tile-to-vmi` fuses best, and not the fastest library calls.
    It first runs `inline`, `results-to-buffers`, `flatten-branches` and `form-nests`.
    """
    if ub_bytes < 0:
        raise CompileError(UNKNOWN, f"'ub-bytes' cannot be negative, but is {ub_bytes}")
    if not any(map(_has_tensors, functions(module))):
        return
    inline(module)
    results_to_buffers(module)
    errors = []
    for function in filter(_has_tensors, functions(module)):
        try:
            _lower(function, ub_bytes, double_buffer, registers)
        except CompileError as error:
            errors.append(error)
    raise_together(errors)


def _has_tensors(function: Func) -> bool:
    return any(map(is_tensor, function.args)) or has_tensors(function)


def _lower(function: Func, ub_bytes: int, double_buffer: bool, registers: bool) -> None:
    dissolve_nests(function)
    prepare.require_supported(function)
    prepare.add_arguments(function)
    prepare.move_casts_before_broadcasts(function)
    flatten(function, AscendPolicy())
    prepare.use_storage_types(function)
    cutter = Cutter(function)
    # Narrow rows are tried before each cut, which they seldom need and would be slowed by.
    narrow: list[Version] = []
    while True:
        space = TilingSpace(function, form_one_nest(function))
        fitter = Fitter(function, space, ub_bytes, double_buffer, may_cut=not cutter.has_cut_chains)
        fitter.for_registers = registers
        narrow = narrow or _narrow_versions(fitter)
        try:
            general = fitter.fit({})
            break
        except NeedsWholeAxis as problem:
            if not cutter.cut(problem, space):
                raise
            prepare.add_arguments(function)
    versions = [*narrow, general]
    space.nest.erase()
    _install(function, versions)
    TILING.set(function.attrs, tuple(map(_describe, versions)))
    canonicalize(function)
    cse(function)


def _narrow_versions(fitter: Fitter) -> list[Version]:
    layouts = fitter.space.layouts
    axis = layouts[0][-1] if layouts and len(layouts[0]) > 1 else None
    if axis is None or axis.size is not None or not axis.companions:
        return []
    versions = []
    for bound in (_NARROW, _HELD) if axis.is_revisited else (_NARROW,):
        try:
            version = fitter.fit({axis: bound})
        except CompileError:
            continue  # The general version serves these lengths too.
        if axis in version.tiling.held:
            versions.append(version)
        else:
            discard(version.block)
    return versions


def _install(function: Func, versions: list[Version]) -> None:
    """Adds the versions to the body, each under the test of its bound."""
    builder = Builder.at_end(function.body)
    for version in versions:
        inside = builder
        for axis, bound in version.bounds.items():
            extent: Any = axis.extent
            fits = arith.CmpI(extent, arith.constant(builder, bound), predicate="sle")
            branch = builder.insert(scf.If.build(builder.value(fits, "fits"), with_else=True))
            inside, builder = (Builder.at_end(region) for region in branch.regions)
        for op in version.block:
            inside.insert(op)


def _describe(version: Version) -> dict[str, Attr]:
    def describe(axis: Axis) -> dict[str, Attr]:
        walk = "held" if axis in held else "spread" if axis in spread else "looped"
        entry = {"name": axis.name, "tile": version.tiling.sizes.get(axis, 1), "walk": walk}
        extras = {"extent": axis.size, "at_most": version.bounds.get(axis)}
        return entry | {key: size for key, size in extras.items() if size is not None}

    held, spread = set(version.tiling.held), set(version.spread)
    return {
        "axes": tuple(map(describe, version.axes)),
        "buffer_bytes": version.buffer_bytes,
        "workspace_bytes": version.workspace_bytes,
        "double_buffered": version.is_double_buffered,
    }
