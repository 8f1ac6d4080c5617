"""AscendC takes every tile op, element type and arch that PTO takes, and gives the op's meaning."""

import zlib

import numpy as np
import pytest

import tilec
from support.single_ops import TYPES, Kernel, cases
from tilec.arch import ARCHES
from tilec.dialects import tile
from tilec.passes._tile_lowering import need_of
from tilec.sim.dtypes import is_float

#: The libraries round these more than once, or sum in another order.
INEXACT = ("rsqrt", "sigmoid", "reduce_sum", "reduce_prod", "cumprod")


def check(case, layout, arch, runs=True):
    """Holds AscendC to a case if PTO takes it, and says whether it does."""
    kernel = Kernel(case, layout)
    try:
        module = tilec.parse(str(kernel), arch=arch)
        (op,) = module.find(tile.Compute)
        need_of(op, "pto", ARCHES[arch])
    except tilec.CompileError:
        return False
    need_of(op, "ascendc", ARCHES[arch])
    if not runs:
        return True
    wanted = tilec.run(module, kernel.arguments)
    found = tilec.run(module, kernel.arguments, target="ascendc")
    for one, other in zip(map(np.asarray, found), map(np.asarray, wanted), strict=True):
        tolerance = 2.0 ** (2 - 4 * one.itemsize) * (case.op in INEXACT) * 4
        if is_float(one.dtype):
            np.testing.assert_allclose(
                one.astype("f8"), other.astype("f8"), tolerance, 0, True, str(case)
            )
        else:
            np.testing.assert_array_equal(one, other, str(case))
    return True


@pytest.mark.parametrize("type", TYPES)
def test_ascendc_takes_what_pto_takes(type):
    """Each case must be taken on both archs. It is executed on one, in one of its layouts."""
    taken = []
    for case in cases(type):
        layouts, draw = case.layouts(), zlib.crc32(str(case).encode())
        for number, arch in enumerate(ARCHES):
            taken.append(check(case, layouts[draw // 2 % len(layouts)], arch, draw % 2 == number))
    assert any(taken)
