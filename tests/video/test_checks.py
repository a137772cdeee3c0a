import numpy as np
import pytest
from helpers import image

from facenis import Gallery, Pipeline, PipelineError
from facenis.plugin import Veto
from facenis.testing import check_stage

SHOWN, UNCLEAR = (255, 0, 0), (0, 255, 0)


class Corner:
    """Goes by the colour of the photo's corner, which is far from the face."""

    def check(self, pixels, box):
        corner = tuple(np.ravel(pixels[0, 0]))
        return {SHOWN: Veto("a print"), UNCLEAR: Veto("cannot tell", could_judge=False)}.get(corner)


def frame(person, corner=(0, 0, 255), shift=0):
    pixels = np.roll(image(person), shift, axis=1)
    pixels[:8, :8] = corner
    return pixels


@pytest.fixture
def checked(tmp_path):
    pipeline = Pipeline("nis", check=Corner())
    with Gallery(tmp_path / "people.db", create=True, pipeline=pipeline) as gallery:
        gallery.enroll("Ana", image("Ana"))
        yield gallery


def test_a_check_keeps_the_calibration():
    plain, checked = Pipeline("nis"), Pipeline("nis", check=[Corner(), Corner()])
    assert checked.calibration is not None
    assert checked.scoring_fingerprint == plain.scoring_fingerprint
    check_stage("check", Corner())


@pytest.mark.parametrize(
    ("corner", "expected"),
    [
        ((0, 0, 255), ("match", "Ana", None)),
        (SHOWN, ("unknown", None, "a print")),
        (UNCLEAR, ("poor_quality", None, "cannot tell")),
    ],
)
def test_a_veto_holds_wherever_a_name_is_given(checked, corner, expected):
    photo = frame("Ana", corner)
    (visit,) = checked.watch([photo] * 10)
    answers = checked.verify("Ana", photo), *checked.identify(photo), checked.explain(photo).result
    assert {(a.status, a.person, a.reason) for a in (visit, *answers)} == {expected}


def test_a_stranger_keeps_their_own_reason(checked):
    assert "threshold" in checked.verify("Ana", frame("stranger", SHOWN)).reason


@pytest.mark.parametrize(("bad", "good", "person"), [(3, 2, None), (1, 3, "Ana")])
def test_most_of_a_visits_views_must_pass(checked, bad, good, person):
    corners = [SHOWN] * bad + [(0, 0, 255)] * good
    frames = [(0.3 * n, frame("Ana", corner, 2 * n)) for n, corner in enumerate(corners)]
    assert [visit.person for visit in checked.watch(frames)] == [person]


def test_a_check_that_answers_false_does_not_let_the_match_stand():
    class Mistaken:
        def check(self, pixels, box):
            return False

    with pytest.raises(PipelineError, match="Veto or None"):
        Pipeline("nis", check=Mistaken()).veto(frame("Ana"), None)
