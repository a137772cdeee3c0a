"""Floors on real faces, to catch a regression. The published figures come from benchmarks/."""

from collections import defaultdict
from dataclasses import replace

import pytest
from helpers import FACES, needs_faces

from facenis import Gallery, Pipeline, evaluate
from facenis.evaluation import read_protocol, summarize
from facenis.io.roster import Entry

pytestmark = [needs_faces, pytest.mark.usefixtures("deep_model")]


def albums(protocol):
    plan, photos = read_protocol(FACES / f"{protocol}.csv"), defaultdict(list)
    for shot in plan.enrolled + plan.probes:
        photos[shot.person].append(shot)
    return list(photos.values())


def with_strangers(protocol, every):
    """A protocol with no strangers gets some: every third person is not enrolled."""
    plan = read_protocol(FACES / f"{protocol}.csv")
    members = sorted({shot.person for shot in plan.enrolled})
    is_closed = {shot.person for shot in plan.probes} <= set(members)
    enrolled = tuple(s for s in plan.enrolled if not (is_closed and s.person in members[::3]))
    return replace(plan, enrolled=enrolled, probes=plan.probes[::every])


@pytest.mark.parametrize(
    ("protocol", "every", "pipeline", "named"),
    [
        ("yale-b-one-photo", 5, "nis", 0.95),
        ("yale-b-open-set", 9, "fused", 0.97),
        ("yale-b-occluded", 5, "nis", 0.65),
        ("rooms", 1, "nis", 0.9),
        ("rooms-relit", 2, "fused", 0.9),
        ("marks", 1, "nis", 0.4),
        ("marks", 1, "fused", 0.85),
        ("cmu-pose", 1, "fused", 0.55),
        ("lfw-one-photo", 11, "fused", 0.9),
        ("lfw-three-photos", 11, "fused", 0.96),
    ],
)
def test_floors(protocol, every, pipeline, named):
    rates = summarize(evaluate(with_strangers(protocol, every), pipeline))[0].rates
    assert rates["named_rightly"].value >= named
    assert rates["named_wrongly"].count == 0
    assert rates["strangers_named"].total > 40
    assert rates["strangers_named"].value <= 0.01


def test_the_guards_pass_honest_photos_in_hard_light_and_refuse_another_person():
    plan = read_protocol(FACES / "rooms-relit.csv")
    members = {shot.person for shot in plan.enrolled}
    shots = [shot for shot in plan.enrolled + plan.probes[::2] if shot.person in members]
    with Gallery(":memory:", create=True, pipeline="fused") as gallery:
        outcomes = gallery.enroll_many([Entry(s.person, s.path) for s in shots], face="center")
        assert [outcome.reason for outcome in outcomes if not outcome.ok] == []
        outsiders = read_protocol(FACES / "london.csv").enrolled[:20]
        outcomes = gallery.enroll(plan.enrolled[0].person, [s.path for s in outsiders])
    assert sum("nothing like" in (outcome.reason or "") for outcome in outcomes) >= 19


@pytest.mark.parametrize("pipeline", ["nis", "fused"])
def test_strangers_under_the_lamps_of_many_enrolled_photos_are_not_named(pipeline):
    people = albums("yale-b-one-photo")
    enrolled = tuple(shot for album in people[:2] for shot in album[:50])
    strangers = tuple(shot for album in people[2:] for shot in album[:50:6])
    plan = replace(
        read_protocol(FACES / "yale-b-one-photo.csv"), enrolled=enrolled, probes=strangers
    )
    assert summarize(evaluate(plan, pipeline))[0].rates["strangers_named"].value <= 0.01


def test_a_new_embedder_names_people_safely_straight_after_import():
    class Borrowed:
        """SFace, as a stage that facenis has never met."""

        def embed(self, face):
            return known.embed(face)

    known = Pipeline("fused").embedders["embed"]
    people = albums("london")
    pipeline = Pipeline("fused", match=None, embed=Borrowed())
    with Gallery(":memory:", create=True, pipeline=pipeline) as gallery:
        list(gallery.enroll_many(Entry(album[0].person, album[0].path) for album in people[:40]))
        names = [results[0].person for results in gallery.identify_many(a[-1].path for a in people)]
    assert names == [album[0].person for album in people[:40]] + [None] * len(people[40:])
