"""Wraps a few `pto.t*` ops in a kernel that loads their operands and stores their results."""

import math
import re

import numpy as np

import tilec
from tilec.ir.types import parse_type
from tilec.sim.dtypes import dtype_of


def tile_type(spec):
    """`8x64xf32, valid=5x50` is a vec tile, and `mat, 16x16xf16, ...` any other."""
    return parse_type(f"!pto.tile_buf<{'vec, ' * spec[0].isdigit()}{spec}>")


def kernel(body, ins=None, outs=None, others=None, arch="a2a3", values=None):
    """Each of `ins`, `outs` and `others` maps a name to a tile type, and `@address` pins it. The
    arguments are the valid parts of `ins`, then of `outs`, then `values`, which maps names to
    types. A name there that starts with `=` is no argument: the body defines it.

    In `body`, `ins(%a, %b)` and `outs(%d)` get their types added, `!a` is the type of `%a`, and a
    value such as `%c3`, `%c3_i32` or `%c2.5_f32` is that constant.
    """
    ins, outs = ins or {}, outs or {}
    types, head, tail, arguments = {}, [], [], []
    for name, spec in {**ins, **outs, **(others or {})}.items():
        spec, _, address = spec.partition(" @")
        types[name] = tile_type(spec)
        head.append(f"%{name} = pto.alloc_tile {address and f'addr = %c{address}_i64'} : !{name}")
    for name in [*ins, *(f"{each}.out" for each in outs)]:
        tile = name.removesuffix(".out")
        (rows, cols), element = types[tile].valid, types[tile].element
        sizes, view = f"[%c{rows}, %c{cols}]", f"!pto.tensor_view<?x?x{element}>"
        strides = f"[%c1, %c{rows}]" if types[tile].is_transposed else f"[%c{cols}, %c1]"
        types[f"{name}.window"] = window = f"!pto.partition_tensor_view<{rows}x{cols}x{element}>"
        arguments.append(f"%{name}.gm: !pto.ptr<{element}>")
        (head if name == tile else tail).extend([
            f"%{name}.view = pto.make_tensor_view %{name}.gm, shape = {sizes},"
            f" strides = {strides} : {view}",
            f"%{name}.window = pto.partition_view %{name}.view, offsets = [%c0, %c0],"
            f" sizes = {sizes} : {view} -> {window}",
            f"pto.tload ins(%{name}.window) outs(%{tile})" if name == tile
            else f"pto.tstore ins(%{tile}) outs(%{name}.window)",
        ])  # fmt: skip
    for name, type in (values or {}).items():
        types[name.lstrip("=")] = type
        arguments += [f"%{name}: {type}"] * (name[0] != "=")
    text = "\n".join([*head, body, *tail])
    constants = sorted(set(re.findall(r"%c(-?\d[\d.]*)(?:_(\w+))?\b", text)))
    lines = []
    for number, type in constants:
        name = f"c{number}{type and '_' + type}"
        types[name] = type or "index"
        lines.append(f"%{name} = arith.constant {number} : {types[name]}")

    def with_types(match):
        names = re.findall(r"%([-\w.]+)", match[2])
        return f"{match[1]}({match[2]} : {', '.join(str(types[name]) for name in names)})"

    text = re.sub(r"\b(ins|outs)\(([^():]*)\)", with_types, text)
    text = re.sub(r"!(\w+)\b(?!\.)", lambda match: str(types[match[1]]), text)
    return (
        f'module attributes {{pto.target_arch = "{arch}"}} {{\n'
        f"func.func @kernel({', '.join(arguments)}) {{\n"
        + "\n".join([*lines, text, "return\n}\n}\n"])
    )


def dense_window(name, element, shape):
    """The type of the window `%name` over all that `%name_gm` points at, and the ops that make it."""
    steps = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    sizes, strides, zeros = (
        ", ".join(f"%c{n}" for n in each) for each in (shape, steps, [0] * len(shape))
    )
    view = f"!pto.tensor_view<{'?x' * len(shape)}{element}>"
    type = f"!pto.partition_tensor_view<{'x'.join(map(str, shape))}x{element}>"
    return type, (
        f"%{name}_all = pto.make_tensor_view %{name}_gm, shape = [{sizes}], strides = [{strides}]"
        f" : {view}\n%{name} = pto.partition_view %{name}_all, offsets = [{zeros}], sizes = [{sizes}]"
        f" : {view} -> {type}\n"
    )


def with_windows(body, windows, values=None, **tiles):
    """A kernel whose last arguments are `windows`, which maps names to an element and a shape."""
    values = dict(values or {})
    for name, (element, shape) in windows.items():
        values[f"{name}_gm"] = f"!pto.ptr<{element}>"
        values[f"={name}"], definition = dense_window(name, element, shape)
        body = definition + body
    return kernel(body, values=values, **tiles)


def both_ways(text, arguments):
    """The arguments after a run, which are the same as written and lowered."""
    written, lowered = (tilec.run(text, arguments, target=each) for each in (None, "pto"))
    for ours, theirs in zip(written, lowered, strict=True):
        assert np.asarray(ours).tobytes() == np.asarray(theirs).tobytes()
    return lowered


def sample(spec, random, low=1, high=9):
    """Data for the valid part of a tile: whole numbers, and for floats quarters."""
    type = tile_type(spec.partition(" @")[0])
    dtype = dtype_of(type.element)
    scale = 1 if dtype.kind in "iu" else 4
    return (random.integers(low * scale, high * scale, type.valid) / scale).astype(dtype)


def in_memory(array, spec):
    """The array in the order of global memory, which for a transposed tile is by columns."""
    return np.ascontiguousarray(
        array.T if tile_type(spec.partition(" @")[0]).is_transposed else array
    )
