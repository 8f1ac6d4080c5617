"""Lowers a function as a sequence of phases: see `splitting`. Each is dealt out to the blocks in its
own way, so all the blocks meet before the next one starts."""

from __future__ import annotations

from dataclasses import replace

from tilec.analysis.dataflow import has_tensors
from tilec.dialects import array, tile
from tilec.dialects.array.matmul import FusedMatmul
from tilec.dialects.func import Func
from tilec.dialects.module import TILING
from tilec.ir import Attr, Block, Builder, Op, erase_dead_ops
from tilec.passes.array_to_tile import prepare
from tilec.passes.array_to_tile.elements import unsupported
from tilec.passes.array_to_tile.fitting import Settings
from tilec.passes.array_to_tile.outlined import OutlinedPhase, room_for_strides
from tilec.passes.array_to_tile.products import Factors, lower_product, store_product
from tilec.passes.array_to_tile.splitting import split_into_phases
from tilec.passes.array_to_tile.versions import tile_function


def lower_phases(function: Func, settings: Settings) -> list[Attr]:
    """Replaces the function's ops on tensors by tile code, and describes each version of each phase."""
    phases, tilings = split_into_phases(function), list[Attr]()
    prepare.add_arguments(function)
    prepare.use_storage_types(function)
    for phase in phases:
        outlined, last = OutlinedPhase(phase, function), phase.roots[-1]
        try:
            budget = room_for_strides(outlined.given, settings.budget)
            tilings += _lower_phase(outlined.function, replace(settings, budget=budget))
            outlined.put_back()
        finally:
            outlined.function.erase()
        if phase is not phases[-1] or last.parent is not function.body:
            Builder.before(last).insert(tile.Meet(all_blocks=True))
    for root in (root for phase in reversed(phases) for root in reversed(phase.roots)):
        root.erase()
    erase_dead_ops(function.body)
    for op in (op for op in function.body.walk() if not op.regions and has_tensors(op)):
        raise unsupported(op, "a scalar that depends on it is needed outside its loop nest")
    return tilings


def _lower_phase(function: Func, settings: Settings) -> list[Attr]:
    prepare.add_extents(function)
    products = function.find(FusedMatmul)
    if not products:
        return tile_function(function, settings, is_kernel=False)
    (product,) = products
    builder = Builder.before(product)
    for op in list(product.body):
        builder.insert(op)
    # From here on the op only describes the product. Detach it, so that the buffer of sums can be
    # erased if nothing else uses it.
    product.detach()
    sums, product.sums = product.sums, Block([product.sums.type]).args[0]
    try:
        return _lower_product(function, Factors(product, sums), settings)
    finally:
        product.set_operands(())


def _lower_product(function: Func, factors: Factors, settings: Settings) -> list[Attr]:
    """Lowers a product with its epilogue, and returns the descriptions of their tilings.

    If the epilogue cannot be cut into the product's tiles, the product stores its sums to global
    memory and the epilogue runs afterwards.
    """
    if lower_product(function, factors, settings.budget):
        return list(TILING.get(function.attrs))
    rest = _take_body(function)
    store_product(function, factors.op, factors.sums)
    tilings, multiplying = list(TILING.get(function.attrs)), _take_body(function)
    builder = Builder.at_end(function.body)
    for op in rest:
        builder.insert(op)
    allocation = factors.sums.owner
    assert isinstance(allocation, array.Alloc)
    tilings += tile_function(function, settings, is_kernel=False)
    builder = Builder.after(allocation)
    for op in (*multiplying, tile.Meet(all_blocks=True)):
        builder.insert(op)
    return tilings


def _take_body(function: Func) -> list[Op]:
    """Moves all but the return to a block of their own."""
    *ops, _ = function.body
    holder = Block()
    return [holder.insert(op) for op in ops]
