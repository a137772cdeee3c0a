"""Sorts each frame's faces into the stays of the people before the camera.

A track follows a face by how it looks, not by where it is, so the next person to stand in the same
place starts afresh. A track that breaks, as in a sudden change of light, may still belong to the
same stay. That spares a second event, but passes on no name.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from facenis.snapshot import Snapshot
from facenis.video.likeness import Grade, likenesses
from facenis.video.tracks import Glimpse, Track

_MOST_TRACKS = 6


@dataclass(eq=False)
class Stay:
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

    def extend(self, track: Track | None, glimpse: Glimpse) -> Track:
        if track is None:
            self.tracks.sort(key=lambda known: (bool(known.person), known.last.time))
            self.tracks = [*self.tracks[1 - _MOST_TRACKS :], track := Track(glimpse, glimpse)]
        self.is_replaced = False
        track.add(glimpse)
        return track


class _Claim(NamedTuple):
    is_same: bool
    strength: float
    grade: Grade
    glimpse: Glimpse
    stay: Stay
    track: Track


def place(gallery: Snapshot, glimpses: Sequence[Glimpse], stays: list[Stay]) -> dict[Stay, Track]:
    """Add each face to a stay of its own, which is begun if need be."""
    claims = [claim for glimpse in glimpses for claim in _claims(gallery, glimpse, stays)]
    placed, left = dict[Stay, Track](), list(glimpses)
    for is_same, _, grade, glimpse, stay, track in sorted(claims, key=lambda c: c[:2])[::-1]:
        if glimpse in left and stay not in placed:
            if grade is Grade.DOUBTFUL:
                stay.tracks_judged = 0  # probably the next person, who has a rate of their own
            placed[stay] = stay.extend(track if is_same else None, glimpse)
            left.remove(glimpse)
    for glimpse in left:
        for other in displaced(glimpse, stays):
            other.is_replaced = True
        stays.append(stay := Stay())
        placed[stay] = stay.extend(None, glimpse)
    return placed


def displaced(glimpse: Glimpse, stays: list[Stay]) -> list[Stay]:
    """Those who were last seen before this face, and where it is."""
    earlier = [stay for stay in stays if stay.last.time < glimpse.time]
    return [stay for stay in earlier if stay.last.box.overlap(glimpse.box) > 0]


def _claims(gallery: Snapshot, glimpse: Glimpse, stays: list[Stay]) -> Iterator[_Claim]:
    tracks = [(stay, track) for stay in stays for track in stay.tracks]
    templates = [template for _, track in tracks for template in track.templates]
    like = likenesses(gallery.pipeline, gallery.policy(), glimpse.features, templates)
    for stay, track in tracks:
        best = max(like[template] for template in track.templates)
        # Frame by frame one face can blend into another, so a name holds by its anchors.
        anchored = max(like[template] for template in track.anchors) if track.person else best
        # It takes more to be counted with someone named, since a stranger would go unreported.
        if best.grade >= (Grade.LIKELY if stay.person else Grade.DOUBTFUL):
            strength = best.score + glimpse.box.agreement(track.last.box)
            is_same = anchored.grade is Grade.CERTAIN
            yield _Claim(is_same, strength, best.grade, glimpse, stay, track)
