"""Checks a call's tensors, and runs kernels. All but the running is done once for each layout."""

import functools
import math
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from tilec.targets.triton.runtime.device import _INTERPRETED
from tilec.targets.triton.runtime.overlap import _axes, _has_offset, _last_offset, _overlaps_itself
from tilec.targets.triton.runtime.planning import _Launch, _plan, _shifted_copies, _Step

#: From sm_90 on, a kernel may start up while the one before it ends (programmatic dependent launch).
_OVERLAP_LAUNCHES = True

#: Every kernel compiled so far, by what it is specialised on.
_COMPILED: dict[str, Any] = {}


def _target() -> GPUTarget:
    if torch.cuda.is_available():
        return triton.runtime.driver.active.get_current_target()
    return GPUTarget("cuda", 90, 32)


def _default_device() -> torch.device:
    """Where a function that takes no tensor puts its results."""
    return (
        torch.device("cpu") if _INTERPRETED else torch.device("cuda", torch.cuda.current_device())
    )


def _can_overlap() -> bool:
    if _INTERPRETED or not _OVERLAP_LAUNCHES:
        return False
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
            most = tensors[number].element_size() if number in step.narrow else 16
            divisors[number] = math.gcd(tensors[number].data_ptr(), most)
        elif number < len(tensors) + scalars:
            types[name] = kernel.params[number].annotation_type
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


def _compile(step: _Step, tensors: Sequence[torch.Tensor], scalars: int) -> Any:
    source, target = _specialised(step, tensors, scalars), _target()
    # A program has at most 1024 threads, and a warp of an AMD card may have 64.
    options = {"num_warps": min(step.warps, 1024 // target.warp_size), "num_stages": 1}
    # A product that was fused into one sum would differ from itself at its other uses.
    options["enable_fp_fusion"] = False
    if step.values["OVERLAP"] and "OVERLAP" in step.kernel.arg_names:
        options["launch_pdl"] = True
    key = f"{source.hash()} {options} {tensors[0].device}"
    if key not in _COMPILED:
        kernel = triton.compile(source, target, options)
        if step.warps == 16 and target.backend == "cuda" and tensors[0].is_cuda:
            # With 64 registers a thread, two programs fit a multiprocessor: worth a few spills.
            kernel[1, 1, 1]  # Loads it, which counts its registers.
            if kernel.n_regs > 64 and "all_tiles" not in source.signature:
                capped = triton.compile(source, target, options | {"maxnreg": 64})
                capped[1, 1, 1]
                kernel = capped if capped.n_spills <= 12 else kernel
        _COMPILED[key] = kernel
    return _COMPILED[key]


def _arguments(step: _Step, given: int) -> list[Any]:
    return [step.values[name] for name in step.kernel.arg_names[given:]]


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
        #: By launch and sizes: its steps, the function that runs each, and the arguments it adds.
        self._plans: dict[object, list[tuple[_Step, Callable[..., Any], list[Any]]]] = {}

    def empty(self, dtype: torch.dtype | None, *shape: int) -> torch.Tensor:
        return torch.empty(shape, dtype=dtype, device=self.device)

    def run(self, launch: _Launch, sizes: Any, tensors: Sequence[Any], *scalars: Any) -> None:
        if self._gpu is not None and self._gpu != torch.cuda.current_device():
            with torch.cuda.device(self._gpu):
                return self.run(launch, sizes, tensors, *scalars)
        layouts = launch.shifts and tuple((t.shape, t.stride(), t.data_ptr() % 16) for t in tensors)
        plan = self._plans.get((launch, sizes, layouts))
        if plan is None:
            steps = (launch.plan or _plan)(launch, sizes, tensors)
            plan = [self._prepare(launch, step, tensors, scalars) for step in steps]
            self._plans[launch, sizes, layouts] = plan
        if plan:
            tensors = self._with_scratch(launch, plan[0][0], tensors)
        for _, function, arguments in plan:
            function(*tensors, *scalars, *arguments)

    def _with_scratch(self, launch: _Launch, step: _Step, tensors: Sequence[Any]) -> Sequence[Any]:
        if step.copied:
            return [_shifted_copies(t) if n in step.copied else t for n, t in enumerate(tensors)]
        return (
            [*tensors, self.empty(launch.partial_type, step.partials)] if step.partials else tensors
        )

    def _prepare(self, launch: _Launch, step: _Step, tensors: Sequence[Any], scalars: Any) -> Any:
        tensors = self._with_scratch(launch, step, tensors)
        if not _can_overlap():
            step.values["OVERLAP"] = 0
        if isinstance(step.kernel, triton.runtime.Autotuner):
            step = _tuned(step, [each.written for each in launch.operands], tensors, scalars)
        kernel = step.kernel if _INTERPRETED else _compile(step, tensors, len(scalars))
        if self.device.type == "meta":  # Tensors with no data compile kernels, and run none.
            return step, lambda *_: None, []
        return step, kernel[step.programs, 1, 1], _arguments(step, len(tensors) + len(scalars))


class _Buffer(NamedTuple):
    name: str
    dtype: torch.dtype
    #: Each extent is a number, or a name that stands for the same number wherever it occurs.
    shape: tuple[int | str, ...]
    written: bool = False
    #: The inputs that it may be the same tensor as.
    may_be: Collection[str] = ()


class _Signature:
    """The buffer arguments of one function."""

    def __init__(self, name: str, *buffers: _Buffer) -> None:
        self.name, self.buffers = name, buffers
        self._written = [n for n, each in enumerate(buffers) if each.written]
        self._calls: dict[object, _Call] = {}

    def bind(self, *tensors: torch.Tensor) -> _Call:
        """Checks a call's tensors, and tells autograd that the outputs are about to change."""
        try:
            starts = [each.data_ptr() for each in tensors]
        except AttributeError:
            raise TypeError(f"{self.name}: every buffer must be a torch tensor") from None
        key = tuple([
            (each.shape, each.stride(), each.dtype, each.device, each.is_neg(), start % 16)
            for each, start in zip(tensors, starts)  # noqa: B905
        ])  # fmt: skip
        call = self._calls.get(key)
        if call is None:
            if len(self._calls) >= 4096:
                self._calls.clear()
            call = self._calls[key] = self._check(list(zip(self.buffers, tensors, strict=True)))
        for n, other, low, high, axes in call.pairs:
            distance = starts[other] - starts[n]
            if low <= distance <= high:
                self._check_pair(n, other, tensors, distance, low, axes)
        for n in self._written:
            if tensors[n].requires_grad and torch.is_grad_enabled():
                raise self._refusal(n, "it must not require grad outside torch.no_grad()")
        torch.autograd.graph.increment_version([tensors[n] for n in self._written])
        return call

    def _check(self, given: list[tuple[_Buffer, torch.Tensor]]) -> _Call:
        device = given[0][1].device if given else _default_device()
        extents: dict[Any, int] = {}
        for buffer, tensor in given:
            what = f"{self.name}: {buffer.name}"
            if tensor.dtype != buffer.dtype:
                raise TypeError(f"{what} must have dtype {buffer.dtype}, not {tensor.dtype}")
            if tensor.device != device:
                raise ValueError(
                    f"{what} is on {tensor.device}, but {given[0][0].name} on {device}"
                )
            if tensor.ndim != len(buffer.shape):
                raise ValueError(f"{what} must have rank {len(buffer.shape)}, not {tensor.ndim}")
            shape = tuple(
                extents.setdefault(extent, size) if isinstance(extent, str) else extent
                for extent, size in zip(buffer.shape, tensor.shape, strict=True)
            )
            if tensor.shape != shape:
                raise ValueError(f"{what} must have the shape {shape}, not {tuple(tensor.shape)}")
            if tensor.is_neg():
                raise ValueError(f"{what} is a lazily negated view: pass its resolve_neg()")
        if device.type == "cpu" and not _INTERPRETED:
            raise ValueError(f"{self.name}: CPU tensors need TRITON_INTERPRET=1 before the import")
        call = _Call(device)
        stored = {n: t for n, (_, t) in enumerate(given) if t.numel() and not t.is_meta}
        axes = {n: _axes(t) for n, t in stored.items()}
        ends = {n: _last_offset(axes[n]) + t.element_size() - 1 for n, t in stored.items()}
        for n in (each for each in self._written if each in stored):
            if _overlaps_itself(axes[n]):
                raise self._refusal(n, "its elements must not share memory")
            call.pairs += [(n, m, -ends[m], ends[n], axes[n] + axes[m]) for m in stored if m != n]
        return call

    def _check_pair(self, n: int, other: int, tensors: Any, gap: int, low: int, axes: Any) -> None:
        """Refuses an output that shares a byte with another buffer, unless it may be that one."""
        name, output, twin = self.buffers[other].name, tensors[n], tensors[other]
        if not gap and name in self.buffers[n].may_be and output.stride() == twin.stride():
            return
        # Counting the other's indices from its last byte makes the offsets of the two add up.
        high = gap - low
        if _has_offset(axes, high + 2 - output.element_size() - twin.element_size(), high):
            raise self._refusal(n, f"it must not share memory with {name}")

    def _refusal(self, n: int, rule: str) -> ValueError:
        return ValueError(f"{self.name}: {self.buffers[n].name} is written, so {rule}")


def _view(tensor: torch.Tensor, offsets: Any, sizes: Any, steps: Any, axes: Any) -> torch.Tensor:
    strides = tensor.stride()
    start = tensor.storage_offset() + sum(map(operator.mul, offsets, strides))
    return tensor.as_strided(sizes, [strides[a] * n for a, n in zip(axes, steps)], start)  # noqa: B905


@functools.cache
def _table(device: torch.device, dtype: torch.dtype, shape: Any, digits: str) -> torch.Tensor:
    """A constant, from its bytes in hex. It is copied to each device once."""
    numbers = torch.frombuffer(bytearray.fromhex(digits), dtype=dtype)
    return numbers.expand(math.prod(shape)).reshape(shape).to(device)


def _wrap(number: int, width: int) -> int:
    """The low bits, as a signed number. One bit is 0 or 1."""
    half = 1 << (width - 1) if width > 1 else 0
    return (number + half) % (1 << width) - half


def _integer(given: Any, width: int) -> int:
    number = operator.index(given)
    if not -(1 << (width - 1)) <= number < 1 << width:
        raise ValueError(f"{number} does not fit in {width} bits")
    return _wrap(number, width)


def _quotient(a: int, b: int) -> int:
    """Rounded toward zero."""
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _rounded(dtype: torch.dtype, function: Callable[..., Any], *numbers: float) -> float:
    exact = function(*(torch.tensor(each, dtype=torch.float64, device="cpu") for each in numbers))
    return float(exact.to(dtype))
