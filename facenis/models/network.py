"""Model files, and running an ONNX graph through OpenCV."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from facenis.core.arrays import Floats


class Network:
    """A graph that any thread may call. OpenCV's own keeps state, so each call borrows a copy.

    ONNX Runtime is a little faster, but its wheels report to their maker by default.
    """

    def __init__(self, read_graph: Callable[[], bytes], *, input_name: str = "") -> None:
        """`input_name` is needed for a graph that lists its weights among its inputs."""
        self._read_graph, self._input_name = read_graph, input_name
        self._idle: list[cv2.dnn.Net] = []

    def __call__(self, batch: Floats) -> Floats:
        with self._fed(batch) as net:
            return np.array(net.forward())

    def outputs(self, batch: Floats, names: Sequence[str]) -> list[Floats]:
        """For a graph with several outputs: those of these names."""
        with self._fed(batch) as net:
            return [np.array(output) for output in net.forward(list(names))]

    @contextmanager
    def _fed(self, batch: Floats) -> Iterator[cv2.dnn.Net]:
        try:
            net = self._idle.pop()
        except IndexError:
            net = cv2.dnn.readNetFromONNX(np.frombuffer(self._read_graph(), np.uint8))
        net.setInput(np.ascontiguousarray(batch, np.float32), self._input_name)
        yield net
        self._idle.append(net)


@dataclass(frozen=True)
class ModelFile:
    """The contents of a file that a pipeline names.

    Annotate a stage's option with this type, and users give a path for it. A gallery keeps its own
    copy, so it goes on working if the file is moved.
    """

    content: bytes = field(repr=False)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()
