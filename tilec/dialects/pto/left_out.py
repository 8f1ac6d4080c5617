"""The parts of PTOAS that tilec leaves out, so that an error can say so."""

from tilec.ir import registry

_SIMT = r"""
    simt_launch | section\.simt | store_vfsimt_info | load | store | ldg | stg | keep | resume
    | get_(tid|block_dim|grid_dim|block_idx)_[xyz] | get_(veccoreid|laneid|clock32|clock64)
    | get_lanemask_\w+ | (vote|shuffle|redux|atomic)_\w+ | syncthreads | threadfence(_block)?
    | prmt | mulhi | mul_i32toi64 | sqrt | absf | exp | log | sin | cos | ceil | floor | rint
    | round | fmin | fmax | pow | fma | convert
"""
registry.leave_out(rf"(?x)pto\.({_SIMT})", "a5's SIMT threads are")
registry.leave_out(r"pto\.ub\..*", "a2a3's raw vector instructions, 'pto.ub.*', are")
