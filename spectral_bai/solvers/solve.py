"""`solve` and `rounds`: T* is the least T over the correct answers (Kocák & Garivier, Definitions 1 and 3)."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from spectral_bai.arrays import Answer, Vector, read_only
from spectral_bai.errors import InvalidInput, NotConverged, SolverFailure
from spectral_bai.model.numbers import count, fraction
from spectral_bai.model.pieces import Claims
from spectral_bai.model.problem import Problem
from spectral_bai.model.questions import EpsilonBest
from spectral_bai.oracles.response import make_oracle
from spectral_bai.solvers.automatic import Automatic
from spectral_bai.solvers.closed_form import ClosedForm, free_equilibrium, undominated
from spectral_bai.solvers.game import Game, Method
from spectral_bai.solvers.mirror import MirrorAscent
from spectral_bai.solvers.solution import Play, Round, Solution
from spectral_bai.solvers.working_set import play
from spectral_bai.threads import threads_for

FINEST_RTOL = 1e-12


@dataclass
class Standing:
    """The best of each bound found so far for one answer."""

    claims: Claims
    lower: float = 0.0
    upper: float = math.inf
    weights: Vector | None = None
    play: Play | None = None
    averaged: bool = False
    reason: str | None = None


def solve(
    problem: Problem,
    *,
    method: Method | None = None,
    rtol: float = 1e-6,
    answer: Answer | None = None,
    max_iterations: int = 10_000,
    progress: Callable[[Round], object] | None = None,
) -> Solution:
    """T* and ω*, with upper ≤ (1 + rtol) · lower; for a given `answer`, that answer's time (the paper's Tⁱ).

    The default method is the closed form where it applies, and otherwise mirror ascent followed by Newton steps. Each
    candidate answer gets at most `max_iterations` rounds, which are shown to `progress`, and is dropped once it cannot
    beat the best so far. If the bracket is then too wide, `NotConverged` holds it.
    """
    if method is None:
        method = ClosedForm() if isinstance(problem, Problem) and ClosedForm.applies(problem) else Automatic()
    _check(problem, method)
    if fraction(rtol, "rtol") < FINEST_RTOL:
        raise InvalidInput(f"rtol must be at least {FINEST_RTOL:g}, as floating point proves no narrower bracket")
    count(max_iterations, "max_iterations")
    iterations: Counter[str] = Counter()
    standings: list[Standing] = []
    best: Standing | None = None
    oracle = None
    for claims in _candidates(problem, method, answer):
        standing = _evident(problem, claims)
        if standing is None and isinstance(method, ClosedForm):
            standing = _by_theorem_2(problem, claims)
            iterations[method.name] += 1
        elif standing is None:
            standing, oracle = Standing(claims), oracle or make_oracle(method.oracle, problem.setting)
            previous = None if best is None or best.weights is None else (best.claims, best.weights)
            played = _rounds(Game(problem, claims, oracle), method, method.opening(problem, claims, previous), standing)
            with threads_for(problem.setting.size):
                for turn in islice(played, max_iterations):
                    iterations[turn.step.method] += 1
                    if progress is not None:
                        progress(turn)
                    if turn.lower * (1 + rtol) >= min(turn.upper, best.upper if best else math.inf):
                        break
        standings.append(standing)
        if best is None or standing.upper < best.upper:
            best = standing
        if best.upper == 0:
            break
    assert best is not None
    solution = _solution(problem, method, best, standings, dict(iterations), answer is not None)
    if not solution.upper <= solution.lower * (1 + rtol):
        raise NotConverged(
            f"{method.name} proved only {solution.lower:.10g} ≤ T* ≤ {solution.upper:.10g} in {iterations.total():,} "
            f"steps, which is wider than rtol = {rtol:g}; raise rtol or max_iterations, or try another method",
            solution,
        )
    return solution


def rounds(problem: Problem, method: Method | None = None, *, answer: Answer | None = None) -> Iterator[Round]:
    """Each round of the game for one answer, by default the likeliest, played by default by mirror ascent.

    Mirror ascent plays for ever: take as many rounds as you like. There are none if the answer's time is 0 or ∞.
    """
    method = MirrorAscent() if method is None else method
    _check(problem, method)
    claims = next(iter(_candidates(problem, method, answer)))
    if _evident(problem, claims) is not None:
        return iter(())
    game = Game(problem, claims, make_oracle(method.oracle, problem.setting))
    return _rounds(game, method, method.opening(problem, claims, None), Standing(claims))


def _check(problem: Problem, method: Method) -> None:
    if not isinstance(problem, Problem):
        raise InvalidInput(f"expected a Problem, not {type(problem).__name__}")
    if not isinstance(method, Method):
        raise InvalidInput(
            f"the method must be MirrorAscent(), Newton(), ConeProgram() or ClosedForm(), not {method!r}"
        )
    method.check(problem)


def _candidates(problem: Problem, method: Method, answer: Answer | None) -> Iterable[Claims]:
    setting = problem.setting
    if answer is not None:
        claims = setting.claims(answer)
        if all(claims.answer != correct.answer for correct in setting.candidates(problem.means)):
            raise InvalidInput(f"{answer!r} is not a correct answer at these means, so it has no characteristic time")
        return [claims]
    if isinstance(method, ClosedForm):
        return [EpsilonBest.naming(arm, setting.arms) for arm in undominated(problem).tolist()]
    return setting.candidates(problem.means)


def _evident(problem: Problem, claims: Claims) -> Standing | None:
    """The standing of an answer whose time is 0 because it has no pieces, or ∞ because the means lie in one."""
    setting = problem.setting
    if not setting.pieces.count(claims):
        why = "there is only one arm" if setting.size == 1 else "the answer has no alternative"
        return Standing(claims, upper=0.0, reason=f"{why}, so no sample is needed")
    piece = setting.pieces.containing(claims, problem.means)
    if piece is None or not setting.is_smooth(problem.means):
        return None
    edge = setting.describe(piece)
    if edge.kind == "polyhedron":
        why = f"the means lie on the boundary of {edge}"
    elif setting.pieces.theta == 1 and setting.pieces.margin == 0:
        why = f"arms {edge.arm!r} and {edge.rival!r} tie for the best mean and ε = 0"
    else:
        why = f"arm {edge.arm!r} lies exactly on the boundary between good and bad"
    return Standing(claims, lower=math.inf, reason=f"{why}, so no number of samples can settle the answer")


def _by_theorem_2(problem: Problem, claims: Claims) -> Standing:
    equilibrium = free_equilibrium(problem, claims)
    assert equilibrium is not None
    weights, mixture, lower, upper = equilibrium
    rivals = np.arange(len(weights) - 1)
    rivals[claims.good[0] :] += 1
    nature = Play(claims, lower, weights, problem.setting.pieces.pair(claims.good, rivals), mixture[rivals])
    return Standing(claims, lower, upper, weights, nature)


def _rounds(game: Game, method: Method, weights: Vector, standing: Standing) -> Iterator[Round]:
    """Play one answer's game, keeping `standing` up to date."""
    claims = game.claims
    for number, (step, upper) in enumerate(play(game, method, weights), start=1):
        if step.lower > standing.lower:
            standing.lower, standing.averaged = step.lower, step.averaged
            standing.play = Play(claims, step.lower, step.weights, step.replies.pieces, step.mixture)
        if upper < standing.upper:
            standing.upper, standing.weights = upper, step.weights
        yield Round(number, claims.answer, standing.lower, standing.upper, step, game.problem.setting)
    if standing.play is None and game.nature(weights).cheapest(claims).costs.min() == math.inf:
        standing.upper, standing.reason = 0.0, "no admissible model makes the answer wrong, so no sample is needed"


def _solution(
    problem: Problem,
    method: Method,
    best: Standing,
    standings: list[Standing],
    iterations: dict[str, int],
    answer_fixed: bool,
) -> Solution:
    lower = min(standing.lower for standing in standings)
    if lower > best.upper * (1 + 1e-6):
        raise SolverFailure(f"the bounds {lower:.10g} and {best.upper:.10g} contradict each other")
    return Solution(
        problem,
        best.claims.answer,
        lower=min(lower, best.upper),
        upper=best.upper,
        weights=None if best.weights is None else read_only(best.weights),
        method=method.name,
        iterations=iterations,
        reason=best.reason,
        answer_fixed=answer_fixed,
        plays={s.claims.answer: s.play for s in standings if s.play is not None and not s.averaged},
        equilibrium=best.play,
    )
