"""Picks from `runtime/` the definitions and imports that a printed module needs."""

from __future__ import annotations

import ast
import builtins
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tilec.targets.triton.source import Lines

SHARED_MODULE = "tilec_runtime"
#: A module imports this name, so it fails at once beside a runtime that it does not fit. Raise the
#: number when a definition changes how it is called.
_INTERFACE = "_INTERFACE_1"
#: In the order in which their definitions are printed.
_FILES = (
    "device.py",
    "rules.py",
    "planning.py",
    "products.py",
    "overlap.py",
    "checks.py",
    "driver.py",
    "calling.py",
)
_PATHS = tuple(f"triton/runtime/{name}" for name in _FILES)
_WORD = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
# Parsing the library with `ast` would take longer than compiling a kernel. Its files are formatted,
# so these patterns can read them, and a test checks that they find what `ast` finds.
#: A top-level statement with the comments and decorators above it, and the name that it defines.
_STATEMENT = re.compile(
    r"(?m)^((?:[#@].*\n|\n|[ )].*\n)*+(?:def |class )?(\w+).*\n(?:\n*+[ )\]}].*\n)*+)"
)
#: A name that is read, or else an f-string. It passes over comments, other strings, attributes,
#: keyword arguments and the names of methods.
_USE = re.compile(
    r"""#.*|"{3}(?s:.*?)"{3}|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|(?:\.|def |\d)\w*+|\w++=(?!=)"""
    r"""|(?!f")(\w++)|f("(?:[^"\\\n]|\\.)*+")"""
)
_FIELD = re.compile(r"\{([^{}]*)\}")
_TOOL_COMMENT = re.compile(r" +# (?:noqa|fmt|type):.*")


class _Definition(NamedTuple):
    text: str
    uses: frozenset[str]
    #: For an import, the module, and whether it is `from` that module.
    origin: tuple[str, bool] | None = None


@cache
def _definitions(paths: tuple[str, ...] = _PATHS) -> dict[str, _Definition]:
    found: dict[str, _Definition] = {}
    for path in paths:
        source = (Path(__file__).parents[1] / path).read_text(encoding="utf-8")
        for text, name in _STATEMENT.findall(source.split('"""', 2)[2]):
            if name in ("from", "import"):
                found |= _imports(*ast.parse(text).body)
            else:
                found[name] = _Definition(_TOOL_COMMENT.sub("", text.strip()), _names_in(text))
    return found


def _names_in(code: str) -> frozenset[str]:
    found = set(_USE.findall(code))
    fields = (field for _, text in found if text for field in _FIELD.findall(text))
    return frozenset([name for name, _ in found if name]).union(*map(_names_in, fields))


def _imports(node: ast.stmt) -> dict[str, _Definition]:
    assert isinstance(node, ast.Import | ast.ImportFrom)
    module = node.module if isinstance(node, ast.ImportFrom) else None
    return {
        alias.asname or alias.name: _Definition(
            ast.unparse(alias), frozenset(), (module or alias.name, module is not None)
        )
        for alias in node.names
        if not (module or "").startswith("tilec")
    }


@cache
def global_names(paths: tuple[str, ...] = _PATHS) -> frozenset[str]:
    """The names that the library defines, and the builtins that it reads."""
    used = frozenset[str]().union(*(each.uses for each in _definitions(paths).values()))
    return frozenset(_definitions(paths)) | used.intersection(vars(builtins))


def shared_runtime() -> str:
    """The text of the file that modules import under `--runtime=shared`."""
    imports, support = support_for(" ".join(_definitions()))
    header = '"""The launcher and the helpers of the Triton modules that tilec prints."""'
    return f"{header}\n\n{imports}\n\n{_INTERFACE} = True\n\n\n{support}\n"


def support_for(
    code: str, *, shared: bool = False, paths: tuple[str, ...] = _PATHS
) -> tuple[str, str]:
    """The imports and the definitions that `code` needs. If `shared`, it imports those too."""
    definitions = _definitions(paths)
    needed: set[str] = set()
    pending = [word for word in _WORD.findall(code) if word[0] == "_" or word in _MODULES]
    if shared:
        out, used = Lines(), sorted(definitions.keys() & pending)
        out.listed(
            f"from {SHARED_MODULE} import (",
            [_INTERFACE, *(each for each in used if each[0] == "_")],
            ")",
        )
        return (
            f"{_spell_imports([definitions[each] for each in used if each in _MODULES])}\n{out}",
            "",
        )
    while pending:
        if (name := pending.pop()) in definitions and name not in needed:
            needed.add(name)
            pending += definitions[name].uses
    chosen = [each for name, each in definitions.items() if name in needed]
    return _spell_imports(chosen), "\n\n\n".join(each.text for each in chosen if not each.origin)


_MODULES = ("torch", "triton", "tl")


def _spell_imports(chosen: list[_Definition]) -> str:
    names: dict[tuple[bool, bool, str], list[str]] = {}
    for each in chosen:
        if each.origin:
            module, is_from = each.origin
            names.setdefault((module.startswith(_MODULES), is_from, module), []).append(each.text)
    groups: dict[bool, list[str]] = {}
    for (is_outside, is_from, module), items in sorted(names.items()):
        line = f"{f'from {module} ' if is_from else ''}import {', '.join(sorted(items))}"
        groups.setdefault(is_outside, []).append(line)
    return "\n\n".join("\n".join(lines) for lines in groups.values())
