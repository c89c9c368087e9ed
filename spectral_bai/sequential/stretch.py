"""Every state that a tally passes through over a stretch of samples, at O(1) a sample."""

import numpy as np

from spectral_bai.arrays import Indices, Matrix, Vector
from spectral_bai.sequential.strategy import Tally


class Stretch:
    """K + n states, each an arm with a count and a mean: first every arm as it stands, then each sample's arm after it.

    A sample changes one arm only, so a sum over arms changes by one term.
    """

    def __init__(self, tally: Tally, arms: Indices, rewards: Vector) -> None:
        self.size, self.steps = len(tally.counts), len(arms)
        start = tally.means
        self._order = arms.astype(np.min_scalar_type(self.size)).argsort(kind="stable")  # a radix sort
        grouped = arms[self._order]
        pulls = np.bincount(arms, minlength=self.size)
        self._firsts = (pulls.cumsum() - pulls)[grouped]
        origins = start[arms]
        residuals = (rewards - origins)[self._order]
        running = residuals.cumsum()
        counts, drifts = np.empty(self.steps), np.empty(self.steps)
        counts[self._order] = tally.counts[grouped] + (np.arange(1, self.steps + 1) - self._firsts)
        drifts[self._order] = running - (running - residuals)[self._firsts]
        drifts /= counts

        self.arms: Indices = np.concatenate([np.arange(self.size), arms])
        self.counts: Vector = np.concatenate([tally.counts, counts])
        self.means: Vector = np.concatenate([start, origins + drifts])
        self.last_counts: Vector = tally.counts + pulls
        self.reach: Vector = np.zeros(self.size)
        """How far each arm's mean strays from where it starts."""
        np.maximum.at(self.reach, arms, abs(drifts))

    def totals(self, terms: Matrix) -> Matrix:
        """Given rows with a term for each state, their sums over the arms after each sample."""
        earlier = self.size + self._order[np.arange(-1, self.steps - 1)]
        replaced = np.empty(self.steps, dtype=np.int64)
        is_first = self._firsts == np.arange(self.steps)
        replaced[self._order] = np.where(is_first, self.arms[self.size + self._order], earlier)
        changes = terms[:, self.size :] - terms.take(replaced, axis=1)
        return np.asarray(terms[:, : self.size].sum(axis=1, keepdims=True) + changes.cumsum(axis=1))

    def latest(self, arms: Indices, steps: int) -> Indices:
        """For each of `arms`, a row: its state after each of the first `steps` samples."""
        states = np.arange(self.size, self.size + steps)
        return np.maximum.accumulate(np.where(self.arms[states] == arms[:, None], states, arms[:, None]), axis=1)
