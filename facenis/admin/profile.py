"""One person's samples, their quality, and what further photos would help."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

from facenis.engine import serialization
from facenis.faces.face import Face
from facenis.faces.quality import Fault, quality_of
from facenis.gallery.records import Sample
from facenis.gallery.store import Store

_SIDE_LIT_RATIO = 1.5
_MARKED, _COVERED = 0.025, 0.18  # shares of the face; spectacles are under both


@dataclass(frozen=True)
class SampleInfo:
    sample: int
    added_at: datetime
    source: str | None
    cropped: bool
    eye_span: int
    """Pixels between the outer corners of the eyes, in the stored crop."""
    light: str
    """left, right or even, as the photo shows it."""
    faults: tuple[str, ...]


@dataclass(frozen=True)
class Profile:
    person: str
    external_id: str | None
    expires_on: date | None
    samples: tuple[SampleInfo, ...]
    advice: tuple[str, ...]


def profile(store: Store, name: str) -> Profile:
    with store.reading() as reader:
        person = reader.person(name)
        samples = tuple(map(sample_info, reader.samples(person.id)))
    advice = []
    if len(samples) == 1:
        advice.append("there is one photo; two or three from different days match more surely")
    if (lights := {sample.light for sample in samples}) in ({"left"}, {"right"}):
        advice.append(f"all photos are lit from the {lights.pop()}; add one lit from the front")
    if all(sample.faults for sample in samples):
        advice.append("every photo has a fault; add a sharp, well-lit one")
    return Profile(person.name, person.external_id, person.expires_on, samples, tuple(advice))


def sample_info(sample: Sample) -> SampleInfo:
    face = serialization.unpack_face(sample)
    quality = quality_of(face)
    # A turned face was stored as wholly visible: off the frame, its surroundings pass for a cover.
    is_covered = sample.visible < 1 and (quality.marked > _MARKED or quality.hidden > _COVERED)
    faults = {
        "small": face.eye_span < 30,
        "very dark": quality.dark > 0,
        "burnt out": Fault.BLOWN in quality.faults,
        "blurred": Fault.BLURRED in quality.faults,
        "noisy": Fault.NOISY in quality.faults,
        "under striped shadows": Fault.STRIPED in quality.faults,
        "partly hidden or written on": is_covered,
    }
    return SampleInfo(
        sample=sample.id or 0,
        added_at=sample.added_at.replace(tzinfo=UTC),
        source=sample.source_name,
        cropped=sample.cropped,
        eye_span=round(face.eye_span),
        light=_light(face),
        faults=tuple(fault for fault, applies in faults.items() if applies),
    )


def _light(face: Face) -> str:
    image = face.aligned((20, 24)) + 0.5
    ratio = image[:, :10].mean() / image[:, 10:].mean()
    return "left" if ratio > _SIDE_LIT_RATIO else "right" if ratio < 1 / _SIDE_LIT_RATIO else "even"
