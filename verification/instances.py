"""Seeded families of problems, for the suite, the benchmarks and the tests."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

import spectral_bai as sb
from spectral_bai.model.questions import Question


def with_bound(means: object, question: Question, graph: object, slack: float = 1.0, sigma: object = 1.0) -> sb.Problem:
    """The problem whose R is `slack` times μᵀLμ. Below 1, the means count as estimates."""
    roughness = sb.Problem(means, question, graph=graph, smoothness=np.inf, estimated=slack < 1).roughness
    return sb.Problem(means, question, graph=graph, smoothness=slack * roughness, sigma=sigma, estimated=slack < 1)


def tent(arms: int, epsilon: float = 0.05) -> sb.Problem:
    """μ = ½ − |x| for x evenly spaced on [−½, ½], on a path, with R = μᵀLμ. Eleven arms give the paper's instance."""
    path = np.eye(arms, k=1) + np.eye(arms, k=-1)
    return with_bound(0.5 - abs(np.linspace(-0.5, 0.5, arms)), sb.EpsilonBest(epsilon), path)


def plane(arms: int, seed: int, question: Question | None = None) -> sb.Problem:
    """Random points of the unit square, each joined to its 5 nearest; smooth means from 0 to 1; R = 1.01 μᵀLμ."""
    rng = np.random.default_rng(seed)
    points = rng.random((arms, 2))
    neighbours = KDTree(points).query(points, k=6)[1][:, 1:]
    directed = sparse.csr_array((np.ones(5 * arms), (np.repeat(np.arange(arms), 5), neighbours.ravel())), (arms, arms))
    waves = np.cos(points @ rng.normal(scale=3.0, size=(2, 6)) + rng.uniform(0, 2 * np.pi, 6)).sum(axis=1)
    means = (waves - waves.min()) / np.ptp(waves)
    return with_bound(means, question or sb.EpsilonBest(0.05), directed.maximum(directed.T), 1.01)
