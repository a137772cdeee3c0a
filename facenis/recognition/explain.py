"""Why a face got the answer that it did, as one picture."""

from dataclasses import dataclass, replace

import numpy as np

from facenis.core.arrays import Array
from facenis.core.errors import PhotoError
from facenis.core.results import Candidate, Result
from facenis.drawing.sheet import GREEN, INK, Row, Tile, sheet, signed, stretched, tinted
from facenis.engine import serialization
from facenis.engine.snapshot import Snapshot
from facenis.faces.face import Face
from facenis.faces.features import Features
from facenis.gallery.records import Sample
from facenis.io.photos import PhotoSource
from facenis.pipeline.query import Query, vetoed
from facenis.recognition.plain_words import advice, summary
from facenis.scoring.decision import Decision
from facenis.stages.protocols import ViewableEmbedder, ViewableMatcher

_MOST_CANDIDATES = 6


@dataclass(frozen=True, eq=False)
class Explanation:
    """The same result as `identify` gives, its threshold, a sentence, and an RGB picture."""

    result: Result
    threshold: float | None
    sentence: str
    picture: Array
    summary: str
    """How sure the answer is, with no scores."""
    advice: str | None
    """What to try, if nobody is named."""
    steps: list[Tile]
    """The face as each stage saw it."""
    nearest_samples: list[int | None]
    """For each of the first candidates, the number of their sample that is most like the face."""


def explain(gallery: Snapshot, source: PhotoSource, query: Query) -> Explanation:
    pipeline = gallery.pipeline
    detection = replace(query, checked=True).detection(pipeline, source)
    if detection is None:
        raise PhotoError(query.no_face)
    features = pipeline.describe(detection.face)
    policy = gallery.policy(query.false_match_rate)
    decision = vetoed(gallery.search(features, policy, query.top), detection.veto)
    result = query.result(source, detection.box, decision)

    steps = _face_tiles(gallery, detection.face, features, decision)
    shown = result.candidates[:_MOST_CANDIDATES]
    nearest = [_nearest_sample(gallery, features, candidate.person) for candidate in shown]
    rows = [Row("This face", steps)]
    if result.candidates:
        tiles = [
            Tile(
                serialization.unpack_face(sample).aligned(),
                candidate.person,
                _score_line(candidate, decision.threshold),
                GREEN if candidate.person == decision.person else INK,
            )
            for candidate, sample in zip(shown, nearest, strict=True)
        ]
        rows.append(Row("The best candidates, each by their nearest enrolled photo", tiles))
    sentence = _sentence(decision)
    note = (
        f"Pipeline {pipeline.name}, {gallery.size} enrolled, false-match rate "
        f"{100 * policy.false_match_rate:g}%. About one stranger in 10^s reaches a score of s."
    )
    return Explanation(
        result,
        decision.threshold,
        sentence,
        sheet(rows, title=sentence, note=note),
        summary(decision),
        advice(decision, features.quality),
        steps,
        [sample.id for sample in nearest],
    )


def _face_tiles(
    gallery: Snapshot, face: Face, features: Features, decision: Decision
) -> list[Tile]:
    pipeline, corrected = gallery.pipeline, features.corrected
    tiles = [Tile(face.aligned(), "aligned", "as the photo has it")]
    if pipeline.matcher and face.aligned_well:
        shown = signed(corrected) if corrected.min() < 0 else stretched(corrected)
        tiles.append(Tile(shown, "corrected", "what is matched"))
        if decision.candidates and isinstance(pipeline.matcher, ViewableMatcher):
            best = decision.candidates[0].person
            backdrop = 255 * np.sqrt(stretched(face.aligned(corrected.shape[1::-1])) / 255)
            for template in gallery.templates_named(best):
                ignored = pipeline.matcher.ignored(corrected, template.eigenspace)
                detail = f"{ignored.mean():.0%} say nothing of {best}"
                tiles.append(Tile(tinted(backdrop, ignored), "regions ignored", detail))
    viewable = [e for e in pipeline.embedders.values() if isinstance(e, ViewableEmbedder)]
    return tiles + [Tile(e.view(face), "for the network", "what it is shown") for e in viewable]


def _nearest_sample(gallery: Snapshot, features: Features, name: str) -> Sample:
    with gallery.reading() as reader:
        samples = reader.samples(reader.person(name).id)
    singles = [
        gallery.pipeline.register([serialization.unpack_features(s.features)]) for s in samples
    ]
    scores = gallery.scores(features, singles, gallery.policy())
    return samples[int(scores.argmax())]


def _score_line(candidate: Candidate, threshold: float | None) -> str:
    needed = "" if threshold is None else f", threshold {threshold:.1f}"
    return f"score {candidate.score:z.1f}{needed}"


def _sentence(decision: Decision) -> str:
    if decision.person:
        return (
            f"This is {decision.person}: the score of {decision.candidates[0].score:z.1f} "
            f"passes the threshold of {decision.threshold:.1f}."
        )
    return f"Nobody is named: {decision.reason}."
