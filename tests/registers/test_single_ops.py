"""Each tile op that registers compute, against NumPy, in odd shapes and inside larger buffers."""

import pytest

import tilec
from support.tile_calls import APIS, PLAIN, Kernel, make_call

_ELEMENTWISE = (
    "sigmoid",
    "round",
    "clamp",
    "rsqrt",
    "select",
    "reduce_max",
    "reduce_sum/",
    "cast/",
)
NAMES = [name for name in APIS | PLAIN if name.startswith((*_ELEMENTWISE, "broadcast", "div"))]
NAMES = [name for name in NAMES if not name.endswith(("64", "ui32"))]


@pytest.mark.parametrize(("number", "name"), list(enumerate(NAMES)))
def test_op(number, name):
    shape = [(3, 70), (8, 32), (2, 300)][number % 3]
    layout = ["whole", "slices", "dynamic", "in place"][number % 4]
    kernel = Kernel(make_call(name, ("f32", "f16")[number // 4 % 2], shape), layout=layout)
    kernel.check(tilec.run(kernel.text, kernel.args, arch="a5", registers=True))
