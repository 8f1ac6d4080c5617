"""Leaves a reproducer behind when a pass crashes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from tilec.cli.terminal import write_output
from tilec.ir import UNKNOWN, CompileError, Module
from tilec.ir.diagnostics import Crash
from tilec.ir.pass_manager import Step


@contextmanager
def leaving_reproducer(
    recreate: Callable[[], tuple[Module, Sequence[Step]]], path: str | None = None
) -> Iterator[None]:
    """Writes a reproducer file if the passes that run inside it fail.

    `recreate` gives the input and the pipeline again, so a run that succeeds pays nothing.

    With a `path`, any failure is recorded there. Without one, a crash goes to a temporary file.
    """
    try:
        yield
    except CompileError as error:
        if path is not None or isinstance(error, Crash):
            import tempfile
            import traceback

            from tilec.driver.reproducer import reproducer

            if path is None:
                with tempfile.NamedTemporaryFile(
                    prefix="tilec-crash-", suffix=".mlir", delete=False
                ) as file:
                    path = file.name
            trace = (
                "".join(traceback.format_exception(error.__cause__))
                if isinstance(error, Crash)
                else ""
            )
            write_output(path, reproducer(*recreate(), trace))
            error.note(UNKNOWN, f"to reproduce this, run: tilec-opt --run-reproducer {path}")
        raise
