"""The operations that are timed: each as an array program and in torch, and the shapes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F

EPS = 1e-5
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}


@dataclass(frozen=True)
class Case:
    op: str
    shape: tuple[int, ...]
    dtype: str = "f16"
    axis: int = -1

    def __str__(self) -> str:
        along = "" if self.axis == -1 else f" axis {self.axis}"
        return f"{self.op} {'x'.join(map(str, self.shape))} {self.dtype}{along}"

    @property
    def stream_count(self) -> int:
        """How many inputs have the full shape, and how many outputs, unless the op is a sum."""
        return 2 if self.op == "add_rmsnorm" else 1

    def _random(self, *shape: int, device: str) -> torch.Tensor:
        return torch.randn(shape, dtype=DTYPES[self.dtype], device=device)

    def streams(self, device: str = "cuda") -> list[torch.Tensor]:
        """The inputs of the full shape."""
        return [self._random(*self.shape, device=device) for _ in range(self.stream_count)]

    def weights(self, device: str = "cuda") -> list[torch.Tensor]:
        count = {"layernorm": 2, "rmsnorm": 1, "add_rmsnorm": 1}.get(self.op, 0)
        return [self._random(self.shape[-1], device=device) for _ in range(count)]

    def outputs(self, x: torch.Tensor) -> list[torch.Tensor]:
        """Buffers for the program's results, filled with NaN."""
        reduced = list(self.shape)
        del reduced[self.axis]
        if self.op == "sum":
            return [x.new_full(reduced, torch.nan)]
        full = [torch.full_like(x, torch.nan) for _ in range(self.stream_count)]
        return full + [x.new_full(reduced, torch.nan, dtype=torch.float32)] * (
            self.op == "layernorm"
        )

    def in_torch(self) -> Callable[..., Any]:
        axis, width = self.axis, self.shape[-1:]

        def add_rmsnorm(x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor) -> Any:
            total = x + residual
            return F.rms_norm(total, width, weight, EPS), total

        functions: dict[str, Callable[..., Any]] = {
            "softmax": lambda x: torch.softmax(x, axis),
            "log_softmax": lambda x: torch.log_softmax(x, axis),
            "sum": lambda x: torch.sum(x, axis),
            "layernorm": lambda x, weight, bias: F.layer_norm(x, width, weight, bias, EPS),
            "rmsnorm": lambda x, weight: F.rms_norm(x, width, weight, EPS),
            "add_rmsnorm": add_rmsnorm,
        }
        return functions[self.op]

    def program(self) -> str:
        """The function @kernel, with dynamic shapes. It takes streams, weights, then outputs."""
        return _Program(self.dtype, len(self.shape), self.axis % len(self.shape)).text(self.op)


class _Program:
    """Writes the examples' programs for any type, rank and axis. All compute in f32."""

    def __init__(self, dtype: str, rank: int, axis: int) -> None:
        self.dtype, self.rank, self.axis = dtype, rank, axis
        self.full, self.reduced = "?x" * rank, "?x" * (rank - 1)
        self.arguments: list[str] = []
        self.lines: list[str] = []

    def text(self, op: str) -> str:
        getattr(self, op)()
        body = "".join(f"  {line}\n" for line in [*self.lines, "return"])
        return f"func.func @kernel({', '.join(self.arguments)}) {{\n{body}}}\n"

    def emit(self, text: str) -> str:
        self.lines.append(f"%t{len(self.lines)} = {text}")
        return f"%t{len(self.lines) - 1}"

    def load(self, name: str, shape: str) -> str:
        stored = shape + self.dtype
        self.arguments.append(f"%{name}: memref<{stored}>")
        return self.emit(f"mem.load %{name} : memref<{stored}> -> tensor<{stored}>")

    def widen(self, value: str, shape: str) -> str:
        cast = f"arith.extf {value} : tensor<{shape}{self.dtype}> to tensor<{shape}f32>"
        return value if self.dtype == "f32" else self.emit(cast)

    def narrow(self, value: str, shape: str) -> str:
        cast = f"arith.truncf {value} : tensor<{shape}f32> to tensor<{shape}{self.dtype}>"
        return value if self.dtype == "f32" else self.emit(cast)

    def store(self, value: str, name: str, stored: str) -> None:
        self.arguments.append(f"%{name}: memref<{stored}>")
        self.lines.append(f"mem.store {value}, %{name} : tensor<{stored}>, memref<{stored}>")

    def read(self) -> str:
        return self.widen(self.load("x", self.full), self.full)

    def write(self, value: str) -> None:
        self.store(self.narrow(value, self.full), "y", self.full + self.dtype)

    def apply(self, op: str, *values: str, shape: str | None = None) -> str:
        return self.emit(
            f"{op} {', '.join(values)} : tensor<{self.full if shape is None else shape}f32>"
        )

    def reduce(self, kind: str, value: str) -> str:
        types = f"tensor<{self.full}f32> -> tensor<{self.reduced}f32>"
        return self.emit(f"array.{kind} {value} {{axis = {self.axis}}} : {types}")

    def spread(self, value: str, like: str, *, is_weight: bool = False) -> str:
        axes = [each for each in range(self.rank) if (each == self.axis) != is_weight]
        full, shape = f"tensor<{self.full}f32>", "?x" if is_weight else self.reduced
        types = f"tensor<{shape}f32>, {full} -> {full}"
        return self.emit(f"array.broadcast {value}, {like} {{axes = {axes}}} : {types}")

    def per_row(self, op: str, value: str, scalar: str) -> str:
        type = f"tensor<{self.reduced}f32>"
        repeated = self.emit(f"array.broadcast {scalar}, {value} : f32, {type} -> {type}")
        return self.apply(op, value, repeated, shape=self.reduced)

    def mean(self, value: str) -> str:
        axis = self.emit(f"arith.constant {self.axis} : index")
        extent = self.emit(f"tensor.dim {value}, {axis} : tensor<{self.full}f32>")
        whole = self.emit(f"arith.index_cast {extent} : index to i64")
        count = self.emit(f"arith.sitofp {whole} : i64 to f32")
        return self.per_row("arith.divf", self.reduce("sum", value), count)

    def weight(self, name: str, like: str) -> str:
        return self.spread(self.widen(self.load(name, "?x"), "?x"), like, is_weight=True)

    def normalised(self, value: str) -> str:
        square = self.mean(self.apply("arith.mulf", value, value))
        padded = self.per_row("arith.addf", square, self.emit(f"arith.constant {EPS:.1e} : f32"))
        scale = self.spread(self.apply("math.rsqrt", padded, shape=self.reduced), value)
        normed = self.apply("arith.mulf", value, scale)
        return self.apply("arith.mulf", normed, self.weight("weight", value))

    def exponentials(self) -> tuple[str, str, str]:
        x = self.read()
        shifted = self.apply("arith.subf", x, self.spread(self.reduce("max", x), x))
        exp = self.apply("math.exp", shifted)
        return shifted, exp, self.reduce("sum", exp)

    def softmax(self) -> None:
        _, exp, total = self.exponentials()
        self.write(self.apply("arith.divf", exp, self.spread(total, exp)))

    def log_softmax(self) -> None:
        shifted, _, total = self.exponentials()
        log = self.apply("math.log", total, shape=self.reduced)
        self.write(self.apply("arith.subf", shifted, self.spread(log, shifted)))

    def sum(self) -> None:
        total = self.narrow(self.reduce("sum", self.read()), self.reduced)
        self.store(total, "y", self.reduced + self.dtype)

    def layernorm(self) -> None:
        x = self.read()
        mean = self.mean(x)
        scaled = self.normalised(self.apply("arith.subf", x, self.spread(mean, x)))
        self.write(self.apply("arith.addf", scaled, self.weight("bias", x)))
        self.store(mean, "mean", f"{self.reduced}f32")

    def rmsnorm(self) -> None:
        self.write(self.normalised(self.read()))

    def add_rmsnorm(self) -> None:
        terms = f"{self.load('x', self.full)}, {self.load('residual', self.full)}"
        total = self.emit(f"arith.addf {terms} : tensor<{self.full}{self.dtype}>")
        self.write(self.normalised(self.widen(total, self.full)))
        self.store(total, "total", self.full + self.dtype)


WIDTHS = (128, 256, 512, 1024, 2048, 4096, 127, 781, 1127, 4097)
_BOTH = ("softmax", "layernorm")


def _at_each_width(*ops: str) -> list[Case]:
    return [Case(op, (4096, n), dtype) for op in ops for dtype in ("f16", "f32") for n in WIDTHS]


_LONG_AND_SHORT = {
    (1048576, 16): "f16",
    (1024, 65536): "f16",
    (256, 131072): "f16",
    (32, 1048576): "f16",
    (1024, 50257): "bf16",
    (131072, 80): "bf16",
}
_INNER_AXES = {(4096, 4096): 0, (64, 512, 512): 1, (256, 64, 1024): 1}
#: No rule was fitted on these.
_UNSEEN_ROWS = [(640, 98765), (1536, 24001), (12, 200064), (6000, 2304), (10000, 896), (2500, 6656)]
_UNSEEN_ROWS += [(30000, 333), (200000, 48), (384, 3001), (900, 11008)]
_UNSEEN_AXES = {(12000, 640): 0, (24, 192, 2500): 1}

SETS = {
    "standard": _at_each_width(*_BOTH),
    "other": [
        *(Case(op, shape, dtype) for shape, dtype in _LONG_AND_SHORT.items() for op in _BOTH),
        *(Case(op, s, axis=axis) for s, axis in _INNER_AXES.items() for op in ("softmax", "sum")),
        Case("sum", (1 << 24,), "f32"),
        Case("sum", (1 << 26,)),
    ],
    "norms": _at_each_width("rmsnorm", "log_softmax", "add_rmsnorm"),
    "unseen": [
        *(Case(op, shape, "bf16") for shape in _UNSEEN_ROWS for op in _BOTH),
        *(
            Case(op, s, "bf16", axis)
            for s, axis in _UNSEEN_AXES.items()
            for op in ("softmax", "sum")
        ),
    ],
}
