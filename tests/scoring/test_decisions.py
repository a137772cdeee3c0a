import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import PEOPLE, calibrate_for_good, cropped, run
from hypothesis import given
from hypothesis import strategies as st

from facenis import GalleryError, InputError
from facenis.core import bundled
from facenis.core.rates import parse_rate
from facenis.demo import photo_of
from facenis.scoring.calibration import Calibration
from facenis.scoring.comparisons import CONDITIONS, Comparisons
from facenis.scoring.decision import Policy
from facenis.scoring.fitting import Trials, fit_calibration, refit_calibration


def strangers(count, seed, shift=0.0):
    raw = np.random.default_rng(seed).gumbel(1 + shift, 0.1, (count, 2))
    return Comparisons(raw, np.zeros((count, len(CONDITIONS))))


def trials(count, shift=0.0):
    return Trials(strangers(count, 0, shift), np.zeros(count, bool))


@pytest.fixture(scope="module")
def calibration():
    return replace(fit_calibration([trials(200_000)], has_embedder=False), smallest_crowd=0)


def share_named(policy, people, searches, shift=0.0):
    scores = policy.scores(strangers(people * searches, 1, shift)).reshape(searches, people)
    names = [str(number) for number in range(people)]
    return np.mean([policy.decide(names, row, visible=1).status == "match" for row in scores])


@pytest.mark.parametrize("people", [1, 10, 300])
def test_the_rate_holds_whatever_the_size_of_the_gallery(calibration, people):
    assert 0.01 < share_named(Policy(calibration, 0.04), people, 2000) < 0.05


def test_a_gallery_of_look_alikes_raises_its_own_threshold(calibration):
    # Unadjusted, this shift would name e**2 times as many: about 30%.
    assert share_named(Policy(calibration, 0.04), 100, 1000, shift=0.2) < 0.06


def test_only_a_large_gallery_of_unlike_people_lowers_its_threshold(calibration):
    def relief(people):
        policy, names = Policy(calibration), [str(number) for number in range(people)]
        decision = policy.decide(names, policy.scores(strangers(people, 3, shift=-0.3)), visible=1)
        return policy.threshold(people) - decision.threshold

    assert relief(5) < 0.1 < 0.5 < relief(500)
    assert share_named(Policy(calibration, 0.04), 300, 1000, shift=-0.3) < 0.05


def test_the_worst_setting_sets_the_threshold():
    both = fit_calibration([trials(100_000), trials(20_000, shift=0.2)], has_embedder=False)
    assert share_named(Policy(replace(both, smallest_crowd=0), 0.04), 1, 2000, shift=0.2) < 0.05


def test_too_few_pairs_can_only_make_a_calibration_stricter(calibration):
    probes, mild = strangers(100, 2), trials(5000, shift=-0.3)
    cautious, trusted = (
        refit_calibration(mild, calibration, has_embedder=False, enough=enough)
        for enough in (False, True)
    )
    assert (cautious.score(probes) <= calibration.score(probes) + 1e-6).all()
    assert (trusted.score(probes) > calibration.score(probes)).all()


@given(st.floats(0, 5), st.floats(-1, 1), st.floats(0.001, 1), st.integers(0, 1))
def test_a_higher_raw_score_never_scores_lower(match, cosine, gain, column):
    calibration = Calibration.from_dict(json.loads(bundled.CALIBRATIONS.read_text())["fused"])
    raw = np.array([[match, cosine]] * 2)
    raw[1, column] += gain
    lower, higher = calibration.score(Comparisons(raw, np.zeros((2, len(CONDITIONS)))))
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
    size = gallery.path.stat().st_size
    calibrate_for_good(gallery)
    assert gallery.info().own_calibration
    assert gallery.path.stat().st_size <= size + 4096
    assert gallery.identify(photo_of("Bo", "side-lit"))[0].person == "Bo"
    assert run("calibrate", "--reset").code == 0
    assert not gallery.info().own_calibration


def test_calibrate_refuses_next_to_no_photos(gallery):
    for person in PEOPLE[2:]:
        gallery.remove(person)
    with pytest.raises(GalleryError, match="too few photos"):
        gallery.calibrate([cropped("stranger")], cropped=True)
    assert not gallery.info().own_calibration
