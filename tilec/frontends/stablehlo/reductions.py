"""Reductions, sliding windows and products.

A body that tilec knows, such as a sum or JAX's argmax, becomes array reductions. Any other is
applied to halves of the tensor until one element is left, which needs a static extent.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import reduce as fold

from tilec.dialects import array
from tilec.dialects.array.builder import Array, Extent, static
from tilec.dialects.array.matmul import Matmul
from tilec.frontends.stablehlo import ops
from tilec.frontends.stablehlo.elementwise import converted, function_name, total_order
from tilec.frontends.stablehlo.importer import (
    Importer,
    checked_axes,
    fits,
    require_each_axis,
    require_scalar,
    rule,
    spell,
)
from tilec.frontends.stablehlo.moves import padded, part
from tilec.ir import Block, Op
from tilec.ir.types import FloatType, TensorType, bf16, f16, f32, i1, i8, i32

#: A sliding window is unrolled into a slice for each of its elements.
MAX_WINDOW = 1024
#: `top_k` makes two passes over a row for each element that it picks.
MAX_TOP_K = 64

_REDUCTIONS: dict[str, type[array.Reduce]] = {
    "add": array.Sum,
    "multiply": array.Prod,
    "maximum": array.Max,
    "minimum": array.Min,
}
_SCANS: dict[type[array.Reduce], type[array.Scan]] = {
    array.Sum: array.CumSum,
    array.Prod: array.CumProd,
    array.Max: array.CumMax,
    array.Min: array.CumMin,
}
#: The body that JAX prints for argmax, as `outline` spells it. That of argmin starts with LT.
_ARGMAX = (
    "GT 0 2,NE 0 0,or 4 5,EQ 0 2,LT 1 3,and 7 8,or 6 9,select 6 0 2,select 10 1 3,return 11 12"
)


def known_reduction(body: Block) -> type[array.Reduce] | None:
    """The array op that combines elements as this body does."""
    inner = ops.only_op(body)
    if inner is None:
        return None
    name = function_name(inner)
    if inner.lhs.type.element is i1:
        name = {"or": "maximum", "and": "minimum"}.get(name, "")
    return _REDUCTIONS.get(name)


def outline(body: Block) -> str:
    """Each op of a body, with its operands as numbers."""
    numbers = {
        each: n for n, each in enumerate([*body.args, *(r for op in body for r in op.results)])
    }

    def line(op: Op) -> str:
        is_plain = isinstance(op, ops.Compare) and op.compare_type != "TOTALORDER"
        name = op.comparison_direction if is_plain else op.name.removeprefix("stablehlo.")  # type: ignore[attr-defined]
        return " ".join([name, *(str(numbers.get(each)) for each in op.operands)])

    return ",".join(map(line, body))


def _split(op: Op, operands: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    """The inputs, which have one shape, and the initial value of each."""
    inputs, inits = list(operands[: len(operands) // 2]), list(operands[len(operands) // 2 :])
    if not inputs or len(inputs) != len(inits):
        raise op.error("needs an initial value for each input")
    for each, init in zip(inputs, inits, strict=True):
        require_scalar(op, init, each)
        if not fits(each.shape, static(inputs[0].shape)):
            raise op.error(f"needs one shape, but has {spell(inputs[0])} and {spell(each)}")
    return inputs, inits


def _is_identity(init: Array, kind: type[array.Reduce] | None) -> bool:
    return kind is not None and init.number == kind.combiner.identity_for(init.element)


@rule
def reduce(op: ops.Reduce, importer: Importer, *operands: Array) -> Sequence[Array]:
    inputs, inits = _split(op, operands)
    axes, x = checked_axes(op, op.dimensions, inputs[0].rank), inputs[0]
    if any(x.shape[axis] == 0 for axis in axes):
        return [each.expand([n for a, n in enumerate(x.shape) if a not in axes]) for each in inits]
    is_typed = [each.type.element for each in op.body.args] == [each.element for each in operands]
    if is_typed and (kind := known_reduction(op.body)):
        results = [x.reduce(kind, axes)]
        if _is_identity(inits[0], kind):
            return results
    elif is_typed and outline(op.body) in (_ARGMAX, "LT" + _ARGMAX[2:]) and not inputs[1].is_float:
        kind = array.Max if outline(op.body) == _ARGMAX else array.Min
        results = _first_extreme(x, inputs[1], kind, axes)
        is_counted = isinstance(inputs[1].value.owner, array.Iota) and inputs[1].axes[0] in axes
        if _is_identity(inits[0], kind) and inits[1].number == 0 and is_counted:
            return results
    else:
        results = inputs
        for axis in sorted(axes, reverse=True):
            results = [each.squeeze(axis) for each in _halved(op, importer, results, axis)]
    return importer.combine(op, op.body, inits, results)


def _first_extreme(
    x: Array, labels: Array, kind: type[array.Reduce], axes: Sequence[int]
) -> list[Array]:
    """The largest or smallest element, and the lowest label that it has. A NaN wins."""
    best = x.reduce(kind, axes, keep=True)
    is_best = x.eq(best) | x.ne(x) if x.is_float else x.eq(best)
    highest = array.Min.combiner.identity_for(labels.element)
    return [best.squeeze(*axes), is_best.where(labels, highest).reduce(array.Min, axes)]


def _halved(op: ops.Reduce, importer: Importer, arrays: list[Array], axis: int) -> list[Array]:
    size = arrays[0].shape[axis]
    if not isinstance(size, int):
        raise op.error(
            "needs a static extent to reduce with this body; a sum, product, max, min or argmax does not"
        )
    spare: list[list[Array]] = []
    while size > 1:
        if size % 2:
            spare.append([each.slice(axis, size - 1, 1) for each in arrays])
        size //= 2
        halves = ([each.slice(axis, start, size, 2) for each in arrays] for start in (0, 1))
        arrays = importer.combine(op, op.body, *halves)
    return fold(lambda a, b: importer.combine(op, op.body, a, b), reversed(spare), arrays)


@rule
def reduce_window(op: ops.ReduceWindow, importer: Importer, *operands: Array) -> Sequence[Array]:
    ones = [1] * len(op.window_dimensions)
    if op.padding and (
        op.padding.shape != (len(ones), 2) or isinstance(op.padding.type.element, FloatType)
    ):
        raise op.error("needs a low and a high padding for each axis")
    padding = [int(each) for each in op.padding.numbers()] if op.padding else [0]
    sizes = (
        op.window_dimensions,
        op.window_strides or ones,
        op.base_dilations or ones,
        op.window_dilations or ones,
    )
    return _window(
        op,
        importer,
        op.body,
        operands,
        *sizes,
        padding * (2 * len(ones) if len(padding) == 1 else 1),
    )


def dynamic_window(
    op: ops.CustomCall, importer: Importer, operands: Sequence[Array]
) -> Sequence[Array]:
    """JAX's `reduce_window` whose five lists of numbers are its last operands."""
    if len(operands) < 7 or len(op.called_computations) != 1:
        raise op.error("needs inputs, initial values, five lists of numbers, and a function")
    body, rank = importer.function(op, op.called_computations[0]).body, operands[0].rank
    sizes = [importer.extents(op, each, rank) for each in operands[-5:-1]]
    return _window(
        op, importer, body, operands[:-5], *sizes, importer.extents(op, operands[-1], 2 * rank)
    )


def _window(
    op: Op, importer: Importer, body: Block, operands: Sequence[Array], *lists: Sequence[Extent]
) -> Sequence[Array]:
    inputs, inits = _split(op, operands)
    sizes, strides, spacings, dilations, padding = lists
    low, high, shape, extent = padding[::2], padding[1::2], inputs[0].shape, importer.builder.extent
    require_each_axis(op, len(shape), sizes, strides, spacings, dilations, low, high)
    steps = static([*strides, *spacings, *dilations])
    if any(each is None or each < 1 for each in steps) or any(
        (n or 0) < 1 for n in static(sizes) if n is not None
    ):
        raise op.error("needs a window, strides and dilations of at least 1, the last two constant")
    wide = [axis for axis in range(len(shape)) if (sizes[axis], low[axis], high[axis]) != (1, 0, 0)]
    if len(wide) == 1 and set(steps) == {1} and sizes[axis := wide[0]] == shape[axis]:
        rest = extent(shape[axis] - 1)
        if (low[axis], high[axis]) in ((rest, 0), (0, rest)):
            return _scan(op, importer, body, inputs, inits, axis, low[axis] == 0)
    counts = [each or MAX_WINDOW + 1 for each in static(sizes)]
    if math.prod(counts) > MAX_WINDOW:
        raise op.error(
            f"needs a cumulative window, or a static one of at most {MAX_WINDOW} elements"
        )
    between = [each - 1 for each in spacings]
    inputs = [
        padded(op, importer, x, c, low, high, between) for x, c in zip(inputs, inits, strict=True)
    ]
    lengths = [
        extent(importer.builder.scalar(n - (size - 1) * dilation + stride - 1).max(0) // stride)
        for n, size, dilation, stride in zip(
            inputs[0].shape, sizes, dilations, strides, strict=True
        )
    ]
    results = [each.expand(lengths) for each in inits]
    for offsets in itertools.product(*map(range, counts)) if 0 not in lengths else ():
        shifted = inputs
        for axis, offset in enumerate(offsets):
            start = offset * dilations[axis]
            shifted = [
                part(importer, x, axis, start, lengths[axis], steps[axis] or 1) for x in shifted
            ]
        results = importer.combine(op, body, results, shifted)
    return results


def _scan(
    op: Op,
    importer: Importer,
    body: Block,
    arrays: list[Array],
    inits: list[Array],
    axis: int,
    reverse: bool,
) -> list[Array]:
    """Each element combined with all before it, or with `reverse` all after it."""
    kind, size = known_reduction(body), arrays[0].shape[axis]
    if kind and _is_identity(inits[0], kind) and arrays[0].element is body.args[0].type.element:
        return [arrays[0].scan(_SCANS[kind], axis, reverse=reverse)]
    if not isinstance(size, int):
        raise op.error(
            "needs a static extent to accumulate with this body; a sum, product, max or min does not"
        )
    # After the step of `reach`, each element has taken in the 2 * reach that end with it.
    for reach in (1 << n for n in range(max(size - 1, 0).bit_length())):
        shift, pairs = -reach if reverse else reach, zip(arrays, inits, strict=True)
        moved = [x.pad(axis, shift, -shift, init) for x, init in pairs]
        arrays = importer.combine(op, body, *((arrays, moved) if reverse else (moved, arrays)))
    return importer.combine(op, body, inits, arrays)


@rule
def top_k(op: ops.TopK, importer: Importer, x: Array) -> Sequence[Array]:
    """Picks the largest element k times, each time among those that rank behind the last pick."""
    if not x.rank or not 0 < op.k <= min(MAX_TOP_K, static(x.shape)[-1] or MAX_TOP_K):
        raise op.error(
            f"needs a k from 1 to {MAX_TOP_K} that is within the row: sorting is outside tilec's scope"
        )
    builder, axis = importer.builder, x.rank - 1
    keys = total_order(x.widened()) if x.is_float else x.to(i8) if x.element is i1 else x
    places, is_left, picks = builder.iota(x.shape, axis, i32), builder.constant(1, i1), []
    for _ in range(op.k):
        lowest = array.Max.combiner.identity_for(keys.element)
        best = is_left.where(keys, lowest).reduce(array.Max, [axis], keep=True)
        place = (
            (is_left & keys.eq(best)).where(places, 2**31 - 1).reduce(array.Min, [axis], keep=True)
        )
        is_left = (keys < best) | (keys.eq(best) & (places > place))
        picks.append(place)
    indices = builder.concat(picks, axis)
    return x.gather(axis, indices), indices


@rule
def dot(op: ops.Dot, importer: Importer, a: Array, b: Array) -> Array:
    return _product(op, importer, a, b, [], [], [a.rank - 1], [0])


@rule
def dot_general(op: ops.DotGeneral, importer: Importer, a: Array, b: Array) -> Array:
    return _product(op, importer, a, b, *op.dot_dimension_numbers.values())


def _product(
    op: ops.Product, importer: Importer, a: Array, b: Array, *axes: Sequence[int]
) -> Array:
    """The general matrix product of `a` and `b`.

    `axes` are the batch axes of a and of b, then the contracted axes of each.
    """
    element, builder = op.result.type.element, importer.builder
    batch, depth = len(axes[0]), len(axes[2])
    # Each factor gets the order batch, free, contracted.
    factors = []
    for x, batched, contracted in ((a, axes[0], axes[2]), (b, axes[1], axes[3])):
        named = checked_axes(op, [*batched, *contracted], x.rank)
        factors.append(
            x.permute([*batched, *(n for n in range(x.rank) if n not in named), *contracted])
        )
    left, right = (
        [x.shape[n] for n in (*axes[side], *axes[side + 2])] for side, x in enumerate((a, b))
    )
    if len(axes[1]) != batch or not fits(left, static(right)):
        raise op.error(f"pairs axes of {spell(a)} and {spell(b)} that differ")
    rows, columns = (x.shape[batch : x.rank - depth] for x in factors)
    m, n, k = (builder.extent(math.prod(each)) for each in (rows, columns, left[batch:]))
    shape = [*left[:batch], *rows, *columns]
    if 0 in (k, *shape):
        return builder.full(shape, 0, element)
    source = a.element
    is_native = (source in (f16, bf16, f32) and element in (source, f32)) or (source, element) == (
        i8,
        i32,
    )
    if is_native and b.element is source and 1 not in (m, n, k):
        a, is_a_transposed = _matrices(a, axes[0], axes[2], m, k)
        b, is_b_transposed = _matrices(b, axes[1], axes[3], n, k)
        whole = [*(each for each in left[:batch] if each != 1), m, n]
        product = builder.make(
            Matmul,
            a.tensor(),
            b.tensor(),
            transpose_a=is_a_transposed,
            transpose_b=not is_b_transposed,
            result=TensorType(static(whole), element),
        )
        return builder.wrap(product, whole).reshape(shape)
    a, b = (converted(each, element).widened() for each in factors)
    a = a.unsqueeze(*range(batch + len(rows), len(shape)))
    b = b.unsqueeze(*range(batch, batch + len(rows)))
    summed = range(len(shape), len(shape) + depth)
    return (a * b).reduce(array.Max if element is i1 else array.Sum, summed).to(element)


def _matrices(
    x: Array, batched: Sequence[int], contracted: Sequence[int], size: Extent, depth: Extent
) -> tuple[Array, bool]:
    """A factor as batches of `size` x `depth`, or else of `depth` x `size` and with True, if that
    is how its axes already lie."""
    free = [axis for axis in range(x.rank) if axis not in (*batched, *contracted)]
    batches = [x.shape[axis] for axis in batched if x.shape[axis] != 1]
    if free[-1] > max(contracted):
        return x.permute([*batched, *contracted, *free]).reshape([*batches, depth, size]), True
    return x.permute([*batched, *free, *contracted]).reshape([*batches, size, depth]), False
