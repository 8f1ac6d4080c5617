"""Instantiates pto-isa's templates for a real chip, as far as clang can without Huawei's compiler.

This proves the overloads and the `static_assert`s. It proves nothing about the intrinsics, which are
declared to take any arguments.
"""

import re
import subprocess
import tempfile
from pathlib import Path

import tilec
from support import pto_isa, require_tool

_HERE = Path(__file__).parent
_DEFINES = {
    "a2a3": "__CCE_AICORE__=220 __NPU_ARCH__=2201 __DAV_C220_VEC__ __DAV_C220_CUBE__",
    "a5": "__CCE_AICORE__=310 __NPU_ARCH__=3510 __DAV_C310__",
}
_OPTIONS = "-std=c++17 -w -fsyntax-only -fno-spell-checking -fno-caret-diagnostics -ferror-limit=0"
#: What only Huawei's compiler reads, and what stands for it in a copy of the headers.
_PATCHES = {
    "pto/common/type.hpp": ("[aicore]", ""),
    "pto/common/pto_tile.hpp": ("remove_gm<__gm__ T>", "remove_gm<T****>"),
}


def _prelude():
    names = (_HERE / "intrinsics.txt").read_text().split()
    declared = (f"{'CONSTANT' if name[0].isupper() else 'INTRINSIC'}({name})\n" for name in names)
    return f'#include "{_HERE}/predefined.hpp"\n{"".join(declared)}#include <pto/pto-inst.hpp>\n'


def refusals(sources, arch):
    """The first error in each of the printed files that has one. `sources` maps names to C++.

    A template is instantiated once, so of several files with one fault only the first may be named.
    """
    names, parts = list(sources), [_prelude()]
    for number, text in enumerate(sources.values()):
        text = re.sub(r"(?m)^#include .*$", "", text)
        parts.append(f'namespace k{number} {{\n#line 1 "kernel{number}"\n{text}}}\n')
    defines = f"{_DEFINES[arch]} __DAV_VEC__ __DAV_CUBE__".split()
    if not any(re.search("comm::|TPipe|Async", text) for text in sources.values()):
        defines.append("PTO_COMM_NOT_SUPPORTED")  # Those headers take a while.
    command = [require_tool("clang++-19", "clang++-18", "clang++"), *_OPTIONS.split()]
    command += [f"-D{each}" for each in defines] + ["-ftemplate-backtrace-limit=0"]
    if (
        arch == "a5"
    ):  # Its headers hold templates that need more of Huawei's language than we declare.
        command.append("-fdelayed-template-parsing")
    with tempfile.TemporaryDirectory() as folder:
        for name, (old, new) in _PATCHES.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text((pto_isa.headers() / name).read_text().replace(old, new))
        command += [f"-I{folder}", f"-I{pto_isa.headers()}", "-xc++", "-"]
        result = subprocess.run(command, input="".join(parts), capture_output=True, text=True)
    found = {}
    for error in re.split(r"(?m)^(?=.*: (?:fatal )?error: )", result.stderr):
        if "error: " in (line := error.partition("\n")[0]):
            numbers = re.findall(r"(?m)^kernel(\d+):", error)
            found.setdefault(names[int(numbers[-1])] if numbers else line, line[-300:])
    assert found or not result.returncode, result.stderr[-2000:]
    return found


def assert_taken(sources, arch):
    found = refusals(sources, arch)
    assert not found, "\n".join(f"{name}: {why}" for name, why in found.items())


def type_check(programs, arch):
    """Compiles `programs`, which maps names to anything that `tilec.compile` takes, for that chip."""
    assert_taken(
        {name: tilec.compile(each, "pto", arch=arch) for name, each in programs.items()}, arch
    )
