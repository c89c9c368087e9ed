"""The sources' formulas, transcribed literally. Where one is wrong, a keyword switches to the corrected reading.

Nothing here calls the package's oracles or solvers. Arms are positions from 0, and σ = 1. See docs/errata.md.
"""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.optimize import brentq

from spectral_bai.arrays import Matrix, Vector


def theorem_2(means: Vector, epsilon: float, i: int, *, squared: bool = False, pivot: int | None = None) -> Vector:
    """The paper's ω* for answer i. It prints δ_j = μ_i − μ_j + ε, which should be `squared`. `pivot` is its arm I."""
    rivals = np.delete(np.arange(len(means)), i)
    delta = (means[i] - means + epsilon) ** (2 if squared else 1)
    ratios = delta[rivals] / delta[rivals[0] if pivot is None else pivot]

    def x(c: float) -> Vector:
        return np.asarray(1 / ((1 + 1 / c) * ratios - 1))

    largest = 1 / (2 / ratios.min() - 1)  # here the largest x_j is 1, and no pole has been passed
    c = brentq(lambda c: float(x(c) @ x(c)) - 1, 1e-9 * largest, (1 + 1e-12) * largest, xtol=1e-300)
    return np.insert(x(c), i, 1.0) / (1 + float(x(c).sum()))


def lemma_3(means: Vector, weights: Vector, epsilon: float, i: int, j: int) -> Vector:
    """The response without a graph: μ with t at position i and t + ε at position j."""
    t = (means[i] * weights[i] + means[j] * weights[j] - epsilon * weights[j]) / (weights[i] + weights[j])
    response = np.array(means, dtype=np.float64)
    response[[i, j]] = t, t + epsilon
    return response


def corollary_1(means: Vector, weights: Vector, epsilon: float, i: int, j: int) -> Vector:
    """The divergences d of Lemma 3's response."""
    divergences = np.zeros(len(means))
    divergences[[i, j]] = (weights[[j, i]] / (weights[i] + weights[j]) * (means[i] - means[j] + epsilon)) ** 2 / 2
    return divergences


def lemma_6(
    means: Vector,
    weights: Vector,
    laplacian: Matrix,
    epsilon: float,
    smoothness: float,
    i: int,
    j: int,
    *,
    sign: int = 1,
    vector: Literal["bullet", "column", "corrected"] = "bullet",
) -> Vector | None:
    """The oracle of section 4.1: Lemma 3 if that is smooth enough, and otherwise, with λ_j = λ_i + ε,

        λ̃(γ) = (Ω̃ + 2γL̃)⁻¹ (Ω̃μ̃ + sign · 2γε b)   at a γ where λᵀLλ = R; None if there is no such γ.

    The paper has a plus sign, and defines b twice: in a "bullet", and as the j-th "column" of L̃. The sign should be
    minus, and the "corrected" b is the bullet's with position j deleted instead of position i.
    """
    free, identity = lemma_3(means, weights, epsilon, i, j), np.eye(len(means))
    if free @ laplacian @ free <= smoothness:
        return free
    copy = np.delete(identity + np.outer(identity[j], identity[i]), j, axis=1)  # λ = copy @ λ̃ + ε e_j
    merged_weights, merged_means, merged_laplacian = weights @ copy, np.delete(free, j), copy.T @ laplacian @ copy
    if vector == "bullet":
        b = laplacian[:, j] * (1 - identity[i] - identity[j])
        b = np.delete(b - b.sum() * identity[j], i)
    elif vector == "corrected":
        b = laplacian[:, j] @ copy
    elif j < len(merged_laplacian):
        b = merged_laplacian[:, j]
    else:
        return None  # L̃ has no such column

    def response(gamma: float) -> Vector:
        pull = merged_weights * merged_means + sign * 2 * gamma * epsilon * b
        merged = np.linalg.solve(np.diag(merged_weights) + 2 * gamma * merged_laplacian, pull)
        return np.asarray(copy @ merged + epsilon * identity[j])

    return _with_roughness(response, means, weights, laplacian, smoothness)


def lemma_6_for_any_means(
    means: Vector, weights: Vector, laplacian: Matrix, epsilon: float, smoothness: float, i: int, j: int
) -> Vector | None:
    """Our replacement for Lemmas 3, 5 and 6, for ω > 0. With u = e_j − e_i and A = Ω + 2γL,

        λ(γ) = x + y · max(0, ε − uᵀx)/(uᵀy),    x = A⁻¹Ωμ,    y = A⁻¹u,

    at γ = 0 if that is smooth enough, and otherwise where λᵀLλ = R; None if no model is admissible.
    """
    identity = np.eye(len(means))
    u = identity[j] - identity[i]

    def response(gamma: float) -> Vector:
        x, y = np.linalg.solve(np.diag(weights) + 2 * gamma * laplacian, np.array([weights * means, u]).T).T
        return np.asarray(x + y * max(0.0, epsilon - u @ x) / (u @ y))

    free = response(0.0)
    if free @ laplacian @ free <= smoothness:
        return free
    return _with_roughness(response, means, weights, laplacian, smoothness)


def _with_roughness(
    response: Callable[[float], Vector], means: Vector, weights: Vector, laplacian: Matrix, smoothness: float
) -> Vector | None:
    """The cheapest λ(γ) with λᵀLλ = R. A wrong formula need not be monotone, so every change of sign is tried."""

    def excess(gamma: float) -> float:
        model = response(gamma)
        return float(model @ laplacian @ model - smoothness)

    gammas = np.append(0.0, weights.sum() / laplacian.trace() * np.logspace(-6, 8, 57))
    crossings = np.flatnonzero(np.diff([excess(gamma) > 0 for gamma in gammas]))
    roots = [response(brentq(excess, gammas[at], gammas[at + 1], xtol=1e-300)) for at in crossings]
    return min(roots, key=lambda model: cost(means, weights, model), default=None)


def cost(means: Vector, weights: Vector, model: Vector | None) -> float:
    """Σ ω_a (μ_a − λ_a)²/2; infinite where a formula gave no λ."""
    return math.inf if model is None else float(weights @ (means - model) ** 2 / 2)


def lipschitz(means: Vector, epsilon: float) -> float:
    """max over a, b of (μ_a − μ_b + ε)²/2: the paper's Lemma 9, and the same constant in the slides."""
    return float((np.ptp(means) + epsilon) ** 2 / 2)


def theorem_8(means: Vector, epsilon: float, steps: int) -> float:
    """The paper's bound on the error of mirror ascent's averaged iterate."""
    return lipschitz(means, epsilon) * math.sqrt(2 * math.log(len(means)) / steps)


def slides_ascent_bound(means: Vector, epsilon: float, steps: int) -> float:
    """The slides' bound on the same error. It divides by the Lipschitz constant where it should multiply."""
    return math.sqrt(2 * math.log(len(means)) / steps) / lipschitz(means, epsilon)


def slides_ascent_step(weights: Vector, gradient: Vector, rate: float, *, renormalised: bool = False) -> Vector:
    """∇Φ⁻¹(∇Φ(ω) + α∇f) for Φ = Σ ω log ω. It leaves the simplex unless `renormalised`."""
    stepped = weights * np.exp(rate * gradient)
    return np.asarray(stepped / stepped.sum() if renormalised else stepped)
