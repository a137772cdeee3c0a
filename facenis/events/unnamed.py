"""The last few minutes' unnamed visits, so that an operator can say who one of them was.

Their pictures are in memory only, and only if that was asked for.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from facenis.core.arrays import Array
from facenis.core.boxes import Box
from facenis.core.errors import ConflictError
from facenis.core.results import Enrolment, Visit
from facenis.drawing.annotations import Mark
from facenis.drawing.previews import preview
from facenis.engine.engine import Engine
from facenis.enrolment.enroller import Enroller
from facenis.events.dispatch import Dispatcher
from facenis.io.roster import Entry
from facenis.pipeline.query import Query

_MOST_VISITS = 48
# A visit is reported some seconds after its best frame, so recent frames' faces are held too.
_MOST_VIEWS, _SECONDS_FOR_A_VIEW = 2000, 60
_SAME_TIME, _SAME_BOX = 0.002, 0.5  # seconds, which a visit rounds, and IoU
_CROP_IN_BOXES, _LARGEST_CROP = 2.2, 400  # room to find the face again; pixels


@dataclass(frozen=True)
class _View:
    camera: str
    time: float
    box: Box
    picture: bytes
    deadline: float

    def shows(self, visit: Visit) -> bool:
        is_then = self.camera == visit.camera and abs(self.time - visit.time) < _SAME_TIME
        return is_then and self.box.iou(visit.box) > _SAME_BOX


@dataclass(frozen=True)
class _Held:
    visit: Visit
    picture: bytes
    deadline: float


class UnnamedVisits:
    """Holds each for `minutes` by `clock`; with 0, nothing at all. Threads may share it."""

    def __init__(
        self,
        engine: Engine,
        dispatcher: Dispatcher,
        minutes: float,
        clock: Callable[
            [], float
        ] = time.time,  # unlike a monotonic one, it counts a laptop's sleep
    ) -> None:
        self.minutes, self._engine, self._dispatcher = minutes, engine, dispatcher
        self._clock, self._lock = clock, threading.Lock()
        self._views = deque[_View](maxlen=_MOST_VIEWS)
        self._held = deque[_Held](maxlen=_MOST_VISITS)

    def see(self, camera: str, seconds: float, pixels: Array, marks: Sequence[Mark]) -> None:
        """Take in a frame's faces that have no name yet."""
        for mark in marks:
            if self.minutes and not mark.person:
                picture = _picture(pixels, mark.box, [m.box for m in marks if m is not mark])
                deadline = self._clock() + _SECONDS_FOR_A_VIEW
                with self._lock:
                    self._views.append(_View(camera, seconds, mark.box, picture, deadline))

    def hold(self, visit: Visit) -> None:
        """Keep a visit with the picture of its best frame, if it has no name."""
        with self._lock:
            view = next((view for view in reversed(self._views) if view.shows(visit)), None)
            if view and not visit.person:
                self._held.append(_Held(visit, view.picture, self._clock() + 60 * self.minutes))

    def visits(self) -> list[Visit]:
        """Newest first."""
        return [held.visit for held in reversed(self._current())]

    def picture(self, visit_id: str) -> bytes:
        """A JPEG. Raises `ConflictError` if the visit is no longer held."""
        return self._find(visit_id).picture

    def assign(
        self, visit_id: str, name: str, *, enrol: bool = True, force: bool = False
    ) -> Enrolment | None:
        """Log a visit as an enrolled person's, if the log is on, and stop holding it.

        Parameters
        ----------
        visit_id, name
            Which visit, and whose it was.
        enrol
            Add its picture to their photos first. If that is refused, nothing changes.
        force
            Overrule the enrolment guards.

        Returns
        -------
        What became of the picture, if it was offered.

        Raises
        ------
        ConflictError, UnknownPersonError
            If the visit is no longer held, or nobody has that name.
        """
        held, outcome = self._find(visit_id), None
        with self._engine.store.reading() as reader:
            person = reader.person(name)
        if enrol:
            enroller = Enroller(self._engine, Query(), force=force, dry_run=False, create=False)
            [outcome] = enroller.run([Entry(person.name, held.picture)], 1)
            if not outcome.ok:
                return outcome
        if held.visit.clock:
            # The visit's own score may be for someone else.
            self._dispatcher.record(person.id, replace(held.visit, person=person.name, score=None))
        with self._lock:
            if held in self._held:
                self._held.remove(held)
        return outcome

    def keep_forgetting(self, stop: threading.Event) -> None:
        """Drop pictures on time, even if nobody asks for them, and all of them at the `stop`."""
        while not stop.wait(1):
            self._current()
        with self._lock:
            self._views.clear()
            self._held.clear()

    def _current(self) -> list[_Held]:
        with self._lock:
            for queue in (self._views, self._held):
                while queue and queue[0].deadline <= self._clock():
                    queue.popleft()
            return list(self._held)

    def _find(self, visit_id: str) -> _Held:
        for held in self._current():
            if held.visit.id == visit_id:
                return held
        raise ConflictError("that visit is no longer held: take a new photo of the person")


def _picture(pixels: Array, box: Box, others: Sequence[Box]) -> bytes:
    """The face and its surroundings, with the `others` painted out so that none is enrolled."""
    whole = Box(0, 0, pixels.shape[1], pixels.shape[0])
    region = Box.around(*box.centre, _CROP_IN_BOXES * box.width).intersection(whole)
    crop = pixels[region.slices].copy()
    for other in others:
        crop[other.slices_within(region)] = crop.mean()
    crop[box.slices_within(region)] = pixels[box.intersection(region).slices]
    return preview(crop, _LARGEST_CROP)
