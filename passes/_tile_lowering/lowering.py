"""Runs a target's rule for a tile op, and finds the op's workspace by running that rule.

A rule asks for each piece of workspace where it uses it, with `scratch`. To learn what an op needs,
`need_of` runs the rule on an emitter whose output is thrown away, and notes what it asks for.
`inject-tmp-buffer` gives the op one view for each piece, and `lower` runs the rule on those views.
An op that the rule refuses takes the first of its `detours` whose steps the target has.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any, ClassVar, NamedTuple

from tilec.arch import Arch
from tilec.dialects import arith, tile, workspace
from tilec.dialects.func import Func
from tilec.dialects.workspace import Need, Piece, Unsupported, unsupported
from tilec.ir import CompileError, Malformed, Op, Value
from tilec.ir.types import FunctionType
from tilec.passes._tile_lowering.detours import Detour, ways_for
from tilec.passes._tile_lowering.regions import Buffer, Regions


class Plan(NamedTuple):
    """How an op is lowered: by a detour, or by the target's own rule if that is None."""

    detour: Detour | None
    need: Need


_LOWERINGS: dict[str, type[Lowering]] = {}
_known_plans: dict[object, Plan] = {}
_MOST_KNOWN = 4096


class Lowering(Regions):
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
        #: How many detours the op that is being lowered is a step of.
        self._depth = 0
        self._views: dict[Piece, Buffer] = {}
        #: While a rule runs only to be measured: the pieces that it has asked for, each with its
        #: `last` flag. It is None while real ops are built.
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
        # The steps of a detour share their pieces with each other, but not with the detour.
        name = f"{name}_{self._depth}" if self._depth else name
        piece = Piece(name, type.element, type.shape, minimum)
        if self._asked is not None and piece not in self._asked:
            self._asked[piece] = last
            stand_in = tile.Alloc(result=piece.type_of_size(piece.most))
            tile.WORKSPACE.set(stand_in.attrs, True)
            self._views[piece] = self.builder.value(stand_in, name)
        return self._views[piece]

    def lower(self, op: tile.Compute) -> None:
        """Replaces `op`, which `inject-tmp-buffer` has given its views."""
        need = self.plan(op, self.arch).need
        if not need.is_met_by(op.tmp):
            raise op.error(
                f"does not have the workspace views that it needs for {self.target} on "
                f"{self.arch.name}; run 'inject-tmp-buffer' with that target and arch first"
            )
        self._views = dict(zip(need.pieces, op.tmp, strict=True))
        self.before(op)
        self._follow(self.plan(op, self.arch).detour, op)
        op.erase()

    def compute(self, step: tile.Compute) -> None:
        """Lowers a new op that is a step of a detour. It may take a detour of its own."""
        self._step(step, may_detour=True)

    def compute_natively(self, step: tile.Compute) -> None:
        """Lowers a step of a detour by the target's own rule, or raises."""
        self._step(step, may_detour=False)

    def _step(self, step: tile.Compute, may_detour: bool) -> None:
        step.loc = self.builder.loc
        self._depth += 1
        try:
            self._follow(self.plan(step, self.arch).detour if may_detour else None, step)
        finally:
            self._depth -= 1
            step.erase()

    def _follow(self, detour: Detour | None, op: tile.Compute) -> None:
        if detour is None:
            self.apply(op)
        else:
            detour(op, self)

    @classmethod
    def plan(cls, op: tile.Compute, arch: Arch) -> Plan:
        """The first way to lower `op` that works. If none does, it raises the rule's own error."""
        key = _signature(op), cls, arch.name
        if key not in _known_plans:
            if len(_known_plans) >= _MOST_KNOWN:
                _known_plans.clear()
            errors = []
            for detour in ways_for(op):
                try:
                    _known_plans[key] = Plan(detour, cls._record(detour, op, arch))
                    break
                except CompileError as error:
                    errors.append(error)
            else:
                raise errors[0]
        return _known_plans[key]

    @classmethod
    def _record(cls, detour: Detour | None, op: tile.Compute, arch: Arch) -> Need:
        """What is asked for when `op` is lowered into a function that is then thrown away."""
        sketch = cls(Func(sym_name="sketch", function_type=FunctionType((), ())), arch)
        sketch.builder.loc = op.loc
        asked: dict[Piece, bool] = {}
        sketch._asked = asked
        try:
            sketch._follow(detour, op)
        except Unsupported as refusal:
            # The refused op may be a step of a detour. Report it at `op`, which the user wrote.
            raise sketch.unsupported(op, refusal.reason) from None
        except Malformed as fault:
            raise sketch.unsupported(op, str(fault)) from None
        finally:
            sketch.function.erase()
        return Need(sorted(asked, key=asked.__getitem__))


def need_of(op: Op, target: str, arch: Arch) -> Need:
    """The workspace of a call, whether or not it has a `tmp`. It raises if the target lacks it."""
    if not isinstance(op, tile.Compute):
        return workspace.need_of(op, target, arch)
    if any(map(tile.is_open, op.operands)):
        raise op.error("has a slice with a run-time extent; run 'expand-tiles' first")
    if target not in _LOWERINGS:
        import_module(f"tilec.passes.tile_to_{target}")
    return _LOWERINGS[target].plan(op, arch).need


def _signature(op: tile.Compute) -> object:
    """A key that holds all that a rule can learn about an op, so that its answers can be cached.

    Tiling asks about many ops that have the same key.
    """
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
