"""PTO-ISA C++ for the ops between blocks and between chips."""

from __future__ import annotations

from tilec.dialects.pto import comm
from tilec.dialects.pto.common import PtrType
from tilec.targets.pto.cores import on_device
from tilec.targets.pto.emitter import TileEmitter, emits

_CORE_TYPES = {"aiv_only": "AIVOnly", "aic_only": "AICOnly", "mix": "Mix"}
_ENGINE = "<comm::DmaEngine::SDMA>"


def _name(op: comm.StagedCopy | comm.SignalOp | comm.AsyncCopy) -> str:
    return f"comm::{op.name.removeprefix('pto.comm.').upper()}"


@emits
def invalidate_cache(op: comm.CacheInvalid, out: TileEmitter) -> None:
    if op.line is None:
        on_device(out, "dcci((__gm__ void*)0, cache_line_t::ENTIRE_DATA_CACHE);")
    else:
        pointer = out.pointer_of(op.line)
        on_device(out, f"dcci((__gm__ void*)({pointer}), cache_line_t::SINGLE_CACHE_LINE);")


@emits
def fence(op: comm.Fence, out: TileEmitter) -> None:
    out.line("pipe_barrier(PIPE_ALL);")
    on_device(out, "dsb(DSB_DDR);")


@emits
def all_cores(op: comm.SyncAll, out: TileEmitter) -> None:
    cores, workspace = f"SyncCoreType::{_CORE_TYPES[op.core_type]}", op.gm_workspace
    if workspace is None:
        out.line(f"SYNCALL<{cores}>();")
        return
    if isinstance(workspace.type, PtrType):
        counters = out.global_variable(
            workspace, out.dense(out[workspace], [comm.SYNC_ALL_COUNTERS])
        )
    else:
        counters = out.view_variable(workspace)
    count = out[op.used_cores] if op.used_cores else 0
    out.line(f"SYNCALL<SyncAllMode::Soft, {cores}>({counters}, {count});")


@emits
def copy(op: comm.RemoteCopy, out: TileEmitter) -> None:
    adds = isinstance(op, comm.TPut) and op.atomic == "atomic_add"
    views = [out.view_variable(each) for each in (op.dst, op.src)]
    arguments = ", ".join([*views, *(out[each] for each in op.staging)])
    out.line(f"{_name(op)}{'<AtomicType::AtomicAdd>' * adds}({arguments});")


@emits
def collective(op: comm.Collective, out: TileEmitter) -> None:
    own, members, group = out.view_variable(op.own), *map(out.names.fresh, ("members", "group"))
    type = out.type_of(op.group[0])
    out.line(f"{type} {members}[] = {{{', '.join(out[each] for each in op.group)}}};")
    out.line(f"comm::ParallelGroup<{type}> {group}({members}, {len(op.group)}, {op.root});")
    arguments = [group, own, *(out[each] for each in op.staging)]
    if isinstance(op, comm.TReduce):
        arguments.insert(2, out[op.acc])
        arguments.append(f"comm::ReduceOp::{op.combiner.capitalize()}")
    out.line(f"{_name(op)}({', '.join(arguments)});")


@emits
def signal(op: comm.SignalOp, out: TileEmitter) -> str | None:
    if isinstance(op, comm.SignalComparison):
        how = f"WaitCmp::{op.cmp.upper()}"
    else:
        how = f"NotifyOp::{'Set' if isinstance(op, comm.TNotify) and op.action == 'set' else 'AtomicAdd'}"
    call = f"{_name(op)}({out.view_variable(op.signal)}, {out[op.value]}, comm::{how})"
    if op.results:
        return call
    out.line(f"{call};")
    return None


@emits
def open_session(op: comm.BuildAsyncSession, out: TileEmitter) -> None:
    out.declare(op.result)
    settings = (
        f"comm::sdma::SdmaBaseConfig{{{op.block_bytes}, {op.comm_block_offset}, {op.queue_num}}}"
    )
    out.line(
        f"comm::BuildAsyncSession{_ENGINE}({out[op.scratch]}, (__gm__ uint8_t*){out[op.workspace]}, "
        f"{out[op.result]}, {op.sync_id}, {settings}, {op.channel_group_idx}u);"
    )


@emits
def start_copy(op: comm.AsyncCopy, out: TileEmitter) -> str:
    dst, src = map(out.view_variable, (op.dst, op.src))
    return f"{_name(op)}{_ENGINE}({dst}, {src}, {out[op.session]})"


@emits
def copy_is_over(op: comm.AsyncEventOp, out: TileEmitter) -> str:
    method = "Wait" if isinstance(op, comm.WaitAsyncEvent) else "Test"
    return f"{out[op.event]}.{method}({out[op.session]})"


@emits
def prefetch_context(op: comm.MakePrefetchContext, out: TileEmitter) -> str:
    return f"PrefetchAsyncContext((__gm__ uint8_t*){out[op.workspace]})"


@emits
def prefetch_session(op: comm.GetPrefetchSession, out: TileEmitter) -> None:
    """Names the session in place. A copy would be stale once the first prefetch has opened it."""
    out.bind(op.result, f"{out[op.context]}.session")


@emits
def prefetch(op: comm.TPrefetchAsync, out: TileEmitter) -> str:
    return f"TPREFETCH_ASYNC({out.view_variable(op.src)}, {out[op.context]})"
