"""Reads CSV files and workbooks as people save them, and writes cells that are not run."""

import csv
import io
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from facenis.core.errors import InputError
from facenis.core.names import folded
from facenis.io.columns import Headers
from facenis.io.filenames import as_file_name
from facenis.io.text import read_text
from facenis.io.workbooks import WORKBOOK_SUFFIXES, read_sheets

_LONGEST_CELL = 4096  # the longest path that a system takes
_MOST_TITLE_LINES = 1000

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    """Stripped, by the column's name in the layout. A column that the file lacks reads as empty."""
    ignored: dict[str, str]
    """The other cells that are not empty, by their header."""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Layout:
    """The columns that a file may have, each with the headers that it goes by."""

    columns: Mapping[str, Headers]
    required: Sequence[Headers]
    """A header row holds one of each of these."""

    def is_header(self, cells: Iterable[str]) -> bool:
        keys = set(map(_key, cells))
        return all(keys.intersection(map(_key, headers)) for headers in self.required)

    def places(self, header: Sequence[str]) -> dict[int, str]:
        """The names of the columns that are understood, by position."""
        keys, places = [_key(cell) for cell in header], {}
        for name, headers in self.columns.items():
            if key := next((key for key in map(_key, headers) if key in keys), None):
                if keys.count(key) > 1:
                    raise InputError(f"there are two columns called '{header[keys.index(key)]}'")
                places[keys.index(key)] = name
        return places


def read_rows(path: Path, layout: Layout) -> list[Row]:
    """The rows that are not blank, below the header row. Logs which columns were ignored."""
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    lines = _workbook_lines(path, layout) if is_workbook else _csv_lines(path, layout)
    line, header = next(lines, (0, []))
    if not header:
        names = ", ".join(headers[0] for headers in layout.required)
        raise InputError(f"{path} needs a header row with the columns {names}")
    try:
        places = layout.places(header)
    except InputError as error:
        raise InputError(f"{path}, line {line}: {error}") from None
    labels = [
        f"'{text}'" if text and header.count(text) == 1 else f"column {place + 1}"
        for place, text in enumerate(header)
    ]
    rows = []
    for line, cells in lines:
        if not any(cells) or all(
            _key(a) == _key(b) for a, b in zip_longest(cells, header, fillvalue="")
        ):
            continue
        filled = {place: cell for place, cell in enumerate(cells) if cell}
        if long := [p for p in places if len(filled.get(p, "")) > _LONGEST_CELL]:
            problem = f"the cell under {labels[long[0]]} is longer than {_LONGEST_CELL} characters"
            raise InputError(f"{path}, line {line}: {problem}")
        known = {name: filled.pop(place, "") for place, name in places.items()}
        rows.append(Row(line, known, {labels[place]: cell for place, cell in filled.items()}))
    if ignored := dict.fromkeys(label for row in rows for label in row.ignored):
        _log.warning("Ignored in %s: %s.", path.name, ", ".join(ignored))
    return rows


def resolve(cell: str, beside: Path) -> str:
    """A cell's path, which is relative to the file's folder and may be written as on Windows."""
    name = as_file_name(cell)
    path = beside.parent / os.path.expanduser(name)
    return str(path if os.path.exists(path) else beside.parent / name.replace("\\", "/"))


def inert(value: object) -> object:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{value}" if is_formula else value


def _key(header: str) -> str:
    return "".join(filter(str.isalnum, folded(header.replace("#", "no"))))


def _workbook_lines(path: Path, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Numbered rows from the header on, of the one sheet that has a header."""
    tables = {}
    for name, rows in read_sheets(path).items():
        lines = [(number, [cell.strip() for cell in row]) for number, row in enumerate(rows, 1)]
        starts = (n for n, row in enumerate(rows[:_MOST_TITLE_LINES]) if layout.is_header(row))
        if (start := next(starts, None)) is not None:
            tables[name] = lines[start:]
    if len(tables) > 1:
        raise InputError(f"{path} has a list in each of {', '.join(tables)}: hide all but one")
    return iter(next(iter(tables.values()), []))


def _csv_lines(path: Path, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Numbered rows from the header on."""
    lines = io.StringIO(read_text(path), newline="").readlines()
    for start, line in enumerate(lines[:_MOST_TITLE_LINES]):
        try:
            separator = csv.Sniffer().sniff(line[:_LONGEST_CELL], delimiters=",;\t|").delimiter
            reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
            header = [cell.strip() for cell in next(reader)]
        except csv.Error:
            continue
        if not layout.is_header(header):
            continue
        yield start + 1, header
        try:
            for values in reader:
                cells = [value.strip() for value in values]
                if any(cells[len(header) :]):
                    raise csv.Error(f"more cells than headers; put quotes round a {separator!r}")
                if any("\n" in cell and separator in cell for cell in cells):
                    raise csv.Error("a quotation mark above this line is not closed")
                yield start + reader.line_num, cells
        except csv.Error as error:
            problem = str(error).replace("field larger than field limit", "a cell is too long")
            raise InputError(f"{path}, line {start + reader.line_num}: {problem}") from None
        return
