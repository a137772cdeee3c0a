"""Find the photos under the paths that a user names."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from facenis.io.formats import PHOTO_SUFFIXES, has_image_content
from facenis.io.open_databases import is_held
from facenis.io.photos import PhotoSource

# Thumbnails, snapshots and deleted files, under names that do not start with a dot.
_SYSTEM_FOLDERS = {
    *("@eadir", "#recycle", "#snapshot", "@sharebin", "@sharesnap", "@tmp"),  # Synology
    *("@recycle", "@recently-snapshot", "@__thumb", "@transcode"),  # QNAP
    *("~snapshot", "~snapshots", "~snapsht", "trashbox"),  # NetApp, Buffalo
    *("$recycle.bin", "recycler", "recycled", "recycle bin", "system volume information"),
    *("__macosx", "network trash folder", "temporary items", "lost+found"),
}


class PhotoFinder:
    """Walks folders in name order, and counts the files in them that are not photos."""

    def __init__(self, passing_over: Iterable[Path] = ()) -> None:
        """It does not go down into the folders `passing_over`, which hold a command's output."""
        self._outputs = {Path(os.path.realpath(folder)) for folder in passing_over}
        self.other_files = 0

    def find(
        self, paths: Iterable[str | os.PathLike[str]], *, within: Path | None = None
    ) -> Iterator[str]:
        """Paths as given. What is not a folder is passed on, so that reading it can report why.

        `within` is the folder that the paths were listed from, to which no link may lead back.
        """
        ancestors = (Path(os.path.realpath(within)),) if within else ()
        for path in (os.fspath(given) for given in paths):
            if os.path.isdir(path):
                yield from self._walk(path, ancestors)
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
        named_as_one = Path(entry.name).suffix.lower() in PHOTO_SUFFIXES
        try:
            is_file = entry.is_file()
        except OSError:
            return True  # such as a link to itself: reading it fails too, and becomes an error line
        # A pipe or device would block; a dangling link is a photo that has gone missing.
        if is_file:
            is_photo = named_as_one or (not is_held(entry.path) and has_image_content(entry.path))
        else:
            is_photo = named_as_one and not os.path.exists(entry.path)
        self.other_files += not is_photo
        return is_photo

    def _walk(self, folder: str, ancestors: tuple[Path, ...]) -> Iterator[str]:
        real = Path(os.path.realpath(folder))
        # A link that leads back up would give one person everyone else's photos.
        leads_up = any(ancestor.is_relative_to(real) for ancestor in ancestors)
        if leads_up or (ancestors and real in self._outputs):
            return
        try:
            entries = visible_entries(folder)
        except OSError:
            yield folder  # reading it fails in the same way, and becomes an error line
            return
        for entry in entries:
            if is_folder(entry):
                yield from self._walk(entry.path, (*ancestors, real))
            elif self.is_photo(entry):
                yield entry.path


def visible_entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """Without what is hidden, or is the system's own."""
    with os.scandir(folder) as entries:
        visible = [e for e in entries if e.name[0] != "." and e.name.lower() not in _SYSTEM_FOLDERS]
    return sorted(visible, key=lambda entry: entry.name)


def is_folder(entry: os.DirEntry[str]) -> bool:
    """`DirEntry.is_dir` raises for a link that cannot be followed."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
