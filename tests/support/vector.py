"""Wraps a few lines of vector code in a kernel that fills UB from one argument and reads it back."""

import re

import numpy as np

import tilec
from tilec.dialects.pto import vpto
from tilec.ir.types import parse_scalar_type

ELEMENTS = {
    **{name: name for name in ("f32", "f16", "bf16", "i8", "i16", "i32")},
    **{f"{sign}{bits}": f"{sign}i{bits}" for sign in "su" for bits in (8, 16, 32)},
    "s64": "si64",
    "e4m3": "f8E4M3FN",
    "e5m2": "f8E5M2",
    "e2m1": "!pto.f4E2M1x2",
    "e1m2": "!pto.f4E1M2x2",
    "hif8": "!pto.hif8",
}
#: `!f32` is a register, `!pf32` a pointer into UB, and `!b32` a mask.
ALIASES = "".join(
    [
        *(
            f"!{short} = {vpto.VRegType(parse_scalar_type(name))}\n"
            for short, name in ELEMENTS.items()
        ),
        *(f"!p{short} = !pto.ptr<{name}, ub>\n" for short, name in ELEMENTS.items()),
        *(f"!b{bits} = !pto.mask<b{bits}>\n" for bits in (8, 16, 32)),
    ]
)


def function(body, size=4096, *, name="k", arguments="", address=0):
    """The body may use `%c7` and `%c7_i32` for constants, `%pf32` for a pointer to the `size` bytes
    at `address`, and `%all32` for a full mask."""
    words = dict.fromkeys(re.findall(r"%([\w.-]+)", body))
    outside, inside = [], []
    for word in words:
        if constant := re.fullmatch(r"c(-?[\d.]+)(?:_(\w+))?", word):
            outside.append(f"%{word} = arith.constant {constant[1]} : {constant[2] or 'index'}")
        elif word[0] == "p" and word[1:] in ELEMENTS:
            outside.append(f"%{word} = pto.castptr %address : i64 -> !{word}")
        elif mask := re.fullmatch(r"all(\d+)", word):
            inside.append(f'%{word} = pto.pset_b{mask[1]} "PAT_ALL" : !b{mask[1]}')
    outside, inside = "\n".join(outside), "\n".join(inside)
    return f"""
func.func @{name}(%gm: !pto.ptr<ui8>{arguments}) attributes {{pto.kernel}} {{
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %size = arith.constant {size} : i64
  %address = arith.constant {address} : i64
  %ub = pto.castptr %address : i64 -> !pu8
  {outside}
  pto.mte_gm_ub %gm, %ub, %zero, %size nburst(%one, %size, %size)
      : !pto.ptr<ui8>, !pu8, i64, i64, i64, i64, i64
  pto.set_flag["PIPE_MTE2", "PIPE_V", "EVENT_ID0"]
  pto.wait_flag["PIPE_MTE2", "PIPE_V", "EVENT_ID0"]
  pto.vecscope {{
    {inside}
    {body}
  }}
  pto.set_flag["PIPE_V", "PIPE_MTE3", "EVENT_ID0"]
  pto.wait_flag["PIPE_V", "PIPE_MTE3", "EVENT_ID0"]
  pto.mte_ub_gm %ub, %gm, %size nburst(%one, %size, %size)
      : !pu8, !pto.ptr<ui8>, i64, i64, i64, i64
  return
}}
"""


def kernel(body, size=4096, **options):
    return ALIASES + function(body, size, **options)


def memory_of(*arrays, size=4096):
    """Bytes that hold each array from the next multiple of 256, and 0xEE elsewhere."""
    memory, start = np.full(size, 0xEE, np.uint8), 0
    for array in arrays:
        memory[start : start + array.nbytes] = np.ascontiguousarray(array).view(np.uint8)
        start += -(-array.nbytes // 256) * 256
    return memory


def run_vector(body, memory, *scalars, target=None, **options):
    """The bytes of UB after the body."""
    return tilec.run(kernel(body, memory.size, **options), [memory, *scalars], target=target)[0]
