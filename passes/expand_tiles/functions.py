"""Computes the scalar float functions on the vector unit, because the scalar unit has none.

                               tile.fill ins(%x) outs(%a)
%y = math.sqrt %x : f32   ->   tile.sqrt ins(%a) outs(%b)
                               %y = memref.load %b[%c0]
"""

from __future__ import annotations

from tilec.dialects import arith, math, tile
from tilec.dialects.func import Func
from tilec.dialects.module import arch_of, target_of
from tilec.ir import Block, Builder, Op
from tilec.ir.types import bf16, f16, f32
from tilec.passes._tile_lowering.regions import Regions


def lacks_scalar_form(op: Op) -> bool:
    is_function = isinstance(op, arith.RemF) or op.name.startswith("math.")
    is_float = isinstance(op, arith.FloatOp) and op.results[0].type in (f32, f16, bf16)
    return is_float and is_function and not isinstance(op, math.AbsF)


def compute_on_tiles(function: Func) -> None:
    for op in filter(lacks_scalar_form, function.walk()):
        _compute_on_tiles(op, function)


def _compute_on_tiles(op: Op, function: Func) -> None:
    # The recipes are those of the array level, which most tile kernels need not load.
    from tilec.passes.array_to_tile.elements import from_scalar, to_memory
    from tilec.passes.array_to_tile.elementwise import lower_elementwise
    from tilec.passes.array_to_tile.scopes import Emission, Form, Scope
    from tilec.passes.array_to_tile.tiles import Tile, as_integers, expand

    target = "ascendc" if target_of(function) == "ascendc" else "pto"
    emission = Emission(target, arch_of(function), 0, Regions(function, Block()), op.loc)
    scope = Scope(emission, emission.block)
    operands = [from_scalar(op, Tile(each, scope)) for each in op.operands]
    result = to_memory(as_integers(lower_elementwise(op, [*operands])), op.results[0].type)
    scalar = scope.value(tile.ElementLoad(expand(result, Form(), scope), [emission.value(0)]))
    builder = Builder.before(op)
    for each in scope.block:
        builder.insert(each)
    op.replace_with(scalar)
