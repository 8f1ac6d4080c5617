"""Turns each nest of a function into a launch, with a kernel for each of its variants.

    array.nest(%n0, %n1) {reduced = [1],         block.launch(%n0, %n1) buffers(%x, %y) {
        variants = ["resident", "looped"]} {       block.kernel "resident" { ... block.reduce ... }
      mem.store (array.sum (mem.load %x)), %y  ->  block.kernel "looped" { ... scf.for ... }
    }                                            }

Afterwards the function is what the host does, and has no tensors. Its buffer arguments say which
extents must agree, and which outputs may be the same tensor as an input.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from tilec.analysis.dataflow import is_tensor, slice_of
from tilec.analysis.shapes import Shapes, is_agreement
from tilec.dialects import array, block
from tilec.dialects.array.nest import Nest
from tilec.dialects.array.schedule import NUM_WARPS, Variant
from tilec.dialects.func import Func
from tilec.dialects.module import Level, levels_in
from tilec.ir import Builder, Value, erase_dead_ops, function_pass
from tilec.ir.types import FloatType, MemRefType, ScalarType, ShapedType, f8E4M3FN, f8E5M2
from tilec.passes.form_launches import form_launches
from tilec.passes.form_nests.policy import scans_chain
from tilec.passes.nests_to_blocks.columns import ColumnBuilder
from tilec.passes.nests_to_blocks.products import (
    ProductBuilder,
    ProductStreams,
    dissolve_products,
    streams_of,
)
from tilec.passes.nests_to_blocks.scans import ScanBuilder
from tilec.passes.nests_to_blocks.splitting import SplitBuilder
from tilec.passes.nests_to_blocks.streams import Streams
from tilec.passes.nests_to_blocks.variants import KernelBuilder, build_kernel


@function_pass("nests-to-blocks")
def nests_to_blocks(function: Func, *, plain: bool = False) -> None:
    """Makes GPU kernels of a function's nests, which it forms first if there are none.

    With `plain`, each launch gets one kernel, which suits every size and needs no launcher.
    """
    if levels_in(function) - {Level.ARRAY}:
        return
    form_launches(function, plain=plain)
    _require_supported(function)
    every = [streams_of(nest) for nest in function.find(Nest)]
    _describe_arguments(function, every)
    for streams in every:
        nest, variants = streams.nest, [Variant(each) for each in streams.nest.variants or ()]
        is_split = Variant.SPLIT in variants and not plain
        launch = block.Launch(
            nest.extents,
            [each.buffer for each in streams.operands],
            streams.scalars,
            columns=streams.columns or None,
            placements=tuple(
                tuple(
                    block.INDEXED if axis in each.indexed else -1 if loop is None else loop
                    for axis, loop in enumerate(each.placement)
                )
                for each in streams.operands
            ),
            written=[each.number for each in streams.operands if each.is_written],
            indices=streams.indices or None,
            reductions=len(streams.reductions + streams.scans) or None,
            sweeps=len(streams.sweeps) if is_split else None,
            partials=streams.partials if is_split else None,
            rereads=streams.rereads and bool(streams.sweeps),
            scans=bool(streams.scans),
            column_reductions=len(streams.downs) or None,
            num_warps=NUM_WARPS.get(function.attrs) or None,
        )
        if plain:  # Like the looped kernel, but with no peeling, the scalar one walks along rows.
            variants = [Variant.SCALAR if variants[-1] is Variant.LOOPED else variants[-1]]
        for variant in variants:
            launch.body.insert(
                build_kernel(_builder(streams)(streams, variant, not plain), variant)
            )
        Builder.before(nest).insert(launch)
        nest.erase()
    dissolve_products(function)
    erase_dead_ops(function.body)


def _builder(streams: Streams) -> type[KernelBuilder]:
    if isinstance(streams, ProductStreams):
        return ProductBuilder
    return ScanBuilder if streams.scans else ColumnBuilder if streams.downs else SplitBuilder


def _require_supported(function: Func) -> None:
    for argument in function.args:
        if not isinstance(argument.type, MemRefType | ScalarType):
            raise function.error(
                f"takes {argument} of type {argument.type}, which is no memref or scalar"
            )
    for op in function.walk():
        for value in function.args if op is function else op.results:
            element = value.type.element if isinstance(value.type, ShapedType) else value.type
            if (
                isinstance(element, FloatType)
                and element.width < 16
                and element not in (f8E4M3FN, f8E5M2)
            ):
                raise op.error(
                    f"uses {element}; of the 8-bit floats, Triton kernels take f8E4M3FN and f8E5M2"
                )
        if isinstance(op, array.Read | array.Sink) and not array.is_fixed(op.buffer):
            raise op.error(f"uses {op.buffer}, a buffer that is chosen at run time")
        if any(map(is_tensor, op.operands)) and not (op.pure or op.enclosing(Nest)):
            raise op.error("has no Triton form")
        if isinstance(op, Nest):
            _require_one_space(op)


def _require_one_space(nest: Nest) -> None:
    """Holds a nest that was written by hand to what `form-nests` guarantees."""
    variants, placements = nest.variants or (), nest.placements()
    spans = {frozenset(placements[sink.value]) - {None} for sink in nest.find(array.Sink)}
    loops = frozenset(loop for each in placements.values() for loop in each) - {None}
    is_simple = bool(nest.reduced) == (Variant.ELEMENTWISE not in variants) and all(
        len(set(each) - {None}) == len(each) - each.count(None) for each in placements.values()
    )
    writes_inside = any(sink.parent is not nest.body for sink in nest.find(array.Sink))
    directions = {op.reverse for op in nest.find(array.Scan)}
    is_simple &= len(directions) == (Variant.SCANNING in variants)
    is_simple &= not (directions and nest.find(array.Reduce)) and _directions_agree(nest)
    if (
        not is_simple
        or writes_inside
        or not all(each | set(nest.reduced) >= loops for each in spans)
    ):
        raise nest.error(
            "is more than a GPU's kernel can hold; drop its variants to have it formed anew"
        )


def _directions_agree(nest: Nest) -> bool:
    """Whether each reduction runs along whole rows or down whole columns, and the variants suit."""
    placements, variants = nest.placements(), set(nest.variants or ())
    loops = {loop for each in placements.values() for loop in each} - {None}
    row, every = loops.intersection(nest.row_loops), nest.find(array.Reduce)
    downs = [op for op in every if nest.reduces_down(op, placements)]
    for op in every:
        reduced = {placements[op.source][axis] for axis in op.normalised_axes} - {None}
        if reduced != (loops - row if op in downs else row):
            return False
    if nest.find(array.Scan):
        is_split = Variant.SPLIT in variants
        return variants <= {Variant.SPLIT, Variant.SCANNING} and not (
            is_split and scans_chain(nest)
        )
    if not downs:
        return Variant.PERSISTENT not in variants
    by_row = (
        op for op in nest.find(array.Sink) if not row.issuperset({*placements[op.value]} - {None})
    )
    early = slice_of([*(op.source for op in every), *(t for op in by_row for t in op.tensors)])
    is_late = all(op.result not in early and op.parent is nest.body for op in downs)
    return is_late and len(downs) < len(every) and variants <= {Variant.PERSISTENT, Variant.SPLIT}


def _describe_arguments(function: Func, every: list[Streams]) -> None:
    shapes, attrs = (
        Shapes(function),
        [dict(function.attrs_of(n)) for n in range(len(function.args))],
    )
    is_one_launch = len(every) == 1 and every[0].nest.parent is function.body
    twins = _in_place(every[0]) if is_one_launch else {}
    for argument, own in zip(function.args, attrs, strict=True):
        if isinstance(argument.type, MemRefType):
            shape = (str(each) if each.size is None else each.size for each in shapes.of(argument))
            block.SHAPE.set(own, tuple(shape))
            inputs = [each.index for each in twins.get(argument, ()) if each.owner is function.body]
            block.MAY_BE.set(own, tuple(inputs) or None)
    function.arg_attrs = tuple(attrs) if any(attrs) else None
    for op in filter(is_agreement, list(function.body)):
        op.erase()  # The shapes now say it.


def _in_place(streams: Streams) -> dict[Value[Any], list[Value[Any]]]:
    """For each output, the inputs that it may be: those of which each element is read before the
    store, and only by the program that stores to it."""
    last_reads = {
        op.buffer: place for op, place in streams.order.items() if isinstance(op, array.Load)
    }
    counts = Counter(array.whole(each.buffer) for each in streams.operands)
    inputs: dict[object, list[Value[Any]]] = {}
    for each in streams.operands:
        if each.by_col and not (each.is_written or each.indexed) and counts[each.buffer] == 1:
            inputs.setdefault((each.placement, each.buffer.type), []).append(each.buffer)
    return {
        sink.buffer: [
            each
            for each in inputs.get((streams.operand(sink).placement, sink.buffer.type), ())
            if last_reads[each] < streams.order[sink]
        ]
        for sink in streams.sinks
        if not isinstance(sink, array.ScatterAdd)
    }
