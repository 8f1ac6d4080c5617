"""Lowers a function that has matrix products as a sequence of phases.

A phase is one product with its epilogue, or the stores that stand between two products. Each is dealt
out to the blocks in its own way, so all the blocks meet before the next phase starts.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby
from typing import Any

from tilec.analysis.dataflow import is_tensor
from tilec.analysis.shapes import Shapes
from tilec.arch import Space
from tilec.dialects import array, tile
from tilec.dialects.array.matmul import FusedMatmul
from tilec.dialects.func import Func
from tilec.dialects.module import TILING, arch_of
from tilec.ir import Attr, Block, Builder, Op, Value, erase_dead_ops
from tilec.passes._extents import Extents
from tilec.passes.array_to_tile import prepare
from tilec.passes.array_to_tile.elements import unsupported
from tilec.passes.array_to_tile.products import Factors, lower_product, store_product
from tilec.passes.cse import cse
from tilec.passes.form_nests.spilling import Spiller
from tilec.passes.fuse_products import fuse_products
from tilec.passes.split_cores.channels import PIECE_BYTES

#: Lowers the ops in a function's body, which has no product, within a budget of UB.
Lower = Callable[[int], None]


def lower_phases(function: Func, ub_bytes: int, lower_vectors: Lower) -> None:
    fuse_products(function)
    products = function.find(FusedMatmul)
    for nested in (each for each in products if each.parent is not function.body):
        raise unsupported(nested, "it stands in a loop or a branch; write that out")
    while _save_what_changes(function):
        pass
    _add_arguments(function, products)
    budget = ub_bytes or arch_of(function).memories[Space.UB].safe_size - PIECE_BYTES
    template, phases = _take_body(function), list[list[Op]]()
    tilings: list[Attr] = []

    def finish() -> None:
        tilings.extend(TILING.get(function.attrs))
        phases.append(_take_body(function))

    for statements in _phases(template):
        product = _instantiate(function, template, statements)
        if product and lower_product(function, product, budget):
            finish()
            continue
        if product:  # The epilogue cannot be cut as the product is, so it is a phase of its own.
            load = next(op for op in product.sums.users if isinstance(op, array.Load))
            prepare.add_arguments(function)
            epilogue = _take_body(function)
            store_product(function, product.op, load.buffer)
            finish()
            for op in epilogue:
                Builder.at_end(function.body).insert(op)
        lower_vectors(budget)
        finish()
    for op in template:
        for each in op.walk():
            each.set_operands(())
    builder = Builder.at_end(function.body)
    for number, ops in enumerate(phases):
        for op in [tile.Meet(all_blocks=True)] * (number > 0) + ops:
            builder.insert(op)
    TILING.set(function.attrs, tuple(tilings))
    cse(function)


def _writes(op: Op) -> list[Value[Any]]:
    return [sink.buffer for sink in op.find(array.Sink)]


def _phases(body: list[Op]) -> list[list[Op]]:
    """The statements that write, in groups."""
    writing = (op for op in body if _writes(op))
    groups = groupby(writing, key=lambda op: isinstance(op, FusedMatmul) and op)
    return [list(ops) for _, ops in groups]


def _needed(statements: list[Op]) -> dict[Op, None]:
    """Those statements of a function, and the ones that they take values from."""
    found = dict.fromkeys(statements)
    for statement in (pending := list(statements)):
        for value in (value for op in statement.walk() for value in op.operands):
            op = value.owner
            if isinstance(op, Op) and op.parent is statement.parent and op not in found:
                found[op] = None
                pending.append(op)
    return found


def _save_what_changes(function: Func) -> bool:
    """A phase computes again what it needs from earlier ones. Saves the results of one statement for
    which that would be wrong, because it writes, or because what it loads has been overwritten."""
    order = {op: number for number, op in enumerate(function.body)}
    earlier: list[Op] = []
    for statements in _phases(list(order)):
        for op in _needed(statements):
            changed = {each for x in earlier if order[x] > order[op] for each in _writes(x)}
            if op in earlier or any(load.buffer in changed for load in op.find(array.Load)):
                used = [value for value in op.results if value.users]
                if not all(map(is_tensor, used)):
                    raise unsupported(op, "a scalar that it gives is needed after a product")
                spiller = Spiller(Extents(function, Shapes(function)))
                for value in used:
                    spiller.cut_all(value)
                return True
        earlier += statements
    return False


def _add_arguments(function: Func, products: list[FusedMatmul]) -> None:
    """Every temporary buffer becomes an argument, except those for sums."""
    allocations = [op for op in (each.sums.owner for each in products) if isinstance(op, Op)]
    for allocation in allocations:
        allocation.detach()
    prepare.add_arguments(function)
    for allocation, product in zip(allocations, products, strict=True):
        Builder.before(product).insert(allocation)


def _take_body(function: Func) -> list[Op]:
    """Moves all but the return to a block of their own."""
    *ops, _ = function.body
    holder = Block()
    return [holder.insert(op) for op in ops]


def _instantiate(function: Func, template: list[Op], statements: list[Op]) -> Factors | None:
    """Fills the empty body with a copy of one phase. A product is left out, and described."""
    builder, needed = Builder.at_end(function.body), _needed(statements)
    mapping: dict[Value[Any], Value[Any]] = {}
    product = statements[0] if isinstance(statements[0], FusedMatmul) else None
    for op in template:
        if op in needed:
            for each in product.body if product and op is product else [op]:
                builder.insert(each.clone(mapping))
    erase_dead_ops(function.body)
    return Factors(product, mapping[product.sums]) if product else None
