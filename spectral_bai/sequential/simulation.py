"""Many independent runs of a strategy on a problem whose means are known."""

from collections.abc import Iterable
from functools import partial
from typing import Any, TypedDict, Unpack, overload

import numpy as np

from spectral_bai.arrays import Indices, read_only
from spectral_bai.errors import InvalidInput
from spectral_bai.model.numbers import count, fraction
from spectral_bai.model.problem import Problem
from spectral_bai.sequential.parallel import run_all
from spectral_bai.sequential.registry import DEFAULT_STRATEGY, as_strategy
from spectral_bai.sequential.runs import Runs, Scores
from spectral_bai.sequential.strategy import Strategy, batch_size_of
from spectral_bai.sequential.trial import Sampler, Trial

MAX_SAMPLES = 10_000_000
MAX_RUNS = 1_000_000


class Options(TypedDict, total=False):
    """What both modes of `simulate` take."""

    runs: int
    strategy: str | Strategy
    rng: Any
    sampler: Sampler | None
    batch_size: int | None
    jobs: int
    scheduler: str | None
    progress: bool


@overload
def simulate(problem: Problem, *, delta: float, max_samples: int | None = None, **options: Unpack[Options]) -> Runs: ...


@overload
def simulate(
    problem: Problem,
    *,
    delta: float,
    budget: int,
    checkpoints: int | Iterable[int] | None = None,
    **options: Unpack[Options],
) -> Scores: ...


def simulate(
    problem: Problem,
    *,
    delta: float,
    runs: int = 100,
    strategy: str | Strategy = DEFAULT_STRATEGY,
    rng: Any = None,
    sampler: Sampler | None = None,
    batch_size: int | None = None,
    max_samples: int | None = None,
    budget: int | None = None,
    checkpoints: int | Iterable[int] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = False,
) -> Runs | Scores:
    """Run `strategy` until it stops or has used `max_samples` (ten million by default), `runs` times over.

    Rewards are N(μ_a, σ_a²), or `sampler(arms, rng)` for an array of the arms' positions. With `batch_size`, runs take
    and test whole batches of that size, as an `Experiment` does. With `budget`, every run takes exactly that many
    samples, and its best guess is scored at `checkpoints`: a list of times, or how many to space evenly (50).

    `rng` is a seed or a NumPy generator, and the results depend on it alone: not on `jobs` (−1 for all cores), nor on
    `scheduler`, the address of a Dask cluster.
    """
    if not isinstance(problem, Problem):
        raise InvalidInput(f"simulate needs a Problem, not {type(problem).__name__}")
    if problem.estimated:
        raise InvalidInput("simulate needs the true means, but this problem's means are marked as estimates")
    if sampler is not None and not callable(sampler):
        raise InvalidInput(f"the sampler must be a function of (arms, rng), not {sampler!r}")
    trial = Trial(problem, as_strategy(strategy), fraction(delta, "delta"), sampler, batch_size_of(batch_size))
    trial.strategy.start(problem.setting, trial.delta)  # a refusal should not wait for the workers
    generators = _generators(rng, count(runs, "runs"))
    jobs = jobs if jobs == -1 else count(jobs, "jobs, unless it is -1,")

    if budget is None:
        if checkpoints is not None:
            raise InvalidInput("checkpoints need a budget")
        run = partial(trial.to_verdict, MAX_SAMPLES if max_samples is None else count(max_samples, "max_samples"))
        ends = run_all(run, generators, jobs=jobs, scheduler=scheduler, progress=progress)
        status, answers = zip(*(verdict for verdict, _ in ends), strict=True)
        samples = read_only(np.array([samples for _, samples in ends]))
        return Runs(problem, trial.strategy, trial.delta, samples, status, answers)

    if max_samples is not None:
        raise InvalidInput("give a budget, which every run spends in full, or max_samples, not both")
    times = _checkpoints(50 if checkpoints is None else checkpoints, count(budget, "the budget"))
    scored = run_all(partial(trial.on_budget, times), generators, jobs=jobs, scheduler=scheduler, progress=progress)
    scores = read_only(np.array(scored))
    return Scores(problem, trial.strategy, times, scores[:, :, 0], scores[:, :, 1])


def _generators(rng: Any, runs: int) -> list[np.random.Generator]:
    if runs > MAX_RUNS:
        raise InvalidInput(f"the limit is {MAX_RUNS:,} runs, not {runs:,}")
    try:
        return np.random.default_rng(rng).spawn(runs)
    except (TypeError, ValueError):
        raise InvalidInput(f"rng must be a seed of at least 0 or a NumPy generator, not {rng!r}") from None


def _checkpoints(checkpoints: int | Iterable[int], budget: int) -> Indices:
    if isinstance(checkpoints, Iterable):
        times = [count(time, "a checkpoint") for time in checkpoints]
    else:
        number = min(count(checkpoints, "checkpoints"), budget)
        times = [budget * place // number for place in range(1, number)]
    if max(times, default=0) > budget:
        raise InvalidInput(f"checkpoint {max(times):,} lies beyond the budget of {budget:,}")
    return read_only(np.unique([*times, budget]))
