"""Checks vector code for the C++ printers, and records what they would otherwise have to work out.

A function that runs inside a vector scope gets `tile.in_scope`. A loop there that is short enough
for the hardware's counter gets its least and its greatest number of trips. A copy that may have
more rows than one call takes gets `tile.long_copy`. Both printers run this pass first.

    pto.vecscope {                             pto.vecscope {
      scf.for %i = %c0 to %c8 step %c1 {  ->     scf.for %i = %c0 to %c8 step %c1 {
      }                                          } {tile.trips = [8, 8]}
    }                                          }
"""

from __future__ import annotations

from tilec.analysis.addresses import UB_BYTES, Addresses, callers_first
from tilec.analysis.alignment import Alignment, require_alignment
from tilec.analysis.scopes import Side, Sides, is_register
from tilec.arch import A5, Space
from tilec.dialects import scf
from tilec.dialects.func import Call, Func, kernels
from tilec.dialects.module import arch_of
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import PtrType
from tilec.ir import Block, Module, Op, Type, module_pass

#: A hardware loop counts in 16 bits.
_MOST_TRIPS = 0xFFFF


@module_pass("settle-scopes")
def settle_scopes(module: Module) -> None:
    """Refuses register code that cannot run where it stands, and marks its functions and loops."""
    if (arch := arch_of(module)) is not A5:
        # Point at the first instruction, or at the module if all of them were dead and are gone.
        first = next((op for op in module.walk() if op.level), module)
        raise first.error(f"needs {A5.name}, but the module is for {arch.name}")
    require_alignment(module, alignment := Alignment(module))
    sides, launched = Sides(module), set(filter(can_launch, kernels(module)))
    called_in_scope: set[Op] = set()
    for function in callers_first(module):
        needs_scope = Side.INSIDE in sides[function] or function in called_in_scope
        in_scope = needs_scope and function not in launched
        vpto.IN_SCOPE.set(function.attrs, in_scope)
        for holder in [function] if in_scope else function.find(vpto.Scope):
            called_in_scope.update(call.function for call in holder.find(Call))
            for loop in holder.find(scf.For):
                trips = alignment.addresses.trips(loop)
                vpto.TRIPS.set(loop.attrs, trips if trips[1] <= _MOST_TRIPS else None)
    for function in reversed(callers_first(module)):
        _check_sides(function.body, sides, vpto.IN_SCOPE.get(function.attrs))
    for copy in module.find(vpto.Copy):
        vpto.LONG_COPY.set(copy.attrs, _most_rows(copy, alignment.addresses) > vpto.MOST_ROWS)


def can_launch(function: Func) -> bool:
    """Whether a host can launch the function: it must not take or give registers or UB pointers."""
    values = (*function.args, *(function.body.last or function).operands)
    return not any(is_register(each) or _is_on_chip(each.type) for each in values)


def _is_on_chip(type: Type) -> bool:
    return isinstance(type, PtrType) and type.space is not Space.GM


def _check_sides(block: Block, sides: Sides, in_scope: bool) -> None:
    for op in block:
        for region in op.regions:
            _check_sides(region, sides, in_scope or isinstance(op, vpto.Scope))
        if op.regions:
            continue
        if in_scope and Side.OUTSIDE in sides[op]:
            error = op.error("cannot run in a vector scope, which has only registers and UB")
            if (function := op.enclosing(Func)) and vpto.IN_SCOPE.get(function.attrs):
                reason = "runs in one, as it passes registers or a scope calls it"
                error.note(function.loc, f"this function {reason}")
            raise error
        if not in_scope and Side.INSIDE in sides[op]:
            raise op.error("uses registers outside a vector scope")


def _most_rows(op: vpto.Copy, numbers: Addresses) -> int:
    """A bound on a copy's rows: that of the operand, or the number that fits in UB."""
    stride = op.destination_stride if isinstance(op, vpto.MteGmUb) else op.source_stride
    most, shortest = numbers.of(op.rows).bounds[1], numbers.of(stride).bounds[0]
    return min(most, -(-UB_BYTES // shortest)) if shortest > 0 else most
