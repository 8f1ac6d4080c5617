"""Reproducers: IR with its pipeline in a trailer, as mlir-opt writes them."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tilec.ir import CompileError, Location, Module, Source, print_ir
from tilec.ir.attributes import quote, unquote
from tilec.ir.pass_manager import Step
from tilec.passes import parse_pipeline

_PIPELINE = re.compile(
    r'mlir_reproducer:\s*\{\s*pipeline:\s*("(?:[^"\\\n]|\\[\\"]|\\[0-9A-F]{2})*")'
)


def reproducer(module: Module, steps: Iterable[Step], comment: str = "") -> str:
    pipeline = quote(f"builtin.module({','.join(map(str, steps))})")
    return (
        "".join(f"// {line}\n" for line in comment.splitlines())
        + print_ir(module)
        + "\n{-#\n  external_resources: {\n    mlir_reproducer: {\n"
        + f"      pipeline: {pipeline}\n"
        + "    }\n  }\n#-}\n"
    )


def recorded_pipeline(source: Source) -> list[Step]:
    match = _PIPELINE.search(source.text)
    if match is None:
        raise CompileError(Location(source), "the file is no reproducer: it records no pipeline")
    return parse_pipeline(unquote(match[1]))
