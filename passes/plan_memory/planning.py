"""Plans one memory, sharing as little between pipes as its size allows.

Bytes that pass from one pipe's buffer to another's cost a flag, and make one pipe wait for the
other. So a buffer that a transfer fills first claims its bytes for a while before it is live, and
one that a transfer drains claims them for a while after. The claims shrink until everything fits.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from typing import Any, NamedTuple

from tilec.analysis.effects import Access, Effects, Memory
from tilec.analysis.liveness import Lifetime, Liveness, Period
from tilec.arch import BLOCK_BYTES, Pipe, Space, align_up
from tilec.dialects.interfaces import Allocation, PipeOp
from tilec.dialects.pto.cores import CUBE, VECTOR, Section, core_of
from tilec.dialects.scf import For, If, While
from tilec.dialects.tile import WORKSPACE
from tilec.ir import READ, WRITE, Block, CompileError, Op, Value
from tilec.passes.plan_memory.packing import Bin, NeededBytes, merged

#: An error lists so many live buffers.
_MAX_NOTES = 12


class _Slack(NamedTuple):
    """How long before and after its life a buffer keeps its bytes to itself."""

    #: In ops that a pipe runs. None is to the end of the function.
    ops: int | None
    #: Over how many of the loops around the transfer. None is all of them.
    loops: int | None
    #: Whether stores count, as loads do.
    stores: bool = True


_SLACKS = (_Slack(None, None), _Slack(16, None), _Slack(4, 1), _Slack(2, 1, False), _Slack(2, 0))


class Planner:
    def __init__(self, liveness: Liveness, space: Space) -> None:
        self._liveness = liveness
        self._space = space
        effects = liveness.effects
        self._facts = effects.arch.memories[space]
        here = [op for op in effects.allocations if op.results[0].type.space is space]
        self._pinned = [op for op in here if op.is_pinned]
        self._unpinned = [op for op in here if not op.is_pinned]
        #: The buffers to place, each with the accesses that pipes other than V make to it.
        self._transfers: dict[Value[Any], list[tuple[Op, Access]]] = {
            op.results[0]: [] for op in self._unpinned
        }
        for op, accesses in effects.accesses.items():
            if op.runs_on() is not Pipe.V:
                for access in accesses:
                    if access.extent.memory in self._transfers:
                        self._transfers[access.extent.memory].append((op, access))
        self._times = [liveness.time[op] for op in effects.accesses]
        shared = _used_by_the_other_core(effects, space)
        self._tight = [
            NeededBytes(
                align_up(buffer.type.nbytes) // BLOCK_BYTES,
                merged(
                    [(0, liveness.duration - 1)]
                    if buffer in shared
                    else (span[:2] for span in liveness.spans(buffer))
                ),
            )
            for buffer in self._transfers
        ]

    def plan(self) -> dict[Allocation, int] | None:
        """An address for every unpinned buffer, if they fit."""
        addresses = self._addresses()
        return None if addresses is None else dict(zip(self._unpinned, addresses, strict=True))

    def _addresses(self) -> list[int] | None:
        pinned = 0
        for op in self._pinned:
            for extent, _ in self._liveness.effects.extents(op.results[0]):
                pinned |= extent.blocks
        for span in self._liveness.spans(self._space):  # Also what numeric addresses reach.
            pinned |= span.blocks
        apart = self._bin([Lifetime(0, self._liveness.duration, pinned)])
        for slack in _SLACKS:
            pairs = zip(self._tight, self._transfers.values(), strict=True)
            requests = [self._widened(request, transfers, slack) for request, transfers in pairs]
            if addresses := apart.pack(requests, insist=False):
                return addresses
        addresses = apart.pack(self._tight, insist=True)
        if addresses is None and pinned:
            return self._bin(self._liveness.spans(self._space)).pack(self._tight, insist=True)
        return addresses

    def _bin(self, reserved: list[Lifetime]) -> Bin:
        capacity = self._facts.safe_size // BLOCK_BYTES
        inside = [span._replace(blocks=span.blocks & (1 << capacity) - 1) for span in reserved]
        return Bin(capacity, self._facts.alignment // BLOCK_BYTES, self._liveness.duration, inside)

    def _widened(
        self, request: NeededBytes, transfers: list[tuple[Op, Access]], slack: _Slack
    ) -> NeededBytes:
        claims = [
            self._claim(op, access, slack)
            for op, access in transfers
            if slack.stores or WRITE in access.effect
        ]
        return (
            NeededBytes(request.blocks, merged([*request.periods, *claims])) if claims else request
        )

    def _claim(self, op: Op, access: Access, slack: _Slack) -> Period:
        liveness, times = self._liveness, self._times
        start = end = liveness.time[op]
        depth, inner = 0, op
        while depth != slack.loops and (loop := inner.parent_op and inner.parent_op.enclosing(For)):
            start, end = liveness.time[loop], liveness.end_time[loop]
            depth, inner = depth + 1, loop
        reach = len(times) if slack.ops is None else slack.ops
        if WRITE in access.effect:
            start = min(start, times[max(0, bisect_left(times, start) - reach)])
        if READ in access.effect:
            end = max(end, times[min(len(times), bisect_right(times, end) + reach) - 1])
        if branch := _branch_run_once(op):  # The other branch never runs beside it.
            assert branch.first is not None and branch.last is not None
            start, end = (
                max(start, liveness.time[branch.first]),
                min(end, liveness.time[branch.last]),
            )
        return start, end

    def out_of_memory(self) -> CompileError:
        """The error at the op that needs the most, with a note for each buffer that is live there."""
        liveness, name = self._liveness, self._space.name
        blocks, time = self._bin(liveness.spans(self._space)).peak(self._tight)
        needed, limit = blocks * BLOCK_BYTES, self._facts.safe_size
        ops: list[PipeOp] = list(liveness.effects.accesses)
        op = ops[min(bisect_left(self._times, time), len(ops) - 1)]
        room = f"a kernel may use {limit} bytes of {name} on {liveness.effects.arch.name}"
        if needed > limit:
            error = op.error(f"is out of memory: {needed} bytes are live here, but {room}")
        else:
            error = op.error(
                f"is out of memory: {needed} bytes are live here and {room}, but no gap between "
                "the other buffers is large enough; pin fewer buffers, or pin them side by side"
            )
        live = [buffer for buffer in self._transfers if liveness.blocks_at(buffer, time)]
        live += self._pinned_in(liveness.blocks_at(self._space, time))
        live.sort(key=lambda buffer: -buffer.type.nbytes)
        for buffer in live[:_MAX_NOTES]:
            error.note(buffer.loc, _describe(buffer))
        if rest := live[_MAX_NOTES:]:
            size = sum(buffer.type.nbytes for buffer in rest)
            error.note(rest[0].loc, f"{len(rest)} smaller buffers hold {size} bytes")
        return error

    def _pinned_in(self, blocks: int) -> list[Value[Any]]:
        """One pinned buffer for each place that has some of these blocks."""
        found = {}
        for op in reversed(self._pinned):
            for extent, _ in self._liveness.effects.extents(op.results[0]):
                if extent.blocks & blocks:
                    found[extent] = op.results[0]
        return list(dict.fromkeys(reversed(found.values())))


def _used_by_the_other_core(effects: Effects, space: Space) -> set[Memory]:
    """The buffers in this memory that the other kind of core touches.

    The two cores run side by side, so the order of the text does not show when that happens.
    """
    other = CUBE if space is Space.UB else VECTOR
    if not effects.function.find(Section):
        return set()
    ops = (op for op in effects.accesses if core_of(op) == other)
    return {access.extent.memory for op in ops for access in effects.accesses[op]}


def _branch_run_once(op: Op) -> Block | None:
    """The innermost region around `op` that has an alternative, and that is in no loop."""
    found = None
    while parent := op.parent_op:
        if isinstance(parent, For | While):
            found = None
        elif isinstance(parent, If) and parent.otherwise.first is not None:
            found = found or op.parent
        op = parent
    return found


def _describe(buffer: Value[Any]) -> str:
    op = buffer.owner
    assert isinstance(op, Allocation)
    name = "the hidden workspace" if WORKSPACE.get(op.attrs) else buffer
    text = f"{name} is live, and holds {buffer.type.nbytes} bytes"
    if op.is_pinned:
        text += f", pinned at {'a run-time address' if op.address is None else op.address}"
    return text
