import shutil
from datetime import date

import numpy as np
import pytest
from helpers import PEOPLE, image

from facenis import Gallery
from facenis.demo import photo_of


@pytest.mark.usefixtures("deep_model")
@pytest.mark.parametrize("pipeline", ["paper", "nis", "fused", "own.toml"])
def test_one_photo_never_goes_under_two_names(tmp_path, monkeypatch, pipeline):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.toml").write_text("[match]\nreach = 0.1")  # which has no calibration
    (tmp_path / "people").mkdir()
    for name in ("Ana", "Ann"):
        shutil.copy(photo_of("Ana", "even"), f"people/{name}.jpg")
    with Gallery(":memory:", create=True, pipeline=pipeline) as gallery:
        for dry_run in (True, False):
            second = gallery.import_people("people", dry_run=dry_run)[1]
            assert "this very photo is already enrolled as Ana" in second.reason
        assert gallery.enroll("Anne", np.asarray(image("Ana")))[0].status == "refused"
        assert [person.name for person in gallery.people()] == ["Ana"]


def test_where_nis_cannot_tell_the_result_says_so_and_the_audit_lists_it(gallery):
    own, other = gallery.enroll("Ana", photo_of("Ana", "side-lit"), photo_of("stranger", "even"))
    assert (own.status, own.reason) == ("enrolled", None)
    assert (other.status, "matches none of the other photos" in other.reason) == ("enrolled", True)
    last = gallery.profile("Ana").samples[-1].sample
    assert [(finding.kind, finding.sample) for finding in gallery.audit()] == [("unmatched", last)]


def test_with_no_calibration_no_later_photo_goes_in_silently(tmp_path):
    (tmp_path / "own.toml").write_text("[match]\nreach = 0.1")
    with Gallery(":memory:", create=True, pipeline=tmp_path / "own.toml") as gallery:
        first, second = gallery.enroll("Ana", [photo_of(person, "even") for person in PEOPLE[:2]])
        assert (first.reason, "cannot be checked" in second.reason) == (None, True)
        assert [finding.kind for finding in gallery.audit()] == ["unmatched"]


def test_adding_to_someone_who_has_expired_says_that_they_will_not_be_matched(gallery):
    gallery.expire("Ana", date(2020, 1, 1))
    [outcome] = gallery.enroll("Ana", photo_of("Ana", "side-lit"))
    assert (outcome.status, "will not be matched" in outcome.reason) == ("enrolled", True)
