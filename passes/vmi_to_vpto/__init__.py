"""Lowers logical vectors to the A5's 256-byte registers.

Afterwards no `pto.vmi` op or type is left. Each value has become the registers of the layout that
costs least, an instruction that needs an aligned address has one by proof, and a `pto.mem_bar`
stands wherever memory would otherwise be out of order.

    %x = pto.vmi.vload %p[%o] : 128xf16        %x = pto.vlds %p[%o]
    %y = pto.vmi.vcvt %x : 128xf32       ->    %a = pto.vcvt %x, %all {part = "EVEN"}
    pto.vmi.vstore %y, %q[%o]                  %b = pto.vcvt %x, %all {part = "ODD"}
                                               pto.vstsx2 %a, %b, %q[%o], "INTLV_B32", %all
"""

from __future__ import annotations

from tilec.analysis.alignment import Alignment
from tilec.arch import A5
from tilec.dialects.func import Func
from tilec.dialects.module import arch_of
from tilec.dialects.pto.vmi import VmiOp
from tilec.ir import Builder, Module, Op, module_pass
from tilec.passes.cse import cse
from tilec.passes.vmi_to_vpto import arithmetic, lanes, stores  # noqa: F401 - they register rules.
from tilec.passes.vmi_to_vpto.addresses import make_offsets_indices
from tilec.passes.vmi_to_vpto.barriers import insert_mem_bars
from tilec.passes.vmi_to_vpto.control import lower_signature
from tilec.passes.vmi_to_vpto.emitter import RegisterBuilder
from tilec.passes.vmi_to_vpto.layouts import choose_spreads, find_webs, logical_values
from tilec.passes.vmi_to_vpto.loads import fuse_broadcast_loads
from tilec.passes.vmi_to_vpto.lowering import VectorLowering


@module_pass("vmi-to-vpto")
def vmi_to_vpto(module: Module) -> None:
    """Splits logical vectors into registers, and adds the memory barriers that they need."""
    functions = [function for function in module.find(Func) if _logical_ops(function)]
    for function in functions:
        _require_registers(function)
        make_offsets_indices(function)
        fuse_broadcast_loads(function)
    alignment = Alignment(module)
    for lowering in [_lower(function, alignment) for function in functions]:
        for rewrite in lowering.rewrites:
            rewrite()
    for function in module.find(Func):
        lower_signature(function)
    for function in functions:
        for op in reversed(function.walk()):
            if isinstance(op, VmiOp) or logical_values(op):
                op.erase()
        cse(function)
    if functions:
        insert_mem_bars(module)


def _logical_ops(function: Func) -> list[Op]:
    return [op for op in function.walk() if logical_values(op)]


def _require_registers(function: Func) -> None:
    ops = function.find(VmiOp)
    if ops and (arch := arch_of(function)) is not A5:
        raise ops[0].error(f"needs the vector registers of {A5.name}, which {arch.name} lacks")


def _lower(function: Func, alignment: Alignment) -> VectorLowering:
    """Emits the registers' instructions next to the logical ops, which stay for now."""
    ops = _logical_ops(function)
    lowering = VectorLowering(
        RegisterBuilder(Builder.at_start(function.body)), alignment, find_webs(ops)
    )
    choose_spreads(function, lowering)
    for op in ops:
        lowering.emit.move_to(
            Builder.at_start(function.body) if op is function else Builder.before(op)
        )
        lowering.lower(op)
    return lowering
