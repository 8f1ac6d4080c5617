"""The back end of `torch.compile(model, backend="tilec")`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule

from tilec.frontends.torch import library
from tilec.frontends.torch.attention import simplify_masks
from tilec.frontends.torch.decompositions import decompositions
from tilec.frontends.torch.graphs import Settings, compile_graph
from tilec.ir.collector import collecting_rarely
from tilec.ir.diagnostics import did_you_mean


@collecting_rarely()
def backend(
    module: GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """Compiles a graph that Dynamo has captured, and its backward pass. `Settings` has the options."""
    if mode not in (None, "default", "reduce-overhead"):
        raise ValueError(f"tilec has no mode '{mode}'; it has 'reduce-overhead'")
    settings, recorder = _settings(options or {}), None
    if mode == "reduce-overhead":
        from tilec.frontends.torch.replay import Recorder  # It imports much of Inductor.

        recorder = Recorder()

    def forward(graph: GraphModule, inputs: Sequence[Any], trains: bool = True) -> Any:
        run = compile_graph(graph if trains else library.tuned(graph), settings)
        return recorder.forward(graph, run, inputs, trains=trains) if recorder else run

    @collecting_rarely()  # It may be compiled later, when it first runs.
    def backward(graph: GraphModule, inputs: Sequence[Any]) -> Any:
        run = compile_graph(graph, settings)
        return recorder.backward(graph, run, inputs) if recorder else run

    simplify_masks(module)
    compiled: Callable[..., Any] = aot_autograd(
        fw_compiler=forward,
        bw_compiler=backward,
        inference_compiler=partial(forward, trains=False),
        partition_fn=_partition,
        decompositions=decompositions(),
        keep_inference_input_mutations=True,
    )(module, example_inputs)
    return compiled


def _settings(options: Mapping[str, Any]) -> Settings:
    for name, value in options.items():
        if name not in Settings._fields:
            raise ValueError(f"tilec has no option '{name}'{did_you_mean(name, Settings._fields)}")
        if not isinstance(value, bool):
            raise TypeError(f"the option '{name}' must be True or False, not {value!r}")
    return Settings(eager_random=torch._inductor.config.fallback_random)._replace(**options)


def _partition(joint: GraphModule, inputs: Any, **options: Any) -> Any:
    """Splits the forward from the backward pass, which computes again what is cheaper than to save."""
    return min_cut_rematerialization_partition(library.tuned(joint), inputs, **options)
