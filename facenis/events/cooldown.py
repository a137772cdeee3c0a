"""Keeps someone who lingers at one camera from being announced again and again."""

import math

from facenis.core.results import Visit


class Cooldown:
    """A person is announced again only after so many seconds out of view.

    Unnamed visits always pass: nothing is kept by which a stranger could be known again, and
    the next one may be someone else.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._last_seen: dict[str, float] = {}

    def admits(self, visit: Visit) -> bool:
        """Whether to announce a visit that has just been decided."""
        if visit.person is None or not self._seconds:
            return True
        return visit.began - self._last_seen.get(visit.person, -math.inf) >= self._seconds

    def note(self, visit: Visit) -> None:
        """Count from the end of this visit, whether or not it was announced."""
        if visit.person is not None and visit.ended is not None:
            self._last_seen[visit.person] = visit.ended
