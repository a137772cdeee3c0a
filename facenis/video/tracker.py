"""Sorts each frame's faces into the stays of the people before the camera.

A track follows a face by how it looks, not by where it is, so the next person to stand in the same
place starts afresh. A track that breaks, as in a sudden change of light, may still belong to the
same stay. That spares a second event, but passes on no name.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from facenis.engine.snapshot import Snapshot
from facenis.video.likeness import Grade, likenesses
from facenis.video.tracks import Observation, Track

_MOST_TRACKS = 6


@dataclass(eq=False)
class OpenVisit:
    tracks: list[Track] = field(default_factory=list)
    tracks_judged: int = 0
    person: str | None = None
    next_look: float = 0
    waited: float = 0
    is_answered: bool = False
    is_replaced: bool = False

    @property
    def last(self) -> Observation:
        return max((track.last for track in self.tracks), key=lambda observation: observation.time)

    def extend(self, track: Track | None, observation: Observation) -> Track:
        if track is None:
            self.tracks.sort(key=lambda known: (bool(known.person), known.last.time))
            self.tracks = [
                *self.tracks[1 - _MOST_TRACKS :],
                track := Track(observation, observation),
            ]
        self.is_replaced = False
        track.add(observation)
        return track


class _Claim(NamedTuple):
    is_same: bool
    strength: float
    grade: Grade
    observation: Observation
    stay: OpenVisit
    track: Track


def place(
    gallery: Snapshot, observations: Sequence[Observation], stays: list[OpenVisit]
) -> dict[OpenVisit, Track]:
    """Add each face to a stay of its own, which is begun if need be."""
    claims = [
        claim for observation in observations for claim in _claims(gallery, observation, stays)
    ]
    placed, left = dict[OpenVisit, Track](), list(observations)
    for is_same, _, grade, observation, stay, track in sorted(claims, key=lambda c: c[:2])[::-1]:
        if observation in left and stay not in placed:
            if grade is Grade.DOUBTFUL:
                stay.tracks_judged = 0  # probably the next person, who has a rate of their own
            placed[stay] = stay.extend(track if is_same else None, observation)
            left.remove(observation)
    for observation in left:
        for other in displaced(observation, stays):
            other.is_replaced = True
        stays.append(stay := OpenVisit())
        placed[stay] = stay.extend(None, observation)
    return placed


def displaced(observation: Observation, stays: list[OpenVisit]) -> list[OpenVisit]:
    """Those who were last seen before this face, and where it is."""
    earlier = [stay for stay in stays if stay.last.time < observation.time]
    return [stay for stay in earlier if stay.last.box.overlap(observation.box) > 0]


def _claims(
    gallery: Snapshot, observation: Observation, stays: list[OpenVisit]
) -> Iterator[_Claim]:
    tracks = [(stay, track) for stay in stays for track in stay.tracks]
    templates = [template for _, track in tracks for template in track.templates]
    like = likenesses(gallery.pipeline, gallery.policy(), observation.features, templates)
    for stay, track in tracks:
        best = max(like[template] for template in track.templates)
        # Frame by frame one face can blend into another, so a name holds by its anchors.
        anchored = max(like[template] for template in track.anchors) if track.person else best
        # It takes more to be counted with someone named, since a stranger would go unreported.
        if best.grade >= (Grade.LIKELY if stay.person else Grade.DOUBTFUL):
            strength = best.score + observation.box.iou(track.last.box)
            is_same = anchored.grade is Grade.CERTAIN
            yield _Claim(is_same, strength, best.grade, observation, stay, track)
