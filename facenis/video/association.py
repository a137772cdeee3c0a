"""Pairs a frame's detections with tracks: by overlap where nothing has happened, else by face.

This is the scheme of DeepSORT (Wojke, Bewley and Paulus 2017), with most embeddings left out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from facenis.engine.snapshot import Snapshot
from facenis.faces.detections import DetectedFace
from facenis.faces.features import Template
from facenis.video.frames import Frame
from facenis.video.tracks import Track
from facenis.video.views import DIFFERENT, SAME, View

_LEAST_IOU = 0.3


@dataclass(frozen=True, eq=False)
class Pairing:
    """A detection, with its track unless it is a new face, and its view if it was embedded."""

    found: DetectedFace
    track: Track | None
    view: View | None = None
    scores: Mapping[Template, float] = field(default_factory=dict)
    """The view against the templates of every track that it might have belonged to."""

    def is_like(self, templates: Sequence[Template]) -> bool:
        return any(self.scores.get(template, 0) >= SAME for template in templates)


def associate(
    gallery: Snapshot, frame: Frame, faces: Sequence[DetectedFace], tracks: Sequence[Track]
) -> list[Pairing]:
    """One pairing for each face, in order. No track is in two."""
    overlaps = {(f, t): f.box.iou(t.follower.box) for f in faces for t in tracks}
    near = _greedily(overlaps, _LEAST_IOU)
    paired = {f: track for f, track in near.items() if not track.needs_embedding(f, frame.time)}
    views = {f: View.of(frame, f, gallery.pipeline) for f in faces if f not in paired}

    free = [track for track in tracks if track not in paired.values()]
    templates, policy = [t for track in free for t in track.templates], gallery.policy()
    scores = {f: view.likeness(templates, gallery.pipeline, policy) for f, view in views.items()}
    likeness = {(f, t): max(map(scores[f].__getitem__, t.templates)) for f in views for t in free}
    paired |= _greedily(likeness, SAME)

    # A face that cannot be told from the one in whose place it is, as behind a hand, stays in
    # that visit. It gets no name by doing so.
    for face, track in near.items():
        is_free = face not in paired and track not in paired.values()
        if is_free and (likeness[face, track] >= DIFFERENT or not _can_tell(views[face], track)):
            paired[face] = track
    return [Pairing(f, paired.get(f), views.get(f), scores.get(f, {})) for f in faces]


def sequel(gallery: Snapshot, track: Track, tracks: Sequence[Track]) -> Track | None:
    """The track, if any, that has followed the same person since this one lost them.

    It is asked at the last moment, when the most has been seen of both.
    """
    later = [t for t in tracks if t.last_seen > track.last_seen and t not in track.company]
    owners = {each: t for t in later if not (t.visit and track.visit) for each in t.templates}
    scores = track.views[0].likeness(list(owners), gallery.pipeline, gallery.policy())
    best = max(scores, key=scores.__getitem__, default=None)
    return owners[best] if best and scores[best] >= SAME else None


def _can_tell(view: View, track: Track) -> bool:
    """Whether a low score shows two people. Against a steady track, that takes clear views."""
    if track.follower.is_steady:
        return view.quality.is_clear and track.views[0].quality.is_clear
    return view.is_good and track.views[0].is_good


def _greedily(
    affinity: Mapping[tuple[DetectedFace, Track], float], least: float
) -> dict[DetectedFace, Track]:
    pairs: dict[DetectedFace, Track] = {}
    for (face, track), value in sorted(affinity.items(), key=lambda item: -item[1]):
        if value >= least and face not in pairs and track not in pairs.values():
            pairs[face] = track
    return pairs
