"""Searches the gallery for a track, within one false-match rate for its whole visit."""

from dataclasses import replace

from facenis.engine.snapshot import Snapshot
from facenis.faces.features import average
from facenis.scoring.decision import Decision, Policy
from facenis.video.tracks import Track, Verdict

_FIRST_SHARE = 0.7


def share(turn: int) -> float:
    """For the nth of any number, from 1. All the shares together are under 1."""
    return _FIRST_SHARE if turn == 1 else (1 - _FIRST_SHARE) * ((turn - 1) ** -0.5 - turn**-0.5)


def judge(gallery: Snapshot, policy: Policy, track: Track) -> Verdict:
    """By the best view that has news, and failing that by all the views together.

    Each new view is a new chance for a stranger, and so gets only a share of the track's rate.
    """
    view = max(track.unsearched_views, key=lambda view: view.features.quality.merit)
    if not view.share:
        track.views_judged += 1
        view.share = track.share * share(track.views_judged)
    view.frames_judged = len(view.observations)
    policy = replace(policy, share=view.share)
    decision = gallery.search(view.features, policy)
    if not decision.person and decision.candidates and len(track.views) > 1:
        together = _search_pooled(gallery, policy, track)
        if together.person == decision.candidates[0].person:
            decision = together
    return Verdict(decision, view.observations[-1])


def _search_pooled(gallery: Snapshot, policy: Policy, track: Track) -> Decision:
    """Several hard lights add up to an even one, so the face must pass as either."""
    face = average([view.features for view in track.views])
    decision = gallery.search(replace(face, quality=face.quality._replace(uneven=0)), policy)
    confirmed = decision.person and gallery.search(face, policy).person == decision.person
    return decision if confirmed else Decision("unknown")
