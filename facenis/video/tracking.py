"""All that the rest of facenis knows of the tracker: frames go in, visits and marks come out."""

import math
from dataclasses import dataclass, field, replace

from facenis.core.arrays import Array
from facenis.core.results import Visit
from facenis.drawing.annotations import Mark
from facenis.engine.snapshot import Snapshot
from facenis.faces.detections import DetectedFace
from facenis.pipeline.pipeline import Pipeline
from facenis.pipeline.query import Query
from facenis.video.association import Pairing, associate, sequel
from facenis.video.frames import Frame
from facenis.video.naming import Answer
from facenis.video.sampling import Sampler, Task
from facenis.video.timing import Timing
from facenis.video.tracks import Track
from facenis.video.views import View
from facenis.video.zones import Zones

_FLICKER = 0.15  # seconds; a face that is seen for less is not reported, unless it is named
_LONGER_IF_UNCLEAR = 2.5  # times the patience
_SAME_PLACE = 0.5  # IoU


@dataclass(frozen=True)
class Step:
    """What one frame brought.

    Each visit is in `decided` once, with `began`. It is in `ended` once, in the same step or a
    later one, unchanged but for `ended`. The id, camera and roster id are filled in afterwards.
    """

    decided: list[Visit] = field(default_factory=list)
    ended: list[Visit] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    """The frame's faces, each labelled with what is known so far."""


@dataclass(frozen=True)
class Reading:
    task: Task
    faces: list[DetectedFace]


class Tracker:
    """Follows faces at one camera, under one pipeline. Each frame goes to `plan`, `read` and `see`.

    Faces are held in memory only, and only until their visits end.
    """

    def __init__(self, pipeline: Pipeline, query: Query, timing: Timing, zones: Zones) -> None:
        self.pipeline, self._query = pipeline, replace(query, thorough=False)
        self._timing, self._zones, self._sampler = timing, zones, Sampler()
        self._tracks: list[Track] = []
        self._faces: list[DetectedFace] = []
        self._step, self._stamp = Step(), 0
        self._aspect: float | None = None

    def plan(self, frame: Frame) -> Task:
        """How much work the next frame needs. It may run ahead of `see`."""
        return self._sampler.task_for(frame)

    def read(self, frame: Frame, task: Task) -> Reading:
        """The work that needs no earlier frame. It may run ahead of `see`, on several threads."""
        if task is not Task.DETECT or frame.pixels is None:
            return Reading(task, [])
        faces = self._query.detections(self.pipeline, frame.pixels)
        return Reading(task, [face for face in faces if self._zones.admit(face.box)])

    def see(self, gallery: Snapshot, frame: Frame, reading: Reading) -> Step:
        """Take in the next frame, with what `read` made of it."""
        if reading.task is Task.DETECT:
            self._faces = reading.faces
        if self._is_a_cut(frame):
            self._end_all(gallery)
        if gallery.settings.stamp != self._stamp:
            self._reconsider(gallery)
        if frame.pixels is not None:
            self._follow(frame.pixels, frame.time)
        if reading.task is not Task.FOLLOW:
            self._update(gallery, frame)
        for track in self._tracks:
            if track.waited >= self._timing.patience:
                self._give_up(track)
        self._step.marks.extend(_mark(t) for t in self._tracks if not t.follower.is_lost)
        return self._take_step()

    def finish(self, gallery: Snapshot) -> Step:
        """The scene is over: decide and end every visit."""
        self._end_all(gallery)
        return self._take_step()

    def abandon(self) -> Step:
        """End the visits that are decided, and drop the rest, without asking the gallery."""
        tracks, self._tracks = self._tracks, []
        return Step(ended=_ended(tracks))

    def _take_step(self) -> Step:
        step, self._step = self._step, Step()
        return step

    def _is_a_cut(self, frame: Frame) -> bool:
        """A picture of another shape is another scene. One of another size need not be."""
        if frame.pixels is None:
            return False
        before, self._aspect = self._aspect, frame.pixels.shape[1] / frame.pixels.shape[0]
        return before is not None and not math.isclose(before, self._aspect, rel_tol=0.1)

    def _reconsider(self, gallery: Snapshot) -> None:
        """The gallery has changed: look again at the undecided, and hide names that are gone."""
        for track in list(self._tracks):
            if track.person:
                track.is_enrolled = bool(gallery.templates_named(track.person))
            elif not track.visit:
                self._look(gallery, track, track.latest, [])
        self._stamp = gallery.settings.stamp

    def _follow(self, pixels: Array, time: float) -> None:
        for track in self._tracks:
            track.follower.follow(pixels)
            if track.follower.is_steady:
                self._note_seen(track, time)

    def _note_seen(self, track: Track, time: float) -> None:
        slowness = 1 if track.latest.quality.is_clear else _LONGER_IF_UNCLEAR
        track.waited += min(time - track.last_seen, self._timing.gap) / slowness
        track.last_seen = time

    def _update(self, gallery: Snapshot, frame: Frame) -> None:
        """Give each detection to a track, and end the tracks that have long had none."""
        pairings = associate(gallery, frame, self._faces, self._tracks)
        present = [pairing.track for pairing in pairings]
        for track in self._tracks:
            if track not in present:
                track.follower.lose()
        for pairing in pairings:
            self._take(gallery, frame, pairing)
        in_view = [track for track in self._tracks if not track.follower.is_lost]
        for track in in_view:
            track.company.update(in_view)
        while gone := [track for track in self._tracks if self._is_gone(track, frame.time)]:
            self._end(gallery, gone[0])

    def _is_gone(self, track: Track, time: float) -> bool:
        gap = self._timing.gap / (2 if track.is_replaced else 1)
        return track.follower.is_lost and time - track.last_seen >= gap

    def _take(self, gallery: Snapshot, frame: Frame, pairing: Pairing) -> None:
        assert frame.pixels is not None
        track, view = pairing.track or self._begin(pairing), pairing.view
        track.follower.restart(frame.pixels, pairing.found.box)
        track.found, track.is_replaced = pairing.found, False
        track.detections += 1
        self._note_seen(track, frame.time)
        if view is None:
            return
        track.embedded_at = frame.time
        is_same = pairing.is_like(track.templates)
        alike = [known for known in track.views if pairing.is_like([known.template])]
        # A poor view of nobody in particular must not become a bridge to the next person.
        if is_same or (not track.visit and view.is_good >= track.views[0].is_good):
            track.keep(view)
        track.is_confirmed = pairing.is_like(track.anchors) if track.person else is_same
        if not (track.visit and track.is_confirmed):
            self._look(gallery, track, view, alike)

    def _begin(self, pairing: Pairing) -> Track:
        assert pairing.view is not None
        for other in self._tracks:
            other.is_replaced |= other.follower.box.iou(pairing.found.box) > _SAME_PLACE
        self._tracks.append(track := Track(pairing.found, pairing.view))
        return track

    def _join(self, one: Track, other: Track) -> Track:
        """Two pieces of one visit, of which at most one has a line."""
        kept, piece = (other, one) if other.visit else (one, other)
        kept.absorb(piece)
        self._tracks.remove(piece)
        return kept

    def _look(self, gallery: Snapshot, track: Track, view: View, alike: list[View]) -> None:
        answer = track.inquiry.look(gallery, self._query.false_match_rate, view, alike)
        if not (name := answer.decision.person):
            return
        anchors = [view.template, *gallery.templates_named(name)]
        if track.visit and track.person != name:  # this is the next person in that place
            track.follower.lose()
            self._tracks.append(track := Track(track.found, view))
        known = next((other for other in self._tracks if other.person == name), None)
        if known is None:
            track.views, track.anchors = [view], anchors
            self._report(track, answer)
        elif known is not track:
            if not known.follower.is_lost:
                # Someone and their reflection: the visit stays with the face that has the line.
                track.is_echo = True
                return
            track = self._join(track, known)
        track.keep(view)
        track.is_confirmed = True

    def _give_up(self, track: Track) -> None:
        """Report a visit that has no name, unless the detector may only have imagined it."""
        answer = track.inquiry.best
        if track.visit or track.is_echo or not answer:
            return
        is_real = track.detections > 1 or track.views[0].is_good
        if is_real and track.last_seen - track.began >= _FLICKER:
            self._report(track, answer)
            track.is_confirmed = True

    def _report(self, track: Track, answer: Answer) -> None:
        track.visit = answer.visit(track.began)
        self._step.decided.append(track.visit)

    def _end_all(self, gallery: Snapshot) -> None:
        while self._tracks:
            self._end(gallery, min(self._tracks, key=lambda track: track.last_seen))

    def _end(self, gallery: Snapshot, track: Track) -> None:
        """End a track, unless another has carried it on since it broke."""
        if later := sequel(gallery, track, self._tracks):
            self._join(track, later)
        else:
            self._give_up(track)
            self._tracks.remove(track)
            self._step.ended.extend(_ended([track]))


def _ended(tracks: list[Track]) -> list[Visit]:
    return [replace(t.visit, ended=round(t.last_seen, 3)) for t in tracks if t.visit]


def _mark(track: Track) -> Mark:
    if track.visit and track.is_confirmed and track.is_enrolled and track.follower.is_steady:
        return Mark(track.follower.box, track.person, track.visit.status)
    return Mark(track.follower.box, None, "")
