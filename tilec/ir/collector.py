"""Keeps Python's cycle collector from scanning the IR again and again while it is being built."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

#: Modules and IR are large and long-lived, so a scan finds little.
RARELY = (100_000, 50, 100)


@contextmanager
def collecting_rarely() -> Iterator[None]:
    usual = gc.get_threshold()
    if not 0 < usual[0] < RARELY[0]:  # It is off, or a caller or another thread has seen to it.
        yield
        return
    gc.set_threshold(*RARELY)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
