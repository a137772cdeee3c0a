"""A decision for someone who knows nothing of scores: how sure it is, and what to try."""

from facenis.faces.quality import Fault, Quality
from facenis.scoring.decision import Decision

# A score is a power of ten, so these margins are 100 times and 10 times the threshold's odds.
_VERY_SURE, _NEAR_MISS = 2.0, 1.0
_REMEDIES = {
    Fault.DARK: "Put more light on the face",
    Fault.BLOWN: "Move out of the glare",
    Fault.SMALL: "Come closer to the camera",
    Fault.TURNED: "Look straight at the camera",
    Fault.NOISY: "Put more light on the face",
    Fault.STRIPED: "Move out of the shadows",
    Fault.BLURRED: "Hold still, wipe the lens",
    Fault.HIDDEN: "Uncover the face",
}
_ANY_REMEDY = "Face the camera in good light"


def summary(decision: Decision) -> str:
    """Who it is and how sure that is, or why nobody is named."""
    if not decision.candidates:
        return "Nobody is enrolled, so there is no one to compare this face with."
    if decision.threshold is None:
        return "Nobody can be named until this gallery has been calibrated."
    best, margin = decision.candidates[0].person, decision.candidates[0].score - decision.threshold
    if decision.status == "match":
        if margin >= _VERY_SURE:
            return f"Very sure that this is {best}. A stranger is hardly ever so alike."
        return f"Fairly sure that this is {best}. If it matters, compare the faces yourself."
    if decision.status == "ambiguous":
        return f"This face is as much like {decision.candidates[1].person} as like {best}."
    if decision.status == "poor_quality":
        return f"Cannot tell who this is, because {decision.reason}."
    if margin >= 0:  # a check vetoed the match
        return f"This face is like {best}, but nobody is named: {decision.reason}."
    if margin > -_NEAR_MISS:
        return f"This face is somewhat like {best}, but not enough to be sure."
    return "This face is not like anyone who is enrolled."


def advice(decision: Decision, quality: Quality) -> str | None:
    """What to try next. None if someone is named, or if no other photo would help."""
    if decision.person or decision.threshold is None:
        return None
    if decision.status == "ambiguous":
        return "If those are one person, merge them. If not, add another photo of each."
    if quality.faults:
        return f"{_REMEDIES.get(quality.faults[0], _ANY_REMEDY)}, and take another photo."
    return (
        f"{_ANY_REMEDY}, and take another photo. "
        "If an enrolled person is often missed, add a recent photo of them."
    )
