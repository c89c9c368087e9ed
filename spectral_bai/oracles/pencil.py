"""One eigendecomposition that diagonalises Ω and L together, and so serves every piece and every multiplier γ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from spectral_bai.arrays import Matrix, Vector
from spectral_bai.errors import SolverFailure
from spectral_bai.model.graph import Graph

WEIGHT_FLOOR = 1e-14
"""A share of Σw. Exact zeros would leave the pencil singular on a component without weight."""
_EVEN = 1e-3
"""If no weight is below this share of the mean, dividing by the weights costs at most three digits."""


@dataclass(frozen=True, eq=False)
class Pencil:
    """Modes V with VᵀΩV = diag(a) and VᵀLV = diag(s), and the means μ = Vz₀ (up to a constant on each component).

    With h = 1/(a + 2γs), (Ω + 2γL)⁻¹ = V diag(h) Vᵀ and λᵀLλ = Σ s z² at λ = Vz.
    """

    modes: Matrix
    a: Vector
    s: Vector
    z0: Vector
    kernel: int
    """The first so many modes span the kernel of L."""
    tau: float

    @classmethod
    def of(cls, graph: Graph, means: Vector, precisions: Vector) -> "Pencil":
        """The modes are scaled to Vᵀ(Ω + τL)V = I, with τ = Σw / tr L."""
        total = float(precisions.sum())
        weights = np.maximum(precisions, WEIGHT_FLOOR * total)
        tau = total / graph.trace
        decompose = _standard if weights.min() > _EVEN * total / graph.size else _generalised
        values, modes, status = decompose(tau * graph.dense_laplacian, weights)
        if status:
            raise SolverFailure(f"the eigendecomposition of the graph's pencil failed (LAPACK status {status})")
        modes, centred = np.ascontiguousarray(modes), graph.centred(means)
        s = np.maximum(values, 1e-18) / tau
        s[: graph.component_count] = 0
        z0 = (weights * centred + tau * graph.times_laplacian(centred)) @ modes
        return cls(modes, weights @ (modes * modes), s, z0, graph.component_count, tau)

    @classmethod
    def without_graph(cls, precisions: Vector) -> "Pencil":
        """L = 0: every arm is its own mode."""
        zeros, total = np.zeros(len(precisions)), float(precisions.sum())
        weights = np.maximum(precisions, WEIGHT_FLOOR * total)
        return cls(np.eye(len(precisions)), weights, zeros, zeros, len(precisions), total)

    def h(self, gamma: Vector) -> Matrix:
        """1/(a + 2γs), a row for each γ."""
        return 1 / (self.a + (2 * gamma)[:, None] * self.s)

    @cached_property
    def gamma_limit(self) -> float:
        """A γ so large that it has flattened every mode: a piece still too rough there is empty."""
        return 1e10 * float((self.a[self.kernel :] / self.s[self.kernel :]).max(initial=self.tau))


def _generalised(stiffness: Matrix, weights: Vector) -> tuple[Vector, Matrix, int]:
    """The pencil (τL, Ω + τL), which stays well conditioned when some weights are tiny."""
    metric = stiffness.copy()
    metric.ravel()[:: len(weights) + 1] += weights
    # The transposes are the same symmetric matrices in the order that LAPACK can overwrite.
    return lapack.dsygvd(stiffness.T, metric.T, overwrite_a=True, overwrite_b=True)


def _standard(stiffness: Matrix, weights: Vector) -> tuple[Vector, Matrix, int]:
    """The same from the matrix Ω^(−½) τL Ω^(−½), in three quarters of the time."""
    scale = weights**-0.5
    stiffness *= np.outer(scale, scale)
    values, modes, status = lapack.dsyevd(stiffness.T, lower=True, overwrite_a=True)
    modes *= np.outer((1 + values) ** -0.5, scale).T
    return values / (1 + values), modes, status
