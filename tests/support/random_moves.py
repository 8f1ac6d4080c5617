"""Random programs over the ops that move, pick and combine elements, with NumPy's values for them.

Every op reaches an output, so a wrong one shows: `Program(seed, wrong=n)` computes its expected
values with a mistake in step n.
"""

import math
import random
from typing import NamedTuple

import numpy as np

DTYPES = {"f32": np.float32, "i32": np.int32, "i64": np.int64, "i1": np.bool_}


class Tensor(NamedTuple):
    name: str
    values: np.ndarray
    #: Whether each extent is a `?` in the type.
    dynamic: tuple

    @property
    def shape(self):
        return self.values.shape

    @property
    def element(self):
        return next(name for name, dtype in DTYPES.items() if self.values.dtype == dtype)

    @property
    def inside(self):
        return (
            "".join(f"{'?' if d else n}x" for n, d in zip(self.shape, self.dynamic, strict=True))
            + self.element
        )

    @property
    def type(self):
        return f"tensor<{self.inside}>"


def _mixed(bits):
    for count, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35):
        bits = (bits ^ bits >> count) * factor % 2**32
    return bits ^ bits >> 16


def random_bits(seed, shape):
    first = _mixed((seed + 0x9E3779B9) % 2**32)
    second = _mixed(((seed >> 32) + first) % 2**32)
    numbers = [_mixed(_mixed((n + first) % 2**32) ^ second) for n in range(math.prod(shape))]
    return np.array(numbers, np.uint32).view(np.int32).reshape(shape)


class Program:
    STEPS = (
        "transpose", "reverse", "slice", "slice", "concat", "pad", "insert", "split", "merge",
        "reshape", "stretch", "take", "gather", "scatter", "reduce", "centre", "scan", "argmax",
        "truth", "rotate", "table", "iota", "noise", "add_input",
    )  # fmt: skip

    def __init__(self, seed, steps=5, wrong=None):
        self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.lines, self.arguments, self.expected, self.count = [], [], {}, 0
        self.is_dynamic, self.element = seed % 2 == 1, self.rng.choice(["f32", "f32", "i32"])
        x = self.input([self.rng.choice([2, 3, 4, 6, 12]) for _ in range(self.rng.randint(1, 3))])
        self.steps = []
        while len(self.steps) < steps:
            self.is_wrong = len(self.steps) == wrong
            name = self.rng.choice(self.STEPS)
            if x.values.size > 400 and name not in ("slice", "reduce", "argmax"):
                continue
            if (following := getattr(self, name)(x)) is not None:
                self.steps.append(name)
                # A step that loses elements would hide mistakes before it.
                if name in ("slice", "reduce", "argmax", "truth", "take", "gather", "insert"):
                    self.output(x)
                x = following
        self.output(x)
        signature = ", ".join(f"{each.name}: memref<{each.inside}>" for each in self.arguments)
        self.text = "\n  ".join([f"func.func @moves({signature}) {{", *self.lines, "return\n}"])
        self.inputs = [each.values for each in self.arguments]

    def either(self, right, wrong):
        return wrong if self.is_wrong else right

    def scalar(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def emit(self, text, values, dynamic):
        """`{}` in the text stands for the result's type."""
        result = Tensor("", np.asarray(values), tuple(dynamic))
        return result._replace(name=self.scalar(text.replace("{}", result.type)))

    def argument(self, values, dynamic):
        self.arguments.append(Tensor(f"%m{len(self.arguments)}", values, tuple(dynamic)))
        return self.arguments[-1]

    def input(self, shape, dynamic=None, values=None):
        dynamic = (
            [self.is_dynamic and self.rng.random() < 0.7 for _ in shape]
            if dynamic is None
            else dynamic
        )
        if values is None:
            values = self.numbers.integers(-9, 10, shape).astype(DTYPES[self.element])
        buffer = self.argument(values, dynamic)
        return self.emit(
            f"mem.load {buffer.name} : memref<{buffer.inside}> -> {{}}", values, dynamic
        )

    def output(self, x):
        buffer = self.argument(np.zeros_like(x.values), x.dynamic)
        self.expected[len(self.arguments) - 1] = x.values
        self.lines.append(f"mem.store {x.name}, {buffer.name} : {x.type}, memref<{buffer.inside}>")

    def index(self, number):
        return self.scalar(f"arith.constant {number} : index")

    def dim(self, x, axis):
        if not x.dynamic[axis]:
            return str(x.shape[axis])
        return self.scalar(f"tensor.dim {x.name}, {self.index(axis)} : {x.type}")

    def axis(self, x, least=1):
        axes = [axis for axis, n in enumerate(x.shape) if n >= least]
        return self.rng.choice(axes) if axes else None

    def add(self, x, y):
        op = "arith.addf" if x.element == "f32" else "arith.addi"
        y = (
            y
            if y.type == x.type
            else self.emit(f"tensor.cast {y.name} : {y.type} to {{}}", y.values, x.dynamic)
        )
        return self.emit(f"{op} {x.name}, {y.name} : {{}}", x.values + y.values, x.dynamic)

    def converted(self, x):
        if x.element == self.element:
            return x
        op = {"f32": "uitofp" if x.element == "i1" else "sitofp", "i32": "extui"}[self.element]
        values = x.values.astype(DTYPES[self.element])
        return self.emit(f"arith.{op} {x.name} : {x.type} to {{}}", values, x.dynamic)

    def indices(self, shape, dynamic, limit):
        dtype = self.rng.choice([np.int32, np.int64])
        return self.input(shape, dynamic, self.numbers.integers(0, limit, shape).astype(dtype))

    # The steps. Each gives None if it does not suit its operand.

    def add_input(self, x):
        y = self.input(x.shape, x.dynamic)
        return self.add(x, y._replace(values=self.either(y.values, -y.values)))

    def transpose(self, x):
        if x.values.ndim > 1:
            order = [*range(x.values.ndim)]
            while order == sorted(order):
                self.rng.shuffle(order)
            values = x.values.transpose(order)
            text = f"array.transpose {x.name} {{permutation = {order}}} : {x.type} -> {{}}"
            wrong = x.values.reshape(values.shape)
            return self.emit(text, self.either(values, wrong), [x.dynamic[n] for n in order])
        return None

    def reverse(self, x):
        if (axis := self.axis(x, 2)) is not None:
            text = f"array.reverse {x.name} {{axes = [{axis}]}} : {x.type} -> {{}}"
            return self.emit(text, self.either(np.flip(x.values, axis), x.values), x.dynamic)
        return None

    def window(self, x, axis, first, count, step):
        """The lists of a slice along one axis, with the NumPy index and the `?`s of the part."""
        lists = [["0", self.dim(x, n), "1"] for n in range(x.values.ndim)]
        is_late = x.dynamic[axis] and step == 1
        if is_late:
            rest = self.index(x.shape[axis] - count)
            count_text = self.scalar(f"arith.subi {lists[axis][1]}, {rest} : index")
        lists[axis] = [str(first), count_text if is_late else str(count), str(step)]
        text = " ".join(f"[{', '.join(each)}]" for each in zip(*lists, strict=True))
        at = (*[slice(None)] * axis, slice(first, first + count * step, step))
        return text, at, [is_late if n == axis else d for n, d in enumerate(x.dynamic)]

    def part(self, x, axis, first, count, step=1):
        text, at, dynamic = self.window(x, axis, first, count, step)
        return self.emit(
            f"tensor.extract_slice {x.name}{text} : {x.type} to {{}}", x.values[at], dynamic
        )

    def some_window(self, x, axis):
        step, first = self.rng.choice([1, 1, 2]), self.rng.randrange(x.shape[axis] - 1)
        return first, self.rng.randint(1, (x.shape[axis] - first - 1) // step + 1), step

    def slice(self, x):
        if (axis := self.axis(x, 3)) is not None:
            moved = x._replace(values=self.either(x.values, np.roll(x.values, 1, axis)))
            return self.part(moved, axis, *self.some_window(x, axis))
        return None

    def insert(self, x):
        if (axis := self.axis(x, 3)) is not None:
            text, at, dynamic = self.window(x, axis, *self.some_window(x, axis))
            y, values = self.input(x.values[at].shape, dynamic), x.values.copy()
            values[at] = self.either(y.values, y.values + values[at])
            return self.emit(
                f"tensor.insert_slice {y.name} into {x.name}{text} : {y.type} into {{}}",
                values,
                x.dynamic,
            )
        return None

    def joined(self, axis, *parts):
        names, types = (", ".join(getattr(each, f) for each in parts) for f in ("name", "type"))
        values = np.concatenate([each.values for each in self.either(parts, parts[::-1])], axis)
        dynamic = [*parts[0].dynamic]
        dynamic[axis] = any(each.dynamic[axis] for each in parts)
        return self.emit(f"tensor.concat dim({axis}) {names} : ({types}) -> {{}}", values, dynamic)

    def concat(self, x):
        if (axis := self.axis(x)) is not None:
            shape = [
                self.rng.randint(1, 5) if n == axis else size for n, size in enumerate(x.shape)
            ]
            parts = [x, *(self.input(shape, x.dynamic) for _ in range(self.rng.randint(1, 2)))]
            return self.joined(axis, *self.rng.sample(parts, len(parts)))
        return None

    def rotate(self, x):
        if (axis := self.axis(x, 2)) is not None:
            cut = self.rng.randint(1, x.shape[axis] - 1)
            parts = self.part(x, axis, cut, x.shape[axis] - cut), self.part(x, axis, 0, cut)
            return self.add(x, self.joined(axis, *parts))
        return None

    def pad(self, x):
        if not x.values.ndim:
            return None
        low, high = ([self.rng.choice([0, 0, 1, 2]) for _ in x.shape] for _ in "lh")
        low[self.axis(x)] += 1
        fill = self.scalar(f"arith.constant {7.0 if x.element == 'f32' else 7} : {x.element}")
        arguments = ", ".join(f"%p{self.count}_{n}: index" for n in range(x.values.ndim))
        region = f"{{\n  ^bb0({arguments}):\n    tensor.yield {fill} : {x.element}\n  }}"
        values = np.pad(x.values, [*zip(low, high, strict=True)], constant_values=self.either(7, 0))
        return self.emit(
            f"tensor.pad {x.name} low{low} high{high} {region} : {x.type} to {{}}",
            values,
            x.dynamic,
        )

    def reshaped(self, x, shape):
        return self.either(x.values, np.flip(x.values)).reshape(shape)

    def split(self, x):
        axis = self.axis(x, 4)
        if axis is None or x.values.ndim > 3:
            return None
        inner = self.rng.choice([n for n in range(1, x.shape[axis] + 1) if x.shape[axis] % n == 0])
        sizes = [self.dim(x, n) for n in range(x.values.ndim)]
        outer = x.shape[axis] // inner
        if x.dynamic[axis]:
            outer = self.scalar(f"arith.divui {sizes[axis]}, {self.index(inner)} : index")
        sizes[axis : axis + 1] = str(outer), str(inner)
        runs = [[n, n + 1] if n == axis else [n + (n > axis)] for n in range(x.values.ndim)]
        text = f"tensor.expand_shape {x.name} {runs} output_shape [{', '.join(sizes)}] : {x.type} into {{}}"
        values = self.reshaped(x, (*x.shape[:axis], -1, inner, *x.shape[axis + 1 :]))
        return self.emit(text, values, [each.startswith("%") for each in sizes])

    def merge(self, x):
        if x.values.ndim < 2:
            return None
        axis = self.rng.randrange(x.values.ndim - 1)
        runs = [[n, n + 1] if n == axis else [n + (n > axis)] for n in range(x.values.ndim - 1)]
        values = self.reshaped(x, (*x.shape[:axis], -1, *x.shape[axis + 2 :]))
        text = f"tensor.collapse_shape {x.name} {runs} : {x.type} into {{}}"
        return self.emit(text, values, [any(x.dynamic[n] for n in run) for run in runs])

    def reshape(self, x):
        shape, left = [], x.values.size
        for _ in range(self.rng.randint(0, 2)):
            shape.append(self.rng.choice([n for n in range(1, left + 1) if left % n == 0]))
            left //= shape[-1]
        dynamic = [any(x.dynamic), *[False] * len(shape)]
        return self.emit(
            f"array.reshape {x.name} : {x.type} -> {{}}", self.reshaped(x, [left, *shape]), dynamic
        )

    def stretch(self, x):
        if (axis := self.axis(x, 2)) is not None:
            one = self.part(
                x._replace(values=self.either(x.values, np.flip(x.values))), axis, 0, 1, 2
            )
            text = f"array.broadcast {one.name}, {x.name} : {one.type}, {x.type} -> {{}}"
            return self.add(x, self.emit(text, np.broadcast_to(one.values, x.shape), x.dynamic))
        return None

    def take(self, x):
        if (axis := self.axis(x, 2)) is None or x.values.ndim > 3:
            return None
        at = self.indices(
            [self.rng.randint(2, 4) for _ in range(self.rng.randint(1, 2))], None, x.shape[axis]
        )
        text = f"array.take {x.name}, {at.name} {{axis = {axis}}} : {x.type}, {at.type} -> {{}}"
        values = np.take(x.values, self.either(at.values, at.values - 1), axis)
        return self.emit(text, values, (*x.dynamic[:axis], *at.dynamic, *x.dynamic[axis + 1 :]))

    def along(self, x, axis):
        return self.indices(
            [self.rng.randint(2, 5) if n == axis else size for n, size in enumerate(x.shape)],
            x.dynamic,
            x.shape[axis],
        )

    def gather(self, x):
        if (axis := self.axis(x, 2)) is not None:
            at = self.along(x, axis)
            text = (
                f"array.gather {x.name}, {at.name} {{axis = {axis}}} : {x.type}, {at.type} -> {{}}"
            )
            values = np.take_along_axis(x.values, self.either(at.values, at.values - 1), axis)
            return self.emit(text, values, x.dynamic)
        return None

    def scatter(self, x):
        if (axis := self.axis(x, 2)) is not None:
            at, values = self.along(x, axis), x.values.copy()
            y, where = self.input(at.shape, at.dynamic), list(np.indices(at.shape, sparse=True))
            where[axis] = self.either(at.values, at.values - 1)
            np.add.at(values, tuple(where), y.values)
            text = f"array.scatter_add {x.name}, {at.name}, {y.name} {{axis = {axis}}}"
            text += f" : {{}}, {at.type}, {y.type}"
            return self.emit(text, values, x.dynamic)
        return None

    def reduced(self, x, kind, axes):
        wrong = {
            "sum": "max",
            "max": "min",
            "min": "max",
            "prod": "sum",
            "any": "all",
            "all": "any",
        }
        values = getattr(np, self.either(kind, wrong[kind]))(x.values, tuple(axes)).astype(
            x.values.dtype
        )
        text = f"array.{kind} {x.name} {{axes = {axes}}} : {x.type} -> {{}}"
        return self.emit(text, values, [d for n, d in enumerate(x.dynamic) if n not in axes])

    def some_axes(self, x):
        axes = [axis for axis in range(x.values.ndim) if self.rng.random() < 0.3]
        return None if (axis := self.axis(x, 2)) is None else sorted({axis, *axes})

    def kind(self):
        """A product of floats would overflow, and one of integers wraps."""
        return self.rng.choice(["sum", "max", "min", *["prod"] * (self.element == "i32")])

    def reduce(self, x):
        return (axes := self.some_axes(x)) and self.reduced(x, self.kind(), axes)

    def centre(self, x):
        if axes := self.some_axes(x):
            y = self.reduced(x, self.kind(), axes)
            text = (
                f"array.broadcast {y.name}, {x.name} {{axes = {axes}}} : {y.type}, {x.type} -> {{}}"
            )
            return self.add(
                x,
                self.emit(
                    text, np.broadcast_to(np.expand_dims(y.values, axes), x.shape), x.dynamic
                ),
            )
        return None

    def truth(self, x):
        if axes := self.some_axes(x):
            y = self.input(x.shape, x.dynamic)
            test = "cmpf ogt" if x.element == "f32" else "cmpi sgt"
            above = self.emit(
                f"arith.{test}, {x.name}, {y.name} : {x.type}", x.values > y.values, x.dynamic
            )
            return self.converted(self.reduced(above, self.rng.choice(["any", "all"]), axes))
        return None

    def scan(self, x):
        if (axis := self.axis(x, 2)) is None:
            return None
        kind, is_reversed = self.kind(), self.rng.random() < 0.4
        ufunc = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}[kind]
        turned = (axis,) if self.either(is_reversed, not is_reversed) else ()
        values = np.flip(ufunc.accumulate(np.flip(x.values, turned), axis, x.values.dtype), turned)
        text = f"array.cum{kind} {x.name} {{axis = {axis}{', reverse' * is_reversed}}} : {x.type} -> {{}}"
        return self.add(x, self.emit(text, values, x.dynamic))

    def argmax(self, x):
        if (axis := self.axis(x, 2)) is None:
            return None
        kind, other = self.rng.sample(["argmax", "argmin"], 2)
        values = np.asarray(getattr(np, self.either(kind, other))(x.values, axis), np.int32)
        text = f"array.{kind} {x.name} {{axis = {axis}}} : {x.type} -> {{}}"
        return self.converted(self.emit(text, values, x.dynamic[:axis] + x.dynamic[axis + 1 :]))

    def table(self, x):
        values = self.numbers.integers(1, 9, x.shape).astype(x.values.dtype)
        text = f"arith.constant dense<{values.tolist()}> : {{}}"
        return self.add(x, self.emit(text, self.either(values, -values), [False] * x.values.ndim))

    def iota(self, x):
        if (axis := self.axis(x, 2)) is not None:
            values = np.indices(x.shape, np.int32)[axis]
            text = f"array.iota {x.name} {{axis = {axis}}} : {x.type} -> {{}}"
            return self.add(
                x, self.converted(self.emit(text, self.either(values, values + 1), x.dynamic))
            )
        return None

    def noise(self, x):
        number = self.rng.randrange(-(2**40), 2**40)
        seed, by = (
            self.scalar(f"arith.constant {number} : i64"),
            self.scalar("arith.constant 26 : i32"),
        )
        text = f"array.random {seed}, {x.name} : i64, {x.type} -> {{}}"
        bits = self.emit(text, random_bits(self.either(number, number + 1), x.shape), x.dynamic)
        counts = self.emit(
            f"array.broadcast {by}, {x.name} : i32, {x.type} -> {{}}", bits.values, x.dynamic
        )
        few = self.emit(
            f"arith.shrsi {bits.name}, {counts.name} : {{}}", bits.values >> 26, x.dynamic
        )
        return self.add(x, self.converted(few))
