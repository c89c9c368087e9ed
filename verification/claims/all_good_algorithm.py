"""Al Marjani, Kocák & Garivier: Track-and-Stop."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

import spectral_bai as sb
from verification import thresholds
from verification.claims import cases, definition, spectral_algorithm
from verification.claims.claim import Comparison, claim

EXPERIMENT_1 = sb.examples.slides()
TRACK_AND_STOP = sb.TrackAndStop(stopping=thresholds.slides)


@claim("Slides, sampling rule", tolerance=0.05, by="simulation")
def shares_converge(rng: Generator, effort: int) -> Iterator[Comparison]:
    """N(t)/t tends to ω*, where that is unique: after 10⁶ samples it is near."""
    problem = sb.Problem([1.0, 0.7, 0.2], sb.AllGood(0.5))
    for _ in range(effort):
        tracked = spectral_algorithm.tracked_shares(problem, 10**6, rng)
        yield Comparison.of_vectors(cases.present(sb.solve(problem).weights), tracked, cases.describe(problem))


@claim("Slides, sampling rule")
def weights_are_not_unique(rng: Generator, effort: int) -> Iterator[Comparison]:
    """In Experiment 1 it is not: an even and a lopsided split among the good arms both achieve T* = 3200."""
    for weights in ([0.125, 0.125, 0.125, 0.125, 0.5], [0.47, 0.01, 0.01, 0.01, 0.5]):
        achieved = 1 / cases.by_cvxpy(EXPERIMENT_1, np.array(weights)).cost
        yield Comparison(sb.solve(EXPERIMENT_1, rtol=1e-7).characteristic_time, achieved, f"ω = {weights}")


@claim("Slides, stopping rule", tolerance=1e-5)
def likelihood_ratio(rng: Generator, effort: int) -> Iterator[Comparison]:
    """The generalised likelihood ratio is Z(t) = t/T(μ̂, N/t)."""
    for problem in cases.all_good(rng, 4 * effort):
        counts = rng.integers(1, 100, len(problem.means)).astype(np.float64)
        statistic = counts.sum() * sb.best_response(problem, counts / counts.sum()).cost
        yield Comparison(statistic, definition.value(problem, counts), f"{cases.describe(problem)}, N = {counts}")


@claim("Slides, stopping rule", "≥", by="simulation")
def approximate_threshold(rng: Generator, effort: int) -> Iterator[Comparison]:
    """β = log(1/δ) + (K/2) log log(t/δ) errs with probability at most δ: tried on Experiment 1."""
    runs = sb.simulate(EXPERIMENT_1, delta=0.1, runs=20 * effort, strategy=TRACK_AND_STOP, rng=rng)
    yield cases.wrong_answers(runs, 0.1, "Experiment 1")


@claim("Slides, lower bound", "≤", by="simulation")
def lower_bounds(rng: Generator, effort: int) -> Iterator[Comparison]:
    """Both lower bounds lie below E[τ]: tried on Track-and-Stop at δ = 0.1."""
    runs = sb.simulate(EXPERIMENT_1, delta=0.1, runs=10 * effort, strategy=sb.TrackAndStop(), rng=rng)
    for bound in (sb.samples_at_least(sb.solve(EXPERIMENT_1), 0.1), sb.moderate_confidence_bound(EXPERIMENT_1)):
        yield Comparison(bound, runs.mean, f"Experiment 1, {runs}")


def _rate(rng: Generator, effort: int) -> tuple[float, float, str]:
    """T*, and E[τ]/log(1/δ) at δ = 10⁻¹⁰⁰."""
    runs = sb.simulate(EXPERIMENT_1, delta=1e-100, runs=4 * effort, strategy=TRACK_AND_STOP, rng=rng)
    return sb.solve(EXPERIMENT_1).characteristic_time, runs.mean / math.log(1e100), f"Experiment 1, {runs}"


@claim("Slides, optimality", "≥", tolerance=0.25, by="simulation", wrong=True)
def rate_as_printed(rng: Generator, effort: int) -> Iterator[Comparison]:
    """As δ falls, E[τ]/log(1/δ) is at most 1/T*."""
    time, rate, case = _rate(rng, effort)
    yield Comparison(1 / time, rate, case)


@claim("Slides, optimality", tolerance=0.25, by="simulation")
def rate_corrected(rng: Generator, effort: int) -> Iterator[Comparison]:
    """It tends to T*: at δ = 10⁻¹⁰⁰ it is near."""
    yield Comparison(*_rate(rng, effort))
