"""The checker refuses whatever does not prove its claim, and stands alone."""

import ast
import json
import math
import subprocess
import sys
from decimal import Decimal
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spectral_bai as sb
from spectral_bai.reference import certify, check, checker

WEIGHTED_PATH = [[0, 1, 0], [1, 0, 2], [0, 2, 0]]
PROBLEMS = {
    "graph": sb.Problem([0.01, 0, 0], sb.EpsilonBest(1), graph=WEIGHTED_PATH, smoothness=2.05),
    "all-good": sb.Problem([1, 0.98, 0.95, 0.2], sb.AllGood(0.3)),
    "noisy": sb.Problem([0.02, 0, 0, 0], sb.EpsilonBest(1), sigma=[2, 0.2, 2, 2]),
    "custom": sb.Problem([1, 0.8], sb.Custom({"a": [([-1, 0], -0.5)], "b": [([0, -1], -0.5)], "c": [([1, 1], 0)]})),
    "empty": sb.Problem([0.1, 0, 0], sb.EpsilonBest(1), graph=WEIGHTED_PATH, smoothness=0.9),
}


@cache
def text_of(name):
    return certify(sb.solve(PROBLEMS[name], rtol=1e-9)).to_json()


def edited(name, place, change):
    """The certificate with the entry at a dotted place changed, or removed if `change` is None."""
    content = parent = json.loads(text_of(name))
    *steps, last = (int(step) if step.isdigit() else step.lstrip("'") for step in place.split("."))
    for step in steps:
        parent = parent[step]
    if change is None:
        del parent[last]
    else:
        parent[last] = change(parent[last]) if callable(change) else change
    return json.dumps(content)


def test_a_certificate_written_by_hand_is_proven_with_no_slack():
    question = {"kind": "epsilon-best", "epsilon": 0.5}
    problem = {"arms": ["a", "b"], "means": [0.1, 0.1], "sigma": [1, 1], "edges": [], "smoothness": "inf"}
    move = {"piece": ["pair", "a", "b"], "probability": 1, "alternative": [-0.15, 0.35]}
    text = json.dumps(
        {
            "version": 1,
            "problem": problem | {"question": question},
            "claim": {"quantity": "characteristic_time", "lower": 32, "upper": 32},
            "learner": {"answer": "a", "weights": [0.5, 0.5], "duals": []},
            "nature": [{"answer": "a", "mixture": [move]}],
        }
    )
    assert checker.verify(text) == (32, 32)
    # Neither change is visible in floating point.
    with pytest.raises(checker.Unproven, match="outside the piece"):
        checker.verify(text.replace("0.35", "0.34999999999999999999999999999999999999"))
    with pytest.raises(checker.Unproven, match="upper bound"):
        checker.verify(text.replace('"upper": 32', '"upper": 31.99999999999999999999999999999999999999'))


@pytest.mark.parametrize(
    ("name", "place", "change", "fault"),
    [
        ("graph", "claim.lower", lambda x: x * (1 + 1e-8), "lower bound"),
        ("graph", "claim.upper", lambda x: x * (1 - 1e-8), "upper bound"),
        ("graph", "problem.means.0", 0.02, "is claimed"),
        ("graph", "problem.sigma.1", 1.001, "upper bound"),
        ("graph", "problem.sigma.1", 0.999, "lower bound"),
        ("graph", "problem.smoothness", 2.04, "outside the piece"),
        ("graph", "problem.smoothness", 2.06, "upper bound"),
        ("graph", "problem.smoothness", "inf", "gamma must be 0"),
        ("graph", "problem.edges.0.2", -1, "weight must be at least 0"),
        ("graph", "problem.question.epsilon", 1.001, "outside the piece"),
        ("graph", "problem.arms.1", "0", "listed once"),
        ("graph", "learner.weights.0", lambda x: 1.01 * x, "upper bound"),
        ("graph", "learner.weights.0", -0.1, "must be positive"),
        ("graph", "learner.weights", lambda w: dict(zip("012x", [*w, -0.5], strict=True)), "names no arm"),
        ("graph", "problem.edges", lambda edges: [*edges, ["1", "0", 1]], "each edge must be listed once"),
        ("graph", "problem.question.minimize", "false", "true or false"),
        ("graph", "claim.against", ["pair", "2", "0"], "cannot name a piece"),
        ("graph", "claim", lambda claim: claim | {"quantity": "cost", "answer": "0"}, "from the learner's side"),
        ("custom", "problem.question.polyhedra.0.bounds", [-0.5, 9], "one bound for each row"),
        ("graph", "learner.duals", [], "upper bound"),
        ("graph", "learner.duals.0.gamma", -1, "gamma must be at least 0"),
        ("graph", "learner", None, "upper bound"),
        ("graph", "nature.0", None, "leaves out the candidate answer '0'"),
        ("graph", "nature.2", None, "leaves out the candidate answer '2'"),
        ("graph", "nature.2.mixture.0", None, "lower bound"),
        ("graph", "nature.2.mixture.0.probability", -1, "at least 0"),
        ("graph", "nature.2.mixture.0.alternative", {}, "outside the piece"),
        ("graph", "nature.2.mixture.0.piece", ["pair", "0", "2"], "does not refute"),
        ("graph", "nature.2.mixture.0.piece", ["level", "2"], "does not refute"),
        ("all-good", "learner.duals.0", None, "leaves out the piece ('level', '3')"),
        ("all-good", "learner.duals.0.nu.'0", -1, "nu must be at least 0"),
        ("all-good", "learner.duals.0.nu.'3", 1, "has no row"),
        ("all-good", "learner.answer", ["0", "1"], "not a candidate"),
        ("all-good", "problem.means.3", 0.8, "leaves out the candidate"),
        ("noisy", "nature.0", None, "leaves out the candidate"),
        ("noisy", "problem.sigma.3", 1.9, "leaves out the candidate answer '3'"),
        ("custom", "nature.1", None, "leaves out the candidate answer 'b'"),
        ("custom", "learner.answer", "c", "not a candidate"),
        ("custom", "learner.duals.0", None, "leaves out the piece"),
        ("empty", "problem.smoothness", 2.5, "upper bound 0.0 is claimed"),
        ("empty", "problem.edges.1", None, "upper bound 0.0 is claimed"),
    ],
)
def test_a_change_that_breaks_the_proof_is_named(name, place, change, fault):
    checker.verify(text_of(name))
    with pytest.raises(checker.Unproven) as refusal:
        checker.verify(edited(name, place, change))
    assert fault in str(refusal.value)


def test_a_key_given_twice_proves_nothing():
    with pytest.raises(checker.Unproven, match="key is repeated"):
        checker.verify(text_of("graph").replace('"smoothness":', '"smoothness":9,"smoothness":'))


def test_a_level_is_tested_against_the_arms_that_did_not_move():
    game = checker.Game(checker.parse(text_of("all-good"))["problem"])
    lowered = {"0": Decimal("0.5"), "1": Decimal("0.5")}
    assert not game.contains(("level", "3"), lowered)
    assert game.contains(("level", "3"), lowered | {"2": Decimal("0.5")})


def places(value, prefix=""):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            step = f"{prefix}{chr(39) * (isinstance(key, str) and key.isdigit())}{key}"
            yield step
            yield from places(item, step + ".")


@settings(max_examples=300)
@given(st.sampled_from(sorted(PROBLEMS)), st.data())
def test_no_edit_of_the_two_sides_proves_anything_false(name, data):
    truth = json.loads(text_of(name))
    place = data.draw(st.sampled_from([p for p in places(truth) if p.startswith(("learner", "nature"))]))
    odd = st.sampled_from([None, [], {}, "0", "inf", True, math.nan, math.inf, 1e308, 5e-324])
    content = checker.parse(edited(name, place, data.draw(st.floats(-3, 3) | odd)))
    try:
        lower, upper = checker.proven_bracket(content)
    except (checker.Unproven, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return
    assert lower <= truth["claim"]["upper"]
    assert upper >= truth["claim"]["lower"]


def test_the_checker_runs_alone_on_the_standard_library(tmp_path):
    source = Path(checker.__file__).read_text(encoding="utf-8")
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    modules = {(getattr(node, "module", None) or node.names[0].name).split(".")[0] for node in imports}
    assert modules <= sys.stdlib_module_names
    (tmp_path / "checker.py").write_text(source, encoding="utf-8")
    for text, status, start in [
        (text_of("graph"), 0, "proven: 10.57"),
        (text_of("graph")[:99], 1, "not proven"),
    ]:
        (tmp_path / "c.json").write_text(text)
        run = subprocess.run(
            [sys.executable, "-IS", "checker.py", "c.json"], cwd=tmp_path, capture_output=True, text=True
        )
        assert run.returncode == status
        assert (run.stdout + run.stderr).startswith(start)
        assert ("<= T* <=" in run.stdout) == (status == 0)


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda: "", "EOF"),
        (lambda: text_of("graph")[:300], "EOF"),
        (lambda: "[]", "object"),
        (lambda: edited("graph", "version", 2), "version"),
        (lambda: edited("graph", "claim.lower", "low"), "claim.lower: Input should be a valid number"),
        (lambda: edited("graph", "nature.0.mixture.0.piece.0", "Pair"), "mixture[0].piece[0]: Input should be 'pair'"),
        (lambda: edited("graph", "nature", None), "nature: Field required"),
        (lambda: edited("graph", "problem.means.1", "0"), "problem.means[1]"),
        (lambda: edited("graph", "learner.weights.1", math.nan), "learner.weights[1]"),
        (lambda: edited("graph", "problem.means.1", None), "problem: Value error, means has 2 entries for 3 arms"),
        (lambda: edited("graph", "problem.edges.0.0", "x"), "there is no arm 'x'"),
        (lambda: edited("graph", "learner.weights.1", None), "learner.weights has 2 entries for 3 arms"),
        (lambda: edited("graph", "nature.0.mixture.0.alternative", {"x": 1}), "nature[0].mixture[0].alternative"),
    ],
)
def test_a_damaged_file_is_named_and_left_alone(cli, tmp_path, damage, fault):
    file = tmp_path / "damaged.json"
    file.write_text(damage())
    outcome = cli("check", file)
    assert outcome.status == 2
    assert "damaged.json is damaged" in outcome.err
    assert fault in outcome.err
    assert file.read_text() == damage()


def test_a_file_is_checked_by_its_digits_in_any_layout(tmp_path):
    file = tmp_path / "c.json"
    file.write_text(json.dumps(json.loads(text_of("graph")), indent=2), encoding="utf-16", newline="\r\n")
    assert check(file)
    file.write_text(text_of("empty").replace('"lower":0.0', '"lower":1e-999'))
    assert not check(file)
    file.write_text(text_of("graph").replace("0.01,", "1e-999999,"))
    assert "too many digits" in check(file).fault
