"""From a text file or a workbook to rows of text cells. What the rows mean is for `table` to say."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, TypeAlias

from spectral_bai.errors import InvalidInput
from spectral_bai.storage import PathLike, decode, read_bytes

Row: TypeAlias = Sequence[str]

HEAD = 60
"""A header is looked for in this many rows."""

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SEPARATORS = "\t;,| "  # on a tie the earlier wins: commas also mark decimals, and spaces occur in names
_COMMENT = re.compile(r"[#%]+(?: +|(?=\n)|$)")


@dataclass(frozen=True, kw_only=True)
class Format:
    """What a file may leave open: its text `encoding`, its `decimal` mark, and which `sheet` of a workbook to read."""

    encoding: str | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Sheet:
    """The rows that are not blank, with their line numbers. The first `comments` of them began with # or %."""

    source: str
    rows: list[Row]
    lines: list[int]
    separator: str | None = None
    comments: int = 0

    def place(self, row: int) -> str:
        """Where a row stands, for a message."""
        return f"{self.source}, {'line' if self.separator else 'row'} {self.lines[row]}"

    def below(self, start: int) -> "Sheet":
        """The rows from `start` on."""
        return replace(self, rows=self.rows[start:], lines=self.lines[start:], comments=0)


def read_sheet(path: PathLike, form: Format, fit: Callable[[Sheet], int], data: bytes | None = None) -> Sheet:
    """The rows of a file, or of its `data`. `fit` scores the top of a sheet, to choose a separator or a worksheet."""
    data = read_bytes(path) if data is None else data
    if data.startswith(WORKBOOK_SIGNATURES):
        sheet = _worksheet(data, str(path), form.sheet, fit)
    else:
        sheet = _delimited(decode(data, path, form.encoding), str(path), fit)
    if len(sheet.rows) <= sheet.comments:
        raise InvalidInput(f"{sheet.source} is empty")
    return sheet


def _delimited(text: str, source: str, fit: Callable[[Sheet], int]) -> Sheet:
    if "\0" in text:
        raise InvalidInput(
            f"{source} holds zero bytes, so it is damaged, or is not a table (for UTF-16, give --encoding utf-16-le)"
        )
    lines = [line.rstrip(" \n") + "\n" for line in io.StringIO(text, newline=None)]
    comments = 0
    for number, line in enumerate(lines):
        if mark := _COMMENT.match(line):
            lines[number] = line[mark.end() :]
            comments += bool(lines[number].strip())
        elif line.strip():
            break
    head = list(islice(filter(str.strip, lines), comments + HEAD))

    def merit(separator: str) -> tuple[bool, int]:
        sheet = Sheet(source, *_split(head, separator, source, strict=False), separator, comments)
        splits = [len(row) > 1 for row in sheet.rows[comments:]] or [False]
        return splits[-1] or 2 * sum(splits) >= len(splits), fit(sheet)

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    if merits["\t"][1] >= max(merits[" "][1], 1) and not head[0].startswith('"'):
        del merits[" "]  # one column of names, unless R has quoted them
    separator = max(merits, key=merits.__getitem__)
    return Sheet(source, *_split(lines, separator, source, strict=True), separator, comments)


def _split(lines: Iterable[str], separator: str, source: str, *, strict: bool) -> tuple[list[Row], list[int]]:
    if separator == " ":
        lines = (line.replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    rows: list[Row] = []
    numbers, number = [], 1
    try:
        for row in reader:
            if "".join(row).strip():
                rows.append(tuple(row))  # the garbage collector stops visiting tuples of text, but not lists
                numbers.append(number)
            number = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InvalidInput(f"{source}, line {number}: a quoted cell is not closed properly ({error})") from None
    return rows, numbers


def _worksheet(data: bytes, source: str, wanted: str | None, fit: Callable[[Sheet], int]) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if wanted is not None and wanted not in book.sheet_names:
            raise InvalidInput(f"{source} has no sheet {wanted!r}; its sheets are {listing(book.sheet_names)}")
        for name in book.sheet_names if wanted is None else [wanted]:
            values = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            cells = (tuple(map(_text, row)) for row in values)
            if rows := {number: row for number, row in enumerate(cells, 1) if "".join(row).strip()}:
                sheets[name] = Sheet(f"{source}, sheet {name!r}", list(rows.values()), list(rows))
    except CalamineError as error:
        raise InvalidInput(f"{source} is damaged, or is not a workbook: {error}") from None
    fits = {name: fit(sheet) for name, sheet in sheets.items()}
    best = [name for name in fits if fits[name] == max(fits.values())]
    if len(best) > 1:
        raise InvalidInput(
            f"{source}: the table could be on any of the sheets {listing(best)}; choose with --sheet or --graph-sheet"
        )
    return sheets[best[0]] if best else Sheet(source, [], [])


def _text(cell: object) -> str:
    """A cell as it would be typed: a workbook stores the name 7 as 7.0."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def margin(row: Row) -> int:
    """How many blank cells a row starts with."""
    return next(column for column, cell in enumerate(row) if cell.strip())


def listing(names: Sequence[object], most: int = 8) -> str:
    """The first few of `names`, for a message."""
    return ", ".join(repr(name)[:60] for name in names[:most]) + (", …" if len(names) > most else "")
