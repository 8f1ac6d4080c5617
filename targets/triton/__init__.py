"""The routes to Triton."""

from __future__ import annotations

from typing import Any

from tilec.dialects.func import Func
from tilec.dialects.module import Level
from tilec.ir import Module
from tilec.targets import Options, Route


def _planning(options: Options) -> list[str]:
    settings = {
        "schedule": options.schedule,
        "num-warps": options.num_warps,
        "max-num-configs": options.max_num_configs,
    }
    spelled = " ".join(f"{key}={value}" for key, value in settings.items() if value is not None)
    cleaning = ["inline", "results-to-buffers", "expand-ops", "canonicalize", "cse"]
    cleaning += ["compose-indices", "cse", "relax-numerics"]
    forming = "form-launches{plain=true}" if options.runtime == "none" else "form-launches"
    return [*cleaning, f"schedule-reductions{{{spelled}}}", forming]


def _to_blocks(options: Options) -> list[str]:
    return ["nests-to-blocks{plain=true}" if options.runtime == "none" else "nests-to-blocks"]


def _print(module: Module, options: Options) -> str:
    from tilec.targets.triton.printer import print_module

    return print_module(module, options.runtime)


def _execute(kernel: Func, values: list[Any], options: Options) -> list[Any]:
    from tilec.targets.triton.running import execute

    return execute(kernel, values, "none" if options.runtime == "none" else "inline")


ROUTES: dict[Level, Route] = {
    Level.ARRAY: Route(_planning, _print, _execute, finish=_to_blocks),
    Level.BLOCK: Route(lambda _: [], _print, _execute),
}
