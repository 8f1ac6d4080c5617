"""Plans an array function for a GPU, whatever target its module names."""

from __future__ import annotations

from tilec.dialects.func import Func
from tilec.ir import function_pass
from tilec.passes.flatten_branches import flatten
from tilec.passes.form_nests import plan
from tilec.passes.form_nests.policy import GpuPolicy


@function_pass("form-launches")
def form_launches(function: Func) -> None:
    """Runs `flatten-branches` and `form-nests` with the GPU's policy, under which a nest is a launch."""
    policy = GpuPolicy(function)
    flatten(function, policy)
    plan(function, policy)
