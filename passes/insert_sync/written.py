"""Checks the flags that a function already has: on every path, sets and waits must alternate."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from tilec.arch import Pipe
from tilec.dialects.func import Func
from tilec.dialects.interfaces import PipeOp
from tilec.dialects.module import target_of
from tilec.dialects.pto.common import Flag, FlagOp, LibraryCall, SetFlag, spell_flag
from tilec.dialects.pto.cores import Section
from tilec.dialects.scf import For, If, While
from tilec.ir import Block, Op

#: The flags that AscendC's library calls set and wait for themselves.
_LIBRARY_FLAGS = ((Pipe.V, Pipe.S, 0), (Pipe.S, Pipe.V, 0), (Pipe.S, Pipe.MTE3, 0))
_ASCENDC_IDS = range(6)


class WrittenSync(NamedTuple):
    flags: frozenset[Flag]
    #: The flags whose balance depends on run-time conditions, from which no order may be concluded.
    unproven: frozenset[Flag]


def check_written_sync(function: Func) -> WrittenSync:
    ops = function.find(FlagOp)
    of_calls = frozenset().union(*(call.own_flags for call in function.find(LibraryCall)))
    if not ops:
        return WrittenSync(of_calls, frozenset())
    is_ascendc = target_of(function) == "ascendc"
    for op in ops:
        if is_ascendc and op.flag[2] not in _ASCENDC_IDS:
            raise op.error(f"uses {op.event_id}, which AscendC reserves; use the ids 0 to 5")
    unproven = _guarded_both_ways(function)
    for flag, op in unproven.items():
        op.warn(
            f"sets the flag {spell_flag(flag)} under one condition, and it is waited for under "
            "another; only 'tilec run' can check that they pair up"
        )
    raised: dict[Flag, FlagOp] = {}
    _Balance(frozenset(unproven), is_ascendc).follow(function.body, raised)
    for flag, op in raised.items():
        raise op.error(f"sets the flag {spell_flag(flag)}, and nothing waits for it")
    return WrittenSync(of_calls.union(op.flag for op in ops), frozenset(unproven))


def _guarded_both_ways(function: Func) -> dict[Flag, FlagOp]:
    """The flags that one branch only raises and another only lowers, as in `if i > 0 { wait }`
    with `if i < last { set }`. Each comes with such a set."""
    raising: dict[Flag, FlagOp] = {}
    lowering: set[Flag] = set()
    for branch in function.find(If):
        surplus: dict[Flag, int] = {}
        inside: dict[Flag, FlagOp] = {}
        for sign, region in zip((1, -1), branch.regions, strict=True):
            for op in region:
                if isinstance(op, FlagOp):
                    change = sign if isinstance(op, SetFlag) else -sign
                    surplus[op.flag] = surplus.get(op.flag, 0) + change
                    inside[op.flag] = op
        for flag, op in inside.items():
            if surplus[flag] and isinstance(op, SetFlag):
                raising.setdefault(flag, op)
            elif surplus[flag]:
                lowering.add(flag)
    return {flag: op for flag, op in raising.items() if flag in lowering}


def _require_lowered(call: Op, flags: Iterable[Flag], raised: dict[Flag, FlagOp]) -> None:
    for flag in filter(raised.__contains__, flags):
        error = raised[flag].error(
            f"holds the flag {spell_flag(flag)} across a library call, which may use it too; take "
            "another id"
        )
        raise error.note(call.loc, "the call is here")


class _Balance(NamedTuple):
    ignored: frozenset[Flag]
    is_ascendc: bool

    def follow(self, block: Block, raised: dict[Flag, FlagOp]) -> None:
        """Updates `raised`, which gives the op that set each flag that is up."""
        for op in block:
            if isinstance(op, FlagOp):
                if op.flag not in self.ignored:
                    self._step(op, raised)
            elif isinstance(op, Section):
                self.follow(op.body, raised)
            elif isinstance(op, While):
                self.follow(op.before, raised)
                self._compound(op, raised, [op.after, op.before])
            elif op.regions:
                self._compound(op, raised, *([region] for region in op.regions))
            elif isinstance(op, LibraryCall):
                _require_lowered(op, sorted(op.own_flags), raised)
            elif self.is_ascendc and raised and isinstance(op, PipeOp) and op.runs_on() is Pipe.V:
                _require_lowered(op, _LIBRARY_FLAGS, raised)

    def _step(self, op: FlagOp, raised: dict[Flag, FlagOp]) -> None:
        flag = op.flag
        if not isinstance(op, SetFlag):
            if raised.pop(flag, None) is None:
                raise op.error(
                    f"waits for the flag {spell_flag(flag)}, which is not set, so it would hang"
                )
        elif raised.setdefault(flag, op) is not op:
            error = op.error(
                f"sets the flag {spell_flag(flag)} again, before a wait has lowered it"
            )
            raise error.note(raised[flag].loc, "it was set here")

    def _compound(self, op: Op, raised: dict[Flag, FlagOp], *paths: list[Block]) -> None:
        outcomes = [dict(raised) for _ in paths]
        for path, outcome in zip(paths, outcomes, strict=True):
            for region in path:
                self.follow(region, outcome)
        if not isinstance(op, If) and not (isinstance(op, For) and op.trip_count == 1):
            outcomes.append(dict(raised))
        for flag in sorted(outcomes[0].keys() ^ outcomes[-1].keys()):
            culprit = [each for each in op.find(FlagOp) if each.flag == flag][-1]
            where = "on one side of a branch" if isinstance(op, If) else "in a loop"
            verb = "sets" if isinstance(culprit, SetFlag) else "waits for"
            partner = "wait" if isinstance(culprit, SetFlag) else "set"
            raise culprit.error(
                f"{verb} the flag {spell_flag(flag)} {where}, with no {partner} to balance it there"
            ).note(op.loc, f"the '{op.name}' is here")
        raised.clear()
        raised |= outcomes[0]
