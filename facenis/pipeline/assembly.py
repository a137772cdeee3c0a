"""Builds the stages of a recipe, and notes what identifies each."""

import hashlib
import inspect
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from facenis.core.errors import ModelError, PipelineError
from facenis.models.network import ModelFile, Network
from facenis.pipeline.recipe import Recipe, check_slots, kind_of, with_stages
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

    @property
    def identity(self) -> list[object]:
        """All that its answers depend on."""
        return [self.settings, getattr(self.stage, "fingerprint", "")]

    @property
    def scoring_settings(self) -> dict[str, Any]:
        neutral = getattr(self.stage, "options_that_keep_calibration", ())
        return {name: value for name, value in self.settings.items() if name not in neutral}


def assemble(
    recipe: Recipe, objects: Mapping[str, object], stored: Mapping[str, bytes]
) -> dict[str, Assembled]:
    """The stage in each slot. `objects` take the place of the recipe's stages of their kind."""
    slots: dict[str, Assembled | dict[str, Any]] = dict(recipe.stages)
    for kind, given in objects.items():
        chosen = [] if given is None else given if isinstance(given, list | tuple) else [given]
        slots = with_stages(slots, kind, [from_object(kind, stage) for stage in chosen])
    check_slots(slots)
    return {
        slot: from_table(kind_of(slot), part, recipe.folder, stored)
        if isinstance(part, dict)
        else part
        for slot, part in slots.items()
    }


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
    return Assembled(stage, table, table | {"state": _state(stage, depth=4)})


def _state(value: object, depth: int) -> object:
    """What an object holds, under private names too, but for what it has cached."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if not depth or isinstance(
        value, ModelFile | np.ndarray | np.generic | os.PathLike | ModuleType
    ):
        return _summary(value)
    if isinstance(value, FunctionType):
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        value = [
            value.__qualname__,
            *value.__code__.co_consts,
            *(value.__defaults__ or ()),
            *captured,
        ]
    if isinstance(value, list | tuple):
        return [_state(item, depth - 1) for item in value]
    if isinstance(value, dict):
        return {str(key): _state(item, depth - 1) for key, item in value.items()}
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    kept = [n for n in names if not isinstance(getattr(type(value), n, None), cached_property)]
    if isinstance(value, Network) or not kept:  # a network's state is a pool of loaded copies
        return _summary(value)
    return {name: _state(getattr(value, name, None), depth - 1) for name in kept}


def _summary(value: object) -> str:
    if isinstance(value, ModelFile):
        return value.digest
    if isinstance(value, np.ndarray | np.generic):
        return hashlib.sha256(value.tobytes()).hexdigest()
    return os.fspath(value) if isinstance(value, os.PathLike) else type(value).__qualname__


def _checked(kind: str, stage: object) -> object:
    if (protocol := PROTOCOLS.get(kind)) is None:
        raise PipelineError(f"there is no '{kind}': the kinds of stage are {', '.join(PROTOCOLS)}")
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
