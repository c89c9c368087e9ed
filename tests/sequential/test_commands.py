import csv
import re
import subprocess
import sys
from pathlib import Path

import pytest

import spectral_bai as sb

MEANS = {"a": 1.0, "'=b": 0.5, "007": 0.0}  # as the worklist spells them
START = ("experiment", "start", "log.json", "--arms", "a,=b,007", "--epsilon", "0.1", "--delta", "0.05")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def asked(cli):
    assert cli(*START, "--sigma", "0.5", "--strategy", "track-and-stop").status == 0
    assert cli("experiment", "ask", "log.json", "--size", "6", "-o", "work.csv").status == 0


def fill(path):
    with open(path, newline="") as file:
        rows = [row | {"value": MEANS[row["arm"]]} for row in csv.DictReader(file)]
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def test_an_experiment_from_start_to_certificate(cli, asked):
    assert "Running" in cli("experiment", "status", "log.json").out
    while (status := cli("experiment", "status", "log.json", "--json").json)["status"] == "running":
        assert status["answer"] is None
        fill("work.csv")
        assert cli("experiment", "tell", "log.json", "work.csv").status == 0
        assert cli("experiment", "ask", "log.json", "--size", "12", "-o", "work.csv").status == 0
    assert (status["answer"], status["standing"]["a"], status["pending"]) == ("a", "good", [])
    assert "Certified" in cli("experiment", "status", "log.json").out
    assert cli("experiment", "ask", "log.json").out == "pull,batch,arm,value,cancel\n"


def test_a_file_imported_twice_counts_once(cli, asked):
    fill("work.csv")
    cli("experiment", "tell", "log.json", "work.csv")
    once = Path("log.json").read_text()
    assert "6 were known" in cli("experiment", "tell", "log.json", "work.csv").out
    assert Path("log.json").read_text() == once
    assert "still needed" in cli("experiment", "status", "log.json").out


def test_blank_cancelled_and_corrected_rows(cli, asked):
    Path("some.csv").write_text("Pull;Value;Cancel\n1;0,25;\n2;;yes\n3;;\n")
    assert cli("experiment", "tell", "log.json", "some.csv").status == 0
    assert cli("experiment", "cancel", "log.json", "5", "6").status == 0
    assert cli("experiment", "ask", "log.json", "--pending").out.split()[1:] == ["3,1,007,,", "4,1,a,,"]
    Path("some.csv").write_text("pull,value\n1,2.5\n")
    assert "--correct" in cli("experiment", "tell", "log.json", "some.csv").err
    assert cli("experiment", "tell", "log.json", "some.csv", "--correct").status == 0
    assert sb.Experiment.load("log.json").results == [(1, 1, "a", 2.5)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2,'=b,NaN,", "line 3"),
        ("2,a,1,", "is of arm '=b'"),
        ("99,a,1,", "no pull 99"),
        ("2.5,a,1,", "whole number"),
        ("2,'=b,1,yes", "also has a value"),
        ("2,'=b,,perhaps", "yes or no"),
        ("1,a,2,", "twice"),
    ],
)
def test_a_worklist_with_a_bad_row_is_refused_whole(cli, asked, row, cause):
    before = Path("log.json").read_text()
    Path("bad.csv").write_text(f"pull,arm,value,cancel\n1,a,1,\n{row}\n")
    result = cli("experiment", "tell", "log.json", "bad.csv")
    assert result.status == 2
    assert cause in result.err
    assert Path("log.json").read_text() == before


def test_nothing_is_written_over(cli, asked):
    fill("work.csv")
    before = {name: Path(name).read_text() for name in ("log.json", "work.csv")}
    assert "not been told" in cli("experiment", "ask", "log.json", "-o", "work.csv").err
    assert "not a worklist" in cli("experiment", "ask", "log.json", "-o", "log.json").err
    assert "already exists" in cli(*START, "--sigma", "1").err
    assert {name: Path(name).read_text() for name in before} == before


def test_sigma_is_required_and_earlier_data_are_read(cli):
    assert "--sigma" in cli(*START).err
    Path("old.csv").write_text("arm,value\n" + "a,1\n=b,0.5\n007,0\n" * 20)
    assert "Certified after 60" in cli(*START, "--sigma", "0.1", "--earlier", "old.csv", "--strategy", "top-two").out


def test_two_commands_at_once_lose_no_observation(asked):
    # Each pauses between reading and writing the log, so that without the lock one would overwrite the other.
    script = (
        "import sys, time, spectral_bai as sb; from spectral_bai.cli import main; save = sb.Experiment.save; "
        "sb.Experiment.save = lambda *given: (time.sleep(0.7), save(*given)); main(sys.argv[1:])"
    )
    commands = []
    for pull in (1, 2):
        Path(f"{pull}.csv").write_text(f"pull,value\n{pull},0.5\n")
        commands.append(
            subprocess.Popen([sys.executable, "-c", script, "experiment", "tell", "log.json", f"{pull}.csv"])
        )
    assert [command.wait() for command in commands] == [0, 0]
    assert sb.Experiment.load("log.json").samples == 2


SIMULATE = ("simulate", "--means", "1,0.4,0", "--epsilon", "0.1", "--runs", "4", "--strategy", "top-two")


def test_simulate_reports_what_python_does(cli):
    runs = sb.simulate(sb.Problem([1, 0.4, 0], sb.EpsilonBest(0.1)), delta=0.1, runs=4, strategy="top-two", rng=3)
    report = cli(*SIMULATE, "--seed", "3", "--json", "--csv", "runs.csv").json
    assert (report["samples"], report["asymptote"]) == (runs.samples.tolist(), runs.asymptote)
    assert Path("runs.csv").read_text().splitlines()[1] == f"0,{runs.samples[0]},certified,True"
    assert f"{runs.mean:,.0f} ±" in cli(*SIMULATE, "--seed", "3").out


def test_simulate_warns_of_capped_runs_and_scores_a_budget(cli):
    capped = cli(*SIMULATE, "--max-samples", "5")
    assert re.search(r"Capped\W+4\b", capped.out)
    assert "reached the cap" in capped.err
    assert cli(*SIMULATE, "--budget", "600", "--checkpoints", "2", "--json").json["checkpoints"] == [300, 600]
    assert "F1" in cli(*SIMULATE, "--budget", "600", "--csv", "scores.csv").out
    assert len(Path("scores.csv").read_text().splitlines()) == 1 + 4 * 10
