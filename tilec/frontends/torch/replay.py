"""`mode="reduce-overhead"`: records compiled graphs in torch's CUDA graph trees, and replays them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch._dynamo.backends.cudagraphs import (
    find_input_mutations,
    get_device_node_mapping,
    get_stack_traces,
)
from torch._inductor.cudagraph_trees import cudagraphify_impl, get_manager
from torch._inductor.cudagraph_utils import get_placeholder_info
from torch._inductor.utils import count_tangents, get_first_incompatible_cudagraph_node
from torch.fx import GraphModule


class Recorder:
    """For one forward graph and its backward graph. What cannot be recorded runs as it is."""

    def __init__(self) -> None:
        #: The GPU on which the forward graph is recorded, if it is.
        self._gpu: int | None = None

    def forward(self, module: GraphModule, run: Any, inputs: Sequence[Any], *, trains: bool) -> Any:
        if (gpu := _gpu_of(module)) is None:
            return run
        self._gpu = gpu
        parameters = torch._guards.TracingContext.get().fw_metadata.static_input_indices
        return self._record(
            module, run, inputs, parameters, is_backward=False, is_inference=not trains
        )

    def backward(self, module: GraphModule, run: Any, inputs: Sequence[Any]) -> Any:
        if self._gpu is None:
            return run
        if _gpu_of(module) is not None:
            saved = range(count_tangents(module))
            return self._record(module, run, inputs, saved, is_backward=True, is_inference=False)

        def announced(inputs: list[Any]) -> Any:
            """The trees keep a step's memory until they hear that its backward pass has begun."""
            get_manager(self._gpu).set_to_running_backward()
            return run(inputs)

        return _boxed(announced)

    def _record(self, module: GraphModule, run: Any, inputs: Any, fixed: Any, **kind: bool) -> Any:
        # Each value of the inputs that are plain ints gets a recording of its own.
        examples = [0 if isinstance(each, torch.SymInt) else each for each in inputs]
        return _boxed(
            cudagraphify_impl(
                run,
                examples,
                fixed,
                device_index=self._gpu,
                stack_traces=get_stack_traces(module),
                placeholders=get_placeholder_info(module.graph),
                mutated_input_idxs=find_input_mutations(module.graph),
                **kind,
            )
        )


def _gpu_of(module: GraphModule) -> int | None:
    """None if the graph uses several devices or the CPU, or waits for a result."""
    devices = list(get_device_node_mapping(module))
    is_plain = len(devices) == 1 and devices[0].type == "cuda"
    return (
        devices[0].index if is_plain and not get_first_incompatible_cudagraph_node(module) else None
    )


def _boxed(function: Any) -> Any:
    function._boxed_call = True
    return function
