"""Rewrites that send a tensor through a buffer, so that it need not be held or computed again."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tilec.analysis.dataflow import Use, inputs_of, is_tensor
from tilec.analysis.fusion import Fusion
from tilec.dialects import array, scf
from tilec.ir import Block, Builder, Op, Value
from tilec.passes._extents import Extents
from tilec.passes.form_nests.policy import ChainLimit


class Spiller:
    def __init__(self, extents: Extents) -> None:
        self._extents, self._shapes = extents, extents.shapes
        self._saved: dict[Value, Value] = {}
        #: The store of each reduction's result that has been saved, in any round.
        self._results: dict[Value, array.Store] = {}
        #: Whether any rewrite has been made.
        self.changed = False

    def forget(self) -> None:
        """Starts a new round of rewrites."""
        self._saved, self.changed = {}, False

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

    def cut_all(self, value: Value) -> Value:
        """Makes every user of a value load it. Returns what they use."""
        buffer = self._save(value)
        store = next(user for user in buffer.users if isinstance(user, array.Store))
        value.replace_uses_with(loaded := self._load(Builder.after(store), buffer, value))
        store.value = value
        return loaded

    def reuse_reductions(self, fusions: Sequence[Fusion]) -> None:
        """Makes a launch load a result that an earlier one has saved, in place of reducing again."""
        places = {sink: number for number, each in enumerate(fusions) for sink in each.sinks}
        for value, store in self._results.items():
            if store not in places or store.value is not value:
                continue
            earlier = fusions[: places[store] + 1]
            for fusion in fusions[len(earlier) :]:
                users = [user for user in value.users if _computes(fusion, user)]
                if users and not any(_computes(each, op) for each in earlier for op in users):
                    for user in users:
                        loaded = self._load(Builder.before(user), store.buffer, value)
                        user.set_operands([loaded if v is value else v for v in user.operands])

    def route_results(self, op: scf.If | scf.For, buffers: Mapping[Value, Value | None]) -> None:
        """Makes an op hand some results over in buffers. One that is given as None gets a new one."""
        for result, given in buffers.items():
            buffer, number = given or self._allocate(result), result.index
            if isinstance(op, scf.For):
                self._store(Builder.before(op), op.inits[number], buffer)
                carried = op.carried[number]
                carried.replace_uses_with(self._load(Builder.at_start(op.body), buffer, carried))
            for region in op.regions:
                self._store(Builder.at_end(region), scf.yielded(region)[number], buffer)
            result.replace_uses_with(self._load(Builder.after(op), buffer, result))
        keep_results(op, [each for each in op.results if each not in buffers])

    def cut_chains(self, block: Block, limit: ChainLimit, is_kept: Callable[[Value], bool]) -> None:
        """Wherever a chain passes the limit, saves each tensor that `is_kept` and is needed later."""
        done: set[Op] = set()
        #: The kept tensors so far, each with the buffer that it was loaded from, if it was.
        live: dict[Value, Value | None] = {}
        lengths: dict[Value, int] = {}
        free: dict[object, list[Value]] = {}
        length = 0
        for op in [each for each in block if not each.terminator]:
            own = limit.reduction if isinstance(op, array.Reduce) else limit.other
            if not limit.is_textual:
                inputs = [use.value for result in op.results for use in inputs_of(result)]
                inputs += [each for inner in op.walk()[1:] for each in inner.operands]
                length = max((lengths.get(each, 0) for each in inputs), default=0)
            if (length := length + own) > limit.length:
                self._save_live(Builder.before(op), live, done, free)
                length, lengths = own, {}
            done.update(op.walk())
            for value in filter(is_tensor, op.results):
                lengths[value] = length
                if is_kept(value):
                    live[value] = None

    def _save_live(
        self,
        builder: Builder,
        live: dict[Value, Value | None],
        done: set[Op],
        free: dict[object, list[Value]],
    ) -> None:
        """Later users load the live tensors. A buffer whose tensor has died is used again."""

        def kind(value: Value) -> object:
            return value.type, self._shapes.ties(value)

        def is_needed(value: Value) -> bool:
            return any(
                user not in done
                or (
                    isinstance(user, array.Move) and user.source is value and is_needed(user.result)
                )
                for user in value.users
            )

        def replace_later(value: Value, other: Value) -> None:
            for user in list(value.users):
                if user not in done:
                    user.set_operands([other if each is value else each for each in user.operands])
                elif (
                    isinstance(user, array.Move) and user.source is value and is_needed(user.result)
                ):
                    twin = builder.insert(user.clone({value: other}))
                    self._shapes.include(twin)
                    done.add(twin)
                    replace_later(user.result, twin.result)

        for value in [each for each in live if not is_needed(each)]:
            if buffer := live.pop(value):
                free.setdefault(kind(value), []).append(buffer)
        saved = {value: free.get(kind(value)) for value, buffer in live.items() if buffer is None}
        buffers = {v: spare.pop() if spare else self._allocate(v) for v, spare in saved.items()}
        done.update(self._store(builder, value, buffer) for value, buffer in buffers.items())
        for value, buffer in buffers.items():
            del live[value]
            replace_later(value, copy := self._load(builder, buffer, value))
            live[copy] = buffer

    def _save(self, value: Value) -> Value:
        if value not in self._saved:
            owner = value.owner
            builder = Builder.at_start(owner) if isinstance(owner, Block) else Builder.after(owner)
            self._saved[value] = self._allocate(value)
            store = self._store(builder, value, self._saved[value])
            if isinstance(owner, array.Reduce):
                self._results[value] = store
        return self._saved[value]

    def _allocate(self, like: Value[Any]) -> Value:
        return self._extents.allocate(like, f"{_stem(like)}_buffer")

    def _store(self, builder: Builder, value: Value, buffer: Value) -> array.Store:
        self._shapes.include(store := builder.insert(array.Store(value, buffer)))
        self.changed = True
        return store

    def _load(self, builder: Builder, buffer: Value, like: Value) -> Value:
        load = array.Load(buffer, result=like.type)
        self._shapes.include(load)
        self.changed = True
        return builder.value(load, f"{_stem(like)}_again")


def _computes(fusion: Fusion, op: Op) -> bool:
    return op in fusion.sinks or any(each in fusion.placements for each in op.results)


def keep_results(op: scf.If | scf.For, results: list[Value[Any]]) -> None:
    """Drops an op's other results, which nothing may use, and what its regions yield for them."""
    kept = [each.index for each in results]
    for region in op.regions:
        if region.last is not None:
            region.last.set_operand_groups([[region.last.operands[number] for number in kept]])
    if isinstance(op, scf.For):
        op.body.args[1:] = [op.carried[number] for number in kept]
        op.inits = [op.inits[number] for number in kept]
    op.results = tuple(results)


def _stem(value: Value) -> str:
    name = value.name or value.hint or ""
    return name if name[:1].isalpha() else "value"
