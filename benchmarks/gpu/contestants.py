"""Everything that is timed on a case, each as a function of inputs and buffers for outputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import torch
import triton
from cases import Case
from operations import EPS

import tilec
from tilec.targets.triton.running import load_source

#: Returns the first output, or a sequence that starts with the outputs.
Contestant = Callable[[Sequence[torch.Tensor], Sequence[torch.Tensor]], Any]

#: Liger refuses wider rows in its norms.
_LIGER_WIDTH = 65536
#: What the row-vector schedule is timed on.
_ROW_OPS = ("softmax", "log_softmax", "sum", "layernorm", "rmsnorm", "add_rmsnorm")


@cache
def printed(program: str, schedule: str = "auto", overlap: bool = True) -> ModuleType:
    module = load_source(tilec.compile(program, target="triton", schedule=schedule))
    module._OVERLAP_LAUNCHES = overlap  # type: ignore[attr-defined]
    return module


def calling(module: ModuleType) -> Contestant:
    def run(inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]) -> Any:
        module.kernel(*inputs, *outputs)
        return outputs

    return run


def _compiled(case: Case, *, descent: bool) -> Contestant:
    operation = case.operation
    # Dynamo keeps its cache on the code object, and each contestant needs one of its own.
    formula = type(operation).formula
    function = FunctionType(formula.__code__.replace(), formula.__globals__)
    compiled = torch.compile(
        function, dynamic=False, options={"coordinate_descent_tuning": descent}
    )
    return lambda inputs, _: compiled(operation, *inputs)


def _liger_cross_entropy(x: torch.Tensor, label: torch.Tensor) -> Any:
    """Its kernel, because its wrapper waits for the GPU. The gradient overwrites `x`."""
    from liger_kernel.ops.cross_entropy import MAX_FUSED_SIZE, liger_cross_entropy_kernel

    (rows, cols), loss = x.shape, x.new_empty(len(x), dtype=torch.float32)
    unused = dict.fromkeys(
        ["weight_ptr", "z_loss_ptr", "token_accuracy_ptr", "predicted_tokens_ptr", "softcap"]
    )
    unused |= dict.fromkeys(["token_accuracy_stride", "predicted_tokens_stride"], 0)
    unused |= dict.fromkeys(["weight_sum", "lse_square_scale", "label_smoothing"], 0.0)
    unused |= dict.fromkeys(["RETURN_Z_LOSS", "RETURN_TOKEN_ACCURACY", "HAS_WEIGHT"], False)
    unused |= dict.fromkeys(["RETURN_PREDICTED_TOKENS", "HAS_SOFTCAPPING"], False)
    liger_cross_entropy_kernel[(rows,)](
        X_ptr=x, X_stride=cols, Y_ptr=label, Y_stride=1, loss_ptr=loss, loss_stride=1, n_cols=cols,
        n_non_ignore=rows, sum_non_ignore_weight=rows, ignore_index=-100, reduction="none",
        BLOCK_SIZE=min(MAX_FUSED_SIZE, triton.next_power_of_2(cols)), HAS_GRADIENTS=True,
        num_warps=32, **unused,
    )  # fmt: skip
    return x, loss


def _liger(case: Case) -> Contestant | None:
    """Its kernels, called directly, without autograd."""
    from liger_kernel.ops import fused_add_rms_norm, group_norm, layer_norm, rms_norm, softmax
    from liger_kernel.ops.swiglu import swiglu_forward
    from liger_kernel.ops.utils import calculate_settings

    if case.axis != -1 or ("norm" in case.op and case.shape[-1] > _LIGER_WIDTH):
        return None

    def rmsnorm_backward(*inputs: torch.Tensor) -> Any:
        mode, settings = rms_norm._str_to_casting_mode["gemma"], calculate_settings(case.shape[-1])
        return rms_norm.rms_norm_backward(*inputs, 0.0, mode, *settings, False, None)

    def groupnorm(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> Any:
        given = x.flatten(1, 2), weight.numel(), x.shape[1], weight.flatten(), bias.flatten()
        return group_norm.group_norm_forward(*given, EPS)[0].view(x.shape)

    fused = fused_add_rms_norm.fused_add_rms_norm_forward
    functions: dict[str, Callable[..., Any]] = {
        "softmax": lambda x: softmax._softmax_forward(x)[0],
        "layernorm": lambda *inputs: layer_norm.layer_norm_forward(*inputs, EPS)[0],
        "rmsnorm": lambda *inputs: rms_norm.rms_norm_forward(*inputs, EPS, 0.0, "gemma", None)[0],
        "add_rmsnorm": lambda *inputs: fused(*inputs, EPS, 0.0, "gemma")[0],
        "rmsnorm_backward": rmsnorm_backward,
        "layernorm_backward": lambda dy, x, w, *rows: layer_norm.layer_norm_backward(
            dy, x, w, w, *rows
        ),
        "softmax_backward": lambda dy, y: softmax._softmax_backward(
            dy, y, *calculate_settings(case.shape[-1]), False
        ),
        "cross_entropy": _liger_cross_entropy,
        "swiglu": lambda *inputs: swiglu_forward(*inputs)[2],
        "groupnorm": groupnorm,
    }
    function = functions.get(case.op)
    return function and (lambda inputs, _: function(*inputs))


def contestants(case: Case, *, peers: bool) -> dict[str, Contestant]:
    """Liger comes last, because it may overwrite its inputs."""
    program = str(case.program)
    found = {
        "tilec": calling(printed(program)),
        "no overlap": calling(printed(program, overlap=False)),
    }
    # Longer rows take many seconds to compile as one vector.
    if case.op in _ROW_OPS and case.shape[case.axis] <= 16384:
        found["row-vector"] = calling(printed(program, "row-vector"))
    if peers:
        eager = case.operation.native or case.operation.formula
        found["eager"] = lambda inputs, _: eager(*inputs)
        found["compile"] = _compiled(case, descent=False)
        # In torch 2.11, tuning a split scan ends in an illegal instruction.
        if case.op != "cumsum":
            found["compile+cd"] = _compiled(case, descent=True)
        if liger := _liger(case):
            found["liger"] = liger
    return found
