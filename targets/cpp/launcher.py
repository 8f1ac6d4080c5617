"""The host functions that launch kernels, for both Ascend targets."""

from __future__ import annotations

from tilec.dialects.func import Func
from tilec.dialects.module import BLOCKS
from tilec.ir import Value
from tilec.ir.types import ScalarType
from tilec.targets.cpp.emitter import CppEmitter


def launchers(out: CppEmitter) -> None:
    """Prints `launch_NAME` for each kernel. It has C linkage and takes plain pointers, so that any
    language can call it. Only Huawei's compiler accepts the launch syntax."""
    names = {each: out.globals.fresh(f"launch_{out.function_names[each]}") for each in out.kernels}
    for kernel, name in names.items():
        out.line()
        _launcher(out, kernel, name)


def _launcher(out: CppEmitter, kernel: Func, name: str) -> None:
    out.begin_function()
    parameters = [f"{_host_type(out, each)} {out.name(each)}" for each in kernel.args]
    blocks, stream = out.names.fresh("blocks"), out.names.fresh("stream")
    out.line(
        f"// Queues the kernel on `{stream}`, an aclrtStream. The pointers are device addresses."
    )
    for number, argument in enumerate(kernel.args):
        if extents := kernel.extents_held_by(number):
            axes = " and ".join(f"axis {axis} of {out[kernel.args[n]]}" for n, axis in extents)
            out.line(f"// `{out[argument]}` is the extent of {axes}.")
        if (shape := kernel.scratch_shape(number)) is not None:
            sizes = [str(each) if isinstance(each, int) else out[each] for each in shape]
            size = " * ".join([*sizes, str(argument.type.element.size)])
            out.line(
                f"// `{out[argument]}` is {size} bytes of scratch; its contents do not matter."
            )
    if BLOCKS.key in kernel.attrs:
        out.line(f"// The kernel declares {BLOCKS.get(kernel.attrs)} for `{blocks}`.")
    parameters += [f"uint32_t {blocks}", f"void* {stream}"]
    arguments = ", ".join(_passed(out, each) for each in kernel.args)
    with out.braces(f'extern "C" void {name}({", ".join(parameters)})'):
        out.line(f"{out.function_names[kernel]}<<<{blocks}, nullptr, {stream}>>>({arguments});")


def _host_type(out: CppEmitter, argument: Value) -> str:
    return out.type_of(argument) if isinstance(argument.type, ScalarType) else "void*"


def _passed(out: CppEmitter, argument: Value) -> str:
    is_scalar = isinstance(argument.type, ScalarType)
    return out[argument] if is_scalar else f"({out.kernel_parameter_type(argument)}){out[argument]}"
