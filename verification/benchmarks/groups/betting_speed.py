"""The time of a betting run. It is apart from the group `betting`, whose sample counts take half an hour."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import spectral_bai as sb
from verification.benchmarks.groups.betting import DELTA, RUNS, SEED
from verification.benchmarks.measure import Row


def rows(data: Path | None) -> Iterator[Row]:
    paper, start = sb.examples.paper(), time.process_time()
    runs = sb.simulate(paper, delta=DELTA, runs=RUNS, strategy="betting", rng=SEED)
    milliseconds = (time.process_time() - start) / RUNS * 1e3
    detail = f"mean of {RUNS} runs, of {runs.mean:,.0f} samples"
    yield Row("betting, one run on the paper's instance", milliseconds, "ms", at_most=50, detail=detail)
    for question in sb.EpsilonBest(0.3), sb.AllGood(0.5):
        for arms in 1000, 10_000:
            problem, start = sb.Problem(np.arange(arms) % 3 == 0, question, sigma=0.3), time.process_time()
            runs = sb.simulate(problem, delta=DELTA, runs=1, strategy="betting", rng=SEED)
            work = f"betting on {arms:,} arms, a third of them good, {type(question).__name__}"
            yield Row(work, time.process_time() - start, "s", detail=f"{runs.mean:,.0f} samples, {runs.status[0]}")
