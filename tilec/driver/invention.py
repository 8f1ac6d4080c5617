"""Makes up the arguments of a kernel, for `run` and `check` without `--arg`."""

from __future__ import annotations

from typing import Any, NamedTuple

from tilec.dialects.func import Func
from tilec.driver.arguments import convert_all, user_arguments


class Invention(NamedTuple):
    values: list[Any]
    #: What was chosen for each argument, in words.
    descriptions: list[str]


def invent(kernel: Func, seed: int = 0) -> Invention:
    given = ["rand"] * len(user_arguments(kernel))
    return Invention(convert_all(kernel, given, seed), given)
