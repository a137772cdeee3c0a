"""Follows faces from frame to frame, and answers once for each visit.

A track follows a face by how it looks, never by where it is, so the next person to stand in the
same place starts afresh. A track that breaks, as in a sudden change of light, may still belong to
the same stay. That spares a second event, but passes on no name.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from facenis.measurements import is_clear
from facenis.results import Visit
from facenis.snapshot import Snapshot
from facenis.templates import Features, Template
from facenis.video.judging import judge, share
from facenis.video.likeness import Grade, Likeness, likenesses
from facenis.video.timing import Timing
from facenis.video.tracks import Glimpse, Track, View

# In seconds.
_FIRST_LOOK, _BETWEEN_LOOKS = 0.06, 0.25
_FLICKER = 0.15  # a face that is seen for less is not reported, unless it is named
_ROUNDING = 1e-3

_LONGER_IF_UNCLEAR = 2.5
_MOST_TRACKS = 6
_LEANING = 2.0  # a score that names nobody, but points to someone


@dataclass(eq=False)
class _Stay:
    tracks: list[Track] = field(default_factory=list)
    tracks_judged: int = 0
    person: str | None = None
    next_look: float = 0
    waited: float = 0
    is_answered: bool = False
    is_replaced: bool = False

    @property
    def last(self) -> Glimpse:
        return max((track.last for track in self.tracks), key=lambda glimpse: glimpse.time)

    def admits(self, likeness: Likeness) -> bool:
        """It takes more to be counted with someone named, since a stranger would go unreported."""
        return likeness.grade >= (Grade.LIKELY if self.person else Grade.DOUBTFUL)


class Doorkeeper:
    """Holds faces in memory only, and only until their visits end."""

    def __init__(self, timing: Timing, false_match_rate: float | None, frame_seconds: float):
        self._timing, self._rate = timing, false_match_rate
        self._time, self._stamp = -frame_seconds, 0
        self._stays: list[_Stay] = []

    def see(self, gallery: Snapshot, time: float, glimpses: Sequence[Glimpse]) -> list[Visit]:
        """Take in one frame, and return what has been decided."""
        passed, self._time = min(time - self._time, self._timing.gap), time
        if gallery.settings.stamp != self._stamp:
            self._reconsider(gallery)
        placed, visits = self._place(gallery, glimpses), list[Visit]()
        for stay in list(self._stays):
            gap = self._timing.gap / (2 if stay.is_replaced else 1)
            if time - stay.last.time > gap - _ROUNDING:
                visits += self._end(gallery, stay)
        for stay, track in placed:
            track.seen += passed
            stay.waited += passed if is_clear(track.last.features) else passed / _LONGER_IF_UNCLEAR
            if time > max(stay.next_look, track.first.time + _FIRST_LOOK) - _ROUNDING:
                visits += self._look(gallery, stay, track)
            if stay.waited >= self._timing.patience and not stay.is_answered:
                visits += self._give_up(gallery, stay)
        return visits

    def finish(self, gallery: Snapshot) -> list[Visit]:
        return [visit for stay in list(self._stays) for visit in self._end(gallery, stay)]

    def label(self, glimpse: Glimpse) -> tuple[str | None, str]:
        """The name, if any, and the status so far of a face in the newest frame."""
        tracks = (track for stay in self._stays for track in stay.tracks)
        track = next((track for track in tracks if track.last is glimpse), None)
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
                track.views = [View(view.glimpses) for view in track.views]

    def _place(self, gallery: Snapshot, glimpses: Sequence[Glimpse]) -> list[tuple[_Stay, Track]]:
        """Each face's stay and track. A stay has one face in a frame."""
        tracks = [(stay, track) for stay in self._stays for track in stay.tracks]
        templates, claims = [t for _, track in tracks for t in track.templates], []
        for glimpse in glimpses:
            like = _compare(gallery, glimpse.features, templates)
            for stay, track in tracks:
                best = max(like[template] for template in track.templates)
                # Frame by frame one face can blend into another, so a name holds by its anchors.
                anchored = max(like[t] for t in track.anchors) if track.person else best
                if stay.admits(best):
                    strength = best.score + glimpse.box.agreement(track.last.box)
                    claims.append(
                        (
                            anchored.grade is Grade.CERTAIN,
                            strength,
                            best.grade,
                            glimpse,
                            stay,
                            track,
                        )
                    )

        placed: dict[Glimpse, tuple[_Stay, Track]] = {}
        for is_same, _, grade, glimpse, stay, track in sorted(
            claims, key=lambda c: c[:2], reverse=True
        ):
            if glimpse not in placed and all(stay is not taken for taken, _ in placed.values()):
                if grade is Grade.DOUBTFUL:
                    stay.tracks_judged = 0  # probably the next person, who has a rate of their own
                placed[glimpse] = stay, _extend(stay, track if is_same else None, glimpse)
        for glimpse in glimpses:
            if glimpse not in placed:
                stay = self._begin(glimpse)
                placed[glimpse] = stay, _extend(stay, None, glimpse)
        return list(placed.values())

    def _begin(self, glimpse: Glimpse) -> _Stay:
        stay = _Stay()
        for other in self._displaced(glimpse):
            other.is_replaced = True
        self._stays.append(stay)
        return stay

    def _displaced(self, glimpse: Glimpse) -> list[_Stay]:
        """Those who were last seen before this face, and where it is."""
        earlier = [stay for stay in self._stays if stay.last.time < glimpse.time]
        return [stay for stay in earlier if stay.last.box.overlap(glimpse.box) > 0]

    def _look(self, gallery: Snapshot, stay: _Stay, track: Track) -> Iterator[Visit]:
        if track.person or track.is_given_up or not track.news:
            return
        stay.next_look = track.last.time + _BETWEEN_LOOKS
        if not track.share:
            stay.tracks_judged += 1
            track.share = share(stay.tracks_judged)
        verdict = judge(gallery, gallery.policy(self._rate), track)
        if verdict.decision.person or not track.verdict or verdict.score > track.verdict.score:
            track.verdict = verdict
        if name := verdict.decision.person:
            track.anchors = [verdict.glimpse.template, *gallery.templates_named(name)]
            yield from self._part_from_others(gallery, stay, track)
            if all(name != other.person for other in (stay, *self._stays)):
                yield verdict.visit()
            stay.tracks = [known for known in stay.tracks if known.person in (None, name)]
            stay.person, stay.is_answered = name, True
        elif not is_clear(verdict.glimpse.features):
            # Whoever has just been named, seen worse.
            absent = (other for other in self._stays if other.last.time < track.last.time)
            stay.is_answered |= any(_favours(track, other.person) for other in absent)

    def _part_from_others(self, gallery: Snapshot, stay: _Stay, named: Track) -> Iterator[Visit]:
        """Now that there is a name, tell who came before: the same person, or someone else."""

        def is_same(track: Track) -> bool:
            if track is named or _favours(track, named.person):
                return True
            likes = (_compare(gallery, view.features, named.anchors) for view in track.views)
            return max(max(like.values()) for like in likes).grade >= Grade.LIKELY

        before = [other for other in self._displaced(named.first) if not other.is_answered]
        self._stays = [other for other in self._stays if other is stay or other not in before]
        for other in dict.fromkeys([*before, stay]):
            strangers = [track for track in other.tracks if not is_same(track)]
            if strangers and not other.is_answered:
                stay.tracks = [track for track in stay.tracks if track not in strangers]
                yield from self._give_up(gallery, _Stay(strangers, other.tracks_judged))

    def _end(self, gallery: Snapshot, stay: _Stay) -> Iterator[Visit]:
        if stay in self._stays:
            self._stays.remove(stay)
            yield from self._give_up(gallery, stay)

    def _give_up(self, gallery: Snapshot, stay: _Stay) -> Iterator[Visit]:
        """A last look, and then the answer as it stands."""
        for track in list(stay.tracks):
            if not track.verdict or not stay.is_answered:
                yield from self._look(gallery, stay, track)
            track.is_given_up = True
        verdicts = [track.verdict for track in stay.tracks if track.verdict]
        if verdicts and not stay.is_answered and sum(t.seen for t in stay.tracks) >= _FLICKER:
            yield max(verdicts, key=lambda verdict: verdict.score).visit()
        stay.is_answered = True


def _extend(stay: _Stay, track: Track | None, glimpse: Glimpse) -> Track:
    if track is None:
        stay.tracks.sort(key=lambda known: (bool(known.person), known.last.time))
        stay.tracks = [*stay.tracks[1 - _MOST_TRACKS :], track := Track(glimpse, glimpse)]
    stay.is_replaced = False
    track.add(glimpse)
    return track


def _favours(track: Track, name: str | None) -> bool:
    return bool(
        track.verdict and track.verdict.favourite == name and track.verdict.score >= _LEANING
    )


def _compare(gallery: Snapshot, face: Features, among: list[Template]) -> dict[Template, Likeness]:
    return likenesses(gallery.pipeline, gallery.policy(), face, among)
