"""The base of every C++ printer."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import Any, ClassVar

from tilec.arch import Space
from tilec.dialects.func import Call, Func, functions, kernels
from tilec.dialects.module import LINKAGE
from tilec.ir import Block, CompileError, Module, Op, OpTable, Type, Value
from tilec.ir.attributes import spell_name
from tilec.ir.diagnostics import warn
from tilec.ir.types import IntegerLike, i1
from tilec.targets.cpp.reserved import has_library_style, is_global, is_taken
from tilec.targets.names import Namer, stem_of

#: A table of `def f(op: SomeOp, out: SomeEmitter)`. One that returns an expression has it stored in
#: a new variable for the op's result.
Emitters = OpTable[Callable[[Any, Any], str | None]]

#: The emitters that every C++ target falls back on.
common: Emitters = OpTable()

#: The qualifier of a pointer into each memory.
ADDRESS_SPACES = {
    **{Space.GM: "__gm__", Space.UB: "__ubuf__", Space.L1: "__cbuf__", Space.L0A: "__ca__"},
    **{
        Space.L0B: "__cb__",
        Space.L0C: "__cc__",
        Space.SCALING: "__fbuf__",
        Space.BIAS: "__biasbuf__",
    },
}
_FLOAT_NAMES = {"f16": "half", "bf16": "bfloat16_t", "f32": "float"}


class CppEmitter:
    """A target subclasses this, gives it a table, and prints the frame of a file and a function."""

    emitters: ClassVar[Emitters]
    #: What an error calls this output.
    language: ClassVar[str] = "C++"

    def __init__(self, module: Module) -> None:
        self.module = module
        self.lines: list[str] = []
        self.kernels = dict.fromkeys(kernels(module))
        called = {call.function for call in module.find(Call)}
        #: The functions that no other file can call.
        self.internal = {
            f for f in functions(module) if f in called or f.sym_visibility == "private"
        }
        self._declarations = [f for f in module.find(Func) if f in called and f.is_declaration]
        self._linked = {each.sym_name for each in functions(module) if LINKAGE.get(each.attrs)}
        self.internal = {each for each in self.internal if not LINKAGE.get(each.attrs)}
        self.globals = Namer(self._is_taken_globally)
        self.function_names = self._name_functions()
        self._symbols = {each.sym_name for each in self.function_names}
        self.names = Namer(self._is_unavailable)
        self._expressions: dict[Value, str] = {}
        self._indent = ""

    # What a target may override.

    def is_reserved_global(self, name: str) -> bool:
        """Whether a function cannot have this name, because the target's headers use it."""
        return self.is_reserved(name)

    def is_reserved(self, name: str) -> bool:
        """Whether neither a function nor a variable can have this name."""
        return is_taken(name)

    def spell_type(self, type: Type) -> str | None:
        if isinstance(type, IntegerLike):
            return "bool" if type is i1 else f"{'u' * type.is_unsigned}int{type.width}_t"
        return _FLOAT_NAMES.get(type.text)

    def kernel_parameter_type(self, argument: Value) -> str:
        return self.type_of(argument)

    def function(self, function: Func) -> None:
        """Prints one function, with `parameters`, `braces` and `block`."""
        raise NotImplementedError

    def declaration(self, function: Func) -> None:
        """Prints the prototype of a function that is called, and that another file defines."""
        raise function.error(f"has no body, so calls of it cannot be printed as {self.language}")

    # Functions.

    def _is_taken_globally(self, name: str) -> bool:
        """Whether a function cannot have this name.

        One whose linkage the IR states must keep its name, so it may take any but a keyword, even
        if it then overloads a function of the headers.
        """
        if name in self._linked:
            return is_taken(name)
        return is_global(name) or self.is_reserved_global(name)

    def stated_linkage(self, function: Func) -> str | None:
        """What stands ahead of the function, if the IR says how it is linked."""
        words = {"entry": 'extern "C" __global__ AICORE', "device": "AICORE"}
        return words.get(LINKAGE.get(function.attrs) or "")

    def _name_functions(self) -> dict[Func, str]:
        """Names that are legal as they stand go first, so that no other is changed into one.

        A name that starts with a capital may be one that the printed code takes from a library's
        namespace. It is printed with a prefix, until `_settle_function_names` can tell.
        """
        every = [*functions(self.module), *self._declarations]
        legal: Iterable[Func] = (
            each for each in every if re.fullmatch(r"[a-z_]\w*", each.sym_name, re.ASCII)
        )
        linked = (each for each in every if LINKAGE.get(each.attrs) or each.is_declaration)
        legal = chain(legal, (f for f in linked if re.fullmatch(r"[A-Z]\w*", f.sym_name, re.ASCII)))
        kept = {each for each in legal if self.globals.claim(each.sym_name)}
        stems = {each: re.sub("^(?=[A-Z])", "v_", stem_of(each.sym_name)) for each in every}
        return {
            each: each.sym_name if each in kept else self.globals.fresh(stems[each])
            for each in every
        }

    def _settle_function_names(self) -> None:
        """Gives each kernel its own name back, unless the printed code uses that for another thing."""
        named = [f for f in self.function_names if f not in self.internal]
        capitals = [k for k in named if re.fullmatch(r"[A-Z]\w*", k.sym_name, re.ASCII)]
        prefixed = [k for k in capitals if self.function_names[k] != k.sym_name]
        if prefixed:
            code = re.sub("//.*", "", "\n".join(self.lines))
            used = set(re.findall(r"(?<![\w.])(?<!::)\w+", code))
            restored = {}
            for each in prefixed:
                if each.sym_name not in used and self.globals.claim(each.sym_name):
                    restored[self.function_names[each]] = self.function_names[each] = each.sym_name
            self.lines[:] = (
                re.sub(r"\bv_\w+", lambda word: restored.get(word[0], word[0]), line)
                for line in self.lines
            )
        for kernel in named:
            if (name := self.function_names[kernel]) != kernel.sym_name:
                warn(kernel.loc, f"the kernel @{spell_name(kernel.sym_name)} is '{name}' in C++")

    def all_functions(self) -> None:
        """Prints every function after those that it calls."""
        is_alone = len(self.function_names) == 1
        callees = {
            each: [] if is_alone else [call.function for call in each.find(Call)]
            for each in self.function_names
        }
        try:
            order = list(TopologicalSorter(callees).static_order())
        except CycleError as cycle:
            raise cycle.args[1][0].error("is recursive, which a kernel cannot be") from None
        for function in order:
            self.begin_function()
            self.line()
            (self.declaration if function.is_declaration else self.function)(function)
        self._settle_function_names()

    def begin_function(self) -> None:
        self.names = Namer(self._is_unavailable)

    def _is_unavailable(self, name: str) -> bool:
        is_function = self.globals.has(name) or name in self._symbols
        return is_function or self.is_reserved(name) or has_library_style(name)

    def parameters(self, function: Func) -> str:
        if function.is_declaration:
            return ", ".join(self.type(each, function) for each in function.function_type.inputs)
        return ", ".join(f"{self.type_of(each)} {self.name(each)}" for each in function.args)

    def return_type(self, function: Func) -> str:
        outputs = function.function_type.outputs
        if len(outputs) > (function not in self.kernels):
            what = "a kernel returns nothing" if function in self.kernels else "C++ allows one"
            raise function.error(f"returns {len(outputs)} values, but {what}")
        return self.type(outputs[0], function) if outputs else "void"

    # Values.

    def type(self, type: Type, at: Op | Value) -> str:
        spelled = self.spell_type(type)
        if spelled is None:
            raise CompileError(at.loc, f"the type {type} does not exist in {self.language}")
        return spelled

    def type_of(self, value: Value) -> str:
        return self.type(value.type, value)

    def __getitem__(self, value: Value) -> str:
        """An expression for `value` that needs no parentheses."""
        return self._expressions[value]

    def bind(self, value: Value, expression: str) -> None:
        self._expressions[value] = expression

    def name(self, value: Value) -> str:
        """Chooses the variable that holds `value`."""
        name = self._expressions[value] = self.names.fresh(value.name or value.hint)
        return name

    def declare(self, value: Value, initial: str | None = None) -> None:
        head = f"{self.type_of(value)} {self.name(value)}"
        self.line(f"{head} = {initial};" if initial else f"{head};")

    # Text.

    def line(self, text: str = "") -> None:
        self.lines.append(self._indent + text if text else "")

    @contextmanager
    def braces(self, head: str = "") -> Iterator[None]:
        if head == "else":
            self.lines[-1] += " else {"
        else:
            self.line(f"{head} {{".lstrip())
        outer, self._indent = self._indent, self._indent + "  "
        yield
        self._indent = outer
        self.line("}")

    @contextmanager
    def elsewhere(self, lines: list[str]) -> Iterator[None]:
        """Prints to other lines for a while, which are at the top level of the file."""
        outer, self.lines, self._indent = (self.lines, self._indent), lines, ""
        yield
        self.lines, self._indent = outer

    def block(self, block: Block) -> None:
        for op in block:
            emit = self.emitters.find(op) or common.find(op)
            if emit is None:
                raise op.error(f"cannot be printed as {self.language}")
            if (expression := emit(op, self)) is not None:
                self.declare(op.results[0], expression)

    def text(self) -> str:
        return "\n".join(self.lines) + "\n"
