"""The page on the command line keeps up with the commands."""

import re
import shlex
from pathlib import Path

import typer

from spectral_bai.cli import build_app

PAGE = (Path(__file__).parents[2] / "docs" / "cli.md").read_text(encoding="utf-8")


def options(command):
    own = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    return own.union(*map(options, getattr(command, "commands", {}).values()))


def test_the_page_names_every_option_and_no_other():
    real = {name for name in options(typer.main.get_command(build_app())) if name.startswith("--")}
    assert set(re.findall(r"--[a-z][a-z-]+", PAGE)) == real | {"--help"}


def test_the_examples_run(cli, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("arm,mean\na,2\nb,0\n", "means.csv")
    write("source,target\na,b\n", "edges.csv")
    lines = re.findall(r"^\$ spectral-bai (.*)", PAGE, re.MULTILINE)
    assert len(lines) > 8
    for line in lines:
        outcome = cli(*shlex.split(line.replace("--runs 20", "--runs 1")))
        assert outcome.status == 0, (line, outcome.err)
