"""Kernels that hold one tile op, with its operands laid out in the ways that lowerings get wrong.

Each buffer is loaded whole before the op and stored whole after it. So a result that is wrong, a
source that is changed and a neighbour that is overwritten all show in the arguments.
"""

import re
from dataclasses import dataclass

import numpy as np

from tilec.ir.types import parse_shape
from tilec.sim.dtypes import dtype_of, is_float

#: `whole`: each operand is a buffer. `inner`: a region with neighbours on all sides. `mixed`: only
#: the sources are. `in place`: the result is the first source of its type. `shifted`: it overlaps
#: that source, one block further on.
LAYOUTS = ("whole", "inner", "mixed", "in place", "shifted")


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
    "extremes": _extremes,
    "pairs": _pairs,
}


class Kernel:
    def __init__(self, case, layout, name="kernel"):
        self.rng, self.name = np.random.default_rng(0), name
        self.parameters, self.arguments, self.before, self.after = [], [], [], []
        ins, out = [], None
        for spec in case.ins:
            is_alias = layout in LAYOUTS[3:] and not out and spec.partition(":")[0] == case.out
            if " : " in spec:
                ins.append(self._scalar(*spec.split(" : ")))
            elif is_alias and layout == "shifted":
                source, out = self._buffer(spec, starts=(0, 1))
                ins.append(source)
            else:
                ins += self._buffer(spec, starts=(1,) if layout in ("inner", "mixed") else ())
                out = ins[-1] if is_alias else out
        out = out or self._buffer(case.out, starts=(1,) if layout == "inner" else ())[0]
        names, types = (", ".join(column) for column in zip(*ins, strict=True))
        attrs = case.attrs and f"{{{case.attrs}}}"
        self.op = f"tile.{case.op} ins({names} : {types}) outs({' : '.join(out)}) {attrs}"

    def __str__(self):
        body = "\n  ".join([*self.before, self.op, *self.after, "return"])
        return f"func.func @{self.name}({', '.join(self.parameters)}) {{\n  {body}\n}}\n"

    def _scalar(self, number, type):
        name = f"%s{len(self.before)}_{len(self.parameters)}"
        if number == "?":
            self.parameters.append(f"{name}: {type}")
            self.arguments.append(4)
        else:
            self.before.append(f"{name} = arith.constant {number} : {type}")
        return name, type

    def _buffer(self, spec, starts):
        """A whole buffer, or regions of one that start so many blocks into its second row."""
        text, _, kind = spec.partition(":")
        (shape, element), number = parse_shape(text), len(self.parameters)
        dtype, lanes = dtype_of(element), 32 // element.size
        outer = (*(extent + 2 for extent in shape[:-1]), shape[-1] + 2 * lanes) if starts else shape
        array = _numbers(self.rng, outer, dtype).astype(dtype)
        if multiples := re.fullmatch(r"(\d+)\*(\d+)", kind):
            data = int(multiples[1]) * self.rng.integers(0, int(multiples[2]), shape)
        else:
            data = DATA[kind](self.rng, shape, dtype)
        origins = [(*[1] * len(shape[:-1]), start * lanes) for start in starts]
        corner = origins[0] if starts else (0,) * len(shape)
        array[tuple(slice(at, at + n) for at, n in zip(corner, shape, strict=True))] = data
        dims, zeros = "x".join(map(str, outer)), ", ".join("0" * len(shape))
        memref, whole = f"memref<{dims}x{element}>", f"!tile.buf<{dims}x{element}, ub>"
        self.parameters.append(f"%m{number}: {memref}")
        self.arguments.append(array)
        self.before.append(f"%b{number} = tile.alloc : {whole}")
        self.before.append(f"tile.load %m{number}[{zeros}], %b{number} : {memref}, {whole}")
        self.after.append(f"tile.store %b{number}, %m{number}[{zeros}] : {whole}, {memref}")
        regions = [(f"%b{number}_{start}", f"!tile.buf<{text}, ub>") for start in starts]
        for (name, type), origin in zip(regions, origins, strict=True):
            self.before.append(f"{name} = tile.slice %b{number}{list(origin)} : {whole} -> {type}")
        return regions or [(f"%b{number}", whole)]
