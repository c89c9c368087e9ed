"""`cross_check`: both oracles at a solution's weights, side by side."""

from dataclasses import dataclass

import numpy as np

from spectral_bai.arrays import Vector, read_only
from spectral_bai.model.numbers import count
from spectral_bai.model.pieces import Piece
from spectral_bai.notebook import card, table
from spectral_bai.oracles.response import make_oracle
from spectral_bai.solvers.solution import Solution

TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class CrossCheck:
    """The cost of each checked piece at ω*, by both oracles. No piece is checked if T* is 0 or ∞."""

    pieces: tuple[Piece, ...]
    analytic: Vector
    cvxpy: Vector

    @property
    def differences(self) -> Vector:
        """Relative to the larger cost; 0 where both oracles call a piece empty, and 1 where only one does."""
        low, high = np.minimum(self.analytic, self.cvxpy), np.maximum(self.analytic, self.cvxpy)
        return np.asarray(1 - np.divide(low, high, out=np.ones(len(low)), where=low != high))

    @property
    def largest_difference(self) -> float:
        return float(self.differences.max(initial=0.0))

    @property
    def agrees(self) -> bool:
        """Whether every difference is within 10⁻⁶."""
        return self.largest_difference <= TOLERANCE

    def __repr__(self) -> str:
        verdict = "agree" if self.agrees else "DISAGREE"
        largest = f"largest_difference={self.largest_difference:.1e}"
        return f"CrossCheck({len(self.pieces)} pieces, the oracles {verdict}, {largest})"

    def _repr_html_(self) -> str:
        facts = {"The oracles": "agree" if self.agrees else "DISAGREE", "Largest difference": self.largest_difference}
        costs = {"Piece": self.pieces, "Analytic": self.analytic, "cvxpy": self.cvxpy, "Difference": self.differences}
        return card("Cross-check", facts, table("Costs at ω*", costs, largest=self.differences))


def cross_check(solution: Solution, *, limit: int | None = None) -> CrossCheck:
    """Solve nature's best responses to `solution.weights` by analysis and by cvxpy.

    At most `limit` pieces are checked: the cheapest, and then those that nature plays most. The default limit is
    5000/K, and at least 3.
    """
    problem, setting, play = solution.problem, solution.problem.setting, solution.equilibrium
    limit = max(5000 // setting.size, 3) if limit is None else count(limit, "limit")
    if solution.weights is None or play is None:
        return CrossCheck((), np.empty(0), np.empty(0))
    precisions = solution.weights / setting.variances
    analytic = make_oracle("analytic", setting).at(problem.means, precisions)
    priced = analytic.cheapest(play.claims)
    most_played = play.pieces[np.argsort(-play.mixture, kind="stable")[:limit]]
    ranked = [priced.pieces[priced.costs.argmin()], *most_played, *priced.pieces[np.argsort(priced.costs)[:limit]]]
    pieces = np.array(list(dict.fromkeys(ranked))[:limit])
    convex = make_oracle("cvxpy", setting).at(problem.means, precisions)
    names = tuple(setting.describe(piece) for piece in pieces)
    return CrossCheck(names, read_only(analytic.respond(pieces).costs), read_only(convex.respond(pieces).costs))
