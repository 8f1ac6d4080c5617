"""From a file, text or module to verified IR."""

from __future__ import annotations

import codecs
import json
import math
import os
from typing import BinaryIO

from tilec.dialects import is_foreign
from tilec.dialects.module import ARCH, TARGET, modules_in
from tilec.ir import UNKNOWN, CompileError, Location, Malformed, Module, Source, verify
from tilec.ir.pass_manager import run_pipeline
from tilec.passes import parse_pipeline

#: IR text, the path of a file, or a module. A `str` is a path if it is one line and names a file.
Program = str | os.PathLike[str] | Source | Module

MAX_FILE_BYTES = 64 << 20


def parse(
    program: Program,
    *,
    target: str | None = None,
    arch: str | None = None,
    allow_unregistered: bool = False,
) -> Module:
    """Parses and verifies a program. A module that is passed in is copied, never changed.

    `target` and `arch` override the module's `tile.target` and `pto.target_arch`.
    """
    if isinstance(program, Module):
        module = program.clone()
    else:
        from tilec.grammar import read  # Lark is slow to import, and `--help` has no use for it.

        module = read(as_source(program), allow_unregistered=allow_unregistered)
    for what, attribute, value in (("target", TARGET, target), ("arch", ARCH, arch)):
        if value is not None:
            try:
                attribute.decode(value)
            except Malformed as problem:
                raise CompileError(UNKNOWN, f"the {what} {problem}") from None
            for each in modules_in(module):
                if each is module or attribute.key in each.attrs:
                    attribute.set(each.attrs, value)
    verify(module)
    _warn_of_misspelt_arch(module)
    return module


def load_module(program: Program, *, target: str | None = None, arch: str | None = None) -> Module:
    """As `parse`, but StableHLO is imported to the array level, ready to be compiled or run."""
    module = parse(program, target=target, arch=arch)
    if is_foreign(module.walk()):
        run_pipeline(module, parse_pipeline("stablehlo-to-array"))
    return module


def _warn_of_misspelt_arch(module: Module) -> None:
    """Warns of a module attribute that looks like `pto.target_arch`.

    PTOAS has more `pto.` attributes than tilec knows, so the verifier lets them all pass.
    """
    for key in module.attrs if ARCH.key not in module.attrs else ():
        if key.startswith("pto.") and "arc" in key:
            module.warn(f"has an attribute '{key}' that tilec ignores; did you mean '{ARCH.key}'?")


def as_source(program: str | os.PathLike[str] | Source) -> Source:
    if isinstance(program, Source):
        return program
    if isinstance(program, str) and not _is_path(program):
        return Source("<string>", _normalized(program))
    return read_file(os.fspath(program))


def read_file(name: str) -> Source:
    try:
        with open(name, "rb") as file:
            return read_source(file, name)
    except OSError as problem:
        raise CompileError(UNKNOWN, f"cannot read '{name}': {problem.strerror}") from None


def _is_path(text: str) -> bool:
    return "\n" not in text and (text.endswith((".mlir", ".pto")) or os.path.isfile(text))


def read_source(file: BinaryIO, name: str) -> Source:
    data = file.read(MAX_FILE_BYTES + 1)
    start = Location(Source(name, ""))
    if len(data) > MAX_FILE_BYTES:
        raise CompileError(
            start, f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB"
        )
    if data.startswith(b"ML\xefR"):
        raise CompileError(start, "this is MLIR bytecode; print it as text with mlir-opt first")
    return Source(name, _normalized(_decode(data.removeprefix(codecs.BOM_UTF8))))


def _decode(data: bytes) -> str:
    """Reads Unicode if it can, else GBK, else Latin-1, in which any bytes are valid.

    The library's statistics are for prose, and take some code for another encoding. A sample of two
    bytes and thresholds out of reach turn them off, so that it judges by validity.
    """
    import charset_normalizer

    return str(
        charset_normalizer.from_bytes(
            data,
            cp_isolation=[json.detect_encoding(data), "gb18030", "latin_1"],
            preemptive_behaviour=False,
            steps=1,
            chunk_size=2,
            threshold=math.inf,
            language_threshold=math.inf,
        ).best()
    )


def _normalized(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")  # Joined files have a mark each.
