"""Prints a scheduled module as one Python file that needs only torch and Triton."""

from __future__ import annotations

import keyword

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
The launcher comes first; the kernels and the functions are at the end.
"""'''

_PRINTABLE = (array.ArrayOp, Elementwise, Constant, Dim, scf.If, scf.For, scf.Yield, Return)
#: What the printed functions read, besides the library's names.
_HOST_NAMES = frozenset({"abs", "float", "int", "max", "min", "range", "torch"})


def print_module(module: Module) -> str:
    out, names = Lines(), _Globals(kernels(module))
    renamed = {}
    for function in kernels(module):
        _check(function)
        name = names.public(function)
        if name != function.sym_name:
            renamed[function.sym_name] = name
        _write_function(out, function, name, names)
    if renamed:
        _write_lookup(out, renamed)
    code = str(out).strip()
    imports, definitions = library.support_for(code)
    head = "\n\n".join(filter(None, [_HEADER, imports, definitions]))
    return f"{head}\n\n\n{code}".rstrip() + "\n"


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


def _check_element(op: Op, type: object) -> None:
    element = type.element if isinstance(type, ShapedType) else type
    if not is_supported(element):
        raise op.error(f"uses {element}; Triton kernels take f16, bf16, f32, f64 and integers")


def _write_function(out: Lines, function: Func, name: str, names: _Globals) -> None:
    def gap() -> Lines:
        out.line()
        out.line()
        return out

    program = Program(function)
    schedule = SCHEDULE.get(function.attrs) or "auto"
    gap().line(f"# {name}, under the {schedule} schedule.")
    launches = {}
    for number, nest in enumerate(program.nests):
        namer = Namer(lambda each: keyword.iskeyword(each) or is_reserved(each))
        launch = Launch(program, nest, namer)
        stem = name if len(program.nests) == 1 else f"{name}_{number}"
        variants = {each: names.private(f"{stem}_{each}") for each in launch.variants}
        for variant, kernel in variants.items():
            write_kernel(gap(), kernel, launch, variant)
        table = names.private(f"{stem}_launch")
        write_launch(gap(), table, launch, variants)
        launches[table] = launch
    host = Host(
        program, Namer(lambda each: keyword.iskeyword(each) or each in _HOST_NAMES), launches
    )
    signature = names.private(f"{name}_signature")
    host.write_signature(gap(), signature)
    host.write_function(gap(), name, signature)


def _write_lookup(out: Lines, renamed: dict[str, str]) -> None:
    out.line()
    out.line()
    with out.indented("def __getattr__(name):"):
        out.line('"""Gives the kernels whose own names Python or the launcher has taken."""')
        out.listed("kernels = {", [f"{spell_string(k)}: {v}" for k, v in renamed.items()], "}")
        with out.indented("if name not in kernels:"):
            out.line("raise AttributeError(name)")
        out.line("return kernels[name]")
