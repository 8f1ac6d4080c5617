"""Gives each call the workspace that its lowering asks for on the module's target and arch.

A call with an arena gets views on that arena. The calls without one share a hidden allocation, as
large as the largest of their needs. A call that needs nothing loses its `tmp`. Every view is marked
`tile.workspace`, and counts as written by its call.

    tile.reduce_sum ins(%x) outs(%s)       %tmp = tile.view %arena {offset = 0} -> 8x128xf32
        tmp(%arena) {clear = false}   ->   %output = tile.view %arena {offset = 4096} -> 8xf32
                                           tile.reduce_sum ins(%x) outs(%s) tmp(%tmp, %output)

A `pto.t*` op that has a `tmp` keeps it, once that is found to be large enough, and apart from
other data. If the a5 call never touches it, and it has no address, it is dropped.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

from tilec.analysis.arenas import check_arenas
from tilec.analysis.effects import Effects
from tilec.analysis.liveness import Liveness
from tilec.analysis.tmp_tiles import check_tmp_tiles
from tilec.arch import BLOCK_BYTES, Arch, Space
from tilec.dialects import tile
from tilec.dialects.func import Func
from tilec.dialects.module import arch_of, target_of
from tilec.dialects.pto import tiles as pto
from tilec.dialects.pto.cores import Section, scope_of
from tilec.dialects.workspace import Need
from tilec.dialects.workspace.pto_calls import tile_type
from tilec.ir import Builder, CompileError, Module, Op, Value, module_pass
from tilec.ir.diagnostics import raise_together
from tilec.ir.types import ui8
from tilec.passes._kernels import for_each_kernel
from tilec.passes._tile_lowering import need_of
from tilec.passes.plan_memory import plan_kernel

Call = tile.Compute | pto.HasTmp


@module_pass("inject-tmp-buffer")
def inject_tmp_buffer(module: Module) -> None:
    """Replaces each call's `tmp` by typed views, on its arena or on one hidden allocation.

    A call that works in chunks gets less than it prefers if UB is short. Calls of functions that
    use on-chip memory are inlined first.
    """
    for_each_kernel(module, _inject)


def _inject(function: Func) -> None:
    target = target_of(function)
    calls = [op for op in function.walk() if isinstance(op, Call)]
    if target == "triton" or not calls:
        return
    arch = arch_of(function)
    for op in function.find(pto.HasTmp):
        if op.tmp and op.ignores_tmp(arch):
            _drop_tmp(op, op.tmp)
    check_tmp_tiles(function)
    needs = dict(_checked_needs(function, calls, target, arch))
    implicit = {call: need for call, need in needs.items() if not call.tmp and need.pieces}
    explicit = [call for call in needs if isinstance(call, tile.Compute) and call.tmp]
    if explicit:
        check_arenas(function)
    for call in explicit:
        _give_views(call, needs[call], call.tmp[0], call.tmp[0].type.row_bytes)
    if implicit:
        _share_hidden(function, implicit, _affordable_sizes(function, implicit, arch))


def _drop_tmp(call: pto.HasTmp, tmp: pto.Tile) -> None:
    """Removes a `tmp` that the call never touches, to free its room, unless the user pinned it."""
    if isinstance(tmp.owner, pto.AllocTile) and tmp.owner.addr is None:
        call.tmp = None
        if not tmp.users:
            tmp.owner.erase()


def _affordable_sizes(function: Func, needs: dict[Call, Need], arch: Arch) -> dict[Call, int]:
    """The bytes of workspace for each call: what it prefers, or less if UB is short.

    Each size is first cut to the room that is free at its call, and then further until the kernel
    can be planned.
    """
    sizes = {call: need.preferred for call, need in needs.items()}
    flexible = [call for call, need in needs.items() if need.minimum < need.preferred]
    capacity = arch.memories[Space.UB].safe_size
    if not flexible or _bytes_without_sharing(function) + max(sizes.values()) <= capacity:
        return sizes
    liveness = Liveness(function)
    for call in flexible:
        room = capacity - liveness.bytes_at(call)
        sizes[call] = max(needs[call].minimum, min(sizes[call], room))
    while any(sizes[call] > needs[call].minimum for call in flexible):
        if _can_be_planned(function, needs, sizes):
            break
        limit = max(sizes[call] for call in flexible if sizes[call] > needs[call].minimum)
        limit = limit // (2 * BLOCK_BYTES) * BLOCK_BYTES
        for call in flexible:
            sizes[call] = max(needs[call].minimum, min(sizes[call], limit))
    return sizes


def _bytes_without_sharing(function: Func) -> int:
    """Where the buffers would end if the unpinned ones followed the last pinned one."""
    buffers = [(op.addr, op.result.type.nbytes) for op in function.find(tile.Alloc)]
    pinned = [address + size for address, size in buffers if address is not None]
    return max(pinned, default=0) + sum(size for address, size in buffers if address is None)


def _can_be_planned(function: Func, needs: dict[Call, Need], sizes: dict[Call, int]) -> bool:
    trial = Builder.after(function).insert(function.clone())
    twins: dict[Op, Any] = dict(zip(function.walk(), trial.walk(), strict=True))
    twin_needs = {twins[call]: need for call, need in needs.items()}
    _share_hidden(trial, twin_needs, {twins[call]: size for call, size in sizes.items()})
    try:
        plan_kernel(trial)
    except CompileError:
        return False
    finally:
        trial.erase()
    return True


def _share_hidden(function: Func, needs: dict[Call, Need], sizes: dict[Call, int]) -> None:
    for scope in dict.fromkeys(map(scope_of, needs)):
        own = {call: need for call, need in needs.items() if scope_of(call) is scope}
        _share_in(scope or function, own, sizes)


def _share_in(scope: Section | Func, needs: dict[Call, Need], sizes: dict[Call, int]) -> None:
    """The workspace stands at the line of the call that needs most, for when it does not fit."""
    size = sizes[largest := max(needs, key=sizes.__getitem__)]
    if any(isinstance(call, pto.HasTmp) for call in needs):
        allocation: Op = pto.AllocTile(result=pto.TileType.of(1, size, ui8))
    else:
        allocation = tile.Alloc(result=tile.BufType((size,), ui8))
    tile.WORKSPACE.set(allocation.attrs, True)
    hidden = Builder.at_start(scope.body, largest.loc).value(allocation, "workspace")
    for call, need in needs.items():
        _give_views(call, need, hidden, sizes[call])


def _checked_needs(
    function: Func, calls: list[Call], target: str, arch: Arch
) -> Iterator[tuple[Call, Need]]:
    """The calls that have no views yet. It reports the faults of all the calls together."""
    errors, effects = [], cache(lambda: Effects(function))
    for call in calls:
        try:
            if isinstance(call, pto.HasTmp):
                if not call.tmp:
                    yield call, need_of(call, target, arch)
            else:
                need = need_of(call, target, arch)
                if call.tmp and tile.is_workspace(call.tmp[0]):
                    if need.is_met_by(call.tmp):
                        continue
                    _take_views_back(call)
                if call.tmp:
                    _check_size(call, need, f"{target} on {arch.name}")
                    _check_apart(call, effects())
                yield call, need
        except CompileError as error:
            errors.append(error)
    raise_together(errors)


def _take_views_back(call: tile.Compute) -> None:
    """Undoes the pass for a call whose views were made for another target, arch or release."""
    views, first = call.tmp, call.tmp[0].owner
    arena = first.source if isinstance(first, tile.View) else None
    call.tmp = [arena] if arena and not tile.is_workspace(arena) else []
    for value in (*views, arena):
        if value and not value.users and isinstance(value.owner, Op) and value.owner.parent:
            value.owner.erase()


def _check_size(call: tile.Compute, need: Need, where: str) -> None:
    (arena,) = call.tmp
    size = arena.type.row_bytes
    if size < need.minimum:
        fault = f"is too short: it has {size} bytes" if size else "is empty"
        error = call.error(
            f"needs {need.minimum} bytes of workspace for {where}, but its arena {arena} {fault}"
        )
        raise error.note(arena.loc, "enlarge the arena, or leave 'tmp' out to use a hidden buffer")


def _check_apart(call: tile.Compute, effects: Effects) -> None:
    (arena,) = call.tmp
    taken = {each for extent, _ in effects.extents(arena) for each in extent.overlapping}
    for operand in (*call.sources, call.dst):
        if any(extent in taken for extent, _ in effects.extents(operand)):
            role = "destination" if operand is call.dst else "source"
            if tile.start_of(operand)[1].terms:
                error = call.error(f"has an arena {arena} that may overlap its {role} {operand}")
                raise error.note(operand.loc, "slice it from a region that leaves the arena out")
            error = call.error(f"has an arena {arena} that overlaps its {role} {operand}")
            raise error.note(arena.loc, "the arena is defined here")


def _give_views(call: Call, need: Need, arena: Value[Any], capacity: int) -> None:
    views = []
    for piece, offset, buffer in need.split(capacity):
        type = tile_type(buffer) if isinstance(call, pto.HasTmp) else buffer
        view = tile.View(arena, result=type, byte_offset=offset)
        tile.WORKSPACE.set(view.attrs, True)
        views.append(Builder.before(call).value(view, piece.name))
    call.tmp = views
