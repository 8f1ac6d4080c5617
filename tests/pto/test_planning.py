"""Vector kernels whose tiles have no addresses."""

import numpy as np
import pytest

import tilec
from support.pto_programs import kernel
from tilec.ir.diagnostics import CompileWarning

#: Two of these fit in UB, and three do not.
LARGE = "16x1024xf32"
A, B = np.random.default_rng(0).integers(1, 9, (2, 16, 1024)).astype(np.float32)


def program(body):
    return kernel(body, {"a": LARGE, "b": LARGE}, {"d": LARGE}, {"c": LARGE})


@pytest.mark.parametrize(
    ("last", "wanted"), [("%c, %a", (A - B) * A), ("%b, %c", B * (A - B)), ("%c, %c", (A - B) ** 2)]
)
def test_a_result_takes_the_place_of_a_source_that_ends_there(last, wanted):
    text = program(f"pto.tsub ins(%a, %b) outs(%c)\npto.tmul ins({last}) outs(%d)")
    np.testing.assert_array_equal(tilec.run(text, [A, B, 0 * A], target="pto")[-1], wanted)


@pytest.mark.parametrize(
    "body",
    [
        "pto.tfmod ins(%a, %b) outs(%d)",
        "pto.tsub ins(%a, %b) outs(%d)\npto.tadd ins(%a, %b) outs(%a)\npto.tadd ins(%a, %d) outs(%d)",
        "scf.for %i = %c0 to %c2 step %c1 {\npto.tsub ins(%a, %b) outs(%d)\n}",
    ],
)
def test_a_source_that_is_still_needed_is_kept(body):
    with pytest.raises(tilec.CompileError, match="is out of memory"):
        tilec.compile(program(body), "pto")


def test_a_tile_that_got_its_data_through_its_address_is_warned_of():
    with pytest.warns(CompileWarning, match="is read, but never written"):
        tilec.compile(kernel("", {"a": "1x8xf32"}, {"d": "8x1xf32, blayout=col_major"}), "pto")
