"""Graphs held in tables: edge lists and labelled matrices."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spectral_bai.errors import InvalidInput
from spectral_bai.files.decimals import is_number, parse_numbers
from spectral_bai.files.sheets import HEAD, Format, Sheet, listing, read_sheet
from spectral_bai.files.table import Column, Table, as_name, bare_table, headed_table, header_fit
from spectral_bai.model.arms import Arms
from spectral_bai.model.graph import Graph
from spectral_bai.model.graph_input import Listing, from_labelled, matrix_labels, positions

UNWEIGHTED = "none"

_SOURCE = Column("source", ("from", "src", "head", "from node id", "node 1", "arm 1", "node a", "arm a"), leading=True)
_TARGET = Column("target", ("to", "dst", "tail", "to node id", "node 2", "arm 2", "node b", "arm b"), leading=True)
_WEIGHT = Column("weight", ("weights", "edge weight"), required=False, option="--weight-column")


def which_weight(source: str, numeric: Sequence[str]) -> InvalidInput:
    """The refusal to guess whether other numbers on the edges are their weights: they may be distances, or years."""
    return InvalidInput(
        f"{source}: the edges have no 'weight', but they have numbers in {listing(numeric)}. Which should be used? "
        f"Give --weight-column {numeric[0]!r}, or --weight-column {UNWEIGHTED} to make every weight 1"
    )


def from_table(data: bytes, source: str, arms: Arms, weight: str | None, form: Format) -> Graph:
    """An edge list, with a header or without, or a matrix with the arms' names along its top and down its side."""
    columns = [_SOURCE, _TARGET, _WEIGHT.headed(None if weight == UNWEIGHTED else weight)]

    def fit(sheet: Sheet) -> int:
        return 2 if _matrix_header(sheet) is not None else header_fit(sheet, columns)

    sheet = read_sheet(source, form, fit, data)
    if (at := _matrix_header(sheet)) is not None and header_fit(sheet, columns) < 2:
        if weight is not None:
            raise InvalidInput(f"{source} is a matrix, so it has no column of weights to choose")
        return _matrix(sheet, at, arms, form)
    first = [as_name(cell) for cell in sheet.rows[sheet.comments] if cell.strip()]
    starts_with_edge = len(first) > 1 and set(first[:2]) <= set(arms.names)
    named = header_fit(sheet, columns)
    if named > 1 or weight not in (None, UNWEIGHTED) or (named and not starts_with_edge):
        return _edges(headed_table(sheet, columns, form), arms, weight)
    if len(first) not in (2, 3):
        raise InvalidInput(
            f"{sheet.place(sheet.comments)}: {listing(first)} is not an edge. A graph's table is an edge list headed "
            "source,target,weight, or a matrix with the arms' names along its top and down its side"
        )
    table = bare_table(sheet, ["source", "target", "weight"], form)
    _check_not_a_matrix(table, arms)
    return _edges(table, arms, weight)


def _edges(table: Table, arms: Arms, weight: str | None) -> Graph:
    place = table.place
    if not any(table.header):

        def place(row: int) -> str:
            return table.place(row) + (" (if this is a header, make it source,target,weight)" if row == 0 else "")

    heads, tails = (positions(table.names(end), arms, place) for end in ("source", "target"))
    if "weight" in table and weight != UNWEIGHTED:
        weights = table.numbers("weight")
    else:
        numeric = [table.header[at].strip() for at in table.others() if any(map(is_number, table.cells(at)[:HEAD]))]
        if weight is None and (numeric := [heading for heading in numeric if heading]):
            raise which_weight(table.sheet.source, numeric)
        weights = np.ones(len(table))
    return Listing(arms, heads, tails, weights, table.place).graph()


def _check_not_a_matrix(table: Table, arms: Arms) -> None:
    """The rows 0,1,0 / 1,0,1 / 0,1,0 are a path as a matrix, and something else as edges."""
    if len(table) == len(table.positions) == len(arms):
        cells = [table.cells(column) for column in table.positions]
        if all(is_number(cell) for column in cells for cell in column) and cells == [
            *map(list, zip(*cells, strict=True))
        ]:
            raise InvalidInput(
                f"{table.sheet.source} could be a matrix or a list of edges. Add the header source,target,weight, "
                "or the arms' names along the top and down the side"
            )


def _margin(sheet: Sheet, at: int) -> int:
    """The column of the row labels, in the rows under row `at`."""
    return next(column for column, cell in enumerate(sheet.rows[at + 1]) if cell.strip())


def _column_labels(sheet: Sheet, at: int) -> list[str]:
    """One label for each row below, counted from the right: R leaves the corner cell out."""
    labels = [as_name(cell) for cell in sheet.rows[at]]
    while not labels[-1]:
        labels.pop()
    return labels[-(len(sheet.rows) - at - 1) :]


def _matrix_header(sheet: Sheet) -> int | None:
    """The row that lists the labels of most of the rows under it, if there is one."""
    for at in range(sheet.comments, min(len(sheet.rows) - 2, sheet.comments + HEAD)):
        top = [as_name(cell) for cell in sheet.rows[at] if cell.strip()]
        margin = _margin(sheet, at)
        below = sheet.rows[at + 1 : at + 1 + HEAD]
        side = {as_name(row[margin]) for row in below if margin < len(row)}
        if len(side) < len(below) - 1 or len(top) < len(below) or len(set(top)) < len(top) - 1:
            continue
        # In an edge list of three or four rows, the first can name all that the others start with.
        unlike_an_edge = (
            len(top) > 3 or not sheet.rows[at][0].strip() or len(top) < len(below[0]) or not is_number(top[-1])
        )
        if (at == sheet.comments or len(top) >= len(sheet.rows) - at - 1 > 2 or not any(map(is_number, top))) and (
            unlike_an_edge and max(map(len, below)) > len(below) and 2 * len(side.intersection(top)) > len(below)
        ):
            return at
    return None


def _matrix(sheet: Sheet, at: int, arms: Arms, form: Format) -> Graph:
    margin, labels = _margin(sheet, at), _column_labels(sheet, at)
    body = replace(sheet, rows=sheet.rows[at + 1 :], lines=sheet.lines[at + 1 :])
    size = len(body.rows)
    names = Table(body, (), {}).names(margin)
    if (
        unmatched := [row for row, name in enumerate(names) if name not in set(labels)]
        if set(names) != set(labels)
        else []
    ):
        raise InvalidInput(
            f"{body.place(unmatched[0])}: the row {names[unmatched[0]]!r} has no column of that name; "
            f"the columns without a row are {listing([label for label in labels if label not in names]) or 'none'}"
        )
    rows = matrix_labels(names, arms, body.place)
    columns = matrix_labels(labels, arms, lambda _: sheet.place(at))
    cells = []
    for number, row in enumerate(body.rows):
        entries = [cell.strip() or "0" for cell in row[margin + 1 : margin + 1 + size]]
        if "".join(row[margin + 1 + size :]).strip() or (len(entries) < size and sheet.separator == " "):
            raise InvalidInput(f"{body.place(number)}: {len(row) - margin - 1} weights, but there are {size} rows")
        cells += entries + ["0"] * (size - len(entries))
        own = number * size + labels.index(names[number])
        cells[own] = cells[own] if is_number(cells[own]) else "0"  # a diagonal of dashes or NA means nothing
    weights = parse_numbers(
        cells,
        lambda cell: f"{body.place(cell // size)}: the weight in column {labels[cell % size]!r}",
        separator=sheet.separator,
        decimal=form.decimal,
    )
    return from_labelled(weights.reshape(size, size), rows, columns, arms, body.place)
