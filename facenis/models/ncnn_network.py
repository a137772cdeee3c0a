"""Runs the built-in networks through ncnn, which is about twice as fast at them as OpenCV."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import ncnn
import numpy as np

from facenis.core.arrays import Floats
from facenis.core.errors import ModelError

_DIGEST_LENGTH = 32
_OUT_OF_MEMORY = -100


@dataclass(frozen=True)
class Translation:
    """A graph in ncnn's form. As a file: a SHA-256, `source`, `layers`, a blank line, `weights`."""

    source: str
    """The SHA-256 of the ONNX graph that it was made from."""
    layers: str = field(repr=False)
    weights: bytes = field(repr=False)

    @classmethod
    def of(cls, graph: bytes) -> "Translation":
        from facenis.models.onnx_to_ncnn import to_ncnn  # onnx is slow to load

        return cls(hashlib.sha256(graph).hexdigest(), *to_ncnn(graph))

    @classmethod
    def read(cls, path: Path) -> "Translation":
        """Raises `OSError`, or `ModelError` if the file is damaged."""
        with path.open("rb") as file:
            digest, source = file.read(_DIGEST_LENGTH), file.readline().strip()
            layers = b"".join(iter(lambda: file.readline().lstrip(), b""))
            read = cls(source.decode("latin-1"), layers.decode("latin-1"), file.read())
        if read._digest() != digest:
            raise ModelError(f"the model {path} is damaged")
        return read

    def to_bytes(self) -> bytes:
        return self._digest() + self._head() + self.weights

    def _head(self) -> bytes:
        return f"{self.source}\n{self.layers}\n".encode("latin-1")

    def _digest(self) -> bytes:
        digest = hashlib.sha256(self._head())
        digest.update(self.weights)
        return digest.digest()


class NcnnNetwork:
    """Called as a `Network` is. All threads share one copy, which is loaded at the first call."""

    def __init__(self, translation: Translation, *, bfloat16: bool = False) -> None:
        """`bfloat16` speeds up a large network, and leaves its answer good to two digits."""
        self.fingerprint = translation.source
        # ncnn reads the weights in place, so they must outlive the network.
        self._translation, self._bfloat16 = translation, bfloat16
        self._net: ncnn.Net | None = None
        self._lock = threading.Lock()

    def __call__(self, batch: Floats) -> Floats:
        return self.outputs(batch, self._loaded().output_names())[0]

    def outputs(self, batch: Floats, names: Sequence[str]) -> list[Floats]:
        answers = [self._run(np.ascontiguousarray(image, np.float32), names) for image in batch]
        return [np.array(output) for output in zip(*answers, strict=True)]

    def _run(self, image: Floats, names: Sequence[str]) -> list[Floats]:
        net, outputs = self._loaded(), []
        extractor = net.create_extractor()
        extractor.input(net.input_names()[0], ncnn.Mat(image).clone())  # layers work in place
        for name in names:
            status, output = extractor.extract(name)
            if status:
                failure = MemoryError if status == _OUT_OF_MEMORY else RuntimeError
                raise failure(f"ncnn's error {status}")
            outputs.append(np.array(output))
        return outputs

    def _loaded(self) -> ncnn.Net:
        with self._lock:
            if self._net is None:
                net = ncnn.Net()
                net.opt.num_threads = 1  # work is spread over photos instead
                # Arm's 16-bit arithmetic would give other answers than other processors do.
                net.opt.use_fp16_arithmetic = net.opt.use_fp16_storage = False
                net.opt.use_fp16_packed = False
                net.opt.use_bf16_storage = self._bfloat16
                net.load_param_mem(self._translation.layers)
                net.load_model_mem(self._translation.weights)
                self._net = net
            return self._net


@cache
def bundled_network(path: Path) -> NcnnNetwork:
    return NcnnNetwork(Translation.read(path))
