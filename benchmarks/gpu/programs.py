"""Writes array programs with dynamic shapes. Each axis has a letter, so operands broadcast by name."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


class Argument(NamedTuple):
    name: str
    axes: str
    element: str
    is_output: bool


def _binary(op: str) -> Callable[[Tensor, Tensor | float], Tensor]:
    return lambda self, other: self.apply(op, other)


@dataclass(frozen=True, eq=False)
class Tensor:
    program: Program
    name: str
    axes: str
    element: str

    __add__ = _binary("arith.addf")
    __sub__ = _binary("arith.subf")
    __mul__ = _binary("arith.mulf")
    __truediv__ = _binary("arith.divf")

    @property
    def type(self) -> str:
        return f"tensor<{'?x' * len(self.axes)}{self.element}>"

    def make(self, text: str, axes: str | None = None, element: str | None = None) -> Tensor:
        """Emits an op on this tensor. `{}` in the text stands for the result's type."""
        name = f"%t{len(self.program.lines)}"
        result = Tensor(
            self.program, name, self.axes if axes is None else axes, element or self.element
        )
        self.program.emit(text.replace("{}", result.type))
        return result

    def spread(self, value: Tensor | float | str) -> Tensor:
        """A number, a scalar or a tensor with fewer axes, repeated to this tensor's shape."""
        if isinstance(value, Tensor):
            if value.axes == self.axes:
                return value
            added = [n for n, axis in enumerate(self.axes) if axis not in value.axes]
            text = f"{value.name}, {self.name} {{axes = {added}}} : {value.type}, {self.type}"
            return self.make(f"array.broadcast {text} -> {{}}", element=value.element)
        if not isinstance(value, str):
            value = self.program.emit(f"arith.constant {value:.9e} : {self.element}")
        return self.make(f"array.broadcast {value}, {self.name} : {self.element}, {{}} -> {{}}")

    def apply(self, op: str, *others: Tensor | float | str) -> Tensor:
        names = ", ".join(self.spread(each).name for each in (self, *others))
        return self.make(f"{op} {names} : {{}}")

    def select(self, then: Tensor, otherwise: float) -> Tensor:
        operands = f"{self.name}, {then.name}, {then.spread(otherwise).name}"
        return then.make(f"arith.select {operands} : {self.type}, {{}}")

    def extent(self, axis: str) -> str:
        number = self.program.emit(f"arith.constant {self.axes.index(axis)} : index")
        return self.program.emit(f"tensor.dim {self.name}, {number} : {self.type}")

    def to(self, element: str, op: str = "") -> Tensor:
        op = op or ("arith.extf" if element == "f32" else "arith.truncf")
        cast = f"{op} {self.name} : {self.type} to {{}}"
        return self if element == self.element else self.make(cast, element=element)

    def reduce(self, kind: str, axes: str) -> Tensor:
        """One axis at a time, from the last."""
        if not axes:
            return self
        text = (
            f"array.{kind} {self.name} {{axis = {self.axes.index(axes[-1])}}} : {self.type} -> {{}}"
        )
        return self.make(text, self.axes.replace(axes[-1], "")).reduce(kind, axes[:-1])

    def mean(self, axes: str) -> Tensor:
        emit, count = self.program.emit, ""
        for extent in map(self.extent, axes):
            count = emit(f"arith.muli {count}, {extent} : index") if count else extent
        whole = emit(f"arith.index_cast {count} : index to i64")
        count = emit(f"arith.sitofp {whole} : i64 to f32")
        return self.reduce("sum", axes).apply("arith.divf", count)


class Program:
    """The function @kernel, whose largest tensors have `axes`. It computes in f32."""

    def __init__(self, axes: str, along: str, element: str) -> None:
        self.axes, self.element = axes, element
        #: The axis that the operation works along, and the others.
        self.along, self.others = along, axes.replace(along, "")
        self.arguments: list[Argument] = []
        self.lines: list[str] = []

    def emit(self, text: str) -> str:
        self.lines.append(f"%t{len(self.lines)} = {text}")
        return f"%t{len(self.lines) - 1}"

    def load(self, name: str, axes: str | None = None, element: str | None = None) -> Tensor:
        argument = Argument(
            name, self.axes if axes is None else axes, element or self.element, False
        )
        self.arguments.append(argument)
        buffer = Tensor(self, name, argument.axes, argument.element)
        return buffer.make(f"mem.load %{name} : {_memref(argument)} -> {{}}")

    def shape_of_output(self, name: str, axes: str) -> Tensor:
        tensor = self.load(name, axes)
        self.arguments.pop()
        return tensor

    def read(self, name: str, axes: str | None = None, element: str | None = None) -> Tensor:
        return self.load(name, axes, element).to("f32")

    def write(self, name: str, value: Tensor, element: str | None = None) -> None:
        value = value.to(element or self.element)
        self.arguments.append(argument := Argument(name, value.axes, value.element, True))
        self.lines.append(f"mem.store {value.name}, %{name} : {value.type}, {_memref(argument)}")

    def __str__(self) -> str:
        """Its arguments are the inputs, then the outputs."""
        ordered = sorted(self.arguments, key=lambda each: each.is_output)
        arguments = ", ".join(f"%{each.name}: {_memref(each)}" for each in ordered)
        body = "".join(f"  {line}\n" for line in [*self.lines, "return"])
        return f"func.func @kernel({arguments}) {{\n{body}}}\n"


def _memref(argument: Argument) -> str:
    return f"memref<{'?x' * len(argument.axes)}{argument.element}>"
