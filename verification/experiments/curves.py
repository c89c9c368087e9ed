"""Curves with 10% and 90% bands: measured, drawn, and written as CSV."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import spectral_bai as sb
from spectral_bai.arrays import Vector
from spectral_bai.files.output import write_csv
from spectral_bai.plots import style

SLIDES_RULE, PAPER_RULE = "Track-and-Stop, the slides' threshold", "SpectralTaS, printed threshold"
PROVEN_RULE = "Track-and-Stop, proven threshold"
COLOURS = {
    SLIDES_RULE: style.NATURE,
    PAPER_RULE: style.NATURE,
    PROVEN_RULE: style.LEARNER,
    "betting": style.ANSWER,
    "(ST)²": "#E69F00",
    "FAREAST": "#CC79A7",
    "UCB": "#CC79A7",
}


class Point(NamedTuple):
    """A row of the CSV. A computed value has no runs, and so none of the later fields."""

    curve: str
    x: float
    mean: float
    runs: int | None = None
    standard_error: float | None = None
    quantile_10: float | None = None
    quantile_90: float | None = None
    error_rate: float | None = None
    proven: bool | None = None

    @classmethod
    def of(cls, curve: str, x: float, values: Vector) -> "Point":
        """The summary of one value a run."""
        low, high = np.quantile(values, [0.1, 0.9]).tolist()
        error = float(values.std(ddof=1) / np.sqrt(len(values)))
        return cls(curve, x, float(values.mean()), len(values), error, low, high)


@dataclass(frozen=True)
class Effort:
    """The runs a point, their seed, and the processes that share them."""

    runs: int
    seed: int = 0
    jobs: int = 1

    def stopping_times(
        self, strategies: Mapping[str, sb.Strategy], x: float, problem: sb.Problem, delta: float
    ) -> Iterable[Point]:
        """A point for each strategy."""
        for curve, strategy in strategies.items():
            runs = sb.simulate(problem, delta=delta, runs=self.runs, strategy=strategy, rng=self.seed, jobs=self.jobs)
            point = Point.of(curve, x, runs.samples.astype(np.float64))
            yield point._replace(error_rate=runs.error_rate, proven=runs.proven)


def draw(ax: Axes, points: Sequence[Point]) -> None:
    """Each curve's mean, within its band. An unproven rule is dashed, and a computed curve dotted."""
    for curve in dict.fromkeys(point.curve for point in points):
        own = [point for point in points if point.curve == curve]
        xs, means = [point.x for point in own], [point.mean for point in own]
        if own[0].runs is None:
            ax.plot(xs, means, ":", color="black", label=curve)
            continue
        line = ("." if len(own) < 20 else "") + ("--" if own[0].proven is False else "-")
        ax.plot(xs, means, line, color=COLOURS[curve], label=curve)
        low, high = np.array([(point.quantile_10, point.quantile_90) for point in own]).T
        ax.fill_between(xs, low, high, color=COLOURS[curve], alpha=0.15, linewidth=0)


def save(folder: Path, name: str, x_name: str, figure: Figure, points: Sequence[Point]) -> None:
    """Write name.csv and name.png, with one legend below the axes."""
    rounded = ([float(f"{cell:.6g}") if isinstance(cell, float) else cell for cell in point] for point in points)
    write_csv(folder / f"{name}.csv", ("curve", x_name, *Point._fields[2:]), rounded)
    figure.legend(*figure.axes[-1].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(folder / f"{name}.png", dpi=100)


def new_figure(width: float = 7.0) -> Figure:
    """An empty figure, which pyplot does not know of."""
    return Figure(figsize=(width, 4.8), layout="constrained")
