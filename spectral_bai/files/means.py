"""The arms and one number for each, from a table or typed in a line."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from spectral_bai.errors import InvalidInput
from spectral_bai.files.decimals import is_number, parse_numbers
from spectral_bai.files.sheets import Format, Sheet, read_sheet
from spectral_bai.files.table import (
    ARM,
    Column,
    Table,
    as_name,
    bare_table,
    headed_table,
    header_fit,
    heading_key,
    no_column,
    read_table,
)
from spectral_bai.storage import PathLike

MAX_COUNTED_ARMS = 10**7

_ARM = replace(ARM, required=False)
_MEAN = Column("mean", ("means", "mu", "μ", "mean value", "mean reward", "average", "value"), option="--mean-column")
_NOISE = {"sigma", "σ", "sd", "std", "stdev", "noise"}
SUMMARIES = {"total", "totals", "grandtotal", "sum", "average", "mean", "overall"}
_STATISTICS = _NOISE | {
    "standarddeviation",
    "variance",
    "sem",
    "median",
    "min",
    "minimum",
    "max",
    "maximum",
    "count",
    "n",
}


def read_means(
    path: PathLike, *, arm_column: str | None = None, mean_column: str | None = None, form: Format | None = None
) -> dict[str, float]:
    """Each arm's mean, in the file's order. Without a column of names the arms are "0", "1", …."""
    return by_arm(means_table(path, arm_column, mean_column, form or Format()), "mean")


def means_table(path: PathLike, arm_column: str | None, mean_column: str | None, form: Format) -> Table:
    """The table of a file of means. Without a header it must be one column of means, or of names and means."""
    columns = [_ARM.headed(arm_column), _MEAN.headed(mean_column)]
    sheet = read_sheet(path, form, partial(header_fit, columns=columns))
    first = [cell for cell in sheet.rows[sheet.comments] if cell.strip()]
    if header_fit(sheet, columns) or arm_column or mean_column or not is_number(first[-1]):
        return headed_table(sheet, columns, form)
    if len(first) > 2 or (len(first) == 2 and is_number(first[0])):
        raise InvalidInput(
            f"{sheet.place(sheet.comments)}: without a header it is not clear which cell is the mean; "
            "add a first line such as arm,mean"
        )
    return bare_table(sheet, ["arm", "mean"][-len(first) :], form)


def read_sigma(
    path: PathLike, column: str = "sigma", *, arm_column: str | None = None, form: Format | None = None
) -> dict[str, float]:
    """Each arm's σ, from the `column` of that heading."""
    sigma = Column("sigma", option="--sigma").headed(column)
    columns = [sigma, _ARM.headed(arm_column), replace(_MEAN, required=False)]
    return by_arm(read_table(path, columns, form), "sigma")


def read_arms(path: PathLike, *, arm_column: str | None = None, form: Format | None = None) -> list[str]:
    """The names in a table's column of arms. It needs a header, as nothing else tells a heading from a name."""
    return _names(read_table(path, [ARM.headed(arm_column), replace(_MEAN, required=False)], form))


def parse_means(text: str) -> dict[str, float]:
    """Means typed as `1,0.5,0`, `1 0.5 0`, `1; 0,5; 0` or `a=1,b=0.5`."""
    body = text.strip().removeprefix("[").removesuffix("]") if "=" not in text else text
    separator = ";" if ";" in body else "," if "," in body else None
    items = [item.rpartition("=") for item in body.strip().removesuffix(separator or "").split(separator)]
    if not items:
        raise InvalidInput("the list of means is empty")
    if separator == "," and "." not in body and re.search(r"\d,\d", body) and re.search(r"\d,? +\d", body):
        raise InvalidInput(f"the commas in {text!r} may be decimal marks; write 0.5,1.5 or 0,5;1,5")
    named = any(equals for _, equals, _ in items)
    names = [as_name(name) if named else str(at) for at, (name, _, _) in enumerate(items)]
    _check_typed(names, "the list of means")
    values = parse_numbers(
        [value for _, _, value in items],
        lambda at: f"{text[:60]!r} is neither a file nor a list of means: item {at + 1}",
        separator=separator or " ",
        decimal="comma" if separator == ";" and "," in body else "point",
    )
    return dict(zip(names, values.tolist(), strict=True))


def parse_names(text: str) -> list[str]:
    """Arms typed as `a,b,c`, or as a count."""
    if re.fullmatch(r"\s*[0-9]{1,20}\s*", text):
        if not 0 < int(text) <= MAX_COUNTED_ARMS:
            raise InvalidInput(f"the number of arms must be from 1 to {MAX_COUNTED_ARMS:,}, not {text}")
        return list(map(str, range(int(text))))
    if "," not in text:
        raise InvalidInput(f"{text!r} is not a file, a count of arms, or a list of names such as a,b,c")
    names = [as_name(name) for name in text.split(",")]
    _check_typed(names, "the list of arms")
    return names


def noise_heading(table: Table) -> str | None:
    """The heading of a column that seems to hold σ."""
    return next((heading.strip() for heading in table.header if heading_key(heading) in _NOISE), None)


def by_arm(table: Table, column: str) -> dict[str, float]:
    """A column of numbers, keyed by the arms' names."""
    names = _names(table)
    values = table.numbers(column, subject=lambda row: f"the {column} of arm {names[row][:60]!r}")
    return dict(zip(names, values.tolist(), strict=True))


def _names(table: Table) -> list[str]:
    sheet = table.sheet
    if not len(table):
        raise InvalidInput(f"{sheet.source} has a header but no arms")
    if "arm" not in table:
        if any(_may_hold_names(table, at) for at in table.others()):
            raise no_column(ARM, sheet.source, table.header)
        _check_no_gap(sheet)
        return list(map(str, range(len(table))))
    names = table.names("arm")
    _check_distinct(names, table.place)
    _check_no_summary(names, table.place)
    if (row := next((row for row, name in enumerate(names) if name.startswith("# ")), None)) is not None:
        raise InvalidInput(f"{table.place(row)}: {names[row]!r} looks like a comment; those go above the table")
    return names


def _may_hold_names(table: Table, at: int) -> bool:
    if heading_key(table.header[at]) in _NOISE:
        return False
    cells = table.cells(at)
    measured = all(map(is_number, cells)) and not all(map(str.isdigit, cells))
    return at < max(table.positions.values()) or (len(set(cells)) == len(cells) and not measured)


def _check_no_summary(names: Sequence[str], place: Callable[[int], str]) -> None:
    """A total or an average at the foot of a table, perhaps above more statistics, would pass for an arm."""
    last = next((row for row in reversed(range(len(names))) if heading_key(names[row]) not in _STATISTICS), 0)
    if last and heading_key(names[last]) in SUMMARIES:
        raise InvalidInput(
            f"{place(last)}: {names[last]!r} looks like a summary of the rows above. "
            "Delete the row or, if it is an arm, move it up"
        )


def _check_no_gap(sheet: Sheet) -> None:
    """Where position is the only name, skipping a blank row would renumber the arms below it."""
    for row, line in enumerate(sheet.lines):
        if line != sheet.lines[0] + row:
            raise InvalidInput(
                f"{sheet.place(row)}: the row above is blank, and the arms have no names; is one missing?"
            )


def _check_typed(names: Sequence[str], what: str) -> None:
    if "" in names:
        raise InvalidInput(f"item {names.index('') + 1} of {what} has no name")
    _check_distinct(names, lambda at: f"item {at + 1} of {what}")


def _check_distinct(names: Sequence[str], place: Callable[[int], str]) -> None:
    if len(set(names)) == len(names):
        return
    seen: dict[str, int] = {}
    for row, name in enumerate(names):
        if (first := seen.setdefault(name, row)) != row:
            raise InvalidInput(f"{place(row)}: arm {name!r} is listed more than once (first at {place(first)})")
