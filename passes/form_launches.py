"""Plans an array function for a GPU, whatever target its module names."""

from __future__ import annotations

from tilec.dialects.func import Func
from tilec.ir import function_pass
from tilec.passes.flatten_branches import flatten
from tilec.passes.form_nests import plan
from tilec.passes.form_nests.policy import GpuPolicy
from tilec.passes.fuse_products import fuse_products


@function_pass("form-launches")
def form_launches(function: Func, *, plain: bool = False) -> None:
    """Runs `flatten-branches`, `fuse-products` and `form-nests` with the GPU's policy.

    With `plain`, no nest reduces both ways, since that takes a launcher.
    """
    policy = GpuPolicy(function, plain)
    flatten(function, policy)
    fuse_products(function)
    plan(function, policy)
