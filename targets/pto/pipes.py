"""PTO-ISA C++ for the pipes between cores: a `TPipe` object for each end, and its calls."""

from __future__ import annotations

from tilec.arch import A5
from tilec.dialects.interfaces import views_of
from tilec.dialects.pto import pipes
from tilec.dialects.pto.pipes import BOTH_WAYS, DIRECTIONS, TO_CUBE, TO_VECTOR
from tilec.targets.pto.emitter import TileEmitter, emits

_DIRECTIONS = {TO_VECTOR: "DIR_C2V", TO_CUBE: "DIR_V2C", BOTH_WAYS: "DIR_BOTH"}


@emits
def reserve(op: pipes.ReserveBuffer, out: TileEmitter) -> str:
    return str(op.span.start)


@emits
def imported(op: pipes.ImportReservedBuffer, out: TileEmitter) -> str:
    return str(op.reservation.span.start)


@emits
def open_pipe(op: pipes.PipeEnd, out: TileEmitter) -> None:
    link, ring = out.links[op], op.global_ring
    direction = _DIRECTIONS[op.dir_mask] + "_GM" * bool(ring and out.arch is A5)
    sizes = f"{op.slot_size}, {op.slots}, {op.local_slots}, {str(link.is_whole).lower()}"
    type = out.alias(op, "Pipe", f"TPipe<{link.flag_base}, Direction::{direction}, {sizes}>")
    name = out.pipes[op] = out.name(op.results[0]) if op.results else out.names.fresh("pipe")
    memory = f"(__gm__ void*)({out.pointer_of(ring)})" if ring else "nullptr"
    starts = (out[each] if each else "0" for each in map(op.local_ring, DIRECTIONS))
    out.line(f"{type} {name}({memory}, {', '.join(starts)});")


def _call(op: pipes.SlotOp, out: TileEmitter, name: str, entry: str = "", last: str = "") -> None:
    """Prints a call on a pipe. Its last template argument is `last`, or by default the split."""
    pipe, lane = out.pipes[op.end], getattr(op, "subblock", None)
    types = [f"decltype({each})" for each in (pipe, entry) if each]
    types.append(last or f"TileSplitAxis::TILE_{pipes.SPLITS[op.split]}")
    arguments = filter(None, [pipe, entry, lane and f"static_cast<int32_t>({out[lane]})"])
    out.line(f"{name}<{', '.join(types)}>({', '.join(arguments)});")


def _entry(op: pipes.SlotOp, out: TileEmitter) -> str:
    return out[op.tile] if op.tile else out.view_variable(op.entry)


@emits
def push(op: pipes.Push, out: TileEmitter) -> None:
    epilogue, settings = op.end.acc_push_epilogue if op.tile else None, ""
    if epilogue:
        relu = "NoRelu" if epilogue.relu == "no_relu" else "NormalRelu"
        settings = (
            f"FixpipeParams<LayoutMode_t::{epilogue.layout.upper()}, "
            f"QuantMode_t::{epilogue.conversion.library_name}, ReluPreMode::{relu}>"
        )
        # The factors are one register of the core, which another pipe's push may have changed.
        if op.scale and epilogue.scale == "scalar":
            element = out.type(out.links[op.end].pops[0].entry.type.element, op)
            out.line(f"SET_QUANT_SCALAR<{element}>({out[op.scale]});")
        elif op.scale:
            out.line(f"SET_QUANT_VECTOR({out[op.scale]});")
    _call(op, out, "TPUSH", _entry(op, out), settings)


@emits
def set_scale(op: pipes.SetQuant, out: TileEmitter) -> None:
    """Prints nothing, because each push sets the scaling factors itself."""


def _declare_entry(op: pipes.Pop | pipes.AllocSlot, out: TileEmitter) -> None:
    if op.tile:
        given = (op.valid_row, op.valid_col) if isinstance(op, pipes.Pop) and op.valid_row else ()
        out.declare_unassigned(op.tile, [out[each] for each in given])
        return
    assert op.end.global_ring is not None
    slot = out.tensors[op.end.global_ring]
    if op.split and not all(isinstance(each, int) for each in map(out.number, slot.sizes[-2:])):
        raise op.error("splits a view, so the last two extents of a slot must be constants")
    out.declare_view(op.entry, slot._replace(pointer="nullptr"))


@emits
def take_slot(op: pipes.Pop | pipes.AllocSlot, out: TileEmitter) -> None:
    if op.results:
        _declare_entry(op, out)
    if isinstance(op, pipes.Pop) and op.results and op.tile and views_of(op.tile):
        # The CPU simulator would give the tile storage outside its memories, where no view can go.
        is_copied = op.end.global_ring or op.direction == pipes.TO_VECTOR
        for starts in (op.starts() or ()) if is_copied else ():
            out.line(f"TASSIGN({out[op.tile]}, {starts.start});")
    _call(op, out, "TALLOC" if op.produces else "TPOP", _entry(op, out))


@emits
def declare(op: pipes.Declaration, out: TileEmitter) -> None:
    (result,) = op.results
    takers = (user for user in result.users if isinstance(user, pipes.Pop | pipes.AllocSlot))
    taker = next(takers, None)
    if isinstance(op, pipes.DeclareTile):
        out.declare_unassigned(result, [])
    elif taker and taker.end.global_ring in out.tensors:
        _declare_entry(taker, out)
    elif None in result.type.shape:
        raise op.error("needs a static shape, or a pipe before it whose slots give one")
    else:
        out.declare_view(result, out.dense("nullptr", result.type.shape))


@emits
def assign(op: pipes.TAssign, out: TileEmitter) -> None:
    out.line(f"TASSIGN({out[op.tile]}, static_cast<uint64_t>({out[op.addr]}));")
    out.bind(op.result, out[op.tile])


@emits
def free(op: pipes.Free, out: TileEmitter) -> None:
    """Prints TFREE. A slot in global memory is released only by the form that takes its view."""
    passes_views = op.end.local_ring(op.direction) is None
    if passes_views and op.entry is None:
        raise op.error("needs the view that it frees, because its pipe passes views")
    _call(op, out, "TFREE", _entry(op, out) if passes_views else "")
