"""What is to be watched, and how."""

from dataclasses import dataclass, field
from datetime import datetime

from facenis.core.errors import InputError
from facenis.core.names import clean_name
from facenis.pipeline.query import Query
from facenis.video.sources import Source, VideoSource
from facenis.video.timing import Timing
from facenis.video.zones import Zones


@dataclass(frozen=True)
class Camera:
    """The options of `Gallery.watch`, which says what each means."""

    source: VideoSource = field(repr=False)  # it may hold a password
    name: str | None = None
    rotate: int = 0
    start: datetime | None = None
    zones: Zones = field(default_factory=Zones)
    query: Query = field(default_factory=Query)
    timing: Timing = field(default_factory=Timing)
    cooldown: float = 0

    def __post_init__(self) -> None:
        if self.rotate % 90:
            raise InputError(f"rotate must be 0, 90, 180 or 270 degrees, not {self.rotate}")
        if not self.cooldown >= 0:
            raise InputError(f"the cooldown must be 0 seconds or more, not {self.cooldown}")
        if self.name is not None:
            object.__setattr__(self, "name", clean_name(self.name))
        if self.start and self.start.tzinfo is None:
            object.__setattr__(self, "start", self.start.astimezone())

    def open(self) -> Source:
        return Source(self.source, rotate=self.rotate, start=self.start)
