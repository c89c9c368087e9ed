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
    if sparse.issparse(jacobian) and jacobian.shape[0] * jacobian.shape[1] <= _DENSE_SIZE:
        jacobian = jacobian.toarray()
    return scaled(jacobian, 1 / replies.costs, precisions)


def balanced(share: Any, weights: Vector) -> Vector:
    """Multipliers y ≥ 0 with Aᵀy ≈ w. The mixture q ∝ y/g then loads the arms evenly, which makes its bound good."""
    y, transposed = 1 / (share @ (1 / weights)), share.T
    for _ in range(20):
        y /= share @ (transposed @ y / weights)
    return np.asarray(y)


def scaled(matrix: Any, rows: Vector, columns: Vector | None = None) -> Any:
    """diag(rows) · matrix · diag(columns)."""
    if not sparse.issparse(matrix):
        return rows[:, None] * matrix if columns is None else rows[:, None] * matrix * columns
    matrix = matrix.tocsr()
    entries = matrix.data * np.repeat(rows, np.diff(matrix.indptr))
    if columns is not None:
        entries *= columns[matrix.indices]
    return sparse.csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)
