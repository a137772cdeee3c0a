"""Runs an ONNX graph through OpenCV."""

import threading
from collections.abc import Callable

import cv2
import numpy as np

from facenis.arrays import Floats


class Network:
    """A graph that any thread may call. OpenCV's own keeps state, so each thread gets one.

    ONNX Runtime is a little faster, but its wheels report to their maker by default.
    """

    def __init__(self, read_graph: Callable[[], bytes]) -> None:
        self._read_graph = read_graph
        self._local = threading.local()

    def __call__(self, batch: Floats) -> Floats:
        if not hasattr(self._local, "net"):
            graph = np.frombuffer(self._read_graph(), np.uint8)
            self._local.net = cv2.dnn.readNetFromONNX(graph)
        self._local.net.setInput(np.ascontiguousarray(batch, np.float32))
        return np.asarray(self._local.net.forward())
