"""Times the printed Triton kernels on a GPU, beside torch, torch.compile, Liger and a copy.

One CUDA graph holds 4 to 192 calls, each on inputs and outputs of its own, so that nothing is
served from the cache. The time is the median of 15 replays, over the number of calls. Every result
is first checked against float64. Several processes compile at once, and take turns to tune. Only
when all are done do they measure, one at a time.
"""

from __future__ import annotations

import json
import math
import multiprocessing
import os
import statistics
from collections import ChainMap
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import click
import torch
import triton
from cases import DTYPES, SETS, Case
from contestants import COPIES, Contestant, contestants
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
    spans = [start.elapsed_time(end) for start, end in pairwise(marks)]
    return round(statistics.median(spans) * 1000 / len(rotation), 2)


def measure(case: Case, runs: dict[str, Contestant]) -> dict[str, Any]:
    torch.manual_seed(0)
    weights = case.weights()
    size = math.prod(case.shape) * DTYPES[case.dtype].itemsize * case.stream_count
    count = min(max(math.ceil(ROTATED_BYTES / size), 4), 192)
    rotation = [buffers(case, weights) for _ in range(count)]
    checked = {name: run for name, run in runs.items() if name not in COPIES}
    errors = {name: round(error_ratio(case, run, rotation[0]), 2) for name, run in checked.items()}
    times = {name: microseconds(run, rotation) for name, run in runs.items()}
    if copies := [times.pop(name) for name in COPIES if name in times]:
        times["copy"] = min(copies)
    return {"case": str(case), "times": times, "errors": errors}


class Worker:
    """The state of one process. The lock and the barrier are shared by all."""

    gpu: Any
    barrier: Any
    prepared: dict[Case, dict[str, Contestant]] = {}

    @classmethod
    def start(cls, gpu: Any, barrier: Any) -> None:
        from torch._inductor.runtime.triton_heuristics import CachingAutotuner

        cls.gpu, cls.barrier = gpu, barrier
        # With the GPU busy, a tuner would pick slower kernels.
        CachingAutotuner.bench = cls._alone(CachingAutotuner.bench)
        triton.testing.do_bench = cls._alone(triton.testing.do_bench)
        torch.set_num_threads(1)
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
    def prepare(cls, case: Case, peers: bool) -> None:
        """The first call of each contestant compiles and tunes."""
        given = cls._alone(lambda: buffers(case, case.weights()))()
        cls.prepared[case] = contestants(case, peers=peers)
        for run in cls.prepared[case].values():
            run(*given)
        del given
        torch.cuda.empty_cache()

    @classmethod
    def finish(cls, _: int) -> dict[Case, dict[str, Any]]:
        cls.barrier.wait()  # So that each process gets one of these calls.
        points = {}
        with cls.gpu:
            for case, runs in cls.prepared.items():
                points[case] = measure(case, runs)
                torch.cuda.empty_cache()
        return points


@click.command(help=__doc__)
@click.option("--set", "groups", type=click.Choice(list(SETS)), multiple=True, help="Default: all.")
@click.option("--peers/--no-peers", default=True, help="Without them it takes a tenth of the time.")
@click.option("--jobs", default=max(1, (os.cpu_count() or 1) - 1), help="Processes that compile.")
@click.option("-o", "output", type=click.Path(path_type=Path), help="Write every figure as JSON.")
def main(groups: Sequence[str], peers: bool, jobs: int, output: Path | None) -> None:
    if not torch.cuda.is_available():
        raise click.ClickException("this benchmark needs a CUDA GPU")
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    cases = {case: group for group in groups or SETS for case in SETS[group]}
    host, context = host_times(), multiprocessing.get_context("spawn")
    with context.Pool(jobs, Worker.start, (context.RLock(), context.Barrier(jobs))) as pool:
        pool.starmap(Worker.prepare, [(case, peers) for case in cases], chunksize=1)
        points = ChainMap(*pool.map(Worker.finish, range(jobs), chunksize=1))
    results: dict[str, Any] = {
        "card": torch.cuda.get_device_name(),
        "torch": torch.__version__,
        "triton": triton.__version__,
        "host": host,
        "points": [{"set": group} | points[case] for case, group in cases.items()],
    }
    if output:
        output.write_text(json.dumps(results).replace('{"set"', '\n{"set"') + "\n")
    click.echo(summary(results))
    ours = ("tilec", "no overlap", "row-vector")
    wrong = [
        p["case"] for p in results["points"] if not all(p["errors"].get(n, 0) <= 1.1 for n in ours)
    ]
    if wrong:
        raise click.ClickException(f"results are off for {', '.join(wrong)}")


if __name__ == "__main__":
    main()
