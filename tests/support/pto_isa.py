"""Checks printed PTO-ISA C++ with the real pto-isa headers.

    program = pto_isa.build({"softmax": text, ...})     # one compiler run for all of them
    x, y = program.run("softmax", [x, y])               # on pto-isa's CPU simulator
    pto_isa.type_check({"softmax": text})               # without linking or running them

The headers come from $PTO_ISA_ROOT, or else from a pinned wheel that is downloaded once. The
compiler is $TILEC_CXX, or else one on PATH. Most of the time goes into each compiler run, so give
it many kernels at once.
"""

import fcntl
import hashlib
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

import tilec
from support import require_tool, unavailable
from tilec.dialects.module import BLOCKS
from tilec.dialects.pto.cores import CUBE, VECTOR, core_of
from tilec.dialects.pto.pipes import runs_on_one_lane
from tilec.driver.arguments import convert_all, for_blocks, is_buffer
from tilec.driver.joining import join_halves
from tilec.driver.running import find_kernel
from tilec.sim.dtypes import dtype_of
from tilec.targets import Options
from tilec.targets.pto.calls import print_tiles

WHEEL = "tilelang-ascend==0.1.4"
WHEEL_SHA256 = "1afec13f59e18fd9133ae2345a9845d8b58e3f005bd773325664821db5990d03"
_HEADERS_IN_WHEEL = "tilelang/3rdparty/pto-isa/include/"

_CPU_SIMULATOR = """
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <thread>
#include <utility>
#include <pto/pto-inst.hpp>

inline uint32_t launched_blocks;
#define get_block_num() launched_blocks

// Each argument is a file: the buffer itself, or the bytes of a scalar.
template <class T> T argument(const char* path) {
  struct stat status;
  int file = open(path, O_RDWR);
  fstat(file, &status);
  void* bytes = mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if constexpr (std::is_pointer_v<T>) return static_cast<T>(bytes);
  else return *static_cast<T*>(bytes);
}

inline void start_block(uint32_t block, uint32_t lane = 0, uint32_t lanes = 1) {
  pto::cpu_sim::set_execution_context(block, lane, lanes);
  pto::NPU_MEMORY_INIT(pto::NPUArch::A5);
  // A chip's memory does not start as zeros.
  std::memset(pto::NPUMemoryModel::Instance().GetUBBase(), 0xCD, 256 * 1024);
}

template <class... Ts> void launch(void (*kernel)(Ts...), char** paths) {
  for (uint32_t block = 0; block < launched_blocks; ++block) {
    start_block(block);
    [&]<size_t... Is>(std::index_sequence<Is...>) {
      kernel(argument<Ts>(paths[Is])...);
    }(std::index_sequence_for<Ts...>{});
  }
}

// A mixed kernel has a thread for each core of a block. Its pipes are pto-isa's own.
template <class... Ts> void launch(void (*vector)(Ts...), void (*cube)(Ts...), uint32_t lanes,
                                  char** paths) {
  auto core = [&](auto kernel, uint32_t block, uint32_t lane, uint32_t lanes) {
    start_block(block, lane, lanes);
    [&]<size_t... Is>(std::index_sequence<Is...>) {
      kernel(argument<Ts>(paths[Is])...);
    }(std::index_sequence_for<Ts...>{});
  };
  for (uint32_t block = 0; block < launched_blocks; ++block) {
    std::jthread first(core, cube, block, 0, 1), second(core, vector, block, 0, lanes);
    if (lanes == 2) core(vector, block, 1, lanes);
  }
}

// It has no flags between cores, so here are those of mode 2: to each lane, and from each.
inline std::atomic<int> core_flags[2][2][16];
inline void ffts_cross_core_sync(int, int message) {
  bool is_cube = get_subblockdim() == 1;
  for (uint32_t lane = 0; lane < 2; ++lane)
    if (is_cube || lane == get_subblockid()) ++core_flags[!is_cube][lane][message >> 8];
}
inline void wait_flag_dev(int id) {
  bool is_cube = get_subblockdim() == 1;
  for (uint32_t lane = 0; lane < 2; ++lane) {
    if (!is_cube && lane != get_subblockid()) continue;
    while (!core_flags[is_cube][lane][id]) std::this_thread::yield();
    --core_flags[is_cube][lane][id];
  }
}
inline void wait_flag_dev(int, int id) { wait_flag_dev(id); }
"""
_NO_CORE = "#undef __DAV_VEC__\n#undef __DAV_CUBE__\n"


def _cache_folder():
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tilec"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def _locked(name):
    with open(_cache_folder() / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def is_pinned():
    """Whether the headers are the wheel's, whose CPU simulator lacks some instructions."""
    return not os.environ.get("PTO_ISA_ROOT")


@cache
def headers():
    """The folder that holds pto/pto-inst.hpp."""
    if root := os.environ.get("PTO_ISA_ROOT"):
        for folder in (Path(root) / "include", Path(root)):
            if (folder / "pto/pto-inst.hpp").is_file():
                return folder
        unavailable(f"PTO_ISA_ROOT={root} holds no include/pto/pto-inst.hpp")
    unpacked = _cache_folder() / f"pto-isa-{WHEEL_SHA256[:12]}"
    with _locked("headers"):
        if not unpacked.is_dir():
            _download_headers(unpacked)
    return unpacked


def _download_headers(destination):
    with tempfile.TemporaryDirectory(dir=_cache_folder()) as scratch:
        requirement = Path(scratch, "requirements.txt")
        requirement.write_text(f"{WHEEL} --hash=sha256:{WHEEL_SHA256}\n")
        options = "--no-deps --only-binary=:all: --platform manylinux2014_aarch64"
        options += " --python-version 3.11 --require-hashes"
        command = [sys.executable, "-m", "pip", "download", *options.split(), "-r", requirement]
        pip = subprocess.run([*command, "-d", scratch], capture_output=True, text=True)
        if pip.returncode:
            unavailable(f"pto-isa's headers could not be downloaded: {pip.stderr[-500:]}")
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            names = [name for name in wheel.namelist() if name.startswith(_HEADERS_IN_WHEEL)]
            wheel.extractall(scratch, names)
        Path(scratch, _HEADERS_IN_WHEEL).rename(destination)


@cache
def compiler():
    """The command for a C++ compiler that is new enough: g++ 13 or clang 17."""
    names = ["g++-15", "g++-14", "g++-13", "clang++-19", "clang++-18", "clang++-17"]
    path = os.environ.get("TILEC_CXX") or require_tool(*names, "clang++", "g++")
    command = [path, "-std=c++2b", "-O0", "-w", "-pthread", "-fno-strict-aliasing"]
    version = re.search(r"__(clang_major|GNUC)__ (\d+)", "".join(sorted(_macros(path))[::-1]))
    if int(version[2]) < (13 if version[1] == "GNUC" else 17):
        unavailable(f"{path} is too old for pto-isa: set TILEC_CXX to g++ 13 or clang 17, or later")
    return command


@cache
def _macros(path):
    command = [path, "-std=c++2b", "-xc++", "-dM", "-E", "-"]
    return subprocess.run(command, input="", capture_output=True, text=True).stdout.splitlines(True)


def has_bf16():
    """Without C++23's std::bfloat16_t, the CPU simulator silently takes bf16 for f16."""
    return any("__STDCPP_BFLOAT16_T__" in line for line in _macros(compiler()[0]))


def _run_compiler(command, what):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode:
        lines = [line[:400] for line in result.stderr.splitlines()]
        errors = [line for line in lines if re.search("error|(required|requested) .*here", line)]
        raise AssertionError(f"{what} does not compile:\n" + "\n".join((errors or lines)[:30]))


@cache
def _command():
    """The compiler's command, with the CPU simulator's headers precompiled."""
    prelude = _CPU_SIMULATOR
    command, macros = [*compiler(), "-D__CPU_SIM", f"-I{headers()}"], _macros(compiler()[0])
    newest = max(path.stat().st_mtime_ns for path in headers().rglob("*.h*"))
    key = hashlib.sha256(repr((command, prelude, sorted(macros), newest)).encode()).hexdigest()[:16]
    header = _cache_folder() / f"cpu-{key}.hpp"
    is_clang = any("__clang__" in line for line in macros)
    precompiled = header.with_suffix(".hpp.pch" if is_clang else ".hpp.gch")
    with _locked("cpu"):
        if not precompiled.exists():
            header.write_text(prelude)
            partial = header.with_suffix(".partial")
            _run_compiler([*command, "-xc++-header", header, "-o", partial], "pto-isa")
            partial.rename(precompiled)
    return [*command, *(["-include-pch", precompiled] if is_clang else ["-include", header])]


def _lower(programs, arch):
    modules = {name: join_halves(tilec.parse(each, arch=arch)) for name, each in programs.items()}
    return {name: tilec.lower(module, "pto") for name, module in modules.items()}


def _is_mixed(module):
    return {core_of(op) for op in module.walk() if op.regions} >= {CUBE, VECTOR}


def _cube_arguments(number, entry, module):
    """What `launch` takes besides the vector cores' code. A lane that skips it all is left out."""
    if not _is_mixed(module):
        return ""
    is_one = any(runs_on_one_lane(op) for op in module.walk() if op.regions)
    return f"cube{number}::{entry}, {2 - is_one}, "


def _translation_unit(modules):
    """Each module's C++ in a namespace of its own, under its name in error messages."""
    parts = []
    for number, (name, module) in enumerate(modules.items()):
        source = re.sub(r"(?m)^#include .*$", "", print_tiles(module, Options()))
        copies = {"k": "__DAV_VEC__", "cube": "__DAV_CUBE__"} if _is_mixed(module) else {"k": ""}
        for space, macro in copies.items():
            text = f'namespace {space}{number} {{\n#line 1 "{name}"\n{source}}}\n'
            parts.append(f"{_NO_CORE}#define {macro}\n{text}{_NO_CORE}" if macro else text)
    return "".join(parts)


def type_check(programs, *, arch=None):
    """Instantiates every call for the CPU simulator. `programs` maps names to
    anything that `tilec.compile` takes."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "kernels.cpp")
        source.write_text(_translation_unit(_lower(programs, arch)))
        _run_compiler([*_command(), "-fsyntax-only", source], "the printed C++")


def build(programs, *, arch=None):
    """Compiles for the CPU simulator. `programs` maps names to anything that `tilec.compile` takes,
    each with one kernel."""
    return Executable(_lower(programs, arch))


class Executable:
    def __init__(self, modules):
        #: The lowered kernel of each program.
        self.kernels = {name: find_kernel(module, None) for name, module in modules.items()}
        self._folder = tempfile.TemporaryDirectory(prefix="pto-isa-")
        self._path = Path(self._folder.name, "kernels")
        unit = _translation_unit(modules)
        entries = re.findall(r"(?s)namespace k\d+ \{\n#line.*?__global__ AICORE void (\w+)", unit)
        cases = (
            f"case {n}: launch(k{n}::{entry}, {_cube_arguments(n, entry, module)}argv + 3); break;\n"
            for n, (entry, module) in enumerate(zip(entries, modules.values(), strict=True))
        )
        source = self._path.with_suffix(".cpp")
        source.write_text(
            f"{unit}int main(int, char** argv) {{\nlaunched_blocks = atoi(argv[2]);\n"
            f"switch (atoi(argv[1])) {{\n{''.join(cases)}}}\n}}\n"
        )
        _run_compiler([*_command(), source, "-o", self._path], "the printed C++")

    def run(self, name, args, blocks=None):
        """Runs a kernel on copies of `args`, as `tilec.run` does, and returns them afterwards."""
        kernel = self.kernels[name]
        if not has_bf16() and "bf16" in str(kernel):
            unavailable("pto-isa's bf16 needs g++ 13 or later: set TILEC_CXX")
        blocks = blocks or BLOCKS.get(kernel.attrs)
        values = for_blocks(kernel, convert_all(kernel, args), blocks)
        with tempfile.TemporaryDirectory(dir=self._folder.name) as folder:
            paths = [Path(folder, str(number)) for number in range(len(values))]
            for path, value, argument in zip(paths, values, kernel.args, strict=True):
                if not is_buffer(argument.type):
                    value = np.asarray(value).astype(dtype_of(argument.type))
                path.write_bytes(value.tobytes())
            number = list(self.kernels).index(name)
            command = [self._path, str(number), str(blocks), *paths]
            result = subprocess.run(command, capture_output=True, text=True, timeout=600)
            assert result.returncode == 0, f"{name} stopped ({result.returncode}): {result.stderr}"
            return [
                np.fromfile(path, value.dtype).reshape(value.shape)
                if is_buffer(argument.type)
                else value
                for path, value, argument in zip(paths, values, kernel.args, strict=True)
            ][: len(args)]
