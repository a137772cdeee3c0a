"""Only the face is evidence: a mark that two photos share makes no match, and can be repaired."""

import numpy as np
import pytest
from helpers import PEOPLE, cropped, marked
from hypothesis import given
from hypothesis import strategies as st

import facenis
from facenis import Gallery
from facenis.faces.occlusion import inpainted
from facenis.nis import normalize

MARKS = ["date", "watermark", "fence", "logo", "blinds"]


@pytest.mark.usefixtures("deep_model")
@pytest.mark.parametrize("pipeline", ["nis", "fused"])
@pytest.mark.parametrize("mark", MARKS)
def test_a_shared_mark_names_no_stranger(pipeline, mark):
    with Gallery(":memory:", create=True, pipeline=pipeline) as gallery:
        gallery.enroll("Ana", marked(cropped("Ana"), mark), cropped=True)
        for other in [*PEOPLE[1:], "stranger"]:
            photo = marked(cropped(other), mark)
            assert gallery.identify(photo, cropped=True)[0].person is None
            assert gallery.verify("Ana", photo, cropped=True).person is None
        assert [finding.kind for finding in gallery.audit()] == ["poor_sample"]


@pytest.mark.parametrize("mark", ["date", "watermark", "fence"])
def test_a_mark_does_not_hide_its_wearer(gallery, mark):
    photo = marked(cropped("Bo"), mark)
    assert gallery.identify(photo, cropped=True)[0].person == "Bo"


def test_one_blank_gradient_does_not_match_another():
    def gradient(low, high):
        return np.tile(np.linspace(low, high, 168).round().astype(np.uint8), (192, 1))

    with Gallery(":memory:", create=True, pipeline="nis") as gallery:
        gallery.enroll("Wall", gradient(20, 60), cropped=True, force=True)
        assert gallery.identify(gradient(20, 60), cropped=True)[0].person is None
        assert gallery.identify(gradient(90, 130), cropped=True)[0].person is None


@pytest.mark.parametrize("mark", ["date", "watermark", "fence"])
def test_correct_undoes_most_of_a_mark_without_knowing_the_person(mark):
    def distance(image):
        return abs(normalize(image.ravel()) - normalize(clean.ravel())).sum()

    clean = cropped("Dara")
    damaged = marked(clean, mark)
    assert distance(facenis.correct(damaged, cropped=True).image) < distance(damaged) / 2


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0.05, 0.95), st.integers(0, 99))
def test_inpainting_stays_within_what_is_known(height, width, share, seed):
    rng = np.random.default_rng(seed)
    holes = rng.random((height, width)) < share
    holes[0, 0] = False
    image = np.where(holes, 1000, rng.uniform(10, 20, holes.shape)).astype(np.float32)
    filled = inpainted(image, holes)
    assert 9.99 <= filled.min() <= filled.max() <= 20.01
    np.testing.assert_allclose(filled[~holes], image[~holes], rtol=1e-5)
