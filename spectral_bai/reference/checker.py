"""Prove a certificate's bracket: `python checker.py FILE`. This file needs the standard library and nothing else.

Every number is read as the decimal that the file spells. Sums and products are exact, or raise; a quotient is rounded
against the claim. Noise enters as w_a = (weight of a)/σ_a², and g_p(w) = min over piece p of ½ Σ w_a (λ_a − μ_a)².
"""

import json
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal, Inexact, InvalidOperation, localcontext
from pathlib import Path
from typing import Any, TypeAlias

EXACT = Context(prec=10_000, traps=[Inexact, InvalidOperation])
DOWN, UP = Context(prec=30, rounding=ROUND_FLOOR), Context(prec=30, rounding=ROUND_CEILING)
ZERO, ONE, HALF, INFINITY = Decimal(0), Decimal(1), Decimal("0.5"), Decimal("inf")

ByArm: TypeAlias = dict[str, Decimal]
Piece: TypeAlias = tuple[Any, ...]
"""("pair", k, l), ("level", k) or ("polyhedron", n)."""


class Unproven(Exception):
    """The certificate does not prove what it claims."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Unproven(fault)


def number(value: Any, what: str = "a number", *, least: Decimal = -INFINITY) -> Decimal:
    require(type(value) in (int, Decimal), f"{what} must be a finite number, not {value!r}")
    require(value >= least, f"{what} must be at least {least}, not {value}")
    return Decimal(value)


def bound(value: Any, what: str) -> Decimal:
    return INFINITY if value == "inf" else number(value, what, least=ZERO)


def quotient(top: Decimal, bottom: Decimal, rounding: Context) -> Decimal:
    return ZERO if bottom == INFINITY else rounding.divide(top, bottom) if bottom else INFINITY


def dot(sparse: ByArm, dense: ByArm) -> Decimal:
    return sum((value * dense[arm] for arm, value in sparse.items()), ZERO)


class Game:
    """A problem, with its correct answers and the pieces {λ : Aλ ≥ b, λᵀLλ ≤ R} that refute each."""

    def __init__(self, problem: dict[str, Any]) -> None:
        self.arms: list[str] = problem["arms"]
        self.names = set(self.arms)
        self.means, self.sigma = self.by_arm(problem["means"]), self.by_arm(problem["sigma"])
        require(self.arms and list(self.means) == self.arms, "each arm must be listed once, with its mean")
        require(all(self.sigma[arm] > 0 for arm in self.arms), "sigma must be positive")
        self.smoothness = bound(problem["smoothness"], "the smoothness")
        edges = [(a, b, number(weight, "an edge's weight", least=ZERO)) for a, b, weight in problem["edges"]]
        require(len({frozenset(edge[:2]) for edge in edges}) == len(edges), "each edge must be listed once")
        self.edges = [edge for edge in edges if edge[2] and self.smoothness < INFINITY]
        self.resistance = sum(UP.divide(ONE, weight) for _, _, weight in self.edges)  # of all edges in series
        self.question = question = problem["question"]
        require(question["kind"] in ("epsilon-best", "all-good", "custom"), "the question is of no known kind")
        for option in ("minimize", "multiplicative"):
            require(type(question.get(option, False)) is bool, f"{option} must be true or false")
        for polyhedron in question.get("polyhedra", []):
            require(len(polyhedron["rows"]) == len(polyhedron["bounds"]), "a polyhedron needs one bound for each row")
        epsilon = ZERO if question["kind"] == "custom" else number(question["epsilon"], "epsilon", least=ZERO)
        self.sign = -ONE if question.get("minimize") else ONE
        self.theta, self.margin = (1 - self.sign * epsilon, ZERO) if question.get("multiplicative") else (ONE, epsilon)
        require(self.theta > 0, "a multiplicative epsilon must be below 1")
        self.ranked = sorted(self.arms, key=lambda arm: -self.sign * self.means[arm])

    def by_arm(self, values: Any) -> ByArm:
        """A list has an entry for each arm; an object has entries for some arms, by name."""
        require(not isinstance(values, dict) or values.keys() <= self.names, "an entry names no arm of the problem")
        entries = values.items() if isinstance(values, dict) else zip(self.arms, values, strict=True)
        return {arm: number(value) for arm, value in entries}

    def gap(self, arm: str, rival: str) -> Decimal:
        """b − Aμ for the pair (arm, rival)."""
        return self.sign * (self.means[arm] - self.theta * self.means[rival]) + self.margin

    def candidates(self) -> list[Any]:
        """The answers that are correct at μ."""
        if self.question["kind"] == "custom":
            numbers = range(len(self.question["polyhedra"]))
            inside = {n: all(dot(a, self.means) > b for a, b in self.rows(("polyhedron", n), ())) for n in numbers}
            return [answer for answer, listed in self.question["answers"].items() if not any(inside[n] for n in listed)]
        good = [arm for arm in self.ranked if arm == self.ranked[0] or self.gap(arm, self.ranked[0]) >= 0]
        return good if self.question["kind"] == "epsilon-best" else [frozenset(good)]

    def contenders(self) -> list[Any]:
        """The candidates that can be easiest.

        Without a graph an arm is no easier than a better one of the same σ: swap their weights, and no gap shrinks.
        """
        if self.edges or self.question["kind"] != "epsilon-best":
            return self.candidates()
        return list({self.sigma[arm]: arm for arm in reversed(self.candidates())}.values())

    def pieces(self, answer: Any) -> Iterator[Piece]:
        """Every piece that would refute the answer."""
        if self.question["kind"] == "custom":
            yield from (("polyhedron", n) for n in self.question["answers"][answer])
            return
        good = {answer} if self.question["kind"] == "epsilon-best" else answer
        require(good and good <= self.names, f"the answer {answer!r} does not name arms of the problem")
        for arm in self.arms:
            if arm in good:
                yield from (("pair", arm, rival) for rival in self.arms if rival != arm)
            elif self.question["kind"] == "all-good":
                yield "level", arm

    def row(self, piece: Piece, name: str) -> tuple[ByArm, Decimal]:
        """A row of A with its b. A polyhedron's rows are named by number, the others' by the rival arm."""
        if piece[0] == "polyhedron":
            polyhedron = self.question["polyhedra"][piece[1]]
            return self.by_arm(polyhedron["rows"][int(name)]), number(polyhedron["bounds"][int(name)])
        require(name != piece[1] and (piece[0] == "level" or name == piece[2]), f"{piece} has no row {name!r}")
        side = ONE if piece[0] == "pair" else -ONE
        return {piece[1]: -side * self.sign, name: side * self.sign * self.theta}, side * self.margin

    def rows(self, piece: Piece, moved: Collection[str]) -> Iterator[tuple[ByArm, Decimal]]:
        """Rows that imply all the piece's rows, at a model that differs from μ on the `moved` arms alone."""
        if piece[0] == "polyhedron":
            names = [str(n) for n in range(len(self.question["polyhedra"][piece[1]]["rows"]))]
        elif piece[0] == "pair":
            names = [piece[2]]
        else:  # of the arms that stay, the best is the hardest to come near
            names = [arm for arm in dict.fromkeys([*moved, *self.ranked[: len(moved) + 2]]) if arm != piece[1]]
        return (self.row(piece, name) for name in names)

    def model(self, moved: ByArm, arms: Iterable[str]) -> ByArm:
        """λ on these arms, where an arm that has not moved keeps its mean."""
        return {arm: moved.get(arm, self.means[arm]) for arm in arms}

    def contains(self, piece: Piece, moved: ByArm) -> bool:
        """Whether λ lies in the piece."""
        if any(dot(a, self.model(moved, a)) < b for a, b in self.rows(piece, moved)):
            return False
        model = self.model(moved, self.arms if self.edges else ())
        return sum(weight * (step := model[a] - model[b]) * step for a, b, weight in self.edges) <= self.smoothness

    def floor(self, dual: dict[str, Any], spreads: ByArm) -> Decimal:
        """Weak duality: g_p ≥ xᵀμ − Σ x_a²/(2w_a) − γ(vᵀLv + R) + νᵀb, with x = 2γLv − Aᵀν, for any v."""
        x: ByArm = defaultdict(Decimal)
        floor = ZERO
        for name, value in dual["nu"].items():
            nu, (row, b) = number(value, "nu", least=ZERO), self.row(tuple(dual["piece"]), name)
            floor += nu * b
            for arm, entry in row.items():
                x[arm] -= nu * entry
        if gamma := number(dual.get("gamma", 0), "gamma", least=ZERO):
            require(self.edges, "gamma must be 0 where no graph constrains the means")
            v = self.model(self.by_arm(dual["v"]), self.arms)
            bent = dict.fromkeys(self.arms, ZERO)  # Lv
            for head, tail, weight in self.edges:
                flow = weight * (v[head] - v[tail])
                bent[head] += flow
                bent[tail] -= flow
            floor -= gamma * (dot(bent, v) + self.smoothness)
            for arm in self.arms:
                x[arm] += 2 * gamma * bent[arm]
            if self.is_empty(x, floor):
                return INFINITY
        return floor + sum(x[arm] * (self.means[arm] - HALF * x[arm] * spreads[arm]) for arm in x)

    def is_empty(self, x: ByArm, slack: Decimal) -> bool:
        """Whether no smooth λ has xᵀλ ≤ −slack, as every λ of the piece must.

        If x sums to 0 on each component, |xᵀλ| ≤ ‖x‖₁ √(R Σ 1/weight), by Cauchy–Schwarz along paths.
        """
        norm = sum(map(abs, x.values()), ZERO)
        if slack <= 0 or slack * slack <= norm * norm * self.smoothness * self.resistance:
            return False
        component = {arm: [arm] for arm in self.arms}
        for a, b, _ in self.edges:
            smaller, larger = sorted((component[a], component[b]), key=len)
            if smaller is not larger:
                larger += smaller
                component.update(dict.fromkeys(smaller, larger))
        return all(sum(x[arm] for arm in members) == 0 for first, members in component.items() if first == members[0])

    def least_cost(self, pieces: Iterable[Piece], weights: ByArm, duals: list[dict[str, Any]]) -> Decimal:
        """A lower bound on min_p g_p(w). A pair without a dual gets its graph-free cost gap²/(2/w_k + 2θ²/w_l)."""
        require(all(weights[arm] > 0 for arm in self.arms), "every weight must be positive")
        spreads = {arm: UP.divide(self.sigma[arm] * self.sigma[arm], weights[arm]) for arm in self.arms}  # ≥ 1/w_a
        floors = {tuple(dual["piece"]): self.floor(dual, spreads) for dual in duals}
        least, theta_squared = INFINITY, self.theta * self.theta
        for piece in pieces:
            if (floor := floors.get(piece)) is None:
                if piece[0] != "pair":
                    raise Unproven(f"the learner's side leaves out the piece {piece}")
                gap = max(self.gap(piece[1], piece[2]), ZERO)
                floor = DOWN.divide(HALF * gap * gap, spreads[piece[1]] + theta_squared * spreads[piece[2]])
            least = min(least, floor)
        return max(least, ZERO)

    def gains(self, pieces: Iterable[Piece], mixture: list[dict[str, Any]]) -> ByArm:
        """Upper bounds on Σ_p q_p (λ_p[a] − μ_a)²/(2σ_a²), what a sample of arm a earns against nature's mixture."""
        strays = {tuple(move["piece"]) for move in mixture}.difference(pieces)
        require(not strays, f"nature plays the piece {next(iter(strays), None)}, which does not refute the answer")
        total, sums = ZERO, dict.fromkeys(self.arms, ZERO)
        for move in mixture:
            piece, moved = tuple(move["piece"]), self.by_arm(move["alternative"])
            require(self.contains(piece, moved), f"nature's alternative lies outside the piece {piece}")
            total += (probability := number(move["probability"], "a probability", least=ZERO))
            for arm, value in moved.items():
                sums[arm] += probability * (step := value - self.means[arm]) * step
        return {arm: quotient(sums[arm], 2 * total * self.sigma[arm] * self.sigma[arm], UP) for arm in self.arms}


def as_answer(answer: Any) -> Any:
    return frozenset(answer) if isinstance(answer, list) else answer


def time_bracket(game: Game, claim: dict[str, Any], learner: Any, mixtures: dict[Any, Any]) -> tuple[Decimal, Decimal]:
    """Bounds on T*, the least T of a candidate; or on the T of one answer, if the claim names it."""
    require(claim.get("against") is None, "a claim about a time cannot name a piece")
    only = None if claim.get("answer") is None else [as_answer(claim["answer"])]
    lower = upper = INFINITY
    for answer in only or game.contenders():
        if answer not in mixtures:
            raise Unproven(f"nature's side leaves out the candidate answer {answer!r}")
        lower = min(lower, quotient(ONE, max(game.gains(game.pieces(answer), mixtures[answer]).values()), DOWN))
    if learner is not None:
        answer, weights = as_answer(learner["answer"]), game.by_arm(learner["weights"])
        require(answer in (only or game.candidates()), f"the learner's answer {answer!r} is not a candidate")
        least = game.least_cost(game.pieces(answer), weights, learner["duals"])
        upper = quotient(sum(weights.values(), ZERO), least, UP)
    return lower, upper


def cost_bracket(game: Game, claim: dict[str, Any], learner: Any, mixtures: dict[Any, Any]) -> tuple[Decimal, Decimal]:
    """Bounds on the cost of the best response to the learner's weights, within one piece if the claim names it."""
    answer, weights = as_answer(learner["answer"]), game.by_arm(learner["weights"])
    require(claim.get("answer") is None, "a claim about a cost takes its answer from the learner's side")
    against = claim.get("against")
    pieces = [piece for piece in game.pieces(answer) if against is None or piece == tuple(against)]
    require(pieces or against is None, f"the piece {against} does not refute the answer")
    return game.least_cost(pieces, weights, learner["duals"]), dot(weights, game.gains(pieces, mixtures[answer]))


def proven_bracket(certificate: dict[str, Any]) -> tuple[Decimal, Decimal]:
    """The bracket that the two sides prove, whatever bounds are claimed."""
    with localcontext(EXACT):
        claim = certificate["claim"]
        mixtures = {as_answer(side["answer"]): side["mixture"] for side in certificate["nature"]}
        bracket = {"characteristic_time": time_bracket, "cost": cost_bracket}[claim["quantity"]]
        return bracket(Game(certificate["problem"]), claim, certificate.get("learner"), mixtures)


def quantity(claim: dict[str, Any]) -> str:
    """What a claim is about, in words."""
    if claim["quantity"] == "cost":
        return "the best response's cost" + (f" within {list(claim['against'])}" if claim.get("against") else "")
    return "T*" if claim.get("answer") is None else f"T of the answer {claim['answer']!r}"


def parse(text: str | bytes) -> Any:
    def unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        require(len(entries := dict(pairs)) == len(pairs), "a key is repeated, so the file could be read two ways")
        return entries

    return json.loads(text, parse_float=Decimal, object_pairs_hook=unambiguous)


def verify(text: str | bytes) -> tuple[Decimal, Decimal]:
    """The bracket that a certificate claims, once proven. Raises `Unproven` otherwise."""
    try:
        certificate = parse(text)
        require(certificate["version"] == 1, "this checker reads version 1")
        lower, upper = (bound(certificate["claim"][end], f"the {end} bound") for end in ("lower", "upper"))
        at_least, at_most = proven_bracket(certificate)
    except Inexact:
        raise Unproven("the numbers have too many digits between them for exact arithmetic") from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise Unproven(f"the certificate is malformed: {error!r}") from error
    require(lower <= at_least, f"the lower bound {lower} is claimed, but only {at_least:.17g} is proven")
    require(upper >= at_most, f"the upper bound {upper} is claimed, but only {at_most:.17g} is proven")
    return lower, upper


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python checker.py FILE")
    try:
        lower, upper = verify(text := Path(sys.argv[1]).read_bytes())
        print(f"proven: {lower} <= {quantity(parse(text)['claim'])} <= {upper}")
    except (OSError, Unproven) as fault:
        sys.exit(f"not proven: {fault}")
