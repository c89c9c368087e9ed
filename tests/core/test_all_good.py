"""T* for all ε-good arms and for custom questions, and the lower bounds on samples."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spectral_bai as sb
from verification.benchmarks.real_data import real_problem
from verification.instances import random_problem, top_m, with_bound

METHODS = [None, sb.Newton(), sb.ConeProgram(), sb.MirrorAscent()]
EXPERIMENT = [1, 1, 1, 1, 0.05]


def relative(epsilon):
    return sb.AllGood(epsilon, multiplicative=True)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("means", "question", "time"),
    [  # from the definition as one convex program, or by hand; see docs/errata.md
        ([1, 0.99, 0.03, 0.01, 0], sb.AllGood(2), 19.114602),
        ([1, 0.95], relative(0.5), 22.368421),
        (EXPERIMENT, sb.AllGood(0.9), 3200),
        ([1] * 9 + [0.05], sb.AllGood(0.9), 3200),
        (EXPERIMENT, relative(0.9), 968),
        ([1, 0], sb.AllGood(0), 8),
        ([0, 0], sb.AllGood(0.5), 32),
    ],
)
def test_known_values(method, means, question, time):
    problem = sb.Problem(means, question)
    if isinstance(method, sb.MirrorAscent) and question.epsilon == 2:
        # Nature is nearly indifferent between pairings here, so first-order steps crawl: only the bracket holds.
        solution = sb.solve(problem, method=method, rtol=2e-4)
        assert solution.lower <= time <= solution.upper
        return
    solution = sb.solve(problem, method=method, rtol=5e-7)
    assert solution.characteristic_time == pytest.approx(time, rel=1e-6)
    assert 1 / sb.best_response(problem, solution.weights, oracle="cvxpy").cost == pytest.approx(time, rel=2e-6)


@pytest.mark.parametrize(("arms", "time"), [(50, 3200), (325, 3200), (1000, 5888.172)])
def test_experiment_2(arms, time):
    solution = sb.solve(sb.examples.slides(arms), rtol=5e-7)
    assert solution.characteristic_time == pytest.approx(time, rel=1e-6)
    assert solution.answer == frozenset(range(arms - 1))
    assert list(solution.hardest(1)) == [sb.Piece("level", arms - 1)]
    assert list(solution.heaviest(1)) == [arms - 1]


def test_mirror_ascent_on_cvxpy_agrees_on_a_graph():
    problem = with_bound([1, 0.7, 0.2], relative(0.5), sb.graphs.path(3), 1.05)
    by_cvxpy = sb.solve(problem, method=sb.MirrorAscent(oracle="cvxpy"), rtol=1e-4)
    assert by_cvxpy.characteristic_time == pytest.approx(sb.solve(problem).characteristic_time, rel=1e-4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("edge", "question"), [(0.3, sb.AllGood(0.7)), (0.1, sb.AllGood(0.9)), (0.3, relative(0.7)), (1, sb.AllGood(0))]
)
def test_an_arm_on_the_boundary_is_named(method, edge, question):
    solution = sb.solve(sb.Problem({"top": 1, "edge": edge, "low": 0.01}, question), method=method)
    assert (solution.lower, solution.weights) == (math.inf, None)
    assert "'edge'" in solution.reason


@pytest.mark.parametrize("side", [-1, 1])
def test_an_arm_near_the_boundary_costs_eight_over_its_distance_squared(side):
    problem = sb.Problem([1, 0.3 + side * 1e-6], sb.AllGood(0.7))
    assert sb.solve(problem).characteristic_time == pytest.approx(8e12, rel=2e-6)


@given(st.integers(0, 10**6), st.sampled_from(["additive", "multiplicative"]))
def test_a_graph_never_adds_to_the_time(seed, question):
    problem = random_problem(np.random.default_rng(seed), question)
    solution, free = sb.solve(problem), sb.solve(sb.Problem(problem.means, problem.question, sigma=problem.sigma))
    assert solution.lower <= free.upper
    assert sb.cross_check(solution, limit=3).agrees or problem.smoothness == 0


@pytest.mark.parametrize("question", [sb.AllGood(0.6131), relative(0.4131)])
def test_generated_pairs_miss_none(question):
    """Six hundred arms are too many for the solver's table of pairs; this test builds it all the same."""
    means = np.random.default_rng(1).random(600)
    solution = sb.solve(sb.Problem(means, question))
    theta, margin = (1 - question.epsilon, 0) if question.multiplicative else (1, question.epsilon)
    good, weights = np.array(sorted(solution.answer))[:, None], solution.weights
    costs = (means[good] - theta * means + margin) ** 2 / (2 / weights[good] + 2 * theta**2 / weights)
    assert costs[good != np.arange(600)].min() * solution.upper >= 1 - 1e-9


@pytest.mark.parametrize(
    ("folder", "question", "size"),
    [
        ("pkis2_acvrl1_189", relative(0.8), 34),
        ("newyorker_651", relative(0.1), 46),
        ("newyorker_651", relative(0.2), 748),
        ("newyorker_651", sb.AllGood(0.2), 73),
        ("newyorker_651", sb.AllGood(0.4), 1479),
    ],
)
def test_the_published_good_sets(shared, folder, question, size):
    assert len(sb.solve(real_problem(shared / "data" / folder, question)).answer) == size


@pytest.mark.parametrize("method", [*METHODS, sb.MirrorAscent(oracle="cvxpy")])
def test_thresholding_matches_its_closed_form(method):
    means, sigma, unit = np.array([0.9, 0.2, 0.6]), np.array([1, 2, 0.5]), np.eye(3)
    signs = {above: [1 if arm in above else -1 for arm in range(3)] for above in [(0,), (0, 2), (0, 1, 2)]}
    question = sb.Custom({key: [(-s * unit[a], -s * 0.5) for a, s in enumerate(side)] for key, side in signs.items()})
    solution = sb.solve(sb.Problem(means, question, sigma=sigma), method=method)
    assert solution.answer == (0, 2)
    assert solution.characteristic_time == pytest.approx((2 * sigma**2 / (means - 0.5) ** 2).sum(), rel=1e-6)


@pytest.mark.parametrize("method", [*METHODS, sb.MirrorAscent(oracle="cvxpy")])
@pytest.mark.parametrize("slack", [1.05, np.inf])
def test_top_one_is_the_best_arm(method, slack):
    top, best = (with_bound([0.2, 1, 0.6], q, sb.graphs.path(3), slack) for q in (top_m(3, 1), sb.EpsilonBest(0)))
    solution = sb.solve(top, method=method, rtol=1e-5)
    assert solution.answer == frozenset({1})
    assert solution.characteristic_time == pytest.approx(sb.solve(best).characteristic_time, rel=1e-5)


def test_top_two_of_two_tied_pairs_by_hand():
    """By symmetry the weights are equal, and a swap across the gap of 1 then costs 1/16."""
    assert sb.solve(sb.Problem([1, 1, 0, 0], top_m(4, 2))).characteristic_time == pytest.approx(16, rel=1e-6)


@pytest.mark.parametrize(("arms", "bound"), [(5, 2.08), (10, 0.412), (50, 0.0139)])
def test_the_bounds_on_samples_in_experiment_2(arms, bound):
    problem = sb.examples.slides(arms)
    assert sb.moderate_confidence_bound(problem) == pytest.approx(bound, rel=5e-3)
    assert sb.samples_at_least(sb.solve(problem), 0.1) == pytest.approx(4566.8, rel=1e-5)


def test_the_bounds_on_samples_are_refused_where_unproven():
    with pytest.raises(sb.NotApplicable, match="only a rate"):
        sb.samples_at_least(sb.solve(sb.examples.paper()), 0.1)
    with pytest.raises(sb.NotApplicable, match="additive"):
        sb.moderate_confidence_bound(sb.Problem(EXPERIMENT, relative(0.9)))
