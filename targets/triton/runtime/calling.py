"""Compiles and runs kernels. All but the running is done once for each layout."""

import functools
import math
import operator
import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from tilec.targets.triton.runtime.checks import _Buffer, _Checks
from tilec.targets.triton.runtime.device import _INTERPRETED
from tilec.targets.triton.runtime.driver import _Loaded
from tilec.targets.triton.runtime.planning import _Launch, _plan, _shifted_copies, _Step
from tilec.targets.triton.runtime.rules import _PROCESSORS

#: From sm_90 on, a kernel may start up while the one before it ends (programmatic dependent launch).
_OVERLAP_LAUNCHES = True

#: Every kernel compiled so far, by what it is specialised on.
_COMPILED: dict[str, Any] = {}

#: A caller that will repeat a call's launches sets two lists here. They get each scratch tensor, and
#: each launcher with its arguments. A GPU's launcher also takes tensors as addresses among its scalars.
_TAPE: ContextVar[Any] = ContextVar("tape", default=None)


def _target() -> GPUTarget:
    if torch.cuda.is_available():
        return triton.runtime.driver.active.get_current_target()
    return GPUTarget("cuda", 90, 32)


def _default_device() -> torch.device:
    """Where a function that takes no tensor puts its results."""
    return (
        torch.device("cpu") if _INTERPRETED else torch.device("cuda", torch.cuda.current_device())
    )


def _is_hopper() -> bool:
    """Whether the GPU is NVIDIA's sm_90 or later."""
    return bool(_target().backend == "cuda" and _target().arch >= 90)


def _specialised(step: _Step, tensors: Sequence[torch.Tensor], scalars: int) -> ASTSource:
    """Fixes alignments, 0 and 1, the length of a row that fills its blocks, and odd minor ones."""
    kernel, values = step.kernel, step.values

    def is_fixed(name: str) -> bool:
        if name.startswith("n_minor"):  # Kernels divide by it for each element.
            return bool(values[name] % 8)
        return bool(name == "n_cols" and values[name] == values["BLOCK"] + values["REST"])

    types, constants, divisors = {}, {}, {}
    for number, name in enumerate(kernel.arg_names):
        if number < len(tensors):
            types[name] = triton.runtime.jit.mangle_type(tensors[number])
            divisors[number] = math.gcd(tensors[number].data_ptr(), step.narrow.get(number, 16))
        elif number < len(tensors) + scalars:
            types[name] = kernel.params[number].annotation_type
            if step.multiples and types[name] == "i64":
                divisors[number] = step.multiples[number - len(tensors)]
        elif name.isupper() or values[name] in (0, 1) or is_fixed(name):
            types[name], constants[name] = "constexpr", values[name]
        else:
            types[name] = "i32" if values[name] < 1 << 31 else "i64"
            if (
                name.endswith(("_stride", "n_cols", "n_inners", "chunk"))
                or "n_minor" in name
                or "_size" in name
            ):
                divisors[number] = math.gcd(values[name], 16)
            elif name == "n_rows":
                divisors[number] = math.gcd(values[name], values["ROWS"], 16)
    hints = {(number,): [["tt.divisibility", each]] for number, each in divisors.items()}
    return ASTSource(kernel, types, constants, hints)


def _binary(source: ASTSource, target: GPUTarget, options: dict[str, Any]) -> Any:
    """Leaves out line numbers, which are slow to compile, unless TRITON_DISABLE_LINE_INFO is 0."""
    with triton.knobs.compilation.scope():
        if "TRITON_DISABLE_LINE_INFO" not in os.environ:
            triton.knobs.compilation.disable_line_info = True
        return triton.compile(source, target, options)


def _compile(step: _Step, tensors: Sequence[torch.Tensor], scalars: int) -> Any:
    source, target = _specialised(step, tensors, scalars), _target()
    # A program has at most 1024 threads, and a warp of an AMD card may have 64.
    options = {"num_warps": min(step.warps, 1024 // target.warp_size), "num_stages": 1}
    # A product that was fused into one sum would differ from itself at its other uses.
    options["enable_fp_fusion"] = False
    # Checks that only a debug build would keep take a third of the time of Triton's front end.
    options["sanitize_overflow"] = False
    if "most_registers" in step.values:
        options["maxnreg"] = step.values["most_registers"]
    if step.values["OVERLAP"] and "OVERLAP" in step.kernel.arg_names:
        options["launch_pdl"] = True
    # With 64 registers a thread, 32 warps fit a multiprocessor. For two large programs in place of
    # one, that is worth a few spills, if there are so many programs.
    is_capped = step.programs > _PROCESSORS and "all_tiles" not in source.signature
    most, spills = {16: (255, 12), 1: (72, 0)}.get(step.warps * is_capped, (0, 0))
    # Triton's own key has the kernel's line too, so modules that share a runtime would differ.
    facts, device = (source.signature, source.constants, source.attrs), tensors[0].device
    key = f"{step.kernel.src} {facts} {options} {most} {device}"
    if key not in _COMPILED:
        kernel = _binary(source, target, options)
        if target.backend == "cuda" and tensors[0].is_cuda:
            limit = torch.cuda.get_device_properties(device).shared_memory_per_block_optin
            if kernel.metadata.shared > limit and step.values["DEPTH"] > 1:
                shallower = step.values | {"DEPTH": step.values["DEPTH"] - 1}
                return _compile(step._replace(values=shallower), tensors, scalars)
            kernel.loaded = _Loaded(kernel, device.index)
            if 64 < kernel.loaded.registers <= most:
                capped = _binary(source, target, options | {"maxnreg": 64})
                capped.loaded = _Loaded(capped, device.index)
                kernel = capped if capped.loaded.spills <= spills else kernel
        _COMPILED[key] = kernel
    return _COMPILED[key]


def _is_crowded(launch: _Launch, steps: Sequence[_Step], tensors: Any, scalars: int) -> bool:
    """Whether a kernel that holds long rows has a multiprocessor to itself, or spills.

    Then nothing loads while it computes, and walking the rows is faster.
    """
    if _INTERPRETED or not launch.sweeps or not steps or "DEPTH" in steps[0].kernel.arg_names:
        return False
    (step,) = steps
    if step.warps < 16 or step.programs <= 2 * _PROCESSORS:
        return False
    loaded = getattr(_compile(_supported(step), tensors, scalars), "loaded", None)
    return bool(loaded and (loaded.registers > 64 or loaded.spills > 12))


def _supported(step: _Step) -> _Step:
    """Switches off what the GPU lacks: before sm_90, overlapped launches and prefetching."""
    if _INTERPRETED or not _is_hopper():
        return step._replace(values=step.values | {"OVERLAP": 0, "AHEAD": 0})
    return step if _OVERLAP_LAUNCHES else step._replace(values=step.values | {"OVERLAP": 0})


def _launcher(step: _Step, kernel: Any, tensors: int, scalars: int) -> Callable[..., Any]:
    """A function that runs a step on tensors and scalars."""
    if not hasattr(kernel, "loaded"):
        run, arguments = kernel[step.programs, 1, 1], _arguments(step, tensors + scalars)
        return lambda tensors, scalars: run(*tensors, *scalars, *arguments)
    types = list(kernel.src.signature.items())[tensors:]
    given = "".join({"fp32": "f", "fp64": "d"}.get(type, "q") for _, type in types[:scalars])
    fixed = [step.values[name] for name, type in types[scalars:] if type != "constexpr"]
    return kernel.loaded.launcher(step.programs, "Q" * tensors + given, fixed)


def _arguments(step: _Step, given: int) -> list[Any]:
    return [step.values[name] for name in step.kernel.arg_names[given:]]


def _alignment(scalar: Any) -> int:
    return math.gcd(scalar, 16) if isinstance(scalar, int) else 1


def _can_tune(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_cuda and not _INTERPRETED)


def _tuned(step: _Step, written: Sequence[bool], tensors: Sequence[Any], scalars: Any) -> _Step:
    """Lets Triton's autotuner choose the warps. It writes to copies, so no output is disturbed."""
    tuner, config = step.kernel, step.kernel.configs[0]
    if len(tuner.configs) > 1 and _can_tune(tensors[0]):
        copies = [
            each.new_empty_strided(each.shape, each.stride()).copy_(each) if is_written else each
            for each, is_written in zip(tensors, written, strict=True)
        ]
        tuner[(step.programs,)](*copies, *scalars, *_arguments(step, len(tensors) + len(scalars)))
        config = tuner.best_config
    return step._replace(kernel=tuner.fn, warps=config.num_warps)


class _Call:
    """What holds for every call with the same shapes, strides and alignments."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._gpu = device.index if device.type == "cuda" else None
        #: Each output with each other buffer: their numbers, the least and greatest distance
        #: between their starts at which they can touch, and the axes of both.
        self.pairs: list[tuple[int, int, int, int, Any]] = []
        #: By launch and sizes: its steps, and the function that runs each.
        self._plans: dict[object, list[tuple[_Step, Callable[..., Any]]]] = {}

    def empty(self, dtype: torch.dtype | None, *shape: int) -> torch.Tensor:
        scratch = torch.empty(shape, dtype=dtype, device=self.device)
        if tape := _TAPE.get():
            tape[0].append(scratch)
        return scratch

    def run(self, launch: _Launch, sizes: Any, tensors: Sequence[Any], *scalars: Any) -> None:
        if self._gpu is not None and self._gpu != torch._C._cuda_getDevice():
            with torch.cuda.device(self._gpu):
                return self.run(launch, sizes, tensors, *scalars)
        layouts = launch.shifts and tuple((t.shape, t.stride(), t.data_ptr() % 16) for t in tensors)
        # Loads at an offset are wide only if the kernel knows that the offset is aligned.
        multiples = tuple(map(_alignment, scalars)) if launch.is_indexed else ()
        plan = self._plans.get((launch, sizes, layouts, multiples))
        if plan is None:
            steps = (launch.plan or _plan)(launch, sizes, tensors)
            steps = [step._replace(multiples=multiples) for step in steps]
            if self._gpu is not None and _is_crowded(launch, steps, tensors, len(scalars)):
                steps = _plan(launch, sizes, tensors, crowded=True)
                steps = [step._replace(multiples=multiples) for step in steps]
            plan = [self._prepare(launch, step, tensors, scalars) for step in steps]
            self._plans[launch, sizes, layouts, multiples] = plan
        if plan:
            tensors = self._with_scratch(launch, plan[0][0], tensors)
        for _, function in plan:
            function(tensors, scalars)
        if tape := _TAPE.get():
            tape[1].extend((function, tensors, scalars) for _, function in plan)

    def _with_scratch(self, launch: _Launch, step: _Step, tensors: Sequence[Any]) -> Sequence[Any]:
        if step.copied:
            return [_shifted_copies(t) if n in step.copied else t for n, t in enumerate(tensors)]
        return (
            [*tensors, self.empty(launch.partial_type, step.partials)] if step.partials else tensors
        )

    def _prepare(self, launch: _Launch, step: _Step, tensors: Sequence[Any], scalars: Any) -> Any:
        tensors = self._with_scratch(launch, step, tensors)
        step = _supported(step)
        if isinstance(step.kernel, triton.runtime.Autotuner):
            step = _tuned(step, [each.written for each in launch.operands], tensors, scalars)
        kernel = step.kernel if _INTERPRETED else _compile(step, tensors, len(scalars))
        if self.device.type == "meta":  # Tensors with no data compile kernels, and run none.
            return step, lambda *_: None
        return step, _launcher(step, kernel, len(tensors), len(scalars))


class _Signature(_Checks):
    def _start(self, given: list[tuple[_Buffer, torch.Tensor]]) -> _Call:
        device = given[0][1].device if given else _default_device()
        if device.type == "cpu" and not _INTERPRETED:
            raise ValueError(f"{self.name}: CPU tensors need TRITON_INTERPRET=1 before the import")
        return _Call(device)


def _view(tensor: torch.Tensor, offsets: Any, sizes: Any, steps: Any, axes: Any) -> torch.Tensor:
    strides = tensor.stride()
    start = tensor.storage_offset() + sum(map(operator.mul, offsets, strides))
    return tensor.as_strided(sizes, [strides[a] * n for a, n in zip(axes, steps)], start)  # noqa: B905


@functools.cache
def _table(device: torch.device, dtype: torch.dtype, shape: Any, digits: str) -> torch.Tensor:
    """A constant, from its bytes in hex. It is copied to each device once."""
    numbers = torch.frombuffer(bytearray.fromhex(digits), dtype=dtype)
    return numbers.expand(math.prod(shape)).reshape(shape).to(device)
