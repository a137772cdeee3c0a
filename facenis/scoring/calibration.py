"""Turns raw measurements into scores that say how rarely a stranger does as well."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from facenis.core import bundled
from facenis.core.arrays import Floats
from facenis.scoring.comparisons import CONDITIONS, CROPPED, HIDDEN, UNEVEN, Comparisons


@dataclass(frozen=True)
class Channel:
    """Standardises one raw score: gain × (raw − centre − slopes · conditions)."""

    centre: float
    gain: float
    slopes: tuple[float, ...]

    def __call__(self, raw: Floats, conditions: Floats) -> Floats:
        return np.asarray(self.gain * (raw - self.centre - conditions @ self.slopes))


@dataclass(frozen=True)
class Fusion:
    """Combines the matcher's score and the embeddings' cosine, if any, into one evidence."""

    match: Channel
    embed: Channel | None = None

    def evidence(self, measurements: Comparisons) -> Floats:
        conditions = measurements.conditions
        match = self.match(measurements.raw[:, 0], conditions)
        if self.embed is None:
            return match
        # Either may fail where the other works (pose defeats NIS; a cover defeats the network),
        # so a low score says little, and a high one counts in full.
        embed = self.embed(measurements.raw[:, 1], conditions)
        trust = (1 - conditions[:, HIDDEN]) ** 2
        # Among low scores on a whole, evenly lit face, though, the network still ranks far better.
        ranking = 0.4 * (trust * (1 - conditions[:, UNEVEN])) ** 2 * embed
        return np.asarray(np.logaddexp(0, match) + trust * np.logaddexp(0, embed) + ranking)


@dataclass(frozen=True)
class Calibration:
    """One stranger in 10**scores[i] reaches evidences[i]; the end segments continue outwards."""

    fusion: Fusion
    evidences: tuple[float, ...]
    scores: tuple[float, ...]
    smallest_crowd: float = 0
    """A gallery is treated as no smaller than about this, for the look-alikes it may hold."""
    cropped_handicap: float = 0
    """Evidence that a cropped face must make up for."""

    def __post_init__(self) -> None:
        channels = [c for c in (self.fusion.match, self.fusion.embed) if c]
        numbers = np.array([(c.centre, c.gain, *c.slopes) for c in channels], float)
        knots = np.array([self.evidences, self.scores], float)
        rises = knots.shape[1] > 1 and (np.diff(knots) > 0).all()
        is_finite = np.isfinite(
            [*numbers.flat, *knots.flat, self.smallest_crowd, self.cropped_handicap]
        ).all()
        if not (rises and is_finite and numbers.shape[1] == 2 + len(CONDITIONS)):
            raise ValueError("the calibration's numbers are impossible")

    def score(self, measurements: Comparisons) -> Floats:
        cropped = measurements.conditions[:, CROPPED]
        evidence = self.fusion.evidence(measurements) - self.cropped_handicap * cropped
        knots, scores = np.array(self.evidences), np.array(self.scores)
        segment = (np.searchsorted(knots, evidence) - 1).clip(0, len(knots) - 2)
        slopes = np.diff(scores) / np.diff(knots)
        return np.asarray(scores[segment] + slopes[segment] * (evidence - knots[segment]))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, numbers: dict[str, Any]) -> "Calibration":
        def floats(values: list[Any]) -> tuple[float, ...]:
            return tuple(map(float, values))

        channels = {
            name: Channel(
                float(channel["centre"]), float(channel["gain"]), floats(channel["slopes"])
            )
            for name, channel in numbers["fusion"].items()
            if channel
        }
        rest = floats([numbers["smallest_crowd"], numbers["cropped_handicap"]])
        return cls(
            Fusion(**channels), floats(numbers["evidences"]), floats(numbers["scores"]), *rest
        )


def bundled_calibration(key: str) -> Calibration | None:
    """The calibration shipped for pipelines with this `calibration_key`."""
    entries = json.loads(bundled.CALIBRATIONS.read_text(encoding="utf-8")).values()
    return next((Calibration.from_dict(entry) for entry in entries if entry["key"] == key), None)
