"""Find the photos under the paths that a user names."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from facenis.photos import has_image_content

_IMAGE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .heic .heif .hif .avif .webp .tif .tiff .bmp .gif "
    ".pgm .ppm .pbm .pnm .jp2".split()
)


class PhotoFinder:
    """Walks folders in name order, and counts the files in them that are not photos."""

    def __init__(self) -> None:
        self.other_files = 0

    def find(self, paths: Iterable[str | os.PathLike[str]]) -> Iterator[str]:
        """Paths as given. What is not a folder is passed on, so that reading it can report why."""
        for path in map(os.fspath, paths):
            if os.path.isdir(path):
                yield from self._walk(path, ancestors=frozenset())
            else:
                yield path

    def is_photo(self, entry: os.DirEntry[str]) -> bool:
        named_as_one = Path(entry.name).suffix.lower() in _IMAGE_SUFFIXES
        # A pipe or device would block; a dangling link is a photo that has gone missing.
        if entry.is_file():
            is_photo = named_as_one or has_image_content(entry.path)
        else:
            is_photo = named_as_one and not os.path.exists(entry.path)
        self.other_files += not is_photo
        return is_photo

    def _walk(self, folder: str, ancestors: frozenset[str]) -> Iterator[str]:
        real = os.path.realpath(folder)
        if real in ancestors:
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
