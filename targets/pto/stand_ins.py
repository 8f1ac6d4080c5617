"""Stand-ins for the calls that pto-isa's CPU simulator lacks or gets wrong.

A kernel's body holds only the calls for the chip. Ahead of the kernels stands one block of
templates, which only the CPU simulator's build sees, and macros that send calls to them. A file gets
the templates that its ops need. Each must then serve every call of its name in that file.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from tilec.arch import align_up
from tilec.dialects.func import Func
from tilec.dialects.pto import tiles as pto
from tilec.ir import READ, Module, OpTable
from tilec.ir.types import f32
from tilec.targets.pto.emitter import TileEmitter

_ON_CPU = "#if defined(__CPU_SIM)"

#: The section of `stand_ins.hpp` that an op needs, if it needs one.
_sections: OpTable[Callable[[Any], str | None]] = OpTable()


@_sections
def elementwise(op: pto.Unary | pto.Binary | pto.TSel) -> str | None:
    tiles = [each for each, effect in op.effects() if effect is READ]
    is_select = isinstance(op, pto.TSel)
    is_uneven = len(set(map(pto.library_type, [op.dst, *tiles[is_select:]]))) > 1
    if isinstance(op, pto.TSel):
        return "select" if is_uneven or pto.library_type(op.dst).rows > 1 else None
    if isinstance(op, pto.TRsqrt):
        return "without_tmp" if is_uneven or op.tmp else None
    return ("with_tmp" if isinstance(op, pto.HasTmp) else "elementwise") if is_uneven else None


@_sections
def with_scalar(op: pto.TRemS | pto.TXorS) -> str:
    return "with_scalar"


@_sections
def row_sum(op: pto.TRowSum) -> str | None:
    return "row_sum" if pto.library_type(op.src).rows != pto.library_type(op.dst).rows else None


@_sections
def column_reduction(op: pto.ColumnReduction) -> str | None:
    is_uneven = pto.library_type(op.src).cols != pto.library_type(op.dst).cols
    return "column_reduction" if is_uneven and not isinstance(op, pto.Search) else None


@_sections
def load(op: pto.TLoad) -> str | None:
    width = align_up(op.dst.type.cols, pto.block_of(op.dst))
    return "load" if op.dst.type.is_row_major and pto.library_type(op.dst).cols > width else None


@_sections
def count_up(op: pto.TCi) -> str | None:
    return "count_up" if op.tmp else None


@_sections
def convert(op: pto.TCvt) -> str | None:
    return "convert" if op.tmp or (op.pair == (f32, f32) and op.rmode != "ODD") else None


@_sections
def compare_with_scalar(op: pto.TCmpS) -> str | None:
    return "compare_with_scalar" if op.src.type.rows > 1 else None


@_sections
def scatter(op: pto.TScatter) -> str | None:
    return "tscatter" if op.indices else None


@_sections
def always(op: pto.TPow | pto.TPowS | pto.TCmp | pto.TSelS) -> str:
    return "power" if isinstance(op, pto.TPow | pto.TPowS) else op.library_call.lower()


@cache
def _templates() -> dict[str, str]:
    """The sections of `stand_ins.hpp` by name, in their order."""
    text = Path(__file__).with_name("stand_ins.hpp").read_text(encoding="utf-8")
    _, *parts = re.split(r"(?m)^//: (\w+)\n", text)
    return dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


@contextmanager
def stand_ins(module: Module, out: TileEmitter) -> Iterator[None]:
    """Prints the stand-ins that the module needs, for the kernels that are printed inside."""
    needed = {
        op.library_call: section
        for op in module.find(pto.TileOp)
        if (rule := _sections.find(op)) and (section := rule(op))
    }
    if not needed:
        yield
        return
    blocks = [re.sub(r"\bCALL\b", call, _templates()[name]) for call, name in needed.items()]
    for name, text in reversed(_templates().items()):
        if name.endswith("_of") and any(re.search(rf"\b{name}[<(]", each) for each in blocks):
            blocks.insert(0, text)
    # Named after a kernel, so that several printed files can be included in one.
    space = f"cpu_stand_ins_of_{out.function_names[module.find(Func)[0]]}"
    out.lines += [
        "",
        _ON_CPU,
        "// Stand-ins for calls that pto-isa's CPU simulator lacks or gets wrong.",
    ]
    out.lines += [f"namespace {space} {{", *"\n\n".join(blocks).splitlines(), "}"]
    out.lines += [*(f"#define {call} {space}::{call}" for call in needed), "#endif"]
    yield
    out.lines += ["", _ON_CPU, *(f"#undef {call}" for call in needed), "#endif"]
