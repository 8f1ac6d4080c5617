"""Packs buffers into one memory, given when each of them needs its bytes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tilec.analysis.liveness import Lifetime, Period
from tilec.arch import BLOCK_BYTES

#: How often a packing is tried again with the buffer that did not fit put first.
_RETRIES = 4


class NeededBytes(NamedTuple):
    blocks: int
    #: The times at which it needs its bytes. They are sorted and do not overlap.
    periods: Sequence[Period]


class _Occupancy:
    """Which blocks are taken when: a segment tree over time, whose nodes hold bit masks."""

    def __init__(self, duration: int) -> None:
        self._leaves = 1 << duration.bit_length()
        #: The blocks that are taken during all of a node's time, and during any of it.
        self._always = [0] * (2 * self._leaves)
        self._ever = [0] * (2 * self._leaves)

    def _nodes(self, period: Period) -> tuple[list[int], list[int]]:
        """The nodes that make up the period, and those above its two ends."""
        low, high = period[0] + self._leaves, period[1] + self._leaves + 1
        above: list[int] = []
        left, right = low, high - 1
        while left:
            above += (left, right) if left != right else (left,)
            left, right = left >> 1, right >> 1
        inside = []
        while low < high:
            if low & 1:
                inside.append(low)
            if high & 1:
                inside.append(high - 1)
            low, high = (low + 1) >> 1, high >> 1
        return inside, above

    def take(self, period: Period, blocks: int) -> None:
        inside, above = self._nodes(period)
        for node in inside:
            self._always[node] |= blocks
        for node in inside + above:
            self._ever[node] |= blocks

    def taken(self, period: Period) -> int:
        inside, above = self._nodes(period)
        blocks = 0
        for node in inside:
            blocks |= self._ever[node]
        for node in above:
            blocks |= self._always[node]
        return blocks


class Bin(NamedTuple):
    """A memory, in blocks, with the blocks that are not free."""

    capacity: int
    alignment: int
    duration: int
    reserved: Sequence[Lifetime]

    def pack(self, requests: Sequence[NeededBytes], *, insist: bool) -> list[int] | None:
        """A byte address for each request, or None if they do not fit.

        The largest are placed first. With `insist`, other orders are tried too if that fails.
        """
        if self.peak(requests)[0] > self.capacity:
            return None
        # The largest first, the longest lived first, and the earliest first.
        rankings = [[-each.blocks for each in requests]]
        if insist:
            rankings.append(
                [sum(start - end - 1 for start, end in each.periods) for each in requests]
            )
            rankings.append([each.periods[0][0] if each.periods else 0 for each in requests])
        for ranks in rankings:
            order = sorted(range(len(requests)), key=ranks.__getitem__)
            for _ in range(_RETRIES if insist else 1):
                placed = self._first_fit(requests[number] for number in order)
                if len(placed) == len(order):
                    return [address for _, address in sorted(zip(order, placed, strict=True))]
                order.insert(0, order.pop(len(placed)))
        return None

    def peak(self, requests: Sequence[NeededBytes]) -> tuple[int, int]:
        """The most blocks that are needed at once, and the first time that they are."""
        changes: dict[int, int] = {0: 0}
        needs = [(*period, each.blocks) for each in requests for period in each.periods]
        needs += [(start, end, blocks.bit_count()) for start, end, blocks in self.reserved]
        for start, end, blocks in needs:
            changes[start] = changes.get(start, 0) + blocks
            changes[end + 1] = changes.get(end + 1, 0) - blocks
        total = most = when = 0
        for time in sorted(changes):
            total += changes[time]
            if total > most:
                most, when = total, time
        return most, when

    def _first_fit(self, requests: Iterable[NeededBytes]) -> list[int]:
        """The addresses of the requests, up to the first that does not fit."""
        occupancy = _Occupancy(self.duration)
        for start, end, blocks in self.reserved:
            occupancy.take((start, end), blocks)
        everything = (1 << self.capacity) - 1
        starts = -(-self.capacity // self.alignment)
        aligned = ((1 << starts * self.alignment) - 1) // ((1 << self.alignment) - 1)
        addresses: list[int] = []
        for size, periods in requests:
            free = everything
            for period in periods:
                free &= ~occupancy.taken(period)
            fitting = _run_starts(free, size) & aligned if size else 1
            if not fitting:
                break
            first = (fitting & -fitting).bit_length() - 1
            for period in periods:
                occupancy.take(period, ((1 << size) - 1) << first)
            addresses.append(first * BLOCK_BYTES)
        return addresses


def _run_starts(bits: int, length: int) -> int:
    """The bits at which `length` ones in a row start."""
    run = 1
    while run < length:
        shift = min(run, length - run)
        bits &= bits >> shift
        run += shift
    return bits


def merged(periods: Iterable[Period]) -> list[Period]:
    """The same times, in order, with periods that touch joined."""
    found: list[Period] = []
    for start, end in sorted(periods):
        if found and start <= found[-1][1] + 1:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found
