"""Seeded random programs of the array level, with arguments for them.

    program = array_program(seed)
    values = program.arguments()
    wanted = tilec.run(program.text, values)
    program.assert_close(tilec.run(program.text, values, target="triton"), wanted)

Every value stays near 1, and only exact ones are compared or rounded, so that any right compilation
agrees with the executor to within rounding.
"""

import random
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tilec.ir.types import parse_type
from tilec.sim.dtypes import dtype_of, is_float

_UNARY = ("math.absf", "arith.negf", "math.tanh", "math.erf", "math.sin")
_BINARY = ("arith.addf", "arith.subf", "arith.mulf", "arith.maximumf", "arith.minimumf")
_INTEGER = ("arith.addi", "arith.subi", "arith.muli", "arith.maxsi", "arith.minui", "arith.xori")
_KEEP_EXACT = ("math.absf", "arith.negf", "arith.maximumf", "arith.minimumf")


@dataclass
class ArrayProgram:
    seed: int
    text: str
    #: The axes and the element type of each buffer. The scalars %k, %flag and %scale follow them.
    buffers: list[tuple[str, str]]
    #: The extent of each axis.
    sizes: dict[str, int]

    def arguments(self):
        rng = np.random.default_rng(self.seed)
        values = []
        for axes, element in self.buffers:
            shape, dtype = [self.sizes[axis] for axis in axes], dtype_of(parse_type(element))
            data = rng.standard_normal(shape) if is_float(dtype) else rng.integers(-99, 99, shape)
            values.append(np.asarray(data).astype(dtype))
        return [*values, int(rng.integers(0, 4)), int(rng.integers(0, 2)), 0.75]

    def assert_close(self, got, wanted):
        for (_, element), have, want in zip(self.buffers, got, wanted, strict=False):
            if is_float(want.dtype):
                used = [each for each in ("bf16", "xf16") if each in self.text]
                tolerance = {"bf16": 6e-2, "xf16": 8e-3}[used[0]] if used else 2e-4
                have, want = have.astype(np.float64), want.astype(np.float64)
                np.testing.assert_allclose(have, want, tolerance, tolerance, err_msg=self.text)
            else:
                np.testing.assert_array_equal(have, want, f"{element}\n{self.text}")


class _Tensor(NamedTuple):
    name: str
    #: One letter for each axis.
    axes: str
    element: str = "f32"
    #: Whether every compilation gives the same bits.
    exact: bool = False


def array_program(
    seed,
    *,
    sizes=(1, 2, 3, 5, 8, 17, 24, 37),
    one_domain=None,
    floats=("f32", "f32", "f16", "bf16"),
    integers=True,
    control_flow=True,
    unary=_UNARY,
    steps=7,
    max_elements=6000,
):
    """`one_domain` makes every reduction and every output share a domain. By default, half do."""
    rng = random.Random(seed)
    axes = "abc"[: rng.choice((1, 2, 2, 2, 3, 3))]
    extents = {axis: rng.choice(sizes) for axis in axes}
    while np.prod(list(extents.values())) > max_elements:
        extents[rng.choice(axes)] = rng.choice((1, 2, 3, 5))
    one_domain = rng.random() < 0.5 if one_domain is None else one_domain
    writer = _Writer(rng, extents, one_domain, rng.choice(floats), unary)
    moves = [writer.map, writer.combine, writer.combine, writer.reduce, writer.reduce, writer.mask]
    moves += [writer.softmax, writer.standardise, writer.read, writer.write]
    moves += [writer.count] * integers + [writer.branch, writer.loop] * control_flow
    moves += [] if one_domain else [writer.cross]
    writer.moves = moves
    for _ in range(steps):
        rng.choice(moves)()
    writer.write(writer.pool[-1])
    writer.write()
    return ArrayProgram(seed, writer.text(), writer.buffers, extents)


class _Writer:
    def __init__(self, rng, sizes, one_domain, stored, unary):
        self.rng, self.sizes, self.stored, self.unary = rng, sizes, stored, unary
        self.full = "".join(sizes)
        self.axis = rng.choice(self.full) if one_domain else None
        self.static = {axis for axis in sizes if rng.random() < 0.3}
        self.is_square = len(sizes) > 1 and not one_domain and rng.random() < 0.3
        if self.is_square:
            sizes["b"] = sizes["a"] = min(sizes["a"], sizes["b"])
        self.lines, self.buffers, self.pool, self.moves = [], [], [], []
        self.depth = self.counter = 0
        self.read(self.full)
        self.like = self.pool[0]

    def text(self):
        buffers = [f"%m{n}: {self.type(*each, 'memref')}" for n, each in enumerate(self.buffers)]
        constants = [f"%c{n} = arith.constant {n} : index" for n in range(3)]
        body = "".join(f"  {line}\n" for line in [*constants, *self.lines, "return"])
        arguments = ", ".join([*buffers, "%k: index", "%flag: i1", "%scale: f32"])
        return f"func.func @random({arguments}) {{\n{body}}}\n"

    def type(self, axes, element="f32", kind="tensor"):
        extents = "".join(f"{self.sizes[axis] if axis in self.static else '?'}x" for axis in axes)
        return f"{kind}<{extents}{element}>"

    def of(self, value):
        return self.type(value.axes, value.element)

    def fresh(self):
        self.counter += 1
        return f"%v{self.counter}"

    def line(self, text):
        self.lines.append("  " * self.depth + text)

    def emit(self, text, axes="", element="f32", exact=False):
        value = _Tensor(self.fresh(), axes, element, exact)
        self.line(f"{value.name} = {text}")
        return value

    def pick(self, accepts=lambda value: True):
        fitting = [value for value in self.pool if accepts(value)]
        return self.rng.choice(fitting[-3:] if self.rng.random() < 0.7 else fitting)

    # Single ops.

    def apply(self, op, *values):
        first, exact = values[0], op in _KEEP_EXACT and all(each.exact for each in values)
        names = ", ".join(each.name for each in values)
        return self.emit(f"{op} {names} : {self.of(first)}", first.axes, first.element, exact)

    def cast(self, op, value, element):
        text = f"{op} {value.name} : {self.of(value)} to {self.type(value.axes, element)}"
        return self.emit(text, value.axes, element, value.exact)

    def spread(self, value, like):
        if value.axes == like.axes:
            return value
        added = [n for n, axis in enumerate(like.axes) if axis not in value.axes]
        types = f"{self.of(value)}, {self.of(like)} -> {self.type(like.axes, value.element)}"
        text = f"array.broadcast {value.name}, {like.name} {{axes = {added}}} : {types}"
        return self.emit(text, like.axes, value.element, value.exact)

    def splat(self, scalar, like):
        if not isinstance(scalar, str):
            scalar = self.emit(f"arith.constant {scalar} : f32").name
        types = f"f32, {self.of(like)} -> {self.type(like.axes)}"
        return self.emit(f"array.broadcast {scalar}, {like.name} : {types}", like.axes, exact=True)

    def fold(self, kind, value, axis):
        position, axes = value.axes.index(axis), value.axes.replace(axis, "")
        position -= self.rng.choice((0, len(value.axes)))
        types = f"{self.of(value)} -> {self.type(axes, value.element)}"
        text = f"array.{kind} {value.name} {{axis = {position}}} : {types}"
        return self.emit(text, axes, value.element, value.exact and kind != "sum")

    def mean(self, value, axis):
        extent = self.emit(
            f"tensor.dim {value.name}, %c{value.axes.index(axis)} : {self.of(value)}"
        )
        whole = self.emit(f"arith.index_cast {extent.name} : index to i32")
        size = self.emit(f"arith.sitofp {whole.name} : i32 to f32")
        total = self.fold("sum", value, axis)
        return self.apply("arith.divf", total, self.splat(size.name, total))

    def bounded(self, value):
        clipped = self.apply("arith.minimumf", value, self.splat(3.0, value))
        return self.apply("arith.maximumf", clipped, self.splat(-3.0, value))

    def reducible(self):
        if self.axis:
            return self.pick(lambda value: value.axes == self.full), self.axis
        value = self.pick(lambda value: value.axes)
        return value, self.rng.choice(value.axes)

    def aligned(self, first, second):
        axes = {*first.axes, *second.axes}
        like = next((each for each in (first, second) if {*each.axes} == axes), self.like)
        return self.spread(first, like), self.spread(second, like)

    # Moves. Each may add to the pool of f32 values.

    def read(self, axes=None):
        floats = [n for n, (_, element) in enumerate(self.buffers) if "f" in element]
        if axes is None and not self.axis and self.rng.random() < 0.5:
            number = self.rng.choice(floats)
        else:
            axes = axes or "".join(axis for axis in self.full if self.rng.random() < 0.6)
            self.buffers.append((axes, self.rng.choice((self.stored, self.stored, "f32"))))
            number = len(self.buffers) - 1
        axes, element = self.buffers[number]
        types = f"{self.type(axes, element, 'memref')} -> {self.type(axes, element)}"
        # Only the first load is sure to come before every store.
        value = self.emit(f"mem.load %m{number} : {types}", axes, element, exact=not self.pool)
        self.pool.append(value if element == "f32" else self.cast("arith.extf", value, "f32"))

    def write(self, value=None):
        value = value or self.pick()
        if self.axis and value.axes not in (self.full, self.full.replace(self.axis, "")):
            value = self.spread(value, self.like)
        if value.element == "f32" and self.stored != "f32" and self.rng.random() < 0.6:
            value = self.cast("arith.truncf", value, self.stored)
        kind = value.axes, value.element
        is_reusable = kind in self.buffers and self.rng.random() < 0.4
        number = self.buffers.index(kind) if is_reusable else len(self.buffers)
        self.buffers += [] if is_reusable else [kind]
        op = "mem.atomic_add" if value.element != "i8" and self.rng.random() < 0.25 else "mem.store"
        self.line(f"{op} {value.name}, %m{number} : {self.of(value)}, {self.type(*kind, 'memref')}")

    def map(self):
        value = self.pick()
        if self.rng.random() < 0.3:
            self.pool.append(self.apply("arith.mulf", value, self.splat("%scale", value)))
        else:
            self.pool.append(self.apply(self.rng.choice(self.unary), value))

    def combine(self):
        operands = self.aligned(self.pick(), self.pick())
        self.pool.append(self.bounded(self.apply(self.rng.choice(_BINARY), *operands)))

    def reduce(self):
        (value, axis), kind = self.reducible(), self.rng.choice(("mean", "max", "min"))
        self.pool.append(self.mean(value, axis) if kind == "mean" else self.fold(kind, value, axis))

    def softmax(self):
        value, axis = self.reducible()
        shifted = self.apply("arith.subf", value, self.spread(self.fold("max", value, axis), value))
        exp = self.apply("math.exp", shifted)
        total = self.fold("sum", exp, axis)
        self.pool.append(self.apply("arith.divf", exp, self.spread(total, value)))

    def standardise(self):
        value, axis = self.reducible()
        centred = self.apply("arith.subf", value, self.spread(self.mean(value, axis), value))
        variance = self.mean(self.apply("arith.mulf", centred, centred), axis)
        scale = self.apply(
            "math.rsqrt", self.apply("arith.addf", variance, self.splat(0.5, variance))
        )
        self.pool.append(self.apply("arith.mulf", centred, self.spread(scale, value)))

    def iota(self, like):
        types = f"{self.of(like)} -> {self.type(like.axes, 'i32')}"
        text = f"array.iota {like.name} {{axis = {self.rng.randrange(len(like.axes))}}} : {types}"
        return self.emit(text, like.axes, "i32", exact=True)

    def mask(self):
        value = self.pick(lambda each: each.axes)
        if value.exact and self.rng.random() < 0.5:
            test = (
                f"arith.cmpf olt, {value.name}, {self.splat(0.25, value).name} : {self.of(value)}"
            )
        else:
            first, second = self.iota(value), self.iota(value)
            test = f"arith.cmpi sle, {first.name}, {second.name} : {self.of(first)}"
        condition = self.emit(test, value.axes, "i1")
        names = f"{condition.name}, {value.name}, {self.splat(-2.0, value).name}"
        text = f"arith.select {names} : {self.of(condition)}, {self.of(value)}"
        self.pool.append(self.emit(text, value.axes, exact=value.exact))

    def count(self):
        """An integer computation, which wraps and must come out exactly."""
        element = self.rng.choice(("i8", "i32", "i64"))
        self.buffers.append((self.full, element))
        types = f"{self.type(self.full, element, 'memref')} -> {self.type(self.full, element)}"
        value = self.emit(f"mem.load %m{len(self.buffers) - 1} : {types}", self.full, element)
        index = self.iota(self.like)
        if element != "i32":
            index = self.cast("arith.trunci" if element == "i8" else "arith.extsi", index, element)
        value = self.apply(self.rng.choice(_INTEGER), value, index)
        axis = self.axis or self.rng.choice(self.full)
        total = self.fold(self.rng.choice(("sum", "max", "min")), value, axis)
        if self.rng.random() < 0.5:
            total = self.apply(self.rng.choice(_INTEGER), value, self.spread(total, value))
        self.write(total)

    def cross(self):
        """Uses a value that lies along one axis along another of the same extent."""
        fitting = [value for value in self.pool if value.axes == "a"]
        if self.is_square and fitting and ("a" in self.static) == ("b" in self.static):
            self.pool.append(self.rng.choice(fitting)._replace(axes="b"))
        self.combine()

    def region(self, wanted, carried=()):
        """The ops of a region, which yields values of the shapes of `wanted`."""
        outer = self.pool
        self.pool, self.depth = [*outer, *carried], self.depth + 1
        simple = [move for move in self.moves if move not in (self.branch, self.loop)]
        for _ in range(self.rng.randint(1, 2)):
            self.rng.choice(self.moves if self.depth < 2 else simple)()
        values = [
            self.bounded(self.spread(self.pick(lambda value: {*value.axes} <= {*each.axes}), each))  # noqa: B023
            for each in wanted
        ]
        self.line(
            f"scf.yield {', '.join(v.name for v in values)} : {', '.join(map(self.of, values))}"
        )
        self.pool, self.depth = outer, self.depth - 1

    def results(self, wanted):
        return [_Tensor(self.fresh(), each.axes) for each in wanted]

    def branch(self):
        wanted = [self.pick() for _ in range(self.rng.randint(1, 2))]
        results, types = self.results(wanted), ", ".join(map(self.of, wanted))
        self.line(f"{', '.join(each.name for each in results)} = scf.if %flag -> ({types}) {{")
        self.region(wanted)
        self.line("} else {")
        self.region(wanted)
        self.line("}")
        self.pool += results

    def loop(self):
        inits = [self.pick() for _ in range(self.rng.randint(1, 2))]
        results, carried = self.results(inits), self.results(inits)
        pairs = ", ".join(f"{a.name} = {b.name}" for a, b in zip(carried, inits, strict=True))
        self.line(
            f"{', '.join(each.name for each in results)} = scf.for {self.fresh()} = %c0 to %k step %c1 "
            f"iter_args({pairs}) -> ({', '.join(map(self.of, inits))}) {{"
        )
        self.region(inits, carried)
        self.line("}")
        self.pool += results
