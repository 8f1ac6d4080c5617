"""Tiles one nest, in a version for each range of extents that deserves its own."""

from __future__ import annotations

import math
from typing import Any

from tilec.dialects import arith, scf, tile
from tilec.dialects.func import Func
from tilec.ir import Attr, Builder, CompileError, Value
from tilec.passes._tile_lowering import Indices
from tilec.passes.array_to_tile import prepare, rules, scans  # noqa: F401 (two fill the table of rules)
from tilec.passes.array_to_tile.cutting import Cutter
from tilec.passes.array_to_tile.fitting import Fitter, Settings, Version, discard
from tilec.passes.array_to_tile.space import MOST_BLOCKS, LoopAxis, TilingSpace
from tilec.passes.array_to_tile.values import NeedsWholeAxis
from tilec.passes.form_nests import form_one_nest

#: A dynamic last axis gets a version for each of these lengths and less: the first so that short
#: rows do not fill a wide tile with padding, and the second if holding a row saves passes over it.
_NARROW, _HELD = 128, 1024


def tile_function(function: Func, settings: Settings, *, is_kernel: bool = True) -> list[Attr]:
    """Replaces the function's ops on tensors by tile code, and describes each version of that.
    The temporary buffers of a kernel become its arguments."""
    cutter = Cutter(function)
    # The versions for narrow rows are tried before each cut, because they seldom need the cut and
    # would be slowed by it.
    narrow: list[Version] = []
    while True:
        space = TilingSpace(function, form_one_nest(function))
        fitter = Fitter(function, space, settings, may_cut=not cutter.has_cut_chains)
        narrow = narrow or _narrow_versions(fitter)
        try:
            general = fitter.fit({})
            break
        except NeedsWholeAxis as problem:
            if not cutter.cut(problem, space):
                raise
            if is_kernel:
                prepare.add_arguments(function)
            prepare.use_storage_types(function)
    versions = [*narrow, *_few_rows_versions(fitter, general), general]
    space.nest.erase()
    _install(function, versions)
    return list(map(_describe, versions))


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
    """An extra version with one row in each tile, for inputs that have few long rows.

    A row that is reduced stays on one block, so tiles of many rows would leave most blocks idle.
    """
    for rows in (
        axis for axis in general.axes if axis in fitter.space.parallel and axis.holds_rows
    ):
        height, beside = general.tiling.sizes[rows], rows.companions or []
        is_long = any(
            a not in fitter.space.parallel and (a.size or math.inf) > _HELD for a in beside
        )
        may_be_few = (rows.size or 0) <= MOST_BLOCKS * height // 2
        if height > 2 and is_long and may_be_few and (version := fitter.fit_single_rows(rows)):
            version.few_rows = rows, height // 2
            return [version]
    return []


def _test(version: Version, emit: Indices) -> Value[Any] | None:
    """Builds the run-time condition under which a version is used, or None if it suits any input."""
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
    def describe(axis: LoopAxis) -> dict[str, Attr]:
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
