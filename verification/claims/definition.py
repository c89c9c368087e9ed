"""The sources' definitions of the game, each as one cvxpy program. They share no code with the oracles or solvers."""

import itertools
import math
from typing import Any

import cvxpy as cp
import numpy as np

import spectral_bai as sb
from spectral_bai.arrays import Matrix, Vector
from spectral_bai.model.pieces import Polyhedron


def optimum(objective: Any, constraints: list[Any]) -> float:
    """The least value of a cvxpy expression; infinite if the constraints cannot be met."""
    program = cp.Problem(cp.Minimize(objective), constraints)
    program.solve(solver=cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-9, tol_feas=1e-9)
    return float(program.value)


def characteristic_time(problem: sb.Problem, arm: int | None = None) -> float:
    """T*, by the paper's Eq. (2) or the slides' (*); for a given ε-good `arm`, the paper's Tⁱ."""
    question, means = problem.question, problem.means
    if isinstance(question, sb.EpsilonBest) and arm is None:
        good = np.flatnonzero(means >= means.max() - question.epsilon).tolist()
        return min(characteristic_time(problem, i) for i in good)
    loads, unit, constraints = _mixed_divergences(problem, _alternatives(problem, arm))
    return 1 / (unit * optimum(cp.max(loads), constraints))  # by the minimax theorem, the learner may move last


def optimal_weights(problem: sb.Problem, arm: int) -> Vector:
    """The weights that achieve Tⁱ: the multipliers of the bound on each arm's load."""
    loads, _, constraints = _mixed_divergences(problem, _alternatives(problem, arm))
    level = cp.Variable()
    bounded = loads <= level
    optimum(level, [bounded, *constraints])
    return np.asarray(bounded.dual_value)


def value(problem: sb.Problem, weights: Vector, arm: int | None = None) -> float:
    """f(ω): the least Σ ω_a (μ_a − λ_a)²/2 over the mixtures of all alternatives."""
    loads, unit, constraints = _mixed_divergences(problem, _alternatives(problem, arm))
    return unit * optimum(weights @ loads, constraints)


def incidence(problem: sb.Problem) -> Matrix:
    """B, with ‖Bλ‖² = λᵀLλ."""
    assert problem.setting.given_graph is not None
    return problem.setting.given_graph.incidence.toarray()


def _alternatives(problem: sb.Problem, arm: int | None) -> list[Polyhedron]:
    """The paper's sets M^{ij}, or the closure of the slides' Alt(μ) split by its best arm and its good set."""
    question, means, unit = problem.question, problem.means, np.eye(len(problem.means))
    assert isinstance(question, sb.EpsilonBest | sb.AllGood)
    if isinstance(question, sb.EpsilonBest):
        rivals = [j for j in range(len(means)) if j != arm]
        return [Polyhedron((unit[j] - unit[arm])[None], np.array([question.epsilon])) for j in rivals]
    theta, margin = (1 - question.epsilon, 0.0) if question.multiplicative else (1.0, question.epsilon)
    truth = np.where(means >= theta * means.max() - margin, 1.0, -1.0)
    return [
        Polyhedron(np.vstack([unit[best] - unit, sides[:, None] * (unit - theta * unit[best])]), bounds)
        for sides in map(np.array, itertools.product([1.0, -1.0], repeat=len(means)))
        if (sides != truth).any()
        for bounds in [np.append(np.zeros(len(means)), -margin * sides)]
        for best in np.flatnonzero(sides > 0)
    ]


def _mixed_divergences(problem: sb.Problem, polyhedra: list[Polyhedron]) -> tuple[Any, float, list[Any]]:
    """Σ_p q_p (λ_p − μ)²/(2σ²), for probabilities q and models λ_p; its unit; and the constraints.

    It is convex in q and z_p = q_p (λ_p − μ). Lengths are in units of the least gap, as tolerances are partly absolute.
    """
    means, shape = problem.means, (len(polyhedra), len(problem.means))
    gap = float(min((bounds - rows @ means).max() for rows, bounds in polyhedra))
    q, z, squares = cp.Variable(shape[0]), cp.Variable(shape), cp.Variable(shape)
    flat_q, flat_squares = q[np.arange(shape[0]).repeat(shape[1])], cp.vec(squares, order="C")
    constraints = [
        cp.sum(q) == 1,
        cp.SOC(flat_q + flat_squares, cp.vstack([2 * cp.vec(z, order="C"), flat_q - flat_squares])),  # z² ≤ q · square
        *(rows @ z[p] >= q[p] * (bounds - rows @ means) / gap for p, (rows, bounds) in enumerate(polyhedra)),
    ]
    if problem.smoothness < math.inf:
        steps = (gap * z + cp.outer(q, means)) @ incidence(problem).T
        constraints.append(cp.SOC(math.sqrt(problem.smoothness) * q, steps, axis=1))
    return cp.multiply(0.5 / problem.sigma**2, cp.sum(squares, axis=0)), gap**2, constraints
