"""The time of a betting run. It is apart from the group `betting`, whose sample counts take half an hour."""

import time
from collections.abc import Iterator
from pathlib import Path

import spectral_bai as sb
from verification.benchmarks.groups.betting import DELTA, RUNS, SEED
from verification.benchmarks.measure import Row


def rows(data: Path | None) -> Iterator[Row]:
    paper, start = sb.examples.paper(), time.process_time()
    runs = sb.simulate(paper, delta=DELTA, runs=RUNS, strategy="betting", rng=SEED)
    milliseconds = (time.process_time() - start) / RUNS * 1e3
    detail = f"mean of {RUNS} runs, of {runs.mean:,.0f} samples"
    yield Row("betting, one run on the paper's instance", milliseconds, "ms", at_most=50, detail=detail)
