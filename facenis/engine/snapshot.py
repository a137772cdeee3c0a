"""A gallery as it is at one moment, and searches of it."""

import threading
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np

from facenis.core.arrays import Floats
from facenis.core.errors import RebuiltError
from facenis.engine import serialization
from facenis.faces.features import Features, Template
from facenis.gallery.records import Person, Settings
from facenis.gallery.store import Store
from facenis.gallery.transactions import Reader
from facenis.index.blocks import Block, Index
from facenis.pipeline.pipeline import Pipeline
from facenis.scoring.calibration import Calibration, calibration_for
from facenis.scoring.comparisons import Comparisons
from facenis.scoring.decision import Decision, Policy

if TYPE_CHECKING:
    from facenis.index.shortlist import Ranking

EVERYONE_UP_TO = 400
"""In a gallery of no more people than this, a search scores them all."""

_BEYOND_DOUBT = 1.0  # above the threshold
_RECENT_TEMPLATES = 400
_COHORT_SIZE = 32


class TemplateCache:
    """Keeps the templates that are in use, and the last few hundred that were."""

    def __init__(self) -> None:
        self._known: WeakValueDictionary[tuple[int, int], Template] = WeakValueDictionary()
        self._recent: deque[Template] = deque(maxlen=_RECENT_TEMPLATES)
        self._lock = threading.Lock()
        self.everyone: tuple[object, dict[Person, Template]] = None, {}

    def load(self, reader: Reader, people: Iterable[Person]) -> dict[Person, Template]:
        with self._lock:
            known = {person: self._known.get((person.id, person.stamp)) for person in people}
            missing = {person.id: person for person, template in known.items() if not template}
            for number, content in reader.templates(missing):
                person = missing[number]
                known[person] = template = serialization.unpack_template(content)
                self._known[number, person.stamp] = template
                self._recent.append(template)
        return {
            person: found or serialization.unpack_template(b"") for person, found in known.items()
        }


@dataclass(frozen=True, eq=False)
class Snapshot:
    """People and templates are read when they are needed, so they may be newer than the rest."""

    pipeline: Pipeline
    settings: Settings
    day: date
    enrolled: int
    expired: list[int]
    store: Store = field(repr=False)
    _templates: TemplateCache = field(repr=False)
    _blocks: dict[tuple[int, int], Block] = field(repr=False)

    @property
    def size(self) -> int:
        """How many people may be matched today."""
        return self.enrolled - len(self.expired)

    def policy(self, false_match_rate: float | None = None) -> Policy:
        if false_match_rate is None:
            false_match_rate = self.settings.rate_in_force
        return Policy(self._calibration, false_match_rate)

    def search(self, face: Features, policy: Policy, top: int = 1) -> Decision:
        """Decide who the face is, and list at least `top` candidates."""
        if not self.is_shortlisted:
            return self._decide(face, self.everyone(), policy, self.size, is_everyone=True)
        ranking = self._ranking(face, without=self.expired)
        first = ranking.first(top)
        decision = self._decide(face, self.templates_of(first), policy, self.size)
        bar = policy.threshold(self.size) + _BEYOND_DOUBT
        is_settled = decision.person and decision.candidates[0].score >= bar
        if is_settled or not (more := ranking.further()):
            return decision
        return self._decide(face, self.templates_of({*first, *more}), policy, self.size)

    def verify(self, face: Features, person: Person, policy: Policy) -> Decision:
        """Decide whether the face is this person, at the threshold of a gallery of one."""
        return self._decide(face, self.templates_of([person.id]), policy, 1)

    def _decide(
        self,
        face: Features,
        among: dict[Person, Template],
        policy: Policy,
        people: int,
        *,
        is_everyone: bool = False,
    ) -> Decision:
        """At the threshold for so many `people`."""
        current = {p.name: t for p, t in among.items() if not p.is_expired(self.day)}
        if not current:
            return Decision("unknown", reason="nobody is enrolled")
        if is_everyone:  # then they are their own cohort
            pairs = self.pipeline.compare(face, list(current.values()))
            scores = policy.scores(pairs, pairs)
        else:
            scores = self.scores(face, list(current.values()), policy)
        return policy.decide(list(current), scores, face.quality, people=people)

    def scores(self, face: Features, templates: Sequence[Template], policy: Policy) -> Floats:
        """The face against any templates, on the scale of this gallery's searches."""
        if not templates:
            return np.empty(0)
        pairs = self.pipeline.compare(face, [*templates, *self._cohort])
        return policy.scores(pairs[: len(templates)], pairs[len(templates) :])

    def cohort(self, face: Features) -> Comparisons:
        """The face against a fair sample of people, to see how it scores with strangers."""
        return self.pipeline.compare(face, self._cohort)

    @cached_property
    def _index(self) -> Index:
        return Index(list(self._blocks.values()))

    @cached_property
    def _cohort(self) -> list[Template]:
        if self._blocks:
            numbers = self._index.people
        else:
            numbers = np.array([person.id for person in self.everyone()], np.uint32)
        # Multiplying by a large odd number shuffles, and alike each time, so few are read anew.
        chosen = numbers[np.argsort(numbers * np.uint32(2654435761))[:_COHORT_SIZE]]
        return list(self.templates_of(chosen.tolist()).values())

    @cached_property
    def _calibration(self) -> Calibration | None:
        own = calibration_for(self.pipeline.scoring_fingerprint, [self.settings.calibration])
        return own or self.pipeline.calibration

    @property
    def is_shortlisted(self) -> bool:
        return self.enrolled > EVERYONE_UP_TO and self.pipeline.can_shortlist

    @property
    def is_all_sketched(self) -> bool:
        sketched = sum(len(block.people) for block in self._blocks.values())
        return sketched == self.enrolled or not self.pipeline.can_shortlist

    def _ranking(self, face: Features, *, without: Collection[int] = ()) -> "Ranking":
        from facenis.index.shortlist import Ranking  # a small gallery never needs its library

        return Ranking(face, self._index, without)

    def shortlist(self, face: Features, count: int, looked_at: int = 0) -> dict[Person, Template]:
        """The expired too. Everyone, under a pipeline that cannot shortlist."""
        if self.enrolled <= count or not self.pipeline.can_shortlist:
            return self.everyone()
        return self.templates_of(self._ranking(face).best(count, looked_at))

    def templates_of(self, person_ids: Collection[int]) -> dict[Person, Template]:
        with self.reading() as reader:
            return self._templates.load(reader, reader.people_numbered(person_ids))

    def templates_named(self, name: str) -> list[Template]:
        """One, or none if that person has just been removed, or has expired."""
        with self.reading() as reader:
            person = reader.find(name)
            current = [person] if person and not person.is_expired(self.day) else []
            return list(self._templates.load(reader, current).values())

    def everyone(self) -> dict[Person, Template]:
        loaded_for, people = self._templates.everyone
        if loaded_for is not self.settings:
            with self.reading() as reader:
                people = self._templates.load(reader, reader.people())
            self._templates.everyone = self.settings, people
        return people

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        """A transaction in which what is stored is of this snapshot's pipeline."""
        with self.store.reading() as reader:
            check_fingerprint(reader.settings(), self.pipeline)
            yield reader


def take_snapshot(
    store: Store, reader: Reader, pipeline: Pipeline, old: Snapshot | None
) -> Snapshot:
    """Reads only the blocks of sketches that have changed since the `old` one."""
    known, today = old._blocks if old else {}, date.today()
    blocks = {
        (number, stamp): known.get((number, stamp)) or Block.unpack(reader.block(number) or b"")
        for number, stamp in reader.block_stamps().items()
    }
    return Snapshot(
        pipeline,
        reader.settings(),
        today,
        reader.count_people(),
        reader.expired(today),
        store,
        old._templates if old else TemplateCache(),
        blocks,
    )


def check_fingerprint(settings: Settings, pipeline: Pipeline) -> None:
    if settings.fingerprint != pipeline.fingerprint:
        raise RebuiltError("the gallery was rebuilt with other models meanwhile: try again")
