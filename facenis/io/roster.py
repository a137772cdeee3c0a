"""Who is to be enrolled from which photos: a folder of people, or a roster."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

from facenis.core.boxes import Box
from facenis.core.dates import is_day_first, parse_expiry
from facenis.core.errors import InputError
from facenis.core.names import folded, name_key
from facenis.core.results import Enrolment, EnrolmentStatus
from facenis.io import columns
from facenis.io.folders import PhotoFinder, is_folder, visible_entries
from facenis.io.photos import PhotoSource, path_given
from facenis.io.tabular import Layout, Row, read_rows, resolve

_LAYOUT = Layout(
    {
        "person": columns.WHOLE_NAME,
        "given_name": columns.GIVEN_NAME,
        "family_name": columns.FAMILY_NAME,
        "path": columns.PATH,
        "id": columns.ID,
        "expiry": columns.EXPIRY,
        "last_day": columns.LAST_DAY,
    },
    required=[columns.WHOLE_NAME + columns.GIVEN_NAME, columns.PATH],
)


@dataclass(frozen=True, eq=False)
class Entry:
    """A photo offered for a person. `problem` is why it is known already to be of no use."""

    name: str
    photo: PhotoSource
    external_id: str | None = None
    problem: str | None = None
    expires_on: date | None = None

    def outcome(
        self, status: EnrolmentStatus, reason: str | None = None, box: Box | None = None
    ) -> Enrolment:
        path = path_given(self.photo)
        return Enrolment(path=path, status=status, person=self.name, box=box, reason=reason)


def read_entries(source: Path, finder: PhotoFinder) -> list[Entry]:
    entries = entries_in_folder(source, finder) if source.is_dir() else _in_roster(source, finder)
    if not entries:
        raise InputError(f"there are no photos in {source}")
    return entries


def entries_in_folder(folder: Path, finder: PhotoFinder) -> list[Entry]:
    """FOLDER/<person>/..., and loose FOLDER/<person>.jpg."""
    try:
        children = visible_entries(folder)
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None
    entries = []
    for child in children:
        if is_folder(child):
            entries += _entries_of(child.name, child.path, finder, within=folder)
        elif finder.is_photo(child):
            entries.append(Entry(Path(child.name).stem, child.path))
    return entries


def _entries_of(
    name: str, path: str, finder: PhotoFinder, within: Path | None = None
) -> list[Entry]:
    found = [Entry(name, photo) for photo in finder.find([path], within=within)]
    return found or [Entry(name, path, problem="the folder holds no photo")]


def _in_roster(path: Path, finder: PhotoFinder) -> list[Entry]:
    rows = read_rows(path, _LAYOUT)
    day_first = is_day_first(row[column] for row in rows for column in ("expiry", "last_day"))
    doubts = _doubts(rows, path)
    entries = []
    for row in rows:
        try:
            expiry = _expiry(row, day_first)
        except InputError as error:
            raise InputError(f"{path}, line {row.line}: {error}") from None
        name = _name(row)
        if not (name and row["path"]):
            problem = f"line {row.line} of {path.name} has no {'path' if name else 'person'}"
            entries.append(Entry(name, row["path"], problem=problem))
            continue
        for entry in _entries_of(name, resolve(row["path"], path), finder):
            doubt = entry.problem or doubts.get(row.line)
            entries.append(
                replace(entry, external_id=row["id"] or None, expires_on=expiry, problem=doubt)
            )
    return _with_namesakes_apart(entries, path)


def _name(row: Row) -> str:
    given, family = row["given_name"], row["family_name"]
    # "Name" beside "Surname" may hold the given name or the whole.
    is_whole = " " in given and f" {folded(family)} " in f" {folded(given).replace(',', ' ')} "
    return row["person"] or (given if is_whole else f"{given} {family}".strip())


def _expiry(row: Row, day_first: bool | None) -> date | None:
    first_day_without, last_day = (
        parse_expiry(row[column], day_first=day_first) if row[column] else None
        for column in ("expiry", "last_day")
    )
    day_after = last_day + timedelta(1) if last_day and last_day < date.max else None
    return min(filter(None, (first_day_without, day_after)), default=None)


def _doubts(rows: list[Row], path: Path) -> dict[int, str]:
    """By line: rows that share a name and have no id, but that another column tells apart."""
    namesakes: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        namesakes[_key(_name(row))].append(row)
    doubts: dict[int, str] = {}
    for group in namesakes.values():
        values: dict[str, set[str]] = defaultdict(set)
        for row in group:
            for label, cell in _details(row).items():
                values[label] |= {_key(cell)} if cell else set()
        if differing := [label for label, seen in values.items() if len(seen) > 1]:
            doubt = (
                f"the rows of {_name(group[0])} in {path.name} differ in {differing[0]}, so they "
                "may be several people: add a column 'id', with one id for each person"
            )
            doubts |= {row.line: doubt for row in group if not row["id"]}
    return doubts


def _details(row: Row) -> dict[str, str]:
    """What a row says besides its name, id and path."""
    details = row.ignored | {"their expiry": row["expiry"] or row["last_day"]}
    if row["person"]:
        details |= {"their given name": row["given_name"], "their surname": row["family_name"]}
    return details


def _with_namesakes_apart(entries: list[Entry], path: Path) -> list[Entry]:
    """People who share a name get their ids after it."""
    ids_of: dict[str, set[str]] = defaultdict(set)
    first_of: dict[str, Entry] = {}
    for entry in entries:
        if entry.external_id:
            ids_of[_key(entry.name)].add(entry.external_id)
            first = first_of.setdefault(entry.external_id, entry)
            if _key(first.name) != _key(entry.name):
                raise InputError(
                    f"{path} gives the id {entry.external_id} to both {first.name} and {entry.name}"
                )

    def apart(entry: Entry) -> Entry:
        if len(ids_of[_key(entry.name)]) < 2:
            return entry
        if entry.external_id is None:
            return replace(entry, problem=f"several people are called {entry.name}: give an id")
        return replace(entry, name=f"{entry.name} ({entry.external_id})")

    return [apart(entry) for entry in entries]


def _key(name: str) -> str:
    with suppress(InputError):  # enrolling it will say what is wrong with the name
        return name_key(name)
    return name
