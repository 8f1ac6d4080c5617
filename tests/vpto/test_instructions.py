"""Each register instruction against what NumPy computes."""

import numpy as np
import pytest

import tilec
from support.vector import kernel, memory_of, run_vector
from support.vector_cases import ACCESSES, CASES, operands
from tilec.dialects.pto import vpto


def as_bytes(expected):
    if expected.dtype == bool:
        expected = expected.astype(f"u{256 // expected.size}")
    return np.ascontiguousarray(expected).view(np.uint8)


@pytest.mark.parametrize("name", [name for name, each in CASES.items() if each[2]])
def test_instruction_gives_what_numpy_gives(name):
    short, body, expected = CASES[name]
    a, b, c, m = operands(short)
    memory = run_vector(body, memory_of(a, b, c, m.astype(f"u{a.itemsize}"), size=2048))
    with np.errstate(all="ignore"):
        wanted = expected(a, b, c, m)
    for number, each in enumerate(wanted if isinstance(wanted, list) else [wanted]):
        got = memory[1024 + 256 * number :][:256]
        if name.startswith(("vln", "vsqrt")):  # The sign of NaN is open.
            np.testing.assert_array_equal(got.view(each.dtype), each)
        else:
            np.testing.assert_array_equal(got, as_bytes(each))


REWRITTEN = ("vsh", "vsel", "vdup", "vnot", "vcgadd", "vgather2", "vsts-PK")
BODIES = {name: each[1] for name, each in CASES.items()} | {n: a[0] for n, a in ACCESSES.items()}


@pytest.mark.parametrize("name", [name for name in BODIES if name.startswith(REWRITTEN)])
def test_the_text_for_ptoas_changes_no_bit(name):
    short = CASES[name][0] if name in CASES else "u8"
    a, b, c, m = operands(short)
    memory, source = memory_of(a, b, c, m.astype(f"u{a.itemsize}")), kernel(BODIES[name])
    text = tilec.compile(source, target="pto", emit="ir")
    assert tilec.run(text, [memory])[0].tobytes() == tilec.run(source, [memory])[0].tobytes()


@pytest.mark.parametrize(
    "name", [n for n in BODIES if n.startswith(("uvld", "pltm", "vcb")) or "lvv2" in n]
)
def test_expanding_an_instruction_changes_no_bit(name):
    a, b, c, m = operands(CASES[name][0] if name in CASES else "u8")
    memory, source = memory_of(a, b, c, m.astype(f"u{a.itemsize}")), kernel(BODIES[name])
    expanded = tilec.optimize(source, "expand-instructions")
    assert not expanded.find(vpto.Uvld | vpto.Pltm | vpto.Marking | vpto.HalfShuffle)
    assert tilec.run(expanded, [memory])[0].tobytes() == tilec.run(source, [memory])[0].tobytes()


def test_the_chip_reads_unsigned_shift_counts_as_signed():
    body = """%n = pto.vbr %c200_i8 : i8 -> !u8
      %r = pto.vshl %n, %n, %all8 : !u8, !u8, !b8 -> !u8
      pto.vsts %r, %pu8[%c0], %all8 : !u8, !pu8, !b8"""
    with pytest.raises(tilec.CompileError, match="undefined"):
        run_vector(body, memory_of())
