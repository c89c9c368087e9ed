"""The two sources' questions, and what any question must supply."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np

from spectral_bai.arrays import Answer, Mask, Vector
from spectral_bai.errors import InvalidInput
from spectral_bai.model.arms import Arms
from spectral_bai.model.numbers import fraction, non_negative
from spectral_bai.model.pieces import Claims, Pieces


class Question(ABC):
    """A question lists its pieces, says what each answer claims, and knows which answers are correct."""

    @abstractmethod
    def pieces(self, arms: Arms) -> Pieces:
        """The catalogue of pieces on these arms."""

    @abstractmethod
    def claims(self, answer: Answer, arms: Arms, pieces: Pieces) -> Claims:
        """What `answer` asserts."""

    @abstractmethod
    def candidates(self, means: Vector, arms: Arms, pieces: Pieces) -> Iterator[Claims]:
        """The answers that are correct at `means`, the likeliest to be easiest first."""

    def check_means(self, means: Vector, arms: Arms, *, estimated: bool) -> None:  # noqa: B027
        """Refuse means for which the question has no meaning."""


@dataclass(frozen=True)
class EpsilonBest(Question):
    """Find one arm with μ_a ≥ max μ − ε (Kocák & Garivier); with `minimize`, one with μ_a ≤ min μ + ε."""

    epsilon: float
    _: KW_ONLY
    minimize: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "epsilon", non_negative(self.epsilon, "epsilon"))

    def pieces(self, arms: Arms) -> Pieces:
        return Pieces(len(arms), 1.0, self.epsilon, -1.0 if self.minimize else 1.0)

    def claims(self, answer: Answer, arms: Arms, pieces: Pieces) -> Claims:
        return self.naming(arms.position(answer), arms)

    def candidates(self, means: Vector, arms: Arms, pieces: Pieces) -> Iterator[Claims]:
        yield self.naming(pieces.best_arm(means), arms)  # before sorting: many callers want no other
        good = np.flatnonzero(pieces.good_arms(means))
        for arm in good[np.argsort(-pieces.sign * means[good], kind="stable")][1:]:
            yield self.naming(int(arm), arms)

    @staticmethod
    def naming(arm: int, arms: Arms) -> Claims:
        """The answer that names the arm at this position."""
        return Claims(arms.names[arm], good=np.array([arm]))


@dataclass(frozen=True)
class AllGood(Question):
    """Find every arm with μ_a ≥ max μ − ε, or μ_a ≥ (1 − ε) max μ if `multiplicative` (Al Marjani, Kocák & Garivier).

    With `minimize`, good means μ_a ≤ min μ + ε, or μ_a ≤ (1 + ε) min μ. A multiplicative ε needs a positive best mean.
    """

    epsilon: float
    _: KW_ONLY
    multiplicative: bool = False
    minimize: bool = False

    def __post_init__(self) -> None:
        check, what = (fraction, "a multiplicative epsilon") if self.multiplicative else (non_negative, "epsilon")
        object.__setattr__(self, "epsilon", check(self.epsilon, what))

    def pieces(self, arms: Arms) -> Pieces:
        sign = -1.0 if self.minimize else 1.0
        if self.multiplicative:
            return Pieces(len(arms), 1 - sign * self.epsilon, 0.0, sign)
        return Pieces(len(arms), 1.0, self.epsilon, sign)

    def claims(self, answer: Answer, arms: Arms, pieces: Pieces) -> Claims:
        if isinstance(answer, str) or not isinstance(answer, Iterable):
            raise InvalidInput(f"an all-good answer is a set of arms, not {answer!r}")
        good = np.zeros(len(arms), dtype=np.bool_)
        good[[arms.position(name) for name in answer]] = True
        if not good.any():
            raise InvalidInput("an all-good answer holds at least the best arm, so it cannot be empty")
        return self.naming(good, arms)

    def candidates(self, means: Vector, arms: Arms, pieces: Pieces) -> Iterator[Claims]:
        yield self.naming(pieces.good_arms(means), arms)

    @staticmethod
    def naming(good: Mask, arms: Arms) -> Claims:
        """The answer that calls exactly these arms good."""
        chosen = np.flatnonzero(good)
        return Claims(frozenset(arms.names[arm] for arm in chosen.tolist()), chosen, np.flatnonzero(~good))

    def check_means(self, means: Vector, arms: Arms, *, estimated: bool) -> None:
        if not self.multiplicative:
            return
        # Below zero the good set can be empty, which no piece describes.
        if means.min() < 0 and not estimated:
            raise InvalidInput(
                f"a multiplicative epsilon needs means that are not negative, but arm "
                f"{arms.names[int(means.argmin())]!r} has {means.min():g}; use an additive epsilon"
            )
        best = means.min() if self.minimize else means.max()
        if best <= 0:
            raise InvalidInput(f"a multiplicative epsilon needs a positive best mean, but the best is {best:g}")
