"""PTO's C++ for sections, and for the flags between cores."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tilec.arch import A5
from tilec.dialects.func import Func
from tilec.dialects.module import arch_of
from tilec.dialects.pto import cores
from tilec.dialects.pto.cores import CUBE, VECTOR
from tilec.dialects.pto.pipes import runs_on_one_lane
from tilec.targets.cpp import CppEmitter

ON_HOST = "defined(__CPU_SIM) || defined(__COSTMODEL)"
MACROS = {VECTOR: "__DAV_VEC__", CUBE: "__DAV_CUBE__"}
INTRINSICS = frozenset(
    {"ffts_cross_core_sync", "wait_flag_dev", "set_intra_block", "wait_intra_block"}
    | {"set_ffts_base_addr", "dcci", "dsb", "get_subblockid", "get_subblockdim"}
)


@contextmanager
def on_core(
    out: CppEmitter, scope: cores.Section | Func, kind: str, *, is_part: bool
) -> Iterator[None]:
    """Guards code for one kind of core. Huawei's compiler reads a file once for each kind.

    pto-isa's host back ends define neither macro, and then compile everything. To run one `is_part`
    of a mixed kernel there, define the macro of its core.
    """
    other = MACROS[CUBE if kind == VECTOR else VECTOR]
    on_host = f"(({ON_HOST}) && !defined({other}))" if is_part else ON_HOST
    out.lines.append(f"#if defined({MACROS[kind]}) || {on_host}")
    with ExitStack() as stack:
        if runs_on_one_lane(scope):
            stack.enter_context(out.braces("if (get_subblockid() == 0)"))
        elif isinstance(scope, cores.Section):
            stack.enter_context(out.braces())
        yield
    out.lines.append("#endif")


def on_device(out: CppEmitter, statement: str) -> None:
    """Prints a statement that only a build for the chip sees.

    pto-isa's host back ends have no caches and no control block, and lack the intrinsics for them.
    """
    out.lines.append(f"#if !({ON_HOST})")
    out.line(statement)
    out.lines.append("#endif")


def core_flag(op: cores.CoreFlag, out: CppEmitter) -> None:
    number = out[op.event] if op.event else op.event_id
    if op.mode is None:
        out.line(f"{'set' if op.sets else 'wait'}_intra_block({op.on_pipe}, {number});")
    elif op.sets:  # The message is a count of 1, the mode from bit 4, and the flag from bit 8.
        out.line(f"ffts_cross_core_sync({op.on_pipe}, 1 | {op.mode} << 4 | {number} << 8);")
    else:
        out.line(f"wait_flag_dev({f'{op.on_pipe}, ' * (arch_of(op) is A5)}{number});")


def control_block(op: cores.SetFfts, out: CppEmitter) -> None:
    on_device(out, f"set_ffts_base_addr((uint64_t){out[op.pointer]});")
