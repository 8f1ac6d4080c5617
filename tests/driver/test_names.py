"""Names and strings from the IR stay text in printed code, and change nothing that it does."""

import re
from random import Random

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


WORDS = """
    class int lambda None def return import main std pto tl torch triton self range len half pipe ub row
    blocks stream errno assert alloca htole32 exp expf sqrt fmaf memcpy strlen uint environ size_t
    float16_t int64_t x_t vector vector_f32 vector_add v_X X Y I TADD TLOAD TASSIGN Tile Shape Stride
    GlobalTensor Global_0 RmsNorm GELU EOF NULL NAN FILE EINVAL INT_MAX M_PI PIPE_V EVENT_ID0 AICORE
    __x _X _x _ __global__ a__b x_ptr x_stride launch_k data 7 007
""".split()


def identifiers(random, count, letters):
    """Distinct names: known words, words with a letter added, and random letters."""
    names = {}
    while len(names) < count:
        word, tail = random.choice(WORDS), "".join(random.choices(letters, k=random.randint(1, 3)))
        names[random.choice([word, word, word + tail, tail])] = None
    return list(names)


def with_random_names(seed, example, kernels):
    """Copies of an example's kernel in one file, and their names."""
    random, text = Random(seed), re.sub("//.*", "", (EXAMPLES / example).read_text())
    start, names = text.index("func.func"), identifiers(random, kernels, 'aXZ_019.$ -é模\\"')
    old, copies = list(dict.fromkeys(re.findall(r"%\w+", text))), []
    for name in names:
        drawn = identifiers(random, 4 * len(old), "aXZ_1.$-")
        legal = (each for each in drawn if each.isdigit() or not each[0].isdigit())
        new = dict(zip(old, legal, strict=False))
        copy = re.sub(r"%\w+", lambda match, new=new: f"%{new[match[0]]}", text[start:])
        copies.append(re.sub(r"@\w+", lambda _, name=name: f"@{quote(name)}", copy))
    return text[:start] + "".join(copies), names


def test_random_names_compile_as_cpp(tmp_path):
    """At the top level of a file, where the C library's names are, and with the launchers."""
    text, names = with_random_names(0, "tile_softmax.mlir", 120)
    source = tilec.compile(text, "pto", launcher=True)
    assert len(set(re.findall(r"__global__ AICORE void (\w+)\(", source))) == len(names)
    path = tmp_path / "kernels.cpp"
    path.write_text(re.sub("<<<.*>>>", "", source))
    pto_isa._run_compiler([*pto_isa._command(), "-fsyntax-only", path], "the printed C++")


@pytest.mark.parametrize("seed", range(3))
def test_random_names_are_distinct_identifiers_in_ascendc(seed):
    text, names = with_random_names(seed, "tile_softmax.mlir", 10)
    source = tilec.compile(text, "ascendc", launcher=True)
    defined = re.findall(r'extern "C" [\w ]*void (.*?)\(', source)
    assert len(set(defined)) == len(defined) >= 2 * len(names)
    assert all(each.isascii() and each.isidentifier() for each in defined)


@pytest.mark.parametrize("seed", range(3))
def test_random_names_compile_as_python(seed):
    text, names = with_random_names(seed, "softmax.mlir", 20)
    compile(tilec.compile(text, "triton"), "printed.py", "exec")
    triton_modules.device()
    assert_softmax(tilec.run(text, [X, "zeros:5x40"], target="triton", entry=names[0])[1])
