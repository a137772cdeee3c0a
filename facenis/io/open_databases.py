"""The gallery files that this process has open.

On POSIX, closing any descriptor of a file drops all of a process's locks on it, SQLite's among
them. So code that peeks into files asks here first.
"""

import os
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

_paths: WeakKeyDictionary[object, Path] = WeakKeyDictionary()


def hold(owner: object, path: Path) -> None:
    _paths[owner] = path


def is_held(path: str | Path) -> bool:
    for reference in _paths.keyrefs():
        with suppress(OSError, KeyError, TypeError):
            if os.path.samefile(path, _paths[reference()]):
                return True
    return False
