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
axis is dynamic, narrow rows get versions of their own, which a branch picks at run time. So do
long rows that are too few to give every block a whole tile.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from tilec.analysis.dataflow import has_tensors, is_tensor
from tilec.dialects import arith, scf, tile
from tilec.dialects.array.matmul import Product
from tilec.dialects.func import Func, functions
from tilec.dialects.module import TILING
from tilec.ir import UNKNOWN, Attr, Builder, CompileError, Module, Value, module_pass
from tilec.ir.diagnostics import raise_together
from tilec.passes._tile_lowering import Indices
from tilec.passes.array_to_tile import prepare, rules  # noqa: F401 (it fills the table of rules)
from tilec.passes.array_to_tile.cutting import Cutter
from tilec.passes.array_to_tile.fitting import Fitter, Version, discard
from tilec.passes.array_to_tile.phases import lower_phases
from tilec.passes.array_to_tile.space import Axis, TilingSpace
from tilec.passes.array_to_tile.values import NeedsWholeAxis
from tilec.passes.canonicalize import canonicalize
from tilec.passes.compose_indices import compose
from tilec.passes.cse import cse
from tilec.passes.expand_ops import expand_ops
from tilec.passes.flatten_branches import flatten
from tilec.passes.form_nests import form_one_nest
from tilec.passes.form_nests.outlining import dissolve_nests
from tilec.passes.form_nests.policy import AscendPolicy
from tilec.passes.inline import inline
from tilec.passes.results_to_buffers import results_to_buffers

#: A dynamic last axis gets a version for each of these lengths and less: the first so that short
#: rows do not fill a wide tile with padding, and the second if holding a row saves passes over it.
_NARROW, _HELD = 128, 1024
#: No chip has more vector cores.
_MOST_BLOCKS = 72


@module_pass("array-to-tile")
def array_to_tile(
    module: Module, *, ub_bytes: int = 0, double_buffer: bool = True, registers: bool = False
) -> None:
    """Cuts the tensors of each function into tiles that fit UB, and spreads them over the blocks.

    `ub-bytes` is the budget for buffers and workspace, by default all that the arch may plan.
    `double-buffer=false` keeps one set of buffers, so that loads and stores do not overlap.
    `registers=true` picks the forms that `tile-to-vmi` fuses best, and not the fastest library calls.
    It first runs `inline`, `results-to-buffers`, `expand-ops`, `compose-indices`,
    `flatten-branches` and `form-nests`.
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
            dissolve_nests(function)
            expand_ops(function)
            compose(function, AscendPolicy())
            prepare.require_supported(function)
            lower = partial(_lower, function, double_buffer=double_buffer, registers=registers)
            if function.find(Product):
                lower_phases(function, ub_bytes, lower)
            else:
                lower(ub_bytes)
        except CompileError as error:
            errors.append(error)
    raise_together(errors)


def _has_tensors(function: Func) -> bool:
    return any(map(is_tensor, function.args)) or has_tensors(function)


def _lower(function: Func, ub_bytes: int, double_buffer: bool, registers: bool) -> None:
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
    versions = [*narrow, *_few_rows_versions(fitter, general), general]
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


def _few_rows_versions(fitter: Fitter, general: Version) -> list[Version]:
    """Long rows that are reduced stay on one block, so tiles of many rows may leave blocks idle."""
    for rows in (
        axis for axis in general.axes if axis in fitter.space.parallel and axis.holds_rows
    ):
        height, beside = general.tiling.sizes[rows], rows.companions or []
        is_long = any(
            a not in fitter.space.parallel and (a.size or math.inf) > _HELD for a in beside
        )
        may_be_few = (rows.size or 0) <= _MOST_BLOCKS * height // 2
        if height > 2 and is_long and may_be_few and (version := fitter.fit_single_rows(rows)):
            version.few_rows = rows, height // 2
            return [version]
    return []


def _test(version: Version, emit: Indices) -> Value[Any] | None:
    """Whether the version suits the extents and the blocks. None if it suits any."""
    if version.few_rows:
        tiles: tile.Index = 1
        for axis in version.spread:
            tiles = emit.mul(tiles, emit.ceil_div(axis.extent, version.tiling.sizes.get(axis, 1)))
        most = emit.mul(emit.builder.value(tile.BlockNum(), "blocks"), version.few_rows[1])
        is_few = arith.CmpI(emit.value(tiles), emit.value(most), predicate="sle")
        return emit.builder.value(is_few, "has_few_rows")
    for axis, bound in version.bounds.items():
        fits = arith.CmpI(emit.value(axis.extent), emit.value(bound), predicate="sle")
        return emit.builder.value(fits, "fits")
    return None


def _install(function: Func, versions: list[Version]) -> None:
    """Adds the versions to the body, each under the test of its bound."""
    builder, indices = Builder.at_end(function.body), Indices(function)
    for version in versions:
        inside = builder
        if test := _test(version, indices.at(builder)):
            branch = builder.insert(scf.If.build(test, with_else=True))
            inside, builder = (Builder.at_end(region) for region in branch.regions)
        for op in version.block:
            inside.insert(op)


def _describe(version: Version) -> dict[str, Attr]:
    def describe(axis: Axis) -> dict[str, Attr]:
        walk = "held" if axis in held else "spread" if axis in spread else "looped"
        entry = {"name": axis.name, "tile": version.tiling.sizes.get(axis, 1), "walk": walk}
        extras = {"extent": axis.size, "at_most": version.bounds.get(axis)}
        if version.few_rows and version.few_rows[0] is axis:
            extras["per_block"] = version.few_rows[1]
        return entry | {key: size for key, size in extras.items() if size is not None}

    held, spread = set(version.tiling.held), set(version.spread)
    return {
        "axes": tuple(map(describe, version.axes)),
        "buffer_bytes": version.buffer_bytes,
        "workspace_bytes": version.workspace_bytes,
        "double_buffered": version.is_double_buffered,
    }
