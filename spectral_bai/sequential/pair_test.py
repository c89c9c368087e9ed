"""The pair test: one row of a piece, on two arms, with no use of the graph."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spectral_bai.arrays import Indices, Mask, Matrix, Vector
from spectral_bai.model.pieces import Pieces
from spectral_bai.sequential.mixture import NormalMixture
from spectral_bai.sequential.stretch import Stretch

CELLS = 2**16
"""The most entries of a temporary matrix, which keeps memory linear in K."""
SLACK = 1e-7
"""Covers the rounding by which a stretch's running means differ from the tally's."""


class Rows(NamedTuple):
    """Rows on arms (k, l). With side 1, that of pair (k, l); with side −1, row l of level (k)."""

    arms: Indices
    rivals: Indices
    sides: Vector


class PairTest:
    """Rules a row out when gap² / (2(σ_k²/Ñ_k + θ²σ_l²/Ñ_l)) > log(n/δ) + c_k + c_l, with gap = (b − Aμ̂)⁺.

    The left side is the cost of reaching the row (Kocák & Garivier, Corollary 1). n pairs of arms share δ.
    """

    def __init__(self, pieces: Pieces, mixture: NormalMixture, delta: float, pairs: int) -> None:
        self.pieces, self.mixture = pieces, mixture
        self.level = math.log(max(pairs, 1)) - math.log(delta)

    @classmethod
    def of_all_pairs(cls, pieces: Pieces, mixture: NormalMixture, delta: float) -> "PairTest":
        """The test that is valid for every row at once."""
        return cls(pieces, mixture, delta, math.comb(pieces.size, 2))

    def at(self, counts: Vector, means: Vector, arms: Indices | slice = slice(None)) -> "PairMargins":
        """The test at these positive counts and these means, which belong to `arms`."""
        return PairMargins(self, means, 1 / self.mixture.shrunk(counts, arms), self.mixture.penalties(counts, arms))

    def quiet_steps(self, rows: Rows, stretch: Stretch) -> int:
        """After each of how many leading samples none of the rows is ruled out."""
        size, (arms, rivals, sides) = stretch.size, rows
        spreads, penalties = 1 / self.mixture.shrunk(stretch.last_counts), self.mixture.penalties(stretch.counts[:size])
        gaps = sides * self.pieces.pair_gaps(stretch.means, arms, rivals)
        gaps += stretch.reach[arms] + self.pieces.theta * stretch.reach[rivals]
        at_best = PairMargins(self, stretch.means, spreads, penalties).of_gaps(gaps, arms, rivals)
        suspects = (at_best > -SLACK).nonzero()[0]
        if not len(suspects):
            return stretch.steps
        steps = min(stretch.steps, CELLS // len(suspects))
        margins = self.at(stretch.counts, stretch.means, stretch.arms).of(
            stretch.latest(arms[suspects], steps), stretch.latest(rivals[suspects], steps), sides[suspects, None]
        )
        return leading_true(margins.max(axis=0) <= -SLACK)


class PairMargins(NamedTuple):
    """Statistic less threshold: positive where a row is ruled out. `spreads` are σ²/Ñ."""

    test: PairTest
    means: Vector
    spreads: Vector
    penalties: Vector

    def of(self, arms: Indices, rivals: Indices, sides: Vector | float = 1.0) -> Matrix:
        """The margins of rows, broadcast."""
        return self.of_gaps(sides * self.test.pieces.pair_gaps(self.means, arms, rivals), arms, rivals)

    def of_gaps(self, gaps: Matrix, arms: Indices, rivals: Indices) -> Matrix:
        """The margins of rows that had these gaps."""
        spreads = 2 * self.spreads[arms] + 2 * self.test.pieces.theta**2 * self.spreads[rivals]
        costs = np.maximum(gaps, 0) ** 2 / spreads
        return np.asarray(costs - (self.penalties[arms] + self.test.level) - self.penalties[rivals])

    def of_claims(self, arms: Indices, good: Mask) -> Iterator[tuple[Indices, Matrix]]:
        """A few arms k at a time, with the margins of the pieces that would refute the claim on each, at [k, l].

        A good arm has its pairs off the diagonal, and a bad arm its level on it; the other entries are infinite.
        """
        everyone = np.arange(len(self.means))
        step = max(1, CELLS // len(everyone))
        for start in range(0, len(arms), step):
            some, is_good = arms[start : start + step], good[start : start + step]
            margins = self.of(some[:, None], everyone, np.where(is_good, 1.0, -1.0)[:, None])
            diagonal = np.arange(len(some)), some
            margins[diagonal] = -np.inf
            levels = np.where(is_good, np.inf, margins.max(axis=1))
            margins[~is_good] = np.inf
            margins[diagonal] = levels
            yield some, margins

    def standing(self) -> tuple[Mask, Mask]:
        """The arms whose pairs are all ruled out, and those whose level is."""
        pieces, everyone = self.test.pieces, np.arange(len(self.means))
        looks_good = pieces.good_arms(self.means)
        settled = self.of(everyone, pieces.best_rivals(self.means, everyone), np.where(looks_good, 1.0, -1.0)) > 0
        # The best rival can prove an arm bad, or leave a good one open. For the rest it takes every rival.
        rest = np.flatnonzero(settled == looks_good)
        for some, margins in self.of_claims(rest, looks_good[rest]):
            settled[some] = margins.min(axis=1) > 0
        return settled & looks_good, settled & ~looks_good


def leading_true(flags: Mask) -> int:
    """How many entries are true before the first that is not."""
    return len(flags) if flags.all() else int(flags.argmin())
