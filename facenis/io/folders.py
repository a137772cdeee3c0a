"""Find the photos under the paths that a user names."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from facenis.io.open_databases import is_held
from facenis.io.photos import PhotoSource, has_image_content

_IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".heic", ".heif", ".hif", ".avif", ".webp"),
    *(".png", ".tif", ".tiff", ".bmp", ".gif", ".pgm", ".ppm", ".pbm", ".pnm"),
}


class PhotoFinder:
    """Walks folders in name order, and counts the files in them that are not photos."""

    def __init__(self, passing_over: Iterable[Path] = ()) -> None:
        """It does not go down into the folders `passing_over`, which hold a command's output."""
        self._outputs = {os.path.realpath(folder) for folder in passing_over}
        self.other_files = 0

    def find(self, paths: Iterable[str | os.PathLike[str]]) -> Iterator[str]:
        """Paths as given. What is not a folder is passed on, so that reading it can report why."""
        for path in (os.fspath(given) for given in paths):
            if os.path.isdir(path):
                yield from self._walk(path, ancestors=frozenset())
            else:
                yield path

    def find_any(
        self, sources: Iterable[PhotoSource | Iterable[PhotoSource]]
    ) -> Iterator[PhotoSource]:
        """Like `find`, for photos in memory too, and for lists of any of these."""
        for source in sources:
            if isinstance(source, str | os.PathLike):
                yield from self.find([source])
            elif isinstance(source, Iterable) and not isinstance(source, bytes | np.ndarray):
                yield from self.find_any(source)
            else:
                yield source

    def is_photo(self, entry: os.DirEntry[str]) -> bool:
        named_as_one = Path(entry.name).suffix.lower() in _IMAGE_SUFFIXES
        # A pipe or device would block; a dangling link is a photo that has gone missing.
        if entry.is_file():
            is_photo = named_as_one or (not is_held(entry.path) and has_image_content(entry.path))
        else:
            is_photo = named_as_one and not os.path.exists(entry.path)
        self.other_files += not is_photo
        return is_photo

    def _walk(self, folder: str, ancestors: frozenset[str]) -> Iterator[str]:
        real = os.path.realpath(folder)
        if real in ancestors or (ancestors and real in self._outputs):
            return
        try:
            entries = visible_entries(folder)
        except OSError:
            yield folder  # reading it fails in the same way, and becomes an error line
            return
        for entry in entries:
            if entry.is_dir():
                yield from self._walk(entry.path, ancestors | {real})
            elif self.is_photo(entry):
                yield entry.path


def visible_entries(folder: str | Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        # __MACOSX holds the resource forks of a zip file made on a Mac.
        visible = [e for e in entries if not e.name.startswith(".") and e.name != "__MACOSX"]
    return sorted(visible, key=lambda entry: entry.name)
