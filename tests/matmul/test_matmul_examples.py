"""The examples with matrix products against NumPy, at sizes that end inside their tiles."""

import numpy as np
import pytest

import tilec
from support import EXAMPLES, chips, pto_isa

ROUTES = [(target, arch) for target in ("pto", "ascendc") for arch in ("a2a3", "a5")]


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float16)


def attention(q, k, v, mask=True):
    scores = np.where(mask, q.astype(float) @ k.astype(float).swapaxes(-1, -2) / 128**0.5, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True) @ v


def linear():
    x, w, b = normal(133, 275) / 16, normal(261, 275), normal(261).astype(np.float32)
    return [x, w, b], np.maximum(x.astype(float) @ w.astype(float).T + b, 0)


def flash_attention():
    q, k, v = normal(3, 1, 277, 128)
    return [q, k, v], attention(q, k, v, np.tri(277, dtype=bool))


def paged_attention():
    """What lies past the end of a sequence is NaN."""
    q, (k, v) = normal(3, 2, 5, 128), normal(2, 5, 2, 128, 128)
    table, lengths = np.int32([[3, 0, 2], [1, 0, 0], [0, 0, 0]]), np.int32([301, 7, 0])
    for cache in k, v:
        cache[2, :, 45:] = cache[1, :, 7:] = cache[4] = np.nan
    wanted = np.zeros(q.shape)
    for n in 0, 1:
        wanted[n] = attention(q[n], *(np.hstack(x[table[n]])[:, : lengths[n]] for x in (k, v)))
    return [q, k, v, table, lengths], wanted


CASES = [linear, flash_attention, paged_attention]
PROGRAMS = {case.__name__: EXAMPLES / f"{case.__name__}.mlir" for case in CASES}


def agrees(case, run):
    inputs, wanted = case()
    got = run([*inputs, np.full(wanted.shape, np.nan, np.float16)])[len(inputs)]
    np.testing.assert_allclose(got, wanted, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(("target", "arch"), ROUTES)
@pytest.mark.parametrize("case", CASES)
def test_values(case, target, arch):
    program = PROGRAMS[case.__name__]
    agrees(case, lambda args: tilec.run(program, args, target=target, arch=arch, blocks=2))


@pytest.mark.newer_headers
@pytest.mark.parametrize("arch", ["a2a3", "a5"])
def test_values_on_the_cpu_simulator(arch):
    executable = pto_isa.build(PROGRAMS, arch=arch)
    for case in CASES:
        agrees(case, lambda args, case=case: executable.run(case.__name__, args, blocks=2))


@pytest.mark.parametrize("arch", ["a2a3", "a5"])
def test_they_instantiate_the_chips_templates(arch):
    sources = {name: tilec.compile(path, "pto", arch=arch) for name, path in PROGRAMS.items()}
    assert not chips.refusals(sources, arch)


def test_a_product_keeps_its_busiest_pipe_busy():
    args = ["rand:128x2048", "rand:512x2048", "rand:512", "zeros:128x512"]
    (entry,) = tilec.explain(PROGRAMS["linear"], "ascendc", args=args)["functions"]
    assert max(entry["cost"]["pipes"].values()) >= 0.85 * entry["cost"]["cycles"]
