"""Stores people's photos: read in parallel, then checked in order, and committed in groups."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice
from typing import Any

from facenis.core.errors import InputError, PhotoError
from facenis.core.names import clean_name, folded, name_key
from facenis.core.results import Enrolment, EnrolmentStatus
from facenis.engine import serialization
from facenis.engine.calibrating import calibrate_if_needed
from facenis.engine.engine import Engine
from facenis.engine.rebuild import refit
from facenis.enrolment import guards
from facenis.enrolment.pending import Newcomers
from facenis.enrolment.samples import file_name, read_face, source_digest
from facenis.faces.features import Features
from facenis.gallery.expiry import never_later
from facenis.gallery.records import Person, Sample
from facenis.gallery.transactions import Reader, Writer
from facenis.io.roster import Entry
from facenis.parallel.threads import Workers, delegate, ordered_map
from facenis.pipeline.query import Query

_PHOTOS_IN_A_COMMIT = 32
_DUPLICATE = "this photo is already enrolled"


@dataclass(frozen=True, eq=False)
class _Reading:
    """An entry's outcome so far. It has a sample while it may still be stored."""

    entry: Entry
    outcome: Enrolment
    sample: Sample | None = None
    features: Features | None = None

    def having(self, **fields: Any) -> "_Reading":
        return replace(self, outcome=replace(self.outcome, **fields))

    def ended(self, status: EnrolmentStatus, reason: str, **fields: Any) -> "_Reading":
        return _Reading(self.entry, self.outcome).having(status=status, reason=reason, **fields)

    def noted(self, *notes: str | None) -> "_Reading":
        return self.having(reason="; ".join(filter(None, notes)) or None)


class Enroller:
    def __init__(
        self, engine: Engine, query: Query, *, force: bool, dry_run: bool, create: bool = True
    ) -> None:
        self._engine, self._query, self._force, self._dry_run = engine, query, force, dry_run
        self._pipeline, self._create = engine.pipeline, create
        self._newcomers = Newcomers(self._pipeline)

    def run(self, entries: Iterable[Entry], workers: Workers) -> Generator[Enrolment]:
        """Outcomes in the entries' order, each only once it is safely stored."""
        readings = ordered_map(partial(self._read, workers), entries, workers)
        waiting: list[list[_Reading]] = []
        committed = 0
        for _, group in groupby(readings, lambda r: (r.entry.name, r.entry.external_id)):
            while batch := list(islice(group, _PHOTOS_IN_A_COMMIT)):
                # Where an entry belongs depends on who has been stored under its name or id.
                if any(_clash(batch[0], other[0]) for other in waiting):
                    yield from self._commit(waiting)
                waiting.append(self._screened(batch))
                # The first commits are small, so that the first results come at once.
                if (count := sum(map(len, waiting))) >= min(committed, _PHOTOS_IN_A_COMMIT):
                    committed += count
                    yield from self._commit(waiting)
        yield from self._commit(waiting)
        if not self._dry_run:
            calibrate_if_needed(self._engine)

    def _read(self, workers: Workers, entry: Entry) -> _Reading:
        if entry.problem:
            return _Reading(entry, entry.outcome("error", entry.problem))
        try:
            entry = replace(entry, name=clean_name(entry.name))
            digest = source_digest(entry.photo, self._query)
            if digest and self._is_stored(entry, digest):
                return _Reading(entry, entry.outcome("duplicate", _DUPLICATE))
            read = partial(read_face, self._query, self._force)
            seen = delegate(workers, read, self._pipeline, entry.photo)
        except (InputError, PhotoError) as error:
            return _Reading(entry, entry.outcome("error", str(error)))
        if not seen.sample:
            return _Reading(entry, entry.outcome("refused", seen.objection, seen.box)).having(
                cause=seen.cause
            )
        sample = replace(seen.sample, source_digest=digest, source_name=file_name(entry.photo))
        status: EnrolmentStatus = "new" if self._dry_run else "enrolled"
        outcome = entry.outcome(status, box=seen.box)
        return _Reading(entry, outcome, sample, serialization.unpack_features(sample.features))

    def _is_stored(self, entry: Entry, digest: str) -> bool:
        """Spares reading the photo again, so that an interrupted import resumes quickly."""
        with self._engine.store.reading() as reader:
            person = _place(reader, entry)[1]
            return person is not None and digest in reader.digests(person.id)

    def _commit(self, waiting: list[list[_Reading]]) -> list[Enrolment]:
        """Store the waiting batches, and empty the list."""
        batches, waiting[:] = waiting[:], []
        if not self._dry_run and any(
            reading.sample or reading.entry.expires_on for batch in batches for reading in batch
        ):
            with self._engine.writing(self._pipeline) as writer:
                batches = [self._store(writer, batch) for batch in batches]
                for batch in batches:
                    _set_expiry(writer, batch)
            self._newcomers = Newcomers(self._pipeline)
        return [reading.outcome for batch in batches for reading in batch]

    def _store(self, writer: Writer, batch: list[_Reading]) -> list[_Reading]:
        entry, samples = batch[0].entry, [reading.sample for reading in batch if reading.sample]
        if not samples:
            return batch
        name, person = _place(writer, entry)
        # Checked in the transaction, or someone erased since their photo was read would be back.
        if not (person or self._create):
            gone = f"nobody called '{name}' is enrolled"
            return [
                r.ended("refused", gone, cause="not_enrolled") if r.sample else r for r in batch
            ]
        person_id = person.id if person else writer.add_person(name)
        if entry.external_id:
            writer.change_person(person_id, external_id=entry.external_id)
        stored = iter(writer.add_samples(person_id, samples))
        batch = [
            r.ended("duplicate", _DUPLICATE) if r.sample and not next(stored) else r for r in batch
        ]
        numbers = writer.sample_numbers(person_id)
        batch = [r.having(sample=numbers[r.sample.crop_digest]) if r.sample else r for r in batch]
        at_hand = [] if person else [reading.features for reading in batch if reading.features]
        refit(writer, self._pipeline, person_id, at_hand)
        return _under(name, batch)

    def _screened(self, batch: list[_Reading]) -> list[_Reading]:
        """The batch with its duplicates and misnamed faces ended."""
        entry = batch[0].entry
        if all(reading.outcome.status == "error" for reading in batch):
            return batch
        with self._engine.store.reading() as reader:
            name, person = _place(reader, entry)
            name = self._newcomers.spelling(name)
            if not any(reading.sample for reading in batch):
                return _under(name, batch)  # as all through a resumed import
            known = reader.digests(person.id) if person else set()
            stored = reader.features(person.id)[-guards.SAMPLES_COMPARED :] if person else []
        own = self._newcomers.samples_of(name)[:] or list(
            map(serialization.unpack_features, stored)
        )
        gallery = self._engine.snapshot()

        def screening(sample: Sample, features: Features) -> guards.Screening:
            if person and not _goes_by(person, entry):
                return guards.Screening(
                    f"the id {entry.external_id} belongs to {person.name}, not to {entry.name}",
                    cause="wrong_id",
                    other=person.name,
                )
            if holder := self._other_holder(sample, name):
                return guards.Screening(
                    f"this very photo is already enrolled as {holder}",
                    cause="same_photo",
                    other=holder,
                )
            # The expired count too, or they could come back under another name.
            near = gallery.shortlist(features, guards.PEOPLE_COMPARED)
            others = {p.name: template for p, template in near.items()}
            others |= self._newcomers.shortlist(features, guards.PEOPLE_COMPARED)
            others.pop(name, None)
            people = gallery.enrolled + len(self._newcomers) - bool(person)
            return guards.screen(gallery, name, features, own, others, people)

        expired = person and person.is_expired(gallery.day)
        expiry = (
            f"{name} expired on {person.expires_on}, and will not be matched"
            if person and expired
            else None
        )
        screened = []
        for reading in batch:
            if (sample := reading.sample) and (features := reading.features):
                if sample.crop_digest in known:
                    screened.append(reading.ended("duplicate", _DUPLICATE))
                    continue
                objection, doubt, cause, other = (
                    guards.Screening() if self._force else screening(sample, features)
                )
                reading = reading.having(cause=cause, other=other)
                if objection:
                    reading = reading.ended("refused", guards.forceable(objection))
                else:
                    reading = reading.noted(doubt, expiry)
                    known.add(sample.crop_digest)
                    self._newcomers.holders |= dict.fromkeys(sample.digests, name)
                    own.append(features)
            screened.append(reading)
        if any(reading.sample for reading in screened):
            self._newcomers.add(name, own)
        return _under(name, screened)

    def _other_holder(self, sample: Sample, name: str) -> str | None:
        """Anyone else who has this file, or the same pixels from another."""
        with self._engine.store.reading() as reader:
            holders = reader.holders(sample.digests)
        pending = [self._newcomers.holders.get(digest) for digest in sample.digests]
        return next((holder for holder in (*holders, *pending) if holder not in (None, name)), None)


def _set_expiry(writer: Writer, batch: list[_Reading]) -> None:
    """Also where the photos were stored already, but not on the word of a refused row."""
    if days := [r.entry.expires_on for r in batch if r.outcome.ok and r.entry.expires_on]:
        person = _place(writer, batch[0].entry)[1]
        if person:
            writer.change_person(person.id, expires_on=never_later(person, min(days)))


def _under(name: str, batch: list[_Reading]) -> list[_Reading]:
    return [reading.having(person=name) for reading in batch]


def _clash(one: _Reading, other: _Reading) -> bool:
    if one.entry.external_id and one.entry.external_id == other.entry.external_id:
        return True
    return folded(one.entry.name) == folded(other.entry.name)


def _goes_by(person: Person, entry: Entry) -> bool:
    """Whether the names agree, but for the id that is put after a namesake's."""
    suffix = f" ({entry.external_id})"
    return len({name_key(name.replace(suffix, "")) for name in (person.name, entry.name)}) == 1


def _place(reader: Reader, entry: Entry) -> tuple[str, Person | None]:
    """The name that an entry goes under, and that person if they are enrolled already."""
    if entry.external_id and (person := reader.find_by_external_id(entry.external_id)):
        return person.name, person
    name = entry.name
    while (person := reader.find(name)) and entry.external_id and person.external_id:
        name = f"{name} ({entry.external_id})"  # a namesake
    return (person.name if person else name), person
