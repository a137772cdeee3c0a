"""An open gallery, whose pipeline is built only once something needs it."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from facenis.core.errors import GalleryError
from facenis.gallery.location import Location
from facenis.gallery.records import Settings
from facenis.gallery.store import Store
from facenis.pipeline.recipe import PRESETS, Recipe, read_recipe, stored_recipe

if TYPE_CHECKING:
    from facenis.engine.engine import Engine
    from facenis.gallery.transactions import Reader
    from facenis.pipeline.pipeline import Pipeline


def recipe_of(settings: Settings) -> Recipe:
    return stored_recipe(settings.pipeline_name, settings.pipeline_stages)


class Session:
    def __init__(
        self, location: Location | None, *, create: bool, pipeline: Pipeline | Location | None
    ) -> None:
        self._wanted = pipeline
        self._pipeline: Pipeline | None = None
        self._engine: Engine | None = None
        self._lock = threading.Lock()
        self.store = Store(location, initial_settings=self._found if create else None)
        try:
            if not self.store.created:
                self._check_pipeline()
        except BaseException:
            self.close()
            raise

    @property
    def engine(self) -> Engine:
        from facenis.engine.engine import Engine

        with self._lock:
            self._engine = self._engine or Engine(self.store, self._pipeline)
            return self._engine

    def own_pipeline(self, reader: Reader) -> Pipeline:
        """The one given at opening, unless the gallery has been rebuilt with another since."""
        from facenis.engine.rebuild import stored_pipeline

        if self._pipeline and self._pipeline.recipe.stages == recipe_of(reader.settings()).stages:
            return self._pipeline
        return stored_pipeline(reader)

    def change_over(self, pipeline: Pipeline) -> None:
        with self._lock:
            self._pipeline, self._engine = pipeline, None

    def close(self) -> None:
        self.store.close()

    def _built(self) -> Pipeline:
        from facenis.pipeline.pipeline import as_pipeline

        self._pipeline = self._pipeline or as_pipeline(self._wanted)
        return self._pipeline

    def _found(self) -> tuple[Settings, Mapping[str, bytes]]:
        from facenis.engine.rebuild import settings_for

        return settings_for(self._built()), self._built().files

    def _check_pipeline(self) -> None:
        if self._wanted is None:
            self._pipeline = None  # built in vain, if another process created the gallery first
            return
        with self.store.reading() as reader:
            settings = reader.settings()
        # A preset is compared unbuilt, so that the answer does not depend on installed models.
        is_preset = isinstance(self._wanted, str) and self._wanted in PRESETS
        wanted = read_recipe(str(self._wanted)) if is_preset else self._built().recipe
        if wanted.stages != recipe_of(settings).stages:
            raise GalleryError(
                f"{self.store.database} uses the pipeline {settings.pipeline_name}, and its "
                f"templates cannot be compared with those of this {wanted.name}; to change over, "
                f"run `facenis gallery rebuild --pipeline {wanted.name}`"
            )
