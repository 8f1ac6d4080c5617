"""Seeded tile programs with matrix products. Their data are small integers, so every sum is exact."""

import random
from typing import NamedTuple

import numpy as np
from ml_dtypes import bfloat16

_DTYPES = {"f16": np.float16, "bf16": bfloat16, "f32": np.float32, "i8": np.int8, "i32": np.int32}


class Program(NamedTuple):
    text: str
    arguments: list
    #: The last argument afterwards, if the generator knows it.
    expected: np.ndarray | None = None


class _Writer:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.types, self.arrays, self.lines = {}, {}, []

    def memref(self, name, shape, element, is_dynamic=False):
        extents = "x".join("?" if is_dynamic else str(each) for each in shape)
        self.types[name] = f"memref<{extents}x{element}>"
        self.arrays[name] = self.numbers.integers(-2, 3, shape).astype(_DTYPES[element])
        return self.arrays[name].astype(np.float64)

    def alloc(self, name, shape, element, space="ub"):
        self.types[name] = f"!tile.buf<{'x'.join(map(str, shape))}x{element}, {space}>"
        self.lines.append(f"{name} = tile.alloc : {self.types[name]}")
        return name

    def constant(self, name, number, type):
        self.types[name] = type
        self.lines.append(f"{name} = arith.constant {number} : {type}")

    def _typed(self, *names):
        return f"{', '.join(names)} : {', '.join(self.types[each] for each in names)}"

    def op(self, name, ins, out, tail=""):
        self.lines.append(f"tile.{name} ins({self._typed(*ins)}) outs({self._typed(out)}) {tail}")

    def load(self, memref, at, buffer):
        types = f"{self.types[memref]}, {self.types[buffer]}"
        self.lines.append(f"tile.load {memref}[{at}], {buffer} : {types}")

    def store(self, buffer, memref, at, attrs="", verb="store"):
        types = f"{self.types[buffer]}, {self.types[memref]}"
        self.lines.append(f"tile.{verb} {buffer}, {memref}[{at}] {attrs} : {types}")

    def program(self, expected=None):
        arguments = ", ".join(f"{name}: {self.types[name]}" for name in self.arrays)
        body = "".join(f"  {line}\n" for line in self.lines)
        text = f"func.func @kernel({arguments}) {{\n{body}  return\n}}\n"
        return Program(text, list(self.arrays.values()), expected)


def _flags(**flags):
    return "{" + ", ".join(name for name, is_set in flags.items() if is_set) + "}"


def product_program(seed):
    """One product of any size and form, from memrefs that may end inside its tiles."""
    out = _Writer(seed)
    pick, chance = out.random.choice, lambda share: out.random.random() < share
    element = pick(["f16", "bf16", "f32", "i8"])
    total = "i32" if element == "i8" else "f32"
    m, n, k = (pick([1, 16, 32, 64, *(out.random.randint(2, 90) for _ in range(4))]) for _ in "mnk")
    m, n, k = pick([(m, n, k)] * 5 + [(m, n, 333), (m, 300, k), (150, n, k)])
    turned = {"%a": chance(0.4), "%b": chance(0.5)}
    in_ub = {name: chance(0.2) for name in ("%a", "%b", "%c")}
    is_dynamic, trips = chance(0.3), pick([1, 1, 2, 3])
    cut = (lambda size: max(size - pick([0, 1, 17]), 1)) if chance(0.5) else int
    rows, cols, depth = cut(m), cut(n), cut(k * trips)
    expected = 1
    for name, shape in ("%a", (rows, depth)), ("%b", (depth, cols)):
        values = out.memref(name, shape[:: -1 if turned[name] else 1], element, is_dynamic)
        expected = np.dot(expected, values.T if turned[name] else values)
    operands = ["%a1", "%b1"]
    if chance(0.4) and not (in_ub["%c"] and trips > 1):
        expected += out.memref("%bias", (cols,), total, is_dynamic)
        operands.append(out.alloc("%bias1", (n,), total, "l1"))
        out.load("%bias", "0", "%bias1")
    is_plain = in_ub["%c"] or element == "i8"
    stored = total if is_plain else pick(["f32", "f16", "bf16"])
    before = out.memref("%c", (rows, cols), stored, is_dynamic)
    out.alloc("%sums", (m, n), total, "ub" if in_ub["%c"] else "l0c")
    for name, number in ("%c0", 0), ("%step", k), ("%end", k * trips):
        out.constant(name, number, "index")
    out.lines.append("scf.for %k = %c0 to %end step %step {")
    for name, shape, at in ("%a", (m, k), ("0", "%k")), ("%b", (k, n), ("%k", "0")):
        order = slice(None, None, -1 if turned[name] else 1)
        out.alloc(f"{name}1", shape[order], element, "ub" if in_ub[name] else "l1")
        out.load(name, ", ".join(at[order]), f"{name}1")
        if in_ub[name]:
            zero = "0" if element == "i8" else "0.0"
            out.lines[-1] = out.lines[-1].replace(" : ", f" {{pad = {zero}}} : ")
    out.lines.append("%adds = arith.cmpi sgt, %k, %c0 : index")
    flags = _flags(transpose_a=turned["%a"], transpose_b=turned["%b"])
    out.op("matmul", operands, "%sums", "accumulate(%adds) " * (trips > 1) + flags)
    out.lines.append("}")
    relu, is_atomic = not in_ub["%c"] and chance(0.3), stored == total and chance(0.2)
    out.store("%sums", "%c", "0, 0", _flags(relu=relu), "atomic_add" if is_atomic else "store")
    expected = (np.maximum(expected, 0) if relu else expected) + before * is_atomic
    return out.program(expected.astype(_DTYPES[stored]))


class _Mixed(_Writer):
    """Each statement keeps every buffer defined, and within -3 to 3."""

    def __init__(self, seed):
        super().__init__(seed)
        pick = self.random.choice
        self.rows, self.cols = pick([2, 7, 16, 24, 32, 40, 64]), pick([8, 16, 21, 32, 48])
        self.tiles, self.depth, self.count = ["%t0", "%t1", "%t2"], 0, 0
        self.row = "%c0"
        shape = self.rows, self.cols
        self.memref("%w", (self.cols, self.cols), "f16")
        self.memref("%x", (4 * self.rows - 1, self.cols), "f32")
        self.memref("%shared", (4 * self.rows, self.cols), "f16")
        self.memref("%y", (4 * self.rows - 1, self.cols), "f32")
        for number in 0, 1, 2, 3, 4:
            self.constant(f"%c{number}", number, "index")
        self.constant("%height", self.rows, "index")
        self.constant("%most", "3.0", "f32")
        self.constant("%least", "-3.0", "f32")
        self.alloc("%half", shape, "f16")
        self.alloc("%each", (self.rows,), "f32")
        self.alloc("%across", (self.cols,), "f32")
        self.alloc("%left", shape, "f16", "l1")
        self.alloc("%right", (self.cols, self.cols), "f16", "l1")
        self.alloc("%sums", shape, "f32", "l0c")
        self.load("%w", "0, 0", "%right")
        for number, name in enumerate(self.tiles):
            self.load("%x", f"{number}, 0", self.alloc(name, shape, "f32"))
        self.from_memory()
        self.statements(self.random.randint(3, 7))
        for number, name in enumerate(self.tiles):
            self.store(name, "%y", f"{number * self.rows}, 0", verb="atomic_add")

    def tile(self):
        return self.random.choice(self.tiles)

    def bounded(self, name):
        self.op("min", [name, "%most"], name)
        self.op("max", [name, "%least"], name)

    def statements(self, count):
        kinds = [self.vectors] * 3 + [self.from_vectors] * 4 + [self.to_vectors] * 2
        kinds += [self.from_memory, self.to_memory, self.by_rows] * 2 + [self.by_columns]
        kinds += [self.loop] * (5 if self.depth == 0 else self.depth < 2) + [self.branch]
        for _ in range(count):
            self.random.choice(kinds[: len(kinds) - (self.depth > 2)])()

    def vectors(self):
        result = self.tile()
        self.op(self.random.choice(["add", "sub", "mul"]), [self.tile(), self.tile()], result)
        self.bounded(result)

    def by_rows(self, axis=1):
        line, result = "%each" if axis else "%across", self.tile()
        self.op("reduce_max", [self.tile()], line, f"{{axis = {axis}}}")
        self.op("broadcast_sub", [self.tile(), line], result, f"{{axis = {axis}}}")
        self.bounded(result)

    def by_columns(self):
        self.by_rows(axis=0)

    def multiply(self, left):
        flags = _flags(transpose_b=self.random.random() < 0.5)
        self.op("matmul", [left, "%right"], "%sums", flags)
        if self.random.random() < 0.2:
            self.op("matmul", [left, "%right"], "%sums", "{accumulate}")
        if self.random.random() < 0.7:
            self.to_vectors()

    def from_vectors(self):
        self.op("cast", [self.tile()], "%half")
        self.multiply("%half")

    def from_memory(self):
        self.load("%shared", f"{self.row}, 0", "%left")
        self.multiply("%left")

    def to_vectors(self):
        self.op("copy", ["%sums"], result := self.tile())
        self.bounded(result)

    def to_memory(self):
        if self.random.random() < 0.3:
            self.store("%sums", "%y", f"{self.row}, 0")
        elif self.random.random() < 0.5:
            self.store(self.tile(), "%y", f"{self.row}, 0")
        else:
            self.op("cast", [self.tile()], "%half")
            self.store("%half", "%shared", f"{self.row}, 0")

    def _inside(self, head, first, row):
        self.lines += [head, *first]
        outer, self.row, self.depth = self.row, row, self.depth + 1
        self.statements(self.random.randint(2, 4))
        self.row, self.depth = outer, self.depth - 1
        self.lines.append("}")

    def loop(self):
        self.count += 1
        name, trips = f"%i{self.count}", self.random.choice([0, 1, 2, 3, 4, 4])
        row = f"{name}_row = arith.muli {name}, %height : index"
        self._inside(f"scf.for {name} = %c0 to %c{trips} step %c1 {{", [row], f"{name}_row")

    def branch(self):
        self.count += 1
        self.lines.append(f"%if{self.count} = arith.cmpi ne, {self.row}, %height : index")
        self._inside(f"scf.if %if{self.count} {{", [], self.row)


def mixed_program(seed):
    """Products, vector ops and traffic through global memory, in loops and branches."""
    return _Mixed(seed).program()


def array_program(seed):
    """An `array.matmul` of factors that may be computed or moved, with any kind of epilogue."""
    out = _Writer(seed)
    pick, chance = out.random.choice, lambda share: out.random.random() < share
    element = pick(["f16", "bf16", "f32", "i8"])
    total, suffix = ("i32", "i") if element == "i8" else ("f32", "f")
    m, n, k = (pick([1, 16, *(out.random.randint(2, 70) for _ in range(4))]) for _ in "mnk")
    m, n, k = pick([(m, n, k)] * 5 + [(m, n, 300), (m, 270, k), (140, n, k), (m, n, 0)])
    batch, is_dynamic = pick([(), (), (2,), (2, 2)]), k == 0 or chance(0.4)

    def tensor(shape, element=total):
        return f"tensor<{''.join('?x' if is_dynamic else f'{n}x' for n in shape)}{element}>"

    def value(text, type):
        out.lines.append(f"%v{len(out.lines)} = {text} {type}")
        return f"%v{len(out.lines) - 1}"

    def load(name, shape, element=total):
        out.memref(name, shape, element, is_dynamic)
        return value(f"mem.load {name} : {out.types[name]} ->", tensor(shape, element))

    factors, types, flags = [], [], {"transpose_a": chance(0.3), "transpose_b": chance(0.5)}
    for name, shape, is_turned in zip(("%a", "%b"), ((m, k), (k, n)), flags.values(), strict=True):
        shape = (*batch * (name == "%a" or chance(0.6)), *shape[:: -1 if is_turned else 1])
        types.append(type := tensor(shape, element))
        if chance(0.25):
            order = pick(
                [[*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]] * 2
                + [[1, 0, *range(2, len(shape))]]
            )
            stored = tuple(shape[axis] for axis in order)
            moved = f"{load(name, stored, element)} {{permutation = {order}}}"
            factor = value(f"array.transpose {moved} : {tensor(stored, element)} ->", type)
        else:
            factor = load(name, shape, element)
        factors.append(
            value(f"arith.add{suffix} {factor}, {factor} :", type) if chance(0.2) else factor
        )
    shape = (*batch, m, n)
    operands = f"{', '.join(factors)} {_flags(**flags)} : {', '.join(types)}"
    result = value(f"array.matmul {operands} ->", type := tensor(shape))
    for number in range(pick([0, 1, 1, 2, 3])):
        kind, axis = pick(["whole", "line", "line", "own"]), len(shape) - pick([1, 1, 2])
        other = load(f"%e{number}", shape) if kind == "whole" else result
        if kind == "line":
            line, axes = load(f"%e{number}", (shape[axis],)), [*range(len(shape))]
            axes.remove(axis)
            spread = f"{line}, {result} {{axes = {axes}}} : {tensor((shape[axis],))}, {type}"
            other = value(f"array.broadcast {spread} ->", type)
        result = value(f"arith.{pick(['add', 'add', 'sub'])}{suffix} {result}, {other} :", type)
    if chance(0.2):
        shape = shape[:-1]
        result = value(f"array.sum {result} {{axis = {len(shape)}}} : {type} ->", tensor(shape))
    out.memref("%y", shape, total, is_dynamic)
    verb = pick(["store"] * 5 + ["atomic_add"])
    out.lines.append(f"mem.{verb} {result}, %y : {tensor(shape)}, {out.types['%y']}")
    return out.program()
