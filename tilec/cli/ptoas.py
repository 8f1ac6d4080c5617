"""The `tilec-ptoas` command, which stands in for PTOAS's `ptoas`."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import click

import tilec
from tilec.cli import terminal
from tilec.cli.instruments import Dumps
from tilec.cli.llvm_flags import SWITCHES, for_click
from tilec.driver.loading import parse
from tilec.ir import UNKNOWN, CompileError, Module, print_ir
from tilec.ir.diagnostics import did_you_mean
from tilec.ir.pass_manager import Instrument, Step
from tilec.passes import pass_names

#: The release of ptoas whose conventions this command follows.
_RELEASE = "0.57"
_ARCHES = {"a2": "a2a3", "a3": "a2a3", "a2a3": "a2a3", "a5": "a5"}
_LINK_MARK = "# Made by tilec-ptoas --link."

#: The options of ptoas that tilec lacks, each with the value that changes nothing.
_LACKING: dict[str, bool | str] = {
    **dict.fromkeys(
        """enable-bufid_sync enable-bufid-sync-debug enable-graph-sync-solver
        plan-memory-order-by-size enable-unroll-after-loop-fusion disable-infer-layout
        enable-vfsim-costmodel-optimization dump-vfsim-unroll-test enable-vpto-soft-postupdate
        emit-addptr-trace emit-vpto-llvm-ir vpto-print-ir dump-vpto-ir pto-print-seam-ir""".split(),
        False,
    ),
    "enable-vexpdif-fusion": True,
    "enable-shape-inference": True,
    "plan-memory-impl": "legacy",
    "graph-sync-solver-event-id-max": "8",
    "vpto-scheduler": "off",
    "vpto-lowering-strategy": "post-update",
    "vpto-fix-vfsimt-size": "auto",
    "pto-seam-ir-file": "",
    "cann-output-version": "",
}


@click.command(context_settings=terminal.SETTINGS)
@terminal.file_argument
@terminal.output_option
@click.option(
    "--pto-arch",
    type=terminal.Choice(list(_ARCHES), case_sensitive=False),
    help="The chip. Default: the module's pto.target_arch, or a3.",
)
@click.option(
    "--pto-level",
    type=terminal.Choice(["level1", "level2", "level3"], case_sensitive=False),
    default="level2",
    help="At level3 the file gives every address. Otherwise it gives none.",
)
@click.option(
    "--pto-backend",
    type=terminal.Choice(["emitc", "vpto"], case_sensitive=False),
    help="Print pto-isa calls, or on a5 the intrinsics of the vector registers.",
)
@click.option(
    "--enable-insert-sync", is_flag=True, help="Add the flags and barriers between pipes."
)
@click.option(
    "--enable-inject-barrier-all-sync", is_flag=True, help="Order all pipes after every op instead."
)
@click.option("--enable-op-fusion", is_flag=True, help="With vpto, keep values in registers.")
@click.option("--emit-pto-ir", "--emit-vpto", "emit_ir", is_flag=True, help="Print IR, not C++.")
@click.option("--enable-tile-op-expand", is_flag=True, hidden=True, expose_value=False)
@click.option("--mlir-print-ir-after-all", is_flag=True, help="Show the IR after every pass.")
@click.option("--mlir-print-ir-tree-dir", metavar="DIR", help="Write that to files in DIR instead.")
@click.option("--link", metavar="DIR", help="Make DIR/ptoas, which runs this command, and stop.")
@click.version_option(
    _RELEASE, message=f"ptoas %(version)s (tilec-ptoas of tilec {tilec.__version__})"
)
def ptoas(
    file: str,
    output: str,
    pto_arch: str | None,
    pto_level: str,
    pto_backend: str | None,
    enable_insert_sync: bool,
    enable_inject_barrier_all_sync: bool,
    enable_op_fusion: bool,
    emit_ir: bool,
    mlir_print_ir_after_all: bool,
    mlir_print_ir_tree_dir: str | None,
    link: str | None,
) -> None:
    """Compile a .pto FILE to C++, with the flags and conventions of ptoas."""
    from tilec.driver.ptoas import PtoasOptions, assemble

    if link is not None:
        _link(Path(link))
        return
    if enable_insert_sync and enable_inject_barrier_all_sync:
        raise click.UsageError(
            "give --enable-insert-sync or --enable-inject-barrier-all-sync, not both"
        )
    sync = "insert-sync" if enable_insert_sync else None
    if enable_inject_barrier_all_sync:
        sync = "insert-sync{barrier-after-every-op=true}"
    instruments: list[Instrument] = []
    if mlir_print_ir_after_all and mlir_print_ir_tree_dir:
        instruments.append(_dumps_into(Path(mlir_print_ir_tree_dir)))
    elif mlir_print_ir_after_all:
        instruments.append(Dumps(print_ir, (), pass_names(), False, False))
    module = parse(terminal.read_input(file), target="pto", arch=pto_arch and _ARCHES[pto_arch])
    options = PtoasOptions(int(pto_level[-1]), sync, pto_backend, enable_op_fusion, emit_ir)
    terminal.write_output(output, assemble(module, options, instruments))


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as problem:
        raise CompileError(UNKNOWN, f"cannot make '{folder}': {problem.strerror}") from None


def _dumps_into(folder: Path) -> Instrument:
    numbers = count()
    _make_folder(folder)

    @contextmanager
    def dump(step: Step, module: Module) -> Iterator[None]:
        yield
        path = folder / f"{next(numbers)}_{step.definition.name}.mlir"
        terminal.write_output(str(path), print_ir(module))

    return dump


def _link(folder: Path) -> None:
    """Writes a script named `ptoas` into `folder`, which runs this command.

    PyPTO looks for ptoas under three names there, so a folder with a real one under any is refused.
    """
    path = folder / "ptoas"
    script = (
        f'#!/bin/sh\n{_LINK_MARK}\nexec {shlex.quote(sys.executable)} -P -m {__spec__.name} "$@"\n'
    )
    for other in (path, folder / "ptoas.sh", folder / "bin/ptoas"):
        if os.path.lexists(other) and not _is_link(other):
            raise CompileError(
                UNKNOWN, f"'{other}' is there already; give --link a folder of its own"
            )
    _make_folder(folder)
    terminal.write_output(str(path), script)
    path.chmod(0o755)
    terminal.say(f"made {path}; now set PTOAS_ROOT={shlex.quote(str(folder.resolve()))}")


def _is_link(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return _LINK_MARK.encode() in file.read(100)
    except OSError:
        return False


def _other_option(argument: str, pending: list[str]) -> list[str]:
    name, equals, value = argument.partition("=")
    default = _LACKING.get(name.lstrip("-"))
    if default is None:
        known = [
            *(name for each in ptoas.params for name in each.opts),
            *(f"--{n}" for n in _LACKING),
        ]
        raise CompileError(UNKNOWN, f"unknown option '{name}'{did_you_mean(name, known)}")
    if isinstance(default, str) and not equals and pending:
        value = pending.pop()
    if (SWITCHES.get(value.lower()) if isinstance(default, bool) else value) != default:
        message = f"'{name}' would change what ptoas prints, and tilec-ptoas does not have it"
        raise CompileError(UNKNOWN, message)
    return []


def main() -> None:
    terminal.launch(ptoas, "tilec-ptoas", lambda: for_click(ptoas, sys.argv[1:], _other_option))


if __name__ == "__main__":
    main()
