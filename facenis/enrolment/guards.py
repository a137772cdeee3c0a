"""Reasons not to enrol a face. Each must be clear, since honest photos in hard light score low."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from facenis.engine.snapshot import Snapshot
from facenis.faces.face import Face
from facenis.faces.features import Features, Template
from facenis.scoring.comparisons import UNEVEN, is_clear
from facenis.scoring.decision import LEAST_VISIBLE

SAMPLES_COMPARED = 16
PEOPLE_COMPARED = 10
"""Only a clear likeness counts here, and that is never far down a shortlist."""

_CLEARLY_ABOVE_THRESHOLD = 2.5
_CLEARLY_A_STRANGER = -0.3  # lower than most look-alike strangers score


def forceable(objection: str) -> str:
    return f"{objection}; --force enrols it anyway"


def unusable(face: Face) -> str | None:
    # The aligner knows one framing, and a cropped face may have another: trust the user there.
    if not face.cropped and face.visible < LEAST_VISIBLE:
        return "too little of the face is visible"
    return "the image is blank" if np.ptp(face.aligned((21, 24))) < 0.1 else None


def misnamed(
    gallery: Snapshot,
    name: str,
    new: Features,
    own: Sequence[Features],
    others: Mapping[str, Template],
    people: int,
    samples_of: Callable[[str], Sequence[Features]],
) -> str | None:
    """Why a face cannot be the person `name`, who has the samples `own`, among `people`.

    `others` are those of them who are most like the face.
    """
    policy = gallery.policy()
    if policy.calibration is None:
        return None
    own = own[-SAMPLES_COMPARED:]
    own_score = score_against(gallery, new, own)
    search = gallery.pipeline.search(new, others, policy, people=people)
    bar = max((search.threshold or np.inf) + _CLEARLY_ABOVE_THRESHOLD, own_score)
    if search.candidates and (best := search.candidates[0]).score > bar:
        # Two faces in the same hard light are alike in its shadows, so that proves nothing.
        is_even = new.conditions[UNEVEN] == 0
        proofs = [s for s in samples_of(best.person) if is_even or s.conditions[UNEVEN] == 0]
        if score_against(gallery, new, proofs) > bar:
            return f"this face is already enrolled as {best.person} (score {best.score:z.1f})"
    if is_clearly_another(gallery, new, own, own_score):
        return f"this face is nothing like the other photos of {name} (score {own_score:z.1f})"
    return None


def score_against(gallery: Snapshot, new: Features, own: Sequence[Features]) -> float:
    if not own:
        return -np.inf
    measurements = gallery.pipeline.measure(new, [gallery.pipeline.register(own)])
    return float(gallery.policy().scores(measurements)[0])


def is_clearly_another(
    gallery: Snapshot, new: Features, own: Sequence[Features], score: float
) -> bool:
    # Only the network's low score means anything, and only between two clear photos: a turned
    # head leaves NIS with a stranger's score.
    can_tell = gallery.pipeline.embedder is not None and is_clear(new) and any(map(is_clear, own))
    return can_tell and score < _CLEARLY_A_STRANGER
