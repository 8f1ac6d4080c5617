"""Lets a reduction load a tensor from the output that holds it, where they cannot share a launch.

    %c = tensor.concat %a, %b              %c = tensor.concat %a, %b
    %s = array.sum %c               ->     mem.store %c, %y
    mem.store %c, %y                       %s = array.sum (mem.load %y)

A concatenation is stored in parts, a pad has another shape than its source, and a gather picks from
whole rows. So the reduction's own launch would compute the tensor again, from all of its inputs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tilec.analysis.dataflow import slice_of
from tilec.dialects import array
from tilec.dialects.func import Func
from tilec.ir import Builder, Op, Value
from tilec.ir.fields import mixed, unmixed


def read_outputs_back(function: Func) -> None:
    reduced = slice_of(op.source for op in function.find(array.Reduce))
    order = {op: number for number, op in enumerate(function.body)}

    def reducing_users(value: Value[Any], after: Op) -> list[Op]:
        later = [user for user in value.users if order.get(user, -1) > order[after]]
        return [op for op in later if isinstance(op, array.Reduce) or reduced.keys() & op.results]

    for store in [op for op in order if type(op) is array.Store and _is_only_access(op)]:
        value, op = store.value, store.value.owner
        if not isinstance(op, Op) or op not in order:
            continue
        if isinstance(op, array.Pad):
            if _keeps_all(op) and (users := reducing_users(op.source, op)):
                _reload(store, op.source, users, _without_padding(op))
            continue
        users = reducing_users(value, op)
        gathers = [
            each for each in users if isinstance(each, array.Gather) and each.source is value
        ]
        if gathers or (users and isinstance(op, array.Concat)):
            # A concatenation that follows a reduction is stored whole, and can share its launch.
            follows = any(isinstance(each.owner, array.Combining) for each in slice_of([value]))
            chosen = gathers if follows else users
            if chosen and (follows or isinstance(op, array.Concat)):
                _reload(store, value, chosen, lambda builder, whole: whole)


def _is_only_access(store: array.Store) -> bool:
    """Whether the store may move up to its value, because nothing else touches its buffer."""
    buffer = store.buffer
    others = (user for user in buffer.users if user is not store)
    is_same = buffer.type.shape == store.value.type.shape
    return buffer.owner is store.parent and is_same and all(map(_only_measures, others))


def _only_measures(op: Op) -> bool:
    return op.pure and not isinstance(op, array.View)


def _keeps_all(pad: array.Pad) -> bool:
    """Whether a computed tensor stands whole, and at a known place, in the pad's result."""
    counts = [*mixed(pad, "low"), *mixed(pad, "high"), *pad.source.type.shape]
    is_computed = not isinstance(pad.source.owner, array.Load)
    return is_computed and all(isinstance(each, int) and each >= 0 for each in counts)


def _without_padding(pad: array.Pad) -> Callable[[Builder, Value[Any]], Value[Any]]:
    type = pad.source.type
    sizes = [each or 0 for each in type.shape]
    window = unmixed(offsets=mixed(pad, "low"), sizes=sizes, strides=[1] * type.rank)
    return lambda builder, whole: builder.value(array.Slice(whole, result=type, **window))


def _reload(
    store: array.Store,
    value: Value[Any],
    users: Sequence[Op],
    extract: Callable[[Builder, Value[Any]], Value[Any]],
) -> None:
    stored, buffer = store.value, store.buffer
    assert isinstance(stored.owner, Op)
    builder = Builder.after(stored.owner)
    builder.insert(array.Store(stored, buffer, loc=store.loc))
    store.erase()
    again = extract(builder, builder.value(array.Load(buffer, result=stored.type)))
    for user in users:
        user.set_operands([again if each is value else each for each in user.operands])
