"""The route to Triton."""

from __future__ import annotations

from typing import Any

from tilec.dialects.func import Func
from tilec.dialects.module import Level
from tilec.ir import Module
from tilec.targets import Options, Route


def _pipeline(options: Options) -> list[str]:
    settings = {
        "schedule": options.schedule,
        "num-warps": options.num_warps,
        "max-num-configs": options.max_num_configs,
    }
    spelled = " ".join(f"{key}={value}" for key, value in settings.items() if value is not None)
    return ["inline", "canonicalize", "cse", f"schedule-reductions{{{spelled}}}", "form-launches"]


def _print(module: Module, options: Options) -> str:
    from tilec.targets.triton.printer import print_module

    return print_module(module)


def _execute(kernel: Func, values: list[Any], options: Options) -> None:
    from tilec.targets.triton.running import execute

    execute(kernel, values)


ROUTES: dict[Level, Route] = {Level.ARRAY: Route(_pipeline, _print, _execute)}
