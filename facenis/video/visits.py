"""Answers once for each stay: when to look, when to give up, and what to report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from facenis.core.results import Visit
from facenis.engine.snapshot import Snapshot
from facenis.video.judging import judge, share
from facenis.video.likeness import Grade, likenesses
from facenis.video.timing import Timing
from facenis.video.tracker import OpenVisit, displaced, place
from facenis.video.tracks import Observation, Track, Verdict, View

# In seconds.
_FIRST_LOOK, _BETWEEN_LOOKS = 0.06, 0.25
_FLICKER = 0.15  # a face that is seen for less is not reported, unless it is named
_ROUNDING = 1e-3

_LONGER_IF_UNCLEAR = 2.5
_LEANING = 2.0  # a score that names nobody, but points to someone


class VisitTracker:
    """Holds faces in memory only, and only until their visits end."""

    def __init__(self, timing: Timing, false_match_rate: float | None, frame_seconds: float):
        self._timing, self._rate = timing, false_match_rate
        self._time, self._stamp = -frame_seconds, 0
        self._stays: list[OpenVisit] = []
        self._reported: dict[Visit, tuple[OpenVisit, float]] = {}  # and when each was last seen

    def see(
        self, gallery: Snapshot, time: float, observations: Sequence[Observation]
    ) -> list[Visit]:
        """Take in one frame, and return what has been decided."""
        passed, self._time = min(time - self._time, self._timing.gap), time
        if gallery.settings.stamp != self._stamp:
            self._reconsider(gallery)
        placed, visits = place(gallery, observations, self._stays), list[Visit]()
        for stay in list(self._stays):
            gap = self._timing.gap / (2 if stay.is_replaced else 1)
            if time - stay.last.time > gap - _ROUNDING:
                visits += self._end(gallery, stay)
        for stay, track in placed.items():
            track.seen += passed
            stay.waited += (
                passed if track.last.features.quality.is_clear else passed / _LONGER_IF_UNCLEAR
            )
            if time > max(stay.next_look, track.first.time + _FIRST_LOOK) - _ROUNDING:
                visits += self._look(gallery, stay, track)
            if stay.waited >= self._timing.patience and not stay.is_answered:
                visits += self._give_up(gallery, stay)
        return visits

    def finish(self, gallery: Snapshot) -> list[Visit]:
        return [visit for stay in list(self._stays) for visit in self._end(gallery, stay)]

    def departures(self, *, everyone: bool = False) -> list[Visit]:
        """The reported visits that have ended since the last call, each with its end."""
        ended = []
        for visit, (own, last) in list(self._reported.items()):
            # A name may carry on in another stay, which then has no line of its own.
            stays = [s for s in self._stays if s.person == visit.person and (s.person or s is own)]
            last = max([last, *(stay.last.time for stay in stays)])
            self._reported[visit] = own, last
            if everyone or not stays:
                del self._reported[visit]
                ended.append(replace(visit, ended=round(last, 3)))
        return ended

    def label(self, observation: Observation) -> tuple[str | None, str]:
        """The name, if any, and the status so far of a face in the newest frame."""
        tracks = (track for stay in self._stays for track in stay.tracks)
        track = next((track for track in tracks if track.last is observation), None)
        if track and track.verdict and (track.person or track.is_given_up):
            return track.person, track.verdict.decision.status
        return None, ""

    def _reconsider(self, gallery: Snapshot) -> None:
        """The gallery has changed: look again at the undecided, and forget names that are gone."""
        self._stamp = gallery.settings.stamp
        for track in (track for stay in self._stays for track in stay.tracks):
            if track.person and not gallery.templates_named(track.person):
                track.verdict, track.is_given_up = None, True
            elif not (track.person or track.is_given_up):
                track.views = [View(view.observations) for view in track.views]

    def _look(self, gallery: Snapshot, stay: OpenVisit, track: Track) -> Iterator[Visit]:
        if track.person or track.is_given_up or not track.unsearched_views:
            return
        stay.next_look = track.last.time + _BETWEEN_LOOKS
        if not track.share:
            stay.tracks_judged += 1
            track.share = share(stay.tracks_judged)
        verdict = judge(gallery, gallery.policy(self._rate), track)
        if verdict.decision.person or not track.verdict or verdict.score > track.verdict.score:
            track.verdict = verdict
        if name := verdict.decision.person:
            track.anchors = [verdict.observation.template, *gallery.templates_named(name)]
            yield from self._part_from_others(gallery, stay, track)
            if all(name != other.person for other in (stay, *self._stays)):
                yield self._report(verdict, stay)
            stay.tracks = [known for known in stay.tracks if known.person in (None, name)]
            stay.person, stay.is_answered = name, True
        elif not verdict.observation.features.quality.is_clear:
            # Whoever has just been named, seen worse.
            absent = (other for other in self._stays if other.last.time < track.last.time)
            stay.is_answered |= any(_favours(track, other.person) for other in absent)

    def _part_from_others(
        self, gallery: Snapshot, stay: OpenVisit, named: Track
    ) -> Iterator[Visit]:
        """Now that there is a name, tell who came before: the same person, or someone else."""

        def is_same(track: Track) -> bool:
            if track is named or _favours(track, named.person):
                return True
            compare = partial(likenesses, gallery.pipeline, gallery.policy(), among=named.anchors)
            likes = (compare(view.features) for view in track.views)
            return max(max(like.values()) for like in likes).grade >= Grade.LIKELY

        before = [other for other in displaced(named.first, self._stays) if not other.is_answered]
        self._stays = [other for other in self._stays if other is stay or other not in before]
        for other in dict.fromkeys([*before, stay]):
            strangers = [track for track in other.tracks if not is_same(track)]
            if strangers and not other.is_answered:
                stay.tracks = [track for track in stay.tracks if track not in strangers]
                yield from self._give_up(gallery, OpenVisit(strangers, other.tracks_judged))

    def _end(self, gallery: Snapshot, stay: OpenVisit) -> Iterator[Visit]:
        if stay in self._stays:
            self._stays.remove(stay)
            yield from self._give_up(gallery, stay)

    def _give_up(self, gallery: Snapshot, stay: OpenVisit) -> Iterator[Visit]:
        """A last look, and then the answer as it stands."""
        for track in list(stay.tracks):
            if not track.verdict or not stay.is_answered:
                yield from self._look(gallery, stay, track)
            track.is_given_up = True
        verdicts = [track.verdict for track in stay.tracks if track.verdict]
        if verdicts and not stay.is_answered and sum(t.seen for t in stay.tracks) >= _FLICKER:
            yield self._report(max(verdicts, key=lambda verdict: verdict.score), stay)
        stay.is_answered = True

    def _report(self, verdict: Verdict, stay: OpenVisit) -> Visit:
        visit = verdict.visit(began=min(track.first.time for track in stay.tracks))
        self._reported[visit] = stay, stay.last.time
        return visit


def _favours(track: Track, name: str | None) -> bool:
    return bool(
        track.verdict and track.verdict.favourite == name and track.verdict.score >= _LEANING
    )
