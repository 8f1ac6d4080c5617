"""Everything that is timed on a case, each as a function of inputs and buffers for outputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from types import ModuleType
from typing import Any

import torch
from cases import EPS, Case

import tilec
from tilec.targets.triton.running import load_source

#: Returns the main result.
Contestant = Callable[[Sequence[torch.Tensor], Sequence[torch.Tensor]], Any]

#: The faster of these is reported as the copy.
COPIES = ("memcpy", "negate")
#: Liger refuses wider rows in its norms.
_LIGER_WIDTH = 65536


@cache
def printed(program: str, schedule: str = "auto", overlap: bool = True) -> ModuleType:
    module = load_source(tilec.compile(program, target="triton", schedule=schedule))
    module._OVERLAP_LAUNCHES = overlap  # type: ignore[attr-defined]
    return module


def _ours(case: Case, schedule: str, overlap: bool = True) -> Contestant:
    kernel = printed(case.program(), schedule, overlap).kernel

    def run(inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]) -> torch.Tensor:
        kernel(*inputs, *outputs)
        return outputs[0]

    return run


def _compiled(case: Case, *, descent: bool) -> Contestant:
    function = case.in_torch()
    # Dynamo keeps its cache on the code object, and each contestant needs one of its own.
    function.__code__ = function.__code__.replace()
    compiled = torch.compile(
        function, dynamic=False, options={"coordinate_descent_tuning": descent}
    )
    return lambda inputs, _: compiled(*inputs)


def _liger(case: Case) -> Contestant | None:
    """Its forward kernels, called directly, without autograd."""
    from liger_kernel.ops import fused_add_rms_norm, layer_norm, rms_norm, softmax

    if case.axis != -1 or ("norm" in case.op and case.shape[-1] > _LIGER_WIDTH):
        return None
    fused = fused_add_rms_norm.fused_add_rms_norm_forward
    functions: dict[str, Contestant] = {
        "softmax": lambda inputs, _: softmax._softmax_forward(*inputs),
        "layernorm": lambda inputs, _: layer_norm.layer_norm_forward(*inputs, EPS),
        "rmsnorm": lambda inputs, _: rms_norm.rms_norm_forward(*inputs, EPS, 0.0, "gemma", None),
        "add_rmsnorm": lambda inputs, _: fused(*inputs, EPS, 0.0, "gemma"),
    }
    return functions.get(case.op)


def _copy(case: Case, move: Callable[[torch.Tensor, torch.Tensor], Any]) -> Contestant:
    """Moves the bytes that the operation must read and write."""

    def run(inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]) -> None:
        for source, target in zip(inputs[: case.stream_count], outputs, strict=False):
            move(source, target)

    return run


def contestants(case: Case, *, peers: bool) -> dict[str, Contestant]:
    found = {"tilec": _ours(case, "auto"), "no overlap": _ours(case, "auto", overlap=False)}
    if case.op != "sum":
        found["memcpy"] = _copy(case, lambda source, target: target.copy_(source))
        found["negate"] = _copy(case, lambda source, target: torch.neg(source, out=target))
    # Longer rows take many seconds to compile as one vector.
    if case.shape[case.axis] <= 16384:
        found["row-vector"] = _ours(case, "row-vector")
    if peers:
        eager = case.in_torch()
        found["eager"] = lambda inputs, _: eager(*inputs)
        found["compile"] = _compiled(case, descent=False)
        found["compile+cd"] = _compiled(case, descent=True)
        if liger := _liger(case):
            found["liger"] = liger
    return found
