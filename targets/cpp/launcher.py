"""The host functions that launch kernels, for both Ascend targets."""

from __future__ import annotations

from collections.abc import Sequence

from tilec.arch import A2A3, Arch
from tilec.dialects import formulas
from tilec.dialects.func import Func, reachable_ops
from tilec.dialects.interfaces import cores_needed
from tilec.dialects.module import (
    BLOCKS,
    FFTS,
    FORMULA,
    PER_BLOCK,
    RESULT,
    TABLE,
    arch_of,
    target_of,
)
from tilec.dialects.pto.common import KERNEL_KIND, GetBlockNum
from tilec.dialects.pto.tiles import GetSubblockIdx
from tilec.dialects.tile import BlockNum
from tilec.ir import Value
from tilec.ir.attributes import spell_attribute
from tilec.ir.types import ScalarType
from tilec.targets.cpp.emitter import CppEmitter
from tilec.targets.cpp.reserved import has_library_style, may_be_a_class
from tilec.targets.names import stem_of


def launchers(out: CppEmitter) -> None:
    """Prints `launch_NAME` for each kernel. It has C linkage and takes plain pointers, so that any
    language can call it. Only Huawei's compiler accepts the launch syntax."""
    if target_of(out.module) == "pto":
        _require_build_flag(out)
    own = {each: f"launch_{each.sym_name}" for each in out.kernels}
    kept = [each for each, name in own.items() if _is_word(name) and out.globals.claim(name)]
    names = {each: own[each] for each in kept}
    for kernel in out.kernels:
        if kernel not in names:
            names[kernel] = out.globals.fresh(f"launch_{out.function_names[kernel]}")
    aliases = {each: _alias(out, each) for each in out.kernels}
    for kernel, alias in aliases.items():
        out.line()
        _launcher(out, kernel, names[kernel], alias if out.globals.claim(alias) else None)
    for kernel in out.kernels:
        out.line()
        _planner(out, kernel, out.globals.fresh(names[kernel].replace("launch", "plan", 1)))


def is_on_vector_cores(kernel: Func) -> bool:
    """Whether a block of it is one vector core. Any other block takes a cube core."""
    return _core_suffix(kernel) == "-vec"


def fixed_blocks(kernel: Func) -> int | None:
    """How many blocks it must get. None if it asks how many there are, and so suits any number."""
    asks = any(isinstance(op, BlockNum | GetBlockNum) for op in reachable_ops(kernel))
    return None if asks and BLOCKS.key not in kernel.attrs else BLOCKS.get(kernel.attrs)


def scratch_extents(kernel: Func, number: int, names: Sequence[str], blocks: str) -> list[str]:
    """The shape of a scratch argument, in the names of the arguments and of the block count."""
    shape = kernel.scratch_shape(number) or []
    extents = [str(each) if isinstance(each, int) else names[each.index] for each in shape]
    return [blocks] * PER_BLOCK.get(kernel.attrs_of(number)) + extents


def _planner(out: CppEmitter, kernel: Func, name: str) -> None:
    out.begin_function()
    names = [out.name(each) for each in kernel.args]
    cubes, vectors, sizes, blocks = map(
        out.names.fresh, ("cube_cores", "vector_cores", "bytes", "blocks")
    )
    scratch = [
        number
        for number in range(len(names))
        if kernel.scratch_shape(number) is not None and not FFTS.get(kernel.attrs_of(number))
    ]
    held = {each for number in scratch for each in kernel.scratch_shape(number) or ()}
    parameters = [f"int64_t {out[each]}" for each in kernel.args if each in held]
    parameters += [f"uint32_t {cubes}", f"uint32_t {vectors}", f"uint64_t* {sizes}"]
    out.line("// The number of blocks to launch on a chip with so many cores.")
    if scratch:
        listed = ", ".join(f"`{names[number]}`" for number in scratch)
        out.line(f"// `{sizes}` gets the size of each buffer to provide: {listed}.")
    with out.braces(f'extern "C" uint32_t {name}({", ".join(parameters)})'):
        cores = vectors if is_on_vector_cores(kernel) else cubes
        out.line(f"uint32_t {blocks} = {fixed_blocks(kernel) or cores};")
        for position, number in enumerate(scratch):
            size = f"uint64_t({kernel.args[number].type.element.size})"
            extents = scratch_extents(kernel, number, names, blocks)
            out.line(f"{sizes}[{position}] = {' * '.join([size, *extents])};")
        out.line(f"return {blocks};")


def _is_word(name: str) -> bool:
    return name.isascii() and name.isidentifier()


def _alias(out: CppEmitter, kernel: Func) -> str:
    """The name that tilec 0.1 gave this kernel's launcher, which host programs may link to.

    It can differ from today's, because that release renamed more kernels.
    """
    stem = stem_of(kernel.sym_name)
    if has_library_style(stem) or stem.startswith("vector_"):
        return f"launch_v_{stem}"
    name = out.function_names[kernel]
    return f"launch_{stem if name == kernel.sym_name else name}"


def build_flag(kernels: Sequence[Func], arch: Arch) -> str:
    """The `--cce-aicore-arch` that PTO kernels need.

    Without `-vec`, each block is a cube core and two vector cores with one block index, so a kernel
    that does not tell the two apart runs twice. Only such a build compiles the file for the cube.
    """
    flag = f"--cce-aicore-arch=dav-{'c220' if arch is A2A3 else 'c310'}"
    suffixes = {kernel: _core_suffix(kernel) for kernel in kernels}
    vector = next((kernel for kernel, suffix in suffixes.items() if suffix == "-vec"), None)
    other = next((kernel for kernel, suffix in suffixes.items() if suffix != "-vec"), None)
    if vector and other:
        error = vector.error(
            f"must be built with {flag}-vec, or it runs twice; give it a file of its own to launch it"
        )
        raise error.note(other.loc, "this kernel cannot be built so")
    needed = set(suffixes.values())
    return flag + (needed.pop() if len(needed) == 1 else "")


def _require_build_flag(out: CppEmitter) -> None:
    flag = build_flag(list(out.kernels), arch_of(out.module))
    out.line()
    out.line(f"// Build this file with bisheng {flag}.")
    if flag.endswith("-vec"):
        out.line("#if defined(__DAV_CUBE__)")
        out.line(f'#error "Build with {flag}, or two vector cores run each block."')
        out.line("#endif")


def _core_suffix(kernel: Func) -> str:
    """`-vec` or `-cube` for a kernel that needs one kind of core, and nothing if it needs both."""
    ops = list(reachable_ops(kernel))
    cores = cores_needed(ops)
    if KERNEL_KIND.get(kernel.attrs) == "cube" or "cube" in cores:
        return "" if "vector" in cores else "-cube"
    return "" if any(isinstance(op, GetSubblockIdx) for op in ops) else "-vec"


def _launcher(out: CppEmitter, kernel: Func, name: str, alias: str | None) -> None:
    out.begin_function()
    parameters = [f"{_host_type(out, each)} {out.name(each)}" for each in kernel.args]
    blocks, stream = out.names.fresh("blocks"), out.names.fresh("stream")
    out.line(
        f"// Queues the kernel on `{stream}`, an aclrtStream. The pointers are device addresses."
    )
    names = [out[each] for each in kernel.args]
    for number, argument in enumerate(kernel.args):
        attrs = kernel.attrs_of(number)
        if extents := kernel.extents_held_by(number):
            axes = " and ".join(f"axis {axis} of {out[kernel.args[n]]}" for n, axis in extents)
            out.line(f"// `{out[argument]}` is the extent of {axes}.")
        if held := kernel.stride_held_by(number):
            axis = f"axis {held[1]} of {out[kernel.args[held[0]]]}"
            out.line(f"// `{out[argument]}` is the stride of {axis}, in elements.")
        if formula := FORMULA.get(attrs):
            out.line(
                f"// It must be {formulas.spell(formula[0], names)}, or 0 if that is negative."
            )
        if FFTS.get(attrs):
            out.line(f"// `{out[argument]}` is the address that rtGetC2cCtrlAddr gives.")
        elif TABLE.get(attrs):
            out.line(f"// `{out[argument]}` must hold {spell_attribute(attrs[TABLE.key])}.")
        elif kernel.scratch_shape(number) is not None:
            sizes = scratch_extents(kernel, number, names, blocks)
            size = " * ".join([*sizes, str(argument.type.element.size)])
            result = RESULT.get(attrs)
            use = (
                "of scratch; its contents do not matter"
                if result is None
                else f"for result {result}"
            )
            out.line(f"// `{out[argument]}` is {size} bytes {use}.")
    if BLOCKS.key in kernel.attrs:
        out.line(f"// The kernel declares {BLOCKS.get(kernel.attrs)} for `{blocks}`.")
    signature = ", ".join([*parameters, f"uint32_t {blocks}", f"void* {stream}"])
    arguments = ", ".join(_passed(out, each) for each in kernel.args)
    callee = out.function_names[kernel]
    with out.braces(f'extern "C" void {name}({signature})'):
        if may_be_a_class(callee):
            out.line(f"using ::{callee};")
        out.line(f"{callee}<<<{blocks}, nullptr, {stream}>>>({arguments});")
    if alias:
        out.line("// The name that tilec 0.1 gave this function.")
        with out.braces(f'extern "C" void {alias}({signature})'):
            out.line(
                f"{name}({', '.join([*(out[each] for each in kernel.args), blocks, stream])});"
            )


def _host_type(out: CppEmitter, argument: Value) -> str:
    return out.type_of(argument) if isinstance(argument.type, ScalarType) else "void*"


def _passed(out: CppEmitter, argument: Value) -> str:
    is_scalar = isinstance(argument.type, ScalarType)
    return out[argument] if is_scalar else f"({out.kernel_parameter_type(argument)}){out[argument]}"
