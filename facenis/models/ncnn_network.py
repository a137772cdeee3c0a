"""Runs the built-in networks through ncnn, which is about twice as fast at them as OpenCV.

A network's file holds its weights, then JSON with its layers and its source's digest, and then
two 64-bit integers: the length of that JSON, and the sum of all the words before. A sum finds
damage in a tenth of the time that a digest would take at every start.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import ncnn
import numpy as np

from facenis.core.arrays import Floats
from facenis.core.errors import ModelError

_WORD = np.dtype("<u8")
_OUT_OF_MEMORY = -100


def translated(graph: bytes) -> bytes:
    """The file for an ONNX graph."""
    from facenis.models.onnx_to_ncnn import to_ncnn  # onnx is slow to load

    layers, weights = to_ncnn(graph)
    notes = json.dumps({"source": hashlib.sha256(graph).hexdigest(), "layers": layers}).encode()
    notes += b" " * (-(len(weights) + len(notes)) % _WORD.itemsize)
    body = weights + notes + np.array(len(notes), _WORD).tobytes()
    return body + np.array(np.frombuffer(body, _WORD).sum(), _WORD).tobytes()


class NcnnNetwork:
    """Called as a `Network` is, but all threads share one copy. Raises `ModelError` for its file.

    `bfloat16` speeds up a large network, and leaves its answers good to two digits.
    """

    def __init__(self, path: Path, *, bfloat16: bool = False) -> None:
        notes = _notes(path)
        self.fingerprint = notes["source"]
        self._net = ncnn.Net()
        options = self._net.opt
        options.num_threads = 1  # work is spread over photos instead
        # Arm's 16-bit arithmetic would give other answers than other processors do.
        options.use_fp16_arithmetic = options.use_fp16_storage = options.use_fp16_packed = False
        options.use_bf16_storage = bfloat16
        self._net.load_param_mem(notes["layers"])
        if self._net.load_model(str(path) if os.name == "nt" else os.fsencode(path)):
            raise ModelError(f"cannot load the model {path}")

    def __call__(self, batch: Floats) -> Floats:
        return self.outputs(batch, self._net.output_names())[0]

    def outputs(self, batch: Floats, names: Sequence[str]) -> list[Floats]:
        answers = [self._run(image, names) for image in batch]
        return [np.array(output) for output in zip(*answers, strict=True)]

    def _run(self, image: Floats, names: Sequence[str]) -> list[Floats]:
        extractor, outputs = self._net.create_extractor(), []
        own = ncnn.Mat(*image.shape[::-1])  # a copy, since layers work in place
        np.asarray(own)[:] = image
        extractor.input(0, own)
        for name in names:
            status, output = extractor.extract(name)
            if status:
                failure = MemoryError if status == _OUT_OF_MEMORY else RuntimeError
                raise failure(f"ncnn's error {status}")
            outputs.append(np.array(output))
        return outputs


@cache
def bundled_network(path: Path) -> NcnnNetwork:
    return NcnnNetwork(path)


def _notes(path: Path) -> dict[str, str]:
    try:
        words = np.memmap(path, _WORD, "r")
        if words[:-1].sum() != words[-1]:
            raise ValueError("it is damaged")
        return json.loads(words[:-2].view(np.uint8)[-int(words[-2]) :].tobytes())
    except (OSError, ValueError, IndexError) as error:
        raise ModelError(f"cannot read the model {path}: {error}") from None
