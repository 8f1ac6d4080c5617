"""The simulator does to memory what the library does, so calls that misuse the library trap."""

import numpy as np
import pytest

import tilec

X = np.arange(128, dtype=np.float32)
TYPES = """
!all = !tile.buf<128xf32, ub>
!half = !tile.buf<64xf32, ub>
!gm = memref<128xf32>
"""


def run(body):
    """`%a` holds 0 to 127 before the body, and is stored after it. `%low` is its first half."""
    text = f"""{TYPES}
    func.func @calls(%x: !gm, %y: !gm) {{
      {" ".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 3, 20, 44, 512))}
      %one = arith.constant 1.0 : f32
      %a = tile.alloc : !all
      %other = tile.alloc : !all
      %low = tile.slice %a[0] : !all -> !half
      asc.copy_in %a, %x[%c0] rows(%c1, %c512) gaps(%c0, %c0) : !all, !gm
      {body}
      asc.copy_out %y[%c0], %a rows(%c1, %c512) gaps(%c0, %c0) : !gm, !all
      return
    }}"""
    return tilec.run(text, [X, "zeros"])[1]


def test_a_count_form_writes_exactly_its_count():
    found = run("asc.adds %a, %a, %one : !all, !all, f32 {count = 5}")
    np.testing.assert_array_equal(found, X + (X < 5))


def test_a_copy_pads_each_run_and_skips_its_gaps():
    found = run("""
      %rows = tile.view %a : !all -> !tile.buf<8x16xf32, ub>
      asc.copy_in %rows, %x[%c2] rows(%c2, %c20) gaps(%c44, %c1) pad(%c3, %one : f32)
          : !tile.buf<8x16xf32, ub>, !gm""")
    wanted = X.copy()
    wanted[0:8], wanted[16:24] = [2, 3, 4, 5, 6, 1, 1, 1], [18, 19, 20, 21, 22, 1, 1, 1]
    np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize(
    ("body", "spoiled"),
    [
        pytest.param(
            "asc.copy_in %a, %x[%c0] rows(%c1, %c20) gaps(%c0, %c0) : !all, !gm",
            "3 of 128 elements, the first at element 5",
            id="the rest of a copy's last block",
        ),
        pytest.param(
            'asc.reduce_max %other, %low, %high : !all, !half, !half {pattern = "AR", shape = [2, 32]}',
            "16 of 128 elements, the first at element 64",
            id="a fixed call's need, of a longer view",
        ),
        pytest.param(
            "asc.sigmoid %other, %low, %high : !all, !half, !half {count = 8}",
            "64 of 128 elements, the first at element 64",
            id="all of a chunked call's view",
        ),
    ],
)
def test_the_library_overwrites(body, spoiled):
    with pytest.raises(tilec.CompileError, match=f"writes undefined data.*{spoiled}"):
        run("%high = tile.slice %a[64] : !all -> !half\n" + body)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("asc.exp %shifted, %low : !half, !half {count = 64}", "may not do in part"),
        ("asc.sin %low, %low, %other : !half, !half, !all {count = 64}", "may not do at all"),
        (
            "asc.gather %other, %low, %a, %c0 : !all, !half, !all, index {count = 8}",
            "byte offset .* is outside",
        ),
    ],
)
def test_misuse_traps(body, message):
    with pytest.raises(tilec.CompileError, match=message):
        run("%shifted = tile.slice %a[8] : !all -> !half\n" + body)
