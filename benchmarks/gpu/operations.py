"""The operations that are timed, each as an array program and in torch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from programs import Program, Tensor

EPS = 1e-5


class Operation:
    """`formula` takes the program's inputs, and returns its first outputs or all of them.

    It is what torch.compile compiles, and on float64 inputs it is the reference.
    """

    formula: Callable[..., Any]
    #: torch's own kernel, where the formula is several.
    native: Callable[..., Any] | None = None

    def __init__(self, shape: tuple[int, ...], axis: int) -> None:
        self.shape, self.axis = shape, axis

    def build(self, p: Program) -> None:
        raise NotImplementedError

    def prepare(self, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        """Makes inputs that the operation can take of ones that are normally distributed."""
        return inputs

    def traffic(self, read: int, written: int) -> int:
        """The bytes that it must move, given those of its inputs and its outputs."""
        return read + written

    def exact(self, inputs: Sequence[torch.Tensor], result: torch.Tensor) -> Any:
        """The outputs in float64, not rounded. `result` is a contestant's first output."""
        return self.formula(*(t.double() if t.is_floating_point() else t for t in inputs))


def wide(x: torch.Tensor) -> torch.Tensor:
    return x if x.dtype is torch.float64 else x.float()


def _normalised(x: Tensor, axes: str) -> Tensor:
    return x * ((x * x).mean(axes) + EPS).apply("math.rsqrt")


def _exponentials(x: Tensor, axis: str) -> tuple[Tensor, Tensor, Tensor]:
    shifted = x - x.reduce("max", axis)
    exp = shifted.apply("math.exp")
    return shifted, exp, exp.reduce("sum", axis)


class Softmax(Operation):
    def build(self, p: Program) -> None:
        _, exp, total = _exponentials(p.read("x"), p.along)
        p.write("y", exp / total)

    def formula(self, x: Any) -> Any:
        return torch.softmax(x, self.axis)


class LogSoftmax(Operation):
    def build(self, p: Program) -> None:
        shifted, _, total = _exponentials(p.read("x"), p.along)
        p.write("y", shifted - total.apply("math.log"))

    def formula(self, x: Any) -> Any:
        return torch.log_softmax(x, self.axis)


class Sum(Operation):
    def build(self, p: Program) -> None:
        p.write("y", p.read("x").reduce("sum", p.along))

    def formula(self, x: Any) -> Any:
        return torch.sum(x, self.axis)


class Layernorm(Operation):
    def build(self, p: Program) -> None:
        x = p.read("x")
        mean = x.mean(p.along)
        scaled = _normalised(x - mean, p.along) * p.read("weight", p.along)
        p.write("y", scaled + p.read("bias", p.along))
        p.write("mean", mean, "f32")

    def formula(self, x: Any, weight: Any, bias: Any) -> Any:
        return F.layer_norm(x, weight.shape, weight, bias, EPS)


class Rmsnorm(Operation):
    def build(self, p: Program) -> None:
        p.write("y", _normalised(p.read("x"), p.along) * p.read("weight", p.along))

    def formula(self, x: Any, weight: Any) -> Any:
        return F.rms_norm(x, weight.shape, weight, EPS)


class AddRmsnorm(Operation):
    def build(self, p: Program) -> None:
        total = p.load("x") + p.load("residual")
        p.write("y", _normalised(total.to("f32"), p.along) * p.read("weight", p.along))
        p.write("total", total)

    def formula(self, x: Any, residual: Any, weight: Any) -> Any:
        total = x + residual
        return F.rms_norm(total, weight.shape, weight, EPS), total

    def exact(self, inputs: Sequence[torch.Tensor], result: torch.Tensor) -> Any:
        """The sum is rounded to its type before it is normalised."""
        x, residual, weight = inputs
        return self.formula((x + residual).double(), 0, weight.double())[0]


class RmsnormBackward(Operation):
    def build(self, p: Program) -> None:
        dy, x = p.read("dy"), p.read("x")
        scaled, rstd = dy * p.read("weight", p.along), p.read("rstd", p.others, "f32")
        normed = x * rstd
        p.write("dx", (scaled - normed * (scaled * normed).mean(p.along)) * rstd)
        p.write("dw", (dy * normed).reduce("sum", p.others))

    def prepare(self, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        return [*inputs[:3], (inputs[1].float().square().mean(-1) + EPS).rsqrt()]

    def formula(self, dy: Any, x: Any, weight: Any, rstd: Any) -> Any:
        scaled, normed = wide(dy) * weight, x * rstd[..., None]
        dx = (scaled - normed * (scaled * normed).mean(-1, keepdim=True)) * rstd[..., None]
        return dx.to(x.dtype), (dy * normed).flatten(0, -2).sum(0).to(x.dtype)

    def native(self, dy: Any, x: Any, weight: Any, rstd: Any) -> Any:
        backward = torch.ops.aten._fused_rms_norm_backward
        return backward(dy, x, weight.shape, rstd[..., None], weight, [True] * 2)


class LayernormBackward(Operation):
    def build(self, p: Program) -> None:
        dy, x = p.read("dy"), p.read("x")
        scaled, mean = dy * p.read("weight", p.along), p.read("mean", p.others, "f32")
        rstd = p.read("rstd", p.others, "f32")
        normed = (x - mean) * rstd
        slope, offset = (scaled * normed).mean(p.along), scaled.mean(p.along)
        p.write("dx", (scaled - (normed * slope + offset)) * rstd)
        p.write("dw", (dy * normed).reduce("sum", p.others))
        p.write("db", dy.reduce("sum", p.others))

    def prepare(self, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        variance, mean = torch.var_mean(inputs[1].float(), -1, correction=0)
        return [*inputs[:3], mean, (variance + EPS).rsqrt()]

    def formula(self, dy: Any, x: Any, weight: Any, mean: Any, rstd: Any) -> Any:
        scaled, normed = wide(dy) * weight, (x - mean[..., None]) * rstd[..., None]
        slope, offset = (scaled * normed).mean(-1, keepdim=True), scaled.mean(-1, keepdim=True)
        dx = (scaled - (normed * slope + offset)) * rstd[..., None]
        sums = [each.flatten(0, -2).sum(0) for each in (dy * normed, wide(dy))]
        return tuple(each.to(x.dtype) for each in (dx, *sums))

    def native(self, dy: Any, x: Any, weight: Any, mean: Any, rstd: Any) -> Any:
        backward = torch.ops.aten.native_layer_norm_backward
        return backward(dy, x, weight.shape, mean, rstd, weight, weight, [True] * 3)


class CrossEntropy(Operation):
    """The gradient of each row's loss, and that loss."""

    def build(self, p: Program) -> None:
        x = p.read("x")
        shifted, exp, total = _exponentials(x, p.along)
        column = x.make(f"array.iota {x.name} {{axis = 1}} : {x.type} -> {{}}", element="i64")
        label = column.spread(p.load("label", p.others, "i64"))
        hit = x.make(f"arith.cmpi eq, {column.name}, {label.name} : {label.type}", element="i1")
        p.write("dx", exp / total - hit.select(x.spread(1), 0))
        picked = hit.select(shifted, 0).reduce("sum", p.along)
        p.write("loss", total.apply("math.log") - picked, "f32")

    def prepare(self, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        return [inputs[0], inputs[1].random_(inputs[0].shape[1])]

    def formula(self, x: Any, label: Any) -> Any:
        logs = torch.log_softmax(wide(x), -1)
        hit = torch.arange(x.shape[1], device=x.device) == label[:, None]
        return (logs.exp() - hit.float()).to(x.dtype), -logs.gather(1, label[:, None])[:, 0]


class SoftmaxBackward(Operation):
    def build(self, p: Program) -> None:
        dy, y = p.read("dy"), p.read("y")
        p.write("dx", y * (dy - (dy * y).reduce("sum", p.along)))

    def prepare(self, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        return [inputs[0], inputs[1].softmax(-1)]

    def formula(self, dy: Any, y: Any) -> Any:
        return (y * (wide(dy) - (wide(dy) * y).sum(-1, keepdim=True))).to(y.dtype)

    def native(self, dy: Any, y: Any) -> Any:
        return torch._softmax_backward_data(dy, y, -1, y.dtype)


class Adamw(Operation):
    def build(self, p: Program) -> None:
        weight, grad = p.read("weight"), p.read("grad")
        m, v = p.read("m") * 0.9 + grad * 0.1, p.read("v") * 0.999 + grad * grad * 0.001
        step = m * 0.002 / ((v * 1.5).apply("math.sqrt") + 1e-8)
        for name, value in {"new_weight": weight * 0.9999 - step, "new_m": m, "new_v": v}.items():
            p.write(name, value)

    def prepare(self, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        return [*inputs[:3], inputs[3].abs_()]

    def formula(self, weight: Any, grad: Any, m: Any, v: Any) -> Any:
        m, v = m * 0.9 + grad * 0.1, v * 0.999 + grad * grad * 0.001
        return weight * 0.9999 - m * 0.002 / ((v * 1.5).sqrt() + 1e-8), m, v


class GradientNorm(Operation):
    def build(self, p: Program) -> None:
        x = p.read("x")
        p.write("norm", (x * x).reduce("sum", p.axes).apply("math.sqrt"), "f32")

    def formula(self, x: Any) -> Any:
        return torch.linalg.vector_norm(x, dtype=torch.promote_types(x.dtype, torch.float32))


class Swiglu(Operation):
    def build(self, p: Program) -> None:
        gate = p.read("gate")
        p.write("y", gate / (gate.apply("arith.negf").apply("math.exp") + 1) * p.read("up"))

    def formula(self, gate: Any, up: Any) -> Any:
        return F.silu(gate) * up


class BiasGelu(Operation):
    def build(self, p: Program) -> None:
        x = p.read("x") + p.read("bias", p.along)
        inner = (x + x * x * x * 0.044715) * 0.7978845608
        p.write("y", x * 0.5 * (inner.apply("math.tanh") + 1))

    def formula(self, x: Any, bias: Any) -> Any:
        return F.gelu(x + bias, approximate="tanh")


class BiasReluBackward(Operation):
    def build(self, p: Program) -> None:
        dx = p.read("dy") * p.read("y").apply("math.ceil").apply("arith.minimumf", 1)
        p.write("dx", dx)
        p.write("db", dx.reduce("sum", p.others))

    def prepare(self, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        return [inputs[0], inputs[1].relu_()]

    def formula(self, dy: Any, y: Any) -> Any:
        return dy * (y > 0), (dy * (y > 0)).sum(0)


class QuantizeInt8(Operation):
    def build(self, p: Program) -> None:
        x = p.read("x")
        scale = x.apply("math.absf").reduce("max", p.along).apply("arith.maximumf", 1e-10) / 127
        p.write("q", (x / scale).apply("math.roundeven").to("i8", "arith.fptosi"), "i8")
        p.write("scale", scale, "f32")

    def formula(self, x: Any) -> Any:
        scale = wide(x).abs().amax(-1).clamp(min=1e-10) / 127
        q = x / scale[..., None]
        return q if q.dtype is torch.float64 else q.round().to(torch.int8), scale


class Groupnorm(Operation):
    """Batch x groups x channels x pixels."""

    def build(self, p: Program) -> None:
        x = p.read("x")
        scaled = _normalised(x - x.mean("cd"), "cd") * p.read("weight", "bc")
        p.write("y", scaled + p.read("bias", "bc"))

    def formula(self, x: Any, weight: Any, bias: Any) -> Any:
        flat = F.group_norm(x.flatten(1, 2), x.shape[1], weight.flatten(), bias.flatten(), EPS)
        return flat.view(x.shape)


class Batchnorm(Operation):
    """Batch x channels x pixels, with the batch's own statistics."""

    def build(self, p: Program) -> None:
        x = p.read("x")
        scaled = _normalised(x - x.mean("ac"), "ac") * p.read("weight", "b", "f32")
        p.write("y", scaled + p.read("bias", "b", "f32"))

    def formula(self, x: Any, weight: Any, bias: Any) -> Any:
        return F.batch_norm(x, None, None, weight, bias, training=True, eps=EPS)


class AddTransposed(Operation):
    def build(self, p: Program) -> None:
        p.write("y", p.read("a") + p.read("b"))

    def prepare(self, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        return [inputs[0], inputs[1].view(inputs[1].shape[::-1]).t()]

    def formula(self, a: Any, b: Any) -> Any:
        return a + b


class Rope(Operation):
    """`axis` has the positions. Each half of the features is turned with the other."""

    def build(self, p: Program) -> None:
        x = p.read("x")
        cos, sin = (p.read(name, p.along + "d", "f32") for name in ("cos", "sin"))
        *sizes, width = map(x.extent, p.axes)
        half = p.emit(f"arith.divui {width}, {p.emit('arith.constant 2 : index')} : index")
        window = f"[{', '.join([*sizes, half])}] [1, 1, 1, 1] : {x.type} to {{}}"
        low, high = (
            x.make(f"tensor.extract_slice {x.name}[0, 0, 0, {start}] {window}")
            for start in (0, half)
        )
        halves = f"{high.apply('arith.negf').name}, {low.name} : ({x.type}, {x.type})"
        p.write("y", x * cos + x.make(f"tensor.concat dim(3) {halves} -> {{}}") * sin)

    def formula(self, x: Any, cos: Any, sin: Any) -> Any:
        low, high = x.chunk(2, -1)
        if self.axis == 1:
            cos, sin = cos[:, None], sin[:, None]
        return (x * cos + torch.cat([-high, low], -1) * sin).to(x.dtype)


class Embedding(Operation):
    """Tokens x vocabulary x features."""

    def build(self, p: Program) -> None:
        table, ids = p.load("table", "bc"), p.load("ids", "a", "i64")
        types = f"{table.type}, {ids.type} -> {{}}"
        p.write("y", table.make(f"array.take {table.name}, {ids.name} : {types}", "ac"))

    def prepare(self, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        return [inputs[0], inputs[1].random_(self.shape[1])]

    def traffic(self, read: int, written: int) -> int:
        return 2 * written

    def formula(self, table: Any, ids: Any) -> Any:
        return F.embedding(ids, table)


class EmbeddingBackward(Operation):
    def build(self, p: Program) -> None:
        dy, ids = p.load("dy", "ac"), p.load("ids", "a", "i64")
        zeros = p.shape_of_output("table", "bc").spread(0)
        operands = f"{zeros.name}, {ids.name}, {dy.name} : {{}}, {ids.type}, {dy.type}"
        p.write("table", zeros.make(f"array.scatter_add {operands}"))

    def prepare(self, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        return [inputs[0], inputs[1].random_(self.shape[1])]

    def formula(self, dy: Any, ids: Any) -> Any:
        return torch.ops.aten.embedding_dense_backward(dy, ids, self.shape[1], -1, False)


class Dropout(Operation):
    def build(self, p: Program) -> None:
        x, seed = p.read("x"), p.load("seed", "", "i64")
        drawn = x.make(f"array.random {seed.name}, {x.name} : {seed.type}, {{}} -> {{}}")
        test = f"arith.cmpf oge, {drawn.name}, {x.spread(0.1).name} : {x.type}"
        p.write("y", x.make(test, element="i1").select(x * (1 / 0.9), 0))

    def prepare(self, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        return [inputs[0], inputs[1].random_()]

    def formula(self, x: Any, seed: Any) -> Any:
        return F.dropout(x, 0.1)

    def exact(self, inputs: Sequence[torch.Tensor], result: torch.Tensor) -> Any:
        """Each contestant drops other elements, but must drop a tenth."""
        kept = result != 0
        is_tenth = abs(kept.float().mean() - 0.9) < 2 / kept.numel() ** 0.5
        return inputs[0].double() * kept / 0.9 if is_tenth else inputs[0].double()


class Cumsum(Operation):
    def build(self, p: Program) -> None:
        x = p.read("x")
        p.write("y", x.make(f"array.cumsum {x.name} {{axis = {self.axis}}} : {{}} -> {{}}"))

    def formula(self, x: Any) -> Any:
        return torch.cumsum(x, self.axis)
