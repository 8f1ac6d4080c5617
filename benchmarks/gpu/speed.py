"""Times the printed Triton kernels on a GPU, beside torch, torch.compile, Liger and a copy.

One CUDA graph holds 4 to 192 calls, each on inputs and outputs of its own, so that nothing is
served from the cache. The time is the median of 15 replays, over the number of calls. Every result
is first checked against float64. Several processes compile at once, but whoever uses the GPU holds
a lock, Inductor's own tuning included, so every measurement is made on an otherwise idle GPU.
"""

from __future__ import annotations

import json
import math
import multiprocessing
import os
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import torch
import triton
from cases import DTYPES, SETS, Case
from contestants import Contestant, contestants
from host_time import host_times
from report import summary

ROTATED_BYTES = 200_000_000
REPLAYS = 15

Buffers = tuple[Sequence[torch.Tensor], Sequence[torch.Tensor]]


def buffers(case: Case, weights: Sequence[torch.Tensor]) -> Buffers:
    streams = case.streams()
    return [*streams, *weights], case.outputs(streams[0])


def main_result(result: Any) -> torch.Tensor:
    return result[0] if isinstance(result, tuple) else result


def error_ratio(case: Case, run: Contestant, given: Buffers) -> float:
    """The relative error, over what rounding the exact result would leave (2e-6 for f32)."""
    inputs = [each.double() for each in given[0]]
    if case.op == "add_rmsnorm":  # The sum is rounded to its type before it is normalised.
        inputs[:2] = (given[0][0] + given[0][1]).double(), torch.zeros_like(inputs[1])
    exact = main_result(case.in_torch()(*inputs))
    for each in given[1]:
        each.fill_(torch.nan)
    error = (main_result(run(*given)).double() - exact).norm()
    rounding = (exact.to(DTYPES[case.dtype]).double() - exact).norm()
    return float(error / (2e-6 * exact.norm() if case.dtype == "f32" else rounding))


def microseconds(run: Contestant, rotation: Sequence[Buffers]) -> float:
    graph, results = torch.cuda.CUDAGraph(), []
    graph.capture_begin()
    for given in rotation:
        results.append(run(*given))  # Kept, so that a call that allocates gets fresh memory.
    graph.capture_end()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(REPLAYS + 1)]
    graph.replay()
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    spans = [start.elapsed_time(end) for start, end in zip(marks, marks[1:], strict=False)]
    return round(statistics.median(spans) * 1000 / len(rotation), 2)


class Worker:
    """One process. `gpu` is the lock that all of them share."""

    gpu: Any

    @classmethod
    def start(cls, gpu: Any) -> None:
        from torch._inductor.runtime.triton_heuristics import CachingAutotuner

        cls.gpu = gpu
        torch.set_num_threads(1)
        CachingAutotuner.bench = cls._alone(CachingAutotuner.bench)
        triton.testing.do_bench = cls._alone(triton.testing.do_bench)
        with gpu:
            torch.cuda.set_stream(torch.cuda.Stream())

    @classmethod
    def _alone(cls, function: Callable[..., Any]) -> Callable[..., Any]:
        def alone(*arguments: Any, **options: Any) -> Any:
            with cls.gpu:
                result = function(*arguments, **options)
                torch.cuda.synchronize()
            return result

        return alone

    @classmethod
    def measure(cls, task: tuple[str, Case, bool]) -> dict[str, Any]:
        group, case, peers = task
        weights = cls._alone(case.weights)()
        first = cls._alone(buffers)(case, weights)
        runs = contestants(case, peers=peers)
        for run in runs.values():
            run(*first)  # Compiles and tunes.
        return {"set": group, "case": str(case)} | cls._alone(cls._time)(case, runs, weights, first)

    @staticmethod
    def _time(case: Case, runs: dict[str, Contestant], weights: Any, first: Buffers) -> Any:
        size = sum(each.nbytes for each in first[0][: case.stream_count])
        count = min(max(math.ceil(ROTATED_BYTES / size), 4), 192)
        rotation = [buffers(case, weights) for _ in range(count)]
        copies = ("memcpy", "negate")
        errors = {
            name: round(error_ratio(case, run, first), 2)
            for name, run in runs.items()
            if name not in copies
        }
        times = {name: microseconds(run, rotation) for name, run in runs.items()}
        if "memcpy" in times:
            times["copy"] = min(times.pop(name) for name in copies)
        del rotation
        torch.cuda.empty_cache()
        return {"times": times, "errors": errors}


@click.command(help=__doc__)
@click.option("--set", "groups", type=click.Choice(list(SETS)), multiple=True, help="Default: all.")
@click.option("--peers/--no-peers", default=True, help="Without them it takes a tenth of the time.")
@click.option("--jobs", default=max(1, (os.cpu_count() or 1) - 1), help="Processes that compile.")
@click.option("-o", "output", type=click.Path(path_type=Path), help="Write every figure as JSON.")
def main(groups: Sequence[str], peers: bool, jobs: int, output: Path | None) -> None:
    if not torch.cuda.is_available():
        raise click.ClickException("this benchmark needs a CUDA GPU")
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    tasks = [(group, case, peers) for group in groups or SETS for case in SETS[group]]
    context = multiprocessing.get_context("spawn")
    results: dict[str, Any] = {
        "card": torch.cuda.get_device_name(),
        "torch": torch.__version__,
        "triton": triton.__version__,
        "host": host_times(),
        "points": [],
    }
    with context.Pool(jobs, Worker.start, (context.RLock(),)) as pool:
        for point in pool.imap(Worker.measure, tasks):
            results["points"].append(point)
            if output:
                output.write_text(json.dumps(results) + "\n")
    click.echo(summary(results))
    ours = ("tilec", "no overlap", "row-vector")
    wrong = [
        p["case"] for p in results["points"] if not all(p["errors"].get(n, 0) <= 1.1 for n in ours)
    ]
    if wrong:
        raise click.ClickException(f"results are off for {', '.join(wrong)}")


if __name__ == "__main__":
    main()
