"""Grading another implementation's results, and naming the mistakes that would explain its failures."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from spectral_bai.errors import InvalidInput
from spectral_bai.model.numbers import fraction
from spectral_bai.reference.flags import FLAGS, HIDES
from spectral_bai.reference.grading import faults
from spectral_bai.reference.results import Results, Subset, features
from spectral_bai.reference.vectors import ReferenceVector, load_vectors
from spectral_bai.storage import PathLike, read_model

MISSING = "no result is given, and no declared subset leaves this vector out"


class Failure(NamedTuple):
    """A vector that was failed, and how."""

    id: str
    faults: list[str]
    flags: list[str]


class Mistake(NamedTuple):
    """A flag whose vectors nearly all failed."""

    flag: str
    failed: int
    flagged: int
    note: str


@dataclass(frozen=True)
class Report:
    """How an implementation did. It is true only if every vector that counts was passed."""

    graded: int
    left_out: int
    """The vectors that the declared subset leaves out, and that have no result."""
    failures: list[Failure]
    likely_mistakes: list[Mistake]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    @property
    def summary(self) -> str:
        missing = sum(failure.faults == [MISSING] for failure in self.failures)
        counts = f"{self.graded - len(self.failures)} of {self.graded} vectors passed"
        counts += f"; {missing} have no result" if missing else ""
        return counts + (f"; the declared subset leaves out {self.left_out} more." if self.left_out else ".")

    def __str__(self) -> str:
        mistakes = [
            f"Likely mistake: {m.flag} ({m.failed} of {m.flagged} fail). {m.note}" for m in self.likely_mistakes
        ]
        return "\n".join([self.summary, *mistakes])


def compare(results: PathLike, *, rtol: float | None = None) -> Report:
    """Grade a results file. `rtol` replaces each vector's tolerance where it is wider."""
    given = read_model(results, Results, "a results file")
    widest = 0.0 if rtol is None else fraction(rtol, "rtol")
    vectors, subset = load_vectors(), given.subset or Subset()
    _require_known_once([result.id for result in given.results], vectors, "the results")
    _require_known_once(subset.ids or [], vectors, "the subset")
    by_id = {result.id: result for result in given.results}
    graded = [vector for vector in vectors if vector.id in by_id or subset.holds(vector)]
    if not graded:
        raise InvalidInput("the declared subset holds no vector, so there is nothing to grade")
    failures = []
    for vector in graded:
        result = by_id.get(vector.id)
        if found := [MISSING] if result is None else list(faults(vector, result, max(vector.rtol, widest))):
            failures.append(Failure(vector.id, found, vector.flags))
    answered = [vector for vector in graded if vector.id in by_id]
    mistakes = _likely_mistakes(answered, {failure.id for failure in failures})
    return Report(len(graded), len(vectors) - len(graded), failures, mistakes)


def _require_known_once(ids: list[str], vectors: list[ReferenceVector], where: str) -> None:
    known = {vector.id for vector in vectors}
    for name, times in Counter(ids).items():
        if name not in known:
            raise InvalidInput(f"{where}: there is no vector {name!r}; export the vectors of this version again")
        if times > 1:
            raise InvalidInput(f"{where}: the vector {name!r} is listed {times} times")


def _likely_mistakes(vectors: list[ReferenceVector], failed: set[str]) -> list[Mistake]:
    """Greedily, the fewest flags that account for the failures.

    A flag is suspect if nine in ten of its vectors fail, while at least one in ten of the others passes.
    """
    carriers = {flag: {vector.id for vector in vectors if flag in vector.flags} for flag in FLAGS}
    everyone = {vector.id for vector in vectors}
    suspects = [
        flag
        for flag, ids in carriers.items()
        if len(ids & failed) >= 0.9 * len(ids) and len((everyone - ids) & failed) <= 0.9 * len(everyone - ids)
    ]
    in_pieces = {vector.id for vector in vectors if vector.input.against}
    unexplained, mistakes = set(failed), []

    def accounts_for(flag: str) -> set[str]:
        """Its own vectors, and where it spoils single pieces, whatever is built on pieces in problems of that kind."""
        kinds = {_kind(vector) for vector in vectors if vector.id in carriers[flag] & in_pieces}
        built_on = {vector.id for vector in vectors if _kind(vector) in kinds} - in_pieces
        return unexplained & (carriers[flag] | carriers.get(HIDES.get(flag, ""), set()) | built_on)

    while suspects := [flag for flag in suspects if unexplained & carriers[flag]]:
        flag = max(suspects, key=lambda flag: len(accounts_for(flag)))
        mistakes.append(Mistake(flag, len(carriers[flag] & failed), len(carriers[flag]), FLAGS[flag]))
        unexplained -= accounts_for(flag)
    return mistakes


def _kind(vector: ReferenceVector) -> tuple[str, frozenset[str]]:
    return vector.problem.question.kind, features(vector)
