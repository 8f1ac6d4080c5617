"""Named passes with options, and pipelines of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any, NamedTuple, TypeVar

from tilec.ir.builtin import Module
from tilec.ir.core import Op
from tilec.ir.diagnostics import UNKNOWN, CompileError, blaming, did_you_mean, raise_together
from tilec.ir.types import Malformed
from tilec.ir.verifier import verify

F = TypeVar("F", bound=Callable[..., None])

PASSES: dict[str, Pass] = {}


class Pass(NamedTuple):
    """A function over a module, or over each function that has a body.

    Its keyword-only parameters are its options: `max_rows: int = 4` is `{max-rows=4}`.
    """

    name: str
    function: Callable[..., None]
    per_function: bool

    @property
    def options(self) -> dict[str, Any]:
        """The default of each option."""
        defaults = self.function.__kwdefaults__ or {}
        return {name.replace("_", "-"): default for name, default in defaults.items()}

    @property
    def summary(self) -> str:
        return (self.function.__doc__ or "").strip().partition("\n")[0]

    def configured(self, text: str = "") -> Step:
        """This pass with the options `key=value key=value`."""
        options = {}
        for item in text.replace(",", " ").split():
            key, _, value = item.partition("=")
            if key not in self.options:
                hint = did_you_mean(key, self.options, loosely=True)
                raise CompileError(UNKNOWN, f"pass '{self.name}' has no option '{key}'{hint}")
            options[key] = self._convert(key, value.strip("\"'"))
        return Step(self, options)

    def _convert(self, key: str, text: str) -> Any:
        annotation = self.function.__annotations__[key.replace("-", "_")]
        kinds = re.findall(r"\w+", str(annotation))
        if "bool" in kinds:
            if text in ("", "true", "1", "false", "0"):
                return text in ("", "true", "1")
            wanted = "true or false"
        elif "int" in kinds:
            if re.fullmatch(r"-?[0-9]{1,18}", text):
                return int(text)
            wanted = "an integer"
        else:
            return text
        message = f"option '{key}' of pass '{self.name}' must be {wanted}, not '{text}'"
        raise CompileError(UNKNOWN, message)


class Step(NamedTuple):
    """A pass with its options."""

    definition: Pass
    options: dict[str, Any]

    def run(self, module: Module) -> None:
        if not self.definition.per_function:
            self._apply(module)
            return
        errors = []
        for op in module.body:
            try:
                if isinstance(op, Module):
                    self.run(op)
                elif op.name == "func.func" and op.regions[0].first is not None:
                    self._apply(op)
            except CompileError as error:
                errors.append(error)
        raise_together(errors)

    def _apply(self, op: Op) -> None:
        options = {key.replace("-", "_"): value for key, value in self.options.items()}
        try:
            self.definition.function(op, **options)
        except Malformed as problem:  # The input calls for a type that cannot exist.
            raise op.error(f"cannot go through '{self.definition.name}': {problem}") from None

    def __str__(self) -> str:
        options = " ".join(f"{key}={str(value).lower()}" for key, value in self.options.items())
        return f"{self.definition.name}{{{options}}}" if options else self.definition.name


def _definer(per_function: bool) -> Callable[[str], Callable[[F], F]]:
    def named(name: str) -> Callable[[F], F]:
        def define(function: F) -> F:
            PASSES[name] = Pass(name, function, per_function)
            return function

        return define

    return named


#: `@function_pass("name")` defines a pass that is called with each function.
function_pass = _definer(per_function=True)
#: `@module_pass("name")` defines a pass that is called with the module.
module_pass = _definer(per_function=False)

#: Wraps the run of each step, to print, time or check the IR.
Instrument = Callable[[Step, Module], AbstractContextManager[object]]


def run_pipeline(
    module: Module,
    steps: Iterable[Step],
    *,
    verify_each: bool = True,
    instruments: Sequence[Instrument] = (),
) -> None:
    for step in steps:
        with ExitStack() as stack:
            for instrument in instruments:
                stack.enter_context(instrument(step, module))
            with blaming(f"internal error in pass '{step.definition.name}'", module.loc):
                step.run(module)
                if verify_each:
                    verify(module)
