"""Reasons not to enrol a face, and to doubt one that is enrolled all the same."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from facenis.core.results import EnrolmentCause
from facenis.faces.face import Face
from facenis.faces.features import Features, Template
from facenis.faces.quality import Fault, Quality

if TYPE_CHECKING:  # the processes that only read photos need no database
    from facenis.engine.snapshot import Snapshot

SAMPLES_COMPARED = 16
PEOPLE_COMPARED = 10
"""Only a clear likeness counts here, and that is never far down a shortlist."""

_EVEN = 0.1  # the most unevenness that is not yet hard light
_ABOVE_THRESHOLD = 0.5  # so that a large import refuses next to no honest newcomer
_A_STRANGERS_SCORE = 2.0  # 99 strangers in 100 stay under it, and few clear photos of one person
# Hard light is what facenis is for, so it is no reason to refuse a photo.
_NOTHING_TO_GO_BY = (Fault.SMALL, Fault.BLURRED, Fault.BLOWN, Fault.NOISY, Fault.HIDDEN)


class Screening(NamedTuple):
    objection: str | None = None
    """Why the face is refused."""
    doubt: str | None = None
    """Why it deserves a look, although it is accepted."""
    cause: EnrolmentCause | None = None
    other: str | None = None


def forceable(objection: str) -> str:
    return f"{objection}; --force enrols it anyway"


def unusable(face: Face, quality: Quality) -> str | None:
    """Why a face would add nothing to anyone's photos."""
    if np.ptp(face.aligned((21, 24))) < 0.1:
        return "the image is blank"
    # A cropped face may have a framing and a size of the user's own choosing: trust them there.
    is_hopeless = not face.cropped and {Fault.SMALL, Fault.HIDDEN} & set(quality.faults)
    return quality.faults[0].value if is_hopeless else None


def screen(
    gallery: "Snapshot",
    name: str,
    new: Features,
    own: Sequence[Features],
    others: Mapping[str, Template],
    people: int,
) -> Screening:
    """Judge a face offered for `name`, who has the samples `own`, among so many other `people`.

    `others` are those of them who are most like the face.
    """
    if not (own or new.quality.cropped):
        for fault in new.quality.faults:
            if fault in _NOTHING_TO_GO_BY:
                return Screening(f"{fault.value} to recognise anyone by", cause="poor_photo")
    policy, own = gallery.policy(), own[-SAMPLES_COMPARED:]
    if policy.calibration is None:
        unchecked = f"it cannot be checked against the other photos of {name} without a calibration"
        return Screening(doubt=unchecked, cause="unchecked") if own else Screening()
    # Two faces in the same hard light are alike in its shadows, so that likeness proves nothing.
    others = {n: t for n, t in others.items() if min(t.quality.uneven, new.quality.uneven) < _EVEN}
    templates = [*others.values(), *([gallery.pipeline.register(own)] if own else [])]
    scores = gallery.scores(new, templates, policy)
    own_score = float(scores[-1]) if own else -np.inf
    rival, score = max(
        zip(others, scores, strict=False), key=lambda pair: pair[1], default=("", -np.inf)
    )
    is_own = own_score >= policy.threshold(1)
    if score > policy.threshold(people) + _ABOVE_THRESHOLD and not is_own:
        return Screening(
            f"this face is already enrolled as {rival} (score {score:z.1f})",
            cause="same_face",
            other=rival,
        )
    if is_clearly_another(gallery, new, own, own_score):
        return Screening(
            f"this face is nothing like the other photos of {name} (score {own_score:z.1f})",
            cause="different_face",
        )
    if own and not is_own:
        return Screening(
            doubt=f"it matches none of the other photos of {name}: check that it is them",
            cause="unmatched",
        )
    return Screening()


def is_clearly_another(
    gallery: "Snapshot", new: Features, own: Sequence[Features], score: float
) -> bool:
    """Only a network's low score means anything: a turned head leaves NIS with a stranger's."""
    can_tell = gallery.pipeline.embedders and _is_plain(new) and any(map(_is_plain, own))
    return bool(can_tell and score < _A_STRANGERS_SCORE)


def _is_plain(face: Features) -> bool:
    """Seen well enough that a network seldom fails on it."""
    quality = face.quality
    worst = max(quality.dark, quality.small, quality.hidden, quality.unaligned)
    return worst < 0.3 and quality.uneven < _EVEN and not quality.faults
