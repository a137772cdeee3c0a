"""Writes output files: whole or not at all, and never over an input."""

import os
import secrets
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from facenis.core.errors import InputError
from facenis.io.open_databases import is_held

_STOP_SIGNALS = [getattr(signal, n) for n in ("SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, n)]


@contextmanager
def replacing(path: str | os.PathLike[str], *, private: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete."""
    target = Path(path)
    draft = target.parent / f".{secrets.token_hex(8)}.part"
    mode = 0o600 if private else 0o666
    with _unwinding_when_stopped():
        try:
            with open(draft, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        except OSError as error:
            raise InputError(f"cannot write {target}: {error.strerror or error}") from None
        finally:
            if os.path.exists(draft):
                draft.unlink()


def write_atomically(path: str | os.PathLike[str], content: bytes, *, private: bool = True) -> None:
    with replacing(path, private=private) as file:
        file.write(content)


def check_output(output: str | os.PathLike[str], inputs: Iterable[object]) -> None:
    """Refuse, before any work is done, an output that cannot be written or is also an input."""
    path = Path(output)
    if path.is_dir() or not path.parent.is_dir():
        problem = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise InputError(f"cannot write {path}: {problem}")
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"cannot write {path}: it is not an ordinary file")
    if is_held(path) or _is_database(path):
        raise InputError(f"{path} is a database, perhaps a gallery: choose another output")
    for source in inputs:
        if (
            isinstance(source, str | os.PathLike)
            and os.path.exists(source)
            and path.samefile(source)
        ):
            raise InputError(f"{path} is one of the inputs: choose another output")


def _is_database(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"
    return False


@contextmanager
def _unwinding_when_stopped() -> Iterator[None]:
    """A signal that would end the process at once first lets the block clean up, as Ctrl+C does.

    Python gives signals only to the main thread, and a program's own handlers are left alone.
    """
    received = []

    def unwind(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second must not cut the cleaning short
            raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    fatal = [n for n in _STOP_SIGNALS if is_main and signal.getsignal(n) == signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, unwind)
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
