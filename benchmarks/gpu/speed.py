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
from cases import SETS, Case
from contestants import Contestant, contestants
from host_time import host_times
from report import summary

ROTATED_BYTES = 200_000_000
REPLAYS = 15

Buffers = tuple[list[torch.Tensor], list[torch.Tensor]]


def buffers(case: Case) -> Buffers:
    return case.inputs(), case.outputs()


def rotation_of(case: Case) -> list[Buffers]:
    """Inputs and outputs for each call. Calls share the vectors of weights, as a model's do."""
    torch.manual_seed(0)
    count = min(max(math.ceil(ROTATED_BYTES / case.size(outputs=False)), 4), 192)
    rotation = [buffers(case) for _ in range(count)]
    names = [each.name for each in case.program.arguments if not each.is_output]
    for inputs, _ in rotation:
        for n in (n for n, name in enumerate(names) if name in ("weight", "bias", "cos", "sin")):
            if inputs[n].shape != case.shape:
                inputs[n] = rotation[0][0][n]
    return rotation


def _listed(result: Any) -> Sequence[torch.Tensor]:
    return [result] if isinstance(result, torch.Tensor) else result


def _results(run: Contestant, given: Buffers) -> list[torch.Tensor]:
    """What a contestant gives on copies of the inputs, and into buffers of NaN."""
    outputs = [torch.full_like(t, torch.nan if t.is_floating_point() else -128) for t in given[1]]
    return list(_listed(run([each.clone() for each in given[0]], outputs)))


def errors_of(case: Case, run: Contestant, given: Buffers) -> list[float]:
    """For each output: the error, over what rounding the exact result to its type would leave."""
    results, found = _results(run, given), []
    exacts = _listed(case.operation.exact(given[0], results[0]))
    for result, exact in zip(results, exacts, strict=False):
        rounded = exact.to(result.dtype) if result.is_floating_point() else exact.round()
        error, least = ((each.double() - exact).norm() for each in (result, rounded))
        if result.dtype is torch.float32:  # One number alone may happen to round with no error.
            least = exact.norm() * 2**-25
        found.append(round(float(error / least), 2) if error else 0.0)
    return found


def repeats(run: Contestant, given: Buffers) -> bool:
    first = _results(run, given)
    return all(all(map(torch.equal, first, _results(run, given))) for _ in range(3))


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


def copy_time(case: Case, count: int) -> float:
    """The time to move as many bytes as the case has, by the faster of `copy_` and `torch.neg`."""
    elements = case.operation.traffic(case.size(outputs=False), case.size(outputs=True)) // 64 * 16
    pairs = [torch.randn(2, elements, dtype=torch.float16, device="cuda") for _ in range(count)]
    rotation = [([source], [target]) for source, target in pairs]
    moves = (lambda a, b: b[0].copy_(a[0]), lambda a, b: torch.neg(a[0], out=b[0]))
    return min(microseconds(move, rotation) for move in moves)


def measure(case: Case, runs: dict[str, Contestant]) -> dict[str, Any]:
    rotation = rotation_of(case)
    errors = {name: errors_of(case, run, rotation[0]) for name, run in runs.items()}
    is_same = repeats(runs["tilec"], rotation[0])
    times = {name: microseconds(run, rotation) for name, run in runs.items()}
    times["copy"] = copy_time(case, len(rotation))
    return {"case": str(case), "times": times, "errors": errors, "repeats": is_same}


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
        given = cls._alone(lambda: buffers(case))()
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


def is_off(point: dict[str, Any]) -> bool:
    """Whether an error of tilec's is over 1.5 times torch.compile's, or is large by itself."""
    errors, limit = point["errors"], 64 if "compile" not in point["errors"] else 1.1
    bounds = [max(limit, 1.5 * each) for each in errors.get("compile", [0] * len(errors["tilec"]))]
    return not all(error <= bound for error, bound in zip(errors["tilec"], bounds, strict=False))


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
    wrong = [point["case"] for point in results["points"] if is_off(point)]
    if wrong:
        raise click.ClickException(f"results are off for {', '.join(wrong)}")


if __name__ == "__main__":
    main()
