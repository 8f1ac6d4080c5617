"""Kernels that are nothing but grouped broadcast loads."""

import numpy as np

import tilec
from support.vector import ALIASES
from support.vmi_programs import Code, size_of
from tilec.dialects.pto import vpto
from tilec.dialects.scf import For

UB = 256 * 1024
#: The bytes that `check_loads` has to load from.
INPUT = 8192


def broadcast(code, element, lanes, groups, offset, stride=1):
    return code.load(lanes, element, offset, stride, attrs=f'dist_mode = "brc", group = {groups}')


def check_loads(element, lanes, groups, places, *, at_end=False, n=0):
    """Lowers one load for each (offset, stride), which may be `%n`, and compares with NumPy."""
    size, code = size_of(element), Code()
    pitch = -(-lanes * size // 256) * 256
    output = pitch * len(places)
    # The input comes last, so that it can end where UB does.
    for number, (offset, stride) in enumerate(places):
        first = output // size + offset if isinstance(offset, int) else offset
        value = broadcast(code, element, lanes, groups, first, stride)
        code.store([value], element, number * pitch // size)
    memory = np.random.default_rng(0).integers(0, 256, output + INPUT).astype(np.uint8)
    source = code.kernel(memory.size, UB - memory.size if at_end else 0)
    got = tilec.run(source, [memory, n], target="pto")[0].view(f"u{size}")
    given = memory.view(f"u{size}")
    for number, (offset, stride) in enumerate(places):
        first = output // size + offset if isinstance(offset, int) else n
        steps = np.arange(groups) * (stride if isinstance(stride, int) else n)
        expected = given[first + steps].repeat(lanes // groups)
        np.testing.assert_array_equal(got[number * pitch // size :][:lanes], expected, source)


def lowered_loop(element, lanes, groups, step, arguments="", first="%c0"):
    """A function whose loop does nothing but one grouped load and the stores of its result."""
    code = Code()
    code.line(
        f"%c8192_i64 = arith.constant 8192 : i64\n%p{element} = pto.castptr %c8192_i64 : i64 -> !p{element}"
    )
    code.line("\n".join(f"%c{n} = arith.constant {n} : index" for n in {0, 1, 4, 4096, step}))
    code.line(
        f"pto.vecscope {{\nscf.for %i = %c0 to %c4 step %c1 {{\n%t = arith.muli %i, %c{step} : index"
    )
    code.line(f"%at = arith.addi %t, {first} : index")
    code.store([broadcast(code, element, lanes, groups, "%at")], element, 4096)
    return ALIASES + f"func.func @k({arguments}) {{\n" + "\n".join(code.lines) + "\n}\n}\nreturn\n}"


def instructions_of(source):
    (loop,) = tilec.parse(tilec.compile(source, target="pto", emit="ir")).find(For)
    return [
        op for op in loop.find(vpto.Instruction) if op.slots and not getattr(op, "is_store", False)
    ]
