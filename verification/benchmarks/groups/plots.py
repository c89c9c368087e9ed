"""Each plot, from a finished result to a PNG, and a result's display in a notebook."""

from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure

import spectral_bai as sb
from spectral_bai import graphs, plots
from verification.benchmarks.measure import Row, seconds
from verification.instances import plane, tent


def rows(data: Path | None) -> Iterator[Row]:
    for arms in 11, 40, 400:
        problem, where = plane(arms, seed=5), f"{arms:,} arms on a graph"
        yield from _summary(sb.solve(problem, rtol=1e-3), where)
        yield _drawn(f"bracket over 20 rounds, {where}", partial(plots.bracket, problem, rounds=20))
        yield _drawn(f"T* against R, {where}", partial(plots.time_against_smoothness, problem))
        yield _drawn(f"T* against ε, {where}", partial(plots.time_against_epsilon, problem))
    yield from _summary(sb.solve(tent(1001), rtol=1e-2), "1,001 arms on a path")
    many = sb.Problem(np.random.default_rng(5).normal(size=100_000), sb.EpsilonBest(0.05))
    yield from _summary(sb.solve(many), "100,000 arms, no graph")
    for resolution in 10, 30, 95:
        points = (resolution + 1) * (resolution + 2) // 2
        yield _drawn(f"simplex on {points:,} points", partial(plots.simplex, tent(3), resolution=resolution))
    for results in 1000, 10_000, 100_000:
        yield _drawn(f"evidence, {results:,} results", partial(plots.evidence, _experiment(results)))
    for count in 10, 100, 1000:
        runs = sb.simulate(sb.Problem([1, 0], sb.EpsilonBest(1)), delta=0.1, runs=count, strategy="uniform", rng=0)
        yield _drawn(f"stopping times, {count:,} runs", partial(plots.stopping_times, runs))


def _drawn(work: str, plot: Callable[..., object]) -> Row:
    def draw() -> None:
        figure = Figure(layout="constrained")
        plot(ax=figure.subplots())
        figure.savefig(BytesIO(), format="png")

    return Row(work, seconds(draw), "s")


def _summary(solution: sb.Solution, where: str) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        took = seconds(lambda: plots.save_summary(solution, Path(folder, "summary.png")))
    yield Row(f"weights and reply, saved, {where}", took, "s")
    yield Row(f"notebook display, {where}", 1000 * seconds(solution._repr_html_, 0.05), "ms")


def _experiment(results: int) -> sb.Experiment:
    """Eleven tied arms on a path, which no number of results can part."""
    rng, path = np.random.default_rng(5), graphs.path(11)
    experiment = sb.Experiment(11, sb.EpsilonBest(0), delta=0.1, sigma=1, graph=path, smoothness=0.1, budget=results)
    while experiment.status == "running":
        for arm in experiment.ask():
            experiment.tell(arm, rng.normal())
    return experiment
