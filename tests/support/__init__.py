"""What the tests share: the project's folders, and outside tools that a user may lack."""

import os
import shutil
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
#: These need arguments that suit them, which tests/array_level gives.
TRAINING_EXAMPLES = (
    "rope",
    "embedding",
    "cross_entropy",
    "layernorm_backward",
    "batchnorm",
    "cumsum",
    "dropout",
)


def unavailable(reason):
    """Skips the test. In CI every outside check must run, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require_tool(*names):
    """The path of the first of these programs that is installed."""
    for name in names:
        if path := shutil.which(name):
            return path
    return unavailable(f"{names[0]} is not installed")


def require_module(name):
    try:
        return import_module(name)
    except ImportError:
        return unavailable(f"the Python package {name} is not installed")


def corpus():
    """The folder of real kernels."""
    folder = os.environ.get("TILEC_CORPUS")
    if not folder or not Path(folder).is_dir():
        unavailable("TILEC_CORPUS does not name the folder of real kernels")
    return Path(folder)
