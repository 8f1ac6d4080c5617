"""Names and strings from the IR stay text in printed code, and change nothing that it does."""

import re

import numpy as np
import pytest

import tilec
from support import EXAMPLES, pto_isa, triton_modules
from tilec.ir.attributes import quote

KERNELS = [
    "a b",
    "class",
    "int",
    "main",
    "exp",
    "TADD",
    "tl",
    "9lives",
    "",
    "模型",
    'x"""\\\n*/ #error',
]
VALUES = (
    "class int lambda None tl torch triton TLOAD half pipe __x self range len a.b a_b a-b 7".split()
)
X = np.random.default_rng(0).standard_normal((5, 40)).astype(np.float16)


def renamed(kernel, shift):
    text = (EXAMPLES / "softmax.mlir").read_text()
    old = list(dict.fromkeys(re.findall(r"%\w+", text)))
    new = {name: f"%{VALUES[(n + shift) % len(VALUES)]}" for n, name in enumerate(old)}
    text = re.sub(r"%\w+", lambda match: new[match[0]], text)
    note = f" attributes {{user.note = {quote(kernel)}}} {{\n"
    return text.replace("@softmax", f"@{quote(kernel)}").replace(" {\n", note, 1)


PROGRAMS = {f"k{n}": renamed(kernel, 2 * n) for n, kernel in enumerate(KERNELS)}


def assert_softmax(y):
    exp = np.exp(X.astype(np.float64))
    np.testing.assert_allclose(y, exp / exp.sum(axis=1, keepdims=True), rtol=2e-3)


@pytest.mark.parametrize("name", PROGRAMS)
def test_printed_python_runs(name):
    triton_modules.device()
    assert_softmax(tilec.run(PROGRAMS[name], [X, "zeros:5x40"], target="triton")[1])


def test_printed_cpp_runs():
    built = pto_isa.build(PROGRAMS)
    for name in PROGRAMS:
        assert_softmax(built.run(name, [X, "zeros:5x40"])[1])


@pytest.mark.parametrize("target", ["pto", "ascendc"])
def test_kernels_that_collide_get_distinct_names(target):
    text = "".join(renamed(kernel, 0) for kernel in ["a b", "a_b", "a.b", "int"])
    with pytest.warns(UserWarning, match="in C\\+\\+"):
        names = re.findall(r"__global__ \w+ void (\w+)\(", tilec.compile(text, target))
    assert names == ["a_b_1", "a_b", "a_b_2", "v_int"]
