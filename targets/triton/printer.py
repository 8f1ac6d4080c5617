"""Prints a module of launches and their kernels as one Python file that needs only torch and Triton."""

from __future__ import annotations

import keyword

from tilec.dialects import block
from tilec.dialects.array.schedule import SCHEDULE, Variant
from tilec.dialects.func import Func, kernels
from tilec.ir import Module
from tilec.targets.names import Namer
from tilec.targets.triton import library
from tilec.targets.triton.host import HOST_NAMES, LaunchedHost
from tilec.targets.triton.kernels import (
    combining_functions,
    stream_names,
    write_kernel,
)
from tilec.targets.triton.plain import PlainHost
from tilec.targets.triton.source import Lines, spell_string

_HEADERS = {
    "inline": '''"""Triton kernels printed by tilec.

Each public function takes torch tensors of any strides and Python numbers.
The kernels come first, then their helpers and the launcher, then the tables that it reads.
"""''',
    "shared": '"""Triton kernels printed by tilec, for torch tensors of any strides."""',
    "none": '"""Triton kernels printed by tilec, for contiguous tensors that do not overlap."""',
}
_LAUNCHER_TITLE = "# What follows is the same in every module, as far as the module needs it."


def print_module(module: Module, runtime: str = "inline") -> str:
    """`runtime` says where the launcher is: "inline", in a "shared" file, or there is "none"."""
    functions = kernels(module)
    code, tables, names = Lines(), Lines(), _Globals(functions)
    every = [kernel for function in functions for kernel in function.find(block.Kernel)]
    for name, expression in combining_functions(every).items():
        code.gap().line("@triton.jit")
        with code.indented(f"def {name}(a, b):"):
            code.line(f"return {expression}")
    renamed = {}
    for function in functions:
        name = names.public(function)
        if name != function.sym_name:
            renamed[function.sym_name] = name
        _write_function(code, None if runtime == "none" else tables, function, name, names)
    if renamed:
        _write_lookup(tables.gap(), renamed)
    imports, support = library.support_for(f"{code}\n{tables}", shared=runtime == "shared")
    title = _LAUNCHER_TITLE if support and runtime == "inline" else ""
    parts = [f"{_HEADERS[runtime]}\n\n{imports}", str(code), title, support, str(tables)]
    return "\n\n\n".join(part.strip() for part in parts if part) + "\n"


def python_name(module: Module, kernel: Func) -> str:
    """What the printed module calls a kernel."""
    names = _Globals(kernels(module))
    return {each: names.public(each) for each in kernels(module)}.get(kernel, kernel.sym_name)


class _Globals:
    """The names at the top level of the module. A kernel keeps its own if Python allows."""

    def __init__(self, functions: list[Func]) -> None:
        self._taken = {*library.global_names(), *HOST_NAMES, *keyword.kwlist}
        self._kept: dict[Func, str] = {}
        for function in functions:
            name = function.sym_name
            is_plain = name.isascii() and name.isidentifier() and not name.startswith("__")
            if is_plain and name not in self._taken:
                self._kept[function] = name
                self._taken.add(name)
        self._public = Namer(self._taken.__contains__)
        self._private = Namer(lambda name: f"_{name}" in self._taken or name.startswith("by_"))

    def public(self, function: Func) -> str:
        return self._kept.get(function) or self._public.fresh(function.sym_name)

    def private(self, wanted: str) -> str:
        return f"_{self._private.fresh(wanted)}"


def _write_function(
    code: Lines, tables: Lines | None, function: Func, name: str, names: _Globals
) -> None:
    """Prints a function's kernels and its host code.

    With no `tables`, the host code launches the kernels itself, and needs no launcher.
    """
    launches = function.find(block.Launch)
    printed: dict[block.Kernel, str] = {}
    for number, launch in enumerate(launches):
        for kernel in launch.kernels:
            stem = name if len(launches) == 1 else f"{name}_{number}"
            code.gap()
            if not printed:
                code.comment(
                    f"{name}, under the {SCHEDULE.get(function.attrs) or 'auto'} schedule."
                )
            if kernel.variant == Variant.ROW_VECTOR and tables is not None:
                _write_tuner(code, kernel)
            printed[kernel] = names.private(f"{stem}_{kernel.variant}")
            write_kernel(code, printed[kernel], kernel)
    if tables is None:
        PlainHost(function, code.gap(), printed).write_function(name)
    else:
        host = LaunchedHost(
            function, code.gap(), printed, lambda each: names.private(f"{name}_{each}")
        )
        host.write_function(name)
        host.write_tables(tables)


def _write_tuner(out: Lines, kernel: block.Kernel) -> None:
    streams = stream_names(kernel.launch)
    keys = [each for each in kernel.parameters if each == "n_cols" or each.endswith(".col")]
    with out.indented("@triton.autotune("):
        with out.indented("configs=["):
            for warps in kernel.launch.num_warps or [4]:
                out.line(f"triton.Config({{}}, num_warps={warps}, num_stages=1),")
        out.line("],")
        out.listed("key=[", [f'"{block.parameter_name(each, streams)}"' for each in keys], "],")
    out.line(")")


def _write_lookup(out: Lines, renamed: dict[str, str]) -> None:
    with out.indented("def __getattr__(name):"):
        out.line('"""Gives the kernels whose own names Python or the launcher has taken."""')
        out.listed("kernels = {", [f"{spell_string(k)}: {v}" for k, v in renamed.items()], "}")
        with out.indented("if name not in kernels:"):
            out.line("raise AttributeError(name)")
        out.line("return kernels[name]")
