"""Rewrites the VPTO forms that tilec reads but PTOAS's verifier refuses into forms that it takes.

tilec is laxer than PTOAS about the types of lanes, because the C++ printers can cast a register to
whatever a call wants. `--emit=ir` for `pto` runs this pass, so that its text suits `ptoas`. Results
keep their types and their bits.

    %r = pto.vshl %x, %n, %m                   %s = pto.vbitcast %n : 64xui32 -> 64xsi32
        : 64xui32, 64xui32, b32          ->    %r = pto.vshl %x, %s, %m : 64xui32, 64xsi32, b32
"""

from __future__ import annotations

from typing import Any

from tilec.dialects import arith, scf
from tilec.dialects.pto import vpto
from tilec.dialects.pto.common import PtrType
from tilec.dialects.pto.vpto.base import NUMBERS
from tilec.ir import Builder, Module, Op, OpTable, Pattern, Value, module_pass
from tilec.ir.builtin import UnrealizedCast
from tilec.ir.types import IntegerType, ScalarType, index

patterns: OpTable[Pattern] = OpTable()


@module_pass("legalize-vpto")
def legalize_vpto(module: Module) -> None:
    """Gives register instructions the types and the places that PTOAS's verifier asks for."""
    for copy in module.find(vpto.Copy):
        if fault := copy.overflow(arith.constant_int):
            raise copy.error(fault)
    # Not `rewrite`, which would also erase the unused ops that the user wrote.
    for op in module.find(vpto.Instruction):
        for pattern in patterns.all_for(op):
            if isinstance(replacement := pattern(op), Value):
                replacement.hint = op.results[0].name
                op.replace_with(replacement)
                break


def _view(user: Op, register: Value[Any], element: ScalarType) -> Value[Any]:
    """The register as other lanes, ahead of `user`."""
    if register.type.element is element:
        return register
    return Builder.before(user).value(vpto.Vbitcast(register, result=vpto.VRegType(element)))


def _remade(op: Op, operands: list[Value[Any]], element: ScalarType) -> Value[Any]:
    """The same instruction on other operands, giving `element`, and seen as the old result."""
    new = type(op).create(operands, [vpto.VRegType(element)], dict(op.attrs))
    return _view(op, Builder.before(op).value(new), op.results[0].type.element)


def _is_number(element: ScalarType) -> bool:
    """Whether it is a plain integer or float. PTOAS lets few instructions touch FP8 or packed types."""
    return vpto.kind_of(element) in NUMBERS


@patterns
def sign_shift_counts(op: vpto.Shift) -> bool:
    """The counts of a shift must have a signed type, and the chip reads them as signed anyway."""
    op.rhs = _view(op, op.rhs, IntegerType(op.rhs.type.element.width, "s"))
    return True


@patterns
def move_bits_as_integers(
    op: vpto.Vsel | vpto.Vnot | vpto.Vdup | vpto.Bitwise | vpto.Vselr,
) -> Value | None:
    """An instruction that only moves or combines bits does the same on integer lanes."""
    element = op.result.type.element
    if _is_number(element) or (isinstance(op, vpto.Bitwise | vpto.Vselr) and element.size == 1):
        return None
    *sources, chooser = op.operands
    if isinstance(sources[0].type, ScalarType):
        sources = [Builder.before(op).value(vpto.Vbr(sources[0], result=op.result.type))]
    bits = vpto.bits_of(element)
    return _remade(op, [*(_view(op, each, bits) for each in sources), chooser], bits)


@patterns
def gather_the_pointers_element(op: vpto.Vgather2) -> Value | None:
    """A gather must give what its pointer holds, with bytes widened to integers of their sign."""
    base, element = op.base, op.base.type.element
    if not _is_number(element):
        element = vpto.bits_of(element)
        base = Builder.before(op).value(
            vpto.CastPtr(base, result=PtrType(element, base.type.space))
        )
    if isinstance(element, IntegerType):
        element = IntegerType(max(element.width, 16), element.sign)
    if base is op.base and vpto.kind_of(element) is vpto.kind_of(op.result.type.element):
        return None
    return _remade(op, [base, op.indices, op.mask], element)


@patterns
def widen_before_block_sums(op: vpto.Vcgadd) -> Value | None:
    """vcgadd(x)  ->  vcgadd(even(x) + odd(x)), where x has 16-bit integer lanes.

    The chip gives 32-bit sums for such lanes, but PTOAS takes only a result of the source's type.
    Widening keeps each lane in its block, and makes the inactive ones 0.
    """
    if op.result.type.element.size == op.source.type.element.size:
        return None
    builder, wide = Builder.before(op), op.result.type
    mask = op.mask
    if mask.type is not vpto.b16:
        mask = builder.value(vpto.Pbitcast(mask, result=vpto.b16))
    even, odd = (
        builder.value(vpto.Vcvt(op.source, mask, part=part, result=wide)) for part in vpto.PARTS[2]
    )
    every = builder.value(vpto.PsetB32(pattern="PAT_ALL"))
    return builder.value(vpto.Vcgadd(builder.value(vpto.Vadd(even, odd, every)), every))


@patterns
def reduce_to_the_sources_sign(op: vpto.Reduction) -> Value | None:
    """To PTOAS `i32` and `si32` differ, and a reduction gives the one that its source has."""
    (wanted,) = op.infer_result_types()
    return None if wanted is op.result.type else _remade(op, list(op.operands), wanted.element)


@patterns
def drop_scalar_signs(op: vpto.Lanewise | vpto.Vbr | vpto.Vdup | vpto.Vci) -> bool:
    """A signless scalar suits lanes of any sign, and is the only one that a shift takes."""

    def signless(operand: Value[Any]) -> Value[Any]:
        if not isinstance(operand.type, IntegerType) or not operand.type.sign:
            return operand
        cast = UnrealizedCast([operand], outputs=[IntegerType(operand.type.width)])
        return Builder.before(op).value(cast)

    op.set_operands([signless(each) for each in op.operands])
    return True


@patterns
def mask_packing_stores_by_unit(op: vpto.Vsts) -> bool:
    """The mask of a packing store must have the type of the lanes that it packs."""
    wanted = vpto.MaskType(8 * min(op.distribution.unit, 4))
    if op.distribution.family == "PK" and op.mask.type is not wanted:
        op.mask = Builder.before(op).value(vpto.Pbitcast(op.mask, result=wanted))
    return True


@patterns
def start_streams_in_a_loop_body(op: vpto.Vldas | vpto.InitAlign) -> bool:
    """In a loop, PTOAS wants a stream to start in the innermost body itself, and not in a branch
    of it. A branch that yields nothing therefore gets a loop of one trip around its ops."""
    branch, holder = op.parent, op.parent_op
    if not (branch and isinstance(holder, scf.If) and holder.enclosing(scf.For)) or holder.results:
        return False
    ops, builder = [each for each in branch if not each.terminator], Builder.at_start(branch)
    zero, one = (arith.constant(builder, number, index) for number in (0, 1))
    once = builder.insert(scf.For.build(zero, one, one, hint="once"))
    for each in ops:
        Builder.at_end(once.body).insert(each)
    return True
