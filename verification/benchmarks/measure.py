"""Timing, memory, and a measurement beside its target."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Row:
    """One measured figure, with the bound that it should meet, if any."""

    work: str
    measured: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    @property
    def target(self) -> str:
        if self.at_most is not None:
            return f"≤ {self.at_most:,g}"
        return "" if self.at_least is None else f"≥ {self.at_least:,g}"

    @property
    def met(self) -> bool:
        small_enough = self.at_most is None or self.measured <= self.at_most
        return small_enough and (self.at_least is None or self.measured >= self.at_least)


def seconds(work: Callable[[], object], budget: float = 0.5) -> float:
    """The shortest time of as many runs as fit the budget, and of at least one."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(work: Callable[[], object]) -> float:
    """The most memory that Python and NumPy held at once for this work."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def eigh_seconds(size: int) -> float:
    """The time of one `numpy.linalg.eigh` of a random symmetric matrix."""
    matrix = np.random.default_rng(0).normal(size=(size, size))
    symmetric = matrix + matrix.T
    return seconds(lambda: np.linalg.eigh(symmetric))
