"""Rewrites that send a tensor through a temporary buffer."""

from __future__ import annotations

from typing import Any

from tilec.analysis.dataflow import Use, is_tensor
from tilec.analysis.shapes import Extent, Shapes
from tilec.dialects import array, scf
from tilec.dialects.arith import constant
from tilec.dialects.func import Func
from tilec.dialects.shape import MemRefDim
from tilec.ir import Block, Builder, Value
from tilec.ir.types import MemRefType, TensorType


class Temporaries:
    def __init__(self, function: Func, shapes: Shapes) -> None:
        self._function = function
        self._shapes = shapes
        self._top = Builder.at_start(function.body)
        self._extents: dict[Extent, Value] = {}
        self._saved: dict[Value, Value] = {}
        #: Whether any rewrite has been made.
        self.changed = False

    def cut(self, use: Use) -> None:
        """Gives one use a load of its own."""
        value = use.user.operands[use.position]
        if isinstance(value.owner, array.Load):
            loaded = self._load(Builder.after(value.owner), value.owner.buffer, value)
        else:
            loaded = self._load(Builder.before(use.user), self._save(value), value)
        operands = list(use.user.operands)
        operands[use.position] = loaded
        use.user.set_operands(operands)

    def cut_all(self, value: Value) -> None:
        """Makes every user of a value load it."""
        buffer = self._save(value)
        store = next(user for user in buffer.users if isinstance(user, array.Store))
        value.replace_uses_with(self._load(Builder.after(store), buffer, value))
        store.value = value

    def route_results(self, op: scf.If | scf.For) -> None:
        """Makes the op hand over its tensors in buffers, so that it yields only scalars."""
        kept = [number for number, result in enumerate(op.results) if not is_tensor(result)]
        if len(kept) == len(op.results):
            return
        for number, result in enumerate(op.results):
            if is_tensor(result):
                buffer = self._allocate(result)
                if isinstance(op, scf.For):
                    self._store(Builder.before(op), op.inits[number], buffer)
                    carried = op.carried[number]
                    carried.replace_uses_with(
                        self._load(Builder.at_start(op.body), buffer, carried)
                    )
                for region in op.regions:
                    self._store(Builder.at_end(region), scf.yielded(region)[number], buffer)
                result.replace_uses_with(self._load(Builder.after(op), buffer, result))
        for region in op.regions:
            assert region.last is not None
            region.last.set_operand_groups([[region.last.operands[number] for number in kept]])
        if isinstance(op, scf.For):
            op.body.args[1:] = [op.carried[number] for number in kept]
            op.inits = [op.inits[number] for number in kept]
        op.results = tuple(op.results[number] for number in kept)

    def _save(self, value: Value) -> Value:
        if value not in self._saved:
            owner = value.owner
            builder = Builder.at_start(owner) if isinstance(owner, Block) else Builder.after(owner)
            self._saved[value] = self._allocate(value)
            self._store(builder, value, self._saved[value])
        return self._saved[value]

    def _allocate(self, like: Value[Any]) -> Value:
        pairs = zip(like.type.shape, self._shapes.of(like), strict=True)
        extents = [self._extent(extent, like) for size, extent in pairs if size is None]
        type = MemRefType(like.type.shape, like.type.element)
        return self._top.value(array.Alloc(extents, result=type), f"{_stem(like)}_buffer")

    def _extent(self, extent: Extent, like: Value) -> Value:
        if extent not in self._extents:
            if extent.size is not None:
                return constant(self._top, extent.size)
            if not extent.sources:
                message = f"needs a buffer for {like}, but no argument has its extents"
                raise self._function.error(message).note(like.loc, "it is defined here")
            number, axis = extent.sources[0]
            dim = MemRefDim(self._function.args[number], constant(self._top, axis))
            self._extents[extent] = self._top.value(dim, str(extent))
        return self._extents[extent]

    def _store(self, builder: Builder, value: Value, buffer: Value) -> None:
        self._shapes.include(builder.insert(array.Store(value, buffer)))
        self.changed = True

    def _load(self, builder: Builder, buffer: Value, like: Value) -> Value[TensorType]:
        load = array.Load(buffer, result=like.type)
        self._shapes.include(load)
        self.changed = True
        return builder.value(load, f"{_stem(like)}_again")


def _stem(value: Value) -> str:
    name = value.name or value.hint or ""
    return name if name[:1].isalpha() else "value"
