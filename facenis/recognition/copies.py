"""Copies of identified photos: annotated, or sorted into a folder for each person."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from facenis.core.errors import FacenisError, InputError
from facenis.core.results import Result
from facenis.io.filenames import as_file_name
from facenis.io.output import write_atomically
from facenis.io.photos import opened_photo
from facenis.parallel.threads import ordered_map

# What some file system forbids, hides or drops; and %, so that no two names share a folder.
_UNSAFE = re.compile(r'[%/\\:*?"<>|]|^\.|\.$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)).', re.I)
_LONGEST_FOLDER_BYTES = 200


class Copier:
    """Never replaces a file. A copy that is there already is not made again."""

    def __init__(self, *, annotate: Path | None, sort_into: Path | None) -> None:
        self._annotated, self._sorted = annotate, sort_into
        self.failures: list[str] = []
        for folder in filter(None, (annotate, sort_into)):
            _make_folder(folder)

    def copying(
        self, answers: Iterable[list[Result]], workers: int | None
    ) -> Iterator[list[Result]]:
        """Passes each photo's results on, once its copies are written."""
        if not (self._annotated or self._sorted):
            yield from answers
            return
        # Drawn on threads, but written in order, so that numbers go to the same photos each time.
        for results, picture in ordered_map(self._drawn, answers, workers):
            source = Path(results[0].path or "")
            if self._annotated and picture:
                with self._noting_failure(source):
                    _place(picture, self._annotated / _annotated_name(source), like=source)
            for person in dict.fromkeys(filter(None, (result.person for result in results))):
                if self._sorted:
                    with self._noting_failure(source):
                        folder = _make_folder(self._sorted / as_file_name(folder_name(person)))
                        _place(source.read_bytes(), folder / source.name, like=source)
            yield results

    def _drawn(self, results: list[Result]) -> tuple[list[Result], bytes | None]:
        if self._annotated and results[0].status != "error":
            from facenis.drawing.annotations import Mark, marked
            from facenis.drawing.sheet import encoded

            source = Path(results[0].path or "")
            marks = [Mark(r.box, r.person, r.status) for r in results if r.box]
            with self._noting_failure(source), opened_photo(source, whole=True) as photo:
                picture = marked(photo.pixels, marks)
                return results, encoded(picture, _annotated_name(source).suffix.lower())
        return results, None

    @contextmanager
    def _noting_failure(self, source: Path) -> Iterator[None]:
        try:
            yield
        except (FacenisError, OSError) as error:
            self.failures.append(f"{source}: {error}")


def folder_name(person: str) -> str:
    name = _UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", person)
    if len(name.encode()) <= _LONGEST_FOLDER_BYTES:
        return name
    start = name.encode()[:_LONGEST_FOLDER_BYTES].decode(errors="ignore")
    return f"{start} {hashlib.sha256(name.encode()).hexdigest()[:12]}"


def _annotated_name(source: Path) -> Path:
    name = Path(source.name)
    return name if name.suffix.lower() in (".jpg", ".jpeg", ".png") else Path(f"{name}.jpg")


def _make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    return folder


def _place(content: bytes, wanted: Path, *, like: Path) -> None:
    """Under the first of NAME, NAME (2), … that is free, with the date and mode of `like`."""
    original = like.stat()
    for number in itertools.count(1):
        target = wanted if number == 1 else wanted.with_stem(f"{wanted.stem} ({number})")
        try:
            target.touch(0o600, exist_ok=False)  # takes the name, whoever else is writing here
        except FileExistsError:
            is_as_long = target.is_file() and target.stat().st_size == len(content)
            if is_as_long and target.read_bytes() == content:
                return
            continue
        try:
            write_atomically(target, content)
        except BaseException:
            target.unlink()
            raise
        with suppress(OSError):  # a memory card has no modes
            os.utime(target, ns=(original.st_atime_ns, original.st_mtime_ns))
            target.chmod(original.st_mode & 0o666)
        return
