from dataclasses import replace

import numpy as np
import pytest
from helpers import PEOPLE, calibrate_for_good, cropped, run
from hypothesis import given
from hypothesis import strategies as st

from facenis import GalleryError, InputError
from facenis.core.rates import parse_rate
from facenis.demo import photo_of
from facenis.faces.quality import Quality
from facenis.scoring.calibration import Calibration, bundled_calibrations
from facenis.scoring.comparisons import CONDITIONS, Comparisons
from facenis.scoring.decision import Policy
from facenis.scoring.fitting import NORMAL_CURVE, fit_calibration

PLAIN = np.eye(len(CONDITIONS))[0]


def strangers(searches, people, *, seed=0, tail=None, level=0.0):
    """Raw scores with a normal tail, or a heavier one; each face at a `level` of its own."""
    rng, shape = np.random.default_rng(seed), (searches, people, 1)
    raw = rng.standard_t(tail, shape) if tail else rng.standard_normal(shape)
    return [Comparisons(row + level, np.tile(PLAIN, (people, 1))) for row in raw]


NORMAL = Calibration(*np.zeros((3, 1, len(PLAIN))), 0 * PLAIN, NORMAL_CURVE, False)


def share_named(calibration, searches):
    policy, names = Policy(calibration, 0.04), list(map(str, range(len(searches[0].raw))))
    answers = (policy.decide(names, policy.scores(pairs, pairs), Quality()) for pairs in searches)
    return np.mean([answer.status == "match" for answer in answers])


@pytest.mark.parametrize("people", [1, 2, 5, 300])
def test_the_rate_holds_whatever_the_size_of_the_gallery(people):
    assert 0.01 < share_named(NORMAL, strangers(2000, people)) < 0.05


def test_what_a_face_shares_with_everyone_is_taken_out():
    # Left in, a level of one deviation would name about half of them.
    assert share_named(NORMAL, strangers(1000, 100, level=1)) < 0.06


def test_a_new_pipeline_with_a_heavy_tail_is_held_to_the_rate():
    fitted = fit_calibration(strangers(100, 50, tail=5, level=7), None, has_matcher=False)
    assert 0.002 < share_named(fitted, strangers(2000, 50, seed=1, tail=5, level=7)) < 0.05


@given(st.floats(-3, 3), st.sampled_from([None, 4]), st.integers(5, 60))
def test_calibrating_never_loosens_a_bundled_calibration(level, tail, searches):
    fitted = fit_calibration(
        strangers(searches, 8, tail=tail, level=level), NORMAL, has_matcher=False
    )
    assert (fitted.curve >= NORMAL.curve).all()
    assert replace(fitted, curve=NORMAL.curve).to_dict("") == NORMAL.to_dict("")


def test_calibrating_tightens_one_that_names_too_many():
    heavy = strangers(1000, 30, seed=2, tail=4)
    fitted = fit_calibration(strangers(600, 30, tail=4), NORMAL, has_matcher=False)
    assert share_named(fitted, heavy) < 0.05 < share_named(NORMAL, heavy)


@given(st.floats(-1, 1), st.floats(0, 5), st.floats(0.001, 1), st.integers(0, 1), st.randoms())
def test_a_higher_raw_score_never_scores_lower(cosine, match, gain, column, random):
    raw = np.array([[cosine, match]] * 2)
    raw[1, column] += gain
    conditions = np.tile([1, *(random.random() for _ in CONDITIONS[1:])], (2, 1))
    calibration = Calibration.from_dict(bundled_calibrations()["fused"])
    lower, higher = calibration.score(Comparisons(raw, conditions), None)
    assert higher >= lower


@pytest.mark.parametrize("text", ["0", "-1", "0.5", "50%", "nan", "often"])
def test_an_impossible_rate_is_refused(text):
    with pytest.raises(InputError, match="rate"):
        parse_rate(text)


def test_a_gallery_stores_its_own_rate_and_a_search_can_override_it(gallery):
    photo = photo_of("Ana", "backlit")
    assert run("gallery", "rate", "1e-30").code == 0
    assert gallery.identify(photo)[0].status == "unknown"
    assert run("verify", "Ana", photo, "--false-match-rate", "0.5%").code == 0


def test_calibrate_says_when_photos_are_too_few_and_then_changes_nothing(gallery):
    done = run("calibrate", "--strangers", photo_of("stranger", "even").parent, "--format", "jsonl")
    assert (done.code, done.lines[0]["faces"], done.lines[0]["supported"]) == (0, 9, False)
    assert "Too few photos" in done.err
    assert run("calibrate", "--strangers", "no/such/folder").code == 2
    assert not gallery.info().own_calibration


def test_calibrate_keeps_only_numbers_and_can_be_undone(gallery):
    calibrate_for_good(gallery)
    assert gallery.info().own_calibration
    assert (gallery.info().people, gallery.info().samples) == (5, 5)
    assert gallery.identify(photo_of("Bo", "side-lit"))[0].person == "Bo"
    assert run("calibrate", "--reset").code == 0
    assert not gallery.info().own_calibration


def test_calibrate_refuses_next_to_no_photos(gallery):
    for person in PEOPLE[2:]:
        gallery.remove(person)
    with pytest.raises(GalleryError, match="too few photos"):
        gallery.calibrate([cropped("stranger")], cropped=True)
    assert not gallery.info().own_calibration
