"""Runs the built-in networks through LiteRT, which is two to four times as fast as OpenCV."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from facenis.core.arrays import Array, Floats
from facenis.models.network import Network

IS_AVAILABLE = find_spec("ai_edge_litert") is not None
"""It has no wheel for some systems, such as Intel Macs. OpenCV runs the networks there."""

_MOST_VALUES_KEPT = 8_000_000  # of an input; a larger one's working memory is given back
_STDERR = 2

_first_use = threading.Lock()


class LiteNetwork:
    """Called as a `Network` is. Each call borrows an interpreter, best one of its own shape."""

    def __init__(self, content: bytes, *, shapes: int = 1) -> None:
        """`shapes` is how many come in turn. Changing to another takes as long as a call."""
        self._content, self._shapes = content, shapes
        self._idle: list[_Interpreter] = []
        self._lock = threading.Lock()

    def __call__(self, batch: Array) -> Floats:
        return self.outputs(batch, ())[0]

    def outputs(self, batch: Array, names: Sequence[str]) -> list[Floats]:
        with self._lock:
            fitting = [one for one in self._idle if one.shape == batch.shape]
            spare = self._idle if len(self._idle) >= self._shapes else []
            interpreter = next(iter(fitting or spare), None)
            if interpreter:
                self._idle.remove(interpreter)
        interpreter = interpreter or _Interpreter(self._content)
        outputs = interpreter.run(batch, names)
        if batch.size <= _MOST_VALUES_KEPT:
            with self._lock:
                self._idle.append(interpreter)
        return outputs


@cache
def bundled_network(graph: Path) -> LiteNetwork | Network:
    """Its translation is bundled beside it."""
    if IS_AVAILABLE:
        return LiteNetwork(graph.with_suffix(".tflite").read_bytes())
    return Network(graph.read_bytes)


class _Interpreter:
    """Takes and gives images with their channels first."""

    has_started = False

    def __init__(self, content: bytes) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self.shape: tuple[int, ...] = ()
        self._own = Interpreter(model_content=content, num_threads=1)  # photos are spread instead
        self._outputs = {each["name"]: each["index"] for each in self._own.get_output_details()}

    def run(self, batch: Array, names: Sequence[str]) -> list[Floats]:
        """With no `names`, every output."""
        images = batch.transpose(0, 2, 3, 1)
        if batch.shape != self.shape:
            self._own.resize_tensor_input(0, images.shape)
            with _without_greeting():
                self._own.allocate_tensors()
            self.shape = batch.shape
        self._own.tensor(0)()[:] = images
        self._own.invoke()
        outputs = [self._own.get_tensor(self._outputs[name]) for name in names or self._outputs]
        return [one.transpose(0, 3, 1, 2) if one.ndim == 4 else one for one in outputs]


@contextmanager
def _without_greeting() -> Iterator[None]:
    """LiteRT announces its first use on standard error, and has no setting against that."""
    with ExitStack() as undo:
        if not _Interpreter.has_started:
            undo.enter_context(_first_use)
            with suppress(OSError), open(os.devnull, "wb") as nowhere:  # it may be closed already
                stderr = os.dup(_STDERR)
                undo.callback(os.close, stderr)
                undo.callback(os.dup2, stderr, _STDERR)
                os.dup2(nowhere.fileno(), _STDERR)
        yield
        _Interpreter.has_started = True
