"""`spectral-bai check`."""

from pathlib import Path
from typing import Annotated

import typer

from spectral_bai.cli.display import print_json, say
from spectral_bai.cli.options import Json

app = typer.Typer()


@app.command()
def check(
    file: Annotated[Path, typer.Argument(help="A certificate, as written by solve --certificate.")],
    as_json: Json = False,
) -> None:
    """Prove a certificate's bracket in exact arithmetic."""
    from spectral_bai import reference

    verdict = reference.check(file)
    if as_json:
        bracket = {"lower": float(verdict.lower or 0), "upper": float(verdict.upper or 0)} if verdict else {}
        print_json({"proven": verdict.proven, "quantity": verdict.quantity, "fault": verdict.fault} | bracket)
    else:
        say(str(verdict))
    raise typer.Exit(0 if verdict else 1)
