"""Gets a published model file, from the network or from a folder, and checks it."""

import bz2
import hashlib
import tempfile
from pathlib import Path

from facenis.core.errors import ModelError

_LARGEST_FILE = 30_000_000


def download_model(url: str, sha256: str, *, install_command: str) -> bytes:
    """Like `read_model`, for an address. A failure points to `install_command --from FOLDER`."""
    import pooch

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, url.rpartition("/")[2])
        try:
            pooch.HTTPDownloader(timeout=30)(url, path, None)
        except OSError as error:
            raise ModelError(
                f"cannot download {url} ({error}): fetch it some other way, "
                f"then run `{install_command} --from FOLDER`"
            ) from None
        return read_model(path, sha256)


def read_model(path: Path, sha256: str) -> bytes:
    """A file's content, unpacked if it is .bz2. Raises `ModelError` unless it has this digest."""
    try:
        with bz2.open(path) if path.suffix == ".bz2" else path.open("rb") as file:
            content = file.read(_LARGEST_FILE)
    except (OSError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ModelError(f"cannot read {path.name} ({cause})") from None
    if hashlib.sha256(content).hexdigest() != sha256:
        raise ModelError(f"{path.name} has the wrong SHA-256 digest")
    return content
