"""In a gallery of some size SQLite moves rows between pages, and leaves copies of them behind."""

import random
import re
from datetime import UTC, datetime, timedelta

import pytest

from facenis import Gallery
from facenis.gallery.records import Sample
from facenis.gallery.visit_log import LoggedVisit

PEOPLE = 600


def add(writer, number, rng):
    """Someone all of whose columns are filled with a mark, to a length of their own."""

    def marks(longest):
        return f"<{number:04}>" * rng.randint(1, longest)

    person = writer.add_person(f"{rng.random()} {marks(8)}", external_id=marks(90))
    digests = {name: f"{rng.getrandbits(32):08x}{marks(9)}" for name in ("crop", "source")}
    sample = Sample(
        source_name=marks(9),
        source_digest=digests["source"],
        crop_digest=digests["crop"],
        cropped=False,
        visible=1,
        placement=[],
        features=marks(300).encode(),
        crop=marks(900).encode(),
    )
    writer.add_samples(person, [sample])
    writer.set_template(person, marks(900).encode())
    writer.set_sketch(person, [f"<{number:04}>".encode()] * 3)
    began = datetime.now(UTC) - timedelta(hours=rng.uniform(1, 99))
    times = {"began_at": began, "ended_at": began}
    visit = LoggedVisit(id=marks(60), person="", person_id=None, camera=marks(60), score=9, **times)
    writer.log.add(person, visit)
    return person


@pytest.fixture
def crowded(tmp_path):
    """The gallery, and the mark that each person's number has."""
    rng = random.Random(0)
    with Gallery(tmp_path / "crowd.db", create=True, pipeline="nis") as gallery:
        with gallery._store.writing() as writer:
            marks = {add(writer, number, rng): number for number in range(PEOPLE)}
        yield gallery, marks


def marks_in(gallery):
    return set(map(int, re.findall(rb"<(\d{4})>", gallery.path.read_bytes())))


def test_no_trace_stays_however_the_rows_have_moved(crowded):
    (gallery, marks), rng = crowded, random.Random(1)
    assert len(marks_in(gallery)) == PEOPLE
    while len(marks) > 60:
        *others, last = rng.sample(gallery.people(), 30)
        with gallery._store.writing() as writer:
            for person in others:
                writer.remove_person(person.id)
                del marks[person.id]
        gallery.remove(last.name)
        del marks[last.id]
        assert marks_in(gallery) == set(marks.values())
    assert (gallery.info().samples, len(gallery.visits())) == (60, 60)
    assert gallery._store.database.faults() == []


def test_erasing_leaves_most_of_the_file_alone(crowded):
    gallery, _ = crowded
    before = gallery.path.read_bytes()
    gallery.remove(gallery.people()[0].name)
    after = gallery.path.read_bytes()
    pages = [slice(start, start + 4096) for start in range(0, len(before), 4096)]
    assert 0 < sum(before[page] != after[page] for page in pages) < len(pages) / 10
