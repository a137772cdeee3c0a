"""Joins a gallery to its pipeline, and keeps a snapshot of it current."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import Concatenate, ParamSpec, TypeVar

from facenis.core.errors import RebuiltError
from facenis.engine.rebuild import rebuild, redraw, settings_for, stored_pipeline
from facenis.engine.session import recipe_of
from facenis.engine.snapshot import Snapshot, check_fingerprint, take_snapshot
from facenis.gallery.store import Store
from facenis.gallery.transactions import Writer
from facenis.pipeline.pipeline import Pipeline

Rest = ParamSpec("Rest")
Answer = TypeVar("Answer")

_log = logging.getLogger(__name__)


class Engine:
    def __init__(self, store: Store, pipeline: Pipeline | None) -> None:
        """Templates from other versions of the pipeline's models are rebuilt here."""
        self.store = store
        with store.reading() as reader:
            self._pipeline = pipeline or stored_pipeline(reader)
            is_current = reader.settings().fingerprint == self._pipeline.fingerprint
        if not is_current:
            with store.upgrading() as writer:
                # Asked again, since another process may have got the lock first.
                now = writer.settings()
                is_due = now.fingerprint != self._pipeline.fingerprint
                if is_due and recipe_of(now).stages == self._pipeline.recipe.stages:
                    _log.warning("The models have changed: rebuilding templates from the crops.")
                    rebuild(writer, self._pipeline)
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        """The gallery as it is now. Costs one small query if nothing has changed."""
        with self._lock:
            while not (snapshot := self._current()):
                with self.store.upgrading() as writer:
                    if writer.settings().fingerprint == self._pipeline.fingerprint:
                        redraw(writer, self._pipeline)
            self._snapshot = snapshot
            return snapshot

    def with_retry(
        self,
        question: Callable[Concatenate[Snapshot, Rest], Answer],
        *rest: Rest.args,
        **named: Rest.kwargs,
    ) -> Answer:
        """Ask the gallery as it is now; and again, if it is rebuilt with other models midway."""
        try:
            return question(self.snapshot(), *rest, **named)
        except RebuiltError:
            return question(self.snapshot(), *rest, **named)

    def warm_up(self) -> None:
        """Load the networks and the templates now, so that the first visitor need not wait."""
        gallery = self.snapshot()
        gallery.search(gallery.pipeline.warm_up(), gallery.policy())

    @property
    def pipeline(self) -> Pipeline:
        with self.store.reading() as reader:
            is_current = reader.settings().fingerprint == self._pipeline.fingerprint
        return self._pipeline if is_current else self.snapshot().pipeline

    @contextmanager
    def writing(self, pipeline: Pipeline) -> Iterator[Writer]:
        """A transaction that stores what this pipeline made."""
        with self.store.writing() as writer:
            check_fingerprint(writer.settings(), pipeline)
            yield writer

    def _current(self) -> Snapshot | None:
        """None while any sketch is missing, or is another model's."""
        old = self._snapshot
        if old and (old.settings.stamp, old.day) == (self.store.database.stamp(), date.today()):
            return old
        with self.store.reading() as reader:
            settings = reader.settings()
            if settings.fingerprint != self._pipeline.fingerprint:
                self._pipeline = stored_pipeline(reader)
                check_fingerprint(settings, self._pipeline)
            if settings.sketcher != settings_for(self._pipeline).sketcher:
                return None
            snapshot = take_snapshot(self.store, reader, self._pipeline, old)
            return snapshot if snapshot.is_all_sketched else None
