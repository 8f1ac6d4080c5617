"""Runs a target's rule for a tile op, and finds the op's workspace by running that rule.

A rule asks for each piece of workspace where it uses it, with `scratch`. To learn what an op needs,
`need_of` runs the rule on an emitter whose output is thrown away, and notes what it asks for.
`inject-tmp-buffer` gives the op one view for each piece, and `lower` runs the rule on those views.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any, ClassVar

from tilec.arch import Arch
from tilec.dialects import arith, tile, workspace
from tilec.dialects.func import Func
from tilec.dialects.workspace import Need, Piece, unsupported
from tilec.ir import CompileError, Op, Value
from tilec.ir.types import FunctionType
from tilec.passes._tile_lowering.indices import Indices

Buffer = Value[tile.BufType]

_LOWERINGS: dict[str, type[Lowering]] = {}
_known_needs: dict[object, Need] = {}
_MOST_KNOWN = 4096


class Lowering(Indices):
    """Builds a target's ops in place of the compute ops of one function.

    A target declares one subclass, as `class Emitter(Lowering, target="pto")`, and defines `apply`.
    """

    target: ClassVar[str]

    def __init_subclass__(cls, target: str) -> None:
        cls.target = target
        _LOWERINGS[target] = cls

    def __init__(self, function: Func, arch: Arch) -> None:
        super().__init__(function)
        self.arch = arch
        self._views: dict[Piece, Buffer] = {}
        #: While it only records: whether each piece that was asked for goes after the others.
        self._asked: dict[Piece, bool] | None = None

    def apply(self, op: tile.Compute) -> None:
        """Builds what computes `op` at `self.builder`, or raises `self.unsupported(...)`."""
        raise NotImplementedError

    def unsupported(self, op: Op, reason: str) -> CompileError:
        return unsupported(op, self.target, self.arch, reason)

    def scratch(
        self, name: str, type: tile.BufType, *, minimum: int | None = None, last: bool = False
    ) -> Buffer:
        """A piece of the op's workspace, which is not empty. Asking again gives the same piece.

        The pieces lie in the order of asking, except that those with `last` follow the others. A
        call that works in chunks states its `minimum` bytes, and may then get a shorter buffer.
        """
        piece = Piece(name, type.element, type.shape, minimum)
        if self._asked is not None and piece not in self._asked:
            self._asked[piece] = last
            stand_in = tile.Alloc(result=piece.type_of_size(piece.most))
            tile.WORKSPACE.set(stand_in.attrs, True)
            self._views[piece] = self.builder.value(stand_in, name)
        return self._views[piece]

    def lower(self, op: tile.Compute) -> None:
        """Replaces `op`, which `inject-tmp-buffer` has given its views."""
        need = need_of(op, self.target, self.arch)
        if not need.is_met_by(op.tmp):
            raise op.error(
                f"does not have the workspace views that it needs for {self.target} on "
                f"{self.arch.name}; run 'inject-tmp-buffer' with that target and arch first"
            )
        self._views = dict(zip(need.pieces, op.tmp, strict=True))
        self.before(op)
        self.apply(op)
        op.erase()

    @classmethod
    def record(cls, op: tile.Compute, arch: Arch) -> Need:
        """What the rule asks for when it lowers `op` into a function that is then thrown away."""
        sketch = cls(Func(sym_name="sketch", function_type=FunctionType((), ())), arch)
        sketch.builder.loc = op.loc
        asked: dict[Piece, bool] = {}
        sketch._asked = asked
        try:
            sketch.apply(op)
        finally:
            sketch.function.erase()
        return Need(sorted(asked, key=asked.__getitem__))


def need_of(op: Op, target: str, arch: Arch) -> Need:
    """The workspace of a call, whether or not it has a `tmp`. It raises if the target lacks it."""
    if not isinstance(op, tile.Compute):
        return workspace.need_of(op, target, arch)
    if target not in _LOWERINGS:
        import_module(f"tilec.passes.tile_to_{target}")
    if target not in _LOWERINGS:
        return workspace.need_of(op, target, arch)
    key = _signature(op), target, arch.name
    if key not in _known_needs:
        if len(_known_needs) >= _MOST_KNOWN:
            _known_needs.clear()
        _known_needs[key] = _LOWERINGS[target].record(op, arch)
    return _known_needs[key]


def _signature(op: tile.Compute) -> object:
    """All that a rule can learn about an op. Tiling asks about many ops that are alike in it."""
    numbers: dict[Value[Any], int] = {}

    def describe(value: Value[Any]) -> object:
        owner = value.owner
        if isinstance(owner, tile.Alloc | tile.Slice | tile.View | arith.Constant):
            made = type(owner), repr(owner.attrs), *map(describe, owner.operands)
        else:
            made = None
        return numbers.setdefault(value, len(numbers)), value.type, made

    operands = *op.ins, op.dst
    return type(op), repr(op.attrs), op.bounds[:-1], *map(describe, operands)
