"""The cases that are timed: operations, with shapes and types."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase

import operations
import torch
from programs import Argument, Program

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
DTYPES |= {"i8": torch.int8, "i64": torch.int64}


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
    def operation(self) -> operations.Operation:
        return getattr(operations, self.op.title().replace("_", ""))(self.shape, self.axis)

    @cached_property
    def program(self) -> Program:
        axes = ascii_lowercase[: len(self.shape)]
        self.operation.build(program := Program(axes, axes[self.axis], self.dtype))
        return program

    def _shape_of(self, argument: Argument) -> list[int]:
        return [self.shape[ascii_lowercase.index(axis)] for axis in argument.axes]

    def size(self, *, outputs: bool) -> int:
        """The bytes of the inputs, or of the outputs."""
        chosen = (each for each in self.program.arguments if each.is_output == outputs)
        return sum(math.prod(self._shape_of(a)) * DTYPES[a.element].itemsize for a in chosen)

    def _empty(self, device: str, *, outputs: bool) -> list[torch.Tensor]:
        return [
            torch.empty(self._shape_of(each), dtype=DTYPES[each.element], device=device)
            for each in self.program.arguments
            if each.is_output == outputs
        ]

    def inputs(self, device: str = "cuda") -> list[torch.Tensor]:
        tensors = self._empty(device, outputs=False)
        drawn = [each.normal_() if each.is_floating_point() else each for each in tensors]
        return list(self.operation.prepare(drawn))

    def outputs(self, device: str = "cuda") -> list[torch.Tensor]:
        return self._empty(device, outputs=True)


def _in_bf16(**shapes: list[tuple[int, ...]]) -> list[Case]:
    return [Case(op, shape, "bf16") for op, each in shapes.items() for shape in each]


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
#: No rule but that for prefetching was fitted on these.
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
    "forward": _in_bf16(
        layernorm=[(4096, 14336), (12608, 768)],
        rmsnorm=[(8192, 7168)],
        softmax=[(49152, 197), (300, 151936)],
    ),
    "training": [
        *_in_bf16(
            rmsnorm_backward=[(8192, 4096), (16384, 1024), (4096, 7168)],
            layernorm_backward=[(12608, 768), (8192, 4096)],
            cross_entropy=[(2048, 32000), (1024, 128256)],
            softmax_backward=[(32768, 1024)],
            gradient_norm=[(4096, 11008)],
        ),
        Case("adamw", (1 << 24,), "f32"),
    ],
    "fused": _in_bf16(
        swiglu=[(4096, 11008)],
        bias_gelu=[(12608, 3072)],
        quantize_int8=[(8192, 7168), (262144, 128)],
        groupnorm=[(8, 32, 10, 4096), (32, 32, 40, 256)],
        batchnorm=[(64, 256, 3136), (128, 1024, 196)],
        add_transposed=[(4096, 4096)],
    ),
    "indexed": [
        Case("rope", (4, 32, 2048, 128), "bf16", axis=2),
        Case("rope", (16, 512, 12, 64), "bf16", axis=1),
        *_in_bf16(
            embedding=[(16384, 32000, 4096), (32768, 50257, 768)],
            embedding_backward=[(16384, 32000, 4096), (32768, 50257, 768)],
            dropout=[(8192, 4096), (12608, 768)],
            cumsum=[(8192, 4096), (256, 151936), (8, 1 << 20)],
        ),
        Case("cumsum", (65536, 256), "f32"),
        Case("cumsum", (4096, 4096), "f32", axis=0),
    ],
}
