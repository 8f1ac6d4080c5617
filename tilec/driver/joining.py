"""Gives a mixed kernel that is written as two functions one entry, so that it can be run.

PyPTO's runtime starts `NAME_aic` on the cube core and `NAME_aiv` on the vector cores. The entry
`NAME` stands for that runtime: it calls both, and each core skips the other's call.
"""

from __future__ import annotations

from typing import Any

from tilec.dialects import arith
from tilec.dialects.func import Call, Func, Return, functions, kernels, reachable_ops
from tilec.dialects.interfaces import CrossCoreOp
from tilec.dialects.module import ARCH, BLOCKS, arch_of
from tilec.dialects.pto.common import KERNEL_KIND
from tilec.dialects.pto.cores import CUBE, VECTOR, core_of
from tilec.ir import Block, Builder, Module, Value
from tilec.ir.attributes import Symbol
from tilec.ir.types import FunctionType, i32
from tilec.passes.form_sections import form_sections


def join_halves(module: Module) -> Module:
    """Adds an entry for each pair of a cube and a vector kernel that work together, and
    leaves no op of one kind of core outside the sections of its function."""
    for function in functions(module):
        form_sections(function)
    for cube, vector in _pairs(module):
        _add_entry(module, cube, vector)
    return module


def entry_of(function: Func) -> Func:
    """The entry of the mixed kernel that the function is a half of, or else the function itself."""
    module = function.enclosing(Module)
    if module and core_of(function) and function.find(CrossCoreOp):
        for call in module.find(Call):
            if call.function is function and not core_of(call):
                return call.enclosing(Func) or function
    return function


def _pairs(module: Module) -> list[tuple[Func, Func]]:
    """Pairs the cube function of each mixed kernel with its vector function.

    Two halves belong together if they share a reserved buffer, or else by their names, or else if
    they are the only ones left.
    """
    halves = [
        each
        for each in kernels(module)
        if core_of(each) and any(isinstance(op, CrossCoreOp) for op in reachable_ops(each))
    ]
    if len(halves) < 2:
        return []
    from tilec.dialects.pto.pipes import (
        ImportReservedBuffer,  # It loads the tile ops, which is slow.
    )

    def imports(one: Func, other: Func) -> bool:
        return any(other.contains(op.reservation) for op in one.find(ImportReservedBuffer))

    cubes, vectors = ([each for each in halves if core_of(each) == k] for k in (CUBE, VECTOR))
    pairs = []
    for belongs in (
        lambda c, v: imports(c, v) or imports(v, c),
        lambda c, v: c.sym_name.removesuffix("_aic") == v.sym_name.removesuffix("_aiv"),
        lambda c, v: len(cubes) == len(vectors) == 1,
    ):
        for cube in list(cubes):
            if vector := next((each for each in vectors if belongs(cube, each)), None):
                pairs.append((cube, vector))
                cubes.remove(cube)
                vectors.remove(vector)
    return pairs


def _add_entry(module: Module, cube: Func, vector: Func) -> None:
    from tilec.dialects.pto.tiles import GetSubblockIdx

    stem = cube.sym_name.removesuffix("_aic")
    if stem != vector.sym_name.removesuffix("_aiv"):
        stem = f"{cube.sym_name}_with_{vector.sym_name}"
    for half in (cube, vector):
        _move_to_top(module, half, stem)
    name = _free_name(module, stem)
    entry = Func(sym_name=name, function_type=FunctionType((), ()), body=Block(), loc=cube.loc)
    module.body.insert(entry)
    BLOCKS.set(entry.attrs, cube.attrs.get(BLOCKS.key) or vector.attrs.get(BLOCKS.key))
    builder = Builder(entry.body, loc=cube.loc)

    def new_argument(like: Value[Any]) -> Value[Any]:
        owner = like.owner.parent
        argument = entry.body.add_argument(like.type)
        argument.name, entry.body.argument_locs[argument] = like.name, like.loc
        attrs.append(owner.attrs_of(like.index) if isinstance(owner, Func) else {})
        return argument

    attrs: list[dict[str, Any]] = []
    ours = [new_argument(each) for each in cube.args]
    shared = len(cube.args)
    is_prefix = cube.function_type.inputs == vector.function_type.inputs[:shared]
    by_name = {(each.name, each.type): each for each in ours}
    theirs = []
    for number, each in enumerate(vector.args):
        if is_prefix and number < shared:
            theirs.append(ours[number])
        elif each is vector.args[-1] and each.type is i32 and (each.name, i32) not in by_name:
            lane = builder.value(GetSubblockIdx())
            theirs.append(builder.value(arith.TruncI(lane, result=i32)))
        else:
            theirs.append(by_name.get((each.name, each.type)) or new_argument(each))
    for half, arguments in ((cube, ours), (vector, theirs)):
        outputs = list(half.function_type.outputs)
        builder.insert(Call(arguments, callee=Symbol(half.sym_name), outputs=outputs))
    builder.insert(Return())
    entry.arg_attrs = tuple(attrs) if any(attrs) else None
    entry.update_type()


def _move_to_top(module: Module, half: Func, entry_name: str) -> None:
    """A call reaches only functions of its own module, so a nested module's are moved out of it."""
    from tilec.dialects.pto.pipes import ImportReservedBuffer

    nested = half.parent_op
    if nested is module or not isinstance(nested, Module):
        return
    arch = arch_of(half).name
    calls = [(op, op.function) for op in module.find(Call)]
    imports = [(op, op.reservation.enclosing(Func)) for op in module.find(ImportReservedBuffer)]
    for function in [each for each in nested.body if isinstance(each, Func)]:
        KERNEL_KIND.set(function.attrs, core_of(function) or None)
        suffix = f"_{core_of(half)}" * (function.sym_name == entry_name)
        function.sym_name = _free_name(module, function.sym_name + suffix)
        module.body.insert(function)
    for call, callee in calls:
        call.callee = Symbol(callee.sym_name)
    for op, peer in imports:
        op.peer_func = Symbol(peer.sym_name) if peer else op.peer_func
    ARCH.set(module.attrs, arch)


def _free_name(module: Module, name: str) -> str:
    while module.lookup(name):
        name += "_"
    return name
