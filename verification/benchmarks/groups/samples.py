"""Mean samples under the likelihood-ratio rule, on the paper's instance."""

from collections.abc import Iterator
from pathlib import Path

import spectral_bai as sb
from verification.benchmarks.measure import Row

SEED = 5


def rows(data: Path | None) -> Iterator[Row]:
    paper = sb.examples.paper()
    free = sb.Problem(paper.means, paper.question)
    for strategy, problem, count, target in (
        ("track-and-stop", paper, 300, 8500),
        ("track-and-stop", free, 1000, None),
        ("top-two", paper, 300, None),
        ("top-two", free, 2000, 5800),
        ("uniform", free, 300, None),
    ):
        runs = sb.simulate(problem, delta=0.1, runs=count, strategy=strategy, rng=SEED)
        work = f"{strategy}, the paper's means, {'R = 0.1' if problem is paper else 'no graph'}, δ = 0.1"
        yield Row(work, runs.mean, "samples", at_most=target, detail=spread(runs))
    for delta, ratio in (1e-3, None), (1e-10, None), (1e-50, 1.3):
        runs = sb.simulate(paper, delta=delta, runs=50, strategy="track-and-stop", rng=SEED)
        work = f"track-and-stop, R = 0.1, δ = {delta:g}: samples over T* log(1/δ)"
        yield Row(work, runs.mean / runs.asymptote, "×", at_most=ratio, detail=f"{runs.mean:,.0f} {spread(runs)}")


def spread(runs: sb.Runs) -> str:
    return f"± {runs.standard_error:,.0f} over {len(runs.samples):,} runs, error rate {runs.error_rate:.2g}"
