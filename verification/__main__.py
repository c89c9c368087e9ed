"""`python -m verification`: test the sources' statements, print a table, and leave with status 1 on any surprise."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits

from spectral_bai.cli import display
from spectral_bai.errors import InvalidInput
from spectral_bai.storage import check_writable, to_json, write_atomically
from verification.claims import CLAIMS
from verification.claims.claim import Finding

FORMAT_VERSION = 1
LONG_EFFORT = 10

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.command()
def main(
    words: Annotated[
        list[str] | None, typer.Argument(help="Run only the checks whose id holds one of these, such as lemma-6.")
    ] = None,
    long: Annotated[bool, typer.Option("--long", help=f"Try {LONG_EFFORT} times as many random cases.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the random cases.")] = 0,
    json: Annotated[Path | None, typer.Option(help="Also write every finding to this file.")] = None,
) -> None:
    """Test each statement of the two sources, as printed and as corrected. Exit with 1 if a verdict is a surprise."""
    for word in words or []:
        if not any(word in claim.id for claim in CLAIMS):
            raise typer.BadParameter(f"no id holds {word!r}; the ids are {', '.join(claim.id for claim in CLAIMS)}")
    if json is not None:
        try:
            check_writable(json)
        except InvalidInput as error:
            raise typer.BadParameter(str(error)) from None
    chosen = [claim for claim in CLAIMS if not words or any(word in claim.id for word in words)]
    findings: list[Finding] = []
    with threadpool_limits(1), display.progress("checks", len(chosen)) as advance:
        for claim in chosen:
            advance(len(findings), claim.id)
            findings.append(claim.examine(seed, LONG_EFFORT if long else 1))
    surprises = sum(finding.surprise for finding in findings)
    if json is not None:
        records = [asdict(finding) | {"surprise": finding.surprise} for finding in findings]
        report = {"version": FORMAT_VERSION, "seed": seed, "long": long, "surprises": surprises, "findings": records}
        write_atomically(json, to_json(report, indent=1) + "\n")
    _print(findings)
    raise typer.Exit(int(surprises > 0))


def _print(findings: list[Finding]) -> None:
    header = ["check", "analytic", "", "numeric", "by", "difference", "cases", "verdict"]
    for title in dict.fromkeys(finding.source.partition(",")[0] for finding in findings):
        display.print_table(header, [_row(found) for found in findings if found.source.startswith(title)], title)
    display.say()
    surprises = [finding for finding in findings if finding.surprise]
    for finding in surprises:
        display.say(f"Surprise in {finding.id} ({finding.source}): {finding.statement}", "red")
        display.say(f"  expected '{finding.expected}', found '{finding.verdict}' on: {finding.case}")
    known = sum(finding.verdict == finding.expected == "fails" for finding in findings)
    display.say(
        f"Checks: {len(findings)}. Holding: {len(findings) - known - len(surprises)}. "
        f"Failing as docs/errata.md explains: {known}. Surprises: {len(surprises)}."
    )


def _row(found: Finding) -> list[object]:
    verdict = f"SURPRISE: {found.verdict}" if found.surprise else found.verdict.replace("fails", "fails, as known")
    difference = float(f"{found.difference:.2g}")
    return [found.id, found.analytic, found.relation, found.numeric, found.by, difference, found.cases, verdict]


if __name__ == "__main__":
    app()
