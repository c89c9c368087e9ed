"""Every ```pycon block of the README and the manual, run by doctest: one namespace a page, in an empty folder."""

import doctest
import re
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(page for page in ROOT.glob("docs/**/*.md") if "_build" not in page.parts)]
BLOCK = re.compile(r"^ *```pycon\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def examples(text):
    """The examples in the page's blocks, with the page's own line numbers."""
    found = []
    for block in BLOCK.finditer(text):
        for example in doctest.DocTestParser().get_examples(block[1]):
            example.lineno += text.count("\n", 0, block.start(1))
            found.append(example)
    return found


def failures(text, name):
    """Doctest's report on the page, which is empty if every example printed what the page says."""
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    runner.run(doctest.DocTest(examples(text), {"__name__": "__main__"}, name, name, 0, None), out=report.append)
    return "".join(report)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```pycon" in page.read_text(encoding="utf-8")],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    pyplot.close("all")
    text = page.read_text(encoding="utf-8")
    assert len(BLOCK.findall(text)) == text.count("```pycon"), "a block is not closed"
    assert examples(text)
    if report := failures(text, str(page.relative_to(ROOT))):
        pytest.fail(report, pytrace=False)


def test_a_wrong_example_is_reported_with_its_line():
    page = "Title\n\n```pycon\n>>> x = 2\n```\n\n```pycon\n>>> x + 2\n{}\n```\n"
    assert failures(page.format(4), "page.md") == ""
    assert 'File "page.md", line 8' in failures(page.format(5), "page.md")
