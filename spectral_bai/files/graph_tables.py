"""Graphs held in tables: edge lists, and telling them from matrices."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spectral_bai.errors import InvalidInput
from spectral_bai.files.decimals import is_number
from spectral_bai.files.matrices import check_no_weight_chosen, from_matrix_sheet, matrix_header
from spectral_bai.files.sheets import Format, Sheet, listing, margin, read_sheet
from spectral_bai.files.table import Column, Table, as_name, bare_table, headed_table, header_fit, heading_key
from spectral_bai.model.arms import Arms
from spectral_bai.model.graph import Graph
from spectral_bai.model.graph_input import Listing, positions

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
    """An edge list, with a header or without, or a matrix with the same arms' names along its top and down its side."""
    columns = [_SOURCE, _TARGET, _WEIGHT.headed(None if weight == UNWEIGHTED else weight)]

    def fit(sheet: Sheet) -> int:
        return 2 if matrix_header(sheet, arms) is not None else header_fit(sheet, columns)

    sheet = read_sheet(source, form, fit, data)
    named = header_fit(sheet, columns)
    if named < 2 and (matrix := from_matrix_sheet(sheet, arms, form)) is not None:
        check_no_weight_chosen(source, weight)
        return matrix
    first = [as_name(cell) for cell in sheet.rows[sheet.comments] if cell.strip()]
    starts_with_edge = len(first) > 1 and set(first[:2]) <= set(arms.names)
    if named > 1 or weight not in (None, UNWEIGHTED) or (named and not starts_with_edge):
        return _edges(headed_table(sheet, columns, form), arms, weight)
    if len(first) not in (2, 3) or len({margin(row) for row in sheet.rows[sheet.comments :][:3]}) > 1:
        raise InvalidInput(
            f"{sheet.place(sheet.comments)}: {listing(first)} is not an edge. A graph's table is an edge list headed "
            "source,target,weight, or a matrix with the same arms' names along its top and down its side"
        )
    return _edges(bare_table(sheet, ["source", "target", "weight"], form), arms, weight)


def _edges(table: Table, arms: Arms, weight: str | None) -> Graph:
    def place(row: int) -> str:
        unrecognised = row == 0 and not any(table.header)
        return table.place(row) + (" (if this is a header, make it source,target,weight)" if unrecognised else "")

    if table.sheet.separator == "\t":
        table = _with_spaces_for_tabs(table, arms)
    heads, tails = (positions(table.names(end), arms, place) for end in ("source", "target"))
    if "weight" in table and weight != UNWEIGHTED:
        weights = table.numbers("weight")
    else:
        numeric = [table.header[at].strip() for at in table.others() if _may_be_weights(table, at)]
        if weight is None and numeric:
            raise which_weight(table.sheet.source, numeric)
        weights = np.ones(len(table))
    return Listing(arms, heads, tails, weights, table.place).graph()


def _with_spaces_for_tabs(table: Table, arms: Arms) -> Table:
    """Published edge lists are split at any white space, so a line of one may have spaces where the rest have tabs."""
    known, width = set(arms.names), len(table.header)
    rows = [
        row[0].split() if len(row) == 1 and row[0] not in known and len(row[0].split()) == width else row
        for row in table.sheet.rows
    ]
    return replace(table, sheet=replace(table.sheet, rows=rows))


def _may_be_weights(table: Table, at: int) -> bool:
    """Any column of numbers may, but for the row numbers that pandas and R put first, or Gephi's edge ids."""
    heading = heading_key(table.header[at])
    return heading != "id" and bool(heading or at) and any(map(is_number, table.cells(at)))
