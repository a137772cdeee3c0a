"""The rows of a gallery, as values."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from facenis.core.rates import DEFAULT_FALSE_MATCH_RATE


@dataclass(frozen=True)
class Settings:
    pipeline_name: str
    pipeline_stages: dict[str, dict[str, Any]]
    fingerprint: str
    stamp: int = 0
    false_match_rate: float | None = None
    calibration: dict[str, Any] | None = None
    sketcher: str | None = None

    @property
    def rate_in_force(self) -> float:
        return self.false_match_rate or DEFAULT_FALSE_MATCH_RATE


@dataclass(frozen=True)
class Listing:
    """A person as the command line and the service list them."""

    person: str
    samples: int
    id: str | None
    expires_on: date | None


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    external_id: str | None
    expires_on: date | None
    stamp: int
    samples: int

    def listing(self) -> Listing:
        return Listing(self.name, self.samples, self.external_id, self.expires_on)

    def is_expired(self, today: date) -> bool:
        return self.expires_on is not None and self.expires_on <= today

    def earlier_expiry(self, other: "Person") -> date | None:
        return min(filter(None, (self.expires_on, other.expires_on)), default=None)


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0)


@dataclass(frozen=True, kw_only=True)
class Sample:
    """One face of one person. `crop` is as `engine.crops` encodes it, and `added_at` is in UTC."""

    id: int | None = None
    added_at: datetime = field(default_factory=_now)
    source_name: str | None = None
    source_digest: str | None = None
    crop_digest: str
    cropped: bool
    visible: float
    placement: list[list[float]]
    features: bytes = field(repr=False)
    crop: bytes = field(repr=False)

    @property
    def digests(self) -> list[str]:
        """Of its pixels, and of the file that it came from."""
        return [digest for digest in (self.crop_digest, self.source_digest) if digest]
