"""Times a training step of six models on a GPU: in eager, with Inductor and with tilec.

A step is the forward and the backward pass in bf16, with random weights and no optimiser. Each model
and back end has a process of its own, with empty caches and one compile thread. They all compile at
once, and then take turns on the GPU. Needs transformers and timm.

    step      the median of 20 steps, each timed to the end of its last kernel
    fusible   the GPU time of all kernels but the libraries' products, convolutions and attention
    cold      CPU seconds from the call of torch.compile to the end of the first step
    peak      the most memory that a step has allocated

The loss and the gradients are compared with those of eager in f32. So that they can be, dropout is
off in that comparison, which compiles the model once more where it has any.
"""

from __future__ import annotations

import json
import math
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from itertools import product
from pathlib import Path
from typing import Any

import click
import torch

import tilec

MODELS = ("qwen3", "gpt2", "bert", "vit", "convnext", "resnet")
BACKENDS = ("eager", "inductor", "tilec")
_TIMM = {"vit": "vit_small_patch16_224", "convnext": "convnext_tiny", "resnet": "resnet50"}
_LIBRARY = re.compile(
    "gemm|gemv|nvjet|cutlass|cublas|cudnn|xmma|splitK|conv(?!ert)|wgrad|dgrad|flash|fmha|nchwToNhwc|nhwcToNchw",
    re.IGNORECASE,
)
_GENERATED = ("triton_", "_fused")


def build(name: str, device: str = "cuda") -> tuple[Any, Callable[[Any], Any]]:
    """A model in training mode, and a function that takes it or a compiled one and gives the loss."""
    torch.manual_seed(0)
    with torch.device(device):
        if name in _TIMM:
            import timm

            model = timm.create_model(_TIMM[name])
            images, labels = torch.randn(64, 3, 224, 224).bfloat16(), torch.randint(1000, (64,))

            def loss(run: Any) -> Any:
                logits = run(images.to(next(run.parameters()).dtype))
                return torch.nn.functional.cross_entropy(logits.float(), labels)

            return model.bfloat16().train(), loss
        import transformers as hf

        if name == "qwen3":
            sizes = {"hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 4}
            heads = {"num_attention_heads": 16, "num_key_value_heads": 8}
            model = hf.Qwen3ForCausalLM(hf.Qwen3Config(**sizes, **heads, use_cache=False))
        elif name == "gpt2":
            model = hf.GPT2LMHeadModel(hf.GPT2Config(n_layer=4, use_cache=False))
        else:
            model = hf.BertForMaskedLM(hf.BertConfig(num_hidden_layers=4))
        tokens = torch.randint(model.config.vocab_size, (16, 512))
    return model.bfloat16().train(), lambda run: run(input_ids=tokens, labels=tokens).loss


def _step(run: Any, loss: Callable[[Any], Any], parameters: list[Any]) -> Any:
    for each in parameters:
        each.grad = None
    (value := loss(run)).backward()
    return value.detach()


def _timed(step: Callable[[], Any]) -> dict[str, Any]:
    def once() -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e3

    times = [once() for _ in range(23)][3:]
    torch.cuda.reset_peak_memory_stats()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(3):
            once()
    events = [each for each in profile.events() if each.device_type.name == "CUDA"]
    spent: Counter[str] = Counter()
    end = 0.0
    # A kernel that starts while the one before it ends is charged from that end.
    for each in sorted(events, key=lambda each: each.time_range.start):
        start, end = max(each.time_range.start, end), max(each.time_range.end, end)
        spent[each.name[:100]] += (end - start) / 3e3  # type: ignore[assignment]
    library = {n for n in spent if _LIBRARY.search(n) and not n.startswith(_GENERATED)}
    return {
        "step": statistics.median(times),
        "fusible": sum(ms for name, ms in spent.items() if name not in library),
        "library": sum(spent[name] for name in library),
        "launches": len(events) // 3,
        "peak": torch.cuda.max_memory_allocated() / 2**30,
        "kernels": {name: round(ms, 3) for name, ms in spent.most_common(25)},
    }


def _errors(model: Any, run: Any, loss: Callable[[Any], Any]) -> dict[str, float]:
    """The loss, that of f32, and the relative error of all gradients together."""
    exact = deepcopy(model).float()
    wanted = _step(exact, loss, list(exact.parameters()))
    got = _step(run, loss, list(model.parameters()))
    pairs = [(a.grad, b.grad) for a, b in zip(model.parameters(), exact.parameters(), strict=True)]
    gap = torch.stack([(a - b).norm() for a, b in pairs if b is not None]).norm()
    size = torch.stack([b.norm() for _, b in pairs if b is not None]).norm()
    return {"loss": float(got), "f32_loss": float(wanted), "gradient_error": float(gap / size)}


@contextmanager
def _without_dropout(model: Any) -> Iterator[None]:
    rates = {each: each.p for each in model.modules() if isinstance(each, torch.nn.Dropout)}
    for each in rates:
        each.p = 0.0
    yield
    for each, rate in rates.items():
        each.p = rate


def _cpu_seconds() -> float:
    return sum(os.times()[:4])


def measure(name: str, backend: str, turn: Any, compiled: Any) -> dict[str, Any]:
    """`compiled` is a barrier, and `turn` the lock on the GPU."""
    try:
        model, loss = build(name)
        run, parameters, start = model, list(model.parameters()), _cpu_seconds()
        if backend == "tilec":
            from tilec.frontends.torch.backend import backend as ours

            run = torch.compile(model, backend=ours, dynamic=False)
        elif backend != "eager":
            run = torch.compile(model, backend=backend, dynamic=False)
        with turn if backend == "eager" else nullcontext():
            _step(run, loss, parameters).item()
            figures: dict[str, Any] = {"cold": _cpu_seconds() - start}
            figures["fallbacks"] = Counter(each.op for each in tilec.fallbacks())
            torch.cuda.empty_cache()
        if backend != "eager":
            with _without_dropout(model):
                _step(run, loss, parameters)
    finally:
        torch.cuda.empty_cache()
        compiled.wait()
    with turn:
        try:
            figures |= _timed(lambda: _step(run, loss, parameters))
            with _without_dropout(model):
                return figures | _errors(model, run, loss)
        finally:
            torch.cuda.empty_cache()


def _job(name: str, backend: str, *shared: Any) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        for variable in ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TILEC_CACHE_DIR"):
            os.environ[variable] = f"{folder}/{variable}"
        try:
            figures = measure(name, backend, *shared)
        except Exception:
            figures = {"failure": traceback.format_exc()}
    print(name, backend, json.dumps(figures), file=sys.stderr, flush=True)
    return figures


def table(results: dict[str, dict[str, Any]]) -> str:
    """A Markdown table. Each cell has a figure for each back end."""
    columns = {
        "Step, ms": ("step", ".1f"),
        "Fusible, ms": ("fusible", ".1f"),
        "Library, ms": ("library", ".1f"),
        "Peak, GiB": ("peak", ".1f"),
        "Cold start, s": ("cold", ".0f"),
        "Loss": ("loss", ".3f"),
        "Gradient error": ("gradient_error", ".3f"),
    }
    rows = [["Model", *columns], ["---"] * (len(columns) + 1)]
    for name, runs in results.items():
        cells = (
            " / ".join(format(each.get(key, math.nan), form) for each in runs.values())
            for key, form in columns.values()
        )
        rows.append([name, *cells])
    pairs = [(runs.get("inductor", {}), runs.get("tilec", {})) for runs in results.values()]
    if all("step" in each for pair in pairs for each in pair):
        means = (
            statistics.geometric_mean(theirs[key] / ours[key] for theirs, ours in pairs)
            for key, _ in list(columns.values())[:5]
        )
        rows.append(["Inductor over tilec", *(f"{each:.2f}" for each in means), "", ""])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _problems(results: dict[str, dict[str, Any]]) -> Iterator[str]:
    """A compiled model may be twice as far from f32 as eager is, and no further."""
    for name, runs in results.items():
        allowed = 2 * runs.get("eager", {}).get("gradient_error", math.inf)
        for backend, run in runs.items():
            if "failure" in run:
                yield f"{name} with {backend} failed: {run['failure']}"
            elif not (
                run["gradient_error"] <= allowed
                and math.isclose(run["loss"], run["f32_loss"], rel_tol=0.01)
            ):
                yield f"{name} with {backend} has a wrong loss or wrong gradients"


@click.command(help=__doc__)
@click.option("--model", "models", type=click.Choice(MODELS), multiple=True, default=MODELS)
@click.option(
    "--backend",
    "backends",
    type=click.Choice([*BACKENDS, "aot_eager"]),
    multiple=True,
    default=BACKENDS,
    help="aot_eager traces and compiles no kernel, so it shows the least cold start.",
)
@click.option("--json", "path", type=click.Path(path_type=Path), help="Saves every figure.")
def main(models: list[str], backends: list[str], path: Path | None) -> None:
    os.environ |= {"TORCHINDUCTOR_COMPILE_THREADS": "1", "OMP_NUM_THREADS": "1"}
    jobs, context = list(product(models, backends)), multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(jobs), context) as pool:
        shared = manager.Lock(), manager.Barrier(len(jobs))
        futures = {job: pool.submit(_job, *job, *shared) for job in jobs}
        results = {m: {b: futures[m, b].result() for b in backends} for m in models}
    if path:
        path.write_text(json.dumps(results, indent=1) + "\n")
    click.echo(f"{torch.cuda.get_device_name()}, torch {torch.__version__}: {' / '.join(backends)}")
    click.echo(table(results))
    if problems := list(_problems(results)):
        raise click.ClickException("\n".join(problems))


if __name__ == "__main__":
    main()
