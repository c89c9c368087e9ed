"""Small instances for the claims, and the calls that several claims make on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import spectral_bai as sb
from spectral_bai import graphs
from spectral_bai.arrays import Matrix, Vector
from spectral_bai.model.questions import Question
from verification.claims.claim import Comparison
from verification.instances import GRAPH_FAMILIES, random_graph, with_bound


def describe(problem: sb.Problem) -> str:
    """The means, the question and R, as text."""
    means = ", ".join(f"{mean:.6g}" for mean in problem.means)
    return f"μ = ({means}), {problem.question!r}, R = {problem.smoothness:.6g}"


def epsilon_of(problem: sb.Problem) -> float:
    assert isinstance(problem.question, sb.EpsilonBest | sb.AllGood)
    return problem.question.epsilon


def laplacian(problem: sb.Problem) -> Matrix:
    assert problem.setting.given_graph is not None
    return problem.setting.given_graph.dense_laplacian


def on_a_path(means: list[float], epsilon: float, smoothness: float) -> sb.Problem:
    """An ε-best problem on a path with unit weights, whose means may break R."""
    return sb.Problem(
        means, sb.EpsilonBest(epsilon), graph=graphs.path(len(means)), smoothness=smoothness, estimated=True
    )


def shares(rng: np.random.Generator, problem: sb.Problem) -> Vector:
    """Positive weights that sum to 1."""
    return rng.dirichlet(np.full(len(problem.means), 2.0))


def without_graph(rng: np.random.Generator, count: int) -> Iterator[sb.Problem]:
    """ε-best problems of two to seven arms."""
    for _ in range(count):
        yield sb.Problem(rng.random(rng.integers(2, 8)), sb.EpsilonBest(rng.uniform(0.05, 0.5)))


def on_family(rng: np.random.Generator, family: str, question: Question, slack: float) -> sb.Problem:
    """Four to seven means between 0.2 and 1.2 on a graph of the family, with R = slack · μᵀLμ."""
    arms = int(rng.integers(4, 8))
    return with_bound(rng.uniform(0.2, 1.2, arms), question, random_graph(family, arms, rng), slack)


def spectral(rng: np.random.Generator, count: int, slacks: tuple[float, ...] = (1.0, 1.1)) -> Iterator[sb.Problem]:
    """ε-best problems on each family of graphs in turn, in which every arm has an alternative."""
    while count:
        epsilon = rng.uniform(0.05, 0.4)
        family = GRAPH_FAMILIES[count % len(GRAPH_FAMILIES)]
        problem = on_family(rng, family, sb.EpsilonBest(epsilon), rng.choice(slacks))
        # Lowering one arm of a flat model by ε gives a roughness of ε² times its degree.
        if 1.01 * epsilon**2 * laplacian(problem).diagonal().max() < problem.smoothness:
            count -= 1
            yield problem


def all_good(rng: np.random.Generator, count: int, *, multiplicative: bool = False) -> Iterator[sb.Problem]:
    """All-good problems of two to four arms, so that every good set can be listed. No arm is close to the cut-off."""
    while count:
        question = sb.AllGood(rng.uniform(0.2, 0.7), multiplicative=multiplicative)
        problem = sb.Problem(rng.uniform(0.1, 3.0, rng.integers(2, 5)), question)
        best, epsilon = problem.means.max(), question.epsilon
        if abs(problem.means - (best * (1 - epsilon) if multiplicative else best - epsilon)).min() > 0.1:
            count -= 1
            yield problem


def by_cvxpy(problem: sb.Problem, weights: Vector, **where: Any) -> sb.BestResponse:
    return sb.best_response(problem, weights, oracle="cvxpy", **where)


def present(vector: Vector | None) -> Vector:
    """A result's array, on an instance chosen so that it has one."""
    if vector is None:
        raise sb.SolverFailure("a result that should exist is missing")
    return vector


@dataclass(frozen=True)
class Duel:
    """Nature must lift arm j to ε above arm i, against these weights."""

    problem: sb.Problem
    weights: Vector
    i: int
    j: int

    @classmethod
    def draw(cls, rng: np.random.Generator, problem: sb.Problem) -> "Duel":
        """Random weights, an ε-good arm i, and another arm j."""
        i = int(rng.choice(np.flatnonzero(problem.setting.pieces.good_arms(problem.means))))
        return cls(problem, shares(rng, problem), i, int(rng.choice(np.delete(np.arange(len(problem.means)), i))))

    @property
    def free_arguments(self) -> tuple[Vector, Vector, float, int, int]:
        """What Lemma 3 and Corollary 1 take."""
        return self.problem.means, self.weights, epsilon_of(self.problem), self.i, self.j

    @property
    def spectral_arguments(self) -> tuple[Vector, Vector, Matrix, float, float, int, int]:
        """What Lemma 6 takes."""
        problem = self.problem
        return problem.means, self.weights, laplacian(problem), epsilon_of(problem), problem.smoothness, self.i, self.j

    def by_cvxpy(self) -> sb.BestResponse:
        return by_cvxpy(self.problem, self.weights, answer=self.i, against=self.j)

    def __str__(self) -> str:
        return f"{describe(self.problem)}, ω = {self.weights.round(4).tolist()}, i = {self.i}, j = {self.j}"


def tangent(rng: np.random.Generator, problem: sb.Problem) -> Comparison:
    """f(ω) + d(ω)ᵀ(ω′ − ω) by analysis and f(ω′) by cvxpy, for an ω′ near enough to ω to expose a wrong slope."""
    here = shares(rng, problem)
    there = here + rng.choice([0.01, 1.0]) * (shares(rng, problem) - here)
    reply = sb.best_response(problem, here)
    height = reply.cost + present(reply.supergradient) @ (there - here)
    return Comparison(float(height), by_cvxpy(problem, there).cost, describe(problem))


def steepest_slope(rng: np.random.Generator, problem: sb.Problem) -> float:
    """The largest entry of cvxpy's supergradient at lopsided weights. A Lipschitz constant must bound all of them."""
    weights = shares(rng, problem) ** 4 + 1e-6
    return float(present(by_cvxpy(problem, weights / weights.sum()).supergradient).max())


def wrong_answers(runs: sb.Runs, delta: float, case: str) -> Comparison:
    """δ beside the share of runs without a correct answer."""
    low, high = runs.error_interval
    return Comparison(delta, runs.error_rate, f"{case}, {len(runs.samples)} runs, 95% interval [{low:.3f}, {high:.3f}]")
