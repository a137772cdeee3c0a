"""Installs the models' files as their maker publishes them, and finds them again."""

import argparse
import hashlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from facenis.plugin import ModelError, models_folder

_MAKERS_FOLDER = (
    "https://github.com/minivision-ai/Silent-Face-Anti-Spoofing/raw/"
    "b6d5f04ad78778917853b25c778acef6d5626d15/resources/anti_spoof_models"
)
_LARGEST_FILE = 4_000_000


@dataclass(frozen=True)
class Model:
    file_name: str
    sha256: str
    context: float
    """It is shown this many times the face's box."""


MODELS = (
    Model(
        "2.7_80x80_MiniFASNetV2.pth",
        "a5eb02e1843f19b5386b953cc4c9f011c3f985d0ee2bb9819eea9a142099bec0",
        2.7,
    ),
    Model(
        "4_0_0_80x80_MiniFASNetV1SE.pth",
        "84ee1d37d96894d5e82de5a57df044ef80a58be2b218b5ed7cdfd875ec2f5990",
        4.0,
    ),
)


def install(source: str | os.PathLike[str] | None = None, *, url: str | None = None) -> Path:
    """Install both models beside facenis's own. Each is checked by its digest.

    Parameters
    ----------
    source
        A folder that holds the files under their maker's names. By default they are downloaded.
    url
        A mirror to download from: the address of a folder that holds those files.

    Returns
    -------
    The folder that they went to.

    Raises
    ------
    ModelError
        A file is missing or has the wrong digest. Nothing is installed then.
    """
    contents = {
        model: _download(model, url or _MAKERS_FOLDER) if source is None else _read(model, source)
        for model in MODELS
    }
    folder = models_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for model, content in contents.items():
            (folder / model.file_name).write_bytes(content)
    except OSError as error:
        raise ModelError(f"cannot write to {folder}: {error.strerror}") from None
    return folder


def read_installed(model: Model) -> bytes:
    try:
        return _read(model, models_folder())
    except ModelError as error:
        raise ModelError(f"{error}: run `facenis-liveness install`") from None


def main() -> None:
    parser = argparse.ArgumentParser(description="Install the models of the liveness check.")
    parser.add_argument("command", choices=["install"])
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument("--from", dest="source", metavar="FOLDER", help="a folder that holds them")
    origin.add_argument("--url", help="a mirror of their maker's folder")
    arguments = parser.parse_args()
    try:
        print(f"Installed in {install(arguments.source, url=arguments.url)}.")
    except ModelError as error:
        parser.exit(2, f"Error: {error}\n")


def _download(model: Model, folder_url: str) -> bytes:
    import pooch

    url = f"{folder_url.rstrip('/')}/{model.file_name}"
    with tempfile.TemporaryDirectory() as folder:
        try:
            pooch.HTTPDownloader(timeout=30)(url, Path(folder, model.file_name), None)
        except OSError as error:
            raise ModelError(
                f"cannot download {url} ({error}): fetch it some other way, "
                "then run `facenis-liveness install --from FOLDER`"
            ) from None
        return _read(model, folder)


def _read(model: Model, folder: str | os.PathLike[str]) -> bytes:
    path = Path(folder, model.file_name)
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE)
    except OSError as error:
        raise ModelError(f"cannot read {path} ({error.strerror})") from None
    if hashlib.sha256(content).hexdigest() != model.sha256:
        raise ModelError(f"{path} has the wrong SHA-256 digest")
    return content
