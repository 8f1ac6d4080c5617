"""Says which kind of core runs each op, and makes explicit the copies from one kind to the other.

Afterwards a product has only the cube's memories as operands. Data reaches the vector cores by a
`tile.copy` or `tile.cast` from L0C to UB, and the cube by a `tile.send` and a `tile.receive`.
"""

from __future__ import annotations

from itertools import count
from typing import Any

from tilec.arch import Space
from tilec.dialects import scf, tile
from tilec.dialects.func import Func
from tilec.dialects.interfaces import View, may_be_written
from tilec.ir import Builder, Op, Value
from tilec.ir.types import MemRefType

CUBE, VECTOR = "cube", "vector"

Buffer = Value[tile.BufType]


def side_of(op: Op) -> str:
    """`CUBE`, `VECTOR`, or nothing for what each core works out for itself."""
    if isinstance(op, tile.Matmul):
        return CUBE
    if op.regions or op.terminator or is_constant_read(op):
        return ""
    spaces = [each.type.space for each in (*op.operands, *op.results) if is_buffer(each)]
    if spaces:
        return VECTOR if Space.UB in spaces else CUBE
    return VECTOR if op.has_effects else ""


def is_buffer(value: Value[Any]) -> bool:
    return isinstance(value.type, tile.BufType)


def is_constant_read(op: Op) -> bool:
    """Whether it reads a scalar from global memory that the kernel never writes."""
    return (
        bool(op.results)
        and op.has_effects
        and all(isinstance(value.type, MemRefType) for value, _ in op.effects())
        and not any(may_be_written(value) for value, _ in op.effects())
    )


def names_are_distinct(function: Func) -> bool:
    """Whether two buffers share bytes only if one is a view of the other."""
    for op in function.body.walk():
        is_pinned = isinstance(op, tile.Alloc) and op.is_pinned
        made = [each for each in op.results if is_buffer(each) or isinstance(each.type, MemRefType)]
        if is_pinned or (made and not isinstance(op, tile.Alloc | View)):
            return False
    return True


def leaves_accumulator(op: Op) -> bool:
    """Whether it brings a product to the vector cores."""
    return isinstance(op, tile.Copy | tile.Cast) and op.src.type.space is Space.L0C


def allocate(builder: Builder, type: tile.BufType, like: Buffer, role: str) -> Buffer:
    return builder.value(tile.Alloc(result=type), f"{like.name or like.hint or 'tile'}_{role}")


def _twin(builder: Builder, like: Buffer, space: Space) -> Buffer:
    return allocate(builder, tile.BufType(like.type.shape, like.type.element, space), like, space)


def place_operands(function: Func) -> None:
    for product in function.find(tile.Matmul):
        _place_product(product)
    sites = count()
    for op in function.walk():
        if isinstance(op, tile.Copy | tile.Cast) and op.dst.type.space is Space.L1:
            _send_to_cube(op, next(sites))


def _place_product(op: tile.Matmul) -> None:
    before, after = Builder.before(op), Builder.after(op)
    for name in ("lhs", "rhs"):
        if (factor := getattr(op, name)).type.space is Space.UB:
            setattr(op, name, _twin(before, factor, Space.L1))
            before.insert(tile.Copy(factor, dst=getattr(op, name)))
    if (result := op.dst).type.space is not Space.UB:
        return
    op.dst = _twin(before, result, Space.L0C)
    if not op.may_accumulate:
        after.insert(tile.Copy(op.dst, dst=result))
        return
    after.insert(tile.Copy(op.dst, dst=(product := _twin(before, result, Space.UB))))
    if op.condition and op.bias:
        raise op.error("takes a bias and a condition together only for a destination in L0C")
    if op.condition:
        branch = after.insert(scf.If.build(op.condition, with_else=True))
        Builder.at_end(branch.otherwise).insert(tile.Copy(product, dst=result))
        after = Builder.at_end(branch.then)
    after.insert(tile.Add(result, product, dst=result))
    op.condition, op.accumulate = None, False


def _send_to_cube(op: tile.Copy | tile.Cast, site: int) -> None:
    """Replaces a copy to L1 by a send and a receive.

    `site` serves as their channel number until `open_channels` assigns the real ones.
    """
    source, factor, after = op.src, op.dst, Builder.after(op)
    if isinstance(op, tile.Cast) or leaves_accumulator(op):
        source = op.dst = _twin(Builder.before(op), factor, Space.UB)
    else:
        op.erase()
    after.insert(tile.Send(source, channel=site))
    after.insert(tile.Receive(factor, channel=site))
