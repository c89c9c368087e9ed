"""From a solver's result to a certificate. Nothing here is trusted: the bracket is whatever the checker proves."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal, localcontext
from typing import Any

import numpy as np

from spectral_bai.arrays import Answer, Indices, Vector
from spectral_bai.errors import InvalidInput, NotConverged
from spectral_bai.model.pieces import NONE, Claims
from spectral_bai.model.problem import Problem
from spectral_bai.oracles.analytic import AnalyticOracle
from spectral_bai.oracles.interface import Nature, Witness
from spectral_bai.reference import checker
from spectral_bai.reference.certificate import (
    Certificate,
    Claim,
    Dual,
    LearnerSide,
    Model,
    Move,
    NatureSide,
    Proof,
    require_checkable,
)
from spectral_bai.reference.nudge import nudges
from spectral_bai.reference.records import Labels, ProblemRecord, extended
from spectral_bai.solvers.solution import Play, Solution
from spectral_bai.solvers.solve import solve

NEGLIGIBLE = 1e-12
"""The share of a bound that may be given up for a shorter certificate, or for weights that are all positive."""


def require_certifiable(problem: Problem) -> None:
    """Refuse, before any solving, a problem with too many arms or pieces for a certificate."""
    setting = problem.setting
    pieces = setting.pieces.count(next(setting.candidates(problem.means)))
    require_checkable(arms=setting.size, arms_with_a_graph=0 if setting.graph is None else setting.size, pieces=pieces)


def certify(solution: Solution) -> Certificate:
    """A certificate of T*, or of one answer's T if the solution is for that answer alone.

    Its bracket holds for the problem as written in decimals, and is about as wide as the solution's.
    """
    if not isinstance(solution, Solution):
        raise InvalidInput(f"certify takes the result of solve, not {type(solution).__name__}")
    writer = _Writer(solution.problem)
    fixed = writer.labels.answer(solution.answer) if solution.answer_fixed else None
    if solution.answer_fixed:
        contenders, correct = [solution.answer], True
    else:
        # Rounding can put an answer on either side of correct, so the checker's lists count, not the solver's.
        with localcontext(checker.EXACT):
            candidates = [writer.labels.meaning(answer) for answer in writer.game.candidates()]
            contenders = [writer.labels.meaning(answer) for answer in writer.game.contenders()]
        if candidates and solution.answer not in candidates:
            solution = min((_solved_for(solution, answer) for answer in contenders), key=lambda other: other.upper)
        correct = solution.answer in candidates
    plays = []
    for answer in contenders:
        plays.append(play := _shortest_play(solution, answer))
        writer.reserve(len(play.pieces))
    learner = None
    if correct and solution.upper < math.inf:
        weights = np.ones(len(writer.labels.arms)) if solution.weights is None else solution.weights
        claims = solution.problem.setting.claims(solution.answer)
        learner = writer.learner(claims, np.maximum(weights, NEGLIGIBLE / len(weights)))
    nature = [writer.nature(play.claims, play.weights, play.pieces, play.mixture) for play in plays]
    return writer.certificate(
        Claim(quantity="characteristic_time", lower=0, upper="inf", answer=fixed), learner, nature
    )


def certify_cost(problem: Problem, weights: Vector, answer: Hashable, against: int | None = None) -> Certificate:
    """A certificate of the best response's cost at positive weights; within one piece, if its id is given."""
    writer = _Writer(problem)
    claims = problem.setting.claims(answer)
    only = None if against is None else np.array([against])
    nature = writer.facing(weights)
    replies = nature.cheapest(claims) if only is None else nature.respond(only)
    cheapest = replies.pieces[np.argsort(replies.costs)[:1]]
    piece = None if against is None else writer.labels.piece(against)
    return writer.certificate(
        Claim(quantity="cost", lower=0, upper="inf", against=piece),
        writer.learner(claims, weights, only),
        [writer.nature(claims, weights, cheapest, np.ones(len(cheapest)))],
    )


def _solved_for(solution: Solution, answer: Answer) -> Solution:
    """The solution for one answer, as fine as the one given."""
    problem, setting = solution.problem, solution.problem.setting
    if len(bad := setting.claims(answer).bad):
        # An arm that is bad only in exact arithmetic is moved to where floating point agrees.
        means = problem.means.copy()
        means[bad[setting.pieces.good_arms(means)[bad]]] -= setting.pieces.sign * 1e-14 * abs(means).max()
        problem = Problem.from_estimates(setting, means)
    gap = 1 - solution.lower / solution.upper if 0 < solution.upper < math.inf else 0.0
    try:
        result = solve(problem, answer=answer, rtol=min(max(gap, 1e-10), 1e-6))
    except NotConverged as open_gap:
        result = open_gap.partial
    return replace(result, problem=solution.problem)


def _shortest_play(solution: Solution, answer: Answer) -> Play:
    """Nature's side for one answer, with no more pieces than the solution's lower bound needs."""
    setting, means = solution.problem.setting, solution.problem.means
    claims, even = setting.claims(answer), np.ones(len(means))
    if solution.lower == 0:
        return Play(claims, 0.0, even, NONE, np.empty(0))
    if (edge := setting.pieces.containing(claims, means)) is not None and setting.is_smooth(means):
        return Play(claims, math.inf, even, np.array([edge]), np.ones(1))
    play = solution.plays.get(answer) or _solved_for(solution, answer).plays.get(answer)
    if play is None:  # the means are so near a piece that the solver calls the time infinite
        replies = AnalyticOracle(setting).at(means, even).cheapest(claims)
        return Play(claims, math.inf, even, replies.pieces[np.argsort(replies.costs)[:1]], np.ones(1))
    # A share s of a mixture proves s times its bound.
    spare = min(max(1 - solution.lower / play.lower, NEGLIGIBLE), 0.99)
    order = np.argsort(play.mixture)
    kept = np.sort(order[np.cumsum(play.mixture[order]) > spare * play.mixture.sum()])
    return play._replace(pieces=play.pieces[kept], mixture=play.mixture[kept])


def _responses(nature: Nature, pieces: Indices) -> Iterator[tuple[int, float, Witness]]:
    if len(pieces):
        replies = nature.respond(pieces)
        yield from zip(pieces.tolist(), replies.costs.tolist(), map(replies.witness, range(len(pieces))), strict=True)


class _Writer:
    """Writes down each player's side for one problem."""

    def __init__(self, problem: Problem) -> None:
        require_certifiable(problem)
        self.setting, self.means = problem.setting, problem.means
        self.labels, self.record = Labels(problem.setting), ProblemRecord.of(problem)
        self.oracle = AnalyticOracle(problem.setting)
        self.numbers = 0
        with localcontext(checker.EXACT):
            self.game = checker.Game(checker.parse(self.record.to_json()))

    def reserve(self, entries: int, numbers_each: int | None = None) -> None:
        """Count entries against the limit before the work of writing them."""
        self.numbers += entries * (numbers_each or (3 if self.setting.graph is None else self.setting.size))
        require_checkable(stored_numbers=self.numbers)

    def facing(self, weights: Vector) -> Nature:
        return self.oracle.at(self.means, weights / self.setting.variances)

    def learner(self, claims: Claims, weights: Vector, only: Indices | None = None) -> LearnerSide:
        catalogue, nature = self.setting.pieces, self.facing(weights)
        require_checkable(pieces=catalogue.count(claims))
        if only is not None:
            pieces = only
        elif self.setting.graph is None:
            pieces = np.concatenate([catalogue.level(claims.bad), claims.polyhedra])
        else:
            pieces = catalogue.refuting(claims)
            least = nature.cheapest(claims).costs.min() if len(pieces) else math.inf
            pieces = pieces[~(self._graph_free_costs(pieces, weights) >= least)]
        self.reserve(len(pieces))
        duals = [self._dual(piece, witness) for piece, _, witness in _responses(nature, pieces)]
        return LearnerSide(answer=self.labels.answer(claims.answer), weights=weights.tolist(), duals=duals)

    def nature(self, claims: Claims, weights: Vector, pieces: Indices, mixture: Vector) -> NatureSide:
        moves, responses = [], _responses(self.facing(weights), pieces)
        for probability, (piece, cost, witness) in zip(mixture.tolist(), responses, strict=True):
            if cost < math.inf and (model := self._inside(piece, witness)) is not None:
                moves.append(Move(piece=self.labels.piece(piece), probability=probability, alternative=model))
        return NatureSide(answer=self.labels.answer(claims.answer), mixture=moves)

    def certificate(self, claim: Claim, learner: LearnerSide | None, nature: list[NatureSide]) -> Certificate:
        certificate = Proof(claim=claim, learner=learner, nature=nature).about(self.record)
        lower, upper = checker.proven_bracket(checker.parse(certificate.to_json()))
        # A float gives back any decimal of 15 digits, so these bounds stay on the safe side when written.
        claim.lower = extended(float(Context(prec=15, rounding=ROUND_FLOOR, Emin=-290, Emax=300).plus(lower)))
        claim.upper = extended(float(Context(prec=15, rounding=ROUND_CEILING, Emin=-290, Emax=300).plus(upper)))
        return certificate

    def _graph_free_costs(self, pieces: Indices, weights: Vector) -> Vector:
        """What the checker takes for a piece without a dual; NaN for a piece that needs one."""
        catalogue, spreads = self.setting.pieces, self.setting.variances / weights
        arms, rivals = catalogue.arms_of(pieces)
        pairs = (arms != rivals) & (arms < catalogue.size)
        arms, rivals, costs = arms[pairs], rivals[pairs], np.full(len(pieces), math.nan)
        gaps = np.maximum(catalogue.pair_gaps(self.means, arms, rivals), 0.0)
        costs[pairs] = gaps * gaps / (2 * (spreads[arms] + catalogue.theta**2 * spreads[rivals]))
        return costs

    def _dual(self, piece: int, witness: Witness) -> Dual:
        active = np.flatnonzero(witness.nu > 0)
        self.reserve(len(active), 1)
        nu = dict(zip(self.labels.rows(piece, active.tolist()), witness.nu[active].tolist(), strict=True))
        if witness.gamma == 0:
            return Dual(piece=self.labels.piece(piece), nu=nu)
        return Dual(piece=self.labels.piece(piece), nu=nu, gamma=witness.gamma, v=witness.alternative.tolist())

    def _inside(self, piece: int, witness: Witness) -> Model | None:
        """The response, nudged until it passes the exact test; None if it never does."""
        alternative = witness.alternative
        if witness.gamma == 0 and self.setting.graph is not None:
            # Only the arms of active rows move; elsewhere the eigenvectors have left rounding noise.
            rows = self.setting.pieces.polyhedron(piece).rows
            alternative = np.where(rows[witness.nu > 0].any(axis=0), alternative, self.means)
        record = self.labels.piece(piece)
        with localcontext(checker.EXACT):
            if np.allclose(alternative, self.means, rtol=1e-14, atol=0) and self.game.contains(record, {}):
                return {}
            for model in nudges(self.setting, piece, alternative):
                places = np.flatnonzero(model != self.means).tolist()
                moved: dict[str, Any] = {self.labels.arms[place]: float(model[place]) for place in places}
                if self.game.contains(record, {arm: Decimal(repr(value)) for arm, value in moved.items()}):
                    return moved if 2 * len(moved) <= len(model) else model.tolist()
        return None
