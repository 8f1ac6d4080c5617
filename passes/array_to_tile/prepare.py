"""Rewrites an array function into the forms that tiling understands."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from tilec.analysis.dataflow import is_tensor
from tilec.analysis.shapes import Shapes
from tilec.arch import A2A3
from tilec.dialects import arith, array, cf, scf
from tilec.dialects.array.matmul import FusedMatmul, Product
from tilec.dialects.formulas import formula_of
from tilec.dialects.func import Func
from tilec.dialects.module import EXTENT_OF, FORMULA, RESULT, SCRATCH_SHAPE, TABLE, arch_of
from tilec.dialects.shape import Dim
from tilec.ir import Attr, Builder, Op, Value
from tilec.ir.types import IntegerLike, MemRefType, index
from tilec.passes._extents import Extents
from tilec.passes.array_to_tile.elements import FP8, stored_type, unsupported
from tilec.passes.array_to_tile.space import lacks_atomic_add


def require_supported(function: Func) -> None:
    if not all(isinstance(each.owner, array.Alloc) for each in scf.yielded(function.body)):
        raise unsupported(function, "a kernel returns tensors and scalars, and no buffer")
    arch = arch_of(function)
    for op in function.body.walk():
        if arch is A2A3 and any(is_tensor(v) and v.type.element in FP8 for v in op.results):
            raise unsupported(op, f"{arch.name} has no FP8; a5 has")
        if isinstance(op, array.Read | array.Sink):
            if not array.is_fixed(op.buffer):
                raise unsupported(op, f"{op.buffer} is chosen at run time; branch around its uses")
        elif not (
            op.pure
            or op.terminator
            or isinstance(op, scf.For | scf.If | array.Alloc | cf.Assert | Product)
        ):
            raise unsupported(op, "it has effects, and is not a load or a store of a whole tensor")


def add_without_atomics(function: Func) -> None:
    """atomic_add(x, m)  ->  store(load(m) + x, m), for the types that the chip cannot add in memory.
    Within a launch that is the same, since each element belongs to one block."""
    for op in function.find(array.AtomicAdd):
        element = op.value.type.element
        if isinstance(element, IntegerLike) and lacks_atomic_add(element):
            builder = Builder.before(op)
            total = arith.AddI(builder.value(array.Load(op.buffer, result=op.value.type)), op.value)
            builder.insert(array.Store(builder.value(total), op.buffer))
            op.erase()


def add_extents(function: Func) -> Shapes:
    """Gives each dynamic extent of the arguments an argument of its own."""
    shapes = Shapes(function)
    for extent in (each for each in shapes.extents if each.size is None and each.sources):
        number, axis = extent.sources[0]
        name = function.args[number].name or f"arg{number}"
        function.extent_argument(extent.sources, f"{name}_dim{axis}")
    return shapes


def add_arguments(function: Func) -> None:
    """Turns dynamic extents, results, temporary buffers and tables into arguments of the kernel."""
    shapes = add_extents(function)
    extents = Extents(function, shapes)
    for op in function.find(array.Alloc):
        axes = shapes.of(op.result)
        op.extents = [extents.value(each, op.result) for each in axes if each.size is None]
        op.result.type = MemRefType(tuple(each.size for each in axes), op.result.type.element)
    extents.answer_queries(function.find(Dim))
    add_scratch(function)


def add_scratch(function: Func) -> None:
    """Appends an argument for each temporary buffer, result and table, which the caller provides."""
    end = function.body.last
    assert end is not None
    results = list(end.operands)
    end.set_operand_groups([[]])
    for op in function.body.walk():
        if not isinstance(op, array.Alloc | array.Table) or holds_sums(op.result):
            continue
        shape, result = (
            op.result.type.shape,
            results.index(op.result) if op.result in results else None,
        )
        attrs: dict[str, Attr] = {SCRATCH_SHAPE.key: tuple(-1 if n is None else n for n in shape)}
        RESULT.set(attrs, result)
        hint = "scratch" if result is None else f"result{result}"
        if isinstance(op, array.Table):
            attrs[TABLE.key], hint = op.attrs["value"], "table"
        type = MemRefType(shape, stored_type(op.result.type.element))
        buffer = function.add_argument(type, hint, attrs)
        dynamic = (axis for axis, size in enumerate(shape) if size is None)
        for axis, extent in zip(dynamic, op.operands, strict=True):
            _hold_extent(op, function, extent, (buffer.index, axis))
        op.result.replace_uses_with(buffer)
        op.erase()
    function.update_type()


def holds_sums(buffer: Value[Any]) -> bool:
    """Whether it is the `sums` of a product, which get no memory if the epilogue can be fused."""
    return any(isinstance(user, FusedMatmul) and user.sums is buffer for user in buffer.users)


def _hold_extent(op: Op, function: Func, extent: Value[Any], axis: tuple[int, int]) -> None:
    """Makes an argument hold that axis of a new buffer: the extent itself, or one that is computed."""
    if extent.owner is function.body and (held := function.extents_held_by(extent.index)):
        function.extent_argument([*held, axis], "extent")
        return
    formula = formula_of(extent, function)
    if formula is None:
        raise unsupported(
            op, "each dynamic extent must follow from the arguments by plain arithmetic"
        )
    for number in range(len(function.args)):
        if function.attrs_of(number).get(FORMULA.key) == (formula,):
            function.extent_argument([*function.extents_held_by(number), axis], "extent")
            return
    function.add_argument(index, "extent", {EXTENT_OF.key: axis, FORMULA.key: (formula,)})


def use_storage_types(function: Func) -> None:
    temporaries = (op.result for op in function.find(array.Alloc))
    for buffer in (*function.args, *temporaries):
        if isinstance(buffer.type, MemRefType):
            buffer.type = replace(buffer.type, element=stored_type(buffer.type.element))
    function.update_type()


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
