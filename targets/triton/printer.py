"""Prints a scheduled module as one Python file that needs only torch and Triton."""

from __future__ import annotations

import keyword
from collections.abc import Callable

from tilec.dialects import array, scf
from tilec.dialects.arith import Constant, Elementwise
from tilec.dialects.array.schedule import SCHEDULE
from tilec.dialects.func import Func, Return, kernels
from tilec.dialects.shape import Dim
from tilec.ir import Module, Op
from tilec.ir.types import MemRefType, ScalarType, ShapedType
from tilec.targets.names import Namer
from tilec.targets.triton import library
from tilec.targets.triton.expressions import is_supported
from tilec.targets.triton.host import Host, write_launch
from tilec.targets.triton.kernels import is_reserved, write_kernel
from tilec.targets.triton.launch import Launch, Program
from tilec.targets.triton.source import Lines, spell_string

_HEADER = '''"""Triton kernels printed by tilec.

Each public function takes torch tensors of any strides and Python numbers, and writes in place.
The kernels come first, then their helpers and the launcher, then the tables that it reads.
"""'''
_LAUNCHER_TITLE = "# What follows is the same in every module, as far as the module needs it."

_PRINTABLE = (array.ArrayOp, Elementwise, Constant, Dim, scf.If, scf.For, scf.Yield, Return)
#: What the printed functions read, besides the library's names.
_HOST_NAMES = frozenset({"abs", "float", "int", "max", "min", "range", "torch"})


def print_module(module: Module) -> str:
    functions = kernels(module)
    code, tables, names = Lines(), Lines(), _Globals(functions)
    renamed = {}
    for function in functions:
        name = names.public(function)
        if name != function.sym_name:
            renamed[function.sym_name] = name
        _write_function(code, tables, function, name, names)
    if renamed:
        _write_lookup(tables.gap(), renamed)
    imports, launcher = library.support_for(f"{code}\n{tables}")
    parts = [
        f"{_HEADER}\n\n{imports}",
        str(code),
        launcher and _LAUNCHER_TITLE,
        launcher,
        str(tables),
    ]
    return "\n\n\n".join(part.strip() for part in parts if part) + "\n"


def python_name(module: Module, kernel: Func) -> str:
    """What the printed module calls a kernel."""
    names = _Globals(kernels(module))
    return {each: names.public(each) for each in kernels(module)}.get(kernel, kernel.sym_name)


class _Globals:
    """The names at the top level of the module. A kernel keeps its own if Python allows."""

    def __init__(self, functions: list[Func]) -> None:
        self._taken = {*library.global_names(), *_HOST_NAMES, *keyword.kwlist}
        self._kept: dict[Func, str] = {}
        for function in functions:
            name = function.sym_name
            is_plain = name.isascii() and name.isidentifier() and not name.startswith("__")
            if is_plain and name not in self._taken:
                self._kept[function] = name
                self._taken.add(name)
        self._public = Namer(self._taken.__contains__)
        self._private = Namer(lambda name: f"_{name}" in self._taken)

    def public(self, function: Func) -> str:
        return self._kept.get(function) or self._public.fresh(function.sym_name)

    def private(self, wanted: str) -> str:
        return f"_{self._private.fresh(wanted)}"


def _check(function: Func) -> None:
    """Refuses what no Triton module can express."""
    if function.function_type.outputs:
        raise function.error("returns values, but a Triton kernel gives its results in buffers")
    for argument in function.args:
        if not isinstance(argument.type, MemRefType | ScalarType):
            message = f"takes {argument} of type {argument.type}, which is no memref or scalar"
            raise function.error(message)
        _check_element(function, argument.type)
    for op in function.body.walk():
        if not isinstance(op, _PRINTABLE):
            raise op.error("has no Triton form")
        for result in op.results:
            _check_element(op, result.type)
        if isinstance(op, array.Load | array.Sink) and not array.is_fixed(op.buffer):
            raise op.error(f"uses {op.buffer}, a buffer that is chosen at run time")


def _check_allocations(program: Program) -> None:
    for op in program.function.find(array.Alloc):
        if not all(each.sources or each.size is not None for each in program.shapes.of(op.result)):
            raise op.error("has an extent that no argument of the kernel has")


def _check_element(op: Op, type: object) -> None:
    element = type.element if isinstance(type, ShapedType) else type
    if not is_supported(element):
        raise op.error(f"uses {element}; Triton kernels take f16, bf16, f32, f64 and integers")


def _write_function(code: Lines, tables: Lines, function: Func, name: str, names: _Globals) -> None:
    _check(function)
    program = Program(function)
    _check_allocations(program)
    code.gap().line(f"# {name}, under the {SCHEDULE.get(function.attrs) or 'auto'} schedule.")
    launches = {}
    for number, nest in enumerate(program.nests):
        launch = Launch(program, nest, _namer(is_reserved))
        stem = name if len(program.nests) == 1 else f"{name}_{number}"
        variants = {each: names.private(f"{stem}_{each}") for each in launch.variants}
        for variant, kernel in variants.items():
            write_kernel(code.gap(), kernel, launch, variant)
        table = names.private(f"{stem}_launch")
        write_launch(tables.gap(), table, launch, variants)
        launches[table] = launch
    host = Host(program, _namer(_HOST_NAMES.__contains__), launches)
    signature = names.private(f"{name}_signature")
    host.write_signature(tables.gap(), signature)
    host.write_function(code.gap(), name, signature)


def _namer(is_taken: Callable[[str], bool]) -> Namer:
    return Namer(lambda name: keyword.iskeyword(name) or is_taken(name))


def _write_lookup(out: Lines, renamed: dict[str, str]) -> None:
    with out.indented("def __getattr__(name):"):
        out.line('"""Gives the kernels whose own names Python or the launcher has taken."""')
        out.listed("kernels = {", [f"{spell_string(k)}: {v}" for k, v in renamed.items()], "}")
        with out.indented("if name not in kernels:"):
            out.line("raise AttributeError(name)")
        out.line("return kernels[name]")
