"""Reads CSV files as spreadsheets save them, and writes cells that they will not run."""

import csv
import io
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from facenis.core.errors import InputError
from facenis.io.text import read_text


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    """By lower-case header, and stripped. A column that the file lacks reads as empty."""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


def read_rows(path: Path, required: Collection[str]) -> list[Row]:
    """The rows that are not blank, below the first that holds the `required` headers."""
    lines = io.StringIO(read_text(path), newline="").readlines()
    for start, line in enumerate(lines):
        if not all(column in line.casefold() for column in required):
            continue
        try:
            separator = csv.Sniffer().sniff(line, delimiters=",;\t|").delimiter
        except csv.Error:
            continue
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        header = [cell.strip().casefold() for cell in next(reader)]
        if not set(required) <= set(header):
            continue
        if twice := [column for column in header if column and header.count(column) > 1]:
            raise InputError(f"{path} has two columns called '{twice[0]}'")
        rows = []
        try:
            for values in reader:
                cells = [value.strip() for value in values]
                if any(cells[len(header) :]):
                    raise csv.Error(f"more cells than headers; put quotes round a {separator!r}")
                if any("\n" in cell and separator in cell for cell in cells):
                    raise csv.Error("a quotation mark above this line is not closed")
                if any(cells) and [cell.casefold() for cell in cells] != header:
                    rows.append(
                        Row(start + reader.line_num, dict(zip(header, cells, strict=False)))
                    )
        except csv.Error as error:
            raise InputError(f"{path}, line {start + reader.line_num}: {error}") from None
        return rows
    raise InputError(f"{path} needs a header row with the columns {', '.join(required)}")


def resolve(cell: str, beside: Path) -> str:
    """A cell's path, which is relative to the file's folder and may be written as on Windows."""
    path = beside.parent / os.path.expanduser(cell)
    return str(path if os.path.exists(path) else beside.parent / cell.replace("\\", "/"))


def inert(value: object) -> object:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{value}" if is_formula else value
