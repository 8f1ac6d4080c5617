"""The identifiers that printed C++ must not define."""

from __future__ import annotations

import re

_WORDS = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept
    const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype
    default delete do double dynamic_cast else enum explicit export extern false float for friend
    goto if import inline int long module mutable namespace new noexcept not not_eq nullptr operator
    or or_eq private protected public register reinterpret_cast requires restrict return short
    signed sizeof static static_assert static_cast struct switch template this thread_local throw
    true try typedef typeid typename typeof union unsigned using virtual void volatile while xor
    xor_eq
    main std pto half assert errno stdin stdout stderr linux unix offsetof likely unlikely aicore
    block_idx block_num get_block_idx get_block_num set_flag wait_flag pipe_barrier mem_bar
    set_mask_norm set_vector_mask g_coreType
    """.split()
)

#: The C library's functions. A variable may hide one, but a kernel cannot share its name.
_GLOBALS = frozenset(
    """
    abort abs access acos alarm asin atan atoi bind calloc cbrt ceil clock clone close copysign cos
    cosh div dup erf erfc exit exp exp2 exp10 expm1 fabs floor fma fmax fmin fmod fork free frexp
    gamma getc hypot index j0 j1 jn kill labs ldexp link log log10 log1p log2 logb malloc max memcpy
    memset min modf nan nice open pause pipe pow printf putc puts qsort raise rand random read
    remainder remove rename rint round scanf select signal sin sincos sinh sleep sqrt stat sync
    system tan tanh time trunc wait write y0 y1 yn
    """.split()
)

# Macros, enumerators, classes and library calls all start with a capital, and C's types end in _t.
_LIBRARY_STYLE = re.compile(r"[A-Z]\w+|(?!v_)\w+_t|vector_\w+")


def is_reserved(name: str) -> bool:
    return name in _WORDS or _LIBRARY_STYLE.fullmatch(name) is not None


def is_reserved_global(name: str) -> bool:
    return name in _WORDS or name in _GLOBALS or name.removesuffix("f") in _GLOBALS
