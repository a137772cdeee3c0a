"""Installs the models' files as their maker publishes them, and finds them again."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

from facenis import FacenisError
from facenis.plugin import ModelError, download_model, models_folder, read_model, write_atomically

_MAKERS_FOLDER = (
    "https://github.com/minivision-ai/Silent-Face-Anti-Spoofing/raw/"
    "b6d5f04ad78778917853b25c778acef6d5626d15/resources/anti_spoof_models"
)
_COMMAND = "facenis-liveness install"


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
        model: download_model(
            f"{(url or _MAKERS_FOLDER).rstrip('/')}/{model.file_name}",
            model.sha256,
            install_command=_COMMAND,
        )
        if source is None
        else read_model(Path(source, model.file_name), model.sha256)
        for model in MODELS
    }
    folder = models_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for model, content in contents.items():
            write_atomically(folder / model.file_name, content, private=False)
    except OSError as error:
        raise ModelError(f"cannot write to {folder}: {error.strerror}") from None
    return folder


def read_installed(model: Model) -> bytes:
    try:
        return read_model(models_folder() / model.file_name, model.sha256)
    except ModelError as error:
        raise ModelError(f"{error}: run `{_COMMAND}`") from None


def main() -> None:
    parser = argparse.ArgumentParser(description="Install the models of the liveness check.")
    parser.add_argument("command", choices=["install"])
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument("--from", dest="source", metavar="FOLDER", help="a folder that holds them")
    origin.add_argument("--url", help="a mirror of their maker's folder")
    arguments = parser.parse_args()
    try:
        print(f"Installed in {install(arguments.source, url=arguments.url)}.")
    except FacenisError as error:
        parser.exit(2, f"Error: {error}\n")
