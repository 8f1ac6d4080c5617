"""Turns the JSON of speed.py into Markdown tables, and with --plot into a picture. Needs no GPU."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import click

PEERS = ("eager", "compile", "compile+cd", "liger")
COLUMNS = (*PEERS, "row-vector", "copy")
Point = dict[str, Any]


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _by_set(results: dict[str, Any]) -> dict[str, list[Point]]:
    groups: dict[str, list[Point]] = {}
    for point in results["points"]:
        groups.setdefault(point["set"], []).append(point)
    return groups


def _ratios(points: Sequence[Point], rivals: Sequence[str], ours: str = "tilec") -> list[float]:
    """The fastest rival's time over ours, on each point where any of them ran."""
    found = [[each["times"][name] for name in rivals if name in each["times"]] for each in points]
    return [
        min(times) / each["times"][ours] for times, each in zip(found, points, strict=True) if times
    ]


def _mean(points: Sequence[Point], rivals: Sequence[str], ours: str = "tilec") -> str:
    ratios = _ratios(points, rivals, ours)
    return f"{geometric_mean(ratios):.2f}{'*' * (len(ratios) < len(points))}" if ratios else "-"


def _against_best(points: Sequence[Point], ours: str) -> str:
    ratios = _ratios(points, PEERS, ours)
    return f"{_mean(points, PEERS, ours)} ({min(ratios):.2f})" if ratios else "-"


def _excess(point: Point) -> float:
    """The greatest ratio of an output's error to torch.compile's, or to that of rounding alone."""
    pairs = zip(point["errors"]["tilec"], point["errors"]["compile"], strict=False)
    return max(ours / max(theirs, 1) for ours, theirs in pairs)


def summary(results: dict[str, Any]) -> str:
    groups = _by_set(results)
    speedups = _table(
        ["Set (points)", "Best peer (worst)", *COLUMNS, "Best peer, no overlap (worst)"],
        (
            [
                f"{name} ({len(points)})",
                f"**{_against_best(points, 'tilec')}**",
                *(_mean(points, [column]) for column in COLUMNS),
                _against_best(points, "no overlap"),
            ]
            for name, points in groups.items()
        ),
    )
    errors = _table(
        ["Set", "Largest error over torch.compile's", "Points whose results repeat bit for bit"],
        (
            [name, f"{max(map(_excess, points)):.2f}", sum(each["repeats"] for each in points)]
            for name, points in groups.items()
            if all("compile" in each["errors"] for each in points)
        ),
    )
    names = list(next(iter(results["host"].values())))
    host = _table(["Host time, us", *names], ([k, *v.values()] for k, v in results["host"].items()))
    row_vector = _mean(groups.get("standard", []), ["eager"], "row-vector")
    return (
        f"{results['card']}, torch {results['torch']}, Triton {results['triton']}\n\n{speedups}\n\n"
        f"On the standard set, row-vector runs at {row_vector} times the speed of eager.\n\n"
        f"{errors}\n\n{host}"
    )


def details(results: dict[str, Any]) -> str:
    names = ("tilec", "no overlap", *COLUMNS)

    def row(point: Point) -> list[object]:
        times = [f"{point['times'][name]:.1f}" if name in point["times"] else "-" for name in names]
        ratios = [
            f"**{each:.2f}**" if each < 1 else f"{each:.2f}" for each in _ratios([point], PEERS)
        ]
        return [point["case"], *times, *(ratios or ["-"])]

    return "\n\n".join(
        f"### {name}\n\n{_table(['Case', *names, 'vs best peer'], map(row, points))}"
        for name, points in _by_set(results).items()
    )


def plot(results: dict[str, Any], path: Path) -> None:
    """For each set, every point's speed over its best peer's, in rising order."""
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "tilec", "font.size": 9}
    groups = _by_set(results)
    figure, panels = plt.subplots(2, (len(groups) + 1) // 2, figsize=(11, 6), squeeze=False)
    for panel, (name, points) in zip(panels.flat, groups.items(), strict=False):
        points = sorted(points, key=lambda point: _ratios([point], PEERS))
        for ours, label, style in (
            ("copy", "a copy of the same bytes", {"marker": "_", "color": "#777777"}),
            ("tilec", "tilec", {"marker": "o", "markersize": 3.5, "color": "#1f5fbf"}),
        ):
            shown = [(n, each) for n, each in enumerate(points) if ours in each["times"]]
            ratios = _ratios([each for _, each in shown], PEERS, ours)
            panel.plot([n for n, _ in shown], ratios, linestyle="", label=label, **style)
        panel.axhline(1, color="#c0392b", linewidth=1, label="best peer")
        panel.set(
            title=f"{name}: geomean {_mean(points, PEERS)}",
            xticks=[],
            xlabel=f"{len(points)} points",
        )
        panel.spines[["top", "right"]].set_visible(False)
    panels[0][0].set_ylabel("speed over the best peer's")
    panels[0][0].legend(frameon=False, loc="upper left")
    figure.suptitle(results["card"])
    figure.tight_layout()
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


@click.command(help=__doc__)
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option("--plot", "picture", type=click.Path(path_type=Path), help="Needs matplotlib.")
def main(source: Path, picture: Path | None) -> None:
    results = json.loads(source.read_text())
    click.echo(f"{summary(results)}\n\n{details(results)}")
    if picture:
        plot(results, picture)


if __name__ == "__main__":
    main()
