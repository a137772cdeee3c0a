"""One person's visit: where their face is, and the best that has been seen of it."""

from weakref import WeakSet

from facenis.core.results import Visit
from facenis.faces.detections import DetectedFace
from facenis.faces.features import Template
from facenis.faces.quality import quality_of
from facenis.video.following import Follower
from facenis.video.naming import Inquiry
from facenis.video.views import View

_VIEWS_KEPT = 3
_CONFIRM_EVERY = 0.75  # seconds; the pixels would not notice one face slowly covering another
_BETTER = 0.2  # the gain in merit for which an unnamed face is embedded sooner than that


class Track:
    def __init__(self, found: DetectedFace, view: View) -> None:
        assert view.frame.pixels is not None
        self.follower, self.inquiry = Follower(view.frame.pixels, found.box), Inquiry()
        self.found, self.detections = found, 0
        """The newest detection, and how many there have been."""
        self.latest, self.views = view, [view]
        """The newest view that was taken to be of this person, and the best few, best first."""
        self.began = self.last_seen = self.embedded_at = view.frame.time
        self.company = WeakSet[Track]()
        """Those that were detected in the same frame, and so are other people."""
        self.waited = 0.0
        """Seconds of patience used."""
        self.visit: Visit | None = None
        """Its line, once it has one."""
        self.anchors: list[Template] = []
        """What a face must be like to carry the name. They stay fixed, so that it cannot drift."""
        self.is_confirmed = False
        """Whether the face that is being followed has been shown to be the one in its line."""
        self.is_enrolled = True
        """False once the name in its line has left the gallery."""
        self.is_replaced = False
        """Whether someone else has appeared in its place."""
        self.is_echo = False
        """Whether it shows someone who has a line, and is in view elsewhere."""

    @property
    def person(self) -> str | None:
        return self.visit.person if self.visit else None

    @property
    def templates(self) -> list[Template]:
        return [view.template for view in (self.latest, *self.views)] + self.anchors

    def needs_embedding(self, found: DetectedFace, time: float) -> bool:
        """Whether a detection in this track's place is worth embedding."""
        if not self.follower.is_steady:
            return True
        if found is self.found:  # in a still scene
            return False
        if time - self.embedded_at >= _CONFIRM_EVERY:
            return True
        if self.visit:
            return False
        best = max(view.quality._replace(weak=0).merit for view in self.views)
        return self.inquiry.is_vetoed or quality_of(found.face).merit > best + _BETTER

    def keep(self, view: View) -> None:
        self.latest, views = view, dict.fromkeys([*self.views, view])
        self.views = sorted(views, key=lambda each: each.rank, reverse=True)[:_VIEWS_KEPT]

    def absorb(self, other: "Track") -> None:
        """Take in another piece of the same visit, which has no line."""
        if other.last_seen > self.last_seen:
            self.follower, self.found = other.follower, other.found
            self.last_seen, self.embedded_at = other.last_seen, other.embedded_at
            self.is_replaced = other.is_replaced
        self.began = min(self.began, other.began)
        self.company |= other.company
        for companion in list(other.company):
            companion.company.add(self)
        self.detections += other.detections
        self.inquiry.absorb(other.inquiry)
