"""Builds one stage from its table in a recipe, and notes what identifies it."""

import hashlib
import inspect
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from facenis.core.errors import ModelError, PipelineError
from facenis.models.network import ModelFile
from facenis.pipeline.registry import find_plugin
from facenis.stages.protocols import PROTOCOLS


@dataclass(frozen=True, eq=False)
class Assembled:
    stage: Any
    table: dict[str, Any]
    """What a gallery stores to build it again: the options given, with files as digests."""
    settings: dict[str, Any]
    """The same, with defaults filled in, so that equal stages have equal settings."""
    files: dict[str, ModelFile] = field(default_factory=dict)


def from_table(
    kind: str, table: dict[str, Any], folder: Path | None, stored: Mapping[str, bytes]
) -> Assembled:
    """`folder` resolves the paths of a TOML file; `stored` holds a gallery's files by digest."""
    if "object" in table:
        raise PipelineError(
            f"the {kind} stage was the Python object {table['object']}: "
            "open this gallery from Python, passing the same pipeline"
        )
    given = dict(table)
    plugin = find_plugin(kind, given.pop("stage", None))
    options = plugin.options
    files = {
        name: _model_file(value, folder, stored)
        for name, value in given.items()
        if name in options and options[name].is_file
    }
    stage = _checked(kind, plugin.build(given | files))
    table = table | {name: {"sha256": file.digest} for name, file in files.items()}
    defaults = {name: option.default for name, option in options.items()}
    return Assembled(stage, table, defaults | table, {f.digest: f for f in files.values()})


def from_object(kind: str, stage: object) -> Assembled:
    """An object's options are those of its constructor's arguments that it keeps as attributes."""
    parameters = inspect.signature(type(_checked(kind, stage)).__init__).parameters
    options = {name: getattr(stage, name) for name in parameters if hasattr(stage, name)}
    table = json.loads(json.dumps(options, default=_summary, skipkeys=True))
    table["object"] = type(stage).__qualname__
    return Assembled(stage, table, table)


def _summary(value: object) -> str:
    if isinstance(value, ModelFile):
        return value.digest
    if isinstance(value, np.ndarray | np.generic):
        return hashlib.sha256(value.tobytes()).hexdigest()
    return os.fspath(value) if isinstance(value, os.PathLike) else type(value).__qualname__


def _checked(kind: str, stage: object) -> object:
    protocol = PROTOCOLS[kind]
    if isinstance(stage, type) or not isinstance(stage, protocol):
        members = " and ".join(name for name in vars(protocol) if not name.startswith("_"))
        raise PipelineError(f"{stage!r} is not a {kind} stage: that is an object with {members}")
    return stage


def _model_file(value: object, folder: Path | None, stored: Mapping[str, bytes]) -> ModelFile:
    if isinstance(value, dict) and value.get("sha256") in stored:
        return ModelFile(stored[value["sha256"]])
    # A gallery's recipe has no folder, so a gallery file cannot make us read a path.
    if folder is None or not isinstance(value, str):
        raise ModelError(f"{value!r} is not the path of a model file")
    path = folder / os.path.expanduser(value)
    try:
        return ModelFile(path.read_bytes())
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from None
