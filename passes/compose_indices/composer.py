"""Asks for each stored tensor at the store's own index, and builds the ops that answer."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from tilec.analysis.dataflow import is_tensor, slice_of
from tilec.dialects import arith, array
from tilec.dialects.array.builder import Array, ArrayBuilder
from tilec.dialects.array.expressions import Expr, Given, Loop, product
from tilec.dialects.array.indexing import IndexMap, indexing_of
from tilec.ir import Block, Builder, Op, OpTable, Value
from tilec.ir.fields import unmixed
from tilec.ir.types import MemRefType, TensorType, element_of, i32, i64
from tilec.passes._extents import Extents
from tilec.passes.compose_indices.indices import (
    Counter,
    CutStore,
    Digit,
    Digits,
    Picked,
    Position,
    SplitLoop,
    counters_in,
    digits_of,
    linear_form,
    number_of,
    renumbered,
)
from tilec.passes.compose_indices.sharing import MOST_COPIES, wanted_too_often
from tilec.passes.form_nests.policy import Policy

#: A tensor whose index would nest quotients and remainders deeper than this is saved instead.
_DEEPEST = 2


class Request(NamedTuple):
    value: Value[Any]
    position: Position
    #: The op before which the position is first known, if that is later than the value is.
    anchor: Op | None


#: A computation that yields its requests, so that a long chain of ops needs no deep recursion. It
#: is sent each answer with the counters that run along the answer's axes.
Steps = Generator[Request, tuple[Array, list[Counter]], Array]
#: A rule computes an op's result at a frame's position. It returns None if the result has to be
#: saved to memory and read from there.
rules: OpTable[Callable[[Any, Frame], Steps | None]] = OpTable()


class Frame:
    """One request while it is answered. Its arrays have an axis for each of its counters."""

    def __init__(
        self, composer: Composer, position: Position, anchor: Op | None, before: Op
    ) -> None:
        assert before.parent is not None
        self.composer, self.position, self.anchor = composer, position, anchor
        self.builder = ArrayBuilder(before.parent, before, before.loc)
        self.counters = counters_in(position)

    @cached_property
    def shape(self) -> tuple[int | Array, ...]:
        return tuple(self.composer.length(each.extent, self.builder) for each in self.counters)

    def ask(self, value: Value[Any], position: Position, op: Op) -> Steps:
        """An operand of `op`, at a position that is made of this frame's counters."""
        if not is_tensor(value):
            return Array(self.builder, value, self.shape)
        answer, counters = yield Request(value, position, self.anchor_for(position, op))
        return self.adopt(answer, counters)

    def anchor_for(self, position: Position, op: Op) -> Op | None:
        unknowns = (each for axis in position for digit in axis for each in digit.at.unknowns())
        return (self.anchor or op) if any(map(self.composer.is_local, unknowns)) else None

    def adopt(self, answer: Array, counters: Sequence[Counter]) -> Array:
        axes = [self.counters.index(each) for each in counters]
        return replace(answer, builder=self.builder).expand(self.shape, axes)

    def follow(
        self, op: Op, number: int, loops: dict[int | None, Digits] | None = None
    ) -> Generator[Request, Any, Position]:
        """Where `op` reads an operand, by its indexing. `loops` gives those that its result lacks."""
        indexing, composer = indexing_of(op), self.composer
        assert indexing is not None
        along = dict(zip((each.loop for each in indexing.result), self.position, strict=True))
        along |= loops or {}
        picked: dict[Hashable, Expr] = {}
        for each in (each for at in indexing.operands[number] for each in at.unknowns()):
            if isinstance(each, Given) and is_tensor(each.value):
                where = yield from self.follow(op, op.operands.index(each.value, number + 1))
                answer = yield from self.ask(each.value, where, op)
                picked[each] = Expr.of(
                    Picked(answer.value, tuple(self.counters[n] for n in answer.axes))
                )

        def digits(at: Expr, extent: Expr) -> Digits:
            if at.loop is not None and (
                at.loop not in indexing.extents
                or composer.shapes.resolve(indexing.extents[at.loop]) == extent
            ):
                return along[at.loop]
            if extent == 1 and not (picked and isinstance(op, array.ScatterAdd)):
                return ()
            used = [along[each.number] for each in at.unknowns() if isinstance(each, Loop)]
            may_stray = any(each in picked for each in at.unknowns())
            may_stray |= any(digit.may_stray for axis in used for digit in axis)
            at = composer.shapes.resolve(at).substitute(
                lambda n: (
                    number_of(along[n.number]) if isinstance(n, Loop) else picked.get(n, Expr.of(n))
                )
            )
            return (Digit(at, extent, True),) if may_stray else digits_of(at, extent)

        at_each: IndexMap = indexing.operands[number]
        return tuple(map(digits, at_each, composer.shape_of(op.operands[number])))

    def evaluate(self, at: Expr, bound: Expr) -> Array:
        """Computes a position as an array of integers.

        They are i32 if `bound` or the policy allows, and no tensor of indices in it is wider.
        """
        builder, composer = self.builder, self.composer
        unknowns = list(at.unknowns())
        is_small = composer.policy.has_narrow_indices or (bound.constant or 1 << 31) < 1 << 30
        picked: list[Any] = [
            element_of(each.value.type) for each in unknowns if isinstance(each, Picked)
        ]
        is_wide = any(each.width > 32 for each in picked)
        element = i32 if is_small and not is_wide else i64

        def number(each: Array | int) -> Array:
            return builder.full(self.shape, each, element) if isinstance(each, int) else each

        def unknown(each: Any) -> Array:
            if isinstance(each, Counter):
                return builder.iota(self.shape, self.counters.index(each), element)
            if isinstance(each, Picked):
                lengths = tuple(self.shape[self.counters.index(n)] for n in each.counters)
                own = Array(builder, each.value, lengths, tuple(range(len(lengths))))
                answer = self.adopt(own, each.counters)
                return answer if at.unknown == each else answer.to(element)
            scalar = composer.scalar(Expr.of(each), builder)
            return number(
                scalar
                if isinstance(scalar, int)
                else Array(builder, scalar, self.shape).to(element)
            )

        def apply(kind: type[arith.IntBinary], lhs: Array | int, rhs: Array | int) -> Array:
            # Only an empty tensor gives a divisor of 0, so 1 can stand in for it.
            if issubclass(kind, arith.Division):
                rhs = max(rhs, 1) if isinstance(rhs, int) else rhs.max(1)
                # A position that strays below 0 is not used, so it may round either way.
                kind = arith.DivSI if kind is arith.FloorDivSI else kind
            return builder.apply(kind, number(lhs), number(rhs))

        return number(at.evaluate(unknown, apply))

    def access(
        self, buffer: Value[Any], position: Position
    ) -> tuple[Value[Any], list[int], list[Array]]:
        """A view of a buffer; for each of its axes, the counter along it or else -1; and for each
        -1, the indices."""
        extents, along = self.composer.shape_of(buffer), list[int]()
        offsets, walks, indices = [], [], []
        for axis, (digits, extent) in enumerate(zip(position, extents, strict=True)):
            at = number_of(digits)
            form = None if any(each.may_stray for each in digits) else linear_form(at)
            taken = {self.counters[each] for each in along if each >= 0}
            if form and all(
                each not in taken and step.is_growing for each, step in form[1].items()
            ):
                offsets.append(form[0])
                for counter in sorted(form[1], key=self.counters.index):
                    walks.append((counter.extent, form[1][counter], axis))
                    along.append(self.counters.index(counter))
            else:
                offsets.append(Expr())
                walks.append((extent, Expr.of(1), axis))
                along.append(-1)
                indices.append(self.evaluate(at, extent if form else self.elements))
        is_whole = walks == [(extent, Expr.of(1), axis) for axis, extent in enumerate(extents)]
        view = buffer if is_whole else self.composer.view(buffer, offsets, walks, self.builder)
        return view, along, indices

    @property
    def elements(self) -> Expr:
        return product(each.extent for each in self.counters)

    def read(self, buffer: Value[Any], position: Position) -> Array:
        view, along, indices = self.access(buffer, position)
        axes = sorted({*along, *(axis for each in indices for axis in each.axes)} - {-1})
        lengths = tuple(self.shape[axis] for axis in (axes if indices else along))
        type = TensorType(
            tuple(n if isinstance(n, int) else None for n in lengths), buffer.type.element
        )
        op: Op
        if indices:
            along = [axes.index(each) if each >= 0 else -1 for each in along]
            op = array.Fetch(
                view, [each.tensor(axes) for each in indices], along=along, result=type
            )
        else:
            op = array.Load(view, result=type)
        loaded = Array(self.builder, self.builder.value(op), lengths, tuple(range(len(lengths))))
        return loaded.expand(self.shape, axes if indices else along)


class Composer:
    def __init__(self, extents: Extents, policy: Policy) -> None:
        self.extents, self.shapes, self.policy = extents, extents.shapes, policy
        self.function = extents.function
        self.order = {op: number for number, op in enumerate(self.function.body.walk())}
        #: The two loops that each loop has become, by its origin.
        self._splits: dict[Hashable, tuple[Expr, Expr]] = {}
        #: For a store: the lengths of the two parts that each loop is cut into.
        self._cuts: dict[Op, dict[Hashable, tuple[Expr, Expr]]] = {}
        self._spills: dict[Value[Any], array.Store] = {}
        self._views: dict[Hashable, Value[Any]] = {}
        self._numbers = itertools.count(1 << 20)
        self._known: dict[Request, Array] = {}
        #: The requests that were answered from a saved copy, which the store of that copy cannot use.
        self._reloaded: set[Request] = set()
        self._copies: dict[Value[Any], int] = {}
        self.sinks = self.function.find(array.Sink)
        self._shared = wanted_too_often(list(self.order))
        self._roots = [op for op in self.order if _keeps_its_operands(op)]

    def rewrite(self) -> None:
        """A loop that one store has split is split for those before it too, so that they fuse."""
        made: list[Op] = []
        while True:
            splits, self._known, self._copies = len(self._splits), {}, {}
            answers = [
                (op, self._answer_root(op, made)) for op in self._roots
            ]  # Spills join these.
            if splits == len(self._splits):
                break
            while made:
                made.pop().erase()
        for op, operands in answers:
            if isinstance(op, array.Sink):
                op.erase()
            else:
                op.set_operands(operands)

    # Extents and scalars.

    def shape_of(self, value: Value[Any]) -> list[Expr]:
        shape = array.shape_of(value) if isinstance(value.type, TensorType | MemRefType) else []
        return list(map(self.shapes.resolve, shape))

    def is_local(self, unknown: Any) -> bool:
        """Whether an unknown must be computed at its use, and not at the top of the function."""
        is_late = isinstance(unknown, Given) and not self.extents.can_hoist(unknown.value)
        return is_late or isinstance(unknown, Picked)

    def scalar(self, number: Expr, builder: Builder) -> Value[Any] | int:
        known = number.constant
        return self.extents.evaluate(number, self._current, builder) if known is None else known

    def length(self, extent: Expr, builder: ArrayBuilder) -> int | Array:
        known = extent.constant
        return (
            Array(builder, self.extents.evaluate(extent, self._current)) if known is None else known
        )

    def view(
        self,
        buffer: Value[Any],
        offsets: Sequence[Expr],
        walks: Sequence[tuple[Expr, Expr, int]],
        builder: Builder,
    ) -> Value[Any]:
        """Builds a `mem.view`, or finds an equal one.

        The view stands as early as it can, so that a loop around its use can still run inside a
        kernel.
        """
        sizes, steps, axes = zip(*walks, strict=True) if walks else ((), (), ())
        is_local = any(self.is_local(each) for at in (*offsets, *steps) for each in at.unknowns())
        key = buffer, tuple(offsets), tuple(walks), builder if is_local else None
        if key not in self._views:
            lists = {"offsets": offsets, "sizes": sizes, "steps": steps}
            fields = unmixed(
                **{k: [self.scalar(n, builder) for n in ns] for k, ns in lists.items()}
            )
            if not is_local:
                owner = buffer.owner
                is_late = isinstance(owner, Op) and owner in self.order
                builder = (
                    Builder.after(owner) if isinstance(owner, Op) and is_late else self.extents.top
                )
            type = MemRefType(tuple(each.constant for each in sizes), buffer.type.element)
            view = array.View(buffer, axes=axes, result=type, loc=self._current.loc, **fields)
            self._views[key] = builder.value(view, f"{buffer.name or buffer.hint or 'buffer'}_view")
        return self._views[key]

    # Loops.

    def counters_for(self, value: Value[Any], axis: int) -> Digits:
        """New loops that cover an axis, split as far as the reshapes so far have asked."""
        (digits,) = self._cover(self.shapes.ties(value)[axis], self.shape_of(value)[axis], {})
        return digits

    def _cover(
        self, origin: Hashable, extent: Expr, cuts: Mapping[Hashable, tuple[Expr, Expr]]
    ) -> list[Digits]:
        """The position in each part of a range."""
        if halves := self._splits.get(origin):
            outer, inner = (self._cover((origin, n), half, cuts) for n, half in enumerate(halves))
            return [(*high, *low) for high in outer for low in inner]
        if (cut := cuts.get(origin)) is None:
            return [self.whole_axis(extent, origin)]
        return [
            (Digit(start + number_of(digits), extent),)
            for start, length in zip((Expr(), cut[0]), cut, strict=True)
            for digits in self._cover((origin, start, length), length, cuts)
        ]

    def whole_axis(self, extent: Expr, origin: Hashable = None) -> Digits:
        counter = Counter(next(self._numbers), extent, origin)
        return () if extent == 1 else (Digit(Expr.of(counter), extent),)

    def _parts(self, sink: array.Sink) -> list[Position]:
        """The position of each part of a store."""
        value, cuts = sink.value, self._cuts.get(sink, {})
        axes = zip(self.shapes.ties(value), self.shape_of(value), strict=True)
        covers = [self._cover(tie, extent, cuts) for tie, extent in axes]
        # A scan can only be computed along its whole axis, so that axis is not cut.
        if isinstance(scan := value.owner, array.Scan):
            axis = scan.normalised_axis
            covers[axis] = [self.whole_axis(self.shape_of(value)[axis])]
        return list(itertools.product(*covers))

    def may_cut(self, counter: Counter) -> bool:
        sink = self._root
        if counter.origin not in self._origins - {None} or type(sink) is not array.Store:
            return False
        # Only a buffer's only store may be cut, since later passes could not tell the parts of two
        # stores apart.
        is_only = (
            sum(array.whole(each.buffer) is array.whole(sink.buffer) for each in self.sinks) < 2
        )
        if not is_only or len(self._parts(sink)) >= self.policy.most_parts:
            return False
        combining = (array.Reduce, array.Scan)
        return self.policy.cuts_beside_reductions or not any(
            isinstance(each.owner, combining) for each in slice_of([sink.value])
        )

    # Requests.

    def _answer_root(self, op: Op, made: list[Op]) -> list[Value[Any]]:
        self._root, self._origins = op, set[Hashable]()
        # This op saves a value to memory. Earlier answers for that value may load the saved copy,
        # so forget them.
        if op in self._spills.values():
            self._known = {k: v for k, v in self._known.items() if k.value is not op.operands[0]}
        while True:
            try:
                if not isinstance(op, array.Sink):
                    return [
                        self._whole(op, each) if is_tensor(each) else each for each in op.operands
                    ]
                pending = [self._store(op, position) for position in self._parts(op)]
                made += [Builder.before(op).insert(each()) for each in pending]
                return []
            except SplitLoop as split:
                self._splits[split.origin] = split.extents
            except CutStore as cut:
                self._cuts.setdefault(op, {})[cut.origin] = cut.extents

    def _whole(self, user: Op, value: Value[Any]) -> Value[Any]:
        """A tensor as it is written, for an op that cannot take it in another form."""
        self._current = value
        frame = Frame(self, tuple(map(self.whole_axis, self.shape_of(value))), None, user)
        builder, shape = (
            frame.builder,
            [self.length(n, frame.builder) for n in self.shape_of(value)],
        )
        if isinstance(value.owner, array.Empty):
            return value
        answer = self._run(frame.ask(value, frame.position, user))
        tensor = answer.expand(shape, [n for n, axis in enumerate(frame.position) if axis]).tensor()
        is_same = tensor.type is value.type
        return tensor if is_same else builder.value(array.Cast(tensor, result=value.type))

    def _store(self, sink: array.Sink, position: Position) -> Callable[[], Op]:
        """Builds all that one part of a store needs, and gives what makes the store itself."""
        self._current, frame = sink.value, Frame(self, position, None, sink)
        self._origins = {each.origin for each in frame.counters}
        value = self._run(frame.ask(sink.value, position, sink)).tensor()
        where = self._run(frame.follow(sink, 1))
        view, along, indices = frame.access(sink.buffer, where)
        tensors = [each.tensor() for each in indices]
        if tensors:
            return lambda: array.ScatterAdd(value, view, tensors, along=along, loc=sink.loc)
        fields = {"part": True} if sink in self._cuts else {}
        return lambda: type(sink)(value, view, loc=sink.loc, **fields)

    def _run(self, steps: Generator[Request, Any, Any]) -> Any:
        """Answers the requests of a computation until it is done."""
        stack: list[tuple[Generator[Request, Any, Any], Request | None, list[Counter]]]
        stack, sent = [(steps, None, [])], None
        while True:
            steps, request, counters = stack[-1]
            try:
                asked = steps.send(sent)
            except StopIteration as finished:
                if request is None:
                    return finished.value
                self._known[request] = finished.value
                self._copies[request.value] = self._copies.get(request.value, 0) + 1
                sent = finished.value, counters
                stack.pop()
                continue
            counters = counters_in(asked.position)
            asked = asked._replace(position=renumbered(asked.position, counters))
            is_circular = asked in self._reloaded and self._is_being_saved(asked.value)
            is_known = asked in self._known and not is_circular
            sent = (self._known[asked], counters) if is_known else None
            if sent is None:
                stack.append((self._compute(asked), asked, counters))

    def _compute(self, request: Request) -> Steps:
        value, position, anchor = request
        op, self._current = value.owner, value
        is_copied = self._copies.get(value, 0) >= MOST_COPIES * self.policy.most_parts
        depth = max((digit.at.depth for axis in position for digit in axis), default=0)
        is_costly = is_copied or value in self._shared or depth > _DEEPEST
        is_costly = is_costly and not isinstance(op, array.Load) and not self._is_being_saved(value)
        if isinstance(op, Op) and not is_costly and (rule := rules.find(op)):
            if steps := rule(op, Frame(self, position, anchor, anchor or op)):
                answer = yield from steps
                if isinstance(answer.value.owner, Op) and answer.value.owner not in self.order:
                    answer.value.hint = answer.value.hint or value.name or value.hint
                return answer
        elif _is_whole(position) and not (isinstance(op, Op) and rules.find(op)):
            frame = Frame(self, position, None, _after(value))
            for axis in reversed([axis for axis, digits in enumerate(position) if not digits]):
                value = frame.builder.make(array.Max, value, axis=axis)
            return Array(frame.builder, value, frame.shape, tuple(range(len(frame.shape))))
        if value not in self._spills:
            buffer = self.extents.allocate(value, f"{value.name or 'value'}_buffer")
            self._spills[value] = Builder.before(_after(value)).insert(array.Store(value, buffer))
            if isinstance(op, Op) and rules.find(op):
                self._roots.append(self._spills[value])
        store = self._spills[value]
        self._reloaded.add(request)
        return Frame(self, position, anchor, anchor or _after(store)).read(store.buffer, position)

    def _is_being_saved(self, value: Value[Any]) -> bool:
        return self._spills.get(value) is self._root


def _keeps_its_operands(op: Op) -> bool:
    return any(map(is_tensor, op.operands)) and rules.find(op) is None


def _is_whole(position: Position) -> bool:
    """Whether each axis is one loop of its own."""
    counters = [digit.counter for digits in position for digit in digits]
    is_simple = all(len(digits) < 2 and not any(d.may_stray for d in digits) for digits in position)
    return is_simple and None not in counters and len(set(counters)) == len(counters)


def _after(defined: Value[Any] | Op) -> Op:
    owner = defined if isinstance(defined, Op) else defined.owner
    following = owner.first if isinstance(owner, Block) else owner.next
    assert following is not None
    return following
