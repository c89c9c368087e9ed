"""Small problems with BLAS's default threads, against one thread."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import spectral_bai as sb
from spectral_bai.graphs import weight_matrix
from verification.benchmarks.measure import Row, seconds
from verification.instances import plane

NOISE = 1.1
"""Two timings of the same work differ by up to this factor."""


def rows(data: Path | None) -> Iterator[Row]:
    jobs: dict[str, Callable[[sb.Problem], object]] = {
        "`solve`": sb.solve,
        "`best_response`": lambda problem: sb.best_response(problem, np.ones(len(problem.arms))),
        "`rounds`": lambda problem: list(islice(sb.rounds(problem), 10)),
        "`Experiment`": _ten_batches,
    }
    problems = {arms: plane(arms, seed=11) for arms in (11, 50, 100, 300)}
    for name, job in jobs.items():
        ratios = {arms: _slowdown(partial(job, problem)) for arms, problem in problems.items()}
        detail = ", ".join(f"{ratio:.2f} at K = {arms}" for arms, ratio in ratios.items())
        yield Row(f"{name}: default threads over one, at worst", max(ratios.values()), "×", NOISE, detail=detail)


def _slowdown(work: Callable[[], object]) -> float:
    def timed(threads: int | None) -> float:
        with threadpool_limits(threads):
            return seconds(work, budget=0.3)

    default, single = np.min([(timed(os.cpu_count()), timed(1)) for _ in range(3)], axis=0)
    return float(default / single)


def _ten_batches(problem: sb.Problem) -> None:
    assert problem.setting.graph is not None
    graph, rng = weight_matrix(problem.setting.graph), np.random.default_rng(0)
    experiment = sb.Experiment(
        problem.arms, problem.question, delta=0.1, sigma=1, graph=graph, smoothness=problem.smoothness
    )
    for _ in range(10):
        for pull in experiment.ask_pulls():
            experiment.tell(pull.arm, rng.normal(problem.means[problem.setting.arms.position(pull.arm)]))
