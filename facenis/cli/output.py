"""Results go to standard output; messages, questions and progress to standard error."""

import csv
import json
import logging
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Any

import typer

from facenis.cli.options import Format
from facenis.core.errors import InputError
from facenis.io.tabular import inert

if TYPE_CHECKING:
    from facenis.parallel.threads import Progress

Record = Mapping[str, Any]


def printable(value: object) -> str:
    """Text that cannot steer a terminal: control characters are spelled out."""
    return "".join(
        repr(character)[1:-1] if unicodedata.category(character) in ("Cc", "Cs") else character
        for character in str(value)
    )


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def confirm(question: str, yes: bool) -> None:
    """Stop the command unless the user agrees."""
    try:
        agreed = yes or typer.confirm(printable(question), err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        raise InputError("nothing was changed; --yes goes ahead without asking")


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


class Printer:
    """Prints records as they come. A table's columns have these widths, and grow when they must."""

    def __init__(self, output_format: Format, widths: Mapping[str, int]) -> None:
        self._format, self._widths = output_format, dict(widths)
        self._started = False

    def __call__(
        self, record: Record, *, row: Record | None = None, cells: Record | None = None
    ) -> None:
        """`record` is for JSON. `cells`, for CSV, and `row`, for the table, default to it."""
        if self._format is Format.jsonl:
            print(json.dumps(record, default=date_as_text))
        elif self._format is Format.csv:
            cells = cells or record
            writer = csv.writer(sys.stdout, lineterminator="\n")
            if not self._started:
                writer.writerow(cells)
            writer.writerow([inert(_joined(value)) for value in cells.values()])
        else:
            texts = {key: _shown((row or record)[key]) for key in self._widths}
            self._widths = {k: max(w, _width(texts[k]), len(k)) for k, w in self._widths.items()}
            if not self._started:
                self._line({key: key.upper().replace("_", " ") for key in texts})
            self._line(texts)
        self._started = True

    def _line(self, texts: Mapping[str, str]) -> None:
        padded = (text + " " * (self._widths[key] - _width(text)) for key, text in texts.items())
        print("  ".join(padded).rstrip())


def print_records(
    output_format: Format, records: Sequence[Record], columns: Iterable[str] | None = None
) -> None:
    """Print records that are all at hand. A table shows only `columns`, if given."""
    keys = list(columns or (records[0] if records else ()))
    widths = {key: max((_width(_shown(r[key])) for r in records), default=0) for key in keys}
    printer = Printer(output_format, widths)
    for record in records:
        printer(record)


def date_as_text(value: object) -> str:
    return value.isoformat() if isinstance(value, date) else str(value)


@contextmanager
def progress_bar(label: str) -> Iterator["Progress | None"]:
    """Shown only on a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(
        *columns,
        console=console.Console(stderr=True, soft_wrap=True),
        transient=True,
        # Results that share the terminal must scroll above the bar; others must stay where they go.
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _joined(value: object) -> object:
    return "; ".join(map(str, value)) if isinstance(value, list | tuple) else value


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else printable(_joined(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
