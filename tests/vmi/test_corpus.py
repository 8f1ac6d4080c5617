"""Real kernels: upstream's expected outputs, and logical against lowered on random data."""

import json

import ml_dtypes
import numpy as np
import pytest

import tilec
from support import corpus
from tilec.driver.running import find_kernel
from tilec.sim.dtypes import dtype_of, is_float


def cases():
    folders = sorted((corpus() / "vmi").iterdir())
    assert folders
    for folder in folders:
        case = json.loads((folder / "case.json").read_text())
        args = [str(folder / a if str(a).endswith(".bin") else a) for a in case["args"]]
        yield folder, (folder / case["kernel"]).read_text(), args, case["expect"]


@pytest.mark.parametrize("target", [None, "pto"])
def test_expected_outputs(target):
    for folder, source, args, expectations in cases():
        outputs = tilec.run(source, args, target=target)
        for number, expected in expectations.items():
            name = expected.get("dtype", "uint8")
            dtype = getattr(ml_dtypes, name, name)
            np.testing.assert_allclose(
                outputs[int(number)].reshape(-1).view(dtype).astype(np.float64),
                np.fromfile(folder / expected["file"], dtype).astype(np.float64),
                rtol=expected.get("rtol", 0),
                atol=expected.get("atol", 0),
                err_msg=folder.name,
            )


def randomised(argument, type, generator):
    """A buffer of the same size. Upstream's data is often too uniform to show a wrong lane order."""
    if not argument.endswith(".bin"):
        return argument
    dtype, size = dtype_of(type.element), np.fromfile(argument, np.uint8).size
    if is_float(dtype):
        return (4 * generator.normal(size=size // dtype.itemsize)).astype(dtype)
    return generator.integers(0, 256, size, np.uint8).view(dtype)


@pytest.mark.parametrize("seed", range(2))
def test_lowering_changes_no_bit_on_random_data(seed):
    generator = np.random.default_rng(seed)
    for folder, source, args, _ in cases():
        kernel = find_kernel(tilec.parse(source), None)
        data = [randomised(a, v.type, generator) for a, v in zip(args, kernel.args, strict=True)]
        logical, lowered = (tilec.run(source, data, target=target) for target in (None, "pto"))
        for before, after in zip(logical, lowered, strict=True):
            assert np.asarray(before).tobytes() == np.asarray(after).tobytes(), folder.name
