"""Installs the deep model's weights, and finds them again."""

import bz2
import hashlib
import os
import tempfile
from pathlib import Path

import platformdirs

from facenis.core.errors import ModelError
from facenis.io.output import write_atomically

NAME = "dlib-resnet"
WEIGHTS = "dlib_face_recognition_resnet_model_v1.dat"
WEIGHTS_SHA256 = "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30"
URL = (
    "https://github.com/davisking/dlib-models/raw/"
    f"2a61575dd45d818271c085ff8cd747613a48f20d/{WEIGHTS}.bz2"
)

_LARGEST_WEIGHTS = 30_000_000
_DIGEST_LENGTH = 32


def models_folder() -> Path:
    default = platformdirs.user_data_path("facenis", appauthor=False) / "models"
    return Path(os.environ.get("FACENIS_MODELS") or default).expanduser()


def model_path() -> Path:
    return models_folder() / f"{NAME}.model"


def is_installed() -> bool:
    return model_path().is_file()


def read_graph() -> bytes:
    """The installed model as ONNX. The file is the graph's SHA-256, then the graph."""
    path = model_path()
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(
            f"the fused pipeline needs the deep model, but {path} cannot be read "
            f"({error.strerror}): run `facenis models install`"
        ) from None
    digest, graph = content[:_DIGEST_LENGTH], content[_DIGEST_LENGTH:]
    if hashlib.sha256(graph).digest() != digest:
        raise ModelError(f"the deep model {path} is damaged: run `facenis models install` again")
    return graph


def install_models(source: str | os.PathLike[str] | None = None, *, url: str = URL) -> Path:
    """Install the weights from a folder or file, or else download them. Returns where they went."""
    from facenis.models.dlib_to_onnx import to_onnx

    weights = _download(url) if source is None else _read_weights(_find_weights(Path(source)))
    graph = to_onnx(weights)
    try:
        models_folder().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ModelError(f"cannot create {models_folder()}: {error.strerror}") from None
    write_atomically(model_path(), hashlib.sha256(graph).digest() + graph, private=False)
    return model_path()


def _download(url: str) -> bytes:
    import pooch

    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, f"{WEIGHTS}.bz2")
        try:
            pooch.HTTPDownloader(timeout=30)(url, archive, None)
        except OSError as error:
            raise ModelError(
                f"cannot download {url} ({error}): fetch it some other way, "
                "then run `facenis models install --from FOLDER`"
            ) from None
        return _read_weights(archive)


def _find_weights(source: Path) -> Path:
    for path in (source, source / WEIGHTS, source / f"{WEIGHTS}.bz2"):
        if path.is_file():
            return path
    raise ModelError(f"{source} holds neither {WEIGHTS} nor {WEIGHTS}.bz2")


def _read_weights(path: Path) -> bytes:
    try:
        with bz2.open(path) if path.suffix == ".bz2" else path.open("rb") as file:
            weights = file.read(_LARGEST_WEIGHTS)
    except (OSError, EOFError) as error:
        raise ModelError(f"cannot read {path.name}: {error}") from None
    if hashlib.sha256(weights).hexdigest() != WEIGHTS_SHA256:
        raise ModelError(f"{path.name} has the wrong SHA-256 digest, so nothing was installed")
    return weights
