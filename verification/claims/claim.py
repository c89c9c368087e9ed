"""A claim, the comparisons that test it, and the verdict that they lead to."""

import math
import time
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from spectral_bai.arrays import Vector

Relation: TypeAlias = Literal["=", "≤", "≥"]
Route: TypeAlias = Literal["cvxpy", "simulation", "hand"]
Verdict: TypeAlias = Literal["holds", "fails", "error"]


class Comparison(NamedTuple):
    """What a formula gives and what an independent route gives, on the instance that `case` describes."""

    analytic: float
    numeric: float
    case: str
    unit: float = 0.0
    """The difference is relative to the larger value, or to this if it is larger still."""

    @classmethod
    def of_vectors(cls, analytic: Vector, numeric: Vector, case: str) -> "Comparison":
        """The entry where two vectors differ most, relative to the largest entry."""
        at = int(abs(analytic - numeric).argmax())
        return cls(analytic[at], numeric[at], f"entry {at} of {case}", max(abs(analytic).max(), abs(numeric).max()))

    def difference(self, relation: Relation) -> float:
        """By how much `analytic relation numeric` is violated: at most 0 where it is true, and NaN without a value."""
        analytic, numeric = float(self.analytic), float(self.numeric)
        if math.isnan(analytic) or math.isnan(numeric):
            return math.nan
        if analytic == numeric:
            return 0.0
        size = max(abs(analytic), abs(numeric), self.unit)
        excess = math.copysign(1.0, analytic - numeric) if size == math.inf else (analytic - numeric) / size
        return {"=": abs(excess), "≤": excess, "≥": -excess}[relation]


Test: TypeAlias = Callable[[np.random.Generator, int], Iterable[Comparison]]
"""Given a generator and an effort, which multiplies the number of random cases, the comparisons."""


@dataclass(frozen=True)
class Finding:
    """How a claim fared. The values are those of the comparison that came closest to a surprise."""

    id: str
    source: str
    statement: str
    expected: Verdict
    verdict: Verdict
    analytic: float
    relation: Relation
    numeric: float
    by: Route
    difference: float
    tolerance: float
    cases: int
    case: str
    seconds: float

    @property
    def surprise(self) -> bool:
        return self.verdict != self.expected


@dataclass(frozen=True)
class Claim:
    """A statement that should hold in every comparison or, if it is `wrong`, fail in every one."""

    id: str
    source: str
    statement: str
    test: Test
    relation: Relation = "="
    tolerance: float = 1e-6
    by: Route = "cvxpy"
    wrong: bool = False

    def examine(self, seed: int = 0, effort: int = 1) -> Finding:
        """Run the comparisons, on random numbers that do not depend on which other claims run."""
        start, rng = time.process_time(), np.random.default_rng([seed, zlib.crc32(self.id.encode())])
        try:
            comparisons = list(self.test(rng, effort)) or [Comparison(math.nan, math.nan, "nothing was compared")]
        except Exception as error:  # a crash is a finding, and must not hide those that follow
            comparisons = [Comparison(math.nan, math.nan, f"{type(error).__name__}: {error}")]
        differences = np.array([comparison.difference(self.relation) for comparison in comparisons])
        at = int(differences.argmin() if self.wrong else differences.argmax())  # either picks a NaN first
        closest, difference = comparisons[at], float(differences[at])
        return Finding(
            id=self.id,
            source=self.source,
            statement=self.statement,
            expected="fails" if self.wrong else "holds",
            verdict="error" if math.isnan(difference) else "holds" if difference <= self.tolerance else "fails",
            analytic=float(closest.analytic),
            relation=self.relation,
            numeric=float(closest.numeric),
            by=self.by,
            difference=difference,
            tolerance=self.tolerance,
            cases=len(comparisons),
            case=closest.case,
            seconds=time.process_time() - start,
        )


def claim(
    source: str, relation: Relation = "=", *, tolerance: float = 1e-6, by: Route = "cvxpy", wrong: bool = False
) -> Callable[[Test], Claim]:
    """Make a claim of a test. Its name is the id, and the first line of its docstring is the statement."""

    def decorate(test: Test) -> Claim:
        statement = (test.__doc__ or "").partition("\n")[0]
        return Claim(test.__name__.replace("_", "-"), source, statement, test, relation, tolerance, by, wrong)

    return decorate
