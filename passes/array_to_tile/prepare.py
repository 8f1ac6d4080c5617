"""Rewrites an array function into the forms that tiling understands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tilec.analysis.dataflow import is_tensor
from tilec.analysis.shapes import Extent, Shapes
from tilec.arch import A2A3
from tilec.dialects import arith, array, scf
from tilec.dialects.array.matmul import Product
from tilec.dialects.func import Func
from tilec.dialects.module import RESULT, SCRATCH_SHAPE, arch_of
from tilec.ir import Attr, Builder, Value
from tilec.ir.types import MemRefType, ScalarType, i1, i8, i64, index
from tilec.passes.array_to_tile.elements import FP8, unsupported


def require_supported(function: Func) -> None:
    if not all(isinstance(each.owner, array.Alloc) for each in scf.yielded(function.body)):
        raise unsupported(function, "a kernel returns tensors and scalars, and no buffer")
    arch = arch_of(function)
    for op in function.body.walk():
        if arch is A2A3 and any(is_tensor(v) and v.type.element in FP8 for v in op.results):
            raise unsupported(op, f"{arch.name} has no FP8; a5 has")
        if isinstance(op, array.View | array.Table | array.ScatterAdd | array.Scan):
            raise unsupported(op, "there is no tile op for it")
        if isinstance(op, array.Load | array.Sink):
            if not array.is_fixed(op.buffer):
                raise unsupported(op, f"{op.buffer} is chosen at run time; branch around its uses")
        elif not (
            op.pure or op.terminator or isinstance(op, scf.For | scf.If | array.Alloc | Product)
        ):
            raise unsupported(op, "it has effects, and is not a load or a store of a whole tensor")


def add_arguments(function: Func) -> None:
    """Turns dynamic extents, results and temporary buffers into arguments of the kernel."""
    shapes, end = Shapes(function), function.body.last
    assert end is not None
    for extent in (each for each in shapes.extents if each.size is None):
        number, axis = extent.sources[0]
        name = function.args[number].name or f"arg{number}"
        function.extent_argument(extent.sources, f"{name}_dim{axis}")
    results = list(end.operands)
    end.set_operand_groups([[]])
    for temporary in function.find(array.Alloc):
        extents, buffer = shapes.of(temporary.result), temporary.result
        if any(extent.size is None and not extent.sources for extent in extents):
            raise unsupported(temporary, "each dynamic extent must be that of an argument")
        result = results.index(buffer) if buffer in results else None
        buffer.replace_uses_with(_add_scratch(function, extents, buffer.type.element, result))
        temporary.erase()
    function.update_type()


def _stored(element: ScalarType) -> ScalarType:
    """What a tile moves an element as: an i1 has a byte to itself, and an index has 64 bits."""
    return i8 if element is i1 else i64 if element is index else element


def use_storage_types(function: Func) -> None:
    for argument in function.args:
        if isinstance(argument.type, MemRefType):
            argument.type = replace(argument.type, element=_stored(argument.type.element))
    function.update_type()


def _add_scratch(
    function: Func, extents: Sequence[Extent], element: ScalarType, result: int | None
) -> Value[Any]:
    """Appends an argument for a temporary buffer or a result, which the caller of the kernel provides."""
    shape = tuple(extent.size for extent in extents)
    sizes = tuple(-1 if size is None else size for size in shape)
    attrs: dict[str, Attr] = {SCRATCH_SHAPE.key: sizes}
    RESULT.set(attrs, result)
    hint = "scratch" if result is None else f"result{result}"
    buffer = function.add_argument(MemRefType(shape, _stored(element)), hint, attrs)
    for axis, extent in enumerate(extents):
        if extent.size is None:
            function.extent_argument([*extent.sources, (buffer.index, axis)], "extent")
    return buffer


def move_casts_before_broadcasts(function: Func) -> None:
    """cast(broadcast(scalar))  ->  broadcast(cast(scalar)), where a tile cannot hold the scalar."""
    for op in function.find(arith.Cast):
        repeat = op.source.owner
        if isinstance(repeat, array.Broadcast) and not is_tensor(repeat.source):
            source, result = op.elements
            if source.width > 32:
                builder = Builder.before(op)
                scalar = builder.value(type(op)(repeat.source, result=result))
                op.replace_with(builder.value(array.Broadcast(scalar, repeat.like)))
