"""Floors on real faces, to catch a regression. The published figures come from benchmarks/."""

from dataclasses import replace

import pytest
from helpers import FACES, needs_faces

from benchmarks.accuracy import in_the_same_light
from facenis import Gallery, evaluate
from facenis.evaluation import read_protocol, summarize
from facenis.io.roster import Entry

pytestmark = [needs_faces, pytest.mark.usefixtures("deep_model")]


@pytest.mark.parametrize(
    ("protocol", "every", "pipeline", "rank_1", "named"),
    [
        ("yale-b-one-photo", 5, "nis", 0.99, 0.9),
        ("yale-b-open-set", 9, "fused", 0.99, 0.95),
        ("yale-b-occluded", 7, "nis", 0.9, 0.5),
        ("rooms", 1, "nis", 0.95, 0.9),
        ("rooms-relit", 2, "nis", 0.92, 0.65),
        ("lfw-one-photo", 14, "fused", 0.92, 0.5),
    ],
)
def test_floors(protocol, every, pipeline, rank_1, named):
    plan = read_protocol(FACES / f"{protocol}.csv")
    rates = summarize(evaluate(replace(plan, probes=plan.probes[::every]), pipeline))[0].rates
    assert rates["rank_1"].value >= rank_1
    assert rates["named_rightly"].value >= named
    assert rates["named_wrongly"].count == 0
    assert rates["strangers_named"] is None or rates["strangers_named"].low <= 0.01


def test_the_guards_pass_honest_photos_in_hard_light_and_refuse_another_person(tmp_path):
    plan = read_protocol(FACES / "rooms-relit.csv")
    with Gallery(tmp_path / "people.db", create=True, pipeline="fused") as gallery:
        entries = [Entry(shot.person, shot.path) for shot in plan.enrolled + plan.probes[::2]]
        outcomes = list(gallery.enroll_many(entries, face="center"))
        assert [outcome.reason for outcome in outcomes if not outcome.ok] == []
        outsiders = read_protocol(FACES / "orl-one-photo.csv").enrolled[:10]
        outcomes = gallery.enroll(plan.enrolled[0].person, [s.path for s in outsiders])
    assert sum("nothing like" in (outcome.reason or "") for outcome in outcomes) >= 5


def test_strangers_under_the_lamp_that_people_were_enrolled_by_are_not_named():
    plan = read_protocol(FACES / "yale-b-one-photo.csv")
    members = {shot.person for shot in plan.enrolled[::2]}
    same_light = in_the_same_light(plan, members)
    strangers = tuple(shot for shot in same_light.probes if shot.person not in members)
    rates = summarize(evaluate(replace(same_light, probes=strangers), "nis"))[0].rates
    assert rates["strangers_named"].value <= 0.01
