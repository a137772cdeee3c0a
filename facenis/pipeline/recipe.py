"""A pipeline as data: which stages, with which options. Read from TOML, and kept in a gallery."""

import os
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from facenis.core import bundled
from facenis.core.errors import InputError, PipelineError
from facenis.core.kinds import PIPELINE_KINDS
from facenis.io.text import read_text

PRESETS = ("paper", "nis", "fused")

_MATCHING = ("correct", "register", "match")  # of no use without each other

Stage = TypeVar("Stage")


@dataclass(frozen=True)
class Recipe:
    """For each slot, a table of `stage` (its name) and its options.

    A slot is a kind of stage, and for embedders or checks after the first, `embed.2` and so on.
    """

    name: str
    stages: dict[str, dict[str, Any]]
    folder: Path | None = None
    """What the paths among the options are relative to."""


def kind_of(slot: str) -> str:
    return slot.partition(".")[0]


def with_stages(stages: dict[str, Stage], kind: str, chosen: Sequence[Stage]) -> dict[str, Stage]:
    """These `stages`, with those of one kind replaced by none, one or several others."""
    if kind not in PIPELINE_KINDS:
        raise PipelineError(
            f"there is no '{kind}': the kinds of stage are {', '.join(PIPELINE_KINDS)}"
        )
    if len(chosen) != 1 and not (kind in ("embed", "check") or (kind == "match" and not chosen)):
        raise PipelineError(f"a pipeline has one {kind} stage")
    gone = _MATCHING if kind == "match" and not chosen else (kind,)
    kept = {slot: stage for slot, stage in stages.items() if kind_of(slot) not in gone}
    added = {f"{kind}.{n}" if n > 1 else kind: stage for n, stage in enumerate(chosen, 1)}
    return dict(sorted((kept | added).items(), key=lambda s: PIPELINE_KINDS.index(kind_of(s[0]))))


def check_slots(slots: Collection[str]) -> None:
    matching = set(_MATCHING) & set(slots)
    is_known = all(kind_of(slot) in PIPELINE_KINDS for slot in slots)
    if not (is_known and {"detect", "align"} <= set(slots)) or 0 < len(matching) < len(_MATCHING):
        raise PipelineError(f"the stages {', '.join(slots)} do not make a pipeline")
    if not matching and "embed" not in slots:
        raise PipelineError("a pipeline needs a matcher or an embedder")


def stored_recipe(name: str, stages: dict[str, dict[str, Any]]) -> Recipe:
    """The recipe of a gallery or an export. A preset is whatever this release makes of it."""
    return read_recipe(name) if name in PRESETS else Recipe(name, stages)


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
    for kind, value in tables.items():
        chosen = [] if value is False else value if isinstance(value, list) else [value]
        if not all(isinstance(table, dict) for table in chosen):
            raise PipelineError(f'in {path}, write [{kind}] and, under it, stage = "NAME"')
        chosen = [table if "stage" in table else stages.get(kind, {}) | table for table in chosen]
        try:
            stages = with_stages(stages, kind, chosen)
        except PipelineError as error:
            raise PipelineError(f"in {path}, {error}") from None
    return Recipe(path.stem if is_preset else path.name, stages, path.parent)
