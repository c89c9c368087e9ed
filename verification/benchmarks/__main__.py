"""`python -m verification.benchmarks [GROUP ...] [--data FOLDER]`: a Markdown table; status 1 on a missed target."""

import importlib
import pkgutil
from pathlib import Path
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits

import spectral_bai  # noqa: F401  (loads the BLAS libraries whose threads are limited below)
from verification.benchmarks import groups

GROUPS = [module.name for module in pkgutil.iter_modules(groups.__path__)]


def main(
    names: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(GROUPS)}; all by default.")] = None,
    data: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="The real data; without it those rows are left out."),
    ] = None,
) -> None:
    """Measure the project's targets, on one BLAS thread unless a row says otherwise."""
    if unknown := set(names or []) - set(GROUPS):
        raise typer.BadParameter(f"no group {unknown.pop()!r}; choose from {', '.join(GROUPS)}")
    missed = False
    print("| work | measured | target | detail |\n|---|---|---|---|")
    for name in names or GROUPS:
        with threadpool_limits(1):
            for row in importlib.import_module(f"{groups.__name__}.{name}").rows(data):
                figure = f"{row.measured:,.0f}" if row.measured >= 100 else f"{row.measured:.3g}"
                verdict = row.target + ("" if row.met else " **missed**")
                print(f"| {row.work} | {figure} {row.unit} | {verdict} | {row.detail} |", flush=True)
                missed |= not row.met
    raise typer.Exit(int(missed))


if __name__ == "__main__":
    typer.run(main)
