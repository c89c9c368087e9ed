"""Computing the reference vectors, and writing them out with their schemas."""

import math
from collections.abc import Iterable, Iterator
from random import Random
from typing import Any, Literal

import numpy as np

from spectral_bai.arrays import Answer, Vector
from spectral_bai.errors import SolverFailure
from spectral_bai.model.problem import Problem
from spectral_bai.oracles.analytic import AnalyticOracle
from spectral_bai.oracles.response import best_response
from spectral_bai.reference import flags
from spectral_bai.reference.catalogue import Entry, draw, entries
from spectral_bai.reference.certificate import Certificate, Proof
from spectral_bai.reference.certifying import certify, certify_cost
from spectral_bai.reference.records import Labels
from spectral_bai.reference.vectors import Input, Output, ReferenceVector, Task
from spectral_bai.solvers.solve import solve
from spectral_bai.storage import plain

WIDEST_BRACKET = 1e-8
TOLERANCES: dict[Task, float] = {
    "characteristic-time": 1e-6,
    "best-response": 1e-6,
    "mirror-ascent": 1e-4,
    "tracking": 1e-3,
    "stopping": 1e-6,
}
STEPS, HORIZON = 5, 20


def static_vectors() -> Iterator[ReferenceVector]:
    """The vectors of T*, best responses and mirror ascent."""
    for entry in entries():
        yield _time(entry)
        problem = entry.problem
        claims = (
            problem.setting.claims(entry.answer) if entry.answer else next(problem.setting.candidates(problem.means))
        )
        if problem.setting.pieces.containing(claims, problem.means) is None:
            yield from _responses(entry, claims.answer)
            yield from _ascent(entry, claims.answer, "decreasing" if len(entry.name) % 2 else "constant")


def assembled(
    entry: Entry, case: str, task: Task, marks: Iterable[str], given: Input, certificate: Certificate, **expected: Any
) -> ReferenceVector:
    """A vector, provided that its certificate is narrow."""
    if certificate.width > WIDEST_BRACKET:
        raise SolverFailure(f"{entry.name}/{case} is certified only to {certificate.width:.1e}")
    return ReferenceVector(
        id=f"{entry.name}/{case}",
        comment=entry.comment,
        task=task,
        flags=sorted(set(marks)),
        problem=certificate.problem,
        input=given,
        expected=Output(**{name: _rounded(plain(value)) for name, value in expected.items()}),
        rtol=TOLERANCES[task],
        proof=Proof(claim=certificate.claim, learner=certificate.learner, nature=certificate.nature),
    )


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.12g}") if isinstance(value, float) else value


def _time(entry: Entry) -> ReferenceVector:
    solution = solve(entry.problem, rtol=1e-10)
    return assembled(
        entry,
        "time",
        "characteristic-time",
        [*entry.flags, *flags.of_time(solution)],
        Input(),
        certify(solution),
        characteristic_time=solution.upper,
        answer=Labels(entry.problem.setting).answer(solution.answer),
        weights=solution.weights,
    )


def _responses(entry: Entry, answer: Answer) -> Iterator[ReferenceVector]:
    """The cheapest response of all, and the responses within the answer's first and last pieces and its first level."""
    problem, setting, labels = entry.problem, entry.problem.setting, Labels(entry.problem.setting)
    weights = np.array(draw(Random(entry.name), 0.2, 1.0, setting.size))
    pieces = setting.pieces.refuting(setting.claims(answer)).tolist()
    levels = [piece for piece in pieces if setting.describe(piece).kind == "level"]
    for piece in [None, *dict.fromkeys([*(levels or pieces)[:1], *pieces[-1:]])]:
        against = None if piece is None else setting.describe(piece)
        reply = best_response(problem, weights, answer=answer, against=against)
        record = None if piece is None else labels.piece(piece)
        yield assembled(
            entry,
            "response" if record is None else "-".join(map(str, record)),
            "best-response",
            [] if against is None else flags.of_response(problem, weights, answer, against, reply),
            Input(answer=labels.answer(answer), weights=weights.tolist(), against=record),
            certify_cost(problem, weights, answer, piece),
            cost=reply.cost,
            alternative=reply.alternative,
        )


def _ascent(entry: Entry, answer: Answer, schedule: Literal["constant", "decreasing"]) -> Iterator[ReferenceVector]:
    """Theorem 8 of Kocák & Garivier, or the slides' decreasing step. No vector if nature's choice is ever in doubt."""
    problem, catalogue = entry.problem, entry.problem.setting.pieces
    lipschitz = float(f"{catalogue.lipschitz(problem.means) / problem.setting.variances.min():.6g}")
    weights, iterates = np.full(catalogue.size, 1 / catalogue.size), []
    for step in range(1, STEPS + 1):
        if not _has_one_best_response(problem, weights, answer):
            return
        size = math.sqrt(2 * math.log(catalogue.size) / (HORIZON if schedule == "constant" else step)) / lipschitz
        weights = weights * np.exp(size * np.asarray(best_response(problem, weights, answer=answer).supergradient))
        iterates.append(weights := weights / weights.sum())
    if abs(np.array(iterates) - 1 / catalogue.size).max() < 50 * TOLERANCES["mirror-ascent"]:
        return  # standing still would nearly pass
    given = Input(answer=Labels(problem.setting).answer(answer), schedule=schedule, lipschitz=lipschitz, steps=STEPS)
    given.horizon = HORIZON if schedule == "constant" else None
    certificate = certify_cost(problem, weights, answer)
    cost = best_response(problem, weights, answer=answer).cost
    yield assembled(
        entry, schedule, "mirror-ascent", ["MirrorUpdate"], given, certificate, iterates=iterates, cost=cost
    )


def _has_one_best_response(problem: Problem, weights: Vector, answer: Answer) -> bool:
    setting = problem.setting
    nature = AnalyticOracle(setting).at(problem.means, weights / setting.variances)
    costs = np.sort(np.append(nature.respond(setting.pieces.refuting(setting.claims(answer))).costs, math.inf))
    return bool(costs[0] * 1.002 < costs[1])
