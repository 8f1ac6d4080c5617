"""The named passes. `some-pass` is defined in `some_pass`, which is imported when it is asked for."""

from __future__ import annotations

import re
from importlib import import_module
from pkgutil import iter_modules

from tilec.ir import UNKNOWN, CompileError
from tilec.ir.diagnostics import did_you_mean
from tilec.ir.pass_manager import PASSES, Pass, Step
from tilec.ir.registry import load_plugins

_MLIR_NAMES = {"loop-invariant-code-motion": "licm"}
_STEP = re.compile(r"\s*([\w.-]+)\s*(?:\{([^{}]*)\})?\s*")
_NESTING = re.compile(r"\s*(?:builtin\.module|func\.func|any)\s*\(")


def pass_names() -> list[str]:
    modules = (module.name for module in iter_modules(__path__) if module.name[0] != "_")
    return sorted({name.replace("_", "-") for name in modules} | set(PASSES))


def is_pass(name: str) -> bool:
    """Whether `name` is a pass, which is then loaded."""
    name = _MLIR_NAMES.get(name, name)
    if name not in PASSES and name in pass_names():
        import_module(f"{__name__}.{name.replace('-', '_')}")
    if name not in PASSES:
        load_plugins()
    return name in PASSES


def find_pass(name: str) -> Pass:
    if not is_pass(name):
        hint = did_you_mean(name, pass_names(), loosely=True)
        raise CompileError(UNKNOWN, f"unknown pass '{name}'{hint}")
    return PASSES[_MLIR_NAMES.get(name, name)]


def parse_pipeline(text: str) -> list[Step]:
    """Reads `a,b{key=value}`, or MLIR's nested `builtin.module(func.func(a,b))`."""
    steps: list[Step] = []
    position = depth = 0
    while position < len(text):
        if match := _NESTING.match(text, position):
            position, depth = match.end(), depth + 1
        elif match := _STEP.match(text, position):
            steps.append(find_pass(match[1]).configured(match[2] or ""))
            position = match.end()
        elif text[position] in ", \t\n" or (text[position] == ")" and depth):
            position, depth = position + 1, depth - (text[position] == ")")
        else:
            raise CompileError(UNKNOWN, f"cannot read the pass pipeline at '{text[position:]}'")
    if depth:
        raise CompileError(UNKNOWN, f"the pass pipeline '{text}' lacks a ')'")
    return steps
