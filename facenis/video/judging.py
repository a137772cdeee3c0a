"""Searches the gallery for a track, within one false-match rate for its whole visit."""

from dataclasses import dataclass, replace

from facenis.decision import Decision, Policy
from facenis.measurements import UNEVEN
from facenis.snapshot import Snapshot
from facenis.video.tracks import Track, Verdict, pooled, quality


@dataclass
class Chances:
    """A stranger gets a new chance with each new view, so the nth has 1/(n(n+1)) of the rate.

    These shares add up to 1, however long the visit lasts.
    """

    taken: int = 0

    def take(self) -> float:
        self.taken += 1
        return 1 / (self.taken * (self.taken + 1))


def judge(gallery: Snapshot, policy: Policy, track: Track, chances: Chances) -> Verdict:
    """By the best view that has news, and failing that by all the views together."""
    view = max(track.news, key=lambda view: quality(view.features))
    view.share, view.frames_judged = view.share or chances.take(), len(view.glimpses)
    policy = replace(policy, share=view.share)
    decision = gallery.search(view.features, policy)
    if not decision.person and decision.candidates and len(track.views) > 1:
        together = _search_pooled(gallery, policy, track)
        if together.person == decision.candidates[0].person:
            decision = together
    return Verdict(decision, view.glimpses[-1])


def _search_pooled(gallery: Snapshot, policy: Policy, track: Track) -> Decision:
    """Several hard lights add up to an even one, so the face must pass as either."""
    face = pooled([view.features for view in track.views])
    even = face.conditions.copy()
    even[UNEVEN] = 0
    decision = gallery.search(replace(face, conditions=even), policy)
    confirmed = decision.person and gallery.search(face, policy).person == decision.person
    return decision if confirmed else Decision("unknown")
