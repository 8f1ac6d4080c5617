"""Gives every on-chip buffer an address, around those that the user has pinned.

Two buffers share bytes only if they are never live together. Afterwards every buffer lies inside
the safe size of its memory, and a view that the target has no op for is an allocation.

    %a = tile.alloc : 8 KiB                  %a = tile.alloc {addr = 8192}
    %b = tile.alloc {addr = 0} : 8 KiB  ->   %b = tile.alloc {addr = 0}
"""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from tilec.analysis.effects import Effects
from tilec.analysis.liveness import Liveness, is_private, space_of
from tilec.analysis.origins import origins
from tilec.arch import BLOCK_BYTES, Arch, Space
from tilec.dialects.arith import constant_int
from tilec.dialects.func import Func
from tilec.dialects.interfaces import (
    Allocation,
    BufferType,
    PipeOp,
    Reservation,
    View,
    bindings_of,
    root_of,
    users_of,
)
from tilec.dialects.module import arch_of
from tilec.dialects.pto.common import PtrType
from tilec.dialects.scf import For, While, yielded
from tilec.dialects.tile import Discard
from tilec.ir import WRITE, Module, Op, Value, module_pass
from tilec.ir.diagnostics import warn
from tilec.ir.types import IntegerLike
from tilec.passes._in_place import merge_in_place
from tilec.passes._kernels import for_each_kernel
from tilec.passes.plan_memory.planning import Planner
from tilec.passes.plan_memory.workspace import split_workspace


@module_pass("plan-memory")
def plan_memory(module: Module) -> None:
    """Places each unpinned buffer by liveness, and checks the pinned ones.

    While there is room, buffers that different pipes use are kept apart, so that sharing costs no
    flag. If there is none, ops work in place where they can. Calls of functions that use on-chip
    memory are inlined first.
    """
    for_each_kernel(module, plan_kernel)


def plan_kernel(function: Func) -> None:
    ops = function.walk()
    _place_reservations(ops)
    if _join_accumulators(function, ops):
        ops = function.walk()
    if place_buffers(function, ops):
        ops = function.walk()
    for op in ops:
        if isinstance(op, Discard):
            op.erase()
    _resolve_views(ops)


def place_buffers(function: Func, ops: list[Op]) -> Liveness | None:
    """Checks and places the allocations among `ops`, which are the function's. Gives the liveness
    from before they were placed, unless all were pinned."""
    arch = arch_of(function)
    spaces: dict[Space, None] = {}
    for op in ops:
        if isinstance(op, Allocation):
            _check_bounds(op, arch)
            if not op.is_pinned:
                spaces[op.results[0].type.space] = None
        elif isinstance(op, For | While) and op.operands:
            _check_carried(op)
    if not spaces:
        return None
    liveness = Liveness(function)
    _refuse_taken_addresses(liveness.effects, ops)
    _warn_of_unwritten(liveness.effects)
    _warn_of_unknown_addresses(liveness.effects, spaces)
    addresses: dict[Allocation, int] = {}
    for space in spaces:
        found = Planner(liveness, space).plan()
        for make_room in (split_workspace, _join_sources):
            if found is None and make_room(liveness, space):
                liveness = Liveness(function)
                found = Planner(liveness, space).plan()
        if found is None:
            raise Planner(liveness, space).out_of_memory()
        addresses |= found
    for allocation, address in addresses.items():
        allocation.place(address)
    return liveness


def _place_reservations(ops: list[Op]) -> None:
    """Fixes the bytes of each reserved buffer, and refuses whatever else is pinned to them."""
    placed: list[tuple[Space, range, Op]] = []
    for op in ops:
        if isinstance(op, Reservation):
            op.place()
            _require_clear(op, op.space, op.span, placed)
            placed.append((op.space, op.span, op))
            if op.span.stop > (limit := arch_of(op).memories[op.space].safe_size):
                raise op.error(
                    f"is out of memory: it ends at byte {op.span.stop}, but a kernel may use {limit}"
                )
    for op in ops if placed else ():
        if isinstance(op, Allocation) and op.address is not None and users_of(op.results[0]):
            type = op.results[0].type
            _require_clear(op, type.space, range(op.address, op.address + type.nbytes), placed)


def _require_clear(
    op: Op, space: Space, span: range, placed: list[tuple[Space, range, Op]]
) -> None:
    for other_space, other, owner in placed:
        if other_space is space and other.start < span.stop and span.start < other.stop:
            raise op.error(
                f"takes bytes {span.start}..{span.stop} of {space.name}, but bytes "
                f"{other.start}..{other.stop} are reserved"
            ).note(owner.loc, "they are reserved here")


def _join_accumulators(function: Func, ops: list[Op]) -> bool:
    """Gives an op that works only in place one buffer. Says whether any two became one."""
    sources = [op.must_overwrite() for op in ops if isinstance(op, PipeOp)]
    return any(each and is_private(each) for each in sources) and merge_in_place(
        Liveness(function), lambda op, source, _: op.must_overwrite() is source
    )


def _join_sources(liveness: Liveness, space: Space) -> bool:
    """Makes every op that can do so work in place. Says whether any two buffers became one."""
    return merge_in_place(liveness, lambda op, source, _: source.type.space is space)


def _check_bounds(op: Allocation, arch: Arch) -> None:
    type: BufferType = op.results[0].type
    facts, name = arch.memories[type.space], type.space.name
    limit = f"{facts.safe_size} bytes of {name} on {arch.name}"
    if facts.safe_size < facts.size:
        limit += f"; the library keeps the {facts.size - facts.safe_size} above those"
    addresses = [op.address]
    if addresses[0] is None and op.address_operand is not None:
        addresses = [constant_int(each) for each, _ in origins(op.address_operand)]
    for address in addresses:
        if address is None:
            if type.nbytes > facts.safe_size:
                raise op.error(f"is out of memory: it needs {type.nbytes} of the {limit}")
        elif address % BLOCK_BYTES:
            raise op.error(f"is misaligned: address {address} is not 32-byte aligned")
        elif address < 0 or address + type.nbytes > facts.safe_size:
            raise op.error(
                f"is out of bounds: it is pinned to bytes {address}..{address + type.nbytes}, "
                f"but a kernel may use {limit}"
            )


def _refuse_taken_addresses(effects: Effects, ops: list[Op]) -> None:
    """Refuses to turn the address of an unpinned tile into a number.

    An access through that number cannot be followed back to the tile, so its life is unknown.
    """
    for op in ops:
        if op.pure and op.operands and isinstance(op.operands[0].type, PtrType):
            pointer = op.operands[0]
            if pointer.type.space is not Space.GM and isinstance(op.results[0].type, IntegerLike):
                for tile in filter(None, effects.pointers.tiles_behind(pointer)):
                    if not all(isinstance(x.memory, Space) for x in effects.placements(tile)):
                        raise op.error(
                            f"turns the address of {tile} into a number, which planning cannot "
                            "follow; move the pointer with 'pto.addptr', or pin the tile"
                        )


def _warn_of_unwritten(effects: Effects) -> None:
    """Warns of each buffer that is read but never written.

    That is the sign of a kernel whose tiles passed data by sharing an address, and which has lost
    its addresses.
    """
    accesses = [access for each in effects.accesses.values() for access in each]
    written = {access.extent.memory for access in accesses if WRITE in access.effect}
    if effects.opaque or not any(space_of(memory) is Space.GM for memory in written):
        return
    unwritten = {access.extent.memory for access in accesses} - written
    for op in effects.allocations:
        if op.results[0] in unwritten:
            op.warn(
                "is read, but never written; to see the bytes of another buffer, it needs that "
                "one's address, or to be a view of it"
            )


def _warn_of_unknown_addresses(effects: Effects, spaces: Container[Space]) -> None:
    for each in effects.foreign.values():
        if each.type.space in spaces:
            warn(
                each.loc,
                f"the address of {each} is unknown here, so the tiles that are planned beside it "
                "may overlap it; pin them, or call this function from the same file",
            )


def _check_carried(loop: For | While) -> None:
    """Refuses a loop that allocates a buffer and carries it into its next iteration.

    One address cannot hold both this iteration's buffer and the last one's.
    """
    for value in yielded(loop.regions[-1]):
        if isinstance(value.type, BufferType):
            for origin, _ in origins(value, loop.regions[0].args):
                op = root_of(origin).owner
                if isinstance(op, Allocation) and not op.is_pinned and loop.contains(op):
                    raise op.error(
                        "is passed on to the next iteration, where it is allocated again; "
                        "allocate the buffers before the loop, and swap them"
                    ).note(loop.loc, "the loop is here")


def _resolve_views(ops: list[Op]) -> None:
    addresses: dict[Value[Any], int] = {}
    views = []
    for op in ops:
        if isinstance(op, View) and isinstance(op.results[0].type, BufferType):
            owner = op.viewed.owner
            base = owner.address if isinstance(owner, Allocation) else addresses.get(op.viewed)
            offset = op.offset()
            if base is None or offset is None or bindings_of(op.viewed):
                continue
            terms = [(constant_int(value), factor) for value, factor in offset.terms]
            if all(number is not None for number, _ in terms):
                moved = offset.constant + sum((number or 0) * factor for number, factor in terms)
                addresses[op.results[0]] = base + moved
                views.append((op, base + moved))
    for view, address in views:
        viewed = view.viewed
        view.resolve(address)
        if not viewed.users and isinstance(viewed.owner, Allocation):
            viewed.owner.erase()
