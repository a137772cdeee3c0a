"""A pipeline as data: which stages, with which options. Read from TOML, and kept in a gallery."""

import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from facenis.core import bundled
from facenis.core.errors import InputError, PipelineError
from facenis.io.text import read_text

KINDS = ("detect", "align", "correct", "register", "match", "embed")
PRESETS = ("paper", "nis", "fused")


@dataclass(frozen=True)
class Recipe:
    """For each kind of stage, a table of `stage` (its name) and its options."""

    name: str
    stages: dict[str, dict[str, Any]]
    folder: Path | None = None
    """What the paths among the options are relative to."""


def read_recipe(preset_or_file: str | os.PathLike[str]) -> Recipe:
    """Stages that a file leaves out come from the preset that it `extends`, by default `nis`."""
    is_preset = preset_or_file in PRESETS
    path = bundled.PRESETS / f"{preset_or_file}.toml" if is_preset else Path(preset_or_file)
    if not path.is_file():
        choices = ", ".join(PRESETS)
        raise PipelineError(f"there is no pipeline '{path}': choose {choices}, or a TOML file")
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8") if is_preset else read_text(path))
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise PipelineError(f"cannot read the pipeline {path}: {error}") from None

    parent = tables.pop("extends", "nis")
    if parent not in PRESETS:
        raise PipelineError(f"{path} extends '{parent}': choose {', '.join(PRESETS)}")
    stages = {} if preset_or_file == "nis" else read_recipe(parent).stages
    for kind, table in tables.items():
        if kind not in KINDS:
            raise PipelineError(
                f"{path} has '{kind}', but the kinds of stage are {', '.join(KINDS)}"
            )
        if not isinstance(table, dict):
            raise PipelineError(f'in {path}, write [{kind}] and, under it, stage = "NAME"')
        stages[kind] = table if "stage" in table else stages.get(kind, {}) | table
    return Recipe(path.stem if is_preset else path.name, stages, path.parent)
