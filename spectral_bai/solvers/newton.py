"""A primal-dual interior-point method for T = min Σ w subject to log g_p(w) ≥ 0 and w ≥ 0."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from spectral_bai.arrays import Vector
from spectral_bai.oracles.interface import DifferentiableReplies, Replies
from spectral_bai.solvers.game import Game, Step

NAME = "newton"
_DENSE_SIZE = 40_000
"""Up to so many entries, a dense Jacobian is quicker than a sparse one."""
P = dict(s0=0.1, mix=0.1, acc=1e-3, bal=10, frac=0.9, z0=1.0, pw=3)


def shares(game: Game, weights: Vector, replies: Replies) -> Any:
    """A_pa = ∂ log g_p / ∂ log w_a = w_a d_p[a] / (σ_a² g_p): the share of piece p's cost that arm a bears."""
    assert isinstance(replies, DifferentiableReplies)
    jacobian = replies.jacobian()
    if sparse.issparse(jacobian) and jacobian.shape[0] * jacobian.shape[1] <= _DENSE_SIZE:
        jacobian = jacobian.toarray()
    return _scaled(jacobian, 1 / replies.costs, weights / game.variances)


def balanced(weights: Vector, share: Any) -> Vector:
    """Multipliers y ≥ 0 with Aᵀy ≈ w: the mixture q ∝ y/g loads the arms about evenly, which makes its bound good."""
    y = 1 / (share @ (1 / weights))
    for _ in range(P["bal"]):
        y /= share @ ((y @ share) / weights)
    return np.asarray(y)


class Direction(NamedTuple):
    """Changes of w (relative), of the slacks s = log g, of their multipliers y, and of z (times w)."""

    w: Vector
    s: Vector
    y: Vector
    z: Vector


def newton_steps(game: Game, weights: Vector, replies: Replies) -> Iterator[Step]:
    """Mehrotra's predictor and corrector on the conditions

        Σ_p y_p ∇log g_p + z = 1,    log g = s,    y ∘ s = 0,    z ∘ w = 0,

    in relative changes of w. Nature's mixture is q ∝ y/g. The steps end if they stop making progress.
    """
    share = shares(game, weights, replies)
    scale = np.exp(P["s0"]) / replies.costs.min()
    w, s = scale * weights, np.log(scale * replies.costs)
    y = balanced(w, share) * P["s0"] / s
    y += P["mix"] * (y @ s) / len(y) / s
    z = P["z0"] * (y @ s) / (w + P["mix"] * w.mean()).sum() * (1 + P["mix"] * w.mean() / w)
    # The path keeps the products in their first proportions, so that small arms and pieces stay at their own scale.
    path = np.concatenate([y * s, z * w])
    path /= path.sum()
    for _ in range(60):
        assert isinstance(replies, DifferentiableReplies)
        precisions, costs = weights / game.variances, replies.costs
        curvature = _scaled(replies.curvature(y / costs, P["acc"]), precisions, precisions)
        solve = _factorised(curvature, _scaled(share, np.sqrt(y + y / s)), z * w)
        if solve is None:
            return
        misfit = np.log(costs * w.sum()) - s

        def direction(for_pieces: Vector, for_arms: Vector) -> Direction:
            """The Newton direction towards y ∘ s = `for_pieces` and z ∘ w = `for_arms`."""
            dw = solve(((for_pieces - y * misfit) / s) @ share + for_arms - w)  # noqa: B023
            ds = share @ dw + misfit  # noqa: B023
            return Direction(dw, ds, (for_pieces - y * ds) / s - y, for_arms - z * w * (1 + dw))  # noqa: B023

        def reach(d: Direction, near: float, near_zero_weight: float) -> float:
            others = min((d.s / s).min(), (d.y / y).min(), (d.z / (z * w)).min())  # noqa: B023
            return float(1 / max(1.0, -others / near, -d.w.min() / near_zero_weight))

        products = y @ s + z @ w
        d = direction(np.zeros(len(y)), np.zeros(len(w)))
        length = reach(d, 1.0, 1.0)
        predicted = (y + length * d.y) @ (s + length * d.s) + (z * w + length * d.z) @ (1 + length * d.w)
        target = products * max(predicted / products, 1e-2) ** P["pw"] * path
        d = direction(target[: len(y)] - length * d.y * d.s, target[len(y) :] - length * d.z * d.w)
        length = reach(d, 0.99, P["frac"])
        if not length > 1e-4 or products < 1e-15 * w.sum():
            return
        y, s, z, w = y + length * d.y, s + length * d.s, z + length * d.z / w, w * (1 + length * d.w)
        weights = w / w.sum()
        replies = game.respond(weights, replies.pieces)
        if not 0 < replies.costs.min() <= replies.costs.max() < np.inf:
            return
        yield game.step(NAME, weights, replies, y / replies.costs)
        share = shares(game, weights, replies)


def _scaled(matrix: Any, rows: Vector, columns: Vector | None = None) -> Any:
    """diag(rows) · matrix · diag(columns), dense or sparse."""
    if not sparse.issparse(matrix):
        return rows[:, None] * matrix if columns is None else rows[:, None] * matrix * columns
    matrix = matrix.tocsr()
    entries = matrix.data * np.repeat(rows, np.diff(matrix.indptr))
    if columns is not None:
        entries *= columns[matrix.indices]
    return sparse.csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)


def _factorised(curvature: Any, factor: Any, diagonal: Vector) -> Callable[[Vector], Vector] | None:
    """A solver for curvature + factorᵀ factor + diag(diagonal), or None if rounding has made that indefinite."""
    matrix = factor.T @ factor + curvature
    if sparse.issparse(matrix):
        from scipy.sparse.linalg import splu

        matrix = sparse.csc_array(matrix + sparse.diags_array(diagonal + 1e-15 * matrix.diagonal()))
        # Most arms touch only a few hubs, so taking the least connected first leaves little fill.
        order = np.argsort(np.diff(matrix.indptr), kind="stable")
        lu = splu(matrix[order][:, order], permc_spec="NATURAL", diag_pivot_thresh=0.0)
        back = np.argsort(order)
        return lambda right: np.asarray(lu.solve(right[order])[back])
    own = matrix.diagonal() + diagonal
    for ridge in (1e-15, 1e-12, 1e-9, 1e-6, 1e-3):
        np.fill_diagonal(matrix, own * (1 + ridge))
        cholesky, status = lapack.dpotrf(matrix.T)
        if not status:
            return lambda right: np.asarray(lapack.dpotrs(cholesky, right)[0])  # noqa: B023
    return None
