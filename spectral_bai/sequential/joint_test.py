"""The joint test: the sources' statistic, the cost of reaching a piece with all arms and the graph."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from spectral_bai.arrays import Matrix, Vector
from spectral_bai.model.numbers import number
from spectral_bai.sequential.mixture import NormalMixture
from spectral_bai.sequential.pair_test import CELLS, SLACK, leading_true
from spectral_bai.sequential.stretch import Stretch


class JointTest(ABC):
    """Rules piece p out when g_p(precisions), less g₀ if `checks_smoothness`, exceeds the threshold."""

    checks_smoothness: bool
    """Whether g₀, the cost of reaching the smooth set, is subtracted, and raises the alarm when above the threshold."""

    @abstractmethod
    def precisions(self, counts: Vector) -> Vector:
        """The weights of the statistic."""

    @abstractmethod
    def threshold(self, counts: Vector) -> float:
        """β."""

    @abstractmethod
    def quiet_steps(self, models: Matrix, pull: Vector, stretch: Stretch) -> int:
        """After each of how many leading samples there is no alarm, and no piece that holds a model is ruled out.

        The first model v is the projection of an earlier μ̂ on the smooth set, and `pull` is Ω(μ̂ − v) at that time.
        """


class MixtureJointTest(JointTest):
    """g_p(Ñ) − g₀ > β = log(1/δ) + Σ_a c_a."""

    checks_smoothness = True

    def __init__(self, mixture: NormalMixture, delta: float) -> None:
        self.mixture, self.level = mixture, -math.log(delta)

    def precisions(self, counts: Vector) -> Vector:
        return self.mixture.shrunk(counts)

    def threshold(self, counts: Vector) -> float:
        return self.level + float(self.mixture.penalties(counts).sum())

    def quiet_steps(self, models: Matrix, pull: Vector, stretch: Stretch) -> int:
        precisions = self.mixture.shrunk(stretch.counts, stretch.arms)
        penalties = self.mixture.penalties(stretch.counts, stretch.arms)
        # By weak duality g₀ ≥ xᵀ(μ̂ − v) − Σ x_a²/(2w_a), since v maximises xᵀλ over the smooth set for x = pull.
        x = pull[stretch.arms]
        floors = x * (stretch.means - models[0, stretch.arms] - 0.5 * x / precisions)
        floor, penalty = stretch.totals(np.array([floors, penalties]))
        threshold = self.level + penalty - SLACK
        quiet = _largest_cost(models[:1], precisions, stretch) <= threshold
        quiet &= _largest_cost(models[1:], precisions, stretch) <= threshold + np.maximum(floor, 0)
        return leading_true(quiet)


class PlainJointTest(JointTest):
    """g_p(N) > f(N, δ), for a threshold f that never falls as the counts grow (Kocák & Garivier, Eq. (9))."""

    checks_smoothness = False

    def __init__(self, function: Callable[[Vector, float], float], variances: Vector, delta: float) -> None:
        self.function, self.variances, self.delta = function, variances, delta

    def precisions(self, counts: Vector) -> Vector:
        return counts / self.variances

    def threshold(self, counts: Vector) -> float:
        return number(self.function(counts.copy(), self.delta), "the value of the threshold")

    def quiet_steps(self, models: Matrix, pull: Vector, stretch: Stretch) -> int:
        costs = _largest_cost(models, stretch.counts / self.variances[stretch.arms], stretch)
        return leading_true(costs <= self.threshold(stretch.counts[: stretch.size]) - SLACK)


def _largest_cost(models: Matrix, precisions: Vector, stretch: Stretch) -> Vector:
    """The largest ½ Σ w_a (μ̂_a − λ_a)² among the models λ, after each sample."""
    largest = np.zeros(stretch.steps)
    step = max(1, CELLS // len(precisions))
    for start in range(0, len(models), step):
        misses = models[start : start + step].take(stretch.arms, axis=1) - stretch.means
        np.maximum(largest, stretch.totals(precisions * misses * misses).max(axis=0), out=largest)
    return largest / 2
