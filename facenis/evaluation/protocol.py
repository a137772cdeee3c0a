"""A protocol, read from a CSV file or workbook, or made by splitting a folder of people."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from facenis.core.errors import InputError
from facenis.core.names import clean_name, name_key
from facenis.io import columns
from facenis.io.folders import PhotoFinder
from facenis.io.roster import entries_in_folder
from facenis.io.tabular import Layout, Row, read_rows, resolve

_ONE_STRANGER_IN = 4
_PERSON = (*columns.WHOLE_NAME, "name")
_LAYOUT = Layout(
    {"path": columns.PATH, "person": _PERSON} | {n: (n,) for n in ("role", "group", "cropped")},
    required=[columns.PATH, _PERSON, ("role",)],
)
_ROLES = {"enroll": True, "enrol": True, "probe": False}
_TRUTHS = dict.fromkeys(["true", "yes", "y", "1"], True) | dict.fromkeys(
    ["false", "no", "n", "0"], False
)


@dataclass(frozen=True)
class Shot:
    path: str
    person: str
    group: str = ""
    cropped: bool = False


@dataclass(frozen=True)
class Protocol:
    """A probe whose person has no enrolled shot is a stranger."""

    name: str
    enrolled: tuple[Shot, ...]
    probes: tuple[Shot, ...]

    def __post_init__(self) -> None:
        if not self.enrolled or not self.probes:
            raise InputError(f"{self.name} needs photos to enrol and photos to probe with")
        enrolled = {os.path.abspath(shot.path) for shot in self.enrolled}
        if both := [shot.path for shot in self.probes if os.path.abspath(shot.path) in enrolled]:
            raise InputError(f"{both[0]} is both enrolled and a probe, which would flatter")

    def of_people(self, keep: Callable[[str], bool]) -> "Protocol":
        shots = (tuple(s for s in part if keep(s.person)) for part in (self.enrolled, self.probes))
        return Protocol(self.name, *shots)


def read_protocol(
    source: str | os.PathLike[str], *, cropped: bool = False, photos_to_enrol: int = 1
) -> Protocol:
    """`cropped` holds where a CSV does not say. `photos_to_enrol` is for splitting a folder."""
    path = Path(source)
    shots = _split(path, cropped, photos_to_enrol) if path.is_dir() else _from_csv(path, cropped)
    enrolled, probes = (tuple(s for s, role in shots if role is wanted) for wanted in (True, False))
    return Protocol(path.resolve().name, enrolled, probes)


def _split(folder: Path, cropped: bool, photos_to_enrol: int) -> list[tuple[Shot, bool]]:
    """Enrol people's first photos. Every fourth person, and any with too few, is a stranger."""
    if photos_to_enrol < 1:
        raise InputError(f"at least one photo must be enrolled, not {photos_to_enrol}")
    albums: dict[str, list[Shot]] = defaultdict(list)
    for entry in entries_in_folder(folder, PhotoFinder()):
        if not entry.problem:
            album = albums[name_key(entry.name)]
            person = album[0].person if album else clean_name(entry.name)
            album.append(Shot(str(entry.photo), person, cropped=cropped))
    full = [key for key, album in albums.items() if len(album) > photos_to_enrol]
    members = {key for number, key in enumerate(full, 1) if number % _ONE_STRANGER_IN}
    return [
        (shot, key in members and index < photos_to_enrol)
        for key, album in albums.items()
        for index, shot in enumerate(album)
    ]


def _from_csv(path: Path, cropped: bool) -> list[tuple[Shot, bool]]:
    spellings: dict[str, str] = {}
    shots = []
    for row in read_rows(path, _LAYOUT):
        try:
            if not row["path"]:
                raise InputError("there is no path")
            person = spellings.setdefault(name_key(row["person"]), clean_name(row["person"]))
            is_cropped = _choice(row, "cropped", _TRUTHS) if row["cropped"] else cropped
            shot = Shot(resolve(row["path"], path), person, row["group"], is_cropped)
            shots.append((shot, _choice(row, "role", _ROLES)))
        except InputError as error:
            raise InputError(f"{path}, line {row.line}: {error}") from None
    return shots


def _choice(row: Row, column: str, meanings: dict[str, bool]) -> bool:
    if (word := row[column].casefold()) not in meanings:
        raise InputError(f"{column} is '{row[column]}', not one of {', '.join(meanings)}")
    return meanings[word]
