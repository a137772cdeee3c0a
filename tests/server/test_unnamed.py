"""The unnamed visits that `serve` can hold."""

from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import a_visit, image, side_by_side

from facenis import detect
from facenis.core.errors import ConflictError
from facenis.drawing.annotations import Mark
from facenis.events.dispatch import Dispatcher
from facenis.events.unnamed import UnnamedVisits


def seeing(unnamed, picture, *, time=0, hold=0):
    """Shows it a frame, and returns a visit of the face numbered `hold` in it."""
    marks = [Mark(face.box, None, "") for face in detect(picture, pipeline="nis")]
    unnamed.see("door", time, np.asarray(picture), marks)
    return replace(a_visit(f"at {time}"), time=time, box=marks[hold].box)


@pytest.fixture
def clock():
    return SimpleNamespace(now=0)


@pytest.fixture
def unnamed(gallery, clock):
    return UnnamedVisits(gallery._session.engine, Dispatcher([], None), 5, lambda: clock.now)


def test_nothing_is_held_unless_that_is_asked_for(gallery):
    with closing(gallery.run_cameras([])) as cameras:
        cameras.unnamed.hold(seeing(cameras.unnamed, image("stranger")))
        assert (cameras.unnamed.visits(), list(cameras.unnamed._views)) == ([], [])


def test_a_visit_has_its_own_face_from_its_own_frame(unnamed, gallery):
    visit = seeing(unnamed, side_by_side("Ana", "Bo"), hold=1)
    seeing(unnamed, side_by_side("Ana", "Chen"), time=0.04)
    unnamed.hold(visit)
    assert [face.person for face in gallery.identify(unnamed.picture(visit.id))] == ["Bo"]


def test_a_visit_is_forgotten_on_time(unnamed, clock):
    unnamed.hold(visit := seeing(unnamed, image("stranger")))
    clock.now = 299
    assert unnamed.visits() == [visit]
    clock.now = 300
    with pytest.raises(ConflictError, match="no longer held"):
        unnamed.picture(visit.id)


def test_a_visit_is_held_until_it_is_assigned_without_objection(unnamed, gallery):
    unnamed.hold(visit := seeing(unnamed, image("Bo", "side-lit")))
    assert (unnamed.assign(visit.id, "Ana").other, unnamed.visits()) == ("Bo", [visit])
    assert (unnamed.assign(visit.id, "Ana", enrol=False), unnamed.visits()) == (None, [])
    assert gallery.person("Ana").samples == 1
