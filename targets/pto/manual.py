"""PTO's C++ for the ops that manage a core by hand. The tile and register printers share it."""

from __future__ import annotations

from typing import Any

from tilec.dialects.pto import common, manual
from tilec.ir import OpTable
from tilec.targets.cpp import CppEmitter
from tilec.targets.pto.cores import control_block, core_flag, on_device


def dynamic_flag(op: common.DynamicFlag, out: CppEmitter) -> None:
    name = "set_flag" if op.sets else "wait_flag"
    out.line(f"{name}({op.src_pipe}, {op.dst_pipe}, static_cast<event_t>({out[op.event]}));")


def all_pipes(op: manual.TSync, out: CppEmitter) -> None:
    """Prints a barrier on all pipes, because pto-isa's own TSYNC takes events and not tiles."""
    out.line("pipe_barrier(PIPE_ALL);")


def memory_barrier(op: manual.Dsb, out: CppEmitter) -> None:
    on_device(out, f"dsb(DSB_{op.mem});")


def invalidate_line(op: manual.Dcci, out: CppEmitter) -> None:
    arguments = [out[op.pointer], f"cache_line_t::{op.cache}", op.dst and f"dcci_dst_t::{op.dst}"]
    on_device(out, f"dcci({', '.join(filter(None, arguments))});")


def cast_address(op: manual.AddressCast, out: CppEmitter) -> str:
    return f"({out.type_of(op.result)})(uint64_t){out[op.source]}"


def add_shared_emitters(table: OpTable[Any]) -> None:
    for each in (dynamic_flag, all_pipes, memory_barrier, invalidate_line, cast_address):
        table(each)
    table(core_flag)
    table(control_block)
