"""Installs the published networks that are not in the wheel, and finds them again."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from facenis.core.errors import InputError, ModelError
from facenis.io.output import write_atomically
from facenis.models.download import download_model, read_model

if TYPE_CHECKING:
    from facenis.models.litert import LiteNetwork
    from facenis.models.network import Network

_TRANSLATOR_VERSION = 1  # raise it when `to_litert` changes, so that translations are remade
_DIGEST_LENGTH = 32


@dataclass(frozen=True)
class PublishedModel:
    """A model file from its maker. Installed, it is an ONNX graph's SHA-256, then the graph."""

    name: str
    file_name: str
    sha256: str
    page: str
    install_command: str = "facenis models install"
    is_dlib: bool = False
    """dlib's files are published compressed, and are converted to ONNX when installed."""
    input_name: str = ""
    quantised: bool = False
    """Whether LiteRT runs it in 8 bits, which moves SFace's cosines by about 0.003."""

    @property
    def path(self) -> Path:
        return models_folder() / f"{self.name}.model"

    @property
    def download_name(self) -> str:
        return self.file_name + ".bz2" * self.is_dlib

    def check_installed(self) -> None:
        if not self.path.is_file():
            raise self._unusable("is not installed")

    def _unusable(self, state: str) -> ModelError:
        return ModelError(f"the model {self.path} {state}: run `{self.install_command}`")

    def read_graph(self) -> bytes:
        self.check_installed()
        try:
            graph = _read_sealed(self.path)
        except OSError as error:
            raise self._unusable(f"cannot be read ({error.strerror})") from None
        if graph is None:
            raise ModelError(
                f"the model {self.path} is damaged: run `{self.install_command}` again"
            )
        return graph

    def network(self, *, shapes: int = 1) -> "LiteNetwork | Network":
        """From the graph's translation, which is kept beside it and remade if it is not sound."""
        from facenis.models import litert
        from facenis.models.network import Network

        if not litert.IS_AVAILABLE:
            graph = self.read_graph()
            return Network(lambda: graph, input_name=self.input_name)
        kept, origin = self.path.with_suffix(".litert"), f"{_TRANSLATOR_VERSION} {self.sha256}"
        with suppress(OSError):
            if content := _read_sealed(kept, origin):
                return litert.LiteNetwork(content, shapes=shapes)
        from facenis.models.onnx_to_litert import to_litert  # onnx is slow to load

        content = to_litert(self.read_graph(), quantised=self.quantised)
        with suppress(InputError):  # a read-only folder costs only time
            _write_sealed(kept, content, origin)
        return litert.LiteNetwork(content, shapes=shapes)


SFACE = PublishedModel(
    "sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    "https://huggingface.co/opencv/face_recognition_sface/resolve/main",
    input_name="data",
    quantised=True,
)
YUNET = PublishedModel(
    "yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
    "https://huggingface.co/opencv/face_detection_yunet/resolve/main",
)
RESNET = PublishedModel(
    "dlib-resnet",
    "dlib_face_recognition_resnet_model_v1.dat",
    "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
    "https://github.com/davisking/dlib-models/raw/2a61575dd45d818271c085ff8cd747613a48f20d",
    "facenis models install --resnet",
    is_dlib=True,
)
FOR_FUSED = (YUNET, SFACE)
PUBLISHED = (*FOR_FUSED, RESNET)


def models_folder() -> Path:
    default = platformdirs.user_data_path("facenis", appauthor=False) / "models"
    return Path(os.environ.get("FACENIS_MODELS") or default).expanduser()


def has_fused_models() -> bool:
    return all(model.path.is_file() for model in FOR_FUSED)


def install_models(
    source: str | os.PathLike[str] | None = None, *, url: str | None = None, resnet: bool = False
) -> Path:
    """Install YuNet and SFace, which the `fused` pipeline needs. Each is checked by its digest.

    Parameters
    ----------
    source
        A folder that holds the files under their maker's names, or one such file. Every
        model that it holds is installed. By default they are downloaded from their maker.
    url
        A mirror to download from: the address of a folder that holds those files.
    resnet
        Download dlib's network, for the `resnet` stage, in place of those two.

    Returns
    -------
    The folder that they went to.

    Raises
    ------
    ModelError
        A file is missing or has the wrong digest. Nothing is installed then.
    """
    wanted = (RESNET,) if resnet else FOR_FUSED
    if source is None:
        contents = {model: _download(model, url or model.page) for model in wanted}
    else:
        files = _files_in(Path(source), wanted)
        contents = {model: read_model(path, model.sha256) for model, path in files}
    try:
        models_folder().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ModelError(f"cannot create {models_folder()}: {error.strerror}") from None
    for model, graph in contents.items():
        if model.is_dlib:
            from facenis.models.dlib_to_onnx import to_onnx  # onnx is slow to load

            graph = to_onnx(graph)
        _write_sealed(model.path, graph)
        if model in FOR_FUSED:
            model.network()  # translates it now, and not at the first search
    return models_folder()


def _write_sealed(path: Path, content: bytes, origin: str = "") -> None:
    write_atomically(path, _seal(content, origin) + content, private=False)


def _read_sealed(path: Path, origin: str = "") -> bytes | None:
    """None if it is damaged, or of another origin."""
    with path.open("rb", buffering=0) as file:
        seal, content = file.read(_DIGEST_LENGTH), file.read()
    return content if _seal(content, origin) == seal else None


def _seal(content: bytes, origin: str) -> bytes:
    digest = hashlib.sha256(origin.encode())
    digest.update(content)
    return digest.digest()


def _download(model: PublishedModel, folder_url: str) -> bytes:
    url = f"{folder_url.rstrip('/')}/{model.download_name}"
    return download_model(url, model.sha256, install_command="facenis models install")


def _files_in(
    source: Path, wanted: tuple[PublishedModel, ...]
) -> list[tuple[PublishedModel, Path]]:
    found = {
        model: path
        for model in PUBLISHED
        for path in (source, source / model.download_name, source / model.file_name)
        if path.name in (model.file_name, model.download_name) and path.is_file()
    }
    if not found:
        names = " or ".join(model.file_name for model in wanted)
        raise ModelError(f"{source} does not hold {names}")
    return list(found.items())
