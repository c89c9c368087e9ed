import csv
import math

import pytest
import typer
from matplotlib.image import imread
from typer.testing import CliRunner

import spectral_bai as sb
from verification.experiments import paper, slides
from verification.experiments.__main__ import main
from verification.experiments.curves import PAPER_RULE, PROVEN_RULE


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(main)
    return lambda *arguments: CliRunner().invoke(app, [*arguments, "--runs", "2"])


def table(result, name):
    assert result.exit_code == 0, result.output
    assert imread(f"{name}.png").std() > 0.05
    with open(f"{name}.csv", encoding="utf-8-sig", newline="") as file:
        return {(row[0], float(row[1])): row[2:] for row in list(csv.reader(file))[1:]}


def test_figure_1(run, monkeypatch):
    monkeypatch.setattr(paper, "TRUE_BOUNDS", (0.2,))
    monkeypatch.setattr(paper, "FALSE_BOUNDS", (0.05,))
    rows = table(run("figure-1"), "figure-1")
    # By direct convex programs.
    assert [float(rows["T*", bound][0]) for bound in (0.05, 0.2)] == pytest.approx([195.12157, 654.04136], rel=1e-5)
    assert [rows[curve, 0.2][-1] for curve in (PAPER_RULE, PROVEN_RULE, "betting")] == ["False", "True", "True"]
    runs = sb.simulate(sb.examples.paper(0.2), delta=0.1, runs=2, strategy="track-and-stop", rng=0)
    expected = [runs.mean, 2, runs.standard_error, *runs.quantiles([0.1, 0.9]), runs.error_rate]
    assert list(map(float, rows[PROVEN_RULE, 0.2][:-1])) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("name", "x", "delta"), [("experiment-1", 0.2, 0.2), ("experiment-2", 3, 0.1)])
def test_the_slides_stopping_times(run, monkeypatch, name, x, delta):
    monkeypatch.setattr(slides, "RISKS", (0.2,))
    monkeypatch.setattr(slides, "SIZES", (3,))
    means = {curve: float(row[0]) for (curve, place), row in table(run(name), name).items() if place == x}
    assert means.pop("T* log(1/(2.4δ)), a lower bound") == pytest.approx(3200 * math.log(1 / (2.4 * delta)), rel=1e-5)
    assert list(means) == list(slides.STRATEGIES)
    assert means["FAREAST"] > means[PROVEN_RULE]


def test_experiment_3(run, monkeypatch, tmp_path):
    monkeypatch.setattr(slides, "BUDGET", 2000)
    (tmp_path / "means.csv").write_text("arm,mean\na,2.5\nb,2\nc,0.01\n")
    rows = table(run("experiment-3", "--means", "means.csv"), "experiment-3")
    assert [float(rows[curve, 2000][0]) for curve in ("(ST)²", PROVEN_RULE, "betting")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["experiment-3"], "needs --means"),
        (["figure-1", "--means", "means.csv"], "needs --means"),
        (["experiment-3", "--means", "absent.csv"], "absent.csv"),
        (["experiment-3", "--means", "experiment-3.csv"], "replace"),
    ],
)
def test_bad_arguments(run, arguments, cause):
    result = run(*arguments)
    assert result.exit_code == 2
    assert cause in result.output
