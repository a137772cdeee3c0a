"""Who is to be enrolled from which photos: a folder of people, or a CSV roster."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from facenis.core.boxes import Box
from facenis.core.errors import InputError
from facenis.core.names import name_key
from facenis.core.results import Enrolment, EnrolmentStatus
from facenis.io.folders import PhotoFinder, is_folder, visible_entries
from facenis.io.photos import PhotoSource, path_given
from facenis.io.tabular import read_rows, resolve


@dataclass(frozen=True, eq=False)
class Entry:
    """A photo offered for a person. `problem` is why it is known already to be of no use."""

    name: str
    photo: PhotoSource
    external_id: str | None = None
    problem: str | None = None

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
    entries = []
    for row in read_rows(path, ["person", "path"]):
        if blank := [column for column in ("person", "path") if not row[column]]:
            problem = f"line {row.line} of {path.name} has no {blank[0]}"
            entries.append(Entry(row["person"], row["path"], problem=problem))
        else:
            found = _entries_of(row["person"], resolve(row["path"], path), finder)
            entries += [replace(entry, external_id=row["id"] or None) for entry in found]
    return _with_namesakes_apart(entries, path)


def _with_namesakes_apart(entries: list[Entry], path: Path) -> list[Entry]:
    """People who share a name get their ids after it."""
    ids_of: dict[str, set[str]] = defaultdict(set)
    first_of: dict[str, Entry] = {}
    for entry in entries:
        if entry.external_id:
            ids_of[_key(entry)].add(entry.external_id)
            first = first_of.setdefault(entry.external_id, entry)
            if _key(first) != _key(entry):
                raise InputError(
                    f"{path} gives the id {entry.external_id} to both {first.name} and {entry.name}"
                )

    def apart(entry: Entry) -> Entry:
        if len(ids_of[_key(entry)]) < 2:
            return entry
        if entry.external_id is None:
            return replace(entry, problem=f"several people are called {entry.name}: give an id")
        return replace(entry, name=f"{entry.name} ({entry.external_id})")

    return [apart(entry) for entry in entries]


def _key(entry: Entry) -> str:
    with suppress(InputError):  # enrolling it will say what is wrong with the name
        return name_key(entry.name)
    return entry.name
