"""Joins the two ends of each pipe, checks that they agree, and numbers the pipe's flags."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from tilec.dialects.func import Func
from tilec.dialects.interfaces import CrossCoreOp
from tilec.dialects.pto.comm import SYNC_ALL_FLAGS, SyncAll
from tilec.dialects.pto.cores import CUBE, FLAG_IDS, VECTOR, CoreFlag, core_of
from tilec.dialects.pto.pipes.buffers import reservation_behind
from tilec.dialects.pto.pipes.ends import PipeEnd
from tilec.dialects.pto.pipes.slots import Pop, SlotOp, slot_ops
from tilec.ir import CompileError, Op
from tilec.ir.diagnostics import warn


@dataclass(eq=False)
class Link:
    """One pipe, with what both its ends must be printed with."""

    ends: list[PipeEnd]
    #: Whether no tile is split between the lanes.
    is_whole: bool
    flag_base: int = 0

    @property
    def flags(self) -> range:
        """One flag says that a slot is filled and one that it is free, for each direction."""
        return range(self.flag_base, self.flag_base + 2 * len(self.ends[0].directions))

    @property
    def pops(self) -> list[Pop]:
        return [op for end in self.ends for op in slot_ops(end) if isinstance(op, Pop)]


def pipes_among(ops: Iterable[Op]) -> list[list[PipeEnd]]:
    """The ends of each pipe. They share a reserved buffer, or else their flags, or else their `id`."""
    pipes: dict[Hashable, list[PipeEnd]] = defaultdict(list)
    for end in ops:
        if isinstance(end, PipeEnd):
            reserved = reservation_behind(end.local_ring(end.directions[0]))
            is_named = end.flag_base is None and not reserved
            key = (end.attrs.get("id", 0), end.dir_mask) if is_named else reserved or end.flag_base
            pipes[key].append(end)
    return list(pipes.values())


def link_pipes(ops: list[Op]) -> dict[PipeEnd, Link]:
    """Checks how the ops use other cores, and gives the pipe of each end among them."""
    for op in ops:
        if isinstance(op, CrossCoreOp):
            op.verify_use()
    links = [_checked(ends) for ends in pipes_among(ops)]
    taken = _flags_in_use(ops)
    for link in sorted(links, key=_numbering_order):
        _number(link, taken)
    return {end: link for link in links for end in link.ends}


def _checked(ends: list[PipeEnd]) -> Link:
    first, *others = ends
    addresses = [first.local_ring(direction) for direction in first.directions]
    if reservation_behind(addresses[0]):
        if sorted(map(core_of, ends)) != [CUBE, VECTOR]:
            error = first.error(
                "needs one end on the cube core and one on the vector cores, on the same reserved buffer"
            )
            for other in others:
                error.note(other.loc, "another end is here")
            raise error
        _require_agreement(first, others[0])
    elif addresses[0] and first.flag_base is None:
        raise first.error(
            "needs its consumer's buffer from 'pto.reserve_buffer' or 'pto.import_reserved_buffer', "
            "which is how its other end is found"
        )
    elif first.flag_base is None:
        for other in others:
            _require_agreement(first, other)
    for end in ends:
        _require_room(end)
    # Ends that only share explicit flags may be of different kernels, so each stands for itself.
    is_loose = first.flag_base is not None and not reservation_behind(addresses[0])
    link = Link(ends, _is_whole(ends) if not is_loose else all(_is_whole([end]) for end in ends))
    if first.acc_push_epilogue and len({op.entry.type for op in link.pops}) != 1:
        raise ends[-1].error("has an 'acc_push_epilogue', so its tiles must be popped, as one type")
    return link


def _require_agreement(end: PipeEnd, other: PipeEnd) -> None:
    def facts(end: PipeEnd) -> dict[str, object]:
        return {
            "dir_mask": end.dir_mask,
            "slot_size": end.slot_size,
            "slot_num": end.slots,
            "local_slot_num": end.local_slots,
            "acc_push_epilogue": end.acc_push_epilogue,
            "reserved buffers": [reservation_behind(end.local_ring(d)) for d in end.directions],
            "route, through global memory or not": end.global_ring is None,
        }

    theirs = facts(other)
    differing = [key for key, ours in facts(end).items() if ours != theirs[key]]
    if None not in (end.flag_base, other.flag_base) and end.flag_base != other.flag_base:
        differing.append("flag_base")
    if differing:
        error = other.error(f"differs from the other end of its pipe in its {differing[0]}")
        raise error.note(end.loc, "that end is here")


def lack_of_room(end: PipeEnd, slots: int) -> CompileError | None:
    """The error if the tiles that this end pops do not fit, once so many slots are in use."""
    for op in slot_ops(end):
        if not isinstance(op, Pop) or op.tile is None:
            continue
        size, reserved = op.tile.type.nbytes, reservation_behind(end.local_ring(op.direction))
        needed = (slots - 1) * end.slot_size + size
        if size > end.slot_size and slots > 1:
            error = op.error(f"gives a tile of {size} bytes, but a slot has {end.slot_size}")
            return error.note(end.loc, "the pipe is opened here")
        if reserved and needed > reserved.size:
            message = f"needs {needed} bytes for its slots, but '{reserved.buffer_name}' has {reserved.size}"
            return end.error(message).note(reserved.loc, "it is reserved here")
        if reserved and reserved.space is not op.tile.type.space:
            error = op.error(f"gives a {op.tile.type.loc} tile out of {reserved.location} memory")
            return error.note(reserved.loc, "that is reserved here")
    return None


def _require_room(end: PipeEnd) -> None:
    """With no loop around them, a few pops never come to the last slots."""
    pops = [op for op in slot_ops(end) if isinstance(op, Pop)]
    is_straight = all(op.parent is end.parent for op in pops)
    if error := lack_of_room(end, min(len(pops) if is_straight else end.slots, end.local_slots)):
        raise error
    if error := lack_of_room(end, end.local_slots):
        warn(error.diagnostics[0].loc, error.diagnostics[0].message)


def _is_whole(ends: list[PipeEnd]) -> bool:
    """Whether the pipe splits nothing. It either splits every tile or none."""
    said: dict[bool, PipeEnd | SlotOp] = {}
    for end in ends:
        if end.nosplit is not None:
            said.setdefault(end.nosplit, end)
        for op in slot_ops(end):
            said.setdefault(not op.split, op)
    if len(said) > 1:
        error = ends[0].error("opens a pipe that is used both with a split and without one")
        error.note(said[True].loc, "nothing is split here")
        raise error.note(said[False].loc, "tiles are split here")
    return True in said


def _flags_in_use(ops: list[Op]) -> dict[Func | None, dict[int, Op]]:
    """For each function, the flags that its ops other than pipes use."""
    taken: dict[Func | None, dict[int, Op]] = defaultdict(dict)
    for op in ops:
        if isinstance(op, SyncAll) and op.mode == "hard":
            taken[op.enclosing(Func)] |= dict.fromkeys(SYNC_ALL_FLAGS, op)
    for op in ops:
        if isinstance(op, CoreFlag) and op.number is not None:
            other = taken[op.enclosing(Func)].setdefault(op.number % FLAG_IDS, op)
            if isinstance(other, SyncAll):
                error = op.error(f"uses the flag {op.number}, but 'pto.syncall' takes 11 to 14")
                raise error.note(other.loc, "it is here")
    return taken


def _stated_base(link: Link) -> int | None:
    return next((end.flag_base for end in link.ends if end.flag_base is not None), None)


def _numbering_order(link: Link) -> tuple[bool, int]:
    return _stated_base(link) is None, min(end.attrs.get("id", 0) for end in link.ends)


def _number(link: Link, taken: dict[Func | None, dict[int, Op]]) -> None:
    """Gives the pipe the lowest flags that are free in all the functions of its ends."""
    first, stated = link.ends[0], _stated_base(link)
    tables = [taken[end.enclosing(Func)] for end in link.ends]
    users = {flag: op for table in tables for flag, op in table.items()}
    for link.flag_base in range(0, FLAG_IDS, 2) if stated is None else [stated]:
        if link.flags.stop <= FLAG_IDS and not users.keys() & link.flags:
            for table in tables:
                table |= dict.fromkeys(link.flags, first)
            return
    if stated is None:
        raise first.error(
            f"needs {len(link.flags)} flags in a row, but too many of the {FLAG_IDS} are in use"
        )
    flag = min(users.keys() & link.flags)
    error = first.error(f"uses the flag {flag}, which another op uses too")
    raise error.note(users[flag].loc, f"this '{users[flag].name}' does")
