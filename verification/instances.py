"""Seeded families of problems, for the suite, the benchmarks and the tests."""

from itertools import combinations

import numpy as np

import spectral_bai as sb
from spectral_bai.arrays import Matrix
from spectral_bai.model.questions import Question


def with_bound(means: object, question: Question, graph: object, slack: float = 1.0, sigma: object = 1.0) -> sb.Problem:
    """The problem whose R is `slack` times μᵀLμ. Below 1, the means count as estimates."""
    roughness = sb.Problem(means, question, graph=graph, smoothness=np.inf, estimated=slack < 1).roughness
    return sb.Problem(means, question, graph=graph, smoothness=slack * roughness, sigma=sigma, estimated=slack < 1)


def tent(arms: int, epsilon: float = 0.05) -> sb.Problem:
    """μ = ½ − |x| for x evenly spaced on [−½, ½], on a path, with R = μᵀLμ. Eleven arms give the paper's instance."""
    return with_bound(0.5 - abs(np.linspace(-0.5, 0.5, arms)), sb.EpsilonBest(epsilon), sb.graphs.path(arms))


def plane(arms: int, seed: int, question: Question | None = None) -> sb.Problem:
    """Random points of the unit square, each joined to its 5 nearest; smooth means from 0 to 1; R = 1.01 μᵀLμ."""
    rng = np.random.default_rng(seed)
    points = rng.random((arms, 2))
    waves = np.cos(points @ rng.normal(scale=3.0, size=(2, 6)) + rng.uniform(0, 2 * np.pi, 6)).sum(axis=1)
    means = (waves - waves.min()) / np.ptp(waves)
    return with_bound(means, question or sb.EpsilonBest(0.05), sb.graphs.nearest_neighbours(points, 5), 1.01)


GRAPH_FAMILIES = ("path", "grid", "star", "clique", "weighted", "disconnected")


def random_graph(family: str, arms: int, rng: np.random.Generator) -> Matrix:
    """A weight matrix of one of `GRAPH_FAMILIES`."""
    a, b = np.indices((arms, arms))
    width = max(int(arms**0.5), 1)
    weighted = rng.uniform(0.1, 2.0, (arms, arms)) * ((b == a + 1) | (rng.random((arms, arms)) < 0.3))
    upper = {
        "path": b == a + 1,
        "grid": (b == a + width) | ((b == a + 1) & (b % width > 0)),
        "star": a == 0,
        "clique": a < b,
        "weighted": weighted,
        "disconnected": weighted * ((a < arms // 2) == (b < arms // 2)),
    }[family]
    edges = np.triu(upper, k=1).astype(np.float64)
    return np.asarray(edges + edges.T)


def random_problem(rng: np.random.Generator, question: str = "epsilon-best", *, graph: bool = True) -> sb.Problem:
    """Two to nine arms, sometimes with ties, unequal σ, or means that break R.

    `question` is "epsilon-best", "additive" or "multiplicative".
    """
    arms = int(rng.integers(2, 10))
    means = rng.uniform(0.05, 1.0, arms).round(int(rng.choice([1, 3, 3]))) * rng.choice([0.3, 1.0, 1.0, 3.0])
    epsilon, minimize = float(rng.choice([0.0517, 0.2113, 0.6131])), bool(rng.random() < 0.2)
    asked = (
        sb.EpsilonBest(epsilon, minimize=minimize)
        if question == "epsilon-best"
        else sb.AllGood(epsilon, multiplicative=question == "multiplicative", minimize=minimize)
    )
    sigma = rng.uniform(0.3, 3.0, arms) if rng.random() < 0.3 else 1.0
    if not graph:
        return sb.Problem(means, asked, sigma=sigma)
    means[0] += 0.013  # so that μᵀLμ is seldom 0
    weights = random_graph(str(rng.choice(GRAPH_FAMILIES)), arms, rng)
    return with_bound(means, asked, weights, float(rng.choice([0.3, 1.0, 1.01, 1.3, 3.0])), sigma)


def top_m(arms: int, m: int) -> sb.Custom:
    """Which m arms are best? A set is wrong where an arm outside it is at least as good as one inside."""
    unit = np.eye(arms)
    return sb.Custom(
        {
            frozenset(top): [(unit[b] - unit[a], 0.0) for a in top for b in range(arms) if b not in top]
            for top in combinations(range(arms), m)
        }
    )
