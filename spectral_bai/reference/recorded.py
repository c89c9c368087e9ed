"""The reference vectors on recorded rewards: the tracking rule's state, and the stopping statistics."""

from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from spectral_bai.arrays import Vector
from spectral_bai.examples import PAPER_MEANS
from spectral_bai.model.problem import Problem
from spectral_bai.model.questions import AllGood, EpsilonBest
from spectral_bai.oracles.analytic import AnalyticOracle
from spectral_bai.oracles.response import best_response
from spectral_bai.reference.catalogue import Entry, draw, path, posed
from spectral_bai.reference.certifying import certify, certify_cost
from spectral_bai.reference.generation import assembled
from spectral_bai.reference.records import Labels
from spectral_bai.reference.vectors import Input, ReferenceVector
from spectral_bai.sequential.joint_test import MixtureJointTest
from spectral_bai.sequential.mixture import NormalMixture
from spectral_bai.sequential.optimal_shares import with_forced_exploration
from spectral_bai.sequential.pair_test import PairTest
from spectral_bai.solvers.solve import solve

DELTA, RHO = 0.1, 4.0


def recorded_vectors() -> Iterator[ReferenceVector]:
    """Each problem's means are the averages of its record, which has the given number of rewards for each arm."""
    best, good, ratio = EpsilonBest(0.3), AllGood(0.45), AllGood(0.4, multiplicative=True)
    four, noisy, wide = [0.9, 0.2, 0.55, 0.1], [1.1, -0.3, 0.9, -0.8], EpsilonBest(1)
    tracked = {
        "epsilon-best/recorded": (posed(four, best), [5, 3, 4, 2]),
        "epsilon-best/recorded-far-arm": (posed([1, 0.7, -3], best), [6, 5, 2]),
        "epsilon-best/recorded-unequal-noise": (posed(four, best, sigma=[1, 2, 0.5, 1]), [4, 5, 3, 2]),
        "epsilon-best/recorded-on-a-path": (posed(four, best, path(1, 1, 1), 0.7), [5, 2, 4, 3]),
        "all-good/recorded": (posed(four, good), [4, 3, 5, 2]),
        "all-good/recorded-multiplicative": (posed([2.0, 1.7, 0.6], ratio), [4, 5, 3]),
    }
    stopped = {
        "epsilon-best/recorded-runner-up": (posed([0.01, 0, 0], wide), [1, 30, 1]),
        "epsilon-best/recorded-runner-up-on-a-path": (posed([0.01, 0, 0], wide, path(1, 2), 2.05), [4, 4, 9]),
        "epsilon-best/recorded-no-alternative": (posed([0.65, 0, -0.65], wide, path(1, 1), 0.9), [1, 1, 1]),
        "epsilon-best/recorded-rough": (posed(noisy, best, path(1, 1, 1), 0.4), [9, 4, 7, 3]),
        "epsilon-best/recorded-paper": (posed(PAPER_MEANS, EpsilonBest(0.05), path(*[1] * 10), 0.06), [2, 5, 8, 3] * 3),
        "all-good/recorded-rough": (posed(noisy, good, path(1, 2, 1), 2.5), [8, 5, 9, 2]),
    }
    for name, (problem, counts) in (tracked | stopped).items():
        entry = Entry(name, "The means are averages of the recorded rewards.", problem)
        record = _record(entry, counts)
        yield _stopping(entry, record)
        if name in tracked:
            yield _tracking(entry, record)


def _record(entry: Entry, counts: Sequence[int]) -> Input:
    """Rewards in pairs either side of each mean, so that the averages are exact; each arm once, then shuffled."""
    random, first, rest = Random(entry.name), [], []
    for arm, mean, count in zip(entry.problem.arms, entry.problem.means.tolist(), counts, strict=False):
        noise = [side * step for step in draw(random, 0.05, 0.5, count // 2) for side in (1, -1)] + [0] * (count % 2)
        pulls = [(random.random(), str(arm), round(mean + step, 2)) for step in noise]
        first.append(pulls[0])
        rest.extend(pulls[1:])
    ordered = first + sorted(rest)
    return Input(pulls=[arm for _, arm, _ in ordered], rewards=[reward for _, _, reward in ordered])


def _running(problem: Problem, record: Input) -> Iterator[tuple[Vector, Vector]]:
    """The counts and averages after each pull, from the time that every arm has one."""
    counts, sums = np.zeros((2, len(problem.means)))
    for name, reward in zip(record.pulls or [], record.rewards or [], strict=True):
        counts[problem.setting.arms.position(name)] += 1
        sums[problem.setting.arms.position(name)] += reward
        if counts.all():
            yield counts.copy(), sums / counts


def _tracking(entry: Entry, record: Input) -> ReferenceVector:
    """Σ_s ω^{η_s}(μ̂(s)) − (N(t) − 1) over s = K, …, t, with η_s = 1/(2√(K² + s)) (Kocák & Garivier, Eq. (8))."""
    problem, size = entry.problem, len(entry.problem.means)
    states, owed = list(_running(problem, record)), np.zeros(size)
    for counts, means in states:
        weights = solve(Problem.from_estimates(problem.setting, means), rtol=1e-10).weights
        owed += with_forced_exploration(np.asarray(weights), counts.sum())
    deficits = owed - (states[-1][0] - 1)
    next_arm, certificate = problem.arms[int(deficits.argmax())], certify(solve(problem, rtol=1e-10))
    return assembled(
        entry, "tracking", "tracking", ["TrackingRule"], record, certificate, deficits=deficits, next_arm=next_arm
    )


def _stopping(entry: Entry, record: Input) -> ReferenceVector:
    """The sources' statistic (Kocák & Garivier, Eq. (9)), and the two proven tests of the answer that attains it."""
    problem, setting = entry.problem, entry.problem.setting
    *_, (counts, _) = _running(problem, record)
    candidates = list(setting.candidates(problem.means))
    statistics = [best_response(problem, counts, answer=claims.answer).cost for claims in candidates]
    claims = candidates[int(np.argmax(statistics))]
    mixture = NormalMixture.for_setting(setting, RHO)
    joint = MixtureJointTest(mixture, DELTA)
    nature = AnalyticOracle(setting).at(problem.means, joint.precisions(counts))
    cost, smooth_cost = float(nature.cheapest(claims).costs.min()), nature.nearest_smooth()[1]
    if isinstance(problem.question, EpsilonBest):
        pair = PairTest(setting.pieces, mixture, DELTA, setting.size - 1)
    else:
        pair = PairTest.of_all_pairs(setting.pieces, mixture, DELTA)
    claimed = np.concatenate([claims.good, claims.bad])
    margins = pair.at(counts, problem.means).of_claims(claimed, np.isin(claimed, claims.good))
    marks = {"ArgmaxAnswer": claims is not candidates[0], "SmoothCostKept": smooth_cost > 0.005 * cost}
    return assembled(
        entry,
        "stopping",
        "stopping",
        [flag for flag, applies in marks.items() if applies],
        record.model_copy(update={"delta": DELTA, "rho": RHO}),
        certify_cost(problem, counts, claims.answer),
        statistic=max(statistics),
        answer=Labels(setting).answer(claims.answer),
        joint_statistic=cost - smooth_cost,
        smooth_cost=smooth_cost,
        joint_threshold=joint.threshold(counts),
        pair_margin=min(float(table.min()) for _, table in margins),
    )
