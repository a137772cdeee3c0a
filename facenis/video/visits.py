"""Follows faces from frame to frame, and answers once for each visit.

A face is followed by how it looks, never by where it is, so the next person to stand in the same
place starts afresh. A track that breaks, as in a sudden change of light, may still belong to the
same visit; that spares a second event, but passes on no name.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from facenis.decision import Decision, Policy
from facenis.measurements import UNEVEN, is_clear
from facenis.results import Visit
from facenis.snapshot import Snapshot
from facenis.templates import Features, Template
from facenis.video.timing import Timing
from facenis.video.tracks import Glimpse, Track, View, pooled, quality

SAME_FACE = 4.0
"""The score from which a face carries on a track."""
_SAME_VISIT = 1.7
_FIRST_LOOK, _BETWEEN_LOOKS = 0.06, 0.25
_FLICKER = 0.06  # a face that is there for less is not reported unless it is named
_PATIENCE_IN_HARD_LIGHT = 2.5
_MOST_TRACKS = 8
_ROUNDING = 1e-3


def share_of_the_rate(search: int) -> float:
    """For a visit's nth search, from 1. All the shares together are under 1."""
    return search**-0.5 - (search + 1) ** -0.5


@dataclass(eq=False)
class _Stay:
    tracks: list[Track] = field(default_factory=list)
    searches: int = 0
    next_look: float = 0
    waited: float = 0
    best: tuple[Decision, Glimpse] | None = None
    names: set[str] = field(default_factory=set)
    is_answered: bool = False

    @property
    def last(self) -> Glimpse:
        return max((track.last for track in self.tracks), key=lambda glimpse: glimpse.time)


class Doorkeeper:
    """Holds faces in memory only, and only until their visits end."""

    def __init__(self, timing: Timing, false_match_rate: float | None, frame_seconds: float):
        self._timing, self._rate, self._frame_seconds = timing, false_match_rate, frame_seconds
        self._stays: list[_Stay] = []

    def see(self, gallery: Snapshot, time: float, glimpses: Sequence[Glimpse]) -> list[Visit]:
        """Take in one frame, and return what has been decided."""
        placed = self._place(gallery, glimpses)
        visits: list[Visit] = []
        for stay in [s for s in self._stays if time - s.last.time > self._timing.gap - _ROUNDING]:
            visits += self._end(gallery, stay)
        for stay, track in placed:
            if time >= stay.next_look - _ROUNDING and stay in self._stays:
                visits += self._look(gallery, stay, track)
            if stay.waited >= self._timing.patience and not stay.is_answered:
                visits += self._give_up(gallery, stay)
        return visits

    def finish(self, gallery: Snapshot) -> list[Visit]:
        return [visit for stay in list(self._stays) for visit in self._end(gallery, stay)]

    def label(self, glimpse: Glimpse) -> tuple[str | None, str]:
        """The name, if any, and the status of a face in the newest frame."""
        for stay in self._stays:
            for track in stay.tracks:
                if track.last is glimpse and track.person:
                    return track.person, "match"
                if track.last is glimpse and track.is_given_up:
                    return None, "unknown"
        return None, ""

    def _place(self, gallery: Snapshot, glimpses: Sequence[Glimpse]) -> list[tuple[_Stay, Track]]:
        """Each face's visit and track. A visit has one face in a frame."""
        tracks = [(stay, track) for stay in self._stays for track in stay.tracks]
        claims = []
        for glimpse in glimpses:
            scores = _scores(
                gallery, glimpse.features, [t for _, k in tracks for t in k.likenesses]
            )
            for stay, track in tracks:
                kinship = max(scores[template] for template in track.likenesses)
                # Frame by frame one face can blend into another, so a name holds by its anchors.
                proof = max((scores[template] for template in track.anchors), default=kinship)
                if kinship >= _SAME_VISIT:
                    nearness = glimpse.box.agreement(track.last.box)
                    claims.append((proof >= SAME_FACE, kinship + nearness, glimpse, stay, track))

        placed: dict[Glimpse, tuple[_Stay, Track]] = {}
        for is_same, _, glimpse, stay, track in sorted(claims, key=lambda c: c[:2], reverse=True):
            if glimpse not in placed and all(stay is not taken for taken, _ in placed.values()):
                placed[glimpse] = self._extend(stay, track if is_same else None, glimpse)
        for glimpse in glimpses:
            if glimpse not in placed:
                placed[glimpse] = self._extend(self._begin(glimpse), None, glimpse)
        return list(placed.values())

    def _begin(self, glimpse: Glimpse) -> _Stay:
        # A stranger whose face keeps being lost and found must not get fresh chances each time.
        before = [s.searches for s in self._displaced(glimpse) if not s.names]
        stay = _Stay(searches=max(before, default=0), next_look=glimpse.time + _FIRST_LOOK)
        self._stays.append(stay)
        return stay

    def _extend(self, stay: _Stay, track: Track | None, glimpse: Glimpse) -> tuple[_Stay, Track]:
        passed = min(glimpse.time - stay.last.time, self._timing.gap) if stay.tracks else 0
        stay.waited += passed / (1 if is_clear(glimpse.features) else _PATIENCE_IN_HARD_LIGHT)
        if track is None:
            stay.tracks.sort(key=lambda known: (bool(known.person), known.last.time))
            stay.tracks = [*stay.tracks[1 - _MOST_TRACKS :], track := Track(glimpse, glimpse)]
        track.add(glimpse)
        return stay, track

    def _displaced(self, glimpse: Glimpse) -> list[_Stay]:
        """Those who were last seen before this face, and where it is."""
        return [
            stay
            for stay in self._stays
            if stay.last.time < glimpse.time and stay.last.box.overlap(glimpse.box) > 0
        ]

    def _look(self, gallery: Snapshot, stay: _Stay, track: Track) -> Iterator[Visit]:
        """Search with the best view that is new, and then with all of them together."""
        news = [view for view in track.views if view.has_news]
        if track.person or track.is_given_up or not news:
            return
        stay.next_look = track.last.time + _BETWEEN_LOOKS
        view = max(news, key=lambda view: quality(view.features))
        view.frames_judged, glimpse = len(view.glimpses), view.glimpses[-1]
        decision = gallery.search(view.features, self._policy(gallery, stay))
        if not decision.person and len(track.views) > 1:
            together = _search_pooled(gallery, track.views, self._policy(gallery, stay))
            if together.person and together.person == _favourite(decision):
                decision = together
        if stay.best is None or decision.person or _score(decision) > _score(stay.best[0]):
            stay.best = decision, glimpse
        if decision.person:
            yield from self._name(gallery, stay, track, decision, glimpse)

    def _policy(self, gallery: Snapshot, stay: _Stay) -> Policy:
        stay.searches += 1
        policy = gallery.policy(self._rate)
        return replace(policy, share=share_of_the_rate(stay.searches))

    def _name(
        self, gallery: Snapshot, stay: _Stay, track: Track, decision: Decision, glimpse: Glimpse
    ) -> Iterator[Visit]:
        name = track.person = decision.candidates[0].person
        track.anchors = [glimpse.template, *gallery.templates_named(name)]
        for other in [s for s in self._stays if s is not stay]:
            if other.last.time < track.first.time and _is_of(gallery, other, track):
                stay.tracks, stay.names = other.tracks + stay.tracks, stay.names | other.names
                self._stays.remove(other)
        is_news = name not in stay.names
        stay.names.add(name)
        stay.is_answered = True
        # So that events come in the order of the visits.
        for other in self._displaced(track.first):
            if other is not stay and not other.is_answered:
                yield from self._end(gallery, other)
        if is_news:
            yield _visit(decision, glimpse)

    def _end(self, gallery: Snapshot, stay: _Stay) -> Iterator[Visit]:
        if stay in self._stays:
            self._stays.remove(stay)
            if not stay.is_answered:
                yield from self._give_up(gallery, stay)

    def _give_up(self, gallery: Snapshot, stay: _Stay) -> Iterator[Visit]:
        for track in stay.tracks:
            yield from () if stay.is_answered else self._look(gallery, stay, track)
        start = min(track.first.time for track in stay.tracks)
        is_flicker = stay.last.time - start + self._frame_seconds < _FLICKER + _ROUNDING
        if stay.best and not stay.is_answered and not is_flicker:
            yield _visit(*stay.best)
        stay.is_answered = True
        for track in stay.tracks:
            track.is_given_up = True


def _scores(gallery: Snapshot, face: Features, among: list[Template]) -> dict[Template, float]:
    if not among:
        return {}
    scores = gallery.policy().scores(gallery.pipeline.measure(face, among))
    return dict(zip(among, scores.tolist(), strict=True))


def _is_of(gallery: Snapshot, stay: _Stay, track: Track) -> bool:
    """Whether an earlier stay was, after all, the start of this named track's visit."""
    if stay.is_answered:
        return track.person in stay.names
    faces = [view.features for known in stay.tracks for view in known.views]
    return any(max(_scores(gallery, f, track.anchors).values()) >= _SAME_VISIT for f in faces)


def _search_pooled(gallery: Snapshot, views: Sequence[View], policy: Policy) -> Decision:
    """Several hard lights add up to an even one, so the face must pass as either."""
    face = pooled([view.features for view in views])
    even = face.conditions.copy()
    even[UNEVEN] = 0
    decision = gallery.search(replace(face, conditions=even), policy)
    confirmed = decision.person and gallery.search(face, policy).person == decision.person
    return decision if confirmed else Decision("unknown")


def _favourite(decision: Decision) -> str | None:
    return decision.candidates[0].person if decision.candidates else None


def _score(decision: Decision) -> float:
    return decision.candidates[0].score if decision.candidates else -math.inf


def _visit(decision: Decision, glimpse: Glimpse) -> Visit:
    return Visit(
        time=round(glimpse.time, 3),
        clock=glimpse.clock.isoformat(timespec="milliseconds") if glimpse.clock else None,
        status=decision.status,
        person=decision.person,
        score=decision.candidates[0].score if decision.candidates else None,
        box=glimpse.box,
        reason=decision.reason,
    )
