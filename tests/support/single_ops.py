"""Kernels that hold one tile op, with its operands laid out in the ways that lowerings get wrong.

Each buffer is loaded whole before the op and stored whole after it. So a result that is wrong, a
source that is changed and a neighbour that is overwritten all show in the arguments.
"""

import re
from dataclasses import dataclass

import numpy as np

from tilec.ir.types import parse_shape, parse_type
from tilec.sim.dtypes import dtype_of, is_float

#: `whole`: each operand is a buffer. `inner`: a region with neighbours on all sides. `mixed`: only
#: the sources are. `in place`: the result is the first source of its type. `shifted`: it overlaps
#: that source, one block further on. There is also `crowded`, which is random.
LAYOUTS = ("whole", "inner", "mixed", "in place", "shifted")
TYPES = "f16 bf16 f32 f64 f8E4M3FN f8E5M2 i8 ui8 i16 ui16 i32 ui32 i64 ui64".split()


@dataclass(frozen=True)
class Case:
    """`ins` are types such as `8x100xf32`, scalars such as `2.5 : f32`, or `? : f32` for a scalar
    argument. A type may end in `:KIND`, which names a function in `DATA`."""

    op: str
    ins: tuple[str, ...]
    out: str
    attrs: str = ""

    def __str__(self):
        return f"{self.op}({', '.join(self.ins)}) -> {self.out} {self.attrs}".strip()

    def layouts(self):
        can_alias = self.out in (each.partition(":")[0] for each in self.ins)
        return LAYOUTS if can_alias else LAYOUTS[:3]


def _numbers(rng, shape, dtype):
    if is_float(dtype):
        return rng.integers(-24, 25, shape) / 4
    return rng.integers(max(np.iinfo(dtype).min, -100), 100, shape)


def _extremes(rng, shape, dtype):
    if is_float(dtype):
        return rng.choice([0.5, 1.5, -2.5, 127.5, -300.25, 1 / 3, 65000.0, -0.0, 1e-3], shape)
    facts = np.iinfo(dtype)
    return rng.choice(np.array([facts.min, facts.max, 0, 1, facts.max // 3], dtype), shape)


def _pairs(rng, shape, dtype):
    return np.sort(rng.integers(-9, 9, shape[-1] // 2))[::-1].repeat(2) + np.tile(
        [0, 0.5], shape[-1] // 2
    )


DATA = {
    "": _numbers,
    "positive": lambda rng, shape, dtype: (
        rng.integers(1, 40, shape) / (4 if is_float(dtype) else 1)
    ),
    "small": lambda rng, shape, dtype: rng.integers(-2, 4, shape),
    "near_one": lambda rng, shape, dtype: rng.choice([0.5, -1, 1, 2, 0.75], shape),
    "extremes": _extremes,
    "pairs": _pairs,
    "bits": lambda rng, shape, dtype: rng.integers(0, 256, (*shape, dtype.itemsize), "u1").view(
        dtype
    )[..., 0],
    "special": lambda rng, shape, dtype: rng.choice([np.nan, np.inf, 2.5, 0], shape),
}


def _data(rng, kind, shape, dtype):
    """`4*60` stands for multiples of 4 below 240."""
    if multiples := re.fullmatch(r"(\d+)\*(\d+)", kind):
        return int(multiples[1]) * rng.integers(0, int(multiples[2]), shape)
    return DATA[kind](rng, shape, dtype)


class Kernel:
    def __init__(self, case, layout, name="kernel", seed=0):
        self.rng, self.name = np.random.default_rng(seed), name
        self.parameters, self.arguments, self.before, self.after = [], [], [], []
        specs = [*case.ins, case.out]
        operands = {n: self._scalar(spec) for n, spec in enumerate(specs) if " : " in spec}
        buffers = {n: spec for n, spec in enumerate(specs) if n not in operands}
        operands |= self._crowd(buffers) if layout == "crowded" else self._lay_out(buffers, layout)
        *ins, out = (operands[n] for n in range(len(specs)))
        names, types = (", ".join(column) for column in zip(*ins, strict=True))
        attrs = case.attrs and f"{{{case.attrs}}}"
        self.op = f"tile.{case.op} ins({names} : {types}) outs({' : '.join(out)}) {attrs}"

    def __str__(self):
        body = "\n  ".join([*self.before, self.op, *self.after, "return"])
        return f"func.func @{self.name}({', '.join(self.parameters)}) {{\n  {body}\n}}\n"

    def _scalar(self, spec):
        name, (number, type) = f"%s{len(self.before)}_{len(self.parameters)}", spec.split(" : ")
        if number == "?":
            self.parameters.append(f"{name}: {type}")
            self.arguments.append(4)
        else:
            self.before.append(f"{name} = arith.constant {spec}")
        return name, type

    def _lay_out(self, specs, layout):
        *sources, out = specs
        alike = (n for n in sources if specs[n].partition(":")[0] == specs[out])
        alias, operands = next(alike, None) if layout in LAYOUTS[3:] else None, {}
        for n, spec in specs.items():
            shape, element = _parsed(spec)
            lanes = 32 // element.size
            outer = (*(extent + 2 for extent in shape[:-1]), shape[-1] + 2 * lanes)
            edge, inside = ((*[1] * len(shape[:-1]), column) for column in (0, lanes))
            if n == alias and layout == "shifted":
                operands[n], operands[out] = self._buffer(outer, (spec, edge), (specs[out], inside))
            elif n == out and alias is not None:
                operands.setdefault(out, operands[alias])
            elif layout == "inner" or (layout == "mixed" and n != out):
                (operands[n],) = self._buffer(outer, (spec, inside))
            else:
                (operands[n],) = self._buffer(shape, (spec, (0,) * len(shape)))
        return operands

    def _crowd(self, specs):
        """The operands of each element type are regions of one buffer, and may overlap anyhow."""
        operands, draw = {}, self.rng.integers
        for element in dict.fromkeys(_parsed(spec)[1] for spec in specs.values()):
            shapes = {
                n: (1, *_parsed(s)[0])[-2:] for n, s in specs.items() if _parsed(s)[1] is element
            }
            lanes = 32 // element.size
            rows, cols = np.max(list(shapes.values()), 0) + draw(2, size=2) * draw([4, 3 * lanes])
            regions = [
                (
                    specs[n],
                    (int(draw(rows - height + 1)), int(draw(cols - width + 1)) // lanes * lanes),
                )
                for n, (height, width) in shapes.items()
            ]
            operands |= zip(shapes, self._buffer((int(rows), int(cols)), *regions), strict=True)
        return operands

    def _buffer(self, outer, *regions):
        """Makes a buffer, and returns its regions. Each is given as its type and its origin."""
        element, name = _parsed(regions[0][0])[1], f"%b{len(self.parameters)}"
        dims, zeros = "x".join(map(str, outer)), ", ".join("0" * len(outer))
        memref, whole = f"memref<{dims}x{element}>", f"!tile.buf<{dims}x{element}, ub>"
        array = _numbers(self.rng, outer, dtype_of(element)).astype(dtype_of(element))
        self.parameters.append(f"{name}_gm: {memref}")
        self.arguments.append(array)
        self.before.append(f"{name} = tile.alloc : {whole}")
        self.before.append(f"tile.load {name}_gm[{zeros}], {name} : {memref}, {whole}")
        self.after.append(f"tile.store {name}, {name}_gm[{zeros}] : {whole}, {memref}")
        operands = []
        for spec, origin in reversed(regions):
            (text, _, kind), shape = spec.partition(":"), _parsed(spec)[0]
            extents = (1, *shape)[-len(outer) :]
            window = tuple(slice(at, at + n) for at, n in zip(origin, extents, strict=True))
            array[window] = _data(self.rng, kind, shape, array.dtype)
            part, type = f"{name}_{len(operands)}", f"!tile.buf<{text}, ub>"
            if shape != outer:
                self.before.append(f"{part} = tile.slice {name}{list(origin)} : {whole} -> {type}")
            operands.insert(0, (part if shape != outer else name, type))
        return operands


def _parsed(spec):
    return parse_shape(spec.partition(":")[0])


def cases(type):
    """Each form of each op. Integers have random bits, so no route through a float can pass."""
    is_integer, size = "f" not in type, parse_type(type).size
    kind = ":bits" if is_integer else ":positive"
    out, mask = f"3x37x{type}", "3x5xui8"
    data, scalar = out + kind, f"{'101' if is_integer else '2.5'} : {type}"
    for op in "copy neg abs relu exp log sqrt rsqrt sigmoid sin cos round".split():
        yield Case(op, (data,), out)
    for op in "add sub mul div max min pow bitwise_and bitwise_or bitwise_xor".split():
        yield Case(op, (data, data), out)
    for op in "add sub mul div max min clamp_max clamp_min".split():
        yield Case(op, (data, scalar), out)
    yield Case("sub", (data, f"? : {type}"), out)
    yield Case(
        "clamp", (data, f"{'1' if is_integer else '1.0'} : {type}", scalar), out, "count = 80"
    )
    yield from (Case("fill", (value,), out) for value in (scalar, f"? : {type}"))
    yield Case("iota", (scalar,), f"300x{type}")
    for predicate, rhs in ("lt", data), ("ne", data), ("ge", scalar):
        yield Case("compare", (data, rhs), mask, f'predicate = "{predicate}"')
    yield from (Case("select", (mask, data, rhs), out) for rhs in (data, scalar))
    for axis, count in enumerate((37, 3)):
        line = f"{count}x{type}"
        for op, clear in ("sum", "true"), ("max", "false"), ("min", "true"):
            yield Case(f"reduce_{op}", (data,), line, f"axis = {axis}, clear = {clear}")
        yield Case("broadcast", (line + kind,), out, f"axis = {axis}")
        for op in ("add", "sub", "mul", "div")[axis::2]:
            yield Case(f"broadcast_{op}", (data, line + kind), out, f"axis = {axis}")
    yield from (Case("broadcast", (f"{shape}x{type}{kind}",), out) for shape in ("3x1", "1"))
    for op in ("shift_left", "shift_right") * is_integer:
        yield from (Case(op, (data, rhs), out) for rhs in (f"3 : {type}", f"{out}:1*{8 * size}"))
    yield Case("transpose", (data,), f"37x3x{type}")
    small = out + (":bits" if is_integer else ":near_one")
    for axis, count in enumerate((37, 3)):
        for op, reverse in ("sum", axis), ("prod", axis), ("max", 1 - axis), ("min", axis):
            flag = str(bool(reverse)).lower()
            yield Case(f"cum{op}", (small,), out, f"axis = {axis}, reverse = {flag}")
        yield Case("reduce_prod", (small,), f"{count}x{type}", f"axis = {axis}")
        for op in "argmax", "argmin":
            yield Case(
                op,
                (out + (":small" if is_integer else ":special"),),
                f"{count}xi32",
                f"axis = {axis}",
            )
    yield Case("topk", (f"3x40x{type}",), f"3x12x{type}", "k = 5")
    yield Case("sort", (f"40x{type}",), f"80x{type}")
    yield Case("topk", (f"40x{type}",), f"10x{type}", "k = 5")
    yield Case("merge_sort", (f"16x{type}:pairs",) * 2, f"32x{type}")
    yield Case("gather", (data, f"3x37xui32:{size}*100"), out, f"base = {size}")
    yield Case("gather_mask", (data, "3x37xui32:1*111"), out)
    yield Case("gather_mask", (data,), f"56x{type}", 'pattern = "P0101"')
    source = out + (":bits" if is_integer else ":extremes")
    for result in TYPES:
        yield Case("cast", (source,), f"3x37x{result}")
        yield Case("cast", (source,), f"3x37x{result}", 'rounding = "floor"')
