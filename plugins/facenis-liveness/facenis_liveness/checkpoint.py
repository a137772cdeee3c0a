"""Reads the tensors of a file that PyTorch saved before version 1.6, without PyTorch.

Such a file is five pickles (a magic number, a version, the machine, the tensors' layout and the
storages' order), and then each storage as its length and its values.
"""

import io
import pickle
from collections import OrderedDict
from typing import Any

import numpy as np

from facenis.plugin import Array

_TYPES = {"FloatStorage": "<f4", "LongStorage": "<i8"}


class _Unpickler(pickle.Unpickler):
    """Builds only dictionaries and descriptions of tensors, so a file cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda storage, offset, shape, *_: (*storage, offset, shape)
        if module == "torch" and name in _TYPES:
            return np.dtype(_TYPES[name])
        raise pickle.UnpicklingError(f"{module}.{name} has no place in a file of weights")

    def persistent_load(self, pid: Any) -> tuple[str, np.dtype[Any]]:
        _, dtype, key, *_ = pid
        return key, dtype


def read_checkpoint(content: bytes) -> dict[str, Array]:
    """The tensors by name, without the prefix of training on several GPUs. All are contiguous."""
    file = io.BytesIO(content)
    *_, tensors, order = (_Unpickler(file).load() for _ in range(5))
    dtypes, storages = {key: dtype for key, dtype, *_ in tensors.values()}, {}
    for key in order:
        length = int.from_bytes(file.read(8), "little")
        storages[key] = np.frombuffer(file.read(length * dtypes[key].itemsize), dtypes[key])
    return {
        name.removeprefix("module."): storages[key][offset:][: int(np.prod(shape))].reshape(shape)
        for name, (key, _, offset, shape) in tensors.items()
    }
