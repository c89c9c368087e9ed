"""The alarm on R: one more bet, against the smooth set itself, with its own share of δ."""

import math

import numpy as np

from spectral_bai.arrays import Vector
from spectral_bai.model.setting import Setting
from spectral_bai.oracles.analytic import AnalyticOracle
from spectral_bai.sequential.betting.belief import Belief
from spectral_bai.sequential.betting.contrasts import log_returns, onto_sampled, smoothness_terms, unsampled_components

SUSPECT = 1.5
"""The number of standard deviations by which √(mᵀLm) must exceed √R for the alarm to bet."""


def is_suspect(setting: Setting, belief: Belief) -> bool:
    """Whether the estimate lies clearly outside the smooth set."""
    if (graph := setting.graph) is None or (roughness := graph.roughness(belief.means)) <= setting.smoothness:
        return False
    slopes = graph.times_laplacian(graph.centred(belief.means)) / math.sqrt(roughness)
    return math.sqrt(roughness) - math.sqrt(setting.smoothness) > SUSPECT * math.sqrt(slopes**2 @ belief.variances)


class Alarm:
    """Starts with wealth `level` and rings at 1, which has probability at most `level` if μᵀLμ ≤ R."""

    def __init__(self, oracle: AnalyticOracle, level: float) -> None:
        self._oracle, self._level = oracle, level
        self._log_growth = 0.0

    @property
    def ringing(self) -> bool:
        return self._log_growth > 0 and self._log_growth + math.log(self._level) >= 0

    def bet(self, estimate: Vector, counts: Vector, means: Vector, noise: Vector) -> None:
        """Stake half the wealth on a batch with these counts, means and noise σ²/n.

        The contrast is u = Lv, where v is the smooth model nearest to the earlier `estimate`.
        """
        setting = self._oracle.setting
        nearest = self._oracle.at(estimate, counts / setting.variances).nearest_smooth()[0]
        bends, bounds = smoothness_terms(setting, nearest[None], np.array([0.5]), unsampled_components(setting, counts))
        vectors, slack = onto_sampled(setting, bends, counts)
        bounds += slack
        gaps = vectors @ estimate - bounds
        if gaps[0] > 0 and not self.ringing:
            log_return = log_returns(gaps, vectors @ means - bounds, vectors**2 @ noise)[0]
            self._log_growth += float(np.logaddexp(log_return, 0.0)) - math.log(2)
