"""Keeps printed kernels on disk. Any number of processes may share the folder."""

from __future__ import annotations

import hashlib
import os
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import tilec
from tilec import passes, targets


def folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "tilec")
    return Path(os.environ.get("TILEC_CACHE_DIR") or default).expanduser()


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@cache
def _compiler() -> str:
    """A digest of tilec's own code, so that no other version's kernel is used."""
    roots = {Path(each.__path__[0]).resolve() for each in (tilec, passes, targets)}
    files = sorted({path.resolve() for root in roots for path in root.rglob("*.py")})
    return digest(b"".join(path.read_bytes() for path in files))


def _sealed(key: str, text: bytes) -> bytes:
    """A file starts with a digest of its name and its text, which shows any damage."""
    return f"# {digest(key.encode() + text)}\n".encode() + text


def cached(program: str, compile: Callable[[], str]) -> str:
    """What `compile` gives for a program, from the disk if it is there and whole."""
    key = digest(f"{_compiler()}{program}".encode())
    path = folder() / f"{key}.py"
    with suppress(OSError):
        stored = path.read_bytes()
        if stored == _sealed(key, text := stored.partition(b"\n")[2]):
            return text.decode()
    source = compile()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            (draft := Path(scratch, path.name)).write_bytes(_sealed(key, source.encode()))
            draft.replace(path)  # In one step, so that no reader sees a part.
    except OSError as problem:
        message = f"tilec cannot cache kernels in {path.parent}: {problem.strerror}"
        warnings.warn(f"{message}; set TILEC_CACHE_DIR to another folder", stacklevel=1)
    return source
