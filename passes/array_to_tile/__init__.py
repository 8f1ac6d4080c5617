"""Lowers whole tensors to tiles in UB.

Afterwards a function that had tensors has only `tile` ops and scalars. It is right for any number
of blocks, its buffers and their workspace fit UB, and each dynamic extent is an argument. The
attribute `tile.tiling` records how it was cut.

    %v = mem.load %x                  scf.for %t = %block to %tiles step %blocks {
    %s = array.sum %v {axis = 1}  ->    tile.load %x[%row, 0], %v
    mem.store %s, %y                    tile.reduce_sum ins(%v) outs(%s)
                                        tile.store %s, %y[%row]
                                      }

The axes that every output has, and that nothing reduces, are dealt out to the blocks. A reduced axis
is held whole if it fits, and is otherwise looped over, once for each reduction that waits for
another. If the last axis is dynamic, narrow rows get versions of their own, which a branch picks at
run time. So do long rows that are too few to give every block a whole tile.
"""

from __future__ import annotations

from dataclasses import replace

from tilec.analysis.dataflow import has_tensors, is_tensor
from tilec.arch import Space
from tilec.dialects import array, cf
from tilec.dialects.array.matmul import Product
from tilec.dialects.func import Func, functions
from tilec.dialects.module import TILING, arch_of
from tilec.ir import UNKNOWN, CompileError, Module, Op, module_pass
from tilec.ir.diagnostics import raise_together
from tilec.passes.array_to_tile import prepare
from tilec.passes.array_to_tile.fitting import Settings
from tilec.passes.array_to_tile.outlined import room_for_strides
from tilec.passes.array_to_tile.phases import lower_phases
from tilec.passes.array_to_tile.versions import tile_function
from tilec.passes.canonicalize import canonicalize
from tilec.passes.compose_indices import compose
from tilec.passes.cse import cse
from tilec.passes.expand_ops import expand_ops
from tilec.passes.flatten_branches import flatten
from tilec.passes.form_nests.outlining import dissolve_nests
from tilec.passes.form_nests.policy import AscendPolicy
from tilec.passes.fuse_products import fuse_products
from tilec.passes.inline import inline
from tilec.passes.results_to_buffers import results_to_buffers
from tilec.passes.split_cores.channels import PIECE_BYTES


@module_pass("array-to-tile")
def array_to_tile(
    module: Module,
    *,
    ub_bytes: int = 0,
    double_buffer: bool = True,
    registers: bool = False,
    share_reductions: bool = False,
) -> None:
    """Cuts the tensors of each function into tiles that fit UB, and spreads them over the blocks.

    `ub-bytes` is the budget for buffers and workspace, by default all that the arch may plan.
    `double-buffer=false` keeps one set of buffers, so that loads and stores do not overlap.
    `registers=true` picks the forms that `tile-to-vmi` fuses best, and not the fastest library calls.
    `share-reductions=true` lets all the blocks work on a reduction that leaves nothing else to share.
    They then wait for each other, and need scratch. A reduction that has no `axis` turns that on.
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
            _lower(function, Settings(ub_bytes, double_buffer, registers, share_reductions))
        except CompileError as error:
            errors.append(error)
    raise_together(errors)


def _has_tensors(function: Func) -> bool:
    return any(map(is_tensor, function.args)) or has_tensors(function)


def _needs_phases(op: Op) -> bool:
    """Whether the op needs `lower_phases`, because plain tiling cannot handle it.

    Plain tiling takes only whole buffers, and no assertion inside control flow.
    """
    is_nested_check = isinstance(op, cf.Assert) and not isinstance(op.parent_op, Func)
    return is_nested_check or isinstance(op, array.View | array.Fetch | array.ScatterAdd | Product)


def _lower(function: Func, settings: Settings) -> None:
    dissolve_nests(function)
    shares = settings.shares_reductions or any(
        op.axis is None for op in function.find(array.Reduce)
    )
    budget = settings.budget or arch_of(function).memories[Space.UB].safe_size
    settings = replace(settings, budget=budget, shares_reductions=shares)
    expand_ops(function)
    prepare.add_without_atomics(function)
    compose(function, AscendPolicy())
    prepare.require_supported(function)
    if function.find(Product):
        fuse_products(function)
        settings = replace(settings, budget=budget - PIECE_BYTES)
    prepare.add_arguments(function)
    prepare.move_casts_before_broadcasts(function)
    flatten(function, AscendPolicy())
    if any(map(_needs_phases, function.body.walk())):
        tilings = lower_phases(function, settings)
    else:
        prepare.use_storage_types(function)
        tilings = tile_function(
            function, replace(settings, budget=room_for_strides(function.args, budget))
        )
    prepare.add_scratch(function)
    TILING.set(function.attrs, tuple(tilings))
    canonicalize(function)
    cse(function)
