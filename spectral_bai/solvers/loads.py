"""How the pieces load the arms, as dense or sparse matrices."""

from typing import Any

import numpy as np
from scipy import sparse

from spectral_bai.arrays import Vector
from spectral_bai.oracles.interface import DifferentiableReplies, Replies

_DENSE_SIZE = 40_000
"""Up to so many entries, a dense matrix is quicker than a sparse one."""


def shares(replies: Replies, precisions: Vector) -> Any:
    """A_pa = ∂ log g_p / ∂ log w_a = w_a d_p[a] / g_p: the share of piece p's cost that arm a bears."""
    assert isinstance(replies, DifferentiableReplies)
    jacobian = replies.jacobian()
    if not isinstance(jacobian, np.ndarray) and jacobian.shape[0] * jacobian.shape[1] <= _DENSE_SIZE:
        jacobian = jacobian.toarray()
    return scaled(jacobian, 1 / replies.costs, precisions)


def balanced(share: Any, weights: Vector) -> Vector:
    """Multipliers y ≥ 0 with Aᵀy ≈ w. The mixture q ∝ y/g then loads the arms evenly, which makes its bound good."""
    y, transposed = 1 / (share @ (1 / weights)), share.T
    for _ in range(20):
        y /= share @ (transposed @ y / weights)
    return np.asarray(y)


def relieved(share: Any, weights: Vector, y: Vector) -> Vector:
    """Multipliers with Aᵀy ≤ cw, where c = Σy/Σw is the mean load. Only the pieces that overload an arm are cut.

    The bound of a mixture is set by its most loaded arm, which is often one of next to no weight and cheap to relieve.
    Arm a's excess is taken from the pieces in proportion to y_p A_pa²; each takes the largest cut that is asked of it.
    """
    excess = np.maximum(y @ share - weights * (y.sum() / weights.sum()), 0.0)
    cuts = scaled(share, np.ones(len(y)), excess / (y @ (share * share) + 1e-300)).max(axis=1)
    return np.asarray(y * np.maximum(1 - (cuts if isinstance(cuts, np.ndarray) else cuts.toarray().ravel()), 1e-3))


def scaled(matrix: Any, rows: Vector, columns: Vector | None = None) -> Any:
    """diag(rows) · matrix · diag(columns)."""
    if isinstance(matrix, np.ndarray):
        return rows[:, None] * matrix if columns is None else rows[:, None] * matrix * columns
    matrix = matrix.tocsr()
    entries = matrix.data * np.repeat(rows, np.diff(matrix.indptr))
    if columns is not None:
        entries *= columns[matrix.indices]
    return sparse.csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)
