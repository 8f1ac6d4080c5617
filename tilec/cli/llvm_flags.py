"""Reads a command line as LLVM's tools do, for the commands that stand in for one of those."""

from __future__ import annotations

from collections.abc import Callable

import click

from tilec.ir import UNKNOWN, CompileError

#: Flags of MLIR's tools that ask for what tilec does anyway.
_IMPLIED = ("mlir-disable-threading", "mlir-print-ir-module-scope", "mlir-print-local-scope")
SWITCHES = {"": True, "true": True, "1": True, "false": False, "0": False}


def for_click(
    command: click.Command, arguments: list[str], other: Callable[[str, list[str]], list[str]]
) -> list[str]:
    """Rewrites what LLVM allows and click does not: one dash, and `--flag=false`.

    `other` rewrites an option that the command does not declare, or raises. It also gets the
    arguments that are still to come, last first, and may take a value from them.
    """
    declared = (each for each in command.params if isinstance(each, click.Option))
    options = {name: each for each in declared for name in each.opts}
    rewritten: list[str] = []
    pending = arguments[::-1]
    while pending and pending[-1] != "--":
        argument = pending.pop()
        name, equals, value = argument.partition("=")
        bare = name.lstrip("-")
        option = options.get(f"--{bare}") or options.get(f"-{bare}")
        if bare in (name, ""):
            rewritten.append(argument)
        elif option is not None and option.is_flag:
            if value.lower() not in SWITCHES:
                raise CompileError(UNKNOWN, f"option '{name}' is true or false, not '{value}'")
            rewritten += option.opts[-1:] if SWITCHES[value.lower()] else option.secondary_opts
        elif option is not None:
            values = [value] if equals else [pending.pop()] if pending else []
            rewritten += [option.opts[-1], *values]
        elif bare in ("h", "help"):
            rewritten.append("--help")
        elif any(f"--{bare}" in each.secondary_opts for each in options.values()):
            rewritten.append(f"--{bare}")
        elif bare not in _IMPLIED:
            rewritten += other(argument, pending)
    return rewritten + pending[::-1]
