"""Finds stages by entry point, in the groups facenis.detect, facenis.align and so on."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from types import NoneType, UnionType
from typing import Any, Literal

from facenis.core.errors import ModelError, PipelineError
from facenis.core.kinds import KINDS
from facenis.models.network import ModelFile


@dataclass(frozen=True)
class Option:
    name: str
    annotation: Any
    default: Any

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @property
    def is_file(self) -> bool:
        return ModelFile in self._alternatives()

    def check(self, value: object) -> None:
        """Only what TOML can spell is checked; a stage checks the rest itself."""
        kinds = self._alternatives()
        if typing.get_origin(kinds[0]) is Literal:
            if value not in (choices := typing.get_args(kinds[0])):
                raise ValueError(f"{self.name} must be one of {choices}, not {value!r}")
        elif set(kinds) <= {bool, int, float, str}:
            accepted = [*kinds, int] if float in kinds else kinds
            if type(value) not in accepted:
                given = type(value).__name__  # not the value, which may be a password
                raise ValueError(f"{self.name} must be of type {kinds[0].__name__}, not {given}")

    def _alternatives(self) -> list[Any]:
        is_union = typing.get_origin(self.annotation) in (UnionType, typing.Union)
        kinds = typing.get_args(self.annotation) if is_union else [self.annotation]
        return [kind for kind in kinds if kind is not NoneType]


@dataclass(frozen=True)
class Plugin:
    """An installed stage. Its code is imported only when `factory` or `options` is used."""

    kind: str
    entry_point: metadata.EntryPoint

    @property
    def name(self) -> str:
        return self.entry_point.name

    @property
    def origin(self) -> str:
        return self.entry_point.dist.name if self.entry_point.dist else self.entry_point.module

    @property
    def factory(self) -> Callable[..., object]:
        try:
            return self.entry_point.load()
        except Exception as error:
            raise PipelineError(f"{self} from {self.origin} cannot be loaded: {error}") from error

    @property
    def options(self) -> dict[str, Option]:
        factory = self.factory
        try:
            parameters = inspect.signature(factory, eval_str=True).parameters.values()
        except (NameError, TypeError, ValueError) as error:
            raise PipelineError(f"{self} has no readable options: {error}") from error
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        return {p.name: Option(p.name, p.annotation, p.default) for p in named}

    def build(self, settings: dict[str, Any]) -> object:
        options = self.options
        try:
            for name, value in settings.items():
                if name not in options:
                    known = ", ".join(options) or "none"
                    raise ValueError(f"there is no option '{name}'; its options are: {known}")
                options[name].check(value)
            for option in options.values():
                if option.required and option.name not in settings:
                    raise ValueError(f"the option '{option.name}' is needed")
            return self.factory(**settings)
        except Exception as error:
            failure = ModelError if isinstance(error, ModelError) else PipelineError
            raise failure(f"{self}: {error}") from error

    def __str__(self) -> str:
        return f"the {self.kind} stage '{self.name}'"


def installed_plugins() -> list[Plugin]:
    return [plugin for kind in KINDS for plugin in _of_kind(kind)]


def _of_kind(kind: str) -> list[Plugin]:
    found = _entry_points().select(group=f"facenis.{kind}")
    return [Plugin(kind, entry_point) for entry_point in sorted(found, key=str)]


def find_plugin(kind: str, name: object) -> Plugin:
    # A built-in name comes first, so that installing a package changes no existing pipeline.
    for entry_point in _own_entry_points().select(group=f"facenis.{kind}", name=name):
        return Plugin(kind, entry_point)
    of_kind = _of_kind(kind)
    named = [plugin for plugin in of_kind if plugin.name == name]
    if not named:
        choices = ", ".join(plugin.name for plugin in of_kind)
        raise PipelineError(f"no {kind} stage {name!r} is installed; the choices are: {choices}")
    if len(named) > 1:
        origins = " and ".join(plugin.origin for plugin in named)
        raise PipelineError(f"both {origins} provide {named[0]}: uninstall one")
    return named[0]


@cache
def _own_entry_points() -> Any:
    return metadata.distribution("facenis").entry_points


@cache
def _entry_points() -> Any:
    """Read once: each call scans every installed package."""
    return metadata.entry_points()
